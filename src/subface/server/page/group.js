// One group that has no name yet.

import { json } from "./api.js";
import { loadGroups, namingForm } from "./groups.js";
import { corrections, ignoreGroup, libraryTiles, ungroup } from "./library.js";
import { libraryFace, showPicture } from "./pictures.js";
import { addView, cameFrom, draw, go } from "./router.js";
import { selectableGrid } from "./selection.js";
import { $, count } from "./view.js";
import { openViewer } from "./viewer.js";

const view = $("#group");
const actions = () => [{ label: "Not in this group", key: "N", run: ungroup }, ...corrections()];
const grid = selectableGrid(view, actions, openViewer);
let group;
let list;

addView("group", {
  open(id) {
    group = { group: Number(id) };
    list = cameFrom()?.startsWith("groups") ? cameFrom() : "people";
    $(".back", view).href = `#${list}`;
    $("input.name", view).value = "";
    $(".totals", view).textContent = "";
    grid.clear();
  },
  async load() {
    // Asked first, so that a face which joins between the two answers is not named unseen.
    const [{ seen } = {}] = await loadGroups(1);
    return { seen, faces: await json("GET", "library/faces", { group: group.group }) };
  },
  draw({ seen, faces }) {
    if (!faces.length) return go(list, { replace: true });
    const tiles = libraryTiles(faces, $("[value=photos]", view).checked);
    group.seen = seen;
    $(".totals", view).textContent = count(tiles.length, "face");
    showPicture($(".portrait", view), libraryFace(faces[0].id));
    grid.show(tiles);
  },
});

const field = () => $("input.name", view);
namingForm($("form", view), () => group, field);
$(".ignore", view).onclick = () => ignoreGroup(group);
$(".switch", view).onchange = draw;
