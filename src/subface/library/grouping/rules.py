"""Grouping faces by person with no labels: which groups may be joined.

Copies and the frames of a burst are joined first, and count as one face. Then groups are scored by
their centroids, as enrolled people are. Nothing is estimated from the collection but its size, so
what is added to it changes little for the other faces. `benchmarks.library` measures the result.
"""

from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from subface.errors import InputError
from subface.faces.method import PairScorer, Rows, Scores, Templates
from subface.library.grouping.agglomeration import Flags, Groups

DEFAULT_STRICTNESS, MAX_STRICTNESS = 2, 5

# False-alarm rates, each of which sets a threshold. The first is for two centroids at the default
# strictness, and falls in proportion once there are more than `_CROWD` groups to be mistaken for.
_JOIN_RATE, _CROWD = 3e-3, 200
# Look-alikes' faces do not score this high on average, so groups that do are one person's.
_SURE_RATE = 1e-4
# Resized copies and the frames of a burst pass this one, and most other photos of a person do not.
_REPEAT_RATE = 1e-10
# Repeats whose mean direction is shorter than this differ too much for one to stand for them all.
_BURST_LENGTH = 0.85
# The faces of two groups must on average be this share as alike as those within the tighter one,
# give or take a standard error of the second figure for each face of the smaller.
_SHARE, _ERROR = 0.85, 0.17
# A group's first faces were chosen for being alike, so their likeness is discounted.
_CHOSEN = 0.5
# Fewer faces than this may all be odd ones, and score with their person as relatives do.
_SEVERAL = 3
# A face is poor if it is more noise than person.
_LEAST_RELIABILITY = 0.5
# Repeats are so close that they lie in one cell of a large collection, or in the next.
_REPEAT_PROBES = 2
_REPEAT_BLOCK = 64


@dataclass(frozen=True)
class Earlier:
    """What an earlier grouping found: each face's group, or 0, and whether to look at it again."""

    groups: Rows
    fresh: Flags


def check_strictness(value: float) -> None:
    """Refuse anything but a number from 0 to `MAX_STRICTNESS`."""
    if not isinstance(value, Real) or not 0 <= value <= MAX_STRICTNESS:
        raise InputError(f"`strictness` is a number from 0 to {MAX_STRICTNESS}, not {value!r}.")


def group_faces(
    pairs: PairScorer,
    templates: Templates,
    photos: Rows,
    *,
    strictness: float = DEFAULT_STRICTNESS,
    earlier: Earlier | None = None,
) -> list[Rows]:
    """The rows of each person among templates (n, d), the largest group first.

    Faces with the same number in `photos` (n,) must be far more alike than others to be put
    together. `earlier` groups can grow and be joined, but are never split.
    """
    count = len(templates)
    if count == 0:
        return []
    earlier = earlier or Earlier(np.zeros(count, np.intp), np.ones(count, bool))
    labels, poor = -earlier.groups, _poor(pairs, templates)
    if len(new := np.flatnonzero(earlier.groups == 0)):
        each, none = np.arange(len(new)), np.zeros(len(new), bool)
        alone = Groups(pairs, templates[new], photos[new], each, poor[new], none, _REPEAT_PROBES)
        labels[new] = alone.join_all(each, lambda _: _REPEAT_RATE)
    labels = np.unique(labels, return_inverse=True)[1]
    repeats = _repeats(pairs, templates, labels, poor)

    rarer = 10.0 ** (DEFAULT_STRICTNESS - strictness)
    labels = Groups(pairs, templates, photos, labels, poor, repeats).join_all(
        np.unique(labels[earlier.fresh]),
        lambda groups: _JOIN_RATE * rarer * min(1, _CROWD / groups),
        partial(_kept_apart, kinship=pairs.kinship, sure=pairs.threshold(_SURE_RATE * rarer).value),
    )
    order = np.argsort(labels, kind="stable")
    found = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted(found, key=lambda group: (-len(group), group[0]))


def is_someone_else(pairs: PairScorer, group: Templates, across: Scores) -> bool:
    """Whether a group (n, d) is no more like a person than a relative, by their scores (n, m)."""
    good = ~_poor(pairs, group)
    return bool(good.sum() >= _SEVERAL and across[good].mean() < pairs.kinship)


def _poor(pairs: PairScorer, templates: Templates) -> Flags:
    return pairs.reliability(templates) < _LEAST_RELIABILITY


def _kept_apart(
    groups: Groups, scores: Scores, rows: Rows, columns: Rows, kinship: float, sure: float
) -> Flags:
    """Which groups are not one person, however well their centroids score.

    Poor faces of strangers look alike, so it takes two good faces to make a group. And a centroid
    keeps what relatives, or the people of one room, have in common while the rest cancels. So the
    mean score across two groups (average linkage) must come near the mean within them, and pass
    that of relatives.
    """
    apart: Flags = groups.good[rows, None] < 2 - groups.good[columns]
    if max(groups.good[rows].max(), groups.good[columns].max()) < 2:
        return apart
    (row_within, row_error), (within, error) = (_likeness(groups, one) for one in (rows, columns))
    needed = _SHARE * np.maximum.outer(row_within, within) - np.maximum.outer(row_error, error)
    several = np.logical_and.outer(groups.good[rows] >= _SEVERAL, groups.good[columns] >= _SEVERAL)
    np.maximum(needed, kinship, out=needed, where=several)
    across = scores * groups.lengths[rows, None] * groups.lengths[columns]
    return np.asarray(apart | (across < np.minimum(needed, sure)))


def _likeness(groups: Groups, which: Rows) -> tuple[Scores, Scores]:
    """The mean cosine within each group, and the standard error of a mean over its faces."""
    sizes = np.maximum(groups.sizes[which], 1)
    with_others = sizes * groups.lengths[which] ** 2 - 1  # the sum of one face's cosines
    return with_others / (sizes - 1 + _CHOSEN), _ERROR / np.sqrt(sizes)


def _repeats(pairs: PairScorer, templates: Templates, labels: Rows, poor: Flags) -> Flags:
    """Which good faces repeat one shortly before them in their group.

    If they counted, a group with copies in it would seem too tight for the person's other photos.
    """
    order = np.argsort(labels, kind="stable")
    order = order[~poor[order] & (np.bincount(labels)[labels[order]] > 1)]
    repeats, threshold = np.zeros(len(labels), bool), pairs.threshold(_REPEAT_RATE).value
    for first in range(0, len(order), _REPEAT_BLOCK):
        block = order[first : first + _REPEAT_BLOCK]
        prepared = pairs.prepare(templates[block])
        alike = pairs.between(prepared, prepared) > threshold
        alike &= labels[block, None] == labels[block]
        sums = np.linalg.norm(alike @ pairs.directions(prepared), axis=1)
        repeats[block] = np.tril(alike, -1).any(axis=1) & (sums > _BURST_LENGTH * alike.sum(axis=1))
    return repeats
