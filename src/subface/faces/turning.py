"""Faces in a photo that lies on its side or upside down with no tag to say so, as scans do."""

from dataclasses import replace

import cv2
import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.method import Method
from subface.faces.search import SMALLEST_FACE, FaceSearch
from subface.files.decoding import Size
from subface.files.photos import Photo

# A trial looks for faces this much wider, so that three take less time than one full search.
_TRIAL_WIDTH = 2
# Quarter turns anticlockwise. A camera held upright most often needs one clockwise.
_TURNS = (3, 1, 2)


def turned_faces(method: Method, photo: Photo, search: FaceSearch) -> list[Face]:
    """The faces that show when the photo is turned, placed in the photo as it is."""
    narrowest = search.narrowest(max(photo.size)) / photo.zoom
    shrink = max(1, round(narrowest / SMALLEST_FACE))
    trial = FaceSearch(min_face=round(_TRIAL_WIDTH * narrowest / shrink), thoroughness="upright")
    if min(photo.pixels.shape[:2]) < shrink * SMALLEST_FACE:
        return []
    small = cv2.resize(
        photo.pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
    )
    for quarters in _TURNS:
        if method.detect(Photo(np.asarray(small)).turned(quarters), trial):
            turned = photo.turned(quarters)
            if faces := method.detect(turned, search):
                return [_turned_on(face, turned.size, 4 - quarters) for face in faces]
    return []


def _turned_on(face: Face, size: Size, quarters: int) -> Face:
    """The face after its photo, of this size, is turned anticlockwise. Its crop stays upright."""
    (x, y, width, height), pose = face.box, face.pose
    for _ in range(quarters):
        x, y, width, height = y, size[0] - x - width, height, width
        pose = pose and Pose(-1j * pose.scale, -1j * (pose.shift - (size[0] - 1)))
        size = size[::-1]
    return replace(face, box=(x, y, width, height), pose=pose)
