"""JPEG XL, decoded by libjxl. Its binding gives only pixels, so the header is read here."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from PIL import ExifTags, Image

from subface.errors import MissingDecoderError
from subface.files.deferred import DeferredImage

_CODESTREAM, _CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
# ISO/IEC 18181-1's size header: the widths of a side's field, and the ratios that save a width.
_SIDE_BITS = (9, 13, 18, 30)
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
# Compressed metadata is read up to this many bytes.
_MOST_METADATA = 1 << 20


def accepts(start: bytes) -> bool:
    """Whether a file starts as JPEG XL does."""
    return start.startswith((_CODESTREAM, _CONTAINER))


def open_image(file: IO[bytes], label: str) -> Image.Image:
    """The first frame, as it is stored, with its orientation, EXIF and XMP."""
    try:
        import imagecodecs
    except ImportError:
        raise MissingDecoderError(f"{label}: reading JPEG XL", "formats") from None
    data = file.read()
    boxes = {b"jxlc": data} if data.startswith(_CODESTREAM) else {}
    for kind, content in () if boxes else _boxes(data):
        # Here and below, metadata that is broken or too long does not cost the photo.
        with suppress(imagecodecs.BrotliError):
            if kind == b"brob":
                kind = content[:4]
                content = bytes(imagecodecs.brotli_decode(content[4:], out=_MOST_METADATA))
            boxes.setdefault(kind, content)
    if not (boxes.get(b"jxlc") or boxes.get(b"jxlp")):
        raise EOFError("it holds no picture")
    # A codestream may come in numbered parts.
    size, orientation = _header(boxes.get(b"jxlc") or boxes[b"jxlp"][4:])
    image = DeferredImage(
        size, lambda: imagecodecs.jpegxl_decode(data, 0, keeporientation=True, numthreads=1)
    )
    if exif := boxes.get(b"Exif"):
        with suppress(SyntaxError, struct.error):
            Image.Exif().load(exif := exif[4 + int.from_bytes(exif[:4]) :])
            image.info["exif"] = exif
    if b"xml " in boxes:
        image.info["xmp"] = boxes[b"xml "]
    image.getexif()[ExifTags.Base.Orientation] = orientation  # the standard has this one win
    return image


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 0
    while at + 8 <= len(data):
        length, start = int.from_bytes(data[at : at + 4]), at + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8]), start + 8
        end = max(at + length, start) if length else len(data)
        yield data[at + 4 : at + 8], data[start:end]
        at = end


def _header(codestream: bytes) -> tuple[tuple[int, int], int]:
    """The stored (width, height), and the EXIF orientation."""
    rest = int.from_bytes(codestream[2:16], "little")

    def bits(count: int) -> int:
        nonlocal rest
        rest, value = divmod(rest, 1 << count)
        return value

    def side() -> int:
        return 8 * (bits(5) + 1) if in_eighths else bits(_SIDE_BITS[bits(2)]) + 1

    in_eighths = bits(1)
    height, ratio = side(), bits(3)
    width = height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side()
    has_orientation = not bits(1) and bits(1)
    return (width, height), bits(3) + 1 if has_orientation else 1
