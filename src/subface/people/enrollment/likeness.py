"""Pair scores between new faces and stored ones, for a gallery of any method.

A fitted method has already learned to tell each enrolled face from other people's, rightly or not.
So the checks at enrolment use scores that need no gallery.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Scores
from subface.matching.vectors import Floats
from subface.recognizer import Recognizer
from subface.storage.records import FaceRecord
from subface.storage.roster import Entry
from subface.storage.store import Store

# More of a person's faces would hardly move a median.
_FACES_READ = 16
# Where a label already says that two faces are one person, less proof will do than for a match.
# The rate grows with the number of faces, since the median of more strangers' pairs strays less. It
# stops where strangers from one camera, who score higher than others, would pass as a rule.
_LIKELY_FALSE_ALARMS_A_FACE, _MOST_LIKELY_FALSE_ALARMS = 0.06, 0.3
# Strangers score about 0, so a score below this share of true pairs' is nearer to a stranger's.
_SHARE_OF_USUAL = 0.5


class Known(NamedTuple):
    """Some of a person's stored faces: their hashes, and rows for `Likeness.between`."""

    hashes: list[bytes]
    rows: Floats


class Likeness:
    """Scores pairs by the gallery's method or, if that cannot, by the one that finds its faces.

    Attributes
    ----------
    clear : float
        Two faces that score above this are one person, as for `compare`.
    plausible : float
        Most pairs of photos of one person score above this, and so may many strangers.
    """

    def __init__(self, store: Store) -> None:
        method = store.recognizer.method
        self._store = store
        self._stand_in = None if method.pairs is not None else Recognizer(method.finder)
        judge = self._stand_in or store.recognizer
        self._pairs, self.threshold = judge.pairs, judge.threshold
        self.between = self._pairs.between
        self.clear = self.threshold(DEFAULT_FALSE_ALARMS)
        self.plausible = self.threshold(judge.method.lenient_false_alarms)

    def rows(self, records: Sequence[FaceRecord]) -> Floats:
        """Rows for `between`."""
        if self._stand_in is not None:
            return self._pairs.prepare(self._stand_in.embed(one.face() for one in records))
        return self._pairs.prepare(np.stack([one.template for one in records]))

    def known(self, entry: Entry) -> Known:
        """A sample of a person's faces, inside a transaction."""
        hashes, templates = self._store.enrolled.templates(entry.person, _FACES_READ)
        if self._stand_in is not None:
            templates = self._stand_in.embed(self._store.enrolled.crops(entry.person, _FACES_READ))
        return Known(hashes, self._pairs.prepare(templates))

    def likely(self, faces: int = 2) -> float:
        """The median score among so many faces that bears out a label, such as a folder's name."""
        rate = min(_LIKELY_FALSE_ALARMS_A_FACE * max(faces, 2), _MOST_LIKELY_FALSE_ALARMS)
        return max(self.plausible, self.threshold(rate))

    def least(self, usual: float) -> float:
        """The score below which a pair is two people, where true pairs usually score `usual`."""
        if usual <= self.clear:
            return self.plausible
        return max(self.plausible, min(self.clear, _SHARE_OF_USUAL * usual))


def lower_quantile(scores: Scores | Sequence[float], share: float = 0.5) -> float:
    """The median, or another quantile. Between two scores it takes the lower, to be careful."""
    ordered = np.sort(scores, axis=None)
    return float(ordered[int(share * (len(ordered) - 1))])
