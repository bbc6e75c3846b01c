"""Step 4, extract: a face becomes a template of 1,024 bytes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape
from subface.matching.vectors import Floats, unit
from subface.pipeline.describe import JetEncoder, descriptor, jets, strips

# A template is the face's numbers followed by the head's, which are zero for a detected face.
FACE_SIZE, HEAD_SIZE = 960, 64
_ROWS = 16  # divides both


@dataclass(frozen=True)
class Whitening:
    """A projection in which photos of one person differ little, kept as bytes and their scales."""

    mean: Floats
    axes: NDArray[np.int8]
    scales: Floats

    def apply(self, features: Floats) -> Floats:
        """The direction in which features (..., d) differ from the mean face's, at length one."""
        centred = features - self.mean
        # A few rows at a time stay in the cache, and spare a float copy four times the size.
        block = np.empty((_ROWS, len(self.mean)), np.float32)
        parts = []
        for rows in self.axes.reshape(-1, *block.shape):
            block[:] = rows
            parts.append(centred @ block.T)
        return unit(np.concatenate(parts, axis=-1) * self.scales)


@dataclass(frozen=True)
class Extractor:
    """The learned parts of a template. `variances` are the face vector's, among all people."""

    encoder: JetEncoder
    cell_means: Floats
    face: Whitening
    head: Whitening
    variances: Floats

    def face_vector(self, crop: Pixels, shape: Shape) -> Floats:
        """The fine detail of the face at these landmarks, shape (FACE_SIZE,)."""
        return self.face.apply(descriptor(self.encoder.encode(jets(crop, shape)), self.cell_means))

    def head_vector(self, crop: Pixels, shape: Shape) -> Floats:
        """Hair, skin and outline, which survive a turn to profile: shape (HEAD_SIZE,)."""
        return self.head.apply(strips(crop, shape))
