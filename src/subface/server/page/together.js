// The photos that show all of several people, or any of them. With nobody, every photo.

import { json } from "./api.js";
import { downloading } from "./downloads.js";
import { photoTiles } from "./library.js";
import { Period } from "./period.js";
import { offerPeople } from "./picker.js";
import { portrait, showPicture } from "./pictures.js";
import { addView, cameFrom, go } from "./router.js";
import { search } from "./search.js";
import { selectableGrid } from "./selection.js";
import { personCalled, personWithId, store } from "./store.js";
import { $, clone, count, listed, namesOf, onSubmit } from "./view.js";
import { openViewer } from "./viewer.js";

const view = $("#together");
const input = $("input.name", view);
const grid = selectableGrid(view, () => [downloading], openViewer);
const period = new Period(view, () => ({ person: chosen().map(({ id }) => id), any: wantsAny() }));
let ids = [];

const chosen = () => ids.map(personWithId).filter(Boolean);
const others = () => store.people.filter(({ id }) => !ids.includes(id));
const wantsAny = () => $("[value=any]", view).checked;

function look(wanted) {
  go(["together", wantsAny() ? "any" : "all", ...wanted].join("/"), { replace: true });
}

function chip(person) {
  const element = clone("chip");
  $("bdi", element).textContent = person.name;
  $("button", element).setAttribute("aria-label", `Leave out ${person.name}`);
  $("button", element).onclick = () => {
    look(ids.filter((id) => id !== person.id));
    input.focus();
  };
  showPicture($("img", element), portrait(person));
  return element;
}

function describe(total) {
  const people = chosen();
  if (!people.length) return "Add people to see only their photos.";
  const who = listed(namesOf(people), wantsAny() ? "disjunction" : "conjunction");
  return `${total ? count(total, "photo") : "No photos"} of ${who}`;
}

addView("together", {
  open(rule, ...parts) {
    ids = [...new Set(parts.map(Number))];
    $(`[value=${rule === "any" ? "any" : "all"}]`, view).checked = true;
    grid.clear();
    period.reset({ keepsDates: cameFrom()?.startsWith("together") });
  },
  load: () => json("GET", "library/search", period.query),
  draw(matches) {
    $("h2", view).textContent = chosen().length > 1 ? "Together" : "Photos";
    $(".chips", view).replaceChildren(...chosen().map(chip));
    $(".switch", view).hidden = chosen().length < 2;
    $(".totals", view).textContent = describe(matches.total);
    grid.show(photoTiles(matches.photos));
    period.show(matches);
  },
});

offerPeople(input, { candidates: others, allowsNew: () => false });
onSubmit($("form", view), () => {
  const person = personCalled(input.value) ?? search(others(), input.value)[0];
  if (!person) return void ($(".totals", view).textContent = "Nobody has that name.");
  input.value = "";
  look([...ids, person.id]);
});
$(".switch", view).onchange = () => look(ids);
