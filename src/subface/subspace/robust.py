"""The subspace with the least sum of distances, not of squared distances: the L2,1 loss.

It is found by iteratively reweighted least squares. Each step fits again by any route, with a row's
weight divided by its distance from the last subspace, and so lowers the sum (Lerman and Maunu).
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subface.subspace.criteria import significant
from subface.subspace.devices import Array, to_host
from subface.subspace.distances import squared_distances
from subface.subspace.eigen import top_eigenpairs
from subface.subspace.moments import moments
from subface.subspace.problem import Problem
from subface.subspace.routes import finished
from subface.subspace.solution import Solution

# A row in the subspace would get an infinite weight, so a distance is at least this share of
# their mean.
_LEAST_DISTANCE = 1e-3
# The steps end when one lowers the sum by less than this share.
_SETTLED = 1e-5
# Each step on landmarks has other centres, whose luck can hide the gain of so many steps.
_PATIENCE = 3
_MOST_STEPS = 100
# If the axes leave out less than this share of the scatter, the distances are mere rounding.
_EXACT_FIT = 1e-12


class _Step(NamedTuple):
    loss: float
    solution: Solution
    distances: Array


def least_distances(
    problem: Problem, squared: Solution, solver: Callable[[Problem], Solution]
) -> Solution:
    """From the least squares solution `squared`, with as many axes."""
    weights = np.ones(problem.n_rows) if problem.row_weights is None else problem.row_weights

    def measured(solution: Solution) -> _Step:
        distances = to_host(squared_distances(solution.projection, problem.images)).ravel() ** 0.5
        return _Step(float(weights @ distances), solution, distances)

    def refitted(step: _Step, power: int = 1) -> Solution:
        relative = np.maximum(step.distances * (problem.n_rows / step.loss), _LEAST_DISTANCE)
        return solver(problem.weighing(weights / relative**power))

    best = measured(squared)
    if problem.weight_unit * weights @ best.distances**2 <= _EXACT_FIT * squared.total:
        return squared
    # A far outlier takes an axis for itself, and then looks like the best row of all. So spherical
    # PCA, in which all rows count as equally far from the mean, is tried as a start too.
    around_mean = measured(refitted(measured(squared.leading(0))).leading(0))
    best = min(best, measured(refitted(around_mean, power=2)), key=_loss)
    step, stalled = best, 0
    for _ in range(_MOST_STEPS):
        step = measured(refitted(step)) if step.loss else step
        stalled = 0 if step.loss < (1 - _SETTLED) * best.loss else stalled + 1
        best = min(best, step, key=_loss)
        if stalled > (_PATIENCE if step.solution.solver == "landmarks" else 0):
            break
    return _principal_axes(problem, weights, best)


def _loss(step: _Step) -> float:
    return step.loss


def _principal_axes(problem: Problem, weights: Array, step: _Step) -> Solution:
    """The same subspace, with the mean and the axes of most variance of the rows near to it.

    The last step's weights are huge for the few rows that the subspace passes through. With
    Huber's, all rows up to the median distance count alike.
    """
    fitted, distances = step.solution.projection, step.distances
    assert fitted.mean is not None
    # Just under a half, so that rounding does not choose between the two middle distances.
    median = np.quantile(distances, 0.5 - 1e-9, weights=weights, method="inverted_cdf")
    usual = max(median, _LEAST_DISTANCE * step.loss / problem.n_rows) or 1.0
    near = problem.weighing(weights / np.maximum(distances / usual, 1))
    assert near.row_weights is not None
    summed = moments(near, fitted.scorer(problem.device).score, problem.n_components)[0]
    values, turn = top_eigenpairs(summed.scatter, problem.n_components)
    values, shift = significant(values), summed.means - fitted.offset
    turn = turn * (values > 0)
    fitted = replace(
        fitted,
        weights=fitted.weights @ turn,
        offset=summed.means @ turn,
        eigenvalues=values,
        mean=fitted.mean + np.tensordot(shift, fitted.weights, (1, -1)),
        mean_square=fitted.mean_square + float(np.vdot(shift, summed.means + fitted.offset)),
    )
    total = float(values.sum() + near.row_weights @ distances**2)
    return finished(problem, Solution(fitted, step.solution.solver, total, step.solution.error))
