"""From five landmarks to a pose, and to the picture that an ArcFace-style network expects."""

import numpy as np

from subface.faces.geometry import Pixels, Pose, Shape, resample

SIDE = 112
# ArcFace's places for the landmarks (Deng and others, 2019), about the middle of its 112 pixels.
_ACROSS = np.array([38.2946, 73.5318, 56.0252, 41.5493, 70.7299]) - (SIDE - 1) / 2
_DOWN = np.array([51.6963, 51.5014, 71.7366, 92.3655, 92.2041]) - (SIDE - 1) / 2
# ArcFace's pixels to a unit of the face frame, and where the picture's middle lies in that frame.
_PIXELS_PER_BOX, _MIDDLE = 102.0, -0.06j
MEAN_POINTS: Shape = (_ACROSS + 1j * _DOWN) / _PIXELS_PER_BOX + _MIDDLE
_MEAN_CENTRE = MEAN_POINTS.mean()


def pose_of(points: Shape) -> Pose:
    """The pose whose inverse carries the landmarks closest to their mean places."""
    centre = points.sum() / len(points)
    centred = points - centre
    scale = np.vdot(centred, centred) / np.vdot(centred, MEAN_POINTS)
    return Pose(complex(scale), complex(centre - scale * _MEAN_CENTRE))


def is_turned(points: Shape) -> bool:
    """Whether the head is turned so far aside that its nose is not between its eyes."""
    right_eye, left_eye, nose = (points / pose_of(points).scale).real[:3]
    return not right_eye < nose < left_eye


def aligned(picture: Pixels, points: Shape, size: tuple[int, int] = (SIDE, SIDE)) -> Pixels:
    """The face with its landmarks at ArcFace's places, in a picture of this (width, height).

    What the photo does not show is black. The streaks of a repeated edge look to SFace like a
    trait that two faces share, and raise the cosine of strangers by 0.09.
    """
    scale, shift = pose_of(points)
    step = scale / _PIXELS_PER_BOX * SIDE / size[1]
    return resample(picture, step, scale * _MIDDLE + shift, size, black=True)
