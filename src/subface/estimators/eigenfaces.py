"""The eigenface procedure in full, after Turk and Pentland and the survey of Dhokai and others."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import pairwise_distances_argmin_min, pairwise_distances_chunked

from subface.errors import InputError
from subface.estimators import inputs
from subface.estimators.base import Subspace
from subface.estimators.given import Given
from subface.estimators.pca import PCA
from subface.subspace import Problem
from subface.subspace.blocks import Stack, as_rows
from subface.subspace.devices import Array

FACE_RULES = ("face_space", "mean_distance")
# The share of held-out strangers that an estimated `known_threshold` may name.
_STRANGERS_NAMED = 0.01
# Thresholds come from few held-out faces, and new ones fall a little outside their range.
_HEADROOM = 1.1
# Four fifths of the people span nearly the same face space as all of them.
_FOLDS = 5
# Even a dim face has a good part of the mean face's contrast.
_LEAST_CONTRAST = 1 / 20


@dataclass(frozen=True)
class EigenfaceDecision:
    """What `Eigenfaces.decide` made of one image. Distances are in pixel units."""

    status: Literal["known", "unknown", "no_face"]
    label: Any
    """The person if `status` is "known", else None."""
    distance: float
    """From the nearest training image, in face space."""
    face_space_distance: float
    """From the image's own reconstruction."""
    mean_distance: float
    """From all training images on average, in face space: the survey's D."""


