"""Points, poses, and pictures resampled about them.

A point is the complex number x + iy, with y downwards and pixel centres at whole numbers, so a
similarity transform is `scale * point + shift`. In the *face frame* a face's box is the unit
square about the origin, with the eyes level.
"""

from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from subface.files.photos import Photo
from subface.opencv import cv2

Box: TypeAlias = tuple[int, int, int, int]
Shape: TypeAlias = NDArray[np.complex128]
Points = TypeVar("Points", complex, Shape)
# Grey (rows, columns), or RGB (rows, columns, 3).
Pixels: TypeAlias = NDArray[np.uint8]

CROP_SIDE = 160
# A detected face's crop holds its box and half as much again, which leaves an aligner room.
_CROP_PER_BOX = 1.5
# A box this many pixels wide holds all the detail that a method uses; below it, decode again.
_DETAILED_BOX = 80
# OpenCV 4 warps no picture with a longer side, so only the part that is needed is passed to it.
_LONGEST_WARP = 32_766


def zoom_points(points: Points, zoom: float) -> Points:
    """The same places in a picture that is `zoom` times as large, whose corner stays put."""
    return (points + 0.5 + 0.5j) * zoom - 0.5 - 0.5j


def box_about(centre: complex, size: complex, picture: tuple[int, int]) -> Box:
    """The box whose width and height are the parts of `size`, cut to a (width, height) picture."""
    ends = centre + 0.5 + 0.5j + size * np.array([-0.5, 0.5])
    corners = np.clip(np.rint(np.column_stack([ends.real, ends.imag])), 0, picture)
    (x, y), (width, height) = corners[0], corners[1] - corners[0]
    return int(x), int(y), int(width), int(height)


class Pose(NamedTuple):
    """Where the face frame lies in a picture: the box's width and tilt, and its centre."""

    scale: complex
    shift: complex

    def zoomed(self, zoom: float) -> "Pose":
        """The same place in a picture that is `zoom` times as large."""
        return Pose(self.scale * zoom, zoom_points(self.shift, zoom))

    def covers(self, other: "Pose") -> bool:
        """Whether two poses are so close that they must be of one face."""
        return abs(self.shift - other.shift) <= 0.5 * max(abs(self.scale), abs(other.scale))

    def box(self, size: tuple[int, int]) -> Box:
        """The upright square about the pose, cut to a picture of this (width, height)."""
        return box_about(self.shift, abs(self.scale) * (1 + 1j), size)

    def cut_crop(self, picture: Pixels, *, black: bool = False) -> Pixels:
        """The upright crop about the pose, `CROP_SIDE` pixels a side."""
        step = _CROP_PER_BOX * self.scale / CROP_SIDE
        return resample(picture, step, self.shift, (CROP_SIDE, CROP_SIDE), black=black)

    def crop_of(self, photo: Photo, *, black: bool = False) -> Pixels:
        """The crop about a pose in the full-size photo, in its colours and in enough detail."""
        photo = photo.detailed(abs(self.scale) / _DETAILED_BOX)
        return self.zoomed(1 / photo.zoom).cut_crop(photo.pixels, black=black)

    def from_crop(self, points: Shape) -> Shape:
        """Where points of that crop lie in the picture."""
        return (points - CROP_POSE.shift) / CROP_POSE.scale * self.scale + self.shift


CROP_POSE = Pose(CROP_SIDE / _CROP_PER_BOX, (CROP_SIDE - 1) / 2 * (1 + 1j))


def shrunk_to_crop(picture: Pixels) -> Pixels:
    """The whole picture, at most `CROP_SIDE` pixels a side."""
    factor = CROP_SIDE / max(picture.shape[:2])
    if factor >= 1:
        return picture.copy()  # a caller may write the next photo into the same array
    size = [max(1, round(side * factor)) for side in picture.shape[1::-1]]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)


def affine(scale: complex, shift: complex) -> NDArray[np.float64]:
    """A similarity transform as OpenCV's matrix."""
    return np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])


def resample(
    picture: Pixels, step: complex, centre: complex, size: tuple[int, int], *, black: bool = False
) -> Pixels:
    """A (width, height) picture about `centre`, one `step` a pixel.

    Beyond the picture its edges repeat, unless `black` is asked for.
    """
    corner = centre - step * complex(size[0] - 1, size[1] - 1) / 2
    # Interpolation alone aliases when it skips pixels, and whole factors are quick to average.
    factor = max(1, min(int(abs(step) + 0.25), *picture.shape[:2]))
    if factor > 1 or max(picture.shape) > _LONGEST_WARP:
        reach = abs(step) * (np.hypot(*size) / 2 + 2)
        limits = np.array(picture.shape[1::-1]) // factor
        middle = np.array([centre.real, centre.imag])
        first = np.clip((middle - reach) // factor, 0, limits - 1).astype(int)
        last = np.clip((middle + reach) // factor + 1, first + 1, limits).astype(int)
        (left, top), (right, bottom) = first * factor, last * factor
        part, shrunk = picture[top:bottom, left:right], tuple(last - first)
        picture = np.asarray(cv2.resize(part, shrunk, interpolation=cv2.INTER_AREA), np.uint8)
        corner = (corner - complex(left, top) + 0.5 + 0.5j) / factor - 0.5 - 0.5j
        step /= factor
    matrix = affine(step, corner)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_CONSTANT if black else cv2.BORDER_REPLICATE
    warped = cv2.warpAffine(picture, matrix, size, flags=flags, borderMode=border)
    return np.asarray(warped, np.uint8)
