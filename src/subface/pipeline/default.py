"""The default recogniser, `gabor-k2dpca`, as a method that a gallery can use."""

from typing import Any

import numpy as np

from subface.pipeline.contracts import Enrolled, Templates
from subface.pipeline.describe import Floats, unit
from subface.pipeline.extract import HEAD_SIZE, Extractor, quantise
from subface.pipeline.face import CLOSE_FRAMING, HEAD_FRAMING, Face, framings
from subface.pipeline.match import Discriminant
from subface.pipeline.model import face_model
from subface.pipeline.shape import pose_of

# Raise this with any change to the code that alters templates, so that galleries rebuild theirs.
_RECIPE = 1


class GaborK2DPCA:
    """See `contracts.Method`."""

    spec = "gabor-k2dpca"
    dtype: np.dtype[Any] = np.dtype(np.int8)

    @property
    def fingerprint(self) -> str:
        return f"{face_model().fingerprint}-{_RECIPE}"

    def template(self, face: Face) -> Templates:
        extractor = face_model().extractor
        aligned = extractor.face_vector(face.crop, face.landmarks)
        if face.cropped:
            return quantise(_with_framing(extractor, face, aligned))
        return quantise(np.pad(aligned, (0, HEAD_SIZE)))

    def centroid(self, templates: Templates) -> Templates:
        # Sorting makes the rounding of the sum independent of the order of the faces.
        return quantise(np.sort(unit(templates), axis=0).sum(axis=0))

    def fit(self, enrolled: Enrolled) -> Discriminant:
        return Discriminant(enrolled)


def _with_framing(extractor: Extractor, face: Face, aligned: Floats) -> Floats:
    """Add what the framing of a ready-made crop tells, where the aligner cannot do better.

    A crop from brows to lips was cut by the eyes, more exactly than they can be found in deep
    shadow. A looser one shows the head, which is all there is to go by in profile.
    """
    frames = framings(face.crop)
    found = np.interp(face.likeness, (-4, 1), (0, 1))
    size = abs(pose_of(face.landmarks)[0]) / np.sqrt(face.crop.size)
    close = np.interp(size, (1.2, 1.35), (0, 1))
    detail = found * aligned
    if framed := 2 * found * close + 0.3 * (1 - found):
        detail += framed * extractor.face_vector(face.crop, frames[CLOSE_FRAMING])
    head = extractor.head_vector(face.crop, frames[HEAD_FRAMING])
    parts = detail, (0.35 * found * (1 - close) + 1 - found) * head
    return np.concatenate(parts, dtype=np.float32)
