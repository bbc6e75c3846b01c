"""The table of solvers, and the choice among them.

`python -m benchmarks.estimators_tuning routes` times every route beside the one chosen here.
"""

import warnings
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from subface.errors import InputError, NotEnoughDataError
from subface.subspace.blocks import is_dask
from subface.subspace.covariance import covariance, linear_lanczos
from subface.subspace.deflation import with_small_axes
from subface.subspace.gram import MOST_EXACT_ROWS, blocked, gram, has_room_for_gram
from subface.subspace.memory import has_room
from subface.subspace.nystroem import MAX_CENTRES, first_rank, nystroem
from subface.subspace.ordering import axis_signs, end_rows
from subface.subspace.problem import Problem
from subface.subspace.quadratic import quadratic
from subface.subspace.solution import Solution
from subface.subspace.verdicts import pass_cost, value_cost

# A matrix of this order is built and solved in about the time that a search for centres takes.
CHEAP_ORDER = 2600
# An exact fit of Fisher's criterion takes cubic time: about ten seconds for this many rows.
_MOST_EXACT_FISHER_ROWS = 10_000
_AT_MOST_CENTRES = (
    "with the most landmarks allowed. Ask for fewer components, raise tol or n_landmarks, "
    "or use solver='exact'."
)
_IN_ONE_PASS = (
    "and partial_fit cannot go back to the earlier batches. Shuffle the samples, ask for fewer "
    "components, or give them all to fit, as a memory map or a Dask array."
)


class Solver(NamedTuple):
    run: Callable[[Problem], Solution | None]
    suits: Callable[[Problem], bool]
    needs: str


def _seeing_small_axes(route: Callable[[Problem], Solution]) -> Callable[[Problem], Solution]:
    def run(problem: Problem) -> Solution:
        is_linear_pca = problem.kernel.power == 1 and problem.labels is None
        return with_small_axes(problem, route) if is_linear_pca else route(problem)

    return run


SOLVERS = {
    "covariance": Solver(
        _seeing_small_axes(covariance),
        lambda p: p.kernel.power in (1, 2),
        "a linear or cosine kernel, or a polynomial of degree 1 or 2 with coef0 >= 0",
    ),
    "gram": Solver(_seeing_small_axes(gram), lambda p: True, ""),
    "lanczos": Solver(
        _seeing_small_axes(linear_lanczos),
        lambda p: p.kernel.power == 1 and p.labels is None,
        "a PCA method with a linear or cosine kernel",
    ),
    "quadratic": Solver(
        quadratic,
        lambda p: p.kernel.power == 2 and p.labels is None and not p.mean_image,
        "kernel PCA or kernel 2DPCA with a polynomial of degree 2 and coef0 >= 0",
    ),
    "landmarks": Solver(
        nystroem,
        lambda p: not p.kernel.is_indefinite and not p.mean_image,
        "a kernel method and a positive kernel: no sigmoid, fractional degree or negative coef0",
    ),
    "blocked": Solver(
        blocked, lambda p: p.labels is None and not p.mean_image, "kernel PCA or kernel 2DPCA"
    ),
}


def solve(problem: Problem, solver: str = "auto") -> Solution:
    """Fit by "auto", "exact" or a name in `SOLVERS`.

    There are always `n_components` axes, best first; those beyond the data's rank are zero.
    """
    if solver not in ("auto", "exact", *SOLVERS):
        raise InputError(f"solver={solver!r} is not one of auto, exact, {', '.join(SOLVERS)}.")
    if solver in SOLVERS and not SOLVERS[solver].suits(problem):
        raise InputError(f"solver={solver!r} needs {SOLVERS[solver].needs}. Use solver='auto'.")
    if solver == "exact":
        problem = replace(problem, tol=0.0)
    with np.errstate(over="ignore", invalid="ignore"):
        solution = SOLVERS[solver].run(problem) if solver in SOLVERS else _choose(problem)
    return finished(problem, solution)


def finished(problem: Problem, solution: Solution | None, ends: Problem | None = None) -> Solution:
    """Exactly `n_components` axes with settled signs, and a word on anything that went wrong.

    A stream, whose images are gone, gives the `ends` that decide the signs.
    """
    if solution is None or not solution.projection.eigenvalues.any():
        raise NotEnoughDataError(
            "The images do not differ"
            + ("" if problem.labels is None else " between people")
            + " as this method and kernel see them, so there is no axis to find. "
            "Check that the data is not constant, and leave gamma unset."
        )
    fitted = solution.projection
    if solution.error > problem.tol and problem.n_centres is None:
        warnings.warn(
            f"The scores' relative error is about {solution.error:.2g}, above tol={problem.tol:g}, "
            + (_AT_MOST_CENTRES if ends is None else _IN_ONE_PASS),
            stacklevel=4,
        )
    if problem.kernel.kind == "rbf" and problem.n_rows > 2 and _is_identity(problem, solution):
        warnings.warn(
            f"gamma={problem.kernel.gamma:g} is so large for this data that no two samples look "
            "alike, and every new image will get the same scores. Leave gamma unset.",
            stacklevel=4,
        )
    if problem.positions == 1:
        fitted = replace(fitted, offset=fitted.offset.ravel())
    if problem.row_weights is not None:
        # Dividing the scores by the weights' roots would magnify the light rows' errors.
        scores = None if solution.sums is None else solution.scores
        solution = replace(solution, scores=scores, total=solution.total * problem.weight_unit)
        fitted = replace(fitted, eigenvalues=fitted.eigenvalues * problem.weight_unit)
    indices, count = end_rows(ends or problem), problem.n_components
    signs = axis_signs(fitted, (ends or problem).images, indices, solution.scores)
    return replace(solution, projection=fitted, ends=indices).leading(count, signs[:count])


