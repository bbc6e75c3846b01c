"""An index of 100,000 synthetic faces in 20,000 files, and how long each job on it takes."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

import subface
from benchmarks.grouping import pairwise_f
from benchmarks.timing import Row, in_child, megabytes
from subface import Face, Gallery, Library, PhotoQuery, Recognizer
from subface.api.demonstration import demo_photos
from subface.library import locations
from subface.matching.vectors import quantise, unit
from subface.storage.dates import DateSource, Taken
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto

FACES_A_PHOTO, ADDED, NAMED, SHOWN = 5, 1000, 20, 60
# The cosine of two synthetic faces of one person, about that of sface on news photos.
LIKENESS = 0.6


def people_in_photos(photos: int, rng: np.random.Generator) -> np.ndarray:
    """Who is in each photo: a few people are seen often, and about a fifth of faces only once."""
    people = rng.zipf(1.15, (photos, FACES_A_PHOTO)).astype(float)
    people.sort(axis=1)
    people[:, 1:][np.diff(people) == 0] = np.nan  # nobody is in a photo twice
    people[np.isnan(people)] = rng.integers(10, 300, np.isnan(people).sum()) + 0.5
    return np.unique(people, return_inverse=True)[1].reshape(people.shape)


def synthetic_templates(recognizer: Recognizer, people: np.ndarray) -> np.ndarray:
    """Random directions with the spread of real faces, and a usual face's other numbers."""
    photos = [paths[0] for paths in demo_photos().values()]
    real = recognizer.embed(face for one in photos for face in recognizer.detect(one, cropped=True))
    size = recognizer.pairs.directions(recognizer.pairs.prepare(real)).shape[1]
    spread, rng = abs(real[:, :size]).mean(axis=0), np.random.default_rng(0)

    def random(count: int) -> np.ndarray:
        return unit(rng.standard_normal((count, size), np.float32) * spread)

    means = random(people.max() + 1)
    templates = np.empty((len(people), recognizer.width), recognizer.method.dtype)
    templates[:, size:] = np.median(real[:, size:], axis=0)
    for rows in np.array_split(np.arange(len(people)), 50):
        mixed = LIKENESS**0.5 * means[people[rows]] + (1 - LIKENESS) ** 0.5 * random(len(rows))
        templates[rows, :size] = quantise(mixed)
    return templates


