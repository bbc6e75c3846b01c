"""Named faces in XMP, as the Metadata Working Group's regions and as keywords.

A region is given by its centre and its sides, as shares of the photo as it is stored, before its
EXIF orientation is applied. What subface adds to a packet is also listed in properties of its own.
A mark on the region itself would not last, because digiKam writes all regions anew.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from subface.files.decoding import Size
from subface.library.boxes import Area, as_shares, paired
from subface.library.xmp import packet as xmp
from subface.library.xmp.packet import Packet

_REGIONS, _WRITTEN_REGIONS = "mwg-rs:Regions", "subface:WrittenRegions"
# Each list that gets people's names, and the list of those in it that subface added.
_NAME_LISTS = {
    "dc:subject": "subface:WrittenKeywords",
    "Iptc4xmpExt:PersonInImage": "subface:WrittenPeople",
}
# What other programs call a face that has no name.
_PLACEHOLDERS = {"", "unknown", "unnamed", "unconfirmed", "ignored", "ffffffffffffffff"}
# What each EXIF orientation does to the stored photo: (exchange x and y, reverse x, reverse y).
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


class Region(NamedTuple):
    """A name, and the corner and sides of its face as shares of the photo."""

    name: str
    area: Area


def to_upright(area: Area, orientation: int) -> Area:
    """An area of the stored photo as one of the upright photo."""
    exchanged, *reversals = _TURNS[orientation]
    return _reversed(_exchanged(area) if exchanged else area, *reversals)


def to_stored(area: Area, orientation: int) -> Area:
    """The inverse of `to_upright`."""
    exchanged, *reversals = _TURNS[orientation]
    area = _reversed(area, *reversals)
    return _exchanged(area) if exchanged else area


def stored_size(upright: Size, orientation: int) -> Size:
    return (upright[1], upright[0]) if _TURNS[orientation][0] else upright


def others_regions(packets: Sequence[Packet]) -> list[Region]:
    """The named faces that subface did not write. Of a photo's packets, the earlier count first.

    A packet's regions replace those of the later ones, unless subface has written to it: the
    program that keeps those may know nothing of this packet.
    """
    written = [region for packet in packets for region in _written(packet)]
    found: list[Region] = []
    for packet in packets:
        theirs = [region for _, region in _named(packet) if not _is_among(region, written)]
        covered = paired([one.area for one in theirs], [one.area for one in found])
        found += [region for at, region in enumerate(theirs) if at not in covered]
        if packet.get(_REGIONS) is not None and not has_written(packet):
            break
    return found


def has_written(packet: Packet) -> bool:
    """Whether anything in the packet is subface's."""
    return any(packet.texts(name) for name in (_WRITTEN_REGIONS, *_NAME_LISTS.values()))


def statements(packet: Packet) -> tuple[list[Region], list[list[str]]]:
    """All that `replace_written` can change, in a form that does not depend on the layout."""
    lists = (_WRITTEN_REGIONS, *_NAME_LISTS, *_NAME_LISTS.values())
    regions = sorted(region for _, region in _named(packet))
    return regions, [sorted(packet.texts(name)) for name in lists]


def inherit(packet: Packet, embedded: Packet) -> None:
    """Copy the photo's own regions and names, which a sidecar's lists would hide from readers."""
    for name in (_REGIONS, *_NAME_LISTS):
        packet.adopt(name, embedded)


def replace_written(packet: Packet, regions: Sequence[Region], size: Size) -> list[tuple[str, str]]:
    """Put these regions of a photo stored at this size in place of those that subface wrote.

    Where another program has named a face, its region stands. Returns each pair of our name and
    that program's that differ.
    """
    _take_back(packet)
    theirs = [region for _, region in _named(packet)]
    partners = paired([one.area for one in regions], [one.area for one in theirs])
    disputes = []
    for position, region in enumerate(regions):
        if position not in partners:
            _add_region(packet, region, size)
        elif _folded(other := theirs[partners[position]].name) != _folded(region.name):
            disputes.append((region.name, other))
            continue
        for name_list, written in _NAME_LISTS.items():
            if region.name not in packet.texts(name_list):
                packet.add_text(name_list, region.name)
                packet.add_text(written, region.name)
    return disputes


