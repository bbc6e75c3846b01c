// Pictures need the token, so the page fetches them itself, and only those that are in sight.

import { request } from "./api.js";

// A browser opens six connections to a server. The rest stay free for the user's own requests.
const AT_ONCE = 4;
const sources = new WeakMap();
const inSight = new Set();
let loading = 0;

const sight = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) inSight.add(target);
      else inSight.delete(target);
    }
    loadSome();
  },
  { rootMargin: "400px" },
);

function loadSome() {
  for (const image of inSight) {
    if (loading === AT_ONCE) return;
    inSight.delete(image);
    sight.unobserve(image);
    loading += 1;
    loadFirst(image, sources.get(image)).finally(() => {
      loading -= 1;
      loadSome();
    });
  }
}

async function loadFirst(image, choices) {
  for (const [path, query] of choices.filter(Boolean)) {
    try {
      const blob = await (await request("GET", path, query)).blob();
      if (sources.get(image) === choices) await showBlob(image, blob);
      return;
    } catch {
      // The face has just been removed, or the photo's drive is unplugged.
    }
  }
}

export async function showBlob(image, blob) {
  const address = URL.createObjectURL(blob);
  image.src = address;
  await new Promise((resolve) => (image.onload = image.onerror = resolve));
  URL.revokeObjectURL(address);
}

/** Fill an image, once it is in sight, from the first of these sources that answers. */
export function showPicture(image, ...choices) {
  if (JSON.stringify(sources.get(image)) === JSON.stringify(choices)) return;
  sources.set(image, choices);
  image.removeAttribute("src");
  image.classList.toggle("faceless", !choices[0]);
  if (choices[0]) sight.observe(image);
}

/** Fill a square with the pictures from the first four of these sources. */
export function showMosaic(mosaic, some) {
  const images = some.slice(0, 4).map((source, position) => {
    const image = mosaic.children[position] ?? Object.assign(new Image(), { alt: "" });
    showPicture(image, source);
    return image;
  });
  if (images.length !== mosaic.children.length) mosaic.replaceChildren(...images);
}

export const enrolledFace = (id) => [`faces/${id}`];
export const libraryFace = (id) => [`library/faces/${id}`];
export const libraryPhoto = (id, side, at) => [`library/photos/${id}/picture`, { side, at }];
/** Someone whose last face was rejected has no picture. */
export const portrait = ({ album, cover }) =>
  album ? libraryFace(album.cover) : cover ? enrolledFace(cover) : null;
