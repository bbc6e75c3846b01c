"""Making every enrolled template and centroid again from the crops, inside one transaction."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.parallel import Progress, ordered_map
from subface.recognizer import Recognizer
from subface.storage.database import Database, damaged
from subface.storage.enrolled_crops import EnrolledCrops
from subface.storage.records import stored_face

# A stored crop's id, and then the columns that `stored_face` takes.
Crop: TypeAlias = tuple[Any, ...]

# Faces that a core is given at a time.
_BATCH = 8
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
    rows = execute(
        "SELECT id, png, cropped, x, y, width, height FROM enrolled_crops WHERE hash NOT NULL"
        " ORDER BY id"
    )
    remade = stored_templates(database.path, recognizer, rows, total)
    for done, (crop, template) in enumerate(remade, 1):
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


def stored_templates(
    gallery: Path, recognizer: Recognizer, crops: Iterable[Crop], total: int
) -> Iterator[tuple[int, Templates]]:
    """Each crop's id and new template, in order."""
    embed = partial(_embedded, gallery, recognizer)
    waiting = iter(crops)
    batches = iter(lambda: list(islice(waiting, _BATCH)), [])
    for batch in ordered_map(embed, batches, total=-(-total // _BATCH), portable=True):
        yield from batch


def _embedded(
    gallery: Path, recognizer: Recognizer, batch: list[Crop]
) -> list[tuple[int, Templates]]:
    def read(crop: Crop) -> Face:
        try:
            return stored_face(*crop[1:])
        except PhotoError as error:
            raise damaged(gallery, f"crop {crop[0]} cannot be read") from error

    templates = recognizer.embed(map(read, batch))
    return list(zip([crop[0] for crop in batch], templates, strict=True))
