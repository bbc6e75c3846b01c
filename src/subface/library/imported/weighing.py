"""Whether faces bear out the names that other programs have given them. No gallery is used here.

A tag can be on the wrong face, and enrolling that face would spread the mistake to all of somebody
else's photos. So each face is scored against the centroid of its name's other faces (leave one
out), and against the centroids of the other names.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import PairScorer, Rows, Scores, Templates

_Name = TypeVar("_Name", bound=Hashable)
Flags = NDArray[np.bool_]

# The false-alarm rate at which a face is surely someone's: enough to enrol it, or to doubt its tag.
_SURE_RATE = 1e-3
# Relatives resemble each other, so a rival counts only if the tag's score is under this share.
_SHARE_OF_RIVAL = 0.6
# A name must be listed for this share of the photos of a group that list anybody.
_LISTED_SHARE = 0.7
_BLOCK = 256


class Weights(NamedTuple):
    """For each face, whether its name holds, and whether the face is also fit to enrol."""

    holds: Flags
    typical: Flags


def weigh(
    pairs: PairScorer,
    templates: Templates,
    names: Rows,
    trusted: Flags,
    least: Callable[[float], float],
) -> Weights:
    """Judge n faces, of which those that are `trusted` have been named by the user.

    `names` (n,) are numbers. `least` gives the score under which a face is not a person's, from
    the usual score of that person's faces. A name's only face holds, unless it is another's.
    """
    rows, sure = pairs.prepare(templates), pairs.threshold(_SURE_RATE).value
    names = np.unique(names, return_inverse=True)[1]
    members = np.split(np.argsort(names, kind="stable"), np.cumsum(np.bincount(names))[:-1])
    own, needed = np.full(len(rows), -np.inf), np.full(len(rows), -np.inf)
    for faces in members:
        if len(faces) > 1:
            own[faces] = _against_the_rest(pairs, rows[faces])
            needed[faces] = least(float(np.median(own[faces])))
        known, new = faces[trusted[faces]], faces[~trusted[faces]]
        # Tags that agree with each other may still all be about a namesake.
        if len(known) and len(new):
            scores = pairs.between(rows[new], _centroid(pairs, rows[known]))[:, 0]
            if np.median(scores) < least(0):
                own[new] = scores
    holds = (own >= needed) | pairs.too_poor(templates)
    # A name whose faces disagree has no likeness by which to rival others.
    centroids = np.concatenate([_centroid(pairs, rows[faces]) for faces in members])
    rivalling = np.bincount(names, holds | trusted) > 0
    rival_sure = pairs.threshold(_SURE_RATE / len(members)).value
    for first in range(0, len(rows), _BLOCK):
        block = np.arange(first, min(first + _BLOCK, len(rows)))
        scores = np.where(rivalling, pairs.between(rows[block], centroids), -np.inf)
        scores[block - first, names[block]] = -np.inf
        rival = scores.max(axis=1)
        holds[block] &= (rival < rival_sure) | (own[block] > _SHARE_OF_RIVAL * rival)
    typical = holds & (own > sure)
    # A name with no such face is enrolled from its best, so that its other photos are found.
    for faces in members:
        if not (typical | trusted)[faces].any() and len(held := faces[holds[faces]]):
            typical[held[own[held].argmax()]] = True
    return Weights(holds | trusted, typical)


def name_groups(
    groups: Mapping[int, Sequence[int]], listed: Mapping[int, set[_Name]]
) -> list[tuple[int, _Name, set[int]]]:
    """Who is who, from the names that photos list without boxes.

    `groups` gives each photo's unnamed faces by their groups, and `listed` its names that no face
    has yet. A group takes the name that its photos have in common, the best attested first, and
    that frees the others: of a couple, one photo of either alone settles both. Returns each
    (group, name, photos that list it). Where two choices are as good, neither is made.
    """
    photos_of: dict[int, set[int]] = defaultdict(set)
    for photo in listed:
        for group in groups.get(photo, ()):
            photos_of[group].add(photo)
    open_pairs: dict[tuple[int, _Name], set[int]] = {}
    for group, photos in photos_of.items():
        for name, count in Counter(name for one in photos for name in listed[one]).items():
            if count >= max(2, _LISTED_SHARE * len(photos)):
                open_pairs[group, name] = {one for one in photos if name in listed[one]}
    found: list[tuple[int, _Name, set[int]]] = []
    while True:
        before = len(found)
        for pair in sorted(open_pairs, key=lambda one: -len(open_pairs[one])):
            if pair not in open_pairs:
                continue
            photos = open_pairs[pair]
            rivals = {(pair[0], name) for one in photos for name in listed[one]}
            rivals |= {(group, pair[1]) for one in photos for group in groups[one]}
            rivals = {one for one in rivals if one != pair and one in open_pairs}
            if all(len(open_pairs[one]) < len(photos) for one in rivals):
                found.append((*pair, photos))
                for one in (pair, *rivals):
                    del open_pairs[one]
        if len(found) == before:
            return found


def _centroid(pairs: PairScorer, rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return pairs.pooled(rows.mean(axis=0, keepdims=True))


def _against_the_rest(pairs: PairScorer, rows: NDArray[np.float32]) -> Scores:
    rest = pairs.pooled((rows.sum(axis=0) - rows) / np.float32(len(rows) - 1))
    blocks = (slice(first, first + _BLOCK) for first in range(0, len(rows), _BLOCK))
    return np.concatenate([np.diag(pairs.between(rows[one], rest[one])) for one in blocks])
