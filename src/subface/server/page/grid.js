// A grid of faces or photos, in which several can be selected by mouse, touch or keyboard.

import { showPicture } from "./pictures.js";
import { Shelf } from "./shelf.js";
import { store } from "./store.js";
import { $, clone } from "./view.js";

export class Grid {
  #list;
  #shelf;
  #tiles = [];
  #chosen = new Set();
  #anchor = null;
  #handlers;

  /**
   * `onSelect` hears of each change of the selection; without it nothing can be selected.
   * `onOpen` gets the tiles and the position of the one to open.
   */
  constructor(list, handlers) {
    this.#list = list;
    this.#handlers = handlers;
    this.#shelf = new Shelf(list, (tile) => this.#build(tile));
    list.onclick = (event) => this.#click(event);
    list.onkeydown = (event) => this.#press(event);
    list.addEventListener("focusin", ({ target }) => this.#makeTabStop(target));
  }

  /** Each tile has an `id`, a `key`, a `label`, its picture's `sources`, and may have a `focus`. */
  show(tiles) {
    this.#tiles = tiles;
    this.#shelf.show(tiles);
    this.#list.setAttribute("aria-multiselectable", this.#selectable);
    this.#select(tiles.map(({ id }) => id).filter((id) => this.#chosen.has(id)));
    if (tiles.length && !$("[tabindex='0']", this.#list)) this.#makeTabStop(this.#list.firstChild);
  }

  clear() {
    this.#shelf.clear();
    this.show([]);
  }

  get selected() {
    return [...this.#chosen];
  }

  get selectedTiles() {
    return this.#tiles.filter(({ id }) => this.#chosen.has(id));
  }

  selectAll() {
    this.#select(this.#tiles.map(({ id }) => id));
  }

  selectNone() {
    this.#select([]);
  }

  focus() {
    $("[tabindex='0']", this.#list)?.focus({ preventScroll: true });
  }

  get #selectable() {
    return Boolean(this.#handlers.onSelect) && !store.info.read_only;
  }

  #build({ id, label, sources, focus, caption = "" }) {
    const element = clone("tile");
    Object.assign(element.dataset, { id, caption });
    element.setAttribute("aria-label", label);
    element.setAttribute("aria-selected", this.#chosen.has(id));
    if (focus) $("img", element).style.objectPosition = focus.map((f) => `${100 * f}%`).join(" ");
    showPicture($("img", element), ...sources);
    return element;
  }

  #select(ids) {
    this.#chosen = new Set(ids);
    for (const element of this.#list.children) {
      element.setAttribute("aria-selected", this.#chosen.has(Number(element.dataset.id)));
    }
    this.#list.classList.toggle("selecting", this.#chosen.size > 0);
    this.#handlers.onSelect?.(this.#chosen.size);
  }

  #toggle(position, asRange) {
    const ids = this.#tiles.map(({ id }) => id);
    const [id, anchor] = [ids[position], ids.indexOf(this.#anchor)];
    if (asRange && anchor >= 0) {
      const range = ids.slice(Math.min(anchor, position), Math.max(anchor, position) + 1);
      return this.#select([...this.#chosen, ...range]);
    }
    this.#anchor = id;
    if (!this.#chosen.delete(id)) this.#chosen.add(id);
    this.#select(this.#chosen);
  }

  #canOpen(position) {
    return this.#handlers.onOpen && this.#tiles[position].photo !== undefined;
  }

  #positionOf(target) {
    return [...this.#list.children].indexOf(target.closest("li"));
  }

  #makeTabStop(element) {
    $("[tabindex='0']", this.#list)?.setAttribute("tabindex", -1);
    element.tabIndex = 0;
  }

  #click({ target, shiftKey, ctrlKey, metaKey }) {
    const position = this.#positionOf(target);
    if (position < 0) return;
    const selects = this.#chosen.size || target.matches(".tick") || shiftKey || ctrlKey || metaKey;
    this.#activate(position, selects, shiftKey);
  }

  #activate(position, selects, asRange) {
    const opens = this.#canOpen(position);
    if (this.#selectable && (selects || !opens)) this.#toggle(position, asRange);
    else if (opens) this.#handlers.onOpen(this.#tiles, position);
  }

  #press(event) {
    const { key, shiftKey } = event;
    const position = this.#positionOf(event.target);
    const columns = getComputedStyle(this.#list).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (event.altKey || position < 0) return;
    if (step) this.#move(position, step, shiftKey);
    else if (key === " " || key === "Enter") this.#activate(position, key === " ", shiftKey);
    else if (key === "a" && (event.ctrlKey || event.metaKey) && this.#selectable) this.selectAll();
    else if (key === "Escape" && this.#chosen.size) this.selectNone();
    else return;
    event.preventDefault();
  }

  #move(position, step, selects) {
    const reached = Math.min(position + step, this.#list.children.length - 1);
    if (reached < 0) return;
    this.#list.children[reached].focus();
    if (!selects || !this.#selectable) return;
    this.#anchor = this.#tiles[position].id;
    this.#toggle(reached, true);
  }
}
