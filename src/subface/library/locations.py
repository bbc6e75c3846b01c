"""Files on disk: whether one has changed, has been deleted, or is on a drive that is unplugged.

Paths are absolute strings here, because a `Path` for each of many files costs more than its `stat`.
"""
# ruff: noqa: PTH100, PTH114, PTH116, PTH118, PTH120

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from subface.files.folders import find_photos
from subface.storage.files import IndexedFile, path_key
from subface.storage.records import checksum
from subface.video.frames import VIDEO_SUFFIXES


def absolute(path: str | os.PathLike[str]) -> str:
    """The path as the index keeps it. Links are not followed: they are the user's own names."""
    return os.path.abspath(path)


def absolutes(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[str]:
    """`absolute`, for one path or several."""
    return list(map(absolute, [paths] if isinstance(paths, str | os.PathLike) else paths))


def is_within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or lies at any depth of one."""
    return any(path == one or path.startswith(one.rstrip(os.sep) + os.sep) for one in folders)


def with_real(paths: Iterable[str]) -> list[str]:
    """Each path as it is given, and with its links followed."""
    return [one for path in paths for one in dict.fromkeys((path, os.path.realpath(path)))]


def inside(paths: Iterable[str], folders: Iterable[str]) -> Iterator[str]:
    """The paths that lie within the folders, by their own names or through any link."""
    targets, real = with_real(folders), cache(os.path.realpath)
    for path in paths:
        folder, name = os.path.split(path)
        followed = real(path) if os.path.islink(path) else os.path.join(real(folder), name)
        if is_within(path, targets) or is_within(followed, targets):
            yield path


def with_paths(files: Mapping[bytes, IndexedFile], scanned: list[str]) -> dict[str, IndexedFile]:
    """The index's files by path. Those whose paths were erased are looked for on the disk."""
    known = {file.path: file for file in files.values() if file.path is not None}
    if len(known) < len(files):
        found = map(str, find_photos(filter(os.path.lexists, scanned), also=VIDEO_SUFFIXES))
        known |= {path: files[key] for path in found if (key := path_key(path)) in files}
    return known


def size(path: str) -> int:
    """A file's length in bytes, or 0 if it has gone."""
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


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
    above = {one for folder in set(map(os.path.dirname, paths)) for one in upwards(folder)}
    return {folder for folder in above if os.path.ismount(folder) or os.path.islink(folder)}


def offline(paths: Iterable[str], folders: Collection[str]) -> set[str]:
    """The paths under one of these folders that is absent, or empty but for hidden files."""

    @cache
    def is_away(folder: str) -> bool:
        try:
            with os.scandir(folder) as entries:
                return all(entry.name.startswith(".") for entry in entries)
        except OSError:
            return True

    @cache
    def is_cut_off(folder: str) -> bool:
        return any(one in folders and is_away(one) for one in upwards(folder))

    return {path for path in paths if is_cut_off(os.path.dirname(path))}


def upwards(folder: str) -> Iterator[str]:
    """The folder and those above it, but for the root."""
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent
