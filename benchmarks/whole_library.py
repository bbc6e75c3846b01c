"""Whole processes on a library like a phone's: `python -m benchmarks.whole_library`.

The peer is the quickest short script that an expert could write instead: OpenCV's YuNet and SFace
on a JPEG decoded at a quarter of its size, in a pool of processes. Both sides are held to AVX2,
as on a home server without bfloat16, unless `--native` is given.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.estimators_data import DATA
from benchmarks.phone_library import write_library, write_small_photos
from benchmarks.recognisers import PEER_CONFIDENCE, OpenCVClasses
from benchmarks.timing import Row, print_table, take_turns
from subface.methods.sface.downloads import FOLDER_VARIABLE, YUNET

DEFAULT, SFACE = "gabor-k2dpca", "sface"
AVX2_ONLY = {
    "OV_CPU_MAX_ISA": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX,AVX_VNNI",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}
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
    if path.suffix == ".dng":
        import rawpy
        with rawpy.imread(str(path)) as raw:
            preview = np.frombuffer(raw.extract_thumb().data, np.uint8)
        return cv2.imdecode(preview, cv2.IMREAD_REDUCED_COLOR_4)
    small = path.stat().st_size < 300_000
    return cv2.imread(str(path), cv2.IMREAD_COLOR if small else cv2.IMREAD_REDUCED_COLOR_4)

def every_sixth_frame(path):
    film = cv2.VideoCapture(str(path))
    for number, _ in enumerate(iter(film.grab, False)):
        if number % 6 == 0:
            yield cv2.resize(film.retrieve()[1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

def vectors(path):
    if path.suffix == ".mp4":
        return max(map(in_picture, every_sixth_frame(path)), key=len)
    return in_picture(read(path))

def in_picture(image):
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    faces = [] if faces is None else faces
    return [recognizer.feature(recognizer.alignCrop(image, face)) for face in faces]

if __name__ == "__main__":
    paths = sorted(pathlib.Path(sys.argv[3]).rglob("*.*"))
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)), start) as pool:
        print(sum(map(len, pool.imap(vectors, paths))))
"""


class Race:
    """Runs both sides as whole processes, and notes the faces that each `found`."""

    def __init__(self, scratch, native):
        self._scratch, self.found = scratch, {}
        # An installed package has its bytecode; a checkout may not.
        self._environment = os.environ | {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        if not native and platform.machine() == "x86_64":
            self._environment |= AVX2_ONLY
        self._galleries = (scratch / f"{number}.db" for number in count())
        OpenCVClasses(scratch)  # writes sface.onnx in the form that OpenCV runs quickest
        (scratch / "peer.py").write_text(PEER_SCRIPT)

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, check=True)
        return done.stdout

    def peer(self, folder):
        networks = YUNET.fetch().path, self._scratch / "sface.onnx"
        self.found["peer"] = int(self.python(self._scratch / "peer.py", *networks, folder))

    def scan(self, method, folder, *options):
        line = "scan", next(self._galleries), folder, "--method", method, "--json", *options
        self.found[method] = json.loads(self.python("-m", "subface", *line))["faces"]

    def enroll(self, method, folder):
        self.python("-m", "subface", "enroll", self._scratch / method, folder, "--method", method)

    def identify(self, method, folder):
        lines = self.python("-m", "subface", "identify", self._scratch / method, folder, "--json")
        self.found[method] = sum(bool(json.loads(line)["box"]) for line in lines.splitlines())

    def rows(self, command, title, folder, targets):
        works = [partial(getattr(self, command), method, folder) for method in targets]
        *ours, theirs = take_turns(*works, partial(self.peer, folder), rounds=2)
        for (method, target), time in zip(targets.items(), ours, strict=True):
            found, peers = self.found[method], self.found["peer"]
            note = f"{found} faces; the peer finds {peers}"
            yield Row(f"{command}, {method}, {title}", time, theirs, target, note, found >= peers)

    def second_core(self, title, folder):
        for method in SFACE, DEFAULT:
            works = [partial(self.scan, method, folder, "--jobs", jobs) for jobs in "21"]
            times = take_turns(*works, rounds=2)
            yield Row(f"scan, {method}, {title}, two cores", *times, 1.85, "peer: one core")


def measure(data, scratch, photos, native):
    race = Race(scratch, native)
    jpegs = write_library(data, scratch / "jpeg", ".jpg", photos)
    heics = write_library(data, scratch / "heic", ".heic", photos // 5)
    small = write_small_photos(data, scratch / "small", 4 * photos)
    title = f"{photos} JPEGs of 12 megapixels"
    yield from race.rows("scan", title, jpegs, {SFACE: 1.5, DEFAULT: 1.2})
    title = f"{photos // 5} HEICs of 12 megapixels"
    yield from race.rows("scan", title, heics, {SFACE: 1.2, DEFAULT: 1.2})
    for suffix, kind, number in (
        (".dng", "raw files", photos // 5),
        (".mp4", "videos", photos // 25),
    ):
        folder = write_library(data, scratch / kind, suffix, number)
        yield from race.rows("scan", f"{number} {kind}", folder, {SFACE: None, DEFAULT: None})
    for method in SFACE, DEFAULT:
        race.enroll(method, data / "caltech")
    title = f"{4 * photos} JPEGs of 448x296"
    for command in "scan", "identify":
        yield from race.rows(command, title, small, {SFACE: 1.5, DEFAULT: 1.5})
    yield from race.second_core(title, small)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--native", action="store_true", help="Use all that the processor has.")
    options = parser.parse_args(arguments)
    if (options.data / "networks").is_dir():
        os.environ.setdefault(FOLDER_VARIABLE, str(options.data / "networks"))
    with tempfile.TemporaryDirectory() as scratch:
        rows = measure(options.data, Path(scratch), options.photos, options.native)
        return print_table("A library, in whole processes on all cores", rows)


if __name__ == "__main__":
    sys.exit(not main())
