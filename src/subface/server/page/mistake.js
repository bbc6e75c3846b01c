// A face was taken for the wrong person. The cause is often a face that was enrolled under the
// wrong name, which would go on misnaming other photos.

import { json } from "./api.js";
import { ask } from "./dialogs.js";
import { enrolledTile, merge, moveFaces, upToDate } from "./edits.js";
import { Grid } from "./grid.js";
import { $, count, isolated } from "./view.js";

const dialog = $("#mistake");
const main = $("[value=move]", dialog);
let forAll = "";
const grid = new Grid($(".tiles", dialog), {
  onSelect(number) {
    main.textContent = number ? `Move ${count(number, "face")}` : forAll;
  },
});

/** Offer to give the faces of the person `wrongId` to `rightId`, whose `face` is on a canvas. */
export async function offerToCorrect(wrongId, rightId, { isNew, face }) {
  const [wrong, right] = [await upToDate(wrongId), await upToDate(rightId)];
  const [who, whom] = [isolated(wrong.name), isolated(right.name)];
  const faces = await json("GET", "faces", { person: wrong.id });
  $("canvas", dialog).getContext("2d").drawImage(face, 0, 0);
  $("h2", dialog).textContent = `Is ${whom} stored as ${who}?`;
  $("p", dialog).textContent =
    `This face resembles those below, which are stored as ${who}. ` +
    `Any that show ${whom} will go on misnaming photos until they are moved. ` +
    "If only some do, select those.";
  forAll = isNew ? `Rename ${who} to ${whom}` : `Merge ${who} into ${whom}`;
  $("[value='']", dialog).textContent = `They are all ${who}`;
  grid.clear();
  grid.show(faces.map(enrolledTile));
  if (!(await ask(dialog, wrong))) return;
  await (grid.selected.length ? moveFaces(wrong, grid.selected, right) : merge(wrong, right));
}
