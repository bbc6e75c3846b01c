"""The files of the photos that `find` has found."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from subface.files.outputs import OutputFolder
from subface.library import locations
from subface.library.results import FoundPhoto


def found_photos(copies: Iterable[list[str]]) -> list[FoundPhoto]:
    """A result for each photo's paths, sorted by the one that stands for it."""
    return sorted(map(_found, copies), key=lambda photo: photo.source)


def copied(photos: list[FoundPhoto], folder: OutputFolder) -> Iterator[FoundPhoto]:
    """Copy each photo, and yield it with the reason if that cannot be done."""
    for photo in photos:
        if os.access(photo.source, os.R_OK):
            folder.copy(Path(photo.source))
            yield photo
        else:
            remedy = "Plug its drive in, or scan again if it has moved."
            yield replace(photo, error=f"{photo.source}: it cannot be read. {remedy}")


def _found(paths: list[str]) -> FoundPhoto:
    if len(paths) == 1:
        return FoundPhoto(paths[0])
    source = locations.first_present(paths)
    return FoundPhoto(source, tuple(path for path in paths if path != source))
