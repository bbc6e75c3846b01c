"""The two criteria, most variance and Fisher's, each from moments and from a Gram matrix."""

from typing import NamedTuple

import numpy as np

from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.eigen import EXACT, require_finite, top_eigenpairs
from subface.subspace.moments import Moments, mean_by_label
from subface.subspace.problem import Problem
from subface.subspace.ridge import (
    Spread,
    column_scales,
    may_mix_units,
    paired_people,
    ridge_for,
)
from subface.subspace.triangular import cholesky_in_place, triangular_solve
from subface.subspace.within import WithinGram, WithinScatter

# Sums of many terms are off by a few times epsilon; this leaves a margin.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
# An eigenvalue is known to about this share of the largest.
_EIGENVALUE_ROUNDING = 64 * _ROUNDING


class Axes(NamedTuple):
    """Unit-length axes as columns. One that the data does not support is zero, as is its value."""

    values: Array
    vectors: Array
    total: float
    shrinkage: float = 0.0


def significant(values: Array, magnitude: float = 0.0) -> Array:
    """Eigenvalues, with 0 for any that is negative or mere rounding of sums of this `magnitude`."""
    least = max(_EIGENVALUE_ROUNDING * values[0], _ROUNDING * magnitude, 0)
    return np.where(values > least, values, 0.0)


def inverse_root(squares: Array) -> Array:
    """1 / sqrt of the positive entries, and 0 for the rest."""
    return np.asarray(np.where(squares > 0, squares, np.inf) ** -0.5)


def axes_from_moments(
    problem: Problem, moments: Moments, tol: float = EXACT, unexplained: float = 0.0, spare: int = 0
) -> Axes:
    """Axes in the coordinates of the features, outside which lies the scatter `unexplained`.

    Those of most variance are followed by up to `spare` rough ones.
    """
    count = problem.n_components
    scatter, means, scales = moments.scatter, moments.means, np.ones(1)
    if may_mix_units(problem) and len(scatter) == problem.width:
        variances = scatter.diagonal() / moments.n_rows
        scales = column_scales(variances, moments.person_means[:, 0], moments.counts)
        scatter, means = scatter * scales * scales[:, None], means * scales
    total = float(require_finite(np.trace(scatter)))
    # The features were centred before they were squared, so their rounding counts squared.
    noise = _ROUNDING * moments.n_rows * float(np.mean(np.sum(means**2, axis=1)))
    if problem.labels is None or total <= _ROUNDING * noise:
        values, vectors = top_eigenpairs(scatter, count, tol, spare)
        values = significant(values, noise)
        return Axes(values, vectors * (values > 0), total + unexplained)
    between = moments.between * scales
    within = between.T @ between
    np.subtract(scatter, within, out=within)
    paired = paired_people(moments.counts)
    people = (moments.person_means[paired] * scales - means).reshape(len(paired), -1)
    spread = Spread(total + unexplained, float(np.vdot(between, between)), people @ people.T)
    ridge = ridge_for(problem, moments.counts, spread, WithinScatter(within))
    within[np.diag_indices_from(within)] += ridge.size
    factor = cholesky_in_place(within)
    white = triangular_solve(factor, between.T, lower=True)
    # Either product of `white` with itself has Fisher's ratios as eigenvalues: take the smaller.
    if len(between) < len(within):
        values, mix = top_eigenpairs(white.T @ white, count, tol)
        mix = white @ mix
    else:
        values, mix = top_eigenpairs(white @ white.T, count, tol)
    values, vectors = _fisher_ratios(values), triangular_solve(factor.T, mix, lower=False)
    vectors *= inverse_root(np.sum(vectors**2, axis=0) * (values > 0))
    return Axes(values, vectors * scales[:, None], total + unexplained, ridge.shrinkage)


