"""Principal components of whole images and of their rows: the axes of most variance."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from subface.errors import InputError
from subface.estimators import inputs
from subface.estimators.base import LinearSubspace, output_type
from subface.estimators.batches import Incremental, takes_batches
from subface.estimators.given import Given, Tally
from subface.subspace import Problem, Solution
from subface.subspace.blocks import Stack, as_rows, map_blocks, reshaped
from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.distances import require_distances
from subface.subspace.kernels import squared_lengths
from subface.subspace.robust import least_distances


class MostVariance(Incremental):
    """What the linear and the kernel methods of Nhat and Lee share."""

    loss = "l2"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the axes.

        Parameters
        ----------
        X : array of shape (n, h, w), or (n, w) for images of one row
            A NumPy array, a memory map, or a Dask, PyTorch or CuPy array.
        y : ignored
        sample_weight : array of shape (n,), optional
            How many times each image counts. It need not be whole, and 0 leaves the image out.

        Returns
        -------
        self
        """
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Stack:
        """Fit, and return what `transform(X)` would, up to `tol`."""
        return self._fitted_features(X, *self._fit(X, y, sample_weight))

    @available_if(takes_batches)  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from one more batch, as if `fit` had been given all the batches so far.

        The arguments are those of `fit`, and `classes` is ignored. There is no `partial_fit` with
        `loss="l21"`, which reads the images many times.
        """
        return self._add_batch(X, y, classes, sample_weight)

    @property
    def _takes_batches(self) -> bool:  # type: ignore[override]
        return self.loss != "l21"

    @property
    def singular_values_(self) -> Any:
        """The length of each component's training scores."""
        return self._placed(np.sqrt(self.projection_.eigenvalues))

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        values, self.n_samples_ = self.projection_.eigenvalues, tally.images
        self.explained_variance_ = self._placed(values / tally.freedom(problem.images.shape[1]))
        # An indefinite kernel's trace can be less than its positive eigenvalues.
        self.explained_variance_ratio_ = self._placed(values / max(solution.total, values.sum()))

    def _problem(self, given: Given) -> Problem:
        if not isinstance(self.loss, str) or self.loss not in ("l2", "l21"):
            raise InputError(f"loss must be 'l2' or 'l21', not {self.loss!r}.")
        problem = super()._problem(given)
        if self.loss == "l21":
            require_distances(problem.kernel, "loss='l21'")
        return problem

    def _refined(
        self,
        problem: Problem,
        count: int,
        solution: Solution,
        solver: Callable[[Problem], Solution],
    ) -> Solution:
        if self.loss == "l2":
            return solution
        return least_distances(
            replace(problem, n_components=count), solution.leading(count), solver
        )

    def _variances(self) -> Array:
        return to_host(self.explained_variance_).astype(np.float64)


class _LinearPCA(MostVariance, LinearSubspace):
    svd_solver = "auto"
    random_state: Any = None

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        whiten: bool = False,
        loss: str = "l2",
        solver: str = "auto",
        svd_solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components, self.whiten, self.loss = n_components, whiten, loss
        self.solver, self.svd_solver, self.random_state = solver, svd_solver, random_state

    def inverse_transform(self, X: Any) -> Any:
        """The images in the subspace that have these scores.

        Parameters
        ----------
        X : array of the shape that `transform` gives

        Returns
        -------
        array of shape (n, h, w), or (n, w) for images of one row
        """
        self._require_fitted()
        return self._reconstruct(X, (self.projection_.weights * self._spreads()).T)

    def _solver(self) -> str:
        return inputs.checked_solver(super()._solver(), "svd_solver", self.svd_solver)

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        values, height = self.projection_.eigenvalues, problem.images.shape[1]
        others = min(max(tally.images, tally.weight) * height, problem.width) - len(values)
        rest = max(solution.total - float(values.sum()), 0.0) / tally.freedom(height)
        self.noise_variance_ = rest / others if others > 0 else 0.0


