"""Which newly enrolled faces look like someone else in the gallery.

The fitted method has already learned to tell these faces from everyone else's, rightly or not, so
scores that need no gallery decide. That also spares most enrolments a fit.
"""

from collections.abc import Sequence

import numpy as np

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Scores, Templates
from subface.gallery.storage.roster import Entry
from subface.gallery.storage.store import Store
from subface.matching.vectors import Floats, unit

_FACES_READ, _PEOPLE_READ = 16, 100
# Of a face's score with its own person's other faces. Below one, to catch a person with two names.
_SHARE_OF_OWN = 0.75


def look_alikes(store: Store, faces: Sequence[tuple[str, Templates]]) -> list[str | None]:
    """For each stored (name, template), the other person whom it resembles, if any."""
    with store.reading():
        # Some methods' templates cannot be compared without a fit.
        if len(store.people) < 2 or store.recognizer.method.pairs is None:
            return [None] * len(faces)
        roster = store.roster()
        centroids = roster.centroids
        closeness = unit(np.array([template for _, template in faces])) @ centroids.T
        closeness /= np.sqrt(np.einsum("ij,ij->i", centroids, centroids)) + 1e-9
        found: list[str | None] = [None] * len(faces)
        for at, (name, template) in enumerate(faces):
            if own := store.people.get(name):  # another process may have removed them
                closeness[at, roster.row(own)] = -np.inf
                other = roster.entries[closeness[at].argmax()]
                # What photos from one camera and room share with everyone.
                usual = max(0, _lower_median(closeness[at, :_PEOPLE_READ]))
                found[at] = other.name if _resembles(store, template, own, other, usual) else None
        return found


def _resembles(store: Store, face: Templates, own: Entry, other: Entry, usual: float) -> bool:
    def score(centroid: Templates) -> float:
        return float(store.recognizer.similarity(face[None], centroid[None])[0, 0])

    likeness = score(np.frombuffer(other.centroid, store.recognizer.method.dtype))
    cautious = store.recognizer.threshold(DEFAULT_FALSE_ALARMS / (len(store.people) - 1))
    if likeness <= cautious / 2:
        return False
    # One misfiled photo of Bob must not make all his others look like its new owner.
    each = store.recognizer.similarity(
        face[None], store.faces.templates(other.person, _FACES_READ)[1]
    )
    if _lower_median(each[0]) <= likeness / 2:
        return False
    mine = store.faces.templates(own.person, _FACES_READ)[1]
    rest = mine[(mine != face).any(axis=1)]
    if len(rest) and likeness <= _SHARE_OF_OWN * score(store.recognizer.method.centroid(rest)):
        return False
    # The gallery's threshold is usually lower, but the very mistakes looked for can raise it.
    index = store.fitted() if likeness <= cautious else None
    return index is None or likeness - usual > index.threshold(DEFAULT_FALSE_ALARMS).value


def _lower_median(values: Floats | Scores) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2])
