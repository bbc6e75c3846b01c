// The ways in which photos reach the page: chosen, pasted, or dropped alone or as a folder.

import { addPhotos } from "./cards.js";
import { complain } from "./toast.js";
import { $, count, listed } from "./view.js";

// Browsers know no type for these, as for a photo without an extension.
const COMPANIONS = /\.(db|ini|aae|xmp)$/i;
const NAMED = 3;

const isPhoto = (file) => file && /^(image\/|$)/.test(file.type) && !COMPANIONS.test(file.name);

/** Every file in a folder that is not hidden, by name: its `path`, and the `file` if it is read. */
async function filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) {
    entries.push(...some.filter(({ name }) => !name.startsWith(".")));
  }
  entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  async function read(entry) {
    const path = entry.fullPath.slice(1);
    try {
      if (entry.isDirectory) return await filesIn(entry);
      return { path, file: await new Promise(entry.file.bind(entry)) };
    } catch {
      return { path };
    }
  }
  return (await Promise.all(entries.map(read))).flat();
}

async function drop({ dataTransfer }) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const folders = items.map((item) => item.webkitGetAsEntry()).filter((one) => one?.isDirectory);
  const loose = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
  // A file dropped by itself always gets a card, which says what is wrong with it.
  const chosen = loose.map((item) => item.getAsFile());
  const inFolders = (await Promise.all(folders.map(filesIn))).flat();
  const found = inFolders.map(({ file }) => file).filter(isPhoto);
  const others = inFolders.filter(({ file }) => !isPhoto(file)).map(({ path }) => path);
  if (chosen.length || found.length) return addPhotos([...chosen, ...found], { others });
  const named = others.slice(0, NAMED);
  if (others.length > NAMED) named.push(count(others.length - NAMED, "other file"));
  throw new Error(`That holds no photo${others.length ? `, only ${listed(named)}` : ""}.`);
}

$("#choose").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  if (target.files.length) addPhotos([...target.files]);
  target.value = "";
};
addEventListener("paste", ({ clipboardData: { files } }) => files.length && addPhotos([...files]));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  drop(event).catch(complain);
});
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
