"""Linear axes whose variance is too small to find beside the largest.

A scatter or Gram matrix squares the data, so it loses an axis whose spread is a ten-millionth of
the first's. Once the large axes are taken out of the rows, the small ones are large in their turn.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from subface.subspace.criteria import inverse_root, significant
from subface.subspace.devices import Array
from subface.subspace.eigen import top_eigenpairs
from subface.subspace.moments import Moments
from subface.subspace.problem import Problem
from subface.subspace.solution import Solution

# An eigenvalue of this share of the largest still has about eight correct digits.
_RESOLVED = 1e-7
# Axes with eight correct digits leave about 1e-12 of the largest spread behind in the rows.
_LEAST_VARIANCE = 1e-22
# A few operations on a value leave it off by up to this share.
_FLOAT64_ROUNDING = 64 * float(np.finfo(np.float64).eps)


def with_small_axes(problem: Problem, route: Callable[[Problem], Solution]) -> Solution:
    """The route's solution for a kernel of power 1, run again for any axes that it cannot see."""
    solution = route(problem)
    fitted = solution.projection
    wanted = min(problem.n_components, problem.n_rows - problem.positions, problem.feature_count)
    values, weights = _resolved(fitted.eigenvalues, fitted.weights)
    if not 0 < len(values) < wanted:
        return solution
    assert fitted.mean is not None
    while len(values) < wanted:
        removed = np.linalg.qr(weights)[0]
        rest = route(
            replace(problem, n_components=wanted - len(values), removed=removed)
        ).projection
        more, axes = _resolved(rest.eigenvalues, rest.weights)
        axes = axes - removed @ (removed.T @ axes)
        squares = weights**2 @ values + problem.n_rows * np.mean(fitted.mean**2, axis=0)
        real = more > _epsilon(problem) ** 2 * (squares @ axes**2) + _LEAST_VARIANCE * values[0]
        values, weights = np.r_[values, more[real]], np.hstack([weights, axes[:, real]])
        if not len(more) or not real.all():
            break
    fitted = replace(fitted, weights=weights, offset=fitted.mean @ weights, eigenvalues=values)
    return replace(solution, projection=fitted, scores=None)


def with_graded_axes(solution: Solution, moments: Moments) -> Solution:
    """The same where only the scatter is left of the rows.

    Its entries are exact in proportion to their own columns' spreads. So the correlations give a
    square root of the scatter, whose singular values are not squared.
    """
    fitted, count = solution.projection, len(solution.projection.eigenvalues)
    if len(_resolved(fitted.eigenvalues, fitted.weights)[0]) in (0, count):
        return solution
    variances = moments.scatter.diagonal()
    noise = moments.n_rows * _FLOAT64_ROUNDING**2 * np.mean(moments.means**2, axis=0)
    scales = inverse_root(variances * (variances > noise))
    values, vectors = top_eigenpairs(moments.scatter * scales * scales[:, None], len(scales))
    root = (vectors * np.sqrt(significant(values))).T * (variances * scales)
    _, singular, axes = np.linalg.svd(root)
    values = singular[:count] ** 2 * (singular[:count] ** 2 > _LEAST_VARIANCE * singular[0] ** 2)
    weights = axes[:count].T * (values > 0)
    fitted = replace(fitted, weights=weights, offset=moments.means @ weights, eigenvalues=values)
    return replace(solution, projection=fitted)


def _resolved(values: Array, weights: Array) -> tuple[Array, Array]:
    count = np.count_nonzero(values > _RESOLVED * values[0])
    return values[:count], weights[:, :count]


def _epsilon(problem: Problem) -> float:
    """The relative error of the values as given."""
    is_float32 = problem.images.dtype == problem.device.xp.float32
    return float(np.finfo(np.float32).eps if is_float32 else _FLOAT64_ROUNDING)
