"""Kernels, with scikit-learn's formulas and argument names. Rows may be on any device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from subface.errors import InputError
from subface.subspace.blocks import even_slices, share_on_host, slices
from subface.subspace.devices import (
    Array,
    DeviceArray,
    device_of,
    in_place,
    summed_products,
    to_host,
)

KERNELS = ("linear", "poly", "rbf", "sigmoid", "cosine")
KernelFunction = Callable[[Any, Any], Any]
Tile = tuple[slice, slice]
# A tile of a Gram matrix stays in a core's cache, and is large enough for a fast product.
_TILE_ROWS, _DIAGONAL_TILE_ROWS = 420, 320
# A callable kernel gives its diagonal only as part of a square, so the squares are kept small.
_DIAGONAL_ROWS = 64
# Beyond this gamma |c|^2, expanding an RBF exponent leaves under six digits, so it is not expanded.
_FAR = 1e10
# NumPy starts a loop for each row, so narrower rows than this are better worked on as columns.
_NARROW = 16
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)
# Squares and sums of numbers within this factor of 1 neither overflow nor vanish in float32.
_FLOAT32_RANGE = 1e15


@dataclass(frozen=True)
class Kernel:
    """One of `KERNELS`, or a function from blocks (n, w) and (m, w) to their (n, m) values."""

    kind: str | KernelFunction = "linear"
    gamma: float = 1.0
    degree: float = 2
    coef0: float = 0.0

    @property
    def is_indefinite(self) -> bool:
        """Whether Gram matrices are known to risk negative eigenvalues."""
        if self.kind == "poly":
            return self.coef0 < 0 or self.degree % 1 != 0
        return self.kind == "sigmoid"

    @property
    def power(self) -> int | None:
        """The p for which k(x, y) = (lift(x) . lift(y)) ** p, if there is one."""
        if self.kind == "poly" and not self.is_indefinite:
            return int(self.degree)
        return 1 if self.kind in ("linear", "cosine") else None

    def lift(self, rows: DeviceArray) -> DeviceArray:
        """Rows (n, w) with the kernel's scaling applied; a non-zero `coef0` is one more column."""
        device = device_of(rows)
        if self.kind == "cosine":
            lengths = squared_lengths(rows)[:, None] ** 0.5
            return rows / device.xp.where(lengths > 0, lengths, device.xp.ones_like(lengths))
        if self.kind != "poly":
            return rows
        scaled = rows * self.gamma**0.5
        if self.coef0 == 0:
            return scaled
        return device.xp.concat([scaled, device.xp.full_like(rows[:, :1], self.coef0**0.5)], axis=1)

    def diagonal(self, rows: DeviceArray) -> DeviceArray:
        """k(x, x) for each row, shape (n,)."""
        xp = device_of(rows).xp
        if callable(self.kind):
            parts = [rows[part, :] for part in slices(rows.shape[0], _DIAGONAL_ROWS)]
            return xp.concat([xp.linalg.diagonal(self.gram(part)) for part in parts])
        if self.kind == "rbf":
            return xp.ones_like(rows[:, 0])
        if self.power == 1:
            return squared_lengths(self.lift(rows))
        return self.from_products(squared_lengths(rows) * self.gamma)

    def gram(self, rows: DeviceArray, dtype: DTypeLike = np.float64) -> DeviceArray:
        """The values between all rows, shape (n, n)."""
        return KernelColumns(self, rows, dtype).gram()

    def from_products(self, values: DeviceArray) -> DeviceArray:
        """Turn gamma times the dot products (for "rbf", exponents) into kernel values, in place."""
        if self.kind == "rbf":
            return in_place("exp", values)
        if self.power == 1:
            return values
        if self.coef0:
            values += self.coef0
        if self.kind == "sigmoid":
            return in_place("tanh", values)
        return _raise_to(values, self.degree)


