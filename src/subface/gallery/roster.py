"""The enrolled people at one moment, and the method fitted to them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subface.gallery.store import Store
from subface.pipeline.contracts import Rows, Templates, Threshold
from subface.pipeline.report import Candidate


class Roster:
    """The people as rows: `contracts.Enrolled`. Valid while `Store.changes` stays the same."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.entries = sorted(store.people.values())
        self.counts = np.array([entry.faces for entry in self.entries], np.int64)

    @cached_property
    def centroids(self) -> NDArray[np.float32]:
        return self._store.matrix([entry.centroid for entry in self.entries]).astype(np.float32)

    def sample(self, limit: int | None) -> tuple[Templates, Rows]:
        room = each = int(self.counts.sum())
        if limit is not None and limit < room:
            room, each = limit, max(8, limit // len(self.entries))
        blocks = []
        for entry in self.entries:
            blocks.append(self._store.templates(entry.person, min(each, room))[1])
            room -= len(blocks[-1])
            if room <= 0:
                break
        rows = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        return np.concatenate(blocks), rows


class Index:
    """A fitted matcher that speaks in names."""

    def __init__(self, store: Store) -> None:
        roster = Roster(store)
        self.changes = store.changes
        self._names = [entry.name for entry in roster.entries]
        self._matcher = store.method.fit(roster)
        self._thresholds: dict[tuple[float, bool], Threshold] = {}

    def search(self, templates: Templates, top: int) -> list[tuple[Candidate, ...]]:
        """The best people for each of the templates (n, d), best first."""
        rows, scores = self._matcher.search(templates, min(top, len(self._names)))
        return [
            tuple(Candidate(self._names[row], score) for row, score in zip(*best, strict=True))
            for best in zip(rows.tolist(), scores.tolist(), strict=True)
        ]

    def score(self, templates: Templates, name: str) -> list[float]:
        """The score of each of the templates (n, d) against one person."""
        return [float(s) for s in self._matcher.score(templates, self._names.index(name))]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        """As `Matcher.threshold`, computed once for each of the last few rates."""
        key = (false_alarms, one_person)
        if key not in self._thresholds:
            if len(self._thresholds) >= 32:
                self._thresholds.clear()
            self._thresholds[key] = self._matcher.threshold(false_alarms, one_person=one_person)
        return self._thresholds[key]
