"""Measures of one split, from its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from subface.faces.method import Rows, Scores
from subface.methods.classical.recipes import Distance

# Where ROC curves are read, so that those of several splits can be averaged: twenty to a decade.
FALSE_MATCH_RATES = np.geomspace(1e-4, 1, 81)
# Two blocks of this many numbers fit a core's own cache of 512 kB.
_IN_CACHE = 2**15


@dataclass(frozen=True)
class Roc:
    """The true match rate at each of `FALSE_MATCH_RATES`, and the equal error rate."""

    true_match_rates: Scores
    equal_error_rate: float


@dataclass(frozen=True)
class Attempts:
    """The scores of genuine and impostor attempts, and how many genuine ones got no score."""

    genuine: Scores
    impostor: Scores
    refused: int = 0

    def roc(self) -> Roc:
        if not len(self.genuine) or not len(self.impostor):
            return Roc(np.zeros(len(FALSE_MATCH_RATES)), 1.0)
        # The curve turns only just above and just below each genuine score.
        turns = np.unique(self.genuine)[::-1]
        false_rate = _passing(self.impostor, turns) / len(self.impostor)
        true_rate = _passing(self.genuine, turns) / (len(self.genuine) + self.refused)
        reached = np.searchsorted(false_rate, FALSE_MATCH_RATES, side="right") - 1
        # The difference of the two error rates rises along the curve, and is zero where they meet.
        equal = np.interp(0, false_rate - (1 - true_rate), false_rate)
        return Roc(true_rate[reached], float(equal))

    def best_threshold(self) -> tuple[float, float]:
        """The score above which a pair is best called a match, and the accuracy that it gives."""
        values = np.unique(np.concatenate([self.genuine, self.impostor]))
        cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
        missed = np.searchsorted(np.sort(self.genuine), cuts, side="right")
        rejected = np.searchsorted(np.sort(self.impostor), cuts, side="right")
        right = len(self.genuine) - missed + rejected
        total = max(1, len(self.genuine) + len(self.impostor))
        return float(cuts[right.argmax()]), float(right.max() / total)


def _passing(scores: Scores, turns: Scores) -> Rows:
    """How many scores lie above each turn and how many reach it, between none and all."""
    ordered = np.sort(scores)
    below = np.searchsorted(ordered, turns, "right"), np.searchsorted(ordered, turns, "left")
    return np.concatenate([[0], len(scores) - np.column_stack(below).ravel(), [len(scores)]])


def nearest_by_dimension(probes: NDArray[Any], enrolled: NDArray[Any], distance: Distance) -> Rows:
    """Each probe's nearest neighbour on the first 1, 2, ... k components, shape (k, n).

    Features have the shape (n, h, k).
    """
    cosine = distance == "cosine"
    probes, enrolled = np.moveaxis(probes, 2, 0), np.ascontiguousarray(enrolled.T)
    squares = (enrolled**2).sum(axis=1, keepdims=True)
    lengths = np.sqrt(np.cumsum(squares, axis=0) + np.finfo(float).tiny)
    # With a column of ones, one product also subtracts half of each squared length.
    probes = np.concatenate([probes, np.ones((*probes.shape[:2], 1))], axis=2)
    enrolled = np.concatenate([enrolled, -squares * (0 if cosine else 0.5)], axis=1)
    nearest = np.empty(probes.shape[:2], np.intp)
    for block in gen_batches(probes.shape[1], max(1, _IN_CACHE // enrolled.shape[2])):
        closeness, step = np.zeros((2, block.stop - block.start, enrolled.shape[2]))
        for component, (probe, known) in enumerate(zip(probes[:, block], enrolled, strict=True)):
            np.matmul(probe, known, out=step)
            if distance == "columns":
                own = (probe[:, :-1] ** 2).sum(axis=1, keepdims=True)
                step = -np.sqrt(np.maximum(own - 2 * step, 0))
            closeness += step
            ranked = np.divide(closeness, lengths[component], out=step) if cosine else closeness
            nearest[component, block] = ranked.argmax(axis=1)
    return nearest
