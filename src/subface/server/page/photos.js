// A card for each photo, with its boxes and faces, kept up to date as the gallery changes.

import { gallery, identify, json, request } from "./api.js";
import { FaceRow } from "./face.js";
import { $, clone, count, drawBoxes, paint, showView, tell, toast } from "./view.js";

const AT_ONCE = 2;
const SMALLEST_FACE = 20;
// With more faces than this, an unknown one's box has room for its number alone.
const CROWD = 5;
let cards = [];
let running = 0;
let maxBytes = Infinity;

class Card {
  element = clone("card");
  stale = true;
  busy = false;
  #image = $("img", this.element);
  #size = null;
  #search = {};
  rows = [];

  constructor(photo, title) {
    this.photo = photo;
    $("h3", this.element).textContent = title;
    this.element.setAttribute("aria-label", title);
    $(".close", this.element).setAttribute("aria-label", `Close ${title}`);
    $(".close", this.element).onclick = () => this.#close();
    $(".smaller", this.element).onclick = () => this.#retry({ min_face: SMALLEST_FACE });
    $(".cropped", this.element).onclick = () => this.#retry({ cropped: true });
  }

  async refresh() {
    const message = $(".findings > .message", this.element);
    try {
      this.#size ??= await this.#loadPreview();
      const [faces, warning] = await this.#findFaces();
      this.#show(faces);
      tell(message, warning, "warning");
    } catch (error) {
      $(".summary", this.element).textContent = "";
      tell(message, error.message, "bad");
    }
  }

  async #findFaces() {
    try {
      return [await identify(this.photo, this.#search)];
    } catch (error) {
      if (error.status !== 409) throw error;
      // The gallery's method needs more people first, so enrolling them must still work.
      const boxes = await json("POST", "detect", this.#search, this.photo);
      const unknown = { status: "unknown", name: null, score: null };
      return [boxes.map((box) => ({ ...unknown, box })), error.message];
    }
  }

  /** The server draws every photo, so that it is turned as the boxes are, whatever its format. */
  async #loadPreview() {
    if (this.photo.size === 0) throw new Error("The file is empty.");
    if (this.photo.size > maxBytes) {
      throw new Error(`Over the limit of ${maxBytes / 1e6} MB. Use a smaller copy.`);
    }
    const response = await request("POST", "preview", {}, this.photo);
    this.#image.src = URL.createObjectURL(await response.blob());
    await new Promise((resolve) => (this.#image.onload = this.#image.onerror = resolve));
    const size = ["Width", "Height"].map((side) => Number(response.headers.get(`Photo-${side}`)));
    $(".frame", this.element).style.setProperty("--aspect", size[0] / size[1]);
    $(".stage", this.element).hidden = false;
    return size;
  }

  #show(faces) {
    // Detection does not depend on the gallery, so rows stay, with whatever is typed in them.
    if (this.rows.length !== faces.length) this.#addRows(faces);
    this.rows.forEach((row, index) => row.show(faces[index]));
    const label = (face, index) =>
      face.name === null && faces.length > CROWD ? index + 1 : this.rows[index].label;
    drawBoxes($(".boxes", this.element), faces, ...this.#size, label).forEach((box, index) => {
      const row = this.rows[index].element;
      box.onclick = () => ($("form:not([hidden]) input", row) ?? row).focus();
      row.onpointerenter = () => box.classList.add("marked");
      row.onpointerleave = () => box.classList.remove("marked");
    });
    const named = faces.filter((face) => face.name !== null).length;
    $(".summary", this.element).textContent = faces.length
      ? `${count(faces.length, "face")}, ${named || "none"} named`
      : "No face found";
    $(".retry", this.element).hidden = faces.length > 0;
  }

  #addRows(faces) {
    const zoom = this.#image.naturalWidth / this.#size[0];
    this.rows = faces.map(({ box }, index) => {
      const query = { ...this.#search, face: index + 1 };
      const row = new FaceRow(this.photo, query, faces.length > 1 ? index + 1 : null);
      paint($("canvas", row.element), this.#image, box.map((side) => side * zoom), 1.2);
      return row;
    });
    $("ol", this.element).replaceChildren(...this.rows.map((row) => row.element));
  }

  #retry(search) {
    if (this.busy) return;
    this.#search = search;
    $(".summary", this.element).textContent = "Looking for faces…";
    $(".close", this.element).focus();
    this.stale = true;
    work();
  }

  #close() {
    const next = this.element.nextElementSibling;
    (next ? $(".close", next) : $("#choose")).focus();
    URL.revokeObjectURL(this.#image.src);
    this.element.remove();
    cards = cards.filter((card) => card !== this);
  }

  /** How far the card is from the middle of the window. */
  get distance() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return Math.max(0, top - innerHeight / 2, innerHeight / 2 - bottom);
  }
}

/** Refresh stale cards a few at a time, those in sight first. */
function work() {
  while (running < AT_ONCE) {
    const waiting = cards.filter((card) => card.stale && !card.busy);
    if (!waiting.length) return;
    const distances = waiting.map((card) => card.distance);
    const card = waiting[distances.indexOf(Math.min(...distances))];
    Object.assign(card, { stale: false, busy: true });
    running += 1;
    card.refresh().finally(() => {
      card.busy = false;
      running -= 1;
      work();
    });
  }
}

/** Show photos above the earlier ones. Returns the first one's element. */
export function addPhotos(photos, title = undefined) {
  const added = photos.map((photo) => new Card(photo, title ?? photo.name));
  cards = [...added, ...cards];
  showView("photos");
  $("#cards").prepend(...added.map((card) => card.element));
  work();
  return added[0]?.element;
}

/** The photos in a dropped folder, without hidden files or files of other kinds. */
async function photosIn(folder) {
  const reader = folder.createReader();
  const photos = [];
  for (let entries; (entries = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      if (entry.isDirectory) photos.push(...(await photosIn(entry)));
      else photos.push(await new Promise(entry.file.bind(entry)));
    }
  }
  return photos
    .filter(({ name, type }) => /^(image\/|$)/.test(type) && !/\.(db|ini|aae|xmp)$/i.test(name))
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

async function drop(event) {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const dropped = [...event.dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? photosIn(entry) : item.getAsFile();
    });
  if (!addPhotos((await Promise.all(dropped)).flat())) toast("That holds no photo.", "bad");
}

export function limitUploads(bytes) {
  maxBytes = bytes;
}

$("#choose").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  addPhotos([...target.files]);
  target.value = "";
};
addEventListener("paste", ({ clipboardData: { files } }) => files.length && addPhotos([...files]));
addEventListener("drop", drop);
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
gallery.addEventListener("edit", () => {
  for (const row of cards.flatMap((card) => card.rows)) row.reopen();
});
gallery.addEventListener("change", () => {
  for (const card of cards) card.stale = true;
  work();
});
