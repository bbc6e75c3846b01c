"""The enrolled faces that seem to be under the wrong name."""

import numpy as np

from subface.faces.results import Suspect
from subface.storage.store import Store

# Each face is scored against each person, so a bound keeps `info` quick in a gallery of any size.
_MOST_FACES = 5000


def find_suspects(store: Store) -> list[Suspect]:
    """See `Gallery.suspects`. Needs a transaction."""
    pairs, roster = store.recognizer.method.pairs, store.people.roster()
    if pairs is None or not roster.entries:
        return []
    templates, rows = roster.sample(_MOST_FACES)
    others, suspects = pairs.misfiled(templates, rows), []
    for at in np.flatnonzero(others >= 0).tolist():
        own, other = roster.entries[rows[at]], roster.entries[others[at]]
        # The sample holds each person's faces in the order in which the store lists them.
        hashes, _ = store.enrolled.templates(own.person, at - int(rows.searchsorted(rows[at])) + 1)
        suspects.append(
            Suspect(store.enrolled.owners(hashes[-1])[own.person], own.name, other.name)
        )
    return sorted(suspects, key=lambda suspect: suspect.id)
