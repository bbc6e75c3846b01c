"""The fitted projection: all that is needed to score new images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from subface.subspace.blocks import Array, Stack, as_rows, block_rows, map_blocks
from subface.subspace.eigen import require_finite
from subface.subspace.forms import QuadraticForms
from subface.subspace.kernels import Kernel, KernelColumns


@dataclass(frozen=True)
class Projection:
    """k axes in a kernel's feature space. A row x scores, before `offset` is subtracted:

    - k(x, landmarks) @ weights, with `landmarks` (r, w) and `weights` (r, k);
    - lift(x) @ weights, with no landmarks and `weights` (w, k);
    - lift(x)' V lift(x) for each matrix V of `weights` (w, w, k).

    `offset` is (k,), or (h, k) where each row position has its own mean.
    """

    kernel: Kernel
    landmarks: Array | None
    weights: Array
    offset: Array
    eigenvalues: Array

    def apply(self, images: Stack, dtype: DTypeLike = np.float64) -> Stack:
        """Images (n, h, w) -> scores (n, h, k), computed in float64 and stored in `dtype`."""
        score, rows = self._scorer()
        count = len(self.eigenvalues)

        def centred(block: Array) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                scores = score(as_rows(block)).reshape(*block.shape[:2], count) - self.offset
                return require_finite(scores.astype(dtype, copy=False))

        return map_blocks(centred, images, count, rows, dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    @cached_property
    def _columns(self) -> KernelColumns:
        """Kept, because preparing the landmarks costs more than scoring one image."""
        assert self.landmarks is not None
        return KernelColumns(self.kernel, self.landmarks)

    def _scorer(self) -> tuple[Callable[[Array], Array], int]:
        """A function from rows (n, w) to scores (n, k) before the offset, and its best n."""
        weights, lift = self.weights, self.kernel.lift
        if self.landmarks is not None:
            columns = self._columns
            at_least = min(256, max(1, 2**22 // len(weights)))
            return lambda rows: columns(rows) @ weights, block_rows(len(weights), at_least)
        if weights.ndim == 2:
            # BLAS copies the weights for each block, so many axes call for tall blocks.
            at_least = min(max(128, 4 * weights.shape[1]), 1 + 2**21 // len(weights))
            return lambda rows: lift(rows) @ weights, block_rows(len(weights), at_least)
        forms = QuadraticForms(weights.T)
        return lambda rows: forms(lift(rows).T.copy()).T, forms.best_rows
