"""Exact solvers: the covariance of explicit features, and the Gram matrix, stored or in blocks."""

import warnings

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import (
    Array,
    as_rows,
    block_rows,
    map_blocks,
    spread_rows,
    sum_blocks,
    take_rows,
)
from subface.subspace.criteria import axes_from_gram, axes_from_moments, inverse_root, significant
from subface.subspace.eigen import lanczos, lanczos_capacity
from subface.subspace.kernels import KernelColumns
from subface.subspace.memory import require_room
from subface.subspace.moments import moments
from subface.subspace.pixels import BAND, LEAST_ROWS, Pixels
from subface.subspace.problem import Problem, Solution
from subface.subspace.projection import Projection
from subface.subspace.quadratic import pair_products, to_forms

MOST_EXACT_ROWS = 100_000
_TILE = 384
_REMEDY = "Use solver='auto' or 'landmarks' with a positive kernel, or fewer images or axes."


def feature_count(problem: Problem) -> int:
    """The dimension of the feature space of a kernel of power 1 or 2."""
    width = problem.width + (problem.kernel.kind == "poly" and problem.kernel.coef0 != 0)
    return width if problem.kernel.power == 1 else width * (width + 1) // 2


def covariance(problem: Problem) -> Solution:
    """One pass over the rows, for kernels whose features can be written out."""
    kernel, linear = problem.kernel, problem.kernel.power == 1
    features = kernel.lift if linear else lambda rows: pair_products(kernel.lift(rows))
    size = feature_count(problem)
    with block_threads(size):
        summed = moments(problem, features, size)
        values, vectors, total = axes_from_moments(problem, summed, problem.n_components)
    weights = vectors if linear else to_forms(vectors)
    projection = Projection(kernel, None, weights, summed.means @ vectors, values)
    return Solution(projection, "covariance", total, means=summed.means)


