"""What the caller is told. `dataclasses.asdict` of each result is its JSON form."""

from dataclasses import dataclass, field
from typing import Literal

from subface.faces.geometry import Box


@dataclass(frozen=True)
class Candidate:
    """An enrolled person and how alike a face is to them."""

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """One face, or in a batch one photo that has no face or cannot be read.

    `name` is set only if `status` is "known", that is, if `score` passed `threshold`.
    `box` is (x, y, width, height) in the upright photo.
    """

    source: str | None
    status: Literal["known", "unknown", "no_face", "error"]
    name: str | None = None
    score: float | None = None
    threshold: float | None = None
    box: Box | None = None
    candidates: tuple[Candidate, ...] = ()
    error: str | None = None

    @classmethod
    def decide(cls, candidates: tuple[Candidate, ...], threshold: float) -> "Identification":
        """Name the best candidate if their score passes the threshold."""
        best = candidates[0]
        if best.score > threshold:
            return cls(None, "known", best.name, best.score, threshold, None, candidates)
        return cls(None, "unknown", None, best.score, threshold, None, candidates)


@dataclass(frozen=True)
class Verification:
    """Whether a photo shows the person called `name`. True only for a match."""

    source: str | None
    name: str
    match: bool
    score: float
    threshold: float
    box: Box

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Comparison:
    """Whether two photos show one person. True only for a match."""

    sources: tuple[str | None, str | None]
    match: bool
    score: float
    threshold: float
    boxes: tuple[Box, Box]

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Enrollment:
    """What became of one photo. `id` is the stored face's, if `status` is "enrolled".

    `message` says why a photo was not used, or what is suspect about one that was.
    `looks_like` and `also_enrolled_as` name the other person whom that message concerns.
    """

    source: str | None
    name: str | None
    status: Literal["enrolled", "duplicate", "no_face", "several_faces", "no_name", "error"]
    id: int | None = None
    box: Box | None = None
    message: str | None = None
    looks_like: str | None = None
    also_enrolled_as: str | None = None
    unlike_others: bool = False


@dataclass(frozen=True)
class Person:
    """An enrolled person, as they were when the gallery was asked.

    Give one to a gallery in place of a name to mean this very person. Two are equal if they have
    the same name and number of faces, whichever gallery they are from.

    Attributes
    ----------
    name : str
    faces : int
        The number of their stored faces.
    id : int
        Stays through renaming, and is never given to anyone else in this gallery.
    revision : int
        Rises whenever their name or their faces change.
    cover : int
        The id of their first face, for `Gallery.crop`.
    """

    name: str
    faces: int
    id: int = field(default=0, compare=False)
    revision: int = field(default=0, compare=False)
    cover: int = field(default=0, compare=False)


@dataclass(frozen=True)
class StoredFace:
    """An enrolled face. `source_hash` is the SHA-256 of its photo's file, in hexadecimal."""

    id: int
    name: str
    source_hash: str
    cropped: bool
    box: Box


@dataclass(frozen=True)
class GalleryInfo:
    """A gallery's contents, and the threshold for `false_alarms` with what it rests on."""

    path: str
    format: int
    method: str
    fingerprint: str
    people: int
    faces: int
    bytes: int
    read_only: bool
    false_alarms: float
    threshold: float | None
    threshold_basis: str