def _take_back(packet: Packet) -> None:
    written = _written(packet)
    for item, region in _named(packet):
        if _is_among(region, written):
            xmp.remove_item(item)
    if written and not xmp.items(xmp.field(packet.get(_REGIONS), "mwg-rs:RegionList")):
        packet.remove(_REGIONS)
    packet.remove(_WRITTEN_REGIONS)
    for name_list, record in _NAME_LISTS.items():
        packet.remove_texts(name_list, packet.texts(record))
        packet.remove(record)


def _add_region(packet: Packet, region: Region, size: Size) -> None:
    regions = packet.ensure(_REGIONS, "stDim", "stArea")
    # Immich ignores regions that do not say to which size they apply.
    if xmp.field(regions, "mwg-rs:AppliedToDimensions") is None:
        dimensions = xmp.add_field(regions, "mwg-rs:AppliedToDimensions")
        for name, text in (("w", size[0]), ("h", size[1]), ("unit", "pixel")):
            xmp.add_field(dimensions, f"stDim:{name}", str(text))
    region_list = xmp.field(regions, "mwg-rs:RegionList")
    if region_list is None:
        region_list = xmp.add_field(regions, "mwg-rs:RegionList")
    bag = xmp.bag(region_list)
    item = xmp.add(bag, "rdf:li")
    # digiKam stops reading at the first region without a name, such as a phone writes.
    nameless = (at for at, one in enumerate(bag) if not xmp.value(one, "mwg-rs:Name"))
    bag.insert(next(nameless), item)
    xmp.add_field(item, "mwg-rs:Name", region.name)
    xmp.add_field(item, "mwg-rs:Type", "Face")
    area = xmp.add_field(item, "mwg-rs:Area")
    x, y, width, height = region.area
    for name, number in zip("xywh", (x + width / 2, y + height / 2, width, height), strict=True):
        xmp.add_field(area, f"stArea:{name}", f"{number:.6f}")
    xmp.add_field(area, "stArea:unit", "normalized")
    packet.add_text(_WRITTEN_REGIONS, " ".join([*(f"{n:.6f}" for n in region.area), region.name]))


def _named(packet: Packet) -> list[tuple[xmp.Element, Region]]:
    """Each well-formed region of a named face, with its element."""
    regions, found = packet.get(_REGIONS), []
    dimensions = xmp.field(regions, "mwg-rs:AppliedToDimensions")
    for item in xmp.items(xmp.field(regions, "mwg-rs:RegionList")):
        name, area = xmp.value(item, "mwg-rs:Name"), xmp.field(item, "mwg-rs:Area")
        is_face = xmp.value(item, "mwg-rs:Type").lower() in ("face", "")
        numbers = _numbers(xmp.value(area, f"stArea:{one}") for one in "xywh")
        if not is_face or name.lower() in _PLACEHOLDERS or not numbers:
            continue
        x, y, width, height = numbers
        box = (x - width / 2, y - height / 2, width, height)
        sides = _numbers(xmp.value(dimensions, f"stDim:{one}") for one in "wh")
        if xmp.value(area, "stArea:unit") == "pixel" and max(numbers) > 1 and sides and all(sides):
            box = as_shares(box, (sides[0], sides[1]))
        found.append((item, Region(name, box)))
    return found


def _written(packet: Packet) -> list[Region]:
    entries = [text.split(" ", 4) for text in packet.texts(_WRITTEN_REGIONS)]
    parsed = [(entry[-1], _numbers(entry[:-1])) for entry in entries]
    return [Region(name, (n[0], n[1], n[2], n[3])) for name, n in parsed if len(n) == 4]


def _is_among(region: Region, written: Sequence[Region]) -> bool:
    """Another program may have nudged the box. Once it has changed the name, the region is its."""
    namesakes = [one.area for one in written if _folded(one.name) == _folded(region.name)]
    return bool(paired([region.area], namesakes))


def _folded(name: str) -> str:
    # digiKam turns a slash in a name into a backslash.
    return " ".join(name.replace("\\", "/").casefold().split())


def _numbers(texts: Iterable[str]) -> list[float]:
    """All of the numbers, or none if any is missing or makes no sense."""
    try:
        numbers = [float(text) for text in texts]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _exchanged(area: Area) -> Area:
    return area[1], area[0], area[3], area[2]


def _reversed(area: Area, across: bool, down: bool) -> Area:
    x, y, width, height = area
    return 1 - x - width if across else x, 1 - y - height if down else y, width, height
