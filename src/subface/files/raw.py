"""Camera raw files, read by the JPEG preview that the camera put inside. LibRaw parses them."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin

from subface.errors import MissingDecoderError
from subface.files.deferred import DeferredImage

_TIFF = (b"II*\0", b"MM\0*")
# Olympus, Panasonic and Fujifilm; and further on, Canon's three formats.
_OWN_STARTS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM")
_CANON = {4: b"ftypcrx ", 6: b"HEAPCCDR", 8: b"CR\x02"}
_SENSOR_PIXELS = (32803, 34892)  # TIFF's names for a colour filter array, and for linear raw
# A preview serves if its long side has half of the sensor's pixels, or this many, as Sony's has.
_FULL_PREVIEW = 1600
# A sidecar must repeat these, and a preview may lack them.
_TEXTS = (ExifTags.Base.ImageDescription, ExifTags.Base.Artist, ExifTags.Base.Copyright)
# LibRaw's `flip` as an EXIF orientation.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


def accepts(start: bytes) -> bool:
    """Whether a file may be a raw file. Most of them start as any TIFF does."""
    return start.startswith(_TIFF) or _is_unmistakable(start)


def open_image(file: IO[bytes], label: str) -> Image.Image:
    """The preview, or else the developed picture. A plain TIFF raises `SyntaxError`."""
    start = file.read(16)
    tags = _first_directory(file, start) if start.startswith(_TIFF) else {}
    if not (_is_unmistakable(start) or _describes_raw(tags)):
        raise SyntaxError("not a raw file")
    try:
        import rawpy
    except ImportError:
        raise MissingDecoderError(f"{label}: reading a raw file", "formats") from None
    file.seek(0)
    data = file.read()

    # Asked for the date, rawpy would first decode all of the sensor's pixels.
    header = type("Header", (rawpy.RawPy,), {"unpack": lambda _: None})

    def use(reader: Any, read: Callable[[Any], Any]) -> Any:
        try:
            with reader() as raw:
                raw.open_buffer(io.BytesIO(data))
                return read(raw)
        except rawpy.LibRawError as error:
            raise ValueError("LibRaw cannot read it, or does not know this camera") from error

    def developed() -> NDArray[Any]:
        # Half size needs no demosaicing, and is still larger than a preview that serves.
        half = max(size) > 2 * _FULL_PREVIEW
        settings = {"half_size": half, "use_camera_wb": True, "user_flip": 0}
        return use(rawpy.RawPy, lambda raw: raw.postprocess(**settings))  # type: ignore[no-any-return]

    sizes, taken, preview = use(header, lambda raw: (raw.sizes, _time_taken(raw), _preview(raw)))
    size = sizes.width, sizes.height
    if preview and max(preview.size) >= min(max(size) / 2, _FULL_PREVIEW):
        image: Image.Image = preview
    else:
        image = DeferredImage(size, developed)
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = _ORIENTATIONS[sizes.flip & 7]
    exif.update({tag: tags[tag] for tag in _TEXTS if tag in tags})
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif).setdefault(ExifTags.Base.DateTimeOriginal, taken)
    if isinstance(packet := tags.get(ExifTags.Base.XMLPacket), bytes):
        image.info["xmp"] = packet
    return image


def _is_unmistakable(start: bytes) -> bool:
    is_canons = any(start.startswith(mark, at) for at, mark in _CANON.items())
    return is_canons or start.startswith(_OWN_STARTS)


def _first_directory(file: IO[bytes], start: bytes) -> Any:
    tags = TiffImagePlugin.ImageFileDirectory_v2(start[:8])
    file.seek(tags.next)
    tags.load(file)
    return tags


def _describes_raw(tags: Any) -> bool:
    """Whether a TIFF's first picture is the sensor's pixels, or only a camera's thumbnail."""
    # These tags alone prove nothing, since a TIFF that was exported from a raw file may keep them.
    is_from_camera = ExifTags.Base.Make in tags or ExifTags.Base.DNGVersion in tags
    is_thumbnail = tags.get(ExifTags.Base.NewSubfileType) == 1
    is_sensor = tags.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_PIXELS
    return is_sensor or (is_from_camera and is_thumbnail)


def _time_taken(raw: Any) -> str | None:
    """The camera's time as EXIF writes it, unless it is missing or impossible."""
    with suppress(ValueError, OverflowError, OSError):
        if (taken := raw.other.timestamp).timestamp() > 0:
            return f"{taken:%Y:%m:%d %H:%M:%S}"
    return None


def _preview(raw: Any) -> Image.Image | None:
    import rawpy

    # Pillow's `SyntaxError` for a damaged preview would make the file a TIFF of its thumbnail.
    with suppress(rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError, SyntaxError):
        largest = raw.extract_thumb()
        if isinstance(largest.data, bytes):
            return JpegImagePlugin.JpegImageFile(io.BytesIO(largest.data))
        return Image.fromarray(largest.data)
    return None
