// What can be done to a person and their enrolled faces. Each change holds only if the person is
// still as they were shown.

import { change, postpone, settle } from "./changes.js";
import { askName, confirmed } from "./dialogs.js";
import { enrolledFace } from "./pictures.js";
import { asShown, personWithId, refresh, store } from "./store.js";
import { toast } from "./toast.js";
import { count, isolated } from "./view.js";

/** The query for where faces go: a person who must still exist, or else a new name. */
export const destination = ({ id, name }) =>
  id === undefined ? { into: name } : { into_person: id };

export const enrolledTile = ({ id }) => ({
  id,
  key: `enrolled ${id}`,
  label: `Face ${id}`,
  sources: [enrolledFace(id)],
});

/** The person as they are once everything that was asked for has been stored. */
export async function upToDate(id) {
  await settle();
  await refresh();
  const person = personWithId(id);
  if (!person) throw new Error("That person has been removed, or merged with another.");
  return person;
}

export async function rename(person) {
  const question = `Rename ${isolated(person.name)}`;
  const other = await askName({ question, action: "Rename", value: person.name, person });
  if (!other) return;
  if (other.id === undefined || other.id === person.id) {
    await change("PATCH", "people", { ...asShown(person), new_name: other.typed });
    return toast(`Renamed to ${isolated(other.typed)}.`);
  }
  const [who, whom] = [isolated(person.name), isolated(other.name)];
  const consequence = `That name is taken. If they are one person, ${who}’s faces move to it.`;
  const offer = { question: `Merge ${who} into ${whom}?`, consequence, action: "Merge", person };
  if (await confirmed(offer)) merge(person, other);
}

export async function askToMerge(person) {
  const who = isolated(person.name);
  const other = await askName({
    question: `Who is the same person as ${who}?`,
    note: `${who}’s faces and photos move to that name.`,
    action: "Merge",
    among: store.people.filter(({ id }) => id !== person.id),
    person,
  });
  if (other) merge(person, other);
}

export function merge(person, other, { asRenaming = false } = {}) {
  const [who, whom] = [isolated(person.name), isolated(other.name)];
  postpone({
    doing: asRenaming ? `Renaming ${who} to ${whom}…` : `Merging ${who} into ${whom}…`,
    done: asRenaming ? `Renamed ${who} to ${whom}.` : `Merged ${who} into ${whom}.`,
    send: ["POST", "people/merge", { ...asShown(person), ...destination(other) }],
    kind: "person",
    ids: [person.id],
  });
}

export async function remove(person) {
  const who = isolated(person.name);
  const photos = person.album && count(person.album.photos, "photo");
  const consequence =
    `The name and ${count(person.faces, "face")} are erased from the gallery.` +
    (photos ? ` The library forgets ${who}’s face in ${photos}, whose files stay.` : "");
  if (!(await confirmed({ question: `Remove ${who}?`, consequence, action: "Remove", person })))
    return;
  postpone({
    doing: `Removing ${who}…`,
    done: `Removed ${who}.`,
    send: ["DELETE", "people", asShown(person)],
    kind: "person",
    ids: [person.id],
  });
}

export async function removeFaces(person, ids) {
  const [who, faces] = [isolated(person.name), count(ids.length, "face")];
  const question = ids.length === 1 ? "Remove this face?" : `Remove these ${faces}?`;
  const consequence =
    ids.length < person.faces
      ? `The gallery erases ${faces}, and ${who} keeps ${person.faces - ids.length}.`
      : `${who} has no other, and so is removed too.`;
  if (!(await confirmed({ question, consequence, action: "Remove", person }))) return;
  postpone({
    doing: `Removing ${faces}…`,
    done: `Removed ${ids.length < person.faces ? faces : who}.`,
    send: ["POST", "faces/remove", asShown(person), { faces: ids }],
    kind: "enrolled",
    ids,
  });
}

export function askWhoseFaces(number, person = null) {
  const question = number === 1 ? "Who is this?" : `Whose are these ${count(number, "face")}?`;
  return askName({
    question,
    note: "Choose a person, or type a new name.",
    action: "Move",
    person,
  });
}

export function moveFaces(person, ids, other) {
  const what = `${count(ids.length, "face")} to ${isolated(other.name)}`;
  postpone({
    doing: `Moving ${what}…`,
    done: `Moved ${what}.`,
    send: ["POST", "faces/move", { ...asShown(person), ...destination(other) }, { faces: ids }],
    kind: "enrolled",
    ids,
  });
}
