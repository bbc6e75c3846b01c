"""The sface method beside OpenCV's own classes: `python -m benchmarks.network`."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.recognisers import PEER_CONFIDENCE, OpenCVClasses
from benchmarks.timing import Row, print_markdown, print_table, take_turns
from subface import Gallery, Recognizer
from subface.methods.sface.downloads import FOLDER_VARIABLE
from subface.methods.sface.runtime import RUNTIME_VARIABLE, runtimes


def small_photos(caltech, path, peer, runtime, target):
    probes, firsts = caltech.photos[3::6], [caltech.photos[own[0]] for own in caltech.by_person()]
    known = np.array([peer.vectors(photo)[0] for photo in firsts])
    os.environ[RUNTIME_VARIABLE] = runtime
    with Gallery.open(path) as gallery:
        times = take_turns(
            lambda: [gallery.identify(photo) for photo in probes],
            lambda: [(peer.vectors(photo) @ known.T).argmax(axis=1) for photo in probes],
            rounds=5,
        )
    del os.environ[RUNTIME_VARIABLE]
    work = f"448x296 photo to name, one thread, {runtime}"
    return Row(work, *(time / len(probes) for time in times), target, "peer: OpenCV's classes")


def phone_photo(caltech, gallery, path, share, target):
    """A Caltech photo across a share of 12 megapixels, with noise so that it decodes as slowly."""
    with Image.open(caltech.photos[1]) as photo:
        scene = photo.resize((4000, 3000), Image.BICUBIC, (26, 0, 421, 296))
        canvas = scene.crop((0, 0, 1200, 900)).resize(scene.size, Image.BICUBIC)
    canvas.paste(scene.resize((round(4000 * share), round(3000 * share))))
    noise = np.random.default_rng(0).integers(0, 8, (3000, 4000, 1), np.uint8)
    Image.fromarray(np.asarray(canvas).clip(max=248) + noise).save(path, quality=90)
    times = take_turns(lambda: gallery.identify(path), lambda: Image.open(path).load(), rounds=7)
    faces = gallery.identify(path)
    named = [face.name for face in faces] == ["caltech 0"]
    work = f"12-megapixel JPEG to name, one thread, a face of {faces[0].box[2]} pixels"
    note = f"peer: Pillow decoding its {path.stat().st_size / 1e6:.1f} MB"
    return Row(work, *times, target, note, holds=named)


def whole_process(caltech, path):
    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    ours = python("-m", "subface", "identify", path, caltech.photos[1])
    times = take_turns(ours, python("-c", "import cv2"), rounds=9)
    return Row("one photo, whole process", *times, 1 / 5, "peer: import cv2")


def count_faces(data, boxes_in):
    """Of the faces in `scenes/`, how many are found; how many there are; and other detections."""
    truth = defaultdict(list)
    with (data / "scenes" / "boxes.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            truth[row["photo"]].append([int(row[key]) for key in ("x", "y", "width", "height")])
    found = others = 0
    for photo, boxes in truth.items():
        left = list(boxes)
        for x, y, width, height in boxes_in(data / "scenes" / photo):
            centre = np.array([x + width / 2, y + height / 2])
            hit = next(
                (box for box in left if np.all((box[:2] < centre) & (centre - box[:2] < box[2:]))),
                None,
            )
            if hit is None:
                others += 1
            else:
                found += 1
                left.remove(hit)
    return found, sum(map(len, truth.values())), others


def scenes(data, peer):
    recognizer = Recognizer("sface")
    ours = count_faces(data, lambda path: [face.box for face in recognizer.detect(path)])
    theirs = count_faces(data, lambda path: [f[:4] for f in peer.detect(cv2.imread(str(path)))])
    met = ours[0] >= 122 and ours[2] <= 1
    rows = [
        ["sface", *map(str, ours), "122, at most 1" + ("" if met else " MISSED")],
        [f"FaceDetectorYN at {PEER_CONFIDENCE}", *map(str, theirs), ""],
    ]
    print_markdown("Faces in scenes/", ["Detector", "Found", "Of", "Others", "Target"], rows)
    return met


def speed(data, peer, scratch):
    caltech, path = face_sets.load(data, "caltech"), scratch / "people.db"
    with Gallery.create(path, "sface") as gallery:
        for person, own in enumerate(caltech.by_person()):
            gallery.enroll(f"caltech {person}", caltech.photos[own[0]])
        for runtime, target in ({"opencv": None} | {runtimes()[0]: 2}).items():
            yield small_photos(caltech, path, peer, runtime, target)
        for share, target in (1, 1 / 1.2), (0.4, 1 / 1.2), (0.1, None):
            yield phone_photo(caltech, gallery, scratch / "phone.jpg", share, target)
    yield whole_process(caltech, path)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args(arguments).data
    if (data / "networks").is_dir():
        os.environ.setdefault(FOLDER_VARIABLE, str(data / "networks"))
    cv2.setNumThreads(0)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        peer = OpenCVClasses(Path(scratch))
        quick = print_table("sface", speed(data, peer, Path(scratch)))
        return scenes(data, peer) and quick


if __name__ == "__main__":
    sys.exit(not main())
