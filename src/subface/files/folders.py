"""Finding photos in folders, and learning whose they are from folder and file names."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from subface.errors import InputError
from subface.files.names import clean_name
from subface.files.photo_list import read_photo_list
from subface.files.photos import is_photo_file

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .pgm .ppm .pbm .pnm .gif .bmp .tif .tiff .webp .avif "  # noqa: SIM905
    ".heic .heif .hif".split()
)
# Camera raw files start as TIFF does, but Pillow would read only their thumbnail.
_RAW_SUFFIXES = frozenset({".cr2", ".nef", ".nrw", ".arw", ".dng", ".pef", ".srw", ".thm"})
# Opening and closing a gallery that lies among the photos would drop this process's locks on it.
_DATABASE_SUFFIXES = frozenset({".db", ".sqlite", ".sqlite3"})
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
# `Ada_2`, `Ada (2)`, `Ada copy` and `ada2`; but in `ada2_1` the first number is part of the name.
_COUNTER = re.compile(r"([ ._-]+\d+|\s*\(\d+\)|[ _-]+copy)+$|(?<=\D)\d+$", re.IGNORECASE)
# After a word for anybody, the number is what tells people apart.
_CODE = re.compile(
    r"([a-z]|id|subject|person|user|student|employee|emp|member|staff|guest|man|woman)"
    r"[ ._-]?\d+(?![a-z\d])",
    re.IGNORECASE | re.ASCII,
)
_CAMERA_NAME = re.compile(
    r"(img(_e)?|_?dsc[fn]?|_mg|pxl|dji|gopr|mvimg|image|photo|pic|picture|scan|screenshot|"
    r"whatsapp image)([ _-]*(wa)?\d.*)?|p\d{7}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class LabelledPhoto:
    """A photo's path and the person in it."""

    name: str
    path: Path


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


def labelled_photos(
    source: str | os.PathLike[str], *, unlabelled: Callable[[Path, str], None] | None = None
) -> list[LabelledPhoto]:
    """The photos of a folder or a CSV list with their people, sorted by name and then by path.

    A photo at any depth of a sub-folder belongs to the person after whom the sub-folder is named.
    A photo in the folder itself is named after its person: `Ada.jpg`, `Ada_2.jpg`, `ada.smiling`.
    A photo that yields no name goes to `unlabelled` with the reason, or else raises `InputError`.
    """
    root = Path(source)
    if not root.exists():
        raise InputError(f"{root}: no such file or folder. Check the path.")
    if not root.is_dir():
        found = [LabelledPhoto(name, path) for name, path in read_photo_list(root)]
        return sorted(set(found), key=lambda photo: (photo.name, photo.path))
    found = []
    siblings = {_identity(root)}
    entries = _entries(root)
    for entry in entries:
        # A link to a sibling must not take over that person's photos.
        if entry.is_dir() and not entry.is_symlink():
            siblings.add(_identity(entry))
    for entry in entries:
        if not entry.is_dir():
            if _is_photo(entry):
                found += _label(_name_from_file(entry), entry, unlabelled)
        elif not entry.is_symlink() or _is_new(entry, siblings):
            for path in _walk(entry, siblings, frozenset()):
                found += _label(entry.name, path, unlabelled)
    return sorted(found, key=lambda photo: (photo.name, photo.path))


def _label(
    name: str | None, path: Path, unlabelled: Callable[[Path, str], None] | None
) -> list[LabelledPhoto]:
    reason = "its file name is not a person's. Put it in a folder named after the person."
    if name is not None:
        try:
            return [LabelledPhoto(clean_name(name), path)]
        except InputError as error:
            reason = str(error)
    if unlabelled is None:
        raise InputError(f"{path}: {reason}")
    unlabelled(path, reason)
    return []


def _name_from_file(path: Path) -> str | None:
    """The file's name without its extension and counters; None for a camera's or a bare number."""
    if path.suffix.lower() in PHOTO_SUFFIXES:
        stem = path.stem
    else:
        # Yale's `subject01.happy` ends at the dot, but `J. Smith` does not.
        stem = re.split(r"\.(?! )", path.name)[0]
        if stem != path.name:
            return stem
    if _CAMERA_NAME.fullmatch(stem):
        return None
    if code := _CODE.match(stem):
        return code.group()
    name = _COUNTER.sub("", re.split(r"(?<=\d)\.(?=\D)", stem)[0])
    return name if any(character.isalpha() for character in name) else None


def _walk(folder: Path, seen: set[object], also: frozenset[str]) -> Iterator[Path]:
    try:
        entries = _entries(folder)
    except OSError:
        yield folder
        return
    for entry in entries:
        if not entry.is_dir():
            if entry.suffix.lower() in also or _is_photo(entry):
                yield entry
        elif _is_new(entry, seen):
            yield from _walk(entry, seen, also)


def _entries(folder: Path) -> list[Path]:
    return sorted(
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".")
        and entry.name.lower() not in _LITTER
        and not entry.name.endswith(".lrdata")
    )


def _identity(folder: Path) -> object:
    status = folder.stat()
    # WebDAV and some other drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()


def _is_new(folder: Path, seen: set[object]) -> bool:
    """Mark the folder as seen. A link back to one of its own parents is never new."""
    identity = _identity(folder)
    if identity in seen:
        return False
    if folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve()):
        return False
    seen.add(identity)
    return True


def _is_photo(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file():
        # A broken link to a photo is worth a report; reading a pipe would hang.
        return suffix in PHOTO_SUFFIXES and not path.exists()
    if suffix in PHOTO_SUFFIXES or suffix in _RAW_SUFFIXES | _DATABASE_SUFFIXES:
        return suffix in PHOTO_SUFFIXES
    try:
        return is_photo_file(path)
    except OSError:
        return True
