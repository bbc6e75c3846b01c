"""Nystroem centres by blocked randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from subface.subspace.blocks import map_blocks, slices
from subface.subspace.devices import HOST, Array, Device, DeviceArray
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import Kernel, KernelColumns, squared_lengths
from subface.subspace.triangular import triangular_inverse

# A row is explained once what is left of k(x, x) is this share of its rounding error's scale,
# which is about a hundred times the rounding itself.
_EXPLAINED = 2e-14
# Centres are drawn in blocks, which grow as more of a block's draws turn out to be independent.
_FIRST_DRAWS, _MOST_DRAWS = 32, 128
# A draw that keeps less than this share of its residual after the ones before it would make the
# block's triangular factor ill-conditioned.
_LEAST_CHANCE = 0.05
# The whitener is triangular, so it is applied in bands that leave out its zeros.
_BAND = 96


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis of the span of `centres` (r, w) in feature space.

    k(x, centres) @ whitener gives x's coordinates. The whitener is upper triangular, so the first
    j coordinates belong to the first j centres.
    """

    kernel: Kernel
    centres: Array
    whitener: Array

    def __len__(self) -> int:
        return len(self.centres)

    def features(
        self, device: Device, dtype: DTypeLike = np.float64
    ) -> Callable[[DeviceArray], DeviceArray]:
        """The function from rows (n, w) on `device` to their coordinates (n, r)."""
        columns = KernelColumns(self.kernel, device.put(self.centres), dtype)
        parts = slices(len(self), max(_BAND, len(self) // 8))
        bands = [(part, device.put(self.whitener[: part.stop, part], dtype)) for part in parts]

        def coordinates(rows: DeviceArray) -> DeviceArray:
            values = columns(rows)
            for part, band in reversed(bands):
                values[:, part] = values[:, : part.stop] @ band
            return values

        return coordinates


def draw(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` distinct indices, drawn one after another in proportion to `weights`."""
    clocks = rng.exponential(size=len(weights)) / weights
    first = np.argpartition(clocks, min(count, len(clocks) - 1))[:count]
    return first[np.argsort(clocks[first])]


def choose_centres(
    kernel: Kernel,
    sample: Array,
    rank: int,
    rng: np.random.Generator,
    start: Basis | None = None,
    enough: float = 0.0,
) -> Basis:
    """Add rows of `sample` to `start` until there are `rank` centres or they explain the rest.

    A row is explained when its squared distance from their span is `enough`, or mere rounding.
    """
    columns = KernelColumns(kernel, sample)
    residual = require_finite(kernel.diagonal(sample)).copy()
    floor = _EXPLAINED * columns.rounding() + np.finfo(np.float64).tiny
    factor, inverse = np.empty((rank, len(sample))), np.zeros((rank, rank))
    chosen, done = [sample[:0]], 0
    if start is not None:
        chosen, done = [start.centres], len(start)
        factor[:done], inverse[:done, :done] = start.features(HOST)(sample).T, start.whitener.T
        residual -= squared_lengths(factor[:done].T)
    while done < rank and len(unexplained := np.flatnonzero(residual > 2 * floor + enough)):
        count = min(_FIRST_DRAWS + done // 2, _MOST_DRAWS)
        drawn = unexplained[draw(residual[unexplained], count, rng)]
        known = factor[:done, drawn].T
        # The floor keeps the core positive definite, however nearly the draws repeat each other.
        core = kernel.gram(sample[drawn]) - known @ known.T + np.diag(floor[drawn])
        kept = _independent(core, floor[drawn], rng)[: rank - done]
        if not len(kept):
            residual[drawn[0]] = 0
            continue
        new = slice(done, done + len(kept))
        step = triangular_inverse(np.linalg.cholesky(core[np.ix_(kept, kept)]))
        factor[new] = step @ (columns(sample[drawn[kept]]) - known[kept] @ factor[:done])
        inverse[new, :done] = -(step @ known[kept]) @ inverse[:done, :done]
        inverse[new, new] = step
        residual -= squared_lengths(factor[new].T)
        residual[drawn[kept]] = 0
        chosen.append(sample[drawn[kept]])
        done = new.stop
    return Basis(kernel, np.concatenate(chosen), inverse[:done, :done].T)


def _independent(core: Array, floor: Array, rng: np.random.Generator) -> Array:
    """Accept each draw with the chance that it would still be drawn after the ones before it."""
    chances, count = np.maximum(rng.random(len(core)), _LEAST_CHANCE), len(core)
    while count:
        with suppress(np.linalg.LinAlgError):
            pivots = np.linalg.cholesky(core[:count, :count]).diagonal() ** 2
            return np.flatnonzero(pivots > np.maximum(chances * core.diagonal(), 2 * floor)[:count])
        # Rounding, or a kernel that is not positive, spoils the later pivots first.
        count //= 2
    return np.empty(0, np.intp)


def recentred(basis: Basis, sample: Array, rng: np.random.Generator) -> Basis:
    """Move each centre to the mean of the rows nearest to it.

    A mean is free of any one row's noise. On faces this one k-means step cuts the error at equal
    rank to a quarter.
    """
    origin = basis.centres.mean(axis=0)
    scale = float(np.abs(basis.centres - origin).max()) or 1.0
    centres = ((basis.centres - origin) / scale).astype(np.float32)
    half_squares = squared_lengths(centres) / 2

    def nearest(block: Array) -> Array:
        closeness = ((block[:, 0] - origin) / scale).astype(np.float32) @ centres.T
        closeness -= half_squares
        return np.asarray(closeness.argmax(axis=1))

    count, width = centres.shape
    owners = map_blocks(nearest, sample[:, None], 1, HOST.block_rows(count // 2), np.intp)
    cells = (owners[:, 0] * width + np.arange(width)).ravel()
    sums = basis.centres + np.bincount(cells, sample.ravel(), count * width).reshape(count, width)
    means = sums / (1 + np.bincount(owners.ravel(), minlength=count))[:, None]
    return _whitened(basis.kernel, means, rng)


def _whitened(kernel: Kernel, rows: Array, rng: np.random.Generator) -> Basis:
    """By one Cholesky factor if the rows are far from dependent, and else by pivoting again."""
    columns = KernelColumns(kernel, rows)
    with suppress(np.linalg.LinAlgError):
        factor = np.linalg.cholesky(columns.gram())
        # Without pivoting, the inverse can be far larger than the pivots show.
        if np.all(factor.diagonal() ** 2 > _EXPLAINED**0.5 * columns.rounding()):
            return Basis(kernel, rows, triangular_inverse(factor).T)
    return choose_centres(kernel, rows, len(rows), rng)
