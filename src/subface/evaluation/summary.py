"""From the outcomes of a trial's splits to its result."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from subface.evaluation import metrics, uncertainty
from subface.evaluation.dataset import DataSet
from subface.evaluation.extraction import Extraction
from subface.evaluation.results import (
    BestDimension,
    Difference,
    OpenSet,
    PairPrediction,
    Prediction,
    Result,
    Times,
)
from subface.evaluation.trials import NO_ANSWER, Outcome, Trial
from subface.evaluation.uncertainty import AccuracyParts
from subface.faces.method import Scores

# Further than anyone reads a list of candidates.
MAX_RANK = 50
# One row of the report.
_CONFUSIONS = 3


@dataclass(frozen=True)
class Confusion:
    """A test image given to the wrong person, with the right one at `rank`."""

    split: int
    image: int
    mistaken_for: int
    rank: int


@dataclass(frozen=True)
class TrialSummary:
    """A result, with what a paired test and the report need of its splits."""

    data: DataSet
    trial: Trial
    result: Result
    tally: AccuracyParts
    confusions: list[Confusion]
    first_choice: int


def summarise(
    data: DataSet, extraction: Extraction, trial: Trial, outcomes: Sequence[Outcome]
) -> TrialSummary:
    """The outcomes are those of splits 0, 1, 2 and so on. `with_differences` completes it."""
    protocol, extracted = trial.protocol, trial.candidates[0]
    accuracies = [float(outcome.right.mean()) for outcome in outcomes]
    tally, roc = _tally(trial, outcomes), _roc(outcomes)
    curves = _curves(outcomes)
    lacking = protocol.images[~extracted.found[protocol.images]].tolist()
    # An image and its spoiled copy count once. The copy's seed is the image's number.
    missing = {data.spoiled[i][1] if i in data.spoiled else i: i for i in lacking}.values()
    # Rank 0 is wrong at every rank.
    ranks = np.arange(1, min(MAX_RANK, len(data.names)) + 1)[:, None]
    cmcs = [((o.ranks > 0) & (o.ranks <= ranks)).mean(axis=1) for o in outcomes if len(o.ranks)]
    seconds = [
        (o.fit_seconds, trial.candidates[o.chosen].seconds, o.match_seconds) for o in outcomes
    ]
    answers = list(_predictions(data, trial, outcomes)) if trial.options.predictions else []
    result = Result(
        method=trial.spec,
        label=trial.label,
        data=data.title,
        protocol=protocol.name,
        train=protocol.train,
        spoil=protocol.spoil.kind if protocol.spoil else None,
        level=protocol.spoil.level if protocol.spoil else None,
        column=protocol.column,
        accuracy=float(np.mean(accuracies)),
        std=float(np.std(accuracies)),
        interval=uncertainty.interval(tally),
        equal_error_rate=roc.equal_error_rate,
        open_set=_open_set(trial, outcomes),
        best_dimension=_peak(curves) if trial.options.best_dimension and curves.size else None,
        failed_detections=len(missing),
        duplicates=_duplicates(extraction, trial),
        seconds=Times(*np.mean(seconds, axis=0).tolist()),
        differences=(),
        chosen=tuple(outcome.settings for outcome in outcomes if outcome.settings),
        no_face=tuple(data.captions[i] for i in missing if i not in extraction.errors),
        unreadable=tuple(extraction.errors[i] for i in missing if i in extraction.errors),
        accuracies=tuple(accuracies),
        cmc=tuple(np.mean(cmcs, axis=0).tolist()) if cmcs else (),
        false_match_rates=tuple(metrics.FALSE_MATCH_RATES.tolist()),
        true_match_rates=tuple(roc.true_match_rates.tolist()),
        accuracy_by_dimension=tuple(curves.mean(axis=0).tolist()),
        predictions=tuple(answer for answer in answers if isinstance(answer, Prediction)),
        pair_predictions=tuple(answer for answer in answers if isinstance(answer, PairPrediction)),
    )
    return TrialSummary(
        data, trial, result, tally, _confusions(trial, outcomes), outcomes[0].chosen
    )


def with_differences(column: Sequence[TrialSummary]) -> list[TrialSummary]:
    """The summaries of one protocol, each compared with all the others."""
    pairs = list(itertools.combinations(range(len(column)), 2))
    tests = [uncertainty.paired_test(column[a].tally, column[b].tally) for a, b in pairs]
    adjusted = uncertainty.holm([p_value for _, p_value in tests])
    differences: list[list[Difference]] = [[] for _ in column]
    for (a, b), ((low, high), p_value), holm in zip(pairs, tests, adjusted, strict=True):
        first, second = column[a].result, column[b].result
        gain = first.accuracy - second.accuracy
        differences[a].append(Difference(second.label, gain, (low, high), p_value, holm))
        differences[b].append(Difference(first.label, 0 - gain, (-high, -low), p_value, holm))
    return [
        replace(summary, result=replace(summary.result, differences=tuple(own)))
        for summary, own in zip(column, differences, strict=True)
    ]


def _tally(trial: Trial, outcomes: Sequence[Outcome]) -> AccuracyParts:
    pairs = trial.protocol.pairs
    clusters = trial.people if pairs is None else pairs.folds
    weights, right = np.zeros((2, len(clusters)))
    blame = np.zeros(clusters.max() + 1)
    for outcome in outcomes:
        share = 1 / (len(outcomes) * len(outcome.tested))
        np.add.at(weights, outcome.tested, share)
        np.add.at(right, outcome.tested[outcome.right], share)
        # Where the right person came second, leaving out the first would put the answer right.
        np.add.at(blame, outcome.answers[np.flatnonzero(outcome.ranks == 2)], share)
    return AccuracyParts.of(weights, right, clusters, blame)


def _roc(outcomes: Sequence[Outcome]) -> metrics.Roc:
    parts = [outcome.verification for outcome in outcomes]
    if attempts := [astuple(part) for part in parts if isinstance(part, metrics.Attempts)]:
        genuine, impostor, refused = zip(*attempts, strict=True)
        return metrics.Attempts(np.hstack(genuine), np.hstack(impostor), sum(refused)).roc()
    rates, errors = zip(*map(astuple, parts), strict=True)
    return metrics.Roc(np.mean(rates, axis=0), float(np.mean(errors)))


def _curves(outcomes: Sequence[Outcome]) -> Scores:
    """Accuracy (splits, dimensions). A split that found no face is wrong at every dimension."""
    # Duplicate images lower the rank, so a split may have a component or two fewer than another.
    shared = min(filter(None, (len(outcome.by_dimension) for outcome in outcomes)), default=0)
    nothing = np.zeros(shared)
    return np.array([o.by_dimension[:shared] if len(o.by_dimension) else nothing for o in outcomes])


def _peak(curves: Scores) -> BestDimension:
    index = int(curves.mean(axis=0).argmax())
    return BestDimension(index + 1, float(curves[:, index].mean()), float(curves[:, index].std()))


def _open_set(trial: Trial, outcomes: Sequence[Outcome]) -> OpenSet | None:
    known = [o.known_named for o in outcomes if not math.isnan(o.known_named)]
    strangers = [o.strangers_named for o in outcomes if not math.isnan(o.strangers_named)]
    if not known or not strangers or trial.options.false_alarms is None:
        return None
    return OpenSet(trial.options.false_alarms, float(np.mean(known)), float(np.mean(strangers)))


def _duplicates(extraction: Extraction, trial: Trial) -> float:
    """How many test images of an average split have the very pixels of a training image."""
    digests, protocol, copies = extraction.digests, trial.protocol, 0
    if protocol.pairs is None and len(set(digests.values())) < len(digests):
        for split in map(protocol.split, range(protocol.count)):
            trained_on = {digests.get(image) for image in split.training.tolist()} - {None}
            copies += sum(digests.get(image) in trained_on for image in split.test.tolist())
    return copies / protocol.count


def _confusions(trial: Trial, outcomes: Sequence[Outcome]) -> list[Confusion]:
    """The most confident mistakes over all splits, at most one for each person."""
    tests = [
        (np.full(len(o.tested), n), o.tested, o.answers, o.ranks) for n, o in enumerate(outcomes)
    ]
    margins = np.hstack([outcome.margins for outcome in outcomes])
    if not len(margins):  # pairs have no ranks
        return []
    mistakes = np.hstack(tests).T[np.argsort(-margins, kind="stable")]
    mistakes = mistakes[mistakes[:, 3] > 1]
    firsts = np.sort(np.unique(trial.people[mistakes[:, 1]], return_index=True)[1])
    return [Confusion(*row) for row in mistakes[firsts[:_CONFUSIONS]].tolist()]


def _predictions(
    data: DataSet, trial: Trial, outcomes: Sequence[Outcome]
) -> Iterator[Prediction | PairPrediction]:
    pairs, captions = trial.protocol.pairs, data.captions
    for number, outcome in enumerate(outcomes):
        for row in np.argsort(outcome.tested, kind="stable"):
            item, answer = outcome.tested[row], outcome.answers[row]
            score = None if answer == NO_ANSWER else float(outcome.scores[row])
            if pairs is None:
                name = None if answer == NO_ANSWER else data.names[answer]
                person, rank = data.names[data.people[item]], int(outcome.ranks[row]) or None
                yield Prediction(number, captions[item], person, name, rank, score)
            else:
                first, second = (captions[image] for image in pairs.images[item])
                said = None if answer == NO_ANSWER else bool(answer)
                same = bool(pairs.same[item])
                yield PairPrediction(pairs.fold_names[number], first, second, same, said, score)
