"""The `sface` method: the steps of this package put together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from subface.errors import InputError
from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.method import (
    Enrolled,
    Method,
    PairScorer,
    Rows,
    Scores,
    Templates,
    Threshold,
)
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.matching.strangers import Strangers
from subface.matching.vectors import Floats, unit
from subface.network.detect import Detector
from subface.network.embed import Embedder

# Raise this with any change to the code that alters templates, so that galleries rebuild theirs.
_RECIPE = 1
_STRANGERS = Strangers(mean=0.1, spread=0.1)


class SFace(Method):
    """See `Method`."""

    def __init__(self, model: str | None = None) -> None:
        if model is not None:
            raise InputError("sface takes no model file.")
        self.detector, self.embedder = Detector(), Embedder.sface()

    @property
    def spec(self) -> str:
        return "sface"

    @property
    def fingerprint(self) -> str:
        return f"{self.embedder.file.sha256[:16]}-{_RECIPE}"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float16)

    @property
    def width(self) -> int:
        return self.embedder.width

    @property
    def pairs(self) -> PairScorer:
        return _Cosines()

    @property
    def lenient_false_alarms(self) -> float:
        return 0.01

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        return self.detector.detect(photo, search)

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        return self.detector.follow(frame, expected)

    def embed(self, faces: Sequence[Face]) -> Templates:
        return unit(self.embedder.embed(faces, self.detector).vectors).astype(self.dtype)

    def centroid(self, templates: Templates) -> Templates:
        return unit(np.sort(unit(templates), axis=0).sum(axis=0)).astype(self.dtype)

    def fit(self, enrolled: Enrolled) -> "_NearestMean":
        return _NearestMean(unit(enrolled.centroids))


class _Cosines(PairScorer):
    def prepare(self, templates: Templates) -> Floats:
        return unit(templates)

    def between(self, first: Floats, second: Floats) -> Scores:
        return np.asarray(first @ second.T, np.float64)

    def threshold(self, false_alarms: float) -> Threshold:
        return Threshold(_STRANGERS.rarely_passed(false_alarms), "a prior for everyday photos")


class _NearestMean:
    def __init__(self, means: Floats) -> None:
        self._means = means

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        scores = _Cosines().between(unit(templates), self._means)
        best = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return best, np.take_along_axis(scores, best, axis=1)

    def score(self, templates: Templates, row: int) -> Scores:
        return _Cosines().between(unit(templates), self._means[[row]])[:, 0]

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        return _Cosines().threshold(false_alarms / (1 if one_person else len(self._means)))
