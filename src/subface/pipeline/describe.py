"""What is measured on a face, before anything learned from whole faces is applied."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subface.faces.geometry import Pixels, Shape
from subface.gabor.jets import GaborBank
from subface.matching.vectors import Floats, unit
from subface.pipeline.pooling import averager, pool
from subface.pipeline.shape import Window
from subface.subspace import Kernel, KernelColumns

# Following the landmarks halfway evens out pose and keeps some of the face's own proportions.
_FACE = Window(96, 114, pixels_per_box=96, centre_y=-0.03, flexibility=0.5)
_FACE_BANK = GaborBank(sigma=3.6, top_frequency=1.9)
CELLS = (25, 11)

_HEAD = Window(40, 48, pixels_per_box=44, centre_y=-0.04)
_HEAD_BANK = GaborBank(scales=3, orientations=6, sigma=2.5)
_STRIPS = 8
_GREYS = np.linspace(0.1, 1.1, 8, dtype=np.float32)


def jets(crop: Pixels, shape: Shape) -> Floats:
    """Gabor magnitudes against the local energy: (2, rows, columns, wavelets).

    The first axis holds the left half of the face and the mirrored right half, so that one model
    serves both and a mirror image gives the same template.
    """
    patch = (_FACE.cut(_FACE.smooth(crop, shape), shape) + 1) ** np.float32(0.2)
    magnitudes = _magnitudes(_FACE_BANK, patch, step=3)
    _, _, rows, columns = magnitudes.shape
    energy = pool(magnitudes.mean(axis=1, keepdims=True), (rows, columns), 1.5)
    energy += np.float32(0.05) * energy.mean(axis=(2, 3), keepdims=True) + np.float32(1e-5)
    levels = np.sqrt(magnitudes / energy)
    halves = np.stack([levels, _mirrored(levels)])[..., : columns // 2]
    return np.ascontiguousarray(halves.reshape(2, -1, rows, columns // 2).transpose(0, 2, 3, 1))


@dataclass(frozen=True)
class JetEncoder:
    """Kernel 2DPCA on the matrix whose rows are a face's jets: RBF `landmarks` and `weights`."""

    landmarks: Floats
    gamma: Floats
    weights: Floats

    @cached_property
    def _columns(self) -> KernelColumns:
        return KernelColumns(Kernel("rbf", gamma=self.gamma.item()), self.landmarks, np.float32)

    def encode(self, halves: Floats) -> Floats:
        """The uncentred scores of `jets`, averaged over cells: (2, *CELLS, components)."""
        _, rows, columns, wavelets = halves.shape
        # Pooling and projecting are both linear, and there are fewer cells than jets.
        kernel = self._columns(halves.reshape(-1, wavelets)).reshape(2, rows, -1)
        bands = (averager(rows, CELLS[0], 0.4) @ kernel).reshape(2, CELLS[0], columns, -1)
        cells = (averager(columns, CELLS[1], 0.4) @ bands).reshape(-1, len(self.landmarks))
        return np.asarray(cells @ self.weights, np.float32).reshape(2, *CELLS, -1)


def descriptor(cells: Floats, cell_means: Floats) -> Floats:
    """Both halves of `encode` as one flat vector, with no cell louder than another."""
    return np.asarray(unit(cells - cell_means).sum(axis=0).ravel())


def strips(crop: Pixels, shape: Shape) -> Floats:
    """Greys and texture in horizontal strips of the head, which change little as it turns."""
    patch = _HEAD.cut(_HEAD.smooth(crop, shape), shape)
    relative = np.sqrt(patch / (np.percentile(patch, 90) + 1))
    greys = np.maximum(1 - abs(relative - _GREYS[:, None, None]) / (_GREYS[1] - _GREYS[0]), 0)
    texture = _magnitudes(_HEAD_BANK, np.log(patch + 4), step=2)
    texture += _mirrored(texture)
    texture /= texture.mean(axis=(0, 1)) + np.float32(0.1) * texture.mean() + np.float32(1e-5)
    parts = np.sqrt(pool(greys, (_STRIPS, 1), 0.6)), pool(np.sqrt(texture), (_STRIPS, 1), 0.6)
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)


def _magnitudes(bank: GaborBank, patch: Floats, step: int) -> Floats:
    """Shape (scales, orientations, rows, columns)."""
    magnitudes: Floats = np.abs(bank.responses(patch[None], step)[0])
    return magnitudes.reshape(bank.scales, bank.orientations, *magnitudes.shape[1:])


def _mirrored(magnitudes: Floats) -> Floats:
    """The magnitudes of the mirror image, in which each orientation turns the other way."""
    return magnitudes[:, -np.arange(magnitudes.shape[1])][..., ::-1]
