"""Step 4, extract: pooled Gabor jets, whitened against the background faces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.gabor.jets import GaborBank
from subface.pipeline.pooling import pool
from subface.pipeline.shape import Pixels, Shape, Window

WINDOW = Window(64, 80, pixels_per_box=64, centre_y=0.03, flexibility=0.6)


def describe(crop: Pixels, shape: Shape) -> NDArray[np.float32]:
    patch = (WINDOW.cut(WINDOW.smooth(crop, shape), shape) + 1) ** 0.2
    jets = np.abs(GaborBank().responses(patch[None], 2)).reshape(4, 8, 40, 32)
    energy = pool(jets.mean(axis=1, keepdims=True), (40, 32), 2.0)
    return pool(np.sqrt(jets / (energy + 0.1 * energy.mean() + 1e-6)), (10, 8), 0.5).ravel()


def quantise(vector: NDArray[np.floating]) -> NDArray[np.int8]:
    return np.rint(vector * 127 / max(abs(vector).max(), 1e-9)).astype(np.int8)


@dataclass(frozen=True)
class Extractor:
    mean: NDArray[np.float32]
    axes: NDArray[np.int8]

    def template(self, crop: Pixels, shape: Shape) -> NDArray[np.int8]:
        return quantise((describe(crop, shape) - self.mean) @ self.axes)
