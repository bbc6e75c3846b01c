"""Which newly enrolled faces look like someone else in the gallery.

The fitted method has already learned to tell these faces from everyone else's, rightly or not. So
it only proposes the nearest other person, and scores that need no gallery decide.
"""

from collections.abc import Sequence

import numpy as np

from subface.gallery.roster import Entry
from subface.gallery.store import Store
from subface.pipeline.contracts import DEFAULT_FALSE_ALARMS, Templates
from subface.pipeline.match import pair_scores, pair_threshold
from subface.pipeline.methods import DEFAULT_METHOD

_FACES_READ = 16
# Of a face's score with its own person's other faces. Below one, to catch a person with two names.
_SHARE_OF_OWN = 0.75


def look_alikes(store: Store, faces: Sequence[tuple[str, Templates]]) -> list[str | None]:
    """For each stored (name, template), the other person whom it resembles, if any."""
    with store.reading():
        others = len(store.people) - 1
        # Another method's templates cannot be compared without a fit.
        index = store.fitted() if others > 0 and store.method.spec == DEFAULT_METHOD else None
        if index is None:
            return [None] * len(faces)
        # The gallery's own threshold is raised by the very mistakes that are looked for.
        threshold = min(
            index.threshold(DEFAULT_FALSE_ALARMS).value,
            pair_threshold(DEFAULT_FALSE_ALARMS / others).value,
        )
        found: list[str | None] = []
        ranked = index.search(np.stack([template for _, template in faces]), top=2)
        for (name, template), best in zip(faces, ranked, strict=True):
            other = store.people[next(one.name for one in best if one.name != name)]
            own = store.people.get(name)  # another process may have removed them
            alike = own is not None and _resembles(store, template, own, other, threshold)
            found.append(other.name if alike else None)
        return found


def _resembles(store: Store, face: Templates, own: Entry, other: Entry, threshold: float) -> bool:
    def score(centroid: Templates) -> float:
        return float(pair_scores(face[None], centroid[None])[0, 0])

    likeness = score(np.frombuffer(other.centroid, store.method.dtype))
    if likeness <= threshold:
        return False
    # One misfiled photo of Bob must not make all his others look like its new owner.
    each = pair_scores(face[None], store.templates(other.person, _FACES_READ)[1])
    if np.quantile(each, 0.5, method="lower") <= likeness / 2:
        return False
    mine = store.templates(own.person, _FACES_READ)[1]
    rest = mine[(mine != face).any(axis=1)]
    return not len(rest) or likeness > _SHARE_OF_OWN * score(store.method.centroid(rest))
