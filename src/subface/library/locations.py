"""Files on disk: whether one has changed, has been deleted, or is on a drive that is unplugged.

Paths are absolute strings here, because a `Path` for each of many files costs more than its `stat`.
"""
# ruff: noqa: PTH100, PTH114, PTH116, PTH120, PTH122

import os
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from subface.storage.indexed_files import checksum


def absolute(path: str | os.PathLike[str]) -> str:
    """The path as the index keeps it. Links are not followed: they are the user's own names."""
    return os.path.abspath(path)


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or lies at any depth of one."""
    return any(path == one or path.startswith(one.rstrip(os.sep) + os.sep) for one in folders)


def sidecar_paths(photo: str) -> tuple[str, str]:
    """`PHOTO.EXT.xmp`, as digiKam and Immich name it, and Lightroom's `PHOTO.xmp`."""
    return f"{photo}.xmp", f"{os.path.splitext(photo)[0]}.xmp"


def stamp(*paths: str) -> bytes:
    """A checksum that changes when any of the files is written, appears or goes."""
    seen = []
    for path in paths:
        try:
            status = os.stat(path)
            # Editors can keep the time of modification, but not that of the last change.
            seen.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            seen.append((0, 0, 0))
    return checksum(repr(seen).encode())


def is_missing(path: str) -> bool:
    """Whether there is certainly no such file. In a folder that cannot be read, there may be."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def first_present(paths: list[str]) -> str:
    """Of a photo's copies one that is there, or else the first."""
    return paths[0] if len(paths) == 1 else next(filter(os.path.exists, paths), paths[0])


def drives(paths: Iterable[str]) -> set[str]:
    """The folders above these files that a drive may be behind: mount points and links."""
    above = {one for folder in set(map(os.path.dirname, paths)) for one in _upwards(folder)}
    return {folder for folder in above if os.path.ismount(folder) or os.path.islink(folder)}


def offline(paths: Iterable[str], folders: Collection[str]) -> set[str]:
    """The paths under one of these folders that is absent or empty, as a mount point is."""

    @cache
    def is_away(folder: str) -> bool:
        try:
            with os.scandir(folder) as entries:
                return next(entries, None) is None
        except OSError:
            return True

    @cache
    def is_cut_off(folder: str) -> bool:
        return any(one in folders and is_away(one) for one in _upwards(folder))

    return {path for path in paths if is_cut_off(os.path.dirname(path))}


def _upwards(folder: str) -> Iterator[str]:
    """The folder and those above it, but for the root."""
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent
