"""Names by score: which of the index's open faces are an enrolled person's, and which may be.

`identify` lets 1% of strangers get a name. In a library of thousands of strangers, that would bury
a person who is in few photos. So each person has a threshold of their own, by Benjamini and
Hochberg's procedure (1995): the lowest at which strangers are expected to make up at most 1% of
the faces that get this name. It is never below the threshold of `identify`.

A relative is no stranger, and often passes it. But relatives have groups of their own, so a face
that fits such a group better than it fits the person gets no name, and stays a suggestion.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Scores
from subface.library.grouping.rules import is_someone_else
from subface.library.recalling import possibly_refused
from subface.people.corrections import FACES_TO_ENROLL
from subface.people.naming import repeat_threshold, rival_of
from subface.storage.roster import FittedMethod
from subface.storage.schema import Status
from subface.storage.store import Store

# A face is worth a question if fewer strangers than this score as well.
_SUGGESTION_RATE = 0.05
_BLOCK = 4096
# So many faces stand for a group or a person.
_SAMPLE = 64


def score_faces(store: Store, faces: Sequence[int]) -> None:
    """Store the likeliest person of each of these open faces, leaving out those it is not.

    A face that was taken out of a group is not whoever that group turns out to be.
    """
    rejected = {face: said.rejected for face, said in store.decisions.rejecting().items()}
    leaving = store.decisions.leaving()
    _score(store, [face for face in faces if face not in leaving], rejected)
    apart = [row.id for row in store.faces.rows(leaving) if row.status == Status.OPEN]
    people = {
        one: store.guesses.of_group(one) for one in {leaving[f].left_group or 0 for f in apart}
    }
    for face in apart:
        rejected[face] = leaving[face].rejected | {people[leaving[face].left_group or 0] or 0}
    _score(store, apart, rejected)


def _score(store: Store, faces: Sequence[int], rejected: Mapping[int, frozenset[int]]) -> None:
    fitted = store.people.fitted()
    # A tag that was doubted is suggested, with the lowest of scores, unless the face has a match.
    tagged = {
        face: (said.doubted or 0, 0.0)
        for face, said in (store.decisions.doubting() if faces else {}).items()
        if said.doubted in store.people.by_id and said.doubted not in rejected.get(face, ())
    }
    if fitted is None:
        store.guesses.put(faces, {face: tagged[face] for face in faces if face in tagged})
        return
    worth_asking = fitted.threshold(_SUGGESTION_RATE).value
    match = fitted.threshold(DEFAULT_FALSE_ALARMS).value
    for first in range(0, len(faces), _BLOCK):
        block = faces[first : first + _BLOCK]
        guesses = {face: tagged[face] for face in block if face in tagged}
        top = 2 + max(len(rejected.get(face, ())) for face in block)
        found = fitted.search(store.faces.templates(block), top)
        for face, ranked in zip(block, found, strict=True):
            least = match if face in tagged else worth_asking
            ruled_out = rejected.get(face, ())
            left = [one for one in ranked if store.people[one.name].person not in ruled_out]
            if left and (best := left[0]).score > least:
                # With a rival, the guess is worth a question and must not pass for a name.
                unsure = rival_of(fitted, best, left, DEFAULT_FALSE_ALARMS) is not None
                guesses[face] = store.people[best.name].person, match if unsure else best.score
        store.guesses.put(block, guesses)


def name_faces(store: Store) -> None:
    """Give each open face its guess as a name if the score is high enough, or else no name."""
    fitted, guesses = store.people.fitted(), store.guesses.all()
    if fitted is None or not len(guesses):
        return
    confirmed, total = store.guesses.confirmed(), store.guesses.count_faces()
    counts = Counter(person for _, person in confirmed)
    faces, photos, people, scores = (guesses[key] for key in ("id", "photo", "guess", "score"))
    named = np.zeros(len(guesses), bool)
    for person in np.unique(people).tolist():
        own = scores[rows := people == person]
        named[rows] = own > _threshold(fitted, own, counts[person], total, len(store.people))
    # A camera's lower rate holds for its visits, or attendance would name whom the camera did not.
    rates = store.visits.stricter_than(DEFAULT_FALSE_ALARMS)
    for row in np.flatnonzero(np.isin(faces, list(rates))):
        named[row] &= scores[row] > fitted.threshold(rates[faces[row]]).value
    # A camera has judged many frames, of which the index has one.
    called = store.visits.called()
    for row in np.flatnonzero(np.isin(faces, list(called))):
        named[row] |= store.mentions.now(called[faces[row]]) == people[row]
    # Any name may be that of a group which was left, where it is not known which group that was.
    unsure = [face for face, said in store.decisions.leaving().items() if said.left_group == 0]
    unsure += possibly_refused(store, faces[named].tolist())
    named &= ~np.isin(faces, [*unsure, *_claimed(store, guesses[named])])
    # Only a clear match may repeat a name in its photo.
    weak = named & (scores <= repeat_threshold(fitted, DEFAULT_FALSE_ALARMS))
    beside = named & ~weak & np.isin(photos, photos[weak])
    taken = {*confirmed, *guesses[beside][["photo", "guess"]].tolist()}
    for row in np.flatnonzero(weak)[np.argsort(-scores[weak], kind="stable")]:
        named[row] = (pair := (int(photos[row]), int(people[row]))) not in taken
        taken.add(pair)
    changed = people * named != guesses["person"]
    names = (person or None for person in (people * named)[changed].tolist())
    store.guesses.name(zip(names, faces[changed].tolist(), strict=True))


def _claimed(store: Store, guesses: NDArray[np.void]) -> Iterator[int]:
    """Those of the faces that fit their group better than their guess, who is someone else."""
    pairs, rivals = store.recognizer.pairs, defaultdict(list)
    for face, person, group in guesses[["id", "guess", "group"]].tolist():
        rivals[group, person].append(face)
    for (group, person), faces in rivals.items():
        if not group or len(members := store.groups.faces(group)) < 2:
            continue
        sample = store.faces.templates(members[:: math.ceil(len(members) / _SAMPLE)])
        enrolled = store.enrolled.templates(person, _SAMPLE)[1]
        # A person may be enrolled at several ages, of which the group shows one.
        across = pairs.scores(sample, enrolled)
        closest = np.argsort(-across.mean(axis=0))[:FACES_TO_ENROLL]
        if is_someone_else(pairs, sample, across[:, closest]):
            templates = store.faces.templates(faces)
            # The median is hardly raised by a face's score with itself.
            to_group, to_person = (
                np.median(pairs.scores(templates, one), axis=1)
                for one in (sample, enrolled[closest])
            )
            yield from compress(faces, to_group > to_person)


def _threshold(
    fitted: FittedMethod, scores: Scores, confirmed: int, total: int, people: int
) -> float:
    """For one person's guesses, given their confirmed faces and the faces in the index."""
    threshold = fitted.threshold(DEFAULT_FALSE_ALARMS).value
    while passing := int(np.count_nonzero(scores > threshold)):
        rate = DEFAULT_FALSE_ALARMS * (confirmed + passing) / total
        # The gallery's threshold holds for all its people together, so each has a share of it.
        stricter = fitted.threshold(min(rate * people, DEFAULT_FALSE_ALARMS)).value
        if stricter <= threshold:
            break
        threshold = stricter
    return threshold
