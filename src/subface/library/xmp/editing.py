"""Bringing one sidecar up to date: our names in it, and what it repeats from its photo."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from subface.errors import DataFileError
from subface.library.boxes import paired
from subface.library.xmp import mirror, regions, sidecars
from subface.library.xmp.embedded import Embedded, read_embedded
from subface.library.xmp.orientation import to_stored, to_upright
from subface.library.xmp.packet import Packet
from subface.library.xmp.regions import Region

# Set if subface made the sidecar. One that another program made already hides what it lacks.
_CREATED = "subface:Created"
# What gets our names. If a sidecar lacks one of these, Immich reads the photo's.
_LISTS = (regions.MWG, *regions.NAME_LISTS)


@dataclass
class Edit:
    """Whether a sidecar is to change, its new content or None to delete it, and what to report."""

    changed: bool = False
    data: bytes | None = None
    remarks: list[str] = field(default_factory=list)


def edit(
    photo: str, editions: Container[str], faces: Sequence[Region], stands: Callable[[Region], bool]
) -> Edit:
    """Plan a sidecar that names these faces of the upright photo. No file is written.

    A region that subface wrote earlier, in none of the gallery's `editions`, stays if it `stands`.
    """
    sidecar = sidecars.read(sidecars.own_path(photo))
    if not faces and (
        sidecar is None or not (_is_marked(sidecar) or sidecar.is_as_subface_left_it())
    ):
        return Edit()
    inside, shared = read_embedded(photo), _read_shared(photo)
    remarks, turn = inside.remarks, inside.orientation
    ours = [one._replace(area=to_stored(one.area, turn), frame=inside.size) for one in faces]
    if sidecar is None:
        sidecar, before = Packet(), {}
        sidecar.put(_CREATED, ["True"], "")
    else:
        before = sidecar.digests()
    is_raws = shared is not None and sidecars.is_another_files(shared, photo, shared=True)
    earlier, struck = regions.written(sidecar), regions.struck(sidecar)
    foreign = (one for one in earlier if one.edition not in editions)
    standing = [one for one in foreign if stands(one._replace(area=to_upright(one.area, turn)))]
    wanted = _merge(sidecar, ours, standing, editions, remarks)
    entries = set(map(regions.entry, wanted))
    if sidecar.texts(mirror.CHECKSUMS) or not before:
        theirs = mirror.changed_by_others(sidecar)
    else:
        theirs = _adopt(sidecar, photo, inside, shared)
    held = _names_by_place(inside.xmp, shared)
    sources = [inside.xmp] if shared is None or is_raws else [inside.xmp, shared]
    copies = regions.strip_copies(sources, sidecar)
    regions.take_back(sidecar, [one for one in earlier if regions.entry(one) not in entries])
    theirs = _refresh(sidecar, mirror.mirror_of(inside, *sources[1:]), theirs, bool(entries))
    remarks += _add(sidecar, wanted, earlier, struck)
    sidecar.put(regions.COPIED, copies)
    gone = {one.name for one in earlier} - {one.name for one in regions.written(sidecar)}
    return _finish(sidecar, before, theirs, remarks + _report_leftovers(gone, sidecar, held))


def withdraw(path: str, stands: Callable[[Region], bool]) -> Edit:
    """Plan to take names out of a sidecar whose photo cannot be looked at."""
    sidecar = sidecars.read(path)
    earlier = [] if sidecar is None else regions.written(sidecar)
    kept = list(filter(stands, earlier))
    if sidecar is None or len(kept) == len(earlier):
        return Edit()
    before, struck = sidecar.digests(), regions.struck(sidecar)
    theirs = mirror.changed_by_others(sidecar)
    regions.take_back(sidecar, [one for one in earlier if one not in kept])
    _add(sidecar, kept, earlier, struck)
    gone = {one.name for one in earlier} - {one.name for one in kept}
    remarks = _report_leftovers(gone, sidecar, {})
    if not sidecar.texts(mirror.CHECKSUMS):  # it is repaired when its photo is back
        return Edit(True, bytes(sidecar) if sidecar.names() else None, remarks)
    return _finish(sidecar, before, theirs, remarks)


def _merge(
    sidecar: Packet,
    ours: Sequence[Region],
    standing: Sequence[Region],
    editions: Container[str],
    remarks: list[str],
) -> list[Region]:
    """The regions to write: ours, and those of other galleries that are `standing`."""
    earlier, struck, merged = regions.written(sidecar), regions.struck(sidecar), list(ours)
    covered = paired([one.area for one in earlier], [one.area for one in ours])
    for at, place in covered.items():
        old, new = earlier[at], ours[place]
        is_same_name = regions.folded(old.name) == regions.folded(new.name)
        if old.edition in editions:
            # A new edition is no reason to write, and `scan` must see what was corrected.
            is_same = regions.entry(old._replace(edition=new.edition)) == regions.entry(new)
            if is_same or (old in struck and (is_same_name or old.person == new.person != 0)):
                merged[place] = old
        elif old.edition and old in standing and old not in struck:
            merged[place] = old
            if not is_same_name:
                remarks.append(
                    f"{new.name} was left out, because another gallery, or a later state of this "
                    f"one, has named that face {old.name}. Scan the photo."
                )
    return [one for at, one in enumerate(earlier) if at not in covered and one in standing] + merged


def _is_marked(sidecar: Packet) -> bool:
    return any(name.startswith("subface:") for name in sidecar.names())


def _read_shared(photo: str) -> Packet | None:
    path = sidecars.shared_path(photo)
    try:
        return None if path == sidecars.own_path(photo) else sidecars.read(path)
    except DataFileError:
        if sidecars.is_another_files(Packet(), photo, shared=True):
            return None
        raise


def _adopt(sidecar: Packet, photo: str, inside: Embedded, shared: Packet | None) -> set[str]:
    """Which properties of a sidecar with no checksums are another program's.

    It may be wholly that program's. Or an earlier release of subface has made it as a copy of the
    photo's XMP or of `PHOTO.xmp`, and then what still equals its source is ours to repair.
    """
    untouched, marked = sidecar.is_as_subface_left_it(), _is_marked(sidecar)
    bare = Packet(bytes(sidecar))
    regions.take_back(bare, regions.written(bare))
    present, original = mirror.content(bare), mirror.content(inside.xmp)
    sources = [*original.items(), *(mirror.content(shared).items() if shared else ())]
    theirs = {name for name, _ in present.items() - sources}
    # digiKam's and darktable's sidecars are complete, so what they lack was deleted.
    is_complete = "Exiv2" in sidecar.toolkit
    is_copy = any(one.toolkit == sidecar.toolkit for one in (inside.xmp, shared) if one)
    is_ours = (marked and is_copy) if is_complete else (marked or (untouched and not theirs))
    if untouched and marked and sidecars.is_another_files(sidecar, photo, shared=False):
        theirs = set()
    elif not is_ours:
        return {*present, *(_LISTS if is_complete else ())}
    elif untouched and shared is None and _was_edited_later(photo, sidecar, inside.xmp):
        theirs -= original.keys()
    sidecar.put(_CREATED, ["True"], "")
    return theirs


def _was_edited_later(photo: str, sidecar: Packet, embedded: Packet) -> bool:
    """Whether the photo is the newer, and the sidecar shows no sign of a program of its own."""
    writers = ("Exiv2", "ExifTool")
    if sidecar.toolkit != embedded.toolkit and any(one in sidecar.toolkit for one in writers):
        return False
    with suppress(OSError):
        return Path(photo).stat().st_mtime_ns > Path(sidecars.own_path(photo)).stat().st_mtime_ns
    return False


def _refresh(sidecar: Packet, wanted: Packet, theirs: set[str], has_names: bool) -> set[str]:
    if sidecar.text(_CREATED):
        return mirror.refresh(sidecar, wanted, theirs)
    lists = Packet()
    for name in _LISTS if has_names else ():
        lists.copy(name, wanted)
    mirror.refresh(sidecar, lists, theirs)
    return theirs


def _add(
    sidecar: Packet, wanted: Sequence[Region], earlier: Sequence[Region], struck: Sequence[Region]
) -> list[str]:
    """Write the regions, but where another program has named the face or taken our name away."""
    present, remarks = regions.named(sidecar), []
    others = [one for one in present if not regions.is_among(one, earlier)]
    partners = paired([one.area for one in wanted], [one.area for one in others])
    for at, region in enumerate(wanted):
        other = others[partners[at]].name if at in partners else None
        is_struck = regions.is_among(region, struck)
        agreed = other is not None and regions.folded(other) == regions.folded(region.name)
        if not agreed and (other or is_struck):
            cause = f"has named that face {other}" if other else "has removed that name"
            remarks.append(f"{region.name} was left out, because another program {cause}.")
        else:
            regions.add_keyword(sidecar, region.name)
            if not regions.is_among(region, present):
                regions.add_region(sidecar, region)
        # A struck region stays listed, so that `scan` can learn of the correction.
        if not agreed and (is_struck or not other):
            regions.list_written(sidecar, region)
    return remarks


def _finish(sidecar: Packet, before: dict[str, str], theirs: set[str], remarks: list[str]) -> Edit:
    """With none of our names, a sidecar that is all ours goes, and another loses our marks."""
    mirror.record(sidecar, theirs)
    if not regions.has_names_of_ours(sidecar):
        if not sidecar.text(_CREATED):
            sidecar.remove(mirror.CHECKSUMS)
        elif not theirs and not sidecar.texts(regions.COPIED):
            return Edit(bool(before), None, remarks)
    return Edit(sidecar.digests() != before, bytes(sidecar), remarks)


def _names_by_place(embedded: Packet, shared: Packet | None) -> dict[str, set[str]]:
    places = {"the photo itself": embedded, "its other sidecar": shared}
    return {
        place: _possible_names(packet) for place, packet in places.items() if packet is not None
    }


def _possible_names(packet: Packet) -> set[str]:
    """Every text that could be a name, also as the last part of a keyword such as People/Ada."""
    texts = {regions.folded(text) for text in packet.short_texts()}
    return texts | {text.replace("|", "/").rpartition("/")[2] for text in texts}


def _report_leftovers(names: set[str], sidecar: Packet, held: dict[str, set[str]]) -> list[str]:
    places = (
        {"another program's part of the sidecar": _possible_names(sidecar), **held} if names else {}
    )
    return [
        f"The name {name} is still in {place}. Remove it with the program that put it there."
        for name in sorted(names)
        for place, texts in places.items()
        if regions.folded(name) in texts
    ]
