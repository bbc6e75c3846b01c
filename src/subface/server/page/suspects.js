// Enrolled faces that seem to be under the wrong name, shown for as long as they are.

import { moveFaces } from "./edits.js";
import { enrolledFace, showPicture } from "./pictures.js";
import { Shelf } from "./shelf.js";
import { personCalled, store } from "./store.js";
import { $, clone, isolated, setText } from "./view.js";

function update(element, { id, name, looks_like }) {
  const [owner, other] = [personCalled(name), personCalled(looks_like)];
  const doubt = `This face is stored as ${isolated(name)}, but looks like ${isolated(looks_like)}.`;
  showPicture($("img", element), enrolledFace(id));
  setText($("p", element), doubt);
  setText($("button", element), `Move to ${isolated(looks_like)}`);
  $("button", element).onclick = () => moveFaces(owner, [id], other);
}

/** Returns a function that shows in this view the suspects of one person, or of everyone. */
export function suspectShelf(view) {
  const shelf = new Shelf($(".suspects", view), () => clone("suspect"), update);
  return (person = null) => {
    const own = store.suspects.filter(({ name }) => !person || name === person.name);
    shelf.show(own.map((suspect) => ({ ...suspect, key: suspect.id })));
  };
}
