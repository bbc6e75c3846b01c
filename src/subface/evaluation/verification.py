"""One fold of a pair list: judge its pairs at a threshold that was set on other folds."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from subface.errors import InputError, NotEnoughDataError
from subface.evaluation.extraction import Extracted
from subface.evaluation.fitting import TrainingSet
from subface.evaluation.metrics import Attempts
from subface.evaluation.pair_lists import PairList
from subface.evaluation.splits import Split
from subface.evaluation.trials import NO_ANSWER, Outcome, Trial
from subface.faces.method import PairScorer, Rows, Scores, Templates
from subface.methods.classical.method import NearestNeighbour

# Only the diagonal of a block of scores is wanted, so blocks are small; smaller ones cost calls.
_BLOCK = 64

# Scores the first template with the first, the second with the second, and so on.
_PairedScores = Callable[[Templates, Templates], Scores]


def verify_split(trial: Trial, split: Split) -> Outcome:
    """Measure one fold. A pair in which a face was not found counts as wrong."""
    pairs = trial.protocol.pairs
    assert pairs is not None
    start = time.perf_counter()
    fits = [_fit(trial, candidate, pairs, split) for candidate in trial.candidates]
    chosen = int(np.argmax([accuracy for *_, accuracy in fits]))
    extracted, (matcher, scorer, threshold, _) = trial.candidates[chosen], fits[chosen]
    fitted = time.perf_counter()
    scores = _scores(scorer, extracted, pairs.images[split.test])
    matched = time.perf_counter()

    same = pairs.same[split.test]
    answers = np.where(np.isnan(scores), NO_ANSWER, scores > threshold)
    attempts = _attempts(scores, same)
    known_named = strangers_named = math.nan
    if extracted.method.pairs and trial.options.false_alarms and len(attempts.impostor):
        own = extracted.method.pairs.threshold(trial.options.false_alarms).value
        known_named = float(np.mean(scores[same] > own))
        strangers_named = float(np.mean(attempts.impostor > own))
    return Outcome(
        chosen,
        trial.settings(chosen, matcher),
        split.test,
        answers == same,
        answers,
        scores,
        attempts,
        known_named,
        strangers_named,
        fit_seconds=fitted - start,
        match_seconds=(matched - fitted) / len(scores),
    )


def _fit(
    trial: Trial, extracted: Extracted, pairs: PairList, split: Split
) -> tuple[object, _PairedScores, float, float]:
    """What was fitted, how to score, the threshold, and its accuracy on the pairs that set it."""
    setting, matcher = split.training, None
    scorer: _PairedScores
    if extracted.method.pairs is not None:
        scorer = partial(_diagonal, extracted.method.pairs)
    else:
        # A fit holds its own people closer than it holds new ones, so they cannot set a threshold.
        setting = np.flatnonzero(pairs.folds == (split.number + 1) % len(pairs.fold_names))
        held_back = pairs.images[np.concatenate([split.test, setting])]
        images = np.setdiff1d(pairs.images[split.training], held_back)
        if not len(images):
            raise NotEnoughDataError(
                "It must be fitted on other photos than those that set its threshold and those "
                "that test it. Give three folds or more that share no photos."
            )
        matcher = TrainingSet(extracted, trial.people, images).fit()
        if not isinstance(matcher, NearestNeighbour):
            raise InputError("A classifier cannot score a pair of new people. Give a transformer.")
        scorer = matcher.paired_scores
    scores = _scores(scorer, extracted, pairs.images[setting])
    return matcher, scorer, *_attempts(scores, pairs.same[setting]).best_threshold()


def _scores(scorer: _PairedScores, extracted: Extracted, images: Rows) -> Scores:
    """The score of each pair of `images` (m, 2); NaN without both faces."""
    scores, found = np.full(len(images), np.nan), extracted.found[images].all(axis=1)
    if found.any():
        scores[found] = scorer(*(extracted.templates[side] for side in images[found].T))
    return scores


def _diagonal(scorer: PairScorer, first: Templates, second: Templates) -> Scores:
    blocks = (slice(start, start + _BLOCK) for start in range(0, len(first), _BLOCK))
    return np.concatenate([scorer.scores(first[b], second[b]).diagonal() for b in blocks])


def _attempts(scores: Scores, same: NDArray[np.bool_]) -> Attempts:
    found = ~np.isnan(scores)
    return Attempts(scores[same & found], scores[~same & found], int((same & ~found).sum()))