class KernelColumns:
    """Kernel values of any rows against fixed `centres` (r, w), computed in `dtype`.

    Both sides are rewritten so that one matrix product gives the argument of the kernel's function.
    """

    def __init__(self, kernel: Kernel, centres: DeviceArray, dtype: DTypeLike = np.float64) -> None:
        self._kernel, self.dtype, self._device = kernel, dtype, device_of(centres)
        self._has_far_centres = False
        if kernel.kind != "rbf":
            self._left = self._right = self._factor(centres)
            return
        # Distances are expanded about the centres' mean, where fewest digits cancel.
        self._expand_about(self._device.xp.mean(centres, axis=0), centres)
        if -float(self._device.xp.min(self._right[:, -2])) > _FAR:
            # One wild value, such as a code for "missing", takes the mean far from all the others.
            self._has_far_centres = True
            self._expand_about(self._device.put(np.median(to_host(centres), axis=0)), centres)

    def __call__(self, rows: DeviceArray) -> DeviceArray:
        """Rows (n, w) -> values (n, r)."""
        return self._between(self._factor(rows), self._right)

    def gram(self) -> DeviceArray:
        """The values (r, r) among the centres themselves, from the lower tiles alone."""
        size, tiles = self._left.shape[0], self.lower_tiles()
        if len(tiles) == 1:
            return self._between(self._left, self._right)
        values = self._device.empty((size, size), self.dtype)

        def fill(share: Sequence[Tile]) -> None:
            for down, across in share:
                values[down, across] = tile = self.tile(down, across)
                if down != across:
                    values[across, down] = tile.T

        share_on_host(fill, tiles, values)
        return values

    def lower_tiles(self, among: slice | None = None) -> list[Tile]:
        """The tiles on and below the diagonal of the centres' Gram matrix, or a part of it."""
        start, stop = (0, self._left.shape[0]) if among is None else (among.start, among.stop)
        # BLAS copies both sides of each product, which for wide rows is worth doing less often.
        # But with fewer than four bands, one tile would keep the other threads waiting.
        wide = min(2 * self._left.shape[1], 3 * _TILE_ROWS, (stop - start) // 4 + 1)
        side = max(_TILE_ROWS, wide)
        if not self._device.is_host:
            side = int(self._device.block_rows(1) ** 0.5)
        least = _DIAGONAL_TILE_ROWS if self._device.is_host else side
        return sorted(_lower_tiles(start, stop, side, least), key=_area, reverse=True)

    def tile(self, down: slice, across: slice) -> DeviceArray:
        return self._between(self._left[down, :], self._right[across, :])

    def rounding(self) -> Array:
        """The error of each centre's kernel values, in units of the dtype's epsilon.

        An RBF exponent is a difference of squared lengths; a power multiplies its base's error.
        """
        kernel = self._kernel
        if kernel.kind == "rbf":
            reach = -to_host(self._right[:, -2]).astype(np.float64)
            return np.asarray(1 + 2 * np.minimum(reach, _FAR))
        if callable(kernel.kind):
            return np.abs(to_host(kernel.diagonal(self._left)))
        squares = to_host(squared_lengths(self._left)).astype(np.float64)
        if kernel.kind != "poly" or kernel.power == 1:
            return np.asarray(squares + abs(kernel.coef0) * (kernel.kind == "sigmoid"))
        return np.asarray(max(kernel.degree, 1) * (squares + abs(kernel.coef0)) ** kernel.degree)

    def suits_float32(self) -> bool:
        """Whether float32 holds the values, with errors that `rounding` describes."""
        kernel = self._kernel
        # The slope of a root has no bound, and what a callable does in float32 is unknown.
        if callable(kernel.kind) or kernel.degree % 1:
            return False
        # An error of a thousandth in single values is too much for any first-order estimate.
        most = 1e4 if kernel.kind == "rbf" else _FLOAT32_RANGE
        is_in_range = 1 / _FLOAT32_RANGE < kernel.gamma < _FLOAT32_RANGE
        return is_in_range and bool(1 / _FLOAT32_RANGE < self.rounding().max() < most)

    def _expand_about(self, origin: DeviceArray, centres: DeviceArray) -> None:
        """-gamma |x - c|^2 = (x, 1, |x|^2) . gamma (2 c, -|c|^2, -1), with both less `origin`."""
        gamma, self._origin = self._kernel.gamma, origin
        self._left = self._factor(centres)
        self._right = self._left * (2 * gamma)
        self._right[:, -2], self._right[:, -1] = -gamma * self._left[:, -1], -gamma

    def _factor(self, rows: DeviceArray) -> DeviceArray:
        """The rows as the left side of the product."""
        kernel, (count, width) = self._kernel, rows.shape
        if callable(kernel.kind) or kernel.power == 1:
            return self._device.cast(kernel.lift(rows), self.dtype)
        shape = count, width + 2 * (kernel.kind == "rbf")
        if self._device.is_host and width < _NARROW:
            factor = np.empty(shape, self.dtype, order="F")
        else:
            factor = self._device.empty(shape, self.dtype)
        if kernel.kind != "rbf":
            return _write("multiply", rows, kernel.gamma**0.5, factor)
        moved = _write("subtract", rows, self._origin, factor)
        factor[:, -2], factor[:, -1] = 1.0, squared_lengths(moved)
        return factor

    def _between(self, left: DeviceArray, right: DeviceArray) -> DeviceArray:
        function = self._kernel.kind
        if not callable(function):
            products, gamma = left @ right.T, self._kernel.gamma
            if self._has_far_centres:
                for far in np.flatnonzero(to_host(right[:, -2]) < -_FAR).tolist():
                    steps = left[:, :-2] - right[far, :-2] / (2 * gamma)
                    products[:, far] = -gamma * squared_lengths(steps)
            return self._kernel.from_products(products)
        device = self._device
        values = device.xp.asarray(
            function(left, right), dtype=device.dtype(self.dtype), device=device.place, copy=True
        )
        if tuple(values.shape) != (left.shape[0], right.shape[0]):
            raise InputError(
                f"A callable kernel gets two blocks, here {left.shape} and {right.shape}, and must "
                f"return their {left.shape[0]} x {right.shape[0]} values, but it gave shape "
                f"{values.shape}."
            )
        return values


def _lower_tiles(start: int, stop: int, side: int, least: int) -> list[Tile]:
    """A tile on the diagonal is computed whole, so those are halved down to the `least` side."""
    if stop - start <= least:
        return [(slice(start, stop), slice(start, stop))]
    bands = even_slices(start, stop, max(2, -(-(stop - start) // side)))
    tiles = [(down, across) for across, down in combinations(bands, 2)]
    return tiles + [t for band in bands for t in _lower_tiles(band.start, band.stop, side, least)]


def _area(tile: Tile) -> int:
    return int((tile[0].stop - tile[0].start) * (tile[1].stop - tile[1].start))


def symmetric_product(
    tile: Callable[[slice, slice], DeviceArray], lower: list[Tile], vectors: DeviceArray
) -> Array:
    """`vectors` (k, n) times a symmetric matrix, from its `lower` tiles. Any others count as 0."""
    dtype = to_host(vectors[:, :1]).dtype

    def add(share: Sequence[Tile]) -> Array:
        total = np.zeros(vectors.shape, dtype)
        for down, across in share:
            values = tile(down, across)
            total[:, across] += to_host(vectors[:, down] @ values)
            if down != across:
                total[:, down] += to_host(vectors[:, across] @ values.T)
        return total

    return np.asarray(reduce(np.add, share_on_host(add, lower, vectors)))


def squared_lengths(rows: DeviceArray) -> DeviceArray:
    return summed_products(rows, rows)


def _write(name: str, rows: DeviceArray, operand: Any, target: DeviceArray) -> DeviceArray:
    """A binary function of the rows, rounded into the first columns of `target`, and returned."""
    width = rows.shape[1]
    if isinstance(target, np.ndarray):
        out, order = target[:, :width], "F" if target.flags.f_contiguous else "C"
        return getattr(np, name)(rows, operand, out=out, casting="same_kind", order=order)
    xp = device_of(target).xp
    target[:, :width] = xp.astype(getattr(xp, name)(rows, operand), target.dtype, copy=False)
    return target[:, :width]


def _raise_to(values: DeviceArray, degree: float) -> DeviceArray:
    xp = device_of(values).xp
    if degree % 1:
        if float(xp.min(values)) < 0:
            raise InputError(
                f"degree={degree} is fractional and gamma * x.y + coef0 is negative for some "
                "samples, so the kernel has no real value. Use a whole degree or a larger coef0."
            )
        values **= degree
        return values
    # Squaring and multiplying is several times faster than pow().
    power = values
    for bit in f"{int(degree):b}"[1:]:
        if power is values and int(degree).bit_count() > 1:
            power = values * values  # the base is needed again
        else:
            power *= power
        if bit == "1":
            power *= values
    return power
