"""Finding photos in folders, and learning whose they are from folder and file names."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from subface.errors import InputError
from subface.pipeline.acquire import is_photo_file
from subface.pipeline.names import clean_name
from subface.pipeline.photo_list import read_photo_list

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .pgm .ppm .pbm .pnm .gif .bmp .tif .tiff .webp .avif "  # noqa: SIM905
    ".heic .heif .hif".split()
)
# Camera raw files start as TIFF does, but Pillow would read only their thumbnail.
_RAW_SUFFIXES = frozenset({".cr2", ".nef", ".nrw", ".arw", ".dng", ".pef", ".srw", ".thm"})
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
    }
)
_COUNTER = re.compile(r"([ _-]+\d+|\s*\(\d+\)|[ _-]+copy)+$", re.IGNORECASE)
_CAMERA_NAME = re.compile(
    r"(img|_?dsc[fn]?|_mg|pxl|p|dji|gopr|mvimg|image|photo|screenshot|whatsapp image)"
    r"[ _-]*e?\d.*",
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
    seen = {_identity(root)}
    entries = _entries(root)
    for entry in entries:
        # A link to a sibling must not take over that person's photos.
        if entry.is_dir() and not entry.is_symlink():
            seen.add(_identity(entry))
    loose: list[Path] = []
    for entry in entries:
        if not entry.is_dir():
            loose += [entry] if _is_photo(entry) else []
        elif not entry.is_symlink() or _is_new(entry, seen):
            for path in _walk(entry, set(seen), frozenset()):
                found += _label(entry.name, path, unlabelled)
    for path, name in zip(loose, _names_from_files(loose), strict=True):
        found += _label(name, path, unlabelled)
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


def _names_from_files(paths: list[Path]) -> list[str | None]:
    """Names without counters. `ada1` is Ada only beside a plain `ada` or another `ada2`."""
    stems = [_stem(path) for path in paths]
    names = [_COUNTER.sub("", stem) for stem in stems]
    labels: list[str | None] = []
    for path, stem, name in zip(paths, stems, names, strict=True):
        # In `s1_02.pgm` and `subject01.happy` the first number is part of the name.
        if name == stem and path.suffix.lower() in PHOTO_SUFFIXES and stem == _nfc(path.stem):
            name = re.sub(r"(?<=[^\W\d])\d+$", "", name) if not _is_code(name) else name
        has_letter = any(character.isalpha() for character in name)
        labels.append(name if has_letter and not _CAMERA_NAME.fullmatch(stem) else None)
    return labels


def _is_code(name: str) -> bool:
    """Whether the name is a word for anybody followed by a number, as in `subject7`."""
    words = "s|id|subject|person|user|student|employee|emp|member|face|guest|staff"
    return re.fullmatch(rf"({words})\d+", name, re.IGNORECASE) is not None


def _stem(path: Path) -> str:
    stem = _nfc(path.stem if path.suffix.lower() in PHOTO_SUFFIXES else path.name)
    # Yale's `subject01.happy` ends at the dot, but `J. Smith` and `ada.lovelace.jpg` do not.
    if path.suffix.lower() not in PHOTO_SUFFIXES:
        return re.split(r"\.(?! )", stem)[0]
    return re.split(r"(?<=\d)\.|\.(?=\d+$)", stem)[0]


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _walk(folder: Path, seen: set[tuple[int, int]], also: frozenset[str]) -> Iterator[Path]:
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


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _is_new(folder: Path, seen: set[tuple[int, int]]) -> bool:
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
    if suffix in PHOTO_SUFFIXES or suffix in _RAW_SUFFIXES:
        return suffix in PHOTO_SUFFIXES
    try:
        return is_photo_file(path)
    except OSError:
        return True
