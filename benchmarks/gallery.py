"""Use of two cores, and large galleries: `python -m benchmarks.gallery`.

The large galleries hold synthetic templates and 8 x 8 crops. Opening and searching never read a
crop, so real ones would change the file's size and not these times. It needs 2 GB of disk.
"""

import argparse
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import Row, in_child, megabytes, print_table, take_turns
from subface import Recognizer
from subface.api.demonstration import demo_photos
from subface.api.gallery import Gallery
from subface.faces.face import Face
from subface.storage.records import FaceRecord, seal, unseal

FACES_EACH = 5
LARGEST = 1_000_000
SEED_FACES = LARGEST // 100
# The most seconds, and bytes, at 100,000 faces. A million may cost ten times as much.
LIMITS = {"open": 1.0, "search": 0.02, "enroll": 0.2, "remove": 0.2, "memory": 1e9}


def write_photos(folder: Path, people: int = 12) -> Path:
    """Ten 448 x 296 JPEGs for each person: an ORL face on a textured ground."""
    rng = np.random.default_rng(0)
    for name, paths in list(demo_photos().items())[:people]:
        (folder / name).mkdir(parents=True)
        for path in paths:
            ground = Image.fromarray(rng.integers(40, 200, (20, 30, 3), np.uint8)).resize(
                (448, 296)
            )
            ground.paste(Image.open(path).resize((166, 202)), (int(rng.integers(20, 260)), 50))
            ground.save(folder / name / f"{path.stem}.jpg", quality=90)
    return folder


def two_cores(scratch: Path, photos: Path) -> list[Row]:
    def enroll(jobs: int) -> None:
        (scratch / "jobs.db").unlink(missing_ok=True)
        with Gallery.create(scratch / "jobs.db") as gallery:
            gallery.enroll(photos, jobs=jobs)

    def identify(jobs: int) -> None:
        with Gallery.open(scratch / "jobs.db") as gallery:
            gallery.identify(photos, jobs=jobs)

    rows = []
    for work in (enroll, identify):
        one, two = take_turns(partial(work, 1), partial(work, 2), rounds=3)
        rows.append(Row(f"{work.__name__} 120 photos, --jobs 2", two, one, 1.7, "peer: --jobs 1"))
    return rows


def build(path: Path) -> None:
    """A gallery of `SEED_FACES` made-up faces."""
    rng, people = np.random.default_rng(0), SEED_FACES // FACES_EACH
    with Gallery.create(path) as gallery:
        width = gallery.recognizer.width
        templates = rng.integers(-50, 51, (people, 1, width), np.int8)
        templates = templates + rng.integers(-70, 71, (people, FACES_EACH, width), np.int8)
        records = [
            FaceRecord.of(
                f"Person {row}",
                Face((0, 0, 8, 8), rng.integers(0, 256, (8, 8), np.uint8), True),
                template,
            )
            for row, person in enumerate(templates)
            for template in person
        ]
        # One transaction for everyone; the public calls commit each person.
        with gallery.store.writing():
            gallery.store.enroll(records)


