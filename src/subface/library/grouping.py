"""Grouping faces by person with no labels: average linkage, in bounded memory."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from sklearn.cluster import AgglomerativeClustering

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import PairScorer, Rows, Scores, Templates
from subface.matching.strangers import Strangers

# Linkage holds a table of every pair, so more groups than this are first split into parts.
MOST_AT_ONCE = 3000
_NEIGHBOURS = 10
_DELEGATES = 8
_BLOCK = 2048
# Beyond this many groups the thresholds rise: each has more strangers to be mistaken for.
_CROWD = 1000
_STRANGERS_PASSING = 0.001
_SHARE_OF_BEST = 0.4
_PRIOR_PAIRS = 200
# Outweighs any number of good scores in a mean.
_NEVER = -1e12


def group_faces(
    pairs: PairScorer,
    templates: Templates,
    photos: Rows,
    *,
    known: Rows | None = None,
    fresh: NDArray[np.bool_] | None = None,
) -> list[Rows]:
    """The rows of each person among templates (n, d), the largest group first.

    Faces with the same number in `photos` (n,) are never put together.
    """
    groups = list(np.arange(len(templates))[:, None])
    if known is not None:
        groups = [np.flatnonzero(known == one) for one in np.unique(known[known > 0])]
        groups += list(np.flatnonzero(known == 0)[:, None])
    best = None
    while (count := len(groups)) > 1:
        scores, neighbours = _nearest(pairs, groups, templates)
        if best is None:
            best = np.empty(len(templates))
            best[np.concatenate(groups)] = np.repeat(scores.max(axis=1), list(map(len, groups)))
        thresholds = _thresholds(pairs, templates, best, count)
        parts = _parts(groups, scores, neighbours, thresholds.min())
        groups = [
            one for part in parts for one in _linked(pairs, part, templates, photos, thresholds)
        ]
        # Another round joins what fell into different parts, or met the thresholds of a crowd.
        if count <= min(_CROWD, MOST_AT_ONCE) or len(groups) > 0.9 * count:
            break
    return sorted(groups, key=lambda group: (-len(group), group[0]))


def _thresholds(pairs: PairScorer, templates: Templates, best: Scores, groups: int) -> Scores:
    """The mean score that each face asks of a group, given its `best` score with any face.

    The threshold of `compare` allows for one camera in one room, and would split people whose
    photos are from all over. So it comes down as far as this collection's strangers permit, but
    not for a face with a much better match, whose look-alikes may share its room.
    """
    rarer = min(1, _CROWD / groups)
    cautious = pairs.threshold(DEFAULT_FALSE_ALARMS * rarer).value
    sample = templates[:: -(-len(templates) // _CROWD)]
    scores = pairs.scores(sample, sample)[np.triu_indices(len(sample), 1)]
    # The lower half is strangers, or else it is high and the cautious threshold stands.
    low, middle = np.quantile(scores, [0.16, 0.5])
    seen = Strangers(middle, middle - low).rarely_passed(_STRANGERS_PASSING * rarer)
    trust = len(scores) / (len(scores) + _PRIOR_PAIRS)
    least = cautious - trust * max(cautious - seen, 0)
    return np.asarray(np.clip(_SHARE_OF_BEST * best, least, cautious))


def _linked(
    pairs: PairScorer, groups: list[Rows], templates: Templates, photos: Rows, thresholds: Scores
) -> list[Rows]:
    """Join groups for as long as their mean score passes their faces' mean threshold."""
    if len(groups) == 1:
        return groups
    asked = np.array([thresholds[group].mean() for group in groups])
    margins = np.empty((len(groups), len(groups)))
    for rows, columns, block in _blocks(pairs, groups, templates):
        margins[rows, columns] = block - (asked[rows, None] + asked[columns]) / 2
    sharing: dict[int, list[int]] = {}
    for number, group in enumerate(groups):
        for photo in photos[group].tolist():
            sharing.setdefault(photo, []).append(number)
    for numbers in sharing.values():
        margins[np.ix_(numbers, numbers)] = _NEVER
    limit = max(margins.max(), 0) + 1  # keeps the distances positive
    linkage = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=limit
    )
    labels = linkage.fit_predict(np.subtract(limit, margins, out=margins))
    members = (np.flatnonzero(labels == label) for label in range(linkage.n_clusters_))
    return [np.sort(np.concatenate([groups[n] for n in numbers])) for numbers in members]


def _parts(groups: list[Rows], scores: Scores, neighbours: Rows, least: float) -> list[list[Rows]]:
    """Sets of at most `MOST_AT_ONCE` groups that keep the closest neighbours together."""
    if len(groups) <= MOST_AT_ONCE:
        return [groups]
    sets = DisjointSet(range(len(groups)))
    for place in np.argsort(-scores, axis=None)[: np.count_nonzero(scores > least)].tolist():
        one, other = place // _NEIGHBOURS, int(neighbours.flat[place])
        if sets.subset_size(one) + sets.subset_size(other) <= MOST_AT_ONCE:
            sets.merge(one, other)
    return [[groups[number] for number in sorted(part)] for part in sets.subsets()]


def _nearest(pairs: PairScorer, groups: list[Rows], templates: Templates) -> tuple[Scores, Rows]:
    """The scores and numbers of each group's nearest groups: two (n, `_NEIGHBOURS`) arrays."""
    scores = np.full((len(groups), _NEIGHBOURS), -np.inf)
    neighbours = np.zeros(scores.shape, np.intp)
    for rows, columns, block in _blocks(pairs, groups, templates):
        if rows == columns:
            np.fill_diagonal(block, -np.inf)
        rivals = np.hstack([scores[rows], block])
        best = np.argpartition(rivals, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
        earlier = np.take_along_axis(neighbours[rows], np.minimum(best, _NEIGHBOURS - 1), axis=1)
        neighbours[rows] = np.where(best < _NEIGHBOURS, earlier, best - _NEIGHBOURS + columns.start)
        scores[rows] = np.take_along_axis(rivals, best, axis=1)
    return scores, neighbours


def _blocks(
    pairs: PairScorer, groups: list[Rows], templates: Templates
) -> Iterator[tuple[slice, slice, Scores]]:
    """The table of mean scores between groups, each stood for by a few of its faces."""
    delegates = [group[:: -(-len(group) // _DELEGATES)] for group in groups]
    counts = np.array([len(rows) for rows in delegates])
    length = _BLOCK // counts.max()
    spans = [slice(first, first + length) for first in range(0, len(groups), length)]
    for rows, columns in product(spans, spans):
        block = pairs.scores(*(templates[np.concatenate(delegates[s])] for s in (rows, columns)))
        yield rows, columns, _means(_means(block, counts[rows]).T, counts[columns]).T


def _means(scores: Scores, counts: NDArray[np.int_]) -> Scores:
    """The mean of each run of `counts` rows."""
    if len(counts) == len(scores):
        return scores
    return np.asarray(np.add.reduceat(scores, np.cumsum(counts) - counts) / counts[:, None])
