"""The index's folders, files and photos. Files with the same bytes are one photo."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from subface.storage.database import AMONG, Database, listed
from subface.storage.records import checksum
from subface.storage.visits import IS_VISIT

_BY_KEY = "substr(key, 1, 4) = ? AND key = ?"
# Whether a file's photo has anyone in it: a face, or a present person whom its metadata lists.
_SHOWS_SOMEONE = (
    "(EXISTS (SELECT 1 FROM faces WHERE photo = index_files.photo) OR EXISTS (SELECT 1"
    " FROM index_files AS copy CROSS JOIN mentions ON file = copy.id"
    " WHERE copy.photo = index_files.photo AND +person IN"
    " (SELECT person FROM people WHERE name NOT NULL UNION SELECT person FROM merges)))"
)


class Folder(IntEnum):
    """Why a folder is remembered."""

    DRIVE = 0  # a mount point or a link above an indexed file
    SCANNED = 1
    LEFT_OUT = 2  # unscanned, while a folder above it is still scanned
    OUTPUT = 3  # made by `find` for its copies, inside a folder that is scanned
    EXCLUDED = 4  # a pattern in place of a path


class IndexedFile(NamedTuple):
    """A file as it was last seen. `path` is None if its photo shows only people who were removed.

    `stamp` changes when the file does, and `sidecars` when one of its sidecars does.
    """

    id: int
    photo: int
    stamp: bytes
    sidecars: bytes
    path: str | None


class IndexedPhoto(NamedTuple):
    """`key` is the checksum of its file's SHA-256, and `size` its upright (width, height).

    `pixels` is its `Photo.checksum`, which is not kept without a face or a tag, or by format 2.
    `seconds` is the length of a video, which the index treats as a photo in every other way.
    """

    key: bytes
    size: tuple[int, int]
    pixels: bytes | None
    seconds: float | None = None

    @property
    def checksums(self) -> tuple[bytes, ...]:
        """Those by which its faces' places may be known, the most lasting first."""
        return tuple(filter(None, (self.pixels, self.key)))


def path_key(path: str) -> bytes:
    return checksum(os.fsencode(path))


