"""Pass YuNet over a picture of any size, for faces of every size."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np

from subface.faces.geometry import Pixels, resample
from subface.faces.search import SMALLEST_FACE
from subface.methods.sface.yunet.network import VIEW, Detection, YuNet, distinct

# YuNet is as sure of a face this narrow as of a large one.
_NARROWEST = 16
# It shows a sign of most faces that are this narrow. Of most that are twice as wide it is sure.
_GLIMPSED, _SIGN, _SURE = 14, 0.05, 0.85
# A face of this width leaves its surroundings in a view.
_WIDEST_IN_VIEW = 64
# Signs are followed up while they have this confidence, and a few weaker ones too.
_STRONG_SIGN, _WEAK_SIGNS = 0.3, 4
# A picture that `skim` would reduce to a shorter long side than this is quick to search in full.
_LEAST_SKIMMED = 600
# Each level of the pyramid is this much smaller than the last. The last is the first on which no
# face can be too large for YuNet.
_RATIO, _LARGEST = 4, 300
# A level with a side shorter than this may be all face, and then needs a margin around it.
_CLOSE_UP, _MARGIN = 200, 16
# A larger level is cut into tiles, since the network takes 150 bytes a pixel.
_TILE, _OVERLAP = 1280, 160
# A box that comes this close to the end of its tile may be of part of a face.
_SEAM = 16


def scan(yunet: YuNet, picture: Pixels, narrowest: float, confidence: float) -> list[Detection]:
    """The faces from about `narrowest` pixels wide up to the whole picture, surest first."""
    # A slight reduction would save little, and blur the smallest faces.
    zoom = narrowest / _NARROWEST if narrowest > 1.4 * _NARROWEST else 1.0
    return _in_pyramid(yunet, picture, zoom, confidence)


def skim(yunet: YuNet, picture: Pixels, narrowest: float, confidence: float) -> list[Detection]:
    """`scan` in half the time: a large picture is searched small, and signs of faces in detail.

    It misses some of the very narrowest faces, mostly those whose shoulders are hidden.
    """
    zoom = narrowest / _GLIMPSED
    if max(picture.shape[:2]) < _LEAST_SKIMMED * zoom:
        return scan(yunet, picture, narrowest, confidence)
    found: list[Detection] = []
    viewed: list[complex] = []
    for seen in _in_pyramid(yunet, picture, zoom, _SIGN):
        if seen.width >= 2 * narrowest and seen.confidence >= confidence:
            found.append(seen)
            if seen.confidence >= _SURE:
                continue
        step = max(narrowest / SMALLEST_FACE, seen.width / _WIDEST_IN_VIEW)
        is_new = all(abs(seen.centre - centre) > step * VIEW / 8 for centre in viewed)
        if is_new and (seen.confidence >= _STRONG_SIGN or len(viewed) < _WEAK_SIGNS):
            viewed.append(seen.centre)
            found += _about(yunet, picture, seen.centre, step, confidence)
    return distinct(found)


def _about(
    yunet: YuNet, picture: Pixels, centre: complex, step: float, confidence: float
) -> Iterator[Detection]:
    """The faces that lie well inside the view of one place."""
    view = resample(picture, step, centre, (VIEW, VIEW), black=True)
    for seen in distinct(yunet.in_view(view, confidence)):
        offset = seen.centre - _middle(view)
        if max(abs(offset.real), abs(offset.imag)) + seen.width / 2 < VIEW / 2 - _SEAM / 2:
            yield seen.moved(step, centre - step * _middle(view))


def _in_pyramid(yunet: YuNet, picture: Pixels, zoom: float, confidence: float) -> list[Detection]:
    """The faces in the picture reduced by `zoom`, and in ever smaller ones."""
    level, found = _reduced(picture, zoom), []
    while True:
        side = min(level.shape[:2])
        margin = _MARGIN if side < _CLOSE_UP else 0
        framed = cv2.copyMakeBorder(level, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
        for seen in _in_tiles(yunet, np.asarray(framed, np.uint8), confidence):
            found.append(seen.moved(1, -margin * (1 + 1j)).zoomed(zoom))
        if side <= _LARGEST:
            return distinct(found)
        if (long_side := max(level.shape[:2])) <= _RATIO * 2 * VIEW:
            # One view shows the larger faces, and spares the runtime a plan for another size.
            step = long_side / (VIEW - 2 * _MARGIN)
            larger = _about(yunet, level, _middle(level), step, confidence)
            return distinct([*found, *(seen.zoomed(zoom) for seen in larger)])
        level, zoom = _reduced(level, _RATIO), zoom * _RATIO


def scan_turned(
    yunet: YuNet, picture: Pixels, narrowest: float, confidence: float, quarters: int
) -> list[Detection]:
    """`scan` the picture after quarter turns anticlockwise, and place the faces in it as it is."""
    turned, back = np.ascontiguousarray(np.rot90(picture, quarters)), 1j**quarters
    shift = _middle(picture) - back * _middle(turned)
    return [seen.moved(back, shift) for seen in scan(yunet, turned, narrowest, confidence)]


def _middle(picture: Pixels) -> complex:
    """The picture's centre as x + iy."""
    return complex(picture.shape[1] - 1, picture.shape[0] - 1) / 2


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


def _in_tiles(yunet: YuNet, level: Pixels, confidence: float) -> Iterator[Detection]:
    """The faces on one level. One that a tile cuts is whole on another, or on the next level."""
    rows, columns = level.shape[:2]
    starts = (range(0, max(side - _OVERLAP, 1), _TILE - _OVERLAP) for side in (rows, columns))
    for top, left in product(*starts):
        for seen in yunet.in_picture(level[top : top + _TILE, left : left + _TILE], confidence):
            first, last = seen.centre - seen.size / 2, seen.centre + seen.size / 2
            if _is_whole(first.real, last.real, left, columns) and _is_whole(
                first.imag, last.imag, top, rows
            ):
                yield seen.moved(1, complex(left, top))


def _is_whole(first: float, last: float, start: int, side: int) -> bool:
    """Whether a span in the tile from `start` keeps clear of those ends where the level goes on."""
    return (start == 0 or first > _SEAM) and (start + _TILE >= side or last < _TILE - _SEAM)
