"""Who was there and who was not, and the faces that got no name."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Self, TypeAlias

from PIL import Image

from subface.drawing.contact_sheet import Section, Tile, contact_sheet
from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.results import Identification
from subface.files.decoding import time_taken
from subface.files.outputs import OutputFolder
from subface.files.photos import source_path
from subface.files.pixels import jpeg_bytes
from subface.people.appearances import Appearance
from subface.people.identification import Folder, Photos, identify_batch, list_photos
from subface.people.query import Query
from subface.storage.store import Store
from subface.video.frames import VIDEO_SUFFIXES, is_video
from subface.video.times import clock

# Seconds into a video, or the time of day.
Moment: TypeAlias = float | datetime

# A face on the sheet is large enough to recognise, and a sheet about as wide as a laptop's screen.
_TILE, _COLUMNS = (128, 128), 8
# More than anybody would look through. At 5 kB each, a watch that runs for months stays small.
_MOST_UNKNOWN = 1000


@dataclass(frozen=True)
class Attendee:
    """One enrolled person's row.

    Attributes
    ----------
    name : str
    present : bool
        Whether any face was given this name.
    first, last : float, datetime or None
        When they were first and last seen. For a camera or a stream, the local time. For video
        files, seconds, counted through the files as if they were played in a row. For photos
        alone, when the photo was taken, if it says. None for someone who is absent.
    count : int
        Their appearances in video, and their faces in photos.
    """

    name: str
    present: bool = False
    first: Moment | None = None
    last: Moment | None = None
    count: int = 0


@dataclass(frozen=True)
class UnknownFace:
    """A face that got no name: once for each photo, or each appearance in a video.

    Attributes
    ----------
    source : str or None
        Its photo, video, camera or stream.
    time : float, datetime or None
        When it appeared: seconds into that video, or the local time of a live source.
    box : tuple of int
        (x, y, width, height) where it was first seen.
    picture : bytes
        The face at its clearest, as a JPEG.
    """

    source: str | None
    time: Moment | None
    box: Box
    picture: bytes = field(repr=False)

    @classmethod
    def of(cls, result: Identification, face: Face, time: Moment | None) -> Self:
        """From a result that has no name, and the face to show for it."""
        picture = jpeg_bytes(Image.fromarray(face.crop), quality=85)
        return cls(result.source, time, result.box or face.box, picture)


@dataclass(frozen=True)
class Attendance:
    """The result of `Gallery.attendance` and `Watch.attendance`.

    Attributes
    ----------
    people : tuple of Attendee
        Everyone who is enrolled, absent or not, in the order of `Gallery.people`.
    unknown : tuple of UnknownFace
        The faces that got no name, in order. Of more than 1,000, the last 1,000.
    unknown_count : int
        How many such faces there were.
    errors : tuple of str
        What could not be read. If there is any, someone who seems absent may have been there.

    Examples
    --------
    >>> attendance = gallery.attendance("lecture.mp4")  # doctest: +SKIP
    >>> [one.name for one in attendance.people if not one.present]  # doctest: +SKIP
    ['Cy']
    >>> attendance.write_sheet("to-check")  # doctest: +SKIP
    PosixPath('to-check/unknown-20270104-093000.png')
    """

    people: tuple[Attendee, ...]
    unknown: tuple[UnknownFace, ...]
    unknown_count: int
    errors: tuple[str, ...]

    def write_sheet(self, folder: Folder) -> Path | None:
        """Write the unknown faces on one picture, each with its time or its file's name.

        Parameters
        ----------
        folder : path
            Created if need be. No file in it is replaced.

        Returns
        -------
        Path or None
            The PNG file, which is no more readable to others than its sources. None if there is
            no unknown face.
        """
        if not self.unknown:
            return None
        heading = f"Unknown faces: {self.unknown_count:,}"
        if self.unknown_count > len(self.unknown):
            heading += f", of which these are the last {len(self.unknown):,}"
        section = Section(heading, [_tile(face) for face in self.unknown])
        columns = min(_COLUMNS, max(_COLUMNS // 2, len(self.unknown)))
        picture = contact_sheet([section], columns=columns, tile_size=_TILE)
        path = reserve_dated(folder, "unknown", ".png", {face.source for face in self.unknown})
        path.write_bytes(picture)
        return path


def _tile(face: UnknownFace) -> Tile:
    if isinstance(face.time, datetime):
        return Tile(face.picture, f"{face.time:%H:%M:%S}", f"{face.time:%Y-%m-%d}")
    return Tile(face.picture, clock(face.time), Path(face.source or "").name)


def reserve_dated(folder: Folder, stem: str, suffix: str, shows: Iterable[str | None]) -> Path:
    """A new empty file named after this moment, no more readable than the sources it `shows`.

    What did not come from a file, as from a camera, is for the owner alone.
    """
    sources = [Path(source or "") for source in shows]
    name = Path(f"{stem}-{datetime.now():%Y%m%d-%H%M%S}")
    path = OutputFolder(folder).reserve(name, suffix=suffix, shows=sources)
    if not all(source.is_file() for source in sources):
        path.chmod(0o600)
    return path


class Register:
    """An attendance in the making. It goes by people's ids, so a rename meanwhile loses nothing."""

    def __init__(self, store: Store) -> None:
        self.errors: list[str] = []
        self._store = store
        self._seen: dict[int, Attendee] = {}
        self._unknown: deque[UnknownFace] = deque(maxlen=_MOST_UNKNOWN)
        self._unknown_count = 0

    def note(self, name: str, first: Moment | None, last: Moment | None) -> None:
        """Count one appearance or face. All the moments of one register are of one kind."""
        with self._store.reading():
            entry = self._store.people.get(name)
        if entry is not None:
            row = self._seen.get(entry.person, Attendee(name))
            moments = sorted(one for one in (row.first, row.last, first, last) if one is not None)
            first, last = (moments[0], moments[-1]) if moments else (None, None)
            self._seen[entry.person] = Attendee(name, True, first, last, row.count + 1)

    def note_unknown(self, face: UnknownFace) -> None:
        """Keep a face for the sheet."""
        self._unknown.append(face)
        self._unknown_count += 1

    def attendance(self) -> Attendance:
        """A row for everyone who is enrolled now."""
        with self._store.reading():
            people = tuple(
                replace(self._seen.get(entry.person, Attendee(name)), name=name)
                for name, entry in sorted(self._store.people.items())
            )
        return Attendance(people, tuple(self._unknown), self._unknown_count, tuple(self.errors))


