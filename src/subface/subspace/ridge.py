"""The ridge that keeps Fisher's within-person scatter invertible, and the units it is added in."""

from typing import NamedTuple

import numpy as np

from subface.subspace.devices import Array
from subface.subspace.problem import Problem

# A ridge below this share of the total scatter would be lost in the scatter's own rounding.
_LEAST_SHARE = 1e-12
# Shrinking all the way would leave nothing to scale the ridge by.
_MOST_SHRINKAGE = 1 - 1e-6
# The pixels of ORL, Yale and Yale B differ in spread by 2 to 4 times, and the columns of the wine
# data by 2,500. From 10 on, a shared ridge of the default size outweighs the smallest column.
_MOST_SPREAD_RATIO = 10
_ROUNDING = 16 * float(np.finfo(np.float64).eps)


class Ridge(NamedTuple):
    size: float
    shrinkage: float = 0.0


def ridge_for(problem: Problem, counts: Array, total: float, within: Array | None) -> Ridge:
    """The ridge for people of these `counts`, the same on every route.

    `within` is needed for shrinkage: any matrix with the within-person scatter's eigenvalues.
    """
    n_rows, least = int(counts.sum()) * problem.positions, _LEAST_SHARE * total
    if problem.shrinkage is None:
        # A share of the mean variance per input direction, so that every kernel agrees on it.
        directions = min(problem.width, n_rows - problem.positions)
        return Ridge(max(problem.regularization / directions * total, least))
    assert within is not None
    dimensions = problem.feature_count if problem.kernel.power in (1, 2) else n_rows
    trace = max(float(np.trace(within)), least)
    if problem.shrinkage == "auto":
        freedom = n_rows - len(counts) * problem.positions
        concentration = float(np.linalg.norm(within / trace)) ** 2
        share = _oracle_approximating(concentration, freedom, dimensions)
    else:
        share = problem.shrinkage
    share = min(share, _MOST_SHRINKAGE)
    # (1 - s) W + s (tr W / d) I is a multiple of W + ridge I.
    return Ridge(max(share / (1 - share) * trace / dimensions, least), share)


def _oracle_approximating(concentration: float, samples: int, dimensions: int) -> float:
    """The shrinkage of Chen, Wiesel, Eldar and Hero, as in scikit-learn's `OAS`.

    `concentration` is tr(W^2) / tr(W)^2. Unlike Ledoit and Wolf's, it needs no second pass.
    """
    excess = (samples + 1) * (concentration - 1 / dimensions)
    return (1 + concentration) / excess if excess > 0 else 1.0


def may_mix_units(problem: Problem) -> bool:
    return problem.is_table and problem.labels is not None and problem.kernel.kind == "linear"


def column_scales(variances: Array, means: Array, count: int) -> Array:
    """Factors that standardise the columns if they are in different units, and else ones."""
    spreads = np.sqrt(np.maximum(variances, 0))
    varies = spreads > _ROUNDING * np.abs(means)
    # Among many columns of few samples, some have a small spread by chance.
    chance = len(spreads) ** (1 / (count - 1))
    if (
        not varies.any()
        or spreads[varies].max() < _MOST_SPREAD_RATIO * chance * spreads[varies].min()
    ):
        return np.ones(len(spreads))
    return np.asarray(1 / np.where(varies, spreads, np.inf))
