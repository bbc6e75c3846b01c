"""Any positive kernel in linear time: the best axes within the span of r landmark rows."""

from __future__ import annotations  # or np.random would load, which naming a face never needs

from dataclasses import replace

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import (
    Array,
    as_rows,
    block_rows,
    map_blocks,
    take_rows,
)
from subface.subspace.criteria import axes_from_moments
from subface.subspace.eigen import EXACT, require_finite
from subface.subspace.kernels import KernelColumns
from subface.subspace.memory import require_room
from subface.subspace.moments import moments
from subface.subspace.pivots import centre_landmarks, choose_landmarks, draw
from subface.subspace.problem import Problem, Solution
from subface.subspace.projection import Projection
from subface.subspace.score_error import change, variance_error

MAX_LANDMARKS = 4096
_SAMPLE_NUMBERS = 2**22
# Axes fitted beyond those asked for, to see how far the last ones mix with their neighbours.
_SPARE_AXES = 4
# The error is an estimate from a sample, so it must pass `tol` with room to spare.
_MARGIN = 0.85


def landmarks(problem: Problem, give_up_at: int | None = None) -> Solution | None:
    """Add landmarks until the estimated error is within `tol`, or `MAX_LANDMARKS` are in use.

    Returns None if there is none to pick, or once it looks as if `give_up_at` will not be enough.
    """
    rng, diagonal = np.random.default_rng(problem.seed), _diagonal(problem)
    # Long rows weigh most in a polynomial kernel, so they are drawn more often.
    chances = np.abs(diagonal) + (np.abs(diagonal).mean() or 1.0)
    chances /= chances.sum()
    most = min(give_up_at or max(MAX_LANDMARKS, problem.n_components), problem.n_rows)
    rank = min(problem.n_landmarks or min(most, _first_rank(problem)), problem.n_rows)
    previous = None
    while True:
        numbers = rank * (8 * rank + 8 * problem.width)
        require_room(numbers, f"A fit on {rank:,} landmarks", "Set a smaller n_landmarks.")
        with block_threads(rank):
            chosen, whitener = _pick(problem, rank, chances, rng)
            if not len(chosen):
                return None
            solution = _fit(problem, chosen, whitener, float(diagonal.sum()))
            if problem.labels is None:
                error = variance_error(problem, solution.projection, chances, rng)
            else:
                previous = previous or _fit_half(problem, chosen, whitener)
                error = change(previous.projection, solution.projection, problem)
        previous = solution = replace(solution, error=error)
        if problem.n_landmarks or error <= _MARGIN * problem.tol:
            return solution
        shortfall = error / (_MARGIN * problem.tol or 1e-16)
        # On faces the error falls about as rank ** -1.5; even as rank ** -2 it may not be enough.
        # Fisher's falls more slowly still, so it gets no benefit of the doubt.
        hopeless = rank * shortfall**0.5 > (2 if problem.labels is None else 1) * most
        if give_up_at and (rank >= most or hopeless):
            return None
        if rank >= most:
            return solution
        growth = np.clip(1.1 * shortfall**0.7, 1.6, 4) if problem.labels is None else 2
        rank = min(most, int(rank * growth))


def _diagonal(problem: Problem) -> Array:
    if problem.kernel.kind == "rbf":
        return np.ones(problem.n_rows)
    values = map_blocks(
        lambda block: problem.kernel.diagonal(as_rows(block)),
        problem.images,
        1,
        block_rows(problem.width),
        np.float64,
    )
    return require_finite(np.asarray(values).ravel())


def _first_rank(problem: Problem) -> int:
    """A guess that is usually enough for faces."""
    count = problem.n_components
    generous = 128 + 16 * count if problem.kernel.kind == "rbf" else 64 + 6 * count
    return min(generous, max(512, 3 * count))


def _pick(
    problem: Problem, rank: int, chances: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Landmarks from a bounded sample of the rows, and their whitener."""
    size, kernel = problem.n_rows, problem.kernel
    wanted = min(64 * rank, max(4 * rank, _SAMPLE_NUMBERS // problem.width))
    drawn = draw(chances, wanted, rng)
    sample = take_rows(problem.images, drawn)
    chosen, whitener = choose_landmarks(kernel, sample[: max(3 * rank, 512)], rank, rng)
    if len(chosen) < rank:
        # Those rows are explained, but a rare kind of row may not have been among them.
        rows = sample[: max(3 * rank, 2**24 // rank)]
        chosen, whitener = choose_landmarks(kernel, rows, rank, rng)
    elif 4 * rank <= size:
        chosen, whitener = centre_landmarks(kernel, chosen, sample, rng)
    return chosen, whitener


def _fit(problem: Problem, chosen: Array, whitener: Array, trace: float) -> Solution:
    kernel = problem.kernel
    # Whitening magnifies rounding by the landmarks' condition number, which this bounds.
    condition = float(np.vdot(whitener, whitener))
    single = kernel.kind == "rbf" and condition < 1e8 * problem.tol and problem.labels is None
    columns = KernelColumns(kernel, chosen, np.float32 if single else np.float64)
    summed = moments(problem, columns, len(chosen)).mapped(whitener)
    count = problem.n_components + _SPARE_AXES
    values, vectors, total = axes_from_moments(
        problem, summed, count, max(problem.tol / 1000, EXACT)
    )
    if problem.labels is None:
        total = trace - problem.n_rows * float(np.vdot(summed.means, summed.means))
    projection = Projection(kernel, chosen, whitener @ vectors, summed.means @ vectors, values)
    return Solution(projection, "landmarks", total)


def _fit_half(problem: Problem, chosen: Array, whitener: Array) -> Solution:
    half = (len(chosen) + 1) // 2
    return _fit(problem, chosen[:half], whitener[:half, :half], 0.0)
