"""The part of a scan that runs on every core: reading one file, with no use of the gallery."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from subface.errors import MissingDecoderError, PhotoError, SoundOnlyError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.search import FaceSearch
from subface.files.decoding import photo_errors
from subface.files.outputs import OUTPUT_MARK
from subface.files.photos import Photo
from subface.files.pixels import jpeg_bytes
from subface.library.boxes import same_faces
from subface.library.dating import date_taken
from subface.library.imported.claims import Claim, read_claims
from subface.library.xmp.embedded import read_embedded
from subface.recognizer import Recognizer
from subface.storage.dates import Taken
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto
from subface.storage.records import checksum

# A crop is enrolled, and embedded again when the model changes, so it must lose little.
_JPEG_QUALITY = 88


@dataclass
class ScannedFile:
    """A file's stamps, taken before it was read, and what has been learned of it since.

    `beside` are the files that describe it, and `key` is the checksum of its SHA-256.
    `photo` is None unless it was decoded. `skipped` is a key of `Scan.skipped`.
    """

    path: str
    stamp: bytes
    sidecars: bytes
    beside: list[str]
    key: bytes | None = None
    photo: IndexedPhoto | None = None
    faces: list[NewFace] = field(default_factory=list)
    taken: Taken | None = None
    claims: list[Claim] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: str | None = None
    skipped: str | None = None


@dataclass(frozen=True)
class Examiner:
    """Reads each file's date and names, and its faces too unless its key is among the `known`.

    `editions` are `Store.editions`, and `drawn` is `Faces.drawn`. A file that the user has
    `named` is read even if subface made it.
    """

    recognizer: Recognizer
    search: FaceSearch
    editions: Collection[str]
    known: set[bytes]
    drawn: Mapping[bytes, list[Box]]
    named: Collection[str]

    def photo(self, file: ScannedFile) -> ScannedFile:
        return _attempt(self._photo, file)

    def video(self, file: ScannedFile) -> ScannedFile:
        return _attempt(self._video, file)

    def _photo(self, file: ScannedFile) -> None:
        try:
            inside = read_embedded(file.path)
        except PhotoError:
            self.search.read(file.path)  # this has the better message, if it fails too
            raise
        if self._is_output(file, inside.comment):
            return
        if self.known and not file.key:
            file.key = file_key(file.path)
        file.taken = date_taken(file.path, file.beside, inside)
        file.claims, file.remarks, errors = read_claims(
            file.path, inside, file.beside, self.editions
        )
        if file.key not in self.known:
            photo = self.search.read(file.path, warn=False)
            file.remarks += filter(None, [photo.damage])
            file.photo, file.faces = read_faces(
                photo, self.recognizer, self.search, self.drawn, is_tagged=bool(file.claims)
            )
            file.key = file.photo.key
        if errors:
            # With a stamp that fits nothing, each scan tries the sidecar again.
            file.sidecars, file.error = bytes(len(file.sidecars)), " ".join(errors)

    def _video(self, file: ScannedFile) -> None:
        from subface.library.videos import read_footage
        from subface.video.file import VideoFile

        with VideoFile.open(file.path) as video:
            if self._is_output(file, video.tags.get("comment")):
                return
            file.taken = date_taken(file.path, file.beside, video.tags)
            if file.key in self.known:
                return
            file.key = checksum(digest := _digest(file.path))
            if file.key in self.known:
                return
            footage = read_footage(video, self.recognizer, self.search)
        file.photo = IndexedPhoto(file.key, footage.size, footage.pixels, footage.seconds)
        for stay, timing in footage.timings():
            (new,) = new_faces([stay.face], digest, self.recognizer)
            file.faces.append(new._replace(timing=timing, trail=stay.trail))
        if footage.damage:
            file.remarks = [footage.damage.removeprefix(f"{file.path}: ")]

    def _is_output(self, file: ScannedFile, comment: object) -> bool:
        if comment in (OUTPUT_MARK, OUTPUT_MARK.encode()) and file.path not in self.named:
            file.key, file.skipped = None, "output"
        return file.skipped is not None


def file_key(path: str) -> bytes:
    """The key by which the index knows this file's photo, or `PhotoError`."""
    return checksum(_digest(path))


def read_faces(
    photo: Photo,
    recognizer: Recognizer,
    search: FaceSearch,
    drawn: Mapping[bytes, list[Box]] = {},
    *,
    is_tagged: bool = False,
) -> tuple[IndexedPhoto, list[NewFace]]:
    """All that the index keeps of a photo, with any boxes `drawn` in it, or `PhotoError`."""
    faces, digest = recognizer.find(photo, search), photo.digest
    pixels = photo.checksum if faces or drawn or is_tagged else None
    if photo.source and (boxes := drawn.get(pixels or b"")):
        found = same_faces(boxes, [face.box for face in faces]).values()
        faces = [face for at, face in enumerate(faces) if at not in found]
        faces += recognizer.detect(photo.source, boxes=boxes)
    indexed = IndexedPhoto(checksum(digest), photo.size, pixels if faces or is_tagged else None)
    return indexed, new_faces(faces, digest, recognizer)


def new_faces(faces: Sequence[Face], digest: bytes, recognizer: Recognizer) -> list[NewFace]:
    """The faces of a file with this SHA-256."""
    return [
        NewFace(face.box, digest, face.cropped, _jpeg(face), template)
        for face, template in zip(faces, recognizer.embed(faces), strict=True)
    ]


def _attempt(read: Callable[[ScannedFile], None], file: ScannedFile) -> ScannedFile:
    try:
        read(file)
    except MissingDecoderError:
        file.key, file.skipped = None, "missing_extra"
    except SoundOnlyError:
        file.key, file.skipped = None, "other"
    except PhotoError as error:
        file.key, file.error = None, str(error)
    return file


def _digest(path: str) -> bytes:
    with photo_errors(path), Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _jpeg(face: Face) -> bytes:
    """A face's crop, in the photo's colours."""
    return jpeg_bytes(Image.fromarray(face.crop), _JPEG_QUALITY)
