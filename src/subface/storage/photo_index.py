"""The photo index's tables: adding and dropping them, and what removing a person does to them.

A gallery has them, and with them format 2, from its first scan until the index is dropped.
"""

from enum import IntEnum
from typing import NamedTuple

from subface.storage.database import (
    FORMAT_VERSION,
    INDEXED_FORMAT_VERSION,
    Database,
    damaged,
)


class Status(IntEnum):
    """What a person has said about an indexed face."""

    OPEN = 0  # nothing, so any name that it has is a guess
    CONFIRMED = 1
    IGNORED = 2
    ERASED = 3  # only its box is left, so that a scan does not bring it back


class Placing(IntEnum):
    """How an open face came by its group."""

    PENDING = 0  # not yet compared with every face that is waiting for a name
    GROUPED = 1
    MERGED = 2  # by hand, which outlasts a change of method
    APART = 3  # taken out of a group by hand, and never put into one again


class IndexState(NamedTuple):
    """How far the index has caught up with the gallery.

    `people_key` is a checksum of who had which faces at `people_revision`; a rename leaves it.
    """

    fingerprint: str
    people_revision: int
    people_key: bytes
    last_scored: int
    last_group: int
    scanning: bool
    revision: int


# Paths, checksums, crops and templates are appended and blanked like the gallery's own rows. What
# changes often is kept apart in the last three tables, whose stray copies would give nothing away.
_TABLES = {
    "index_folders": "id INTEGER PRIMARY KEY, path BLOB, scanned INTEGER",
    "index_files": "id INTEGER PRIMARY KEY, photo INTEGER, key BLOB, stamp BLOB, sidecars BLOB,"
    " path BLOB",
    "index_photos": "id INTEGER PRIMARY KEY, key BLOB, width INTEGER, height INTEGER",
    "index_crops": "face INTEGER PRIMARY KEY, source_hash BLOB, cropped INTEGER, crop BLOB",
    "index_templates": "face INTEGER PRIMARY KEY, vector BLOB",
    "index_faces": "id INTEGER PRIMARY KEY, photo INTEGER, x INTEGER, y INTEGER, width INTEGER,"
    " height INTEGER, status INTEGER, person INTEGER, guess INTEGER, score REAL,"
    " face_group INTEGER, placing INTEGER, enrolled INTEGER, region INTEGER",
    "index_rejections": "face INTEGER, person INTEGER, PRIMARY KEY (face, person)",
    "index_state": "fingerprint TEXT, people_revision INTEGER, people_key BLOB,"
    " last_scored INTEGER, last_group INTEGER, scanning INTEGER, revision INTEGER",
}
_FILE_INDEXES = {
    "index_files_by_photo": "index_files (photo)",
    "index_files_by_key": "index_files (substr(key, 1, 4))",
    "index_photos_by_key": "index_photos (substr(key, 1, 4))",
}
_FACE_INDEXES = {
    "index_faces_by_photo": "index_faces (photo, status)",
    "index_faces_by_person": "index_faces (person, photo, width) WHERE person IS NOT NULL",
    "index_faces_by_group": "index_faces (status, person, face_group, width)",
    "index_faces_by_guess": "index_faces (person, score, guess) WHERE guess IS NOT NULL",
    "index_faces_by_enrolled": "index_faces (enrolled) WHERE enrolled IS NOT NULL",
}
_REOPENED = (
    f"status = {Status.OPEN}, person = NULL, guess = NULL, score = NULL, enrolled = NULL,"
    f" placing = CASE WHEN face_group IS NULL THEN {Placing.PENDING} ELSE placing END"
)


