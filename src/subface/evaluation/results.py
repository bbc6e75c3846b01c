"""What `evaluate` returns: the measures of one method and training size over all splits."""

from dataclasses import dataclass, field

import numpy as np

from subface.evaluation.dataset import DataSet
from subface.evaluation.metrics import FALSE_MATCH_RATES
from subface.evaluation.protocol import Outcome, Trial, split


@dataclass(frozen=True)
class OpenSet:
    """Shares named at the method's own threshold for `false_alarms`, half the people enrolled."""

    false_alarms: float
    known_named_rightly: float
    strangers_named: float


@dataclass(frozen=True)
class BestDimension:
    """The dimension with the best mean accuracy. It is chosen on the test images: optimistic."""

    dimension: int
    accuracy: float
    std: float
    optimistic: bool = True


@dataclass(frozen=True)
class Times:
    """Seconds per fit, per template made and per test image matched."""

    fit: float
    template: float
    match: float


@dataclass(frozen=True)
class Result:
    """Means over the splits. Rates run from 0 to 1; docs/evaluation.md explains each field."""

    method: str
    train: int
    accuracy: float
    std: float
    equal_error_rate: float
    open_set: OpenSet | None
    best_dimension: BestDimension | None
    failed_detections: int
    duplicates: float
    seconds: Times = field(compare=False)
    unreadable: tuple[str, ...] = field(repr=False)
    accuracies: tuple[float, ...] = field(repr=False)
    cmc: tuple[float, ...] = field(repr=False)
    false_match_rates: tuple[float, ...] = field(repr=False)
    true_match_rates: tuple[float, ...] = field(repr=False)
    accuracy_by_dimension: tuple[float, ...] = field(repr=False)


def summarise(data: DataSet, trial: Trial, outcomes: list[Outcome], best_dimension: bool) -> Result:
    """Average the outcomes of splits 0, 1, 2 and so on."""

    def mean(measure: str) -> list[float]:
        values = np.mean([getattr(outcome, measure) for outcome in outcomes], axis=0)
        return np.atleast_1d(values).tolist()  # type: ignore[no-any-return]

    accuracies = [float(outcome.cmc[0]) for outcome in outcomes]
    # Duplicate images lower the rank, so a split may have a component or two fewer than another.
    shared = min(len(outcome.by_dimension) for outcome in outcomes)
    curves = np.array([outcome.by_dimension[:shared] for outcome in outcomes])
    best = None
    if best_dimension and shared:
        index = int(curves.mean(axis=0).argmax())
        best = BestDimension(
            index + 1, float(curves[:, index].mean()), float(curves[:, index].std())
        )
    rates = [outcome.open_set for outcome in outcomes if outcome.open_set]
    open_set = None
    if rates and trial.false_alarms is not None:
        open_set = OpenSet(trial.false_alarms, *np.mean(rates, axis=0).tolist())
    return Result(
        method=trial.method.spec,
        train=trial.train,
        accuracy=float(np.mean(accuracies)),
        std=float(np.std(accuracies)),
        equal_error_rate=mean("equal_error_rate")[0],
        open_set=open_set,
        best_dimension=best,
        failed_detections=int((~trial.extracted.found).sum()),
        duplicates=float(np.mean([_leaks(data, trial.train, s) for s in range(len(outcomes))])),
        seconds=Times(mean("fit_seconds")[0], trial.extracted.seconds, mean("match_seconds")[0]),
        unreadable=tuple(sample.error for sample in data.samples if sample.error),
        accuracies=tuple(accuracies),
        cmc=tuple(mean("cmc")),
        false_match_rates=tuple(FALSE_MATCH_RATES.tolist()),
        true_match_rates=tuple(mean("true_match_rates")),
        accuracy_by_dimension=tuple(curves.mean(axis=0).tolist()),
    )


def _leaks(data: DataSet, train: int, seed: int) -> int:
    """How many test images of a split have the very pixels of a training image."""
    training, test = split(data.people, train, seed)
    seen = {data.samples[index].digest for index in training} - {None}
    return sum(data.samples[index].digest in seen for index in test)
