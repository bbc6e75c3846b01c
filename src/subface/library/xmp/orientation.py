"""Areas and sizes between a photo as it is stored and as an EXIF orientation shows it."""

from typing import TypeVar

from subface.library.boxes import Area

_Side = TypeVar("_Side", int, float)

# What each orientation does to the stored photo: (exchange x and y, reverse x, reverse y).
TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def to_upright(area: Area, orientation: int) -> Area:
    """An area of the stored photo, in shares of its sides, as one of the upright photo."""
    exchanged, *reversals = TURNS[orientation]
    return _reversed(_exchanged(area) if exchanged else area, *reversals)


def to_stored(area: Area, orientation: int) -> Area:
    """The inverse of `to_upright`."""
    exchanged, *reversals = TURNS[orientation]
    area = _reversed(area, *reversals)
    return _exchanged(area) if exchanged else area


def turned_size(size: tuple[_Side, _Side], orientation: int) -> tuple[_Side, _Side]:
    """The upright size from the stored one, or the other way round."""
    return (size[1], size[0]) if TURNS[orientation][0] else size


def _exchanged(area: Area) -> Area:
    return area[1], area[0], area[3], area[2]


def _reversed(area: Area, across: bool, down: bool) -> Area:
    x, y, width, height = area
    return 1 - x - width if across else x, 1 - y - height if down else y, width, height
