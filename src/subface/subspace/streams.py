"""Fits that take their images in batches, and keep only sums whose size does not grow with them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from subface.errors import InputError
from subface.subspace.blocks import spread_rows, take_rows
from subface.subspace.centres import Basis, choose_centres, draw
from subface.subspace.covariance import explicit_sums, from_sums
from subface.subspace.deflation import with_graded_axes
from subface.subspace.devices import Array
from subface.subspace.kernels import Kernel
from subface.subspace.memory import has_room
from subface.subspace.moments import Moments
from subface.subspace.nystroem import MAX_CENTRES, nystroem, nystroem_sums
from subface.subspace.ordering import end_rows
from subface.subspace.problem import Problem
from subface.subspace.routes import CHEAP_ORDER, SOLVERS, finished
from subface.subspace.solution import Solution, Sums
from subface.subspace.stream_sample import PrioritySample, sampled, solved

# Centres are chosen from this many rows. Fewer would leave later batches many more to add.
_HELD_ROWS = 4 * CHEAP_ORDER
# A basis that will be extended needs pivots far above rounding, since new rows may lean on them.
_LEAST_PIVOT = 1e-9
# A new row earns a centre when it is this many times worse explained than the first rows were.
_NOVELTY = 4
# Where the first rows need fewer centres than these, the rest cost little and prepare for drift.
# They lower the bar for new rows by up to a factor, until a rare share of the first rows pass it.
_FREE_CENTRES, _FINEST, _RARE = 384, 0.02, 3e-3
# Beyond these, the rest are saved for new kinds of row, of which heavy tails bring many.
_CHEAP_CENTRES = 1536


class _Start(NamedTuple):
    """What the fit of the first rows found."""

    length: float
    """The centres' mean k(x, x)."""
    residual: float
    """How much of a row the centres left unexplained, on average."""
    error_per_residual: float
    """Fisher's error to expect for each unit of `_relative_residual`."""
    finer: float = _FINEST
    """The factor by which the free centres lowered the bar."""

    def enough(self, rank: int) -> float:
        """The residual at which a row needs no centre of its own, beside `rank` others."""
        finer = self.finer if rank < _CHEAP_CENTRES else 1
        return max(_NOVELTY * self.residual * finer, _LEAST_PIVOT * self.length)


@dataclass(frozen=True)
class Stream:
    """All that is kept of the batches so far."""

    kernel: Kernel
    sums: Sums
    ends: Array
    """The end rows, which decide the axes' signs."""
    start: _Start | None = None
    sample: PrioritySample | None = None
    """These two are kept only with centres."""
    n_batches: int = 1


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
    # A tenth as many rows settle an unset gamma to within a few percent.
    least = _HELD_ROWS // 10 if problem.kernel.kind == "poly" else 0
    is_few = problem.n_rows <= max(problem.feature_count, least)
    return is_few or not has_room(12 * problem.feature_count**2)


def started(problem: Problem, solver: str) -> Stream | None:
    """The stream of the problem's images; None if they are too alike to choose centres from."""
    if _is_explicit(problem, solver):
        return resumed(problem, explicit_sums(problem))
    # Half of `tol` is left for what the later batches add.
    first = nystroem(replace(problem, tol=problem.tol / 2), least_pivot=_LEAST_PIVOT)
    if first is None or not first.projection.eigenvalues.any():
        return None
    assert first.sums is not None and first.sums.basis is not None
    basis = first.sums.basis
    length = float(np.abs(problem.kernel.diagonal(basis.centres)).mean())
    residual = max(first.sums.unexplained / problem.n_rows, _LEAST_PIVOT * length)
    start = _Start(length, residual, first.error / _relative_residual(first))
    basis, start = _with_free_centres(problem, basis, start)
    sums, sample = _with_new_centres(problem, basis, start, 0)
    return replace(resumed(problem, sums), start=start, sample=sample)


def resumed(problem: Problem, sums: Sums, ends: Array | None = None) -> Stream:
    """The stream that follows on from these sums of the problem's images, and their `end_rows`."""
    rows = _ends(problem) if ends is None else take_rows(problem.images, ends)
    return Stream(problem.kernel, sums.times(problem.weight_unit), rows)


