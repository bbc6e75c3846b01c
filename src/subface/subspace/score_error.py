"""Estimates of how far scores fitted on landmarks are from the exact ones."""

from __future__ import annotations  # or np.random would load, which naming a face never needs

import numpy as np

from subface.subspace.blocks import Array, as_rows, block_rows, sum_blocks, take_rows
from subface.subspace.criteria import inverse_root
from subface.subspace.kernels import KernelColumns
from subface.subspace.problem import Problem
from subface.subspace.projection import Projection


def variance_error(
    problem: Problem, fitted: Projection, chances: Array, rng: np.random.Generator
) -> float:
    """The error of principal components, from a few probe rows, or more if it is close to `tol`."""
    rank = len(fitted.weights)
    for count in (max(192, rank // 2), max(1024, 3 * rank)):
        probed = rng.choice(len(chances), count, p=chances)
        probes = take_rows(problem.images, probed)
        error = _residual_error(problem, fitted, probes, 1 / (count * chances[probed]))
        if problem.n_landmarks or not 0.5 * problem.tol < error < 3 * problem.tol:
            break
    return error


def _residual_error(problem: Problem, fitted: Projection, probes: Array, shares: Array) -> float:
    """The relative error of the scores Z, from the true equation KZ = Z diag(values) at `probes`.

    Each probe stands for `shares` rows. The residual is the error that leaves the fitted axes'
    span; first-order perturbation theory gives the error from the axes turning into one another.
    """
    values, count = fitted.eigenvalues, problem.n_components
    if not values.any():
        return 1.0
    single = problem.kernel.kind == "rbf" and np.abs(fitted.weights).max() < 1e3 * problem.tol
    dtype = np.float32 if single else np.float64
    assert fitted.landmarks is not None
    rank = len(fitted.landmarks)
    columns = KernelColumns(problem.kernel, np.vstack([fitted.landmarks, probes]), dtype)
    weights, offset = fitted.weights.astype(dtype), fitted.offset.astype(dtype)

    def add(totals: list[Array], block: Array, first: int) -> None:
        both = columns(as_rows(block))
        totals[0] += both[:, rank:].T @ (both[:, :rank] @ weights - offset)

    shape = (len(probes), len(values))
    (product,) = sum_blocks(add, [shape], problem.images, block_rows((rank + len(probes)) // 2))
    scores = fitted.apply(probes[:, None])[:, 0]
    scale = inverse_root(values)
    residual = product * scale**2 - scores
    residual -= shares @ residual / shares.sum()
    outside = shares @ residual**2
    units, terms = scores * scale, shares[:, None] * residual * np.sqrt(values)
    coupling, variance = units.T @ terms, (units**2).T @ terms**2
    # Close eigenvalues magnify the coupling, so its sampling variance is added for safety.
    squares = ((coupling + coupling.T) ** 2 + variance + variance.T) / 4
    gaps = np.abs(values[:, None] - values) + 1e-4 * values + 1e-12 * values[0]
    np.fill_diagonal(gaps, np.inf)
    turned = values @ np.minimum(squares / gaps**2, 1)
    return float(np.sqrt((outside + turned)[:count].sum() / values[:count].sum()))


def change(before: Projection, after: Projection, problem: Problem) -> float:
    """How far the scores of some images moved when the landmarks were doubled."""
    images = problem.images[:: max(1, problem.n_rows // 2048)]
    old, new = (as_rows(p.apply(images))[:, : problem.n_components] for p in (before, after))
    old = np.pad(old, [(0, 0), (0, max(0, new.shape[1] - old.shape[1]))])[:, : new.shape[1]]
    signs = np.where(np.sum(old * new, axis=0) < 0, -1, 1)
    return float(np.linalg.norm(new - old * signs) / (np.linalg.norm(new) or 1.0))