class Files:
    """The tables `folders`, `index_files` and `index_photos`, inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def folders(self, *kinds: Folder) -> list[str]:
        """The paths of the scanned folders or drives. A hidden one is looked for on the disk."""
        query = f"SELECT key, path, depth FROM folders WHERE path NOT NULL AND kind {AMONG}"
        found = []
        for key, stored, depth in self._execute(query, (listed(kinds),)):
            path = os.fsdecode(stored)
            below = map(str, Path(path).glob("/".join("*" * depth))) if depth else [path]
            found += [one for one in below if path_key(one) == key]
        return found

    def folder_keys(self, kind: Folder) -> set[bytes]:
        return set(self._database.column("SELECT key FROM folders WHERE kind = ?", kind))

    def add_folders(self, folders: Iterable[str], kind: Folder) -> None:
        known = self.folder_keys(kind)
        for folder in folders:
            if (key := path_key(folder)) not in known:
                path = None if kind in (Folder.LEFT_OUT, Folder.OUTPUT) else os.fsencode(folder)
                self._database.append("folders", key=key, kind=kind, path=path, depth=0)

    def forget_folders(self, keys: Iterable[bytes], *kinds: Folder) -> None:
        self._database.execute_each(
            "UPDATE folders SET key = NULL, kind = NULL, path = NULL, depth = NULL"
            f" WHERE key = ? AND kind {AMONG}",
            ((key, listed(kinds)) for key in keys),
        )

    def hide(self, gives_away: Callable[[str], bool]) -> None:
        """Overwrite the paths for which this is true, unless a photo of someone needs one.

        A hidden folder is known by a folder above it and by its own checksum. A pattern stays, or
        the next scan would read what it excludes.
        """
        rows = self._execute(
            f"SELECT id, path, {_SHOWS_SOMEONE} FROM index_files WHERE path NOT NULL"
        )
        needed = {file: shows for file, path, shows in rows if gives_away(os.fsdecode(path))}
        if any(needed.values()):
            return
        self._execute(f"UPDATE index_files SET path = NULL WHERE id {AMONG}", (listed(needed),))
        query = "SELECT key, kind, path, depth FROM folders WHERE path NOT NULL"
        for key, kind, stored, depth in self._execute(query).fetchall():
            if kind != Folder.EXCLUDED and gives_away(path := os.fsdecode(stored)):
                self.forget_folders([key], kind)
                for levels, above in enumerate(map(str, Path(path).parents), depth + 1):
                    if not gives_away(above):
                        row = {"path": os.fsencode(above), "depth": levels}
                        self._database.append("folders", key=key, kind=kind, **row)
                        break

    def hide_if_erased(self, photos: Iterable[int]) -> None:
        """Overwrite the paths of photos whose people are all erased: a path may hold a name."""
        self._execute(
            "UPDATE index_files SET path = NULL WHERE photo IN (SELECT id FROM index_photos AS p"
            f" WHERE id {AMONG} AND EXISTS"
            " (SELECT 1 FROM places WHERE checksum IN (p.pixels, p.key) AND +face IS NULL))"
            f" AND NOT {_SHOWS_SOMEONE}",
            (listed(photos),),
        )

    def everything(self) -> dict[bytes, IndexedFile]:
        """Every file, by the key of its path."""
        query = "SELECT key, id, photo, stamp, sidecars, path FROM index_files WHERE key NOT NULL"
        return {row[0]: _file(*row[1:]) for row in self._execute(query)}

    def ids_by_path(self) -> dict[str, int]:
        rows = self._execute("SELECT path, id FROM index_files WHERE path IS NOT NULL")
        return {os.fsdecode(path): file for path, file in rows}

    def at(self, path: str) -> IndexedFile | None:
        key = path_key(path)
        query = f"SELECT id, photo, stamp, sidecars, path FROM index_files WHERE {_BY_KEY}"
        row = self._execute(query, (key[:4], key)).fetchone()
        return None if row is None else _file(*row)

    def put(self, path: str, photo: int, stamp: bytes, sidecars: bytes) -> int:
        """Record which photo a file holds now, and return the file's id."""
        old = self.at(path)
        if old is not None and old.photo == photo and old.path is not None:
            # Checksums have one length, so the row stays where it is.
            query = "UPDATE index_files SET stamp = ?, sidecars = ? WHERE id = ?"
            self._execute(query, (stamp, sidecars, old.id))
            return old.id
        if old is not None:
            self.forget([old.id])
        row = {"key": path_key(path), "stamp": stamp, "sidecars": sidecars}
        return self._database.append("index_files", photo=photo, path=os.fsencode(path), **row)

    def forget(self, files: Iterable[int]) -> None:
        ids = listed(files)
        for table in ("mentions", "dates"):
            self._execute(f"DELETE FROM {table} WHERE file {AMONG}", (ids,))
        self._execute(
            "UPDATE index_files SET photo = NULL, key = NULL, stamp = NULL, sidecars = NULL,"
            f" path = NULL WHERE id {AMONG}",
            (ids,),
        )

    def paths(self, photos: Iterable[int]) -> dict[int, list[str]]:
        """The paths of each photo that has any, the first seen first."""
        paths = defaultdict(list)
        for photo, path in self._execute(
            f"SELECT photo, path FROM index_files WHERE photo {AMONG} AND path NOT NULL"
            " ORDER BY photo, id",
            (listed(photos),),
        ):
            paths[photo].append(os.fsdecode(path))
        return dict(paths)

    def photo_keys(self) -> set[bytes]:
        return set(self._database.column("SELECT key FROM index_photos WHERE key NOT NULL"))

    def photo_with(self, key: bytes) -> int | None:
        """The photo whose file's SHA-256 has this `checksum`."""
        query = f"SELECT id FROM index_photos WHERE {_BY_KEY}"
        photo: int | None = self._database.value(query, key[:4], key)
        return photo

    def photo(self, photo: int) -> IndexedPhoto:
        query = "SELECT key, width, height, pixels, seconds FROM index_photos WHERE id = ?"
        key, width, height, *rest = self._execute(query, (photo,)).fetchone()
        return IndexedPhoto(key, (width, height), *rest)

    def videos(self, photos: Iterable[int]) -> dict[int, float]:
        """The length in seconds of those of the photos that are videos."""
        query = f"SELECT id, seconds FROM index_photos WHERE id {AMONG} AND seconds NOT NULL"
        return dict(self._execute(query, (listed(photos),)))

    def add_photo(self, photo: IndexedPhoto) -> int:
        width, height = photo.size
        row = {"key": photo.key, "width": width, "height": height, "pixels": photo.pixels}
        return self._database.append("index_photos", seconds=photo.seconds, **row)

    def erased_by_file(self) -> dict[int, bytes]:
        """The key of each photo from format 2 that has an erased face, and no `pixels` yet."""
        rows = self._execute(
            "SELECT id, key FROM places JOIN index_photos ON substr(key, 1, 4) ="
            " substr(checksum, 1, 4) AND key = checksum WHERE face IS NULL AND pixels IS NULL"
        )
        return dict(rows)

    def add_pixels(self, key: bytes, pixels: bytes) -> None:
        """Know a photo and its faces' places by its pixels, where only its file was known."""
        self._execute(f"UPDATE index_photos SET pixels = ? WHERE {_BY_KEY}", (pixels, key[:4], key))
        self._execute("UPDATE places SET checksum = ? WHERE checksum = ?", (pixels, key))

    def count_photos(self) -> int:
        return int(self._database.value("SELECT count(DISTINCT photo) FROM index_files"))

    def forget_photos_without_files(self) -> list[int]:
        """Overwrite them, and return their ids."""
        photos = self._database.column(
            "SELECT id FROM index_photos WHERE key NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM index_files WHERE photo = index_photos.id)"
            f" AND id NOT {IS_VISIT}"
        )
        self._execute(
            "UPDATE index_photos SET key = NULL, width = NULL, height = NULL, pixels = NULL,"
            f" seconds = NULL WHERE id {AMONG}",
            (listed(photos),),
        )
        return photos


def _file(id: int, photo: int, stamp: bytes, sidecars: bytes, path: bytes | None) -> IndexedFile:
    return IndexedFile(id, photo, stamp, sidecars, None if path is None else os.fsdecode(path))
