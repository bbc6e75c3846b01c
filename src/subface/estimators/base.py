"""What the subspace estimators share: one `fit`, one `transform`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.estimators.given import Given, Tally
from subface.subspace import Kernel, Problem, Projection, Solution, solve
from subface.subspace.blocks import Stack, as_rows, is_dask, reshaped
from subface.subspace.criteria import inverse_root
from subface.subspace.devices import HOST, Array, Device, DeviceArray, device_of, to_host

# Recognition on the public face sets gains little from more than these.
DEFAULT_IMAGE_COMPONENTS = 50
DEFAULT_ROW_COMPONENTS = 10


@dataclass
class Unsaved:
    """What a fitted estimator holds besides its fitted attributes, and `save` leaves out."""

    like: DeviceArray | None = None
    """An empty array on the device of the training images, unless that is the host."""
    batches: Any = None
    """What `partial_fit` goes on from."""
    prepared: Any = None
    """Whatever one kind of estimator works out on first use."""


class ImageTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer of image stacks, whose results are on the device of its input."""

    _on_devices: ClassVar[bool] = True
    image_shape_: tuple[int, int]
    _unsaved: Unsaved

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.array_api_support = self._on_devices
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "projection_")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _saved_without(self, what: str) -> InputError:
        return InputError(
            f"This {type(self).__name__} was saved by an earlier subface, without {what}. It can "
            "still transform; for more, fit it again."
        )

    def _start_anew(self, X: Any) -> Stack:
        """Forget the last fit, and check the images of the next."""
        # A failed fit must not leave old axes beside a new image size.
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        device = self._device_of(X)
        self._unsaved = Unsaved(None if device.is_host else device.empty((0,), np.float32))
        return inputs.checked_images(self, X, fitting=True, on_device=self._on_devices)

    def _checked(self, X: Any, method: str) -> Stack:
        """The images that a method of the fitted estimator is given."""
        self._require_fitted()
        # Any device works with any fit. But those who ask for scikit-learn's rules get its check.
        fitted_on = device_of(self._unsaved.like)
        is_strict = not fitted_on.is_host and get_config()["array_api_dispatch"]
        if is_strict and device_of(X) != fitted_on:
            raise InputError(
                f"With array_api_dispatch on, the input of {type(self).__name__}.{method}() must "
                "use the same namespace and device as that of fit(). Move it there."
            )
        return inputs.checked_images(self, X, fitting=False, on_device=self._on_devices)

    def _device_of(self, X: Any) -> Device:
        return device_of(X) if self._on_devices else HOST

    def _beside(self, X: Any, result: Any) -> Any:
        """A result on the device of the input `X`, if it is not there already."""
        device = self._device_of(X)
        if device.is_host or not isinstance(result, np.ndarray):
            return result
        is_too_wide = result.dtype == np.float64 and not device.has_float64()
        return device.put(result, np.float32 if is_too_wide else None)

    def _placed(self, array: Array) -> Any:
        """A fitted array on the device of the training images."""
        return self._beside(self._unsaved.like, array)

    def _as_images(self, rows: DeviceArray, scores: DeviceArray, X: Any) -> DeviceArray:
        """Rebuilt rows in the shape of the training images and the precision of their `scores`."""
        shape = self.image_shape_ if self.image_shape_[0] > 1 else self.image_shape_[1:]
        images = device_of(rows).cast(reshaped(rows, -1, *shape), output_type(scores))
        return self._beside(X, images)


