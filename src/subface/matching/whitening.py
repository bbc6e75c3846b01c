"""The linear step from a method's features to the space in which cosines are taken."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.matching.vectors import Floats

# This many rows of floats stay in the cache, and spare a float copy of four times the size.
_ROWS = 16


@dataclass(frozen=True)
class Whitening:
    """A projection in which photos of one person differ little, kept as bytes and their scales."""

    mean: Floats
    axes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, mean: Floats, axes: Floats) -> "Whitening":
        """The projection onto `axes` (k, d)."""
        scales = np.maximum(abs(axes).max(axis=1), np.float32(1e-12)) / 127
        return cls(mean, np.rint(axes / scales[:, None]).astype(np.int8), scales)

    def apply(self, features: Floats) -> Floats:
        """How features (..., d) differ from the mean face's, shape (..., k)."""
        centred = features - self.mean
        block = np.empty((_ROWS, len(self.mean)), np.float32)
        parts = []
        for first in range(0, len(self.axes), _ROWS):
            rows = self.axes[first : first + _ROWS]
            block[: len(rows)] = rows
            parts.append(centred @ block[: len(rows)].T)
        return np.asarray(np.concatenate(parts, axis=-1) * self.scales)
