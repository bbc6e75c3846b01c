"""What an ArcFace-style embedder needs from a detector. `yunet` is one such detector."""

from typing import NamedTuple, Protocol

from subface.faces.face import Face
from subface.faces.geometry import Pose, Shape
from subface.faces.search import FaceSearch
from subface.files.photos import Photo


class Landmarks(NamedTuple):
    """Five points in a face's crop, in the order of `align.MEAN_POINTS`.

    `confidence` is the detector's own, from 0 if it saw no face there to 1. It is `sure` if it
    never gives clutter so much.
    """

    points: Shape
    confidence: float
    sure: bool


class Detector(Protocol):
    """Finds faces and their landmarks. Threads may share it."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever `landmarks` would give other points. Reading it fetches nothing."""

    def load(self) -> None:
        """See `Method.load`."""

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """See `Method.detect`."""

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        """See `Method.follow`."""

    def landmarks(self, face: Face) -> Landmarks:
        """The landmarks that follow from the crop alone, whoever found the face."""
