// Changes to the gallery. Each is sent at once, and they reach the server in the order made.

import { json, request } from "./api.js";
import { refresh, store } from "./store.js";
import { complain, toast } from "./toast.js";

const pending = new Set();
let answered = Promise.resolve();

/** Fires "change" when a change begins or ends, so that `isLeaving` may answer differently. */
export const leaving = new EventTarget();

/** Whether a change that is on its way will take this thing, such as face 7, out of sight. */
export const isLeaving = (kind, id) =>
  [...pending].some((change) => change.kind === kind && change.ids.has(id));

export const isUndoing = () => [...pending].some(({ kind }) => kind === "undo");

/** Resolves once every change has been answered. */
export const settle = () => answered;

async function inTurn(send, { kind, ids = [] }) {
  const change = { kind, ids: new Set(ids), answer: answered.then(send) };
  answered = change.answer.catch(() => {});
  pending.add(change);
  leaving.dispatchEvent(new Event("change"));
  try {
    return await change.answer;
  } finally {
    await refresh(); // even a refusal may mean that the page is out of date
    pending.delete(change);
    leaving.dispatchEvent(new Event("change"));
  }
}

/**
 * Send a change, for which `send` holds the arguments of `request`. The `ids` of one `kind` go out
 * of sight without waiting for the answer.
 */
export const change = (send, sight = {}) => inTurn(() => request(...send), sight);

/** "Named 8 faces Ada." for the gallery's "naming 8 faces Ada". */
const inThePast = (description) =>
  `${description[0].toUpperCase()}${description.slice(1)}.`
    .replace(/^Taking/, "Took")
    .replace(/^(\w+)ing\b/, "$1ed");

/** `change`, with the gallery's own account of it and Undo. Resolves with whether it was made. */
export async function act(send, sight) {
  const before = store.change?.id;
  try {
    await change(send, sight);
  } catch (error) {
    complain(error);
    return false;
  }
  const made = store.change;
  if (made && made.id !== before) toast(inThePast(made.description), () => undo(made));
  else toast("Nothing had to be changed.");
  return true;
}

/** Take back the change that is `meant`, or else the last one, which may still be on its way. */
export async function undo(meant = pending.size ? null : store.change) {
  const earlier = [...pending].map(({ answer }) => answer);
  if (!meant && !earlier.length) return toast("There is nothing to undo.");

  async function send() {
    if (!meant) {
      await Promise.all(earlier); // if that was refused, the change before it must stay
      await refresh();
    }
    return json("POST", "undo", { change: (meant ?? store.change)?.id ?? 0 });
  }

  await inTurn(send, { kind: "undo" }).then(
    ({ description }) => toast(`Undid ${description}.`),
    complain,
  );
}

// A request outlives the page once it is sent, but not while it waits for its turn.
addEventListener("beforeunload", (event) => pending.size > 1 && event.preventDefault());
