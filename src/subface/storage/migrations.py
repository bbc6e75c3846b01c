"""Bringing a file of an earlier format to the present one, one numbered step at a time."""

import os
import sqlite3
from collections import defaultdict
from contextlib import closing
from functools import cache
from typing import Any

from subface.storage.database import IN_MEMORY, Database, damaged
from subface.storage.decisions import NOTHING, Decisions, FaceDecision
from subface.storage.files import path_key
from subface.storage.records import checksum, same_place
from subface.storage.schema import FORMAT_VERSION, STATEMENTS

_FORMAT_1 = ("model", "faces", "templates", "people")
_ADDED_BY_FORMAT_2 = {
    "index_folders": "id INTEGER PRIMARY KEY, path BLOB, scanned INTEGER",
    "index_files": "id INTEGER PRIMARY KEY, photo INTEGER, key BLOB, stamp BLOB, sidecars BLOB,"
    " path BLOB",
    "index_photos": "id INTEGER PRIMARY KEY, key BLOB, width INTEGER, height INTEGER",
    "index_crops": "face INTEGER PRIMARY KEY, source_hash BLOB, cropped INTEGER, crop BLOB",
    "index_templates": "face INTEGER PRIMARY KEY, vector BLOB",
    "index_faces": "id, photo, x, y, width, height, status, person, guess, score, face_group,"
    " placing, enrolled, region",
    "index_rejections": "face, person",
    "index_state": "fingerprint, last_group",
}
# The values of `status` and `placing` in format 2.
_CONFIRMED, _IGNORED, _ERASED = 1, 2, 3
_PENDING, _MERGED, _APART = 0, 2, 3
# Crops that are copied before their old pages are freed for the next, so the file hardly grows.
_CROPS_AT_ONCE = 64


def migrate(database: Database) -> None:
    """Take each step in a transaction of its own; for a read-only file, on a copy in memory."""
    while True:
        with database.transaction():
            if (version := _checked_version(database)) == FORMAT_VERSION:
                return
        with database.transaction(write=True, derived=True):
            if _checked_version(database) == version:  # or another process was first
                _STEPS[version + 1](database)
                database.execute(f"PRAGMA user_version = {version + 1}")


def _checked_version(database: Database) -> int:
    version, tables = database.value("PRAGMA user_version"), _tables(database)
    if version == FORMAT_VERSION:
        sound = _present_tables().items() <= tables.items()
    else:
        sound = {*_FORMAT_1, *(_ADDED_BY_FORMAT_2 if version == 2 else ())} <= tables.keys()
    if not sound:
        raise damaged(database.path, "its tables are not as they were made")
    return int(version)


def _tables(connection: Database | sqlite3.Connection) -> dict[str, set[str]]:
    """The columns of each table."""
    tables = defaultdict(set)
    for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
        query = "SELECT name FROM pragma_table_info(?)"
        tables[table] = {column for (column,) in connection.execute(query, (table,))}
    return tables


@cache
def _present_tables() -> dict[str, set[str]]:
    with closing(sqlite3.connect(IN_MEMORY)) as connection:
        connection.executescript(";".join(STATEMENTS))
        return _tables(connection)


def _to_format_2(database: Database) -> None:
    """Add an empty photo index."""
    for table, columns in _ADDED_BY_FORMAT_2.items():
        database.execute(f"CREATE TABLE {table} ({columns})")


