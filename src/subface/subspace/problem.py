"""What a solver is asked, and what it answers."""

from dataclasses import dataclass, replace

import numpy as np

from subface.subspace.blocks import Array, Stack
from subface.subspace.eigen import EXACT
from subface.subspace.kernels import Kernel
from subface.subspace.projection import Projection


@dataclass(frozen=True)
class Problem:
    """Find the best axes for the rows of `images` (n, h, w); whole images come as (n, 1, h * w).

    Without `labels` the best axes have most variance. With `labels` (n,), which number the people
    from 0, they maximise Fisher's criterion, with means per person and row position.
    """

    images: Stack
    kernel: Kernel
    n_components: int
    labels: Array | None = None
    regularization: float = 0.0
    mean_image: bool = False
    """For the linear methods: axes in pixel space, and a mean for each row position."""
    tol: float = 1e-2
    n_landmarks: int | None = None
    """Use this many landmarks, whatever the error."""
    seed: int = 0

    @property
    def n_rows(self) -> int:
        return int(self.images.shape[0] * self.images.shape[1])

    @property
    def width(self) -> int:
        return int(self.images.shape[2])

    @property
    def six_digits_do(self) -> bool:
        """Whether `tol` allows an exact route to stop at six digits, and that saves real time."""
        return self.tol >= 1e-4 and self.n_rows > 1000

    @property
    def residual_tol(self) -> float:
        """Where Lanczos stops on an exact route."""
        return 5e-7 if self.six_digits_do else 1e-9 if self.tol >= 1e-4 else EXACT

    @property
    def positions(self) -> int:
        """How many row positions have a mean of their own."""
        return int(self.images.shape[1]) if self.mean_image or self.labels is not None else 1


@dataclass(frozen=True)
class Solution:
    projection: Projection
    solver: str
    total: float
    """The total scatter in feature space, along the axes found or not."""
    error: float = 0.0
    """The estimated relative error of the training scores."""
    scores: Array | None = None
    """The training scores (n * h, k), where they come free."""
    means: Array | None = None
    """The mean features (positions, d), where they were written out."""

    def leading(self, count: int, signs: Array | float = 1.0) -> "Solution":
        """The first `count` axes, times `signs`, with zero axes added if there are too few."""
        fitted = self.projection
        kept = min(count, len(fitted.eigenvalues))

        def cut(array: Array, factor: Array | float = signs) -> Array:
            result = np.zeros((*array.shape[:-1], count))
            np.multiply(array[..., :kept], factor, out=result[..., :kept])
            return result

        values = cut(fitted.eigenvalues, 1.0)
        fitted = Projection(
            fitted.kernel, fitted.landmarks, cut(fitted.weights), cut(fitted.offset), values
        )
        scores = None if self.scores is None else cut(self.scores)
        return replace(self, projection=fitted, scores=scores)
