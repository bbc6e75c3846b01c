"""The default method, `gabor-k2dpca`: the steps of this package put together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.method import Enrolled, Method, Templates
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.matching.discriminant import Cosines, Discriminant
from subface.matching.vectors import Floats, mean_direction, quantise
from subface.pipeline.aligned_face import CLOSE_FRAMING, HEAD_FRAMING, AlignedFace, framings
from subface.pipeline.detect import Detector
from subface.pipeline.extract import FACE_SIZE, HEAD_SIZE, Extractor
from subface.pipeline.model import load_model
from subface.pipeline.shape import pose_of

# Raise this with any change to the code that alters templates, so that galleries rebuild theirs.
_RECIPE = 1


class GaborK2DPCA(Method):
    """See `Method`. `model` is the path of a file that `subface train` wrote."""

    def __init__(self, model: str | None = None) -> None:
        self.model, self._path = load_model(model), model
        self._detector = Detector(self.model)
        self._pairs = Cosines(self.model.extractor.variances)

    @property
    def spec(self) -> str:
        return "gabor-k2dpca" + (f":model={self._path}" if self._path else "")

    @property
    def fingerprint(self) -> str:
        return f"{self.model.fingerprint}-{_RECIPE}"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int8)

    @property
    def width(self) -> int:
        return FACE_SIZE + HEAD_SIZE

    @property
    def pairs(self) -> Cosines:
        return self._pairs

    @property
    def advice(self) -> str:
        return "For everyday photos, `method=sface` does far better (an 11 MB download)."

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        return self._detector.detect(photo, search)

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        return self._detector.follow(frame, expected)

    def align(self, face: Face) -> AlignedFace:
        """The face with this method's landmarks."""
        return AlignedFace.of(face, self.model)

    def embed(self, faces: Sequence[Face]) -> Templates:
        return np.array([self._template(self.align(face)) for face in faces])

    def centroid(self, templates: Templates) -> Templates:
        return mean_direction(templates)

    def fit(self, enrolled: Enrolled) -> Discriminant:
        return Discriminant(self._pairs, enrolled)

    def _template(self, face: AlignedFace) -> Templates:
        extractor = self.model.extractor
        aligned = extractor.face_vector(face.grey, face.shape)
        if face.cropped:
            return quantise(_with_framing(extractor, face, aligned))
        return quantise(np.pad(aligned, (0, HEAD_SIZE)))


def _with_framing(extractor: Extractor, face: AlignedFace, aligned: Floats) -> Floats:
    """Add what the framing of a ready-made crop tells, where the aligner cannot do better.

    A crop from brows to lips was cut by the eyes, more exactly than they can be found in deep
    shadow. A looser one shows the head, which is all there is to go by in profile.
    """
    grey = face.grey
    frames = framings(grey)
    found = np.interp(face.likeness, (-4, 1), (0, 1))
    size = abs(pose_of(face.shape)[0]) / np.sqrt(grey.size)
    close = np.interp(size, (1.2, 1.35), (0, 1))
    detail = found * aligned
    if framed := 2 * found * close + 0.3 * (1 - found):
        detail += framed * extractor.face_vector(grey, frames[CLOSE_FRAMING])
    head = extractor.head_vector(grey, frames[HEAD_FRAMING])
    parts = detail, (0.35 * found * (1 - close) + 1 - found) * head
    return np.concatenate(parts, dtype=np.float32)
