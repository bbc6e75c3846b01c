"""Places that may hold a face, from OpenCV's Haar cascade run upright and tilted either way."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.errors import SubfaceError
from subface.faces.geometry import Pixels, Shape, resample

# The cascade copes with about 15 degrees, so these cover a head tilted by 40.
TILTS = (0.0, np.radians(26), np.radians(-26))
_WINDOW = 20
_MARGIN = 4
# The windows that pass are on average a little tighter than the face frame.
_BOX_PER_WINDOW = 1.08
_FILE = "haarcascade_frontalface_alt2.xml"
_per_thread = threading.local()


@dataclass(frozen=True)
class Proposal:
    """A pose (see `faces.geometry`), and how many of the cascade's windows agree on it."""

    scale: complex
    shift: complex
    votes: int


def proposals(grey: Pixels, min_face: float, tilts: tuple[float, ...] = TILTS) -> list[Proposal]:
    """Every place where the cascade fires at all, most votes first. Many are not faces."""
    hits = [hit for level in _octaves(grey, min_face) for hit in _scan(*level, tilts)]
    scales, shifts = np.concatenate([np.empty((2, 0), complex), *hits], axis=1)
    found = []
    while len(scales):
        near = overlapping(scales, shifts, scales[0], shifts[0])
        # One step of mean shift moves from the edge of a cluster to its middle.
        near |= overlapping(scales, shifts, scales[near].mean(), shifts[near].mean())
        scale = np.exp(np.log(scales[near]).mean())
        found.append(Proposal(complex(scale), complex(shifts[near].mean()), int(near.sum())))
        scales, shifts = scales[~near], shifts[~near]
    return sorted(found, key=lambda proposal: -proposal.votes)


def overlapping(scales: Shape, shifts: Shape, scale: complex, shift: complex) -> NDArray[np.bool_]:
    """Which of several poses have about the size and place of one other."""
    same_size = abs(np.log(abs(scales / scale))) < 0.4
    return np.asarray(same_size & (abs(shifts - shift) < 0.25 * abs(scale)))


def _octaves(grey: Pixels, min_face: float) -> Iterator[tuple[Pixels, float, complex]]:
    """Ever smaller pictures, each with the size of its pixel and its centre in the original.

    Left to itself the cascade shrinks without smoothing, and tries four times the windows on large
    faces.
    """
    height, width = grey.shape
    centre, pixel = complex(width - 1, height - 1) / 2, min_face / _WINDOW
    level, step = grey, pixel
    while pixel * _WINDOW < 1.6 * min(width, height):
        size = (round(width / pixel), round(height / pixel))
        level = resample(level, step, _middle(level), size)
        yield level, pixel, centre
        pixel, step = 2 * pixel, 2


def _scan(
    level: Pixels, pixel: float, centre: complex, tilts: tuple[float, ...]
) -> Iterator[Shape]:
    """For each tilt, the scales and shifts of the windows that pass: shape (2, hits)."""
    height, width = level.shape
    for tilt in tilts:
        turn = complex(np.cos(tilt), np.sin(tilt))
        # A margin lets windows hang over the edge, for a face that fills the frame.
        margin = 0 if tilt else _MARGIN
        across, down = (extent - _WINDOW + 2 * margin for extent in (width, height))
        if min(across, down) < 0:
            continue
        cos, sin = turn.real, abs(turn.imag)
        size = (
            round(across * cos + down * sin) + _WINDOW,
            round(across * sin + down * cos) + _WINDOW,
        )
        turned = resample(level, turn, _middle(level), size)
        if tilt:
            # The cascade leaves a flat window at once, but not the streaks of a repeated edge.
            inside = np.zeros((height + 2 * _MARGIN + 2, width + 2 * _MARGIN + 2), np.uint8)
            inside[1:-1, 1:-1] = 1
            turned *= resample(inside, turn, _middle(inside), size)
        sizes_per_octave = 3 if tilt else 5
        boxes = _classifier().detectMultiScale(
            turned, 2 ** (1 / sizes_per_octave), 0, maxSize=(2 * _WINDOW - 2, 2 * _WINDOW - 2)
        )
        if len(boxes):
            # OpenCV's threads return windows in any order, and grouping depends on it.
            x, y, side, _ = np.transpose(boxes)[:, np.lexsort(np.transpose(boxes))]
            offsets = x + 1j * y + (side - 1) * (0.5 + 0.5j) - _middle(turned)
            yield np.stack([side * _BOX_PER_WINDOW * pixel * turn, centre + offsets * pixel * turn])


def _middle(picture: Pixels) -> complex:
    return complex(picture.shape[1] - 1, picture.shape[0] - 1) / 2


def _classifier() -> "cv2.CascadeClassifier":
    # A classifier keeps its working pictures in itself, so threads cannot share one.
    if not hasattr(_per_thread, "classifier"):
        path = Path(cv2.__file__).with_name("data") / _FILE
        if not hasattr(cv2, "CascadeClassifier") or not path.is_file():
            raise SubfaceError(
                "This OpenCV has no face cascade; another OpenCV wheel may have overwritten it. "
                "Uninstall every opencv-* package, then install opencv-contrib-python-headless."
            )
        _per_thread.classifier = cv2.CascadeClassifier(str(path))
    classifier: cv2.CascadeClassifier = _per_thread.classifier
    return classifier
