"""The fitted projection: all that is needed to score new images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from subface.subspace.blocks import Stack, as_rows, map_blocks, reshaped
from subface.subspace.devices import Array, Device, DeviceArray, device_of
from subface.subspace.eigen import require_finite
from subface.subspace.forms import QuadraticForms
from subface.subspace.kernels import Kernel, KernelColumns

# However wide the rows or many the centres, a block of them stays within 32 MB.
_MOST_BLOCK_NUMBERS = 2**22


class Scorer(NamedTuple):
    """A projection made ready for one device."""

    score: Callable[[DeviceArray], DeviceArray]
    """Rows (n, w) -> scores (n, k), before the offset."""
    offset: DeviceArray
    block_rows: int

    def __call__(self, images: DeviceArray) -> DeviceArray:
        """Images (n, h, w) -> scores (n, h, k)."""
        return reshaped(self.score(as_rows(images)), *images.shape[:2], -1) - self.offset


@dataclass(frozen=True)
class Projection:
    """k axes in a kernel's feature space. A row x scores, before `offset` is subtracted:

    - k(x, centres) @ weights, with `centres` (r, w) and `weights` (r, k);
    - lift(x) @ weights, with no centres and `weights` (w, k);
    - lift(x)' V lift(x) for each matrix V of `weights` (w, w, k).

    `offset` is (k,), or (h, k) where each row position has its own mean.
    """

    kernel: Kernel
    centres: Array | None
    weights: Array
    offset: Array
    eigenvalues: Array
    mean: Array | None = None
    """The mean row at each position, written as an axis is: (positions, *weights.shape[:-1])."""
    mean_square: float = 0.0
    """The mean's squared length in feature space, for a kernel whose power is not 1."""

    def explicit(self) -> "Projection":
        """The same projection without centres, for a kernel of power 1."""
        if self.centres is None:
            return self
        features = self.kernel.lift(self.centres)
        mean = None if self.mean is None else self.mean @ features
        return replace(self, centres=None, weights=features.T @ self.weights, mean=mean)

    def apply(self, images: Stack, dtype: DTypeLike = np.float64) -> Stack:
        """Images (n, h, w) -> scores (n, h, k), computed in float64 and stored in `dtype`."""
        device = device_of(images)
        scorer = self.scorer(device)

        def scores(block: DeviceArray) -> DeviceArray:
            with np.errstate(over="ignore", invalid="ignore"):
                return require_finite(device.cast(scorer(block), dtype))

        return map_blocks(scores, images, len(self.eigenvalues), scorer.block_rows, dtype)

    def scorer(self, device: Device) -> Scorer:
        """Kept, because preparing the centres costs more than scoring one image."""
        key = device.xp.__name__, str(device.place)
        if key not in self._scorers:
            score, rows = self._prepare(device)
            self._scorers[key] = Scorer(score, device.put(self.offset), rows)
        return self._scorers[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scorers"}

    @cached_property
    def _scorers(self) -> dict[tuple[str, str], Scorer]:
        return {}

    def _prepare(self, device: Device) -> tuple[Callable[[DeviceArray], DeviceArray], int]:
        """A function from rows (n, w) to scores (n, k) before the offset, and its best n."""
        lift, (size, *_, count) = self.kernel.lift, self.weights.shape
        if self.weights.ndim == 3:
            forms = QuadraticForms(self.weights.T, device)
            return lambda rows: forms(lift(rows).T).T, forms.block_rows
        weights, most = device.put(self.weights), max(1, _MOST_BLOCK_NUMBERS // size)
        # BLAS copies the centres or the weights for each block, so blocks must be tall.
        if self.centres is None:
            at_least = min(max(128, 4 * count), most)
            return lambda rows: lift(rows) @ weights, device.block_rows(size, at_least)
        columns = KernelColumns(self.kernel, device.put(self.centres))
        return lambda rows: columns(rows) @ weights, device.block_rows(size, min(256, most))
