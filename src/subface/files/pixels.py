"""Pixels of any depth and colour model as eight-bit grey or RGB."""

import io
import math
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subface.errors import InputError

# The brightest values of fractions, and of 8, 10, 12 and 16 bits.
_WHITES = (1, 255, 1023, 4095, 65535)
# Resampling makes floats overshoot their range a little.
_FLOAT_SLACK = 1.25
# Where an ICC profile's header names the colour model that it is for.
_COLOUR_MODEL = slice(16, 20)
# A strip of this many pixels stays in the processor's cache.
_STRIP_PIXELS = 2**17


def eight_bit(values: NDArray[Any], *, stretch: bool = False) -> NDArray[np.uint8]:
    """Scale numbers to 0..255. An array of uint8 is returned as it is.

    Values that fit 0 to 1, or 8, 10, 12 or 16 bits, keep their brightness. Any others, and with
    `stretch` all, fill the range from black to white. `stretch` is for arrays that have no
    natural white, such as eigenfaces or rows of unit length; it takes zero for black unless some
    values are negative.
    """
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        raise InputError("The photo holds NaN or infinite pixels. Replace them with numbers.")
    slack = _FLOAT_SLACK if values.dtype.kind == "f" else 1
    white = next((top for top in _WHITES if high <= top * slack), None)
    if stretch:
        black, span = min(0.0, low), high - min(0.0, low)
    elif white is None or low < (1 - slack) * high:
        black, span = low, high - low
    else:
        black, span = 0.0, white
    scaled = values.astype(np.float32)
    scaled -= black
    scaled *= 255 / (span or 1)
    return np.clip(np.rint(scaled, out=scaled), 0, 255, out=scaled).astype(np.uint8)


def to_grey(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The brightness of a grey or RGB picture, shape (rows, columns)."""
    if picture.ndim == 2:
        return picture
    import cv2  # listing a folder's photos needs no OpenCV

    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)


def quarter_turned(picture: NDArray[np.uint8], quarters: int) -> NDArray[np.uint8]:
    """The picture after one, two or three quarter turns anticlockwise."""
    return oriented(picture, (8, 3, 6)[quarters - 1])


def oriented(picture: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    """The picture as an EXIF orientation from 1 to 8 says that it is to be shown."""
    if orientation == 1:
        return picture
    import cv2  # NumPy's copy takes ten times as long in colour

    turned = cv2.transpose(picture) if orientation > 4 else picture
    flip = (None, 1, -1, 0)[(orientation - 1) % 4]
    return np.asarray(turned if flip is None else cv2.flip(turned, flip), np.uint8)


def reduced(picture: NDArray[np.uint8], factor: int) -> NDArray[np.uint8]:
    """The means of square blocks, whose side is a power of two. Only halving is quick."""
    if factor == 1:
        return picture
    import cv2

    half = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return reduced(np.asarray(half, np.uint8), factor // 2)


def as_array(image: Image.Image) -> NDArray[np.uint8]:
    """An "L" or "RGB" image's pixels. The image must be loaded."""
    width, height = image.size
    rows = _STRIP_PIXELS // width + 1
    if image.mode == "L" or height <= rows:
        return np.asarray(image)
    import cv2

    # Pillow keeps four bytes a pixel, and pastes them far faster than it packs them.
    pixels, strip = np.empty((height, width, 3), np.uint8), np.empty((rows, width, 4), np.uint8)
    mapped = Image.frombuffer("RGBX", (width, rows), strip, "raw", "RGBX", 0, 1)
    for top in range(0, height, rows):
        mapped.im.paste(image.im, (0, -top, width, height - top))
        cv2.cvtColor(strip[: height - top], cv2.COLOR_RGBA2RGB, pixels[top : top + rows])
    return pixels


def flattened(image: Image.Image, mode: str | None = None) -> Image.Image:
    """The image in "L" or "RGB", by default as it has colour or not, with white for transparent."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(eight_bit(np.asarray(image)))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    mode = mode or ("L" if Image.getmodebase(image.mode) == "L" else "RGB")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        # Screen grabs leave the fourth channel at zero, meaning nothing by it.
        if alpha.getbbox():
            paper = Image.new(mode, image.size, "white")
            return Image.composite(image.convert(mode), paper, alpha)
    return image if image.mode == mode else image.convert(mode)


def displayable(image: Image.Image) -> Image.Image:
    """A new RGB image that looks the same, with no metadata but an RGB colour profile."""
    profile = image.info.get("icc_profile") or b""
    if profile and image.mode in ("L", "CMYK"):
        from PIL import ImageCms

        # An RGB file cannot carry this profile, so it is applied. Viewers ignore a broken one.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            own = io.BytesIO(profile)
            image = ImageCms.profileToProfile(image, own, srgb, outputMode="RGB") or image
    shown = flattened(image, "RGB")
    shown = shown.copy() if shown is image else shown
    shown.info = {"icc_profile": profile} if profile[_COLOUR_MODEL] == b"RGB " else {}
    return shown


def jpeg_bytes(image: Image.Image, quality: int, comment: str = "") -> bytes:
    """The image as a JPEG file with its colour profile, and none of its other metadata."""
    file = io.BytesIO()
    profile = image.info.get("icc_profile")
    image.save(file, "JPEG", quality=quality, comment=comment.encode(), icc_profile=profile)
    return file.getvalue()
