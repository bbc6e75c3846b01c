"""The size and sign of the data, which an unset `gamma` and `coef0` follow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import Stack, as_rows, reshaped, spread_rows, sum_blocks, weighted
from subface.subspace.devices import Array, DeviceArray, column_sums, device_of, to_host
from subface.subspace.kernels import KernelFunction

_SCALED_KERNELS = ("poly", "rbf", "sigmoid")


@dataclass(frozen=True)
class Extent:
    """The squared distances of rows from their `centre`: their mean for "rbf", and otherwise 0."""

    weight: float
    centre: Array
    squares: float
    is_signed: bool
    """Whether a polynomial kernel is given any negative value."""

    @property
    def gamma(self) -> float:
        """Makes the kernel blind to the unit of the pixels."""
        size = self.squares / self.weight
        return 1 / size if size > 0 else 1.0

    @property
    def coef0(self) -> float:
        """Without a constant term, an even power cannot tell x from -x."""
        return float(self.is_signed)

    def __add__(self, other: "Extent") -> "Extent":
        weight, gap = self.weight + other.weight, other.centre - self.centre
        share = other.weight / weight
        squares = self.squares + other.squares + self.weight * share * float(gap @ gap)
        return Extent(weight, self.centre + share * gap, squares, self.is_signed or other.is_signed)


def extent_of(kind: str | KernelFunction, images: Stack, weights: Array | None = None) -> Extent:
    """In one pass over the rows, which have `weights` (n * h,); in none if `kind` has no gamma."""
    device, (count, height, width) = device_of(images), images.shape
    weight = count * height if weights is None else float(weights.sum())
    if kind not in _SCALED_KERNELS:
        return Extent(weight, np.zeros(width), 0.0, False)
    # Summing about a rough mean keeps the digits that subtracting the true mean would cancel.
    origin = spread_rows(images, 8).mean(axis=0) if kind == "rbf" else np.zeros(width)
    origin_there = device.put(origin)

    def add(totals: list[Any], block: DeviceArray, first: int) -> None:
        rows = as_rows(block)
        if kind == "rbf":
            rows = rows - origin_there
            totals[1] += to_host(column_sums(weighted(rows, weights, first * height)))
        elif kind == "poly":
            totals[2] += bool(device.xp.min(rows) < 0)
        values = reshaped(weighted(rows, weights, first * height, 0.5), -1)
        totals[0] += float(values @ values)

    shapes = [(), (width,), ()]
    # Even for one block: BLAS's threads, once woken, would spin beside the fit for 0.1 seconds.
    with block_threads():
        squares, sums, signed = sum_blocks(add, shapes, images, 4 * device.block_rows(width, 1))
    scatter = float(squares - sums @ sums / weight)
    return Extent(weight, origin + sums / weight, scatter, bool(signed))


def scaled_gamma(kind: str | KernelFunction, images: Stack) -> float:
    """One over the rows' total variance for "rbf", and otherwise over their mean squared length."""
    return extent_of(kind, images).gamma
