"""A sample of all the rows of a stream, which corrects its sums and measures its error.

A row is summed in the centres of its time, so its coordinates along later centres are lost. The
sample remembers how many centres each of its rows saw, and so estimates what was lost.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subface.subspace.blocks import take_rows
from subface.subspace.devices import HOST, Array
from subface.subspace.kernels import Kernel, KernelColumns, squared_lengths, symmetric_product
from subface.subspace.moments import Moments
from subface.subspace.nystroem import nystroem_solution
from subface.subspace.problem import Problem
from subface.subspace.score_error import overall, perturbed
from subface.subspace.solution import Solution, Sums

# Each solution takes the kernel values among these rows, in about a hundredth of a second.
_SAMPLE_ROWS = 2048
# The sampling error is averaged over this many draws.
_DRAWS = 6


@dataclass(frozen=True)
class PrioritySample:
    """A priority sample (Duffield, Lund and Thorup): the rows with the highest `priorities`."""

    rows: Array
    weights: Array
    importances: Array
    priorities: Array
    """The importances, each divided by a uniform random number."""
    ranks: Array
    """How many centres there were when each row was summed."""
    bar: float
    """The highest priority among the rows left out."""

    @property
    def chances(self) -> Array:
        return np.asarray(self.importances / np.maximum(self.importances, self.bar))

    def __add__(self, other: "PrioritySample") -> "PrioritySample":
        best, bar = _highest(np.r_[self.priorities, other.priorities])
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)])[best]
            for name in ("rows", "weights", "importances", "priorities", "ranks")
        }
        return PrioritySample(**parts, bar=max(bar, self.bar, other.bar))


def sampled(
    batch: Problem, importances: Array, rank: int, rng: np.random.Generator
) -> PrioritySample:
    """The sample of a batch that was summed in `rank` centres."""
    weights = batch.weighted(np.full(batch.n_rows, batch.weight_unit))
    importances = importances * weights
    priorities = importances / (1 - rng.random(batch.n_rows))
    best, bar = _highest(priorities)
    rows, ranks = take_rows(batch.images, best), np.full(len(best), rank)
    return PrioritySample(rows, weights[best], importances[best], priorities[best], ranks, bar)


def _highest(priorities: Array) -> tuple[Array, float]:
    order = np.argsort(-priorities)
    return order[:_SAMPLE_ROWS], float(priorities[order[_SAMPLE_ROWS:]].max(initial=0))


def solved(sample: PrioritySample, sums: Sums, problem: Problem) -> Solution:
    """The axes of `sums` with the lost coordinates put back, and the error that is left.

    Fisher's scatter within people must stay positive, so there the loss is only measured.
    """
    assert sums.basis is not None
    basis, shares, count = sums.basis, sample.weights / sample.chances, problem.n_components
    features = basis.features(HOST)(sample.rows)
    late = np.arange(sample.ranks.min(), len(basis))  # the coordinates that any row has lost
    lost = features[:, late] * (late >= sample.ranks[:, None])
    if problem.labels is None:
        sums = _restored(sums, features, lost, late, shares)
    solution = nystroem_solution(problem, sums)
    axes = solution.coordinates
    assert axes is not None
    centred = features - sums.moments.means.mean(axis=0)
    scores, lost_scores = centred @ axes, lost @ axes[late]
    if problem.labels is not None:
        error = overall((shares @ lost_scores**2)[:count], (shares @ scores**2)[:count])
        return replace(solution, error=error)
    missed = _missed(sample, basis.kernel, features, shares[:, None] * scores)
    # With random signs, the terms that were put back add up to as much as their sampling error.
    spreads, rng = shares * np.sqrt(1 - sample.chances), np.random.default_rng(problem.seed)
    errors = []
    for noise in spreads[:, None] * rng.choice([-1, 1], (_DRAWS, len(shares), 1)):
        wrong = centred.T @ (noise * lost_scores)
        wrong[late] += lost.T @ (noise * (scores - lost_scores))
        values = solution.projection.eigenvalues
        errors.append(perturbed(values, scores, missed + features @ wrong, shares, count))
    return replace(solution, error=float(np.mean(np.square(errors)) + solution.error**2) ** 0.5)


def _missed(sample: PrioritySample, kernel: Kernel, features: Array, terms: Array) -> Array:
    """What the centres miss of the Gram matrix, times `terms`. A row's own entry counts once."""
    columns = KernelColumns(kernel, sample.rows)
    whole = symmetric_product(columns.tile, columns.lower_tiles(), terms.T).T
    own = (kernel.diagonal(sample.rows) - squared_lengths(features)) * (1 - sample.chances)
    return np.asarray(whole - features @ (features.T @ terms) - own[:, None] * terms)


def _restored(sums: Sums, features: Array, lost: Array, late: Array, shares: Array) -> Sums:
    """Add what the sample's rows, each standing for `shares`, have `lost` of `late` features."""
    summed, weighed = sums.moments, shares * lost.T
    shift, half = np.zeros(features.shape[1]), np.zeros(summed.scatter.shape)
    shift[late], half[late] = shares @ lost / summed.n_rows, weighed @ (features - summed.means)
    half[late[:, None], late] -= weighed @ lost / 2
    scatter = summed.scatter + half + half.T - summed.n_rows * np.outer(shift, shift)
    summed = Moments(summed.counts, summed.person_means + shift, scatter)
    return Sums(summed, sums.basis, max(sums.unexplained - shares @ squared_lengths(lost), 0.0))