def fill(gallery: Gallery, folder: Path, templates: np.ndarray, first: int) -> None:
    """Store files and their faces as the reading part of a scan does."""
    with (store := gallery.store).writing():
        store.set(scanned=True, index_fingerprint=gallery.recognizer.fingerprint, named=False)
        for number, faces in enumerate(
            np.split(templates, len(templates) // FACES_A_PHOTO or 1), first
        ):
            path = folder / f"{number // 200}" / f"IMG_{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            key = number.to_bytes(16, "little")
            photo = store.files.add_photo(IndexedPhoto(key, (4000, 3000), key))
            sidecars = locations.stamp()
            file = store.files.put(str(path), photo, locations.stamp(str(path)), sidecars)
            if number % 10:  # nine in ten have a date, out of order and over 15 years
                taken = datetime(2010, 1, 1) + timedelta(hours=number * 7919 % 131_000)
                store.dates.put(file, photo, Taken(DateSource.CAMERA, taken.isoformat()))
            for place, template in enumerate(faces):
                box = (800 * place, 0, 100 + number % 500, 100)
                store.faces.index(photo, key, NewFace(box, b"", False, b"", template))


def measure(
    scratch: Path, method: str, faces: int, clock: Callable[[], float]
) -> tuple[dict[str, float], dict[str, str]]:
    """The seconds of each job, and notes on some."""
    times, notes, folder = {}, {}, scratch / f"{method}-photos"

    def timed(job: str, work: Callable[[], object]) -> object:
        began = clock()
        result = work()
        times[job] = clock() - began
        return result

    rng = np.random.default_rng(0)
    people = people_in_photos((faces + ADDED) // FACES_A_PHOTO, rng).ravel()
    with Gallery.create(scratch / f"{method}.db", method) as gallery:
        library, templates = Library(gallery), synthetic_templates(gallery.recognizer, people)
        fill(gallery, folder, templates[:faces], 0)
        timed("group", lambda: subface.scan(gallery, folder))
        fill(gallery, folder, templates[faces:], faces // FACES_A_PHOTO)
        timed("add", lambda: subface.scan(gallery, folder))
        with gallery.store.reading():
            found = [face.group for face in gallery.store.groups.members(settled_too=True)]
        notes["group"] = f"F {pairwise_f(people, found)[0]:.3f}; {len(set(found)):,} groups"
        timed("again", lambda: subface.scan(gallery, folder))
        timed("page", lambda: (library.summary(), library.groups(limit=SHOWN, singles=False)))
        timed("faces", lambda: library.faces(group=1, limit=SHOWN))
        for person in range(NAMED):
            # Naming a group embeds five crops and then does this; synthetic faces have no crops.
            crops = rng.integers(256, size=(5, 8, 8), dtype=np.uint8)
            enrolled = [Face((0, 0, 8, 8), crop, True) for crop in crops]
            gallery.enroll_faces(str(person), enrolled, templates[people == person][:5])
            if person >= NAMED - 2:
                timed("name", library.summary)
        notes["name"] = f"{library.summary().named:,} faces have one of {NAMED} names"
        photos = timed("find", lambda: subface.find(gallery, "0"))
        notes["find"] = f"{len(photos):,} photos"
        dated = timed("dated", lambda: subface.find(gallery, "0", since=2015, until=2018))
        notes["dated"] = f"{len(dated):,} photos; {dated.undated:,} undated"
        timed("people", lambda: (library.summary(), library.people()))
        timed("person", lambda: library.faces(person="0", limit=SHOWN))
        several = PhotoQuery(["0", "1", "2"], any=True, since=2015, limit=SHOWN)
        notes["search"] = f"{timed('search', lambda: library.search(several)).total:,} photos"
        timed("all", lambda: library.search(PhotoQuery(limit=SHOWN)))
        timed("suggestions", lambda: library.suggestions(limit=SHOWN))
        timed("ignored", lambda: library.faces(ignored=True, limit=SHOWN))
        timed("reject", lambda: library.reject([library.faces(person="0", limit=9)[-1].id]))
        timed("undo", lambda: (gallery.undo(), library.summary()))
        originals = timed("originals", lambda: library.originals(PhotoQuery(["0"])))
        notes["originals"] = f"{len(originals):,} files"
    return times, notes


def scale(scratch: Path, method: str, faces: int, clock: Callable[[], float]) -> Iterator[Row]:
    (times, notes), peak = in_child(measure, scratch, method, faces, clock)
    notes["group"] += f"; peak {megabytes(peak)}"
    jobs = {
        "group": (f"group {faces:,} faces, and store the groups", 60 if peak < 2e9 else 0),
        "add": (f"add {ADDED:,} faces to them", 3),
        "again": (f"scan {faces // FACES_A_PHOTO:,} unchanged files again", 2),
        "find": ("find the commonest person", 0.1),
        "dated": ("the same from 2015 to 2018", 0.1),
        "name": ("name one more person everywhere", np.inf),
        "reject": ("reject one face", np.inf),
        "undo": ("undo that", np.inf),
        "originals": ("list the commonest person's files for a download", np.inf),
        "page": (f"screen: the counts and the first {SHOWN} groups", 0.1),
        "faces": ("screen: the largest group", 0.1),
        "people": ("screen: the counts and the people", 0.1),
        "person": ("screen: the commonest person, by date", 0.1),
        "search": ("screen: any of the three commonest, since 2015", 0.1),
        "all": ("screen: all photos, by date", 0.1),
        "suggestions": ("screen: suggestions", 0.1),
        "ignored": ("screen: ignored faces", 0.1),
    }
    for job, (work, limit) in jobs.items():
        yield Row(
            f"{method}: {work}", times[job], note=notes.get(job, ""), holds=times[job] < limit
        )