def take_attendance(store: Store, photos: Photos, query: Query) -> Attendance:
    """See `Gallery.attendance`."""
    register = Register(store)
    # Workers find the faces in any order, and the results then come in the order of the photos.
    waiting: dict[int, UnknownFace] = {}

    def keep(result: Identification, face: Face) -> None:
        time = result.start if isinstance(result, Appearance) else None
        waiting[id(result)] = UnknownFace.of(result, face, time)

    listed = list_photos(photos, outputs=(query.annotate, query.copy_to), also=VIDEO_SUFFIXES)
    any_video = any(is_video(source_path(photo) or "") for photo in listed)
    results = identify_batch(store, listed, replace(query, on_unknown=keep))
    played, any_read = 0.0, False
    for source, of_source in groupby(results, lambda result: result.source):
        for result in of_source:
            any_read = any_read or not result.error
            if result.error:
                register.errors.append(result.error)
            elif result.status == "unknown":
                register.note_unknown(waiting.pop(id(result)))
            elif result.name and isinstance(result, Appearance):
                span = (round(played + (time or 0), 3) for time in (result.start, result.end))
                register.note(result.name, *span)
            elif result.name:
                taken = None if any_video or source is None else time_taken(source)
                register.note(result.name, taken, taken)
        if source is not None and is_video(source):
            played += _length(source)
    if not any_read:  # a list of absences would look like an answer
        raise PhotoError(next(iter(register.errors), "No photos or videos found. Check the path."))
    return register.attendance()


def _length(path: str) -> float:
    from subface.video.file import VideoFile

    with suppress(PhotoError), VideoFile.open(path) as video:
        return video.duration or 0
    return 0
