"""The index's folders, files and photos. Files with the same bytes are one photo."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from subface.storage.database import Database, listed

_BLANK_FILE = "photo = NULL, key = NULL, stamp = NULL, sidecars = NULL, path = NULL"
_BY_KEY = "substr(key, 1, 4) = ? AND key = ?"


class IndexedFile(NamedTuple):
    """A file as it was last seen. `path` is None if its photo shows only people who were removed.

    `stamp` changes when the file does, and `sidecars` when one of its sidecars does.
    """

    id: int
    photo: int
    stamp: bytes
    sidecars: bytes
    path: str | None


def checksum(data: bytes) -> bytes:
    """The sixteen bytes by which the index knows a path, a photo's SHA-256 or a file's dates."""
    return hashlib.blake2b(data, digest_size=16).digest()


def path_key(path: str) -> bytes:
    return checksum(os.fsencode(path))


class IndexedFiles:
    """The tables `index_folders`, `index_files` and `index_photos`, inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def folders(self) -> dict[str, bool]:
        """The folders that a drive may be behind, each with whether it was given to `scan`."""
        rows = self._execute("SELECT path, scanned FROM index_folders WHERE path IS NOT NULL")
        return {os.fsdecode(path): bool(scanned) for path, scanned in rows}

    def add_folders(self, folders: Iterable[str], *, scanned: bool) -> None:
        known = self.folders()
        for folder in folders:
            if folder not in known or (scanned and not known[folder]):
                self.forget_folder(folder)
                row = (os.fsencode(folder), scanned)
                self._execute("INSERT INTO index_folders VALUES (NULL, ?, ?)", row)

    def forget_folder(self, folder: str) -> None:
        self._execute("UPDATE index_folders SET path = NULL WHERE path = ?", (os.fsencode(folder),))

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

    def put(self, path: str, photo: int, stamp: bytes, sidecars: bytes) -> None:
        """Record which photo a file holds now."""
        old = self.at(path)
        if old is not None and old.photo == photo and old.path is not None:
            # Checksums have one length, so the row stays where it is.
            query = "UPDATE index_files SET stamp = ?, sidecars = ? WHERE id = ?"
            self._execute(query, (stamp, sidecars, old.id))
            return
        if old is not None:
            self.forget(old.id)
        row = (photo, path_key(path), stamp, sidecars, os.fsencode(path))
        self._execute("INSERT INTO index_files VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def forget(self, file: int) -> None:
        self._execute(f"UPDATE index_files SET {_BLANK_FILE} WHERE id = ?", (file,))

    def paths(self, photos: Iterable[int]) -> dict[int, list[str]]:
        """The paths of each photo that has any, the first seen first."""
        paths = defaultdict(list)
        for photo, path in self._execute(
            "SELECT photo, path FROM index_files WHERE photo IN (SELECT value FROM json_each(?))"
            " AND path IS NOT NULL ORDER BY photo, id",
            (listed(photos),),
        ):
            paths[photo].append(os.fsdecode(path))
        return dict(paths)

    def photo_keys(self) -> set[bytes]:
        return {key for (key,) in self._execute("SELECT key FROM index_photos WHERE key NOT NULL")}

    def photo_with(self, key: bytes) -> int | None:
        """The photo whose file's SHA-256 has this `checksum`."""
        query = f"SELECT id FROM index_photos WHERE {_BY_KEY}"
        row = self._execute(query, (key[:4], key)).fetchone()
        return None if row is None else int(row[0])

    def photo(self, photo: int) -> tuple[bytes, tuple[int, int]]:
        """A photo's key, and its upright (width, height)."""
        query = "SELECT key, width, height FROM index_photos WHERE id = ?"
        key, width, height = self._execute(query, (photo,)).fetchone()
        return key, (width, height)

    def add_photo(self, key: bytes, size: tuple[int, int]) -> int:
        query = "INSERT INTO index_photos VALUES (NULL, ?, ?, ?)"
        return self._execute(query, (key, *size)).lastrowid or 0

    def count_photos(self) -> int:
        return int(self._execute("SELECT count(DISTINCT photo) FROM index_files").fetchone()[0])

    def forget_photos_without_files(self) -> list[int]:
        """Overwrite them, and return their ids."""
        rows = self._execute(
            "SELECT id FROM index_photos WHERE key IS NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM index_files WHERE photo = index_photos.id)"
        ).fetchall()
        query = "UPDATE index_photos SET key = NULL, width = NULL, height = NULL WHERE id = ?"
        for row in rows:
            self._execute(query, row)
        return [photo for (photo,) in rows]


def _file(id: int, photo: int, stamp: bytes, sidecars: bytes, path: bytes | None) -> IndexedFile:
    return IndexedFile(id, photo, stamp, sidecars, None if path is None else os.fsdecode(path))
