// The first view: the groups that wait for a name, and everyone who has one.

import { leaving } from "./changes.js";
import { groupShelf, loadGroups } from "./groups.js";
import { reviewLabel } from "./library.js";
import { portrait, showPicture } from "./pictures.js";
import { addView, draw } from "./router.js";
import { search, searchSeveral } from "./search.js";
import { Shelf } from "./shelf.js";
import { store } from "./store.js";
import { suspectShelf } from "./suspects.js";
import { $, clone, count, isTyping, listed, namesOf, onSubmit, setText } from "./view.js";

// One row on a wide screen, and two on a phone.
const GROUPS_SHOWN = 6;
const view = $("#people");
const roster = new Shelf($("#roster"), () => clone("person"), updateCard);
const showGroups = groupShelf($(".groups", view));
const showSuspects = suspectShelf(view);

const describe = ({ album, faces }) =>
  album ? count(album.photos, "photo") : faces ? count(faces, "face") : "No faces";

function updateCard(card, person) {
  $("a", card).href = `#person/${person.id}`;
  setText($("bdi", card), person.name);
  setText($("span", card), describe(person));
  showPicture($("img", card), portrait(person));
}

function drawPeople(text) {
  const everyone = [...store.people];
  // Those who are in the most photos are looked for the most.
  everyone.sort((a, b) => (b.album?.photos ?? 0) - (a.album?.photos ?? 0));
  const found = search(everyone, text);
  const several = store.library.photos && !found.length && searchSeveral(everyone, text);
  roster.show(found.map((person) => ({ ...person, key: person.id })));
  $("#several").hidden = !several;
  if (several) {
    $("#several").href = `#together/all/${several.map(({ id }) => id).join("/")}`;
    $("#several").textContent = `Photos of ${listed(namesOf(several))} together`;
  }
  $("#named").hidden = !everyone.length;
  $("#nobody").hidden = found.length || several;
  $("form", view).hidden = !everyone.length;
  $("#find-together").hidden = !store.library.photos;
  $("#totals").textContent = count(everyone.length, "person", "people");
}

addView("people", {
  keepsPlace: true,
  // The spare ones take the places of groups whose naming is not stored yet.
  load: () => Promise.all([loadGroups(2 * GROUPS_SHOWN, { singles: false }), reviewLabel()]),
  draw([groups, review]) {
    const text = $("#search").value.trim();
    const { scanned, photos, faces, singles, ignored } = store.library;
    const waiting = store.library.groups - singles;
    showSuspects();
    drawPeople(text);
    showGroups(groups, GROUPS_SHOWN);
    $("#library-totals").textContent = photos
      ? `${count(faces, "face")} in ${count(photos, "photo")}`
      : "";
    $("#unscanned").hidden = scanned || store.scan.possible || text;
    $("#unscanned code").textContent = `subface serve ${$("#gallery-name").textContent} ~/Pictures`;
    $("#waiting").hidden = !groups.length || text;
    $("#waiting a").hidden = waiting <= GROUPS_SHOWN;
    $("#waiting a").textContent = `All ${count(waiting, "group")}`;
    $("#to-review").hidden = !review;
    $("#to-review").textContent = review;
    $("#to-attendance").hidden = !scanned || !store.people.length;
    $("#to-singles").hidden = !singles || text;
    $("#to-singles").textContent = count(singles, "single face");
    $("#to-ignored").hidden = !ignored || text;
    $("#to-ignored").textContent = count(ignored, "ignored face");
  },
});

$("#search").oninput = draw;
// The name that was searched for may be gone after a change, and the search would hide everyone.
leaving.addEventListener("change", () => view.hidden && ($("#search").value = ""));
onSubmit($("form", view), () => $("#roster a, #several:not([hidden])")?.click());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || view.hidden || isTyping(event)) return;
  event.preventDefault();
  $("#search").focus();
});
