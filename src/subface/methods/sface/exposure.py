"""Lift a face out of shadow. Both networks learned from well-lit photos, and fail in dark ones."""

import math

import cv2
import numpy as np

from subface.faces.geometry import Pixels
from subface.files.pixels import to_grey

# A face is brightened until its highlights and its median reach these levels, and never darkened.
_HIGHLIGHTS, _MEDIAN = 180, 95
# A steeper curve or a greater gain would show mostly noise.
_LEAST_GAMMA, _MOST_GAIN = 0.3, 40
# Below this median much of a face is lost in shadow.
_SHADOW = 40
_LEVELS = np.arange(256) / 255


def brightened(picture: Pixels) -> Pixels:
    """The picture under a gain and a gamma chosen for its middle; itself if that is well lit."""
    median, highlights = _levels(picture)
    if median >= _MEDIAN and highlights >= _HIGHLIGHTS:
        return picture
    gain = min(max(_HIGHLIGHTS / highlights, 1), _MOST_GAIN)
    gamma = max(math.log(_MEDIAN / 255) / math.log(min(gain * median, _MEDIAN) / 255), _LEAST_GAMMA)
    curve = np.rint(255 * np.minimum(gain * _LEVELS, 1) ** gamma).astype(np.uint8)
    return np.asarray(cv2.LUT(picture, curve), np.uint8)


def is_in_shadow(picture: Pixels) -> bool:
    """Whether the middle of the picture is mostly dark."""
    return _levels(picture)[0] < _SHADOW


def _levels(picture: Pixels) -> tuple[int, int]:
    """The median and the 99th percentile of the picture's middle, both at least 1."""
    rows, columns = picture.shape[:2]
    skip = max(rows, columns) // 64 + 1
    middle = picture[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    counts = np.cumsum(np.bincount(to_grey(np.ascontiguousarray(middle[::skip, ::skip])).ravel()))
    median, highlights = np.searchsorted(counts, [0.5 * counts[-1], 0.99 * counts[-1]]).tolist()
    return max(median, 1), max(highlights, 1)
