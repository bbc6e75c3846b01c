"""Contact sheets that show groups of faces."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from subface.drawing.contact_sheet import Section, Tile, contact_sheet
from subface.files.outputs import OutputFolder
from subface.storage.store import Store
from subface.storage.views import Page

_TILE = (96, 96)
_COLUMNS = 12
_ROWS_A_GROUP, _ROWS_A_SHEET = 2, 48


def write_sheets(
    store: Store, folder: OutputFolder, name: Callable[[int], str]
) -> tuple[Path, ...]:
    """Draw the groups that wait for a name, on enough sheets that are as private as the photos."""
    with store.reading():
        paths = store.files.paths({photo for _, photo in store.views.waiting()})
        sections = _sections(store, paths, name)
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
    photos = [Path(path) for copies in paths.values() for path in copies]
    return tuple(
        folder.write(
            contact_sheet(page, columns=columns, tile_size=_TILE),
            folder.path / (f"groups-{number}.png" if len(pages) > 1 else "groups.png"),
            shows=photos,
        )
        for number, page in enumerate(pages, 1)
    )


def _sections(
    store: Store, paths: dict[int, list[str]], name: Callable[[int], str]
) -> list[Section]:
    """One for each group, with as many faces as it has room for; then the faces that are alone."""
    sections, alone = [], []
    for group, count in store.views.groups(Page()):
        faces = store.views.faces("group", group, Page())
        shown = np.unique(np.linspace(0, count - 1, _ROWS_A_GROUP * _COLUMNS).astype(int))
        tiles = [
            Tile(
                store.faces.jpeg(faces[place].id) or b"",
                name(group) if count == 1 else "",
                # A file that was replaced during an unfinished scan has no path.
                Path(paths.get(faces[place].photo, [""])[0]).name,
            )
            for place in shown
        ]
        if count == 1:
            alone += tiles
        else:
            more = f", {len(tiles)} shown" if len(tiles) < count else ""
            sections.append(Section(f"{name(group)}: {count:,} faces{more}", tiles))
    each = _ROWS_A_SHEET * _COLUMNS
    sections += [Section("Seen once", alone[at : at + each]) for at in range(0, len(alone), each)]
    return sections
