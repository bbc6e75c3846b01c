"""Score templates against the enrolled people, and set the threshold by how those differ.

A name must pass two bars. One is for strangers at large, and is estimated from how the enrolled
people score against each other. The other is for strangers who are close to that one person: a
relative, or someone whom the same camera took. They reach a share of the person's own score, so
this bar is higher for a good face than for a poor one, and for a person whose photos are very
alike. A gallery has one threshold, so each score is moved by as much as its own bar differs.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Enrolled, Rows, Scores, Templates, Threshold
from subface.matching.metric import Metric
from subface.matching.scores import CohortScores
from subface.matching.strangers import ORDINARY, Strangers, trust_in
from subface.matching.vectors import Floats, means_by_person, unit

# The faces that the fit reads: refitting after a change then takes some tens of milliseconds.
_SAMPLE = 512
# In a larger gallery, so many people are scored exactly for each probe.
_SHORTLIST = 64
# Centroids are turned into floats this many at a time, which stay in the cache.
_BLOCK = 256
# The people are left out of the fit in so many turns, to be scored as strangers.
_FOLDS = 3


class Discriminant:
    """Scores against each person's mean, with what confuses this gallery taken out.

    It is fitted to a bounded sample, so its cost does not grow with the gallery. Faces that look
    misfiled are left out. See `method.Matcher`.
    """

    def __init__(self, pairs: CohortScores, enrolled: Enrolled) -> None:
        self._pairs, self._centroids = pairs, enrolled.centroids
        templates, people = enrolled.sample(_SAMPLE)
        sound = pairs.misfiled(templates, people) < 0
        # Among more faces than the sample holds of a person, a wrong one hardly moves their mean.
        whole = np.bincount(people) == enrolled.counts[: people[-1] + 1]
        self._mended = {
            row: pairs.centroid(templates[sound & (people == row)])
            for row in np.unique(people[~sound & whole[people]]).tolist()
        }
        self._sample = _Sample(pairs, pairs.prepare(templates[sound]), people[sound])
        self._metric = self._sample.metric(np.ones(len(self._sample.means), bool))
        left_out = np.bincount(people[~sound], minlength=len(enrolled.counts))
        self._own_cosines = self._sample.own_cosines(enrolled.counts - left_out)

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        """People are ranked by cosine, and nobody scores above the person before them.

        The cohort's statistics say how far to trust a cosine. They are too rough to say which of
        two is the better: ranking by them cost up to four points of rank-1.
        """
        probes, size = self._pairs.prepare(templates), self._pairs.size
        directions, people = self._pairs.directions(probes), len(self._centroids)
        if people <= _SAMPLE:
            cosines = directions @ self._pairs.directions(self._first_people).T
            rows = np.argsort(-cosines, axis=1, kind="stable")[:, :top]
            cosines = np.take_along_axis(cosines, rows, axis=1)
            ends = self._first_people[rows, size:]
        else:
            shortlists = self._shortlists(directions, min(people, max(_SHORTLIST, top)))
            ranked = [self._ranked(*pair, top) for pair in zip(directions, shortlists, strict=True)]
            rows, cosines, ends = map(np.array, zip(*ranked, strict=True))
        return rows, np.minimum.accumulate(self._scores(cosines, templates, probes, ends), axis=1)

    def score(self, templates: Templates, row: int) -> Scores:
        probes, person = self._pairs.prepare(templates), self._people(np.array([row]))
        cosines = self._pairs.directions(probes) @ self._pairs.directions(person).T
        return self._scores(cosines, templates, probes, person[:, self._pairs.size :])[:, 0]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        value, sample = self._bar(false_alarms), self._sample
        if one_person:
            # Scores allow for a person's close strangers only beyond the gallery's threshold, so
            # this one may fall no lower than the highest bar for those.
            alone = self._strangers.rarely_passed(false_alarms)
            close = ORDINARY.rarely_passed(false_alarms) + float(self._closeness.max())
            value = min(value, max(alone, close))
        basis = "how alike relatives and people in one room can look"
        if self._strangers is not ORDINARY:
            basis += (
                f", and {len(sample.faces)} faces of {len(sample.means)} enrolled people, each "
                "scored as a stranger to the others"
            )
        return Threshold(float(self._pairs.score_of(value)), basis)

    def _bar(self, false_alarms: float) -> float:
        """The threshold in standard deviations: the bar of a good face and a typical person."""
        close = ORDINARY.rarely_passed(false_alarms) + float(np.median(self._closeness))
        return max(close, self._strangers.rarely_passed(false_alarms, len(self._centroids)))

    def _scores(
        self, cosines: Floats, templates: Templates, probes: Floats, ends: Floats
    ) -> Scores:
        """From the probes' cosines (n, k), and what follows the direction in `_people`'s rows."""
        pairs, rate = self._pairs, DEFAULT_FALSE_ALARMS
        deviations = pairs.deviations(pairs.normalised(cosines, probes[:, None], ends[..., :-2]))
        closeness = ends[..., -2] * pairs.reliability(templates)[:, None] + ends[..., -1]
        at_large = self._strangers.rarely_passed(rate, len(self._centroids))
        bars = np.maximum(ORDINARY.rarely_passed(rate) + closeness, at_large)
        # The move grows from nothing at zero, so that strangers stay there and the order is kept.
        moves = (self._bar(rate) - bars) * np.clip(deviations / bars, 0, 1)
        return pairs.score_of(deviations + moves)

    def _shortlists(self, directions: Floats, count: int) -> Rows:
        # Only the length of each person's direction is missing here, and those differ little.
        turned = self._metric.apply(directions)
        rough = np.hstack([turned @ block.T for block in self._blocks()]) / self._lengths
        return np.argpartition(-rough, count - 1, axis=1)[:, :count]

    def _ranked(self, direction: Floats, rows: Rows, top: int) -> tuple[Rows, Floats, Floats]:
        people = self._people(rows)
        cosines = self._pairs.directions(people) @ direction
        best = np.argsort(-cosines, kind="stable")[:top]
        return rows[best], cosines[best], people[best, self._pairs.size :]

    def _people(self, rows: Rows) -> Floats:
        """Prepared rows that score these people, each followed by two numbers.

        Those are the mean scores of the person's close strangers, in standard deviations: what
        kinship gives a flawless face, and what a room gives any face.
        """
        pairs, priors, sample = self._pairs, self._pairs.priors, self._sample
        centroids = self._centroids[rows]
        for row, mended in self._mended.items():
            centroids[rows == row] = mended
        means, own = pairs.prepare(centroids), self._own_cosines[rows] / pairs.spread
        common = sample.common(means)
        kin = priors.kin * own
        room = np.maximum(priors.room * own, sample.crowding(means))
        # Where the others are from the same room, the metric and their own scores allow for it.
        room = np.maximum(room - trust_in(len(sample.means)) * common / pairs.spread, 0)
        ends = np.column_stack([kin, room]).astype(np.float32)
        return np.hstack([sample.turned(means, common, self._metric), ends])

    @cached_property
    def _first_people(self) -> Floats:
        """`_people` for everybody, or in a large gallery for those in the sample."""
        people = len(self._centroids)
        return self._people(np.arange(people if people <= _SAMPLE else len(self._sample.means)))

    @cached_property
    def _closeness(self) -> Floats:
        return np.asarray(self._first_people[:, -2:].sum(axis=1))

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
        if people == 1:
            return ORDINARY
        folds, common, seen = np.arange(people) % _FOLDS, sample.common(sample.pooled), []
        for kept in (folds != fold for fold in range(folds.max() + 1)):
            known = sample.turned(sample.pooled[kept], common[kept], sample.metric(kept))
            seen.append(pairs.between(sample.faces[~kept[sample.people]], known).ravel())
        # What `compare` would call one person is a mistake or a relative, and tells nothing of
        # strangers at large.
        scores, same = np.concatenate(seen), pairs.threshold(DEFAULT_FALSE_ALARMS).value
        scores = scores[scores < same]
        if not len(scores):
            return ORDINARY
        likeness = pairs.between(sample.means, sample.means)[np.triu_indices(people, 1)]
        typical = float(np.median(pairs.deviations(likeness)))
        room = pairs.priors.room * pairs.priors.agreement / pairs.spread
        return Strangers.like(pairs.deviations(scores), people, typical, room)


class _Sample:
    """Prepared rows (m, d) of the first people's faces, and each one's person."""

    def __init__(self, pairs: CohortScores, faces: Floats, people: Rows) -> None:
        self._pairs, self.faces, self.people = pairs, faces, people
        self.means = means_by_person(faces, people)
        # The means as rows that score like centroids.
        self.pooled = pairs.pooled(self.means)

    def metric(self, kept: NDArray[np.bool_]) -> Metric:
        """The metric learned from the people marked in `kept`."""
        faces, means = map(self._pairs.directions, (self.faces, self.means))
        return Metric(faces, self.people, means, kept)

    def own_cosines(self, counts: NDArray[np.int64]) -> Floats:
        """The cosine that a new photo should have with each person's mean, given their faces."""
        most, sizes = self._pairs.priors.agreement, np.bincount(self.people)
        squares = np.square(self._pairs.directions(self.means)).sum(axis=1)
        seen = np.where(sizes > 1, (sizes * squares - 1) / np.maximum(sizes - 1, 1), most)
        # People beyond the sample are taken to be like those in it.
        agreement = np.full(len(counts), np.median(seen))
        agreement[: len(seen)] = seen
        agreement = np.maximum(agreement, 0)
        # Photos that agree more than is usual are near copies, and a new one will not match that.
        lengths = np.sqrt(agreement + (1 - agreement) / counts)
        return np.asarray(np.minimum(agreement, most) / lengths, np.float32)

    def common(self, people: Floats) -> Floats:
        """The median cosine of each of these prepared rows with the other people, from 0."""
        cosines = self._pairs.directions(people) @ self._pairs.directions(self.pooled).T
        # The nearest is the person themself, or else makes no difference to a median.
        others = np.sort(cosines, axis=1)[:, :-1]
        if not others.size:
            return np.zeros(len(people), np.float32)
        return np.asarray(np.maximum(np.median(others, axis=1), 0))

    def crowding(self, people: Floats) -> Scores:
        """By how many standard deviations each person resembles two others more than by chance.

        That shows a kind which the background lacks, such as one lens among photos from all over.
        Fewer than three people cannot show it, so each is allowed as much as a whole room gives.
        """
        count, priors = len(self.means), self._pairs.priors
        if count < 3:
            return np.full(len(people), priors.room * priors.agreement / self._pairs.spread)
        second = np.sort(self._pairs.between(people, self.pooled), axis=1)[:, -3]
        return self._pairs.deviations(second) - ORDINARY.rarely_passed(0.5, count)

    def turned(self, people: Floats, common: Floats, metric: Metric) -> Floats:
        """Prepared rows of people's means, turned to the directions that best score them."""
        size, turned = self._pairs.size, people.copy()
        turned[:, :size] = unit(metric.apply(people[:, :size]))
        # The metric takes out what a person has in `common` with the others, so the allowance for
        # their kind must not take it out again. The rest of that turns away with the direction.
        shared = people[:, size]
        left = np.maximum(shared - common / np.maximum(shared, 1e-6), 0)
        turned[:, size] = left * np.einsum("ij,ij->i", turned[:, :size], people[:, :size])
        return turned
