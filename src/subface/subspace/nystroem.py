"""Any positive kernel in linear time: the best axes within the span of r Nystroem centres.

Users know this route as "landmarks". Each pass also measures how much of every row the centres
leave unexplained. That decides where the error is probed and where the next centres are sought,
so rare rows are not overlooked.
"""

from dataclasses import replace

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import row_values, take_rows
from subface.subspace.centres import Basis, choose_centres, draw, recentred
from subface.subspace.covariance import from_sums
from subface.subspace.devices import Array
from subface.subspace.eigen import EXACT, require_finite
from subface.subspace.gram import FLOAT32_RANGE
from subface.subspace.kernels import KernelColumns
from subface.subspace.memory import require_room
from subface.subspace.moments import moments
from subface.subspace.ordering import row_keys
from subface.subspace.problem import Problem
from subface.subspace.score_error import MARGIN, Probes, change, missed_norm, overall, probed_error
from subface.subspace.solution import Solution, Sums

# Their scatter matrix and whitener take 134 MB each.
MAX_CENTRES = 4096
# The rows that the k-means step averages take at most 32 MB, unless they are very wide.
_SAMPLE_NUMBERS = 2**22
# Axes fitted beyond those asked for, to see how far the last ones mix with their neighbours.
_SPARE_AXES = 4
# Centres explain a row to about 1e-13 of k(x, x), so a smaller share of their sum is no axis.
_LEAST_AXIS = 1e-11
# Ranks are multiples of this, so that rounding in an error estimate seldom changes the next one.
_RANK_STEP = 32
# On faces the error falls about as rank ** -1.5.
_ERROR_POWER = 1.5
# The error changes little beyond this many rows. A pilot fit pays when it has a tenth of them all.
_PILOT_ROWS, _LEAST_ROWS_PER_PILOT = 12_000, 10


