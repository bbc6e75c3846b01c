"""Means and scatter of explicit features, summed over blocks of rows in one pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from subface.subspace.blocks import as_rows, reshaped, spread_rows, sum_blocks, take_rows
from subface.subspace.devices import Array, DeviceArray, column_sums, device_of, to_host
from subface.subspace.kernels import squared_lengths
from subface.subspace.memory import require_room
from subface.subspace.problem import Problem

Features = Callable[..., DeviceArray]

# `reduceat` goes column by column, and is quicker than a sum for each label up to this width.
_FEW_NUMBERS = 64


@dataclass(frozen=True)
class Moments:
    """What a subspace method needs to know of its samples. Without labels there is one person."""

    counts: Array
    """Each person's number of rows at one row position, shape (people,)."""
    person_means: Array
    """Shape (people, positions, d)."""
    scatter: Array
    """The total scatter about `means`, shape (d, d)."""

    @property
    def n_rows(self) -> float:
        return float(self.counts.sum()) * int(self.person_means.shape[1])

    @property
    def means(self) -> Array:
        """One mean per row position, shape (positions, d)."""
        return np.asarray(self.counts / self.counts.sum() @ self.person_means.swapaxes(0, 1))

    @property
    def between(self) -> Array:
        """A factor B (people * positions, d) of the between-person scatter B'B."""
        deviations = (self.person_means - self.means) * np.sqrt(self.counts)[:, None, None]
        return np.asarray(deviations.reshape(-1, len(self.scatter)))

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of samples, by the update of Chan, Golub and LeVeque."""
        mine, theirs, counts = self.counts.sum(), other.counts.sum(), self.counts + other.counts
        gap = (self.means - other.means) * (mine / (mine + theirs) * theirs) ** 0.5
        shares = (other.counts / np.where(counts, counts, 1))[:, None, None]
        person_means = self.person_means + shares * (other.person_means - self.person_means)
        return Moments(counts, person_means, self.scatter + other.scatter + gap.T @ gap)


def moments(
    problem: Problem,
    features: Features,
    size: int,
    typical: Array | None = None,
    *,
    with_lengths: bool = False,
    out: Array | None = None,
) -> tuple[Moments, Array]:
    """The moments of `features`, a function from rows (n, w) to (n, size) on the images' device.

    Also returns each row's squared length in features, if asked for, and else an empty array. With
    `out`, `features` is told where in it to write. A few `typical` rows save looking for some.
    """
    labels, positions, device = problem.labels, problem.positions, problem.device
    counts = np.array([problem.n_rows // positions]) if labels is None else np.bincount(labels)
    require_room(
        size * (6 * size + 4 * len(counts) * positions),
        f"The scatter matrix of {size:,} features",
        "Use smaller images, or solver='auto'.",
    )
    # Summing about a rough mean keeps the digits that subtracting the true mean later would cancel.
    if problem.row_weights is not None:  # a heavy row draws the mean to itself
        marks = (np.arange(32) + 0.5) / 32 * problem.n_rows
        typical = take_rows(problem.images, np.searchsorted(problem.row_weights.cumsum(), marks))
    typical = spread_rows(problem.images, 32) if typical is None else typical
    origin = device.xp.mean(features(device.put(typical)), axis=0)

    def add(totals: list[Any], block: DeviceArray, first: int) -> None:
        rows = as_rows(block)
        place = () if out is None else (out[first * block.shape[1] :][: len(rows)],)
        found = features(rows, *place)
        if with_lengths:
            totals[2].append((first, to_host(squared_lengths(found))))
        moved = found - origin
        rooted = problem.weighted(moved, first, 0.5)
        totals[0] += to_host(rooted.T @ rooted)
        if labels is None:
            moved = problem.weighted(moved, first)
            images = reshaped(moved, -1, positions * size)
            totals[1] += to_host(column_sums(images)).reshape(positions, size)
        else:
            people, sums = sum_by_label(moved, labels[first : first + block.shape[0]])
            totals[1][people] += sums

    shapes = [(size, size), (len(counts), positions, size), None]
    # Adding a block's product to the total costs as much as a hundred rows, so blocks are tall.
    width = size // 2 if origin.dtype == device.xp.float32 else size
    rows = device.block_rows(max(width, problem.width), at_least=min(2 * size, 2048))
    scatter, sums, parts = sum_blocks(add, shapes, problem.images, rows)
    total, sizes = sums.sum(axis=0), problem.position_weights
    # NumPy's product of a column and a row is several times slower than this.
    scatter -= total.T * (total / sizes) if positions == 1 else total.T @ (total / sizes)
    sizes = sizes if labels is None else np.maximum(counts, 1)[:, None, None]
    person_means = sums / sizes + to_host(origin)
    lengths = np.concatenate([np.empty(0), *(part for _, part in sorted(parts, key=_first))])
    return Moments(counts, person_means, scatter), lengths


def sum_by_label(rows: DeviceArray, labels: Array) -> tuple[Array, Array]:
    """The labels present, and for each the sum (h, d) of its images, given as rows (n * h, d)."""
    device, counts = device_of(rows), np.bincount(labels)
    (present,) = counts.nonzero()
    images = reshaped(rows, len(labels), -1, rows.shape[1])
    if (labels[1:] < labels[:-1]).any():
        images = device.xp.take(images, device.put(labels.argsort(kind="stable"), np.int64), axis=0)
    stops = counts[present].cumsum().tolist()
    if device.is_host and images[0].size <= _FEW_NUMBERS:
        return present, np.add.reduceat(images, [0, *stops[:-1]])
    parts = map(slice, [0, *stops], stops)
    if device.is_host:
        # Among many people with few images each, the calls cost more than the sums.
        return present, np.array([np.add.reduce(images[part]) for part in parts])
    sums = [device.xp.sum(images[part, ...], axis=0) for part in parts]
    return present, to_host(device.xp.stack(sums))


def mean_by_label(rows: Array, labels: Array) -> Array:
    """Each person's mean (people, h, d) of images given as rows (n * h, d)."""
    return np.asarray(sum_by_label(rows, labels)[1] / np.bincount(labels)[:, None, None])


def _first(part: tuple[int, Array]) -> int:
    return part[0]
