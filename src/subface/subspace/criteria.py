"""The two criteria, most variance and Fisher's, each from moments and from a Gram matrix."""

from typing import NamedTuple

import numpy as np

from subface.subspace.blocks import Array
from subface.subspace.eigen import EXACT, require_finite, top_eigenpairs
from subface.subspace.moments import Moments, between_factor, sum_by_label
from subface.subspace.problem import Problem
from subface.subspace.triangular import cholesky_in_place, triangular_solve

_ROUNDING = 16 * float(np.finfo(np.float64).eps)


class Axes(NamedTuple):
    """Unit-length axes as columns. One that the data does not support is zero, as is its value."""

    values: Array
    vectors: Array
    total: float


def significant(values: Array, magnitude: float = 0.0) -> Array:
    """Eigenvalues, with 0 for any that is negative or mere rounding of sums of this `magnitude`."""
    return np.where(values > _ROUNDING * max(64 * values[0], magnitude, 0), values, 0.0)


def inverse_root(squares: Array) -> Array:
    """1 / sqrt of the positive entries, and 0 for the rest."""
    return np.asarray(np.where(squares > 0, squares, np.inf) ** -0.5)


def axes_from_moments(problem: Problem, moments: Moments, count: int, tol: float = EXACT) -> Axes:
    """Axes in the coordinates of the features."""
    total = float(require_finite(np.trace(moments.scatter)))
    # The features were centred before they were squared, so their rounding counts squared.
    noise = _ROUNDING * problem.n_rows * float(np.mean(np.sum(moments.means**2, axis=1)))
    if moments.between is None or total <= _ROUNDING * noise:
        values, vectors = top_eigenpairs(moments.scatter, count, tol)
        values = significant(values, noise)
        return Axes(values, vectors * (values > 0), total)
    between = moments.between
    within = moments.scatter - between.T @ between
    within[np.diag_indices_from(within)] += _ridge(problem, total)
    factor = np.linalg.cholesky(within)
    white = triangular_solve(factor, between.T, lower=True)
    # Either product of `white` with itself has Fisher's ratios as eigenvalues: take the smaller.
    if len(between) < len(within):
        values, mix = top_eigenpairs(white.T @ white, count, tol)
        mix = white @ mix
    else:
        values, mix = top_eigenpairs(white @ white.T, count, tol)
    values, vectors = _fisher_ratios(values), triangular_solve(factor.T, mix, lower=False)
    vectors *= inverse_root(np.sum(vectors**2, axis=0) * (values > 0))
    return Axes(values, vectors, total)


def axes_from_gram(problem: Problem, gram: Array, magnitude: float) -> tuple[Axes, Array]:
    """Axes as weights on the centred rows (Nhat and Lee, eq. 7), and the training scores.

    `gram` is centred, and may be overwritten; `magnitude` is the size of the sums that cancelled.
    """
    total = float(require_finite(np.trace(gram)))
    if problem.labels is None or total <= _ROUNDING * magnitude:
        values, vectors = top_eigenpairs(gram, problem.n_components, problem.residual_tol)  # eq. 9
        values = significant(values, magnitude)
        return Axes(values, vectors * inverse_root(values), total), vectors * np.sqrt(values)
    if problem.kernel.is_indefinite or callable(problem.kernel.kind):
        return _fisher_on_positive_part(problem, gram, magnitude)
    labels, ridge = problem.labels, max(_ridge(problem, total), _ROUNDING * magnitude)
    # With T the total scatter, B'B v = m (T + ridge) v has the same axes as Fisher's problem, and
    # (T + ridge)^-1 passes through the centred rows to become (gram + ridge)^-1.
    counts, eye = np.bincount(labels), np.eye(problem.positions)
    members = ((labels[:, None] == np.arange(len(counts))) - counts / len(labels)) / counts**0.5
    between = np.kron(members, eye)
    gram[np.diag_indices_from(gram)] += ridge
    factor = cholesky_in_place(gram)
    white = triangular_solve(factor, between, lower=True)
    reduced = np.kron(members.T @ members, eye) - ridge * (white.T @ white)
    shares, mix = top_eigenpairs(reduced, problem.n_components)
    values = _fisher_ratios(shares / np.maximum(1 - shares, _ROUNDING))
    vectors = triangular_solve(factor.T, white @ mix, lower=False)
    scores = between @ mix - ridge * vectors
    scale = inverse_root(np.sum(vectors * scores, axis=0) * (values > 0))
    return Axes(values, vectors * scale, total), scores * scale


def _fisher_on_positive_part(problem: Problem, gram: Array, magnitude: float) -> tuple[Axes, Array]:
    """Fisher's criterion needs a true inner product, so negative eigenvalues are dropped first."""
    assert problem.labels is not None
    values, vectors = top_eigenpairs(gram, len(gram))
    values = significant(values, magnitude)
    features = vectors * np.sqrt(values)
    sums = sum_by_label(features, problem.labels)[1]
    between = between_factor(sums, np.bincount(problem.labels))
    moments = Moments(np.zeros((1, 1)), np.diag(values), between)
    axes = axes_from_moments(problem, moments, problem.n_components)
    weights = (vectors * inverse_root(values)) @ axes.vectors
    return axes._replace(vectors=weights), features @ axes.vectors


def _ridge(problem: Problem, total: float) -> float:
    """A share of the mean variance per input direction, so every route and kernel agrees on it."""
    share = problem.regularization / min(problem.width, problem.n_rows - problem.positions)
    # A ridge below the scatter's own rounding would leave it singular.
    return max(share, 1e-12) * total


def _fisher_ratios(values: Array) -> Array:
    # Solving with the within-person scatter costs digits, so the bar is above plain rounding.
    return np.where(values > 1e-9 * max(values[0], 1e-3), values, 0.0)