class PCA(_LinearPCA):
    """Principal components of whole images, or eigenfaces: (n, h, w) -> (n, k).

    Parameters
    ----------
    n_components : int, float or None, default=None
        The number of axes, or between 0 and 1 the share of the variance that they must exceed.
        None is 50, or the data's rank if that is less.
    whiten : bool, default=False
        Whether to scale each component to unit variance.
    loss : {"l2", "l21"}, default="l2"
        "l2" sums the images' squared distances from the subspace. "l21" sums the distances, so that
        outliers steer the axes less; it takes about ten fits, and its axes are not nested.
    solver : {"auto", "exact", "covariance", "gram", "lanczos"}, default="auto"
        "auto" keeps about six digits or more and "exact" about ten. The others force a route.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        For code written for scikit-learn: "randomized" is "auto", and the others are "exact".
    random_state : optional
        For code written for scikit-learn. No result depends on it.

    Attributes
    ----------
    components_ : array of shape (k, h * w)
        The unit-length axes, best first. The largest loading of each is positive.
    mean_ : array of shape (h * w,)
    eigenvalues_, singular_values_ : arrays of shape (k,)
        The scatter along each axis, and its square root.
    explained_variance_, explained_variance_ratio_ : arrays of shape (k,)
    noise_variance_ : float
        The mean variance along the axes that were left out.
    n_components_, n_samples_ : int
    image_shape_ : tuple of int
    solver_ : str
        The route that ran.

    See Also
    --------
    TwoDPCA : The same for image rows.
    Eigenfaces : Adds the choice between known, unknown and not a face.

    References
    ----------
    Turk and Pentland, "Eigenfaces for Recognition", 1991.
    Tipping and Bishop, "Probabilistic Principal Component Analysis", 1999.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import PCA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> model = PCA(n_components=5).fit(images)
    >>> model.inverse_transform(model.transform(images)).shape
    (20, 8, 6)
    """

    def score_samples(self, X: Any) -> Any:
        """Each image's log-likelihood under probabilistic PCA, shape (n,)."""
        samples = self._samples(self._checked(X, "score_samples"))
        device, width = device_of(samples), samples.shape[2]
        axes, variances, noise = self._normal_distribution()
        constant = np.log(variances).sum() + (width - len(variances)) * math.log(noise)
        constant = float(constant) + width * math.log(2 * math.pi)
        axes, scales = device.put(axes), device.put(variances**-0.5)
        mean = device.put(to_host(self.mean_), np.float64)

        def likelihood(block: DeviceArray) -> DeviceArray:
            centred = as_rows(block) - mean
            scores = centred @ axes
            squares = squared_lengths(scores * scales)
            if len(variances) < width:
                squares += squared_lengths(centred - scores @ axes.T) / noise
            return device.cast((squares + constant) / -2, output_type(samples))

        found = map_blocks(likelihood, samples, 1, device.block_rows(width), output_type(samples))
        return self._beside(X, reshaped(found, -1))

    def score(self, X: Any, y: Any = None) -> float:
        """The images' mean log-likelihood under probabilistic PCA."""
        return float(to_host(self.score_samples(X)).mean(dtype=np.float64))

    def get_covariance(self) -> Any:
        """The covariance (h * w, h * w) of probabilistic PCA."""
        return self._covariance_to_the(1)

    def get_precision(self) -> Any:
        """The inverse of `get_covariance`."""
        return self._covariance_to_the(-1)

    def _covariance_to_the(self, power: int) -> Any:
        self._require_fitted()
        axes, variances, noise = self._normal_distribution()
        rest = noise**power if len(variances) < len(axes) else 0.0
        return self._placed((axes * (variances**power - rest)) @ axes.T + rest * np.eye(len(axes)))

    def _normal_distribution(self) -> tuple[Array, Array, float]:
        """The axes as columns, the variance along each, and that in every other direction."""
        if not hasattr(self, "noise_variance_"):
            raise self._saved_without("its noise variance")
        variances = self._variances()
        live = variances > 0
        # Data of low rank leaves no noise, and then rounding stands in for it.
        noise = float(max(self.noise_variance_, np.finfo(np.float64).eps * variances[live].min()))
        return self.projection_.weights[:, live], np.maximum(variances[live], noise), noise


class TwoDPCA(_LinearPCA):
    """Principal components of image rows about the mean image: (n, h, w) -> (n, h * k).

    Parameters
    ----------
    n_components : int, float or None, default=None
        The number of axes per row, or between 0 and 1 the share of the variance that they must
        exceed. None is 10, or the data's rank if that is less.
    whiten : bool, default=False
        Whether to scale each component to unit variance over all rows.
    loss, solver, svd_solver, random_state
        As for `PCA`. With "l21", each row has a distance of its own.

    Attributes
    ----------
    components_ : array of shape (k, w)
        The unit-length axes, best first.
    mean_ : array of shape (h * w,)
    eigenvalues_, singular_values_, explained_variance_, explained_variance_ratio_ : arrays
        As for `PCA`, with each row as a sample.
    noise_variance_ : float
    n_components_, n_samples_ : int
    image_shape_ : tuple of int
    solver_ : str

    See Also
    --------
    TwoDirectionalPCA : Reduces the columns too.
    KernelTwoDPCA : The same in a kernel's feature space.

    References
    ----------
    Yang, Zhang, Frangi and Yang, "Two-Dimensional PCA", 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import TwoDPCA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> TwoDPCA(n_components=2).fit_transform(images).reshape(20, 8, -1).shape
    (20, 8, 2)
    """

    _by_rows = True
