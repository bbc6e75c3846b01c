// What the page knows of the gallery, kept in step with other tabs and the command line.

import { bindTo, json } from "./api.js";
import { $, tell } from "./view.js";

const POLL_MS = 2000;
const order = new Intl.Collator(undefined, { numeric: true });
const listeners = [];
const scanListeners = [];
let revisions = {};
let latest = Promise.resolve();

/**
 * `info` is the server's settings, `library` the index's counts, and `people` everyone by name.
 * A person who is in the library's photos has an `album`. `change` is what Undo would take back.
 */
export const store = {
  info: null,
  people: [],
  suspects: [],
  library: { photos: 0, groups: 0 },
  change: null,
  scan: {},
};

export const personWithId = (id) => store.people.find((person) => person.id === id);

export function personCalled(name) {
  const stored = name.trim().replace(/\s+/g, " ").normalize("NFC");
  return store.people.find((person) => person.name === stored);
}

/** The query that makes a change depend on this person still being as they were shown. */
export const asShown = ({ id, revision }) => ({ person: id, revision });

/** Call `listener` after each change, with whether it touched the enrolled faces. */
export function onChange(listener) {
  listeners.push(listener);
}

/** Call `listener` with the state of the server's scan, each time that it has been fetched. */
export function onScan(listener) {
  scanListeners.push(listener);
}

async function load() {
  store.scan = await json("GET", "library/scan");
  for (const listener of scanListeners) listener(store.scan);
  // A scan's last step, which joins the provisional groups, changes no revision.
  const now = { ...(await json("GET", "revision")), scanning: store.scan.running };
  if (Object.keys(now).every((key) => now[key] === revisions[key])) return;
  const lists = ["people", "library", "library/people", "undo"].map((path) => json("GET", path));
  const enrolled = now.gallery !== revisions.gallery;
  lists.push(enrolled ? json("GET", "suspects") : store.suspects);
  const [people, library, inPhotos, change, suspects] = await Promise.all(lists);
  const albums = new Map(inPhotos.map((album) => [album.person, album]));
  Object.assign(store, { library, change, suspects });
  store.people = people
    .map((person) => ({ ...person, album: albums.get(person.id) }))
    .sort((a, b) => order.compare(a.name, b.name));
  await Promise.all(listeners.map((listener) => listener(enrolled)));
  revisions = now;
}

/** Catch up with the gallery. Resolves, and never fails, once the views have done so too. */
export function refresh() {
  latest = latest.then(load).then(
    () => tell($("#offline")),
    (error) => tell($("#offline"), error.status === 401 ? "" : error.message, "bad"),
  );
  return latest;
}

/** Start afresh, as after a restart of the server. */
export async function connect() {
  store.info = await json("GET", "info");
  bindTo(store.info.identity);
  revisions = {};
  await refresh();
}

const refreshIfSeen = () => document.hidden || $("main").hidden || refresh();

async function poll() {
  await refreshIfSeen();
  setTimeout(poll, POLL_MS);
}

addEventListener("focus", refreshIfSeen);
poll();
