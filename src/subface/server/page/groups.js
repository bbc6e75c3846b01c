// Groups of faces that wait for a name, largest first.

import { json } from "./api.js";
import { isLeaving } from "./changes.js";
import { whoIs } from "./dialogs.js";
import { ignoreGroup, nameGroup } from "./library.js";
import { offerPeople } from "./picker.js";
import { libraryFace, showMosaic } from "./pictures.js";
import { addView } from "./router.js";
import { Shelf } from "./shelf.js";
import { personWithId, store } from "./store.js";
import { $, clone, count, isolated, onSubmit, setText } from "./view.js";

// Naming and ignoring bring the next ones up, so nobody needs the long tail at once.
const MOST = 1000;

/** Make a form's field name the group that `group()` gives. `field` finds that field again. */
export function namingForm(form, group, field) {
  const input = $("input", form);
  offerPeople(input);
  onSubmit(form, async () => {
    const [named, typed] = [group(), input.value];
    input.value = "";
    if (await nameGroup(named, whoIs(typed))) return;
    const again = field();
    if (!again) return;
    const busy = document.activeElement.value; // with the next group's name
    again.value = typed;
    if (!busy) again.focus();
  });
}

// A group may gain or lose faces while its name is being typed, so its card stays and is updated.
const shown = new WeakMap();

function groupCard({ group }) {
  const card = clone("group");
  $("a", card).href = `#group/${group}`;
  $("input", card).setAttribute("aria-label", `Name for group ${group}`);
  card.dataset.group = group;
  $(".close", card).onclick = () => ignoreGroup(shown.get(card));
  // A card leaves as soon as it is named, so a refused name comes back in a new one.
  const field = () => $(`.view:not([hidden]) [data-group="${group}"] input`);
  namingForm($("form", card), () => shown.get(card), field);
  return card;
}

function updateCard(card, group) {
  const [size, guess] = [count(group.faces, "face"), personWithId(group.person)];
  shown.set(card, group);
  $("a", card).setAttribute("aria-label", `Group ${group.group}, ${size}`);
  setText($(".size", card), size);
  showMosaic($(".mosaic", card), group.covers.map(libraryFace));
  $(".guess", card).hidden = !guess;
  setText($(".guess", card), guess ? `Add to ${isolated(guess.name)}?` : "");
  $(".guess", card).onclick = () => nameGroup(group, guess);
}

export const loadGroups = (limit, query = {}) =>
  json("GET", "library/groups", { limit, ...query });

/** Returns a function that shows groups in this list. */
export function groupShelf(list) {
  const shelf = new Shelf(list, groupCard, updateCard);
  return (groups, most) => {
    const staying = groups.filter(({ group }) => !isLeaving("group", group)).slice(0, most);
    shelf.show(staying.map((group) => ({ ...group, key: group.group })));
  };
}

const showAll = groupShelf($("#groups .groups"));

let ofSingles = false;

// The single faces come last in the list of groups, and are shown apart: most are passers-by.
addView("groups", {
  keepsPlace: true,
  open(part) {
    ofSingles = part === "singles";
    $("#groups h2").textContent = ofSingles ? "Single faces" : "Waiting for a name";
  },
  load() {
    const { groups, singles } = store.library;
    return loadGroups(MOST, ofSingles ? { offset: groups - singles } : { singles: false });
  },
  draw(shownGroups) {
    const { groups, singles } = store.library;
    const number = ofSingles ? singles : groups - singles;
    const total = count(number, ofSingles ? "face" : "group");
    const some = `The first ${MOST.toLocaleString("en")} of ${total}`;
    $("#groups .totals").textContent = number > MOST ? some : total;
    showAll(shownGroups);
  },
});
