"""Pass YuNet over a picture of any size, for faces of every size."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from subface.faces.geometry import Pixels
from subface.network.yunet import Sighting, YuNet, distinct

# YuNet is as sure of a face this narrow as of a large one.
_NARROWEST = 16
# Each level of the pyramid is this much smaller than the last. YuNet is at its best up to 200
# pixels, so every face is seen well on one level at least.
_RATIO, _WIDEST = 4, 200
# A face that fills the last level needs room around it.
_MARGIN = 16
# A larger level is cut into tiles, since the network takes 150 bytes a pixel.
_TILE, _OVERLAP = 1280, 160


def scan(yunet: YuNet, picture: Pixels, narrowest: float, confidence: float) -> list[Sighting]:
    """The faces from about `narrowest` pixels wide up to the whole picture, surest first."""
    # A slight reduction would save little, and blur the smallest faces.
    zoom = narrowest / _NARROWEST if narrowest > 1.4 * _NARROWEST else 1.0
    level, found = _reduced(picture, zoom), []
    while True:
        last = min(level.shape[:2]) < _WIDEST
        for tile, corner in _tiles(level, _MARGIN if last else 0):
            shift = (corner + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
            found += [each.moved(zoom, shift) for each in yunet(tile, confidence)]
        if last:
            return distinct(found)
        level, zoom = _reduced(level, _RATIO), zoom * _RATIO


def _reduced(picture: Pixels, zoom: float) -> Pixels:
    """Averaging is quick only for whole factors, so interpolation does the rest."""
    for factor, way in ((int(zoom), cv2.INTER_AREA), (zoom / int(zoom), cv2.INTER_LINEAR)):
        if factor > 1:
            rows, columns = picture.shape[:2]
            if min(rows, columns) < factor:
                return picture[:1, :1]
            if way == cv2.INTER_AREA:
                picture = picture[: rows - rows % int(factor), : columns - columns % int(factor)]
            shrunk = cv2.resize(picture, None, fx=1 / factor, fy=1 / factor, interpolation=way)
            picture = np.asarray(shrunk, np.uint8)
    return picture


def _tiles(level: Pixels, margin: int) -> Iterator[tuple[Pixels, complex]]:
    """Overlapping parts of a level with a black margin, and where each one's first pixel lies."""
    if margin:
        framed = cv2.copyMakeBorder(level, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        level = np.asarray(framed, np.uint8)
    starts = (range(0, max(side - _OVERLAP, 1), _TILE - _OVERLAP) for side in level.shape[:2])
    for top, left in product(*starts):
        yield level[top : top + _TILE, left : left + _TILE], complex(left - margin, top - margin)
