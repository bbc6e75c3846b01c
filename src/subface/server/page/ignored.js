// The faces that are ignored, so that a slip can be put right.

import { json } from "./api.js";
import { libraryTiles, restore } from "./library.js";
import { addView } from "./router.js";
import { selectableGrid } from "./selection.js";
import { $, count } from "./view.js";
import { openViewer } from "./viewer.js";

const view = $("#ignored");
const grid = selectableGrid(view, () => [{ label: "Restore", key: "R", run: restore }], openViewer);

addView("ignored", {
  open: () => grid.clear(),
  load: () => json("GET", "library/faces", { ignored: true }),
  draw(faces) {
    const tiles = libraryTiles(faces, false);
    $(".totals", view).textContent = `${count(tiles.length, "face")}, neither named nor grouped`;
    grid.show(tiles);
  },
});
