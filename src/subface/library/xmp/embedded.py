"""The metadata inside a photo's file."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from subface.errors import DataFileError, PhotoError
from subface.files.decoding import Size, photo_errors, photo_header, stored_orientation
from subface.library.xmp.orientation import turned_size
from subface.library.xmp.packet import Packet

_DAMAGED = "Its {} is damaged, and was not read."
_PNG_METADATA, _PNG_TAIL = re.compile(b"eXIf|[iz]TXt|tEXt"), 1 << 20


@dataclass
class Embedded:
    """`size` is that of the stored pixels, and `remarks` say what could not be read.

    `exif` is by Pillow's names for the tags, and `iptc` by the numbers of IIM's second record.
    """

    size: Size
    orientation: int
    xmp: Packet
    comment: str | bytes = ""
    exif: dict[str, Any] = field(default_factory=dict)
    iptc: dict[int, list[bytes]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def _read_xmp(image: Image.Image) -> Embedded:
    """An opened photo's XMP and orientation, without its EXIF and IPTC."""
    orientation = stored_orientation(image)
    # Pillow gives the upright size of these two formats.
    size = turned_size(image.size, orientation if image.format in ("HEIF", "TIFF") else 1)
    found = Embedded(size, orientation, Packet())
    # Cameras pad their packets.
    if isinstance(data := image.info.get("xmp"), bytes) and (data := data.strip(b"\0 \t\r\n")):
        try:
            found.xmp = Packet(data)
        except DataFileError:
            found.remarks.append(_DAMAGED.format("XMP"))
    return found


def read_embedded(photo: str) -> Embedded:
    """All of a photo's metadata. Only a PNG whose metadata comes last is decoded."""
    with photo_header(photo) as image:
        if image.format == "PNG" and not _ends_in_metadata(photo):
            image.load = lambda: None  # type: ignore[method-assign]  # Pillow would decode it to see
        found = _read_xmp(image)
        found.comment = image.info.get("comment", "").strip()
        for kind, read in (("EXIF", _read_exif), ("IPTC", _read_iptc)):
            try:
                with photo_errors(photo):
                    read(image, found)
            except PhotoError:
                found.remarks.append(_DAMAGED.format(kind))
    return found


def _ends_in_metadata(png: str) -> bool:
    with Path(png).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _PNG_TAIL))
        return _PNG_METADATA.search(file.read().rpartition(b"IDAT")[2]) is not None


def _read_exif(image: Image.Image, found: Embedded) -> None:
    exif = image.getexif()
    for tags, names in (
        (exif, ExifTags.TAGS),
        (exif.get_ifd(ExifTags.IFD.Exif), ExifTags.TAGS),
        (exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPSTAGS),
    ):
        found.exif |= {names[tag]: tags[tag] for tag in tags if tag in names}
    # In a file without EXIF, Pillow makes up the tag from the XMP.
    if image.format not in ("HEIF", "AVIF", "TIFF") and "exif" not in image.info:
        found.exif.pop("Orientation", None)


def _read_iptc(image: Any, found: Embedded) -> None:
    from PIL.IptcImagePlugin import getiptcinfo

    for (record, number), content in (getiptcinfo(image) or {}).items():
        if record == 2 and content:
            values = content if isinstance(content, list) else [content]
            found.iptc[number] = [value or b"" for value in values]
