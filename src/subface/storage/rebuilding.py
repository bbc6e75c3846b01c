"""Making every template and centroid again from the stored crops, inside one transaction."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.parallel import Progress, ordered_map
from subface.recognizer import Recognizer
from subface.storage.database import DERIVED_TABLES, Database, damaged
from subface.storage.face_table import FaceTable
from subface.storage.records import stored_face

# Faces embedded in one call: enough for a network to batch, few enough to share among the cores.
_BATCH = 16
# Ids of people start from 1, so a blank row with this one stands for a change to no one person.
_NOBODY = 0


def stored_model(database: Database) -> tuple[str, str]:
    """The gallery's method, and the fingerprint of what made its templates."""
    row = database.execute("SELECT method, fingerprint FROM model").fetchone()
    if row is None:
        raise damaged(database.path, "it names no method")
    return str(row[0]), str(row[1])


def rebuild(database: Database, recognizer: Recognizer, progress: Progress | None) -> None:
    """Make the gallery this recogniser's."""
    _refill(database, "main", recognizer, progress)
    database.execute("INSERT INTO model VALUES (?, ?)", (recognizer.spec, recognizer.fingerprint))


def rebuild_in_memory(
    database: Database, recognizer: Recognizer, progress: Progress | None = None
) -> bool:
    """The same for a read-only file, if it has changed since the last time. True if it had.

    Temporary tables hide the file's own, so every query works unchanged.
    """
    execute = database.execute
    for table, columns in DERIVED_TABLES.items():
        execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} ({columns})")
    state = str(execute("PRAGMA data_version").fetchone()[0])
    if execute("SELECT fingerprint FROM temp.model").fetchone() == (state,):
        return False
    _refill(database, "temp", recognizer, progress)
    execute("INSERT INTO model VALUES (?, ?)", (recognizer.spec, state))
    return True


def _refill(
    database: Database, schema: str, recognizer: Recognizer, progress: Progress | None
) -> None:
    """Blank rows and revisions are kept, so that no id comes twice and no reader misses a row."""
    execute, faces = database.execute, FaceTable(database, recognizer.method)
    people = execute("SELECT revision, person, name, faces FROM main.people").fetchall()
    for table in DERIVED_TABLES:
        execute(f"DELETE FROM {schema}.{table}")
    total = sum(count or 0 for *_, count in people)
    for done, (face, template) in enumerate(_templates(database, recognizer, total), 1):
        faces.insert_template(face, template)
        if progress is not None:
            progress(done, total)
    for revision, person, name, _ in people:
        row = (revision, person, *faces.summary(person, name))
        execute("INSERT INTO people VALUES (?, ?, ?, ?, ?, ?)", row)
    execute("INSERT INTO people (person) VALUES (?)", (_NOBODY,))


def _templates(
    database: Database, recognizer: Recognizer, total: int
) -> Iterator[tuple[int, Templates]]:
    """Each stored face's id and new template, in the order of the ids."""

    def read(row: tuple[Any, ...]) -> Face:
        try:
            return stored_face(*row[1:])
        except PhotoError as error:
            raise damaged(database.path, f"face {row[0]} cannot be read") from error

    def embed(rows: list[tuple[Any, ...]]) -> Iterator[tuple[int, Templates]]:
        return zip([row[0] for row in rows], recognizer.embed(map(read, rows)), strict=True)

    rows = database.execute(
        "SELECT id, crop, cropped, x, y, width, height FROM faces NOT INDEXED"
        " WHERE person IS NOT NULL ORDER BY id"
    )
    batches = iter(lambda: list(islice(rows, _BATCH)), [])
    for batch in ordered_map(embed, batches, total=-(-total // _BATCH)):
        yield from batch
