"""What is measured on a face, before anything learned from whole faces is applied."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subface.estimators.gabor.jets import GaborBank
from subface.faces.geometry import Pixels, Shape
from subface.faces.shape import Window
from subface.matching.vectors import Floats, unit
from subface.methods.gabor.pooling import averager, pool
from subface.subspace import Kernel, KernelColumns

# Following the landmarks halfway evens out pose and keeps some of the face's own proportions.
_FACE = Window(96, 114, pixels_per_box=96, centre_y=-0.03, flexibility=0.5)
# Wavelets about half as wide as the usual sigma of 2 pi named more people in benchmarks.accuracy.
_FACE_BANK = GaborBank(sigma=3.6, top_frequency=1.9)
# Magnitudes change slowly, so a jet is taken at every third pixel.
_JET_STEP = 3
# Rows and columns of half a face. A cell of a jet and a half forgives a small misalignment.
CELLS = (25, 11)
_CELL_BLUR = 0.4


def jets(crop: Pixels, shape: Shape) -> Floats:
    """Gabor magnitudes against the local energy: (2, rows, columns, wavelets).

    The first axis holds the left half of the face and the mirrored right half, so that one model
    serves both and a mirror image gives the same template.
    """
    # A low power, as in Tan and Triggs (2010), lifts the detail in shadows.
    patch = (_FACE.cut(_FACE.smooth(crop, shape), shape) + 1) ** np.float32(0.2)
    magnitudes = np.abs(_FACE_BANK.responses(patch[None], _JET_STEP)[0])
    _, rows, columns = magnitudes.shape
    magnitudes = magnitudes.reshape(_FACE_BANK.scales, _FACE_BANK.orientations, rows, columns)
    energy = pool(magnitudes.mean(axis=1, keepdims=True), (rows, columns), 1.5)
    # The floor keeps the noise of a flat region from being raised to the level of an edge.
    energy += np.float32(0.05) * energy.mean(axis=(2, 3), keepdims=True) + np.float32(1e-5)
    levels = np.sqrt(magnitudes / energy)
    halves = np.stack([levels, _mirrored(levels)])[..., : columns // 2]
    return np.ascontiguousarray(halves.reshape(2, -1, rows, columns // 2).transpose(0, 2, 3, 1))


@dataclass(frozen=True)
class JetEncoder:
    """Kernel 2DPCA of the matrix of a face's jets: RBF Nystroem `centres` and their `weights`."""

    centres: Floats
    gamma: Floats
    weights: Floats

    @cached_property
    def _columns(self) -> KernelColumns:
        return KernelColumns(Kernel("rbf", gamma=self.gamma.item()), self.centres, np.float32)

    def __reduce__(self) -> tuple[type["JetEncoder"], tuple[Floats, ...]]:
        """`_columns` refers to a module, which cannot be sent to another process."""
        return JetEncoder, (self.centres, self.gamma, self.weights)

    def encode(self, halves: Floats) -> Floats:
        """The uncentred scores of `jets`, averaged over cells: (2, *CELLS, components)."""
        _, rows, columns, wavelets = halves.shape
        # Pooling and projecting are both linear, and there are fewer cells than jets.
        kernel = self._columns(halves.reshape(-1, wavelets)).reshape(2, rows, -1)
        bands = (averager(rows, CELLS[0], _CELL_BLUR) @ kernel).reshape(2, CELLS[0], columns, -1)
        cells = (averager(columns, CELLS[1], _CELL_BLUR) @ bands).reshape(-1, len(self.centres))
        return np.asarray(cells @ self.weights, np.float32).reshape(2, *CELLS, -1)


def descriptor(cells: Floats, cell_means: Floats) -> Floats:
    """Both halves of `encode` as one flat vector, with no cell louder than another."""
    return np.asarray(unit(cells - cell_means).sum(axis=0).ravel())


def _mirrored(magnitudes: Floats) -> Floats:
    """The magnitudes of the mirror image, in which each orientation turns the other way."""
    return magnitudes[:, -np.arange(magnitudes.shape[1])][..., ::-1]
