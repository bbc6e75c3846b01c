"""Kernel principal components of whole images and of their rows, and the way back to images."""

from typing import Any

import numpy as np

from subface.estimators import inputs
from subface.estimators.base import KernelSubspace, output_type
from subface.estimators.given import Given
from subface.estimators.pca import MostVariance
from subface.subspace import Problem, Solution
from subface.subspace.blocks import as_rows, is_dask, reshaped
from subface.subspace.devices import Array, device_of, to_host
from subface.subspace.distances import require_distances, squared_distances
from subface.subspace.kernels import KernelFunction
from subface.subspace.preimages import kept_samples, merged_samples, preimages


class _KernelPCA(MostVariance, KernelSubspace):
    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        kernel: str | KernelFunction = "poly",
        degree: float = 2,
        gamma: float | None = None,
        coef0: float | None = None,
        whiten: bool = False,
        loss: str = "l2",
        solver: str = "auto",
        tol: float = 1e-2,
        n_landmarks: int | None = None,
        random_state: Any = 0,
        alpha: float = 0.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
    ) -> None:
        self.n_components, self.whiten, self.loss = n_components, whiten, loss
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.solver, self.tol, self.n_landmarks = solver, tol, n_landmarks
        self.random_state, self.eigen_solver = random_state, eigen_solver
        self.alpha, self.fit_inverse_transform = alpha, fit_inverse_transform

    def inverse_transform(self, X: Any) -> Any:
        """Pre-images: the images that come closest to having these scores.

        Noise lies mostly outside the leading components, so `inverse_transform(transform(images))`
        denoises. The way back is learned on the first call, from at most 2,048 training samples.

        Parameters
        ----------
        X : array of the shape that `transform` gives

        Returns
        -------
        array of shape (n, h, w), or (n, w) for images of one row
        """
        self._require_fitted()
        given = inputs.checked_scores(X, self._n_features_out)
        scores = as_rows(reshaped(given, -1, self.n_components_))
        scores = scores * device_of(scores).put(self._spreads())
        return self._as_images(self._preimages()(scores[:, None, :]), given, X)

    def score_samples(self, X: Any) -> Any:
        """Minus each image's squared distance from the subspace in feature space, shape (n,).

        The lower it is, the less the image is like the training images. For `KernelTwoDPCA` it is
        the sum over the image's rows.
        """
        samples = self._samples(self._checked(X, "score_samples"))
        require_distances(self.projection_.kernel, "score_samples")
        if self.projection_.mean is None:
            raise self._saved_without("the mean that score_samples needs")
        device, dtype = device_of(samples), output_type(samples)
        found = -device.xp.sum(squared_distances(self.projection_, samples), axis=1)
        return self._beside(X, found.astype(dtype) if is_dask(found) else device.cast(found, dtype))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`. Each kernel has its own scale, so compare within one."""
        return float(to_host(self.score_samples(X)).mean(dtype=np.float64))

    def _preimages(self) -> Any:
        if self._unsaved.prepared is None or self._unsaved.prepared[0] != self.alpha:
            samples = self._training_samples()
            if samples is None:
                raise self._saved_without("the samples that inverse_transform needs")
            found = preimages(self.projection_, kept_samples(samples[:, None]), self.alpha)
            self._unsaved.prepared = self.alpha, found
        return self._unsaved.prepared[1]

    def _training_samples(self) -> Array | None:
        if getattr(self, "samples_", None) is not None:
            return to_host(self.samples_).astype(np.float64, copy=False)
        return self.projection_.centres if self._centres_are_samples() else None

    def _centres_are_samples(self) -> bool:
        return self.solver_ in ("gram", "blocked") and self.projection_.centres is not None

    def _solver(self) -> str:
        return inputs.checked_solver(super()._solver(), "eigen_solver", self.eigen_solver)

    def _problem(self, given: Given) -> Problem:
        inputs.checked_flag("fit_inverse_transform", self.fit_inverse_transform)
        if self.alpha != 0:
            inputs.checked_number("alpha", self.alpha, above=0)
        return super()._problem(given)

    def _keep(self, given: Given, problem: Problem, solution: Solution) -> None:
        super()._keep(given, problem, solution)
        self._keep_batch(problem, 1.0)

    def _keep_batch(self, problem: Problem, share: float) -> None:
        samples = None
        if not self._centres_are_samples():
            samples = kept_samples(problem.images, problem.row_weights)
            if share < 1 and (earlier := self._training_samples()) is not None:
                samples = merged_samples(earlier, samples, share)
        self.samples_: Any = None if samples is None else self._placed(samples)
        if self.fit_inverse_transform:
            self._preimages()


class KernelPCA(_KernelPCA):
    """Kernel principal components of whole images: (n, h, w) -> (n, k).

    Parameters
    ----------
    n_components : int, float or None, default=None
        The number of axes, or between 0 and 1 the share of the variance in feature space that they
        must exceed. None is 50, or the data's rank if that is less.
    kernel, degree, gamma, coef0
        As for `KernelTwoDPCA`. The default kernel is the polynomial of degree 2.
    whiten, loss, solver, tol, n_landmarks, random_state, alpha, fit_inverse_transform, eigen_solver
        As for `KernelTwoDPCA`.

    Attributes
    ----------
    eigenvalues_, singular_values_, explained_variance_, explained_variance_ratio_ : arrays
    n_components_, n_samples_, image_shape_, gamma_, coef0_, solver_, approximation_error_, samples_
        As for `KernelTwoDPCA`, with each image as a sample.

    References
    ----------
    Schoelkopf, Smola and Mueller, "Nonlinear Component Analysis as a Kernel Eigenvalue Problem",
    1998.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from subface import KernelPCA
    >>> points, _ = make_circles(5000, factor=0.3, noise=0.05, random_state=0)
    >>> model = KernelPCA(n_components=4, kernel="rbf", gamma=10).fit(points)
    >>> model.solver_, model.transform(points).shape
    ('landmarks', (5000, 4))
    """


class KernelTwoDPCA(_KernelPCA):
    """Kernel principal components of image rows, in linear time: (n, h, w) -> (n, h * k).

    Parameters
    ----------
    n_components : int, float or None, default=None
        The number of axes per row, or between 0 and 1 the share of the variance in feature space
        that they must exceed. None is 10, or the data's rank if that is less.
    kernel : {"linear", "poly", "rbf", "sigmoid", "cosine"} or callable, default="poly"
        With scikit-learn's formulas. A callable takes blocks (n, w) and (m, w), returns their
        (n, m) values, and must be thread-safe.
    degree : float, default=2
    gamma : float or None, default=None
        None follows the scale of the data. A paper's sigma is `gamma=1 / (2 * sigma**2)`.
    coef0 : float or None, default=None
        None is 0, as in the paper, but 1 for "poly" on data with a negative value: without a
        constant term, an even power cannot tell x from -x.
    whiten : bool, default=False
        Whether to scale each component to unit variance.
    loss : {"l2", "l21"}, default="l2"
        "l2" sums the rows' squared distances from the subspace. "l21" sums the distances, so that
        outlying rows steer the axes less; it takes tens of fits, and its axes are not nested.
    solver : str, default="auto"
        "auto" may approximate within `tol`, and "exact" never does. "gram", "covariance",
        "lanczos", "quadratic", "landmarks" and "blocked" force a route.
    tol : float, default=0.01
        The relative error allowed in the training scores as a whole. One component may have five
        times as much.
    n_landmarks : int or None, default=None
        Approximate with this many Nystroem centres, instead of as many as `tol` needs.
    random_state : int, RandomState or None, default=0
        Seeds the choice of the centres.
    alpha : float, default=0
        The least ridge of `inverse_transform`, which otherwise sets it from the data. More gives
        smoother images.
    fit_inverse_transform : bool, default=False
        Whether `fit` prepares `inverse_transform`. Otherwise its first call does.
    eigen_solver : {"auto", "dense", "arpack", "randomized"}, default="auto"
        For code written for scikit-learn: "randomized" is "auto", and the others are "exact".

    Attributes
    ----------
    eigenvalues_, singular_values_ : arrays of shape (k,)
        The scatter along each axis, and its square root.
    explained_variance_, explained_variance_ratio_ : arrays of shape (k,)
    n_components_, n_samples_ : int
    image_shape_ : tuple of int
    gamma_, coef0_ : float
    solver_ : str
        The route that ran.
    approximation_error_ : float
        The estimate of the error that `tol` bounds.
    samples_ : array of shape (m, w) or None
        Up to 2,048 training rows, for `inverse_transform`. None if the route holds them all.

    References
    ----------
    Nhat and Lee, "Kernel-based 2DPCA for Face Recognition", 2007.
    Mika and others, "Kernel PCA and De-Noising in Feature Spaces", 1999.
    Hoffmann, "Kernel PCA for Novelty Detection", 2007.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import KernelTwoDPCA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> model = KernelTwoDPCA(n_components=4).fit(images)
    >>> scores = model.transform(images)
    >>> scores.shape, model.inverse_transform(scores).shape
    ((20, 32), (20, 8, 6))
    """

    _by_rows = True
