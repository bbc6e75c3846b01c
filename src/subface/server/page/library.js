// The faces of the photo library as tiles, and the corrections that can be made to them.

import { json } from "./api.js";
import { isLeaving, postpone, settle } from "./changes.js";
import { askWhoseFaces, destination } from "./edits.js";
import { libraryFace, libraryPhoto } from "./pictures.js";
import { count, isolated } from "./view.js";

// The longer side of a tile's photo. Its square middle is still sharp on a phone's dense screen.
const TILE_SIDE = 480;
const MOST_COUNTED = 99;

/** The words on a link to the suggestions for one person or for all; empty if there are none. */
export async function reviewLabel(person) {
  const { length } = await json("GET", "library/suggestions", { person, limit: MOST_COUNTED + 1 });
  if (length > MOST_COUNTED) return `Review ${MOST_COUNTED}+ suggestions`;
  return length ? `Review ${count(length, "suggestion")}` : "";
}

/** Tiles that show each face, or its whole photo if `whole` and the photo can be read. */
export function libraryTiles(faces, whole) {
  const staying = faces.filter(({ id }) => !isLeaving("face", id));
  return staying.map(({ id, photo, box, size }) => ({
    id,
    photo,
    key: `${whole ? "photo" : "face"} ${id}`,
    label: whole ? `Photo ${photo}` : `Face in photo ${photo}`,
    sources: whole ? [libraryPhoto(photo, TILE_SIDE), libraryFace(id)] : [libraryFace(id)],
    focus: whole && box && [0, 1].map((axis) => (box[axis] + box[axis + 2] / 2) / size[axis]),
  }));
}

function correct(route, query, ids, words) {
  const send = ["POST", `library/faces/${route}`, query, { faces: ids }];
  postpone({ ...words, send, kind: "face", ids });
}

export function assign(ids, person, undone) {
  const what = `${count(ids.length, "face")} to ${isolated(person.name)}`;
  const words = { doing: `Adding ${what}…`, done: `Added ${what}.`, undone };
  correct("assign", destination(person), ids, words);
}

export function reject(ids, person, undone) {
  const what = `${count(ids.length, "face")} as not ${isolated(person.name)}`;
  const words = { doing: `Marking ${what}…`, done: `Marked ${what}.`, undone };
  correct("reject", { person: person.id }, ids, words);
}

export function ungroup(ids) {
  const what = `${count(ids.length, "face")} out of the group`;
  correct("ungroup", {}, ids, { doing: `Taking ${what}…`, done: `Took ${what}.` });
}

export function restore(ids) {
  const what = count(ids.length, "face");
  correct("restore", {}, ids, { doing: `Restoring ${what}…`, done: `Restored ${what}.` });
}

export function ignore(ids, undone) {
  const what = count(ids.length, "face");
  correct("ignore", {}, ids, { doing: `Ignoring ${what}…`, done: `Ignored ${what}.`, undone });
}

export async function askToAssign(ids, owner, undone) {
  const person = await askWhoseFaces(ids.length);
  if (person && (!owner || person.id !== owner.id)) assign(ids, person, undone);
}

/** The selection bar's buttons that suit any face of the library. */
export const corrections = (owner) => [
  { label: "Move to…", key: "M", run: (ids) => askToAssign(ids, owner) },
  { label: "Ignore", key: "X", run: (ids) => ignore(ids) },
];

export function nameGroup({ group, faces }, person) {
  const what = `${count(faces, "face")} ${isolated(person.name)}`;
  const send = ["POST", `library/groups/${group}/name`, destination(person)];
  const words = { doing: `Naming ${what}…`, done: `Named ${what}.` };
  postpone({ ...words, send, kind: "group", ids: [group] });
  // Only joining a person needs Undo. A new name is easily changed, and should appear at once.
  if (person.id === undefined) settle();
}

export function ignoreGroup({ group, faces }) {
  const what = `a group of ${count(faces, "face")}`;
  const send = ["POST", `library/groups/${group}/ignore`];
  postpone({
    doing: `Ignoring ${what}…`,
    done: `Ignored ${what}.`,
    send,
    kind: "group",
    ids: [group],
  });
}
