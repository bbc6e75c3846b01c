"""Degree 2 in linear time: an axis is a symmetric matrix V, and a row's score is x'Vx.

Neither a Gram matrix nor all the features are ever written out.
"""

from dataclasses import replace

import numpy as np

from subface.parallel import block_threads
from subface.subspace.criteria import significant
from subface.subspace.devices import Array
from subface.subspace.eigen import EXACT, lanczos, lanczos_capacity, orthonormal, top_eigenpairs
from subface.subspace.forms import Pairs
from subface.subspace.kernels import squared_lengths
from subface.subspace.memory import require_room
from subface.subspace.pair_scatter import PairScatter
from subface.subspace.problem import Problem
from subface.subspace.projection import Projection
from subface.subspace.solution import Solution

# What float32 leaves of the scores when the eigenvalues are well apart, measured on faces.
_FLOAT32_ERROR = 3e-7
# Rounding turns an axis by its value over its gap. Up to this mean ratio, six digits survive.
_MOST_VALUE_OVER_GAP = 20
# Davidson's method stops at this estimate of its error, which on faces is twice the true one.
_SIX_DIGITS = 5e-7
# One or two steps are usual. If these are not enough, Lanczos is the better method.
_MOST_STEPS = 4
_TINY = float(np.finfo(np.float32).tiny)


def quadratic(problem: Problem) -> Solution:
    """By Davidson's method where a few pairs hold most of the variance, and else by Lanczos."""
    count = min(problem.n_components, problem.lifted_width**2)
    require_room(
        problem.lifted_width**2 * (lanczos_capacity(count, count) + 8 * count),
        f"The quadratic route on samples of {problem.lifted_width:,} numbers",
        "Use solver='auto'.",
    )
    with block_threads():
        scatter = PairScatter(problem)
        found = _davidson(scatter, count) if problem.may_stop_early else None
        values, vectors = found or _lanczos(scatter, count)
        if scatter.is_float32 and not _well_apart(values):
            return quadratic(replace(problem, tol=0.0))
        values = significant(values[:count] * scatter.unit**2, scatter.magnitude)
        vectors = vectors[:count] * (values > 0)[:, None]
        turn = scatter.rotation
        forms = turn @ vectors.reshape(-1, *turn.shape) @ turn.T
    offset = scatter.unit * vectors @ scatter.mean
    mean = scatter.unit * (turn * scatter.energies) @ turn.T
    projection = Projection(problem.kernel, None, (forms + forms.mT).T / 2, offset, values)
    projection = replace(projection, mean=mean[None], mean_square=float(np.vdot(mean, mean)))
    error = _FLOAT32_ERROR if found or scatter.is_float32 else 0.0
    return Solution(projection, "quadratic", scatter.total, error)


def _lanczos(scatter: PairScatter, count: int) -> tuple[Array, Array]:
    """One more eigenvalue than `count`, and the axes as rows."""
    # Small blocks need fewest products, but each pass over rows that are not held rotates them.
    block = max(2, count // 8) if scatter.is_held else max(2, count // 2)
    tol = _FLOAT32_ERROR if scatter.is_float32 else EXACT
    values, vectors = lanczos(scatter.multiply, scatter.width**2, count, block, tol, spare=1)
    return values, vectors.T


def _davidson(scatter: PairScatter, count: int) -> tuple[Array, Array] | None:
    """As `_lanczos` to six digits, or None where the pairs' variances fall too slowly for that.

    The scatter of the largest pairs, the head, is solved outright. Its axes are the first guess,
    and its inverse turns each residual into a step. A step shrinks the error by the largest
    eigenvalue of the other pairs, the tail, over the axis's own.
    """
    pairs = _largest_pairs(scatter.energies, count)
    # With a tail of fewer pairs than the steps need, the head is the whole problem.
    if not count < len(pairs) < scatter.width * (scatter.width + 1) // 2 - _MOST_STEPS * count:
        return None
    head = scatter.of_pairs(pairs)
    head_values, head_axes = top_eigenpairs(head, len(head))
    # Unless the whole tail is smaller than the last axis, it could hide one.
    if not abs(scatter.total / scatter.unit**2 - np.trace(head)) < head_values[count - 1]:
        return None
    others, other_values = head_axes[:, count:], head_values[count:, None]
    basis = pairs.to_forms(head_axes[:, :count])
    products = scatter.multiply_pairs(basis, pairs)
    steps = products - pairs.to_forms(pairs.from_forms(products))
    last_tail = squared_lengths(steps) / head_values[:count] ** 2 + _TINY
    feedback = np.zeros(count)
    for _ in range(_MOST_STEPS):
        steps = orthonormal(steps, basis)
        basis, products = np.vstack([basis, steps]), np.vstack([products, scatter.multiply(steps)])
        reduced = products @ basis.T
        # The first steps lie in the tail, and along its larger axes.
        tail_value = 2 * np.linalg.eigvalsh(reduced[count : 2 * count, count : 2 * count])[-1]
        values, mix = top_eigenpairs((reduced + reduced.T) / 2, count)
        if not values[-1] > head_values[count] + tail_value:
            return None
        axes = mix.T @ basis
        residuals = mix.T @ products - values[:, None] * axes
        in_head = pairs.from_forms(residuals)
        head_steps = others.T @ in_head / (values - other_values)
        tail_steps = (residuals - pairs.to_forms(in_head)) / values[:, None]
        steps = tail_steps + pairs.to_forms(others @ head_steps)
        # Each step calls for a smaller one in the other part. The steps so far show how much of
        # one in the tail comes back to the head.
        head_size, tail_size = (
            np.sum(other_values * head_steps**2, axis=0),
            squared_lengths(tail_steps),
        )
        feedback, last_tail = np.maximum(feedback, head_size / last_tail), tail_size + _TINY
        left = feedback * tail_size + (tail_value / values) ** 2 * (
            head_size + tail_value * tail_size
        )
        if left.sum() < _SIX_DIGITS**2 * values.sum():
            axes += steps
            return np.r_[values, head_values[count]], axes / squared_lengths(axes)[:, None] ** 0.5
    return None


def _largest_pairs(energies: Array, count: int) -> Pairs:
    """The head. A pair's variance is near the product of its two energies."""
    products = np.triu(np.outer(energies, energies))
    # The first axis is the mean row, which pairs with all the others. With about as many pairs
    # again, faces need two or three passes.
    size = min(2 * len(energies) + 3 * count, products.size)
    least = max(np.partition(products.ravel(), -size)[-size], _TINY)
    counts = np.count_nonzero(products >= least, axis=1)
    return Pairs(len(energies), counts[counts > 0].tolist())


def _gaps(values: Array) -> Array:
    """For all but the last eigenvalue, the distance to the nearest other."""
    drops = np.maximum(-np.diff(values), np.finfo(np.float64).eps * values[0])
    return np.asarray(np.minimum(drops, np.r_[np.inf, drops[:-1]]))


def _well_apart(values: Array) -> bool:
    """Whether all but the last axis survive float32."""
    # Below a millionth of the first, an eigenvalue is within float32's rounding.
    if len(values) < 2 or not values[-2] > 1e-6 * values[0]:
        return False
    ratios = values[:-1] / _gaps(values)
    return bool(np.average(ratios**2, weights=values[:-1]) < _MOST_VALUE_OVER_GAP**2)
