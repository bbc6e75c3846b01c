"""What news photos lack, simulated: harsh light, close crops, distance, a change of glasses."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape, affine
from subface.pipeline.shape import EYES, Window, pose_of

_HEAD = Window(96, 96, pixels_per_box=60)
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


def relight(crop: Pixels, shape: Shape, rng: np.random.Generator) -> Pixels:
    """The face under one lamp, with a little stray light and sensor noise."""
    scale, shift = pose_of(shape)
    to_crop = affine(scale / _HEAD.pixels_per_box, scale * _HEAD.points[0, 0] + shift)
    shading = _shading(int(rng.integers(_LIGHTS)))
    lamp = cv2.warpAffine(shading, to_crop, crop.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    stray = np.float32(np.exp(rng.uniform(np.log(0.02), np.log(0.4))))
    noise = np.float32(rng.uniform(0, 4)) * (rng.random(crop.shape, np.float32) - 0.5)
    return np.asarray(np.clip(crop * (lamp + stray) + noise + 0.5, 0, 255), np.uint8)


def trim(crop: Pixels, shape: Shape, rng: np.random.Generator) -> tuple[Pixels, Shape]:
    """The face cut close, with its landmarks in the smaller picture."""
    scale, shift = pose_of(shape)
    reach = rng.uniform((-0.5, -0.55, 0.29, 0.42), (-0.29, -0.22, 0.5, 0.65)) * abs(scale)
    edges = np.maximum(reach + np.tile([shift.real, shift.imag], 2), 0).astype(int)
    left, top, right, bottom = edges
    return crop[top:bottom, left:right], shape - complex(left, top)


def put_on_glasses(crop: Pixels, shape: Shape, rng: np.random.Generator) -> Pixels:
    """The face behind frames of a random shape, whose lenses are sometimes tinted."""
    left, right = shape[EYES]
    y, x = np.indices(crop.shape)
    # In eye distances from the bridge of the nose, with both sides folded onto one.
    place = (x + 1j * y - (left + right) / 2) / (right - left) - 1j * rng.uniform(0, 0.15)
    across, down = abs(place.real), place.imag
    wide, tall, squareness, thickness = rng.uniform((0.36, 0.2, 2, 0.012), (0.48, 0.42, 4, 0.04))
    radius = np.linalg.norm([(across - 0.1 - wide) / wide, down / tall], squareness, axis=0)
    beyond_rim = (radius - 1) * tall
    bar = np.where((radius > 1) & (across < 1.15), abs(down + tall / 2), np.inf)
    pixel = 1 / abs(right - left)
    frame = np.clip(0.5 + (thickness - np.minimum(abs(beyond_rim), bar)) / pixel, 0, 1)
    tint = rng.uniform(0.2, 0.7) if rng.random() < 0.15 else rng.uniform(0, 0.15)
    seen = crop * (1 - tint * np.clip(0.5 - beyond_rim / pixel, 0, 1))
    colour = np.median(crop[radius < 1.5]) * rng.choice([0.2, 0.4, 0.6, 1.4])
    return np.asarray(np.clip(seen + frame * (colour - seen), 0, 255), np.uint8)


def degrade(crop: Pixels, shape: Shape, rng: np.random.Generator) -> tuple[Pixels, Shape]:
    """The face under one hardship or several, with its landmarks."""
    chosen = rng.random(4) < (0.15, 0.3, 0.15, 0.25)
    chosen[rng.integers(4)] = True
    spectacled, relit, distant, trimmed = chosen
    if spectacled:
        crop = put_on_glasses(crop, shape, rng)
    if relit:
        crop = relight(crop, shape, rng)
    if distant:
        side = round(len(crop) * rng.uniform(0.25, 0.6))
        shape = (shape + 0.5 + 0.5j) * side / len(crop) - 0.5 - 0.5j
        crop = np.asarray(cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    return trim(crop, shape, rng) if trimmed else (crop, shape)
