"""The bytes of a photo's file as an upright Pillow image."""

import io
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from PIL import ExifTags, Image

from subface.errors import PhotoError, SubfaceError
from subface.files.pixels import flattened

# (width, height)
Size: TypeAlias = tuple[int, int]

# Above the 200 megapixels of the largest phone cameras, and what those take uncompressed.
MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1 << 30
# Enough of a file's start to tell its format.
_SIGNATURE_BYTES = 16
_SCALABLE = ("JPEG", "MPO")
# Many cameras before this year had no sensor for it, and called every photo upright.
_ORIENTATION_SENSORS_SINCE = "2012"
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"

_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "PPM": "Ppm",
    "GIF": "Gif",
    "BMP": "Bmp",
    "RAW": "subface.files.raw",  # before TIFF, as which most raw files start
    "TIFF": "Tiff",
    "WEBP": "WebP",
    "AVIF": "Avif",
    "JXL": "subface.files.jpeg_xl",
    "HEIF": None,
}
# Pillow's plug-ins report a damaged file in all of these ways.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    RuntimeError,
    struct.error,
)
_EXIF_ORIENTATION = 0x0112
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# By HEIF's angle anticlockwise: the orientation with a vertical flip, a horizontal one, and none.
_HEIF_ORIENTATIONS = {0: (4, 2, 1), 90: (5, 7, 8), 180: (2, 4, 3), 270: (7, 5, 6)}


@contextmanager
def photo_errors(label: str) -> Iterator[None]:
    """Turn whatever reading and decoding raise into a `PhotoError` that names the photo."""
    try:
        yield
    except SubfaceError:
        raise
    except Image.DecompressionBombError:
        raise PhotoError(f"{label}: more pixels than Pillow's limit allows. Resize it.") from None
    except MemoryError:
        raise PhotoError(f"{label}: not enough memory to decode it. Use a smaller copy.") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise PhotoError(f"{label}: {error.strerror}. Check the path.") from None
        raise PhotoError(
            f"{label}: damaged or cut short ({str(error).strip()}). Copy or export it again."
        ) from error


def starts_as_photo(file: BinaryIO) -> bool:
    """Whether an open file has the signature of a known format."""
    name = next(_formats(file.read(_SIGNATURE_BYTES)), None)
    if name in ("BMP", "PPM"):  # two letters, with which a text may start as well
        try:
            file.seek(0)
            _plugin(name)[0](file, "")
        except _DAMAGE:
            return False
    return name is not None


def read_photo_file(file: BinaryIO, label: str) -> bytes:
    """All of a photo's file. One that is too long or no photo is refused before it is read."""
    if not (hasattr(file, "seekable") and file.seekable()):
        file = io.BytesIO(file.read(MAX_FILE_BYTES + 1))
    length = file.seek(0, os.SEEK_END)
    if length == 0:
        raise PhotoError(f"{label}: the file is empty. Copy or export it again.")
    if length > MAX_FILE_BYTES:
        raise PhotoError(f"{label}: larger than the limit of 1 GiB a photo. Use a smaller copy.")
    file.seek(0)
    if not any(_formats(file.read(_SIGNATURE_BYTES))):
        raise PhotoError(
            f"{label}: not a photo in a known format. "
            "Save it as JPEG, PNG, HEIC, WebP, AVIF, JPEG XL, TIFF, GIF, BMP or PGM."
        )
    file.seek(0)
    return file.read()


def open_image(data: bytes | BinaryIO, label: str) -> Image.Image:
    """Parse the header. `Image.open` would refuse 200-megapixel photos, by a process-wide limit."""
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    refusal = SyntaxError("not a photo in a known format")
    for name in _formats(file.read(_SIGNATURE_BYTES)):
        file.seek(0)
        try:
            image: Image.Image = _plugin(name)[0](file, label if name in ("RAW", "JXL") else "")
        except SyntaxError as error:  # a plug-in's way of saying that the file is not its own
            refusal = error
        else:
            check_size(image.size, label)
            return image
    raise refusal


def jpeg_content(data: bytes) -> bytes:
    """A JPEG's orientation and compressed pixels, which new metadata leaves as they are."""
    image = open_image(file := io.BytesIO(data), "the photo")
    start = file.tell()  # Pillow reads the header up to the first scan
    return f"{_orientation(image) or 1}".encode() + data[start:].partition(_JPEG_END)[0]


def stored_orientation(image: Any) -> int:
    """The EXIF orientation, from 1 to 8, that turns an opened photo's stored pixels upright."""
    if image.format == "HEIF":
        # libheif obeys the container's `irot` and `imir`, whatever the EXIF says. The plug-in has
        # no public way to ask for them.
        turns = {one[0]: one[1] for one in image._heif_file[image.tell()]._c_image.transformations}
        return _HEIF_ORIENTATIONS[turns.get("irot", 0)][turns.get("imir", 2)]
    orientation = _orientation(image)
    return int(orientation) if orientation in _TO_UPRIGHT else 1


