"""The table of solvers, and the choice among them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subface.errors import InputError
from subface.subspace.blocks import as_rows, is_dask
from subface.subspace.exact import (
    MOST_EXACT_ROWS,
    blocked,
    covariance,
    feature_count,
    gram,
    gram_numbers,
    linear_lanczos,
)
from subface.subspace.landmarks import MAX_LANDMARKS, landmarks
from subface.subspace.memory import has_room
from subface.subspace.problem import Problem, Solution
from subface.subspace.quadratic import quadratic

_FEW_ROWS = 2600
# An exact fit of Fisher's criterion takes cubic time.
_MOST_EXACT_FISHER_ROWS = 10_000


class Solver(NamedTuple):
    run: Callable[[Problem], Solution | None]
    suits: Callable[[Problem], bool]
    needs: str


SOLVERS = {
    "covariance": Solver(
        covariance,
        lambda p: p.kernel.power in (1, 2),
        "a linear or cosine kernel, or a polynomial of degree 1 or 2 with coef0 >= 0",
    ),
    "gram": Solver(gram, lambda p: True, ""),
    "lanczos": Solver(
        linear_lanczos,
        lambda p: p.kernel.power == 1 and p.labels is None,
        "a PCA method with a linear or cosine kernel",
    ),
    "quadratic": Solver(
        quadratic,
        lambda p: p.kernel.power == 2 and p.labels is None and not p.mean_image,
        "kernel PCA or kernel 2DPCA with a polynomial of degree 2 and coef0 >= 0",
    ),
    "landmarks": Solver(
        landmarks,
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
    if solution is None or not solution.projection.eigenvalues.any():
        raise InputError(
            "The images do not differ"
            + ("" if problem.labels is None else " between people")
            + " as this method and kernel see them, so there is no axis to find. "
            "Check that the data is not constant, and leave gamma unset."
        )
    if solution.error > problem.tol and problem.n_landmarks is None:
        warnings.warn(
            f"The scores' relative error is about {solution.error:.2g}, above tol={problem.tol:g}, "
            "with the most landmarks allowed. Ask for fewer components, raise tol or n_landmarks, "
            "or use solver='exact'.",
            stacklevel=3,
        )
    if problem.kernel.kind == "rbf" and problem.n_rows > 2 and _sees_no_likeness(solution):
        warnings.warn(
            f"gamma={problem.kernel.gamma:g} is so large for this data that no two samples look "
            "alike, and every new image will get the same scores. Leave gamma unset.",
            stacklevel=3,
        )
    return _tidy(problem, solution)


def _sees_no_likeness(solution: Solution) -> bool:
    """Whether the Gram matrix is the identity, all of whose eigenvalues are 1."""
    return bool(abs(solution.projection.eigenvalues[0] - 1) < 1e-6)


def _choose(problem: Problem) -> Solution | None:
    """An exact route if one is cheap or `tol` is 0; else landmarks, and exact if they fail."""
    exact = _cheapest_exact(problem)
    if problem.tol and SOLVERS["landmarks"].suits(problem):
        if problem.n_landmarks is not None:
            return landmarks(problem)
        if not _is_cheap(problem, exact) and (found := landmarks(problem, _give_up_at(problem))):
            return found
    return SOLVERS[exact].run(problem)


def _give_up_at(problem: Problem) -> int | None:
    """The rank past which an exact fit is the better bargain; None if that is out of reach."""
    if problem.labels is None:
        in_reach = problem.n_rows <= MOST_EXACT_ROWS
    else:
        in_reach = problem.n_rows <= _MOST_EXACT_FISHER_ROWS and has_room(gram_numbers(problem))
    return min(problem.n_rows // 4, MAX_LANDMARKS) if in_reach else None


def _is_cheap(problem: Problem, exact: str) -> bool:
    # With fewer than some twenty rows per component, most rows would end up as landmarks.
    if problem.kernel.power == 1 or problem.n_rows <= max(_FEW_ROWS, 24 * problem.n_components):
        return True
    if exact == "covariance":
        return feature_count(problem) <= _FEW_ROWS
    return exact == "quadratic" and problem.width <= 256


def _cheapest_exact(problem: Problem) -> str:
    """The exact solver with the fewest multiplications, by rough counts."""
    size, width, count = problem.n_rows, problem.width, problem.n_components
    fisher = problem.labels is not None
    products = 3 * count + 40
    if problem.kernel.power == 1:
        if size < width:
            name, numbers = "gram", gram_numbers(problem)
        else:
            name, numbers = "covariance", 6 * width**2
        # Each pass over a Dask array may mean reading it again, so one pass is worth more there.
        ratio = 80 if is_dask(problem.images) else 24 if size < width else 14
        few_axes = min(size, width) > ratio * products
        return "lanczos" if not fisher and (few_axes or not has_room(numbers)) else name
    per_entry = size if fisher else 4 * products
    costs = {}
    # The Gram matrix is stored only if it is small, or not much larger than the data.
    small = size <= max(4096, min(12 * width, 12_000), width, 6 * count)
    if fisher or (small and has_room(gram_numbers(problem))):
        costs["gram"] = size**2 * (width + 100 + per_entry)
    else:
        costs["blocked"] = size**2 * 6 * (width + 100 + products)
    if problem.kernel.power == 2:
        features = feature_count(problem)
        if has_room(6 * features**2):
            per_entry = 2 * features if fisher else 4 * products
            costs["covariance"] = features**2 * (size + per_entry)
        if not fisher and has_room(width**2 * 8 * products) and size > 1000:
            passes = 3 if is_dask(problem.images) else 1
            costs["quadratic"] = passes * size * width * (width + 32) * (4 * count + 40)
    return min(costs, key=costs.__getitem__)


def _tidy(problem: Problem, solution: Solution) -> Solution:
    """Exactly `n_components` axes, with signs that do not depend on the route."""
    fitted, scores, count = solution.projection, solution.scores, problem.n_components
    # The largest score among the first few rows is positive.
    if scores is None:
        images = np.asarray(problem.images[: -(-16 // problem.images.shape[1])])
        scores = as_rows(fitted.apply(images))
    seen = scores[:16]
    signs = np.where(seen.max(axis=0) < -seen.min(axis=0) * (1 + 1e-6), -1.0, 1.0)[:count]
    if problem.positions == 1:
        solution = replace(solution, projection=replace(fitted, offset=fitted.offset.ravel()))
    return solution.leading(count, signs)
