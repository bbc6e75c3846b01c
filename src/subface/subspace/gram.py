"""Routes through the Gram matrix: stored whole, or recomputed in tiles."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import as_rows, map_blocks, reshaped, share_on_host, slices, sum_blocks
from subface.subspace.criteria import Axes, axes_from_gram, inverse_root, significant
from subface.subspace.devices import HOST, Array, Device, DeviceArray, device_of, to_host
from subface.subspace.eigen import is_dense, lanczos, lanczos_capacity
from subface.subspace.kernels import KernelColumns, symmetric_product
from subface.subspace.memory import has_room, require_room
from subface.subspace.moments import mean_by_label
from subface.subspace.problem import Problem
from subface.subspace.projection import Projection
from subface.subspace.ridge import column_scales, may_mix_units
from subface.subspace.score_error import MARGIN, rounding_error
from subface.subspace.solution import Solution

# One product with the Gram matrix of this many rows takes about a minute.
MOST_EXACT_ROWS = 100_000
# Columns are centred this many at a time, so that the rows are never copied whole.
_BAND_COLUMNS = 1024
_REMEDY = "Use solver='auto' or 'landmarks' with a positive kernel, or fewer images or axes."


def has_room_for_gram(problem: Problem) -> bool:
    return all(has_room(*need) for need in _needs(problem))


def _needs(problem: Problem) -> list[tuple[int, Device]]:
    """How many float64 numbers `gram` holds at its peak, on each device that it uses."""
    size, width = problem.n_rows, problem.width
    # A dense eigenproblem and Fisher's criterion each need copies of the matrix, on the host.
    copies = 5 if problem.labels is not None or is_dense(size, problem.n_components) else 1
    if problem.device.free_bytes() is None:
        return [(size * (size * copies + 3 * width), HOST)]
    if copies == 1 and problem.kernel.power != 1:
        copies = 0  # the matrix never leaves the GPU
    return [(size * (size + 3 * width), problem.device), (size * (size * copies + 2 * width), HOST)]


def gram(problem: Problem) -> Solution:
    """The textbook route through the whole Gram matrix."""
    size, count = problem.n_rows, problem.n_components
    for numbers, device in _needs(problem):
        require_room(numbers, f"The Gram matrix of {size:,} samples", _REMEDY, device)
    is_large = problem.may_stop_early and not is_dense(size, count)
    if is_large and problem.kernel.power != 1 and problem.labels is None:
        # Small blocks need fewest products, and run best in multiples of BLAS's registers.
        return _by_tiles(problem, 8 * min(max(1, count // 24), 3), is_stored=True)
    rows = as_rows(problem.images)
    with block_threads(size):
        if problem.kernel.power == 1:
            return _snapshots(problem, problem.linear_features(rows))
        matrix = problem.kernel.gram(rows)
        diagonal = to_host(problem.device.xp.linalg.diagonal(matrix))
        magnitude = _cancelled(float(problem.weighted(np.abs(diagonal)).sum()), size)
        matrix, means = _centred(problem, matrix)
        axes, scores = axes_from_gram(problem, matrix, magnitude, count, problem.residual_tol)
        return _solution(problem, _on_rows(problem, rows, axes, means), axes, scores)


def _on_rows(problem: Problem, rows: DeviceArray, axes: Axes, means: Array) -> Projection:
    """The axes with the rows as centres; `means` are the mean rows of the Gram matrix."""
    weights = _coefficients(problem, axes.vectors)
    mean = problem.shares.reshape(1, -1) if problem.labels is None else None
    square = 0.0 if mean is None else float(np.vdot(means, mean))
    centres, offset = _own_copy(rows), means @ weights
    return Projection(problem.kernel, centres, weights, offset, axes.values, mean, square)


def _snapshots(problem: Problem, rows: DeviceArray) -> Solution:
    """The linear case, whose axes are images again (Sirovich and Kirby's method of snapshots)."""
    device, positions, (size, width) = problem.device, problem.positions, rows.shape
    xp, scales = device.xp, np.ones(width)
    if may_mix_units(problem):
        assert problem.labels is not None
        people, counts = mean_by_label(rows, problem.labels)[:, 0], np.bincount(problem.labels)
        scales = column_scales(to_host(xp.var(rows, axis=0)), people, counts)
        rows = rows * device.put(scales)
    means, columns = np.empty((positions, width)), rows.T[:, None, :]
    band = device.block_rows(size, at_least=_BAND_COLUMNS)
    shares = None if problem.row_weights is None else device.put(problem.shares)

    def add(totals: list[Array], part: DeviceArray, first: int) -> None:
        grouped = reshaped(part[:, 0, :].T, -1, positions, part.shape[0])
        mean = xp.mean(grouped, axis=0) if shares is None else xp.sum(grouped * shares, axis=0)
        means[:, first : first + part.shape[0]] = to_host(mean)
        centred = reshaped(grouped - mean, size, -1)
        totals[0] += to_host(centred @ centred.T)

    (matrix,) = sum_blocks(add, [(size, size)], columns, band)
    # The rows were centred before they were multiplied, so their mean's rounding counts squared.
    noise = 1e-14 * size / positions * float(np.vdot(means, means))
    magnitude = _cancelled(float(problem.weighted(matrix.diagonal()).sum()), size) + noise
    matrix, _ = _centred(problem, matrix)
    axes, scores = axes_from_gram(
        problem, matrix, magnitude, problem.n_components, problem.residual_tol
    )
    mix = device.put(_coefficients(problem, axes.vectors).T)
    count = len(axes.values)
    weights = map_blocks(lambda part: (mix @ part[:, 0, :].T).T, columns, count, band, np.float64)
    weights = to_host(weights)[:, 0]
    offset = means @ weights
    if may_mix_units(problem):
        weights = weights * scales[:, None]
        means = to_host(xp.mean(as_rows(problem.images), axis=0, keepdims=True))
    projection = Projection(problem.kernel, None, weights, offset, axes.values, means)
    return _solution(problem, projection, axes, scores)


def _solution(problem: Problem, projection: Projection, axes: Axes, scores: Array) -> Solution:
    people = None if problem.labels is None else mean_by_label(scores, problem.labels)
    return Solution(
        projection,
        "gram",
        axes.total,
        scores=scores,
        person_scores=people,
        shrinkage=axes.shrinkage,
    )


def blocked(problem: Problem) -> Solution:
    """Lanczos on a Gram matrix that is recomputed tile by tile: quadratic time, linear memory."""
    size, count, device = problem.n_rows, problem.n_components, problem.device
    # A tile costs far more than its products, so each pass takes many vectors.
    block = min(size, count + max(14, problem.width // 4))
    numbers = size * (3 * problem.width + lanczos_capacity(count, block) + 8 * block)
    what = f"An exact fit of {count} components to {size:,} samples"
    require_room(numbers, what, _REMEDY)
    require_room(size * (problem.width + block), what, _REMEDY, device)
    if size > MOST_EXACT_ROWS:
        warnings.warn(
            f"An exact fit to {size:,} samples takes quadratic time, perhaps hours. {_REMEDY}",
            stacklevel=2,
        )
    return _by_tiles(problem, block, is_stored=False)


def _by_tiles(problem: Problem, block: int, *, is_stored: bool) -> Solution:
    """Lanczos on the lower tiles of the Gram matrix, in float32 if that is within `tol`."""
    rows, count = as_rows(problem.images), problem.n_components

    def solved(columns: KernelColumns, count: int, tol: float) -> Solution:
        matrix = _TiledGram(problem, columns, is_stored)
        values, vectors = lanczos(matrix.multiply, problem.n_rows, count, block, tol)
        diagonal = problem.weighted(problem.diagonal)
        values = significant(values, float(np.abs(diagonal).sum()))
        total = float(diagonal.sum() - problem.weighted(matrix.means).sum())
        axes = Axes(values, vectors * inverse_root(values), total)
        fitted, name = (
            _on_rows(problem, rows, axes, matrix.means),
            "gram" if is_stored else "blocked",
        )
        return Solution(fitted, name, total, scores=vectors * np.sqrt(values))

    with block_threads():
        may_round = problem.may_stop_early and problem.allows_float32 and count < problem.n_rows
        if (
            may_round
            and (columns := KernelColumns(problem.kernel, rows, np.float32)).suits_float32()
        ):
            # Lanczos gets up to half of the error allowed: less for a few axes, whose digits cost
            # little beside the matrix, and never so much that an axis could be missed.
            tol = min(problem.tol / 2, 1e-4 * (count + 1), 5e-3)
            # The next eigenvalue shows how far rounding can turn the last axis.
            rough, rounding = solved(columns, count + 1, tol), problem.weighted(columns.rounding())
            assert rough.scores is not None
            error = rounding_error(rough.projection.eigenvalues, rough.scores, rounding) + tol
            if error <= MARGIN * problem.tol:
                return replace(rough, error=error)
        return solved(KernelColumns(problem.kernel, rows), count, problem.residual_tol)


class _TiledGram:
    """The centred and weighted Gram matrix, as products with its tiles, kept or computed again."""

    def __init__(self, problem: Problem, columns: KernelColumns, is_stored: bool) -> None:
        self._problem, self._columns, self._is_stored = problem, columns, is_stored
        self._places = columns.lower_tiles()
        self._tiles: dict[tuple[int, int], DeviceArray] = {}
        self.means = np.empty(0)
        """The mean row before centring, which comes with the first product."""

    def multiply(self, vectors: Array) -> Array:
        problem, is_first = self._problem, not len(self.means)
        mixes = _coefficients(problem, vectors.T)
        mixes = np.column_stack([mixes, problem.shares.ravel()]) if is_first else mixes
        there = problem.device.put(np.ascontiguousarray(mixes.T), self._columns.dtype)
        product = symmetric_product(self._tile, self._places, there).T.astype(np.float64)
        if is_first:
            self.means, product = product[:, -1], product[:, :-1]
        return np.asarray(problem.weighted(_less_mean(problem, product), power=0.5).T)

    def _tile(self, down: slice, across: slice) -> DeviceArray:
        tile = self._tiles.get(key := (down.start, across.start))
        if tile is None:
            tile = self._columns.tile(down, across)
        if self._is_stored:
            self._tiles[key] = tile
        return tile


def _own_copy(rows: DeviceArray) -> Array:
    """The rows on the host, safe from later changes. Fresh memory is slow, so threads fill it."""
    stack, width = to_host(rows)[:, None], rows.shape[1]
    copy: Array = map_blocks(
        lambda part: part, stack, width, 8 * HOST.block_rows(width), np.float64
    )
    return copy[:, 0]


def _cancelled(trace: float, size: int) -> float:
    """The size of what centring cancels. Equal rows round alike, so their errors add up."""
    return trace * (1 + size / 32)


def _centred(problem: Problem, matrix: DeviceArray) -> tuple[DeviceArray, Array]:
    """A Gram matrix centred in feature space, in place, and its mean rows (positions, n).

    With weights, each row and column is then multiplied by the root of its weight.
    """
    device, size, positions = device_of(matrix), matrix.shape[0], problem.positions
    shares = None if problem.row_weights is None else device.put(problem.shares)
    grouped = reshaped(matrix, -1, positions, size)
    rows = 4 * device.block_rows(size, at_least=1)

    def add(totals: list[Array], block: DeviceArray, first: int) -> None:
        block = block if shares is None else block * shares[first : first + block.shape[0], ...]
        totals[0] += to_host(device.xp.sum(block, axis=0))

    means = sum_blocks(add, [(positions, size)], grouped, rows)[0]
    means *= positions / size if shares is None else 1
    roots = None
    if problem.row_weights is not None:
        roots = device.put(np.sqrt(problem.row_weights).reshape(-1, positions))
    across = device.put(means.reshape(positions, -1, positions))
    down = device.put(_less_mean(problem, means.T).reshape(-1, positions, 1, positions))
    grouped = reshaped(grouped, -1, *across.shape)

    def subtract(parts: Sequence[slice]) -> None:
        for part in parts:
            grouped[part, ...] -= across
            grouped[part, ...] -= down[part, ...]
            if roots is not None:
                grouped[part, ...] *= roots[part, :, None, None] * roots

    share_on_host(subtract, slices(grouped.shape[0], max(1, rows // positions)), grouped)
    return reshaped(grouped, size, size), means


def _less_mean(problem: Problem, columns: Array) -> Array:
    """Columns (n * h, k) less their mean at each row position."""
    grouped = columns.reshape(-1, problem.positions, columns.shape[1])
    means = np.einsum("npk,np->pk", grouped, problem.shares[..., 0])
    return np.asarray((grouped - means).reshape(columns.shape))


def _coefficients(problem: Problem, vectors: Array) -> Array:
    """Mixes (n * h, k) of the centred and weighted rows, as mixes of the rows themselves."""
    grouped = problem.weighted(vectors, power=0.5).reshape(-1, problem.positions, vectors.shape[1])
    return np.asarray((grouped - problem.shares * grouped.sum(axis=0)).reshape(vectors.shape))
