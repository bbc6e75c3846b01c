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
import { complain } from "./toast.js";
import { $, clone, count, isolated, onSubmit } from "./view.js";

// Naming and ignoring bring the next ones up, so nobody needs the long tail at once.
const MOST = 1000;

/** Make a form's field name the group that `group()` gives, and then call `named`. */
export function namingForm(form, group, named = () => {}) {
  const input = $("input", form);
  offerPeople(input);
  onSubmit(form, async () => {
    if (input.readOnly) return;
    input.readOnly = true;
    try {
      const person = whoIs(input.value);
      await nameGroup(group(), person);
      input.value = "";
      named(person);
    } catch (error) {
      complain(error);
    }
    input.readOnly = false;
  });
}

function groupCard(group) {
  const card = clone("group");
  const size = count(group.faces, "face");
  $("a", card).href = `#group/${group.group}`;
  $("a", card).setAttribute("aria-label", `Group ${group.group}, ${size}`);
  $(".size", card).textContent = size;
  showMosaic($(".mosaic", card), group.covers.map(libraryFace));
  $("input", card).setAttribute("aria-label", `Name for group ${group.group}`);
  const guess = personWithId(group.person);
  $(".guess", card).hidden = !guess;
  $(".guess", card).textContent = guess && `Is this ${isolated(guess.name)}?`;
  $(".guess", card).onclick = () => nameGroup(group, guess);
  $(".close", card).onclick = () => ignoreGroup(group);
  namingForm($("form", card), () => group);
  return card;
}

export const loadGroups = (limit) => json("GET", "library/groups", { limit });

/** Returns a function that shows groups in this list. */
export function groupShelf(list) {
  const shelf = new Shelf(list, groupCard);
  return (groups, most) => {
    const staying = groups.filter(({ group }) => !isLeaving("group", group)).slice(0, most);
    shelf.show(
      staying.map((group) => ({ ...group, key: `${group.group} ${group.faces} ${group.name}` })),
    );
  };
}

const showAll = groupShelf($("#groups .groups"));

addView("groups", {
  keepsPlace: true,
  load: () => loadGroups(MOST),
  draw(groups) {
    const total = count(store.library.groups, "group");
    const some = `The largest ${MOST.toLocaleString("en")} of ${total}`;
    $("#groups .totals").textContent = store.library.groups > MOST ? some : total;
    showAll(groups);
  },
});
