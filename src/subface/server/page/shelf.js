// A list that may be very long: it gains elements as its end comes into sight.

const STEP = 120;

export class Shelf {
  #list;
  #build;
  #update;
  #items = [];
  #length = STEP;
  #elements = new Map();
  #end = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && this.#grow(),
    { rootMargin: "600px" },
  );

  /**
   * `build` makes an item's element, which is kept for as long as an item has its `key`.
   * `update(element, item)` fills in whatever may change meanwhile.
   */
  constructor(list, build, update = () => {}) {
    this.#update = update;
    this.#list = list;
    this.#build = build;
  }

  show(items) {
    this.#items = items;
    const before = this.#elements;
    const focused = [...this.#list.children].findIndex(hasFocus);
    const halfTyped = Boolean(document.activeElement.value);
    const entry = (item) => {
      const element = before.get(item.key) ?? this.#build(item);
      this.#update(element, item);
      return [item.key, element];
    };
    this.#elements = new Map(items.slice(0, this.#length).map(entry));
    for (const [key, element] of before) if (!this.#elements.has(key)) element.remove();
    this.#arrange();
    if (focused >= 0 && !hasFocus(this.#list)) this.#focusNear(focused, halfTyped);
    this.#end.disconnect();
    if (items.length > this.#length) this.#end.observe(this.#list.lastElementChild);
  }

  clear() {
    this.#length = STEP;
    this.show([]);
  }

  #grow() {
    this.#length += STEP;
    this.show(this.#items);
  }

  /** Moving an element would take its focus and swallow a click, so move as few as may be. */
  #arrange() {
    let next = this.#list.firstElementChild;
    for (const element of this.#elements.values()) {
      if (hasFocus(element)) {
        while (next !== element) {
          next = next.nextElementSibling;
          next.previousElementSibling.remove();
        }
      }
      if (element === next) next = next.nextElementSibling;
      else this.#list.insertBefore(element, next);
    }
  }

  /** The item that had the focus has gone, so the one in its place takes over. */
  #focusNear(position, halfTyped) {
    const heir = this.#list.children[position] ?? this.#list.lastElementChild;
    // The rest of a name that was meant for the other item must not end up in this one's field.
    const field = halfTyped ? null : heir?.querySelector("input");
    const target = field ?? heir?.querySelector("a") ?? heir;
    (target ?? this.#list.closest(".view")?.querySelector("h2"))?.focus({ preventScroll: true });
  }
}

const hasFocus = (element) => element.contains(document.activeElement);
