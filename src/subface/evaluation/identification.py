"""One split of labelled images: fit on its training images alone, then name its test images."""

import math
import time

import numpy as np

from subface.errors import NotEnoughDataError
from subface.evaluation import metrics
from subface.evaluation.extraction import Extracted
from subface.evaluation.fitting import Classifier, TrainingSet, classifies
from subface.evaluation.splits import Split
from subface.evaluation.trials import NO_ANSWER, Outcome, Trial
from subface.faces.method import Rows, Scores, Templates
from subface.methods.classical.method import NearestNeighbour
from subface.methods.classical.wrappers import last_step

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
    answers, scores = np.full(len(split.test), NO_ANSWER), np.full(len(split.test), np.nan)
    ranks, margins = np.zeros(len(answers), np.intp), np.zeros(len(answers))
    found, people = np.flatnonzero(extracted.found[split.test]), enrolled.people
    templates, truth = extracted.templates[split.test[found]], trial.people[split.test[found]]
    seconds, genuine, impostor = 0.0, [np.empty(0)], [np.empty(0)]
    step = max(1, _MOST_SCORES // len(people))
    for block in (slice(first, first + step) for first in range(0, len(found), step)):
        seconds -= time.perf_counter()
        rows, ranked = matcher.search(templates[block], len(people))
        seconds += time.perf_counter()
        tested, is_genuine = found[block], people[rows] == truth[block, None]
        hits, places = np.nonzero(is_genuine)
        answers[tested], scores[tested] = people[rows[:, 0]], ranked[:, 0]
        ranks[tested[hits]] = places + 1
        margins[tested[hits]] = ranked[hits, 0] - ranked[hits, places]
        genuine.append(ranked[is_genuine])
        impostor.append(ranked[~is_genuine])
    attempts = metrics.Attempts(np.hstack(genuine), np.hstack(impostor), int(np.sum(ranks == 0)))
    settings, by_dimension = trial.settings(chosen, matcher), np.empty(0)
    if trial.options.by_dimension and not settings and len(found):
        by_dimension = _right_by_dimension(matcher, enrolled, templates, truth) / len(answers)
    return Outcome(
        chosen,
        settings,
        split.test,
        ranks == 1,
        answers,
        scores,
        attempts if trial.protocol.pooled else attempts.roc(),
        *_open_set(trial, extracted, split),
        fit_seconds=fitted - start,
        match_seconds=seconds / max(1, len(found)),
        ranks=ranks,
        margins=margins,
        by_dimension=by_dimension,
    )


def _right_by_dimension(
    matcher: object, enrolled: TrainingSet, templates: Templates, truth: Rows
) -> Scores:
    if not isinstance(matcher, NearestNeighbour) or not matcher.ordered:
        return np.empty(0)
    # Its first d components are not those of a fit with d components.
    if getattr(last_step(matcher.estimator), "loss", None) == "l21":
        return np.empty(0)
    probes, known = matcher.components(templates), matcher.components(enrolled.templates)
    nearest = metrics.nearest_by_dimension(probes, known, matcher.method.distance)
    right: Scores = (enrolled.people[enrolled.rows][nearest] == truth).sum(axis=1, dtype=np.float64)
    return right


def _tuned(trial: Trial, training: Rows) -> int:
    """The first of the candidates that do best in a cross-validation of the training images."""
    if len(trial.candidates) == 1:
        return 0
    everyone = TrainingSet(trial.candidates[0], trial.people, training)
    training, places = (
        everyone.images,
        np.arange(len(everyone.rows)) - everyone.starts[everyone.rows],
    )
    # Someone with one image stays in every fit, since they could not be found without it.
    folds = np.where(everyone.counts[everyone.rows] > 1, places % TUNING_FOLDS, -1)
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
    false_alarms, probes = trial.options.false_alarms, split.test[extracted.found[split.test]]
    if false_alarms is None or classifies(extracted.method) or not len(probes):
        return _NOT_MEASURED
    count = int(trial.people.max()) + 1
    is_known = (np.random.default_rng(split.number).permutation(count) < count / 2)[trial.people]
    try:
        enrolled = TrainingSet(extracted, trial.people, split.training[is_known[split.training]])
        matcher = enrolled.fit_part()
    except ValueError:  # half of the people are too few for this method
        return _NOT_MEASURED
    assert not isinstance(matcher, Classifier)
    rows, scores = matcher.search(extracted.templates[probes], 1)
    named = scores[:, 0] > matcher.threshold(false_alarms).value
    right = named & (enrolled.people[rows[:, 0]] == trial.people[probes])
    # A stranger whose face was not found would flatter the threshold, so is left out.
    known, strangers = is_known[split.test].sum(), ~is_known[probes]
    return (
        float(right.sum() / known) if known else math.nan,
        float(named[strangers].mean()) if strangers.any() else math.nan,
    )
