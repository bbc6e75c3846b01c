"""One seeded split: fit on its training images alone, then score its test images."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.errors import NotEnoughDataError
from subface.evaluation import metrics
from subface.evaluation.dataset import Extracted
from subface.faces.method import Matcher, Method, Rows, Scores, Templates
from subface.recognizer.baselines import Baseline, NearestNeighbour

MAX_RANK = 50
CONFUSIONS = 8


@dataclass(frozen=True)
class Confusion:
    """A test image given to the wrong person, who led the right one by `margin`."""

    image: int
    mistaken_for: int
    rank: int
    margin: float


@dataclass(frozen=True)
class Trial:
    """A method with its templates, and what to measure on each split of `people` (n,)."""

    method: Method
    extracted: Extracted
    people: Rows
    train: int
    false_alarms: float | None
    by_dimension: bool


@dataclass(frozen=True)
class Outcome:
    """The measures of one split. `open_set` is the share named of (known people, strangers)."""

    cmc: Scores
    true_match_rates: Scores
    equal_error_rate: float
    open_set: tuple[float, float] | None
    by_dimension: Scores
    confusions: list[Confusion]
    fit_seconds: float
    match_seconds: float


def split(people: Rows, train: int, seed: int) -> tuple[Rows, Rows]:
    """Training and test images: each person's in turn are permuted, and the first `train` taken."""
    rng = np.random.default_rng(seed)
    grouped = np.split(np.argsort(people, kind="stable"), np.cumsum(np.bincount(people))[:-1])
    orders = [rng.permutation(images) for images in grouped]
    return np.concatenate([o[:train] for o in orders]), np.concatenate([o[train:] for o in orders])


class TrainingSet:
    """`Enrolled` for the chosen images that have a face. `people[row]` is that row's person."""

    def __init__(self, trial: Trial, images: Rows) -> None:
        images = images[trial.extracted.found[images]]
        if not len(images):
            raise NotEnoughDataError("No face was found in any training image. Raise --train.")
        self._method = trial.method
        self._templates = trial.extracted.templates[images]
        self.people, self.rows, self.counts = np.unique(
            trial.people[images], return_inverse=True, return_counts=True
        )
        self._starts = np.cumsum(self.counts) - self.counts

    @property
    def centroids(self) -> NDArray[np.float32]:
        groups = np.split(self._templates, self._starts[1:])
        return np.array([self._method.centroid(group) for group in groups], dtype=np.float32)

    def sample(self, limit: int | None) -> tuple[Templates, Rows]:
        if limit is None or len(self.rows) <= limit:
            return self._templates, self.rows
        place = np.arange(len(self.rows)) - self._starts[self.rows]
        chosen = np.flatnonzero(place < max(8, limit // len(self.people)))[:limit]
        return self._templates[chosen], self.rows[chosen]


def run_split(trial: Trial, seed: int) -> Outcome:
    """Measure split number `seed`. A test image without a face counts as wrong."""
    training, test = split(trial.people, trial.train, seed)
    probes = test[trial.extracted.found[test]]
    if not len(probes):
        raise NotEnoughDataError("No face was found in any test image. Try --cropped.")
    templates, truth = trial.extracted.templates[probes], trial.people[probes]
    start = time.perf_counter()
    enrolled = TrainingSet(trial, training)
    matcher = trial.method.fit(enrolled)
    fitted = time.perf_counter()
    rows, scores = matcher.search(templates, len(enrolled.people))
    matched = time.perf_counter()
    ranked = enrolled.people[rows]
    genuine = ranked == truth[:, None]
    by_dimension = []
    if trial.by_dimension and isinstance(matcher, NearestNeighbour) and matcher.method.ordered:
        for nearest in metrics.nearest_by_dimension(
            matcher.components(templates),
            matcher.components(enrolled.sample(None)[0]),
            cosine=matcher.method.distance == "cosine",
        ):
            by_dimension.append((enrolled.people[enrolled.rows[nearest]] == truth).sum())
    ranks = min(MAX_RANK, int(trial.people.max()) + 1)
    return Outcome(
        metrics.cumulative_matches(ranked, truth, len(test), ranks),
        *metrics.verification(genuine, scores, len(test)),
        _open_set(trial, training, test, seed),
        np.array(by_dimension) / len(test),
        _confusions(probes, ranked, genuine, scores),
        fit_seconds=fitted - start,
        match_seconds=(matched - fitted) / len(probes),
    )


def _open_set(trial: Trial, training: Rows, test: Rows, seed: int) -> tuple[float, float] | None:
    """Enrol half of the people. The rest are strangers to the fit and to its threshold."""
    if trial.false_alarms is None:
        return None
    count = int(trial.people.max()) + 1
    is_known = (np.random.default_rng(seed).permutation(count) < count / 2)[trial.people]
    try:
        enrolled = TrainingSet(trial, training[is_known[training]])
        matcher: Matcher = (
            trial.method.fit_part(*enrolled.sample(None))
            if isinstance(trial.method, Baseline)
            else trial.method.fit(enrolled)
        )
    except ValueError:  # half of the people are too few for this method
        return None
    probes = test[trial.extracted.found[test]]
    rows, scores = matcher.search(trial.extracted.templates[probes], 1)
    named = scores[:, 0] > matcher.threshold(trial.false_alarms).value
    right = named & (enrolled.people[rows[:, 0]] == trial.people[probes])
    # A stranger whose face was not found would flatter the threshold, so is left out.
    known, strangers = is_known[test].sum(), ~is_known[probes]
    if not known or not strangers.any():
        return None
    return float(right.sum() / known), float(named[strangers].mean())


def _confusions(
    probes: Rows, ranked: Rows, genuine: NDArray[np.bool_], scores: Scores
) -> list[Confusion]:
    rows, ranks = np.nonzero(genuine)
    margins = scores[rows, 0] - scores[rows, ranks]
    return [
        Confusion(int(probes[rows[i]]), int(ranked[rows[i], 0]), int(ranks[i]) + 1, margins[i])
        for i in np.argsort(-margins, kind="stable")[:CONFUSIONS]
        if ranks[i] > 0
    ]
