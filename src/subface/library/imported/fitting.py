"""Which face each claim's box is about, judged by geometry alone."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from subface.files.names import name_key
from subface.library.boxes import Area, overlap, paired
from subface.library.imported.claims import Claim

# Programs frame a face loosely or tightly, but they agree on its centre to this share of a side.
_OFF_CENTRE = 0.35
# Two readings whose mean overlaps are closer than this cannot be told apart.
_CLEARLY_BETTER = 0.1
# A box that overlaps a face more than this, and does not fit it, has slipped.
_GRAZING = 0.1


class Placed(NamedTuple):
    """A claim and its face's position. A box on no face becomes "hidden", a misfit "stale"."""

    claim: Claim
    face: int | None = None


def place(claims: Sequence[Claim], faces: Sequence[Area]) -> list[Placed]:
    """The claims of one photo, at most one name for a face. An earlier source counts first."""
    sources = defaultdict(list)
    for claim in claims:
        if claim.areas:
            sources[claim.source].append(claim)
    boxed = [one for together in sources.values() for one in _place_together(together, faces)]
    on_faces: dict[int, Placed] = {}
    for one in sorted(boxed, key=lambda one: one.claim.kind == "denial"):
        if one.face is not None:
            on_faces.setdefault(one.face, one)
    # A name that has a box, whatever became of it, is not also taken from a list.
    unboxed = [Placed(one) for one in claims if not one.areas]
    settled = {
        name_key(one.name) for one, face in boxed if face is not None or one.kind == "denial"
    }
    rest: dict[str, Placed] = {}
    for one in sorted(boxed + unboxed, key=lambda one: one.claim.kind == "listed"):
        if (key := name_key(one.claim.name)) not in settled:
            rest.setdefault(key, one)
    return [*on_faces.values(), *rest.values()]


def _place_together(claims: Sequence[Claim], faces: Sequence[Area]) -> Iterator[Placed]:
    """Take the reading under which the boxes fit best, unless another fits other faces as well."""
    readings = list(zip(*(claim.areas for claim in claims), strict=False))
    fits = [_fits(areas, faces) for areas in readings]
    quality = [
        sum(overlap(areas[at], faces[face]) for at, face in fit.items()) / max(len(fit), 1)
        + len(fit)
        for areas, fit in zip(readings, fits, strict=True)
    ]
    best = quality.index(max(quality))
    is_unclear = any(
        fit != fits[best] and score > quality[best] - _CLEARLY_BETTER
        for fit, score in zip(fits, quality, strict=True)
    )
    free = [area for at, area in enumerate(faces) if at not in fits[best].values()]
    misfits = [
        at
        for at, area in enumerate(readings[best])
        if at not in fits[best] and any(overlap(area, face) > _GRAZING for face in free)
    ]
    # If most of the boxes have slipped, the others fit by chance.
    is_unclear |= len(misfits) >= max(len(fits[best]), 1)
    for at, claim in enumerate(claims):
        if at in fits[best] and not is_unclear:
            yield Placed(claim, fits[best][at])
        elif claim.kind == "denial":
            yield Placed(claim)
        else:
            yield Placed(claim._replace(kind="stale" if is_unclear or at in misfits else "hidden"))


def _fits(areas: Sequence[Area], faces: Sequence[Area]) -> dict[int, int]:
    pairs = paired(areas, faces)
    return {at: face for at, face in pairs.items() if _is_centred(areas[at], faces[face])}


def _is_centred(first: Area, second: Area) -> bool:
    shifts = (
        (first[axis] + first[axis + 2] / 2 - second[axis] - second[axis + 2] / 2)
        / max(first[axis + 2], second[axis + 2])
        for axis in (0, 1)
    )
    return math.hypot(*shifts) < _OFF_CENTRE
