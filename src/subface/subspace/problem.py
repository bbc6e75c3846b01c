"""What a solver is asked."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from subface.subspace.blocks import Stack, row_values, weighted
from subface.subspace.devices import Array, Device, DeviceArray, device_of
from subface.subspace.eigen import EXACT, require_finite
from subface.subspace.kernels import Kernel

# Rounding to float32 moves scores by up to about a tenth of this.
_LEAST_LOOSE_TOL = 1e-4
# Below this many rows an exact fit takes a few milliseconds, and there is nothing to save.
_LEAST_LOOSE_ROWS = 1000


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
    shrinkage: float | Literal["auto"] | None = None
    """Sets Fisher's ridge in place of `regularization`."""
    is_table: bool = False
    """Whether the columns may have different units, as pixels do not."""
    mean_image: bool = False
    """For the linear methods: axes in pixel space, and a mean for each row position."""
    tol: float = 1e-2
    n_centres: int | None = None
    """Use this many Nystroem centres, whatever the error."""
    seed: int = 0
    removed: Array | None = None
    """For a kernel of power 1: orthonormal axes (d, j) that are taken out of the rows first."""
    row_weights: Array | None = None
    """Without labels, how much each row counts, (n * h,): positive, and 1 on average."""
    weight_unit: float = 1.0
    """How many rows a weight of 1 stands for. The routes ignore it, and `finished` applies it."""

    def __getstate__(self) -> dict[str, Any]:
        """Each pass sends the problem to Dask's workers, which need none of its cached arrays."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def weighing(self, weights: Array | None) -> "Problem":
        """The problem in which each row counts as if it were there `weights` times."""
        if weights is None:
            is_plain = self.row_weights is None
            return self if is_plain else replace(self, row_weights=None, weight_unit=1.0)
        unit = float(weights.mean())
        return replace(self, row_weights=weights / unit, weight_unit=unit)

    def weighted(self, values: DeviceArray, first: int = 0, power: float = 1) -> DeviceArray:
        """`values` (n, ...) of the rows from image `first` on, times a power of their weights."""
        return weighted(values, self.row_weights, first * self.images.shape[1], power)

    @property
    def position_weights(self) -> Array:
        """The total weight of the rows that share a mean, shape (positions, 1)."""
        if self.row_weights is None:
            return np.full((self.positions, 1), self.n_rows / self.positions)
        return np.asarray(self.row_weights.reshape(-1, self.positions, 1).sum(axis=0))

    @cached_property
    def shares(self) -> Array:
        """Each row's share in the mean at its position, shape (n, positions, 1)."""
        if self.row_weights is None:
            count = self.n_rows // self.positions
            return np.full((count, self.positions, 1), 1 / count)
        return np.asarray(self.row_weights.reshape(-1, self.positions, 1) / self.position_weights)

    @cached_property
    def row_keys(self) -> Array:
        """Each row's position along one fixed direction. No unit or offset changes their order."""
        direction = self.device.put(irregular(self.width))
        return row_values(lambda rows: rows @ direction, self.images)

    @cached_property
    def diagonal(self) -> Array:
        """k(x, x) for each row."""
        if self.kernel.kind == "rbf":
            return np.ones(self.n_rows)
        return np.asarray(require_finite(row_values(self.kernel.diagonal, self.images)))

    @property
    def device(self) -> Device:
        return device_of(self.images)

    @property
    def n_rows(self) -> int:
        return int(self.images.shape[0] * self.images.shape[1])

    @property
    def width(self) -> int:
        return int(self.images.shape[2])

    @property
    def positions(self) -> int:
        """How many row positions have a mean of their own."""
        return int(self.images.shape[1]) if self.mean_image or self.labels is not None else 1

    @property
    def lifted_width(self) -> int:
        """The width of the rows after `Kernel.lift`."""
        return self.width + (self.kernel.kind == "poly" and self.kernel.coef0 != 0)

    @property
    def feature_count(self) -> int:
        """The dimension of the feature space of a kernel of power 1 or 2."""
        width = self.lifted_width
        return width if self.kernel.power == 1 else width * (width + 1) // 2

    @property
    def may_stop_early(self) -> bool:
        """Whether `tol` allows float32 and fewer iterations, and they save real time."""
        return self.tol >= _LEAST_LOOSE_TOL and self.n_rows > _LEAST_LOOSE_ROWS

    @property
    def allows_float32(self) -> bool:
        """Fisher's criterion inverts a matrix, and so magnifies rounding."""
        is_loose = self.tol >= _LEAST_LOOSE_TOL and self.labels is None
        return is_loose and self.device.has_true_float32()

    @property
    def residual_tol(self) -> float:
        """Where Lanczos stops on an exact route: at about six, nine or eleven digits."""
        return 5e-7 if self.may_stop_early else 1e-9 if self.tol >= _LEAST_LOOSE_TOL else EXACT

    def linear_features(self, rows: DeviceArray) -> DeviceArray:
        """The features of rows (n, w) under a kernel of power 1."""
        features = self.kernel.lift(rows)
        if self.removed is None:
            return features
        removed = device_of(rows).put(self.removed)
        return features - features @ removed @ removed.T


def irregular(count: int) -> Array:
    """Fixed numbers between -1 and 1 with no pattern that data could share."""
    return np.sin(np.arange(1.0, count + 1) ** 2)
