"""Learn to align faces from the detector's boxes alone, with no landmark labels."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve

from subface.faces.geometry import Pixels, Shape
from subface.faces.shape import MEAN_SHAPE, mirrored, pose, pose_of, rigid
from subface.methods.gabor.align import CELLS, WINDOW, Aligner, advance, features_at
from subface.methods.gabor.pooling import pool
from subface.methods.training.hardship import relight, trim

_BATCH = 4
# Each round: how far shapes are disturbed, and how far around itself a landmark looks.
_ROUNDS = ((0.04, 0.3), (0.035, 0.2), (0.025, 0.15), (0.02, 0.12), (0.02, 0.12))
_STAGES = 5
_RIDGE = 2.0


def find_landmarks(crops: Sequence[Pixels], start: Shape, rng: np.random.Generator) -> Shape:
    """Landmarks (n, L) on which all the faces agree, from one starting shape.

    A regression that undoes known disturbances cannot learn each face's own error, which is noise
    to it. So on an undisturbed face it points to where the landmark lies on most others. A landmark
    sees only its surroundings, or it would learn that a turned head's nose belongs on the cheek.
    """
    pictures = [WINDOW.smooth(crop, start) for crop in crops]
    pictures += [np.ascontiguousarray(picture[:, ::-1]) for picture in pictures]
    width = crops[0].shape[1]
    shapes = np.tile(start, (len(crops), 1))
    for spread, reach in _ROUNDS:
        both = np.concatenate([shapes, mirrored(shapes, width)])
        disturbed = _disturb(both, rng, shift=spread, turn=spread, zoom=spread)
        stage = _regress(_features(pictures, disturbed), disturbed, both, reach)
        own, flipped = np.split(advance(both, _features(pictures, both), stage), 2)
        shapes = _regularise((own + mirrored(flipped, width)) / 2, start)
    return shapes


def train_aligner(crops: Sequence[Pixels], shapes: Shape, rng: np.random.Generator) -> Aligner:
    """A cascade that finds these landmarks from a poor start, in poor light and tight crops."""
    pictures, goals = [], []
    for picture, shape in variations(crops, shapes, rng, copies=4):
        pictures.append(WINDOW.smooth(picture, shape))
        goals.append(shape)
    truth = np.array(goals)
    severity = rng.uniform(0.3, 1.5, (len(truth), 1))
    current = rigid(truth)
    current += severity * (_disturb(current, rng, shift=0.06, turn=0.2, zoom=0.12) - current)
    stages = []
    for _ in range(_STAGES):
        features = _features(pictures, current)
        stages.append(_regress(features, current, truth))
        # A stage fits its own samples too well, so the next one is given some of the error back.
        current = _disturb(advance(current, features, stages[-1]), rng, 0.006, 0.01, 0.01)
    return Aligner(np.array(stages))


def variations(
    crops: Sequence[Pixels], shapes: Shape, rng: np.random.Generator, copies: int
) -> Iterator[tuple[Pixels, Shape]]:
    """Each face several times: mirrored in turn, and at random relit or trimmed."""
    for crop, landmarks in zip(crops, shapes, strict=True):
        for copy in range(copies):
            picture, shape = crop, landmarks
            if copy % 2:
                picture, shape = picture[:, ::-1], mirrored(shape, picture.shape[1])
            if rng.random() < 0.4:
                picture = relight(picture, pose_of(shape), rng)
            if rng.random() < 0.35:
                picture, corner = trim(picture, pose_of(shape), rng)
                shape = shape - corner
            yield picture, shape


def _features(pictures: list[NDArray[np.float32]], shapes: Shape) -> NDArray[np.float32]:
    batches = (slice(first, first + _BATCH) for first in range(0, len(shapes), _BATCH))
    return np.concatenate([features_at(pictures[batch], shapes[batch]) for batch in batches])


def _disturb(
    shapes: Shape, rng: np.random.Generator, shift: float, turn: float, zoom: float
) -> Shape:
    scale, centre = pose(shapes)
    a, b, c, d = rng.standard_normal((4, *scale.shape))
    moved = (shapes - centre) * np.exp(zoom * a + 1j * turn * b) + centre
    return np.asarray(moved + scale * shift * (c + 1j * d))


def _regress(
    features: NDArray[np.float32], current: Shape, truth: Shape, reach: float | None = None
) -> NDArray[np.float32]:
    """Ridge regression to the step home; with `reach`, from cells that near each landmark."""
    steps = ((truth - current) / pose(current)[0]).astype(np.complex64).view(np.float32)
    mean = features.mean(axis=0)
    centred = features - mean
    scatter, cross = centred.T @ centred, centred.T @ steps
    scatter += _RIDGE * np.trace(scatter) / len(mean) * np.eye(len(mean), dtype=np.float32)
    if reach is None:
        weights = solve(scatter, cross, assume_a="pos")
    else:
        x, y = pool(np.array([WINDOW.points.real, WINDOW.points.imag], np.float32), CELLS, 0.45)
        cells = np.resize(x + 1j * y, len(mean))
        weights = np.zeros_like(cross)
        for index, landmark in enumerate(MEAN_SHAPE):
            near = np.flatnonzero(abs(cells - landmark) < reach)
            own = np.ix_(near, 2 * index + np.arange(2))
            weights[own] = solve(scatter[np.ix_(near, near)], cross[own], assume_a="pos")
    return np.vstack([weights, steps.mean(axis=0) - mean @ weights]).astype(np.float32)


def _regularise(shapes: Shape, start: Shape, modes: int = 6) -> Shape:
    """Keep the main ways in which shapes differ, and stop the mean shape from drifting."""
    scale, shift = pose(shapes)
    offsets = ((shapes - shift) / scale - MEAN_SHAPE).view(np.float64)
    offsets -= offsets.mean(axis=0)
    axes = np.linalg.svd(offsets, full_matrices=False)[2][:modes]
    start_scale, start_shift = pose(start)
    scale, shift = scale * start_scale / scale.mean(), shift + start_shift - shift.mean()
    return np.asarray(shift + scale * (MEAN_SHAPE + (offsets @ axes.T @ axes).view(np.complex128)))
