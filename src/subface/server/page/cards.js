// The cards of the photos that were dropped, kept up to date as the gallery changes.

import { Card } from "./card.js";
import { go } from "./router.js";
import { onChange } from "./store.js";
import { $, count, setText } from "./view.js";

const AT_ONCE = 2;
const stale = new Set();
const busy = new Set();
let cards = [];
let skipped = [];
let arrival = null;

/** Show photos above the earlier ones. `others` names the files beside them that are no photos. */
export function addPhotos(photos, { title, others = [] } = {}) {
  const added = photos.map((photo) => new Card(photo, title ?? photo.name));
  for (const card of added) {
    card.addEventListener("stale", () => refresh([card]));
    card.addEventListener("close", () => closeOne(card));
  }
  cards = [...added, ...cards];
  skipped = [...others, ...skipped];
  go("identify");
  $("#cards").prepend(...added.map((card) => card.element));
  showProgress();
  reveal(added[0]);
  refresh(added);
}

function reveal(card) {
  card.element.scrollIntoView({ block: "nearest" });
  arrival = { card, top: scrollY };
}

function refresh(some) {
  for (const card of some) stale.add(card);
  work();
}

/** Refresh stale cards a few at a time, those in sight first. */
function work() {
  showProgress();
  while (busy.size < AT_ONCE) {
    const waiting = [...stale].filter((card) => !busy.has(card));
    if (!waiting.length) return;
    const distances = waiting.map((card) => card.distance);
    const card = waiting[distances.indexOf(Math.min(...distances))];
    stale.delete(card);
    busy.add(card);
    card.refresh().finally(() => finished(card));
  }
}

function finished(card) {
  busy.delete(card);
  if (arrival?.card === card) {
    // Its picture has made it taller. Follow it, unless the user has scrolled away.
    if (arrival.top === scrollY) reveal(card);
    arrival = null;
  }
  work();
}

function showProgress() {
  const inState = (state) => cards.filter((card) => card.state === state).length;
  const [waiting, failed] = [inState("waiting"), inState("failed")];
  const done = cards.length - waiting;
  const parts = [
    `${waiting ? `${done.toLocaleString("en")} of ` : ""}${count(cards.length, "photo")}`,
    failed && `${failed} failed`,
  ];
  $("#batch").hidden = cards.length < 2 && !skipped.length;
  $("#retry-all").hidden = !failed;
  $("#not-photos").hidden = !skipped.length;
  setText($("#not-photos summary"), `${count(skipped.length, "other file")} skipped`);
  setText($("#not-photos p"), skipped.join("\n"));
  setText($("#batch p"), parts.filter(Boolean).join(", "));
  Object.assign($("#batch progress"), { max: cards.length, value: done, hidden: !waiting });
}

function close(some) {
  for (const card of some) {
    card.element.remove();
    stale.delete(card);
  }
  cards = cards.filter((card) => card.element.isConnected);
  if (!cards.length) skipped = [];
  showProgress();
}

function closeOne(card) {
  const next = card.element.nextElementSibling;
  (next ? $(".close", next) : $("#choose")).focus();
  close([card]);
}

$("#close-all").onclick = () => {
  close(cards);
  $("#choose").focus();
};
$("#retry-all").onclick = () => {
  $("#close-all").focus();
  for (const card of cards) card.retry();
};
onChange((enrolled) => {
  for (const card of cards) card.redraw();
  if (enrolled) refresh(cards);
});
