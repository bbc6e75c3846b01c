"""Each face of a photo as a file in which `enroll` finds that face and no other."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from subface.faces.geometry import Box
from subface.faces.search import FaceSearch, prominent
from subface.files.outputs import OUTPUT_MARK, OutputFolder
from subface.files.photos import acquire_colour
from subface.files.pixels import jpeg_bytes
from subface.library.boxes import paired
from subface.recognizer import Recognizer

# Shares of a face's width to keep on each side. A face that a detector only just found can be
# missed in one framing and found in the next.
_MARGINS = (0.4, 0.8, 0.25, 0.6, 1.2, 2.0)
# A smaller face is enlarged to this width, which is well above the least that `enroll` looks for.
_LEAST_WIDTH = 80
_QUALITY = 95


def copy_to_enroll(
    recognizer: Recognizer,
    search: FaceSearch,
    path: Path,
    faces: Mapping[Box, str],
    output: OutputFolder,
) -> None:
    """Write each face that the `search` found into its sub-folder: the photo, or a part of it."""
    as_enrolled = search.cropped or search == FaceSearch()
    if len(faces) == 1 and (as_enrolled or _is_only_face(recognizer, path, *faces)):
        output.copy(path, group=next(iter(faces.values())))
        return
    photo = acquire_colour(path)
    for box, name in faces.items():
        picture = _cut_out(recognizer, photo, box, [other for other in faces if other != box])
        output.write(picture, path, suffix=".jpg", group=name)


def _is_only_face(recognizer: Recognizer, path: Path, box: Box) -> bool:
    """Whether a search with no options finds this face and no other."""
    found = [face.box for face in recognizer.detect(path)]
    return len(found) == 1 and bool(paired(found, [box]))


def _cut_out(recognizer: Recognizer, photo: Image.Image, box: Box, others: Sequence[Box]) -> bytes:
    """A JPEG of the face in this box, with the photo's `others` painted over."""
    tried = []
    for margin in _MARGINS:
        picture, (x, y) = _framed(photo, box, others, margin)
        tried.append(jpeg_bytes(picture, _QUALITY, OUTPUT_MARK))
        found = [face.box for face in prominent(recognizer.detect(tried[-1]))]
        in_place = [0 < x - left < wide and 0 < y - top < high for left, top, wide, high in found]
        if in_place == [True]:
            return tried[-1]
    return tried[0]


def _framed(
    photo: Image.Image, box: Box, others: Sequence[Box], margin: float
) -> tuple[Image.Image, tuple[float, float]]:
    """The picture, and the middle of the face in it."""
    x, y, width, height = box
    room = round(margin * max(width, height))
    left, top = max(0, x - room), max(0, y - room)
    right, bottom = min(photo.width, x + width + room), min(photo.height, y + height + room)
    picture = photo.crop((left, top, right, bottom))
    plain = tuple(np.asarray(picture).mean(axis=(0, 1)).astype(int).tolist())
    for across, down, wide, high in others:
        picture.paste(plain, (across - left, down - top, across - left + wide, down - top + high))
    picture.paste(photo.crop((x, y, x + width, y + height)), (x - left, y - top))
    zoom = max(1, _LEAST_WIDTH / max(width, height))
    size = round(zoom * picture.width), round(zoom * picture.height)
    middle = zoom * (x - left + width / 2), zoom * (y - top + height / 2)
    return picture.resize(size, Image.Resampling.BICUBIC), middle
