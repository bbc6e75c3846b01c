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


def means_by_person(rows: Floats, people: NDArray[np.intp]) -> Floats:
    """The mean of each person's rows, for people numbered from 0 in order."""
    counts = np.bincount(people)
    sums = np.add.reduceat(rows, np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)


def quantise(vectors: Floats) -> NDArray[np.int8]:
    """Directions along the last axis as bytes, the largest of each being 127."""
    largest = np.maximum(abs(vectors).max(axis=-1, keepdims=True), np.float32(1e-12))
    return np.asarray(np.rint(vectors * (127 / largest)), np.int8)
