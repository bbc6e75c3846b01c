"""Grouping faces by person with no labels: which groups may be joined.

Copies and the frames of a burst first become one face. Then groups are scored by their centroids,
as enrolled people are. Nothing is estimated from the collection but its size, so what is added to
it changes little for the other faces. `benchmarks.library` measures the constants' effect.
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
_REPEAT_RATE = 1e-8
# The faces of two groups must on average be this share as alike as those within the tighter one.
# That keeps apart people of one room or kind, whom a centroid makes look more alike than they are.
# The share rises towards the second figure as both centroids become certain.
_LEAST_SHARE, _CERTAIN_SHARE = 0.5, 0.8
# A group's first faces were chosen for being alike, so their likeness is discounted.
_CHOSEN = 0.5
# Of repeats, the first counts, unless it is narrower than this share of the widest.
_FULL_WIDTH = 0.8
# Faces whose mean direction is shorter than this differ too much for one to stand for them all.
_BURST_LENGTH = 0.85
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
    widths: Rows | None = None,
    *,
    strictness: float = DEFAULT_STRICTNESS,
    earlier: Earlier | None = None,
) -> list[Rows]:
    """The rows of each person among templates (n, d), the largest group first.

    Faces with the same number in `photos` (n,) are never put together. `widths` (n,) tell originals
    from smaller copies. `earlier` groups can grow and be joined, but are never split.
    """
    count = len(templates)
    if count == 0:
        return []
    earlier = earlier or Earlier(np.zeros(count, np.intp), np.ones(count, bool))
    labels, counted = -earlier.groups, np.ones(count, bool)
    widths = np.ones(count, np.intp) if widths is None else widths
    if len(new := np.flatnonzero(earlier.groups == 0)):
        labels[new], counted[new] = _repeats(pairs, templates[new], photos[new], widths[new])
    counted[_repeats_within(pairs, templates, earlier.groups)] = False
    labels = np.unique(labels, return_inverse=True)[1]

    rarer = 10.0 ** (DEFAULT_STRICTNESS - strictness)
    labels = Groups(pairs, templates, photos, labels, counted).join_all(
        np.unique(labels[earlier.fresh]),
        partial(_if_coherent, sure=pairs.threshold(_SURE_RATE * rarer).value),
        lambda groups: pairs.threshold(_JOIN_RATE * rarer * min(1, _CROWD / groups)).value,
    )
    order = np.argsort(labels, kind="stable")
    found = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return sorted(found, key=lambda group: (-len(group), group[0]))


def _mean_scores(groups: Groups, scores: Scores, rows: Rows, columns: Rows) -> Scores:
    """From the scores of centroids, about the mean scores of their faces."""
    return np.asarray(scores * groups.lengths[rows, None] * groups.lengths[columns])


def _if_coherent(groups: Groups, scores: Scores, rows: Rows, columns: Rows, sure: float) -> Scores:
    """The centroids' scores, for groups whose faces are alike enough across as well as within."""
    if groups.sizes[rows].max() == groups.sizes[columns].max() == 1:
        return scores
    (row_within, row_certainty), (within, certainty) = (
        _coherence(groups, one) for one in (rows, columns)
    )
    needed = np.minimum.outer(row_certainty, certainty)
    needed *= np.maximum.outer(row_within, within)
    scores[_mean_scores(groups, scores, rows, columns) < np.minimum(needed, sure)] = -np.inf
    return scores


def _coherence(groups: Groups, which: Rows) -> tuple[Scores, Scores]:
    """The mean cosine within each group, and the share of it that its certainty asks for."""
    sizes, squares = groups.sizes[which], np.maximum(groups.lengths[which] ** 2, 1e-9)
    total = np.where(sizes > 1, sizes * squares - 1, 0)  # of one face's cosines with the others
    # The share of the centroid that is the person, and not chance: Spearman and Brown's formula.
    reliability = total / np.maximum(sizes - 1, 1) / squares
    return total / (sizes - 1 + _CHOSEN), np.maximum(_CERTAIN_SHARE * reliability, _LEAST_SHARE)


def _repeats(
    pairs: PairScorer, templates: Templates, photos: Rows, widths: Rows
) -> tuple[Rows, Flags]:
    """A label that each face shares with its copies and its burst, and which faces are to count."""
    each, threshold = np.arange(len(templates)), pairs.threshold(_REPEAT_RATE).value
    groups = Groups(pairs, templates, photos, each, np.ones(len(each), bool), _REPEAT_PROBES)
    labels = groups.join_all(each, _mean_scores, lambda _: threshold)
    widest = np.zeros_like(widths)
    np.maximum.at(widest, labels, widths)
    full = widths >= _FULL_WIDTH * widest[labels]
    counted = full & (groups.lengths[labels] < _BURST_LENGTH)
    counted[each[full][np.unique(labels[full], return_index=True)[1]]] = True
    return labels, counted


def _repeats_within(pairs: PairScorer, templates: Templates, groups: Rows) -> Rows:
    """The faces of earlier groups that repeat one shortly before them in their group."""
    order = np.argsort(groups, kind="stable")
    order = order[(groups[order] > 0) & (np.bincount(groups)[groups[order]] > 1)]
    repeats, threshold = [order[:0]], pairs.threshold(_REPEAT_RATE).value
    for first in range(0, len(order), _REPEAT_BLOCK):
        block = order[first : first + _REPEAT_BLOCK]
        prepared = pairs.prepare(templates[block])
        alike = (pairs.between(prepared, prepared) > threshold) & (
            groups[block, None] == groups[block]
        )
        repeats.append(block[np.tril(alike, -1).any(axis=1)])
    return np.concatenate(repeats)