class PhotoIndex:
    """The index as a whole, for use inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def exists(self) -> bool:
        """Whether the gallery has been scanned."""
        return self._database.format_version() == INDEXED_FORMAT_VERSION

    def create(self, fingerprint: str) -> None:
        """Take a gallery of format 1 to format 2. Nothing that it holds is touched."""
        if self.exists():
            return
        for table, columns in _TABLES.items():
            self._execute(f"CREATE TABLE {table} ({columns})")
        for index, definition in (_FILE_INDEXES | _FACE_INDEXES).items():
            self._execute(f"CREATE INDEX {index} ON {definition}")
        self._execute("INSERT INTO index_state VALUES (?, 0, x'', 0, 0, 0, 1)", (fingerprint,))
        self._execute(f"PRAGMA user_version = {INDEXED_FORMAT_VERSION}")

    def drop(self) -> None:
        """Overwrite the whole index, which leaves a gallery of format 1."""
        if self.exists():
            for table in _TABLES:
                self._execute(f"DROP TABLE {table}")
            self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def state(self) -> IndexState:
        row = self._execute("SELECT * FROM index_state").fetchone()
        if row is None:
            raise damaged(self._database.path, "its photo index has no state")
        return IndexState(*row)

    def revision(self) -> int:
        """The file's own revision, whatever has been worked out in memory since."""
        return int(self._execute("SELECT total(revision) FROM main.index_state").fetchone()[0])

    def advance(self, **changes: str | bytes | int) -> None:
        """Record a change to the index, and any new values in its `state`."""
        columns = "".join(f", {column} = :{column}" for column in changes)
        self._execute(f"UPDATE index_state SET revision = revision + 1{columns}", changes)

    def shadow(self, fingerprint: str) -> None:
        """Let a read-only index catch up in memory: temporary tables hide the file's own."""
        if self._shadowed_version() is not None:
            return
        copied = ["index_faces", "index_state"]
        empty = ["index_templates"] if self.state().fingerprint != fingerprint else []
        for table in copied + empty:
            self._execute(f"CREATE TEMP TABLE {table} ({_TABLES[table]})")
        for table in copied:
            self._execute(f"INSERT INTO temp.{table} SELECT * FROM main.{table}")
        for index, definition in _FACE_INDEXES.items():
            self._execute(f"CREATE INDEX temp.{index} ON {definition}")
        self._execute(f"CREATE TEMP TABLE index_shadow AS SELECT {self._data_version()}")

    def drop_stale_shadow(self) -> None:
        """Give up the copies in memory if another program has changed the file since."""
        if self._shadowed_version() not in (None, self._data_version()):
            for table in (*_TABLES, "index_shadow"):
                self._execute(f"DROP TABLE IF EXISTS temp.{table}")

    def erase_person(self, person: int) -> None:
        """Overwrite every face that has this name, and the paths of photos with nobody else."""
        if not self.exists():
            return
        query = "SELECT id, photo FROM index_faces WHERE person = ?"
        for face, photo in self._execute(query, (person,)).fetchall():
            self.erase_face(face)
            self.hide_paths(photo)
        self.release_person(person)

    def erase_face(self, face: int) -> None:
        """Overwrite all that is kept of a face but its box."""
        self._execute(
            "UPDATE index_crops SET source_hash = NULL, crop = NULL WHERE face = ?", (face,)
        )
        self._execute("UPDATE index_templates SET vector = NULL WHERE face = ?", (face,))
        self._execute("DELETE FROM index_rejections WHERE face = ?", (face,))
        self._execute(
            f"UPDATE index_faces SET status = {Status.ERASED}, person = NULL, guess = NULL,"
            " score = NULL, face_group = NULL, enrolled = NULL, region = NULL WHERE id = ?",
            (face,),
        )

    def hide_paths(self, photo: int) -> None:
        """Overwrite a photo's paths if all of its faces are erased: a path may hold a name."""
        self._execute(
            "UPDATE index_files SET path = NULL WHERE photo = :photo"
            f" AND (SELECT min(status) FROM index_faces WHERE photo = :photo) = {Status.ERASED}",
            {"photo": photo},
        )

    def release_person(self, person: int) -> None:
        """Take the name of someone who is no longer enrolled off their faces."""
        if self.exists():
            self._execute(f"UPDATE index_faces SET {_REOPENED} WHERE person = ?", (person,))
            self._execute(
                "UPDATE index_faces SET guess = NULL, score = NULL WHERE guess = ?", (person,)
            )
            self._execute("DELETE FROM index_rejections WHERE person = ?", (person,))
            self.advance()

    def reopen(self, face: int) -> None:
        """Take back what was said about a face, but for its rejections."""
        self._execute(f"UPDATE index_faces SET {_REOPENED} WHERE id = ?", (face,))

    def merge_people(self, person: int, into: int) -> None:
        """Give one person's faces and rejections to another."""
        if not self.exists():
            return
        pair = (into, person)
        self._execute("UPDATE index_faces SET person = ? WHERE person = ?", pair)
        self._execute("UPDATE index_faces SET guess = ? WHERE guess = ?", pair)
        # "Not Tom but Tommy" is void once the two are one.
        self._execute(
            "DELETE FROM index_rejections WHERE person IN (?1, ?2)"
            " AND face IN (SELECT id FROM index_faces WHERE person = ?1)",
            pair,
        )
        self._execute("UPDATE OR IGNORE index_rejections SET person = ? WHERE person = ?", pair)

    def _data_version(self) -> int:
        return int(self._execute("PRAGMA data_version").fetchone()[0])

    def _shadowed_version(self) -> int | None:
        if self._execute("SELECT 1 FROM temp.sqlite_master WHERE name = 'index_shadow'").fetchall():
            return int(self._execute("SELECT * FROM index_shadow").fetchall()[0][0])
        return None
