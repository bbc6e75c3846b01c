"""The files beside a photo that may name its people, and those of them that are not XMP."""
# ruff: noqa: PTH116, PTH118, PTH119 - a `Path` for each of many photos costs too much

import json
import os
import re
from collections import defaultdict
from functools import lru_cache

from subface.errors import DataFileError
from subface.library.xmp import sidecars
from subface.library.xmp.regions import Region

_SUFFIXES = (".xmp", ".json", ".ini")
_PICASA = (".picasa.ini", "Picasa.ini", "picasa.ini")
# Takeout cuts the names of its JSON files to this length, before a repeat's number and ".json".
_TAKEOUT_STEM = 46
_TAKEOUT_PHOTO = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)?", re.DOTALL)
_PICASA_FACE = re.compile(r"rect64\(([0-9a-f]{1,16})\),(\w+)", re.IGNORECASE)


class Companions:
    """Finds each photo's companions with one listing of its folder, for the length of one scan."""

    def __init__(self) -> None:
        self._listings: dict[str, set[str]] = {}

    def of(self, photo: str) -> list[str]:
        """The paths of those that are there, the one that counts most first."""
        folder, name = os.path.split(photo)
        if folder not in self._listings:
            self._listings[folder] = _listing(folder)
        if not (present := self._listings[folder]):
            return []
        names = [sidecars.own_path(name), sidecars.shared_path(name), *_PICASA, *_takeout(name)]
        return [os.path.join(folder, one) for one in dict.fromkeys(names) if one in present]


def takeout_people(path: str) -> list[str]:
    """The names in Google Takeout's description of a photo. Another program's JSON has none."""
    data = sidecars.read_bytes(path)
    if b'"people"' not in data:
        return []
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DataFileError(f"{path}: its JSON is damaged ({error}). Export it again.") from None
    people = content.get("people") if isinstance(content, dict) else None
    entries = [one for one in people if isinstance(one, dict)] if isinstance(people, list) else []
    return [one["name"] for one in entries if isinstance(one.get("name"), str)]


def picasa_regions(path: str, photo: str) -> list[Region]:
    """A photo's named faces in its folder's `.picasa.ini`."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    sections = _picasa_sections(path, status.st_mtime_ns, status.st_size)
    contacts, found = sections.get("contacts2", {}), []
    faces = sections.get(os.path.basename(photo).lower(), {}).get("faces", "")
    for digits, contact in _PICASA_FACE.findall(faces):
        # Four shares of 16 bits each, without leading zeros.
        left, top, right, bottom = (
            (int(digits, 16) >> n & 0xFFFF) / 0xFFFF for n in (48, 32, 16, 0)
        )
        name = contacts.get(contact.lower(), "").split(";")[0]
        if name and right > left and bottom > top:
            found.append(Region(name, (left, top, right - left, bottom - top)))
    return found


@lru_cache(maxsize=4)
def _picasa_sections(path: str, *_version: int) -> dict[str, dict[str, str]]:
    """`configparser` would refuse a whole file for one of the stray lines that Picasa leaves."""
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    section = ""
    for line in sidecars.read_bytes(path).decode("utf-8-sig", "replace").splitlines():
        if line.startswith("[") and line.rstrip().endswith("]"):
            section = line.rstrip()[1:-1].lower()
        elif "=" in line:
            key, text = line.split("=", 1)
            sections[section][key.strip().lower()] = text
    return sections


def _listing(folder: str) -> set[str]:
    try:
        return {name for name in os.listdir(folder) if name.endswith(_SUFFIXES)}  # noqa: PTH208
    except OSError:
        return set()


def _takeout(name: str) -> list[str]:
    """The names that Takeout has used. It describes `a(1).jpg` in `a.jpg(1).json`."""
    match = _TAKEOUT_PHOTO.fullmatch(name)
    stem, number, suffix = match.groups("") if match else (name, "", "")
    return [
        f"{(photo + middle)[:_TAKEOUT_STEM]}{repeat}.json"
        for photo, repeat in ((name, ""), (stem + suffix, number))
        for middle in (".supplemental-metadata", "")
    ] + [f"{name}.supplemental-metadata.json", f"{name}.json"]
