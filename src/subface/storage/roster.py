"""The enrolled people in an order of their own, and the method fitted to them."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from subface.faces.method import Method, Rows, Templates, Threshold
from subface.faces.results import Candidate
from subface.faces.sampling import take_sample

# Past this many changes between two fits, filling a new matrix beats moving its rows for each.
_MOST_MOVES = 8
# A server's clients may each ask for a rate of their own, so only this many thresholds are kept.
_MOST_THRESHOLDS = 32


class Entry(NamedTuple):
    """A person's current row. Entries sort by content, so the order of enrolment leaves no mark."""

    sort_key: bytes
    name: str
    person: int
    revision: int
    faces: int
    centroid: bytes


class Roster:
    """The people as rows, kept in order as they come and go: `method.Enrolled`.

    `templates(person, limit)` reads that many of a person's templates, by smallest face hash.
    """

    def __init__(
        self,
        entries: Iterable[Entry],
        dtype: np.dtype[Any],
        templates: Callable[[int, int], Templates],
    ) -> None:
        self.entries = sorted(entries)
        self.counts = np.array([entry.faces for entry in self.entries], np.int64)
        self._dtype, self._templates = dtype.newbyteorder("<"), templates
        self._matrix: Templates | None = None
        self._moves = 0

    @property
    def centroids(self) -> Templates:
        """A view that the next `add` or `drop` overwrites."""
        people = len(self.entries)
        if self._matrix is None:
            width, room = len(self._centroid(self.entries[0])), people // 8 + 2  # to grow into
            spare = bytes(room * width * self._dtype.itemsize)
            data = bytearray().join([*(entry.centroid for entry in self.entries), spare])
            self._matrix = np.frombuffer(data, self._dtype).reshape(people + room, width)
        self._moves = 0
        return self._matrix[:people]

    def sample(self, limit: int | None) -> tuple[Templates, Rows]:
        return take_sample(
            self.counts, limit, lambda row, count: self._templates(self.entries[row].person, count)
        )

    def row(self, entry: Entry) -> int:
        """Where this person is, or would go."""
        return bisect_left(self.entries, entry)

    def add(self, entry: Entry) -> None:
        """Put a person in their place."""
        row = self.row(entry)
        self._move(row, row + 1)
        if self._matrix is not None:
            self._matrix[row] = self._centroid(entry)
        self.entries.insert(row, entry)
        self.counts = np.insert(self.counts, row, entry.faces)

    def drop(self, entry: Entry) -> None:
        """Take a person out."""
        row = self.row(entry)
        self._move(row + 1, row)
        del self.entries[row]
        self.counts = np.delete(self.counts, row)
        if self._matrix is not None:
            self._matrix[len(self.entries)] = 0

    def _centroid(self, entry: Entry) -> Templates:
        return np.frombuffer(entry.centroid, self._dtype)

    def _move(self, source: int, target: int) -> None:
        """Move the rows from `source` on to `target`, or give the matrix up."""
        self._moves += 1
        people = len(self.entries)
        if self._matrix is None or self._moves > _MOST_MOVES or people in (0, len(self._matrix)):
            self._matrix = None
            return
        # NumPy moves overlapping memory without a copy only in one dimension.
        flat, width = self._matrix.reshape(-1), self._matrix.shape[1]
        moved = flat[source * width : people * width]
        flat[target * width : target * width + len(moved)] = moved


class FittedMethod:
    """A fitted matcher that speaks in names. It holds until its roster changes."""

    def __init__(self, method: Method, roster: Roster, people: Mapping[str, Entry]) -> None:
        self._roster, self._people = roster, people
        self._matcher = method.fit(roster)
        self._thresholds: dict[tuple[float, bool], Threshold] = {}

    def search(self, templates: Templates, top: int) -> list[tuple[Candidate, ...]]:
        """The best people for each of the templates (n, d), best first."""
        entries = self._roster.entries
        rows, scores = self._matcher.search(templates, min(top, len(entries)))
        return [
            tuple(Candidate(entries[row].name, score) for row, score in zip(*best, strict=True))
            for best in zip(rows.tolist(), scores.tolist(), strict=True)
        ]

    def score(self, templates: Templates, name: str) -> list[float]:
        """The score of each of the templates (n, d) against one person."""
        row = self._roster.row(self._people[name])
        return [float(score) for score in self._matcher.score(templates, row)]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        """As `Matcher.threshold`, computed once for each of the last few rates."""
        key = (false_alarms, one_person)
        if key not in self._thresholds:
            if len(self._thresholds) >= _MOST_THRESHOLDS:
                self._thresholds.clear()
            self._thresholds[key] = self._matcher.threshold(false_alarms, one_person=one_person)
        return self._thresholds[key]
