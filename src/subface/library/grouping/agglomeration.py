"""Joining groups of faces, many at a time, until no two pass a rule.

In each round, groups that are each other's best match are joined, and small groups join a much
larger one. A round scores only the groups that have changed or are still waiting for a partner.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from subface.faces.method import PairScorer, Rows, Scores, Templates
from subface.library.grouping.neighbours import PROBES, Neighbours
from subface.matching.vectors import Floats

Flags: TypeAlias = NDArray[np.bool_]
# Given the centroid scores of some groups (rows) with others (columns), returns how good each
# join would be, or minus infinity to forbid it.
Rule: TypeAlias = Callable[["Groups", Scores, Rows, Rows], Scores]

# A group that is this many times larger hardly moves as it grows, so it can take many at once.
_SETTLED = 4
# The two orders of a product round differently.
_ROUNDING = 1e-5
_BLOCK = 4096


class Groups:
    """Groups of faces, numbered from 0. Each keeps its number until it is absorbed.

    `labels` (n,) gives each face's group. Only faces that are `counted` (n,) shape their group:
    `sizes` counts those, and `lengths` holds the length of the mean of their unit directions.
    In a large collection, a group is scored against its `probes` nearest cells.
    """

    def __init__(
        self,
        pairs: PairScorer,
        templates: Templates,
        photos: Rows,
        labels: Rows,
        counted: Flags,
        probes: int = PROBES,
    ) -> None:
        self._pairs, self.labels, self._counted = pairs, labels, counted
        self._photos = np.unique(photos, return_inverse=True)[1]
        self.sizes = np.bincount(labels[counted])
        self.lengths = np.empty(len(self.sizes))
        self._sums = np.zeros((len(self.sizes), pairs.prepare(templates[:1]).shape[1]), np.float32)
        for faces in _blocks(np.flatnonzero(counted)):
            self._add(labels[faces], pairs.prepare(templates[faces]))
        self._centroids = np.empty_like(self._sums)
        self._neighbours = Neighbours(pairs, self._centroids, probes)
        self._describe(np.arange(len(self.sizes)))

    def join_all(self, asking: Rows, rule: Rule, threshold: Callable[[int], float]) -> Rows:
        """Join groups while the rule gives more than `threshold(groups)`; return the new `labels`.

        The search starts from the groups that are `asking`. Two faces of one photo stay apart.
        """
        best, partners = np.full(len(self.sizes), -np.inf), np.arange(len(self.sizes))
        least = threshold(len(self.sizes))
        while len(asking):
            best[asking] = -np.inf
            self._search(asking, rule, best, partners)
            hosts = self._join(self._joins(best, partners, least))
            best[self.sizes == 0] = -np.inf
            least = threshold(int(np.count_nonzero(self.sizes)))
            asking = np.union1d(hosts, np.flatnonzero(best > least)) if len(hosts) else hosts
        return self.labels

    def _search(self, asking: Rows, rule: Rule, best: Scores, partners: Rows) -> None:
        for rows, columns in self._neighbours.blocks(asking, np.flatnonzero(self.sizes)):
            scores = self._pairs.between(self._centroids[rows], self._centroids[columns])
            scores = rule(self, scores, rows, columns)
            # Sharing a photo also keeps each group from itself.
            scores[(self._shown_in[rows] @ self._shown_in[columns].T).nonzero()] = -np.inf
            places = scores.argmax(axis=1)
            found = scores[np.arange(len(rows)), places]
            better = found > best[rows]
            best[rows[better]], partners[rows[better]] = found[better], columns[places[better]]

    def _joins(self, best: Scores, partners: Rows, least: float) -> dict[int, int]:
        """The host of each group that is absorbed in this round."""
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
            self._add(renumbered[block], self._sums[block])
        self.labels = renumbered[self.labels]
        self.sizes = np.bincount(self.labels[self._counted], minlength=len(self.sizes))
        hosts = np.unique(renumbered[guests])
        self._describe(hosts)
        return hosts

    def _add(self, groups: Rows, rows: Floats) -> None:
        """`np.add.at`, but many times as quick."""
        distinct, places = np.unique(groups, return_inverse=True)
        ones = np.ones(len(groups), np.float32)
        self._sums[distinct] += sparse.csr_array((ones, (places, np.arange(len(groups))))) @ rows

    def _describe(self, groups: Rows) -> None:
        """Work out what scoring needs for groups that are new or have grown."""
        for block in _blocks(groups):
            means = np.divide(self._sums[block], self.sizes[block, None], dtype=np.float32)
            self._centroids[block] = self._pairs.pooled(means)
            self.lengths[block] = np.linalg.norm(self._pairs.directions(means), axis=1)
        self._neighbours.moved(groups)
        self._shown_in = sparse.csr_array(
            (np.ones(len(self.labels), bool), (self.labels, self._photos)),
            shape=(len(self.sizes), self._photos.max() + 1),
        )


def _blocks(rows: Rows) -> list[Rows]:
    return [rows[first : first + _BLOCK] for first in range(0, len(rows), _BLOCK)]
