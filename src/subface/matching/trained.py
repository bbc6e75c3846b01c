"""What every trained method shares once it has turned faces into vectors."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from subface.faces.face import Face
from subface.faces.method import Enrolled, Method, Templates
from subface.matching.detail import lack_of_detail
from subface.matching.discriminant import Discriminant
from subface.matching.scores import STATISTICS, CohortScores
from subface.matching.vectors import Floats


class TrainedMethod(Method):
    """A `Method` whose templates, scores and thresholds are those of `CohortScores`.

    `model` is the path of the user's own model file, if that was given as a setting.
    """

    def __init__(self, name: str, model: str | None, pairs: CohortScores) -> None:
        self._spec, self._pairs = f"{name}:model={model}" if model else name, pairs

    @abstractmethod
    def measure(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        """The faces' whitened vectors (n, d), and cues to their quality (n, c)."""

    @property
    def spec(self) -> str:
        return self._spec

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int8)

    @property
    def width(self) -> int:
        return self._pairs.size + STATISTICS

    @property
    def pairs(self) -> CohortScores:
        return self._pairs

    def embed(self, faces: Sequence[Face]) -> Templates:
        unfit = np.array([self.unfitness(face) for face in faces], np.float32)
        return self._pairs.templates(*self.measure(faces), unfit)

    def unfitness(self, face: Face) -> float:
        """From 0 to 1, how surely the face lies beyond what the cohort's regression has seen."""
        return lack_of_detail(face)

    def centroid(self, templates: Templates) -> Templates:
        return self._pairs.centroid(templates)

    def fit(self, enrolled: Enrolled) -> Discriminant:
        return Discriminant(self._pairs, enrolled)
