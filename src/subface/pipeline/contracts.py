"""What a recognition method and a gallery promise each other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from subface.pipeline.face import Face

Templates = NDArray[Any]
Rows = NDArray[np.intp]
Scores = NDArray[np.float64]

DEFAULT_FALSE_ALARMS = 0.01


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
    def centroids(self) -> NDArray[np.float32]:
        """`Method.centroid` of each person, shape (P, d)."""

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


class Method(Protocol):
    """A way to turn faces into templates and templates into scores."""

    @property
    def spec(self) -> str:
        """The name and settings in the form that `--method` takes."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever `template` would give other numbers."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The element type of templates and centroids."""

    def template(self, face: "Face") -> Templates:
        """One face's template, shape (d,). Depends on `face.crop` and `face.cropped` alone."""

    def centroid(self, templates: Templates) -> Templates:
        """One person's templates (n, d) as one vector, in any order; empty if `fit` needs none."""

    def fit(self, enrolled: Enrolled) -> Matcher:
        """Fit in memory, or raise `NotEnoughDataError`."""
