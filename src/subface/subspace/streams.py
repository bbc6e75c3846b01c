"""Fits that take their images in batches, and keep only sums whose size does not grow with them."""

from dataclasses import dataclass, replace

import numpy as np

from subface.errors import InputError
from subface.subspace.blocks import take_rows
from subface.subspace.centres import choose_centres, draw
from subface.subspace.covariance import explicit_sums, from_sums
from subface.subspace.deflation import with_graded_axes
from subface.subspace.devices import Array
from subface.subspace.kernels import Kernel
from subface.subspace.memory import has_room
from subface.subspace.moments import Moments
from subface.subspace.nystroem import MAX_CENTRES, nystroem, nystroem_solution, nystroem_sums
from subface.subspace.ordering import end_rows
from subface.subspace.problem import Problem
from subface.subspace.routes import CHEAP_ORDER, SOLVERS, finished
from subface.subspace.solution import Solution, Sums

# Centres are chosen from this many rows. Fewer would leave later batches many more to add.
_HELD_ROWS = 4 * CHEAP_ORDER
# A basis that will be extended needs pivots far above rounding, since new rows may lean on them.
_LEAST_PIVOT = 1e-9
# A new row earns a centre when it is this many times worse explained than the first rows were.
_NOVELTY = 4


@dataclass(frozen=True)
class Stream:
    """All that is kept of the batches so far."""

    kernel: Kernel
    sums: Sums
    ends: Array
    """The end rows, which decide the axes' signs."""
    usual_residual: float = 0.0
    """How much of a row the first centres left unexplained, on average."""
    error_per_residual: float = 0.0
    """The error to expect for each unit of `_relative_residual`."""


def require_streamable(problem: Problem, solver: str) -> None:
    if solver not in ("auto", "exact", "covariance", "landmarks"):
        raise InputError(
            f"partial_fit cannot use solver={solver!r}, which keeps no sums. Use 'auto'."
        )
    if _is_explicit(problem, solver):
        return
    if not SOLVERS["landmarks"].suits(problem):
        raise InputError(f"partial_fit needs {SOLVERS['landmarks'].needs}. Use fit.")
    if solver in ("exact", "covariance") or not problem.tol:
        raise InputError(
            "partial_fit cannot be exact with this kernel. Use solver='auto' and a tol above 0."
        )


def is_worth_holding(problem: Problem, solver: str) -> bool:
    """Whether the images so far are better kept as they are than as sums."""
    if not _is_explicit(problem, solver):
        return problem.n_rows <= _HELD_ROWS
    return problem.n_rows <= problem.feature_count or not has_room(12 * problem.feature_count**2)


def started(problem: Problem, solver: str) -> Stream | None:
    """The stream of the problem's images; None if they are too alike to choose centres from."""
    if _is_explicit(problem, solver):
        return Stream(problem.kernel, explicit_sums(problem), _ends(problem))
    # Half of `tol` is left for what the later batches add.
    first = nystroem(replace(problem, tol=problem.tol / 2), least_pivot=_LEAST_PIVOT)
    if first is None or not first.projection.eigenvalues.any():
        return None
    assert first.sums is not None
    usual = first.sums.unexplained / problem.n_rows
    # Centres that come late miss a little of the earlier rows. On faces, that doubles the error.
    ratio = 2 * first.error / _relative_residual(first)
    return Stream(problem.kernel, first.sums, _ends(problem), usual, ratio)


def resumed(problem: Problem, sums: Sums) -> Stream:
    """The stream that follows on from a fit by the covariance route."""
    return Stream(problem.kernel, sums, _ends(problem))


def extended(stream: Stream, batch: Problem, people: Array) -> Stream:
    """The stream with one more batch, among whose labels the earlier people are `people`."""
    old = stream.sums
    new = explicit_sums(batch) if old.basis is None else _with_new_centres(stream, batch)
    count = max(len(new.moments.counts), int(people.max()) + 1)
    size = len(new.moments.scatter)
    summed = _padded(old.moments, people, count, size) + _padded(
        new.moments, np.arange(len(new.moments.counts)), count, size
    )
    ends = np.vstack([stream.ends, _ends(batch)])
    sums = Sums(summed, new.basis, old.unexplained + new.unexplained)
    return replace(stream, sums=sums, ends=ends[end_rows(ends[:, None])])


def solve_stream(stream: Stream, batch: Problem) -> Solution:
    """As `solve` would answer for all the images, with the settings of the last `batch`."""
    solution: Solution
    if stream.sums.basis is not None:
        solution = nystroem_solution(batch, stream.sums)
        solution = replace(solution, error=stream.error_per_residual * _relative_residual(solution))
    else:
        solution = from_sums(batch, stream.sums, batch.n_components)
        if batch.kernel.power == 1 and batch.labels is None:
            solution = with_graded_axes(solution, stream.sums.moments)
    return finished(batch, solution, stream.ends[:, None])


def _is_explicit(problem: Problem, solver: str) -> bool:
    if problem.kernel.power not in (1, 2):
        return False
    if problem.mean_image or solver in ("exact", "covariance") or not problem.tol:
        return True
    if solver == "landmarks" or problem.n_centres is not None:
        return False
    # Degree 2 on wide rows has more features than it needs centres.
    return problem.kernel.power == 1 or problem.feature_count <= MAX_CENTRES


def _ends(problem: Problem) -> Array:
    return take_rows(problem.images, end_rows(problem.images))


def _with_new_centres(stream: Stream, batch: Problem) -> Sums:
    """The batch's sums, in a basis that has grown to explain any new kind of row.

    The earlier rows lie close to the old centres' span, so their new coordinates are taken as 0.
    """
    basis = stream.sums.basis
    assert basis is not None
    most = min(batch.n_centres or MAX_CENTRES, MAX_CENTRES)
    least = _LEAST_PIVOT * float(np.abs(stream.kernel.diagonal(basis.centres)).mean())
    enough, rng = max(_NOVELTY * stream.usual_residual, least), np.random.default_rng(batch.seed)
    while True:
        sums, residuals = nystroem_sums(batch, basis)
        novel = np.flatnonzero(residuals > 2 * enough)
        if not len(novel) or len(basis) >= most:
            return sums
        rows = take_rows(batch.images, novel[draw(residuals[novel], CHEAP_ORDER, rng)])
        rank, known = min(most, len(basis) + len(rows)), len(basis)
        basis = choose_centres(stream.kernel, rows, rank, rng, basis, enough)
        if len(basis) == known:
            return sums


def _padded(moments: Moments, people: Array, count: int, size: int) -> Moments:
    """The moments as those of the given `people` among `count`, in `size` features."""
    _, positions, known = moments.person_means.shape
    counts, means = np.zeros(count, np.intp), np.zeros((count, positions, size))
    counts[people], means[people, :, :known] = moments.counts, moments.person_means
    scatter = moments.scatter if size == known else np.pad(moments.scatter, (0, size - known))
    return Moments(counts, means, scatter)


def _relative_residual(solution: Solution) -> float:
    """The share of the scatter that the centres miss, with which the error rises and falls."""
    assert solution.sums is not None
    return max(solution.sums.unexplained / (solution.total or 1.0), _LEAST_PIVOT)
