"""Video, with both methods: `python -m benchmarks.media`. It needs the public face sets."""

import argparse
import os
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.face_sets import load
from benchmarks.network import OpenCVClasses
from benchmarks.timing import Row, best_time, print_markdown, print_table
from subface import Gallery, Recognizer
from subface.faces.decision import Decision
from subface.faces.geometry import Pixels
from subface.faces.search import FaceSearch
from subface.methods.sface.downloads import FOLDER_VARIABLE
from subface.people.appearances import Judge

METHODS = ("gabor-k2dpca", "sface")
RATE, SIZE = 30, (640, 480)
# The frames that an expert's loop would leave out: it then embeds as often as subface does.
PEER_STRIDE = 6
MOST_STRANGERS_NAMED = 0.015


def people_of(data: Path, name: str) -> list[list]:
    found = load(data, name)
    return [[found.photos[row] for row in rows] for rows in found.by_person()]


def write_clip(path: Path, frames: Iterable[Pixels], rate: int = RATE) -> Path:
    """BGR frames as H.264."""
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames]
    size = {"width": pictures[0].width, "height": pictures[0].height}
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate, {"preset": "superfast"}, **size)
        for picture in (*pictures, None):
            file.mux(stream.encode(picture))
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


def opencv_loop(peer: OpenCVClasses, known: np.ndarray, clip: Path, stride: int) -> int:
    """Name the faces of every `stride`th frame, with no tracking. Returns the number of frames."""
    capture, frames = cv2.VideoCapture(str(clip)), 0
    while capture.grab():
        if frames % stride == 0:
            image = capture.retrieve()[1]
            for face in peer.detect(image):
                (peer.recognizer.feature(peer.recognizer.alignCrop(image, face)) @ known.T).argmax()
        frames += 1
    return frames


def log(gallery: Gallery, clip: Path) -> None:
    """Under a new label, since the log knows a clip that it has seen."""
    for _ in gallery.watch(clip, log=True, label=uuid.uuid4().hex):
        pass


def speed(scratch: Path, data: Path) -> bool:
    """Decoding included, on a real clip of a plain room and on a cluttered one that moves."""
    caltech = people_of(data, "caltech")[:10]
    office = write_clip(scratch / "office.mp4", hand_held(caltech[0][-1], 120))
    peer = OpenCVClasses(scratch)
    known = np.array([peer.vectors(photos[0])[0] for photos in caltech])
    for method in METHODS:
        with Gallery.create(scratch / f"{method}.db", method) as gallery:
            for number, photos in enumerate(caltech):
                gallery.enroll(str(number), photos[0])
    rows = []
    for clip in (data / "formats/video/book.mkv", office):
        frames = opencv_loop(peer, known, clip, PEER_STRIDE)
        every, some = (
            best_time(partial(opencv_loop, peer, known, clip, stride), budget=1.5) / frames
            for stride in (1, PEER_STRIDE)
        )
        for method in METHODS:
            with Gallery.open(scratch / f"{method}.db") as gallery:
                plain, annotated = (
                    best_time(partial(gallery.identify, clip, annotate=out), budget=1) / frames
                    for out in (None, scratch / "annotated")
                )
                logged = best_time(partial(log, gallery, clip), budget=1) / frames
            note = (
                f"{1 / plain:.0f} frames a second, {1 / annotated:.0f} annotated, "
                f"{1 / logged:.0f} watched with the log; "
                f"{some / plain:.2f}x the peer on every {PEER_STRIDE}th frame"
            )
            rows.append(Row(f"{method}, a 640x480 frame of {clip.name}", plain, every, 2, note))
    return print_table("Video, beside OpenCV's YuNet and SFace on every frame", rows)


