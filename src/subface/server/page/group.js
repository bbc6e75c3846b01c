// One group that has no name yet.

import { json } from "./api.js";
import { isLeaving } from "./changes.js";
import { namingForm } from "./groups.js";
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
    group = { group: Number(id), faces: 0 };
    list = cameFrom() === "groups" ? "groups" : "people";
    $(".back", view).href = `#${list}`;
    $("input.name", view).value = "";
    $(".totals", view).textContent = "";
    grid.clear();
  },
  load: () => json("GET", "library/faces", { group: group.group }),
  draw(faces) {
    if (!faces.length || isLeaving("group", group.group)) return go(list, { replace: true });
    const tiles = libraryTiles(faces, $("[value=photos]", view).checked);
    group.faces = faces.length;
    $(".totals", view).textContent = count(tiles.length, "face");
    showPicture($(".portrait", view), libraryFace(faces[0].id));
    grid.show(tiles);
  },
});

namingForm($("form", view), () => group);
$(".ignore", view).onclick = () => ignoreGroup(group);
$(".switch", view).onchange = draw;