def time_taken(path: str) -> datetime | None:
    """When a photo was taken by its camera's clock, if its EXIF data says so."""
    with suppress(PhotoError, ValueError):
        with photo_header(path) as image:
            written = image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return datetime.strptime(str(written).strip("\0 "), "%Y:%m:%d %H:%M:%S")
    return None


@contextmanager
def photo_header(path: str) -> Iterator[Image.Image]:
    """A photo's file as an image whose pixels have not been read."""
    with photo_errors(path), Path(path).open("rb") as file:
        yield open_image(file, path)


def check_size(size: Size, label: str) -> None:
    if not 0 < size[0] * size[1] <= MAX_PIXELS:
        raise PhotoError(
            f"{label}: {size[0]} x {size[1]} pixels; a photo must have from 1 pixel to the limit "
            f"of {MAX_PIXELS // 10**6} megapixels. Resize it."
        )


def reduction(size: Size, shrink: float) -> int:
    """The largest factor up to `shrink` of those by which a JPEG can be decoded."""
    return next((factor for factor in (8, 4, 2) if factor <= min(shrink, *size)), 1)


class Decoded(NamedTuple):
    """A file's `upright` image, its full size, and the factor by which the decoder reduced it.

    `sensed` says that the camera's own sensor told which way is up. `damage` says what is
    missing, if the file was not whole.
    """

    image: Image.Image
    size: Size
    factor: int
    sensed: bool
    damage: str | None = None


def decode(
    data: bytes,
    label: str,
    shrink: Callable[[int], float],
    convert: Callable[[Image.Image], Image.Image] = flattened,
) -> Decoded:
    """`shrink` is told the long side, and answers with the largest factor that will do."""
    image = open_image(data, label)
    factor = reduction(image.size, shrink(max(image.size))) if image.format in _SCALABLE else 1
    try:
        return Decoded(*upright(image, factor, convert), factor, _is_sensed(image))
    except OSError:
        if not data.startswith(_JPEG_START) or data.endswith(_JPEG_END):
            raise
    # At the end marker libjpeg fills the rest with grey. Pillow's switch for this is process-wide.
    # A download that stopped may have left zeros in place of the rest.
    image = open_image(data.rstrip(b"\0") + _JPEG_END, label)
    shown, size = upright(image, factor, convert)
    # With most of the picture gone, "no face" would be a wrong answer.
    lower_half = image.crop((0, image.height // 2, *image.size))
    if sum(lower_half.histogram()[127:129]) == lower_half.width * lower_half.height:
        raise OSError("most of the picture is missing")
    damage = "the end of the file is missing, so it was read as far as it goes. Copy it again."
    return Decoded(shown, size, factor, _is_sensed(image), damage)


def upright(
    image: Image.Image, factor: int = 1, convert: Callable[[Image.Image], Image.Image] = flattened
) -> tuple[Image.Image, Size]:
    """The image, reduced by a `reduction` and converted, and its full size, both upright."""
    stored = image.size
    if factor > 1:
        image.draft(None, (stored[0] // factor, stored[1] // factor))
    image.load()
    # TIFF and HEIF are turned while loading, and drop their tag.
    orientation = _orientation(image)
    width, height = stored if factor > 1 else image.size
    image = convert(image)
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    return image, (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def _is_sensed(image: Image.Image) -> bool:
    """A scanner also writes an orientation, but no exposure time."""
    with suppress(*_DAMAGE):
        shot = image.getexif().get_ifd(ExifTags.IFD.Exif)
        is_recent = str(shot.get(ExifTags.Base.DateTimeOriginal, "")) > _ORIENTATION_SENSORS_SINCE
        return is_recent and ExifTags.Base.ExposureTime in shot and bool(_orientation(image))
    return False


def _orientation(image: Image.Image) -> Any:
    try:
        return image.getexif().get(_EXIF_ORIENTATION)
    except _DAMAGE:
        # Viewers show a photo with broken metadata as it is stored.
        return None


@cache
def _plugin(name: str) -> Any:
    """Pillow's (opener, signature test) for a format. Loading every plug-in would take 40 ms."""
    module = _PLUGINS[name]
    if module and module.startswith("subface."):
        own = import_module(module)
        return own.open_image, own.accepts
    if module:
        import_module(f"PIL.{module}ImagePlugin")
        return Image.OPEN[name]
    # Registering this one would change what `Image.open` does for the rest of the program.
    heif = import_module("pillow_heif")
    return heif.HeifImageFile, heif.is_supported


def _formats(start: bytes) -> Iterator[str]:
    """The formats whose signature a file has. AVIF and HEIF share some."""
    if len(start) == _SIGNATURE_BYTES:
        yield from (name for name in _PLUGINS if _plugin(name)[1](start) is True)
