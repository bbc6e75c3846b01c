// The photos that show all of several people, or any of them.

import { json } from "./api.js";
import { Grid } from "./grid.js";
import { libraryTiles } from "./library.js";
import { offerPeople } from "./picker.js";
import { portrait, showPicture } from "./pictures.js";
import { addView, go } from "./router.js";
import { search } from "./search.js";
import { personCalled, personWithId, store } from "./store.js";
import { $, clone, count, listed, namesOf, onSubmit } from "./view.js";
import { openViewer } from "./viewer.js";

const view = $("#together");
const input = $("input.name", view);
const grid = new Grid($(".tiles", view), { onOpen: openViewer });
let ids = [];

const chosen = () => ids.map(personWithId).filter(Boolean);
const others = () => store.people.filter(({ id }) => !ids.includes(id));
const wantsAny = () => $("[value=any]", view).checked;

function look(wanted) {
  go(["together", wantsAny() ? "any" : "all", ...wanted].join("/"), { replace: true });
}

function chip(person) {
  const element = clone("chip");
  $("bdi", element).textContent = person.name;
  $("button", element).setAttribute("aria-label", `Leave out ${person.name}`);
  $("button", element).onclick = () => {
    look(ids.filter((id) => id !== person.id));
    input.focus();
  };
  showPicture($("img", element), portrait(person));
  return element;
}

function describe(photos) {
  const people = chosen();
  if (!people.length) return "Add the people to look for.";
  const who = listed(namesOf(people), wantsAny() ? "disjunction" : "conjunction");
  return `${photos.length ? count(photos.length, "photo") : "No photos"} of ${who}`;
}

addView("together", {
  open(rule, ...parts) {
    ids = [...new Set(parts.map(Number))];
    $(`[value=${rule === "any" ? "any" : "all"}]`, view).checked = true;
    grid.clear();
  },
  load() {
    const person = chosen().map(({ id }) => id);
    return person.length ? json("GET", "library/photos", { person, any: wantsAny() }) : [];
  },
  draw(photos) {
    $(".chips", view).replaceChildren(...chosen().map(chip));
    $(".switch", view).hidden = chosen().length < 2;
    $(".totals", view).textContent = describe(photos);
    const oneFaceEach = photos.map(({ photo, faces: [id] }) => ({ id, photo }));
    grid.show(libraryTiles(oneFaceEach, true));
  },
});

offerPeople(input, { candidates: others, allowsNew: () => false });
onSubmit($("form", view), () => {
  const person = personCalled(input.value) ?? search(others(), input.value)[0];
  if (!person) return void ($(".totals", view).textContent = "Nobody has that name.");
  input.value = "";
  look([...ids, person.id]);
});
$(".switch", view).onchange = () => look(ids);
