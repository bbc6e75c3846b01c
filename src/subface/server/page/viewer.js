// A photo of the library at full size, with the people in it.

import { json, request } from "./api.js";
import { drawBoxes } from "./boxes.js";
import { libraryFace, libraryPhoto, showBlob, showPicture } from "./pictures.js";
import { personWithId } from "./store.js";
import { $, clone, tell } from "./view.js";

const SIDE = 2048;
const SWIPE_PIXELS = 50;
const dialog = $("#viewer");
let tiles = [];
let position = 0;
let turns = 0;

/** Each tile has the `id` of a face and that of its `photo`. */
export function openViewer(all, first) {
  tiles = all;
  $(".frame", dialog).hidden = true;
  dialog.showModal();
  show(first);
}

async function show(wanted) {
  if (!tiles[wanted]) return;
  position = wanted;
  const turn = ++turns;
  const { id, photo } = tiles[position];
  $("output", dialog).textContent = tiles.length > 1 ? `${position + 1} of ${tiles.length}` : "";
  $(".previous", dialog).ariaDisabled = position === 0;
  $(".next", dialog).ariaDisabled = position === tiles.length - 1;
  try {
    const details = await json("GET", `library/photos/${photo}`);
    if (turn !== turns) return;
    describe(details);
    const blob = await (await request("GET", ...libraryPhoto(photo, SIDE))).blob();
    if (turn !== turns) return;
    await showBlob($(".frame img", dialog), blob);
    frame(details, id);
  } catch (error) {
    if (turn !== turns) return;
    $(".frame", dialog).hidden = true;
    tell($(".message", dialog), error.message, "bad");
  }
}

function describe({ source, faces }) {
  $("h2", dialog).textContent = source.split(/[\\/]/).pop();
  $(".source", dialog).textContent = source;
  $(".chips", dialog).replaceChildren(...faces.filter(addressOf).map(chip));
}

function frame({ faces }, shown) {
  const [width, height] = faces[0].size;
  tell($(".message", dialog));
  $(".frame", dialog).style.setProperty("--aspect", width / height);
  $(".frame", dialog).hidden = false;
  const marks = faces.map(({ box, person }) => {
    const name = personWithId(person)?.name;
    return { box, status: name ? "known" : "unknown", label: name ?? "" };
  });
  const boxes = drawBoxes($(".boxes", dialog), marks, width, height);
  boxes[faces.findIndex(({ id }) => id === shown)]?.classList.add("marked");
}

function addressOf({ person, group }) {
  if (personWithId(person)) return `#person/${person}`;
  return group === null ? null : `#group/${group}`;
}

function chip(face) {
  const element = clone("link-chip");
  $("a", element).href = addressOf(face);
  $("a", element).onclick = () => dialog.close();
  $("bdi", element).textContent = personWithId(face.person)?.name ?? "No name yet";
  showPicture($("img", element), libraryFace(face.id));
  return element;
}

$(".previous", dialog).onclick = () => show(position - 1);
$(".next", dialog).onclick = () => show(position + 1);
dialog.onkeydown = ({ key }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) show(position + step);
};
$(".stage", dialog).addEventListener("touchstart", ({ touches: [start] }) => {
  const end = ({ changedTouches: [finish] }) => {
    const moved = start.clientX - finish.clientX;
    if (Math.abs(moved) > SWIPE_PIXELS && visualViewport.scale === 1)
      show(position + Math.sign(moved));
  };
  addEventListener("touchend", end, { once: true });
});
addEventListener("hashchange", () => dialog.close()); // as by a phone's Back button
