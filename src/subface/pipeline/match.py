"""Step 5, match: score templates against the enrolled people."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from subface.pipeline.contracts import Enrolled, Rows, Scores, Templates, Threshold


def unit(templates: Templates) -> NDArray[np.float32]:
    vectors = np.asarray(templates, np.float32)
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def pair_scores(first: Templates, second: Templates) -> Scores:
    """The similarity of each of n templates to each of m, with no gallery: (n, m)."""
    return np.asarray(unit(first) @ unit(second).T, np.float64)


def pair_threshold(false_alarms: float) -> Threshold:
    """The pair score that photos of two different people pass at most this often."""
    return Threshold(NormalDist(0.06, 0.08).inv_cdf(1 - false_alarms), "a prior")


class Discriminant:
    """See `contracts.Matcher`."""

    def __init__(self, enrolled: Enrolled) -> None:
        self._centroids = enrolled.centroids
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._centroids, self._centroids)) + 1e-9

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        scores = unit(templates) @ self._centroids.T / self._lengths
        rows = np.argsort(-scores, axis=1)[:, :top]
        return rows, np.take_along_axis(scores, rows, axis=1).astype(np.float64)

    def score(self, templates: Templates, row: int) -> Scores:
        return pair_scores(templates, self._centroids[[row]])[:, 0]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        return pair_threshold(false_alarms / (1 if one_person else len(self._centroids)))
