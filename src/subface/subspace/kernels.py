"""Kernels, with scikit-learn's formulas and argument names."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from subface.errors import InputError
from subface.parallel import share_out
from subface.subspace.blocks import Array, Stack, spread_rows
from subface.subspace.pixels import LEAST_ROWS, Pixels

KERNELS = ("linear", "poly", "rbf", "sigmoid", "cosine")
KernelFunction = Callable[[Array, Array], Array]
_TILE = 420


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

    def lift(self, rows: Array) -> Array:
        """Rows (n, w) with the kernel's scaling applied; a non-zero `coef0` is one more column."""
        if self.kind == "cosine":
            lengths = np.sqrt(_squared_lengths(rows))[:, None]
            return np.asarray(rows / np.where(lengths > 0, lengths, 1))
        if self.kind != "poly":
            return rows
        scaled: Array = rows * self.gamma**0.5
        if self.coef0 == 0:
            return scaled
        return np.column_stack([scaled, np.full(len(rows), self.coef0**0.5)])

    def diagonal(self, rows: Array) -> Array:
        """k(x, x) for each row, shape (n,)."""
        if callable(self.kind):
            parts = np.array_split(rows, len(rows) // 64 + 1)
            return np.concatenate([KernelColumns(self, part)(part).diagonal() for part in parts])
        if self.kind == "rbf":
            return np.ones(len(rows))
        return self.from_products(_squared_lengths(self.lift(rows) if self.power == 1 else rows))

    def gram(self, rows: Array) -> Array:
        """The values between all rows, shape (n, n), computing only the lower tiles."""
        if callable(self.kind):
            return KernelColumns(self, rows)(rows)
        pixels = self.as_pixels(rows)
        if pixels is None and self.kind == "rbf":
            rows = rows - rows.mean(axis=0)
            rows *= (2 * self.gamma) ** 0.5
        elif self.power == 1:
            rows = self.lift(rows)
        size, half_squares = len(rows), _squared_lengths(rows) / 2
        step = -(-size // -(-size // _TILE))
        starts = range(0, size, step)
        corners = [(top, left) for top in starts for left in starts if left <= top]

        def between(down: slice, across: slice) -> Array:
            if pixels is not None:
                return self.between_pixels(pixels[down], pixels[across])
            tile = rows[down] @ rows[across].T
            if self.kind == "rbf":
                tile -= half_squares[across]
                tile -= half_squares[down, None]
            return self.from_products(tile)

        if size == step:
            return between(slice(None), slice(None))
        values = np.empty((size, size))

        def fill(share: range) -> None:
            for index in share:
                down, across = (slice(start, start + step) for start in corners[index])
                values[down, across] = tile = between(down, across)
                if down != across:
                    values[across, down] = tile.T

        share_out(fill, range(len(corners)))
        return values

    def as_pixels(self, rows: Array) -> Pixels | None:
        """The rows in the form that `between_pixels` takes, if they have one and it pays."""
        plain = self.power != 1 and not callable(self.kind)
        return Pixels.of(rows) if plain and len(rows) >= LEAST_ROWS else None

    def between_pixels(self, rows: Pixels, others: Pixels) -> Array:
        values = rows.dot(others)
        if self.kind == "rbf":
            values -= others.squares / 2
            values -= rows.squares[:, None] / 2
            values *= 2 * self.gamma
        return self.from_products(values)

    def from_products(self, values: Array) -> Array:
        """Turn dot products (for "rbf", exponents) into kernel values, in place."""
        if self.kind == "rbf":
            return np.exp(values, out=values)
        if self.power == 1:
            return values
        values *= self.gamma
        if self.coef0:
            values += self.coef0
        if self.kind == "sigmoid":
            return np.tanh(values, out=values)
        return _raise_to(values, self.degree)


class KernelColumns:
    """Kernel values of any rows against fixed landmarks (r, w), computed in `dtype`."""

    def __init__(self, kernel: Kernel, landmarks: Array, dtype: DTypeLike = np.float64) -> None:
        self._kernel, self._dtype = kernel, np.dtype(dtype)
        self._pixels = kernel.as_pixels(landmarks) if self._dtype == np.float64 else None
        if kernel.kind == "rbf":
            # Distances are expanded about the landmarks' mean, where fewest digits cancel.
            self._origin = landmarks.mean(axis=0).astype(landmarks.dtype)
            moved = landmarks - self._origin
            extra = [-_squared_lengths(moved), -np.ones(len(moved))]
            landmarks = kernel.gamma * np.column_stack([2 * moved, *extra])
        elif kernel.power == 1:
            landmarks = kernel.lift(landmarks)
        self._landmarks = landmarks.astype(dtype, copy=False)

    def __call__(self, rows: Array) -> Array:
        """Rows (n, w) -> values (n, r)."""
        kernel = self._kernel
        if callable(kernel.kind):
            return _call(kernel.kind, rows, self._landmarks).astype(self._dtype)
        if self._pixels is not None and (pixels := Pixels.of(rows)):
            return kernel.between_pixels(pixels, self._pixels)
        if kernel.kind == "rbf":
            # With the columns 1 and |x|^2 added, one product gives the whole exponent.
            wide = np.empty((len(rows), rows.shape[1] + 2), self._dtype)
            moved = np.subtract(rows, self._origin, out=wide[:, :-2], casting="same_kind")
            wide[:, -2], wide[:, -1] = 1, _squared_lengths(moved)
            rows = wide
        elif kernel.power == 1:
            rows = kernel.lift(rows)
        return kernel.from_products(rows.astype(self._dtype, copy=False) @ self._landmarks.T)


def scaled_gamma(kind: str | KernelFunction, images: Stack) -> float:
    """A gamma that makes the kernel blind to the unit of the pixels.

    One over the rows' total variance for "rbf", and over their mean squared length for "poly" and
    "sigmoid", measured on a bounded sample.
    """
    if kind not in ("poly", "rbf", "sigmoid"):
        return 1.0
    rows = spread_rows(images, max(256, 2**18 // images.shape[2]))
    if kind == "rbf":
        rows = rows - rows.mean(axis=0)
    size = float(_squared_lengths(rows).mean())
    return 1 / size if size > 0 else 1.0


def _squared_lengths(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _raise_to(values: Array, degree: float) -> Array:
    if degree % 1:
        if values.min() < 0:
            raise InputError(
                f"degree={degree} is fractional and gamma * x.y + coef0 is negative for some "
                "samples, so the kernel has no real value. Use a whole degree or a larger coef0."
            )
        return np.power(values, degree, out=values)
    # Squaring and multiplying is several times faster than pow().
    bits = f"{int(degree):b}"[1:]
    base = values.copy() if "1" in bits else values
    for bit in bits:
        values *= values
        if bit == "1":
            values *= base
    return values


def _call(function: KernelFunction, rows: Array, others: Array) -> Array:
    values = np.asarray(function(rows, others))
    if values.shape != (len(rows), len(others)):
        raise InputError(
            f"A callable kernel gets two blocks, here {rows.shape} and {others.shape}, and must "
            f"return their {len(rows)} x {len(others)} values, but it gave shape {values.shape}."
        )
    return values
