"""When a photo or video was taken. A file's modification time is never asked: copying resets it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from subface.errors import DataFileError
from subface.library.xmp import mirror, sidecars
from subface.library.xmp.embedded import Embedded
from subface.library.xmp.packet import Packet
from subface.storage.dates import DateSource, Taken

_ORIGINAL = ("exif:DateTimeOriginal", "photoshop:DateCreated")
_IIM_DATE, _IIM_TIME = 55, 60
# As EXIF, XMP, IPTC or QuickTime write it. XMP may give only a year or a month.
_WRITTEN = re.compile(
    r"(\d{4})(?:[-:/.]?(\d\d)(?:[-:/.]?(\d\d)"
    r"(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?(?:\.\d+)? ?(Z|[-+]\d\d:?\d\d)?)?)?)?(?!\d)"
)
# Some programs leave out the zeros, as in "2015:6:3 9:05:00".
_LONE_DIGIT = re.compile(r"(?<=[-:/.T ])(?=\d(?!\d))")
# As in IMG_20150630_123000, IMG-20150630-WA0001 and "Screenshot 2015-06-30 at 12.30.00".
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(\d\d)\2(\d\d)"
    r"(?:(?:[-_ T]| at )?([01]\d|2[0-3])[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)(?:\d{3})?(?! ?[AP]M))?"
    r"(?!\d)"
)
# The digits of a checksum or a UUID can look like a date.
_RANDOM_NAME = re.compile(r"(?=[\d-]*[a-f])[\da-f-]{32,}", re.IGNORECASE)
_FIRST_PHOTO = 1826
# What a clock that was never set shows, in QuickTime and in Unix.
_EPOCHS = ("1904-01-01T00:00:00", "1970-01-01T00:00:00")
# No time zone is further from UTC.
_FURTHEST_ZONE = timedelta(hours=14)


def date_taken(
    path: str, beside: Sequence[str], inside: Embedded | Mapping[str, str]
) -> Taken | None:
    """The best date that the file, those `beside` it or its name give. A video has tags `inside`.

    What cannot be read is passed over here, and reported when it is read for names.
    """
    own = list(_of_photo(inside) if isinstance(inside, Embedded) else _of_video(inside))
    camera = next((one.time for one in own if one and one.source == DateSource.CAMERA), None)
    found = [*own, _in_name(Path(path).stem)]
    for other in beside:
        with suppress(DataFileError):
            if other.endswith(".json"):
                found.append(_of_takeout(other, camera))
            elif other.endswith(".xmp"):
                found += _of_sidecar(other, path)
    return min(filter(None, found), key=lambda one: one.source, default=None)


def _of_photo(inside: Embedded) -> Iterator[Taken | None]:
    def exif(tag: str, zone: str) -> str:
        return "".join(str(inside.exif.get(one, "")).strip("\0 ") for one in (tag, zone))

    iptc = b"T".join(inside.iptc.get(one, [b""])[0] for one in (_IIM_DATE, _IIM_TIME))
    yield _parsed(exif("DateTimeOriginal", "OffsetTimeOriginal"), DateSource.CAMERA)
    original, *later = _of_xmp(inside.xmp, DateSource.CAMERA)
    yield original
    yield _parsed(iptc.decode("latin-1"), DateSource.CAMERA)
    yield _parsed(exif("DateTimeDigitized", "OffsetTimeDigitized"), DateSource.OTHER_METADATA)
    yield from later
    yield _parsed(exif("GPSDateStamp", ""), DateSource.OTHER_METADATA)


def _of_sidecar(path: str, photo: str) -> Iterator[Taken | None]:
    packet, shared = sidecars.read(path), path != sidecars.own_path(photo)
    if packet is not None and not sidecars.is_another_files(packet, photo, shared=shared):
        # What `tag` has only repeated from the photo is read there, where it may have changed.
        for name in set(packet.names()) - mirror.changed_by_others(packet):
            packet.remove(name)
        yield from _of_xmp(packet, DateSource.CORRECTION)


def _of_xmp(packet: Packet, source: DateSource) -> Iterator[Taken | None]:
    """When the picture was taken; then when it was scanned or saved, and the satellites' time."""
    yield next(filter(None, (_parsed(packet.text(name), source) for name in _ORIGINAL)), None)
    for name in ("xmp:CreateDate", "exif:GPSTimeStamp", "exif:GPSDateTime"):
        yield _parsed(packet.text(name), DateSource.OTHER_METADATA)


def _of_video(tags: Mapping[str, str]) -> Iterator[Taken | None]:
    """Only Apple's tag has the time zone. The usual one is in UTC, and converting resets it."""
    lower = {name.lower(): text for name, text in tags.items()}
    for name in ("com.apple.quicktime.creationdate", "date"):
        yield _parsed(lower.get(name, ""), DateSource.CAMERA)
    yield _parsed(lower.get("creation_time", ""), DateSource.OTHER_METADATA)


def _of_takeout(path: str, camera: str | None) -> Taken | None:
    """Google keeps the camera's time, without its zone, unless the owner has changed the date."""
    try:
        seconds = int(json.loads(sidecars.read_bytes(path))["photoTakenTime"]["timestamp"])
        instant = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return None  # another program's JSON
    clock = None if camera is None else datetime.fromisoformat(camera).replace(tzinfo=UTC)
    if clock is not None and abs(clock - instant) <= _FURTHEST_ZONE:
        return None
    return _parsed(f"{instant:%Y-%m-%dT%H:%M:%S}Z", DateSource.CORRECTION)


def _in_name(stem: str) -> Taken | None:
    dates = (
        _parsed(f"{year}{month}{day}T{''.join(time)}", DateSource.FILE_NAME)
        for year, _, month, day, *time in _IN_NAME.findall(_RANDOM_NAME.sub("", stem))
    )
    return next(filter(None, dates), None)


def _parsed(text: str, source: DateSource) -> Taken | None:
    """None unless it is a date on which a photo can have been taken."""
    match = _WRITTEN.match(_LONE_DIGIT.sub("0", text.strip()))
    if match is None:
        return None
    year, month, day, hour, minute, second, zone = match.groups()
    time = f"T{hour}:{minute}:{second or '00'}{zone or ''}" if hour else ""
    try:
        moment = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}{time}")
    except ValueError:
        return None
    is_unset = moment.isoformat().startswith(_EPOCHS)
    if is_unset or not _FIRST_PHOTO <= moment.year <= datetime.now().year + 1:
        return None
    if zone == "Z":  # the place is not known, and most photos are taken near home
        with suppress(OSError):  # Windows knows no zones before 1970
            moment = moment.astimezone()
    return Taken(source, moment.isoformat() if time else moment.date().isoformat())
