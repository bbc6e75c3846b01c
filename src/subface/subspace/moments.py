"""Means and scatter of explicit features, summed over blocks of rows in one pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from subface.subspace.blocks import Array, as_rows, block_rows, spread_rows, sum_blocks
from subface.subspace.memory import require_room
from subface.subspace.problem import Problem


@dataclass(frozen=True)
class Moments:
    means: Array
    """One mean per row position, shape (positions, d)."""
    scatter: Array
    """The total scatter about `means`, shape (d, d)."""
    between: Array | None
    """With labels, a factor B (people * h, d) of the between-person scatter B'B."""

    def mapped(self, matrix: Array) -> "Moments":
        """The moments of the features f @ matrix."""
        between = None if self.between is None else self.between @ matrix
        return Moments(self.means @ matrix, matrix.T @ self.scatter @ matrix, between)


def moments(problem: Problem, features: Callable[[Array], Array], size: int) -> Moments:
    """The moments of `features`, a function from rows (n, w) to (n, size)."""
    labels, positions = problem.labels, problem.positions
    counts = np.array([problem.n_rows // positions]) if labels is None else np.bincount(labels)
    require_room(
        size * (6 * size + 4 * len(counts) * positions),
        f"The scatter matrix of {size:,} features",
        "Use smaller images, or solver='auto'.",
    )
    # Summing about a rough mean keeps the digits that subtracting the true mean later would cancel.
    origin = features(spread_rows(problem.images, 32)).mean(axis=0)

    def add(totals: list[Array], block: Array, first: int) -> None:
        moved = features(as_rows(block)) - origin
        totals[0] += moved.T @ moved
        if labels is None:
            totals[1] += moved.reshape(-1, positions, size).sum(axis=0)
        else:
            people, sums = sum_by_label(moved, labels[first : first + len(block)])
            totals[1][people] += sums

    shapes = [(size, size), (len(counts), positions, size)]
    rows = block_rows(size, at_least=min(2 * size, 2048))
    scatter, sums = sum_blocks(add, shapes, problem.images, rows)
    means = sums.sum(axis=0) / counts.sum()
    scatter -= (counts.sum() * means.T) @ means
    between = None if labels is None else between_factor(sums, counts)
    return Moments(means + origin, scatter, between)


def sum_by_label(rows: Array, labels: Array) -> tuple[Array, Array]:
    """The labels present, and for each the sum (h, d) of its images, given as rows (n * h, d)."""
    images = rows.reshape(len(labels), -1, rows.shape[1])
    present = np.unique(labels)
    return present, np.stack([images[labels == label].sum(axis=0) for label in present])


def between_factor(sums: Array, counts: Array) -> Array:
    """B with B'B the between-person scatter, from each person's sum (people, h, d) and count."""
    counts = counts[:, None, None]
    deviations = (sums / counts - sums.sum(axis=0) / counts.sum()) * np.sqrt(counts)
    return np.asarray(deviations.reshape(-1, sums.shape[2]))
