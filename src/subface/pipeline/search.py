"""Which faces of a photo a caller means."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from subface.errors import InputError, NoFaceError
from subface.pipeline.acquire import Photo, PhotoLike, acquire
from subface.pipeline.contracts import Method, Templates
from subface.pipeline.detect import SMALLEST_FACE, detect
from subface.pipeline.face import Face
from subface.subspace.threads import block_threads

# A face dominates another that it exceeds in width by this factor, and so over twice in area.
DOMINANCE = 1.5
# Reduced decoding shrinks a phone photo up to fourfold, which leaves this face 40 pixels wide.
_SMALL_FACE = 160


@dataclass(frozen=True)
class FaceSearch:
    """The keywords that every command shares, checked once.

    `face` is "largest", "central", a number from 1 counting left to right, or None for all.
    """

    cropped: bool = False
    min_face: int | None = None
    face: str | int | None = None

    def __post_init__(self) -> None:
        if self.min_face is not None and not self.min_face >= SMALLEST_FACE:
            raise InputError(
                f"min_face must be {SMALLEST_FACE} pixels or more, not {self.min_face}."
            )
        number = str(self.face)
        counted = number.isdecimal() and len(number) < 10 and int(number) > 0
        if not counted and self.face not in (None, "largest", "central"):
            raise InputError(
                f"face must be 'largest', 'central' or a number from 1, not {self.face!r}."
            )

    def read(self, source: PhotoLike) -> Photo:
        """The photo, decoded finely enough for the smallest face wanted."""
        small = self.min_face is not None and self.min_face < _SMALL_FACE
        return acquire(source, full_size=small)

    def find(self, photo: Photo) -> list[Face]:
        """The faces meant, left to right; none if the photo has fewer than `face`."""
        # One face's products are too small to share out, and on a busy machine BLAS's threads make
        # them several times slower by waiting for each other.
        with block_threads():
            faces = detect(photo, cropped=self.cropped, min_face=self.min_face)
        if self.face is None or not faces:
            return faces
        if self.face == "largest":
            return [max(faces, key=lambda face: face.box[2])]
        if self.face == "central":
            return [min(faces, key=lambda face: _off_centre(face, photo))]
        return faces[int(self.face) - 1 : int(self.face)]

    def subjects(self, source: PhotoLike) -> tuple[Photo, list[Face]]:
        """The photo and the faces that it is about, or `NoFaceError`."""
        photo = self.read(source)
        faces = prominent(self.find(photo))
        if not faces:
            raise NoFaceError(f"{photo.source or 'the photo'}: {self.nothing_found()}")
        return photo, faces

    def nothing_found(self) -> str:
        """Why `find` came back empty, and what to try."""
        if str(self.face).isdecimal():
            return f"there is no face number {self.face}. Faces count from 1, left to right."
        if self.cropped:
            return "the image does not look like a face."
        return "no face found. Try --min-face for a small face, or --cropped for a cut-out one."


def prominent(faces: list[Face]) -> list[Face]:
    """The faces that no other dominates."""
    widest = max((face.box[2] for face in faces), default=0)
    return [face for face in faces if face.box[2] * DOMINANCE > widest]


def templates_of(method: Method, faces: Sequence[Face]) -> Templates:
    """The faces' templates, shape (n, d)."""
    with block_threads():
        return np.array([method.template(face) for face in faces])


def check_count(keyword: str, value: int) -> None:
    """Refuse anything but a whole number from 1."""
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{keyword} must be a whole number from 1, not {value!r}.")


def check_false_alarms(value: float) -> None:
    """Refuse anything but a share strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < value < 1:
        raise InputError(
            f"false_alarms is a share above 0 and below 1, such as 0.01 for 1%; not {value!r}."
        )


def _off_centre(face: Face, photo: Photo) -> float:
    x, y, width, height = face.box
    return (2 * x + width - photo.size[0]) ** 2 + (2 * y + height - photo.size[1]) ** 2
