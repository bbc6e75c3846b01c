"""A classical method's threshold, from the distances at which a few strangers came to lie."""

import math

import numpy as np
from scipy.special import stdtrit

from subface.faces.method import Scores

# The variance of strangers' log squared distances in one dimension, and its weight in people.
# With these, benchmarks/baselines.py finds up to 2% of strangers named where 1% is asked for.
_USUAL_VARIANCE = 0.72
_USUAL_WEIGHT = 6
# That variance falls with the dimension only this far, since a few axes hold most of a distance.
_MOST_DIMENSIONS = 8
# Two copies of one image differ by rounding alone, which is far less than this.
_SAME_IMAGE = 1e-9


def rarely_passed(scores: list[Scores], false_alarms: float, dimensions: int) -> float:
    """A score that the next stranger is unlikely to pass, from the scores of a few strangers.

    Log distances are close to normal, so this is a Student prediction bound. A person's photos
    resemble each other and two people are often each other's nearest, so the evidence is counted
    in pairs of people.
    """
    people, pooled = len(scores), np.concatenate(scores)
    # A photo enrolled under two names says nothing about strangers.
    gaps = 1 - pooled[pooled < 1 - _SAME_IMAGE]
    if len(gaps) < 2:
        return 1 - _SAME_IMAGE
    logs = np.log(gaps)
    centre = np.median(logs)
    # Only the near side counts: someone far from everybody says nothing about false alarms.
    variance = 2 * np.mean(np.minimum(logs - centre, 0) ** 2)
    # A few people can look evenly spaced by chance, so lean on the spread usual for faces.
    usual = _USUAL_VARIANCE / min(dimensions, people, _MOST_DIMENSIONS)
    weight = people - 1 + _USUAL_WEIGHT
    variance = ((people - 1) * variance + _USUAL_WEIGHT * usual) / weight
    # Halving the odds allows for look-alikes, who make the tail heavier than normal.
    rate = false_alarms / (2 - false_alarms)
    gap = math.exp(centre + stdtrit(weight + 1, rate) * math.sqrt(variance * (1 + 2 / people)))
    if len(gaps) * false_alarms >= 1:
        gap = min(gap, float(np.quantile(gaps, false_alarms)))
    return 1 - max(gap, _SAME_IMAGE)
