"""From a photo to a name, beside dlib and LBPH: `python -m benchmarks.photos`."""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.recognisers import Subface, dlib_if_installed, opencv_recognisers
from benchmarks.timing import Row, print_table, take_turns
from subface import Gallery

# dlib's detector finds no smaller face without enlarging the photo.
MIN_FACE = 80


def one_thread(data, gallery):
    caltech = face_sets.load(data, "caltech")
    probes, firsts = caltech.photos[3::8], [caltech.photos[own[0]] for own in caltech.by_person()]

    def row(work, peer, target, note):
        def ours():
            return [gallery.identify(photo, min_face=MIN_FACE) for photo in probes]

        times = take_turns(ours, lambda: list(map(peer, probes)), rounds=3)
        return Row(work, *(time / len(probes) for time in times), target, note)

    for person, photo in enumerate(firsts):
        gallery.enroll(f"caltech {person}", photo)
    for dlib in dlib_if_installed():
        known = np.array([dlib.describe(photo, False) for photo in firsts])

        def with_dlib(photo, dlib=dlib, known=known):
            face = dlib.describe(photo, False, enlarge=False)
            return face is None or dlib.name(known, np.arange(len(known)), [face])

        yield row("448x296 photo to name, one thread", with_dlib, 5, "peer: dlib")

    crowd, peer = face_sets.load(data, "yaleb"), opencv_recognisers()[-1]
    photos, people = crowd.photos[: 2000 - len(firsts)], crowd.people
    for person in np.unique(people[: len(photos)]):
        own = [photo for photo, label in zip(photos, people, strict=False) if label == person]
        found = filter(None, (Subface().describe(photo, True) for photo in own))
        gallery.enroll_faces(f"yale {person}", *zip(*found, strict=True))
    lbph = peer.create()
    faces = [peer.describe(photo, True) for photo in photos + firsts]
    lbph.train([cv2.resize(face, (100, 100)) for face in faces], people[: len(faces)])

    def with_lbph(photo):
        face = peer.describe(photo, False, MIN_FACE)
        return face is None or lbph.predict(face)

    yield row("the same against 2,000 photos", with_lbph, 2, "peer: cascade and LBPH")


def phone_photo(data, gallery, path):
    """A Caltech photo enlarged to 48 megapixels, with sensor noise so that it decodes as slowly."""
    with Image.open(face_sets.load(data, "caltech").photos[1]) as photo:
        pixels = np.array(photo.resize((8000, 6000), Image.BICUBIC, (26, 0, 421, 296)))
    noise = np.random.default_rng(0).integers(0, 8, (6000, 8000, 1), np.uint8)
    Image.fromarray(pixels.clip(max=248) + noise).save(path, quality=90)
    times = take_turns(lambda: gallery.identify(path), lambda: Image.open(path).load(), rounds=5)
    named = [face.name for face in gallery.identify(path)] == ["caltech 0"]
    note = f"peer: Pillow decoding its {path.stat().st_size / 1e6:.0f} MB"
    return Row("48-megapixel JPEG to name", *times, 1 / 3, note, holds=named)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args(arguments).data
    with tempfile.TemporaryDirectory() as scratch, Gallery.create(Path(scratch, "g")) as gallery:
        threads = cv2.getNumThreads()
        cv2.setNumThreads(0)
        with threadpool_limits(1):
            rows = list(one_thread(data, gallery))
        cv2.setNumThreads(threads)
        rows.append(phone_photo(data, gallery, Path(scratch, "phone.jpg")))
    return print_table("From a photo to a name", rows)


if __name__ == "__main__":
    sys.exit(not main())
