"""Faces that lie on their side or upside down with no tag to say so, as in scans and albums."""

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
# An album page shows plain paper along this share of its edge, to within this many grey levels.
_PAPER_SHARE, _PAPER_LEVELS = 0.5, 16
# A page of several prints is at least this many of its faces long.
_FACES_ON_A_PAGE = 4


def with_turned_faces(
    method: Method, photo: Photo, search: FaceSearch, found: list[Face]
) -> list[Face]:
    """The faces `found`, and those that show when the photo is turned, placed in it as it is.

    The turns are tried until one shows a face, unless the camera knew which way is up. On an album
    page all are, since each print may lie its own way.
    """

    def is_complete(faces: list[Face]) -> bool:
        if faces and method.sees_any_turn:
            return True
        return (bool(faces) or photo.known_upright) and not _may_be_album_page(photo, faces)

    narrowest = search.narrowest(max(photo.size)) / photo.zoom
    shrink = max(1, round(narrowest / SMALLEST_FACE))
    if is_complete(found) or min(photo.pixels.shape[:2]) < shrink * SMALLEST_FACE:
        return found
    trial = FaceSearch(min_face=round(_TRIAL_WIDTH * narrowest / shrink), thoroughness="upright")
    small = cv2.resize(
        photo.pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
    )
    for quarters in _TURNS:
        if method.detect(Photo(np.asarray(small)).turned(quarters), trial):
            turned, known = photo.turned(quarters), [face.pose for face in found if face.pose]
            for face in method.detect(turned, search):
                placed = _turned_on(face, turned.size, 4 - quarters)
                if not (placed.pose and any(map(placed.pose.covers, known))):
                    found = [*found, placed]
            if is_complete(found):
                break
    return found


def _may_be_album_page(photo: Photo, faces: list[Face]) -> bool:
    if _FACES_ON_A_PAGE * max((face.box[2] for face in faces), default=0) > max(photo.size):
        return False
    grey = photo.grey
    edge = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    return bool((abs(edge - np.median(edge)) < _PAPER_LEVELS).mean() > _PAPER_SHARE)


def _turned_on(face: Face, size: Size, quarters: int) -> Face:
    """The face after its photo, of this size, is turned anticlockwise. Its crop stays upright."""
    (x, y, width, height), pose = face.box, face.pose
    for _ in range(quarters):
        x, y, width, height = y, size[0] - x - width, height, width
        pose = pose and Pose(-1j * pose.scale, -1j * (pose.shift - (size[0] - 1)))
        size = size[::-1]
    return replace(face, box=(x, y, width, height), pose=pose)
