"""The default method's 13 landmarks, and pictures of a face resampled through them.

See `faces.geometry` for points, poses and the face frame.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import CROP_POSE, Pixels, Pose, Shape

# Model-labelled once, on the mean of the detector's boxes. Training carries them to each face.
_PAIRED = np.array(
    [
        0.182 - 0.099j,  # eye
        0.200 - 0.200j,  # brow
        0.150 + 0.295j,  # corner of the mouth
        0.370 + 0.020j,  # cheek's outline
        0.290 + 0.350j,  # jaw
    ]
)
_MIDDLE = np.array([-0.09j, 0.125j, 0.55j])  # bridge of the nose, its tip, chin
MEAN_SHAPE: Shape = np.concatenate([-_PAIRED.conj(), _PAIRED, _MIDDLE])
MIRRORED_ORDER = np.abs(MEAN_SHAPE[:, None] + MEAN_SHAPE.conj()).argmin(axis=1)
EYES = [0, len(_PAIRED)]
# Those that `Face.landmarks` gives, in the order of `LANDMARK_NAMES`.
NAMED_LANDMARKS = [*EYES, 2 * len(_PAIRED) + 1, 2, len(_PAIRED) + 2]
CROP_START: Shape = MEAN_SHAPE * CROP_POSE.scale + CROP_POSE.shift

# Eyes, nose and mouth are found more surely than the outline, so they decide the pose.
_WEIGHTS = np.array([2, 1, 1, 0.2, 0.2] * 2 + [1, 1, 0.2])
_WEIGHTS /= _WEIGHTS.sum()
_CENTRE = _WEIGHTS @ MEAN_SHAPE
_TO_SCALE = _WEIGHTS * (MEAN_SHAPE - _CENTRE).conj() / (_WEIGHTS @ abs(MEAN_SHAPE - _CENTRE) ** 2)
_TO_SHIFT = _WEIGHTS - _TO_SCALE * _CENTRE


def _pull(landmarks: NDArray[np.floating], places: NDArray[np.floating]) -> NDArray[np.float32]:
    """How far each of L landmarks drags n places along, by their distance on one axis: (L, n)."""
    return np.asarray(np.exp(-0.5 * ((landmarks[:, None] - places) / 0.22) ** 2), np.float32)


_TO_PULLS = np.linalg.inv(
    _pull(MEAN_SHAPE.real, MEAN_SHAPE.real) * _pull(MEAN_SHAPE.imag, MEAN_SHAPE.imag)
    + 0.02 * np.eye(len(MEAN_SHAPE))
)


def pose(shapes: Shape) -> tuple[Shape, Shape]:
    """The scale and shift, each (..., 1), that best carry the mean shape to shapes (..., L)."""
    return shapes @ _TO_SCALE[:, None], shapes @ _TO_SHIFT[:, None]


def pose_of(shape: Shape) -> Pose:
    """The `pose` of one shape (L,)."""
    scale, shift = pose(shape)
    return Pose(complex(scale[0]), complex(shift[0]))


def rigid(shapes: Shape) -> Shape:
    """The mean shape in the pose of each of these."""
    scale, shift = pose(shapes)
    return scale * MEAN_SHAPE + shift


def mirrored(shapes: Shape, width: int) -> Shape:
    """The landmarks of the same faces in pictures flipped left to right."""
    return (width - 1 - shapes.conj())[..., MIRRORED_ORDER]


@dataclass(frozen=True)
class Window:
    """A grid of pixels in the face frame, symmetric about the nose."""

    width: int
    height: int
    pixels_per_box: float
    centre_y: float = 0.0
    # 0 follows the pose alone; 1 bends the grid until every landmark is at its mean place.
    flexibility: float = 0.0

    @cached_property
    def points(self) -> Shape:
        """Each pixel's place in the face frame, shape (height, width)."""
        y, x = np.indices((self.height, self.width))
        centred = x - (self.width - 1) / 2 + 1j * (y - (self.height - 1) / 2)
        points: Shape = centred / self.pixels_per_box + 1j * self.centre_y
        return points

    @cached_property
    def _basis(self) -> NDArray[np.float32]:
        """For each pixel x, y, a one and each landmark's pull: (3 + L, pixels)."""
        x, y = self.points.real.astype(np.float32), self.points.imag.astype(np.float32)
        pulls = _pull(MEAN_SHAPE.imag, y[:, 0])[..., None] * _pull(MEAN_SHAPE.real, x[0])[:, None]
        return np.concatenate([[x, y, np.ones_like(x)], pulls]).reshape(-1, x.size)

    def places(self, shape: Shape) -> NDArray[np.float32]:
        """Where each pixel lies in a picture with these landmarks: x and y, (2, height, width).

        That is the pose, plus a smooth spread of what the pose leaves over at each landmark.
        """
        scale, shift = pose_of(shape)
        bends = self.flexibility * _TO_PULLS @ (shape - scale * MEAN_SHAPE - shift)
        amounts = np.concatenate([[scale, 1j * scale, shift], bends])
        places = np.array([amounts.real, amounts.imag], np.float32) @ self._basis
        return places.reshape(2, self.height, self.width)

    def smooth(self, picture: Pixels, shape: Shape) -> NDArray[np.float32]:
        """Blur a picture just enough that `cut` does not alias."""
        shrink = abs(pose_of(shape)[0]) / self.pixels_per_box
        sigma = 0.45 * np.sqrt(max(shrink**2 - 1, 0.01))
        return np.asarray(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), sigma), np.float32)

    def cut(self, smoothed: NDArray[np.float32], shape: Shape) -> NDArray[np.float32]:
        """The window's pixels, shape (height, width)."""
        x, y = self.places(shape)
        patch = cv2.remap(smoothed, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(patch, np.float32)
