"""Finding the photos in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from subface.files.photos import is_photo_file

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .pgm .ppm .pbm .pnm .gif .bmp .tif .tiff .webp .avif "  # noqa: SIM905
    ".heic .heif .hif".split()
)
# Many camera raw files start as TIFF does, but Pillow would read only their thumbnail.
RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dng .iiq .nef .nrw .orf .pef .raf .rw2 .rwl .srw .x3f".split()  # noqa: SIM905
)
# Opening and closing a gallery that lies among the photos would drop this process's locks on it.
_DATABASE_SUFFIXES = frozenset({".db", ".sqlite", ".sqlite3"})
# A library may have one of these beside each photo, and opening them all would slow every scan.
_SIDECAR_SUFFIXES = frozenset({".xmp", ".aae", ".json"})
_NEVER_OPENED = RAW_SUFFIXES | {".thm"} | _DATABASE_SUFFIXES | _SIDECAR_SUFFIXES
_LITTER = frozenset(
    {
        "__macosx",
        "@eadir",
        "@__thumb",
        "@recycle",
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "system volume information",
        "lost+found",
        "folder.jpg",
    }
)
_Entry: TypeAlias = os.DirEntry[str]
_Identity: TypeAlias = tuple[int, int] | Path


def find_photos(
    sources: Iterable[str | os.PathLike[str]], *, also: frozenset[str] = frozenset()
) -> Iterator[Path]:
    """Each file as it is given, and the photos at any depth of each folder, in sorted order.

    In a folder, a photo is known by its extension or its first bytes; `also` adds extensions.
    What cannot be read is yielded too, so that the reader reports it and the batch goes on.
    """
    for source in sources:
        if os.path.isdir(source):  # noqa: PTH112 - unlike Path.is_dir, never raises
            yield from _walk(Path(source), {_identity(Path(source))}, also)
        else:
            yield Path(source)


def photos_by_folder(
    root: Path, also: frozenset[str] = frozenset()
) -> Iterator[tuple[str | None, Path]]:
    """Each photo with the name of the sub-folder of `root` that it is under, or None."""
    entries = _entries(root)
    # A link to a sibling must not take over that person's photos.
    siblings = {_identity(root)} | {
        _identity(root / entry.name)
        for entry in entries
        if _is_folder(entry) and not entry.is_symlink()
    }
    for entry in entries:
        path = root / entry.name
        if not _is_folder(entry):
            if _is_photo(entry, path, also):
                yield None, path
        elif not entry.is_symlink() or _is_new(path, siblings):
            for photo in _walk(path, siblings, also):
                yield entry.name, photo


def _walk(folder: Path, seen: set[_Identity], also: frozenset[str]) -> Iterator[Path]:
    try:
        entries = _entries(folder)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        if not _is_folder(entry):
            if _is_photo(entry, path, also):
                yield path
        elif _is_new(path, seen):
            yield from _walk(path, seen, also)


def _entries(folder: Path) -> list[_Entry]:
    with os.scandir(folder) as entries:
        wanted = [
            entry
            for entry in entries
            if not entry.name.startswith(".")
            and entry.name.lower() not in _LITTER
            and not entry.name.endswith(".lrdata")
        ]
    return sorted(wanted, key=lambda entry: os.path.normcase(entry.name))


def _identity(folder: Path) -> _Identity:
    try:
        status = folder.stat()
    except OSError:
        return folder  # walking it will report it
    # WebDAV drives and some network shares give every folder the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()


def _is_new(folder: Path, seen: set[_Identity]) -> bool:
    """Mark the folder as seen. A link back to one of its own parents is never new."""
    identity = _identity(folder)
    if identity in seen:
        return False
    if os.path.islink(folder) and folder.parent.resolve().is_relative_to(folder.resolve()):  # noqa: PTH114
        return False
    seen.add(identity)
    return True


def _is_folder(entry: _Entry) -> bool:
    # The listing knows the kind of all but links, and following a link can fail.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def _is_photo(entry: _Entry, path: Path, also: frozenset[str]) -> bool:
    suffix = path.suffix.lower()
    if suffix in also:
        return True
    if not (os.path.isfile(entry) if entry.is_symlink() else entry.is_file()):  # noqa: PTH113
        # A broken link to a photo is worth a report; reading a pipe would hang.
        return suffix in PHOTO_SUFFIXES and not os.path.exists(entry)  # noqa: PTH110
    if suffix in PHOTO_SUFFIXES or suffix in _NEVER_OPENED:
        return suffix in PHOTO_SUFFIXES
    try:
        return is_photo_file(path)
    except OSError:
        return True
