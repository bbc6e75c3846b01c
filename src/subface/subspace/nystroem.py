"""Any positive kernel in linear time: the best axes within the span of r Nystroem centres.

Users know this route as "landmarks". It starts with few centres, and adds more while the estimated
error is above `tol`. Each pass also measures how much of every row the centres leave unexplained.
That decides where the error is probed and where the next centres are sought, so rare rows are not
overlooked.
"""

from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from math import hypot

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import is_dask, map_blocks, take_rows
from subface.subspace.centres import Basis, choose_centres, recentred, whitened
from subface.subspace.covariance import from_sums
from subface.subspace.devices import HOST, Array
from subface.subspace.eigen import EXACT, is_dense
from subface.subspace.memory import require_room
from subface.subspace.moments import moments
from subface.subspace.probes import Probes
from subface.subspace.problem import Problem
from subface.subspace.row_sampler import RowSampler
from subface.subspace.score_error import MARGIN, change, float32_error
from subface.subspace.solution import Solution, Sums
from subface.subspace.verdicts import AIM, Verdict, improved, measured

# Their scatter matrix and whitener take 134 MB each.
MAX_CENTRES = 4096
# The rows that the k-means step averages take at most 64 MB, unless they are very wide.
_SAMPLE_NUMBERS = 2**23
# The rows' coordinates give the training scores for free, and are kept if they fit in this.
_HELD_BYTES = 2**28
# A smaller step in the rank would only repeat the pass, and a larger one is a poor guess.
_LEAST_GROWTH, _MOST_GROWTH, _MOST_STREAM_GROWTH = 1.25, 16, 4
# The rank is first sought on a tenth of the rows or fewer, within these bounds.
_PILOT_STEP, _LEAST_PILOT_ROWS, _MOST_PILOT_ROWS = 10, 8000, 30_000


def nystroem(
    problem: Problem, give_up_at: int | None = None, least_pivot: float = 0.0
) -> Solution | None:
    """Add centres until the estimated error is within `tol`, or `MAX_CENTRES` are in use.

    Returns None if there is none to pick, or once it looks as if `give_up_at` will not be enough.
    A centre must add at least the share `least_pivot` of the centres' usual k(x, x) to their span.
    """
    most = min(give_up_at or max(MAX_CENTRES, problem.n_components), problem.n_rows)
    with block_threads():
        return _Search(problem, least_pivot).run(most, may_give_up=bool(give_up_at))


def nystroem_sums(problem: Problem, basis: Basis, out: Array | None = None) -> tuple[Sums, Array]:
    """The moments of the rows in `basis`, and each row's weighted squared distance from its span.

    Each block is whitened before it is squared. Whitening the summed scatter instead would magnify
    its rounding by the centres' condition number, and invent axes.
    """
    features, typical = basis.features(problem.device), basis.centres[:32]
    summed, lengths = moments(problem, features, len(basis), typical, with_lengths=True, out=out)
    residuals = problem.weighted(problem.diagonal - lengths)
    return Sums(summed, basis, max(float(residuals.sum()), 0.0)), residuals


def nystroem_solution(problem: Problem, sums: Sums) -> Solution:
    """The axes of `sums` and a few spare ones, less any that the centres cannot resolve."""
    # The eigenvectors need not be much more exact than the basis that they lie in.
    count, tol = problem.n_components, max(problem.tol / 20, EXACT)
    solution = from_sums(problem, sums, tol, spare=2 * count + 16)
    if problem.labels is not None:
        return solution
    values = solution.projection.eigenvalues
    solution = replace(solution, error=0.0 if is_dense(len(sums.moments.scatter), count) else tol)
    # Axes mix with those of nearly their own eigenvalue, so these are the spares to keep.
    near = max(count + 2, int(np.count_nonzero(values > values[:count][-1] / 2)))
    kept = min(near, int(np.count_nonzero(values > sums.least_eigenvalue)))
    return solution.leading(kept) if kept else solution.leading(0).leading(1)


