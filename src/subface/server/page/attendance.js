// Who was seen on each day of a week.

import { json } from "./api.js";
import { save } from "./downloads.js";
import { addView, go } from "./router.js";
import { $, count } from "./view.js";

const DAY_MS = 86_400_000;
const COLUMNS = ["date", "name", "present", "first", "last", "count"];
const view = $("#attendance");
const dayName = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  timeZone: "UTC",
});
let until;

const later = (day, days) => new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
const today = () => new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
const look = (day) => go(`attendance/${day}`, { replace: true });

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** The times are the camera's own, so they are shown as they are written. */
function cell({ present, first, last }) {
  const times = new Set([first, last].filter(Boolean).map((time) => time.slice(11, 16)));
  const made = element("td", present ? [...times].join("–") || "Present" : "Absent");
  made.className = present ? "present" : "quiet";
  return made;
}

/** A spreadsheet would run a name that begins like a formula. */
function csvField(value) {
  const text = String(value ?? "").replace(/^[=+\-@]/, "'$&");
  return `"${text.replaceAll('"', '""')}"`;
}

function saveCsv(rows) {
  const lines = [COLUMNS, ...rows.map((row) => COLUMNS.map((key) => csvField(row[key])))];
  const file = new Blob(["\ufeff", ...lines.map((line) => `${line}\r\n`)], { type: "text/csv" });
  save(URL.createObjectURL(file), `attendance-${until}.csv`);
}

addView("attendance", {
  open(day) {
    until = later(Date.parse(day) ? day : today(), 0);
    if ($("input", view).value !== until) $("input", view).value = until;
  },
  load: () => json("GET", "attendance", { since: later(until, -6), until }),
  draw(rows) {
    const days = [...new Set(rows.map(({ date }) => date))];
    const heads = ["Name", ...days.map((day) => dayName.format(new Date(day)))];
    const lines = [...Map.groupBy(rows, ({ name }) => name)].map(([name, own]) =>
      element("tr", element("th", element("bdi", name)), ...own.map(cell)),
    );
    $("thead", view).replaceChildren(element("tr", ...heads.map((text) => element("th", text))));
    $("tbody", view).replaceChildren(...lines);
    $(".table", view).hidden = $(".csv", view).hidden = !rows.length;
    const seen = days.length ? `Faces seen on ${count(days.length, "day")}` : "Nobody seen";
    $(".totals", view).textContent = `${seen} from ${later(until, -6)} to ${until}.`;
    $(".csv", view).onclick = () => saveCsv(rows);
  },
});

$(".earlier", view).onclick = () => look(later(until, -7));
$(".later", view).onclick = () => look(later(until, 7));
$("input", view).onchange = ({ target }) =>
  target.value && target.validity.valid && look(target.value);
