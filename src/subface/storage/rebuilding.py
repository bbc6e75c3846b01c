"""Making every enrolled template and centroid again from the crops, inside one transaction."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.parallel import Progress, ordered_map
from subface.recognizer import Recognizer
from subface.storage.database import Database, damaged
from subface.storage.enrolled_crops import EnrolledCrops
from subface.storage.records import stored_face

# Faces embedded in one call: enough for a network to batch, few enough to share among the cores.
_BATCH = 16
# Ids of people start from 1, so a blank row with this one stands for a change to no one person.
_NOBODY = 0


def rebuild(database: Database, recognizer: Recognizer, progress: Progress | None) -> None:
    """Make the gallery this recogniser's.

    Blank rows and revisions are kept, so that no id comes twice and no reader misses a row.
    """
    execute, crops = database.execute, EnrolledCrops(database, recognizer.method)
    people = execute("SELECT revision, person, name FROM people").fetchall()
    execute("DELETE FROM people")
    execute("DELETE FROM enrolled_templates")
    total = database.value("SELECT count(hash) FROM enrolled_crops")
    for done, (crop, template) in enumerate(_templates(database, recognizer, total), 1):
        crops.add_template(crop, template)
        if progress is not None:
            progress(done, total)
    for revision, person, name in people:
        database.append("people", revision=revision, **crops.summary(person, name))
    database.append("people", person=_NOBODY)
    execute(
        "UPDATE state SET method = ?, fingerprint = ?, named = 0, people_key = NULL",
        (recognizer.spec, recognizer.fingerprint),
    )


def _templates(
    database: Database, recognizer: Recognizer, total: int
) -> Iterator[tuple[int, Templates]]:
    """Each crop's id and new template, in the order of the ids."""

    def read(row: tuple[Any, ...]) -> Face:
        try:
            return stored_face(*row[1:])
        except PhotoError as error:
            raise damaged(database.path, f"crop {row[0]} cannot be read") from error

    def embed(rows: list[tuple[Any, ...]]) -> Iterator[tuple[int, Templates]]:
        return zip([row[0] for row in rows], recognizer.embed(map(read, rows)), strict=True)

    rows = database.execute(
        "SELECT id, png, cropped, x, y, width, height FROM enrolled_crops WHERE hash NOT NULL"
        " ORDER BY id"
    )
    batches = iter(lambda: list(islice(rows, _BATCH)), [])
    for batch in ordered_map(embed, batches, total=-(-total // _BATCH)):
        yield from batch
