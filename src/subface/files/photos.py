"""Step 1: a file, bytes, a Pillow image or an array becomes an upright photo."""

import hashlib
import io
import math
import os
import re
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subface.errors import InputError, PhotoError
from subface.files.decoding import (
    Decoded,
    Size,
    check_size,
    decode,
    decode_preview,
    photo_errors,
    read_photo_file,
    reduction,
    starts_as_photo,
    upright,
)
from subface.files.pixels import (
    as_array,
    displayable,
    eight_bit,
    flattened,
    oriented,
    quarter_turned,
    reduced,
    to_grey,
)

PhotoLike: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | NDArray[Any]

# A preview is reduced while its long side stays above this, which fills any screen.
_PREVIEW_SIDE = 3000
_HASHED_SIDE = 1000


class Photo:
    """An upright photo. `Photo(pixels)` wraps a frame of video, and `acquire` reads all else.

    Attributes
    ----------
    pixels : ndarray of uint8, shape (rows, columns) or (rows, columns, 3)
        Grey or RGB, as the photo is. A large file may have been reduced.
    zoom : float
        The photo's own pixels for each one of `pixels`, along either side.
    size : tuple of int
        The full (width, height).
    source : str or None
        Its path, if it had one.
    damage : str or None
        What is missing, if its file was not whole.
    """

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.pixels, self.zoom = pixels, 1.0
        self.size: Size = (pixels.shape[1], pixels.shape[0])
        self.source: str | None = None
        self.damage: str | None = None
        self._grey: NDArray[np.uint8] | None = None

    @property
    def grey(self) -> NDArray[np.uint8]:
        """The brightness of `pixels`, shape (rows, columns)."""
        if self._grey is None:
            self._grey = to_grey(self.pixels)
        return self._grey

    @property
    def known_upright(self) -> bool:
        """Whether the camera sensed which way is up, so that other turns need not be tried."""
        return False

    @property
    def digest(self) -> bytes:
        """A SHA-256 of the file, or else of the brightness. Galleries store it."""
        return _pixel_digest(Image.fromarray(self.pixels).convert("L"))

    @property
    def checksum(self) -> bytes:
        """Sixteen bytes that depend on the upright pixels, and on no other metadata."""
        return hashlib.sha256(repr(self.size).encode() + self._content()).digest()[:16]

    def _content(self) -> bytes:
        return self.pixels.tobytes()

    def detailed(self, zoom: float) -> "Photo":
        """The same photo with a `zoom` of at most this, or 1. A JPEG may be decoded again."""
        return self

    def turned(self, quarters: int) -> "Photo":
        """The photo after this many quarter turns anticlockwise."""
        return _TurnedPhoto(self, quarters)


class _TurnedPhoto(Photo):
    def __init__(self, photo: Photo, quarters: int) -> None:
        super().__init__(quarter_turned(photo.pixels, quarters))
        self.size = photo.size[::-1] if quarters % 2 else photo.size
        self.zoom, self.source = photo.zoom, photo.source
        self._photo, self._quarters = photo, quarters
        self._finer: dict[Photo, Photo] = {}

    def detailed(self, zoom: float) -> Photo:
        finer = self._photo.detailed(zoom)
        if finer is self._photo:
            return self
        if finer not in self._finer:
            self._finer[finer] = finer.turned(self._quarters)
        return self._finer[finer]


class _ImagePhoto(Photo):
    """A caller's Pillow image, which is left as it was."""

    def __init__(self, image: Image.Image) -> None:
        super().__init__(as_array(upright(image)))
        self._image = image

    @property
    def digest(self) -> bytes:
        return _pixel_digest(upright(self._image, partial(flattened, mode="L")))


class _FilePhoto(Photo):
    """A photo that keeps its file's bytes, so that detail never comes from a file that changed."""

    def __init__(
        self,
        data: bytes,
        source: str | None,
        zoom: Callable[[int], float],
        decoded: Decoded | None = None,
    ) -> None:
        def with_detail(side: int) -> float:
            # Up to half size a JPEG takes hardly longer, and that spares a second decoding.
            return max(zoom(side) / 2, min(zoom(side), 2))

        self._data = data
        self._decoded = decoded or decode(data, source or "the photo", with_detail)
        stored, orientation, size, factor, _, damage, _ = self._decoded
        further = max(1, reduction(size, zoom(max(size))) // factor)
        super().__init__(oriented(reduced(stored, further), orientation))
        self.size, self.zoom, self.source = size, factor * further, source
        self.damage = damage
        self._finer: Photo | None = None

    @property
    def known_upright(self) -> bool:
        return self._decoded.sensed()

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self._data).digest()

    def _content(self) -> bytes:
        stored, orientation, *_, compressed = self._decoded
        if compressed is not None:
            return str(orientation).encode() + compressed()
        # The means of small blocks follow any edit, and are far quicker to hash.
        factor = reduction(self.size, max(self.size) / _HASHED_SIDE)
        # Galleries store the result, and OpenCV's rounding may depend on the processor.
        return Image.fromarray(oriented(stored, orientation)).reduce(factor).tobytes()

    def detailed(self, zoom: float) -> Photo:
        if self.zoom <= max(zoom, 1):
            return self
        if self._finer is None:
            with photo_errors(self.source or "the photo"):
                enough = self._decoded if self._decoded.factor <= max(zoom, 1) else None
                self._finer = _FilePhoto(self._data, self.source, lambda _: zoom, enough)
        return self._finer.detailed(zoom)


