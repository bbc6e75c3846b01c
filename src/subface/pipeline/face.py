"""One face: the crop that a gallery stores, and all that follows from the crop alone."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from subface.pipeline.align import WINDOW
from subface.pipeline.model import face_model
from subface.pipeline.shape import (
    MEAN_SHAPE,
    Pixels,
    Shape,
    Window,
    mirrored,
    pose_of,
    resample,
    rigid,
)

Box = tuple[int, int, int, int]

CROP_SIDE = 160
# A detected face's crop holds its box and half as much again.
CROP_START: Shape = MEAN_SHAPE * CROP_SIDE / 1.5 + (CROP_SIDE - 1) / 2 * (1 + 1j)
# People crop faces from head and shoulders down to brows and lips. For each framing: the box's
# width against the picture's mean side, and how far down the picture its centre lies.
_FRAMINGS = np.array([(0.91, 0.54), (1.2, 0.45), (1.55, 0.37), (0.66, 0.5), (0.48, 0.5)])
HEAD_FRAMING, CLOSE_FRAMING = 0, 2
_PORTRAIT = Window(64, 80, pixels_per_box=64, centre_y=0.03)


@dataclass(frozen=True, eq=False)
class Face:
    """`box` is (x, y, width, height) in the upright photo; `cropped` says it is the whole photo."""

    box: Box
    crop: Pixels
    cropped: bool
    _found: list[tuple[Shape, float]] = field(default_factory=list, init=False, repr=False)

    @property
    def _alignment(self) -> tuple[Shape, float]:
        # In Python 3.11 a cached_property holds one lock for all faces, which stalls other threads.
        if not self._found:
            start, likeness = (CROP_START, np.inf)
            if self.cropped:
                start, likeness = best_framing(self.crop)
            self._found.append((_both_ways(self.crop, rigid(start)), likeness))
        return self._found[0]

    @property
    def landmarks(self) -> Shape:
        """The points of `shape.MEAN_SHAPE` in the crop, as x + iy."""
        return self._alignment[0]

    @property
    def likeness(self) -> float:
        """The log odds that this is a face seen from the front; a detected one is beyond doubt."""
        return self._alignment[1]

    @property
    def aligned(self) -> Pixels:
        """The face upright and at a standard size, shape (80, 64)."""
        patch = _PORTRAIT.cut(_PORTRAIT.smooth(self.crop, self.landmarks), self.landmarks)
        return np.rint(patch).astype(np.uint8)

    def pixels(self, size: tuple[int, int]) -> Pixels:
        """The face at (width, height): aligned if it was detected, only resized if cropped."""
        picture = self.crop if self.cropped else self.aligned
        return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def cut_crop(grey: Pixels, scale: complex, shift: complex) -> Pixels:
    """The upright crop about a pose."""
    return resample(grey, 1.5 * scale / CROP_SIDE, shift, (CROP_SIDE, CROP_SIDE))


def in_photo(points: Shape, scale: complex, shift: complex) -> Shape:
    """Where points of the crop that was cut about this pose lie in the photo."""
    crop_scale, crop_shift = pose_of(CROP_START)
    return (points - crop_shift) / crop_scale * scale + shift


def framings(crop: Pixels) -> Shape:
    """Where the landmarks of a picture that is one face may lie, shape (n, L)."""
    height, width = crop.shape
    sizes, levels = _FRAMINGS.T[..., None]
    centres = (width - 1) / 2 + 1j * levels * height
    return np.asarray(MEAN_SHAPE * sizes * np.sqrt(height * width) + centres)


def best_framing(crop: Pixels) -> tuple[Shape, float]:
    """The most face-like landmarks that any of the framings leads to, and their likeness."""
    model = face_model()
    shapes, features = model.aligner.landmarks(crop, framings(crop))
    likeness = model.face_space.likeness(features)
    best = likeness.argmax()
    return shapes[best], float(likeness[best])


def _both_ways(crop: Pixels, start: Shape) -> Shape:
    """The mean of the landmarks in a crop and in its mirror image, whose errors partly cancel."""
    smoothed, width = WINDOW.smooth(crop, start), crop.shape[1]
    pictures = [smoothed, np.ascontiguousarray(smoothed[:, ::-1])]
    starts = np.stack([start, mirrored(start, width)])
    own, flipped = face_model().aligner.follow(pictures, starts)
    return np.asarray((own + mirrored(flipped, width)) / 2)
