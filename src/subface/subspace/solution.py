"""What a solver answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subface.subspace.centres import Basis
from subface.subspace.devices import Array
from subface.subspace.moments import Moments
from subface.subspace.projection import Projection


@dataclass(frozen=True)
class Sums:
    """The moments of explicit features, to which more images can be added."""

    moments: Moments
    basis: Basis | None = None
    """The Nystroem features; None for the kernel's own."""
    unexplained: float = 0.0
    """The sum of the rows' squared distances from the span of `basis`."""

    @cached_property
    def least_eigenvalue(self) -> float:
        """Centres explain a row to about 1e-13 of k(x, x), so less than this is no axis."""
        summed = self.moments
        about_zero = np.trace(summed.scatter) + summed.n_rows * np.sum(summed.means**2)
        return 1e-11 * float(about_zero + self.unexplained)

    def times(self, factor: float) -> "Sums":
        """As if every row counted `factor` times."""
        if factor == 1:
            return self
        counts, scatter = self.moments.counts * factor, self.moments.scatter * factor
        summed = replace(self.moments, counts=counts, scatter=scatter)
        return Sums(summed, self.basis, self.unexplained * factor)


@dataclass(frozen=True)
class Solution:
    projection: Projection
    solver: str
    total: float
    """The total scatter in feature space, along the axes found or not."""
    error: float = 0.0
    """The estimated relative error of the training scores."""
    scores: Array | None = None
    """The training scores (n * h, k), where they come free.

    From a Gram matrix with weights, they are multiplied by the weights' roots.
    """
    person_scores: Array | None = None
    """With labels, each person's mean scores (people, positions, k)."""
    shrinkage: float = 0.0
    """The share by which the within-person scatter was shrunk, if the problem asked for that."""
    sums: Sums | None = None
    coordinates: Array | None = None
    """With `sums`, the axes (d, k) in the coordinates of their features."""
    ends: Array | None = None
    """The indices of the rows that decided the axes' signs."""

    def mixed(self, mix: Array, values: Array) -> "Solution":
        """With the axes `mix` (k, j), given as mixes of these, whose eigenvalues are `values`."""
        fitted = self.projection
        assert self.coordinates is not None
        weights, offset = fitted.weights @ mix, fitted.offset @ mix
        fitted = replace(fitted, weights=weights, offset=offset, eigenvalues=values)
        return replace(self, projection=fitted, coordinates=self.coordinates @ mix)

    def leading(self, count: int, signs: Array | float = 1.0) -> "Solution":
        """The first `count` axes, times `signs`, with zero axes added if there are too few."""
        fitted = self.projection
        kept = min(count, len(fitted.eigenvalues))

        def cut(array: Array, factor: Array | float = signs) -> Array:
            result = array[..., :kept] * np.asarray(factor, array.dtype)
            if kept == count:
                return np.asarray(result)
            return np.concatenate([result, np.zeros((*array.shape[:-1], count - kept))], axis=-1)

        values = cut(fitted.eigenvalues, 1.0)
        return replace(
            self,
            projection=replace(
                fitted, weights=cut(fitted.weights), offset=cut(fitted.offset), eigenvalues=values
            ),
            scores=None if self.scores is None else cut(self.scores),
            coordinates=None if self.coordinates is None else cut(self.coordinates),
            person_scores=None if self.person_scores is None else cut(self.person_scores),
        )
