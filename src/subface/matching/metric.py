"""A gallery's own metric, which discounts what confuses its people."""

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import Rows
from subface.matching.vectors import Floats, unit

# How hard to discount each direction in which one person's photos differ, each person's own
# direction when scoring another, and the direction that everybody shares. These gave the best
# rank-1 in benchmarks.accuracy, for vectors of the size given. A shorter one has fewer directions
# to spare, so its weights are lower in proportion.
_WITHIN, _BETWEEN, _SHARED, _FOR_SIZE = 4.0, 0.8, 2.0, 1021


class Metric:
    """The inverse of I + B'B, where the rows of B are the directions to discount.

    It learns from unit `faces` (m, d), each one's row in `people`, and those people's `means`, and
    reads only the people marked in `kept`.
    """

    def __init__(self, faces: Floats, people: Rows, means: Floats, kept: NDArray[np.bool_]) -> None:
        repeated = kept & (np.bincount(people) > 1)
        within = (faces - means[people])[repeated[people]]
        between = unit(means[kept])
        shared = between.sum(axis=0, keepdims=True) / np.sqrt(len(between))
        parts = _WITHIN**0.5 * within, _BETWEEN**0.5 * between, _SHARED**0.5 * shared
        nuisance = np.concatenate(parts, dtype=np.float32) * (faces.shape[1] / _FOR_SIZE) ** 0.5
        count, size = nuisance.shape
        self._nuisance = nuisance
        # Woodbury's identity turns the problem into the smaller of two.
        if count <= size:
            identity = np.eye(count, dtype=np.float32)
            self._solved = np.linalg.inv(nuisance @ nuisance.T + identity) @ nuisance
        else:
            identity = np.eye(size, dtype=np.float32)
            self._solved = nuisance @ np.linalg.inv(nuisance.T @ nuisance + identity)

    def apply(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - vectors @ self._nuisance.T @ self._solved)
