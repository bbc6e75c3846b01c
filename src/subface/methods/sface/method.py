"""The `sface` method: the steps of this package put together."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.matching.scores import CohortScores
from subface.matching.strangers import Priors, Strangers
from subface.matching.trained import TrainedMethod
from subface.matching.vectors import Floats
from subface.methods.sface.detector import Detector
from subface.methods.sface.embed import Embedder
from subface.methods.sface.model import METHOD, SHIPPED, load_model, measure
from subface.methods.sface.yunet import YuNetDetector

# Raise this with any change to the code that alters templates, so that galleries rebuild theirs.
_RECIPE = 2
# Round figures under which relatives and the sets from one room keep the promise in the benchmarks.
# A network was trained to ignore the room, and it sees a family's likeness all the better.
_PRIORS = Priors(Strangers(mean=1.35, spread=1.1, degrees=62), agreement=0.6, kin=1 / 3, room=0.1)


class SFace(TrainedMethod):
    """See `Method`. `model` is the path of a file that `subface train --network` wrote."""

    def __init__(self, model: str | None = None, detector: Detector | None = None) -> None:
        self.detector = detector or YuNetDetector()
        self._path = Path(model or SHIPPED)
        self.model = load_model(self._path)
        super().__init__(METHOD, model, CohortScores(self.model.cohort, _PRIORS))

    @cached_property
    def embedder(self) -> Embedder:
        return self.model.embedder(self._path)

    def load(self) -> None:
        self.detector.load()
        _ = self.embedder

    @property
    def fingerprint(self) -> str:
        return f"{self.model.card['fingerprint']}-{self.detector.fingerprint}-{_RECIPE}"

    @property
    def lenient_false_alarms(self) -> float:
        return 0.01

    @property
    def sees_any_turn(self) -> bool:
        return True

    @property
    def same_shot_cosine(self) -> float:
        return 0.8

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        return self.detector.detect(photo, search)

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        return self.detector.follow(frame, expected)

    def measure(self, faces: Sequence[Face]) -> tuple[Floats, Floats]:
        return measure(self.model.whitening, self.embedder.embed(faces, self.detector))
