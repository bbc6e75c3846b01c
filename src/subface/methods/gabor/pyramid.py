"""A photo at every scale, as histograms of oriented gradients (Dalal and Triggs, 2005).

The shipped scanner was trained on these features: train it again after any change here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape, zoom_points
from subface.matching.vectors import Floats

# A window is 8 by 8 cells of 4 pixels. A face's box takes 26 of the 32, so its outline shows.
CELL, SIDE, BOX = 4, 8, 26
_DIRECTIONS = 8
# Each direction of edge, and the local brightness.
_CHANNELS = _DIRECTIONS + 1
FEATURES = SIDE * SIDE * _CHANNELS
# No face is then more than 12% from the size of a level, which one template can cover.
_SCALE_STEP = 2 ** (1 / 3)
# Empty cells round a level let windows hang over its edge.
MARGIN = 2
# So a face may be this much wider than the photo, as in a close crop.
_LARGEST_FACE = 1.45
# Large levels are worked in bands of about this many values, which stay in the processor's cache.
_BAND = 2**17
# The blurs and poolings of `_cells` together reach this many pixels, in whole cells.
_REACH = 5 * CELL
# A gradient is rounded to this many steps either way, so that a table can give its votes.
_STEPS = 15
# Logarithms make edges the same under any exposure; the 4 keeps the noise of black out of them.
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 4)
_ROOT = np.sqrt(np.arange(256, dtype=np.float32) / 255)


@dataclass(frozen=True, eq=False)
class Level:
    """One scale: cells (rows, columns, channels), and the photo's pixels for one of the level's.

    A window is addressed by the row and column of its first cell.
    """

    cells: Floats
    pixel: float

    @classmethod
    def of(cls, grey: Pixels, pixel: float = 1.0) -> "Level":
        """The level of a picture that has been scaled already."""
        rows, columns = (-(-side // CELL) + 2 * MARGIN for side in grey.shape)
        cells = np.zeros((rows, columns, _CHANNELS), np.float32)
        inside = cells[MARGIN:-MARGIN, MARGIN:-MARGIN]
        for top, height in _bands(len(inside), CELL * grey.shape[1]):
            first = max(0, top * CELL - _REACH)
            band = _cells(grey[first : (top + height) * CELL + _REACH])
            inside[top : top + height] = band[top - first // CELL :][:height]
        return cls(cells, pixel)

    @property
    def places(self) -> tuple[int, int]:
        """The rows and columns of windows."""
        return self.cells.shape[0] - SIDE + 1, self.cells.shape[1] - SIDE + 1

    def windows(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """The features of n windows, shape (n, FEATURES)."""
        strips: Floats = self._strips()[rows[:, None] + np.arange(SIDE), columns[:, None]]
        return strips.reshape(-1, FEATURES)

    def centres(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Shape:
        """Where the middles of n windows lie in the photo."""
        middle = ((SIDE - 1) / 2 - MARGIN) * (1 + 1j)
        in_level = (columns + 1j * rows + middle) * CELL
        return np.asarray(zoom_points(in_level, self.pixel))

    def correlate(self, templates: Floats) -> Floats:
        """The product of each of t templates (t, FEATURES) with every window: (t, *places)."""
        # Each strip of cells meets each row of each template once, in one matrix product.
        template_rows = templates.reshape(-1, SIDE * _CHANNELS)
        (rows, columns), strips = self.places, self._strips()
        total = np.zeros((len(templates), rows, columns), np.float32)
        for top, height in _bands(rows, strips[0].size):
            band = strips[top : top + height + SIDE - 1].reshape(-1, SIDE * _CHANNELS)
            parts = (template_rows @ band.T).reshape(len(templates), SIDE, -1, columns)
            for row in range(SIDE):
                total[:, top : top + height] += parts[:, row, row : row + height]
        return total

    def _strips(self) -> Floats:
        """A view of the `SIDE` cells to the right of each: (cell rows, columns, their values)."""
        shape = (len(self.cells), self.places[1], SIDE * _CHANNELS)
        return as_strided(self.cells, shape, self.cells.strides, writeable=False)


def levels(grey: Pixels, min_face: float) -> Iterator[Level]:
    """The levels in which faces from `min_face` pixels up are about `BOX` pixels wide."""
    pixel, octave, octave_pixel = min_face * _SCALE_STEP**0.5 / BOX, grey, 1
    while pixel * BOX < _LARGEST_FACE * min(grey.shape):
        # Interpolation aliases when it skips pixels, so exact halvings do most of the shrinking.
        while pixel >= 1.8 * octave_pixel:
            octave, octave_pixel = _scaled(octave, 0.5, cv2.INTER_AREA), 2 * octave_pixel
        yield Level.of(_scaled(octave, octave_pixel / pixel, cv2.INTER_LINEAR), pixel)
        pixel *= _SCALE_STEP


def _scaled(grey: Pixels, factor: float, interpolation: int) -> Pixels:
    return np.asarray(cv2.resize(grey, None, fx=factor, fy=factor, interpolation=interpolation))


def _bands(rows: int, row_size: int) -> Iterator[tuple[int, int]]:
    """The first row and the height of each band; not so thin that most of it is overlap."""
    height = max(_BAND // row_size, 5 * SIDE)
    return ((top, min(height, rows - top)) for top in range(0, rows, height))


def _cells(grey: Pixels) -> Floats:
    """Edges in each direction and local brightness, at any contrast: (rows, columns, channels)."""
    light = cv2.LUT(grey, _LOGARITHM)
    across: Any = cv2.Sobel(light, -1, 1, 0, ksize=1, borderType=cv2.BORDER_REPLICATE)
    down: Any = cv2.Sobel(light, -1, 0, 1, ksize=1, borderType=cv2.BORDER_REPLICATE)
    strength = cv2.magnitude(across, down)
    # As in the aligner, each edge is set against itself, its neighbours and a floor of noise.
    around = cv2.blur(strength, (5, 5))
    step = cv2.addWeighted(strength, 1 / _STEPS, around, 0.7 / _STEPS, 0.02 / _STEPS)
    across /= step
    down /= step
    width = 2 * _STEPS + 1
    entries = cv2.addWeighted(np.rint(across, out=across), width, down, 1, width**2 / 2)
    index = entries.astype(np.intp)
    votes = (table.take(index).view(np.uint8).reshape(*grey.shape, 4) for table in _vote_tables())
    edges = [cv2.LUT(_pooled(each), _ROOT) for each in votes]
    coarse = _pooled(light)
    detail = coarse - cv2.blur(coarse, (3, 3))
    # The 4 brings brightness to about the spread of the edges.
    detail /= 4 * np.sqrt(abs(cv2.blur(detail * detail, (5, 5)))) + np.float32(0.04)
    return np.concatenate([*edges, detail[..., None]], axis=2, dtype=np.float32)


def _pooled(maps: NDArray[Any]) -> NDArray[Any]:
    """Smooth means about every `CELL`th pixel."""
    return cv2.pyrDown(cv2.pyrDown(maps))


@cache
def _vote_tables() -> NDArray[np.uint32]:
    """For each rounded gradient a byte for each direction, as two tables of four bytes.

    One look-up then gives four channels, the most that OpenCV pools with vector instructions.
    """
    x, y = np.indices((2 * _STEPS + 1,) * 2).reshape(2, -1, 1) / _STEPS - 1
    gradients = x + 1j * y
    along = (gradients * np.exp(-2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)).real
    # 0.7 is the cosine of 45 degrees: a vote fades to nothing at the next direction.
    votes = np.clip((along - 0.7 * abs(gradients)) / 0.3, 0, 1)
    return np.ascontiguousarray(np.rint(255 * votes).astype(np.uint8).view(np.uint32).T)
