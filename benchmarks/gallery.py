"""Start-up time, use of two cores, and large galleries: `python -m benchmarks.gallery`.

The large galleries hold synthetic templates and 8 x 8 crops. Opening and searching never read a
crop, so real ones would change the file's size and not these times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import Row, in_child, megabytes, print_table, take_turns
from subface import Recognizer
from subface.faces.face import Face
from subface.gallery import Gallery
from subface.gallery.demonstration import demo_photos
from subface.gallery.storage.records import FaceRecord

FACES_EACH = 5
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


def start_up(scratch: Path, photos: Path) -> list[Row]:
    with Gallery.create(scratch / "small.db") as gallery:
        gallery.enroll(photos)
    # An installed package has its bytecode; a checkout may not.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(*arguments: str | Path) -> Callable[[], object]:
        command = [sys.executable, *arguments]
        return partial(subprocess.run, command, env=environment, capture_output=True, check=True)

    peer, helping, naming = take_turns(
        python("-c", "import cv2"),
        python("-m", "subface", "--help"),
        python("-m", "subface", "identify", gallery.path, min(photos.glob("*/*.jpg"))),
        rounds=10,
    )
    note = "peer: python -c 'import cv2'"
    return [
        Row("subface --help", helping, peer, 1, note),
        Row("subface identify, one photo, whole process", naming, peer, 1 / 3, note),
    ]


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


def build(path: Path, faces: int, photo: Path) -> None:
    rng = np.random.default_rng(0)
    with Gallery.create(path) as gallery:
        width = gallery.recognizer.width
        for first in range(0, faces // FACES_EACH, 1000):
            templates = rng.integers(-50, 51, (1000, 1, width), np.int8)
            templates = templates + rng.integers(-70, 71, (1000, FACES_EACH, width), np.int8)
            records = [
                FaceRecord.of(
                    f"Person {first + row}",
                    Face((0, 0, 8, 8), rng.integers(0, 256, (8, 8), np.uint8), True),
                    template,
                )
                for row, person in enumerate(templates)
                for template in person
            ]
            # One transaction for a thousand people; the public calls commit each one.
            with gallery._store.writing():
                gallery._store.add(records)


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


def large(scratch: Path, photos: Path, faces: int) -> list[Row]:
    path, pair = scratch / f"{faces}.db", sorted(photos.glob("*/*.jpg"))[:2]
    build(path, faces, pair[0])
    times, peak = in_child(use, path, pair)
    path.unlink()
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


def million(scratch: Path, photos: Path) -> list[Row]:
    """Both sizes in one run, with how much each time has grown."""
    small, big = large(scratch, photos, 100_000), large(scratch, photos, 1_000_000)
    return small + [
        replace(row, note=f"{row.note}; grew {row.ours / before.ours:.1f}x")
        for before, row in zip(small, big, strict=True)
    ]


def main(arguments: list[str] | None = None) -> bool:
    """Print the table, and say whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true", help="add a million faces (2 GB of disk)")
    parser.add_argument("--only", choices=["start", "jobs", "large"], help="run one part")
    options = parser.parse_args(arguments)
    parts: dict[str, Callable[[Path, Path], list[Row]]] = {
        "start": start_up,
        "jobs": two_cores,
        "large": million if options.million else partial(large, faces=100_000),
    }
    chosen = [options.only] if options.only else list(parts)
    with tempfile.TemporaryDirectory() as scratch:
        photos = write_photos(Path(scratch, "photos"))
        rows = [row for name in chosen for row in parts[name](Path(scratch), photos)]
    return print_table("The gallery and the command line", rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
