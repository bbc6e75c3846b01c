"""Joining groups of faces, many at a time, until no two are alike enough.

In each round, groups that are each other's best match are joined, and small groups join a much
larger one. A round scores only the groups that have changed or are still waiting for a partner.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import PairScorer, Rows, Scores, Templates
from subface.library.grouping.neighbours import PROBES, Neighbours
from subface.matching.vectors import Floats
from subface.people.naming import TWICE

Flags: TypeAlias = NDArray[np.bool_]
# Given the centroid scores of some groups (rows) with others (columns), says which must stay apart.
Veto: TypeAlias = Callable[["Groups", Scores, Rows, Rows], Flags]

# A group that is this many times larger hardly moves as it grows, so it can take many at once.
_SETTLED = 4
# With this weight, a poor face stands for a group that has no other, and moves no other group.
_SLIGHT = 1e-6
# The two orders of a product round differently.
_ROUNDING = 1e-5
_BLOCK = 4096


class Groups:
    """Groups of faces, numbered from 0. Each keeps its number until it is absorbed.

    `labels` (n,) gives each face's group, and `good` counts a group's faces that are not `poor`.
    Those shape their group, unless they are `repeats`: `sizes` counts them, and `lengths` holds the
    length of the mean of their unit directions.
    In a large collection, a group is scored against its `probes` nearest cells.
    """

    def __init__(
        self,
        pairs: PairScorer,
        templates: Templates,
        photos: Rows,
        labels: Rows,
        poor: Flags,
        repeats: Flags,
        probes: int = PROBES,
    ) -> None:
        self._pairs, self.labels = pairs, labels
        weights = np.where(poor, _SLIGHT, ~repeats)
        self._photos = np.unique(photos, return_inverse=True)[1]
        self.sizes, self.good = np.bincount(labels, weights), np.bincount(labels, ~poor)
        self.lengths = np.empty(len(self.sizes))
        self._sums = np.zeros((len(self.sizes), pairs.prepare(templates[:1]).shape[1]), np.float32)
        for faces in _blocks(np.arange(len(labels))):
            self._add(labels[faces], pairs.prepare(templates[faces]), weights[faces])
        self._centroids = np.empty_like(self._sums)
        self._neighbours = Neighbours(pairs, self._centroids, probes)
        self._describe(np.arange(len(self.sizes)))

    def join_all(
        self, asking: Rows, false_alarms: Callable[[int], float], veto: Veto | None = None
    ) -> Rows:
        """Join groups, starting from those that are `asking`, and return the new `labels`.

        Two centroids must pass the threshold for `false_alarms`, given the number of groups.
        """
        best, partners = np.full(len(self.sizes), -np.inf), np.arange(len(self.sizes))
        rate = false_alarms(len(self.sizes))
        while len(asking):
            best[asking] = -np.inf
            for rows, columns in self._neighbours.blocks(asking, np.flatnonzero(self.sizes)):
                scores = self._scores(rows, columns, rate, veto)
                places = scores.argmax(axis=1)
                found = scores[np.arange(len(rows)), places]
                better = found > best[rows]
                best[rows[better]], partners[rows[better]] = found[better], columns[places[better]]
            hosts = self._join(self._joins(best, partners, self._threshold(rate)))
            best[self.sizes == 0] = -np.inf
            rate = false_alarms(int(np.count_nonzero(self.sizes)))
            waiting = np.flatnonzero(best > self._threshold(rate))
            asking = np.union1d(hosts, waiting) if len(hosts) else hosts
        return self.labels

    def _scores(self, rows: Rows, columns: Rows, rate: float, veto: Veto | None) -> Scores:
        """The centroids' scores, or minus infinity for groups that must stay apart."""
        scores = self._pairs.between(self._centroids[rows], self._centroids[columns])
        if veto is not None:
            scores[veto(self, scores, rows, columns)] = -np.inf
        # Each photo that two groups share is evidence of two people, which their likeness must
        # outweigh. A mirror or a collage does, and twins who are often seen together do not.
        shared = (self._shown_in[rows] @ self._shown_in[columns].T).tocoo()
        row, column = shared.row, shared.col
        counts, places = np.unique(shared.data, return_inverse=True)
        needed = np.array([self._threshold(rate * (1 / TWICE) ** int(count)) for count in counts])
        apart = (scores[row, column] <= needed[places]) | (rows[row] == columns[column])
        scores[row[apart], column[apart]] = -np.inf
        return scores

    def _threshold(self, rate: float) -> float:
        return self._pairs.threshold(rate).value

    def _joins(self, best: Scores, partners: Rows, least: float) -> dict[int, int]:
        """The host of each group that is absorbed in this round.

        Of two guests that share a photo, the second waits to be scored against both.
        """
        guests = np.flatnonzero(best > least)
        guests = guests[np.argsort(-best[guests], kind="stable")]
        hosts = partners[guests]
        mutual = best[guests] >= best[hosts] - _ROUNDING
        ready = mutual | (self.sizes[hosts] >= _SETTLED * self.sizes[guests])
        joins: dict[int, int] = {}
        brought: dict[int, set[int]] = {}
        starts, shown_in = self._shown_in.indptr, self._shown_in.indices
        for guest, host in zip(guests[ready].tolist(), hosts[ready].tolist(), strict=True):
            if guest in brought or host in joins:
                continue
            photos = shown_in[starts[guest] : starts[guest + 1]].tolist()
            if brought.setdefault(host, set()).isdisjoint(photos):
                brought[host].update(photos)
                joins[guest] = host
        return joins

    def _join(self, joins: dict[int, int]) -> Rows:
        """Put each group into its host, and return the hosts."""
        renumbered = np.arange(len(self.sizes))
        guests = np.array(list(joins), np.intp)
        renumbered[guests] = list(joins.values())
        for block in _blocks(guests):
            self._add(renumbered[block], self._sums[block], np.ones(len(block)))
        self.labels = renumbered[self.labels]
        self.sizes = np.bincount(renumbered, self.sizes, len(renumbered))
        self.good = np.bincount(renumbered, self.good, len(renumbered))
        hosts = np.unique(renumbered[guests])
        self._describe(hosts)
        return hosts

    def _add(self, groups: Rows, rows: Floats, weights: Scores) -> None:
        """`np.add.at`, but many times as quick."""
        distinct, places = np.unique(groups, return_inverse=True)
        members = _sparse(weights.astype(np.float32), places, np.arange(len(groups)))
        self._sums[distinct] += members @ rows

    def _describe(self, groups: Rows) -> None:
        """Work out what scoring needs for groups that are new or have grown."""
        for block in _blocks(groups):
            means = np.divide(self._sums[block], self.sizes[block, None], dtype=np.float32)
            self._centroids[block] = self._pairs.pooled(means)
            self.lengths[block] = np.linalg.norm(self._pairs.directions(means), axis=1)
        self._neighbours.moved(groups)
        shape = len(self.sizes), self._photos.max() + 1
        shown_in = _sparse(np.ones(len(self.labels), bool), self.labels, self._photos, shape)
        self._shown_in = shown_in.astype(np.int32)


def _sparse(
    values: NDArray[Any], rows: Rows, columns: Rows, shape: tuple[int, int] | None = None
) -> Any:
    from scipy import sparse  # most commands group nothing, and it is slow to import

    return sparse.csr_array((values, (rows, columns)), shape=shape)


def _blocks(rows: Rows) -> list[Rows]:
    return [rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK)]
