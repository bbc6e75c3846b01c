"""Names by score: which of the index's open faces are an enrolled person's, and which may be.

`identify` lets 1% of strangers get a name. In a library of thousands of strangers, that would bury
a person who is in few photos. So each person has a threshold of their own, by Benjamini and
Hochberg's procedure (1995): the lowest at which strangers are expected to make up at most 1% of
the faces that get this name. It is never below the threshold of `identify`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Scores
from subface.people.naming import repeat_threshold
from subface.storage.index_store import IndexStore
from subface.storage.roster import FittedMethod

# A face is worth a question if fewer strangers than this score as well.
_SUGGESTION_RATE = 0.05
_BLOCK = 4096


def score_faces(index: IndexStore, faces: Sequence[int]) -> None:
    """Store the likeliest person of each of these open faces, leaving out those it is not."""
    fitted, people = index.store.fitted(), index.store.people
    if fitted is None:
        return
    least = fitted.threshold(_SUGGESTION_RATE).value
    for first in range(0, len(faces), _BLOCK):
        block = faces[first : first + _BLOCK]
        rejected = index.faces.rejections(block)
        top = 1 + max(map(len, rejected.values()), default=0)
        guesses = []
        for face, ranked in zip(
            block, fitted.search(index.faces.templates(block), top), strict=True
        ):
            for candidate in ranked:
                person = people[candidate.name].person
                if candidate.score > least and person not in rejected.get(face, ()):
                    guesses.append((person, candidate.score, face))
                    break
        unlike = set(block).difference(face for *_, face in guesses)
        index.faces.clear_guesses(unlike)
        index.faces.change_each(("guess", "score"), guesses)


def name_faces(index: IndexStore) -> None:
    """Give each open face its guess as a name if the score is high enough, or else no name."""
    fitted, guesses = index.store.fitted(), index.faces.guesses()
    if fitted is None or not guesses:
        return
    confirmed, total = index.faces.confirmed(), index.faces.count()
    counts = Counter(person for _, person in confirmed)
    scores: dict[int, list[float]] = {}
    for _, _, guess, score, _ in guesses:
        scores.setdefault(guess, []).append(score)
    thresholds = {
        person: _threshold(fitted, np.array(own), counts[person], total)
        for person, own in scores.items()
    }
    clear = repeat_threshold(fitted, DEFAULT_FALSE_ALARMS)
    taken, changes = set(confirmed), []
    for face, photo, guess, score, before in sorted(guesses, key=lambda row: -row[3]):
        named = score > thresholds[guess] and (score > clear or (photo, guess) not in taken)
        if named:
            taken.add((photo, guess))
        if (person := guess if named else None) != before:
            changes.append((person, face))
    index.faces.change_each(("person",), changes)


def _threshold(fitted: FittedMethod, scores: Scores, confirmed: int, total: int) -> float:
    """For one person's guesses, given their confirmed faces and the faces in the index."""
    threshold = fitted.threshold(DEFAULT_FALSE_ALARMS).value
    while passing := int(np.count_nonzero(scores > threshold)):
        rate = DEFAULT_FALSE_ALARMS * (confirmed + passing) / total
        stricter = fitted.threshold(rate, one_person=True).value
        if stricter <= threshold:
            break
        threshold = stricter
    return threshold
