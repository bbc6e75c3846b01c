"""One face: the crop that a gallery stores, and all that follows from the crop alone."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from subface.pipeline.model import face_model
from subface.pipeline.shape import MEAN_SHAPE, Pixels, Shape, Window, mirrored, resample, rigid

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
            starts = framings(self.crop) if self.cropped else CROP_START[None]
            shape, likeness = align(self.crop, starts)
            self._found.append(((shape + _in_the_mirror(self.crop, shape)) / 2, likeness))
        return self._found[0]

    @property
    def landmarks(self) -> Shape:
        """The points of `shape.MEAN_SHAPE` in the crop, as x + iy."""
        return self._alignment[0]

    @property
    def likeness(self) -> float:
        """The log odds that this is a face seen from the front."""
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


def framings(crop: Pixels) -> Shape:
    """Where the landmarks of a picture that is one face may lie, shape (n, L)."""
    height, width = crop.shape
    sizes, levels = _FRAMINGS.T[..., None]
    centres = (width - 1) / 2 + 1j * levels * height
    return np.asarray(MEAN_SHAPE * sizes * np.sqrt(height * width) + centres)


def align(crop: Pixels, starts: Shape) -> tuple[Shape, float]:
    """The most face-like landmarks that any of the starts leads to, and their likeness."""
    model = face_model()
    shapes, features = model.aligner.landmarks(crop, starts)
    likeness = model.face_space.likeness(features)
    best = likeness.argmax()
    return shapes[best], float(likeness[best])


def _in_the_mirror(crop: Pixels, shape: Shape) -> Shape:
    """A second opinion on the landmarks, whose errors partly cancel the first's."""
    width = crop.shape[1]
    found, _ = align(crop[:, ::-1], mirrored(rigid(shape), width)[None])
    return mirrored(found, width)