def linear_lanczos(problem: Problem) -> Solution:
    """A few axes of a linear kernel by Lanczos on the rows themselves, with no square matrix."""
    lift, size, positions = problem.kernel.lift, feature_count(problem), problem.positions
    count, rows = problem.n_components, block_rows(size, at_least=32)
    block = min(max(4, count // 4), 32)
    numbers = size * (lanczos_capacity(count, block) + 8 * block)
    require_room(numbers, f"An exact fit of {count} components", "Ask for fewer.")
    origin = lift(spread_rows(problem.images, 8)).mean(axis=0)

    def add_sums(totals: list[Array], images: Array, first: int) -> None:
        moved = lift(as_rows(images)) - origin
        totals[0] += moved.reshape(-1, positions, size).sum(axis=0)
        totals[1] += np.vdot(moved, moved)

    def multiply(vectors: Array) -> Array:
        columns = np.ascontiguousarray(vectors.T)
        offsets = means @ columns

        def add(totals: list[Array], images: Array, first: int) -> None:
            features = lift(as_rows(images))
            scores = (features @ columns).reshape(-1, *offsets.shape) - offsets
            totals[0] += scores.reshape(len(features), -1).T @ features
            totals[1] += scores.sum(axis=0)

        product, drift = sum_blocks(add, [vectors.shape, offsets.shape], problem.images, rows)
        return np.asarray(product - drift.T @ means)

    with block_threads():
        sums, squares = sum_blocks(add_sums, [(positions, size), (1,)], problem.images, rows)
        shift = sums * (positions / problem.n_rows)
        means, total = origin + shift, float(squares[0] - np.vdot(sums, shift))
        values, vectors = lanczos(multiply, size, count, block, problem.residual_tol)
    values = significant(values, 1e-9 * problem.n_rows * float(np.vdot(origin, origin)))
    weights = vectors * (values > 0)
    projection = Projection(problem.kernel, None, weights, means @ weights, values)
    return Solution(projection, "lanczos", total, means=means)


def gram_numbers(problem: Problem) -> int:
    """How many float64 numbers `gram` holds at its peak."""
    size = problem.n_rows
    copies = 1 if size > 6 * problem.n_components else 5
    return size * (size * (copies if problem.labels is None else 5) + 2 * problem.width)


def gram(problem: Problem) -> Solution:
    """The textbook route through the whole Gram matrix, for few samples."""
    kernel, size, positions = problem.kernel, problem.n_rows, problem.positions
    require_room(gram_numbers(problem), f"The Gram matrix of {size:,} samples", _REMEDY)
    rows = as_rows(problem.images)
    with block_threads(size):
        if kernel.power == 1:
            return _snapshots(problem, kernel.lift(rows))
        matrix = kernel.gram(rows)
        magnitude = float(np.abs(matrix.diagonal()).sum()) * (1 + size / 32)
        means = _centre(matrix, positions)
        axes, scores = axes_from_gram(problem, matrix, magnitude)
    weights = _zero_sum(axes.vectors, positions)
    projection = Projection(kernel, rows.copy(), weights, means @ weights, axes.values)
    return Solution(projection, "gram", axes.total, scores=scores)


def _snapshots(problem: Problem, rows: Array) -> Solution:
    """The linear case, whose axes are images again. Centres a band of columns at a time."""
    size, positions = len(rows), problem.positions
    means, columns = np.empty((positions, rows.shape[1])), rows.T[:, None]

    def add(totals: list[Array], band: Array, first: int) -> None:
        grouped = band[:, 0].T.reshape(-1, positions, len(band))
        means[:, first : first + len(band)] = mean = grouped.mean(axis=0)
        if size >= LEAST_ROWS and (pixels := Pixels.of(band[:, 0].T)):
            products = pixels.levels @ pixels.levels.T
            totals[0] += products if pixels.unit == 1 else products / np.float64(pixels.unit**2)
        else:
            centred = (grouped - mean).reshape(size, -1)
            totals[0] += centred @ centred.T

    (matrix,) = sum_blocks(add, [(size, size)], columns, BAND)
    # Bands of 8-bit levels were only moved by a constant; the others are centred already.
    magnitude = float(np.trace(matrix)) * (1 + size / 32)
    _centre(matrix, positions)
    noise = 1e-14 * size / positions * float(np.vdot(means, means))
    axes, scores = axes_from_gram(problem, matrix, magnitude + noise)
    mix = _zero_sum(axes.vectors, positions).T
    weights = map_blocks(lambda band: (mix @ band[:, 0].T).T, columns, len(mix), BAND, float)[:, 0]
    projection = Projection(problem.kernel, None, weights, means @ weights, axes.values)
    return Solution(projection, "gram", axes.total, scores=scores, means=means)


def blocked(problem: Problem) -> Solution:
    """Lanczos on a Gram matrix that is recomputed tile by tile: quadratic time, linear memory."""
    kernel, size, count = problem.kernel, problem.n_rows, problem.n_components
    block = min(size, count + max(14, problem.width // 4))
    numbers = size * (3 * problem.width + lanczos_capacity(count, block) + 8 * block)
    require_room(numbers, f"An exact fit of {count} components to {size:,} samples", _REMEDY)
    if size > MOST_EXACT_ROWS:
        warnings.warn(
            f"An exact fit to {size:,} samples takes quadratic time, perhaps hours. {_REMEDY}",
            stacklevel=2,
        )
    rows = take_rows(problem.images, np.arange(size))
    means = np.empty(size)

    def multiply(vectors: Array) -> Array:
        # A last column of 1 / size brings the Gram matrix's row means along at no cost.
        right = np.column_stack([_zero_sum(vectors.T, 1), np.full(size, 1 / size)])

        def add(totals: list[Array], strip: Array, first: int) -> None:
            columns, own = KernelColumns(kernel, strip[:, 0]), slice(first, first + len(strip))
            for start in range(first, size, len(strip)):
                other = slice(start, start + len(strip))
                tile = columns(rows[other])
                totals[0][other] += tile @ right[own]
                if start > first:
                    totals[0][own] += tile.T @ right[other]

        (product,) = sum_blocks(add, [right.shape], rows[:, None], _TILE)
        means[:] = product[:, -1]
        return _zero_sum(product[:, :-1], 1).T

    with block_threads():
        values, vectors = lanczos(multiply, size, count, block, problem.residual_tol)
    diagonal = kernel.diagonal(rows)
    values = significant(values, float(np.abs(diagonal).sum()))
    weights = _zero_sum(vectors * inverse_root(values), 1)
    scores = vectors * np.sqrt(values)
    projection = Projection(kernel, rows, weights, means @ weights, values)
    return Solution(projection, "blocked", float(diagonal.sum() - means.sum()), 0.0, scores)


def _centre(matrix: Array, positions: int) -> Array:
    """Centre a Gram matrix in feature space, in place; return its mean rows (positions, n)."""
    grouped = matrix.reshape(-1, positions, len(matrix))
    means: Array = grouped.mean(axis=0)
    across, step = _zero_sum(means.T, positions), block_rows(grouped[0].size, at_least=1)
    for start in range(0, len(grouped), step):
        block = grouped[start : start + step]
        block -= means
        rows = block.reshape(-1, len(grouped), positions)
        rows -= across[start * positions : (start + step) * positions, None]
    return means


def _zero_sum(columns: Array, positions: int) -> Array:
    """Columns (n * h, k) less their mean at each row position."""
    grouped = columns.reshape(-1, positions, columns.shape[1])
    return np.asarray((grouped - grouped.mean(axis=0)).reshape(columns.shape))
