"""The default recogniser, `gabor-k2dpca`, as a method that a gallery can use."""

from typing import Any

import numpy as np

from subface.pipeline.contracts import Enrolled, Templates
from subface.pipeline.extract import quantise
from subface.pipeline.face import Face
from subface.pipeline.match import Discriminant, unit
from subface.pipeline.model import shipped_model


class GaborK2DPCA:
    """See `contracts.Method`."""

    spec = "gabor-k2dpca"
    dtype: np.dtype[Any] = np.dtype(np.int8)

    @property
    def fingerprint(self) -> str:
        return shipped_model().fingerprint

    def template(self, face: Face) -> Templates:
        return shipped_model().extractor.template(face.crop, face.landmarks)

    def centroid(self, templates: Templates) -> Templates:
        # Sorting makes the rounding of the sum independent of the order of the faces.
        return quantise(np.sort(unit(templates), axis=0).sum(axis=0))

    def fit(self, enrolled: Enrolled) -> Discriminant:
        return Discriminant(enrolled)
