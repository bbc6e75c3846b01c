"""The ridge that keeps Fisher's within-person scatter invertible, and the units it is added in."""

import math
from typing import NamedTuple

import numpy as np

from subface.subspace.devices import Array
from subface.subspace.problem import Problem
from subface.subspace.within import Within, largest_eigenvalues, surely_above

# A ridge below this share of the total scatter would be lost in the scatter's own rounding.
_LEAST_SHARE = 1e-12
# Shrinking all the way would leave nothing to scale the ridge by.
_MOST_SHRINKAGE = 1 - 1e-6
# The pixels of ORL, Yale and Yale B differ in spread by 2 to 4 times, and the columns of the wine
# data by 2,500. From 10 on, a shared ridge of the default size outweighs the smallest column.
_MOST_SPREAD_RATIO = 10
# On faces the total scatter is under 4 times that within people, and on the iris data 8.
_MOST_TOTAL_OVER_NEAR = 10
# The default ridge is at most the smallest variance that is well measured.
_MOST_MEAN_OVER_LEAST = 100
# Chance shrinks the last variance about ten times with two samples for each direction, and four
# times with four. Few samples need all the directions that they can get, and these cost little.
_CHEAP_DIRECTIONS = 256
# A kernel's eigenvalues fall without end, and the later ones differ with the centres.
_MOST_KERNEL_DIRECTIONS = 128
# A group that lies close together shows among this many people, and their pairs cost little.
_MOST_PAIRED_PEOPLE = 512
_ROUNDING = 16 * float(np.finfo(np.float64).eps)


class Ridge(NamedTuple):
    size: float
    shrinkage: float = 0.0


class Spread(NamedTuple):
    """The traces of the total and between-person scatter, and how the people lie to each other."""

    total: float
    between: float
    products: Array
    """The dot products among the centred mean images of the `paired_people`."""


def paired_people(counts: Array) -> Array:
    present = np.flatnonzero(counts)
    return present[:: -(-len(present) // _MOST_PAIRED_PEOPLE)]


def ridge_for(problem: Problem, counts: Array, spread: Spread, within: Within) -> Ridge:
    """The ridge for people of these `counts`, the same on every route."""
    n_rows, least = int(counts.sum()) * problem.positions, _LEAST_SHARE * spread.total
    freedom = n_rows - np.count_nonzero(counts) * problem.positions
    if problem.shrinkage is None:
        # A share of the mean variance per input direction, so that every kernel agrees on it.
        variance = _scale(counts, spread) / min(problem.width, n_rows - problem.positions)
        variance = _capped_by_small_directions(problem, variance, within, int(freedom), least)
        return Ridge(max(problem.regularization * variance, least))
    matrix = within.matrix()
    dimensions = problem.feature_count if problem.kernel.power in (1, 2) else n_rows
    trace = max(float(np.trace(matrix)), least)
    if problem.shrinkage == "auto":
        concentration = float(np.linalg.norm(matrix / trace)) ** 2
        share = _oracle_approximating(concentration, int(freedom), dimensions)
    else:
        share = problem.shrinkage
    share = min(share, _MOST_SHRINKAGE)
    # (1 - s) W + s (tr W / d) I is a multiple of W + ridge I.
    return Ridge(max(share / (1 - share) * trace / dimensions, least), share)


def _capped_by_small_directions(
    problem: Problem, variance: float, within: Within, freedom: int, least: float
) -> float:
    """The variance, but at most a multiple of any eigenvalue of `within` that is well measured.

    Columns that move together, as in a spectrum, vary far less in some directions than on average.
    Those may be what tells the classes apart, and a share of the average would drown them.
    """
    measured = max(min(freedom / 2, _CHEAP_DIRECTIONS), freedom / 4)
    count = min(problem.width, within.size, math.ceil(measured) - 1)
    count = count if problem.kernel.power == 1 else min(count, _MOST_KERNEL_DIRECTIONS)
    # Later eigenvalues come out ever smaller by chance, so their say fades to nothing.
    says = (1 - np.arange(1, count + 1) / measured) ** 2 / _MOST_MEAN_OVER_LEAST
    if count < 1 or surely_above(within, variance * says):
        return variance
    values = largest_eigenvalues(within.matrix(), count)
    return float((values / says)[values > least].min(initial=variance))


def _scale(counts: Array, spread: Spread) -> float:
    """The total scatter, capped so that one far class cannot make the ridge swamp the others."""
    squares = spread.products.diagonal()
    distances = squares + squares[:, None] - 2 * spread.products
    np.fill_diagonal(distances, np.inf)
    # What the total would be if all the people were as close together as the closest two.
    near = spread.total - spread.between + counts.sum() * distances.min() / 2
    return float(_capped(spread.total, near))


def _capped(total: Array | float, near: Array | float) -> Array:
    """Where nothing but rounding is `near`, as among copies, only the total gives a scale."""
    is_measured = near > _LEAST_SHARE * total
    return np.where(is_measured, np.minimum(total, _MOST_TOTAL_OVER_NEAR * near), total)


def _oracle_approximating(concentration: float, samples: int, dimensions: int) -> float:
    """The shrinkage of Chen, Wiesel, Eldar and Hero, as in scikit-learn's `OAS`.

    `concentration` is tr(W^2) / tr(W)^2. Unlike Ledoit and Wolf's, it needs no second pass.
    """
    excess = (samples + 1) * (concentration - 1 / dimensions)
    return (1 + concentration) / excess if excess > 0 else 1.0


def may_mix_units(problem: Problem) -> bool:
    return problem.is_table and problem.labels is not None and problem.kernel.kind == "linear"


def column_scales(variances: Array, person_means: Array, counts: Array) -> Array:
    """Factors that standardise the columns if they are in different units, and else ones."""
    count, variances = counts.sum(), np.maximum(variances, 0)
    means, spreads = counts @ person_means / count, np.sqrt(variances)
    varies = spreads > _ROUNDING * np.abs(means)
    # Among many columns of few samples, some have a small spread by chance.
    chance = len(spreads) ** (1 / (count - 1))
    if (
        not varies.any()
        or spreads[varies].max() < _MOST_SPREAD_RATIO * chance * spreads[varies].min()
    ):
        return np.ones(len(spreads))
    # A class that is far out in one column must not make that column count for nothing.
    within = variances - counts @ (person_means - means) ** 2 / count
    return np.asarray(np.where(varies, _capped(variances, within), np.inf) ** -0.5)
