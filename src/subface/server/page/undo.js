// The button and the key that take back the gallery's last change, whichever program made it.

import { undo } from "./changes.js";
import { confirmed } from "./dialogs.js";
import { onChange, store } from "./store.js";
import { $, isTyping, setText } from "./view.js";

const button = $("#undo-last");

onChange(() => {
  button.hidden = !store.change;
  button.title = button.ariaLabel = `Undo ${store.change?.description}`;
  setText($("span", button), button.title);
});

button.onclick = async () => {
  const meant = store.change;
  const question = { question: `${button.title}?`, consequence: "", action: "Undo" };
  // A phone has no room for the button's words.
  if ($("span", button).checkVisibility() || (await confirmed(question))) undo(meant);
};

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, shiftKey, altKey, repeat, target } = event;
  if (key?.toLowerCase() !== "z" || shiftKey || altKey || repeat) return;
  // Naming a group leaves the focus in the next one's field, where Ctrl-Z has nothing else to do.
  const inEmptyField = (ctrlKey || metaKey) && target.value === "" && !target.closest("dialog");
  if ($("main").hidden || store.info.read_only || (isTyping(event) && !inEmptyField)) return;
  event.preventDefault();
  undo();
});
