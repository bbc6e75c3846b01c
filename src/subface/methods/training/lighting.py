"""Harsh light on a face, from a rough model of the head's depth."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pose, affine
from subface.faces.shape import Window

_HEAD = Window(96, 96, pixels_per_box=60)
# Casting shadows is slow, so lamps come from a fixed set that is worked out once.
_LIGHTS = 300


def _depth() -> NDArray[np.float64]:
    """Height towards the camera in box widths: an ellipsoid with a nose, brows, eyes and lips."""
    x, y = abs(_HEAD.points.real), _HEAD.points.imag

    def bump(at_x: float, at_y: float, wide: float, tall: float) -> NDArray[np.float64]:
        return np.asarray(np.exp(-0.5 * (((x - at_x) / wide) ** 2 + ((y - at_y) / tall) ** 2)))

    depth = 0.36 * np.sqrt(np.maximum(1 - (x / 0.43) ** 2.3 - (abs(y + 0.04) / 0.66) ** 3, 0))
    depth += 0.09 * bump(0, 0.10, 0.05, 0.045) + 0.06 * bump(0, 0.0, 0.035, 0.08)
    depth += 0.015 * bump(0.18, -0.2, 0.12, 0.035) - 0.045 * bump(0.16, -0.1, 0.08, 0.05)
    depth += 0.03 * bump(0, 0.27, 0.1, 0.05) + 0.02 * bump(0.22, 0.06, 0.08, 0.07)
    return np.asarray(depth + 0.03 * bump(0, 0.45, 0.1, 0.05))


@cache
def _shading(light: int) -> NDArray[np.float32]:
    """Lambert's law with cast shadows, under one of a fixed set of lamps."""
    rng = np.random.default_rng(light)
    azimuth, elevation = np.radians(rng.uniform((-110, -40), (110, 70)))
    x, y = np.sin(azimuth) * np.cos(elevation), -np.sin(elevation)
    z = np.cos(azimuth) * np.cos(elevation)
    depth = _depth() * _HEAD.pixels_per_box * rng.uniform(0.8, 1.2)
    down, across = np.gradient(depth)
    lit = np.maximum(z - x * across - y * down, 0) / np.sqrt(1 + across**2 + down**2)
    for distance in range(2, 40):
        shift = np.array([[1, 0, -x * distance], [0, 1, -y * distance]])
        lit[cv2.warpAffine(depth, shift, depth.shape) > depth + z * distance + 0.3] = 0
    lit = cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.5, 1.5))
    return np.asarray(lit, np.float32)


def lamp_light(size: tuple[int, int], pose: Pose, rng: np.random.Generator) -> NDArray[np.float32]:
    """What one lamp and a little stray light multiply a picture of this (width, height) by."""
    scale, shift = pose
    to_crop = affine(scale / _HEAD.pixels_per_box, scale * _HEAD.points[0, 0] + shift)
    shading = _shading(int(rng.integers(_LIGHTS)))
    lamp = cv2.warpAffine(shading, to_crop, size, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(lamp + np.exp(rng.uniform(np.log(0.02), np.log(0.4))), np.float32)
