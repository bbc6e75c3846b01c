"""Score templates against the enrolled people, and set the threshold by how those differ."""

from collections.abc import Iterator
from functools import cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import Enrolled, Rows, Scores, Templates, Threshold
from subface.matching.scores import CohortScores
from subface.matching.strangers import Strangers
from subface.matching.vectors import Floats, unit

# The faces that the fit reads: refitting after a change then takes some tens of milliseconds.
_SAMPLE = 512
# In a larger gallery, so many people are scored exactly for each probe.
_SHORTLIST = 64
# Centroids are turned into floats this many at a time, which stay in the cache.
_BLOCK = 256
# Two names whose means differ from strangers' by more standard deviations than this are one
# person, and say nothing about strangers.
_SAME_PERSON = 13.0
# A person's crowding comes from their nearest two others, so that one look-alike does not decide.
_NEIGHBOURS = 2
# In standard deviations of single faces: how widely unrelated people's means scatter, and by how
# much the nearest pass their expected value by luck.
_MEANS_SPREAD, _LUCK = 1.2, 0.6
# How hard to discount each direction in which one person's photos differ, each person's own
# direction when scoring another, and the direction that everybody shares. These gave the best
# rank-1 in benchmarks.accuracy, for vectors of the size given. A shorter one has fewer directions
# to spare, so its weights are lower in proportion.
_WITHIN, _BETWEEN, _SHARED, _FOR_SIZE = 4.0, 0.8, 2.0, 1021
# The threshold leaves out a fifth of the people at a time. From this many on it leaves out a
# third, which changes a large sample little and saves time.
_MANY_PEOPLE = 40


class Discriminant:
    """Scores against each person's mean, with what confuses this gallery taken out.

    It is fitted to a bounded sample, so its cost does not grow with the gallery.
    See `method.Matcher`.
    """

    def __init__(self, pairs: CohortScores, enrolled: Enrolled) -> None:
        self._pairs, self._centroids = pairs, enrolled.centroids
        templates, rows = enrolled.sample(_SAMPLE)
        self._sample = _Sample(pairs, pairs.prepare(templates), rows)
        self._metric = self._sample.metric(np.ones(len(self._sample.means), bool))

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        """People are ranked by cosine, and nobody scores above the person before them.

        The cohort's statistics say how far to trust a cosine. They are too rough to say which of
        two is the better: ranking by them cost up to four points of rank-1.
        """
        probes, people = self._pairs.prepare(templates), len(self._centroids)
        directions = self._pairs.directions(probes)
        if people <= _SAMPLE:
            cosines = directions @ self._pairs.directions(self._everyone).T
            rows = np.argsort(-cosines, axis=1, kind="stable")[:, :top]
            cosines, ends = np.take_along_axis(cosines, rows, axis=1), self._everyone[:, -3:][rows]
        else:
            shortlists = self._shortlists(directions, min(people, max(_SHORTLIST, top)))
            ranked = [self._ranked(*pair, top) for pair in zip(directions, shortlists, strict=True)]
            rows, cosines, ends = map(np.array, zip(*ranked, strict=True))
        return rows, np.minimum.accumulate(self._scores(cosines, probes, ends), axis=1)

    def score(self, templates: Templates, row: int) -> Scores:
        probes, person = self._pairs.prepare(templates), self._people([row])
        cosines = self._pairs.directions(probes) @ self._pairs.directions(person).T
        return self._scores(cosines, probes, person)[:, 0]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        priors, people = self._pairs.priors, 1 if one_person else len(self._centroids)
        usual = self._strangers.rarely_passed(false_alarms, people)
        value = self._pairs.score_of(max(usual, priors.odd_one.rarely_passed(false_alarms)))
        if self._strangers is priors.person:
            basis = "how alike strangers can look in one room, until a second person is enrolled"
        else:
            basis = (
                f"{len(self._sample.faces)} faces of {len(self._sample.means)} enrolled people, "
                "each scored as a stranger to the others"
            )
        return Threshold(value, basis)

    def _shortlists(self, directions: Floats, count: int) -> Rows:
        # Only the length of each person's direction is missing here, and those differ little.
        turned = self._metric.apply(directions)
        rough = np.hstack([turned @ block.T for block in self._blocks()]) / self._lengths
        return np.argpartition(-rough, count - 1, axis=1)[:, :count]

    def _ranked(self, direction: Floats, rows: Rows, top: int) -> tuple[Rows, Floats, Floats]:
        people = self._people(rows)
        cosines = self._pairs.directions(people) @ direction
        best = np.argsort(-cosines, kind="stable")[:top]
        return rows[best], cosines[best], people[best, -3:]

    def _people(self, rows: Rows | list[int] | slice) -> Floats:
        """Prepared rows that score these people, each followed by the person's `crowding`."""
        means = self._pairs.prepare(self._centroids[rows])
        return np.column_stack([self._metric.people(means), self._sample.crowding(means)])

    def _scores(self, cosines: Floats, probes: Floats, people: Floats) -> Scores:
        lowered = cosines - np.clip(cosines, 0, people[..., -1])
        return self._pairs.normalised(lowered, probes[:, None], people[..., :-1])

    @cached_property
    def _everyone(self) -> Floats:
        return self._people(slice(None))

    @cached_property
    def _lengths(self) -> Floats:
        squares = [np.einsum("ij,ij->i", block, block) for block in self._blocks()]
        return np.asarray(np.sqrt(np.concatenate(squares)) + 1e-9)

    def _blocks(self) -> Iterator[Floats]:
        """The centroids' directions as floats, in one buffer that each block overwrites."""
        buffer = np.empty((_BLOCK, self._pairs.size), np.float32)
        for first in range(0, len(self._centroids), _BLOCK):
            block = self._centroids[first : first + _BLOCK, : self._pairs.size]
            buffer[: len(block)] = block
            yield buffer[: len(block)]

    @cached_property
    def _strangers(self) -> Strangers:
        """Refit without the people scored: the fit keeps them apart as it cannot a stranger."""
        pairs, sample, people = self._pairs, self._sample, len(self._sample.means)
        means = sample.pooled
        likeness = pairs.deviations(pairs.between(means, means))
        different = (likeness < _SAME_PERSON) & ~np.eye(people, dtype=bool)
        if not different.any():
            return pairs.priors.person
        folds = np.arange(people) % (5 if people < _MANY_PEOPLE else 3)
        seen = []
        for kept in (folds != fold for fold in range(folds.max() + 1)):
            out = ~kept[sample.people]
            scores = pairs.between(sample.faces[out], sample.metric(kept).people(means[kept]))
            seen.append(scores[different[sample.people[out]][:, kept]])
        scores, count = pairs.deviations(np.concatenate(seen)), int(different.sum()) // 2
        return pairs.priors.person.given(
            scores, count, len(sample.faces), likeness[different].mean()
        )


class _Metric:
    """The inverse of I + B'B, for nuisance directions B of shape (m, d)."""

    def __init__(self, nuisance: Floats) -> None:
        count, size = nuisance.shape
        self._nuisance = nuisance
        # Woodbury's identity turns the problem into the smaller of two.
        if count <= size:
            identity = np.eye(count, dtype=np.float32)
            self._solved = np.linalg.inv(nuisance @ nuisance.T + identity) @ nuisance
        else:
            identity = np.eye(size, dtype=np.float32)
            self._solved = nuisance @ np.linalg.inv(nuisance.T @ nuisance + identity)

    def apply(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - vectors @ self._nuisance.T @ self._solved)

    def people(self, means: Floats) -> Floats:
        """Prepared rows of people's means, turned to the directions that best score them."""
        size = self._nuisance.shape[1]
        turned = means.copy()
        turned[:, :size] = unit(self.apply(means[:, :size]))
        # What a person shares with their kind turns away with the rest.
        turned[:, size] *= np.einsum("ij,ij->i", turned[:, :size], means[:, :size])
        return turned


class _Sample:
    """Prepared rows (m, d) grouped by person, with people numbered in order of appearance."""

    def __init__(self, pairs: CohortScores, faces: Floats, rows: Rows) -> None:
        is_first = np.diff(rows, prepend=-1) != 0
        self._pairs, self.faces, self.people = pairs, faces, np.cumsum(is_first) - 1
        counts = np.bincount(self.people).astype(np.float32)[:, None]
        self.means = np.asarray(
            np.add.reduceat(faces, np.flatnonzero(is_first)) / counts, np.float32
        )

    @cached_property
    def pooled(self) -> Floats:
        """The means as rows that score like centroids."""
        return self._pairs.pooled(self.means)

    def crowding(self, people: Floats) -> Floats:
        """By how much more than chance each person resembles their nearest others, as a cosine.

        That shows a kind which the background lacks, such as one room among photos from all over.
        """
        pairs, others = self._pairs, len(self.means) - 1
        if others < 2 * _NEIGHBOURS:
            return np.zeros(len(people), np.float32)
        likeness = pairs.deviations(pairs.between(people, self.pooled))
        usual = np.median(likeness, axis=1)
        nearest = np.sort(np.where(likeness < _SAME_PERSON, likeness, usual[:, None]), axis=1)
        chance = usual + NormalDist(0, _MEANS_SPREAD).inv_cdf(
            1 - (_NEIGHBOURS + 1) / 2 / (others + 1)
        )
        excess = np.maximum(nearest[:, -_NEIGHBOURS:].mean(axis=1) - chance - _LUCK, 0)
        return np.asarray(excess * pairs.score_of(1), np.float32)

    def metric(self, kept: NDArray[np.bool_]) -> _Metric:
        """The metric learned from the people marked in `kept`."""
        pairs = self._pairs
        faces, means = pairs.directions(self.faces), pairs.directions(self.means)
        repeated = kept & (np.bincount(self.people) > 1)
        within = (faces - means[self.people])[repeated[self.people]]
        between = unit(means[kept])
        shared = between.sum(axis=0, keepdims=True) / np.sqrt(len(between))
        parts = _WITHIN**0.5 * within, _BETWEEN**0.5 * between, _SHARED**0.5 * shared
        return _Metric(np.concatenate(parts, dtype=np.float32) * (pairs.size / _FOR_SIZE) ** 0.5)
