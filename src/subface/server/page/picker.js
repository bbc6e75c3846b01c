// A name field that offers the people who fit what has been typed.

import { portrait, showPicture } from "./pictures.js";
import { abbreviates, search } from "./search.js";
import { store } from "./store.js";
import { $, clone, isolated } from "./view.js";

const OFFERED = 6;
const list = $("#offers");
let field = null;
let offered = [];
let active = -1;

/**
 * Make `input` such a field. Choosing a person fills it in and submits its form. Enter chooses the
 * person whose name has been begun, so a new name that is part of another is an offer of its own.
 */
export function offerPeople(input, rules = {}) {
  const { candidates = () => store.people, allowsNew = () => true } = rules;
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
  input.setAttribute("aria-controls", list.id);
  input.addEventListener("input", () => open(input, candidates(), allowsNew()));
  input.addEventListener("keydown", press);
  input.addEventListener("blur", close);
  input.form.addEventListener("submit", close);
}

function open(input, people, allowsNew) {
  close();
  const typed = input.value.trim();
  const found = typed ? search(people, typed) : [];
  if (!found.length) return;
  const exact = found.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  offered = [...new Set([exact ?? found[0], ...found])].slice(0, OFFERED);
  if (allowsNew && !exact) offered.push({ name: typed });
  field = input;
  field.ariaExpanded = true;
  list.replaceChildren(...offered.map(option));
  // Outside a modal dialog the list could not be clicked.
  (input.closest("dialog") ?? document.body).append(list);
  list.showPopover();
  place();
  if (abbreviates(typed, offered[0].name)) activate(0);
}

function option(person, position) {
  const element = clone("offer");
  element.id = `offer-${position}`;
  element.classList.toggle("new", !person.id);
  $("bdi", element).textContent = person.id ? person.name : `New person: ${isolated(person.name)}`;
  showPicture($("img", element), portrait(person));
  element.onclick = () => choose(person);
  return element;
}

function place() {
  if (!field) return;
  const { left, top, bottom, width } = field.getBoundingClientRect();
  list.style.minWidth = `${width}px`;
  const fitsBelow = bottom + list.offsetHeight < visualViewport.offsetTop + visualViewport.height;
  list.style.top = `${fitsBelow ? bottom + 4 : top - list.offsetHeight - 4}px`;
  list.style.left = `${Math.min(left, innerWidth - list.offsetWidth - 8)}px`;
}

function close() {
  if (!field) return;
  list.hidePopover();
  field.ariaExpanded = false;
  field.removeAttribute("aria-activedescendant");
  [field, active] = [null, -1];
}

function choose({ name }) {
  field.value = name;
  field.form.requestSubmit();
}

function activate(wanted) {
  active = wanted;
  [...list.children].forEach((element, position) => (element.ariaSelected = position === active));
  field.setAttribute("aria-activedescendant", list.children[active].id);
}

function press(event) {
  if (!field || event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) activate((Math.max(active + step, -1) + offered.length) % offered.length);
  else if (event.key === "Enter" && active >= 0) choose(offered[active]);
  else if (event.key === "Escape") close();
  else return;
  event.preventDefault();
}

list.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
addEventListener("scroll", place, { capture: true });
addEventListener("resize", place);