class Eigenfaces(ClassifierMixin, PCA):  # type: ignore[misc]
    """`PCA` with a nearest-neighbour match and the choice between known, unknown and not a face.

    Parameters
    ----------
    n_components : int, float or None, default=None
        As for `PCA`.
    face_rule : {"face_space", "mean_distance"}, default="face_space"
        The distance that tells faces from other images. "face_space" is the distance from the
        image's reconstruction. "mean_distance", the survey's rule, is the mean distance from the
        training weights. A blank image is never a face.
    face_threshold : float or None, default=None
        An image is not a face if that distance exceeds this. None estimates it.
    known_threshold : float or None, default=None
        A face is known if its nearest training image is within this. None estimates it.

    Attributes
    ----------
    mean_face_ : array of shape (h, w)
    eigenfaces_ : array of shape (k, h, w)
    weights_ : array of shape (n, k)
        The training images' scores.
    classes_ : array of shape (people,)
    face_threshold_, known_threshold_ : float
        The thresholds in use.

    See Also
    --------
    PCA : Whose fitted attributes this has too.

    References
    ----------
    Turk and Pentland, "Eigenfaces for Recognition", 1991.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import Eigenfaces
    >>> faces = np.random.default_rng(0).normal(size=(20, 8, 8)).cumsum(axis=1)
    >>> model = Eigenfaces(n_components=10).fit(faces, np.arange(20))
    >>> [decision.status for decision in model.decide([faces[3], np.zeros((8, 8))])]
    ['known', 'no_face']
    """

    # It matches against the scores of every training image, which new axes would put out of date.
    _takes_batches = False
    _on_devices = False
    # A weight has no meaning for the nearest neighbour, so these take none.
    fit, fit_transform = Subspace.fit, Subspace.fit_transform  # type: ignore[assignment]

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        face_rule: str = "face_space",
        face_threshold: float | None = None,
        known_threshold: float | None = None,
    ) -> None:
        self.n_components, self.face_rule = n_components, face_rule
        self.face_threshold, self.known_threshold = face_threshold, known_threshold

    @property
    def mean_face_(self) -> Array:
        """Shape (h, w)."""
        return np.reshape(self.mean_, self.image_shape_)

    @property
    def eigenfaces_(self) -> Array:
        """Shape (k, h, w)."""
        return np.reshape(self.components_, (-1, *self.image_shape_))

    def reconstruct(self, X: Any) -> Array:
        """Each image's nearest point in face space."""
        return np.asarray(self.inverse_transform(self.transform(X)))

    def predict(self, X: Any) -> Array:
        """The person in the nearest training image, however far; `decide` can also refuse."""
        nearest, _ = pairwise_distances_argmin_min(np.asarray(self.transform(X)), self.weights_)
        return np.asarray(self.classes_[self.people_[nearest]])

    def decide(self, X: Any) -> list[EigenfaceDecision]:
        """Known, unknown or not a face, for each image."""
        samples = self._samples(self._checked(X, "decide"))
        weights = as_rows(self.projection_.apply(samples))
        nearest, distances = pairwise_distances_argmin_min(weights, self.weights_)
        from_space, means = self._from_face_space(samples, weights), self._mean_distances(weights)
        is_face = (from_space if self.face_rule == "face_space" else means) <= self.face_threshold_
        # A flat grey image is as near to face space as many faces are.
        is_face &= as_rows(samples).std(axis=1) >= self.mean_.std() * _LEAST_CONTRAST
        known = is_face & (distances <= self.known_threshold_)
        labels = np.where(
            known, self.classes_[self.people_[nearest]].astype(object), np.array(None)
        )
        statuses = np.select([known, is_face], ["known", "unknown"], "no_face")
        columns = (statuses, labels, distances, from_space, means)
        return [EigenfaceDecision(*row) for row in zip(*(c.tolist() for c in columns), strict=True)]

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Stack, Array | None]:
        if self.face_rule not in FACE_RULES:
            raise InputError(f"face_rule must be one of {FACE_RULES}, not {self.face_rule!r}.")
        face, known = self.face_threshold, self.known_threshold
        for name, value in [("face_threshold", face), ("known_threshold", known)]:
            if value is not None:
                inputs.checked_number(name, value, above=0)
        samples, scores = super()._fit(X, y)
        self.weights_ = as_rows(self.projection_.apply(samples) if scores is None else scores)
        if face is None or known is None:
            estimates = self._estimate_thresholds(as_rows(samples))
            face, known = face or estimates[0], known or estimates[1]
        self.face_threshold_, self.known_threshold_ = face, known
        return samples, self.weights_

    def _problem(self, given: Given) -> Problem:
        self.classes_, self.people_ = inputs.checked_labels(self, given.y, given.samples.shape[0])
        return super()._problem(given)

    def _from_face_space(self, samples: Stack, weights: Array) -> Array:
        residuals = as_rows(samples) - self.mean_ - weights @ self.components_
        return np.asarray(np.linalg.norm(residuals, axis=1))

    def _mean_distances(self, weights: Array) -> Array:
        chunks = pairwise_distances_chunked(weights, self.weights_, working_memory=64)
        return np.concatenate([chunk.mean(axis=1) for chunk in chunks])

    def _estimate_thresholds(self, rows: Array) -> tuple[float, float]:
        """What new faces stay within, and what strangers rarely come within.

        Training images lie in or near their own face space, as new faces do not. So each fifth of
        the people, or of a lone person's photos, is measured in the face space of the rest.
        """
        folds = (self.people_ if len(self.classes_) > 1 else np.arange(len(rows))) % _FOLDS
        from_space, nearest = np.zeros((2, len(rows)))
        for fold in np.unique(folds):
            out = folds == fold
            rest, held = rows[~out], rows[out]
            rebuilt = rest[0]
            if np.ptp(rest, axis=0).any():
                space = PCA(min(self.n_components_, len(rest)))
                enrolled, weights = space.fit_transform(rest), space.transform(held)
                rebuilt = space.inverse_transform(weights)
                nearest[out] = pairwise_distances_argmin_min(weights, enrolled)[1]
            from_space[out] = np.linalg.norm(held - rebuilt, axis=1)
        face = from_space.max()
        if self.face_rule == "mean_distance":
            face = self._mean_distances(self.weights_).max() * len(rows) / (len(rows) - 1)
        known = np.quantile(nearest, _STRANGERS_NAMED, method="lower")
        rounding = 1e-5 * self.explained_variance_[0] ** 0.5
        return float(max(_HEADROOM * face, rounding)), float(max(known / _HEADROOM, rounding))
