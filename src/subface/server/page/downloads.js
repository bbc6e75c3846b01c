// Saving files. The browser fetches originals itself, so that they never lie in the page's memory.

import { json } from "./api.js";
import { toast } from "./toast.js";
import { count } from "./view.js";

export const save = (href, download = "") =>
  Object.assign(document.createElement("a"), { href, download }).click();

/** Download the originals that a search finds, or else those of these `photos`. */
export async function download(search, photos = null) {
  toast("Gathering the originals…");
  const asked = json("POST", "library/download", search, photos && { photos });
  const { link, files, missing, twins } = await asked.finally(() => toast(""));
  save(`.${link}`);
  const away = missing ? ` ${count(missing, "other")} cannot be read: see missing.txt.` : "";
  const left = twins ? ` Left out ${count(twins, "smaller copy", "smaller copies")}.` : "";
  toast(`Downloading ${count(files, "file")}.${left}${away}`);
}

/** The selection bar's button. */
export const downloading = {
  label: "Download",
  key: "D",
  run(_, tiles) {
    const photos = tiles.filter(({ isVisit }) => !isVisit).map(({ photo }) => photo);
    return photos.length ? download({}, photos) : toast("A camera’s visit has no photo.");
  },
};
