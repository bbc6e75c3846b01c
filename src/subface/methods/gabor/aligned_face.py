"""A face with the default method's landmarks, which are found when they are first needed."""

from dataclasses import dataclass, field, replace

import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pixels, Pose, Shape
from subface.faces.shape import (
    CROP_START,
    MEAN_SHAPE,
    NAMED_LANDMARKS,
    Window,
    mirrored,
    pose_of,
    rigid,
)
from subface.methods.gabor.align import WINDOW, Aligner
from subface.methods.gabor.model import ShapeModel

# People crop faces from head and shoulders down to brows and lips. For each framing: the box's
# width against the picture's mean side, and how far down the picture its centre lies.
_FRAMINGS = np.array([(0.91, 0.54), (1.2, 0.45), (1.55, 0.37), (0.66, 0.5), (0.48, 0.5)])
CLOSE_FRAMING = 2
# A model takes its frame from the scanner's boxes. On the training photos those are a little
# smaller and higher than the frame in which `MEAN_SHAPE` lies on the eyes, nose and mouth.
_AS_LABELLED = Pose(1.03, 0.005j)
_PORTRAIT = Window(64, 80, pixels_per_box=64, centre_y=0.03)


@dataclass(frozen=True, eq=False)
class AlignedFace(Face):
    """A face as one model sees it. Its shape follows from the crop alone."""

    model: ShapeModel = field(kw_only=True, repr=False)
    _found: list[tuple[Shape, float]] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, face: Face, model: ShapeModel) -> "AlignedFace":
        """Any face, whoever found it; its alignment is kept if this model made it."""
        if isinstance(face, cls) and face.model is model:
            return face
        return cls(face.box, face.crop, face.cropped, face.pose, None, face.confidence, model=model)

    def with_confidence(self, confidence: float) -> "AlignedFace":
        """A copy that keeps the alignment."""
        copy = replace(self, confidence=confidence)
        copy._found.extend(self._found)
        return copy

    def __reduce__(self) -> tuple[type[Face], tuple[object, ...]]:
        """A face that is sent to another process leaves its model, of many megabytes, behind."""
        points = self._landmarks_in_crop()
        return Face, (self.box, self.crop, self.cropped, self.pose, points, self.confidence)

    @property
    def _alignment(self) -> tuple[Shape, float]:
        # In Python 3.11 a cached_property holds one lock for all faces, which stalls other threads.
        if not self._found:
            grey = self.grey
            start, likeness = (CROP_START, np.inf)
            if self.cropped:
                start, likeness = best_framing(self.model, grey)
            self._found.append((_both_ways(self.model.aligner, grey, rigid(start)), likeness))
        return self._found[0]

    @property
    def shape(self) -> Shape:
        """The points of `shape.MEAN_SHAPE` in the crop, as x + iy."""
        return self._alignment[0]

    @property
    def likeness(self) -> float:
        """The log odds that this is a face seen from the front; a detected one is beyond doubt."""
        return self._alignment[1]

    @property
    def aligned(self) -> Pixels:
        """The face upright and at a standard size, shape (80, 64)."""
        patch = _PORTRAIT.cut(_PORTRAIT.smooth(self.grey, self.shape), self.shape)
        return np.rint(patch).astype(np.uint8)

    def _landmarks_in_crop(self) -> Shape:
        scale, shift = pose_of(self.shape)
        in_frame = (self.shape[NAMED_LANDMARKS] - shift) / scale
        return (in_frame * _AS_LABELLED.scale + _AS_LABELLED.shift) * scale + shift


def framings(crop: Pixels) -> Shape:
    """Where the landmarks of a picture that is one face may lie, shape (n, L)."""
    height, width = crop.shape
    sizes, levels = _FRAMINGS.T[..., None]
    centres = (width - 1) / 2 + 1j * levels * height
    return np.asarray(MEAN_SHAPE * sizes * np.sqrt(height * width) + centres)


def best_framing(model: ShapeModel, crop: Pixels) -> tuple[Shape, float]:
    """The most face-like landmarks that any of the framings leads to, and their likeness."""
    shapes, features = model.aligner.landmarks(crop, framings(crop))
    likeness = model.face_space.likeness(features)
    best = likeness.argmax()
    return shapes[best], float(likeness[best])


def _both_ways(aligner: Aligner, crop: Pixels, start: Shape) -> Shape:
    """The mean of the landmarks in a crop and in its mirror image, whose errors partly cancel."""
    smoothed, width = WINDOW.smooth(crop, start), crop.shape[1]
    pictures = [smoothed, np.ascontiguousarray(smoothed[:, ::-1])]
    starts = np.stack([start, mirrored(start, width)])
    own, flipped = aligner.follow(pictures, starts)
    return np.asarray((own + mirrored(flipped, width)) / 2)
