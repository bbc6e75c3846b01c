"""Places that may hold a face, upright or tilted by up to 45 degrees.

Linear templates sift every window of the photo's pyramid, and a quadratic function the one in a
hundred that is left. A kernel machine judges the rest, and tells where in each the face lies.
`tools.train_scanner` learns all three.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from subface.datafiles.archive import read_arrays
from subface.faces.geometry import Pixels, Pose, Shape
from subface.matching.vectors import Floats
from subface.methods.gabor.pyramid import BOX, Level, levels
from subface.subspace import Kernel, KernelColumns

SHIPPED = Path(__file__).with_name("scanner.npz")
# Faces were trained towards 1 and clutter towards -1. Below this, face space confirms next to none.
_LEAST_SCORE = -0.6
# Windows judged at a time, so that their kernel values stay in the processor's cache.
_BLOCK = 256
# Windows are of one face if their sizes differ by less than this logarithm, and their centres by
# less than this share of its width.
_SAME_SIZE, _SAME_PLACE = 0.4, 0.25


class Proposal(NamedTuple):
    """A place, and its score: above 0 for most faces, and higher the more windows agree."""

    pose: Pose
    score: float


@dataclass(frozen=True)
class Sieve:
    """A linear template (t, FEATURES) for each of t tilts, and the products that they must pass."""

    templates: Floats
    cuts: Floats

    def survivors(self, level: Level) -> tuple[NDArray[np.intp], ...]:
        """The rows and columns of the windows that pass any template."""
        passed = (level.correlate(self.templates) > self.cuts[:, None, None]).any(axis=0)
        return np.unravel_index(np.flatnonzero(passed), passed.shape)


@dataclass(frozen=True)
class KernelMachine:
    """An RBF machine with m `centres` (m, d), in the subspace of `axes` (FEATURES, d).

    `weights` (m, 5) and `offsets` (5,) give a window's score and its face's pose: the logarithm of
    its size against `BOX`, its tilt in radians, and its shift across and down in boxes.
    `gate` (2 d + 1,) weighs a point's coordinates, their squares and a one.
    """

    axes: Floats
    centres: Floats
    weights: Floats
    offsets: Floats
    gate: Floats

    def __call__(self, features: Floats) -> Floats:
        """Windows (n, FEATURES) -> (n, 5). Those that the gate stops score -1."""
        points = features @ self.axes
        passed = with_squares(points) @ self.gate[:-1] + self.gate[-1] > 0
        verdicts = np.full((len(points), len(self.offsets)), -1, np.float32)
        verdicts[passed] = self.kernel(points[passed]) @ self.weights + self.offsets
        return verdicts

    def kernel(self, points: Floats) -> Floats:
        """Points of the subspace (n, d) against the centres: (n, m)."""
        return np.asarray(self._columns(points))

    @cached_property
    def _columns(self) -> KernelColumns:
        return KernelColumns(Kernel("rbf", gamma=1.0), self.centres, np.float32)


def with_squares(points: Floats) -> Floats:
    """Points (n, d) as the gate sees them: (n, 2 d)."""
    return np.hstack([points, np.square(points)])


@dataclass(frozen=True)
class Scanner:
    """All the stages."""

    sieve: Sieve
    machine: KernelMachine

    def proposals(self, grey: Pixels, min_face: float) -> list[Proposal]:
        """Every place that may hold a face of `min_face` pixels or more, the likeliest first."""
        hits = [self._hits(*block) for block in self._sifted(grey, min_face)]
        scores, scales, shifts = np.concatenate([np.empty((3, 0), complex), *hits], axis=1)
        return sorted(_grouped(scores.real, scales, shifts), key=lambda place: -place.score)

    def _sifted(self, grey: Pixels, min_face: float) -> Iterator[list[NDArray[Any]]]:
        """The features, boxes' widths and centres of the windows that pass, a block at a time."""
        waiting = []
        for level in levels(grey, min_face):
            rows, columns = self.sieve.survivors(level)
            for first in range(0, len(rows), _BLOCK):
                places = rows[first : first + _BLOCK], columns[first : first + _BLOCK]
                boxes = np.full(len(places[0]), BOX * level.side)
                waiting.append((level.windows(*places), boxes, level.centres(*places)))
                if sum(len(part[1]) for part in waiting) >= _BLOCK:
                    yield [np.concatenate(parts) for parts in zip(*waiting, strict=True)]
                    waiting = []
        if waiting:
            yield [np.concatenate(parts) for parts in zip(*waiting, strict=True)]

    def _hits(self, features: Floats, boxes: Floats, centres: Shape) -> Shape:
        """The scores, scales and shifts of the windows that the machine passes too: (3, n)."""
        score, growth, tilt, across, down = self.machine(features).T
        scales, shifts = boxes * np.exp(growth + 1j * tilt), centres + boxes * (across + 1j * down)
        return np.asarray(np.array([score, scales, shifts])[:, score > _LEAST_SCORE])


@cache
def shipped_scanner() -> Scanner:
    """The scanner that comes with subface. It serves every face model."""
    arrays, _ = read_arrays(SHIPPED)
    sieve = Sieve(*(arrays[field.name] for field in fields(Sieve)))
    return Scanner(sieve, KernelMachine(*(arrays[field.name] for field in fields(KernelMachine))))


def _grouped(scores: NDArray[np.float64], scales: Shape, shifts: Shape) -> Iterator[Proposal]:
    """The best window with its neighbours as one proposal, then the same for those left."""
    logarithms = np.log(scales)
    while len(scores):
        best = scores.argmax()
        near = abs(logarithms.real - logarithms[best].real) < _SAME_SIZE
        near &= abs(shifts - shifts[best]) < _SAME_PLACE * np.exp(logarithms[best].real)
        score = np.logaddexp.reduce(scores[near])
        shares = np.exp(scores[near] - score)
        pose = Pose(complex(np.exp(shares @ logarithms[near])), complex(shares @ shifts[near]))
        yield Proposal(pose, float(score))
        scores, logarithms, shifts = scores[~near], logarithms[~near], shifts[~near]
