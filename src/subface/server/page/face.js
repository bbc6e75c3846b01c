// One face of a dropped photo: who it is, and the controls that enrol it.

import { json } from "./api.js";
import { change, undo } from "./changes.js";
import { whoIs } from "./dialogs.js";
import { offerToCorrect } from "./mistake.js";
import { offerPeople } from "./picker.js";
import { portrait, showPicture } from "./pictures.js";
import { personCalled, personWithId, store } from "./store.js";
import { reporting } from "./toast.js";
import { $, clone, isolated, onSubmit, tell } from "./view.js";

export class FaceRow {
  element = clone("face");
  #input = $("input", this.element);
  #message = $(".message", this.element);
  #photo;
  #face;
  #number;
  #query;
  /** The enrolled person whom the face is most like, named or not. */
  #closest;
  /** Once the face is stored: its `id`, `person` and `change`, and any `rival` it resembles. */
  #stored = null;
  #correcting = false;
  #busy = false;

  constructor(photo) {
    this.#photo = photo;
    $(".add", this.element).onclick = () => this.#enrol(this.#closest);
    $(".closest", this.element).onclick = () => this.#enrol(this.#closest);
    $(".undo", this.element).onclick = () => this.#undo();
    $(".check", this.element).onclick = reporting(() => this.#offerToCorrect());
    $(".other", this.element).onclick = () => {
      this.#correcting = true;
      this.draw();
      this.#input.focus();
    };
    offerPeople(this.#input);
    this.#input.addEventListener("input", () => this.draw());
    this.#input.addEventListener("keydown", ({ key, defaultPrevented }) => {
      if (key === "Escape" && !defaultPrevented) this.#endNaming();
    });
    onSubmit($("form", this.element), () => this.#enrol(whoIs(this.#input.value)));
  }

  get label() {
    return this.#face.name ?? `Unknown ${this.#number}`.trim();
  }

  /** Whether a box from another search of the photo is of this face. */
  isAt([x, y, width]) {
    const [ownX, ownY, ownWidth] = this.#face.box;
    return Math.hypot(x - ownX, y - ownY, width - ownWidth) < ownWidth / 4;
  }

  /** `number` is empty for a photo's only face, and `query` picks the face out of its photo. */
  show(face, number, query) {
    [this.#face, this.#number, this.#query] = [face, number, query];
    this.#closest = personCalled(face.name ?? face.candidates[0]?.name ?? "");
    this.#input.setAttribute("aria-label", `Name for face ${query.face}`);
    this.draw();
    this.#checkStored().catch(console.warn);
  }

  draw() {
    const [face, stored, closest] = [this.#face, this.#stored, this.#closest];
    const rival = personWithId(stored?.rival?.id);
    const typing = this.#input.value !== "" || this.#input === document.activeElement;
    const naming = face.name === null || !closest || this.#correcting || typing;
    const part = (selector, shown) => ($(selector, this.element).hidden = !shown);
    this.element.dataset.status = face.status;
    $("strong bdi", this.element).textContent = this.label;
    $(".number", this.element).textContent = this.#number;
    $(".score", this.element).textContent = describeScore(face);
    part("form", !stored && naming);
    part(".actions", !stored && !naming);
    // Accepting the guess would drop a name that has been typed.
    const guesses = closest && face.name === null && !face.too_poor && !face.rival;
    part(".guess", !stored && guesses && !this.#input.value);
    if (closest) {
      $(".guess bdi", this.element).textContent = closest.name;
      showPicture($(".guess img", this.element), portrait(closest));
    }
    part(".undo", stored?.change && stored.change.id === store.change?.id);
    part(".check", rival);
    $(".check", this.element).textContent = rival && `Check ${isolated(rival.name)}’s faces`;
  }

  /** Offer to enrol again if the face has been removed or moved, or its person renamed. */
  async #checkStored() {
    const stored = this.#stored;
    const person = stored && personWithId(stored.person.id);
    if (!stored || person?.revision === stored.person.revision) return;
    const faces =
      person?.name === stored.person.name && (await json("GET", "faces", { person: person.id }));
    if (stored !== this.#stored) return;
    if (faces && faces.some(({ id }) => id === stored.id)) {
      stored.person = person;
      // A warning about someone else has been dealt with, or may no longer hold.
      if (stored.rival) tell(this.#message, `Enrolled as ${isolated(person.name)}.`);
    } else {
      this.#stored = null;
      tell(this.#message);
      this.draw();
    }
  }

  #endNaming() {
    // The control that has the focus may be about to be hidden.
    if (this.element.contains(document.activeElement)) this.element.focus();
    this.#correcting = false;
    this.#input.value = "";
    this.draw();
  }

  async #attempt(doing, action) {
    if (this.#busy) return;
    this.#busy = true;
    tell(this.#message, doing);
    try {
      await action();
    } catch (error) {
      tell(this.#message, error.message, "bad");
    } finally {
      this.#busy = false;
    }
  }

  /** Someone who is enrolled is given by id, so that they cannot come back once removed. */
  #enrol({ id, name }) {
    const takenFor = this.#face.name === null ? null : this.#closest;
    const query = { ...this.#query, ...(id === undefined ? { name } : { person: id }) };
    this.#attempt("Enrolling…", async () => {
      const result = await (await change(["POST", "enroll", query, this.#photo])).json();
      const person = personCalled(result.name);
      const corrected = takenFor && takenFor.id !== person?.id;
      const rival = corrected
        ? takenFor
        : personCalled(result.also_enrolled_as ?? result.looks_like ?? "");
      const made = result.status === "enrolled" ? store.change : null;
      this.#stored = person && { id: result.id, change: made, person, rival, isNew: !id };
      this.#endNaming();
      tell(this.#message, ...describeEnrolment(result));
      if (corrected) reporting(() => this.#offerToCorrect())();
    });
  }

  async #offerToCorrect() {
    const { rival, person, isNew } = this.#stored;
    await offerToCorrect(rival.id, person.id, { isNew, face: $("canvas", this.element) });
  }

  async #undo() {
    this.element.focus();
    await undo(this.#stored.change);
    await this.#checkStored();
  }
}

function describeScore({ score, threshold, too_poor, rival, candidates }) {
  if (rival) return `${isolated(candidates[0].name)} or ${isolated(rival)}? Both fit.`;
  if (too_poor) return "Too unclear to judge";
  if (score === null) return "Nobody to compare with yet";
  // Enough digits to tell the two apart.
  const digits = [2, 3].find((n) => score.toFixed(n) !== threshold.toFixed(n)) ?? 4;
  return `Score ${score.toFixed(digits)}, threshold ${threshold.toFixed(digits)}`;
}

function describeEnrolment({ status, name, looks_like, also_enrolled_as, too_poor, message }) {
  const who = isolated(name);
  if (status === "duplicate") return [`Already enrolled as ${who}.`];
  if (also_enrolled_as) {
    return [`Enrolled as ${who}, and as ${isolated(also_enrolled_as)} too.`, "warning"];
  }
  if (too_poor) return [`Enrolled as ${who}, but too unclear to be of use.`, "warning"];
  if (looks_like) return [`Enrolled as ${who}, but looks like ${isolated(looks_like)}.`, "warning"];
  // The page has Undo in place of the advice to move the face by its id, which it never shows.
  const doubt = message?.replace(/ If it is wrong, .*/, "");
  return doubt ? [`the photo: ${doubt}`, "warning"] : [`Enrolled as ${who}.`];
}
