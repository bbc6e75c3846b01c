// The ways in which photos reach the page: chosen, pasted, or dropped alone or as a folder.

import { addPhotos } from "./cards.js";
import { complain } from "./toast.js";
import { $, count } from "./view.js";

// Browsers know no type for these, as for a photo without an extension.
const COMPANIONS = /\.(db|ini|aae|xmp)$/i;

const isPhoto = (file) => file && /^(image\/|$)/.test(file.type) && !COMPANIONS.test(file.name);

/** Every file in a folder that is not hidden, by name, with null for one that cannot be read. */
async function filesIn(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) {
    entries.push(...some.filter(({ name }) => !name.startsWith(".")));
  }
  entries.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const read = (entry) =>
    entry.isDirectory ? filesIn(entry) : new Promise(entry.file.bind(entry));
  return (await Promise.all(entries.map((entry) => read(entry).catch(() => null)))).flat();
}

async function drop({ dataTransfer }) {
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const folders = items.map((item) => item.webkitGetAsEntry()).filter((one) => one?.isDirectory);
  const loose = items.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
  // A file dropped by itself always gets a card, which says what is wrong with it.
  const chosen = loose.map((item) => item.getAsFile());
  const inFolders = (await Promise.all(folders.map(filesIn))).flat();
  const found = inFolders.filter(isPhoto);
  const others = inFolders.length - found.length;
  if (chosen.length || found.length) return addPhotos([...chosen, ...found], { others });
  throw new Error(`That holds no photo${others ? `, only ${count(others, "other file")}` : ""}.`);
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
