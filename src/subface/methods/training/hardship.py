"""What portraits lack, simulated: harsh light, poor cameras, and things in front of the face.

Each hardship takes a grey or colour picture, the face's pose in it and a random generator, and
returns a picture of the same size. Generators with one seed spoil different faces in the same way.
The ranges run from barely visible to barely recognisable.
"""

import string
import zlib
from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Pose, Shape
from subface.faces.shape import EYES, MEAN_SHAPE
from subface.methods.training.lighting import lamp_light

Hardship: TypeAlias = Callable[[Pixels, Pose, Generator], Pixels]


def relight(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """One lamp, and a little sensor noise."""
    lit = crop * _like(crop, lamp_light(crop.shape[1::-1], pose, rng))
    return _pixels(lit + rng.uniform(0, 1.2) * _grain(crop))


def put_on_glasses(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """Frames of a random shape, whose lenses are sometimes tinted."""
    tint = rng.uniform(0.2, 0.7) if rng.random() < 0.15 else rng.uniform(0, 0.15)
    return _spectacles(crop, pose, rng, tint)


def put_on_sunglasses(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    return _spectacles(crop, pose, rng, tint=min(rng.uniform(0.7, 1.3), 1))


def cover(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A plain shape over the mouth, over the forehead or anywhere, as a mask, a cap or a hand."""
    centre = rng.choice([0.42j, -0.55j, complex(*rng.uniform(-0.35, 0.35, 2))])
    wide, tall = rng.uniform((0.15, 0.1), (0.55, 0.35))
    place = _face_frame(crop, pose) - centre
    radius = np.linalg.norm([place.real / wide, place.imag / tall], rng.uniform(2, 6), axis=0)
    hidden = _like(crop, np.clip((1 - radius) * 20, 0, 1))
    return _pixels(crop + hidden * (rng.uniform(0, 255) - crop))


def veil(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A fixed pattern of any grain, as a reflection, a dirty lens or dappled shade leaves."""
    pattern = _like(crop, _blotches(crop, 5, 100, rng))
    return _pixels(crop * np.exp(rng.uniform(0.03, 0.25) * pattern))


def mark(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """Sharp lines across the face, as of hair, paint or scratches."""
    lines = abs(_blotches(crop, 4, 20, rng)) < rng.uniform(0.05, 0.3)
    return _inked(crop, lines & (_blotches(crop, 3, 6, rng) > rng.uniform(-1, 0.7)), rng)


def letter(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """Lines of text over the picture, as of a watermark, a caption or a stamp."""
    ink, size = np.zeros(crop.shape[:2], np.uint8), rng.uniform(0.5, 1.5)
    for baseline in range(int(rng.integers(20, 110)), len(crop), int(rng.uniform(30, 120) * size)):
        text = "".join(rng.choice([*string.ascii_letters], 20))
        cv2.putText(ink, text, (0, baseline), cv2.FONT_HERSHEY_SIMPLEX, size, 255, 2)
    return _inked(crop, ink / 255, rng)


def screen(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A regular pattern, as of blinds, a fence, or a photo of a monitor or a newspaper."""
    waves = np.exp(rng.uniform(np.log(5), np.log(40)) + 1j * np.pi / 4 * rng.integers(4))
    phase = 2 * np.pi * waves * _face_frame(crop, pose)
    pattern = np.sin(phase.real) + rng.integers(2) * np.sin(phase.imag)
    return _pixels(crop * np.exp(rng.uniform(0.03, 0.25) * _like(crop, pattern)))


def retouch(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A phone's filter, which smooths the skin or sharpens the edges."""
    if rng.random() < 0.5:
        return _pixels(cv2.medianBlur(crop, 2 * int(rng.integers(2, 6)) + 1))
    soft = cv2.GaussianBlur(crop.astype(np.float32), (0, 0), rng.uniform(1, 5))
    return _pixels(crop + rng.uniform(1, 5) * (crop - soft))


def band(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """Few grey levels, as in a photocopy or an old GIF."""
    step = (float(crop.std()) + 1) * rng.uniform(0.3, 1.5)
    return _pixels(step * np.rint(crop / step))


def cut_close(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A photo that ends at the face, beyond which its edge is repeated."""
    kept, corner = trim(crop, pose, rng)
    before = int(corner.imag), int(corner.real)
    margins = [(first, crop.shape[at] - kept.shape[at] - first) for at, first in enumerate(before)]
    return np.pad(kept, [*margins, (0, 0)][: crop.ndim], mode="edge")


def blur(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A lens out of focus."""
    return _pixels(cv2.GaussianBlur(crop, (0, 0), abs(pose.scale) * rng.uniform(0.008, 0.05)))


def shake(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A camera that moves along a line."""
    reach = abs(pose.scale) * rng.uniform(0.02, 0.09) * np.exp(1j * rng.uniform(0, np.pi))
    middle = int(abs(reach)) + 1
    path = middle * (1 + 1j) + np.linspace(-reach, reach, 50)
    kernel = np.zeros((2 * middle + 1,) * 2, np.float32)
    np.add.at(kernel, (np.rint(path.imag).astype(int), np.rint(path.real).astype(int)), 1 / 50)
    return _pixels(cv2.filter2D(crop, -1, kernel))


def step_back(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A face of few pixels, enlarged smoothly or in blocks."""
    enlarging = cv2.INTER_NEAREST_EXACT if rng.random() < 0.3 else cv2.INTER_LINEAR
    return _resized(_shrunk(crop, rng.uniform(14, 55) / abs(pose.scale)), crop, enlarging)


def compress(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """A JPEG of low quality, and often small too."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, round(np.exp(rng.uniform(np.log(3), np.log(30))))]
    small = _shrunk(crop, rng.uniform(30, 110) / abs(pose.scale))
    saved = cv2.imdecode(cv2.imencode(".jpg", small, settings)[1], cv2.IMREAD_UNCHANGED)
    return _resized(_pixels(saved), crop, cv2.INTER_LINEAR)


def darken(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """Little light, and so few grey levels and much noise."""
    exposure = np.exp(rng.uniform(np.log(0.04), np.log(0.8)))
    return _pixels(exposure * (crop + rng.uniform(0, 30) * _grain(crop)))


def harden(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """So much contrast that highlights burn out or shadows block up."""
    return _pixels(rng.uniform(1.5, 4) * (crop - rng.uniform(0.4, 1.1) * crop.mean()) + 128)


# In the order in which they happen between a face and a file, and how often each is drawn:
# light varies in every photo, glasses come and go, and most small files are poor JPEGs.
_HARDSHIPS: dict[Hardship, int] = {
    put_on_glasses: 3,
    put_on_sunglasses: 2,
    cover: 2,
    relight: 5,
    veil: 1,
    mark: 2,
    letter: 2,
    screen: 1,
    blur: 1,
    shake: 1,
    harden: 1,
    darken: 1,
    retouch: 1,
    band: 1,
    step_back: 2,
    compress: 2,
    cut_close: 3,
}
_ODDS = np.array([*_HARDSHIPS.values()]) / sum(_HARDSHIPS.values())


def spoil(crop: Pixels, pose: Pose, rng: Generator) -> Pixels:
    """One hardship, or now and then two."""
    chosen = rng.choice(len(_ODDS), 1 + (rng.random() < 0.25), p=_ODDS)
    for index, hardship in enumerate(_HARDSHIPS):
        if index in chosen:
            crop = hardship(crop, pose, rng)
    return crop


def trim(crop: Pixels, pose: Pose, rng: Generator) -> tuple[Pixels, complex]:
    """The face cut close, and the corner at which it was cut."""
    scale, shift = pose
    reach = rng.uniform((-0.5, -0.55, 0.29, 0.42), (-0.29, -0.22, 0.5, 0.65)) * abs(scale)
    edges = np.maximum(reach + np.tile([shift.real, shift.imag], 2), 0).astype(int)
    left, top, right, bottom = edges
    return crop[top:bottom, left:right], complex(left, top)


def _spectacles(crop: Pixels, pose: Pose, rng: Generator, tint: float) -> Pixels:
    left, right = MEAN_SHAPE[EYES]
    # In eye distances from the bridge of the nose, with both sides folded onto one.
    place = (_face_frame(crop, pose) - (left + right) / 2) / (right - left)
    across, down = abs(place.real), place.imag - rng.uniform(0, 0.15)
    wide, tall, squareness, thickness = rng.uniform((0.36, 0.2, 2, 0.012), (0.48, 0.42, 4, 0.04))
    radius = np.linalg.norm([(across - 0.1 - wide) / wide, down / tall], squareness, axis=0)
    beyond_rim = (radius - 1) * tall
    bar = np.where((radius > 1) & (across < 1.15), abs(down + tall / 2), np.inf)
    pixel = 1 / abs(pose.scale * (right - left))
    frame = np.clip(0.5 + (thickness - np.minimum(abs(beyond_rim), bar)) / pixel, 0, 1)
    seen = crop * _like(crop, 1 - tint * np.clip(0.5 - beyond_rim / pixel, 0, 1))
    colour = np.median(crop[radius < 1.5]) * rng.choice([0.2, 0.4, 0.6, 1.4])
    return _pixels(seen + _like(crop, frame) * (colour - seen))


def _inked(crop: Pixels, ink: NDArray[Any], rng: Generator) -> Pixels:
    """Black or white, faint or opaque, where `ink` is 1."""
    opacity = rng.uniform(0.2, 1) * _like(crop, ink)
    return _pixels(crop + opacity * (rng.choice([0.0, 255.0]) - crop))


def _shrunk(crop: Pixels, zoom: float) -> Pixels:
    size = [max(round(side * min(zoom, 1)), 1) for side in crop.shape[1::-1]]
    return _pixels(cv2.resize(crop, size, interpolation=cv2.INTER_AREA))


def _resized(small: Pixels, like: Pixels, interpolation: int) -> Pixels:
    return _pixels(cv2.resize(small, like.shape[1::-1], interpolation=interpolation))


def _blotches(crop: Pixels, fewest: int, most: int, rng: Generator) -> NDArray[Any]:
    """Smooth noise of about unit spread, with so many ups and downs across the picture."""
    side = round(np.exp(rng.uniform(np.log(fewest), np.log(most))))
    coarse = rng.normal(size=(side, side))
    return cv2.resize(coarse, crop.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _face_frame(crop: Pixels, pose: Pose) -> Shape:
    y, x = np.indices(crop.shape[:2])
    return np.asarray((x + 1j * y - pose.shift) / pose.scale)


def _grain(crop: Pixels) -> NDArray[np.float32]:
    """Noise that, like a sensor's, differs from photo to photo whatever the seed."""
    own = np.random.default_rng(zlib.crc32(crop.tobytes()))
    return _like(crop, own.standard_normal(crop.shape[:2], np.float32))


def _like(crop: Pixels, plane: NDArray[Any]) -> NDArray[np.float32]:
    """A value for each pixel, shaped to apply to every channel."""
    return np.asarray(plane[..., None] if crop.ndim == 3 else plane, np.float32)


def _pixels(values: Any) -> Pixels:
    return np.asarray(np.clip(np.rint(values), 0, 255), np.uint8)
