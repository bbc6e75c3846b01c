"""The largest eigenpairs of a symmetric matrix, stored or known only by its products."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from subface.errors import InputError
from subface.parallel import block_threads
from subface.subspace.blocks import Array, map_blocks

EXACT = 1e-11
_EPS = float(np.finfo(np.float64).eps)
_MAX_RESTARTS = 200
_UNCOPIED = 10**6  # OpenBLAS multiplies in place up to this many operations.


def require_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise InputError(
            "The kernel values overflow or are not numbers. Scale the data down, lower gamma or "
            "degree, or leave gamma unset."
        )
    return values


def top_eigenpairs(matrix: Array, count: int, tol: float = EXACT) -> tuple[Array, Array]:
    """Up to `count` eigenvalues, largest first, and their vectors as columns."""
    size = len(matrix)
    if size < 100 + 5 * count:
        return _dense(matrix, count)
    # Small blocks need fewest products; larger ones read a matrix beyond the cache less often.
    block = max(4, count // 12) if size < 1200 else min(max(8, count // 4), 24)
    with block_threads():
        return lanczos(lambda vectors: _in_strips(matrix, vectors), size, count, block, tol)


def _in_strips(matrix: Array, vectors: Array) -> Array:
    """`vectors @ matrix` for a few vectors. BLAS copies a large matrix, but not a thin strip."""
    size, most = len(matrix), _UNCOPIED // vectors.size
    if size <= most:
        return np.asarray(vectors @ matrix)
    height = min(max(8, most // 8 * 8), 64)
    whole = size // height * height
    strips = matrix[:whole].reshape(-1, height, size)
    columns = np.ascontiguousarray(vectors.T)
    rows = max(whole // 8, 2**20 // size)
    product = map_blocks(lambda some: some @ columns, strips, len(vectors), rows, np.float64)
    return np.vstack([product.reshape(whole, -1), matrix[whole:] @ columns]).T


def lanczos(
    multiply: Callable[[Array], Array],
    size: int,
    count: int,
    block: int,
    tol: float = EXACT,
    spare: int = 0,
) -> tuple[Array, Array]:
    """As `top_eigenpairs`, by block Lanczos with thick restarts.

    `multiply` takes `block` vectors as rows, so each pass over the data is a matrix product.
    `spare` more pairs follow the `count`, as far as they have converged.
    """
    capacity = lanczos_capacity(count, block)
    if size <= min(capacity, 3 * count + 4 * block):
        return _dense(multiply(np.eye(size)), count + spare)
    capacity = min(capacity, size - block)
    rng = np.random.default_rng(0)
    basis, reduced = np.empty((capacity, size)), np.zeros((capacity, capacity))
    residual = rng.random((block, size)) - 0.5
    used, coupled, restarts, next_check = 0, 0, 0, (3 if tol < 1e-8 else 2) * count + 3 * block
    unit = 0.0
    while restarts < _MAX_RESTARTS:
        new = slice(used, used + block)
        basis[new] = _orthonormal(residual, basis[:used])
        used += block
        product = require_finite(multiply(basis[new]))
        # Products are brought to about 1, so that their squares neither overflow nor vanish.
        unit = unit or float(np.abs(product).max())
        product = product / (unit or 1.0)
        # By symmetry the product leans only on the last two blocks, or on all after a restart.
        near = slice(coupled, used)
        reduced[new, near] = product @ basis[near].T
        residual, coupled = product - reduced[new, near] @ basis[near], new.start
        full = used + block > capacity
        if used >= next_check or full:
            values, mix = _dense(reduced[:used, :used], used)
            scale = np.abs(values).max()
            last = mix[new, :count]
            squares = np.einsum("ij,ij->j", last, residual @ residual.T @ last)
            allowed = tol**2 * scale * np.maximum(values[:count], 1e-6 * scale)
            if np.all(squares <= allowed):
                if block < count and _may_hide_copies(values[:count], block, tol):
                    return lanczos(multiply, size, count, min(4 * block, count), tol, spare)
                return unit * values[: count + spare], basis[:used].T @ mix[:, : count + spare]
            if full:
                kept = (used + count) // 2
                basis[:kept] = mix[:, :kept].T @ basis[:used]
                reduced[:] = 0
                reduced[:kept, :kept] = np.diag(values[:kept])
                used, coupled, restarts = kept, 0, restarts + 1
            next_check = used + used // (4 if np.any(squares > 1e7 * allowed) else 10)
        # Once the products stop giving new directions, noise at rounding level supplies them.
        residual += (rng.random(residual.shape) - 0.5) * (_EPS * (np.abs(product).max() or 1.0))
    raise InputError("The eigenvalues did not converge. Use solver='gram' or fewer components.")


def lanczos_capacity(count: int, block: int) -> int:
    """The most vectors that `lanczos` holds."""
    return 4 * count + 12 * block + 64


def _dense(matrix: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(require_finite(matrix))
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def _orthonormal(vectors: Array, basis: Array) -> Array:
    """Orthonormal rows that span `vectors`, which are nearly orthogonal to `basis` already."""
    for _ in range(3):
        vectors = _orthonormal_rows(vectors)
        overlap = vectors @ basis.T
        vectors = vectors - overlap @ basis
        if np.vdot(overlap, overlap) < _EPS:
            break
    return vectors


def _orthonormal_rows(vectors: Array) -> Array:
    """By Cholesky where the rows are far from dependent, as QR is several times slower."""
    products = vectors @ vectors.T
    with suppress(np.linalg.LinAlgError):
        factor = np.linalg.cholesky(products)
        if (factor.diagonal() ** 2 > 1e-3 * products.diagonal()).all():
            return np.asarray(np.linalg.inv(factor) @ vectors)
    return np.linalg.qr(vectors.T)[0].T


def _may_hide_copies(values: Array, block: int, tol: float) -> bool:
    """A block of b vectors finds only b copies of a repeated eigenvalue."""
    high, low = values[: -block or None], values[block - 1 : -1]
    return bool(np.any((high - low <= 100 * tol * high) & (low > 1e-9 * values[0])))
