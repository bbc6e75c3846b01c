// Which view is shown. The address holds ids and never names, because the browser remembers it.

import { leaving } from "./changes.js";
import { onChange } from "./store.js";
import { complain } from "./toast.js";
import { $ } from "./view.js";

const views = new Map();
const places = new Map();
let current = null;

/**
 * Show the section with this id at "#id/argument/...". A view may have `open(...arguments)` and
 * `close()`, a `load()` that fetches what it shows, and a `draw(loaded)`.
 */
export function addView(id, view) {
  views.set(id, view);
}

/** The address of the view before this one. */
export const cameFrom = () => current.from;

/** Go to an address such as "person/3". `replace` leaves no way back to the present one. */
export function go(address, { replace = false } = {}) {
  if (current?.address === address) return;
  history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  route();
}

/** Fetch and draw the present view afresh. */
export async function reload() {
  const shown = current;
  if (!shown) return;
  const turn = ++shown.turns;
  const loaded = await shown.view.load?.();
  if (shown !== current || turn !== shown.turns) return; // a later answer is on its way
  Object.assign(shown, { loaded, ready: true });
  draw();
}

export function draw() {
  if (current?.ready) current.view.draw?.(current.loaded);
}

/** Show the view of the present address. */
export async function route() {
  const address = location.hash.slice(1);
  const [id, ...parts] = address.split("/");
  if (!views.has(id)) return go("people", { replace: true });
  const previous = current;
  if (previous) places.set(previous.address, { top: scrollY, focus: document.activeElement });
  const shown = (current = { address, view: views.get(id), turns: 0, from: previous?.address });
  previous?.view.close?.();
  for (const other of views.keys()) $(`#${other}`).hidden = other !== id;
  for (const link of $("nav").children) {
    link.ariaCurrent = (link.hash === "#identify") === (id === "identify") ? "page" : null;
  }
  shown.view.open?.(...parts);
  const { top = 0, focus } = (shown.view.keepsPlace && places.get(address)) || {};
  scrollTo({ top });
  // An empty field would swallow the keys that are meant for the page, such as Z.
  const resumes = $(`#${id}`).contains(focus ?? null) && !focus.matches(":placeholder-shown");
  const target = resumes ? focus : $(`#${id} h2`);
  if (previous && previous.view !== shown.view) target.focus({ preventScroll: true });
  await reload().catch(complain);
}

history.scrollRestoration = "manual";
onChange(reload);
leaving.addEventListener("change", draw);
