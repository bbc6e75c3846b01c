"""Landmarks by blocked randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber)."""

from __future__ import annotations  # or np.random would load, which naming a face never needs

import numpy as np

from subface.subspace.blocks import Array, block_rows, map_blocks
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import Kernel, KernelColumns
from subface.subspace.triangular import triangular_inverse

# A row whose unexplained share of k(x, x) is below this adds only rounding error.
_EXPLAINED = 1e-10


def draw(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Up to `count` distinct indices, drawn one after another in proportion to `weights`."""
    clocks = rng.exponential(size=len(weights)) / weights
    first = np.argpartition(clocks, min(count, len(clocks) - 1))[:count]
    return first[np.argsort(clocks[first])]


def choose_landmarks(
    kernel: Kernel, sample: Array, rank: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """`rank` rows of `sample`, or fewer if they explain the rest, and their whitener (r, r).

    k(x, landmarks) @ whitener gives x's coordinates in an orthonormal basis of the landmarks' span.
    """
    columns = KernelColumns(kernel, sample)
    residual = require_finite(kernel.diagonal(sample)).copy()
    floor = _EXPLAINED * np.abs(residual) + np.finfo(np.float64).tiny
    factor, inverse = np.empty((rank, len(sample))), np.zeros((rank, rank))
    chosen: list[int] = []
    while len(chosen) < rank and len(open_ := np.flatnonzero(residual > 2 * floor)):
        done = len(chosen)
        drawn = open_[draw(residual[open_], min(32 + done // 2, 128), rng)]
        known = factor[:done, drawn].T
        core = kernel.gram(sample[drawn]) - known @ known.T
        kept = _independent(core, floor[drawn], rng)[: rank - done]
        if not len(kept):
            break
        new = slice(done, done + len(kept))
        step = triangular_inverse(np.linalg.cholesky(core[np.ix_(kept, kept)]))
        factor[new] = step @ (columns(sample[drawn[kept]]) - known[kept] @ factor[:done])
        inverse[new, :done] = -(step @ known[kept]) @ inverse[:done, :done]
        inverse[new, new] = step
        residual -= np.einsum("ij,ij->j", factor[new], factor[new])
        residual[drawn[kept]] = 0
        chosen.extend(drawn[kept])
    return sample[chosen], inverse[: len(chosen), : len(chosen)].T


def _independent(core: Array, floor: Array, rng: np.random.Generator) -> Array:
    """Accept each draw with the chance that it would still be drawn after the ones before it."""
    try:
        pivots = np.linalg.cholesky(core + np.diag(floor)).diagonal() ** 2
    except np.linalg.LinAlgError:
        # Only rounding is left, or the kernel is not positive: the landmarks end here.
        return np.empty(0, np.intp)
    chance = np.maximum(rng.random(len(core)), 0.05)
    return np.flatnonzero((pivots > chance * core.diagonal()) & (pivots > 2 * floor))


def centre_landmarks(
    kernel: Kernel, landmarks: Array, sample: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Move each landmark to the mean of the rows nearest to it; returns as `choose_landmarks`.

    A mean is free of any one row's noise. On faces this one k-means step cuts the error at equal
    rank to a quarter.
    """
    origin = landmarks.mean(axis=0)
    scale = float(np.abs(landmarks - origin).max()) or 1.0
    centres = ((landmarks - origin) / scale).astype(np.float32)
    half_squares = np.einsum("ij,ij->i", centres, centres) / 2

    def nearest(block: Array) -> Array:
        closeness = ((block[:, 0] - origin) / scale).astype(np.float32) @ centres.T
        closeness -= half_squares
        return np.asarray(closeness.argmax(axis=1))

    owners = map_blocks(nearest, sample[:, None], 1, block_rows(len(centres) // 2), np.intp)
    count, width = landmarks.shape
    cells = (owners[:, 0] * width + np.arange(width)).ravel()
    sums = landmarks + np.bincount(cells, sample.ravel(), count * width).reshape(count, width)
    means = sums / (1 + np.bincount(owners.ravel(), minlength=count))[:, None]
    return _whitened(kernel, means, rng)


def _whitened(kernel: Kernel, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    gram = kernel.gram(rows)
    try:
        factor = np.linalg.cholesky(gram)
    except np.linalg.LinAlgError:
        factor = np.zeros_like(gram)
    if np.all(factor.diagonal() ** 2 > 100 * _EXPLAINED * gram.diagonal()):
        return rows, triangular_inverse(factor).T
    return choose_landmarks(kernel, rows, len(rows), rng)
