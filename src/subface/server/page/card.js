// One photo that was dropped on the page, with its boxes and faces.

import { identify, json, request } from "./api.js";
import { drawBoxes } from "./boxes.js";
import { FaceRow } from "./face.js";
import { showBlob } from "./pictures.js";
import { store } from "./store.js";
import { $, clone, count, tell } from "./view.js";

const SMALLEST_FACE = 20;
// With more faces than this, an unknown one's box has room for its number alone.
const CROWD = 5;

/** Fires "stale" when it wants to be refreshed, and "close". */
export class Card extends EventTarget {
  element = clone("card");
  /** "waiting" until the photo has been looked at, then "done" or "failed". */
  state = "waiting";
  #image = $("img", this.element);
  #message = $(".findings > .message", this.element);
  #photo;
  #size = null;
  #search = {};
  #rows = [];

  constructor(photo, title) {
    super();
    this.#photo = photo;
    $("h3", this.element).textContent = title;
    this.element.setAttribute("aria-label", title);
    $(".close", this.element).setAttribute("aria-label", `Close ${title}`);
    $(".close", this.element).onclick = () => this.dispatchEvent(new Event("close"));
    $(".smaller", this.element).onclick = () => this.#lookAgain({ min_face: SMALLEST_FACE });
    $(".cropped", this.element).onclick = () => this.#lookAgain({ cropped: true });
    $(".again", this.element).onclick = () => this.#lookAgain(this.#search);
  }

  retry() {
    if (this.state === "failed") this.#lookAgain(this.#search);
  }

  async refresh() {
    const search = this.#search;
    try {
      this.#size ??= await this.#loadPreview();
      const [faces, warning] = await this.#findFaces(search);
      if (search !== this.#search) return; // it is stale again, and will be refreshed
      this.state = "done";
      this.#show(faces);
      tell(this.#message, warning, "warning");
    } catch (error) {
      this.state = "failed";
      $(".summary", this.element).textContent = "";
      tell(this.#message, error.message, "bad");
    }
    this.#offerSearches();
  }

  /** Follow a change that leaves the photo's names as they are. */
  redraw() {
    for (const row of this.#rows) row.draw();
  }

  /** How far the card is from the middle of the window. */
  get distance() {
    const { top, bottom } = this.element.getBoundingClientRect();
    return Math.max(0, top - innerHeight / 2, innerHeight / 2 - bottom);
  }

  async #findFaces(search) {
    try {
      return [await identify(this.#photo, search)];
    } catch (error) {
      if (error.status !== 409) throw error;
      // The gallery's method needs more people first, so enrolling them must still work.
      const boxes = await json("POST", "detect", search, this.#photo);
      const unknown = { status: "unknown", name: null, score: null, candidates: [] };
      return [boxes.map((box) => ({ ...unknown, box })), error.message];
    }
  }

  /** The server draws every photo, so that it is turned as the boxes are, whatever its format. */
  async #loadPreview() {
    const limit = store.info.max_upload_bytes;
    if (this.#photo.size === 0) throw new Error("The file is empty.");
    if (this.#photo.size > limit) {
      throw new Error(`Over the limit of ${limit / 1e6} MB. Use a smaller copy.`);
    }
    const response = await request("POST", "preview", {}, this.#photo);
    await showBlob(this.#image, await response.blob());
    const size = ["Width", "Height"].map((side) => Number(response.headers.get(`Photo-${side}`)));
    $(".frame", this.element).style.setProperty("--aspect", size[0] / size[1]);
    $(".stage", this.element).hidden = false;
    return size;
  }

  #show(faces) {
    this.#matchRows(faces);
    const marks = faces.map((face, index) => {
      const number = faces.length > 1 ? index + 1 : "";
      const row = this.#rows[index];
      row.show(face, number, { ...this.#search, face: index + 1 });
      const label = face.name === null && faces.length > CROWD ? number : row.label;
      return { ...face, label, short: number };
    });
    drawBoxes($(".boxes", this.element), marks, ...this.#size).forEach((box, index) => {
      const row = this.#rows[index].element;
      box.onclick = () => ($("form:not([hidden]) input", row) ?? row).focus();
      row.onpointerenter = () => box.classList.add("marked");
      row.onpointerleave = () => box.classList.remove("marked");
    });
    const named = faces.filter((face) => face.name !== null).length;
    $(".summary", this.element).textContent = faces.length
      ? `${count(faces.length, "face")}, ${named || "none"} named`
      : "No face found";
  }

  /** A face that was found before keeps its row, with whatever is typed in it. */
  #matchRows(faces) {
    const spare = new Set(this.#rows);
    const rows = faces.map(({ box }) => {
      const row = [...spare].find((old) => old.isAt(box));
      spare.delete(row);
      return row ?? this.#newRow(box);
    });
    if (spare.size || rows.some((row, index) => row !== this.#rows[index])) {
      $("ol", this.element).replaceChildren(...rows.map((row) => row.element));
    }
    this.#rows = rows;
  }

  #newRow(box) {
    const row = new FaceRow(this.#photo);
    const [x, y, w, h] = box.map((side) => (side * this.#image.naturalWidth) / this.#size[0]);
    const side = Math.max(w, h) * 1.2;
    const canvas = $("canvas", row.element);
    const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
    const square = [x + (w - side) / 2, y + (h - side) / 2, side, side];
    context.drawImage(this.#image, ...square, 0, 0, canvas.width, canvas.height);
    return row;
  }

  #offerSearches() {
    const done = this.state === "done";
    const none = done && !this.#rows.length;
    $(".again", this.element).hidden = this.state !== "failed";
    $(".smaller", this.element).hidden = !done || "min_face" in this.#search;
    $(".cropped", this.element).hidden = !none || "cropped" in this.#search;
    $(".hint", this.element).hidden = !none;
  }

  #lookAgain(search) {
    this.#search = search;
    this.state = "waiting";
    $(".summary", this.element).textContent = "Looking for faces…";
    if (this.element.contains(document.activeElement)) {
      $(".close", this.element).focus({ preventScroll: true });
    }
    this.#offerSearches();
    this.dispatchEvent(new Event("stale"));
  }
}
