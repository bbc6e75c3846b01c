// Small pieces that the photos, the camera and the people share.

export const $ = (selector, within = document) => within.querySelector(selector);

export const clone = (name) => $(`#${name}-template`).content.firstElementChild.cloneNode(true);

export const count = (number, one, several = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : several}`;

/** A name for use in a sentence, which a right-to-left one would otherwise reorder. */
export const isolated = (name) => `\u2068${name}\u2069`;

/** Put text in a message element. `tone` is "good", "warning" or "bad". */
export function tell(element, text = "", tone = "good") {
  element.textContent = text.replace(/^the photo: (.)/, (_, first) => first.toUpperCase());
  element.dataset.tone = tone;
}

let toastTimer;

export function toast(text, tone) {
  tell($("#toast"), text, tone);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => tell($("#toast")), tone === "bad" ? 12000 : 5000);
}

/** Draw faces' boxes, which are in pixels of a picture of `width` by `height`. */
export function drawBoxes(layer, faces, width, height, label) {
  const boxes = faces.map((face, index) => {
    const [x, y, w, h] = face.box;
    const box = clone("box");
    box.dataset.status = face.status;
    box.classList.toggle("at-top", y < 0.12 * height);
    box.classList.toggle("at-bottom", y + h > 0.88 * height);
    box.classList.toggle("at-right", x + w / 2 > 0.75 * width);
    box.style.left = `${(100 * x) / width}%`;
    box.style.top = `${(100 * y) / height}%`;
    box.style.width = `${(100 * w) / width}%`;
    box.style.height = `${(100 * h) / height}%`;
    box.firstChild.textContent = label(face, index);
    return box;
  });
  layer.replaceChildren(...boxes);
  return boxes;
}

/** Fill a square canvas with the square about a box of a picture. */
export function paint(canvas, picture, [x, y, w, h], margin = 1) {
  const side = Math.max(w, h) * margin;
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  const [left, top] = [x + (w - side) / 2, y + (h - side) / 2];
  context.drawImage(picture, left, top, side, side, 0, 0, canvas.width, canvas.height);
}

export function showView(view) {
  document.body.dataset.view = view;
  for (const button of $("nav").children) {
    button.setAttribute("aria-pressed", button.value === view);
  }
}
