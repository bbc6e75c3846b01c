"""Independent components of faces, in both architectures of Bartlett, Movellan and Sejnowski."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import fastica

from subface.errors import InputError
from subface.estimators import inputs
from subface.estimators.base import LinearSubspace
from subface.parallel import block_threads
from subface.subspace.blocks import Stack, as_rows
from subface.subspace.devices import Array

# FastICA usually settles within this many iterations; a run that does not is circling.
_STEADY_ITERATIONS = 50
# Up to this many samples, float32 saves next to nothing.
_FEW_SAMPLES = 500


class ICA(LinearSubspace):
    """PCA, then scikit-learn's FastICA: (n, h, w) -> (n, k). Compare features by their cosine.

    Components have no order, so a fit with fewer is not a prefix of a fit with more.

    Parameters
    ----------
    n_components : int, float or None, default=None
        As for `PCA`, whose axes are rotated.
    architecture : {1, 2}, default=2
        1 finds basis images that are independent across pixels, and so local. 2 finds features
        that are independent across images, with unit variance.
    max_iter : int, default=500
    tol : float, default=0.001
        FastICA stops when its rotation changes by less than this.
    random_state : int, RandomState or None, default=0
        Seeds FastICA's first rotation.

    Attributes
    ----------
    components_ : array of shape (k, h * w)
        The filters.
    basis_ : array of shape (k, h * w)
        The basis images.
    mean_ : array of shape (h * w,)
    eigenvalues_ : array of shape (k,)
        Those of the PCA step.
    n_components_, n_iter_ : int
    image_shape_ : tuple of int

    References
    ----------
    Bartlett, Movellan and Sejnowski, "Face Recognition by Independent Component Analysis", 2002.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import ICA
    >>> images = np.random.default_rng(0).laplace(size=(200, 4, 3))
    >>> ICA(n_components=5).fit(images).basis_.shape
    (5, 12)
    """

    _on_devices = False

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        architecture: int = 2,
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.architecture = n_components, architecture
        self.max_iter, self.tol, self.random_state = max_iter, tol, random_state

    def inverse_transform(self, X: Any) -> Any:
        """Features -> images, as for `PCA`."""
        self._require_fitted()
        return self._reconstruct(X, self.basis_)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Stack, Array | None]:
        if self.architecture not in (1, 2):
            raise InputError(f"architecture must be 1 or 2, not {self.architecture!r}.")
        inputs.checked_count("max_iter", self.max_iter)
        inputs.checked_number("tol", self.tol, above=0)
        samples, scores = super()._fit(X, y)
        pca = self.projection_
        scores = as_rows(pca.apply(samples) if scores is None else scores)
        live = np.flatnonzero(pca.eigenvalues)
        if self.architecture == 1:
            signals, whitener = pca.weights[:, live], _whitener(pca.weights[:, live])
        else:
            signals = scores[:, live]
            whitener = np.diag((len(scores) / pca.eigenvalues[live]) ** 0.5)
        unmixing = whitener @ self._rotation((signals - signals.mean(axis=0)) @ whitener)
        # Architecture 1 unmixes the basis images, so the features change by the inverse.
        forward = np.linalg.inv(unmixing).T if self.architecture == 1 else unmixing
        change = np.eye(self.n_components_)
        change[np.ix_(live, live)] = forward
        self.basis_ = np.linalg.inv(change) @ pca.weights.T
        self.projection_ = replace(pca, weights=pca.weights @ change, offset=pca.offset @ change)
        return samples, scores @ change

    def _rotation(self, white: Array) -> Array:
        """The orthogonal matrix that makes the columns of `white @ rotation` most independent."""
        if white.shape[1] == 1:
            self.n_iter_ = 1
            return np.eye(1)
        # SciPy's and NumPy's BLAS threads would fight over the cores as the calls alternate.
        with block_threads():
            if self.tol >= 1e-5 and len(white) > _FEW_SAMPLES:
                # FastICA squares each step's condition number, which float32 cannot always hold.
                with suppress(FloatingPointError), np.errstate(over="raise", invalid="raise"):
                    return self._fast_ica(white.astype(np.float32))
            return self._fast_ica(white)

    def _fast_ica(self, white: Array) -> Array:
        _, rotation, _, self.n_iter_ = fastica(
            white,
            whiten=False,
            fun=partial(_log_cosh, iterations=itertools.count()),
            max_iter=self.max_iter,
            tol=self.tol,
            random_state=inputs.checked_seed(self.random_state),
            compute_sources=False,
            return_n_iter=True,
        )
        left, _, right = np.linalg.svd(rotation.T.astype(np.float64))
        return np.asarray(left @ right)


def _whitener(images: Array) -> Array:
    """Whitens orthonormal basis images (pixels, k) across pixels."""
    centred = images - images.mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred)
    # A flat image in the span has no variance to whiten; it is left at its size.
    return np.asarray(vectors * (len(images) / np.where(values > 1e-9, values, 1)) ** 0.5)


def _log_cosh(signals: Array, iterations: Iterator[int]) -> tuple[Array, Array]:
    """FastICA's default contrast: g of the signals (k, n), and the mean of its derivative.

    On few images the full step circles for ever. Moving the derivative away from mean(y g(y))
    shortens the step and keeps the fixed points, so the step is halved now and then.
    """
    slopes, count = np.tanh(signals), signals.shape[1]
    derivative = 1 - np.einsum("ij,ij->i", slopes, slopes) / count
    if halvings := min(next(iterations) // _STEADY_ITERATIONS, 4):
        fixed = np.einsum("ij,ij->i", slopes, signals) / count
        derivative = fixed + (derivative - fixed) * 2**halvings
    return slopes, derivative
