"""Finding the photos in folders."""
# ruff: noqa: SIM905, PTH122 - a `Path` for each of many files costs more than listing it

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from subface.files.photos import is_photo_file

JPEG_OR_HEIF = frozenset(".jpg .jpeg .heic .heif .hif".split())
RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dng .iiq .nef .nrw .orf .pef .raf .rw2 .rwl .srw .x3f".split()
)
PHOTO_SUFFIXES = (JPEG_OR_HEIF | RAW_SUFFIXES).union(
    ".jpe .jfif .mpo .png .pgm .ppm .pbm .pnm .gif .bmp .tif .tiff .webp .avif .jxl".split()
)
# These are no photos, and are never opened to see. Closing a gallery that lies among the photos
# would drop this process's locks on it, and a library may have a sidecar beside each photo.
_BOOKKEEPING = frozenset(".db .sqlite .sqlite3 .db-journal .xmp .aae .json .ini".split())
# Systems keep a folder for each photo or each day in some of these.
_LITTER = re.compile(
    r"\..*|__macosx|@eadir|@__thumb|[@#]recycle|#snapshot|\$recycle\.bin"
    r"|system volume information|lost\+found|.*\.(lrdata|lrcat-data)",
    re.IGNORECASE | re.DOTALL,
)
# How the paths of other programs' previews end.
_PREVIEW_FILE = re.compile(r"folder\.jpg|.*\.(thm|lrv|lrf|cop|cot|cof)", re.IGNORECASE)
_PREVIEW_FOLDER = re.compile(
    r"""
    # Apple Photos, iPhoto, Aperture and Capture One keep the originals in one sub-folder.
    \.(photoslibrary|photolibrary|migratedphotolibrary|aplibrary|cocatalog)
        /(?!originals$|masters$)[^/]+$
    | \.lrlibrary/(.+/)?(previews|proxies)$
    | /captureone/(cache|settings\d*)$
    | \.(imovielibrary|fcpbundle)/.*/(render\ files|transcoded\ media|analysis\ files)$
    | /(ipod\ photo\ cache|generated\ images\.bundle|m4root/(thmbnl|sub))$
    | /adobe\ premiere\ pro\ video\ previews$
    | /appdata_\w+/preview$  # Nextcloud
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The files by which PhotoPrism marks its storage, many programs their caches, and Immich its own.
_CACHE_MARKS = (".ppstorage", "CACHEDIR.TAG")
_IMMICH_MARK, _IMMICH_CACHES = ".immich", ("thumbs", "encoded-video", "profile")
# What tells the parts of one shot apart: on a Pixel phone (PXL_1.RAW-01.COVER.jpg), inside Apple
# Photos (UUID_3.mov), and in a download from iCloud (IMG_1_HEVC.MOV).
_PART = re.compile(r"(\.raw-\d+\.\w+|(?<=-[\da-f]{12})_[34]|_hevc)$")
_Entry: TypeAlias = os.DirEntry[str]
_Identity: TypeAlias = tuple[int, int] | Path


def find_photos(
    sources: Iterable[str | os.PathLike[str]], *, also: frozenset[str] = frozenset()
) -> Iterator[Path]:
    """Each file as it is given, and the photos at any depth of each folder, in sorted order.

    In a folder, a photo is known by its extension or its first bytes; `also` adds extensions.
    What cannot be read is yielded too, so that the reader reports it and the batch goes on.
    """
    return Walk(also).photos(sources)


def photos_by_folder(
    root: Path, also: frozenset[str] = frozenset()
) -> Iterator[tuple[str | None, Path]]:
    """Each photo with the name of the sub-folder of `root` that it is under, or None."""
    walk = Walk(also)
    entries = walk.entries(root)
    # A link to a sibling must not take over that person's photos.
    siblings = {_identity(root)} | {
        _identity(root / entry.name)
        for entry in entries
        if _is_folder(entry) and not entry.is_symlink()
    }
    for entry in entries:
        path = root / entry.name
        if not _is_folder(entry):
            yield None, path
        elif not entry.is_symlink() or _is_new(path, siblings):
            for photo in walk.below(path, siblings):
                yield entry.name, photo


def shot_of(path: str) -> str:
    """What the paths of a photo, its raw file and its live video have in common."""
    return _PART.sub("", os.path.splitext(path)[0].lower())


class Walk:
    """The rules of `find_photos`. A subclass may add a `reason`, and hears of each `skip`."""

    def __init__(self, also: frozenset[str] = frozenset()) -> None:
        self._also = also

    def photos(self, sources: Iterable[str | os.PathLike[str]]) -> Iterator[Path]:
        for source in sources:
            if os.path.isdir(source):  # noqa: PTH112 - unlike Path.is_dir, never raises
                yield from self.below(Path(source), {_identity(Path(source))})
            else:
                yield Path(source)

    def below(self, folder: Path, seen: set[_Identity]) -> Iterator[Path]:
        try:
            entries = self.entries(folder)
        except OSError:
            yield folder
            return
        for entry in entries:
            path = folder / entry.name
            if not _is_folder(entry):
                yield path
            elif _is_new(path, seen):
                yield from self.below(path, seen)

    def entries(self, folder: Path) -> list[_Entry]:
        """A folder's photos and sub-folders, in sorted order. A raw file gives way to its JPEG."""
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: os.path.normcase(entry.name))
        entries = [entry for entry in entries if self._is_wanted(entry)]
        shots = {shot_of(entry.name) for entry in entries if _suffix(entry) in JPEG_OR_HEIF}
        raws = (entry for entry in entries if _suffix(entry) in RAW_SUFFIXES)
        paired = {entry for entry in raws if shot_of(entry.name) in shots}
        for entry in paired:
            self.skip(entry.path, "paired")
        return [entry for entry in entries if entry not in paired]

    def reason(self, entry: _Entry, is_folder: bool) -> str | None:
        """Why an entry is passed over unopened, if it is; "" if that is not worth telling."""
        name, suffix = entry.name, _suffix(entry)
        if is_folder:
            if self.is_litter(name):
                return "hidden" if name.startswith(".") else "preview"
            return "preview" if _is_cache(entry) else None
        if name.startswith("."):
            # macOS keeps a file's attributes in `._NAME` where the drive cannot.
            is_media = suffix in PHOTO_SUFFIXES or suffix in self._also
            return "hidden" if is_media and not name.startswith("._") else ""
        if _PREVIEW_FILE.fullmatch(name):
            return "preview"
        return "" if suffix in _BOOKKEEPING else None

    def skip(self, path: str, reason: str, *, is_folder: bool = False) -> None:
        """Called for each file or folder that is passed over."""

    @staticmethod
    def is_litter(name: str) -> bool:
        """Whether a folder of this name is hidden, or is a system's."""
        return _LITTER.fullmatch(name) is not None

    def _is_wanted(self, entry: _Entry) -> bool:
        is_folder = _is_folder(entry)
        reason = self.reason(entry, is_folder)
        if reason is None and not (is_folder or _is_photo(entry, self._also)):
            reason = "other"
        if reason:
            self.skip(entry.path, reason, is_folder=is_folder)
        return reason is None


def _suffix(entry: _Entry) -> str:
    return os.path.splitext(entry.name)[1].lower()


def _is_cache(folder: _Entry) -> bool:
    marks = (_IMMICH_MARK,) if folder.name in _IMMICH_CACHES else _CACHE_MARKS
    is_marked = any(os.path.exists(f"{folder.path}{os.sep}{one}") for one in marks)  # noqa: PTH110
    return is_marked or _PREVIEW_FOLDER.search(f"/{folder.path}".replace(os.sep, "/")) is not None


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


def _is_photo(entry: _Entry, also: frozenset[str]) -> bool:
    is_named_so = (suffix := _suffix(entry)) in PHOTO_SUFFIXES or suffix in also
    if not (os.path.isfile(entry) if entry.is_symlink() else entry.is_file()):  # noqa: PTH113
        # A broken link to a photo is worth a report; reading a pipe would hang.
        return is_named_so and not os.path.exists(entry)  # noqa: PTH110
    try:
        return is_named_so or is_photo_file(Path(entry))
    except OSError:
        return True
