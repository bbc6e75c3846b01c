"""Any positive kernel in linear time: the best axes within the span of r landmark rows."""

from dataclasses import replace

import numpy as np

from subface.subspace.blocks import (
    Array,
    as_rows,
    block_rows,
    map_blocks,
    sum_blocks,
    take_rows,
)
from subface.subspace.criteria import axes_from_moments, inverse_root
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import KernelColumns
from subface.subspace.moments import moments
from subface.subspace.pivots import choose_landmarks
from subface.subspace.problem import Problem, Solution
from subface.subspace.projection import Projection

MAX_LANDMARKS = 4096
_PROBES = 256
# Axes fitted beyond those asked for, to see how far the last ones mix with their neighbours.
_SPARE_AXES = 4
# The error is an estimate from a sample, so it must pass `tol` with room to spare.
_MARGIN = 0.85


def landmarks(problem: Problem, give_up_at: int | None = None) -> Solution | None:
    """Add landmarks until the estimated error is within `tol`, or `MAX_LANDMARKS` are in use.

    Returns None once it looks as if more than `give_up_at` will be needed.
    """
    rng, count = np.random.default_rng(problem.seed), problem.n_components
    diagonal = map_blocks(
        lambda block: problem.kernel.diagonal(as_rows(block)),
        problem.images,
        1,
        block_rows(problem.width),
        np.float64,
    )
    diagonal = require_finite(np.asarray(diagonal).ravel())
    # Long rows weigh most in a polynomial kernel, so they are drawn more often.
    chances = np.abs(diagonal) + (np.abs(diagonal).mean() or 1.0)
    chances /= chances.sum()
    most = min(give_up_at or max(MAX_LANDMARKS, count), problem.n_rows)
    rank = problem.n_landmarks or min(most, max(128, 3 * count))
    previous = None
    while True:
        drawn = rng.choice(len(chances), max(4 * rank, 768) + _PROBES, p=chances)
        pool = np.unique(drawn[_PROBES:]) if 4 * rank < len(chances) else np.arange(len(chances))
        probes, sample = np.split(
            take_rows(problem.images, np.r_[drawn[:_PROBES], pool]), [_PROBES]
        )
        chosen, whitener = choose_landmarks(problem.kernel, sample, rank, rng)
        if not len(chosen):
            return None
        solution = _fit(problem, chosen, whitener, float(diagonal.sum()))
        if problem.labels is None:
            shares = 1 / (_PROBES * chances[drawn[:_PROBES]])
            error = _residual_error(problem, solution.projection, probes, shares)
        else:
            previous = previous or _fit_half(problem, chosen, whitener)
            error = _change(previous.projection, solution.projection, problem)
        previous = solution = replace(solution, error=error)
        if problem.n_landmarks or error <= _MARGIN * problem.tol:
            return solution
        shortfall = error / (_MARGIN * problem.tol)
        # On faces the error falls about as rank ** -1.3, and faster on simpler data.
        if give_up_at and (rank >= most or rank * shortfall**0.5 > 2 * most):
            return None
        if rank >= most:
            return solution
        growth = np.clip(1.1 * shortfall**0.75, 1.3, 5) if problem.labels is None else 2
        rank = min(most, int(rank * growth))


def _fit(problem: Problem, chosen: Array, whitener: Array, trace: float) -> Solution:
    kernel = problem.kernel
    # Whitening magnifies rounding by the landmarks' condition number, which this bounds.
    condition = float(np.vdot(whitener, whitener))
    single = kernel.kind == "rbf" and condition < 1e8 * problem.tol and problem.labels is None
    columns = KernelColumns(kernel, chosen, np.float32 if single else np.float64)
    summed = moments(problem, columns, len(chosen)).mapped(whitener)
    count = problem.n_components + _SPARE_AXES
    values, vectors, total = axes_from_moments(problem, summed, count, problem.tol / 1000)
    if problem.labels is None:
        total = trace - problem.n_rows * float(np.vdot(summed.means, summed.means))
    projection = Projection(kernel, chosen, whitener @ vectors, summed.means @ vectors, values)
    return Solution(projection, "landmarks", total)


def _fit_half(problem: Problem, chosen: Array, whitener: Array) -> Solution:
    half = (len(chosen) + 1) // 2
    return _fit(problem, chosen[:half], whitener[:half, :half], 0.0)


def _residual_error(problem: Problem, fitted: Projection, probes: Array, shares: Array) -> float:
    """The relative error of the scores Z, from the true equation KZ = Z diag(values) at `probes`.

    Each probe stands for `shares` rows. The residual is the error that leaves the fitted axes'
    span; first-order perturbation theory gives the error from the axes turning into one another.
    """
    values, count = fitted.eigenvalues, problem.n_components
    if not values.any():
        return 1.0
    single = problem.kernel.kind == "rbf" and np.abs(fitted.weights).max() < 1e3 * problem.tol
    dtype = np.float32 if single else np.float64
    assert fitted.landmarks is not None
    rank = len(fitted.landmarks)
    columns = KernelColumns(problem.kernel, np.vstack([fitted.landmarks, probes]), dtype)
    weights, offset = fitted.weights.astype(dtype), fitted.offset.astype(dtype)

    def add(totals: list[Array], block: Array, first: int) -> None:
        both = columns(as_rows(block))
        totals[0] += both[:, rank:].T @ (both[:, :rank] @ weights - offset)

    shape = (len(probes), len(values))
    (product,) = sum_blocks(add, [shape], problem.images, block_rows(rank // 2 + 128, 256))
    scores = fitted.apply(probes[:, None])[:, 0]
    scale = inverse_root(values)
    residual = product * scale**2 - scores
    residual -= shares @ residual / shares.sum()
    outside = shares @ residual**2
    coupling = (scores * scale).T @ (shares[:, None] * residual) * np.sqrt(values)
    gaps = np.abs(values[:, None] - values) + 1e-4 * values[0]
    np.fill_diagonal(gaps, np.inf)
    turned = values @ np.minimum(((coupling + coupling.T) / 2 / gaps) ** 2, 1)
    return float(np.sqrt((outside + turned)[:count].sum() / values[:count].sum()))


def _change(before: Projection, after: Projection, problem: Problem) -> float:
    """How far the scores of some images moved when the landmarks were doubled."""
    images = problem.images[:: max(1, problem.n_rows // 2048)]
    old, new = (as_rows(p.apply(images))[:, : problem.n_components] for p in (before, after))
    old = np.pad(old, [(0, 0), (0, max(0, new.shape[1] - old.shape[1]))])[:, : new.shape[1]]
    signs = np.where(np.sum(old * new, axis=0) < 0, -1, 1)
    return float(np.linalg.norm(new - old * signs) / (np.linalg.norm(new) or 1.0))