def axes_from_gram(
    problem: Problem, gram: DeviceArray, magnitude: float, count: int, tol: float
) -> tuple[Axes, Array]:
    """Axes as weights on the centred rows (Nhat and Lee, eq. 7), and the training scores.

    `gram` is centred, and may be overwritten; `magnitude` is the size of the sums that cancelled.
    """
    diagonal = to_host(device_of(gram).xp.linalg.diagonal(gram))
    total = float(require_finite(diagonal.sum(dtype=np.float64)))
    if problem.labels is None or total <= _ROUNDING * magnitude:
        values, vectors = top_eigenpairs(gram, count, tol)  # eq. 9
        values = significant(values, magnitude)
        return Axes(values, vectors * inverse_root(values), total), vectors * np.sqrt(values)
    if problem.kernel.is_indefinite or callable(problem.kernel.kind):
        return _fisher_on_positive_part(problem, to_host(gram), magnitude)
    return _fisher_on_gram(problem, to_host(gram), total, magnitude)


def _fisher_on_gram(
    problem: Problem, gram: Array, total: float, magnitude: float
) -> tuple[Axes, Array]:
    assert problem.labels is not None
    labels, counts = problem.labels, np.bincount(problem.labels)
    within = WithinGram(gram, labels)
    ridge, shrinkage = ridge_for(problem, counts, _spread(gram, labels, total), within)
    ridge = max(ridge, _ROUNDING * magnitude)
    # With T the total scatter, B'B v = m (T + ridge) v has the same axes as Fisher's problem, and
    # (T + ridge)^-1 passes through the centred rows to become (gram + ridge)^-1.
    members = ((labels[:, None] == np.arange(len(counts))) - counts / len(labels)) / counts**0.5
    between = _at_each_position(members, problem.positions)
    gram[np.diag_indices_from(gram)] += ridge
    factor = cholesky_in_place(gram)
    white = triangular_solve(factor, between, lower=True)
    reduced = _at_each_position(members.T @ members, problem.positions) - ridge * (white.T @ white)
    shares, mix = top_eigenpairs(reduced, problem.n_components)
    values = _fisher_ratios(shares / np.maximum(1 - shares, _ROUNDING))
    vectors = triangular_solve(factor.T, white @ mix, lower=False)
    scores = between @ mix - ridge * vectors
    scale = inverse_root(np.sum(vectors * scores, axis=0) * (values > 0))
    return Axes(values, vectors * scale, total, shrinkage), scores * scale


def _at_each_position(matrix: Array, positions: int) -> Array:
    return matrix if positions == 1 else np.kron(matrix, np.eye(positions))


def _spread(gram: Array, labels: Array, total: float) -> Spread:
    counts, positions = np.bincount(labels), len(gram) // len(labels)
    # Whole images' dot products are the sums of their rows' at the same position.
    images = np.einsum("ipjp->ij", gram.reshape(len(labels), positions, len(labels), positions))
    products = mean_by_label(mean_by_label(images, labels)[:, 0].T, labels)[:, 0]
    paired = paired_people(counts)
    return Spread(total, float(counts @ products.diagonal()), products[np.ix_(paired, paired)])


def _fisher_on_positive_part(problem: Problem, gram: Array, magnitude: float) -> tuple[Axes, Array]:
    """Fisher's criterion needs a true inner product, so negative eigenvalues are dropped first."""
    assert problem.labels is not None
    values, vectors = top_eigenpairs(gram, len(gram))
    values = significant(values, magnitude)
    features = vectors * np.sqrt(values)
    person_means = mean_by_label(features, problem.labels)
    moments = Moments(np.bincount(problem.labels), person_means, np.diag(values))
    axes = axes_from_moments(problem, moments)
    weights = (vectors * inverse_root(values)) @ axes.vectors
    return axes._replace(vectors=weights), features @ axes.vectors


def _fisher_ratios(values: Array) -> Array:
    # Solving with the within-person scatter costs digits, so the bar is above plain rounding.
    # One far class makes the first ratio huge, and then only the eigensolver's rounding counts.
    least = max(1e-9 * np.clip(values[0], 1e-3, 1e3), _EIGENVALUE_ROUNDING * values[0])
    return np.where(values > least, values, 0.0)
