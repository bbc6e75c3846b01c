"""Principal components of whole images and of their rows: the axes of most variance."""

import math
from typing import Any

import numpy as np

from subface.estimators import inputs
from subface.estimators.base import LinearSubspace, output_type
from subface.estimators.batches import Incremental
from subface.subspace import Problem, Solution
from subface.subspace.blocks import as_rows, map_blocks, reshaped
from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.kernels import squared_lengths


class MostVariance(Incremental):
    """What the linear and the kernel methods of Nhat and Lee share."""

    @property
    def singular_values_(self) -> Any:
        """The length of each component's training scores."""
        return self._placed(np.sqrt(self.projection_.eigenvalues))

    def _describe(self, problem: Problem, solution: Solution, n_images: int) -> None:
        super()._describe(problem, solution, n_images)
        values, n_rows = self.projection_.eigenvalues, n_images * problem.images.shape[1]
        self.n_samples_ = n_images
        self.explained_variance_ = self._placed(values / (n_rows - 1))
        # An indefinite kernel's trace can be less than its positive eigenvalues.
        self.explained_variance_ratio_ = self._placed(values / max(solution.total, values.sum()))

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
        solver: str = "auto",
        svd_solver: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components, self.whiten = n_components, whiten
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

    def _describe(self, problem: Problem, solution: Solution, n_images: int) -> None:
        super()._describe(problem, solution, n_images)
        values, n_rows = self.projection_.eigenvalues, n_images * problem.images.shape[1]
        others = min(n_rows, problem.width) - len(values)
        rest = max(solution.total - float(values.sum()), 0.0) / (n_rows - 1)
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
    solver, svd_solver, random_state
        As for `PCA`.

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
