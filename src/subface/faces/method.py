"""What a recognition method and a gallery promise each other."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.search import FaceSearch
from subface.files.photos import Photo

Templates = NDArray[Any]
# Positions in another array, such as each face's person.
Rows = NDArray[np.intp]
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Threshold:
    """The score that a face must pass to be named, and a sentence on what it rests on."""

    value: float
    basis: str


class Enrolled(Protocol):
    """The enrolled people, as rows 0 to P - 1, with P at least 1."""

    @property
    def counts(self) -> NDArray[np.int64]:
        """Faces per person, shape (P,)."""

    @property
    def centroids(self) -> Templates:
        """`Method.centroid` of each person, shape (P, d), in the method's own `dtype`."""

    def sample(self, limit: int | None) -> tuple[Templates, Rows]:
        """Templates (m, d) and their people's rows (m,), grouped by person.

        Every face if there are at most `limit`. Otherwise people are taken in the order of their
        smallest face hash, each with its max(8, limit // P) faces of smallest hash, until `limit`.
        Choice and order depend on the stored faces alone, not on names or on when they came.
        """


class Matcher(Protocol):
    """A method fitted to the enrolled people. A higher score means more alike."""

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        """The best min(top, P) people for each of n templates, best first: two (n, top) arrays."""

    def score(self, templates: Templates, row: int) -> Scores:
        """The score of each of n templates against one person, shape (n,)."""

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        """What a stranger's best score, or with `one_person` any one score, rarely passes."""


class PairScorer(ABC):
    """Scores that need no gallery. A higher score means more alike."""

    def scores(self, first: Templates, second: Templates) -> Scores:
        """The score of each of n templates with each of m, shape (n, m)."""
        return self.between(self.prepare(first), self.prepare(second))

    @abstractmethod
    def prepare(self, templates: Templates) -> NDArray[np.float32]:
        """A row for each template, with all that scoring needs, so that it is worked out once."""

    @abstractmethod
    def between(self, first: NDArray[np.float32], second: NDArray[np.float32]) -> Scores:
        """`scores`, for prepared rows."""

    def directions(self, prepared: NDArray[np.float32]) -> NDArray[np.float32]:
        """Vectors whose inner products rank neighbours about as the scores do, for an index."""
        return prepared

    def pooled(self, means: NDArray[np.float32]) -> NDArray[np.float32]:
        """Means of prepared rows, as rows that score like the centroids of those faces."""
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        return np.asarray(means / np.maximum(lengths, 1e-6), np.float32)

    def too_poor(self, templates: Templates) -> NDArray[np.bool_]:
        """Which faces are so blurred, dark or hidden that a failure to match says nothing."""
        return np.zeros(len(templates), bool)

    def reliability(self, templates: Templates) -> NDArray[np.float32]:
        """The share of each face's variance that damage or a turn of the head has left."""
        return np.ones(len(templates), np.float32)

    @property
    def kinship(self) -> float:
        """The mean score that the faces of two relatives seldom pass."""
        return -1.0

    def misfiled(self, templates: Templates, people: Rows) -> Rows:
        """For each face, another person whom it fits clearly better than its own, or else -1.

        The faces are grouped by their `people`, who are numbered from 0.
        """
        return np.full(len(templates), -1)

    @abstractmethod
    def threshold(self, false_alarms: float) -> Threshold:
        """What the score of two different people passes at most this often."""


class Method(ABC):
    """A way to find faces, to turn them into templates, and to turn templates into scores.

    Threads share a method, and it does not change once it is made.
    """

    @property
    @abstractmethod
    def spec(self) -> str:
        """The name and settings, in the form that `Recognizer` takes."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever `embed` would give other numbers."""

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """The element type of templates and centroids. float32 holds its values exactly."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The numbers in a template."""

    @property
    def pairs(self) -> PairScorer | None:
        """None if the method must be fitted to a gallery before it can score anything."""
        return None

    @property
    def finder(self) -> "Method":
        """The method that finds these faces and has `pairs`, by which video tracks them."""
        return self

    @property
    def lenient_false_alarms(self) -> float:
        """A rate at whose `pairs.threshold` most true pairs of everyday photos still pass.

        Below that threshold, enrolment takes two faces for different people's. The better the
        method, the lower the rate can be.
        """
        return 0.5

    @property
    def sees_any_turn(self) -> bool:
        """Whether `detect`, once it finds a face, also finds those that lie other ways."""
        return False

    @property
    def same_shot_cosine(self) -> float:
        """What the directions of one face pass after its photo is saved again, resized or turned.

        Other shots of the person seldom pass it, unless they are from the same sitting.
        """
        return 0.6

    @property
    def advice(self) -> str:
        """A sentence on what would do better, for a user whose faces narrowly fail to match."""
        return ""

    def load(self) -> None:  # noqa: B027 - most methods have nothing to fetch
        """Get now whatever `detect` and `embed` would fetch at their first call, or raise."""

    @abstractmethod
    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """Every face in the photo, in any order. With `search.cropped`, one face or none."""

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        """The face at about this pose in a frame of video. Override it with something quicker."""
        faces = self.detect(frame, FaceSearch(thoroughness="upright"))
        return next((face for face in faces if face.pose and face.pose.covers(expected)), None)

    @abstractmethod
    def embed(self, faces: Sequence[Face]) -> Templates:
        """The templates (n, width) of one face or more, which any method may have found."""

    @abstractmethod
    def centroid(self, templates: Templates) -> Templates:
        """One person's templates (n, d) as one vector, in any order; empty if `fit` needs none."""

    @abstractmethod
    def fit(self, enrolled: Enrolled) -> Matcher:
        """Fit in memory, or raise `NotEnoughDataError`."""
