"""The windows that the scanner learns from: faces in every pose and light, and clutter."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Pose, Shape, resample, zoom_points
from subface.faces.shape import mirrored, pose_of
from subface.matching.vectors import Floats
from subface.methods.gabor.pyramid import (
    BOX,
    CELL_SIDES,
    FEATURES,
    MARGIN,
    SIDE,
    Level,
    edge_maps,
    levels,
)
from subface.methods.training.hardship import put_on_glasses, relight

# In radians, either way. Beyond it the aligner would lose the face anyway.
MOST_TILT = 0.75
# A window has this many cells of surroundings on each side.
_AROUND = 3
# The share of faces whose own surroundings are replaced.
_SURROUNDED = 0.3
# Hardships are simulated on a face of this width: quick, and still finer than a window.
_WORKING_BOX = 48


class Portrait(NamedTuple):
    """A photo, and the landmarks of its main face."""

    grey: Pixels
    shape: Shape


def face_windows(
    portraits: Sequence[Portrait], count: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Windows on faces (count, FEATURES), and their poses in the machine's form (count, 4)."""
    features, poses = np.empty((count, FEATURES), np.float32), np.empty((count, 4), np.float32)
    for index in range(count):
        portrait = _varied(portraits[int(rng.integers(len(portraits)))], rng)
        if rng.random() < _SURROUNDED:
            portrait = _surrounded(portrait, portraits[int(rng.integers(len(portraits)))].grey, rng)
        # A little more than the farthest that a face can lie from the nearest level and window.
        growth, shift = rng.uniform(-0.16, 0.16), rng.uniform(-0.6, 0.6, 2) / BOX
        tilt = rng.uniform(-MOST_TILT, MOST_TILT) if rng.random() < 0.6 else rng.normal(0, 0.15)
        in_window = Pose(BOX * np.exp(growth + 1j * tilt), BOX * complex(*shift))
        features[index], poses[index] = _window(portrait, in_window, rng), (growth, tilt, *shift)
    return features, poses


def clutter_windows(
    portraits: Sequence[Portrait],
    choose: Callable[[Level], tuple[NDArray[np.intp], ...]],
    rng: Generator,
) -> Floats:
    """Of the windows that are chosen in one random picture, those that hold no upright face."""
    picture, face = _scenery(portraits, rng)
    found = [np.empty((0, FEATURES), np.float32)]
    for level in levels(_spoiled(picture, rng), rng.uniform(20, 45)):
        rows, columns = choose(level)
        wanted = slice(None) if face is None else _misses(face, level, rows, columns)
        found.append(level.windows(rows[wanted], columns[wanted]))
    return np.concatenate(found)


def _varied(portrait: Portrait, rng: Generator) -> Portrait:
    grey, shape = portrait
    if rng.random() < 0.3:
        zoom = min(1, _WORKING_BOX / abs(pose_of(shape).scale))
        grey = np.asarray(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        shape = zoom_points(shape, zoom)
        grey = (relight if rng.random() < 0.6 else put_on_glasses)(grey, pose_of(shape), rng)
    if rng.random() < 0.5:
        grey, shape = np.ascontiguousarray(grey[:, ::-1]), mirrored(shape, grey.shape[1])
    return Portrait(grey, shape)


def _surrounded(portrait: Portrait, other: Pixels, rng: Generator) -> Portrait:
    """The face with something else about it, as under a cap or a hood, or before a busy scene."""
    grey, face = portrait.grey, pose_of(portrait.shape)
    zoom = np.exp(rng.uniform(-1.5, 0) + 1j * rng.uniform(0, 2 * np.pi))
    part = resample(other, zoom, complex(*rng.uniform(0, other.shape[::-1])), grey.shape[::-1])
    scenery = cv2.convertScaleAbs(part, alpha=rng.uniform(0.1, 1.5))
    # From just above the brows, and from the cheeks' and the chin's outline outwards.
    left, right, top, bottom = rng.uniform([0.42, 0.42, 0.26, 0.5], [0.9, 0.9, 0.6, 1])
    corners = np.array(
        [-left - top * 1j, right - top * 1j, right + bottom * 1j, bottom * 1j - left]
    )
    corners = corners * face.scale + face.shift
    mask = np.zeros_like(grey)
    cv2.fillConvexPoly(mask, np.rint([corners.real, corners.imag]).T.astype(np.int32), 1)
    return Portrait(np.where(mask, grey, scenery), portrait.shape)


def _window(portrait: Portrait, in_window: Pose, rng: Generator) -> Floats:
    """The features of a window in which the face has this pose, in cells about the middle."""
    face, cell = pose_of(portrait.shape), rng.choice(CELL_SIDES)
    # The view's cells before and after the window, down and across. At times the photo ends
    # inside the window, by up to the margin on each side.
    cut = rng.integers(0, MARGIN + 1, (2, 2)) * (rng.random((2, 2)) < 0.6) * (rng.random() < 0.15)
    before, after = np.where(cut, -cut, _AROUND)
    size = 2 * np.rint((before + SIDE + after)[::-1] * cell / 2).astype(int)
    off_centre = complex(*(size / 2 - (before[::-1] + SIDE / 2) * cell))
    step = face.scale / in_window.scale / cell
    centre = face.shift + step * (off_centre - in_window.shift * cell)
    # An octave is scaled from a picture that is a little coarser or up to 1.8 times finer.
    finer = rng.uniform(0.9, 1.8)
    source = resample(portrait.grey, step / finer, centre, tuple(np.rint(size * finer).astype(int)))
    view = _spoiled(np.asarray(cv2.resize(source, tuple(size))), rng)
    level = Level.of(edge_maps(view), cell)
    return np.asarray(level.windows(*(before + MARGIN)[:, None])[0])


def _spoiled(grey: Pixels, rng: Generator) -> Pixels:
    """Half the time dim or hazy, and perhaps blurred or noisy. Faces and clutter share this."""
    if rng.random() < 0.5:
        return grey
    values = grey.astype(np.float32)
    if rng.random() < 0.4:
        values = np.asarray(cv2.GaussianBlur(values, (0, 0), rng.uniform(0.4, 1.1)))
    gain = rng.uniform(0.15, 1.1)
    values = values * gain + 255 * rng.random() ** 2 * max(1 - gain, 0)
    if rng.random() < 0.5:
        values += rng.uniform(0, 3) * rng.standard_normal(values.shape, np.float32)
    return np.asarray(np.clip(values + 0.5, 0, 255), np.uint8)


def _scenery(portraits: Sequence[Portrait], rng: Generator) -> tuple[Pixels, Pose | None]:
    """A picture, and the pose of its main face if it may show upright ones."""
    grey, shape = portraits[int(rng.integers(len(portraits)))]
    middle, size = complex(*grey.shape[::-1]) / 2 - 0.5 - 0.5j, (grey.shape[1], grey.shape[0])
    kind = rng.choice(["upright", "texture", "drawing", "turned"], p=[0.25, 0.12, 0.16, 0.47])
    if kind == "upright":
        face, turn = pose_of(shape), np.exp(1j * rng.uniform(-0.6, 0.6))
        return resample(grey, 1 / turn, face.shift, size), Pose(face.scale * turn, middle)
    if kind == "texture":
        return _texture(grey.shape, rng), None
    # On its side or upside down, a photo has real clutter and no face that should be found.
    quarters = 2 if kind == "drawing" else int(rng.integers(1, 4))
    picture = np.rot90(grey, quarters).copy()
    if kind == "drawing":
        _draw_on(picture, rng)
    elif rng.random() < 0.4:
        picture = _collage(portraits, picture.shape[0], quarters, rng)
    if quarters == 2 and rng.random() < 0.5:
        picture = resample(picture, np.exp(1j * rng.uniform(-0.8, 0.8)), middle, size)
    return picture, None


def _misses(
    face: Pose, level: Level, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Which windows lie on a person, where no bystander can be, and yet do not frame the face."""
    places = (level.centres(rows, columns) - face.shift) / face.scale
    wrong_size = abs(np.log(BOX * level.side / abs(face.scale))) > 0.5
    on_the_person = (abs(places.real) < 0.5) & (places.imag > -0.6)
    return np.asarray(on_the_person & (wrong_size | (abs(places) > 0.3)))


def _texture(shape: tuple[int, ...], rng: Generator) -> Pixels:
    """Noise whose amplitude falls with frequency, as that of foliage, gravel and clouds does."""
    stretch, slope = np.exp(rng.normal(0, 0.4)), rng.uniform(0.3, 2)
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], stretch * np.fft.rfftfreq(shape[1]))
    spectrum = np.fft.rfft2(rng.normal(size=shape)) / (frequency + 0.01) ** slope
    noise = np.fft.irfft2(spectrum, shape)
    noise = (noise - noise.mean()) / noise.std()
    # Folding gives the creases of leaves and twigs, and clipping gives patches with edges.
    noise = (noise, 1 - 1.5 * abs(noise), np.tanh(3 * noise))[rng.integers(3)]
    light = 50 ** rng.random() * (noise + rng.uniform(2.5, 5))
    return np.asarray(np.clip(light, 0, 255), np.uint8)


def _collage(portraits: Sequence[Portrait], side: int, quarters: int, rng: Generator) -> Pixels:
    """Four turned photos made small, for the busy detail that portraits lack."""
    tiles = [
        cv2.resize(portraits[index].grey, (side // 2,) * 2, interpolation=cv2.INTER_AREA)
        for index in rng.integers(len(portraits), size=4)
    ]
    return np.rot90(np.block([tiles[:2], tiles[2:]]), quarters).astype(np.uint8, order="C")


def _draw_on(picture: Pixels, rng: Generator) -> None:
    """Add the straight edges, flat shapes and lettering of rooms, streets and documents."""
    if rng.random() < 0.5:
        picture[:] = rng.integers(256)
    side = len(picture)
    for kind in rng.choice(["box", "box", "ellipse", "line", "text"], rng.integers(2, 16)):
        shade = int(rng.choice([0, 255, *rng.integers(256, size=3)]))
        at, to = rng.integers(0, side, (2, 2)).tolist()
        thickness, angle = int(rng.integers(1, 7)), rng.choice([0, rng.uniform(0, 90)])
        if kind == "box":
            corners = cv2.boxPoints((at, (side ** rng.uniform(0.2, 1, 2)).tolist(), angle))
            cv2.fillConvexPoly(picture, corners.astype(np.int32), shade)
        elif kind == "ellipse":
            radii, stroke = rng.integers(2, side // 5, 2).tolist(), int(rng.choice([-1, thickness]))
            cv2.ellipse(picture, at, radii, angle, 0, 360, shade, stroke)
        elif kind == "line":
            cv2.line(picture, at, to, shade, thickness)
        else:
            text = "".join(map(chr, rng.integers(ord("0"), ord("z"), 9)))
            cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 2), shade, 2)
