"""The part of a scan that runs on every core: reading one file, with no use of the gallery."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.search import FaceSearch
from subface.files.decoding import photo_errors
from subface.files.photos import PhotoLike
from subface.files.pixels import jpeg_bytes
from subface.library.imported.claims import Claim, read_claims
from subface.recognizer import Recognizer
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto
from subface.storage.records import checksum

# A crop is enrolled, and embedded again when the model changes, so it must lose little.
_JPEG_QUALITY = 88


@dataclass
class ScannedFile:
    """A file's stamps, taken before it was read, and what has been learned of it since.

    `beside` are the files that describe it, and `key` is the checksum of its SHA-256.
    `photo` is None unless it was decoded.
    """

    path: str
    stamp: bytes
    sidecars: bytes
    beside: list[str]
    key: bytes | None = None
    photo: IndexedPhoto | None = None
    faces: list[NewFace] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    error: str | None = None


def file_key(path: str) -> bytes:
    """The key by which the index knows this file's photo, or `PhotoError`."""
    with photo_errors(path), Path(path).open("rb") as file:
        return checksum(hashlib.file_digest(file, "sha256").digest())


def examine(
    file: ScannedFile, recognizer: Recognizer, search: FaceSearch, known: set[bytes], gallery: str
) -> ScannedFile:
    """Read the file's names, and its faces too unless its key is among the `known`."""
    try:
        file.key = file.key or file_key(file.path)
        if file.key not in known:
            file.photo, file.faces = read_faces(file.path, recognizer, search)
            file.key = file.photo.key
        file.claims, file.remarks, errors = read_claims(file.path, file.beside, gallery)
        if errors:
            # With a stamp that fits nothing, each scan tries the sidecar again.
            file.sidecars, file.error = bytes(len(file.sidecars)), " ".join(errors)
    except PhotoError as error:
        file.key, file.error = None, str(error)
    return file


def read_faces(
    source: PhotoLike, recognizer: Recognizer, search: FaceSearch
) -> tuple[IndexedPhoto, list[NewFace]]:
    """All that the index keeps of a photo, or `PhotoError`."""
    photo = search.read(source)
    faces, digest = recognizer.find(photo, search), photo.digest
    return IndexedPhoto(checksum(digest), photo.size, photo.checksum if faces else None), [
        NewFace(face.box, digest, face.cropped, _jpeg(face), template)
        for face, template in zip(faces, recognizer.embed(faces), strict=True)
    ]


def _jpeg(face: Face) -> bytes:
    """A face's crop, in the photo's colours."""
    return jpeg_bytes(Image.fromarray(face.crop), _JPEG_QUALITY)
