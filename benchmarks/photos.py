"""The default method from a photo to a name, with default settings: `python -m benchmarks.photos`.

The peer is the quickest that an expert could use instead: OpenCV's YuNet and SFace.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.network import PEER_CONFIDENCE, OpenCVClasses, phone_photo
from benchmarks.recognisers import dlib_if_installed
from benchmarks.timing import Row, print_table, take_turns
from subface import Gallery
from subface.faces.search import FaceSearch
from subface.methods.sface.downloads import FOLDER_VARIABLE, YUNET

PEER = "peer: OpenCV's YuNet and SFace"
# The same job as a script of its own. Its arguments: both networks, the known vectors, the photos.
PEER_SCRIPT = f"""
import sys, cv2, numpy as np
detector = cv2.FaceDetectorYN.create(sys.argv[1], "", (320, 320), {PEER_CONFIDENCE})
recognizer, known = cv2.FaceRecognizerSF.create(sys.argv[2], ""), np.load(sys.argv[3])
for path in sys.argv[4:]:
    image = cv2.imread(path)
    if max(image.shape) > 1000:  # YuNet misses faces of over 300 pixels
        shrink = 1000 / max(image.shape)
        image = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    for face in [] if faces is None else faces:
        print(path, (known @ recognizer.feature(recognizer.alignCrop(image, face))[0]).argmax())
"""


@contextmanager
def one_thread():
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    with threadpool_limits(1):
        yield
    cv2.setNumThreads(threads)


def each_photo(photos, *works, rounds):
    """The best time for one photo of each of the works."""
    batches = [lambda work=work: [work(photo) for photo in photos] for work in works]
    return [time / len(photos) for time in take_turns(*batches, rounds=rounds)]


def in_python(data, gallery, peer, known):
    def with_peer(photo):
        return (peer.vectors(photo) @ known.T).argmax(axis=1)

    probes = face_sets.load(data, "caltech").photos[3::6]
    times = each_photo(probes, gallery.identify, with_peer, rounds=5)
    yield Row("448x296 photo to name, one thread", *times, 1, PEER)
    for dlib in dlib_if_installed():
        describe = partial(dlib.describe, cropped=False, enlarge=False)
        yield Row(
            "the same",
            *each_photo(probes, gallery.identify, describe, rounds=2),
            None,
            "peer: dlib",
        )
    groups = sorted((data / "scenes").glob("group-*.jpg"))
    times = each_photo(groups, gallery.identify, with_peer, rounds=3)
    yield Row("a group photo of 500 pixels to names, one thread", *times, None, PEER)


def without_a_face(data, recognizer):
    """What it costs to try a photo on its side and upside down as well."""
    with Image.open(face_sets.load(data, "caltech").photos[1]) as photo:
        scenery = np.asarray(photo.crop((0, 0, 120, 296)))
    search = FaceSearch()
    for title, repeats in ("480x296", (1, 4, 1)), ("3960x2960", (10, 33, 1)):
        picture = np.tile(scenery, repeats)
        times = take_turns(
            partial(recognizer.detect, picture),
            lambda picture=picture: recognizer.method.detect(search.read(picture), search),
            rounds=5,
        )
        note, holds = "peer: the upright search alone", not recognizer.detect(picture)
        yield Row(f"{title} array with no face, one thread", *times, 1 / 2, note, holds)


def on_the_command_line(gallery, small, large, scratch):
    # An installed package has its bytecode; a checkout may not.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(*arguments):
        command = [sys.executable, *arguments]
        return partial(subprocess.run, command, env=environment, capture_output=True, check=True)

    def ours(photos):
        return python("-m", "subface", "identify", gallery.path, *photos)

    def theirs(photos):
        files = YUNET.fetch().path, scratch / "sface.onnx", scratch / "known.npy"
        return python("-c", PEER_SCRIPT, *files, *photos)

    works = python("-c", "import cv2"), python("-m", "subface", "--help")
    bare, helping, naming, peer = take_turns(*works, ours(small[:1]), theirs(small[:1]), rounds=9)
    yield Row("subface --help", helping, bare, 1, "peer: import cv2")
    yield Row(
        "subface identify, one photo, whole process", naming, bare, 1 / 2.5, "peer: import cv2"
    )
    yield Row("the same", naming, peer, None, PEER)
    for title, photos in (f"{len(small)} photos of 448x296", small), ("20 of 12 megapixels", large):
        times = take_turns(ours(photos), theirs(photos), rounds=2)
        yield Row(f"subface identify, {title}, all cores", *times, None, PEER)


def measure(data, scratch):
    caltech, peer = face_sets.load(data, "caltech"), OpenCVClasses(scratch)
    firsts = [caltech.photos[own[0]] for own in caltech.by_person()]
    known = np.array([peer.vectors(photo)[0] for photo in firsts])
    np.save(scratch / "known.npy", known)
    with Gallery.create(scratch / "people.db") as gallery:
        for person, photo in enumerate(firsts):
            gallery.enroll(f"caltech {person}", photo)
        with one_thread():
            yield from in_python(data, gallery, peer, known)
            for share in (1, 0.4, 0.1):
                yield phone_photo(caltech, gallery, scratch / f"phone-{share}.jpg", share, 1 / 4)
            yield from without_a_face(data, gallery.recognizer)
        large = [scratch / "phone-0.4.jpg"] * 20
        yield from on_the_command_line(gallery, caltech.photos, large, scratch)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args(arguments).data
    if (data / "networks").is_dir():
        os.environ.setdefault(FOLDER_VARIABLE, str(data / "networks"))
    with tempfile.TemporaryDirectory() as scratch:
        return print_table("From a photo to a name", measure(data, Path(scratch)))


if __name__ == "__main__":
    sys.exit(not main())
