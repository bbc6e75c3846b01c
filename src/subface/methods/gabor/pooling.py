"""Local averages as matrices, so that a batch of maps is pooled by two matrix products."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


@cache
def averager(length: int, cells: int, sigma: float) -> NDArray[np.float32]:
    """Gaussian weights (cells, length) about evenly spaced centres; `sigma` counts in cells."""
    centres = (np.arange(length) + 0.5) * cells / length - 0.5
    distances = (centres - np.arange(cells)[:, None]) / sigma
    # The cut-off keeps denormal numbers, which are slow, out of the products.
    weights = np.exp(-0.5 * distances**2) * (abs(distances) < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def pool(maps: NDArray[np.float32], cells: tuple[int, int], sigma: float) -> NDArray[np.float32]:
    """Average maps (..., h, w) into (..., rows, columns) cells."""
    *batch, height, width = maps.shape
    across = maps.reshape(-1, width) @ averager(width, cells[1], sigma).T
    return averager(height, cells[0], sigma) @ across.reshape(*batch, height, cells[1])
