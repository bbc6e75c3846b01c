"""Exact routes on explicit features: their scatter matrix, or its products alone."""

from dataclasses import replace

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import as_rows, is_dask, reshaped, spread_rows, sum_blocks
from subface.subspace.criteria import axes_from_moments, significant
from subface.subspace.devices import Array, DeviceArray, to_host
from subface.subspace.eigen import EXACT, lanczos, lanczos_capacity
from subface.subspace.forms import Pairs
from subface.subspace.kernels import squared_lengths
from subface.subspace.memory import require_room
from subface.subspace.moments import moments
from subface.subspace.problem import Problem
from subface.subspace.projection import Projection
from subface.subspace.solution import Solution, Sums

# Without AVX-512, OpenBLAS copies the rows before a matrix product, but not before a product with
# one vector. Below this many axes, taking vectors singly halves the time, or costs a fifth with it.
_FEW_AXES = 12


def covariance(problem: Problem) -> Solution:
    """One pass over the rows, for kernels whose features can be written out."""
    with block_threads(problem.feature_count):
        return from_sums(problem, explicit_sums(problem))


def explicit_sums(problem: Problem) -> Sums:
    """The moments of the features of a kernel of power 1 or 2."""
    if problem.kernel.power == 1:
        return Sums(moments(problem, problem.linear_features, problem.feature_count)[0])
    pairs = Pairs(problem.lifted_width)
    weights = problem.device.put(pairs.weights)

    def features(rows: DeviceArray) -> DeviceArray:
        products = pairs.products(problem.kernel.lift(rows).T).T
        products *= weights
        return products

    return Sums(moments(problem, features, problem.feature_count)[0])


def from_sums(problem: Problem, sums: Sums, tol: float = EXACT, spare: int = 0) -> Solution:
    """The best axes for the samples behind `sums`."""
    kernel, summed, means = problem.kernel, sums.moments, sums.moments.means
    axes = axes_from_moments(problem, summed, tol, sums.unexplained, spare)
    solver, centres, weights, mean = "covariance", None, axes.vectors, means
    if sums.basis is not None:
        solver, centres, whitener = "landmarks", sums.basis.centres, sums.basis.whitener
        weights, mean = whitener @ weights, means @ whitener.T
    elif kernel.power == 2:
        pairs, shape = Pairs(problem.lifted_width), (-1, problem.lifted_width, problem.lifted_width)
        weights = pairs.to_forms(weights).reshape(shape).T
        mean = pairs.to_forms(means[:1].T).reshape(shape)
    fitted = Projection(kernel, centres, weights, means @ axes.vectors, axes.values)
    if problem.labels is None or problem.mean_image:
        fitted = replace(fitted, mean=mean, mean_square=float(np.vdot(means, means)))
    return Solution(
        fitted,
        solver,
        axes.total,
        person_scores=None
        if problem.labels is None
        else (summed.person_means - means) @ axes.vectors,
        shrinkage=axes.shrinkage,
        sums=sums,
        coordinates=axes.vectors,
    )


def linear_lanczos(problem: Problem) -> Solution:
    """A few axes of a linear kernel by Lanczos on the rows themselves, with no square matrix."""
    device, size, positions = problem.device, problem.feature_count, problem.positions
    count, rows = problem.n_components, device.block_rows(size, at_least=32)
    # Each product reads all the rows, so larger blocks than for a stored matrix pay.
    block = min(max(4, count // 4), 32)
    # Single vectors take more passes, each of which would read a Dask array again.
    if singly := count < _FEW_AXES and device.is_host and not is_dask(problem.images):
        # One vector alone would never notice a repeated eigenvalue.
        block, rows = 2, 4 * rows
    numbers = size * (lanczos_capacity(count, block) + 8 * block)
    require_room(numbers, f"An exact fit of {count} components", "Ask for fewer.")
    origin = problem.linear_features(spread_rows(problem.images, 8)).mean(axis=0)
    origin_there = device.put(origin)

    def add_sums(totals: list[Array], images: DeviceArray, first: int) -> None:
        moved = problem.linear_features(as_rows(images)) - origin_there
        grouped = reshaped(problem.weighted(moved, first), -1, positions, size)
        totals[0] += to_host(device.xp.sum(grouped, axis=0))
        totals[1] += problem.weighted(to_host(squared_lengths(moved)), first).sum()

    def times(vectors: DeviceArray, matrix: DeviceArray) -> DeviceArray:
        return (vectors[:, None] @ matrix)[:, 0] if singly else vectors @ matrix

    def multiply(vectors: Array) -> Array:
        there, offsets = device.put(vectors), device.put((vectors @ means.T)[:, None])

        def add(totals: list[Array], images: DeviceArray, first: int) -> None:
            features = problem.linear_features(as_rows(images))
            scores = reshaped(times(there, features.T), len(vectors), -1, positions) - offsets
            scores = problem.weighted(reshaped(scores, len(vectors), -1).T, first).T
            totals[0] += to_host(times(scores, features))
            grouped = reshaped(scores, len(vectors), -1, positions)
            totals[1] += to_host(device.xp.sum(grouped, axis=1))

        shapes = [vectors.shape, (len(vectors), positions)]
        product, drift = sum_blocks(add, shapes, problem.images, rows)
        return np.asarray(product - drift @ means)

    with block_threads():
        sums, squares = sum_blocks(add_sums, [(positions, size), ()], problem.images, rows)
        shift = sums / problem.position_weights
        means, total = origin + shift, float(squares - np.vdot(sums, shift))
        values, vectors = lanczos(multiply, size, count, block, problem.residual_tol)
    # The products use the rows as they are, so a small part of their mean's size is rounding.
    values = significant(values, 1e-9 * problem.n_rows * float(np.vdot(origin, origin)))
    weights = vectors * (values > 0)
    projection = Projection(problem.kernel, None, weights, means @ weights, values, means)
    return Solution(projection, "lanczos", total)
