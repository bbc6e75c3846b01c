"""Named faces in XMP: the Metadata Working Group's regions, Microsoft's, and keywords.

A region is given as shares of the photo as it is stored, before its orientation is applied. What
subface adds to a packet is also listed in properties of its own. A mark on the region itself would
not last, because digiKam writes all regions anew.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from subface.library.boxes import Area, as_shares, paired
from subface.library.xmp import packet as xmp
from subface.library.xmp.packet import Packet

MWG, MICROSOFT, PEOPLE = "mwg-rs:Regions", "MP:RegionInfo", "Iptc4xmpExt:PersonInImage"
_WRITTEN = "subface:WrittenRegions"
# Each list that gets people's names, and the list of those in it that subface added.
NAME_LISTS = {"dc:subject": "subface:WrittenKeywords", PEOPLE: "subface:WrittenPeople"}
# Checksums of the names that another program has copied from this sidecar into the photo.
COPIED = "subface:CopiedNames"
_REGION_LISTS = {MWG: "mwg-rs:RegionList", MICROSOFT: "MPRI:Regions"}
# The first release wrote only the area and the name.
_ENTRY = re.compile(
    r"(?:by (\S+) for (\d{1,9}) at ([1-9]\d{,8})x([1-9]\d{,8}) )?(\S+) (\S+) (\S+) (\S+) (.+)"
)


class Region(NamedTuple):
    """A name, and the corner and sides of its face as shares of the photo.

    `frame` is the size that the photo had then. Of a region that subface wrote, `edition` is one
    of its gallery's `Store.editions`, and `person` is the person's id there, or 0 for a guess.
    """

    name: str
    area: Area
    frame: tuple[float, float] | None = None
    edition: str = ""
    person: int = 0


def named(packet: Packet, kind: str = MWG) -> list[Region]:
    """The well-formed regions of named faces, whoever wrote them."""
    return [region for _, region in _elements(packet, kind)]


def written(packet: Packet) -> list[Region]:
    """The regions that subface wrote, even those that another program has since changed."""
    found = []
    for entry in filter(None, map(_ENTRY.fullmatch, packet.texts(_WRITTEN))):
        edition, person, width, height, *texts, name = entry.groups("")
        if n := _numbers(texts):
            frame = (int(width), int(height)) if edition else _frame(packet)
            found.append(Region(name, (n[0], n[1], n[2], n[3]), frame, edition, int(person or 0)))
    return found


def struck(packet: Packet) -> list[Region]:
    """Those of the `written` regions that another program has deleted or renamed."""
    present = named(packet)
    return [one for one in written(packet) if not is_among(one, present)]


def is_among(region: Region, others: Sequence[Region]) -> bool:
    """Another program may have nudged the box. Once it has changed the name, the region is its."""
    namesakes = [one.area for one in others if folded(one.name) == folded(region.name)]
    return bool(paired([region.area], namesakes))


def folded(name: str) -> str:
    """What remains of a name in all programs. digiKam turns a slash into a backslash."""
    return " ".join(xmp.legal(name).replace("\\", "/").casefold().split())


def strip_copies(packets: Iterable[Packet], sidecar: Packet) -> list[str]:
    """Take our own names out of packets into which a program has copied the sidecar.

    Otherwise they would come back as that program's after a rename. Returns the sidecar's new
    `COPIED`, by which they are still known when it has other names.
    """
    found, known = set(), set(sidecar.texts(COPIED))
    for packet in packets:
        ours = written(sidecar) + written(packet)
        for kind in _REGION_LISTS:
            for item, region in _elements(packet, kind):
                mark = xmp.checksum(f"region {folded(region.name)}")
                if mark in known or is_among(region, ours):
                    _remove(packet, kind, item)
                    found.add(mark)
        for name_list, record in NAME_LISTS.items():
            added = sidecar.texts(record) + packet.texts(record)
            for name in packet.texts(name_list):
                mark = xmp.checksum(f"{name_list} {name}")
                if mark in known or name in added:
                    packet.remove_texts(name_list, [name])
                    found.add(mark)
    return sorted(found)


def has_names_of_ours(packet: Packet) -> bool:
    return any(map(packet.texts, (_WRITTEN, *NAME_LISTS.values())))


def take_back(packet: Packet, lapsed: Sequence[Region]) -> None:
    """Remove these regions, also where digiKam has repeated them, and all of our keywords."""
    for kind in _REGION_LISTS:
        for item, region in _elements(packet, kind):
            if is_among(region, lapsed):
                _remove(packet, kind, item)
    packet.remove(_WRITTEN)
    for name_list, record in NAME_LISTS.items():
        packet.remove_texts(name_list, packet.texts(record))
        packet.remove(record)


def add_region(packet: Packet, region: Region) -> None:
    """Add an MWG region."""
    regions = packet.ensure(MWG, "stDim", "stArea")
    # Immich ignores regions that do not say to which size they apply.
    if region.frame and xmp.field(regions, "mwg-rs:AppliedToDimensions") is None:
        dimensions = xmp.add_field(regions, "mwg-rs:AppliedToDimensions")
        for name, side in zip("wh", region.frame, strict=True):
            xmp.add_field(dimensions, f"stDim:{name}", f"{side:.0f}")
        xmp.add_field(dimensions, "stDim:unit", "pixel")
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
    x, y, width, height = (round(number, 6) for number in region.area)  # as in its `entry`
    for name, number in zip("xywh", (x + width / 2, y + height / 2, width, height), strict=True):
        xmp.add_field(area, f"stArea:{name}", f"{number:.6f}")
    xmp.add_field(area, "stArea:unit", "normalized")


def list_written(packet: Packet, region: Region) -> None:
    packet.add_text(_WRITTEN, entry(region))


def entry(region: Region) -> str:
    """The line by which a sidecar says that subface wrote this region."""
    name, area, frame, edition, person = region
    author = ""
    if edition and frame:
        author = f"by {edition} for {person} at {frame[0]:.0f}x{frame[1]:.0f} "
    return author + " ".join([*(f"{number:.6f}" for number in area), xmp.legal(name)])


def add_keyword(packet: Packet, name: str) -> None:
    for name_list, record in NAME_LISTS.items():
        if xmp.legal(name) not in packet.texts(name_list):
            packet.add_text(name_list, name)
            packet.add_text(record, name)


def _remove(packet: Packet, kind: str, item: xmp.Element) -> None:
    if len(xmp.remove_item(item)) == 0:
        packet.remove(kind)


def _elements(packet: Packet, kind: str) -> list[tuple[xmp.Element, Region]]:
    found, frame = [], _frame(packet) if kind == MWG else None
    for item in xmp.items(xmp.field(packet.get(kind), _REGION_LISTS[kind])):
        name, area = _mwg(item, frame) if kind == MWG else _microsoft(item)
        if name and area and min(area[2:]) > 0:
            found.append((item, Region(name, area, frame)))
    return found


def _mwg(item: xmp.Element, frame: tuple[float, float] | None) -> tuple[str, Area | None]:
    area = xmp.field(item, "mwg-rs:Area")
    numbers = _numbers(xmp.value(area, f"stArea:{one}") for one in "xywh")
    if not numbers or xmp.value(item, "mwg-rs:Type").lower() not in ("face", ""):
        return "", None
    x, y, width, height = numbers
    box = (x - width / 2, y - height / 2, width, height)
    if frame and xmp.value(area, "stArea:unit") == "pixel" and max(numbers) > 1:
        box = as_shares(box, frame)
    return xmp.value(item, "mwg-rs:Name"), box


def _microsoft(item: xmp.Element) -> tuple[str, Area | None]:
    n = _numbers(xmp.value(item, "MPReg:Rectangle").split(","))
    area = (n[0], n[1], n[2], n[3]) if len(n) == 4 else None
    return xmp.value(item, "MPReg:PersonDisplayName"), area


def boxless(packet: Packet) -> list[str]:
    """The people who are listed with no box, by any program but subface."""
    items = xmp.items(xmp.field(packet.get(MICROSOFT), _REGION_LISTS[MICROSOFT]))
    names = [name for name, area in map(_microsoft, items) if name and not area]
    ours = packet.texts(NAME_LISTS[PEOPLE])
    return names + [name for name in packet.texts(PEOPLE) if name not in ours]


def _frame(packet: Packet) -> tuple[float, float] | None:
    dimensions = xmp.field(packet.get(MWG), "mwg-rs:AppliedToDimensions")
    sides = _numbers(xmp.value(dimensions, f"stDim:{one}") for one in "wh")
    return (sides[0], sides[1]) if sides and min(sides) >= 1 else None


def _numbers(texts: Iterable[str]) -> list[float]:
    """All of the numbers, or none if any is missing or makes no sense."""
    try:
        numbers = [float(text) for text in texts]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
