"""A labelled set of faces: where each image is, and whose it is. Photos are not read here."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from subface.errors import InputError
from subface.evaluation.arrays import SUFFIXES, Array, Size, as_stack, read_array_file
from subface.evaluation.spoiling import Spoil
from subface.faces.method import Rows
from subface.files.labels import labelled_photos

PathLike: TypeAlias = str | os.PathLike[str]
DataLike: TypeAlias = PathLike | tuple[ArrayLike, ArrayLike]

# A dark set's brightest pixel is not this far below a bright one's, but 1 is below 255.
_OTHER_SCALE = 50


@dataclass(frozen=True)
class DataSet:
    """Images in a fixed order, with `people[i]` the index into `names` of image i.

    A source is a photo's path, or pixels. A caption is the path within the set, or "image 7".
    `files` are those that the images come from. Spoiled copies come last: `spoiled` gives each
    one's spoil and its seed.
    """

    title: str
    sources: Sequence[Path | Array]
    captions: list[str]
    names: list[str]
    people: Rows
    files: Sequence[Path] = ()
    spoiled: Mapping[int, tuple[Spoil, int]] = field(default_factory=dict)

    @classmethod
    def load(cls, data: DataLike, size: Size | None = None) -> "DataSet":
        """A folder, a list, an array file or (images, labels). `size` is that of flat rows."""
        if isinstance(data, tuple) and len(data) == 2:
            if isinstance(data[0], list | tuple) and len(set(map(np.shape, data[0]))) > 1:
                raise InputError("The images differ in size. Resize them to one size.")
            images, labels = np.asarray(data[0]), np.asarray(data[1])
            return cls._of_arrays("the data", *as_stack(images, labels, size))
        if not isinstance(data, str | os.PathLike):
            raise InputError("Give the data as a path, or as a tuple (images, labels).")
        path = Path(data)
        if path.suffix.lower() in SUFFIXES and path.is_file():
            return replace(cls._of_arrays(path.name, *read_array_file(path, size)), files=[path])
        photos = labelled_photos(path)
        return cls.of_photos(path, [p.path for p in photos], np.array([p.name for p in photos]))

    @classmethod
    def of_photos(cls, place: Path, paths: Sequence[Path], labels: Array) -> "DataSet":
        """The photos that a folder holds or a list names."""
        root = place if place.is_dir() else place.parent
        captions = [(p.relative_to(root) if p.is_relative_to(root) else p) for p in paths]
        posix = [caption.as_posix() for caption in captions]
        return cls(place.resolve().name, paths, posix, *_people(labels), files=paths)

    @classmethod
    def _of_arrays(cls, title: str, images: Array, labels: Array) -> "DataSet":
        captions = [f"image {number}" for number in range(1, len(images) + 1)]
        return cls(title, list(images), captions, *_people(labels))

    @property
    def has_files(self) -> bool:
        """Whether the images are photos on disk. Arrays are always taken as cropped faces."""
        return all(isinstance(source, Path) for source in self.sources)

    def joined(self, other: "DataSet") -> "DataSet":
        """These images and then the other's, with one person for each name."""
        if self.has_files != other.has_files:
            raise InputError("Give the data and `test` both as photos, or both as arrays.")
        if not self.has_files:
            own, theirs = (
                max(np.abs(np.asarray(s)).max() for s in d.sources) for d in (self, other)
            )
            if max(own, theirs) > _OTHER_SCALE * float(min(own, theirs)):
                raise InputError(
                    f"The pixels of the data reach {own:g} and those of `test` {theirs:g}. "
                    "Scale the two alike."
                )
        index = {name: row for row, name in enumerate(dict.fromkeys(self.names + other.names))}
        first, second = (np.array([index[name] for name in part.names]) for part in (self, other))
        return DataSet(
            self.title,
            [*self.sources, *other.sources],
            self.captions + other.captions,
            list(index),
            np.concatenate([first[self.people], second[other.people]]).astype(np.intp),
            [*self.files, *other.files],
        )

    def with_copies(self, images: Rows, spoil: Spoil) -> "DataSet":
        """These images, and then a spoiled copy of each of `images`, seeded by its number."""
        copies = {copy: (spoil, i) for copy, i in enumerate(images.tolist(), len(self.people))}
        return replace(
            self,
            sources=[*self.sources, *(self.sources[i] for i in images)],
            captions=self.captions + [self.captions[i] for i in images],
            people=np.concatenate([self.people, self.people[images]]),
            spoiled={**self.spoiled, **copies},
        )


def _people(labels: Array) -> tuple[list[str], Rows]:
    distinct, people = np.unique(labels, return_inverse=True)
    return [_name(label) for label in distinct.tolist()], people


def _name(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    return f"{label:.15g}" if isinstance(label, float) else str(label).strip()
