// A photo or video of the library at full size, with the people in it.

import { json, request } from "./api.js";
import { drawBoxes } from "./boxes.js";
import { isBoxing, startBoxing, stopBoxing } from "./boxing.js";
import { download } from "./downloads.js";
import { libraryFace, libraryPhoto, showBlob, showPicture } from "./pictures.js";
import { go } from "./router.js";
import { onChange, personWithId } from "./store.js";
import { reporting } from "./toast.js";
import { $, ARROWS, clock, clone, dateOf, tell } from "./view.js";

const SIDE = 2048;
const ZOOMED_SIDE = 4096;
const MOST_ZOOM = 8;
const SWIPE_PIXELS = 50;
const dialog = $("#viewer");
const [frame, scroller, video] = [".frame", ".scroller", "video"].map((part) => $(part, dialog));
let tiles = [];
let position = 0;
let turns = 0;
let zoom = 1;
/** The photo's full `size` and the `side` that was fetched, once a photo is shown. */
let shown = null;

/** Each tile has the id of a `photo`, and may have the `id` of a face in it. */
export function openViewer(all, first) {
  tiles = all;
  frame.hidden = true;
  dialog.append($("#toasts")); // or the dialog would cover them
  dialog.showModal();
  history.pushState("viewer", ""); // for Back to take away
  show(first);
}

function reset() {
  turns += 1;
  shown = null;
  stopBoxing();
  setZoom(1);
  video.hidden = true;
  video.removeAttribute("src");
  video.load();
  tell($(".message", dialog));
}

async function show(wanted) {
  if (!tiles[wanted]) return;
  position = wanted;
  reset();
  const [turn, { id, photo, time }] = [turns, tiles[position]];
  $("output", dialog).textContent = tiles.length > 1 ? `${position + 1} of ${tiles.length}` : "";
  $(".previous", dialog).ariaDisabled = position === 0;
  $(".next", dialog).ariaDisabled = position === tiles.length - 1;
  try {
    const details = await json("GET", `library/photos/${photo}`);
    if (turn !== turns) return;
    const face = details.faces.find((one) => one.id === id);
    describe(details);
    if (!details.source) await showStill(libraryFace(details.faces[0].id), turn);
    else if (details.video) await play(photo, time ?? face?.time ?? 0, turn);
    else {
      const size = await showStill(libraryPhoto(photo, SIDE), turn);
      if (turn !== turns) return;
      shown = { size, side: SIDE };
      mark(details.faces);
    }
  } catch (error) {
    if (turn !== turns) return;
    frame.hidden = true;
    tell($(".message", dialog), error.message, "bad");
  }
}

/** Resolves with the full size of the photo. */
async function showStill(source, turn) {
  const response = await request("GET", ...source);
  const [blob, image] = [await response.blob(), $("img", frame)];
  if (turn !== turns) return null;
  if (!shown) $(".boxes", dialog).replaceChildren();
  await showBlob(image, blob);
  frame.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  frame.hidden = turn !== turns;
  return ["Width", "Height"].map((side) => Number(response.headers.get(`Photo-${side}`)));
}

async function play(photo, time, turn) {
  const { link } = await json("POST", `library/photos/${photo}/video`);
  if (turn !== turns) return;
  [frame.hidden, video.hidden] = [true, false];
  video.src = `.${link}#t=${time}`;
  // A browser that lacks only the picture's codec reports no error, and plays the sound.
  video.onerror = video.onloadedmetadata = reporting(async () => {
    if (video.videoWidth || turn !== turns) return;
    video.hidden = true;
    const advice = "This browser cannot play the video. Download it to watch it.";
    tell($(".message", dialog), advice, "quiet");
    await showStill(libraryPhoto(photo, SIDE, time), turn);
  });
}

function describe({ source, faces, video: isVideo }) {
  const taken = dateOf(faces[0]?.taken ?? tiles[position].taken);
  $("h2", dialog).textContent = source?.split(/[\\/]/).pop() ?? (faces[0].camera || "Camera");
  $(".source", dialog).textContent = [taken, source].filter(Boolean).join(" · ");
  $(".chips", dialog).replaceChildren(...faces.filter(addressOf).map(chip));
  $(".download", dialog).hidden = !source;
  for (const tool of dialog.querySelectorAll(".for-photos")) tool.hidden = !source || isVideo;
}

function mark(faces) {
  const marks = faces.map(({ box, person }) => {
    const name = personWithId(person)?.name;
    return { box, status: name ? "known" : "unknown", label: name ?? "" };
  });
  const boxes = drawBoxes($(".boxes", dialog), marks, ...shown.size);
  boxes[faces.findIndex(({ id }) => id === tiles[position].id)]?.classList.add("marked");
}

