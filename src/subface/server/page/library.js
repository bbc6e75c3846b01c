// The faces of the photo library as tiles, and the corrections that can be made to them.

import { json } from "./api.js";
import { act, isLeaving } from "./changes.js";
import { askWhoseFaces, destination } from "./edits.js";
import { libraryFace, libraryPhoto } from "./pictures.js";
import { count } from "./view.js";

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

const correct = (route, ids, query = {}) =>
  act(["POST", `library/faces/${route}`, query, { faces: ids }], { kind: "face", ids });

export const assign = (ids, person) => correct("assign", ids, destination(person));
export const reject = (ids, person) => correct("reject", ids, { person: person.id });
export const ungroup = (ids) => correct("ungroup", ids);
export const restore = (ids) => correct("restore", ids);
export const ignore = (ids) => correct("ignore", ids);

export async function askToAssign(ids, owner = null) {
  const person = await askWhoseFaces(ids.length);
  if (person && (!owner || person.id !== owner.id)) await assign(ids, person);
}

/** The selection bar's buttons that suit any face of the library. */
export const corrections = (owner) => [
  { label: "Move to…", key: "M", run: (ids) => askToAssign(ids, owner) },
  { label: "Ignore", key: "X", run: ignore },
];

/** With `seen`, the faces that have joined the group since it was shown are left out. */
function decideOn({ group, seen }, route, query = {}) {
  const send = ["POST", `library/groups/${group}/${route}`, { ...query, seen }];
  return act(send, { kind: "group", ids: [group] });
}

export const nameGroup = (group, person) => decideOn(group, "name", destination(person));
export const ignoreGroup = (group) => decideOn(group, "ignore");
