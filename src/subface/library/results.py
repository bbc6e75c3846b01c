"""What the photo library tells its caller. `dataclasses.asdict` of each result is its JSON form."""

from dataclasses import dataclass, field
from typing import Literal

from subface.faces.geometry import Box


@dataclass(frozen=True)
class Scan:
    """What a scan did, and what the index holds after it.

    Attributes
    ----------
    read : int
        Files that were new or had changed.
    unchanged : int
        Files that were in the index already, under this path or another.
    moved : int
        Those of the unchanged files that had another path.
    forgotten : int
        Files that have been deleted, or are left out now.
    offline : int
        Files that were kept because their drive or folder is absent.
    errors : tuple of str
        A message for each photo or sidecar that could not be read.
    photos, faces, named, groups : int
        As in `Summary`.
    dormant : int
        Faces whose photos are gone, and whose names or corrections wait for them to come back.
    remarks : tuple of str
        A message for each name in other programs' metadata that was not taken, with the reason,
        and for each video that was read in spite of damage.
    skipped : dict of str to int
        The files that were passed over, by reason: "placeholder", "missing_extra", "excluded",
        "nomedia", "preview", "output", "paired", "hidden" or "other". A reason with none is absent.
    """

    read: int
    unchanged: int
    moved: int
    forgotten: int
    offline: int
    errors: tuple[str, ...]
    photos: int
    faces: int
    named: int
    groups: int
    dormant: int = 0
    remarks: tuple[str, ...] = ()
    skipped: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class SkippedFile:
    """A file that a scan passed over, or a hidden or system folder that it did not enter.

    Attributes
    ----------
    source : str
    reason : str
        A key of `Scan.skipped`.
    message : str
        The reason in words.
    """

    source: str
    reason: str
    message: str


@dataclass(frozen=True)
class Group:
    """Faces that have no name yet and seem to be one person's.

    Attributes
    ----------
    group : int
        The id to give to `name`. Naming other groups does not change it.
    faces : int
        The number of faces. Copies of a photo count once.
    photos : tuple of str
        The paths of all the photos, with their copies.
    looks_like : str or None
        The enrolled person whom at least half of the faces resemble.
    """

    group: int
    faces: int
    photos: tuple[str, ...]
    looks_like: str | None


@dataclass(frozen=True)
class Naming:
    """What came of naming a group or some faces.

    Attributes
    ----------
    name : str
        The name as the gallery spells it.
    person : int
        The `Person.id`.
    faces : int
        The faces that were given the name.
    enrolled : int
        How many of those were enrolled.
    photos : int
        The photos in the whole index that now show this person.
    """

    name: str
    person: int
    faces: int
    enrolled: int
    photos: int


@dataclass(frozen=True)
class FoundPhoto:
    """A photo or video that `find` found.

    Attributes
    ----------
    source : str
        Its path. Of several copies, this is one that is there, if any is.
    copies : tuple of str
        The paths of other files with the same bytes.
    error : str or None
        Why it could not be copied, if that was asked for.
    taken : str or None
        Its date in ISO 8601, with the time and the offset from UTC as far as they are known.
    times : tuple of float
        The seconds at which the people appear in a video.
    """

    source: str
    copies: tuple[str, ...] = ()
    error: str | None = None
    taken: str | None = None
    times: tuple[float, ...] = ()


class Found(list[FoundPhoto]):
    """The list that `find` returns.

    Attributes
    ----------
    undated : int
        The photos of these people that `since` or `until` left out for lack of a date.
    copied : int
        The files that were copied. Resized twins of one shot count once.
    """

    undated = 0
    copied = 0


@dataclass(frozen=True)
class Original:
    """A file to copy or download.

    Attributes
    ----------
    photo : int
    source : str
        Its path.
    name : str
        A file name that starts with its date, and that no other of the same answer has.
    twins : tuple of int
        The smaller copies of the same shot, for which it stands.
    error : str or None
        Why it cannot be read.
    """

    photo: int
    source: str
    name: str
    twins: tuple[int, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Tagging:
    """What `tag` did for one file.

    Attributes
    ----------
    source : str
        The photo's path, or that of a scanned folder that is absent.
    status : {"written", "unchanged", "offline", "skipped", "error"}
        "written" includes taking out names that no longer hold. "skipped" is a photo in another
        program's library.
    names : tuple of str
        The people in the photo, from left to right.
    message : str or None
        The cause of an error, a name that was left out, or one that could not be taken out.
    """

    source: str
    status: Literal["written", "unchanged", "offline", "skipped", "error"]
    names: tuple[str, ...] = ()
    message: str | None = None


@dataclass(frozen=True)
class Summary:
    """What the index holds.

    Attributes
    ----------
    scanned : bool
        Whether the gallery has an index at all.
    photos : int
        With or without faces. Copies count once.
    faces, named, waiting, ignored : int
        All faces, and how many have a name, wait for one, or are ignored.
    groups, singles : int
        The groups that the waiting faces form, and how many of those are one face.
    """

    scanned: bool = False
    photos: int = 0
    faces: int = 0
    named: int = 0
    waiting: int = 0
    groups: int = 0
    ignored: int = 0
    singles: int = field(default=0, compare=False)


@dataclass(frozen=True)
class GroupPreview:
    """A group without its paths.

    Attributes
    ----------
    group, faces : int
        As in `Group`.
    covers : tuple of int
        The ids of its largest few faces.
    person, name : int and str, or None
        The enrolled person whom at least half of the faces resemble.
    seen : int
        Give this to `Library.name` to leave out the faces that join the group later.
    """

    group: int
    faces: int
    covers: tuple[int, ...]
    person: int | None
    name: str | None
    seen: int = 0


@dataclass(frozen=True)
class PersonPreview:
    """An enrolled person's place in the index.

    Attributes
    ----------
    person : int
        The `Person.id`.
    name : str
    photos : int
        The number of photos that show them.
    cover : int
        The id of their largest face.
    """

    person: int
    name: str
    photos: int
    cover: int


@dataclass(frozen=True)
class IndexedFace:
    """A face in the index. If it is enrolled too, it has the same id there.

    Attributes
    ----------
    id, photo : int
    box : tuple of int
        (x, y, width, height) in the upright photo.
    size : tuple of int
        The upright photo's (width, height).
    person, name : int and str, or None
    group : int or None
        Its group, while it has no name and is not ignored.
    confirmed : bool
        Whether a person gave the name, here or in another program.
    score : float or None
        Its score against the person whom it is guessed or suggested to be.
    taken : str or None
        Its photo's date, as in `FoundPhoto`.
    time, pictured : float or None
        In a video, the seconds at which it appears, and at which it has this box.
    camera : str or None
        The label of the camera, if this is a visit that began at `taken`. Its `photo` has no file.
    """

    id: int
    photo: int
    box: Box
    size: tuple[int, int]
    person: int | None
    name: str | None
    group: int | None
    confirmed: bool
    score: float | None
    taken: str | None = None
    time: float | None = None
    pictured: float | None = None
    camera: str | None = None


@dataclass(frozen=True)
class PhotoMatch:
    """A photo of the people asked for.

    Attributes
    ----------
    photo : int
    faces : tuple of int
        The ids of their faces in it. There is none if only its metadata says that they are there.
    taken, times
        As in `FoundPhoto`.
    seconds : float or None
        Its length, if it is a video.
    """

    photo: int
    faces: tuple[int, ...]
    taken: str | None = None
    times: tuple[float, ...] = ()
    seconds: float | None = None


@dataclass(frozen=True)
class PhotoPage:
    """The answer to a `PhotoQuery`.

    Attributes
    ----------
    photos : tuple of PhotoMatch
        Those from the query's `offset`, up to its `limit`.
    total : int
        The number on all pages.
    undated : int
        As in `Found`.
    """

    photos: tuple[PhotoMatch, ...]
    total: int
    undated: int


@dataclass(frozen=True)
class Suggestion:
    """A face that resembles a person, but not enough to be given their name unasked.

    Attributes
    ----------
    face, photo, person : int
    name : str
    score : float
    """

    face: int
    photo: int
    person: int
    name: str
    score: float