function addressOf({ person, group }) {
  if (personWithId(person)) return `person/${person}`;
  return group === null ? null : `group/${group}`;
}

/** A link to the face's person or group or, in a video that can be played, to its moment. */
function chip(face) {
  const element = clone("link-chip");
  const name = personWithId(face.person)?.name ?? "No name yet";
  $("a", element).href = `#${addressOf(face)}`;
  $("a", element).onclick = (event) => {
    event.preventDefault();
    if (!video.hidden) return void (video.currentTime = face.time);
    go(addressOf(face), { replace: true });
    dialog.close();
  };
  const inVideo = face.time !== null && face.camera === null;
  $("bdi", element).textContent = inVideo ? `${name}, ${clock(face.time)}` : name;
  showPicture($("img", element), libraryFace(face.id));
  return element;
}

/** Zoom about a point of the window, which is by default the picture's middle. */
function setZoom(wanted, point = null) {
  const [view, before] = [scroller, frame].map((part) => part.getBoundingClientRect());
  const { clientX: x = view.x + view.width / 2, clientY: y = view.y + view.height / 2 } =
    point ?? {};
  zoom = shown ? Math.min(Math.max(wanted, 1), MOST_ZOOM) : 1;
  frame.style.setProperty("--zoom", zoom);
  dialog.classList.toggle("zoomed", zoom > 1);
  const after = frame.getBoundingClientRect();
  const scale = after.width / before.width;
  scroller.scrollBy(after.x + (x - before.x) * scale - x, after.y + (y - before.y) * scale - y);
  if (zoom === 1 || shown.side >= Math.min(ZOOMED_SIDE, Math.max(...shown.size))) return;
  shown.side = ZOOMED_SIDE;
  showStill(libraryPhoto(tiles[position].photo, ZOOMED_SIDE), turns).catch(console.warn);
}

$(".previous", dialog).onclick = () => show(position - 1);
$(".next", dialog).onclick = () => show(position + 1);
$(".in", dialog).onclick = () => setZoom(zoom * 2);
$(".out", dialog).onclick = () => setZoom(zoom / 2);
$(".add", dialog).onclick = () => shown && startBoxing(tiles[position].photo, shown.size);
$(".download", dialog).onclick = reporting(() => download({}, [tiles[position].photo]));
$(".toggle", dialog).onclick = ({ currentTarget }) => {
  currentTarget.ariaPressed = !dialog.classList.toggle("bare");
};
frame.ondblclick = (event) => isBoxing() || setZoom(zoom > 1 ? 1 : 3, event);
frame.onwheel = (event) => {
  if (zoom > 1 && !event.ctrlKey) return; // it scrolls
  event.preventDefault();
  setZoom(zoom * Math.exp(-event.deltaY / 300), event);
};
dialog.onkeydown = (event) => {
  const { key, target, ctrlKey, metaKey, altKey, defaultPrevented } = event;
  if (defaultPrevented || ctrlKey || metaKey || altKey) return;
  const [across, down] = ARROWS[key] ?? [0, 0];
  const tool = [...dialog.querySelectorAll("header [aria-keyshortcuts]")].find(
    (one) => one.checkVisibility() && one.ariaKeyShortcuts.split(" ").includes(key.toUpperCase()),
  );
  if (key === "Escape" && isBoxing()) stopBoxing();
  else if (target.matches("input, video")) return;
  else if (tool) tool.click();
  else if (zoom > 1 && (across || down)) scroller.scrollBy(80 * across, 80 * down);
  else if (across && !isBoxing()) show(position + across);
  else return;
  event.preventDefault();
};
frame.addEventListener("touchstart", ({ touches: [start] }) => {
  const end = ({ changedTouches: [finish] }) => {
    const moved = start.clientX - finish.clientX;
    const swipes = zoom === 1 && visualViewport.scale === 1 && !isBoxing();
    if (swipes && Math.abs(moved) > SWIPE_PIXELS) show(position + Math.sign(moved));
  };
  addEventListener("touchend", end, { once: true });
});
dialog.onclose = () => {
  if (dialog.open) return; // it has been opened again already
  reset();
  document.body.append($("#toasts"));
  if (history.state === "viewer") history.back();
};
addEventListener("popstate", () => dialog.close());
onChange(async () => {
  if (!shown) return;
  const turn = turns;
  const details = await json("GET", `library/photos/${tiles[position].photo}`).catch(() => null);
  if (turn !== turns || !details) return;
  describe(details);
  mark(details.faces);
});
