// What can be done to a person and their enrolled faces. Each change holds only if the person is
// still as they were shown.

import { json } from "./api.js";
import { act, change, settle } from "./changes.js";
import { askName, confirmed } from "./dialogs.js";
import { enrolledFace } from "./pictures.js";
import { go } from "./router.js";
import { asShown, personWithId, refresh, store } from "./store.js";
import { toast } from "./toast.js";
import { count, isolated, listed } from "./view.js";

/** The query for where faces go: a person who must still exist, or else a new name. */
export const destination = ({ id, name }) =>
  id === undefined ? { into: name } : { into_person: id };

export const enrolledTile = ({ id }, position) => ({
  id,
  key: `enrolled ${id}`,
  label: `Face ${position + 1}`,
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
    return act(["PATCH", "people", { ...asShown(person), new_name: other.typed }]);
  }
  const [who, whom] = [isolated(person.name), isolated(other.name)];
  const consequence = `That name is taken. If they are one person, ${who}’s faces move to it.`;
  const offer = { question: `Merge ${who} into ${whom}?`, consequence, action: "Merge", person };
  if (await confirmed(offer)) await mergeAndFollow(person, other);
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
  if (other) await mergeAndFollow(person, other);
}

export const merge = (person, other) =>
  act(["POST", "people/merge", { ...asShown(person), ...destination(other) }]);

function mergeAndFollow(person, other) {
  go(`person/${other.id}`, { replace: true });
  return merge(person, other);
}

export const unname = (person) => act(["POST", "people/unname", asShown(person)]);

/** What an `Erasure` takes, in words. */
function describeErasure({ people, enrolled, indexed, photos, visits, sidecars, changes }) {
  const parts = [
    ...people.map((name) => `the name ${isolated(name)}`),
    enrolled && count(enrolled, "enrolled face"),
    photos && `${count(indexed - visits, "face")} in ${count(photos, "photo")} of the library`,
    visits && count(visits, "logged visit"),
  ];
  return [
    `This erases ${listed(parts.filter(Boolean))} for good.`,
    photos && "The photos’ files stay.",
    sidecars && `Run subface tag to take the name out of ${count(sidecars, "sidecar")}.`,
    `It cannot be undone${changes ? `, and nor can ${count(changes, "earlier change")}` : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Erase a person, or only their enrolled faces with these `ids`, once the user has agreed. */
export async function erase(person, ids = null) {
  const what = ids ? count(ids.length, "face") : isolated(person.name);
  const erasure = await json("GET", "erasure", ids ? { face: ids } : { person: person.id });
  const [question, consequence] = [`Erase ${what}?`, describeErasure(erasure)];
  if (!(await confirmed({ question, consequence, action: "Erase", person }))) return;
  const route = ids ? ["POST", "faces/remove"] : ["DELETE", "people"];
  await change([...route, asShown(person), ids && { faces: ids }]);
  toast(`Erased ${what}.`);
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
  const query = { ...asShown(person), ...destination(other) };
  return act(["POST", "faces/move", query, { faces: ids }], { kind: "enrolled", ids });
}
