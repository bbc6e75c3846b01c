"""Pointing out a newly enrolled face that looks like someone else, or unlike its own person."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.matching.vectors import Floats
from subface.people.enrollment.likeness import Likeness, lower_quantile
from subface.storage.records import FaceRecord
from subface.storage.store import Store

# The gallery's best people for a face: its own, and two whose faces are then read and scored.
_CANDIDATES = 3
# Of a face's score with its own person's other faces. Below one, to catch a person with two names.
_SHARE_OF_OWN = 0.75


class Suspicion(NamedTuple):
    """The other person whom a face resembles, and whether it is unlike its own person's others."""

    looks_like: str | None = None
    unlike_others: bool = False


def suspicions(store: Store, likeness: Likeness, records: Sequence[FaceRecord]) -> list[Suspicion]:
    """What is suspect about each of these stored faces. Needs a transaction."""
    known = cache(lambda name: likeness.known(store.people[name]))
    closest, match = _closest_others(store, likeness, records)

    def judge(record: FaceRecord, others: list[str]) -> Suspicion:
        if record.name not in store.people:  # another process has removed them
            return Suspicion()
        hashes, rows = known(record.name)
        is_it = np.array([digest == record.hash for digest in hashes])
        face, rest = rows[is_it] if is_it.any() else likeness.rows([record]), rows[~is_it]
        own = likeness.between(face, rest)[0] if len(rest) else np.zeros(0)
        least = max(match, _SHARE_OF_OWN * lower_quantile(own)) if len(own) else match
        # By the median, so that one misfiled photo of Bob does not make all his others suspect.
        alike = {name: lower_quantile(likeness.between(face, known(name).rows)) for name in others}
        other = max(alike, key=alike.__getitem__, default=None)
        if other is not None and alike[other] <= least:
            other = None
        return Suspicion(other, len(own) > 0 and _is_unlike(likeness, float(own.max()), rest))

    return list(map(judge, records, closest))


def _closest_others(
    store: Store, likeness: Likeness, records: Sequence[FaceRecord]
) -> tuple[list[list[str]], float]:
    """For each face the other people nearest to it, and the score that would be no coincidence."""
    # A method without pair scores refits on every face, which is too slow for a mere remark.
    wanted = len(store.people) > 1 and store.recognizer.method.pairs is not None
    fitted = store.people.fitted() if wanted else None
    if fitted is None:
        return [[] for _ in records], np.inf
    ranked = fitted.search(np.stack([one.template for one in records]), _CANDIDATES)
    others = [
        [candidate.name for candidate in best if candidate.name != record.name]
        for record, best in zip(records, ranked, strict=True)
    ]
    # The lower of the two, since a relative's face under the wrong name is worth a remark too.
    cautious = likeness.threshold(DEFAULT_FALSE_ALARMS / (len(store.people) - 1))
    return others, min(cautious, fitted.threshold(DEFAULT_FALSE_ALARMS).value)


def _is_unlike(likeness: Likeness, best: float, rest: Floats) -> bool:
    """Whether a face's best score with its person's other faces is a stranger's."""
    if best > likeness.clear:
        return False
    if len(rest) == 1:
        # One photo against one says enough only under a method that seldom misses a true pair.
        return likeness.plausible >= likeness.clear
    usual = lower_quantile(likeness.between(rest, rest)[np.triu_indices(len(rest), 1)])
    return usual > likeness.plausible and best <= likeness.least(usual)
