"""The gallery's SQLite file: creating it, refusing other files, and transactions."""

import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Self

from subface.errors import GalleryError, ReadOnlyError

FORMAT_VERSION = 1
# With a photo index. A subface that knows none must refuse the file, or `remove` would miss it.
INDEXED_FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"SUBF")
# Long enough for any other program's change but the rebuilding of a large gallery.
BUSY_SECONDS = 60
IN_MEMORY = ":memory:"
_SETTINGS = (
    "trusted_schema = OFF",  # a file from elsewhere must not call functions
    "secure_delete = ON",
    "temp_store = MEMORY",  # or faces could be left in a temporary file
    "synchronous = EXTRA",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
)
# Up to this size, checking every page on opening costs a few milliseconds.
_CHECK_BYTES = 16 << 20

# Rows are appended and blanked, never deleted or grown. Either would make SQLite move other rows
# between pages, and a move can leave a copy behind that `secure_delete` does not reach.
_FACES = (
    "CREATE TABLE faces (id INTEGER PRIMARY KEY, person INTEGER, hash BLOB, source_hash BLOB,"
    " cropped INTEGER, x INTEGER, y INTEGER, width INTEGER, height INTEGER, crop BLOB)",
    "CREATE INDEX faces_by_person ON faces (person) WHERE person IS NOT NULL",
    "CREATE INDEX faces_by_hash ON faces (substr(hash, 1, 4))",
)
# What a new face model rewrites. A read-only gallery gets copies of these tables in memory.
DERIVED_TABLES = {
    "model": "method TEXT NOT NULL, fingerprint TEXT NOT NULL",
    "templates": "face INTEGER PRIMARY KEY, vector BLOB",
    "people": "revision INTEGER PRIMARY KEY, person INTEGER NOT NULL, name TEXT, faces INTEGER,"
    " sort_key BLOB, centroid BLOB",
}
_SCHEMA = (*_FACES, *(f"CREATE TABLE {name} ({sql})" for name, sql in DERIVED_TABLES.items()))


def damaged(path: Path, cause: object) -> GalleryError:
    """The error for a gallery whose content makes no sense."""
    return GalleryError(f"{path}: the gallery is damaged ({cause}). Restore it from a backup.")


def listed(numbers: Iterable[int]) -> str:
    """Any number of whole numbers as one parameter, for `json_each`."""
    return json.dumps(list(numbers), default=int)


