"""Finding and aligning faces: BioID's eyes, tilted and small heads, and pictures of no face.

python -m benchmarks.detection
"""

import argparse
import csv
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks import face_sets
from benchmarks.accuracy import Line, Trial, print_lines
from benchmarks.estimators_data import DATA
from benchmarks.recognisers import Subface
from subface import Recognizer
from subface.files.photos import acquire


def eye_errors(folder, every=1):
    """The worse eye's error in eye distances for each photo, and the number of other detections."""
    errors, extra = [], 0
    with (folder / "eyes.csv").open() as file:
        rows = list(csv.DictReader(file))[::every]
    for row in rows:
        faces = Recognizer().detect(folder / row["file"])
        eyes = np.array([int(row[f"{s}_x"]) + 1j * int(row[f"{s}_y"]) for s in ("right", "left")])
        found = [
            np.array([complex(*face.landmarks[eye]) for eye in ("right_eye", "left_eye")])
            for face in faces
        ]
        each = [abs(pair - eyes).max() / abs(eyes[1] - eyes[0]) for pair in found]
        errors.append(min(each, default=np.inf))
        extra += len(each) - (errors[-1] < 0.25)
    return np.array(errors), extra


def bioid(data):
    errors, extra = eye_errors(data / "bioid")
    found = errors < 0.25
    yield _line("bioid: found, eyes within 0.25 eye distances", found, least=98)
    yield _line("bioid: of those, eyes within 0.1", errors[found] < 0.1, least=95)
    yield _line("bioid: other detections per 100 photos", extra / len(errors))


def changed_probes(data):
    """Rank-1 on Caltech with one photo each, when only the probes are tilted or shrunk."""
    faces = face_sets.load(data, "caltech")
    plain = Trial(Subface(), faces)
    upright = plain.rank_one(1)
    changes = {
        f"tilted {angle:+}": lambda photo, a=angle: photo.rotate(a, Image.BICUBIC, expand=True)
        for angle in (25, -25, 30, -30)
    }
    changes["a third the size, faces about 50 pixels"] = lambda photo: photo.reduce(3)
    for title, change in changes.items():
        changed = [change(Image.open(path)) for path in faces.photos]
        people = np.tile(faces.people, 2)
        features = plain.features + [plain.recogniser.describe(photo, False) for photo in changed]
        both = Trial(Subface(), face_sets.FaceSet("caltech", [], people), features)
        right = []
        for enrolled, probes in (plain.split(1, seed) for seed in range(3)):
            right.append(both.answers(enrolled, probes + len(changed))[0] == people[probes])
        target = round(upright - 3, 1) if "25" in title else None
        yield _line(f"caltech: rank-1, probes {title}", right, least=target)


def faceless_pictures(data):
    """Blanks, noise of several grains and strengths, and the scenery beside Caltech's faces."""
    rng = np.random.default_rng(0)
    pictures = [np.full((112, 92), level, np.uint8) for level in (0, 128, 255)]
    for grain in (0.1, 1, 3, 8):
        for white in (8, 255) * 10:
            noise = cv2.GaussianBlur(rng.random((112, 92)), (0, 0), grain)
            pictures.append(cv2.normalize(noise, None, 0, white, cv2.NORM_MINMAX, cv2.CV_8U))
    for photo in map(acquire, face_sets.load(data, "caltech").photos):
        faces = Recognizer().detect(photo.grey, min_face=80)
        if faces and (left := faces[0].box[0] - 30) > 80:
            pictures.append(np.ascontiguousarray(photo.grey[:, :left]))
    return pictures


def faceless(data):
    pictures, recogniser = faceless_pictures(data), Subface()
    probes = [recogniser.describe(each, cropped) for each in pictures for cropped in (False, True)]
    detected = [each is not None for each in probes[::2]]
    yield _line(f"{len(pictures)} faceless pictures: a face found", detected)
    probes = [each for each in probes if each]
    for name in face_sets.NAMES:
        faces = face_sets.load(data, name)
        chosen = np.concatenate(
            [own[1 :: len(own) // 3 or 1][:3] for own in faces.by_person()[:10]]
        )
        features = [recogniser.describe(faces.photos[index], faces.cropped) for index in chosen]
        found = [each is not None for each in features]
        named = recogniser.name(list(filter(None, features)), faces.people[chosen[found]], probes)
        yield _line(f"named, whole or as cropped, against ten of {name}", named[1], most=0)


def _line(measure, outcomes, **bounds):
    return Line(measure, {"subface": 100 * np.mean(outcomes)}, **bounds)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args(arguments).data
    parts = (bioid, changed_probes, faceless)
    return print_lines("Detection and alignment", (line for part in parts for line in part(data)))


if __name__ == "__main__":
    sys.exit(not main())
