"""How far a Nystroem fit of principal components is from exact, and how far others would be."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from math import hypot
from typing import NamedTuple

import numpy as np

from subface.subspace.devices import Array
from subface.subspace.eigen import EXACT
from subface.subspace.probes import Probes, corrected, missed_norm, products
from subface.subspace.problem import Problem
from subface.subspace.score_error import MARGIN, overall, perturbed
from subface.subspace.solution import Solution

# The share of `tol` that a plan aims at, since a miss costs another pass.
AIM = 0.7
# This many probes give the norm of what the centres miss to within about a quarter.
_NORM_PROBES = 128
# The probes' rows and coordinates take at most 256 MB.
_MOST_NUMBERS = 2**25
# The time that probes may take, in passes over the rows: as planned, and to save another pass.
_PLANNED_PASSES, _MOST_PASSES = 0.5, 1.5


class Verdict(NamedTuple):
    """A solution with its error, and the error to expect of any other number of centres."""

    solution: Solution
    forecast: Callable[[int], float]
    doubt: float = 1.0
    """The error must be within `tol` even when multiplied by this."""


class _Plan(NamedTuple):
    """How many rows to probe, and in how many groups."""

    rows: int
    groups: int

    @property
    def doubt(self) -> float:
        """What the error found is multiplied by, since a few probes can miss where it is large."""
        return 1 + 400 / self.rows


def value_cost(problem: Problem) -> int:
    """How many multiplications take as long as one kernel value."""
    return problem.width + 130


def pass_cost(problem: Problem, rank: int) -> float:
    """How many kernel values take as long as a pass over the rows with `rank` centres."""
    # The work on the centres alone costs as much as 1,000 rows, and 5 more for each centre.
    return (problem.n_rows + 1000 + 5 * rank) * rank * (1.3 + rank / value_cost(problem))


def measured(problem: Problem, solution: Solution, draw: Callable[[int], Probes]) -> Verdict:
    """The error of the axes as they are. `draw` gives about so many probes."""
    rank, power = len(solution.projection.weights), _power(solution)
    units, missed, _ = products(solution, probes := draw(512 + 4 * rank))
    values = solution.projection.eigenvalues
    scores, missed = units.T * np.sqrt(values), missed.T * np.sqrt(values) * values[0]
    error = perturbed(values, scores, missed, probes.shares, problem.n_components)
    error = max(hypot(error, solution.error), _hidden_axes(problem, solution, draw)[0])
    return Verdict(replace(solution, error=error), lambda more: error * (rank / more) ** power)


def improved(problem: Problem, solution: Solution, draw: Callable[[int], Probes]) -> Verdict:
    """Corrected axes, from a second and larger draw if that looks enough to meet `tol`."""
    rank, power = len(solution.projection.weights), _power(solution)
    values, count, tol = solution.projection.eigenvalues, problem.n_components, problem.tol

    def error_with(passes: float, centres: int = rank) -> float:
        other = _plan(problem, centres, passes)
        factors = _variances(problem, other) / _variances(problem, plan)
        return other.doubt * correction.error(count, [*factors, (rank / centres) ** (2 * power)])

    plan = _Plan(min(192 + 2 * rank, problem.n_rows), 1)
    correction = corrected(values, products(solution, probes := draw(plan.rows)), probes)
    error, hidden, excess = plan.doubt * correction.error(count), 0.0, 0.0
    if is_near := error < MARGIN * tol or error_with(_MOST_PASSES) < MARGIN * tol:
        hidden, excess = _hidden_axes(problem, solution, draw)
    if is_near and not hidden and error > MARGIN * tol:
        choices = np.geomspace(_PLANNED_PASSES / 2, _MOST_PASSES, 7)
        passes = choices[bisect(choices[:-1], -AIM * tol, key=lambda cost: -error_with(cost))]
        plan = _plan(problem, rank, passes)
        probes = draw(plan.rows)
        correction = corrected(values, products(solution, probes, plan.groups), probes)
        error = plan.doubt * correction.error(count)

    def forecast(more: int) -> float:
        planned = max(error_with(_PLANNED_PASSES, more), excess * AIM * tol)
        return float(planned * (rank / more) ** power)

    better = solution.mixed(correction.mix, correction.values)
    error = max(hypot(error / plan.doubt, solution.error), hidden)
    return Verdict(replace(better, error=error), forecast, plan.doubt)


def _plan(problem: Problem, rank: int, passes: float) -> _Plan:
    """The probes that take as long as so many `passes`: more rows first, and then more pairs."""
    # Thin products add 150 multiplications to a pair, and as many to each coordinate of a row.
    pair = 1 + 150 / value_cost(problem)
    budget, row = passes * pass_cost(problem, rank), (rank + 150) * (pair - 1) + 80
    least_group = 128 + rank // 2
    rows = max(budget / (row + pair * least_group / 2), 2 * (192 + 2 * rank))
    rows = int(min(rows, problem.n_rows, _MOST_NUMBERS / (problem.width + rank)))
    group = max(least_group, 2 * (budget / rows - row) / pair)
    return _Plan(rows, max(1, round(rows / group + 0.2)))


def _variances(problem: Problem, plan: _Plan) -> Array:
    """The noise from the rows and from the pairs left out, up to a factor each."""
    share = plan.rows / problem.n_rows
    return np.maximum([1 / share - 1, plan.groups / share**2 - 1], EXACT)


def _power(solution: Solution) -> float:
    """The power of the rank by which the error falls, as measured on faces, tables and curves.

    It is about 1 on noise, and higher where the later half of the centres explain much beside what
    is left.
    """
    assert solution.sums is not None
    variances = solution.sums.moments.scatter.diagonal()
    left = solution.sums.unexplained + solution.sums.least_eigenvalue
    later = abs(variances[len(variances) // 2 :].sum())
    return float(0.8 + 1.45 * np.log2(1 + later / (left or 1.0)))


def _hidden_axes(
    problem: Problem, solution: Solution, draw: Callable[[int], Probes]
) -> tuple[float, float]:
    """The error if the centres miss whole axes, and the bound on those over the last one found."""
    assert solution.sums is not None
    norm, count = solution.sums.unexplained, problem.n_components
    values = np.concatenate([solution.projection.eigenvalues, np.zeros(count)])[:count]
    if norm > values[-1] / 2:  # the trace is a loose bound, but a free one
        norm = missed_norm(problem.kernel, draw(_NORM_PROBES))
    bars, sizes = np.maximum(values, solution.sums.least_eigenvalue), np.maximum(values, norm)
    return overall(sizes * (bars < norm), sizes), float(norm / (bars[-1] or 1.0))
