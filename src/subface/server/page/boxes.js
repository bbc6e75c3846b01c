// Boxes on the faces of a picture, with labels that keep clear of each other.

import { clone } from "./view.js";

const GAP = 3;
const resizing = new ResizeObserver((layers) =>
  layers.forEach(({ target }) => placeLabels(target)),
);

/**
 * Draw boxes, which are in pixels of a picture of `width` by `height`. Each has a `status`, a
 * `label`, and may have a `short` one for a crowd. Returns their elements.
 */
export function drawBoxes(layer, faces, width, height) {
  const boxes = faces.map(({ box: [x, y, w, h], status, label, short = "" }) => {
    const box = clone("box");
    Object.assign(box.dataset, { status, label, short });
    box.style.left = `${(100 * x) / width}%`;
    box.style.top = `${(100 * y) / height}%`;
    box.style.width = `${(100 * w) / width}%`;
    box.style.height = `${(100 * h) / height}%`;
    return box;
  });
  layer.replaceChildren(...boxes);
  resizing.observe(layer);
  placeLabels(layer);
  return boxes;
}

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Where a label of this size may go: under its face, over it, or in the box's lower edge. */
function spots(face, { width, height }, frame) {
  const left = Math.max(
    frame.left,
    Math.min(face.left + (face.width - width) / 2, frame.right - width),
  );
  return [face.bottom + GAP, face.top - height - GAP, face.bottom - height - GAP]
    .map((top) => new DOMRect(left, top, width, height))
    .filter(({ top, bottom }) => top >= frame.top && bottom <= frame.bottom);
}

/** A label that finds no room is shortened, or else shown only while its box is pointed at. */
function placeLabels(layer) {
  const frame = layer.getBoundingClientRect();
  const faces = new Map([...layer.children].map((box) => [box, box.getBoundingClientRect()]));
  const taken = [];
  const isNamed = (box) => box.dataset.status === "known";

  function fit(box, text) {
    const [label, face] = [box.firstChild, faces.get(box)];
    label.textContent = text;
    const others = [...faces.values()].filter((other) => !overlap(other, face));
    const choices = spots(face, label.getBoundingClientRect(), frame);
    const free = choices.find((spot) => ![...taken, ...others].some((one) => overlap(one, spot)));
    const { left, top } = free ?? choices[0] ?? face;
    label.style.translate = `${left - face.left}px ${top - face.top}px`;
    if (free) taken.push(free);
    return free;
  }

  for (const box of [...faces.keys()].sort((a, b) => isNamed(b) - isNamed(a))) {
    const { label, short } = box.dataset;
    box.classList.toggle("crowded", !(fit(box, label) || (short && fit(box, short))));
  }
}
