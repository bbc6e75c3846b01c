"""Nystroem centres and the basis of their span.

k-means places centres well (Zhang, Tsang and Kwok). Blocked randomly pivoted Cholesky (Chen,
Epperly, Tropp and Webber) drops those that depend on others, and adds to a basis that is in use.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from subface.subspace.blocks import map_blocks, slices
from subface.subspace.devices import HOST, Array, Device, DeviceArray, write_product
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import FLOAT32_EPSILON, Kernel, KernelColumns, squared_lengths
from subface.subspace.moments import sum_by_label
from subface.subspace.triangular import cholesky_in_place, triangular_inverse

# A row is explained once what is left of k(x, x) is this share of its rounding error's scale,
# which is about a hundred times the rounding itself.
_EXPLAINED = 2e-14
# Centres are drawn in blocks, which grow as more of a block's draws turn out to be independent.
_FIRST_DRAWS, _MOST_DRAWS = 32, 128
# A draw that keeps less than this share of its residual after the ones before it would make the
# block's triangular factor ill-conditioned.
_LEAST_CHANCE = 0.05
# The whitener is triangular, so it is applied in bands that leave out its zeros.
_BAND = 48


@dataclass(frozen=True)
class Basis:
    """An orthonormal basis of the span of `centres` (r, w) in feature space.

    k(x, centres) @ whitener gives x's coordinates. The whitener is upper triangular, so the first
    j coordinates belong to the first j centres.
    """

    kernel: Kernel
    centres: Array
    whitener: Array
    ridge: Array | None = None
    """What was added to each centre's k(c, c), if the coordinates are computed in float32."""

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def dtype(self) -> type:
        return np.float64 if self.ridge is None else np.float32

    def features(self, device: Device) -> Callable[..., DeviceArray]:
        """The function from rows (n, w) on `device` to their coordinates (n, r), in any `out`."""
        dtype = self.dtype
        columns = KernelColumns(self.kernel, device.put(self.centres), dtype)
        parts = slices(len(self), max(_BAND, len(self) // 8))
        bands = [(part, device.put(self.whitener[: part.stop, part], dtype)) for part in parts]

        def coordinates(rows: DeviceArray, out: DeviceArray | None = None) -> DeviceArray:
            values = columns(rows)
            out = device.empty(values.shape, dtype) if out is None else out
            for part, band in bands:
                write_product(values[:, : part.stop], band, out[:, part])
            return out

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


def recentred(seeds: Array, sample: Array, dimensions: int) -> Array:
    """One step of k-means: each seed moves to the mean of the rows of `sample` nearest to it.

    A mean is free of any one row's noise, and does the work of three or four rows as a centre.
    Wide rows are compared along about `dimensions` principal axes, which is no worse than whole.
    """
    origin = seeds.mean(axis=0)
    points = seeds - origin
    scale = float(np.abs(points).max()) or 1.0
    points /= scale
    view = None
    if seeds.shape[1] > 2 * dimensions and len(seeds) > dimensions:
        # Two steps of subspace iteration are enough to compare by.
        view = np.linalg.qr(points.T @ (points @ points[:dimensions].T))[0]
        view = np.linalg.qr(points.T @ (points @ view))[0]
        points, origin = points @ view, origin @ view
    # The nearest point p has the largest (x, 1) . (p, -|p|^2 / 2).
    right = np.vstack([points.T, squared_lengths(points) / -2]).astype(np.float32)

    def nearest(block: Array) -> Array:
        rows = block[:, 0] if view is None else block[:, 0] @ view
        left = np.ones((len(rows), len(right)), np.float32)
        left[:, :-1] = (rows - origin) / scale
        return np.asarray((left @ right).argmax(axis=1))

    block_rows = HOST.block_rows(len(seeds) // 2)
    owners = map_blocks(nearest, sample[:, None], 1, block_rows, np.intp).ravel()
    present, sums = sum_by_label(sample, owners.astype(np.uint16) if len(seeds) < 2**16 else owners)
    totals = seeds.copy()
    totals[present] += sums[:, 0]
    return np.asarray(totals / (1 + np.bincount(owners, minlength=len(seeds)))[:, None])


def whitened(kernel: Kernel, rows: Array, rng: np.random.Generator, is_rough: bool) -> Basis:
    """The basis with these rows as centres, by one Cholesky factor if it can be trusted.

    A rough basis is for float32, if the kernel's values suit that. Its ridge keeps the whitener
    from magnifying their rounding.
    """
    columns = KernelColumns(kernel, rows)
    gram, rounding = require_finite(columns.gram()), columns.rounding()
    ridge = None
    if is_rough and columns.suits_float32():
        ridge = FLOAT32_EPSILON * rounding
        gram[np.diag_indices_from(gram)] += ridge
    with suppress(np.linalg.LinAlgError):
        factor = cholesky_in_place(gram)
        # Without pivoting or a ridge, the inverse can be far larger than the pivots show.
        if ridge is not None or np.all(factor.diagonal() ** 2 > _EXPLAINED**0.5 * rounding):
            return Basis(kernel, rows, triangular_inverse(factor).T, ridge)
    return choose_centres(kernel, rows, len(rows), rng)
