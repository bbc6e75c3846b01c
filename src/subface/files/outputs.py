"""Writing into a folder that the user named, without ever replacing a file."""

import filecmp
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from subface.errors import InputError
from subface.files.names import file_name

# The comment in each picture and video that subface draws, by which a scan leaves them out.
OUTPUT_MARK = "Made by subface"
# The mode of an ordinary new file, before the user's umask.
_ANYONE = 0o666


class OutputFolder:
    """Gives each output a name of its own: `a.jpg`, then `holiday-a.jpg`, then `holiday-a-2.jpg`.

    A file with the very same bytes from an earlier run is kept and not written twice. An output
    is no more readable to others than its source.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._names: dict[tuple[Path, str, str, str], Iterator[Path]] = {}
        self._taken: set[Path] = set()
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a folder for the output.")
        self.path.mkdir(parents=True, exist_ok=True)

    def write(
        self,
        data: bytes,
        source: Path,
        *,
        suffix: str | None = None,
        group: str | None = None,
        shows: Iterable[Path] = (),
    ) -> Path:
        """Write a file named after `source`, in a sub-folder named after `group` if given.

        `shows` are any further photos of which it holds a part, as a contact sheet does.
        """
        return self._claim(data, source, suffix, group, [source, *shows])

    def copy(self, source: Path, *, group: str | None = None, name: str | None = None) -> Path:
        """Copy a photo or a video, under its own name or another, keeping its date."""
        return self._claim(source, source.with_name(name or source.name), None, group, [source])

    def reserve(self, source: Path, *, suffix: str, shows: Iterable[Path] = ()) -> Path:
        """A new empty file named after `source`, for a writer that needs a path."""
        return self._claim(b"", source, suffix, None, [source, *shows])

    def _claim(
        self,
        content: bytes | Path,
        source: Path,
        suffix: str | None,
        group: str | None,
        shows: list[Path],
    ) -> Path:
        folder = self.path if group is None else self.path / file_name(group)
        folder.mkdir(exist_ok=True)
        if suffix is None:
            suffix = f".{file_name(source.suffix)[:20]}" if source.suffix else ""
        key = (folder, source.absolute().parent.name, source.stem, suffix)
        names = self._names.setdefault(key, _candidates(*key))
        free = (name for name in names if name not in self._taken)
        target = next(name for name in free if _place(content, name, shows))
        self._taken.add(target)
        return target


def create_like(target: Path, sources: Iterable[Path]) -> None:
    """Create an empty file that others can read only if they can read all the `sources`.

    Raises `FileExistsError` if the name is taken. If no source is a file, as with a camera, the
    new one is for its owner alone.
    """
    mode, groups = _ANYONE, set()
    for source in sources:
        with suppress(OSError):
            status = source.stat()
            mode &= status.st_mode | stat.S_IRWXU
            groups.add(status.st_gid)
    if not groups:
        mode &= stat.S_IRWXU
    # Only the new file can tell which group it is given, so it stays empty until that is known.
    target.touch(mode, exist_ok=False)
    if groups - {target.stat().st_gid} and mode & stat.S_IRGRP and not mode & stat.S_IROTH:
        target.unlink()
        target.touch(mode & ~stat.S_IRWXG, exist_ok=False)


def _candidates(folder: Path, parent: str, stem: str, suffix: str) -> Iterator[Path]:
    yield folder / f"{file_name(stem)}{suffix}"
    longer = file_name(f"{parent}-{stem}")
    yield folder / f"{longer}{suffix}"
    yield from (folder / f"{longer}-{number}{suffix}" for number in count(2))


def _place(content: bytes | Path, target: Path, shows: list[Path]) -> bool:
    """Whether `target` now holds the bytes, or a copy of the file."""
    try:
        create_like(target, shows)
    except FileExistsError:
        return target.is_file() and _holds(target, content)
    try:
        if isinstance(content, bytes):
            target.write_bytes(content)
        else:
            shutil.copyfile(content, target)
            status = content.stat()
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    except BaseException:
        target.unlink()  # half a photo would pass for a whole one
        raise
    return True


def _holds(target: Path, content: bytes | Path) -> bool:
    if isinstance(content, Path):
        return filecmp.cmp(content, target, shallow=False)
    return 0 < len(content) == target.stat().st_size and target.read_bytes() == content
