"""Whole processes on a library like a phone's: `python -m benchmarks.whole_library`.

The peer is the quickest short script that an expert could write instead: OpenCV's YuNet and SFace
on a JPEG decoded at a quarter of its size, in a pool of processes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageDraw, ImageFilter

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.recognisers import PEER_CONFIDENCE, OpenCVClasses
from benchmarks.timing import Row, print_table, take_turns
from subface.methods.sface.downloads import FOLDER_VARIABLE, YUNET

SIZE = (4032, 3024)
# Its arguments are both networks and the folder. It prints the number of faces.
PEER_SCRIPT = f"""
import multiprocessing, os, pathlib, sys, cv2, numpy as np

def start():
    global detector, recognizer
    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(sys.argv[1], "", (320, 320), {PEER_CONFIDENCE})
    recognizer = cv2.FaceRecognizerSF.create(sys.argv[2], "")

def read(path):
    if path.suffix == ".heic":
        import pillow_heif
        whole = np.asarray(pillow_heif.open_heif(path, bgr_mode=True))
        return cv2.resize(whole, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    small = path.stat().st_size < 300_000
    return cv2.imread(str(path), cv2.IMREAD_COLOR if small else cv2.IMREAD_REDUCED_COLOR_4)

def vectors(path):
    image = read(path)
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    faces = [] if faces is None else faces
    return [recognizer.feature(recognizer.alignCrop(image, face)) for face in faces]

if __name__ == "__main__":
    paths = sorted(pathlib.Path(sys.argv[3]).rglob("*.*"))
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)), start) as pool:
        print(sum(map(len, pool.imap(vectors, paths))))
"""


def phone_photos(data, number):
    """Parts of a real phone photo. A third have no face, and the rest one to four of any size."""
    rng, people = np.random.default_rng(0), face_sets.load(data, "cfp-frontal").photos
    scenery = pillow_heif.open_heif(data / "formats/phone/IMG_2682.heic").to_pillow()
    scenery = scenery.resize(SIZE) if scenery.size != SIZE else scenery
    for index in range(number):
        photo = Image.fromarray(np.roll(scenery, rng.integers(SIZE[0]), axis=1))
        faces = 0 if index % 3 == 0 else rng.integers(1, 5)
        for place in range(faces):
            column = SIZE[0] // faces
            width = round(np.exp(rng.uniform(np.log(220), np.log(min(column, 1600)))))
            with Image.open(people[rng.integers(len(people))]) as portrait:
                size = width, min(round(width * portrait.height / portrait.width), SIZE[1])
                head = portrait.convert("RGB").resize(size, Image.BICUBIC)
            corner = (
                place * column + int(rng.integers(column - width + 1)),
                int(rng.integers(SIZE[1] - head.height + 1)),
            )
            photo.paste(head, corner, _soft_edges(head.size))
        yield photo


def _soft_edges(size):
    mask = Image.new("L", (64, 64))
    ImageDraw.Draw(mask).rounded_rectangle((3, 3, 60, 60), 12, fill=255)
    return mask.filter(ImageFilter.GaussianBlur(1.5)).resize(size, Image.BILINEAR)


def write_library(data, folder, suffix, number):
    """With the tags that a phone writes."""
    folder.mkdir()
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Phone", ExifTags.Base.Orientation: 1})
    shot = {ExifTags.Base.ExposureTime: 0.01, ExifTags.Base.DateTimeOriginal: "2020:06:30 12:00:00"}
    exif.get_ifd(ExifTags.IFD.Exif).update(shot)
    for index, photo in enumerate(phone_photos(data, number)):
        path = folder / f"IMG_{index:04}{suffix}"
        if suffix == ".heic":
            quick = {"preset": "ultrafast"}
            pillow_heif.from_pillow(photo).save(
                path, quality=55, exif=exif.tobytes(), tile_size=512, enc_params=quick
            )
        else:
            photo.save(path, quality=92, exif=exif)
    return folder


def measure(data, scratch, photos):
    # An installed package has its bytecode; a checkout may not.
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    OpenCVClasses(scratch)  # writes sface.onnx in the form that OpenCV runs quickest
    (scratch / "peer.py").write_text(PEER_SCRIPT)
    galleries = (scratch / f"{number}.db" for number in count())
    found = {}

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    def peer(folder):
        networks = YUNET.fetch().path, scratch / "sface.onnx"
        found["peer"] = int(python(scratch / "peer.py", *networks, folder))

    def scan(folder, method, *options):
        line = "scan", next(galleries), folder, "--method", method, "--json", *options
        found[method] = json.loads(python("-m", "subface", *line))["faces"]

    libraries = {
        f"{photos} JPEGs of 12 megapixels": write_library(data, scratch / "jpeg", ".jpg", photos),
        f"{photos // 5} HEICs of 12 megapixels": write_library(
            data, scratch / "heic", ".heic", photos // 5
        ),
        "167 JPEGs of 448x296": data / "caltech",
    }
    methods = "sface", "gabor-k2dpca"
    for title, folder in libraries.items():
        works = [lambda method=method, folder=folder: scan(folder, method) for method in methods]
        *ours, theirs = take_turns(*works, lambda folder=folder: peer(folder), rounds=2)
        for method, time in zip(methods, ours, strict=True):
            note = f"{found[method]} faces; the peer finds {found['peer']}"
            yield Row(f"scan, {method}, {title}", time, theirs, None, note)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--photos", type=int, default=120)
    options = parser.parse_args(arguments)
    if (options.data / "networks").is_dir():
        os.environ.setdefault(FOLDER_VARIABLE, str(options.data / "networks"))
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(options.data, Path(scratch), options.photos)
        return print_table("A library, in whole processes on all cores", rows)


if __name__ == "__main__":
    sys.exit(not main())
