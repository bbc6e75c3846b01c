"""CSV lists of photos and names, as people type them and spreadsheets save them."""

import csv
import io
import os
import re
from pathlib import Path
from unicodedata import normalize

from subface.errors import InputError
from subface.files.names import clean_name
from subface.files.photos import is_photo_file

MAX_LIST_BYTES = 256 << 20

_PATH_WORDS = {"path", "file", "filename", "filepath", "photo", "image", "picture", "source"}
_NAME_WORDS = {"name", "person", "label", "subject", "identity", "class", "who"}
_Row = tuple[int, list[str]]


def read_photo_list(path: Path) -> list[tuple[str, Path]]:
    """Each row's (name, photo). Relative paths start from the list's own folder."""
    rows = _rows(_text(path), path)
    start, photo_column, name_column = _layout(rows, path)
    header = rows[start - 1][1] if start else None
    photos = []
    for line, cells in rows[start:]:
        photo, name = (cells[i] if i < len(cells) else "" for i in (photo_column, name_column))
        if cells == header or not (photo or name):
            continue
        if not (photo and name):
            raise InputError(
                f"{path}, line {line}: {photo or name!r} has no {'name' if photo else 'path'} "
                "beside it. Complete the row or delete it."
            )
        if "\n" in photo + name:
            raise InputError(
                f"{path}, line {line}: a cell runs over several lines. Check its quotes."
            )
        if any(cells[max(len(header or ()), photo_column + 1, name_column + 1) :]):
            raise InputError(
                f"{path}, line {line}: more cells than columns. Quote cells that hold a separator."
            )
        try:
            photos.append((clean_name(name), _locate(photo, path)))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return photos


def _text(path: Path) -> str:
    if is_photo_file(path):
        raise InputError(f"{path} is one photo. Give its person's `name`, or give a folder.")
    if path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path}: larger than the limit of 256 MiB a list. Split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path}: not UTF-8 text. Save the list as "CSV UTF-8".') from None


def _rows(text: str, path: Path) -> list[_Row]:
    """Rows that hold something, by the separator that splits the most of them."""

    def split(separator: str) -> list[_Row]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        stripped = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        return [row for row in stripped if any(row[1])]

    try:
        return max(map(split, "\t;,|"), key=lambda rows: sum(len(row[1]) > 1 for row in rows))
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV list ({error}). Check its quotes.") from None


def _layout(rows: list[_Row], path: Path) -> tuple[int, int, int]:
    """The first row of data, the column of paths and the column of names."""
    for index, (_, cells) in enumerate(rows):
        files = [i for i, cell in enumerate(cells) if cell and _is_file(cell, path)]
        if not files:
            if columns := _header_columns(cells, path):
                return index + 1, *columns
            continue
        others = [i for i, cell in enumerate(cells) if cell and i != files[0]]
        if len(others) == 1:
            # Rows above that look like data name missing photos, which must be reported.
            start = index
            while start and _looks_like_path(rows[start - 1][1], files[0]):
                start -= 1
            return start, files[0], others[0]
        break
    raise InputError(
        f"{path}: cannot tell the photos from the names. Head two columns 'path' and 'name', "
        "with paths that start from the list's folder."
    )


def _looks_like_path(cells: list[str], column: int) -> bool:
    return len(cells) > max(column, 1) and bool(re.search(r"[/\\]|\.\w{3,4}$", cells[column]))


def _header_columns(cells: list[str], path: Path) -> tuple[int, int] | None:
    words = [set(re.findall("[a-z]+", cell.lower())) for cell in cells]
    exact = [cell.lower() for cell in cells]
    photos = [i for i, found in enumerate(words) if found & _PATH_WORDS and "." not in cells[i]]
    names = [i for i, found in enumerate(words) if found & _NAME_WORDS and i not in photos]
    if not photos or not names:
        return None
    photos = [i for i in photos if exact[i] == "path"] or photos
    names = [i for i in names if exact[i] == "name"] or names
    if len(photos) > 1 or len(names) > 1:
        rivals = " and ".join(repr(cells[i]) for i in (photos if len(photos) > 1 else names))
        raise InputError(
            f"{path}: the columns {rivals} could each be meant. Head one column 'path' and one "
            "'name'."
        )
    return photos[0], names[0]


def _locate(cell: str, listing: Path) -> Path:
    """The path as typed, or as Windows separates it, or as macOS spells its accents."""
    slashed = cell.replace("\\", "/")
    spellings = (cell, slashed, normalize("NFC", slashed), normalize("NFD", slashed))
    paths = (listing.parent / spelling for spelling in spellings)
    return next(filter(os.path.lexists, paths), listing.parent / cell)


def _is_file(cell: str, listing: Path) -> bool:
    return os.path.isfile(_locate(cell, listing))  # noqa: PTH113 - never raises
