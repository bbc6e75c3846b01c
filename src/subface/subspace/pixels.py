"""Exact dot products of 8-bit images at float32 speed.

Levels moved to -128..127 have products of at most 2^14, so a sum of 1,024 of them is a whole number
within 2^24, which float32 holds without rounding.
"""

from dataclasses import dataclass

import numpy as np

from subface.subspace.blocks import Array, block_rows

BAND = 1024
# Below these sizes the conversion costs more than it saves.
_LEAST_WIDTH = 256
LEAST_ROWS = 200


@dataclass(frozen=True)
class Pixels:
    """Rows equal to (levels + 128) / unit."""

    levels: Array
    unit: int
    shifts: Array
    """Each row's share of what moving the levels took from a product."""
    squares: Array
    """The rows' squared lengths."""

    @staticmethod
    def of(rows: Array) -> "Pixels | None":
        """None unless `rows` (n, w) are wide, and are 8-bit levels as they are or over 255."""
        if rows.shape[1] < _LEAST_WIDTH:
            return None
        unit = 255 if np.any(rows[[0, -1]] % 1) else 1
        levels, step = np.empty(rows.shape, np.float32), block_rows(rows.shape[1], at_least=1)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            part = part if unit == 1 else np.multiply(part, unit, dtype=np.float64)
            with np.errstate(invalid="ignore"):
                whole = part.astype(np.uint8)
            if not np.array_equal(whole, part):
                return None
            np.subtract(whole, np.float32(128), out=levels[start : start + step])
        sums, squares = np.zeros((2, len(rows)))
        for band in _bands(levels):
            sums += band @ np.ones(band.shape[1], np.float32)
            squares += np.vecdot(band, band)
        shifts = 128 * (sums + 64 * rows.shape[1])
        return Pixels(levels, unit, shifts, (squares + 2 * shifts) / unit**2)

    def __getitem__(self, part: slice) -> "Pixels":
        return Pixels(self.levels[part], self.unit, self.shifts[part], self.squares[part])

    def dot(self, other: "Pixels") -> Array:
        """The dot products (n, m) of the original rows, in float64."""
        products: Array = self.shifts[:, None] + other.shifts
        for left, right in zip(_bands(self.levels), _bands(other.levels), strict=True):
            products += left @ right.T
        if self.unit * other.unit > 1:
            products *= 1 / (self.unit * other.unit)
        return products


def _bands(levels: Array) -> list[Array]:
    return [levels[:, start : start + BAND] for start in range(0, levels.shape[1], BAND)]
