"""Templates as directions."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]


def unit(vectors: NDArray[np.number]) -> Floats:
    """Vectors along the last axis at length one; zero stays zero."""
    floats = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", floats, floats))[..., None]
    return np.asarray(floats / np.maximum(lengths, np.float32(1e-12)))


def quantise(vector: Floats) -> NDArray[np.int8]:
    """A direction as bytes."""
    return np.asarray(np.rint(vector * (127 / max(float(abs(vector).max()), 1e-12))), np.int8)


def mean_direction(templates: NDArray[np.number]) -> NDArray[np.int8]:
    """The mean of directions (n, d) as bytes, whatever their order."""
    # Sorting makes the rounding of the sum independent of the order of the faces.
    return quantise(np.sort(unit(templates), axis=0).sum(axis=0))
