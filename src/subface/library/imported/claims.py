"""What other programs say about who is in a photo, as one kind of record."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from subface.errors import DataFileError, InputError
from subface.files.names import clean_name
from subface.library.boxes import Area, paired
from subface.library.imported import companions
from subface.library.xmp import mirror, regions, sidecars
from subface.library.xmp.embedded import Embedded
from subface.library.xmp.orientation import TURNS, to_stored, to_upright, turned_size
from subface.library.xmp.packet import Packet
from subface.library.xmp.regions import Region

# What other programs call a face that has no name.
_PLACEHOLDERS = {"unknown", "unnamed", "unconfirmed", "ignored", "ffffffffffffffff"}
# Resizing rounds the sides, and a camera's JPEG is a few pixels smaller than its raw file.
_SAME_SHAPE = 0.015
# The sources of subface's regions: those that cite their gallery, and those of the first release.
_SIGNED, UNSIGNED = -1, -2


class Claim(NamedTuple):
    """A name that a file gives to someone in a photo.

    Attributes
    ----------
    name : str
    kind : str
        "box": the person is at `areas`. "denial": a program has deleted this name of ours.
        "listed": the person is somewhere in the photo. "stale": they had a box, but the photo has
        been cropped since. "hidden": their box is on no face.
    areas : tuple of areas
        The box as shares of the upright photo. Programs disagree on whether a box is turned with
        its photo, so there may be several readings, the likeliest first.
    source : int
        Claims with the same number were written together, and one reading holds for them all.
    corrects : Region, optional
        The region of subface's whose name a program has replaced by this one.
    """

    name: str
    kind: Literal["box", "denial", "listed", "stale", "hidden"]
    areas: tuple[Area, ...] = ()
    source: int = 0
    corrects: Region | None = None


class Claims(NamedTuple):
    """A photo's claims, what could not be used, and which files could not be read."""

    claims: list[Claim]
    remarks: list[str]
    errors: list[str]


def read_claims(
    photo: str, inside: Embedded, beside: Sequence[str], editions: Container[str]
) -> Claims:
    """What is `inside` a photo and `beside` it. What these `editions` wrote is no claim."""
    found = Claims([], list(inside.remarks), [])
    if not beside and not inside.xmp.names():
        return found
    packets, boxes, listed = [], [], []
    for path in beside:
        try:
            if path.endswith(".json"):
                listed += companions.takeout_people(path)
            elif path.endswith(".ini"):
                boxes.append(companions.picasa_regions(path, photo))
            elif (packet := _read_sidecar(path, photo)) is not None:
                packets.append(packet)
        except DataFileError as error:
            found.errors.append(str(error))
    view = next(filter(None, (one.text("tiff:Orientation") for one in packets)), "")
    views = (1, inside.orientation, *(one for one in TURNS if str(one) == view))
    packets.append(inside.xmp)
    marked = next(filter(regions.written, packets), inside.xmp)
    ours, struck = regions.written(marked), regions.struck(marked)
    listed += _strip_ours(packets)
    claims = list(_of_others([*_region_lists(packets), *boxes], struck, inside, views))
    for region in ours:
        if region in struck or region.edition not in editions:
            kind: Literal["box", "denial"] = "denial" if region in struck else "box"
            areas = _readings(region, inside, [1], turned_since=False)
            source = _SIGNED if region.edition else UNSIGNED
            if areas or kind == "box":
                claims.append(Claim(region.name, kind if areas else "stale", areas, source))
    found.claims.extend(
        _usable([*claims, *(Claim(one, "listed") for one in listed)], found.remarks)
    )
    return found


def _read_sidecar(path: str, photo: str) -> Packet | None:
    """Of a sidecar that describes a raw file, only what subface added is about this photo."""
    shared = path != sidecars.own_path(photo)
    packet = sidecars.read(path)
    if packet is None or not sidecars.is_another_files(packet, photo, shared=shared):
        return packet
    ours = Packet()
    for region in [] if shared else regions.written(packet):
        regions.list_written(ours, region)
        regions.add_region(ours, region)
    return ours if regions.written(ours) else None


def _strip_ours(packets: list[Packet]) -> list[str]:
    """Leave only what others have said, and return the names without boxes among that."""
    first, *later = packets
    if first.texts(mirror.CHECKSUMS):
        # What it merely repeats is read at the source, which may have changed since.
        for name in {regions.MWG, regions.MICROSOFT, regions.PEOPLE} - mirror.changed_by_others(
            first
        ):
            first.remove(name)
    regions.strip_copies([*later, first], first)
    return [name for packet in packets for name in regions.boxless(packet)]


def _region_lists(packets: Sequence[Packet]) -> Iterator[list[Region]]:
    """A packet's regions replace those of later ones, unless it began as a sidecar of ours.

    Then the program that keeps the later ones may know nothing of it.
    """
    for packet in packets:
        lists = [regions.named(packet, kind) for kind in (regions.MWG, regions.MICROSOFT)]
        # Programs that write both kinds may put Microsoft's in another frame.
        known = {regions.folded(one.name) for one in lists[0]}
        yield from (lists[0], [one for one in lists[1] if regions.folded(one.name) not in known])
        if any(lists) and not regions.has_names_of_ours(packet):
            return


def _of_others(
    lists: Iterable[list[Region]], struck: Sequence[Region], inside: Embedded, views: Sequence[int]
) -> Iterator[Claim]:
    for source, theirs in enumerate(lists):
        corrected = paired([one.area for one in theirs], [one.area for one in struck])
        for at, region in enumerate(theirs):
            if region.name.lower() not in _PLACEHOLDERS:
                areas = _readings(region, inside, views, turned_since=True)
                corrects = struck[corrected[at]] if at in corrected else None
                yield Claim(region.name, "box" if areas else "stale", areas, source, corrects)


def _readings(
    region: Region, inside: Embedded, views: Sequence[int], *, turned_since: bool
) -> tuple[Area, ...]:
    """Where the region lies in the upright photo, if it was drawn on each of these views.

    There is no reading if the photo has another shape than the one that the region names.
    """

    def has_shape(view: int) -> bool:
        (width, height), frame = turned_size(inside.size, view), region.frame
        return frame is None or abs(frame[0] * height / (frame[1] * width) - 1) < _SAME_SHAPE

    if not has_shape(1) and not (turned_since and has_shape(6)):
        return ()
    if not any(map(has_shape, views)):
        views = (6, 8)  # the pixels themselves have been turned
    # Some programs give the size of one view with the boxes of another, so shape only ranks them.
    ranked = sorted(dict.fromkeys(views), key=lambda view: not has_shape(view))
    return tuple(to_upright(to_stored(region.area, view), inside.orientation) for view in ranked)


def _usable(claims: Iterable[Claim], remarks: list[str]) -> Iterator[Claim]:
    for claim in claims:
        if claim.kind != "listed" or claim.name.lower() not in _PLACEHOLDERS:
            try:
                yield claim._replace(name=clean_name(claim.name))
            except InputError as error:
                remarks.append(f"A name in its metadata cannot be used. {error}")
