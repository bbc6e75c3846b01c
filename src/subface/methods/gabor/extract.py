"""Step 4, extract: an aligned face becomes a vector, and cues to how far that can be trusted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape
from subface.matching.vectors import Floats
from subface.matching.whitening import Whitening
from subface.methods.gabor.describe import JetEncoder, descriptor, jets

# With the three bytes of cohort statistics, this makes a template of 1,024 bytes.
VECTOR_SIZE = 1021
# An ordinary cell's mean squared distance is 1, and one in ten passes this.
_ODD_CELL = 1.5


@dataclass(frozen=True)
class CellNovelty:
    """How unlike a face's each cell of a descriptor is, by its Mahalanobis distance.

    `means` (2, cells, k) and `whiteners` (2, cells, k, m) describe undamaged faces, and then
    those together with damaged ones: damage of a new kind stands out from both. `weights`
    (cells,) add up to 1, and are each cell's share of a vector.
    """

    means: Floats
    whiteners: NDArray[np.float16]
    weights: Floats

    @cached_property
    def _whiteners(self) -> Floats:
        return self.whiteners.astype(np.float32)

    def cues(self, descriptors: Floats) -> Floats:
        """Shape (n, 7)."""
        cells = descriptors.reshape(len(descriptors), *self.means.shape[1:]).transpose(1, 0, 2)
        whitened = (cells - self.means[:, :, None]) @ self._whiteners
        distances = np.square(whitened).mean(axis=-1) + np.float32(1e-6)  # (2, cells, n)
        excess = np.maximum(distances - _ODD_CELL, 0) + np.float32(0.05)
        # A descriptor is long where the two halves of the face agree.
        length = np.linalg.norm(descriptors, axis=1)[None] + np.float32(1e-6)
        sums = np.log(np.concatenate([self.weights @ distances, self.weights @ excess, length]))
        return np.concatenate([sums, self.weights @ np.log(distances)]).T


@dataclass(frozen=True)
class Extractor:
    """The learned parts of a vector. A model of format 1 has no `novelty`."""

    encoder: JetEncoder
    cell_means: Floats
    whitening: Whitening
    novelty: CellNovelty | None

    def describe(self, grey: Pixels, shape: Shape) -> Floats:
        """The fine detail of the face at these landmarks, as one long vector."""
        return descriptor(self.encoder.encode(jets(grey, shape)), self.cell_means)

    def measure(self, descriptors: Floats) -> tuple[Floats, Floats]:
        """The whitened vectors and the cues of descriptors (n, d)."""
        return self.whitening.apply(descriptors), self.cues(descriptors)

    def cues(self, descriptors: Floats) -> Floats:
        """Signs of damage in descriptors (n, d): see `CellNovelty`."""
        return self.novelty.cues(descriptors) if self.novelty else descriptors[:, :0]