def _is_identity(problem: Problem, solution: Solution) -> bool:
    """Whether the scatter is what an identity matrix gives as the Gram matrix."""
    if problem.row_weights is None:
        return bool(abs(solution.projection.eigenvalues[0] - 1) < 1e-6)
    return bool(abs(problem.n_rows - np.mean(problem.row_weights**2) - solution.total) < 1e-6)


def _choose(problem: Problem) -> Solution | None:
    """An exact route if one is cheap or `tol` is 0; else Nystroem's, and exact if that fails."""
    exact = _linear_route(problem) if problem.kernel.power == 1 else _kernel_route(problem)
    if problem.tol and SOLVERS["landmarks"].suits(problem):
        if problem.n_centres is not None:
            return nystroem(problem)
        is_worth_trying = not _is_cheap(problem, exact)
        if is_worth_trying and (found := nystroem(problem, _give_up_at(problem, exact))):
            return found
    return SOLVERS[exact].run(problem)


def _give_up_at(problem: Problem, exact: str) -> int | None:
    """The rank past which an exact fit is the better bargain; None if that is out of reach."""
    most = min(problem.n_rows // 4, MAX_CENTRES)
    if problem.labels is not None:
        in_reach = problem.n_rows <= _MOST_EXACT_FISHER_ROWS and has_room_for_gram(problem)
        return most if in_reach else None
    if problem.n_rows > MOST_EXACT_ROWS:
        return None
    # Choosing and checking the centres take up to twice as long again as the pass, and may fail.
    return bisect(range(1, most), _gram_cost(problem, exact) / 4, key=partial(pass_cost, problem))


def _gram_cost(problem: Problem, exact: str) -> float:
    """How many kernel values take as long as principal components from their Gram matrix."""
    products = 4 * _lanczos_products(problem) / value_cost(problem)
    return problem.n_rows**2 / 2 * ((1 if exact == "gram" else 4) + products)


def _is_cheap(problem: Problem, exact: str) -> bool:
    """Whether the exact route would take no longer than Nystroem's."""
    if problem.kernel.power == 1:
        # The features are fewer than the centres that would span them.
        return True
    if problem.n_rows <= 24 * problem.n_components:
        # An axis needs at least six centres, which here would be over a quarter of the rows.
        return True
    if exact == "covariance" and problem.feature_count <= CHEAP_ORDER:
        return True
    if exact == "quadratic" and problem.width <= 256:
        # A pass of it costs width ** 2 a row and axis, which is too much from here on.
        return True
    if problem.labels is not None or not problem.may_stop_early:
        return problem.n_rows <= CHEAP_ORDER
    # A first try that fails must cost little beside the exact fit.
    return _gram_cost(problem, exact) < 12 * pass_cost(problem, first_rank(problem))


def _linear_route(problem: Problem) -> str:
    """The smaller of the Gram and scatter matrices, or Lanczos if even that is large."""
    size, width = problem.n_rows, problem.width
    name = "gram" if size < width else "covariance"
    if problem.labels is not None:
        # Fisher's criterion inverts the matrix.
        return name
    if not (has_room_for_gram(problem) if name == "gram" else has_room(6 * width**2)):
        return "lanczos"
    # A matrix of order m costs as much as m / slowdown of Lanczos's products, which are thin.
    if is_dask(problem.images):
        # Each pass may mean reading or computing the chunks again.
        slowdown = 80
    elif name == "gram":
        # Only a few of such long rows fit in the cache at once.
        slowdown = 24
    else:
        slowdown = 14
    return "lanczos" if min(size, width) > slowdown * _lanczos_products(problem) else name


def _kernel_route(problem: Problem) -> str:
    """The exact route with the fewest multiplications, by rough counts."""
    size, width, fisher = problem.n_rows, problem.width, problem.labels is not None
    products = _lanczos_products(problem)
    per_value = value_cost(problem)
    costs = {}
    if fisher:
        # It needs the stored matrix, and a Cholesky factor of it.
        costs["gram"] = size**2 * (per_value + size)
    elif _may_store_gram(problem):
        # Thin products run at a quarter of the speed of square ones.
        costs["gram"] = size**2 * (per_value + 4 * products)
    else:
        # Lanczos takes about six passes, each of which computes the matrix again.
        costs["blocked"] = size**2 * 6 * (per_value + products)
    if problem.kernel.power == 2 and has_room(6 * problem.feature_count**2):
        solving = 2 * problem.feature_count if fisher else 4 * products
        costs["covariance"] = problem.feature_count**2 * (size + solving)
    # On few rows, the quadratic route's many small steps cost more than its multiplications.
    if SOLVERS["quadratic"].suits(problem) and size > 1000 and has_room(width**2 * 8 * products):
        costs["quadratic"] = size * width * (width + 32) * (products + problem.n_components)
    return min(costs, key=costs.__getitem__)


def _may_store_gram(problem: Problem) -> bool:
    """The Gram matrix is stored only if it is small, or not much larger than the job."""
    size, width = problem.n_rows, problem.width
    is_small = size <= 4096  # 134 MB
    # Wide rows make it costly to compute again, which is worth up to a gigabyte.
    is_near_the_data = size <= max(min(12 * width, 12_000), width)
    is_near_the_scores = size <= 6 * problem.n_components
    return (is_small or is_near_the_data or is_near_the_scores) and has_room_for_gram(problem)


def _lanczos_products(problem: Problem) -> int:
    """About how many vectors Lanczos multiplies, on faces."""
    return 3 * problem.n_components + 40
