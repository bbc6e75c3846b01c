"""Grouping faces by person with no labels: average linkage, in bounded memory."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from sklearn.cluster import AgglomerativeClustering

from subface.pipeline.contracts import Rows, Scores, Templates
from subface.pipeline.match import pair_scores, pair_threshold

# Linkage holds a table of every pair, so more groups than this are first split into parts.
MOST_AT_ONCE = 3000
_NEIGHBOURS = 10
_DELEGATES = 8
_BLOCK = 2048
_STRANGERS = 0.1
# Outweighs any number of good scores in a mean.
_NEVER = -1e12


def group_faces(templates: Templates, photos: Rows) -> list[Rows]:
    """The rows of each person among default templates (n, d), the largest group first.

    Faces with the same number in `photos` (n,) are never put together.
    """
    groups = list(np.arange(len(templates))[:, None])
    groups = _merged(groups, templates, photos)
    alone = [group for group in groups if len(group) == 1]
    groups = _merged([group for group in groups if len(group) > 1], templates, photos) + alone
    return sorted(groups, key=lambda group: (-len(group), group[0]))


def _merged(groups: list[Rows], templates: Templates, photos: Rows) -> list[Rows]:
    """Join groups for as long as the mean score between them passes the threshold."""
    if len(groups) < 2:
        return groups
    # The more there are, the more strangers each could be mistaken for.
    threshold = pair_threshold(_STRANGERS / len(groups)).value
    merged: list[Rows] = []
    for part in _parts(groups, templates, threshold):
        labels = _linked(part, templates, photos, threshold) if len(part) > 1 else np.zeros(1, int)
        for label in range(labels.max() + 1):
            merged.append(
                np.sort(np.concatenate([part[i] for i in np.flatnonzero(labels == label)]))
            )
    return merged


def _linked(groups: list[Rows], templates: Templates, photos: Rows, threshold: float) -> Rows:
    """A label for each of the groups."""
    scores = np.empty((len(groups), len(groups)))
    for rows, columns, block in _blocks(groups, templates):
        scores[rows, columns] = block
    sharing: dict[int, list[int]] = {}
    for number, group in enumerate(groups):
        for photo in photos[group].tolist():
            sharing.setdefault(photo, []).append(number)
    for numbers in sharing.values():
        scores[np.ix_(numbers, numbers)] = _NEVER
    highest = max(scores.max(), threshold) + 1
    linkage = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=highest - threshold
    )
    return np.asarray(linkage.fit_predict(np.subtract(highest, scores, out=scores)), np.intp)


def _parts(groups: list[Rows], templates: Templates, threshold: float) -> list[list[Rows]]:
    """Sets of at most `MOST_AT_ONCE` groups that keep the closest neighbours together."""
    if len(groups) <= MOST_AT_ONCE:
        return [groups]
    scores, neighbours = _nearest(groups, templates)
    sets = DisjointSet(range(len(groups)))
    for place in np.argsort(-scores, axis=None)[: np.count_nonzero(scores > threshold)].tolist():
        one, other = place // _NEIGHBOURS, int(neighbours.flat[place])
        if sets.subset_size(one) + sets.subset_size(other) <= MOST_AT_ONCE:
            sets.merge(one, other)
    return [[groups[number] for number in sorted(part)] for part in sets.subsets()]


def _nearest(groups: list[Rows], templates: Templates) -> tuple[Scores, Rows]:
    """The scores and numbers of each group's nearest groups: two (n, `_NEIGHBOURS`) arrays."""
    scores = np.full((len(groups), _NEIGHBOURS), -np.inf)
    neighbours = np.zeros(scores.shape, np.intp)
    for rows, columns, block in _blocks(groups, templates):
        rivals = np.hstack([scores[rows], block])
        best = np.argpartition(rivals, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
        earlier = np.take_along_axis(neighbours[rows], np.minimum(best, _NEIGHBOURS - 1), axis=1)
        neighbours[rows] = np.where(best < _NEIGHBOURS, earlier, best - _NEIGHBOURS + columns.start)
        scores[rows] = np.take_along_axis(rivals, best, axis=1)
    return scores, neighbours


def _blocks(groups: list[Rows], templates: Templates) -> Iterator[tuple[slice, slice, Scores]]:
    """The table of mean scores between groups, each stood for by a few of its faces."""
    delegates = [group[:: -(-len(group) // _DELEGATES)] for group in groups]
    counts = np.array([len(rows) for rows in delegates])
    length = _BLOCK // counts.max()
    spans = [slice(first, first + length) for first in range(0, len(groups), length)]
    for rows, columns in product(spans, spans):
        block = pair_scores(*(templates[np.concatenate(delegates[s])] for s in (rows, columns)))
        yield rows, columns, _means(_means(block, counts[rows]).T, counts[columns]).T


def _means(scores: Scores, counts: NDArray[np.int_]) -> Scores:
    """The mean of each run of `counts` rows."""
    if len(counts) == len(scores):
        return scores
    return np.asarray(np.add.reduceat(scores, np.cumsum(counts) - counts) / counts[:, None])
