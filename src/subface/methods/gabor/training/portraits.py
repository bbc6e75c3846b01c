"""The faces and the clutter from which the default method learns to find and align."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from subface.faces.geometry import CROP_SIDE, Pixels, Pose
from subface.files.photos import acquire
from subface.methods.gabor.scan import shipped_scanner
from subface.parallel import Progress, ordered_map


@dataclass(frozen=True)
class Portraits:
    """A crop of each face, and crops that hold no face."""

    crops: list[Pixels]
    clutter: list[Pixels]


def read_portraits(photos: Sequence[Path], seed: int, progress: Progress | None) -> Portraits:
    """Take from each photo the face near its middle, and some clutter."""

    def read(index: int) -> tuple[Pixels | None, list[Pixels]]:
        grey = acquire(photos[index]).grey
        return _central_face(grey), _clutter(grey, np.random.default_rng([seed, index]))

    found = list(ordered_map(read, range(len(photos)), total=len(photos), progress=progress))
    return Portraits(
        [crop for crop, _ in found if crop is not None],
        [crop for _, clutter in found for crop in clutter],
    )


def _central_face(grey: Pixels) -> Pixels | None:
    middle = complex(*grey.shape[::-1]) / 2
    for face, _ in shipped_scanner().proposals(grey, max(min(grey.shape) / 3.5, 20)):
        if abs(face.shift - middle) < 0.35 * abs(face.scale):
            return face.cut_crop(grey)
    return None


def _clutter(grey: Pixels, rng: np.random.Generator) -> list[Pixels]:
    # Upside down, whatever the scanner fires on is a mistake of the kind that it makes.
    grey = np.ascontiguousarray(grey[::-1])
    side, middle = min(grey.shape), complex(*grey.shape[::-1]) / 2
    mistakes = shipped_scanner().proposals(grey, max(side / 12, 20))
    crops = [each.pose.cut_crop(grey) for each in mistakes]
    if rng.random() < 0.1:
        noise = cv2.GaussianBlur(rng.normal(size=(CROP_SIDE,) * 2), (0, 0), 8 ** rng.uniform(-1, 1))
        contrast = 50 ** rng.random()
        return [*crops, np.clip(contrast * (noise / noise.std() + 2.5), 0, 255).astype(np.uint8)]
    scale = side * rng.uniform(0.1, 0.8) * np.exp(1j * rng.uniform(-1.5, 1.5))
    shift = middle + side * complex(*rng.uniform(-0.4, 0.4, 2))
    return [*crops, Pose(scale, shift).cut_crop(grey)]
