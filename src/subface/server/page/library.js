// The faces of the photo library as tiles, and the corrections that can be made to them.

import { json } from "./api.js";
import { act, isLeaving } from "./changes.js";
import { downloading } from "./downloads.js";
import { askWhoseFaces, destination } from "./edits.js";
import { libraryFace, libraryPhoto } from "./pictures.js";
import { clock, count, dateOf } from "./view.js";

// The longer side of a tile's photo. Its square middle is still sharp on a phone's dense screen.
const TILE_SIDE = 480;
const MOST_COUNTED = 99;

/** The words on a link to the suggestions for one person or for all; empty if there are none. */
export async function reviewLabel(person) {
  const { length } = await json("GET", "library/suggestions", { person, limit: MOST_COUNTED + 1 });
  if (length > MOST_COUNTED) return `Review ${MOST_COUNTED}+ suggestions`;
  return length ? `Review ${count(length, "suggestion")}` : "";
}

function tileOf({ id, photo, box, size, taken, time = null, pictured, camera = null }, whole) {
  const isVisit = camera !== null;
  const caption = isVisit
    ? `${camera} ${dateOf(taken)}`.trim()
    : [taken?.slice(0, 10), time !== null && `▶ ${clock(time)}`].filter(Boolean).join(" ");
  const showsPhoto = whole && !isVisit;
  return {
    id,
    photo,
    taken,
    time,
    isVisit,
    caption,
    key: `${whole ? "photo" : "face"} ${id} ${Boolean(box)} ${caption}`,
    label: `${showsPhoto ? "Photo" : "Face"} ${caption}`,
    sources: [
      showsPhoto && libraryPhoto(photo, TILE_SIDE, pictured ?? time),
      id > 0 && libraryFace(id),
    ].filter(Boolean),
    focus: showsPhoto && box && [0, 1].map((axis) => (box[axis] + box[axis + 2] / 2) / size[axis]),
  };
}

/** Tiles that show each face, or its whole photo if `whole` and the photo can be read. */
export const libraryTiles = (faces, whole) =>
  faces.filter(({ id }) => !isLeaving("face", id)).map((face) => tileOf(face, whole));

/** A tile for each photo of a search. It is centred on its face, if that is among `faces`. */
export function photoTiles(photos, faces = []) {
  const known = new Map(faces.map((face) => [face.id, face]));
  const tiles = photos.map(({ photo, faces: ids, taken, times, seconds }) => {
    // A photo may have no face of the people, and a video has one for each appearance.
    const first = ids.find((id) => known.get(id)?.time === times[0]) ?? ids[0] ?? -photo;
    const time = seconds === null ? null : (times[0] ?? 0);
    const face = { id: first, photo, taken, ...known.get(first), time };
    return { ...tileOf(face, true), faces: ids };
  });
  return tiles.filter(({ id }) => !isLeaving("face", id));
}

function correct(route, ids, query = {}) {
  if (!ids.length) throw new Error("Only its metadata names this person. Use subface reject.");
  return act(["POST", `library/faces/${route}`, query, { faces: ids }], { kind: "face", ids });
}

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
  downloading,
];

/** With `seen`, the faces that have joined the group since it was shown are left out. */
function decideOn({ group, seen }, route, query = {}) {
  const send = ["POST", `library/groups/${group}/${route}`, { ...query, seen }];
  return act(send, { kind: "group", ids: [group] });
}

export const nameGroup = (group, person) => decideOn(group, "name", destination(person));
export const ignoreGroup = (group) => decideOn(group, "ignore");
