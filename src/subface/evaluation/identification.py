"""One split of labelled images: fit on its training images alone, then name its test images."""

import math
import time

import numpy as np
from numpy.typing import NDArray

from subface.errors import NotEnoughDataError
from subface.evaluation import metrics
from subface.evaluation.extraction import Extracted
from subface.evaluation.fitting import Classifier, TrainingSet
from subface.evaluation.splits import Split
from subface.evaluation.trials import NO_ANSWER, Outcome, Trial
from subface.faces.method import Matcher, Rows, Scores, Templates
from subface.methods.classical.method import Baseline, NearestNeighbour

# The usual number for cross-validation; with fewer images of each person, one fold for each.
TUNING_FOLDS = 5
# Test images are ranked in blocks of this many scores, or 32 MB, to bound the memory of sorting.
_MOST_SCORES = 2**22
_NOT_MEASURED = (math.nan, math.nan)


def identify_split(trial: Trial, split: Split) -> Outcome:
    """Measure one split. A test image without a face counts as wrong."""
    start = time.perf_counter()
    chosen = _tuned(trial, split.training)
    extracted = trial.candidates[chosen]
    enrolled = TrainingSet(extracted, trial.people, split.training)
    matcher = enrolled.fit()
    fitted = time.perf_counter()
    found = extracted.found[split.test]
    templates, truth = extracted.templates[split.test[found]], trial.people[split.test[found]]
    ranking = _Ranking(matcher, enrolled.people, templates, truth, found)
    settings, by_dimension = trial.settings(chosen, matcher), np.empty(0)
    if trial.options.by_dimension and not settings and found.any():
        by_dimension = _right_by_dimension(matcher, enrolled, templates, truth) / len(found)
    return Outcome(
        chosen,
        settings,
        split.test,
        ranking.ranks == 1,
        ranking.answers,
        ranking.scores,
        ranking.attempts if trial.protocol.pooled else ranking.attempts.roc(),
        *_open_set(trial, extracted, split),
        fit_seconds=fitted - start,
        match_seconds=ranking.seconds / max(1, len(truth)),
        ranks=ranking.ranks,
        margins=ranking.margins,
        by_dimension=by_dimension,
    )


class _Ranking:
    """Every test image against all the `people`; see `Outcome`. Those `found` have templates."""

    def __init__(
        self,
        matcher: Matcher | Classifier,
        people: Rows,
        templates: Templates,
        truth: Rows,
        found: NDArray[np.bool_],
    ) -> None:
        self.answers, self.scores = np.full(len(found), NO_ANSWER), np.full(len(found), np.nan)
        self.ranks, self.margins = np.zeros(len(found), np.intp), np.zeros(len(found))
        self.seconds, genuine, impostor = 0.0, [np.empty(0)], [np.empty(0)]
        step = max(1, _MOST_SCORES // len(people))
        for block in (slice(first, first + step) for first in range(0, len(truth), step)):
            start = time.perf_counter()
            rows, scores = matcher.search(templates[block], len(people))
            self.seconds += time.perf_counter() - start
            tested, is_genuine = np.flatnonzero(found)[block], people[rows] == truth[block, None]
            hits, places = np.nonzero(is_genuine)
            self.answers[tested], self.scores[tested] = people[rows[:, 0]], scores[:, 0]
            self.ranks[tested[hits]] = places + 1
            self.margins[tested[hits]] = scores[hits, 0] - scores[hits, places]
            genuine.append(scores[is_genuine])
            impostor.append(scores[~is_genuine])
        refused = int(np.count_nonzero(self.ranks == 0))
        self.attempts = metrics.Attempts(np.concatenate(genuine), np.concatenate(impostor), refused)


def _right_by_dimension(
    matcher: object, enrolled: TrainingSet, templates: Templates, truth: Rows
) -> Scores:
    if not isinstance(matcher, NearestNeighbour) or not matcher.ordered:
        return np.empty(0)
    probes, known = matcher.components(templates), matcher.components(enrolled.templates)
    nearest = metrics.nearest_by_dimension(probes, known, matcher.method.distance)
    right: Scores = (enrolled.people[enrolled.rows][nearest] == truth).sum(axis=1, dtype=np.float64)
    return right


def _tuned(trial: Trial, training: Rows) -> int:
    """The first of the candidates that do best in a cross-validation of the training images."""
    if len(trial.candidates) == 1:
        return 0
    training = training[trial.candidates[0].found[training]]
    training = training[np.argsort(trial.people[training], kind="stable")]
    everyone = TrainingSet(trial.candidates[0], trial.people, training)
    # Someone with one image stays in every fit, since they could not be found without it.
    folds = np.where(everyone.counts[everyone.rows] > 1, everyone.places % TUNING_FOLDS, -1)
    if folds.max() < 0:
        raise NotEnoughDataError(
            "Choosing among settings needs two training images of someone. "
            "Train on more, or give each setting one value."
        )
    right = np.zeros(len(trial.candidates))
    for fold in range(folds.max() + 1):
        held_out = training[folds == fold]
        for which, candidate in enumerate(trial.candidates):
            rest = TrainingSet(candidate, trial.people, training[folds != fold])
            try:
                rows = rest.fit_part().search(candidate.templates[held_out], 1)[0]
            except NotEnoughDataError as error:
                raise NotEnoughDataError(
                    f"Choosing among settings holds back some training images, and then: {error}"
                ) from error
            right[which] += np.count_nonzero(rest.people[rows[:, 0]] == trial.people[held_out])
    return int(right.argmax())


def _open_set(trial: Trial, extracted: Extracted, split: Split) -> tuple[float, float]:
    """The shares named of known people and of strangers, with half of the people enrolled."""
    method, false_alarms = extracted.method, trial.options.false_alarms
    if false_alarms is None or (isinstance(method, Baseline) and method.classifies):
        return _NOT_MEASURED
    count = int(trial.people.max()) + 1
    is_known = (np.random.default_rng(split.number).permutation(count) < count / 2)[trial.people]
    try:
        enrolled = TrainingSet(extracted, trial.people, split.training[is_known[split.training]])
        matcher = enrolled.fit_part()
    except ValueError:  # half of the people are too few for this method
        return _NOT_MEASURED
    assert not isinstance(matcher, Classifier)
    probes = split.test[extracted.found[split.test]]
    if not len(probes):
        return _NOT_MEASURED
    rows, scores = matcher.search(extracted.templates[probes], 1)
    named = scores[:, 0] > matcher.threshold(false_alarms).value
    right = named & (enrolled.people[rows[:, 0]] == trial.people[probes])
    # A stranger whose face was not found would flatter the threshold, so is left out.
    known, strangers = is_known[split.test].sum(), ~is_known[probes]
    return (
        float(right.sum() / known) if known else math.nan,
        float(named[strangers].mean()) if strangers.any() else math.nan,
    )