def nystroem(
    problem: Problem, give_up_at: int | None = None, least_pivot: float = 0.0
) -> Solution | None:
    """Add centres until the estimated error is within `tol`, or `MAX_CENTRES` are in use.

    Returns None if there is none to pick, or once it looks as if `give_up_at` will not be enough.
    A centre must add at least the share `least_pivot` of the centres' usual k(x, x) to their span.
    """
    search, fisher = _Search(problem, least_pivot), problem.labels is not None
    most = min(give_up_at or max(MAX_CENTRES, problem.n_components), problem.n_rows)
    rank = min(problem.n_centres or min(most, search.first_rank(most)), problem.n_rows)
    # Fisher's error is judged by how much the scores change when the rank doubles.
    solution = search.fit((rank + 1) // 2) if fisher else None
    while True:
        previous, solution = solution, search.fit(rank)
        if solution is None:
            return None
        if fisher and rank == problem.n_rows:
            error = 0.0
        elif fisher:
            assert previous is not None
            error = change(previous.projection, solution.projection, problem)
        else:
            error = search.variance_error(solution)
        solution = replace(solution, error=error)
        if problem.n_centres or error <= MARGIN * problem.tol:
            return solution
        shortfall = error / (MARGIN * problem.tol or EXACT)
        if rank >= most or (give_up_at and search.is_hopeless(shortfall, most)):
            return None if give_up_at else solution
        # Small steps would only repeat the passes.
        growth = 2 if fisher else np.clip(1.1 * shortfall ** (1 / _ERROR_POWER), 1.6, 4)
        rank = min(most, _stepped(rank * growth))


def nystroem_sums(problem: Problem, basis: Basis, dtype: type = np.float64) -> tuple[Sums, Array]:
    """The moments of the rows in `basis`, and each row's weighted squared distance from its span.

    Each block is whitened before it is squared. Whitening the summed scatter instead would magnify
    its rounding by the centres' condition number, and invent axes.
    """
    features = basis.features(problem.device, dtype)
    summed, lengths = moments(problem, features, len(basis), with_lengths=True)
    residuals = problem.weighted(_diagonal(problem) - lengths)
    return Sums(summed, basis, max(float(residuals.sum()), 0.0)), residuals


def nystroem_solution(problem: Problem, sums: Sums) -> Solution:
    """The axes of `sums` and a few spare ones, less any that the centres cannot resolve."""
    # The eigenvectors need not be much more exact than the basis that they lie in.
    tol = max(problem.tol / 1000, EXACT)
    solution = from_sums(problem, sums, problem.n_components + _SPARE_AXES, tol)
    if problem.labels is not None:
        return solution
    fitted = solution.projection
    live = fitted.eigenvalues > _least_eigenvalue(solution)
    parts = {name: getattr(fitted, name) * live for name in ("weights", "offset", "eigenvalues")}
    return replace(solution, projection=replace(fitted, **parts))


class _Search:
    """Fits of growing rank, each of which learns from the one before where centres are lacking.

    Rows are drawn in the order of their keys, so the order in which they came does not matter.
    """

    def __init__(self, problem: Problem, least_pivot: float) -> None:
        self._problem, self._least_pivot = problem, least_pivot
        self._rng = np.random.default_rng(problem.seed)
        self._order = np.argsort(row_keys(problem.images))
        # Long rows weigh most in a polynomial kernel, so they are drawn more often.
        self._weights = problem.weighted(np.ones(problem.n_rows))[self._order]
        lengths = _normalised(_diagonal(problem)[self._order] * self._weights)
        self._chances = _normalised(lengths + self._weights / problem.n_rows)
        self._residuals = np.zeros(problem.n_rows)
        self._centres = np.empty((0, problem.width))
        self._dtype: type = np.float64

    def first_rank(self, most: int) -> int:
        """A guess or, where a pass over the rows is costly, what a fit to some of them needed."""
        problem, guess = self._problem, _usual_rank(self._problem)
        if (
            problem.labels is not None
            or not problem.tol
            or problem.n_rows < _LEAST_ROWS_PER_PILOT * _PILOT_ROWS
        ):
            return guess
        step = problem.n_rows // _PILOT_ROWS
        some = replace(problem, images=take_rows(problem.images, self._order[::step])[:, None])
        some = some.weighing(None if problem.row_weights is None else self._weights[::step])
        pilot = nystroem(some, min(most, _PILOT_ROWS // 4))
        if pilot is None or pilot.projection.centres is None:
            return guess
        # Half of `tol` is aimed at, since a miss would cost a second pass.
        share = np.clip((2 * pilot.error / problem.tol) ** (1 / _ERROR_POWER), 0.5, 1.5)
        return _stepped(max(guess, len(pilot.projection.centres)) * share)

    def fit(self, rank: int) -> Solution | None:
        problem = self._problem
        numbers = rank * (8 * rank + 8 * problem.width)
        require_room(numbers, f"A fit on {rank:,} landmarks", "Set a smaller n_landmarks.")
        with block_threads(rank):
            basis = self._pick(rank)
            if not len(basis):
                return None
            if self._least_pivot:
                enough = self._least_pivot * np.abs(basis.kernel.diagonal(basis.centres)).mean()
                basis = choose_centres(basis.kernel, basis.centres, rank, self._rng, enough=enough)
            self._centres = basis.centres
            single = len(basis) == rank and _may_use_float32(problem, basis)
            self._dtype = np.float32 if single else np.float64
            sums, residuals = nystroem_sums(problem, basis, self._dtype)
            self._residuals = np.abs(residuals[self._order])
            return nystroem_solution(problem, sums)

    def variance_error(self, solution: Solution) -> float:
        """The error of principal components, from a few probe rows, or more if it is near `tol`."""
        problem, fitted, rank = self._problem, solution.projection, len(self._centres)
        assert solution.sums is not None and solution.sums.basis is not None
        basis, count = solution.sums.basis, problem.n_components
        values = np.pad(fitted.eigenvalues, (0, count))[:count]
        with block_threads():
            # 192 probes give the error to within about a fifth.
            probes = self._probes(max(192, rank // 2))
            missed = missed_norm(basis, probes)
            error = probed_error(problem, basis, fitted, probes, self._dtype)
            # What the centres miss could hold an axis that belongs among those found.
            if (displaced := np.maximum(values, _least_eigenvalue(solution)) < missed).any():
                sizes = np.maximum(values, missed)
                return max(error, overall(sizes * displaced, sizes))
            if problem.n_centres is None and 0.6 * problem.tol < error < 3 * problem.tol:
                probes = self._probes(max(768, 2 * rank))
                error = probed_error(problem, basis, fitted, probes, self._dtype)
        return error

    def is_hopeless(self, shortfall: float, most: int) -> bool:
        """Whether the error would still be too large with `most` centres."""
        rank = len(self._centres)
        # If a few rows hold most of what is unexplained, a few more centres will put it right.
        if np.partition(self._residuals, -rank)[-rank:].sum() > self._residuals.sum() / 2:
            return False
        # The error falls no faster than rank ** -2. Fisher's gets no benefit of the doubt.
        return bool(rank * shortfall**0.5 > (2 if self._problem.labels is None else 1) * most)

    def _probes(self, count: int) -> Probes:
        """About `count` rows, among which the least explained are for certain."""
        chances = np.minimum(count * self._guided_chances(), 1)
        taken = np.flatnonzero(self._rng.random(len(chances)) < chances)
        rows = take_rows(self._problem.images, self._order[taken])
        return Probes(rows, self._weights[taken], chances[taken])

    def _guided_chances(self) -> Array:
        return _normalised(self._chances + _normalised(self._residuals))

    def _pick(self, rank: int) -> Basis:
        """Centres from the last ones and a bounded sample of the rows."""
        problem, kernel, rng = self._problem, self._problem.kernel, self._rng
        # The k-means step gains little from more than 64 rows a centre, and needs 4.
        wanted = min(64 * rank, max(4 * rank, _SAMPLE_NUMBERS // problem.width))
        sample = take_rows(problem.images, self._order[draw(self._guided_chances(), wanted, rng)])
        # Pivoting costs rank ** 2 for each candidate, and three candidates a centre are enough.
        candidates = sample[: max(3 * rank, 512)]
        if len(candidates) < problem.n_rows:
            candidates = np.vstack([self._centres, candidates])
        basis = choose_centres(kernel, candidates, rank, rng)
        if len(basis) < rank:
            # Those rows are explained, but a rare kind of row may not have been among them.
            rest = sample[: max(3 * rank, 4 * _SAMPLE_NUMBERS // rank)]
            return choose_centres(kernel, rest, rank, rng, basis) if len(basis) else basis
        return recentred(basis, sample, rng) if 4 * rank <= problem.n_rows else basis


def _diagonal(problem: Problem) -> Array:
    if problem.kernel.kind == "rbf":
        return np.ones(problem.n_rows)
    return np.asarray(require_finite(row_values(problem.kernel.diagonal, problem.images)))


def _normalised(weights: Array) -> Array:
    sizes = np.abs(weights)
    return np.asarray(sizes / (sizes.sum() or 1.0))


def _least_eigenvalue(solution: Solution) -> float:
    assert solution.sums is not None
    summed = solution.sums.moments
    return _LEAST_AXIS * (solution.total + summed.n_rows * float(np.sum(summed.means**2)))


def _stepped(rank: float) -> int:
    return _RANK_STEP * int(rank / _RANK_STEP + 1)


def _usual_rank(problem: Problem) -> int:
    """A guess that is usually enough for faces; see `python -m benchmarks.estimators growth`."""
    count = problem.n_components
    generous = 128 + 16 * count if problem.kernel.kind == "rbf" else 64 + 6 * count
    return min(generous, max(512, 3 * count))


def _may_use_float32(problem: Problem, basis: Basis) -> bool:
    """Whether rounding to float32, magnified by the whitener, stays far below `tol`."""
    kernel = problem.kernel
    if kernel.kind != "rbf" or problem.labels is not None:
        return False
    if not 1 / FLOAT32_RANGE < kernel.gamma < FLOAT32_RANGE:
        return False
    rounding = KernelColumns(kernel, basis.centres).rounding()
    noise = np.finfo(np.float32).eps * np.linalg.norm(basis.whitener * rounding[:, None])
    return bool(noise < problem.tol / 20) and problem.device.has_true_float32()