def _to_format_3(database: Database) -> None:
    """Give each face one row, and take the decisions off the index. Enrolled ids stay."""
    execute = database.execute
    for statement in (
        "DROP INDEX faces_by_person",
        "ALTER TABLE faces RENAME TO old_faces",
        "ALTER TABLE templates RENAME TO enrolled_templates",
        "ALTER TABLE enrolled_templates RENAME COLUMN face TO crop",
        "ALTER TABLE index_photos ADD COLUMN pixels BLOB",
        "ALTER TABLE index_photos ADD COLUMN seconds REAL",
        # With a stamp that fits nothing, the next scan reads each file's date.
        "UPDATE index_files SET sidecars = zeroblob(length(sidecars)) WHERE key NOT NULL",
        "ALTER TABLE index_crops RENAME COLUMN face TO id",
        "ALTER TABLE index_crops RENAME COLUMN crop TO jpeg",
        "ALTER TABLE index_templates RENAME COLUMN face TO crop",
        *STATEMENTS,
        "INSERT INTO state (method, fingerprint, scanned, index_fingerprint, last_group,"
        " last_migrated, last_recalled) SELECT method, model.fingerprint, last_group NOT NULL,"
        " index_state.fingerprint, coalesce(last_group, 0), last, last"
        " FROM (SELECT coalesce(max(id), 0) AS last FROM index_crops), model LEFT JOIN index_state",
    ):
        execute(statement)
    for path, kind in execute("SELECT path, scanned FROM index_folders WHERE path NOT NULL"):
        database.append("folders", key=path_key(os.fsdecode(path)), kind=kind, path=path, depth=0)
    last = database.value("SELECT coalesce(max(id), 0) FROM old_faces")
    _join_faces(database, last)
    columns = "id, hash, source_hash, cropped, x, y, width, height"
    for end in range(_CROPS_AT_ONCE, last + _CROPS_AT_ONCE, _CROPS_AT_ONCE):
        copy = f"INSERT INTO enrolled_crops ({columns}, png) SELECT {columns}, crop"
        execute(f"{copy} FROM old_faces WHERE id <= ?", (end,))
        execute("DELETE FROM old_faces WHERE id <= ?", (end,))
    for table in ("folders", "faces", "rejections", "state"):
        execute(f"DROP TABLE index_{table}")
    execute("DROP TABLE old_faces")
    execute("DROP TABLE model")


def _join_faces(database: Database, last_enrolled: int) -> None:
    """Fill `faces`, `places` and `decisions` from the enrolled rows and the indexed ones."""
    execute = database.execute
    database.append("sqlite_sequence", name="faces", seq=last_enrolled)
    said: dict[int, FaceDecision] = {}
    unlinked = defaultdict(list)
    linked = set(database.column("SELECT enrolled FROM index_faces"))
    query = "SELECT id, person, source_hash, x, y, width, height FROM old_faces WHERE person > 0"
    for face, person, source_hash, *box in execute(query).fetchall():
        database.append("faces", id=face)
        _add_place(database, face, checksum(source_hash), box)
        said[face] = FaceDecision(person, enrolled=face)
        if face not in linked:
            unlinked[checksum(source_hash)].append((face, box))
    rejected = defaultdict(set)
    for face, person in execute("SELECT face, person FROM index_rejections"):
        rejected[face].add(person)
    guesses = []
    for (
        old,
        key,
        photo,
        *box,
        status,
        person,
        guess,
        score,
        group,
        placing,
        link,
        region,
    ) in execute(
        "SELECT index_faces.id, key, photo, x, y, index_faces.width, index_faces.height, status,"
        " person, guess, score, face_group, placing, enrolled, region FROM index_faces"
        " JOIN index_photos ON index_photos.id = photo ORDER BY 1"
    ).fetchall():
        if status == _ERASED:
            _add_place(database, None, key, box)
            continue
        # Format 2 followed enrolments late: a link may be out of date, or not made yet.
        here = (face for face, own in unlinked.get(key, ()) if same_place(own, box))
        face = link if link in said else next(here, None)
        if face is None or database.value("SELECT photo FROM faces WHERE id = ?", face):
            face = last_enrolled + old
        decision = NOTHING._replace(
            person=person if status == _CONFIRMED and link is None else None,
            rejected=frozenset(rejected[old]),
            ignored=status == _IGNORED,
            merged=placing == _MERGED and group is not None,
            left_group=0 if placing == _APART else None,
            imported=region,
        )
        if face in said:
            decision = decision.named(said[face].person or 0)._replace(enrolled=face)
        execute(
            "INSERT OR REPLACE INTO faces (id, photo, x, y, width, height, crop, face_group,"
            " settled) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (face, photo, *box, old, group, group is not None and placing != _PENDING),
        )
        _add_place(database, face, key, box)
        if decision != NOTHING:
            said[face] = decision
        if guess and not decision.person:
            guesses.append((person, guess, score, face))
    Decisions(database).put(said)
    # A method that cannot score the index has only these to go by.
    database.execute_each("UPDATE faces SET person = ?, guess = ?, score = ? WHERE id = ?", guesses)


def _add_place(database: Database, face: int | None, key: bytes, box: list[Any]) -> None:
    x, y, width, height = box
    database.append("places", checksum=key, x=x, y=y, width=width, height=height, face=face)


# Each step by the format that it makes.
_STEPS = {2: _to_format_2, 3: _to_format_3}
