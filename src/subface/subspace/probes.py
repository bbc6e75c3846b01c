"""Exact kernel values among sampled rows, the probes, which correct a Nystroem fit.

With E the part of the Gram matrix that the centres miss, the scores Z are off by EZ over their
eigenvalues. Most of that is axes with close eigenvalues turning into one another, by their coupling
Z'EZ over their gap. The Rayleigh-Ritz method undoes it, once the coupling has been measured.

The probes are split into random groups, and only pairs within a group are computed: an incomplete
U-statistic. That leaves two kinds of noise, from the rows left out and from the pairs left out.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from subface.subspace.blocks import even_slices, share_on_host
from subface.subspace.criteria import inverse_root
from subface.subspace.devices import Array
from subface.subspace.eigen import top_eigenpairs
from subface.subspace.kernels import Kernel, KernelColumns, squared_lengths, symmetric_product
from subface.subspace.score_error import gaps_between, overall
from subface.subspace.solution import Solution

# The noise in one pair's coupling can be most of the error, so the worst gets this many deviations.
_DEVIATIONS = 3


class Probes(NamedTuple):
    """Random rows in a random order, with their coordinates in a basis and their k(x, x)."""

    rows: Array
    features: Array
    diagonal: Array
    weights: Array
    chances: Array

    @property
    def shares(self) -> Array:
        """The weight of all the rows that each stands for."""
        return np.asarray(self.weights / self.chances)


class Products(NamedTuple):
    """At the probes: unit eigenvectors U, an estimate of EU, and made-up noise as large as its own.

    The last two are in units of the first eigenvalue. All are (k, probes), in the basis's dtype.
    """

    units: Array
    missed: Array
    noise: Array


class Correction(NamedTuple):
    """Better axes, as a `mix` of those fitted, and the squared errors that they are left with."""

    mix: Array
    values: Array
    outside: Array
    """From what lies outside the span of the fitted scores. Only more centres lessen it."""
    by_rows: Array
    by_pairs: Array
    """Each (k, k): from turning towards each other axis, by the two kinds of noise."""

    by_outside: Array
    """The same by their coupling through the outside, which is of second order in E."""

    def error(self, count: int, factors: Iterable[float] = (1.0, 1.0, 1.0)) -> float:
        """That of the first `count` axes, or what it would be with the turns so multiplied."""
        row_factor, pair_factor, outside_factor = factors
        turned = row_factor * self.by_rows + pair_factor * self.by_pairs
        worst = divmod(int(turned[:, :count].argmax()), min(count, len(turned)))
        turned[worst, worst[::-1]] *= _DEVIATIONS**2
        turned += outside_factor * self.by_outside
        errors = self.outside + np.minimum(turned, self.values[:, None]).sum(axis=0)
        return overall(errors[:count], self.values[:count])


def products(solution: Solution, probes: Probes, groups: int = 1) -> Products:
    """From the pairs of probes within each of so many `groups`."""
    fitted, features, size = solution.projection, probes.features, len(probes.rows)
    assert solution.coordinates is not None
    dtype, scale = features.dtype, inverse_root(fitted.eigenvalues)
    units = (solution.coordinates * scale).T.astype(dtype) @ features.T
    units -= (fitted.offset * scale).T.astype(dtype)
    first = fitted.eigenvalues[0] or 1.0
    shares = groups * probes.shares / first
    # With random signs, the terms add up to as much as their sampling error.
    signs = np.sign(np.random.default_rng(size).random(size) - 0.5)
    shares = np.stack([shares, shares * signs * np.sqrt(1 - probes.chances / groups)])
    terms = (shares[:, None].astype(dtype) * units).reshape(-1, size)
    columns = KernelColumns(fitted.kernel, probes.rows, dtype)
    parts = even_slices(0, size, groups)
    tiles = [tile for part in parts for tile in columns.lower_tiles(part)]
    found = symmetric_product(columns.tile, tiles, terms).astype(dtype, copy=False)

    def subtract_explained(share: Sequence[slice]) -> None:
        for part in share:
            found[:, part] -= terms[:, part] @ features[part] @ features[part].T

    share_on_host(subtract_explained, parts, found)
    # A row's own entry is not sampled, and counts once.
    own = probes.diagonal - squared_lengths(features)
    found -= own.astype(dtype) * terms
    missed, noise = found.reshape(2, -1, size)
    missed += (own * probes.weights / first).astype(dtype) * units
    return Products(units, missed, noise)


def corrected(values: Array, found: Products, probes: Probes) -> Correction:
    """The Rayleigh-Ritz method on the span of the scores, whose eigenvalues are `values`."""
    units, missed, noise = found
    dtype, first = units.dtype, values[0]
    shares = probes.shares.astype(dtype)
    missed = missed - (missed @ shares / shares.sum())[:, None]
    coupling = (units * shares) @ missed.T
    coupling = (coupling + coupling.T) / 2
    better, turn = top_eigenpairs(np.diag(values) + first * coupling.astype(float), len(values))
    better = np.maximum(better, values)  # E is positive, whatever the probes say
    beyond = missed - coupling @ units
    units, beyond, noise = (turn.T.astype(dtype) @ part for part in (units, beyond, noise))

    def variances(terms: Array, factors: Array) -> Array:
        """Sums of the squared terms of the symmetric coupling."""
        one, both = units * factors, units * factors * terms
        one_way = (one * one) @ (terms * terms).T
        return np.asarray((one_way + one_way.T) / 4 + both @ both.T / 2, float)

    def less_noise(squares: Array, of_noise: Array) -> Array:
        """The noise's own size is uncertain, so a little less than that is taken off."""
        sure = max(1 - 4 / len(shares) ** 0.5, 0)
        return np.asarray(np.maximum(squares - sure * of_noise, squares / 16))

    overlaps = np.asarray((beyond * shares) @ beyond.T, float)
    squares = less_noise(overlaps.diagonal(), noise**2 @ shares)
    by_pairs, by_rows = 2 * variances(noise, shares), np.zeros(coupling.shape)
    if (left_out := shares * np.sqrt(1 - probes.chances, dtype=dtype)).any():
        by_rows = 4 * less_noise(variances(beyond, left_out), variances(noise, left_out))
    turns = better[:, None] * (first / gaps_between(better)) ** 2
    # Two axes are coupled through what lies beyond the span too. The eigenvalues there are up to
    # half of their own, which doubles that.
    scales = np.sqrt(squares * first / better) * inverse_root(overlaps.diagonal())
    indirect = (2 * overlaps * scales * scales[:, None]) ** 2
    outside = squares * (first / better) * first
    mix = inverse_root(values)[:, None] * turn * np.sqrt(better)
    return Correction(mix, better, outside, by_rows * turns, by_pairs * turns, indirect * turns)


def missed_norm(kernel: Kernel, probes: Probes) -> float:
    """A bound on the norm of E, and so on any eigenvalue that the centres leave out."""
    missed = kernel.gram(probes.rows, probes.features.dtype) - probes.features @ probes.features.T
    own, shares = np.abs(missed.diagonal()) * probes.weights, probes.shares
    np.fill_diagonal(missed, 0)
    across = shares @ np.square(missed, dtype=np.float64) @ shares
    # The diagonal is bounded by its Frobenius norm, and by its largest entry.
    return float(min((across + own @ (own / probes.chances)) ** 0.5, across**0.5 + own.max()))
