"""CSV lists of photos and names, as people type them and spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from subface.errors import InputError
from subface.files.columns import NameColumns, chosen_columns, heads_photos, name_columns
from subface.files.names import clean_name, name_key
from subface.files.photos import is_photo_file

MAX_LIST_BYTES = 256 << 20
# The header and a photo that exists are looked for this far down, at a system call for each cell.
_ROWS_SEARCHED = 1000

# A line's number and its cells.
_Row = tuple[int, list[str]]


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo's path and the person in it.

    `detail` is what was left out of the name but might tell two people apart: a file's name with
    its number, or further cells of a row. `is_code` says that it probably does, as in `STU001`.
    """

    name: str
    path: Path
    detail: str = ""
    is_code: bool = False


def read_photo_list(path: Path, name_column: Sequence[str | int] = ()) -> list[LabelledPhoto]:
    """Each row's photo and person. Relative paths start from the list's own folder."""
    rows = read_rows(path)
    if not rows:
        raise InputError(f"{path}: the list is empty. Head two columns 'path' and 'name'.")
    try:
        header, rows, photo = _table(rows, path)
        columns = _columns(header, rows, photo, name_column)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    width = max(len(header), photo + 1, max(columns.parts) + 1)
    if name_column and not header:
        width = max(width, len(rows[0][1]))
    photos = []
    for line, cells in rows:
        cells += [""] * (width - len(cells))
        try:
            named = any(_says_something(cells[i]) for i in columns.parts)
            if (cells[photo] or named) and cells != header:
                if any(cells[width:]):
                    raise InputError("more cells than columns. Quote cells that hold a separator.")
                photos.append(_labelled(cells, photo, columns, path))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return photos


def _labelled(cells: list[str], column: int, columns: NameColumns, listing: Path) -> LabelledPhoto:
    photo, parts = cells[column], [cells[i] for i in columns.parts if _says_something(cells[i])]
    if not (photo and parts):
        raise InputError(
            f"{photo or parts[0]!r} has no {'name' if photo else 'path'} beside it. "
            "Complete the row or delete it."
        )
    if "\n" in photo + "".join(parts):
        raise InputError("a cell runs over several lines. Check its quotes.")
    # With the family name left empty, each row of a John may be another John.
    is_half = len(parts) == 1 < len(columns.parts)
    detail = photo if is_half else ", ".join(cells[i] for i in columns.telling if cells[i])
    # "Name" may hold the whole of it, although "Surname" stands beside it.
    words = [set(re.split("[ ,]+", name_key(part))) for part in parts]
    parts = [
        part for part, own in zip(parts, words, strict=True) if not any(own < w for w in words)
    ]
    return LabelledPhoto(clean_name(" ".join(parts)), locate(photo, listing), detail)


def _says_something(cell: str) -> bool:
    """False for what people and spreadsheets put in place of a name that they do not have."""
    return not re.fullmatch(r"[-?.\s]*|#?n/a|#(ref!|value!|name\?)", cell, re.IGNORECASE)


def read_rows(path: Path) -> list[_Row]:
    """The line number and the cells of each row that holds something."""
    return _rows(_text(path), path)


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


def _table(rows: list[_Row], listing: Path) -> tuple[list[str], list[_Row], int]:
    """The header, which may be empty; the rows below it; and the column of the photos."""
    top = [cells for _, cells in rows[:_ROWS_SEARCHED]]
    for index, cells in enumerate(top):
        if files := [i for i, cell in enumerate(cells) if cell and _is_file(cell, listing)]:
            start, header = _header_above(top[:index], files[0])
            return header, rows[start:], _photo_column(files, header)
    # No photo is there, which is worth reporting row by row.
    for index, cells in enumerate(top):
        headed = [i for i, cell in enumerate(cells) if heads_photos(cell)]
        if headed and sum(map(bool, cells)) > 1:
            return cells, rows[index + 1 :], _photo_column(headed, cells)
    raise InputError(
        "cannot tell the photos from the names. Head two columns 'path' and 'name', "
        "with paths that start from the list's folder."
    )


def _header_above(rows: list[list[str]], column: int) -> tuple[int, list[str]]:
    """Where the data starts, and its header, given the rows above the first photo that exists."""
    cell = {at: cells[column] for at, cells in enumerate(rows) if len(cells) > column}
    # A title has one cell, and a row with a path names a missing photo, which must be reported.
    wide = [at for at in cell if sum(map(bool, rows[at])) > 1]
    paths = [at for at in wide if re.search(r"[/\\]|\.\w{3,4}$", cell[at])]
    others = [at for at in wide if at not in paths and cell[at]]
    if headers := [at for at in wide if heads_photos(cell[at])] or others:
        return headers[-1] + 1, rows[headers[-1]]
    return min(paths, default=len(rows)), []


def _photo_column(columns: list[int], header: list[str]) -> int:
    headed = [i for i in columns if i < len(header) and heads_photos(header[i])]
    best = [i for i in headed if header[i].lower() == "path"] or headed or columns
    if len(best) > 1:
        rivals = " and ".join(str(i + 1) for i in best)
        raise InputError(f"the columns {rivals} could each be meant. Head one column 'path'.")
    return best[0]


def _columns(
    header: list[str], rows: list[_Row], photo: int, wanted: Sequence[str | int]
) -> NameColumns:
    # With no header the first row sets the layout, and one that strays from it is reported.
    first = header or rows[0][1]
    header = header or [""] * len(first)
    if wanted:
        return chosen_columns(wanted, header, photo)
    return name_columns(header, photo, [i for i, cell in enumerate(first) if cell and i != photo])


def locate(cell: str, listing: Path) -> Path:
    """The path as typed, or as Windows separates it, or as macOS spells its accents."""
    slashed = cell.replace("\\", "/")
    spellings = (cell, slashed, normalize("NFC", slashed), normalize("NFD", slashed))
    paths = (listing.parent / spelling for spelling in spellings)
    return next(filter(os.path.lexists, paths), listing.parent / cell)


def _is_file(cell: str, listing: Path) -> bool:
    return os.path.isfile(locate(cell, listing))  # noqa: PTH113 - never raises
