"""Measures of one split, from the scores of its probes against the enrolled people."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from subface.faces.method import Rows, Scores

# Where ROC curves are read, so that those of several splits can be averaged.
FALSE_MATCH_RATES = np.geomspace(1e-4, 1, 81)


def cumulative_matches(ranked: Rows, truth: Rows, probes: int, ranks: int) -> Scores:
    """The share of `probes` whose person is within the first 1, 2, ... of `ranked` (n, P).

    `probes` also counts those without a face, which have no row here and are wrong at every rank.
    """
    hits = np.bincount(np.nonzero(ranked == truth[:, None])[1], minlength=ranks)
    return np.cumsum(hits[:ranks], dtype=np.float64) / probes


def verification(genuine: NDArray[np.bool_], scores: Scores, probes: int) -> tuple[Scores, float]:
    """The true match rate at each of `FALSE_MATCH_RATES`, and the equal error rate.

    Each of `probes` makes one genuine attempt, and one without a face is refused.
    """
    if not genuine.any() or genuine.all():
        return np.zeros(len(FALSE_MATCH_RATES)), 1.0
    false_rate, true_rate, _ = roc_curve(genuine.ravel(), scores.ravel())
    true_rate = true_rate * genuine.sum() / probes
    reached = np.searchsorted(false_rate, FALSE_MATCH_RATES, side="right") - 1
    # The difference of the two error rates rises along the curve; they are equal where it is zero.
    equal = np.interp(0, false_rate - (1 - true_rate), false_rate)
    return true_rate[reached], float(equal)


def nearest_by_dimension(
    probes: NDArray[Any], enrolled: NDArray[Any], cosine: bool
) -> Iterator[Rows]:
    """Each probe's nearest neighbour on the first 1, 2, ... k components of features (n, h, k)."""
    products = np.zeros((len(probes), len(enrolled)))
    squares = np.zeros(len(enrolled))
    by_component = (np.ascontiguousarray(np.moveaxis(part, 2, 0)) for part in (probes, enrolled))
    for probe, known in zip(*by_component, strict=True):
        products += probe @ known.T
        squares += (known**2).sum(axis=1)
        closeness = products / np.sqrt(squares + 1e-300) if cosine else products - squares / 2
        yield closeness.argmax(axis=1)
