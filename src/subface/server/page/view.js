// Small pieces that every view uses.

export const $ = (selector, within = document) => within.querySelector(selector);

export const clone = (name) => $(`#${name}-template`).content.firstElementChild.cloneNode(true);

export const count = (number, one, several = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : several}`;

/** The way across and down that each arrow key points. */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** An ISO date to the minute. It is by the place's own clock, so it is not converted. */
export const dateOf = (taken) => taken?.slice(0, 16).replace("T", " ") ?? "";

/** A moment in a video, such as 1:07. */
export const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** A name for use in a sentence, which a right-to-left one would otherwise reorder. */
export const isolated = (name) => `\u2068${name}\u2069`;

/** "Ada, Bob and Cy", or with "or" if `type` is "disjunction". */
export const listed = (parts, type = "conjunction") =>
  new Intl.ListFormat("en-GB", { type }).format(parts);

export const namesOf = (people) => people.map(({ name }) => isolated(name));

/** Whether a key was pressed in a field or a dialog, where it is no shortcut. */
export const isTyping = ({ target }) => target.matches("input:not([type=radio]), dialog, dialog *");

export function setText(element, text) {
  // Setting the same text again would make a screen reader repeat it.
  if (element.textContent !== text) element.textContent = text;
}

/** Put text in a message element. `tone` is "good", "warning" or "bad". */
export function tell(element, text = "", tone = "good") {
  setText(
    element,
    text.replace(/^the photo: (.)/, (_, first) => first.toUpperCase()),
  );
  element.dataset.tone = tone;
}

/** Run `action` in place of sending a form. */
export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}
