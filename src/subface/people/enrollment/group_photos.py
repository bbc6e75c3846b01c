"""Which face of a photo with several is the person whom it is filed under."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from subface.errors import NotEnoughDataError
from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.people.enrollment.examined import Examined
from subface.people.enrollment.likeness import Likeness, lower_quantile
from subface.storage.records import FaceRecord
from subface.storage.store import Store

# The largest face in a person's photo is seldom a bystander's, so it needs less proof than a match.
# Not much less: skipping a true one costs little, and a false one names a stranger from then on.
_LARGEST_FALSE_ALARMS = 0.05


def own_faces(
    store: Store, likeness: Likeness, name: str, photos: Sequence[Examined]
) -> list[FaceRecord | None]:
    """For each group photo of one person, their face if it is beyond doubt. Needs a transaction."""
    least = max(likeness.plausible, likeness.threshold(_LARGEST_FALSE_ALARMS))
    if not store.people.has_faces(name):
        return _first_face(likeness, photos, least)
    known = likeness.known(store.people[name]).rows
    picks = []
    for photo in photos:
        scores = likeness.between(likeness.rows(photo.records), known)
        alike = dict(zip(photo.records, map(lower_quantile, scores), strict=True))
        pick = _recognised(store, name, photo.records)
        if pick is None and max(alike, key=alike.__getitem__) is photo.main:
            pick = photo.main if photo.main and alike[photo.main] > least else None
        picks.append(pick)
    return picks


def _recognised(store: Store, name: str, records: Sequence[FaceRecord]) -> FaceRecord | None:
    """The only face of a photo that the gallery takes for this person."""
    # Enrolment always stores; a method that lacks data says so when asked to identify.
    with suppress(NotEnoughDataError):
        if (fitted := store.people.fitted()) is not None:
            threshold = fitted.threshold(DEFAULT_FALSE_ALARMS / len(records)).value
            ranked = fitted.search(np.stack([one.template for one in records]), top=1)
            matches = [
                record
                for record, (best,) in zip(records, ranked, strict=True)
                if best.name == name and best.score > threshold
            ]
            return matches[0] if len(matches) == 1 else None
    return None


def _first_face(
    likeness: Likeness, photos: Sequence[Examined], least: float
) -> list[FaceRecord | None]:
    """A new person starts with the dominant face that is most like the other dominant ones."""
    mains = [photo.main for photo in photos if photo.main]
    first = mains[0] if len(mains) == 1 else None
    if len(mains) > 1:
        rows = likeness.rows(mains)
        scores = likeness.between(rows, rows)
        np.fill_diagonal(scores, -np.inf)
        support = np.maximum(scores - least, 0).sum(axis=1)
        first = mains[int(support.argmax())] if support.any() else None
    return [first if photo.main is first else None for photo in photos]
