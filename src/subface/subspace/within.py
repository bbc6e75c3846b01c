"""The eigenvalues of the scatter within people, and cheap lower bounds that mostly spare them."""

import math
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from subface.subspace.blocks import slices
from subface.subspace.devices import Array
from subface.subspace.eigen import is_dense, top_eigenpairs
from subface.subspace.moments import mean_by_label

# With this many directions for each eigenvalue, Nystroem's bound is seldom off by half.
_DIRECTIONS_PER_VALUE = 3
# Up to this order, all the eigenvalues cost less than a bound.
_SMALL_ORDER = 64


class WithinScatter(NamedTuple):
    """The scatter W itself. Its sample directions Q are features from all over the row."""

    scatter: Array

    @property
    def size(self) -> int:
        return len(self.scatter)

    def matrix(self) -> Array:
        return self.scatter

    def columns(self, count: int) -> Array:
        """WQ, for up to `count` orthonormal directions."""
        return self.scatter[self._features(count)].T

    def core(self, count: int) -> Array:
        """Q'WQ."""
        some = self._features(count)
        return self.scatter[some].take(some, axis=1)

    def _features(self, count: int) -> Array:
        """By golden-ratio steps, so that the first of them lie furthest apart."""
        return np.argsort(np.arange(self.size) * 0.6180339887498949 % 1)[:count]


class WithinGram(NamedTuple):
    """As `WithinScatter`, from the rows' Gram matrix. Q holds differences within a person."""

    gram: Array
    labels: Array

    @property
    def size(self) -> int:
        return len(self.gram)

    def matrix(self) -> Array:
        """The Gram matrix of the rows less their own person's mean, which has W's eigenvalues."""
        return self._less_own_mean(self._less_own_mean(self.gram).T)

    def columns(self, count: int) -> Array:
        one, other = self._pairs(count)
        return self._less_own_mean((self.gram[one] - self.gram[other]).T * 0.5**0.5)

    def core(self, count: int) -> Array:
        one, other = self._pairs(count)
        steps = self.gram[one] - self.gram[other]
        return np.asarray((steps.take(one, axis=1) - steps.take(other, axis=1)) / 2)

    def _less_own_mean(self, rows: Array) -> Array:
        return np.asarray(rows - mean_by_label(rows, self.labels)[self.labels].reshape(rows.shape))

    def _pairs(self, count: int) -> tuple[Array, Array]:
        """Rows at one position in two images of one person, the most different first.

        No row is in two pairs.
        """
        order, height = np.argsort(self.labels, kind="stable"), self.size // len(self.labels)
        labels = self.labels[order]
        is_odd = (np.arange(len(labels)) - np.searchsorted(labels, labels)) % 2
        seconds = np.flatnonzero(is_odd)
        rows = np.arange(self.size).reshape(-1, height)
        one, other = rows[order[seconds - 1]].ravel(), rows[order[seconds]].ravel()
        squares = self.gram[one, one] + self.gram[other, other] - 2 * self.gram[one, other]
        best = np.argsort(-squares)[:count]
        return one[best], other[best]


Within: TypeAlias = WithinScatter | WithinGram


def surely_above(within: Within, bounds: Array) -> bool:
    """Whether a sample of directions proves that the largest eigenvalues pass falling `bounds`."""
    count, more = len(bounds), _DIRECTIONS_PER_VALUE * len(bounds)
    if within.size <= _SMALL_ORDER:
        return False
    # The eigenvalues of Q'WQ are at most those of W (Cauchy's interlacing).
    core = within.core(count)
    if _all_above(core, np.eye(count), bounds):
        return True
    # So are those of Nystroem's approximation, which are nearer: those of Q'WWQ relative to Q'WQ.
    if 2 * more > within.size:
        columns = within.columns(count)
        return _all_above(columns.T @ columns, core, bounds)
    # As many of them pass a bound as this matrix has positive ones (Sylvester's law of inertia).
    columns = within.columns(more)
    values = np.linalg.eigvalsh(columns.T @ columns - bounds[0] * within.core(more))
    return bool(values[-count] > 1e-13 * values[-1] > 0)


def _all_above(matrix: Array, unit: Array, bounds: Array) -> bool:
    """For each quarter of the bounds, a Cholesky factor tests the leading block up to its end."""
    with suppress(np.linalg.LinAlgError):
        for part in slices(len(bounds), math.ceil(len(bounds) / 4)):
            block = slice(part.stop), slice(part.stop)
            np.linalg.cholesky(matrix[block] - bounds[part.start] * unit[block])
        return True
    return False


def largest_eigenvalues(matrix: Array, count: int) -> Array:
    # Without the vectors, LAPACK takes a third of the time.
    if is_dense(len(matrix), 2 * count):
        return np.linalg.eigvalsh(matrix)[::-1][:count]
    return top_eigenpairs(matrix, count, 1e-6)[0]
