// One person: their photos in the library, and the faces that they are enrolled from.

import { json } from "./api.js";
import { isLeaving } from "./changes.js";
import * as edits from "./edits.js";
import { corrections, libraryTiles, photoTiles, reject, reviewLabel } from "./library.js";
import { Period } from "./period.js";
import { portrait, showPicture } from "./pictures.js";
import { addView, draw, go } from "./router.js";
import { selectableGrid } from "./selection.js";
import { personWithId, store } from "./store.js";
import { suspectShelf } from "./suspects.js";
import { reporting } from "./toast.js";
import { $, count, isolated } from "./view.js";
import { openViewer } from "./viewer.js";

const view = $("#person");
const grid = selectableGrid(view, actions, openViewer);
const period = new Period(view, () => ({ person: id }));
const showSuspects = suspectShelf(view);
let id;
// Someone may be in photos by their metadata alone, and so have no album of faces.
let isFound = false;

const inLibrary = (person) => person?.album || isFound;
const showing = () =>
  inLibrary(personWithId(id)) ? $(".switch :checked", view).value : "enrolled";

function actions() {
  const person = personWithId(id);
  if (showing() !== "enrolled") {
    const label = `Not ${isolated(person.name)}`;
    return [{ label, key: "N", run: (ids) => reject(ids, person) }, ...corrections(person)];
  }
  return [
    { label: "Move to…", key: "M", run: onSelected(moveEnrolled) },
    { label: "Erase", key: "R", run: onSelected(edits.erase), dangerous: true },
  ];
}

/** Catching up may take faces out of the selection, so it is read afterwards. */
const onSelected = (edit) => async () => {
  const person = await edits.upToDate(id);
  if (grid.selected.length) await edit(person, grid.selected);
};

async function moveEnrolled(person, ids) {
  const other = await edits.askWhoseFaces(ids.length, person);
  if (other && other.id !== id) await edits.moveFaces(person, ids, other);
}

function drawHeader(person, review = "") {
  const { name, faces, album } = person;
  $("h2", view).textContent = name;
  const totals = [album && count(album.photos, "photo"), faces && count(faces, "enrolled face")];
  $(".totals", view).textContent = totals.filter(Boolean).join(", ") || "No faces";
  showPicture($(".portrait", view), portrait(person));
  $(".switch", view).hidden = !inLibrary(person);
  showSuspects(person);
  $(".hint", view).hidden = !faces || showing() !== "enrolled";
  $(".faceless", view).hidden = faces > 0;
  $(".together", view).hidden = !album || store.people.length < 2;
  $(".together", view).href = `#together/all/${id}`;
  $(".merge", view).hidden = store.people.length < 2;
  $(".review", view).hidden = !review;
  $(".review", view).href = `#review/${id}`;
  $(".review", view).textContent = review;
}

addView("person", {
  open(part) {
    id = Number(part);
    grid.clear();
    period.reset();
    isFound = false;
    if (personWithId(id)) drawHeader(personWithId(id));
  },
  async load() {
    const person = personWithId(id);
    const { query } = period;
    const [enrolled = [], found, matches, review] = await Promise.all([
      person && json("GET", "faces", { person: id }),
      person?.album ? json("GET", "library/faces", { person: id, limit: query.limit }) : [],
      person && store.library.scanned && json("GET", "library/search", query),
      person && reviewLabel(id),
    ]);
    return { enrolled, found: found.filter((face) => period.includes(face)), matches, review };
  },
  draw({ enrolled, found, matches, review }) {
    const person = personWithId(id);
    const staying = enrolled.filter((face) => !isLeaving("enrolled", face.id));
    if (!person) return go("people", { replace: true });
    isFound ||= matches?.total > 0;
    drawHeader(person, review);
    if (showing() === "enrolled") grid.show(staying.map(edits.enrolledTile));
    else if (showing() === "faces") grid.show(libraryTiles(found, false));
    else {
      const visits = found.filter(({ camera }) => camera !== null);
      grid.show([...photoTiles(matches?.photos ?? [], found), ...libraryTiles(visits, true)]);
    }
    if (matches && showing() !== "enrolled") period.show(matches);
    else period.form.hidden = true;
  },
});

const editing = (edit) => reporting(async () => edit(await edits.upToDate(id)));
$(".rename", view).onclick = editing(edits.rename);
$(".merge", view).onclick = editing(edits.askToMerge);
$(".unname", view).onclick = editing(edits.unname);
$(".erase", view).onclick = editing(edits.erase);
$(".switch", view).onchange = () => {
  grid.clear();
  draw();
};
