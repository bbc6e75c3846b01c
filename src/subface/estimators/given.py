"""What a fit or a batch is given, and how much has been given so far."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from subface.estimators import inputs
from subface.subspace import Kernel
from subface.subspace.blocks import Stack, selected
from subface.subspace.devices import Array
from subface.subspace.extent import Extent, extent_of


@dataclass(frozen=True)
class Tally:
    """The number of images, and the sums of their weights and of their squared weights."""

    images: int = 0
    weight: float = 0.0
    squares: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        images, weight = self.images + other.images, self.weight + other.weight
        return Tally(images, weight, self.squares + other.squares)

    def freedom(self, height: int) -> float:
        """What the rows' scatter is divided by to give their variance: without weights, rows - 1.

        The mean uses up one row, or for weights below 1 their own weighted mean. So whole weights
        act as repetition, and weights that sum to 1 as NumPy's `aweights`.
        """
        rows = self.weight * height
        return max(rows - min(1.0, self.squares / self.weight), rows * np.finfo(float).eps.item())


@dataclass(frozen=True)
class Given:
    """Checked `samples` (n, h, w) with their labels `y` and, if any, positive `weights` (n,)."""

    samples: Stack
    y: Any
    is_table: bool
    kind: Any
    """The kind of kernel, which decides how their `extent` is measured."""
    weights: Array | None = None
    kernel: Kernel | None = None
    """In place of one that would follow the samples."""

    def weighing(self, sample_weight: Any) -> "Given":
        """With the user's weights, and without the images that have none."""
        if sample_weight is None:
            return self
        weights = inputs.checked_weights(sample_weight, self.samples.shape[0])
        kept = np.flatnonzero(weights)
        samples = self.samples if weights.all() else selected(self.samples, kept)
        return replace(self, samples=samples, weights=weights[kept])

    @cached_property
    def row_weights(self) -> Array | None:
        return None if self.weights is None else np.repeat(self.weights, self.samples.shape[1])

    @cached_property
    def extent(self) -> Extent:
        return extent_of(self.kind, self.samples, self.row_weights)

    @property
    def tally(self) -> Tally:
        count, weights = self.samples.shape[0], self.weights
        if weights is None:
            return Tally(count, count, count)
        return Tally(count, float(weights.sum()), float(weights @ weights))
