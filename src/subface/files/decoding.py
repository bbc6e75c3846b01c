"""The bytes of a photo's file as a Pillow image or an array."""

import io
import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin

from subface.errors import PhotoError, SubfaceError
from subface.files import heif
from subface.files.pixels import as_array, displayable, flattened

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


def stored_orientation(image: Any) -> int:
    """The EXIF orientation, from 1 to 8, that turns an opened photo's stored pixels upright."""
    if image.format == "HEIF":
        return heif.orientation(image)
    return _orientation(_exif(image)) or 1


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
    """A file's grey or RGB pixels as they are stored, and the EXIF `orientation` that rights them.

    `size` is the full upright one, and `factor` that by which the decoder reduced the pixels.
    `sensed` says whether the camera's own sensor told which way is up. `damage` says what is
    missing, if the file was not whole. `compressed` gives the bytes that hold the pixels, for
    the formats whose decoders differ in their rounding.
    """

    pixels: NDArray[np.uint8]
    orientation: int
    size: Size
    factor: int
    sensed: Callable[[], bool]
    damage: str | None
    compressed: Callable[[], bytes] | None


def decode(data: bytes, label: str, shrink: Callable[[int], float]) -> Decoded:
    """`shrink` is told the long side, and answers with the largest factor that will do."""
    image = open_image(data, label)
    if image.format == "HEIF" and (tiles := heif.decode_tiles(data, image)):
        turn, sensed = stored_orientation(image), partial(_is_sensed, _exif(image))
        return Decoded(tiles[0], turn, image.size, 1, sensed, None, lambda: tiles[1])
    file = getattr(image, "fp", None)  # of a raw file, this is the preview's
    compressed = partial(_jpeg_scans, file) if image.format in _SCALABLE else None
    image, size, factor, damage = _loaded(image, data, label, shrink)
    exif = _exif(image)
    turn, sensed = _orientation(exif) or 1, partial(_is_sensed, exif)
    pixels = as_array(flattened(image))
    return Decoded(pixels, turn, size, factor, sensed, damage, compressed)


def decode_preview(data: bytes, label: str, side: float) -> tuple[Image.Image, Size]:
    """The `displayable` photo, a JPEG reduced while its long side stays above `side`; its size."""
    image, size, _, _ = _loaded(open_image(data, label), data, label, lambda long: long / side)
    return upright(image, displayable), size


def upright(
    image: Image.Image, convert: Callable[[Image.Image], Image.Image] = flattened
) -> Image.Image:
    """The image, converted and turned as its orientation says."""
    image.load()  # TIFF and HEIF are turned while loading, and drop their tag
    turn, image = _orientation(_exif(image)), convert(image)
    return image.transpose(_TO_UPRIGHT[turn]) if turn in _TO_UPRIGHT else image


def _loaded(
    image: Image.Image, data: bytes, label: str, shrink: Callable[[int], float]
) -> tuple[Image.Image, Size, int, str | None]:
    """An opened image with its pixels, and the `size`, `factor` and `damage` of `Decoded`."""
    size, damage = image.size, None
    factor = reduction(size, shrink(max(size))) if image.format in _SCALABLE else 1

    def load() -> None:
        if factor > 1:
            image.draft(None, (size[0] // factor, size[1] // factor))
        image.load()

    try:
        load()
    except OSError:
        if not data.startswith(_JPEG_START) or data.endswith(_JPEG_END):
            raise
        # At the end marker libjpeg fills the rest with grey. Pillow's switch for this is
        # process-wide. A download that stopped may have left zeros in place of the rest.
        image = open_image(data.rstrip(b"\0") + _JPEG_END, label)
        load()
        # With most of the picture gone, "no face" would be a wrong answer.
        lower_half = image.crop((0, image.height // 2, *image.size))
        if sum(lower_half.histogram()[127:129]) == lower_half.width * lower_half.height:
            raise OSError("most of the picture is missing") from None
        damage = "the end of the file is missing, so it was read as far as it goes. Copy it again."
    size = size if factor > 1 else image.size
    return image, size[::-1] if _orientation(_exif(image)) > 4 else size, factor, damage


def _jpeg_scans(file: Any) -> bytes:
    """The compressed pixels of a JPEG in memory, which new metadata leaves as they are."""
    data: bytes = file.getvalue()
    # The plug-in's opener would go back to the start of a file that holds a second picture.
    JpegImagePlugin.JpegImageFile(header := io.BytesIO(data))
    end = re.compile(_JPEG_END).search(data, header.tell())  # quicker than `find`
    return data[header.tell() : end.start() if end else None]


def _is_sensed(exif: Image.Exif) -> bool:
    """A scanner also writes an orientation, but no exposure time."""
    with suppress(*_DAMAGE):
        shot = exif.get_ifd(ExifTags.IFD.Exif)
        is_recent = str(shot.get(ExifTags.Base.DateTimeOriginal, "")) > _ORIENTATION_SENSORS_SINCE
        return is_recent and ExifTags.Base.ExposureTime in shot and bool(_orientation(exif))
    return False


def _orientation(exif: Image.Exif) -> int:
    """From 1 to 8, or else 0. Viewers show a photo with broken metadata as it is stored."""
    with suppress(*_DAMAGE):
        if (tag := exif.get(_EXIF_ORIENTATION, 0)) in range(1, 9):
            return int(tag)
    return 0


def _exif(image: Image.Image) -> Image.Exif:
    with suppress(*_DAMAGE):
        return image.getexif()
    return Image.Exif()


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
    plugin = import_module("pillow_heif")
    return plugin.HeifImageFile, plugin.is_supported


def _formats(start: bytes) -> Iterator[str]:
    """The formats whose signature a file has. AVIF and HEIF share some."""
    if len(start) == _SIGNATURE_BYTES:
        yield from (name for name in _PLUGINS if _plugin(name)[1](start) is True)
