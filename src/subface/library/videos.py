"""A video as the index keeps it: one face, from its best frame, for each appearance."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.search import FaceSearch
from subface.files.decoding import Size
from subface.recognizer import Recognizer
from subface.storage.faces import Timing
from subface.video.file import VideoFile
from subface.video.frames import Frame, Gap
from subface.video.joining import Joiner
from subface.video.portraits import best_sample
from subface.video.tracking import Tracker

# The checksum takes every so many rows and columns of each frame.
_STRIDE = 8


class Stay(NamedTuple):
    """One appearance: its best face, and the time and box of each frame that shows it."""

    face: Face
    start: float
    end: float
    pictured: float
    trail: list[tuple[float, Box]]


@dataclass
class Footage:
    """What a video shows. `damage` says what is missing, if it was not whole."""

    size: Size = (0, 0)
    seconds: float = 0.0
    pixels: bytes = b""
    stays: list[Stay] = field(default_factory=list)
    damage: str | None = None

    def timings(self) -> Iterator[tuple[Stay, Timing]]:
        """Appearances that all overlap share a scene, and so are different people."""
        scene, first_end = 0, -math.inf
        for stay in sorted(self.stays, key=lambda stay: stay.start):
            if stay.start >= first_end:
                scene, first_end = scene + 1, math.inf
            first_end = min(first_end, stay.end)
            yield stay, Timing(round(stay.start, 3), stay.end, stay.pictured, scene)


def read_footage(video: VideoFile, recognizer: Recognizer, search: FaceSearch) -> Footage:
    """Follow every face, or raise `PhotoError`."""
    joiner = Joiner(Tracker(recognizer, replace(search, cropped=False)), lambda _: None)
    footage, digest = Footage(), hashlib.sha256()
    boxes: defaultdict[int, list[tuple[float, Box]]] = defaultdict(list)

    def take_in(frame: Frame | Gap) -> None:
        for track in joiner.advance(frame):
            trail = [place for part in track.parts for place in boxes.pop(part, [])]
            if not joiner.is_fleeting(track):
                time, sighting, _ = best_sample(track)
                stay = Stay(sighting.face, track.start, track.end, time, trail)
                footage.stays.append(stay)
        if isinstance(frame, Frame):
            for track in joiner.tracker.tracks:
                boxes[track.parts[-1]].append((frame.time, track.box))
            digest.update(frame.pixels[::_STRIDE, ::_STRIDE].tobytes())
            footage.size = frame.pixels.shape[1], frame.pixels.shape[0]
            footage.seconds = round(frame.time + frame.duration, 3)

    try:
        for frame in video:
            take_in(frame)
    except PhotoError as error:
        if not any(footage.size):
            raise
        footage.damage = str(error)
    take_in(Gap())
    footage.pixels = digest.digest()[:16]
    return footage
