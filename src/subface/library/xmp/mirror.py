"""What a sidecar must repeat from its photo, and how that is kept up to date.

A program that finds a sidecar stops showing some of the photo's own metadata. digiKam reads the
sidecar in place of the photo's XMP, and drops the captions, credits and IPTC fields that it lacks.
Immich lays the sidecar's tags over the photo's, and drops all of the photo's dates and its time
zone if the sidecar has any date. So the sidecar repeats what would be hidden, and leaves out what
both programs go on reading from the EXIF: dates, orientation, place and camera.

The sidecar keeps a checksum of each property that subface gave it. That is the base of a three-way
merge: a property that still has its checksum follows the photo, and any other is left alone.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from subface.library.xmp.embedded import Embedded
from subface.library.xmp.packet import Packet

CHECKSUMS = "subface:Mirrored"
# The Metadata Working Group's mapping: each property's kind of list, its EXIF tag and IIM number.
_MAPPING = {
    "dc:description": ("Alt", "ImageDescription", 120),
    "dc:rights": ("Alt", "Copyright", 116),
    "dc:creator": ("Seq", "Artist", 80),
    "dc:subject": ("Bag", "XPKeywords", 25),
    "dc:title": ("Alt", "", 5),
    "exif:UserComment": ("Alt", "UserComment", -1),
    "Iptc4xmpCore:CountryCode": ("", "", 100),
    "Iptc4xmpCore:Location": ("", "", 92),
    "photoshop:AuthorsPosition": ("", "", 85),
    "photoshop:CaptionWriter": ("", "", 122),
    "photoshop:Category": ("", "", 15),
    "photoshop:City": ("", "", 90),
    "photoshop:Country": ("", "", 101),
    "photoshop:Credit": ("", "", 110),
    "photoshop:Headline": ("", "", 105),
    "photoshop:Instructions": ("", "", 40),
    "photoshop:Source": ("", "", 115),
    "photoshop:State": ("", "", 95),
    "photoshop:SupplementalCategories": ("Bag", "", 20),
    "photoshop:TransmissionReference": ("", "", 103),
    "photoshop:Urgency": ("", "", 10),
}
_IIM_DATE = 55
# digiKam hides these captions in EXIF, and would show them in XMP.
_CAMERA_CAPTIONS = {"SONY DSC", "OLYMPUS DIGITAL CAMERA", "MINOLTA DIGITAL CAMERA"}
_TAKEN = ("exif:DateTimeOriginal", "photoshop:DateCreated")
# The last parts of the names that either program takes for a date, in whatever namespace.
_DATES = {
    *("DateTimeOriginal", "DateCreated", "CreationDate", "CreateDate", "DateTimeDigitized"),
    *("GPSTimeStamp", "DateTime", "ModifyDate", "MetadataDate", "SourceImageCreateTime"),
}
# These describe the photo's file, and editors often leave them out of date.
_OF_THE_FILE = {"ImageWidth", "ImageLength", "PixelXDimension", "PixelYDimension", "HasExtendedXMP"}


def mirror_of(photo: Embedded, shared: Packet | None = None) -> Packet:
    """What a sidecar should say, but for our names. `shared` is the `PHOTO.xmp` that it hides."""
    mirror = Packet()
    is_dated = _text(photo.exif.get("DateTimeOriginal")).strip("0: ") or (
        not any(map(photo.xmp.text, _TAKEN))
        and (_IIM_DATE in photo.iptc or "DateTimeDigitized" in photo.exif)
    )
    for name in photo.xmp.names():
        prefix, _, local = name.replace("}", ":").rpartition(":")
        in_exif = prefix in ("tiff", "exif") and local in photo.exif and name not in _MAPPING
        if not (in_exif or local in _OF_THE_FILE or (is_dated and local in _DATES)):
            mirror.copy(name, photo.xmp)
    # digiKam shows a comment in place of an EXIF or IPTC caption, but not of one in XMP.
    has_comment = photo.comment or _exif_texts("UserComment", photo.exif.get("UserComment"))
    for name, (kind, tag, number) in _MAPPING.items():
        is_caption = name == "dc:description"
        exif = _exif_texts(tag, photo.exif.get(tag))
        iptc = list(filter(None, map(_text, photo.iptc.get(number, []))))
        texts = (exif or iptc) if is_caption else (iptc or exif)
        if texts and not mirror.texts(name) and not (is_caption and has_comment):
            mirror.put(name, texts if kind in ("Bag", "Seq") else texts[:1], kind)
    if not is_dated:
        _complete_date(mirror, photo.exif)
    if shared is not None:
        for name in shared.names():
            mirror.copy(name, shared)
    for name in mirror.names():
        if name.startswith("subface:"):  # from a sidecar that a program has copied into the photo
            mirror.remove(name)
    return mirror


def changed_by_others(sidecar: Packet) -> set[str]:
    """The properties that another program has set, changed or deleted."""
    entries = (text.partition(" ") for text in sidecar.texts(CHECKSUMS))
    recorded = {name: digest for digest, _, name in entries}
    digests = content(sidecar)
    return {name for name in recorded | digests if recorded.get(name) != digests.get(name)}


def refresh(sidecar: Packet, mirror: Packet, theirs: set[str]) -> set[str]:
    """Make all but `theirs` follow the mirror. Returns those of theirs that differ from it."""
    present, wanted = content(sidecar), content(mirror)
    differing = [name for name in present | wanted if present.get(name) != wanted.get(name)]
    for name in differing:
        if name not in theirs:
            sidecar.copy(name, mirror)
    return theirs.intersection(differing)


def record(sidecar: Packet, theirs: Iterable[str]) -> None:
    """Note what subface leaves in the sidecar. "-" fits no value, nor the lack of one."""
    digests = content(sidecar) | dict.fromkeys(theirs, "-")
    sidecar.put(CHECKSUMS, sorted(f"{digest} {name}" for name, digest in digests.items()))


def content(packet: Packet) -> dict[str, str]:
    """The checksums of the properties that other programs read."""
    return packet.digests(but=("subface:",))


def _complete_date(mirror: Packet, exif: dict[str, Any]) -> None:
    """For a date that is only in XMP, give Immich its first choice, and the place for its zone."""
    taken = next(filter(None, map(mirror.text, (*_TAKEN, "xmp:CreateDate"))), None)
    if taken is None:
        return
    mirror.put(_TAKEN[0], [taken], "")
    for tag in ("GPSLatitude", "GPSLongitude"):
        with suppress(KeyError, TypeError, ValueError):  # no place, or not a valid one
            degrees, minutes, seconds = map(float, exif[tag])
            whole, part = divmod(60 * degrees + minutes + seconds / 60, 60)
            mirror.put(f"exif:{tag}", [f"{int(whole)},{part:.8f}{_text(exif[f'{tag}Ref'])}"], "")


def _exif_texts(tag: str, value: object) -> list[str]:
    if tag == "XPKeywords" and isinstance(value, bytes):
        return list(filter(None, map(_text, value.decode("utf-16-le", "replace").split(";"))))
    if tag == "UserComment" and isinstance(value, bytes):
        code, value = value[:8], value[8:]
        if code == b"UNICODE\0":
            # Writers differ on the byte order, but a script's high bytes vary less than its low.
            is_big = len(set(value[::2])) < len(set(value[1::2])) or value[:2] == b"\xfe\xff"
            value = value.decode("utf-16-be" if is_big else "utf-16-le", "replace").lstrip("\ufeff")
    text = _text(value)
    return [text] if text and text not in _CAMERA_CAPTIONS else []


def _text(value: object) -> str:
    """EXIF and IPTC seldom name their encoding. Valid UTF-8 is hardly ever anything else."""
    with suppress(UnicodeError):  # Pillow has read EXIF's bytes as Latin-1
        value = value.encode("latin-1") if isinstance(value, str) else value
    if isinstance(value, bytes):
        data, value = value, value.decode("cp1252", "replace")
        with suppress(UnicodeError):
            value = data.decode()
    return value.replace("\0", " ").strip() if isinstance(value, str) else ""