def strangers(scratch: Path, data: Path) -> bool:
    """How often each rule names a stranger whose track holds up to eight of their photos.

    Ten people are enrolled from three photos each. No real track varies as much as these do.
    """
    rows, holds = [], True
    for method in METHODS:
        recognizer = Recognizer(method)
        for name in ("caltech", "orl", "lfw-test"):
            shares = named_shares(recognizer, people_of(data, name), name == "orl")
            rows.append([method, name, *(f"{100 * share:.1f}" for share in shares)])
            holds &= shares[0] <= MOST_STRANGERS_NAMED
    headers = ["Method", "Set", "Strangers: mean score", "one photo", "mean template", "best frame"]
    print_markdown("Tracks that get a name, in %", [*headers, "Enrolled people"], rows)
    return holds


def named_shares(recognizer: Recognizer, photos: list[list], cropped: bool) -> list[float]:
    search, rng = FaceSearch(cropped, face="central"), np.random.default_rng(0)
    people = [
        [face for photo in own[:8] for face in recognizer.find(search.read(photo), search)]
        for own in photos
    ]
    tracks = [recognizer.embed(faces) for faces in people]
    named, right = [], []
    for _ in range(20):
        order = rng.permutation(len(people))
        with Gallery.create(":memory:", recognizer) as gallery:
            for n in order[:10]:
                gallery.enroll_faces(str(n), people[n][:3], tracks[n][:3])
            decide = Judge(gallery.store, Decision()).decide
            for track in (tracks[n] for n in order[10:]):
                centroid = recognizer.method.centroid(track)
                *each, mean = gallery.identify_templates(np.vstack([track, centroid]))
                share = np.mean([one.name is not None for one in each])
                named.append([bool(decide(track, 0.01).name), share, bool(mean.name), share > 0])
            enrolled = [n for n in order[:10] if len(tracks[n]) > 3]
            right += [decide(tracks[n][3:], 0.01).name == str(n) for n in enrolled]
    return [*np.mean(named, axis=0), np.mean(right)]


def joins(scratch: Path, data: Path) -> bool:
    """Clips of ORL's 40 people, none enrolled, so that templates alone must join or part them."""
    people = [[cv2.imread(str(photo)) for photo in own] for own in people_of(data, "orl")]

    def shown(*photos: Pixels | None) -> list[Pixels]:
        """Each photo, or nobody, for half a second at the same place."""
        frames = np.full((len(photos), 160, 160, 3), 60, np.uint8)
        for frame, photo in zip(frames, photos, strict=True):
            if photo is not None:
                frame[24:136, 34:126] = photo
        return list(frames.repeat(2, axis=0))

    pairs = list(zip(people, people[1:] + people[:1], strict=True))
    clips = {
        "one person, hidden for 2 s": [shown(own[0], *[None] * 4, own[1]) for own in people],
        "two people, 1 s apart": [shown(one[0], None, None, other[1]) for one, other in pairs],
        "two people, with a cut": [shown(one[0], other[1]) for one, other in pairs],
    }
    rows, holds = [], True
    for number, (kind, listed) in enumerate(clips.items()):
        paths = [write_clip(scratch / f"{number}-{n}.mp4", one, 4) for n, one in enumerate(listed)]
        cells = []
        for method in METHODS:
            with Gallery.create(":memory:", method) as gallery:
                found = [gallery.identify(path) for path in paths]
            joined = sum(any(one.end - one.start > 0.75 for one in results) for results in found)
            cells.append(f"{joined} of {len(paths)}")
            holds &= kind.startswith("one") or joined == 0
        rows.append([kind, *cells])
    print_markdown("Clips that give one joined appearance", ["Clip", *METHODS], rows)
    return holds


def main(arguments: list[str] | None = None) -> bool:
    """Print the tables, and say whether every target was met."""
    parts = {"video": speed, "tracks": strangers, "joins": joins}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the face sets")
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args(arguments)
    chosen = [options.only] if options.only else list(parts)
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder. Give --data.")
    os.environ.setdefault(FOLDER_VARIABLE, str(options.data / "networks"))
    with tempfile.TemporaryDirectory() as scratch:
        met = [parts[name](Path(scratch), options.data) for name in chosen]
    return all(met)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
