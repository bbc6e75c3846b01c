"""Score templates against the enrolled people.

A score is a cosine, lowered for faces of a kind whose members resemble each other by chance.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import Enrolled, PairScorer, Rows, Scores, Templates, Threshold
from subface.matching.strangers import AGAINST_A_PERSON, AGAINST_A_PHOTO, Strangers
from subface.matching.vectors import Floats, unit

_SAMPLE = 512
_SHORTLIST = 64
# Two names whose means score above this are one person, and say nothing about strangers.
_SAME_PERSON = 0.5
# How hard to discount each direction in which one person's photos differ, each person's own
# direction when scoring another, and the direction that everybody shares.
_WITHIN, _BETWEEN, _SHARED = 4.0, 0.8, 2.0
# Strangers' head vectors scatter this many times as widely as their face vectors.
_HEAD_SPREAD = 4.5


class Cosines(PairScorer):
    """A `PairScorer` for templates whose first numbers have these variances among all people."""

    def __init__(self, variances: Floats) -> None:
        self._variances = variances

    def prepare(self, templates: Templates) -> Floats:
        return unit(templates)

    def between(self, first: Floats, second: Floats) -> Scores:
        doubt = np.maximum(self._doubt(first)[:, None], self._doubt(second))
        return _discounted(self._levelled(first) @ self._levelled(second).T, doubt)

    def threshold(self, false_alarms: float) -> Threshold:
        basis = "a cautious prior, for photos from one camera in one room"
        return Threshold(AGAINST_A_PHOTO.rarely_passed(false_alarms), basis)

    def against(self, probes: Floats, directions: Floats) -> Scores:
        """Scores of unit probes against unit directions, with the doubt of the probes alone."""
        cosines = self._levelled(probes) @ self._levelled(directions).T
        return _discounted(cosines, self._doubt(probes)[:, None])

    def _levelled(self, vectors: Floats) -> Floats:
        """Shrink unit vectors by the root of how widely their cosines with random people scatter.

        A group that is rare among the training faces lies far out along a few axes, so its members
        resemble each other more than chance. Unlevelled, they would draw most of the false alarms.
        """
        variances = self._variances
        squares = np.square(vectors[:, : len(variances)]) + np.float32(1e-12)
        scatter = squares @ variances / squares.sum(axis=1) / (variances @ variances)
        return np.asarray(vectors / scatter[:, None] ** np.float32(0.25))

    def _doubt(self, vectors: Floats) -> Floats:
        """About one for a face, and up to `_HEAD_SPREAD` where only the head could be measured."""
        head = np.square(vectors[:, len(self._variances) :]).sum(axis=1)
        return np.asarray(np.maximum(np.hypot(1 - head, _HEAD_SPREAD * head), 1), np.float32)


class Discriminant:
    """Scores against each person's mean, with what confuses this gallery taken out.

    It is fitted to a bounded sample, so its cost does not grow with the gallery.
    See `method.Matcher`.
    """

    def __init__(self, pairs: Cosines, enrolled: Enrolled) -> None:
        self._pairs = pairs
        self._centroids = enrolled.centroids
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._centroids, self._centroids)) + 1e-9
        templates, rows = enrolled.sample(_SAMPLE)
        self._sample = _Sample(unit(templates), rows)
        self._metric = self._sample.metric(np.ones(len(self._sample.means), bool))

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        probes, people = unit(templates), len(self._centroids)
        if people <= _SAMPLE:
            rows = np.broadcast_to(np.arange(people), (len(probes), people))
            scores = self._pairs.against(probes, self._everyone)
        else:
            # Only the length of each person's direction is missing here, and those differ little.
            rough = self._metric.apply(probes) @ self._centroids.T / self._lengths
            count = min(people, max(_SHORTLIST, top))
            rows = np.argpartition(-rough, count - 1, axis=1)[:, :count]
            pairs = zip(probes[:, None], rows, strict=True)
            scores = np.vstack(
                [self._pairs.against(probe, self._directions(own)) for probe, own in pairs]
            )
        best = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return np.take_along_axis(rows, best, axis=1), np.take_along_axis(scores, best, axis=1)

    def score(self, templates: Templates, row: int) -> Scores:
        return self._pairs.against(unit(templates), self._directions(np.array([row])))[:, 0]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        people = len(self._centroids)
        value = self._strangers.rarely_passed(false_alarms, 1 if one_person else people)
        if self._strangers is AGAINST_A_PERSON:
            return Threshold(value, "a cautious prior, until a second person is enrolled")
        basis = (
            f"{len(self._sample.faces)} faces of {len(self._sample.means)} enrolled people, "
            "each scored as a stranger to the others, and a cautious prior"
        )
        return Threshold(value, basis)

    def _directions(self, rows: Rows) -> Floats:
        return self._metric.directions(self._centroids[rows])

    @cached_property
    def _everyone(self) -> Floats:
        return self._metric.directions(self._centroids)

    @cached_property
    def _strangers(self) -> Strangers:
        """Refit without the people scored: the fit keeps them apart as it cannot a stranger."""
        sample, people = self._sample, len(self._sample.means)
        likeness = self._pairs.scores(sample.means, sample.means)
        different = (likeness < _SAME_PERSON) & ~np.eye(people, dtype=bool)
        if not different.any():
            return AGAINST_A_PERSON
        # Leaving out a third of a large sample changes it little, and saves time.
        folds = np.arange(people) % (5 if people < 40 else 3)
        seen = []
        for kept in (folds != fold for fold in range(folds.max() + 1)):
            out = ~kept[sample.people]
            scores = self._pairs.against(
                sample.faces[out], sample.metric(kept).directions(sample.means[kept])
            )
            seen.append(scores[different[sample.people[out]][:, kept]])
        pairs = int(different.sum()) // 2
        return AGAINST_A_PERSON.given(np.concatenate(seen), pairs, likeness[different].mean())


class _Metric:
    """The inverse of I + B'B, for nuisance directions B of shape (m, d), by Woodbury's identity."""

    def __init__(self, nuisance: Floats) -> None:
        self._nuisance = nuisance
        gram = nuisance @ nuisance.T
        self._inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32))

    def apply(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - vectors @ self._nuisance.T @ self._inverse @ self._nuisance)

    def directions(self, means: Floats) -> Floats:
        """What a probe is multiplied by to score each of these people."""
        return unit(self.apply(means))


class _Sample:
    """Unit templates (m, d) grouped by person, with people numbered in order of appearance."""

    def __init__(self, faces: Floats, rows: Rows) -> None:
        is_first = np.diff(rows, prepend=-1) != 0
        self.faces, self.people = faces, np.cumsum(is_first) - 1
        counts = np.bincount(self.people).astype(np.float32)[:, None]
        self.means = np.add.reduceat(faces, np.flatnonzero(is_first)) / counts

    def metric(self, kept: NDArray[np.bool_]) -> _Metric:
        """The metric learned from the people marked in `kept`."""
        repeated = kept & (np.bincount(self.people) > 1)
        within = (self.faces - self.means[self.people])[repeated[self.people]]
        between = unit(self.means[kept])
        shared = between.sum(axis=0, keepdims=True) / np.sqrt(len(between))
        parts = _WITHIN**0.5 * within, _BETWEEN**0.5 * between, _SHARED**0.5 * shared
        return _Metric(np.concatenate(parts, dtype=np.float32))


def _discounted(cosines: Floats, doubt: Floats) -> Scores:
    """Divide by the doubt, which fades as two templates become the same."""
    sines = np.sqrt(np.maximum(1 - np.square(cosines), 0))
    return np.asarray(cosines / (1 + (doubt - 1) * sines), np.float64)
