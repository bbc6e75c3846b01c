"""Faces in boxes that the caller has drawn, or has from another detector."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from subface.errors import InputError
from subface.faces.face import Face
from subface.faces.geometry import Box, Pose, box_about, shrunk_to_crop
from subface.faces.method import Method
from subface.faces.search import FaceSearch
from subface.files.decoding import Size
from subface.files.photos import Photo

# The face's width against the box's. Some detectors mark brows to lips, and people mark the head.
_FRAMINGS = (1.0, 0.7, 1.3)


def checked_boxes(boxes: ArrayLike, size: Size) -> list[Box]:
    """The boxes in whole pixels and cut to a photo of this size, or an `InputError`."""
    try:
        rows = np.array(boxes, float)
    except (TypeError, ValueError):
        rows = np.array(np.nan)
    if (rows.shape != (0,) and rows.shape[1:] != (4,)) or not np.isfinite(rows).all():
        raise InputError("`boxes` must be a list of (x, y, width, height), in pixels.")
    checked = []
    for x, y, width, height in rows.tolist():
        centre = complex(x + (width - 1) / 2, y + (height - 1) / 2)
        checked.append(box_about(centre, complex(width, height), size))
        if min(checked[-1][2:]) < 2:
            raise InputError(
                f"The box ({x:g}, {y:g}, {width:g}, {height:g}) covers nothing of a photo of "
                f"{size[0]} x {size[1]}. Give (x, y, width, height) in pixels of the upright photo."
            )
    return checked


def face_in_box(method: Method, photo: Photo, box: Box) -> Face:
    """The face in a box of a photo at full size, aligned as `detect` would align it.

    It keeps the box, even if no face is there.
    """
    x, y, width, height = box
    drawn = Pose((width * height) ** 0.5, complex(x + (width - 1) / 2, y + (height - 1) / 2))
    tries = (method.follow(photo, Pose(drawn.scale * share, drawn.shift)) for share in _FRAMINGS)
    # A try may slide off to a neighbour's face.
    inside = [face for face in tries if face and face.pose and drawn.covers(face.pose)]
    if inside:
        best = max(inside, key=lambda face: face.confidence)
        return replace(method.follow(photo, best.pose or drawn) or best, box=box)
    # As a ready-made crop, it gets the low scores of a picture that cannot be aligned.
    part = np.ascontiguousarray(photo.pixels[y : y + height, x : x + width])
    found = method.detect(Photo(part), FaceSearch(cropped=True))
    face = found[0] if found else Face(box, shrunk_to_crop(part), cropped=True, confidence=0.0)
    return replace(face, box=box)
