"""Whether a face has enough detail to be told from others, whatever took the rest away."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.face import Face

# The middle of the face is measured at this size, where an eye is about 12 pixels wide.
_SIDE = 40
# Blurring a picture from the first of these widths to the second flattens only the sharp edges.
_FINE, _COARSE = 1.0, 3.5
# It costs the slopes of a typical face a factor of 6 in energy, and those of 99% of the training
# faces more than the second value. At the first, strangers often match.
_SHARPNESS = (2.3, 3.1)
# A shaken camera wipes out fine detail in one direction only, and shaken strangers look alike.
# Gabor filters of so many cycles across the face, give or take the second figure, measure it.
_CYCLES, _BANDWIDTH, _DIRECTIONS = 10, 1.5, 8
# The logarithm of the strongest direction's energy over the weakest's. Few sharp faces pass the
# first value, and most that are shaken by an eye's width pass the second.
_SMEAR = (3.0, 4.0)


def lack_of_detail(face: Face) -> float:
    """From 0 for a face whose features show, to 1 for a mere blur."""
    # A detected face's crop has a margin, and a ready-made one has little.
    grey, margin = face.grey, 1 / 8 if face.cropped else 1 / 4
    top, left = (int(side * margin) for side in grey.shape)
    middle = grey[top : len(grey) - top, left : grey.shape[1] - left].astype(np.float32)
    small = cv2.resize(middle, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    blurred = np.interp(min(_sharpness(small), _sharpness(small.T)), _SHARPNESS, (1, 0))
    return float(max(blurred, np.interp(_smear(small), _SMEAR, (0, 1))))


def _sharpness(picture: NDArray[Any]) -> float:
    """Along the rows, at any contrast."""
    blurred = (
        cv2.GaussianBlur(picture, (0, 0), across, sigmaY=_FINE) for across in (_FINE, _COARSE)
    )
    fine, coarse = (float(np.diff(each).var()) for each in blurred)
    return fine / (coarse + 1e-6)


def _smear(picture: NDArray[Any]) -> float:
    window, filters = _gabor_filters()
    power = np.abs(np.fft.fft2(window * (picture - picture.mean()))) ** 2
    return float(np.ptp(np.log(filters @ power.ravel() + 1e-6)))


@cache
def _gabor_filters() -> tuple[NDArray[Any], NDArray[Any]]:
    """A window that fades a picture's edges, and each direction's weights for its spectrum."""
    fade, cycles = np.sqrt(np.hanning(_SIDE)), np.fft.fftfreq(_SIDE, 1 / _SIDE)
    frequencies = (cycles + 1j * cycles[:, None]).ravel()
    centres = _CYCLES * np.exp(1j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    distances = np.abs(frequencies - centres[:, None]) / _BANDWIDTH
    return np.outer(fade, fade), np.exp(-(distances**2) / 2)
