"""The keywords that say how to split the data, and the protocols that they stand for."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import numpy as np

from subface.errors import InputError
from subface.evaluation import splits
from subface.evaluation.arrays import SUFFIXES, Size
from subface.evaluation.dataset import DataLike, DataSet, PathLike
from subface.evaluation.pair_lists import read_pairs
from subface.evaluation.splits import Protocol
from subface.evaluation.spoiling import Spoil, SpoilLike, parse_spoils
from subface.faces.decision import check_count
from subface.faces.method import Rows
from subface.files.photo_list import locate, read_rows

Pattern: TypeAlias = str | re.Pattern[str]

DEFAULT_TRAIN, DEFAULT_SPLITS = 1, 10
_TRAINING_WORDS = ("train", "training", "gallery")
_SPOILED_IMAGES = {"test": "test", "train": "training", "both": "training and test"}


@dataclass(frozen=True)
class Design:
    """See `evaluate`. The keywords of one way to split may be set, and no others."""

    train: int | Iterable[int] | None = None
    splits: Any = None
    groups: Any = None
    test: DataLike | None = None
    split_column: str | None = None
    train_files: Pattern | None = None
    test_files: Pattern | Iterable[Pattern] | Mapping[str, Pattern] | None = None
    pairs: PathLike | None = None
    spoil: SpoilLike | None = None
    spoil_images: str = "test"
    spoil_share: float = 1.0

    def __post_init__(self) -> None:
        ways = [["test"], ["split_column"], ["train_files", "test_files"], ["pairs"]]
        ways += [["train", "splits"]] if self._is_random else [["train"], ["splits"]]
        named = ([key for key in way if getattr(self, key) is not None] for way in ways)
        if len(given := [keys[0] for keys in named if keys]) > 1:
            raise InputError(f"`{given[0]}` and `{given[1]}` split in different ways. Keep one.")
        if self.groups is not None and not hasattr(self.splits, "split"):
            raise InputError("`groups` is for a scikit-learn splitter. Give one as `splits`.")
        if self.spoil_images not in _SPOILED_IMAGES:
            raise InputError(f"`spoil_images` is test, train or both, not {self.spoil_images!r}.")
        if not isinstance(self.spoil_share, Real) or not 0 < self.spoil_share <= 1:
            raise InputError(f"`spoil_share` is above 0 and at most 1, not {self.spoil_share!r}.")
        if self.spoil is None and (self.spoil_images, self.spoil_share) != ("test", 1):
            raise InputError("Say how to spoil the images with `spoil`, as in occlusion=0,0.2.")
        if self.pairs is not None and self.spoil_images != "test":
            raise InputError("With `pairs` every photo is tested. Leave out `spoil_images`.")

    @property
    def _is_random(self) -> bool:
        return self.splits is None or isinstance(self.splits, Real)

    def data_sets(self, given: Any, size: Size | None) -> list[tuple[DataSet, list[Protocol]]]:
        """Each data set of one, a list or a dict, with the protocols on it."""
        spoils, named = None if self.spoil is None else parse_spoils(self.spoil), _named(given)
        sets = []
        for name, source in named.items():
            data, protocols = self._protocols(source, size)
            if len(named) > 1:
                protocols = [replace(protocol, among=name) for protocol in protocols]
            data = replace(data, title=name or data.title)
            sets.append(self._spoiled(data, protocols, spoils) if spoils else (data, protocols))
        return sets

    def _spoiled(
        self, data: DataSet, protocols: list[Protocol], spoils: list[Spoil]
    ) -> tuple[DataSet, list[Protocol]]:
        """Each protocol at each level. A spoiled copy stands in for its image in the splits."""
        clean, copies = np.arange(len(data.people)), {}
        chosen = np.random.default_rng(0).permutation(clean) < self.spoil_share * len(clean)
        for spoil in spoils:
            copies[spoil] = clean.copy()
            if spoil.level:
                copies[spoil][chosen] = len(data.people) + np.arange(chosen.sum())
                data = data.with_copies(clean[chosen], spoil)
        share = "the" if self.spoil_share == 1 else f"{100 * self.spoil_share:g}% of the"
        which, spoiled = f"{share} {_SPOILED_IMAGES[self.spoil_images]} images", []
        for protocol, (spoil, copy) in itertools.product(protocols, copies.items()):
            training = clean if self.spoil_images == "test" else copy
            test = clean if self.spoil_images == "train" else copy
            note = f" In {which}, {spoil.kind} covers {100 * spoil.level:g}% of the face."
            made = splits.with_substitutes(protocol, training, test)
            spoiled.append(replace(made, spoil=spoil, description=made.description + note))
        return data, spoiled

    def _protocols(self, source: DataLike, size: Size | None) -> tuple[DataSet, list[Protocol]]:
        if self.pairs is not None:
            if not isinstance(source, str | os.PathLike):
                raise InputError("With `pairs`, give the folder of the photos as the data.")
            data, pairs = read_pairs(Path(source), Path(self.pairs))
            return data, [splits.from_pairs(data, Path(self.pairs).stem, pairs)]
        data = DataSet.load(source, size)
        if len(data.names) < 2:
            raise InputError(f"{data.title} holds fewer than two people. Add more to compare.")
        if self.test is not None:
            return _two_sets(data, DataSet.load(self.test, size))
        if self.split_column is not None:
            return data, _by_column(data, source, self.split_column)
        if self.train_files is not None or self.test_files is not None:
            return data, self._by_patterns(data)
        if self._is_random:
            return data, self._at_random(data)
        groups = self.groups
        if isinstance(groups, str):
            groups = _column(data, source, groups)
        return data, [splits.from_splitter(data, self.splits, groups)]

    def _at_random(self, data: DataSet) -> list[Protocol]:
        train = DEFAULT_TRAIN if self.train is None else self.train
        sizes: list[Any] = list(dict.fromkeys(train)) if isinstance(train, Iterable) else [train]
        for size in sizes or [None]:
            check_count("train", size)
        count = DEFAULT_SPLITS if self.splits is None else self.splits
        splits.check_split_count(count)
        return [splits.at_random(data, int(size), count) for size in sizes]

    def _by_patterns(self, data: DataSet) -> list[Protocol]:
        if not data.has_files:
            raise InputError(f"The images of {data.title} have no file names. Split by `test`.")
        named = self.test_files or {}
        if not isinstance(named, Mapping):
            listed = [named] if isinstance(named, str | re.Pattern) else named
            named = {getattr(pattern, "pattern", str(pattern)): pattern for pattern in listed}
        everything = np.arange(len(data.people))
        tests = {str(name): _matching(data, pattern) for name, pattern in named.items()}
        tests = tests or {"the other images": everything}
        if self.train_files is None:
            training = np.setdiff1d(everything, np.concatenate(list(tests.values())))
        else:
            training = _matching(data, self.train_files)
        return [
            splits.fixed(data, name, training, np.setdiff1d(test, training))
            for name, test in tests.items()
        ]


def _named(given: Any) -> Mapping[str, DataLike]:
    """The data sets by their names in the tables. A lone one needs none."""
    is_paths = isinstance(given, tuple) and all(isinstance(x, str | os.PathLike) for x in given)
    if not isinstance(given, Mapping | list) and not is_paths:
        return {"": given}
    if not given:
        raise InputError("Give at least one data set.")
    if isinstance(given, Mapping):
        return {str(name): source for name, source in given.items()}
    paths = [
        Path(source if isinstance(source, str | os.PathLike) else f"data set {number}")
        for number, source in enumerate(given, 1)
    ]
    names = [path.resolve().name for path in paths]
    return dict(
        zip(names if len(set(names)) == len(names) else map(str, paths), given, strict=True)
    )


def _two_sets(training: DataSet, test: DataSet) -> tuple[DataSet, list[Protocol]]:
    if not test.sources:
        raise InputError(f"{test.title} holds no images. Check `test`.")
    name = test.title if test.title != training.title else "the test set"
    own, theirs = (
        replace(part, captions=[f"{role}: {caption}" for caption in part.captions])
        for role, part in (("training", training), ("test", test))
    )
    data, count = own.joined(theirs), len(training.sources)
    paths = [source.resolve() for source in data.sources if isinstance(source, Path)]
    if both := set(paths[:count]) & set(paths[count:]):
        raise InputError(f"{min(both)} is in the training set and in `test`. Keep the two apart.")
    return data, [splits.fixed(data, name, np.arange(count), np.arange(count, len(data.sources)))]


def _by_column(data: DataSet, source: DataLike, header: str) -> list[Protocol]:
    """Each value that does not mean training is a test set. An empty cell leaves the photo out."""
    values = _column(data, source, header)
    folded = np.array([value.casefold() for value in values])
    is_training = np.isin(folded, _TRAINING_WORDS)
    firsts = sorted(np.unique(folded, return_index=True)[1])
    tests = [row for row in firsts if values[row] and not is_training[row]]
    if not is_training.any() or not tests:
        raise InputError(
            f"{source}: the column {header!r} must say 'train' for the training photos, and "
            "'test' or the name of a test set for the others."
        )
    training = np.flatnonzero(is_training)
    return [
        splits.fixed(data, values[row], training, np.flatnonzero(folded == folded[row]))
        for row in tests
    ]


def _column(data: DataSet, source: DataLike, header: str) -> list[str]:
    """Each photo's cell in one column of the list that named it."""
    listing = Path(source) if isinstance(source, str | os.PathLike) else Path()
    if not listing.is_file() or listing.suffix.lower() in SUFFIXES:
        raise InputError(f"Only a CSV list has a column {header!r}, and {data.title} is not one.")
    known, column, values = set(data.sources), None, dict[Any, str]()
    for line, cells in read_rows(listing):
        folded = [cell.casefold() for cell in cells]
        if column is None:
            column = folded.index(header.casefold()) if header.casefold() in folded else None
            continue
        paths = (locate(cell, listing) for cell in cells if cell)
        if path := next((path for path in paths if path in known), None):
            value = cells[column] if column < len(cells) else ""
            if values.setdefault(path, value).casefold() != value.casefold():
                raise InputError(
                    f"{listing}, line {line}: {path.name} is listed as both {values[path]!r} and "
                    f"{value!r}. Keep one."
                )
    if column is None:
        raise InputError(f"{listing} has no column {header!r}. Check its heading.")
    return [values.get(path, "") for path in data.sources]


def _matching(data: DataSet, pattern: Pattern) -> Rows:
    """Wildcards match a file's name or any end of its path; a regular expression, any part."""
    if not isinstance(pattern, str | re.Pattern):
        raise InputError(f"A pattern is text, such as '*-01.jpg|*-02.jpg', not {pattern!r}.")
    found = np.zeros(len(data.captions), bool)
    for choice in pattern.split("|") if isinstance(pattern, str) else [pattern]:
        if isinstance(choice, str):
            text = choice.strip().replace("\\", "/")
            hits = [bool(text.strip("./")) and PurePosixPath(c).match(text) for c in data.captions]
        else:
            text, hits = choice.pattern, [bool(choice.search(c)) for c in data.captions]
        if not any(hits):
            raise InputError(
                f"No file of {data.title} matches {text!r}. The files have paths such as "
                f"{data.captions[0]}; write * for any text, and put quotes round the pattern."
            )
        found |= hits
    return np.flatnonzero(found)
