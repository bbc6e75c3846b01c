"""Templates that carry their own cohort statistics, and the score of a pair of them.

A template is a direction as bytes, then three bytes from `Cohort.predict`. A score is the cosine of
two directions, less what faces of their kinds share by chance, and scaled by how widely such
faces scatter. For two ordinary faces it is the plain cosine, and for a face with itself it is 1.
"""

import numpy as np
from numpy.typing import NDArray

from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import PairScorer, Rows, Scores, Templates, Threshold
from subface.matching.cohort import Cohort
from subface.matching.strangers import ORDINARY, Priors
from subface.matching.vectors import Floats, means_by_person, quantise, unit

STATISTICS = 3
# A face is never taken to be all kind and no person, which would divide by zero.
_MOST_SHARED = 0.95
# A template's byte spans spreads from 1 to e to this power.
_WIDEST_LOG_SPREAD = 2.0
# Pictures that are not read as faces match by their backdrops and hair, up to about this cosine.
_SHARED_IF_UNFIT = 0.75
# With this much destroyed, a face seldom matches even a good photo of the same person.
_TOO_MUCH_LOST = 0.4
# The regression has seen few faces with this much destroyed, and underrates their likeness.
_ALL_BUT_LOST = 0.65


class CohortScores(PairScorer):
    """See `PairScorer`.

    A prepared row is a unit direction, the root of the mean cosine that the face shares with its
    kind, and the root of its spread's logarithm. So a mean of rows is a valid row.
    """

    def __init__(self, cohort: Cohort, priors: Priors) -> None:
        self._cohort, self.priors = cohort, priors
        self.size, self.spread = len(cohort.signs.variances), cohort.spread

    def templates(self, vectors: Floats, cues: Floats, unfit: Floats) -> NDArray[np.int8]:
        """The templates of whitened vectors (n, size), given the method's cues (n, c).

        `unfit` (n,) rises to 1 for a picture that the method knows it cannot read as a face.
        """
        shared, spread, lost = self._cohort.predict(vectors, cues)
        unfit = np.maximum(unfit, np.interp(lost, (_TOO_MUCH_LOST, _ALL_BUT_LOST), (0, 1)))
        shared, lost = np.maximum(shared, _SHARED_IF_UNFIT * unfit), np.maximum(lost, unfit)
        statistics = np.column_stack([np.sqrt(shared), np.log(spread) / _WIDEST_LOG_SPREAD, lost])
        return _packed(vectors, statistics)

    def centroid(self, templates: Templates) -> NDArray[np.int8]:
        """One person's templates as one."""
        # Sorting makes the rounding of the sums independent of the order of the faces.
        direction, statistics = (np.sort(part, axis=0).mean(axis=0) for part in _split(templates))
        # What the photos share stays in their mean, while the rest partly cancels.
        statistics[0] /= max(float(np.linalg.norm(direction)), 1e-6)
        return _packed(direction, statistics)

    def prepare(self, templates: Templates) -> Floats:
        directions, statistics = _split(templates)
        spreads = np.sqrt(statistics[:, 1:2] * np.float32(_WIDEST_LOG_SPREAD))
        return np.hstack([directions, statistics[:, :1], spreads])

    def pooled(self, means: Floats) -> Floats:
        lengths = np.maximum(np.linalg.norm(self.directions(means), axis=1, keepdims=True), 1e-6)
        return np.hstack([means[:, :-1] / lengths, means[:, -1:]])

    def directions(self, prepared: Floats) -> Floats:
        return prepared[..., : self.size]

    def between(self, first: Floats, second: Floats) -> Scores:
        cosines = self.directions(first) @ self.directions(second).T
        return self.normalised(cosines, first[:, None], second)

    def normalised(self, cosines: Floats, first: Floats, second: Floats) -> Scores:
        """Scores from cosines, given prepared rows, or their ends, that broadcast with them."""
        one, other = (np.minimum(rows[..., -2], _MOST_SHARED) for rows in (first, second))
        shared = one * other
        # Faces of two different kinds share nothing, so the allowance stops at zero.
        own = np.maximum(cosines - shared, 0) / (1 - shared) + np.minimum(cosines, 0)
        # Nor do they scatter more than ordinary faces, so the spreads are combined in the same way.
        variance = np.exp(2 * first[..., -1] * second[..., -1])
        # Dividing the angle's cotangent by the spread leaves 1 where it is.
        rest = np.maximum(1 - np.square(own), 0) * variance + np.square(own)
        return np.asarray(np.divide(own, np.sqrt(rest, out=rest), out=own), np.float64)

    def threshold(self, false_alarms: float) -> Threshold:
        basis = "how alike strangers can look when one camera takes them in one room"
        value = self.score_of(self.priors.photo.rarely_passed(false_alarms))
        return Threshold(float(value), basis)

    def too_poor(self, templates: Templates) -> NDArray[np.bool_]:
        return _statistics(templates)[:, 2] > _TOO_MUCH_LOST

    def reliability(self, templates: Templates) -> Floats:
        return np.square(1 - _statistics(templates)[:, 2])

    @property
    def kinship(self) -> float:
        return self.priors.kin * self.priors.agreement + 2 * self.spread

    def misfiled(self, templates: Templates, people: Rows) -> Rows:
        if people[-1] + 1 == len(people):
            return super().misfiled(templates, people)
        faces = self.prepare(templates)
        means, sizes = means_by_person(faces, people), np.bincount(people)[people, None]
        rest = np.asarray((sizes * means[people] - faces) / np.maximum(sizes - 1, 1), np.float32)
        own = self.deviations(self._row_by_row(faces, rest))
        # A row of means gives the mean score with a person's faces, however many those are.
        scores = self.between(faces, means)
        scores[np.arange(len(faces)), people] = -1
        others = scores.argmax(axis=1)
        lead = self.deviations(scores.max(axis=1)) - np.maximum(own, 0)
        wrong = lead > ORDINARY.rarely_passed(DEFAULT_FALSE_ALARMS)
        # Among many people somebody leads by chance, so the face must also match that person.
        match = self.deviations(self._row_by_row(faces, self.pooled(means)[others]))
        wrong &= match > ORDINARY.rarely_passed(DEFAULT_FALSE_ALARMS, max(len(means) - 1, 1))
        # A person must have some face that is right, or there is nothing to judge the others by.
        wrong &= np.isin(people, people[~wrong])
        return np.where(wrong, others, -1)

    def _row_by_row(self, first: Floats, second: Floats) -> Scores:
        cosines = np.einsum("ij,ij->i", self.directions(first), self.directions(second))
        return self.normalised(cosines, first, second)

    def deviations(self, scores: Scores) -> Scores:
        """Scores in standard deviations of ordinary strangers, in which thresholds are set."""
        return np.asarray(scores / np.sqrt(np.maximum(1 - scores**2, 1e-6)) / self.spread)

    def score_of(self, deviations: Scores | float) -> Scores:
        """The inverse of `deviations`. It stays below the score of a face with itself."""
        return np.asarray(np.sin(np.arctan(deviations * self.spread)))


def _packed(vectors: Floats, statistics: Floats) -> NDArray[np.int8]:
    scaled = np.rint(127 * np.clip(statistics, 0, 1)).astype(np.int8)
    return np.concatenate([quantise(vectors), scaled], axis=-1)


def _split(templates: Templates) -> tuple[Floats, Floats]:
    """Unit directions (n, size) and statistics from 0 to 1 (n, 3), of templates at any scale."""
    floats = np.asarray(templates, np.float32)
    return unit(floats[:, :-STATISTICS]), _statistics(floats)


def _statistics(templates: Templates) -> Floats:
    floats = np.asarray(templates, np.float32)
    # A database of vectors may have scaled them. The largest number of a direction was 127.
    full = np.maximum(abs(floats[:, :-STATISTICS]).max(axis=1, keepdims=True), np.float32(1e-12))
    return np.asarray(np.clip(floats[:, -STATISTICS:] / full, 0, 1))
