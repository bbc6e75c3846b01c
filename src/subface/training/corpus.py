"""The faces and the clutter that a face model learns from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.pipeline.acquire import acquire
from subface.pipeline.cascade import candidates
from subface.pipeline.face import cut_crop
from subface.pipeline.folders import LabelledPhoto
from subface.pipeline.shape import Pixels


@dataclass(frozen=True)
class Corpus:
    """A crop and a person's number for each face, and crops that hold no face."""

    crops: list[Pixels]
    people: NDArray[np.intp]
    clutter: list[Pixels]


def read_corpus(photos: Iterable[LabelledPhoto], rng: np.random.Generator) -> Corpus:
    """Take from each photo the face that the cascade is surest of, near the middle."""
    crops, names, clutter = [], [], []
    for index, photo in enumerate(photos):
        grey = acquire(photo.path).grey
        side, middle = min(grey.shape), complex(*grey.shape[::-1]) / 2
        found = candidates(grey, max(side / 3.5, 20), tilts=(0.0,))
        central = [face for face in found if abs(face.shift - middle) < 0.35 * abs(face.scale)]
        if central:
            crops.append(cut_crop(grey, central[0].scale, central[0].shift))
            names.append(photo.name)
        # Upside down, whatever the cascade fires on is a mistake of the kind that it makes.
        grey = np.ascontiguousarray(grey[::-1])
        if index % 3 == 0:
            mistakes = candidates(grey, max(side / 8, 20), tilts=(0.0,))
            clutter += [cut_crop(grey, each.scale, each.shift) for each in mistakes]
        scale = side * rng.uniform(0.1, 0.5) * np.exp(1j * rng.uniform(-1.5, 1.5))
        clutter.append(cut_crop(grey, scale, middle + side * complex(*rng.uniform(-0.4, 0.4, 2))))
    return Corpus(crops, np.unique(names, return_inverse=True)[1], clutter)
