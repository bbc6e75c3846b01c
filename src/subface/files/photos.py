"""Step 1: a file, bytes, a Pillow image or an array becomes an upright grey photo."""

import hashlib
import io
import math
import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subface.errors import InputError, PhotoError

PhotoLike: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1 << 30
# A huge JPEG is decoded at a half, a quarter or an eighth while its long side stays above this.
REDUCED_SIDE = 3000

_PLUGINS = {
    "JPEG": "Jpeg",
    "PNG": "Png",
    "PPM": "Ppm",
    "GIF": "Gif",
    "BMP": "Bmp",
    "TIFF": "Tiff",
    "WEBP": "WebP",
    "AVIF": "Avif",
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


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright photo.

    `source` is its path, if it had one. `size` is the full (width, height); `grey`, a uint8 array
    (rows, columns), is smaller than that for a huge JPEG. `digest` is a SHA-256 of its content.
    """

    source: str | None
    grey: NDArray[np.uint8]
    size: tuple[int, int]
    digest: bytes


def acquire(source: PhotoLike, *, full_size: bool = False) -> Photo:
    """Read a photo, or raise `PhotoError`. `full_size` forbids reduced decoding."""
    image, size, digest = _read(source, "L", full_size)
    grey = np.asarray(image)
    digest = digest or hashlib.sha256(repr(grey.shape).encode() + grey.tobytes()).digest()
    return Photo(source_path(source), grey, size, digest)


def acquire_colour(source: PhotoLike) -> Image.Image:
    """The upright photo at full size in RGB, for drawing on."""
    return _read(source, "RGB", full_size=True)[0]


def acquire_preview(source: PhotoLike) -> tuple[Image.Image, tuple[int, int]]:
    """The same with a huge JPEG reduced, and the photo's full (width, height)."""
    return _read(source, "RGB", full_size=False)[:2]


def source_path(source: object) -> str | None:
    """The path of a photo that was given as one."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def is_one_photo(source: object) -> bool:
    """Whether this is one photo or path, as against several; a 4-D array is a stack."""
    if isinstance(source, np.ndarray):
        return source.ndim < 4 and source.dtype.kind not in "OU"
    return isinstance(source, str | bytes | bytearray) or not isinstance(source, Iterable)


def is_photo_file(path: Path) -> bool:
    """Whether a file starts as a photo does, whatever its extension."""
    with path.open("rb") as file:
        name = _format(file.read(16))
        if name in ("BMP", "PPM"):  # two letters, with which a text may start as well
            try:
                _open_image(file, str(path))
            except (PhotoError, *_DAMAGE):
                return False
        return name is not None


def _read(
    source: PhotoLike, mode: str, full_size: bool
) -> tuple[Image.Image, tuple[int, int], bytes | None]:
    """The upright image in `mode`, its full size, and the digest of its file if it has one."""
    label = source_path(source) or "the photo"
    if isinstance(source, np.ndarray):
        image = _flatten(_from_array(source), mode)
        return image, image.size, None
    if not isinstance(source, str | os.PathLike | bytes | bytearray | Image.Image):
        raise InputError(
            f"A photo is a path, bytes, a Pillow image or an array, not {type(source).__name__}."
        )
    try:
        if isinstance(source, Image.Image):
            return *_decode(source, mode, label, own=False), None
        with _open_binary(source) as file:
            image, size = _decode(_open_image(file, label), mode, label, not full_size, own=True)
            file.seek(0)
            return image, size, hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload]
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


def _open_binary(source: str | os.PathLike[str] | bytes) -> BinaryIO:
    return Path(source).open("rb") if isinstance(source, str | os.PathLike) else io.BytesIO(source)


@cache
def _plugin(name: str) -> Any:
    """Pillow's (opener, signature test) for a format. Loading every plug-in would take 40 ms."""
    if module := _PLUGINS[name]:
        import_module(f"PIL.{module}ImagePlugin")
    else:
        import_module("pi_heif").register_heif_opener()
    return Image.OPEN[name]


def _format(start: bytes) -> str | None:
    if len(start) < 16:
        return None
    return next((name for name in _PLUGINS if _plugin(name)[1](start) is True), None)


def _open_image(file: BinaryIO, label: str) -> Image.Image:
    """Parse the header. `Image.open` would refuse 200-megapixel photos, by a process-wide limit."""
    length = file.seek(0, os.SEEK_END)
    if length == 0:
        raise PhotoError(f"{label}: the file is empty. Copy or export it again.")
    if length > MAX_FILE_BYTES:
        raise PhotoError(f"{label}: larger than the limit of 1 GiB a photo. Use a smaller copy.")
    file.seek(0)
    name = _format(file.read(16))
    if name is None:
        raise PhotoError(
            f"{label}: not a photo in a known format. "
            "Save it as JPEG, PNG, HEIC, WebP, AVIF, TIFF, GIF, BMP or PGM."
        )
    file.seek(0)
    image: Image.Image = _plugin(name)[0](file, "")
    return image


def _check_size(width: int, height: int, label: str) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise PhotoError(
            f"{label}: {width} x {height} pixels; a photo must have from 1 pixel to the limit of "
            f"{MAX_PIXELS // 10**6} megapixels. Resize it."
        )


def _decode(
    image: Image.Image, mode: str, label: str, reduce: bool = False, *, own: bool
) -> tuple[Image.Image, tuple[int, int]]:
    """The upright image and its full size. An image that is not our `own` is left as it was."""
    _check_size(*image.size, label)
    size = image.size
    drafted = own and image.format in ("JPEG", "MPO")
    if drafted:
        # Asking for grey skips the colour planes, at any scale.
        shrink = max(1, max(size) / REDUCED_SIDE) if reduce else 1
        image.draft(mode, (math.ceil(size[0] / shrink), math.ceil(size[1] / shrink)))
    image.load()
    # TIFF and HEIF are turned while loading, and drop their tag.
    orientation = _orientation(image)
    width, height = size if drafted else image.size
    image = _flatten(image, mode)
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    return image, (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def _orientation(image: Image.Image) -> Any:
    try:
        return image.getexif().get(_EXIF_ORIENTATION)
    except _DAMAGE:
        # Viewers show a photo with broken metadata as it is stored.
        return None


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    """Eight bits a channel in `mode`, with transparent parts shown on white."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bit(np.asarray(image)))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
        # Screen grabs leave the fourth channel at zero, meaning nothing by it.
        if alpha.getbbox():
            paper = Image.new(mode, image.size, "white")
            return Image.composite(image.convert(mode), paper, alpha)
    return image.convert(mode)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or array.shape[2:] in [(3,), (4,)]):
        raise InputError(
            "A photo array holds numbers in the shape (height, width), or (height, width, 3 or 4) "
            f"for RGB or RGBA; this one is {array.dtype} of shape {array.shape}."
        )
    _check_size(array.shape[1], array.shape[0], "the array")
    if array.shape[2:] == (4,):
        return Image.fromarray(np.dstack([_eight_bit(array[..., :3]), _eight_bit(array[..., 3])]))
    return Image.fromarray(_eight_bit(array))


def _eight_bit(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale by the range in use: 0 to 1, 8, 10, 12 or 16 bits, or else darkest to brightest."""
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):
        raise InputError("The photo holds NaN or infinite pixels. Replace them with numbers.")
    # Resampling makes floats overshoot their range a little.
    slack = 1.25 if values.dtype.kind == "f" else 1
    white = next((top for top in (1, 255, 1023, 4095, 65535) if high <= top * slack), None)
    black = 0.0
    if white is None or low < (1 - slack) * high:
        black, span = low, (high - low) or 1
    else:
        span = white
    scaled = values.astype(np.float32)
    scaled -= black
    scaled *= 255 / span
    return np.clip(np.rint(scaled, out=scaled), 0, 255, out=scaled).astype(np.uint8)
