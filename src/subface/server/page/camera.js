// The webcam: live boxes and names, and stills that become cards.

import { connection, identify } from "./api.js";
import { drawBoxes } from "./boxes.js";
import { addPhotos } from "./cards.js";
import { addView } from "./router.js";
import { store } from "./store.js";
import { complain } from "./toast.js";
import { $, isolated, setText } from "./view.js";

// Every frame is another chance to misname a stranger. So frames are judged more strictly than
// photos, and a name appears only once the same face has had it in several frames running.
const STRICTER = 10;
const FRAMES_TO_AGREE = 3;
const PAUSE_MS = 60;
const SILENT_MS = 3000;
const SILENT = "The camera sends no picture. Check it, and close other programs that use it.";
const TROUBLES = {
  NotAllowedError: "The camera is blocked. Allow it in the browser's settings for this page.",
  NotFoundError: "No camera was found. Connect one and try again.",
  NotReadableError: "The camera is busy. Close the other program that uses it.",
};

const panel = $("#camera");
const video = $("video", panel);
const say = (text) => setText($("p", panel), text);
let starting = false;
let stills = 0;
let lastFrame = 0;

function grab() {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}

/** Give each face the number of frames running for which it has had its name. */
function follow(faces, before) {
  return faces.map((face) => {
    const [x, y, width] = face.box;
    const same = before.find(
      ({ name, box }) => name === face.name && Math.hypot(box[0] - x, box[1] - y) < width,
    );
    return { ...face, frames: (same?.frames ?? 0) + 1 };
  });
}

function show(faces) {
  const { videoWidth: width, videoHeight: height } = video;
  const shown = faces.map(({ name, too_poor, frames, box: [x, y, w, h] }) => ({
    box: [width - x - w, y, w, h], // the video is shown as a mirror
    ...(name !== null && frames >= FRAMES_TO_AGREE
      ? { status: "known", label: name }
      : { status: "unknown", label: too_poor ? "Too unclear to judge" : "Unknown" }),
  }));
  drawBoxes($(".boxes", panel), shown, width, height);
  say(shown.map((face) => isolated(face.label)).join(", ") || "No face in view");
}

async function watch(stream) {
  let faces = [];
  while (video.srcObject === stream) {
    let pause = PAUSE_MS;
    try {
      const isSilent = performance.now() - lastFrame > SILENT_MS;
      if (document.hidden) lastFrame = performance.now();
      else if (isSilent) throw new Error(SILENT);
      else if (video.videoWidth) {
        const query = { false_alarms: store.info.false_alarms / STRICTER };
        faces = follow(await identify(await grab(), query), faces);
        if (video.srcObject === stream) show(faces);
      }
    } catch (error) {
      $(".boxes", panel).replaceChildren();
      say(error.message);
      pause = 2000;
    }
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

async function start() {
  if (starting) return;
  starting = true;
  try {
    const stream = await navigator.mediaDevices.getUserMedia({
      video: { width: 960, height: 720, facingMode: "user" },
    });
    video.srcObject = stream;
    if ($("#identify").hidden) return stop(); // the user left while the browser asked for consent
    stream.getTracks()[0].onended = () => {
      stop();
      complain({ message: "The camera has stopped. Check its connection." });
    };
    panel.hidden = false;
    lastFrame = performance.now();
    say("Starting the camera…");
    video.play().catch(console.warn); // it waits for a first frame, which may never come
    $("#start-camera").hidden = true;
    $("#take").focus();
    watch(stream);
  } catch (error) {
    stop();
    complain({ message: TROUBLES[error.name] ?? `The camera did not start: ${error.message}` });
  } finally {
    starting = false;
  }
}

function stop() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  $(".boxes", panel).replaceChildren();
  say("");
  panel.hidden = true;
  $("#start-camera").hidden = false;
  $("#start-camera").focus();
}

video.ontimeupdate = () => video.videoWidth && (lastFrame = performance.now());
video.onresize = () =>
  video.parentElement.style.setProperty("--aspect", video.videoWidth / video.videoHeight);
$("#start-camera").onclick = start;
$("#stop-camera").onclick = stop;
$("#take").onclick = async () => {
  if (video.videoWidth) addPhotos([await grab()], { title: `Camera photo ${++stills}` });
};
connection.addEventListener("locked", stop);
// The camera must not stay on where its picture cannot be seen.
addView("identify", { keepsPlace: true, close: () => video.srcObject && stop() });
