"""What the caller is told. `dataclasses.asdict` of each result is its JSON form."""

from dataclasses import dataclass, field
from typing import Literal

from subface.faces.geometry import Box


@dataclass(frozen=True)
class Candidate:
    """An enrolled person and how alike a face is to them.

    Attributes
    ----------
    name : str
    score : float
        Higher means more alike. It is not a probability.
    """

    name: str
    score: float


@dataclass(frozen=True)
class Identification:
    """One face, or in a batch one photo that has no face or cannot be read.

    Attributes
    ----------
    source : str or None
        The photo's path, if it had one.
    status : {"known", "unknown", "no_face", "error"}
        A face is "known" if `score` passed `threshold` and there is no `rival`.
    name : str or None
        The person, only if the face is known.
    score, threshold : float or None
        The best candidate's score and the value that it had to pass. None while nobody is enrolled.
    box : tuple of int or None
        (x, y, width, height) in the upright photo.
    candidates : tuple of Candidate
        The closest people, best first, also for an unknown face.
    error : str or None
        Why the photo cannot be read.
    too_poor : bool
        The face is unknown, but so blurred, dark or hidden that it may be an enrolled person's.
    rival : str or None
        The face is unknown because this person fits it nearly as well as the first candidate.
    """

    source: str | None
    status: Literal["known", "unknown", "no_face", "error"]
    name: str | None = None
    score: float | None = None
    threshold: float | None = None
    box: Box | None = None
    candidates: tuple[Candidate, ...] = ()
    error: str | None = None
    too_poor: bool = False
    rival: str | None = None


@dataclass(frozen=True)
class Verification:
    """Whether a photo shows one enrolled person. It is true only for a match.

    Attributes
    ----------
    source : str or None
        The photo's path, if it had one.
    name : str
        The person who was asked about.
    match : bool
        Whether `score` passed `threshold` and there is no `rival`.
    score, threshold : float
    box : tuple of int
        (x, y, width, height) of the face that scored best, in the upright photo.
    too_poor : bool
        There is no match, but the face is so blurred, dark or hidden that this says little.
    rival : str or None
        There is no match because this other person fits the face better, or nearly as well.
    """

    source: str | None
    name: str
    match: bool
    score: float
    threshold: float
    box: Box
    too_poor: bool = False
    rival: str | None = None

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Comparison:
    """Whether two photos show one person. It is true only for a match.

    Attributes
    ----------
    sources : pair of str or None
        The photos' paths, where they had them.
    match : bool
        Whether `score` passed `threshold`.
    score, threshold : float
    boxes : pair of tuple of int
        (x, y, width, height) of the two faces that scored best, each in its upright photo.
    too_poor : bool
        There is no match, but a face is so blurred, dark or hidden that this says little.
    """

    sources: tuple[str | None, str | None]
    match: bool
    score: float
    threshold: float
    boxes: tuple[Box, Box]
    too_poor: bool = False

    def __bool__(self) -> bool:
        return self.match


@dataclass(frozen=True)
class Enrollment:
    """What became of one photo that was given to `Gallery.enroll`.

    Attributes
    ----------
    source : str or None
        The photo's path, if it had one.
    name : str or None
        Its person, as the gallery spells the name.
    status : {"enrolled", "duplicate", "no_face", "several_faces", "no_name", "error"}
    id : int or None
        The stored face's id, if it was enrolled.
    box : tuple of int or None
        (x, y, width, height) of the face that was taken, in the upright photo.
    message : str or None
        Why the photo was not used, or what is suspect about one that was.
    looks_like : str or None
        Another person whom the face resembles about as much as its own, or more.
    also_enrolled_as : str or None
        Another person who has this very face.
    unlike_others : bool
        Whether the face is unlike all of its person's other faces.
    too_poor : bool
        Whether the face is so blurred, dark or hidden that it will seldom match another photo.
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
    too_poor: bool = False


@dataclass(frozen=True)
class Person:
    """An enrolled person, as they were when the gallery was asked.

    Give one to a gallery in place of a name to mean this very person. Two are equal if they have
    the same name and number of faces, whichever gallery they are from.

    Attributes
    ----------
    name : str
    faces : int
        The number of their enrolled faces. It is 0 if the last one was rejected or ignored.
    id : int
        Stays through renaming, and is never given to anyone else in this gallery.
    revision : int
        Rises whenever their name or their faces change.
    cover : int
        The id of their first face, for `Gallery.crop`, or 0.
    """

    name: str
    faces: int
    id: int = field(default=0, compare=False)
    revision: int = field(default=0, compare=False)
    cover: int = field(default=0, compare=False)


@dataclass(frozen=True)
class StoredFace:
    """An enrolled face.

    Attributes
    ----------
    id : int
        For `Gallery.crop`, `move` and `remove_face`. It is never given to another face.
    name : str
    source_hash : str
        The SHA-256 of its photo's file, or of the pixels if there was no file, in hexadecimal.
    cropped : bool
        Whether the photo was enrolled as one face already.
    box : tuple of int
        (x, y, width, height) in the upright photo.
    """

    id: int
    name: str
    source_hash: str
    cropped: bool
    box: Box


@dataclass(frozen=True)
class Suspect:
    """An enrolled face that seems to be under the wrong name.

    Attributes
    ----------
    id : int
        For `Gallery.crop`, `move` and `remove_face`.
    name : str
        The person as whom it is enrolled.
    looks_like : str
        The person whom it fits clearly better.
    """

    id: int
    name: str
    looks_like: str


@dataclass(frozen=True)
class GalleryInfo:
    """What a gallery holds, and the threshold that it would use.

    Attributes
    ----------
    path : str
    format : int
        The version of the file's layout.
    method : str
        The method's name and settings, as `Recognizer` takes them.
    fingerprint : str
        Names the model that made the templates.
    people, faces : int
    bytes : int
        The file's size.
    read_only : bool
    false_alarms : float
        The share of strangers' faces that may pass `threshold`.
    threshold : float or None
        None while too few people are enrolled.
    threshold_basis : str
        What the threshold was estimated from, or why there is none.
    identity : str
        A random text that the gallery keeps for life. Only a copy of its file has the same.
    suspects : tuple of Suspect
        As from `Gallery.suspects`.
    """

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
    identity: str
    suspects: tuple[Suspect, ...]


@dataclass(frozen=True)
class Change:
    """Something that was done to a gallery, and that `undo` takes back.

    Attributes
    ----------
    id : int
        Is never given to another change.
    description : str
        Such as "renaming Bob to Robert".
    """

    id: int
    description: str


@dataclass(frozen=True)
class Erasure:
    """What `remove`, `remove_face` or `unscan` would erase for good.

    Attributes
    ----------
    people : tuple of str
        The people who would be gone.
    enrolled, indexed : int
        The faces that are enrolled, and those in the index. A face can be both.
    photos : int
        The photos that show those indexed faces. Their files stay.
    files : int
        The files that the index would forget.
    decisions : int
        The faces that were named, rejected, ignored or regrouped by hand.
    changes : int
        The changes that could no longer be undone.
    sidecars : int
        The sidecars of those photos that `tag` has written. They keep their names until it is run.
    visits : int
        Those of the indexed faces that a camera has logged.
    """

    people: tuple[str, ...]
    enrolled: int
    indexed: int
    photos: int
    files: int
    decisions: int
    changes: int
    sidecars: int = 0
    visits: int = 0
