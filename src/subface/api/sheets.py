"""Contact sheets that show groups of faces."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from subface.drawing.contact_sheet import Section, Tile, contact_sheet
from subface.errors import InputError, NotIndexedError
from subface.files.outputs import OutputFolder
from subface.library import locations
from subface.library.results import Group, IndexedFace

Item = TypeVar("Item")

TILE = (96, 96)
_COLUMNS = 12
_ROWS_A_GROUP, _ROWS_A_SHEET = 2, 48


def shown(faces: Sequence[Item]) -> list[Item]:
    """As many of a group's faces as a sheet has room for, from first to last."""
    places = np.linspace(0, len(faces) - 1, _ROWS_A_GROUP * _COLUMNS).astype(int)
    return [faces[place] for place in np.unique(places)]


class Browser(Protocol):
    """What the sheets need of a `Library`."""

    def faces(self, *, group: int) -> list[IndexedFace]: ...

    def thumbnail(self, face: int) -> bytes: ...

    def path(self, photo: int) -> Path: ...


def write_index_sheets(
    output: str | os.PathLike[str], scanned: list[str], groups: Sequence[Group], library: Browser
) -> None:
    """Sheets of the groups that wait for a name, in a folder outside those that are `scanned`."""
    if locations.is_within(locations.absolute(output), scanned):
        raise InputError(
            f"{output} lies in a scanned folder, so the faces on the sheets would be indexed too. "
            "Name another output folder."
        )

    def file_name(photo: int) -> str:
        try:
            return library.path(photo).name
        except NotIndexedError:  # its file was replaced during a scan that has not finished
            return ""

    def tiles(group: int) -> list[Tile]:
        faces = shown(library.faces(group=group))
        return [Tile(library.thumbnail(face.id), detail=file_name(face.photo)) for face in faces]

    sections = ((f"Group {one.group}", one.faces, tiles(one.group)) for one in groups)
    photos = [Path(path) for one in groups for path in one.photos]
    write_sheets(OutputFolder(output), sections, photos)


def write_sheets(
    folder: OutputFolder, groups: Iterable[tuple[str, int, list[Tile]]], photos: Sequence[Path]
) -> tuple[Path, ...]:
    """A section for each (name, faces, tiles), then the faces that are alone, on enough sheets.

    The sheets are as private as the `photos`.
    """
    sections, alone = [], []
    for name, faces, tiles in groups:
        if faces == 1:
            alone += [Tile(tile.picture, name, tile.detail) for tile in tiles]
        else:
            more = f", {len(tiles)} shown" if len(tiles) < faces else ""
            sections.append(Section(f"{name}: {faces:,} faces{more}", tiles))
    each = _ROWS_A_SHEET * _COLUMNS
    sections += [Section("Seen once", alone[at : at + each]) for at in range(0, len(alone), each)]
    pages: list[list[Section]] = []
    room = 0
    for section in sections:
        rows = -(-len(section.tiles) // _COLUMNS)
        if rows > room:
            pages.append([])
            room = _ROWS_A_SHEET
        pages[-1].append(section)
        room -= rows
    longest = max((len(section.tiles) for section in sections), default=0)
    columns = min(_COLUMNS, max(4, longest))
    return tuple(
        folder.write(
            contact_sheet(page, columns=columns, tile_size=TILE),
            folder.path / (f"groups-{number}.png" if len(pages) > 1 else "groups.png"),
            shows=photos,
        )
        for number, page in enumerate(pages, 1)
    )
