// "Is this Ada?": faces that are close to a person but not close enough, answered with one key.

import { json } from "./api.js";
import { isLeaving, isUndoing } from "./changes.js";
import { askToAssign, assign, ignore, reject } from "./library.js";
import { enrolledFace, libraryFace, showMosaic, showPicture } from "./pictures.js";
import { addView, draw, reload } from "./router.js";
import { personWithId, store } from "./store.js";
import { reporting } from "./toast.js";
import { $, isTyping, isolated, setText } from "./view.js";
import { openViewer } from "./viewer.js";

// Answers are stored one by one, and the user may be this many ahead of the server.
const AHEAD = 100;
const view = $("#review");
const skipped = new Set();
const answered = [];
let about;
// News from the server never replaces the question: the user may be about to answer it.
let asked = null;
let compared = null;

const isOpen = ({ face, person }) =>
  !skipped.has(face) && !isLeaving("face", face) && personWithId(person);

/** A question whose answer was undone is asked again first. */
function next(open) {
  const same = (one) => open.find(({ face, person }) => face === one.face && person === one.person);
  return answered.findLast(same) ?? open[0] ?? null;
}

addView("review", {
  open(part) {
    about = part && Number(part);
    asked = null;
    skipped.clear();
    answered.length = 0;
    $(".question", view).hidden = $(".finished", view).hidden = true;
    $(".back", view).href = about ? `#person/${about}` : "#people";
  },
  load: () => json("GET", "library/suggestions", { person: about, limit: AHEAD + skipped.size }),
  draw(suggestions) {
    if (isUndoing()) asked = null;
    else if (!asked || !isOpen(asked)) asked = next(suggestions.filter(isOpen));
    $(".question", view).hidden = !asked;
    const finished = !asked && !isUndoing() && suggestions.length < AHEAD + skipped.size;
    $(".finished", view).hidden = !finished;
    if (!asked) return setText($("h2", view), finished ? "Nothing more to review" : "Looking…");
    const person = personWithId(asked.person);
    setText($("h2", view), `Is this ${isolated(person.name)}?`);
    showKnown(person).catch(console.warn);
    showPicture($(".asked img", view), libraryFace(asked.face));
  },
});

/** Show the faces that the person is enrolled from, to compare with. */
async function showKnown(person) {
  if (compared === person) return;
  if (compared?.id !== person.id) showMosaic($(".mosaic", view), []);
  compared = person;
  $(".known bdi", view).textContent = person.name;
  const faces = await json("GET", "faces", { person: person.id });
  if (compared === person)
    showMosaic(
      $(".mosaic", view),
      faces.map(({ id }) => enrolledFace(id)),
    );
}

function answer(selector, action) {
  $(selector, view).onclick = reporting(async () => {
    answered.push(asked);
    await action([asked.face], personWithId(asked.person));
  });
}

answer(".yes", assign);
answer(".no", reject);
answer(".other", (ids) => askToAssign(ids));
answer(".ignore", ignore);
answer(".skip", ([face]) => {
  skipped.add(face);
  draw();
  return reload();
});
answer(".whole", ([id]) => openViewer([{ id, photo: asked.photo }], 0));

addEventListener("keydown", (event) => {
  const { key, ctrlKey, metaKey, altKey, repeat } = event;
  if (view.hidden || !asked || isTyping(event) || ctrlKey || metaKey || altKey || repeat) return;
  const buttons = [...view.querySelectorAll("[aria-keyshortcuts]")];
  const meant = buttons.find((button) => button.ariaKeyShortcuts === key.toUpperCase());
  if (!meant || store.info.read_only) return;
  event.preventDefault();
  meant.click();
});
