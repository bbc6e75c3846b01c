"""The faces and the clutter that a face model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import CROP_SIDE, Pixels, Pose
from subface.files.photo_list import LabelledPhoto
from subface.files.photos import acquire
from subface.parallel import Progress, ordered_map
from subface.pipeline.scan import shipped_scanner


@dataclass(frozen=True)
class Corpus:
    """A crop and a person's number for each face, and crops that hold no face."""

    crops: list[Pixels]
    people: NDArray[np.intp]
    clutter: list[Pixels]


def read_corpus(photos: Sequence[LabelledPhoto], seed: int, progress: Progress | None) -> Corpus:
    """Take from each photo the face near its middle, and some clutter."""

    def read(index: int) -> tuple[Pixels | None, list[Pixels]]:
        grey = acquire(photos[index].path).grey
        return _central_face(grey), _clutter(grey, np.random.default_rng([seed, index]))

    found = list(ordered_map(read, range(len(photos)), total=len(photos), progress=progress))
    names = [photo.name for photo, (crop, _) in zip(photos, found, strict=True) if crop is not None]
    return Corpus(
        [crop for crop, _ in found if crop is not None],
        np.unique(names, return_inverse=True)[1],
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