def extended(stream: Stream, batch: Problem, people: Array) -> Stream:
    """The stream with one more batch, among whose labels the earlier people are `people`."""
    old, sample = stream.sums, stream.sample
    if old.basis is None or stream.start is None or sample is None:
        new = explicit_sums(batch)
    else:
        new, more = _with_new_centres(batch, old.basis, stream.start, stream.n_batches)
        sample += more
    new = new.times(batch.weight_unit)
    count = max(len(new.moments.counts), int(people.max()) + 1)
    size = len(new.moments.scatter)
    summed = _padded(old.moments, people, count, size) + _padded(
        new.moments, np.arange(len(new.moments.counts)), count, size
    )
    ends = _ends(_of_rows(batch, np.vstack([stream.ends, _ends(batch)])))
    sums = Sums(summed, new.basis, old.unexplained + new.unexplained)
    return replace(stream, sums=sums, ends=ends, sample=sample, n_batches=stream.n_batches + 1)


def solve_stream(stream: Stream, batch: Problem) -> Solution:
    """As `solve` would answer for all the images, with the settings of the last `batch`."""
    batch = batch.weighing(None)  # the sums hold the weights
    if stream.start is None or stream.sample is None:
        solution = from_sums(batch, stream.sums)
        if batch.kernel.power == 1 and batch.labels is None:
            solution = with_graded_axes(solution, stream.sums.moments)
    else:
        solution = solved(stream.sample, stream.sums, batch)
        if batch.labels is not None:
            of_basis = stream.start.error_per_residual * _relative_residual(solution)
            solution = replace(solution, error=solution.error + of_basis)
    return finished(batch, solution, _of_rows(batch, stream.ends))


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
    return take_rows(problem.images, end_rows(problem))


def _of_rows(batch: Problem, rows: Array) -> Problem:
    return replace(batch.weighing(None), images=rows[:, None])


def _with_free_centres(first: Problem, basis: Basis, start: _Start) -> tuple[Basis, _Start]:
    if len(basis) >= (rank := min(first.n_centres or MAX_CENTRES, MAX_CENTRES, _FREE_CENTRES)):
        return basis, start._replace(finer=1.0)
    rows, rng = spread_rows(first.images, CHEAP_ORDER), np.random.default_rng(first.seed)
    basis = choose_centres(first.kernel, rows, rank, rng, basis, start.enough(0))
    # Rows like the first should seldom be novel, however uneven their residuals.
    residuals = first.weighted(nystroem_sums(first, basis)[1], power=-1)
    finer = np.quantile(residuals, 1 - _RARE) / (2 * _NOVELTY * start.residual)
    return basis, start._replace(finer=float(np.clip(finer, _FINEST, 1)))


def _with_new_centres(
    batch: Problem, basis: Basis, start: _Start, turn: int
) -> tuple[Sums, PrioritySample]:
    """The batch's sums, in a basis that has grown to explain it, and a sample of its rows."""
    most = min(batch.n_centres or MAX_CENTRES, MAX_CENTRES)
    rng, known = np.random.default_rng([batch.seed, turn]), 0
    while len(basis) > known:
        sums, residuals = nystroem_sums(batch, basis)
        residuals, known = batch.weighted(np.abs(residuals), power=-1), len(basis)
        enough = start.enough(known)
        novel = np.flatnonzero(residuals > 2 * enough)
        if len(novel) and known < most:
            rows = take_rows(batch.images, novel[draw(residuals[novel], CHEAP_ORDER, rng)])
            rank = min(most, known + len(rows), _CHEAP_CENTRES if known < _CHEAP_CENTRES else most)
            basis = choose_centres(batch.kernel, rows, rank, rng, basis, enough)
    # Long rows and badly explained ones make most of the error, so they are sampled more often.
    lengths = np.abs(batch.diagonal)
    importances = 1 + lengths / start.length + residuals / start.enough(0) * _NOVELTY
    return sums, sampled(batch, importances, known, rng)


def _padded(moments: Moments, people: Array, count: int, size: int) -> Moments:
    """The moments as those of the given `people` among `count`, in `size` features."""
    _, positions, known = moments.person_means.shape
    counts, means = np.zeros(count), np.zeros((count, positions, size))
    counts[people], means[people, :, :known] = moments.counts, moments.person_means
    scatter = moments.scatter if size == known else np.pad(moments.scatter, (0, size - known))
    return Moments(counts, means, scatter)


def _relative_residual(solution: Solution) -> float:
    """The share of the scatter that the centres miss, with which the error rises and falls."""
    assert solution.sums is not None
    return max(solution.sums.unexplained / (solution.total or 1.0), _LEAST_PIVOT)
