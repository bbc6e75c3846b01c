"""What one photo of a batch turned out to hold."""

from dataclasses import dataclass, field

from subface.errors import PhotoError
from subface.faces.results import Enrollment
from subface.faces.search import FaceSearch, prominent
from subface.files.photos import PhotoLike, source_path
from subface.recognizer import Recognizer
from subface.storage.records import FaceRecord


@dataclass(frozen=True, eq=False)
class Examined:
    """A photo's faces, and the `result` that stands unless one of them is stored.

    `main` is the only face, or the one that dominates the others, if there is such a face.
    """

    result: Enrollment
    records: list[FaceRecord] = field(default_factory=list)
    main: FaceRecord | None = None


def examine(
    recognizer: Recognizer, search: FaceSearch, name: str, source: PhotoLike, seen: set[bytes]
) -> Examined:
    """Find and embed the faces of a photo, unless its digest is among those `seen`."""
    path = source_path(source)
    try:
        photo = search.read(source)
        if (digest := photo.digest) in seen:
            return Examined(Enrollment(path, name, "duplicate"))
        faces = recognizer.find(photo, search)
    except PhotoError as error:
        return Examined(Enrollment(path, name, "error", message=str(error)))
    if not faces:
        return Examined(Enrollment(path, name, "no_face", message=search.nothing_found()))
    pairs = zip(faces, recognizer.embed(faces), strict=True)
    pixels = photo.checksum
    records = [FaceRecord.of(name, *pair, digest, pixels) for pair in pairs]
    first, *rivals = prominent(faces)
    doubt = f"none is clearly {name}" if rivals else f"the largest is unlike {name}'s other photos"
    message = (
        f"{len(faces)} faces, and {doubt}. "
        "Choose one with `face=largest`, `face=central` or `face=N`."
    )
    skipped = Enrollment(path, name, "several_faces", message=message)
    return Examined(skipped, records, None if rivals else records[faces.index(first)])
