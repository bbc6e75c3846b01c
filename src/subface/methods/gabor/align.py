"""Step 3, align: move landmarks onto a face by a cascade of ridge regressions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape
from subface.faces.shape import Window, pose
from subface.methods.gabor.pooling import pool

# From the brows to the chin, and no wider than the cheeks, so that hair and scenery stay out.
WINDOW = Window(60, 68, pixels_per_box=64, centre_y=0.1, flexibility=1.0)
# Cells of four pixels. Each is a Gaussian of this many cells, which just meets its neighbours.
CELLS, _CELL_SIGMA = (17, 15), 0.45
# Light is judged over about an eye's width, and contrast a little farther: sigmas in pixels.
_LIGHT_SIGMA, _CONTRAST_SIGMA = 4.0, 6.0
# Changes in log brightness below these are a sensor's noise, which must not be amplified.
_SLOPE_NOISE, _DETAIL_NOISE = np.float32(0.003), np.float32(0.02)
# The cosine of 45 degrees: an edge's vote for one direction fades to nothing at the next.
_NEXT_DIRECTION = np.float32(0.7)
# Brings brightness to about the spread of the edges, since one ridge serves both.
_BRIGHTNESS_WEIGHT = np.float32(0.3)
_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)


def edge_features(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    """Edges in eight directions and local brightness, at any contrast: (n, 9 * cells)."""
    count, size = len(patches), (WINDOW.height, WINDOW.width)
    levels = np.log1p(patches)
    slopes = np.zeros((count, 2, *size), np.float32)
    slopes[:, 0, :, 1:-1] = levels[:, :, 2:] - levels[:, :, :-2]
    slopes[:, 1, 1:-1] = levels[:, 2:] - levels[:, :-2]
    strength = np.sqrt(np.square(slopes[:, 0]) + np.square(slopes[:, 1]))
    # Evening out the strength keeps a shadow's edge from drowning the faint ones beside it.
    evened = 1 / (strength + np.float32(0.5) * pool(strength, size, _LIGHT_SIGMA) + _SLOPE_NOISE)
    slopes *= evened[:, None]
    strength *= evened
    edges = (_DIRECTIONS @ slopes.reshape(count, 2, -1)).reshape(count, -1, *size)
    edges -= _NEXT_DIRECTION * strength[:, None]
    cells = pool(np.maximum(edges, 0, out=edges), CELLS, _CELL_SIGMA)
    detail = levels - pool(levels, size, _LIGHT_SIGMA)
    detail /= np.sqrt(pool(np.square(detail), size, _CONTRAST_SIGMA)) + _DETAIL_NOISE
    brightness = _BRIGHTNESS_WEIGHT * pool(detail[:, None], CELLS, _CELL_SIGMA)
    return np.concatenate([np.sqrt(cells), brightness], axis=1).reshape(count, -1)


def features_at(smoothed: list[NDArray[np.float32]], shapes: Shape) -> NDArray[np.float32]:
    """The edge features of each picture, seen through its landmarks."""
    pairs = zip(smoothed, shapes, strict=True)
    return edge_features(np.stack([WINDOW.cut(picture, shape) for picture, shape in pairs]))


def advance(shapes: Shape, features: NDArray[np.float32], stage: NDArray[np.float32]) -> Shape:
    """Apply one regression, (features + 1, 2 L), whose steps are in each face's own frame."""
    steps = (features @ stage[:-1] + stage[-1]).view(np.complex64)
    return np.asarray(shapes + pose(shapes)[0] * steps)


@dataclass(frozen=True)
class Aligner:
    """The regressions, shape (stages, features + 1, 2 L)."""

    stages: NDArray[np.float32]

    def landmarks(self, picture: Pixels, starts: Shape) -> tuple[Shape, NDArray[np.float32]]:
        """Where each of the starting shapes (n, L) ends, and the edge features there."""
        smoothed = [WINDOW.smooth(picture, start) for start in starts]
        shapes = self.follow(smoothed, starts)
        return shapes, features_at(smoothed, shapes)

    def follow(
        self, smoothed: list[NDArray[np.float32]], shapes: Shape, part: slice = slice(None)
    ) -> Shape:
        """Run the stages, or a part of them, from one shape in each picture."""
        for stage in self.stages[part]:
            shapes = advance(shapes, features_at(smoothed, shapes), stage)
        return shapes


@dataclass(frozen=True)
class FaceSpace:
    """Turk and Pentland's test of whether an aligned patch is a face, on its edge features.

    A flat or noisy patch lies close to any subspace through the mean, so the distance from face
    space is weighed together with the features themselves.
    """

    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    weights: NDArray[np.float32]

    def evidence(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """Centred features, the squared distance from face space, and a one: (n, features + 2)."""
        centred = features - self.mean
        distance = np.square(centred).sum(axis=1) - np.square(centred @ self.axes).sum(axis=1)
        return np.column_stack([centred, distance, np.ones_like(distance)])

    def likeness(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """The log odds that each patch is a face and not clutter, shape (n,)."""
        return self.evidence(features) @ self.weights
