"""Lists of pairs of photos in folds: a CSV file, or LFW's `pairs.txt`."""

import glob
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from subface.errors import InputError
from subface.evaluation.arrays import Array
from subface.evaluation.dataset import DataSet
from subface.faces.method import Rows
from subface.files.photo_list import locate, read_rows

_COLUMNS = ("fold", "first", "second", "same")
_TRUTH = dict.fromkeys(("1", "true", "yes", "same"), True) | dict.fromkeys(
    ("0", "-1", "false", "no", "different"), False
)
# A line's number and cells.
_Line = tuple[int, list[str]]
# The fold, the two photos and whether they show one person.
_Pair = tuple[str, Path, Path, bool]


@dataclass(frozen=True)
class PairList:
    """The images (m, 2) of each pair, whether they show one person, and its fold."""

    images: Rows
    same: NDArray[np.bool_]
    folds: Rows
    fold_names: list[str]


def read_pairs(folder: Path, listing: Path) -> tuple[DataSet, PairList]:
    """The photos that the list names, with paths that start from `folder`, and the pairs."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. With `pairs`, give the folder of the photos.")
    if not listing.is_file():
        raise InputError(f"{listing}: no such file. Check the path.")
    lines = read_rows(listing)
    is_lfw = bool(lines) and all(word.isdecimal() for word in _words(lines[0]))
    pairs = (_lfw_pairs if is_lfw else _csv_pairs)(lines, folder, listing)
    folds = {name: row for row, name in enumerate(dict.fromkeys(pair[0] for pair in pairs))}
    if len(folds) < 2:
        raise InputError(
            f"{listing} has fewer than two folds, and each fold's threshold is set on the others. "
            "Divide the pairs into folds that share no person."
        )
    paths = sorted({path for pair in pairs for path in pair[1:3]})
    index = {path: row for row, path in enumerate(paths)}
    found = PairList(
        np.array([(index[first], index[second]) for _, first, second, _ in pairs]),
        np.array([pair[3] for pair in pairs]),
        np.array([folds[pair[0]] for pair in pairs]),
        list(folds),
    )
    for row, name in enumerate(folds):
        if len(set(found.same[found.folds == row])) < 2:
            raise InputError(
                f"{listing}: fold {name} needs pairs of one person and pairs of two. Add some."
            )
    return DataSet.of_photos(folder, paths, _labels(paths, found)), found


def _csv_pairs(lines: list[_Line], folder: Path, listing: Path) -> list[_Pair]:
    header = [cell.lower() for cell in lines[0][1]] if lines else []
    if not set(_COLUMNS) <= set(header):
        raise InputError(
            f"{listing}: cannot tell its columns. Head them {', '.join(_COLUMNS)}, "
            "or give a list in the form of LFW's pairs.txt."
        )
    place = cache(lambda cell: locate(cell, folder / listing.name))
    columns, pairs = [header.index(name) for name in _COLUMNS], []
    for number, cells in lines[1:]:
        fold, first, second, same = (cells[i] if i < len(cells) else "" for i in columns)
        if not (fold and first and second and same.lower() in _TRUTH):
            raise InputError(
                f"{listing}, line {number}: a pair needs a fold, two paths, and 1 or 0 for same. "
                "Complete the row or delete it."
            )
        pairs.append((fold, place(first), place(second), _TRUTH[same.lower()]))
    return pairs


def _lfw_pairs(lines: list[_Line], folder: Path, listing: Path) -> list[_Pair]:
    """The first line counts the folds, and the pairs of each kind in a fold."""
    counts = [int(word) for word in _words(lines[0])]
    folds, each = counts if len(counts) == 2 else (1, counts[0])
    if len(lines) - 1 != 2 * each * folds:
        raise InputError(
            f"{listing}: its first line promises {2 * each * folds} pairs, and {len(lines) - 1} "
            "follow. Copy the file again."
        )
    pairs = []
    for row, line in enumerate(lines[1:]):
        words = _words(line)
        if same := len(words) == 3:
            words.insert(2, words[0])
        if len(words) != 4 or not (words[1] + words[3]).isdecimal():
            raise InputError(
                f"{listing}, line {line[0]}: write a pair as 'Name 1 2' or as 'Name 1 Other 2'."
            )
        first, second = _lfw_photo(folder, *words[:2]), _lfw_photo(folder, *words[2:])
        pairs.append((str(row // (2 * each) + 1), first, second, same))
    return pairs


def _lfw_photo(folder: Path, name: str, number: str) -> Path:
    """Aligned copies of LFW keep its names, but not always its format."""
    path = folder / name / f"{name}_{int(number):04}.jpg"
    if path.exists():
        return path
    return min(path.parent.glob(f"{glob.escape(path.stem)}.*"), default=path)


def _words(line: _Line) -> list[str]:
    return " ".join(line[1]).split()


def _labels(paths: list[Path], pairs: PairList) -> Array:
    """Each photo's folder, if that agrees with the pairs; else the photos that pairs link."""
    folders = np.array([path.parent.name for path in paths])
    first, second = pairs.images.T
    if np.array_equal(folders[first] == folders[second], pairs.same):
        return folders
    links = (np.ones(pairs.same.sum()), (first[pairs.same], second[pairs.same]))
    graph = coo_array(links, shape=(len(paths), len(paths)))
    return np.asarray(connected_components(graph, directed=False)[1])
