// One face of a photo: who it is, and the controls that enrol it.

import { change } from "./api.js";
import { $, clone, isolated, tell } from "./view.js";

export class FaceRow {
  element = clone("face");
  #input = $("input", this.element);
  #message = $(".message", this.element);
  #face;
  #enrolled = false;
  #correcting = false;
  #busy = false;

  /** `query` picks this face out of `photo`; `number` is null for a photo's only face. */
  constructor(photo, query, number) {
    Object.assign(this, { photo, query, number });
    this.#input.setAttribute("aria-label", `Name for face ${query.face}`);
    $(".add", this.element).onclick = () => this.#enrol(this.#face.name);
    $(".other", this.element).onclick = () => {
      this.#correcting = true;
      this.show(this.#face);
      this.#input.focus();
    };
    this.#input.onkeydown = ({ key }) => {
      if (key === "Escape") this.#endNaming();
    };
    $("form", this.element).onsubmit = (event) => {
      event.preventDefault();
      this.#enrol(this.#input.value);
    };
  }

  get label() {
    return this.#face.name ?? `Unknown ${this.number ?? ""}`.trim();
  }

  show(face) {
    this.#face = face;
    const typing = this.#input.value !== "" || this.#input === document.activeElement;
    const naming = face.name === null || this.#correcting || typing;
    this.element.dataset.status = face.status;
    $("bdi", this.element).textContent = this.label;
    $(".score", this.element).textContent = describeScore(face);
    $("form", this.element).hidden = !naming || this.#enrolled;
    $(".actions", this.element).hidden = naming || this.#enrolled;
  }

  /** Offer to enrol again: the face may have been removed, or its person renamed. */
  reopen() {
    this.#enrolled = false;
    tell(this.#message);
  }

  #endNaming() {
    // The control that has the focus may be about to be hidden.
    if (this.element.contains(document.activeElement)) this.element.focus();
    this.#correcting = false;
    this.#input.value = "";
    this.show(this.#face);
  }

  async #enrol(name) {
    if (this.#busy) return;
    this.#busy = true;
    tell(this.#message, "Enrolling…");
    try {
      const response = await change("POST", "enroll", { ...this.query, name }, this.photo);
      const result = await response.json();
      this.#enrolled = true;
      this.#endNaming();
      tell(this.#message, ...describeEnrolment(result));
    } catch (error) {
      tell(this.#message, error.message, "bad");
    } finally {
      this.#busy = false;
    }
  }
}

function describeScore({ score, threshold }) {
  if (score === null) return "Nobody to compare with yet";
  // Enough digits to tell the two apart.
  const digits = [2, 3].find((n) => score.toFixed(n) !== threshold.toFixed(n)) ?? 4;
  return `Score ${score.toFixed(digits)}, threshold ${threshold.toFixed(digits)}`;
}

function describeEnrolment({ status, name, looks_like, also_enrolled_as }) {
  const who = isolated(name);
  if (status === "duplicate") return [`Already enrolled as ${who}.`];
  if (also_enrolled_as) {
    const other = isolated(also_enrolled_as);
    return [`Enrolled as ${who}, and as ${other} too. Remove the wrong one.`, "warning"];
  }
  if (looks_like) return [`Enrolled as ${who}, but looks like ${isolated(looks_like)}.`, "warning"];
  return [`Enrolled as ${who}.`];
}
