"""Fitting a method to training images, as a gallery would fit it to its people."""

from typing import Any, TypeGuard

import numpy as np

from subface.errors import InputError, NotEnoughDataError
from subface.evaluation.extraction import Extracted
from subface.faces.method import Matcher, Method, Rows, Scores, Templates
from subface.faces.sampling import take_sample
from subface.methods.classical.method import Baseline
from subface.methods.classical.wrappers import fit_on_images


def classifies(method: Method) -> TypeGuard[Baseline]:
    """Whether the estimator names people itself, and so gives no features to compare."""
    return isinstance(method, Baseline) and not hasattr(method.estimator, "transform")


class TrainingSet:
    """`Enrolled` for the chosen images that have a face. `people[row]` is that row's person."""

    def __init__(self, extracted: Extracted, people: Rows, images: Rows) -> None:
        images = images[extracted.found[images]]
        if not len(images):
            raise NotEnoughDataError("No face was found in any training image. Train on more.")
        self.images = images = images[np.argsort(people[images], kind="stable")]
        self.method, self.templates = extracted.method, extracted.templates[images]
        self.people, self.rows, self.counts = np.unique(
            people[images], return_inverse=True, return_counts=True
        )
        self.starts = np.cumsum(self.counts) - self.counts

    @property
    def centroids(self) -> Templates:
        groups = np.split(self.templates, self.starts[1:])
        return np.array([self.method.centroid(group) for group in groups], self.method.dtype)

    def sample(self, limit: int | None) -> tuple[Templates, Rows]:
        return take_sample(
            self.counts, limit, lambda row, n: self.templates[self.starts[row] :][:n]
        )

    def fit(self) -> "Matcher | Classifier":
        if classifies(self.method):
            return Classifier(self.method, self.templates, self.rows)
        return self.method.fit(self)

    def fit_part(self) -> "Matcher | Classifier":
        """`fit`, with fewer components than were asked for if these images allow no more."""
        if isinstance(self.method, Baseline) and not classifies(self.method):
            return self.method.fit_part(self.templates, self.rows)
        return self.fit()


class Classifier:
    """A scikit-learn classifier that ranks people as a `Matcher` does. It has no threshold."""

    def __init__(self, method: Baseline, templates: Templates, rows: Rows) -> None:
        self._method, self._people = method, int(rows.max()) + 1
        self._fitted = fit_on_images(method.estimator, method.images(templates), rows)[0]
        self.estimator = self._fitted.estimator

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        images = self._fitted.shaped(self._method.images(templates))
        predicted = np.asarray(self.estimator.predict(images))
        if not np.isin(predicted, np.arange(self._people)).all():
            raise InputError("The estimator's predictions are not people. Give a classifier.")
        is_predicted = predicted[:, None] == np.arange(self._people)
        scores = self._scores(images)
        if scores.shape != is_predicted.shape:
            scores = is_predicted.astype(np.float64)
        # An SVM's scores may break a tie in its votes otherwise than `predict`, which counts.
        best = np.argsort(-np.where(is_predicted, np.inf, scores), axis=1, kind="stable")[:, :top]
        return best, np.take_along_axis(scores, best, axis=1)

    def _scores(self, images: Any) -> Scores:
        for name in ("decision_function", "predict_proba"):
            if hasattr(self.estimator, name):
                scores = np.asarray(getattr(self.estimator, name)(images), np.float64)
                return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return np.empty(0)
