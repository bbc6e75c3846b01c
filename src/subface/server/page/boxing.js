// A box that the user draws in the viewer around a face that was missed, and its name.

import { act } from "./changes.js";
import { whoIs } from "./dialogs.js";
import { destination } from "./edits.js";
import { offerPeople } from "./picker.js";
import { $, ARROWS, onSubmit } from "./view.js";

const dialog = $("#viewer");
const [frame, draft, form] = [".frame", ".draft", "form"].map((part) => $(part, dialog));
const input = $("input", form);
const SMALLEST = 8;
let photo;
let size;
let box;

export const isBoxing = () => !draft.hidden;

/** Put the box at this place, in the photo's own pixels, as far as it fits in. */
function place(x, y, width, height) {
  const within = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));
  const sides = [width, height].map((side, axis) => within(side, SMALLEST, size[axis]));
  box = [...[x, y].map((at, axis) => within(at, 0, size[axis] - sides[axis])), ...sides];
  ["left", "top", "width", "height"].forEach((property, index) => {
    draft.style[property] = `${(100 * box[index]) / size[index % 2]}%`;
  });
}

function setBoxing(boxing) {
  draft.hidden = form.hidden = !boxing;
  dialog.classList.toggle("boxing", boxing);
}

export function startBoxing(id, fullSize) {
  [photo, size] = [id, fullSize];
  const side = Math.min(...size) / 4;
  place((size[0] - side) / 2, (size[1] - side) / 2, side, side);
  input.value = "";
  setBoxing(true);
  draft.focus();
}

export function stopBoxing() {
  if (!isBoxing()) return;
  setBoxing(false);
  $(".add", dialog).focus();
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [((clientX - left) / width) * size[0], ((clientY - top) / height) * size[1]];
}

// A drag draws the box, and a tap moves it there.
frame.onpointerdown = (down) => {
  if (!isBoxing()) return;
  const [[x, y], [, , width, height]] = [pointOf(down), box];
  place(x - width / 2, y - height / 2, width, height);
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    if (Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < SMALLEST) return;
    const [toX, toY] = pointOf(move);
    place(Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y));
  };
  frame.onpointerup = frame.onpointercancel = ({ pointerType }) => {
    frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
    if (pointerType === "mouse") input.focus(); // a phone's keyboard would cover the box
  };
};

draft.onkeydown = (event) => {
  const [x, y, width, height] = box;
  const [across, down] = (ARROWS[event.key] ?? []).map((way) => (way * Math.max(width, 16)) / 8);
  if (event.key === "Enter") input.focus();
  else if (across === undefined) return;
  else if (!event.shiftKey) place(x + across, y + down, width, height);
  else {
    const growth = across - down;
    place(x - growth / 2, y - growth / 2, width + growth, height + growth);
  }
  event.preventDefault();
  draft.scrollIntoView({ block: "nearest", inline: "nearest" });
};

offerPeople(input);
onSubmit(form, async () => {
  const query = destination(whoIs(input.value));
  if (await act(["POST", `library/photos/${photo}/faces`, query, { box }])) stopBoxing();
});
$(".stop", form).onclick = stopBoxing;
