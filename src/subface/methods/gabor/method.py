"""The default method, `gabor-k2dpca`: the steps of this package put together."""

from collections.abc import Sequence

import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.method import Templates
from subface.faces.search import FaceSearch
from subface.faces.shape import pose_of
from subface.files.photos import Photo
from subface.matching.scores import CohortScores
from subface.matching.strangers import Priors, Strangers
from subface.matching.trained import TrainedMethod
from subface.matching.vectors import Floats, unit
from subface.methods.gabor.aligned_face import CLOSE_FRAMING, AlignedFace, framings
from subface.methods.gabor.detect import ScannerDetector
from subface.methods.gabor.model import METHOD, load_model

# Raise this with any change to the code that alters templates, so that galleries rebuild theirs.
_RECIPE = 3
# Round figures under which relatives and the sets from one room keep the promise in the benchmarks.
_PRIORS = Priors(Strangers(mean=1.75, spread=1.5), agreement=0.5, kin=0.05, room=0.2)
# A crop counts as close from the first to the second ratio of the face's width to its own side,
# and as aligned from the first to the second log odds of being a face.
_CLOSE, _ALIGNED = (1.2, 1.35), (-4, 1)
# The weight of the framing against the landmarks, in a close crop and where alignment failed.
# More helps crops that were cut by the eyes, and costs those that were cut unevenly.
_FRAMING_IF_CLOSE, _FRAMING_IF_LOST = 1.5, 0.3
# Faces that share one reading of the projection, which is larger than the processor's cache.
_AT_ONCE = 16


class GaborK2DPCA(TrainedMethod):
    """See `Method`. `model` is the path of a file that `subface train` wrote."""

    def __init__(self, model: str | None = None) -> None:
        self.model = load_model(model)
        self._detector = ScannerDetector(self.model)
        super().__init__(METHOD, model, CohortScores(self.model.cohort, _PRIORS))

    @property
    def fingerprint(self) -> str:
        return f"{self.model.card['fingerprint']}-{_RECIPE}"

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
        return super().embed([self.align(face) for face in faces])

    def unfitness(self, face: Face) -> float:
        unaligned = 1 - _found(self.align(face)) if face.cropped else 0
        return max(unaligned, super().unfitness(face))

    def measure(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        extractor = self.model.extractor
        measured: list[tuple[Floats, Floats]] = []
        for first in range(0, len(faces), _AT_ONCE):
            some = [self.align(face) for face in faces[first : first + _AT_ONCE]]
            # Each is a matrix of one row, or the rounding of a template would depend on its batch.
            rows = np.stack([extractor.describe(face.grey, face.shape) for face in some])[:, None]
            vectors = map(self._blended, some, extractor.whitening.apply(rows))
            measured += zip(vectors, map(extractor.cues, rows), strict=True)
        all_vectors, cues = zip(*measured, strict=True)
        return np.concatenate(all_vectors), np.concatenate(cues)

    def _blended(self, face: AlignedFace, vector: Floats) -> Floats:
        """The vector at a face's landmarks, mixed with that of its framing if it is a crop."""
        extractor, grey = self.model.extractor, face.grey
        own, framed = _weights(face) if face.cropped else (1.0, 0.0)
        if framed:
            as_framed = extractor.describe(grey, framings(grey)[CLOSE_FRAMING])
            blend = own * unit(vector) + framed * unit(extractor.whitening.apply(as_framed))
            vector = unit(blend) * np.linalg.norm(vector)
        return vector


def _found(face: AlignedFace) -> float:
    """From 0 to 1, how surely the landmarks lie on a face seen from the front."""
    return float(np.interp(face.likeness, _ALIGNED, (0, 1)))


def _weights(face: AlignedFace) -> tuple[float, float]:
    """How far to trust the landmarks of a ready-made crop, and how far its framing.

    A crop from brows to lips was cut by the eyes, more exactly than they can be found in deep
    shadow.
    """
    found = _found(face)
    size = abs(pose_of(face.shape).scale) / np.sqrt(face.crop.shape[0] * face.crop.shape[1])
    close = float(np.interp(size, _CLOSE, (0, 1)))
    return found, _FRAMING_IF_CLOSE * found * close + _FRAMING_IF_LOST * (1 - found)