def grow_tenfold(path: Path) -> None:
    """Add nine copies of everyone under other names, which is far quicker than enrolling them."""

    def resealed(centroid: bytes, old: str, new: str) -> bytes:
        return seal(
            np.frombuffer(unseal(centroid, old.encode()), "u1"), np.dtype("u1"), new.encode()
        )

    with closing(sqlite3.connect(path)) as connection, connection:
        connection.create_function("resealed", 3, resealed)
        execute = connection.execute
        execute("PRAGMA journal_mode = OFF")
        (faces,) = execute("SELECT max(id) FROM faces").fetchone()
        (people,) = execute("SELECT max(person) FROM people").fetchone()
        for copy in range(1, 10):
            values = {
                "face": copy * faces,
                "person": copy * people,
                "faces": faces,
                "people": people,
            }
            for statement in (
                "INSERT INTO enrolled_crops SELECT id + :face, randomblob(32), source_hash,"
                " cropped, x, y, width, height, png FROM enrolled_crops WHERE id <= :faces",
                "INSERT INTO enrolled_templates SELECT crop + :face, vector"
                " FROM enrolled_templates WHERE crop <= :faces",
                "INSERT INTO faces (id, status, person) SELECT id + :face, status,"
                " person + :person FROM faces WHERE id <= :faces",
                "INSERT INTO places SELECT randomblob(16), x, y, width, height, face + :face"
                " FROM places WHERE face <= :faces",
                "INSERT INTO decisions (face, person, enrolled, ignored, merged) SELECT"
                " face + :face, person + :person, enrolled + :face, 0, 0 FROM decisions"
                " WHERE face <= :faces",
                "INSERT INTO people SELECT NULL, person + :person, name || '.' || :face, faces,"
                " randomblob(24), resealed(centroid, name, name || '.' || :face) FROM people"
                " WHERE revision <= :people",
            ):
                execute(statement, values)


def use(path: Path, photos: list[Path]) -> dict[str, float]:
    """Best times. Opening, enrolling and removing each include the search that follows."""
    faces = [Recognizer().detect(photo)[0] for photo in photos]
    times: dict[str, list[float]] = {"open": [], "search": [], "enroll": [], "remove": []}
    with Gallery.open(path) as gallery:
        probe = gallery.recognizer.embed(faces[:1])
    for _ in range(3):
        steps = [time.perf_counter()]
        with Gallery.open(path) as gallery:
            for change in (
                lambda: None,
                lambda: None,
                partial(gallery.enroll, "Newcomer", photos[1]),
                partial(gallery.remove, "Newcomer"),
            ):
                change()
                gallery.identify_templates(probe)
                steps.append(time.perf_counter())
        for name, taken in zip(times, np.diff(steps), strict=True):
            times[name].append(float(taken))
    return {name: min(taken) for name, taken in times.items()}


def at_size(path: Path, photos: Path, faces: int) -> list[Row]:
    copy = shutil.copy(path, path.with_name("used.db")) if faces < LARGEST else path
    times, peak = in_child(use, copy, sorted(photos.glob("*/*.jpg"))[:2])
    limits = {name: limit * faces / 100_000 for name, limit in LIMITS.items()}
    work = {
        "open": "open, then search",
        "search": "search",
        "enroll": "enrol a person from a photo, then search",
        "remove": "remove a person, then search",
    }
    return [
        Row(
            f"{faces:,} faces: {work[name]}",
            taken,
            note=f"limit {limits[name]:g} s; peak {megabytes(peak)}",
            holds=taken < limits[name] and peak < limits["memory"],
        )
        for name, taken in times.items()
    ]


def large(scratch: Path, photos: Path) -> list[Row]:
    """100,000 faces and a million, with how much each time has grown."""
    build(path := scratch / "large.db")
    grow_tenfold(path)
    small = at_size(path, photos, LARGEST // 10)
    grow_tenfold(path)
    big = at_size(path, photos, LARGEST)
    grown = [row.ours / before.ours for before, row in zip(small, big, strict=True)]
    big[0] = replace(big[0], holds=big[0].holds and grown[0] <= 10)
    return small + [
        replace(row, note=f"{row.note}; grew {factor:.1f}x")
        for row, factor in zip(big, grown, strict=True)
    ]


def main(arguments: list[str] | None = None) -> bool:
    """Print the table, and say whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["jobs", "large"], help="run one part")
    options = parser.parse_args(arguments)
    parts: dict[str, Callable[[Path, Path], list[Row]]] = {
        "jobs": two_cores,
        "large": large,
    }
    chosen = [options.only] if options.only else list(parts)
    with tempfile.TemporaryDirectory() as scratch:
        photos = write_photos(Path(scratch, "photos"))
        rows = [row for name in chosen for row in parts[name](Path(scratch), photos)]
    return print_table("The gallery", rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
