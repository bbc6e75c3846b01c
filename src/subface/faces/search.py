"""Which faces of a photo a caller means."""

from dataclasses import dataclass, replace
from typing import Literal

from subface.errors import InputError
from subface.faces.face import Face
from subface.faces.geometry import CROP_SIDE
from subface.files.photos import Photo, PhotoLike, acquire

# Below this width in pixels no method can find a face, let alone name it.
SMALLEST_FACE = 20
# A face dominates another that it exceeds in width by this factor, and so over twice in area.
DOMINANCE = 1.5
# By default a face counts from this width, or from a fiftieth of the long side if that is more:
# smaller ones are mostly passers-by, and each halving makes the search four times as long.
_USUAL_FACE, _FACES_ACROSS = 40, 50
# A face of this width counts in any photo, such as a panorama. It has `SMALLEST_FACE` pixels in the
# coarsest decoding of a JPEG, so the search takes about as long as the decoding.
_LARGE_FACE = 8 * SMALLEST_FACE
# A smaller picture would save little time, and its faces would need a second decoding.
_LEAST_SIDE = 900
# This many faces too small for the search make a crowd. Fewer are passers-by, or clutter.
_CROWD = 3


@dataclass(frozen=True)
class FaceSearch:
    """The keywords that every command shares, checked once.

    `face` is "largest", "central", a number from 1 counting left to right, or None for all.
    `thoroughness` lets video, which has many frames to try, look only for "upright" faces or
    also for "tilted" ones. In a photo a method tries "everything" that it can.
    """

    cropped: bool = False
    min_face: int | None = None
    face: str | int | None = None
    thoroughness: Literal["upright", "tilted", "everything"] = "everything"

    def __post_init__(self) -> None:
        if self.min_face is not None and not self.min_face >= SMALLEST_FACE:
            raise InputError(
                f"`min_face` must be {SMALLEST_FACE} pixels or more, not {self.min_face}."
            )
        number = str(self.face)
        counted = number.isdecimal() and len(number) < 10 and int(number) > 0
        if not counted and self.face not in (None, "largest", "central"):
            raise InputError(
                f"`face` must be 'largest', 'central' or a number from 1, not {self.face!r}."
            )

    def read(self, source: PhotoLike, *, warn: bool = True) -> Photo:
        """The photo, decoded so that the narrowest face wanted has `SMALLEST_FACE` pixels."""
        if self.cropped:
            return acquire(source, zoom=lambda side: side / (2 * CROP_SIDE), warn=warn)
        return acquire(source, zoom=self._zoom, warn=warn)

    def narrowest(self, long_side: int, usual: int = _USUAL_FACE) -> float:
        """The width of the narrowest face to look for in a photo of this size."""
        return self.min_face or max(usual, min(long_side / _FACES_ACROSS, _LARGE_FACE))

    def closer(
        self, photo: Photo, small: int, large: int, usual: int = _USUAL_FACE
    ) -> "tuple[Photo, FaceSearch] | None":
        """The photo and search for faces half as wide, if it seems to show a crowd of them.

        A detector has seen signs of `small` faces at or under its limit, and `large` ones above.
        """
        narrowest = self.narrowest(max(photo.size), usual)
        by_default = self.min_face is None and self.thoroughness == "everything"
        if not by_default or narrowest <= usual or small < _CROWD or small <= large:
            return None
        search = replace(self, min_face=max(usual, round(narrowest / 2)))
        return photo.detailed(search._zoom(max(photo.size))), search

    def choose(self, faces: list[Face], photo: Photo) -> list[Face]:
        """Of all the photo's faces those meant, left to right; none if it has fewer than `face`."""
        faces = sorted(faces, key=lambda face: face.box)
        if self.face is None or not faces:
            return faces
        if self.face == "largest":
            return [max(faces, key=lambda face: face.box[2])]
        if self.face == "central":
            return [min(faces, key=lambda face: _off_centre(face, photo))]
        return faces[int(self.face) - 1 : int(self.face)]

    def nothing_found(self) -> str:
        """Why the search came back empty, and what to try."""
        if str(self.face).isdecimal():
            return f"there is no face number {self.face}. Faces count from 1, left to right."
        if self.cropped:
            return "the image does not look like a face."
        return (
            "no face found. Try `min_face` for a small face, or `cropped=True` for a cut-out one."
        )

    def _zoom(self, long_side: int) -> float:
        return min(self.narrowest(long_side) / SMALLEST_FACE, long_side / _LEAST_SIDE)


def prominent(faces: list[Face]) -> list[Face]:
    """The faces that no other dominates."""
    widest = max((face.box[2] for face in faces), default=0)
    return [face for face in faces if face.box[2] * DOMINANCE > widest]


def _off_centre(face: Face, photo: Photo) -> float:
    x, y, width, height = face.box
    return (2 * x + width - photo.size[0]) ** 2 + (2 * y + height - photo.size[1]) ** 2
