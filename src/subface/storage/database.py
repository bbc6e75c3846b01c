"""The gallery's SQLite file: creating it, refusing other files, and transactions."""

import json
import os
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any, Self

from subface.errors import GalleryError, ReadOnlyError
from subface.storage.schema import FORMAT_VERSION, STATEMENTS

APPLICATION_ID = int.from_bytes(b"SUBF")
# Long enough for any other program's change but the rebuilding of a large gallery.
BUSY_SECONDS = 60
IN_MEMORY = ":memory:"
_SETTINGS = (
    "trusted_schema = OFF",  # a file from elsewhere must not call functions
    "secure_delete = ON",
    "temp_store = MEMORY",  # or faces could be left in a temporary file
    "synchronous = EXTRA",
    # In pages. A change that outgrows memory shuts readers out, a camera too, until it commits.
    "cache_spill = 10000",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
)
# Up to this size, checking every page on opening costs a few milliseconds.
_CHECK_BYTES = 16 << 20
# In a query, `column {AMONG}` takes its values from one parameter that `listed` has made.
AMONG = "IN (SELECT value FROM json_each(?))"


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
    _configure(connection)
    connection.execute("BEGIN")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    for statement in STATEMENTS:
        connection.execute(statement)
    query = "INSERT INTO state (method, fingerprint) VALUES (?, ?)"
    connection.execute(query, (method, fingerprint))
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
    """One connection to a gallery file, which threads take in turn.

    A read-only file that needs a migration or other derived work is copied into memory for it.
    """

    def __init__(self, connection: sqlite3.Connection, path: Path, *, read_only: bool) -> None:
        self.path, self.read_only = path, read_only
        self.lock = threading.RLock()
        self._connection = self._file = connection
        self._copied_version = 0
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

    def execute(self, query: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        """Run one statement, inside a transaction."""
        return self._connection.execute(query, values)

    def execute_each(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run one statement with each row of values."""
        self._connection.executemany(query, rows)

    def column(self, query: str, *values: object) -> list[Any]:
        """The first value of each row of an answer."""
        return [row[0] for row in self.execute(query, values)]

    def value(self, query: str, *values: object) -> Any:
        """The first value of an answer, or None if it has no row."""
        return next(iter(self.column(query, *values)), None)

    def append(self, table: str, **values: object) -> int:
        """Add a row, and return its id."""
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})"
        return self.execute(query, values).lastrowid or 0

    def _prepare(self) -> None:
        _configure(self._file)
        if self.path.stat().st_size <= _CHECK_BYTES:
            (verdict,) = self.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise damaged(self.path, verdict.splitlines()[-1])

    @contextmanager
    def transaction(
        self,
        *,
        write: bool = False,
        derived: bool = False,
        on_failure: Callable[[], None] = lambda: None,
    ) -> Iterator[None]:
        """See one state of the file; with `write`, change it wholly or not at all.

        A `derived` change follows from what the file holds, so a copy in memory will do for it.
        `on_failure` is called before any other thread gets its turn.
        """
        with self.lock, _explained(self.path):
            self._check_open()
            if write and not derived:
                self.check_writable()
            elif write and self.read_only and self._connection is self._file:
                self._copied_version = self._pragma("data_version")
                self._file.backup(copy := _connect(IN_MEMORY))
                self._connection = copy
            try:
                self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield
                self.execute("COMMIT")
            except BaseException:
                on_failure()
                raise
            finally:
                self._connection.rollback()

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """Let the transactions in this block give up sooner on another program's lock."""
        with self.lock:
            self._check_open()
            usual = self._pragma("busy_timeout")
            self._pragma(f"busy_timeout = {round(seconds * 1000)}")
            try:
                yield
            finally:
                self._pragma(f"busy_timeout = {usual}")

    def check_writable(self) -> None:
        """Refuse before any work is spent on a change that cannot be stored."""
        if self.read_only:
            raise ReadOnlyError(f"{self.path}: {_READ_ONLY}")

    def drop_stale_copy(self) -> bool:
        """Return to the file if it has changed since it was copied. Needs the `lock`."""
        if self._closed or self._connection is self._file:
            return False
        with _explained(self.path):
            if self._pragma("data_version") == self._copied_version:
                return False
        self._connection.close()
        self._connection = self._file
        return True

    def format_version(self) -> int:
        """The format of the file itself, inside a transaction."""
        return self._pragma("user_version")

    def size(self) -> int:
        """The file's length in bytes, inside a transaction."""
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._file.execute(query).fetchone()[0])

    def shrink(self) -> None:
        """Give the file's unused pages back, outside any transaction."""
        with self.lock, _explained(self.path):
            self.execute("VACUUM")

    def close(self) -> None:
        """Release the file. Closing twice is harmless."""
        with self.lock:
            self._closed = True
            self._connection.close()
            self._file.close()

    def _check_open(self) -> None:
        if self._closed:
            raise GalleryError(f"{self.path}: the gallery is closed. Open it again.")

    def _pragma(self, name: str) -> int:
        return int(self._file.execute(f"PRAGMA {name}").fetchone()[0])


def file_uri(path: PurePath) -> str:
    """An absolute path as SQLite takes it: with a share's server in the path, not as the host."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def _configure(connection: sqlite3.Connection) -> None:
    for setting in _SETTINGS:
        connection.execute(f"PRAGMA {setting}")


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
    if version not in range(1, FORMAT_VERSION + 1):
        raise GalleryError(
            f"{path}: the gallery has format {version}, and this subface reads formats "
            f"1 to {FORMAT_VERSION}. Upgrade to a newer subface."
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
        if code == sqlite3.SQLITE_CORRUPT or "Could not decode" in str(error):
            raise damaged(path, error) from error
        if code not in _CAUSES:
            raise  # a fault in subface, for which nobody should replace their gallery
        kind = ReadOnlyError if code == sqlite3.SQLITE_READONLY else GalleryError
        raise kind(f"{path}: {_CAUSES[code]}") from error
    except OSError as error:
        raise GalleryError(f"{path}: {error.strerror}. Check its folder.") from error
