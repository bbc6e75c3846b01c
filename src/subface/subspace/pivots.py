"""Landmarks by blocked randomly pivoted Cholesky (Chen, Epperly, Tropp and Webber)."""

import numpy as np

from subface.subspace.blocks import Array
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import Kernel, KernelColumns

# A row whose unexplained share of k(x, x) is below this adds only rounding error.
_EXPLAINED = 1e-10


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
        # The smallest exponential clocks are a draw in proportion to the residuals.
        clocks = rng.exponential(size=len(open_)) / residual[open_]
        drawn = open_[np.argsort(clocks)[: min(32 + done // 2, 128)]]
        known = factor[:done, drawn].T
        core = kernel.gram(sample[drawn]) - known @ known.T
        kept = _independent(core, floor[drawn], rng)[: rank - done]
        if not len(kept):
            break
        new = slice(done, done + len(kept))
        step = np.linalg.inv(np.linalg.cholesky(core[np.ix_(kept, kept)]))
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