def acquire(
    source: PhotoLike, *, zoom: Callable[[int], float] = lambda _: 1, warn: bool = True
) -> Photo:
    """Read and decode a photo, or raise `PhotoError`.

    `zoom` is told the photo's long side, and answers with the largest `Photo.zoom` that will do.
    A caller who reports `Photo.damage` in another way turns `warn` off.
    """
    if isinstance(source, np.ndarray):
        array = _checked_array(source)
        if array.shape[2:] == (4,):
            return _ImagePhoto(Image.fromarray(array))
        return Photo(np.ascontiguousarray(array))
    label = _label(source)
    with photo_errors(label):
        if isinstance(source, Image.Image):
            check_size(source.size, label)
            return _ImagePhoto(source)
        photo = _FilePhoto(_file_bytes(source, label), source_path(source), zoom)
    if warn and photo.damage:
        warnings.warn(f"{label}: {photo.damage}", stacklevel=1)
    return photo


def acquire_colour(source: PhotoLike) -> Image.Image:
    """The upright photo at full size in RGB, for drawing on. Its `info` has its colour profile."""
    return acquire_preview(source, side=math.inf)[0]


def acquire_preview(source: PhotoLike, side: float = _PREVIEW_SIDE) -> tuple[Image.Image, Size]:
    """The same, a JPEG reduced while its long side stays above `side`, and the full size."""
    if isinstance(source, np.ndarray):
        source = Image.fromarray(_checked_array(source))
    label = _label(source)
    with photo_errors(label):
        if isinstance(source, Image.Image):
            check_size(source.size, label)
            shown = upright(source, displayable)
            return shown, shown.size
        return decode_preview(_file_bytes(source, label), label, side)


def source_path(source: object) -> str | None:
    """The path of a photo that was given as one."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def is_one_photo(source: object) -> bool:
    """Whether this is one photo or path, as against several; a 4-D array is a stack."""
    if isinstance(source, np.ndarray):
        return source.ndim < 4 and source.dtype.kind not in "OU"
    whole = isinstance(source, str | bytes | bytearray | memoryview) or hasattr(source, "read")
    return whole or not isinstance(source, Iterable)


def is_photo_file(path: Path) -> bool:
    """Whether a file starts as a photo does, whatever its extension."""
    with path.open("rb") as file:
        return starts_as_photo(file)


def rereadable(source: PhotoLike) -> PhotoLike:
    """The photo in a form that can be read twice: an open file, which may be a pipe, as bytes."""
    if not hasattr(source, "read"):
        return source
    with photo_errors(_label(source)):
        return _file_bytes(source, _label(source))


def _label(source: object) -> str:
    """What an error calls the photo: its path, or that of an open file."""
    return source_path(source) or source_path(getattr(source, "name", None)) or "the photo"


def _file_bytes(source: object, label: str) -> bytes:
    if isinstance(source, str) and re.match(r"data:\w+/|https?://", source):
        raise PhotoError(f"{label}: an address is never read. Give the photo's bytes or its file.")
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            return read_photo_file(file, label)
    if isinstance(source, bytes | bytearray | memoryview):
        return read_photo_file(io.BytesIO(source), label)
    if not hasattr(source, "read"):
        raise InputError(
            "A photo is a path, bytes, an open file, a Pillow image or an array, "
            f"not {type(source).__name__}."
        )
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        raise InputError('A photo\'s file must be open, and in binary mode: open(path, "rb").')
    return read_photo_file(cast(BinaryIO, source), label)


def _checked_array(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or array.shape[2:] in [(3,), (4,)]):
        raise InputError(
            "A photo array holds numbers in the shape (height, width), or (height, width, 3 or 4) "
            f"for RGB or RGBA; this one is {array.dtype} of shape {array.shape}."
        )
    check_size((array.shape[1], array.shape[0]), "the array")
    if array.shape[2:] == (4,):
        return np.dstack([eight_bit(array[..., :3]), eight_bit(array[..., 3])])
    return eight_bit(array)


def _pixel_digest(grey: Image.Image) -> bytes:
    return hashlib.sha256(repr(grey.size[::-1]).encode() + grey.tobytes()).digest()
