// The bar that appears while faces are selected, with what can be done to them.

import { Grid } from "./grid.js";
import { reporting } from "./toast.js";
import { $, clone } from "./view.js";

/**
 * A grid in `view` with such a bar. `actions()` gives the bar's buttons as `{label, key, run}`,
 * where `run` gets the selected faces' ids, and their tiles.
 */
export function selectableGrid(view, actions, onOpen) {
  const bar = view.appendChild(clone("selection"));
  const grid = new Grid($(".tiles", view), { onSelect, onOpen });

  function onSelect(number) {
    if (!number && bar.contains(document.activeElement)) grid.focus();
    if (number && bar.hidden) $(".actions", bar).replaceChildren(...actions().map(button));
    bar.hidden = !number;
    $("output", bar).textContent = `${number.toLocaleString("en")} selected`;
  }

  function button({ label, key, run, dangerous = false }) {
    const element = clone("action");
    $("span", element).textContent = label;
    $("kbd", element).textContent = key;
    element.setAttribute("aria-keyshortcuts", key);
    element.classList.toggle("danger", dangerous);
    element.onclick = reporting(async () => {
      const tiles = grid.selectedTiles;
      await run(tiles.flatMap(({ id, faces }) => faces ?? id), tiles);
    });
    return element;
  }

  $(".all", bar).onclick = () => grid.selectAll();
  $(".close", bar).onclick = () => grid.selectNone();
  $(".tiles", view).addEventListener("keydown", (event) => {
    if (bar.hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    const buttons = [...$(".actions", bar).children];
    const meant = buttons.find((one) => one.ariaKeyShortcuts === event.key.toUpperCase());
    if (!meant) return;
    event.preventDefault();
    meant.click();
  });
  return grid;
}
