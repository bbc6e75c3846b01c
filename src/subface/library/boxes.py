"""Which rectangles, drawn by different programs or at different times, are about one face."""

from collections.abc import Sequence
from typing import TypeAlias

# (x, y, width, height), in pixels or as shares of a photo's sides.
Area: TypeAlias = tuple[float, float, float, float]

# Programs frame a face differently: one box may be twice as wide as another about the same face.
_LEAST_OVERLAP = 0.2


def as_shares(box: Area, size: tuple[float, float]) -> Area:
    """A box as shares of its photo's (width, height)."""
    return box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]


def overlap(first: Area, second: Area) -> float:
    """Intersection over union."""
    shared = 1.0
    for axis in (0, 1):
        end = min(first[axis] + first[axis + 2], second[axis] + second[axis + 2])
        shared *= max(0, end - max(first[axis], second[axis]))
    return shared / (first[2] * first[3] + second[2] * second[3] - shared) if shared else 0


def same_faces(drawn: Sequence[Area], found: Sequence[Area]) -> dict[int, int]:
    """`paired`, but a box that is drawn beside a face, and only overlaps it, is another face."""

    def holds_centre(outer: Area, inner: Area) -> bool:
        return all(0 < inner[at] + inner[at + 2] / 2 - outer[at] < outer[at + 2] for at in (0, 1))

    pairs = paired(drawn, found).items()
    return {one: other for one, other in pairs if holds_centre(found[other], drawn[one])}


def paired(first: Sequence[Area], second: Sequence[Area]) -> dict[int, int]:
    """For each of the first areas that has a partner among the second, that one's position."""
    overlaps = [(overlap(a, b), i, j) for i, a in enumerate(first) for j, b in enumerate(second)]
    pairs: dict[int, int] = {}
    for share, one, other in sorted(overlaps, reverse=True):
        if share >= _LEAST_OVERLAP and one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs
