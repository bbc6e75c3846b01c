// Questions that the page asks in a dialog.

import { offerPeople } from "./picker.js";
import { search } from "./search.js";
import { onChange, personCalled, personWithId, store } from "./store.js";
import { complain } from "./toast.js";
import { $, isolated, onSubmit, tell } from "./view.js";

// The longest pause within a double click, by most systems' default.
const DOUBLE_CLICK_MS = 500;
let subject = null;
let candidates = () => store.people;
let allowsNew = true;

/**
 * Show a dialog and resolve with the value of the button that closed it. If it is about a
 * `person`, it is withdrawn when they change, because its words may no longer be true.
 */
export function ask(dialog, person = null) {
  subject = person && { dialog, person };
  dialog.returnValue = "";
  dialog.classList.add("opening");
  setTimeout(() => dialog.classList.remove("opening"), DOUBLE_CLICK_MS);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

export async function confirmed({ question, consequence, action, person }) {
  $("#question").textContent = question;
  $("#consequence").textContent = consequence;
  $("#confirm [value=yes]").textContent = action;
  return (await ask($("#confirm"), person)) === "yes";
}

/**
 * Ask for a name. Resolves with the enrolled person who has it, with `{name}` if nobody does, or
 * with null. `among` allows only these people. `person` is whom the question is about.
 */
export async function askName({ question, note = "", action, value = "", among, person }) {
  const dialog = $("#ask-name");
  const input = $("input", dialog);
  // A name that is being edited is no abbreviation of someone else's.
  candidates = () => (value ? [] : (among ?? store.people.filter(({ id }) => id !== person?.id)));
  allowsNew = !among;
  $("h2", dialog).textContent = question;
  $("button.primary", dialog).textContent = action;
  tell($(".message", dialog), note, "quiet");
  input.value = value;
  let answer = null;
  onSubmit($("form", dialog), () => {
    answer = among ? onlyFit(among, input.value) : whoIs(input.value);
    if (answer) dialog.close();
    else
      tell($(".message", dialog), "Choose one of the people that are offered as you type.", "bad");
  });
  const closed = ask(dialog, person);
  input.select();
  await closed;
  return answer;
}

/** The person whose name was `typed`, in any case, or else `{name}` for a new one. */
export function whoIs(text) {
  const typed = text.trim();
  const inAnyCase = ({ name }) => name.toLowerCase() === typed.toLowerCase();
  return { name: typed, ...(personCalled(typed) ?? store.people.find(inAnyCase)), typed };
}

function onlyFit(people, text) {
  const found = search(people, text);
  const exact = found.find(({ id }) => id === personCalled(text)?.id);
  return exact ?? (found.length === 1 ? found[0] : null);
}

offerPeople($("#ask-name input"), { candidates: () => candidates(), allowsNew: () => allowsNew });
for (const dialog of document.querySelectorAll("dialog")) {
  for (const button of dialog.querySelectorAll(".cancel")) button.onclick = () => dialog.close();
}
onChange(() => {
  if (!subject?.dialog.open) return;
  const { id, revision, name } = subject.person;
  if (personWithId(id)?.revision === revision) return;
  subject.dialog.close("");
  complain({ message: `${isolated(name)} has just been changed elsewhere, so nothing was done.` });
});