class Subspace(ImageTransformer):
    """A projection of whole images or, with `_by_rows`, of each of their rows."""

    _by_rows: ClassVar[bool] = False
    _takes_shares: ClassVar[bool] = True
    n_components: int | float | None
    whiten = False
    kernel: Any = "linear"
    projection_: Projection

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the axes.

        Parameters
        ----------
        X : array of shape (n, h, w), or (n, w) for images of one row
            A NumPy array, a memory map, or a Dask, PyTorch or CuPy array.
        y : array of shape (n,), optional
            Each image's person, for the methods that need it.

        Returns
        -------
        self
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Stack:
        """Fit, and return what `transform(X)` would, up to `tol`."""
        return self._fitted_features(X, *self._fit(X, y))

    def _fitted_features(self, X: Any, samples: Stack, scores: Array | None) -> Stack:
        if scores is None or is_dask(samples):
            return self._features(X, self.projection_.apply(samples, output_type(samples)))
        scores = scores.reshape(*samples.shape[:2], -1).astype(output_type(samples))
        return self._features(X, device_of(samples).put(scores))

    def transform(self, X: Any) -> Stack:
        """Score images along the axes.

        Parameters
        ----------
        X : array of shape (n, h, w), or (n, w) for images of one row

        Returns
        -------
        array of shape (n, k), or (n, h * k) for the two-dimensional methods
            Of the same kind as `X`; float32 if `X` is, and otherwise float64.
        """
        samples = self._samples(self._checked(X, "transform"))
        return self._features(X, self.projection_.apply(samples, output_type(samples)))

    def max_components(self, X: Any, y: Any = None) -> int:
        """The largest `n_components` that `fit(X, y)` accepts."""
        count, *size = X.shape if hasattr(X, "shape") else np.shape(X)
        rows = size[0] if self._by_rows and len(size) == 2 else 1
        people = None if y is None else len(np.unique(inputs.usable(y, on_device=False)))
        return self._most_components((count, rows, int(np.prod(size)) // rows), people)

    @property
    def n_components_(self) -> int:
        return len(self.projection_.eigenvalues)

    @property
    def eigenvalues_(self) -> Any:
        """Each axis's scatter or, for the discriminants, Fisher's ratio; largest first."""
        return self._placed(self.projection_.eigenvalues)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_ * (self.image_shape_[0] if self._by_rows else 1)

    def _samples(self, images: Stack) -> Stack:
        return images if self._by_rows else reshaped(images, images.shape[0], 1, -1)

    def _features(self, X: Any, scores: Stack) -> Stack:
        """What `transform` makes of the scores (n, h, k) of the images `X`."""
        if self.whiten:
            scales = inverse_root(self._variances())
            scores = scores * device_of(scores).put(scales, output_type(scores))
        return self._beside(X, reshaped(scores, scores.shape[0], self._n_features_out))

    def _variances(self) -> Array:
        """The variance of each component that `whiten` brings to 1."""
        raise NotImplementedError

    def _spreads(self) -> Array:
        """What `transform` divided each component by."""
        return np.sqrt(self._variances()) if self.whiten else np.ones(self.n_components_)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Stack, Array | None]:
        """The samples, and their scores (n * h, k) if the solver had them to hand."""
        samples = self._samples(self._start_anew(X))
        given = Given(samples, y, inputs.is_table(X), self.kernel).weighing(sample_weight)
        if not given.tally.images:
            raise NotEnoughDataError("Every sample_weight is zero. Give some images a weight.")
        problem = self._problem(given)
        solution = self._solve(problem, given.tally, lambda p: solve(p, self._solver()))
        self._keep(given, problem, solution)
        return samples, solution.scores

    def _solve(
        self, problem: Problem, tally: Tally, solver: Callable[[Problem], Solution]
    ) -> Solution:
        """Find as many axes as `n_components` asks for, and set the fitted attributes."""
        n_images = tally.images
        name, shape = type(self).__name__, (n_images, *problem.images.shape[1:])
        asked = inputs.checked_components(self.n_components, may_be_share=self._takes_shares)
        inputs.checked_flag("whiten", self.whiten)
        people = self._people(n_images)
        if n_images * shape[1] < 2 * problem.positions:
            raise NotEnoughDataError(f"{name} needs at least two images, but got 1 sample.")
        most = self._most_components(shape, people)
        if isinstance(asked, int) and asked > most:
            raise NotEnoughDataError(
                f"n_components={asked} is too many: {name} can find at most {most} in "
                f"{n_images} images of size {self.image_shape_}"
                f"{f' of {people} people' if people else ''}. Ask for fewer, or leave it unset."
            )
        problem = replace(problem, n_components=self._first_count(most))
        if isinstance(asked, float):
            found, kept = _reaching_share(problem, solver, asked, most)
        else:
            found = solver(problem)
            kept = asked or int(np.count_nonzero(found.projection.eigenvalues))
        found = self._refined(problem, kept, found, solver)
        solution = found if kept == len(found.projection.eigenvalues) else found.leading(kept)
        self.solver_, self.approximation_error_ = solution.solver, solution.error
        self.projection_, self._unsaved.prepared = solution.projection, None
        try:
            self._describe(problem, found, tally)
        except InputError:
            del self.projection_
            raise
        return solution

    def _refined(
        self,
        problem: Problem,
        count: int,
        solution: Solution,
        solver: Callable[[Problem], Solution],
    ) -> Solution:
        """What one kind of estimator makes of a solution, once the `count` of axes is settled."""
        return solution

    def _first_count(self, most: int) -> int:
        """How many axes to find, unless a share of the variance turns out to need more."""
        asked = inputs.checked_components(self.n_components, may_be_share=self._takes_shares)
        default = DEFAULT_ROW_COMPONENTS if self._by_rows else DEFAULT_IMAGE_COMPONENTS
        return min(most, asked if isinstance(asked, int) else default)

    def _solver(self) -> str:
        return str(getattr(self, "solver", "auto"))

    def _problem(self, given: Given) -> Problem:
        """The settings, checked, and the samples."""
        raise NotImplementedError

    def _people(self, n_images: int) -> int | None:
        """How many people the discriminants have to tell apart."""
        return None

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        """Set the fitted attributes of one kind of estimator, from all the axes that were found."""

    def _keep(self, given: Given, problem: Problem, solution: Solution) -> None:
        """Keep what later calls need of the images of a `fit`."""

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        return int(shape[0] * shape[1])


class LinearSubspace(Subspace):
    """Axes in pixel space, about the mean image (Nhat and Lee, eq. 3 and 11)."""

    @property
    def components_(self) -> Any:
        """The axes as rows: (k, h * w), or (k, w) for the two-dimensional methods."""
        return self._placed(self.projection_.weights.T)

    def _problem(self, given: Given) -> Problem:
        problem = Problem(given.samples, Kernel(), 1, is_table=given.is_table, mean_image=True)
        return problem.weighing(given.row_weights)

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        assert solution.projection.mean is not None
        self.mean_ = self._placed(solution.projection.mean.ravel())

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        return min(super()._most_components(shape, people), shape[2])

    def _reconstruct(self, X: Any, patterns: Array) -> DeviceArray:
        """The mean image plus `patterns` (k, w), mixed by the features `X`."""
        scores = inputs.checked_scores(X, self._n_features_out)
        device = device_of(scores)
        rows = as_rows(reshaped(scores, -1, len(patterns))) @ device.put(patterns)
        images = reshaped(rows, scores.shape[0], -1)
        images += device.put(to_host(self.mean_), np.float64)
        return self._as_images(images, scores, X)


class KernelSubspace(Subspace):
    """Axes in a kernel's feature space."""

    tol: float
    n_landmarks: int | None
    random_state: Any

    @property
    def gamma_(self) -> float:
        """The gamma in use: the one given, or the one taken from the data."""
        return self.projection_.kernel.gamma

    @property
    def coef0_(self) -> float:
        """The coef0 in use: the one given, or the one taken from the data."""
        return self.projection_.kernel.coef0

    def _problem(self, given: Given) -> Problem:
        return Problem(
            given.samples,
            given.kernel or inputs.checked_kernel(self, lambda: given.extent),
            1,
            is_table=given.is_table,
            tol=0.0 if self.tol == 0 else inputs.checked_number("tol", self.tol, above=0),
            n_centres=inputs.checked_count("n_landmarks", self.n_landmarks),
            seed=inputs.checked_seed(self.random_state),
        ).weighing(given.row_weights)


def output_type(samples: Stack) -> type:
    return np.float32 if samples.dtype == device_of(samples).xp.float32 else np.float64


def _reaching_share(
    problem: Problem, solver: Callable[[Problem], Solution], share: float, most: int
) -> tuple[Solution, int]:
    """A solution, and the fewest of its axes that hold more than `share` of the variance."""
    if problem.kernel.is_indefinite:
        raise InputError(
            f"n_components={share} is a share of the variance, which an indefinite kernel does not "
            "have. Give a whole number."
        )
    while True:
        solution = solver(problem)
        values, count = solution.projection.eigenvalues, problem.n_components
        lacking = share * solution.total - np.cumsum(values)
        if lacking[-1] < 0 or count == most or not values[-1]:
            return solution, int(min(np.count_nonzero(lacking >= 0) + 1, np.count_nonzero(values)))
        # The later axes are smaller than the last, on faces by about a third on average.
        more = max(count, 3 * lacking[-1] / values[-1])
        problem = replace(problem, n_components=int(min(most, count + more)))
