"""What the eight subspace estimators share: one `fit`, one `transform`."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.subspace import Kernel, Problem, Projection, Solution, solve
from subface.subspace.blocks import Array, Stack, is_dask

DEFAULT_IMAGE_COMPONENTS = 50
DEFAULT_ROW_COMPONENTS = 10


class Subspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A projection of whole images or, with `_by_rows`, of each of their rows."""

    _by_rows: ClassVar[bool] = False
    n_components: int | None
    image_shape_: tuple[int, int]
    projection_: Projection

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the axes from images (n, h, w), or (n, w) for images of one row."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Stack:
        """Fit, and return what `transform(X)` would."""
        samples, scores = self._fit(X, y)
        if scores is None or is_dask(samples):
            return self._project(samples)
        return scores.reshape(len(samples), -1).astype(_output_type(samples))

    def transform(self, X: Any) -> Stack:
        """Images (n, h, w) -> scores (n, k), or (n, h * k) for the two-dimensional methods."""
        self._require_fitted()
        return self._project(self._samples(inputs.checked_images(self, X, fitting=False)))

    def max_components(self, X: Any, y: Any = None) -> int:
        """The largest `n_components` that `fit(X, y)` accepts."""
        count, *size = np.shape(X)
        rows = size[0] if self._by_rows and len(size) == 2 else 1
        people = None if y is None else len(np.unique(y))
        return self._most_components((count, rows, int(np.prod(size)) // rows), people)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "projection_")

    @property
    def n_components_(self) -> int:
        return len(self.eigenvalues_)

    @property
    def eigenvalues_(self) -> Array:
        """Each axis's scatter or, for the discriminants, Fisher's ratio; largest first."""
        return self.projection_.eigenvalues

    @property
    def _n_features_out(self) -> int:
        return self.n_components_ * (self.image_shape_[0] if self._by_rows else 1)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _samples(self, images: Stack) -> Stack:
        return images if self._by_rows else images.reshape(images.shape[0], 1, -1)

    def _project(self, samples: Stack) -> Stack:
        scores = self.projection_.apply(samples, _output_type(samples))
        return scores.reshape(samples.shape[0], -1)

    def _fit(self, X: Any, y: Any) -> tuple[Stack, Array | None]:
        """The samples, and their scores (n * h, k) if the solver had them to hand."""
        # A failed fit must not leave old axes beside a new image size.
        self.__dict__.pop("projection_", None)
        samples = self._samples(inputs.checked_images(self, X, fitting=True))
        problem = self._problem(samples, y)
        name = type(self).__name__
        if problem.n_rows < 2 * problem.positions:
            raise NotEnoughDataError(f"{name} needs at least two images, but got 1 sample.")
        people = None if problem.labels is None else int(problem.labels.max()) + 1
        most = self._most_components(samples.shape, people)
        asked = inputs.checked_count("n_components", self.n_components)
        if asked is not None and asked > most:
            raise NotEnoughDataError(
                f"n_components={asked} is too many: {name} can find at most {most} in "
                f"{samples.shape[0]} images of size {self.image_shape_}"
                f"{f' of {people} people' if people else ''}. Ask for fewer, or leave it unset."
            )
        problem = replace(problem, n_components=asked or min(most, self._default_components()))
        solution = solve(problem, getattr(self, "solver", "auto"))
        if asked is None:
            solution = solution.leading(int(np.count_nonzero(solution.projection.eigenvalues)))
        self.solver_, self.approximation_error_ = solution.solver, solution.error
        self.projection_ = solution.projection
        self._describe(problem, solution)
        return samples, solution.scores

    def _problem(self, samples: Stack, y: Any) -> Problem:
        raise NotImplementedError

    def _describe(self, problem: Problem, solution: Solution) -> None:
        """Set the fitted attributes of one kind of estimator."""

    def _default_components(self) -> int:
        return DEFAULT_ROW_COMPONENTS if self._by_rows else DEFAULT_IMAGE_COMPONENTS

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        return int(shape[0] * shape[1])


class LinearSubspace(Subspace):
    """Axes in pixel space, about the mean image (Nhat and Lee, eq. 3 and 11)."""

    @property
    def components_(self) -> Array:
        """The unit-length axes as rows: (k, h * w), or (k, w) for the two-dimensional methods."""
        return self.projection_.weights.T

    def _problem(self, samples: Stack, y: Any) -> Problem:
        return Problem(samples, Kernel("linear"), 1, mean_image=True)

    def _describe(self, problem: Problem, solution: Solution) -> None:
        super()._describe(problem, solution)
        assert solution.means is not None
        self.mean_ = solution.means.ravel()

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        return min(super()._most_components(shape, people), shape[2])

    def _reconstruct(self, features: Any, patterns: Array) -> Array:
        """The mean image plus `patterns` (k, w), mixed by `features`."""
        features = check_array(features, dtype=[np.float64, np.float32])
        if features.shape[1] != self._n_features_out:
            raise InputError(
                f"Expected {self._n_features_out} features per image, as transform gives, "
                f"not {features.shape[1]}."
            )
        images = (features.reshape(-1, len(patterns)) @ patterns).reshape(len(features), -1)
        images += self.mean_
        shape = self.image_shape_ if self.image_shape_[0] > 1 else self.image_shape_[1:]
        return np.asarray(images, features.dtype).reshape(-1, *shape)


class KernelSubspace(Subspace):
    """Axes in a kernel's feature space."""

    tol: float
    n_landmarks: int | None
    random_state: Any

    @property
    def gamma_(self) -> float:
        """The gamma in use: the one given, or the one taken from the data."""
        return self.projection_.kernel.gamma

    def _problem(self, samples: Stack, y: Any) -> Problem:
        return Problem(
            samples,
            inputs.checked_kernel(self, samples),
            1,
            tol=0.0 if self.tol == 0 else inputs.checked_number("tol", self.tol, above=0),
            n_landmarks=inputs.checked_count("n_landmarks", self.n_landmarks),
            seed=inputs.checked_seed(self.random_state),
        )


def _output_type(samples: Stack) -> type:
    return np.float32 if samples.dtype == np.float32 else np.float64
