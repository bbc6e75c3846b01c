"""Triangular factors, inverses and solves, which NumPy lacks or does at a full matrix's cost.

On one thread SciPy's are up to a fifth faster. But they would load SciPy, whose own BLAS threads
compete with NumPy's; `python -m benchmarks.estimators_tuning triangular` times both.
"""

import numpy as np

from subface.subspace.devices import Array

# Wide enough for fast matrix products, and narrow enough that its own factor costs little.
_PANEL = 256


def cholesky_in_place(matrix: Array) -> Array:
    """Overwrite a positive definite matrix with its lower factor; NumPy would make two copies."""
    for start in range(0, len(matrix), _PANEL):
        own, rest = slice(start, start + _PANEL), slice(start + _PANEL, None)
        matrix[start:, own] -= matrix[start:, :start] @ matrix[own, :start].T
        matrix[own, own] = corner = np.linalg.cholesky(matrix[own, own])
        if own.stop < len(matrix):
            matrix[rest, own] = triangular_solve(corner, matrix[rest, own].T, lower=True).T
            matrix[own, rest] = 0
    return matrix


def triangular_inverse(lower: Array) -> Array:
    """The inverse of a lower triangular matrix, by halves: NumPy's `inv` ignores the zeros."""
    half = len(lower) // 2
    if half < 24:  # below this, the calls cost more than the zeros
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = top = triangular_inverse(lower[:half, :half])
    inverse[half:, half:] = bottom = triangular_inverse(lower[half:, half:])
    inverse[half:, :half] = -bottom @ (lower[half:, :half] @ top)
    return inverse


def triangular_solve(matrix: Array, right: Array, *, lower: bool) -> Array:
    """`inv(matrix) @ right` for a triangular matrix, by halves."""
    half = len(matrix) // 2
    if half < 32:
        return np.asarray(np.linalg.inv(matrix) @ right)
    first, second = (slice(half), slice(half, None))[:: 1 if lower else -1]
    solved = np.empty(right.shape)
    solved[first] = triangular_solve(matrix[first, first], right[first], lower=lower)
    rest = right[second] - matrix[second, first] @ solved[first]
    solved[second] = triangular_solve(matrix[second, second], rest, lower=lower)
    return solved
