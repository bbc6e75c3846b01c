"""Video: `python -m benchmarks.media`. It needs the public face sets."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.face_sets import load
from benchmarks.timing import Row, best_time, print_table
from subface import Recognizer
from subface.faces.decision import Decision
from subface.faces.geometry import Pixels
from subface.faces.search import FaceSearch
from subface.gallery import Gallery
from subface.gallery.appearances import Judge
from subface.gallery.demonstration import demo_photos

RATE, SIZE, LEAST_RATE = 30, (640, 480), 60


def people_of(folder: Path) -> list[list[Path]]:
    found = load(folder.parent, folder.name)
    return [[found.photos[row] for row in rows] for rows in found.by_person()]


def write_clip(path: Path, frames: Iterable[Pixels]) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), RATE, SIZE)
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def hand_held(photo: Path, frames: int) -> Iterator[Pixels]:
    """A photo filling the frame, filmed with an unsteady camera."""
    picture = cv2.imread(str(photo))
    height, width = picture.shape[:2]
    zoom = max(SIZE[0] / width, SIZE[1] / height)
    for phase in np.arange(frames) / 12:
        move = cv2.getRotationMatrix2D((width / 2, height / 2), 5 * np.sin(phase), zoom)
        move[:, 2] += ((SIZE[0] - width) / 2 + 30 * np.sin(1.3 * phase), (SIZE[1] - height) / 2)
        yield cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_REFLECT)


def frame_rates(scratch: Path, data: Path) -> Iterator[Row]:
    """Decoding included, on a plain room and on a cluttered one, where detection is slowest."""
    cluttered = write_clip(
        scratch / "office.mp4", hand_held(people_of(data / "caltech")[0][0], 150)
    )
    with Gallery.create(scratch / "rates.db") as gallery:
        for name, photos in list(demo_photos().items())[:10]:
            gallery.enroll(name, photos[:3], cropped=True)
        for clip, annotate in (
            (data / "formats/video/book.mkv", None),
            (cluttered, None),
            (cluttered, scratch / "annotated"),
        ):
            frames = cv2.VideoCapture(str(clip)).get(cv2.CAP_PROP_FRAME_COUNT)
            taken = best_time(partial(gallery.identify, clip, annotate=annotate), budget=4)
            work = f"a 640x480 frame of {clip.name}{', annotated' if annotate else ''}"
            note = f"{frames / taken:.0f} frames a second; at least {LEAST_RATE}"
            yield Row(work, taken / frames, note=note, holds=frames / taken >= LEAST_RATE)


def strangers(scratch: Path, data: Path) -> Iterator[Row]:
    """How often each rule names a stranger whose track holds all of their photos.

    Ten people are enrolled from three photos each. No real track varies as much as these do.
    """
    recognizer, rng = Recognizer(), np.random.default_rng(0)
    for name in ("caltech", "orl", "lfw-test"):
        search = FaceSearch(cropped=name == "orl", face="central")
        people = [
            [face for photo in photos[:10] for face in recognizer.find(search.read(photo), search)]
            for photos in people_of(data / name)
        ]
        tracks = [recognizer.embed(faces) for faces in people]
        began, named, right = time.perf_counter(), [], []
        for draw in range(40):
            order = rng.permutation(len(people))
            with Gallery.create(scratch / f"{name}-{draw}.db") as gallery:
                for n in order[:10]:
                    gallery.enroll_faces(str(n), people[n][:3], tracks[n][:3])
                decide = Judge(gallery._store, Decision()).decide
                for track in (tracks[n] for n in order[10:]):
                    *each, mean = gallery.identify_templates(
                        np.vstack([track, recognizer.method.centroid(track)])
                    )
                    share = np.mean([one.name is not None for one in each])
                    named.append(
                        [bool(decide(track, 0.01).name), share, bool(mean.name), share > 0]
                    )
                enrolled = [n for n in order[:10] if len(tracks[n]) > 3]
                right += [decide(tracks[n][3:], 0.01).name == str(n) for n in enrolled]
        ours, *others = np.mean(named, axis=0)
        note = "one photo {:.1%}, mean template {:.1%}, best frame {:.1%}".format(*others)
        note = (
            f"strangers named: mean score {ours:.1%}, {note}; enrolled named {np.mean(right):.1%}"
        )
        yield Row(f"tracks of {name}", time.perf_counter() - began, note=note, holds=ours <= 0.02)


def main(arguments: list[str] | None = None) -> bool:
    """Print the table, and say whether every target was met."""
    parts = {"video": frame_rates, "tracks": strangers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the face sets")
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args(arguments)
    chosen = [options.only] if options.only else list(parts)
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder. Give --data.")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in chosen for row in parts[name](Path(scratch), options.data)]
    return print_table("Video", rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
