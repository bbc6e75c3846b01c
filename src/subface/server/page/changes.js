// Changes to the gallery. One that cannot be taken back waits a few seconds, and offers Undo.

import { request } from "./api.js";
import { refresh } from "./store.js";
import { complain, toast } from "./toast.js";
import { isTyping } from "./view.js";

const UNDO_MS = 6000;
const unsent = new Set();
let waiting = null;
let answered = Promise.resolve();

/** Fires "change" when what `isLeaving` says may have changed. */
export const leaving = new EventTarget();

/** Whether a change that is not stored yet will take this thing, such as face 7, out of sight. */
export const isLeaving = (kind, id) =>
  [...unsent].some((change) => change.kind === kind && change.ids.has(id));

/** Send a change now. Even a refusal may mean that the page is out of date. */
export async function change(...args) {
  await settle();
  try {
    return await request(...args);
  } finally {
    await refresh();
  }
}

/**
 * Send a change after a pause. `doing` and `done` are the news before and after, `send` holds the
 * arguments of `request`, the `ids` of one `kind` go out of sight, and `undone` is called on Undo.
 */
export function postpone({ ids, ...details }) {
  settle();
  waiting = { ...details, ids: new Set(ids), timer: setTimeout(settle, UNDO_MS) };
  unsent.add(waiting);
  toast(waiting.doing, undo);
  leaving.dispatchEvent(new Event("change"));
}

/** Send the change that is waiting. Resolves once every change has been answered. */
export function settle() {
  if (waiting) {
    const next = take();
    toast(next.doing);
    answered = answered.then(() => send(next));
    answered.then(async (news) => {
      await refresh();
      if (!waiting) toast(news);
      forget(next);
    });
  }
  return answered;
}

function take() {
  const taken = waiting;
  waiting = null;
  clearTimeout(taken.timer);
  return taken;
}

/** Sends a change, if that has not been done, and resolves with the news of it. */
function send(postponed) {
  return (postponed.news ??= request(...postponed.send).then(
    () => postponed.done,
    (error) => {
      complain(error);
      return "";
    },
  ));
}

function forget(postponed) {
  unsent.delete(postponed);
  leaving.dispatchEvent(new Event("change"));
}

function undo() {
  const taken = take();
  toast("Undone.");
  taken.undone?.();
  forget(taken);
}

addEventListener("keydown", (event) => {
  // Naming a group leaves the focus in the next one's field, where Ctrl-Z has nothing else to do.
  const inEmptyField = (event.ctrlKey || event.metaKey) && event.target.value === "";
  if (!waiting || event.key.toLowerCase() !== "z" || (isTyping(event) && !inEmptyField)) return;
  event.preventDefault();
  undo();
});
// A phone may end a hidden page without another word.
document.addEventListener("visibilitychange", () => document.hidden && settle());
addEventListener("pagehide", () => {
  settle();
  unsent.forEach(send); // there is no time left for them to take turns
});
