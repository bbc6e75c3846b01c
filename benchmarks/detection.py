"""How well the default method finds and aligns faces: `python -m benchmarks.detection`."""

import argparse
import csv
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.network import count_faces
from benchmarks.timing import print_markdown
from subface import Gallery, Recognizer
from subface.files.photos import acquire


class Share(NamedTuple):
    """One line of the table: a mean of outcomes, and its bounds in per cent."""

    measure: str
    outcomes: object
    least: float = 0
    most: float = 100

    @property
    def percent(self):
        return 100 * np.mean(self.outcomes)

    @property
    def met(self):
        return self.least <= self.percent <= self.most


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
    yield Share("bioid: found, eyes within 0.25 eye distances", found, least=98)
    yield Share("bioid: of those, eyes within 0.1", errors[found] < 0.1, least=95)
    yield Share("bioid: other detections per 100 photos", extra / len(errors))


def everyday_photos(data):
    recognizer = Recognizer()

    def has_its_subject(path):
        """LFW puts the person's face in the middle of 250 pixels."""
        boxes = [face.box for face in recognizer.detect(path)]
        return any(x < 125 < x + width and y < 125 < y + height for x, y, width, height in boxes)

    found = list(map(has_its_subject, face_sets.load(data, "lfw-test").photos))
    yield Share("lfw-test: the central face found", found, least=99)
    found, total, others = count_faces(data, lambda path: [f.box for f in recognizer.detect(path)])
    yield Share(f"scenes: {found} of {total} faces found, and {others} others", found / total)


def changed_probes(data):
    """Rank-1 on Caltech from each person's first photo, when only the others are changed."""
    caltech = face_sets.load(data, "caltech")
    changes = {
        f"tilted {angle} degrees either way": lambda photo, side, angle=angle: photo.rotate(
            side * angle, Image.BICUBIC, expand=True
        )
        for angle in (15, 30, 40, 90, 180)
    }
    changes["a third the size, faces about 50 pixels"] = lambda photo, _: photo.reduce(3)
    with Gallery.create(":memory:") as gallery:
        probes = []
        for person, (first, *others) in enumerate(caltech.by_person()):
            gallery.enroll(str(person), caltech.photos[first])
            probes += [(str(person), Image.open(caltech.photos[index])) for index in others]
        for title, change in changes.items():
            right = []
            for number, (person, photo) in enumerate(probes):
                faces = gallery.identify(change(photo, (-1) ** number), face="largest")
                right.append([face.candidates[0].name for face in faces] == [person])
            yield Share(f"caltech: rank-1, probes {title}", right, least=97)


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
    pictures, recognizer = faceless_pictures(data), Recognizer()
    whole, cropped = (
        [recognizer.detect(picture, cropped=cropped) for picture in pictures]
        for cropped in (False, True)
    )
    yield Share(f"{len(pictures)} faceless pictures: a face found", list(map(bool, whole)))
    vectors = [recognizer.embed(faces) for faces in whole + cropped]
    for name in face_sets.NAMES:
        faces = face_sets.load(data, name)
        with Gallery.create(":memory:") as gallery:
            for person, own in enumerate(faces.by_person()[:10]):
                photos = [faces.photos[index] for index in own[1 :: len(own) // 3 or 1][:3]]
                gallery.enroll(str(person), photos, cropped=faces.cropped, face="central")
            named = [
                len(each) and any(face.name for face in gallery.identify_templates(each))
                for each in vectors
            ]
        yield Share(f"named, whole or as cropped, against ten of {name}", named, most=0)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args(arguments).data
    parts = (bioid, everyday_photos, changed_probes, faceless)
    shares = [share for part in parts for share in part(data)]
    rows = [[each.measure, f"{each.percent:.1f}", "" if each.met else "MISSED"] for each in shares]
    print_markdown("Detection and alignment", ["Measure", "%", "Target"], rows)
    return all(share.met for share in shares)


if __name__ == "__main__":
    sys.exit(not main())