def create_file(path: Path, method: str, fingerprint: str) -> bool:
    """Make an empty gallery appear whole or not at all. False if the path is already taken."""
    journal = Path(f"{path}-journal")
    orphaned = journal.exists()
    if os.path.lexists(path):
        return False
    with _explained(path):
        if orphaned:
            # SQLite would play a deleted gallery's journal back into the new one.
            journal.unlink(missing_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".subface-")  # mode 0600
        os.close(handle)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.execute("PRAGMA journal_mode = OFF")
                _write_schema(connection, method, fingerprint)
            return _publish(Path(draft), path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _write_schema(connection: sqlite3.Connection, method: str, fingerprint: str) -> None:
    for setting in _SETTINGS:
        connection.execute(f"PRAGMA {setting}")
    connection.execute("BEGIN")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for statement in _SCHEMA:
        connection.execute(statement)
    connection.execute("INSERT INTO model VALUES (?, ?)", (method, fingerprint))
    connection.execute("COMMIT")


def _publish(draft: Path, path: Path) -> bool:
    try:
        path.hardlink_to(draft)  # unlike a rename, never replaces a gallery made meanwhile
    except OSError:
        if os.path.lexists(path):
            return False
        draft.rename(path)  # memory cards and some network shares have no hard links
    return True


class Database:
    """One connection to a gallery file, which threads take in turn."""

    def __init__(self, connection: sqlite3.Connection, path: Path, *, read_only: bool) -> None:
        self.path, self.read_only = path, read_only
        self._connection, self.execute = connection, connection.execute
        self._lock = threading.RLock()
        self._closed = False

    @classmethod
    def open(cls, path: Path, *, read_only: bool) -> Self:
        """Open a gallery's file, and refuse any other."""
        with _explained(path):
            _check_header(path)
            folder = path.resolve().parent  # the journal is written there
            connection = _connect(f"{file_uri(path.absolute())}?mode={'ro' if read_only else 'rw'}")
            writable = all(os.access(place, os.W_OK) for place in (path, folder))
            database = cls(connection, path, read_only=read_only or not writable)
            try:
                database._prepare()
            except BaseException as error:
                database.close()
                if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes the bad bytes
                    raise damaged(path, "its list of tables is unreadable") from error
                raise
        return database

    @classmethod
    def in_memory(cls, method: str, fingerprint: str) -> Self:
        """An empty gallery that has no file, and is gone once it is closed."""
        connection = _connect(IN_MEMORY)
        _write_schema(connection, method, fingerprint)
        return cls(connection, Path(IN_MEMORY), read_only=False)

    def _prepare(self) -> None:
        for setting in _SETTINGS:
            self.execute(f"PRAGMA {setting}")
        if not set(_SCHEMA) <= {sql for (sql,) in self.execute("SELECT sql FROM sqlite_master")}:
            raise damaged(self.path, "its tables are not as they were made")
        if self.path.stat().st_size <= _CHECK_BYTES:
            (verdict,) = self.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise damaged(self.path, verdict.splitlines()[-1])

    @contextmanager
    def transaction(
        self, *, write: bool = False, on_failure: Callable[[], None] = lambda: None
    ) -> Iterator[None]:
        """See one state of the file; with `write`, change it wholly or not at all.

        `on_failure` is called before any other thread gets its turn.
        """
        with self._lock, _explained(self.path):
            if self._closed:
                raise GalleryError(f"{self.path}: the gallery is closed. Open it again.")
            if write:
                self.check_writable()
            try:
                self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.execute("COMMIT")
            except BaseException:
                on_failure()
                raise
            finally:
                self._connection.rollback()

    def check_writable(self) -> None:
        """Refuse before any work is spent on a change that cannot be stored."""
        if self.read_only:
            raise ReadOnlyError(f"{self.path}: {_READ_ONLY}")

    def format_version(self) -> int:
        """The file's format, inside a transaction."""
        return int(self.execute("PRAGMA user_version").fetchone()[0])

    def size(self) -> int:
        """The file's length in bytes, inside a transaction."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.execute(query).fetchone()[0])

    def shrink(self) -> None:
        """Give the file's unused pages back, outside any transaction."""
        with self._lock, _explained(self.path):
            self.execute("VACUUM")

    def close(self) -> None:
        """Release the file. Closing twice is harmless."""
        with self._lock:
            self._closed = True
            self._connection.close()


def file_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it: with a share's server in the path, not as the host."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def _check_header(path: Path) -> None:
    """Look without locking, recovering or checkpointing, so that a stranger's file stays as it is.

    SQLite does the reading: closing a file from Python drops the whole process's locks on it.
    """
    if not path.exists():
        raise GalleryError(f"{path}: no such gallery. Check the path, or enroll to create one.")
    application, version = None, None
    if path.is_file():
        uri = f"{file_uri(path.absolute())}?mode=ro&immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as probe:
            # Tolerates the half-written state that the real connection will roll back.
            probe.execute("PRAGMA writable_schema = ON")
            (application,) = probe.execute("PRAGMA application_id").fetchone()
            (version,) = probe.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID:
        raise GalleryError(f"{path}: {_FOREIGN}")
    if version not in (FORMAT_VERSION, INDEXED_FORMAT_VERSION):
        raise GalleryError(
            f"{path}: the gallery has format {version}, and this subface reads formats "
            f"{FORMAT_VERSION} and {INDEXED_FORMAT_VERSION}. Upgrade to a newer subface."
        )


_FOREIGN = "not a subface gallery. Check the path; the gallery is the first argument."
_READ_ONLY = "the gallery is read-only. Allow writing to it and to its folder, or use a copy."
_CAUSES = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_BUSY: f"another program has held the gallery for {BUSY_SECONDS} s. Try again.",
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and run this again; nothing is lost.",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. Check it, then run this again.",
    sqlite3.SQLITE_CANTOPEN: "cannot open the gallery. Check its permissions and its folder's.",
}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code not in _CAUSES:
            raise damaged(path, error) from error
        kind = ReadOnlyError if code == sqlite3.SQLITE_READONLY else GalleryError
        raise kind(f"{path}: {_CAUSES[code]}") from error
    except OSError as error:
        raise GalleryError(f"{path}: {error.strerror}. Check its folder.") from error
