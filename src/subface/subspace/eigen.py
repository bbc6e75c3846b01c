"""The largest eigenpairs of a symmetric matrix, stored or known only by its products."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from subface.errors import InputError
from subface.parallel import block_threads
from subface.subspace.blocks import map_blocks
from subface.subspace.devices import Array, DeviceArray, device_of, to_host

EXACT = 1e-11
# However small the last eigenvalue, every residual is brought below this share of it. A larger
# `tol` asks for rough pairs, each with a relative error of about `tol`.
_ROUGH = 1e-4
# Residuals below this share of the largest eigenvalue are rounding.
_ROUNDING = 1e-14
_EPS = float(np.finfo(np.float64).eps)
_MAX_RESTARTS = 200  # A flat spectrum needs about ten.
_UNCOPIED = 10**6  # OpenBLAS multiplies in place up to this many operations.
_THREAD_NUMBERS = 2**20  # A product with this much of a matrix is worth handing to a thread.
_CACHED_ORDER = 1200  # A matrix up to this order stays in the cache between products.


def require_finite(values: DeviceArray) -> DeviceArray:
    xp = device_of(values).xp
    if not bool(xp.all(xp.isfinite(values))):
        raise InputError(
            "The kernel values overflow or are not numbers. Scale the data down, lower gamma or "
            "degree, or leave gamma unset."
        )
    return values


def top_eigenpairs(
    matrix: DeviceArray, count: int, tol: float = EXACT, spare: int = 0
) -> tuple[Array, Array]:
    """Up to `count` eigenvalues, largest first, and their vectors as columns, on the host.

    `spare` more pairs follow, as far as they have converged.
    """
    size, device = matrix.shape[0], device_of(matrix)
    if is_dense(size, count):
        return _dense(to_host(matrix).astype(np.float64, copy=False), count + spare)
    # Small blocks need fewest products; larger ones read a matrix beyond the cache less often,
    # and run best in multiples of BLAS's registers.
    block = max(4, count // 12) if size < _CACHED_ORDER else 8 * min(max(1, count // 24), 3)
    block = max(block, min(spare // 4, 12))

    def multiply(vectors: Array) -> Array:
        return (
            _in_strips(matrix, vectors) if device.is_host else to_host(device.put(vectors) @ matrix)
        )

    with block_threads():
        return lanczos(multiply, size, count, block, tol, spare)


def is_dense(size: int, count: int) -> bool:
    """Whether LAPACK finds all the eigenpairs sooner than Lanczos finds `count` of them."""
    return size < 100 + 5 * count


def _in_strips(matrix: Array, vectors: Array) -> Array:
    """`vectors @ matrix` for a few vectors. BLAS copies a large matrix, but not a thin strip."""
    size, most = len(matrix), _UNCOPIED // vectors.size
    if size <= most:
        return np.asarray(vectors @ matrix)
    rows = max(size // 8, _THREAD_NUMBERS // size)
    height = min(max(8, most // 8 * 8), 64)
    whole = size // height * height
    strips = matrix[:whole].reshape(-1, height, size)
    columns = np.ascontiguousarray(vectors.T)
    product = map_blocks(lambda some: some @ columns, strips, len(vectors), rows, matrix.dtype)
    return np.vstack([product.reshape(whole, len(vectors)), matrix[whole:] @ columns]).T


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
        basis[new] = orthonormal(residual, basis[:used], max(_EPS, tol**2 / 100))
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
            last = mix[new, :count]
            squares = np.einsum("ij,ij->j", last, residual @ residual.T @ last)
            allowed = _allowed_residuals(values, mix[new], count, tol) ** 2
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
            # A check costs a dense eigenproblem, so there are few until convergence is near.
            next_check = used + used // (4 if np.any(squares > 1e7 * allowed) else 10) - block // 2
        # Once the products stop giving new directions, noise at rounding level supplies them.
        residual += (rng.random(residual.shape) - 0.5) * (_EPS * (np.abs(product).max() or 1.0))
    raise InputError("The eigenvalues did not converge. Use solver='gram' or fewer components.")


def _allowed_residuals(values: Array, newest: Array, count: int, tol: float) -> Array:
    """The residuals at which the first `count` pairs are within `tol`.

    `newest` holds each vector's part in the newest block, which is large until it has converged.
    """
    sizes, scale = np.abs(values[:count]), np.abs(values).max()
    if tol <= _ROUGH:
        # A residual r moves the scores by a share of about r / sqrt(value * largest).
        allowed = np.minimum(tol * np.sqrt(scale * sizes), _ROUGH * sizes.min())
    else:
        # A vector is off by its residual over its distance from those that have not converged.
        gaps = np.abs(values[:count, None] - values) + _ROUGH * sizes[:, None] + _ROUNDING * scale
        np.fill_diagonal(gaps, np.inf)
        nearness = np.sqrt((scale / gaps) ** 2 @ np.mean(newest**2, axis=0))
        allowed = tol * np.minimum(sizes, scale / np.maximum(nearness, _EPS))
    return np.asarray(np.maximum(allowed, _ROUNDING * scale))


def lanczos_capacity(count: int, block: int) -> int:
    """The most vectors that `lanczos` holds."""
    return 4 * count + 12 * block + 64


def _dense(matrix: Array, count: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(require_finite(matrix))
    return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])


def orthonormal(vectors: Array, basis: Array, within: float = _EPS) -> Array:
    """Orthonormal rows that span `vectors`, which are nearly orthogonal to `basis` already.

    Taking out an overlap leaves the rows off by its square, which must be `within` this much.
    """
    for _ in range(3):
        vectors = _orthonormal_rows(vectors)
        overlap = vectors @ basis.T
        vectors = vectors - overlap @ basis
        if np.vdot(overlap, overlap) < within:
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
    return bool(np.any((high - low <= min(100 * tol, _ROUGH) * high) & (low > 1e-9 * values[0])))
