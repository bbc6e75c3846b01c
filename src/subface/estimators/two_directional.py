"""2DPCA of the rows and of the columns at once."""

import math
from numbers import Integral
from typing import Any, Self

import numpy as np

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.estimators.base import ImageTransformer, output_type
from subface.estimators.pca import TwoDPCA
from subface.subspace import Projection
from subface.subspace.blocks import Stack, is_dask, reshaped
from subface.subspace.devices import device_of, to_host

Count = int | float | None


class TwoDirectionalPCA(ImageTransformer):
    """Two-directional 2DPCA, or (2D)^2 PCA: (n, h, w) -> (n, p * q).

    An image X becomes the small matrix Z'(X - M)W, flattened. M is the mean image, W holds the
    2DPCA axes of the rows, and Z those of the columns.

    Parameters
    ----------
    n_components : int, float, None or a pair of them, default=None
        The height p and the width q of the result; one value serves for both. A number between 0
        and 1 is the share of the variance that the axes of one direction must exceed. None is 10,
        or the data's rank if that is less.

    Attributes
    ----------
    column_components_ : array of shape (p, h)
        Z', with unit-length rows.
    row_components_ : array of shape (q, w)
        W', with unit-length rows.
    mean_ : array of shape (h * w,)
    reduced_shape_ : tuple of int
        (p, q).
    n_components_ : int
        p * q.
    image_shape_ : tuple of int

    See Also
    --------
    TwoDPCA : Reduces the rows alone, and so needs h * q numbers an image.

    References
    ----------
    Zhang and Zhou, "(2D)^2 PCA: Two-directional two-dimensional PCA for efficient face
    representation and recognition", 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import TwoDirectionalPCA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> TwoDirectionalPCA(n_components=(3, 2)).fit_transform(images).shape
    (20, 6)
    """

    projection_: Projection

    def __init__(self, n_components: Count | tuple[Count, Count] = None) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the axes from images (n, h, w)."""
        images = self._start_anew(X)
        return self._learn(images, self._halves(images), "fit")

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more batch, as if `fit` had been given all the batches so far."""
        halves = getattr(getattr(self, "_unsaved", None), "batches", None)
        if halves is None and not self.__sklearn_is_fitted__():
            images = self._start_anew(X)
            return self._learn(images, self._halves(images), "partial_fit")
        images = inputs.checked_images(self, X, fitting=False, on_device=True)
        if halves is None or any(half._unsaved.batches is None for half in halves):
            raise InputError(
                "This TwoDirectionalPCA was loaded, or fitted to fewer rows than they are long, so "
                "partial_fit would forget its images. Start a new one with partial_fit."
            )
        return self._learn(images, halves, "partial_fit")

    def transform(self, X: Any) -> Stack:
        """Images (n, h, w) -> their small matrices, flattened to (n, p * q)."""
        images = self._checked(X, "transform")
        device, scores = device_of(images), self.projection_.apply(images)
        small = device.put(to_host(self.column_components_), np.float64) @ scores
        dtype = output_type(images)
        small = small.astype(dtype) if is_dask(small) else device.cast(small, dtype)
        return self._beside(X, reshaped(small, images.shape[0], self._n_features_out))

    def inverse_transform(self, X: Any) -> Any:
        """Features (n, p * q) -> the images (n, h, w) in the subspace that have them."""
        self._require_fitted()
        scores = inputs.checked_scores(X, self._n_features_out)
        device = device_of(scores)
        down, across, mean = (
            device.put(to_host(part), np.float64)
            for part in (self.column_components_, self.row_components_, self.mean_)
        )
        small = reshaped(device.cast(scores, np.float64), -1, *self.reduced_shape_)
        return self._as_images(
            reshaped(down.T @ small @ across, scores.shape[0], -1) + mean, scores, X
        )

    @property
    def row_components_(self) -> Any:
        return self._placed(self.projection_.weights.T)

    @property
    def reduced_shape_(self) -> tuple[int, int]:
        return self.column_components_.shape[0], len(self.projection_.eigenvalues)

    @property
    def n_components_(self) -> int:
        return math.prod(self.reduced_shape_)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _halves(self, images: Stack) -> tuple[TwoDPCA, TwoDPCA]:
        """Estimators for the columns and for the rows."""
        asked = self.n_components
        if not isinstance(asked, tuple | list):
            # A table has one row an image, and so only one direction to reduce.
            asked = (None if images.shape[1] == 1 else asked, asked)
        if len(asked) != 2:
            raise InputError(f"n_components must be one value or (height, width), not {asked!r}.")
        for count, side, name in zip(asked, self.image_shape_, ("height", "width"), strict=True):
            if isinstance(count, Integral) and int(count) > side:
                raise NotEnoughDataError(
                    f"n_components={self.n_components} is too many: the images' {name} is {side}. "
                    "Ask for fewer, or leave it unset."
                )
        return TwoDPCA(asked[0]), TwoDPCA(asked[1])

    def _learn(self, images: Stack, halves: tuple[TwoDPCA, TwoDPCA], method: str) -> Self:
        columns, rows = halves
        getattr(rows, method)(images)
        getattr(columns, method)(images.transpose(0, 2, 1) if is_dask(images) else images.mT)
        self._unsaved.batches = halves
        if all(half.__sklearn_is_fitted__() for half in halves):
            self.column_components_ = self._placed(columns.projection_.weights.T)
            self.projection_, self.mean_ = rows.projection_, self._placed(to_host(rows.mean_))
        return self