class _Search:
    """Fits of growing rank, each of which learns from the one before where centres are lacking."""

    def __init__(self, problem: Problem, least_pivot: float) -> None:
        self._problem, self._least_pivot = problem, least_pivot
        self._rng = np.random.default_rng(problem.seed)
        self._sampler = RowSampler(problem, self._rng)
        self._basis = Basis(problem.kernel, np.empty((0, problem.width)), np.empty((0, 0)))
        self._held: Array | None = None
        self._is_rough = problem.allows_float32 and not least_pivot
        self._rank = problem.n_centres or first_rank(problem)

    def run(self, most: int, may_give_up: bool) -> Solution | None:
        problem, solution = self._problem, None
        self._rank = min(self._rank, problem.n_rows if problem.n_centres else most)
        if problem.labels is not None:
            solution = self._fit(-(-self._rank // 2))
        elif problem.n_centres:
            self._fit(-(-self._rank // 4))  # to see where the rare rows are
        else:
            self._run_pilot(most)
        while True:
            previous, solution = solution, self._fit(rank := self._rank)
            if solution is None:
                return None
            solution, forecast, doubt = self._verdict(previous, solution)
            if problem.n_centres or doubt * solution.error <= MARGIN * problem.tol:
                return self._with_scores(solution)
            self._rank = min(most, self._next_rank(forecast))
            # If a few rows hold most of what is unexplained, a few more centres will put it right.
            is_hopeless = forecast(most) > problem.tol
            if rank >= most or (
                may_give_up and is_hopeless and not self._sampler.is_concentrated(rank)
            ):
                return None if may_give_up else self._with_scores(solution)

    def _run_pilot(self, most: int) -> None:
        """Where a pass is costly, search among some of the rows first."""
        problem = self._problem
        step = max(_PILOT_STEP, problem.n_rows // _MOST_PILOT_ROWS)
        if problem.n_rows < step * max(_LEAST_PILOT_ROWS, 32 * self._rank):
            return
        indices = self._sampler.order[::step]
        some = replace(problem, images=take_rows(problem.images, indices)[:, None])
        some = some.weighing(None if problem.row_weights is None else problem.row_weights[indices])
        pilot = _Search(some, self._least_pivot)
        pilot.run(min(most, len(indices) // 16), may_give_up=True)
        self._basis, self._is_rough, self._rank = pilot._basis, pilot._is_rough, pilot._rank

    def _verdict(self, previous: Solution | None, solution: Solution) -> Verdict:
        problem, rank = self._problem, self._rank
        if problem.labels is None:
            # A correction from few probes can be noisier than what it corrects, and a stream keeps
            # only the sums. So with a fixed rank, and for a stream, the axes stay as they are.
            is_plain = problem.n_centres or self._least_pivot
            is_empty = not solution.projection.eigenvalues[0]
            return (measured if is_plain or is_empty else improved)(problem, solution, self._probes)
        # Fisher's error is judged by how much the scores change when the rank doubles.
        error = 0.0
        if previous is not None and rank < problem.n_rows:
            error = change(previous.projection, solution.projection, problem)
        return Verdict(replace(solution, error=error), lambda more: error * (rank / more) ** 2)

    def _next_rank(self, forecast: Callable[[int], float]) -> int:
        if self._problem.labels is not None:
            return 2 * self._rank
        # Every later batch of a stream pays for a rank that was guessed too high.
        growth = _MOST_STREAM_GROWTH if self._least_pivot else _MOST_GROWTH
        ranks = range(int(_LEAST_GROWTH * self._rank) + 1, growth * self._rank, 8)
        enough = bisect(ranks, -AIM * self._problem.tol, key=lambda rank: -forecast(rank))
        return _stepped(ranks[min(enough, len(ranks) - 1)])

    def _fit(self, rank: int) -> Solution | None:
        problem = self._problem
        numbers = rank * (8 * rank + 8 * problem.width)
        require_room(numbers, f"A fit on {rank:,} landmarks", "Set a smaller n_landmarks.")
        if rank != len(self._basis):
            self._use(self._centres(rank))
        if not len(self._basis):
            return None
        solution = self._pass()
        if self._basis.ridge is None:
            return solution
        rounding = float32_error(problem, self._basis, solution.projection)
        if rounding < problem.tol / 2:
            return replace(solution, error=hypot(solution.error, rounding))
        self._is_rough = False
        self._use(self._basis.centres)
        return self._pass()

    def _centres(self, rank: int) -> Array:
        """The last centres and some rows that they explain badly, after a step of k-means."""
        problem, old = self._problem, self._basis.centres
        if rank == problem.n_rows:
            return take_rows(problem.images, self._sampler.order)
        new = self._sampler.unexplained(rank - len(old))
        # The k-means step gains little from more than 24 rows a centre, and needs 4.
        wanted = min(24 * rank, max(4 * rank, _SAMPLE_NUMBERS // problem.width))
        sample = self._sampler.sample(wanted if 4 * rank <= problem.n_rows else 0)[0]
        rows = take_rows(problem.images, np.concatenate([new, sample]))
        seeds = np.concatenate([old, rows[: len(new)]])
        dimensions = 16 + problem.n_components
        return recentred(seeds, rows[len(new) :], dimensions) if len(sample) else seeds

    def _use(self, centres: Array) -> None:
        kernel = self._problem.kernel
        if self._least_pivot:
            enough = self._least_pivot * np.abs(kernel.diagonal(centres)).mean()
            self._basis = choose_centres(kernel, centres, len(centres), self._rng, enough=enough)
        else:
            self._basis = whitened(kernel, centres, self._rng, self._is_rough)

    def _pass(self) -> Solution:
        problem, basis, self._held = self._problem, self._basis, None
        size = problem.n_rows * len(basis) * np.dtype(basis.dtype).itemsize
        is_local = problem.device.is_host and not is_dask(problem.images)
        if is_local and problem.labels is None and size <= _HELD_BYTES:
            self._held = np.empty((problem.n_rows, len(basis)), basis.dtype)
        sums, residuals = nystroem_sums(problem, basis, self._held)
        self._sampler.favour(residuals)
        return nystroem_solution(problem, sums)

    def _probes(self, count: int) -> Probes:
        problem, (indices, chances) = self._problem, self._sampler.sample(count)
        rows, basis = take_rows(problem.images, indices), self._basis
        if self._held is None:
            features, size = basis.features(HOST), HOST.block_rows(len(basis), at_least=512)
            found = map_blocks(
                lambda block: features(block[:, 0]), rows[:, None], len(basis), size, basis.dtype
            )[:, 0]
        else:
            found = self._held[indices]
        weights = (
            np.ones(len(rows)) if problem.row_weights is None else problem.row_weights[indices]
        )
        return Probes(rows, found, problem.diagonal[indices], weights, chances)

    def _with_scores(self, solution: Solution) -> Solution:
        if self._held is None:
            return solution
        solution, dtype = solution.leading(self._problem.n_components), self._held.dtype
        assert solution.coordinates is not None
        scores = self._held @ solution.coordinates.astype(dtype)
        scores -= solution.projection.offset.astype(dtype)
        return replace(solution, scores=scores)


def _stepped(rank: float) -> int:
    """The next of a few ranks an octave, so that rounding in an error seldom changes the rank."""
    step = max(8, 2 ** (int(rank).bit_length() - 4))
    return step * int(np.ceil(rank / step))


def first_rank(problem: Problem) -> int:
    """Enough for a curve. Fisher's axes need finer detail than those of most variance."""
    rank = _stepped(16 + 2 * problem.n_components)
    return rank if problem.labels is None else max(rank, min(4 * rank + 64, 512))
