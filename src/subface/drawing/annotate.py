"""Boxes and names drawn on a photo."""

from collections.abc import Iterable

from PIL import Image, ImageDraw

from subface.drawing.lettering import fitted
from subface.faces.results import Identification
from subface.files.outputs import OUTPUT_MARK
from subface.files.photos import PhotoLike, acquire_colour
from subface.files.pixels import jpeg_bytes

# Blue and orange stay apart for colour-blind eyes, and both carry white text.
KNOWN = "#1565c0"
UNKNOWN = "#b45309"
# The most that libjpeg writes.
_JPEG_MAX_SIDE = 65_500
# About what cameras use, so that the copy looks no worse than the photo.
_QUALITY = 92


def draw_faces(image: Image.Image, faces: Iterable[Identification]) -> None:
    """Draw each face's box and name on an upright RGB image, in place."""
    draw = ImageDraw.Draw(image)
    for face in faces:
        if face.box is None:
            continue
        x, y, width, height = face.box
        colour = KNOWN if face.name else UNKNOWN
        # The letters stay legible on a small face, and when a large photo is shrunk to a screen.
        size = max(11, width // 8, max(image.size) // 100)
        pad = max(2, size // 5)
        draw.rectangle(
            (x, y, x + width - 1, y + height - 1), outline=colour, width=max(2, size // 8)
        )
        room = min(image.width, max(2 * width, 12 * size)) - 2 * pad
        text, font = fitted(face.name or "unknown", size, room)
        label_width, label_height = font.getlength(text) + 2 * pad, size + 2 * pad
        left = max(0, min(x, image.width - label_width))
        top = max(0, min(y + height, image.height - label_height))
        draw.rectangle((left, top, left + label_width - 1, top + label_height - 1), fill=colour)
        draw.text((left + pad, top + label_height / 2), text, "white", font, anchor="lm")


def annotated_jpeg(source: PhotoLike, faces: Iterable[Identification]) -> bytes:
    """The upright photo with its faces marked, with its colour profile and no other metadata."""
    image = acquire_colour(source)
    draw_faces(image, faces)
    image.thumbnail((_JPEG_MAX_SIDE, _JPEG_MAX_SIDE))
    return jpeg_bytes(image, _QUALITY, OUTPUT_MARK)
