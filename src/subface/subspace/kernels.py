"""Kernels, with scikit-learn's formulas and argument names. Rows may be on any device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from subface.errors import InputError
from subface.subspace.blocks import share_on_host, slices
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
# A tile of a Gram matrix stays in a core's cache, and is large enough for a fast product.
_TILE_ROWS = 420
# A callable kernel gives its diagonal only as part of a square, so the squares are kept small.
_DIAGONAL_ROWS = 64
# Beyond this gamma |c|^2, expanding an RBF exponent leaves under six digits, so it is not expanded.
_FAR = 1e10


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
        self._kernel, self._dtype, self._device = kernel, dtype, device_of(centres)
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
        size = self._left.shape[0]
        count = -(-size // self._device.block_rows(size, at_least=_TILE_ROWS))
        if count == 1:
            return self._between(self._left, self._right)
        values, bands = (
            self._device.empty((size, size), self._dtype),
            slices(size, -(-size // count)),
        )

        def fill(tiles: Sequence[tuple[slice, slice]]) -> None:
            for down, across in tiles:
                tile = self._between(self._left[down, :], self._right[across, :])
                values[down, across] = tile
                if down != across:
                    values[across, down] = tile.T

        lower = [(down, across) for i, down in enumerate(bands) for across in bands[: i + 1]]
        share_on_host(fill, lower, values)
        return values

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
            return self._device.cast(kernel.lift(rows), self._dtype)
        factor = self._device.empty((count, width + 2 * (kernel.kind == "rbf")), self._dtype)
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
            function(left, right), dtype=device.dtype(self._dtype), device=device.place, copy=True
        )
        if tuple(values.shape) != (left.shape[0], right.shape[0]):
            raise InputError(
                f"A callable kernel gets two blocks, here {left.shape} and {right.shape}, and must "
                f"return their {left.shape[0]} x {right.shape[0]} values, but it gave shape "
                f"{values.shape}."
            )
        return values


def squared_lengths(rows: DeviceArray) -> DeviceArray:
    return summed_products(rows, rows)


def _write(name: str, rows: DeviceArray, operand: Any, target: DeviceArray) -> DeviceArray:
    """A binary function of the rows, rounded into the first columns of `target`, and returned."""
    width = rows.shape[1]
    if isinstance(target, np.ndarray):
        return getattr(np, name)(rows, operand, out=target[:, :width], casting="same_kind")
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
    bits = f"{int(degree):b}"[1:]
    base = xp.asarray(values, copy=True) if "1" in bits else values
    for bit in bits:
        values *= values
        if bit == "1":
            values *= base
    return values
