"""Whether a person has a face already, though it was cut out in another way.

Crops differ between methods and between versions, and older ones are grey. So a face is also known
by its place in its photo.
"""

import numpy as np

from subface.faces.geometry import Pixels
from subface.files.photos import acquire
from subface.gallery.storage.face_table import FaceTable
from subface.gallery.storage.records import FaceRecord

# Two detectors put a face's box this close, as a share of its width. No two faces are so close.
_SAME_FACE = 0.25
# One detector puts it this close in two decodings of a photo, whose crops then correlate so well.
# Two shots of a sitter who keeps still stay below 0.99.
_SAME_PLACE, _SAME_PIXELS = 0.03, 0.995
# The byte of a PNG file that gives its kind of colour, and its value for grey.
_COLOUR_TYPE, _GREY = 25, 0


class Holdings:
    """Where each of one person's stored faces was in its photo."""

    def __init__(self, faces: FaceTable, person: int) -> None:
        self._faces, self._stored = faces, faces.listed(person, "")
        self._boxes = np.array([face.box for face in self._stored], float).reshape(-1, 4)

    def include(self, record: FaceRecord) -> bool:
        """Whether one of them is this face of this photo."""
        shifts = self._boxes - record.box
        apart = abs(shifts[:, :2] + shifts[:, 2:] / 2).max(axis=1) / max(record.box[2], 1)
        source = record.source_hash.hex()
        for at in np.flatnonzero(apart < _SAME_FACE):
            stored = self._stored[at]
            if stored.cropped == record.cropped and (
                stored.source_hash == source
                or (apart[at] < _SAME_PLACE and self._is_grey_copy(stored.id, record))
            ):
                return True
        return False

    def _is_grey_copy(self, face: int, record: FaceRecord) -> bool:
        """This finds a photo whose tags were edited after its face was stored in grey."""
        if record.png[_COLOUR_TYPE] == _GREY:
            return False
        png = self._faces.crop(face)
        return png[_COLOUR_TYPE] == _GREY and _are_alike(acquire(png).grey, record.face().grey)


def _are_alike(first: Pixels, second: Pixels) -> bool:
    if first.shape != second.shape or not (first.std() and second.std()):
        return False
    return bool(np.corrcoef(first.ravel(), second.ravel())[0, 1] > _SAME_PIXELS)
