"""Estimates of how far approximate scores are from the exact ones."""

import numpy as np

from subface.subspace.blocks import as_rows, sum_blocks
from subface.subspace.centres import Basis
from subface.subspace.criteria import inverse_root
from subface.subspace.devices import Array, DeviceArray, summed_products, to_host
from subface.subspace.kernels import FLOAT32_EPSILON
from subface.subspace.problem import Problem
from subface.subspace.projection import Projection

# An estimate must pass `tol` with room to spare.
MARGIN = 0.85
# Small components weigh little in the whole, so each is also held to this many times `tol`.
COMPONENT_TOLS = 5
# Axes whose eigenvalues agree this closely are one eigenspace, in which any direction is as good.
_SAME_VALUE = 1e-4


def overall(errors: Array, sizes: Array) -> float:
    """One figure for components with these squared `errors` and squared `sizes`."""
    live = sizes > 0
    if not live.any():
        return 1.0
    whole, worst = errors.sum() / sizes.sum(), np.max(errors[live] / sizes[live])
    return float(max(whole, worst / COMPONENT_TOLS**2) ** 0.5)


def perturbed(values: Array, scores: Array, missed: Array, shares: Array, count: int) -> float:
    """The error of the first `count` components, from their `scores` Z and `missed` EZ at probes.

    First-order perturbation theory adds the error from the axes turning into one another.
    """
    scale = inverse_root(values)
    residual = missed * scale**2
    residual -= shares @ residual / shares.sum()
    units, terms = scores * scale, shares[:, None] * residual * np.sqrt(values)
    coupling, variance = units.T @ terms, (units**2).T @ terms**2
    # Close eigenvalues magnify the coupling, so its sampling variance is added for safety.
    squares = ((coupling + coupling.T) ** 2 + variance + variance.T) / 4
    errors = shares @ residual**2 + _turned(values, squares)
    return overall(errors[:count], values[:count])


def float32_error(problem: Problem, basis: Basis, fitted: Projection) -> float:
    """What rounding does to principal components in a rough basis, whose ridge is its size."""
    assert basis.ridge is not None
    values, weights, count = fitted.eigenvalues, fitted.weights, problem.n_components
    if len(values) < count or not values[count - 1]:
        return 1.0
    # A value k(x, c) is at most the root of k(x, x) k(c, c), and is rounded in proportion.
    lengths, trace = basis.kernel.diagonal(basis.centres), problem.weighted(problem.diagonal).sum()
    noise = trace * (basis.ridge**2 / lengths) @ weights**2 / 4
    # The scatter is rounded in proportion to its largest eigenvalue.
    summing = (FLOAT32_EPSILON * values[0]) ** 2
    couplings = np.outer(noise, values) / problem.n_rows
    shrinking = (basis.ridge @ weights**2) ** 2 * values
    errors = noise + shrinking + summing / values
    errors += _turned(values, couplings + couplings.T + summing)
    return overall(errors[:count], values[:count])


def rounding_error(values: Array, scores: Array, rounding: Array) -> float:
    """The error of all but the last of the components of a float32 Gram matrix.

    `rounding` is as from `KernelColumns.rounding`. The bound on what leaves the axes' span holds
    even if all errors add up, as they do among equal rows.
    """
    if not values[-2] > 0:
        return 1.0
    epsilon, scale = FLOAT32_EPSILON, inverse_root(values)
    sizes = epsilon * rounding @ (scores * scale) ** 2
    outside = (
        (epsilon * rounding.sum()) * sizes * scale**2 * (1 + values[0] * scale**2 / len(scores))
    )
    errors = outside + _turned(values, len(scores) * np.outer(sizes, sizes))
    return overall(errors[:-1], values[:-1])


def change(before: Projection, after: Projection, problem: Problem) -> float:
    """How far the training scores moved between two fits, up to each component's sign."""
    device, count = problem.device, min(problem.n_components, len(after.eigenvalues))
    if len(before.eigenvalues) < count:
        return 1.0
    scorers = before.scorer(device), after.scorer(device)

    def add(totals: list[Array], block: DeviceArray, first: int) -> None:
        old, new = (as_rows(scorer(block))[:, :count] for scorer in scorers)
        for total, part in zip(totals, (new, new - old, new + old), strict=True):
            total += to_host(summed_products(part, part, axis=-2))

    sizes, *moves = sum_blocks(add, [(count,)] * 3, problem.images, scorers[1].block_rows)
    return overall(np.minimum(*moves), sizes)


def _turned(values: Array, squared_couplings: Array) -> Array:
    """Each component's squared error from turning towards the others by coupling over gap."""
    return np.asarray(values @ np.minimum(squared_couplings / gaps_between(values) ** 2, 1))


def gaps_between(values: Array) -> Array:
    """The distances between eigenvalues, by which a coupling of their axes is divided."""
    gaps = np.abs(values[:, None] - values) + _SAME_VALUE * values
    gaps[gaps == 0] = np.inf
    np.fill_diagonal(gaps, np.inf)
    return np.asarray(gaps)
