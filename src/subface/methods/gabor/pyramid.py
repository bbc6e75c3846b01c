"""A photo at every scale, as histograms of oriented gradients (Dalal and Triggs, 2005).

Edges are found once an octave, and pooled into cells of three sizes (Dollár and others, 2014).
The shipped scanner was trained on these features: train it again after any change here.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape, zoom_points
from subface.faces.search import SMALLEST_FACE
from subface.matching.vectors import Floats

# A window is 8 by 8 cells. A face's box takes 6.5 of them, so its outline shows.
SIDE, BOX = 8, 6.5
# The steps down and across to a pixel's eight neighbours.
_DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
# Each direction of edge, and the local brightness.
_CHANNELS = len(_DIRECTIONS) + 1
FEATURES = SIDE * SIDE * _CHANNELS
# The sides of an octave's cells, in pixels. No face is more than 12% from the size of a level,
# which one template can cover.
CELL_SIDES = (SMALLEST_FACE / BOX * 2 ** ((np.arange(3) + 0.5) / 3)).tolist()
# Empty cells round a level let windows hang over its edge.
MARGIN = 2
# So a face may be this much wider than the photo, as in a close crop.
_LARGEST_FACE = 1.45
# Large pictures are worked in bands of about this many values, which stay in the processor's cache.
_BAND = 2**16
# `_votes` looks this many pixels beyond a band, rounded up to be even.
_REACH = 4
# Logarithms make edges the same under any exposure; the 8 keeps the noise of black out of them.
_LOGARITHM = np.rint(255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)
_ROOT = np.sqrt(np.arange(256, dtype=np.float32) / 255)
# The cosine of 45 degrees.
_DIAGONAL = 0.7


@dataclass(frozen=True, eq=False)
class Level:
    """One scale: cells (rows, channels, columns), and a cell's side in the photo's pixels.

    A window is addressed by the row and column of its first cell.
    """

    cells: Floats
    side: float

    @classmethod
    def of(cls, maps: Pixels, side: float, pixel: float = 1.0) -> "Level":
        """Cells of this `side` from the `edge_maps` of a picture, which was shrunk by `pixel`."""
        zoom = 2 / side
        *edges, light = (cv2.resize(each, None, fx=zoom, fy=zoom) for each in maps)
        rows, columns = light.shape
        cells = np.zeros((rows + 2 * MARGIN, _CHANNELS, columns + 2 * MARGIN), np.float32)
        inside: Any = cells[MARGIN:-MARGIN, :, MARGIN:-MARGIN]
        *directions, brightness = inside.transpose(1, 0, 2)
        for votes, direction in zip(edges, directions, strict=True):
            cv2.LUT(votes, _ROOT, direction)
        detail: Any = light.astype(np.float32)
        detail -= cv2.blur(detail, (3, 3))
        # The 4 brings brightness to about the spread of the edges, and the 3 is a floor of noise.
        spread = 4 * np.sqrt(abs(cv2.blur(detail * detail, (5, 5)))) + 3
        np.divide(detail, spread, out=brightness)
        return cls(cells, side * pixel)

    @property
    def places(self) -> tuple[int, int]:
        """The rows and columns of windows."""
        return self.cells.shape[0] - SIDE + 1, self.cells.shape[2] - SIDE + 1

    def windows(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """The features of n windows, shape (n, FEATURES)."""
        every: Floats = sliding_window_view(self._strips(), SIDE, axis=2)
        return every[rows, :, columns].reshape(-1, FEATURES)

    def centres(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Shape:
        """Where the middles of n windows lie in the photo."""
        middle = ((SIDE - 1) / 2 - MARGIN) * (1 + 1j)
        return np.asarray(zoom_points(columns + 1j * rows + middle, self.side))

    def correlate(self, templates: Floats) -> Floats:
        """The product of each of t templates (t, FEATURES) with every window: (t, *places)."""
        # Each column of a strip meets each column of each template once, in one matrix product.
        stacked = templates.reshape(-1, SIDE * _CHANNELS, SIDE).transpose(2, 0, 1)
        by_column = stacked.reshape(-1, SIDE * _CHANNELS)
        (rows, columns), strips = self.places, self._strips()
        total = np.empty((rows, len(templates), columns), np.float32)
        for band in _bands(rows, len(by_column) * columns):
            parts = (by_column @ strips[band]).reshape(-1, SIDE, len(templates), strips.shape[2])
            row, column, template, cell = parts.strides
            shape, strides = (*parts.shape[:3], columns), (row, column + cell, template, cell)
            as_strided(parts, shape, strides).sum(axis=1, out=total[band])
        return total.transpose(1, 0, 2)

    def _strips(self) -> Floats:
        """A view of the `SIDE` rows of cells from each row down: (rows, their values, columns)."""
        shape = (self.places[0], SIDE * _CHANNELS, self.cells.shape[2])
        return as_strided(self.cells, shape, self.cells.strides, writeable=False)


def levels(grey: Pixels, min_face: float) -> Iterator[Level]:
    """The levels in which faces from `min_face` pixels up are about `BOX` cells wide."""
    picture, shrunk = grey, 1.0
    for octave in count():
        pixel = min_face / SMALLEST_FACE * 2**octave
        sides = [one for one in CELL_SIDES if one * pixel * BOX < _LARGEST_FACE * min(grey.shape)]
        if not sides:
            return
        # Interpolation aliases when it skips pixels, so exact halvings do most of the shrinking.
        while pixel >= 1.8 * shrunk:
            picture, shrunk = _scaled(picture, 0.5, cv2.INTER_AREA), 2 * shrunk
        picture, shrunk = _scaled(picture, shrunk / pixel, cv2.INTER_LINEAR), pixel
        maps = edge_maps(picture)
        yield from (Level.of(maps, side, pixel) for side in sides)


def edge_maps(grey: Pixels) -> Pixels:
    """Smooth means of each direction's edges and of the light: (channels, rows/2, columns/2)."""
    rows, columns = (-(-side // 2) for side in grey.shape)
    odd = 2 * rows - grey.shape[0], 2 * columns - grey.shape[1]
    borders = _REACH + 1, _REACH + 1 + odd[0], 1, 1 + odd[1]
    light = cv2.copyMakeBorder(cv2.LUT(grey, _LOGARITHM), *borders, cv2.BORDER_REPLICATE)
    maps = np.empty((_CHANNELS, rows, columns), np.uint8)
    for band in _bands(rows, 2 * columns):
        votes = _votes(light[2 * band.start : 2 * (band.stop + _REACH + 1)])
        halved = _scaled(votes.reshape(-1, 2 * columns), 0.5, cv2.INTER_AREA)
        maps[:, band] = halved.reshape(_CHANNELS, -1, columns)[:, _REACH // 2 : -_REACH // 2]
    for each in maps:
        cv2.GaussianBlur(each, (5, 5), 0, each)
    return maps


def _votes(light: NDArray[Any]) -> Pixels:
    """For all but the outermost pixels, the edge in each direction and then the light itself.

    All is in bytes, of which the processor takes 32 at a time.
    """
    rows, columns = (side - 2 for side in light.shape)
    votes = np.empty((_CHANNELS, rows, columns), np.uint8)
    edges, votes[-1] = votes[:-1], light[1:-1, 1:-1]
    fainter = _times(light, _DIAGONAL)  # a diagonal step is longer
    for rise, (down, across) in zip(edges, _DIRECTIONS, strict=True):
        source = fainter if down and across else light
        ahead, behind = source[1 + down :, 1 + across :], source[1 - down :, 1 - across :]
        cv2.subtract(ahead[:rows, :columns], behind[:rows, :columns], rise)  # a fall gives 0
    strength = edges.max(axis=0)
    # A vote fades to nothing at the next direction.
    least = _times(strength, _DIAGONAL)
    np.maximum(edges, least, out=edges)
    edges -= least
    # As in the aligner, each edge is set against itself, its neighbours and a floor of noise.
    scale = cv2.addWeighted(strength, 1, cv2.blur(strength, (5, 5)), 0.7, 2)
    edges *= cv2.divide(720, scale)  # the most that keeps every vote within a byte
    return votes


def _times(values: NDArray[Any], factor: float) -> NDArray[Any]:
    return cv2.addWeighted(values, factor, values, 0, 0)


def _scaled(grey: Pixels, factor: float, interpolation: int) -> Pixels:
    return np.asarray(cv2.resize(grey, None, fx=factor, fy=factor, interpolation=interpolation))


def _bands(rows: int, row_size: int) -> Iterator[slice]:
    height = max(_BAND // row_size, 2 * _REACH)
    return (slice(top, min(top + height, rows)) for top in range(0, rows, height))
