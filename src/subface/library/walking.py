"""Which files a scan reads, and why it passes over each of the others.

Paths are strings here, because a `Path` for each of many files costs more than its `stat`.
"""
# ruff: noqa: PTH100, PTH110, PTH111, PTH116, PTH118, PTH119, PTH120, PTH122

import glob
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import BinaryIO

from subface.files.folders import JPEG_OR_HEIF, PHOTO_SUFFIXES, Walk, shot_of
from subface.library import locations
from subface.storage.files import path_key
from subface.video.frames import VIDEO_SUFFIXES

# The keys of `Scan.skipped`, each with the words for it. The likeliest to be missed come first.
REASONS = {
    "placeholder": "only in the cloud",
    "missing_extra": 'raw or JPEG XL, for which you need: pip install "subface[formats]"',
    "excluded": "excluded or unscanned",
    "nomedia": "in a folder with .nomedia",
    "hidden": "hidden",
    "other": "neither photo nor video",
    "paired": "the raw file or live video of a photo",
    "output": "written by subface",
    "preview": "previews, caches or bins of other programs",
}
_MEDIA = PHOTO_SUFFIXES | VIDEO_SUFFIXES
# A live photo's video lasts three seconds, or a little more if the phone was still moving.
_LIVE_SECONDS = 5
_LIVE_SUFFIXES = (".mov", ".mp4")
# macOS's SF_DATALESS; and Windows' OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
_DATALESS, _RECALLED = 0x4000_0000, stat.FILE_ATTRIBUTE_OFFLINE | 0x4_0000 | 0x40_0000
_HAS_DATALESS_FILES = sys.platform in ("darwin", "win32")
# Older iCloud and Nextcloud put a small file in the photo's place: `.a.jpg.icloud`.
_STUB_SUFFIXES = (".icloud", ".nextcloud", ".owncloud")


class LibraryWalk(Walk):
    """Lists the photos and videos under some folders, and opens none that is only in the cloud.

    `left_out` has a reason for some keys of paths. `skipped` gets one for each path passed over.
    """

    def __init__(self, patterns: Iterable[str], left_out: Mapping[bytes, str]) -> None:
        super().__init__(also=VIDEO_SUFFIXES)
        self.skipped: dict[str, str] = {}
        self._patterns = {form(one.lower()) for one in patterns for form in (str, glob.escape)}
        self._left_out, self._real = left_out, cache(os.path.realpath)
        self._closed: set[str] = set()

    def files(self, sources: Sequence[str]) -> list[str]:
        """The files to read. A source is read whatever would keep a walk out of it."""
        found = dict.fromkeys(map(str, self.photos(sources)))
        clips = {path for path in found if _suffix(path) in _LIVE_SUFFIXES}.difference(sources)
        stills = {shot_of(path) for path in found if clips and _suffix(path) in JPEG_OR_HEIF}
        for path in clips:
            if shot_of(path) in stills and _is_brief(path):
                del found[path]
                self.skip(path, "paired")
        self.skipped = {path: why for path, why in self.skipped.items() if path not in found}
        return list(found)

    def is_gone(self, path: str) -> bool:
        """Whether a file that was not read is to leave the index: it is deleted, or is left out."""
        if path in self.skipped:
            return self.skipped[path] not in ("placeholder", "missing_extra")
        return not self._closed.isdisjoint(locations.upwards(path)) or locations.is_missing(path)

    def reason(self, entry: os.DirEntry[str], is_folder: bool) -> str | None:
        if entry.name.endswith(_STUB_SUFFIXES) and not is_folder:
            name = os.path.splitext(entry.name)[0].removeprefix(".")
            if _suffix(name) in _MEDIA:
                path = os.path.join(os.path.dirname(entry.path), name)
                self.skip(path, self._by_choice(path) or "placeholder")
                return ""
        if (reason := super().reason(entry, is_folder)) is not None:
            return reason
        if reason := self._by_choice(entry.path):
            return reason
        if is_folder:
            return "nomedia" if os.path.exists(os.path.join(entry.path, ".nomedia")) else None
        return "placeholder" if is_placeholder(entry.path) else None

    def skip(self, path: str, reason: str, *, is_folder: bool = False) -> None:
        """A folder is counted by its photos and videos, or as one if it only slows a scan down."""
        if not is_folder:
            self.skipped[path] = reason
            return
        self._closed.add(path)
        is_litter = self.is_litter(os.path.basename(path))
        self.skipped |= dict.fromkeys([path] if is_litter else self._media_in(path), reason)

    def _by_choice(self, path: str) -> str | None:
        if self._patterns and any(map(PurePath(path.lower()).match, self._patterns)):
            return "excluded"
        if not self._left_out:
            return None
        folder, name = os.path.split(path)
        paths = [path, os.path.join(self._real(folder), name)]
        if os.path.islink(path):  # noqa: PTH114
            paths += locations.upwards(self._real(path))
        return next(filter(None, (self._left_out.get(path_key(one)) for one in paths)), None)

    def _media_in(self, folder: str) -> Iterator[str]:
        for parent, below, names in os.walk(folder):
            below[:] = [name for name in below if not self.is_litter(name)]
            yield from (os.path.join(parent, name) for name in names if _suffix(name) in _MEDIA)


def patterns_of(given: str | Iterable[str]) -> list[str]:
    """`exclude` as it is stored. What starts with `./`, `../` or `~` is made absolute."""
    patterns = []
    for text in map(os.fspath, [given] if isinstance(given, str | os.PathLike) else given):
        pattern = text and (text.removeprefix("**/") or "*")
        if pattern.replace(os.sep, "/").split("/")[0] in (".", "..", "~"):
            pattern = os.path.abspath(os.path.expanduser(pattern))
        patterns.append(pattern and str(PurePath(pattern)))
    return patterns


def is_placeholder(path: str) -> bool:
    """Whether a file's content is in the cloud, so that opening it would download it."""
    if not _HAS_DATALESS_FILES:
        return False
    try:
        status = os.stat(path)
    except OSError:
        return False
    flags, attributes = (getattr(status, name, 0) for name in ("st_flags", "st_file_attributes"))
    return bool(flags & _DATALESS or attributes & _RECALLED)


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _is_brief(path: str) -> bool:
    """By the movie's header. FFmpeg would decode a frame of each live photo in every scan."""
    with suppress(OSError, OverflowError, ValueError), Path(path).open("rb") as file:
        if _enter(file, b"moov") and _enter(file, b"mvhd"):
            width = 8 if file.read(4)[:1] == b"\1" else 4
            file.seek(2 * width, os.SEEK_CUR)  # when it was made and changed
            ticks_a_second, ticks = int.from_bytes(file.read(4)), int.from_bytes(file.read(width))
            return 0 < ticks <= _LIVE_SECONDS * ticks_a_second
    return False


def _enter(file: BinaryIO, kind: bytes) -> bool:
    """Move to the content of the next box of this kind (ISO/IEC 14496-12)."""
    while len(head := file.read(8)) == 8:
        size = int.from_bytes(head[:4])
        rest = int.from_bytes(file.read(8)) - 16 if size == 1 else size - 8
        if head[4:] == kind or rest < 0:
            return head[4:] == kind
        file.seek(rest, os.SEEK_CUR)
    return False
