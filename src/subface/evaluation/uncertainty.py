"""How sure an accuracy is, and a difference between two.

Splits of one set share their images, and one person's images succeed or fail together, so neither
splits nor images are independent. People are; for a pair list, folds are. So the variance is a
jackknife's, which leaves out each such cluster in turn. A person is left out both as someone to
recognise and as a wrong answer for others. Without the second, a test at the 5% level finds a
difference between equal methods twice as often as it should.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from subface.faces.method import Rows, Scores

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True)
class AccuracyParts:
    """An accuracy taken apart.

    For each image or pair tested, `weights` holds its share of all tests and `right` the part of
    that which was right. `without` is the accuracy with each cluster left out, and `freedom` one
    less than the number of clusters tested.
    """

    weights: Scores
    right: Scores
    without: Scores
    freedom: int

    @classmethod
    def of(cls, weights: Scores, right: Scores, clusters: Rows, blame: Scores) -> "AccuracyParts":
        """`blame` is, for each cluster, the share of all tests that would be right without it."""
        own_weight, own_right = (np.bincount(clusters, x, len(blame)) for x in (weights, right))
        freedom = np.count_nonzero(own_weight) - 1
        without = (right.sum() - own_right + blame) / (1 - own_weight) if freedom else blame
        return cls(weights[weights > 0], right[weights > 0], without, int(freedom))


def _jackknife_variance(without: Scores) -> float:
    return float(without.var() * (len(without) - 1))


def interval(tally: AccuracyParts) -> tuple[float, float]:
    """Korn and Graubard's (1998) interval: Clopper and Pearson's, at the effective sample size."""
    if not tally.freedom:
        return 0.0, 1.0
    accuracy, size = min(1.0, round(float(tally.right.sum()), 12)), float(len(tally.weights))
    few_clusters = (stdtrit(size - 1, _TAIL) / stdtrit(tally.freedom, _TAIL)) ** 2
    if 0 < accuracy < 1 and (variance := _jackknife_variance(tally.without)) > 0:
        size = min(size, accuracy * (1 - accuracy) / variance)
    size *= few_clusters
    right, wrong = size * accuracy, size * (1 - accuracy)
    return (
        float(betaincinv(right, wrong + 1, _TAIL)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 1 - _TAIL)) if wrong else 1.0,
    )


def paired_test(first: AccuracyParts, second: AccuracyParts) -> tuple[tuple[float, float], float]:
    """The interval of the first accuracy minus the second, and the two-sided p-value.

    This is a t-test. For folds of one size it is the paired t-test on their accuracies.
    """
    gains = first.right - second.right
    if not first.freedom:
        return (-1.0, 1.0), 1.0
    # A few clusters may agree by chance, so the variance is at least that of McNemar's test,
    # which takes the images as independent. It is never less than one image's worth.
    least = max(float(gains @ gains), float(first.weights.mean()) ** 2)
    variance = _jackknife_variance(first.without - second.without)
    gain, error = float(gains.sum()), math.sqrt(max(variance, least))
    reach = -float(stdtrit(first.freedom, _TAIL)) * error
    p_value = 2 * float(stdtr(first.freedom, -abs(gain) / error))
    return (max(-1.0, gain - reach), min(1.0, gain + reach)), p_value


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjustment, which bounds the chance of any false finding among the tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(value) for value in adjusted]
