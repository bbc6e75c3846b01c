"""A face that the detector missed, and that the user has drawn a box around."""

from collections.abc import Sequence
from typing import NamedTuple

from subface.errors import InputError, PhotoError
from subface.faces.search import FaceSearch
from subface.library import corrections
from subface.library.boxes import same_faces
from subface.library.examining import new_faces
from subface.recognizer import Recognizer
from subface.storage.faces import NewFace
from subface.storage.records import checksum
from subface.storage.store import Store
from subface.video.frames import is_video

# `Face.confidence` is the detector's own figure, and nearly every face that it finds has more.
_VISIBLE = 0.5


class Boxed(NamedTuple):
    """What is in a box. `pixels` is the photo's `Photo.checksum`."""

    face: NewFace
    pixels: bytes
    is_visible: bool


def read_box(recognizer: Recognizer, path: str, box: Sequence[float]) -> Boxed:
    """This decodes the photo, so it takes no transaction."""
    _ = recognizer.pairs  # refuses a method that cannot make the index's templates
    if is_video(path):
        raise InputError(f"{path} is a video. A box can be drawn only in a photo.")
    photo, (face,) = FaceSearch().read(path), recognizer.detect(path, boxes=[box])
    (new,) = new_faces([face], photo.digest, recognizer)
    is_clear = face.confidence >= _VISIBLE and not recognizer.too_poor(new.template)[0]
    return Boxed(new, photo.checksum, is_clear and not face.cropped)


def name_box(store: Store, path: str, photo: int, boxed: Boxed, name: str) -> int:
    """Give the box's face a name, as one change. Returns its id.

    A box around a face that the index has already is about that face.
    """
    stored, faces = store.files.photo(photo), store.faces.of_photo(photo)
    if stored.key != checksum(boxed.face.source_hash):
        raise PhotoError(f"{path}: it has changed since it was scanned. Scan it again.")
    store.history.begin(f"naming a boxed face {name}")
    if same := same_faces([boxed.face.box], [face.box for face in faces]):
        face = faces[same[0]].id
    else:
        face = store.faces.index(photo, stored.checksums[0], boxed.face)
        store.faces.place(face, boxed.pixels, boxed.face.box)
        said = store.decisions.of([face])[face]
        store.apply({face: said._replace(drawn=True, faceless=not boxed.is_visible)})
    corrections.confirm(store, store.faces.rows([face]), name)
    return face
