"""What the four discriminants share, and the classifier of the two for whole images."""

import warnings
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.estimators.base import output_type
from subface.estimators.batches import Incremental
from subface.estimators.given import Given, Tally
from subface.subspace import Problem, Projection, Solution
from subface.subspace.blocks import is_dask
from subface.subspace.criteria import inverse_root
from subface.subspace.devices import Array, DeviceArray, device_of, to_host

# Beyond this many people, further axes add little to recognition and much to the time.
DEFAULT_DISCRIMINANTS = 200
# Small enough to leave well-sampled directions alone, and large enough to survive duplicates.
DEFAULT_REGULARIZATION = 0.01

Shrinkage = float | Literal["auto"] | None


class Fisher(Incremental):
    """The axes that best separate people."""

    _takes_shares = False
    regularization: float
    shrinkage: Shrinkage

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _problem(self, given: Given) -> Problem:
        classes, labels = inputs.checked_labels(self, given.y, given.samples.shape[0])
        self.classes_ = self._beside(given.y, classes)
        return replace(
            super()._problem(given),
            labels=labels,
            regularization=inputs.checked_number("regularization", self.regularization, above=0),
            shrinkage=_checked_shrinkage(self.shrinkage),
        )

    def _people(self, n_images: int) -> int:
        people = int(self.classes_.shape[0])
        inputs.require_repeated_people(type(self).__name__, people, n_images)
        return people

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        self.shrinkage_ = None if self.shrinkage is None else solution.shrinkage

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        most = super()._most_components(shape, people)
        return most if people is None else min(most, (people - 1) * shape[1])


@dataclass(frozen=True)
class Gaussians:
    """One normal distribution a person, along all the axes that were found."""

    later_axes: Projection
    """The axes beyond `n_components`, without the centres, which they share with the first."""
    means: Array
    """Shape (people, axes)."""
    precisions: Array
    """One over the variance within a person, ridge included; 0 for an axis that is not there."""


class FisherClassifier(ClassifierMixin, Fisher):  # type: ignore[misc]
    """Bayes's rule for people who are normally distributed with one covariance.

    Fisher's axes make that covariance diagonal, and hold all that tells the people apart.
    """

    priors: Any

    def decision_function(self, X: Any) -> Any:
        """Each person's log-posterior up to a constant, (n, people); for two, the log-odds (n,)."""
        found = self._log_joint(X, "decision_function")
        return self._beside(X, found[:, 1] - found[:, 0] if found.shape[1] == 2 else found)

    def predict(self, X: Any) -> Any:
        """The most probable person for each image, shape (n,)."""
        found = self._log_joint(X, "predict")
        labels = to_host(self.classes_)[to_host(device_of(found).xp.argmax(found, axis=1))]
        return self._beside(X, labels) if labels.dtype.kind in "biuf" else labels

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return self._beside(X, self._log_posterior(X, "predict_log_proba"))

    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, shape (n, people). Strangers have no column."""
        found = self._log_posterior(X, "predict_proba")
        return self._beside(X, device_of(found).xp.exp(found))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the images for which `predict` gives `y`."""
        y, found, weights = (
            inputs.usable(part, on_device=False) for part in (y, self.predict(X), sample_weight)
        )
        return float(accuracy_score(y, found, sample_weight=weights))

    def _first_count(self, most: int) -> int:
        # The classifier uses all the axes, however few `transform` gives.
        return min(most, max(super()._first_count(most), DEFAULT_DISCRIMINANTS))

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        assert problem.labels is not None and solution.person_scores is not None
        counts = (
            np.bincount(problem.labels) if solution.sums is None else solution.sums.moments.counts
        )
        fitted, means, kept = solution.projection, solution.person_scores[:, 0], self.n_components_
        # Fisher's ratio is the scatter between people over that within them.
        between = counts @ means**2 * (1 - solution.shrinkage)
        precisions = tally.images * fitted.eigenvalues / np.where(between > 0, between, np.inf)
        later = (fitted.weights[..., kept:], fitted.offset[kept:], fitted.eigenvalues[kept:])
        self.gaussians_ = Gaussians(Projection(fitted.kernel, None, *later), means, precisions)
        self.priors_ = self._placed(self._checked_priors(counts))
        self.explained_variance_ratio_ = self._placed(
            fitted.eigenvalues[:kept] / fitted.eigenvalues.sum()
        )

    def _variances(self) -> Array:
        self._all_axes()
        return inverse_root(self.gaussians_.precisions[: self.n_components_]) ** 2

    def _checked_priors(self, counts: Array) -> Array:
        if self.priors is None:
            return np.asarray(counts / counts.sum())
        priors = np.asarray(inputs.usable(self.priors, on_device=False), np.float64)
        if priors.shape != counts.shape:
            # More people may come in a later batch.
            error = NotEnoughDataError if priors.size > len(counts) else InputError
            raise error(
                f"priors has {priors.size} values for {len(counts)} people. Give one for each, in "
                "the order of their sorted labels."
            )
        if not (np.isfinite(priors).all() and priors.min() >= 0 and priors.any()):
            raise InputError(f"priors must be non-negative and not all zero, not {self.priors!r}.")
        if not np.isclose(priors.sum(), 1):
            warnings.warn("The priors do not sum to 1, so they were scaled to.", stacklevel=2)
        return np.asarray(priors / priors.sum())

    def _all_axes(self) -> Projection:
        if not hasattr(self, "gaussians_"):
            self._require_fitted()
            raise self._saved_without("the people's means")
        if self._unsaved.prepared is None:
            kept, rest = self.projection_, self.gaussians_.later_axes
            parts: dict[str, Any] = {
                name: np.concatenate([getattr(kept, name), getattr(rest, name)], axis=-1)
                for name in ("weights", "offset", "eigenvalues")
            }
            self._unsaved.prepared = replace(kept, **parts)
        axes: Projection = self._unsaved.prepared
        return axes

    def _linear_rule(self) -> tuple[Array, Array]:
        """The log-posteriors, up to a constant, are scores @ slopes + intercepts."""
        slopes = self.gaussians_.means * self.gaussians_.precisions
        with np.errstate(divide="ignore"):
            priors = np.log(to_host(self.priors_))
        return slopes.T, priors - np.sum(slopes * self.gaussians_.means, axis=1) / 2

    def _log_joint(self, X: Any, method: str, relative: bool = False) -> DeviceArray:
        samples = self._samples(self._checked(X, method))
        scores = self._all_axes().apply(samples)[:, 0, :]
        scores = scores.compute() if is_dask(scores) else scores
        device = device_of(scores)
        slopes, intercepts = map(device.put, self._linear_rule())
        found = scores @ slopes + intercepts
        if relative:
            found -= device.xp.max(found, axis=1, keepdims=True)
        return device.cast(found, output_type(samples))

    def _log_posterior(self, X: Any, method: str) -> DeviceArray:
        found = self._log_joint(X, method, relative=True)
        xp = device_of(found).xp
        return found - xp.log(xp.sum(xp.exp(found), axis=1, keepdims=True))


def _checked_shrinkage(value: Any) -> Shrinkage:
    if value is None or (isinstance(value, str) and value == "auto"):
        return None if value is None else "auto"
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"shrinkage must be None, 'auto' or a number from 0 to 1, not {value!r}.")
    return float(value)
