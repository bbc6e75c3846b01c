"""Who appears in a video, and from when to when: one decision for each track."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from subface.errors import PhotoError
from subface.faces.decision import Decision
from subface.faces.geometry import Box
from subface.faces.method import Templates
from subface.faces.results import Candidate, Identification
from subface.faces.search import FaceSearch
from subface.files.outputs import OutputFolder
from subface.gallery.storage.store import Store
from subface.parallel import Progress
from subface.video.frames import Frame
from subface.video.tracking import Track, Tracker

# An unnamed face seen for fewer seconds than this is a turned head or a slip of the detector.
_GLIMPSE = 0.3
_RUNNERS_UP = 4


@dataclass(frozen=True)
class Appearance(Identification):
    """One face in a video, from `start` to `end` seconds and in `frames` frames.

    `box` is where it was first seen, and `score` is a mean over the track. While a watched face
    is still in view, `end` is None.
    """

    track: int = 0
    start: float = 0.0
    end: float | None = None
    frames: int = 0


@dataclass(frozen=True)
class Judge:
    """Names tracks from a gallery as it is at that moment."""

    store: Store
    decision: Decision

    def appearance(self, track: Track, source: str, *, caution: float = 1) -> Appearance:
        """The decision on all that is known of a track, at `false_alarms / caution`."""
        # A stranger seen in many short tracks has many tries, so they share a second's allowance.
        caution *= 2 ** max(0, math.floor(-math.log2(track.seen) + 0.5))
        found = self.decide(track.templates, self.decision.false_alarms / caution)
        return Appearance(
            **vars(replace(found, source=source, box=track.first_box)),
            track=track.number,
            start=round(track.start, 3),
            end=round(track.end, 3),
            frames=track.frames,
        )

    def decide(self, templates: Templates, false_alarms: float) -> Identification:
        """Name one face from its mean score over templates (n, d).

        A mean of scores stays within what single photos give, so their threshold holds. The best
        score, or the score of a mean template, rises with n for a stranger too.
        """
        with self.store.searching() as index:
            if index is None:
                return Identification(None, "unknown")
            threshold = float(index.threshold(false_alarms).value)
            rankings = index.search(templates, self.decision.top + _RUNNERS_UP)
            votes = Counter[str]()
            for ranking in rankings:
                votes.update({one.name: len(ranking) - rank for rank, one in enumerate(ranking)})
            means = [
                Candidate(name, float(np.mean(index.score(templates, name))))
                for name, _ in votes.most_common(self.decision.top + _RUNNERS_UP)
            ]
        means.sort(key=lambda candidate: -candidate.score)
        return Identification.decide(tuple(means[: self.decision.top]), threshold)


def is_worth_reporting(appearance: Appearance, track: Track) -> bool:
    """False for a mere glimpse of an unnamed face, unless the video is hardly longer."""
    return appearance.name is not None or track.seen >= min(_GLIMPSE, track.end / 2)


def identify_video(
    judge: Judge,
    search: FaceSearch,
    path: str,
    only: frozenset[str],
    annotate: OutputFolder | None,
    progress: Progress | None,
) -> list[Identification]:
    """A file's appearances in order, then an "error" if it broke off; or one "no_face"."""
    from subface.video.file import VideoFile

    found: dict[int, Appearance] = {}
    boxes: list[list[tuple[int, Box]]] = []
    failure = []
    tracker = None

    def conclude(tracks: list[Track]) -> None:
        for track in tracks:
            appearance = judge.appearance(track, path)
            if is_worth_reporting(appearance, track) and (not only or appearance.name in only):
                found[track.number] = appearance

    try:
        if search.cropped or search.face is not None:
            raise PhotoError(f"{path}: `cropped` and `face` are for photos. Leave them out.")
        with VideoFile.open(path) as video:
            tracker = Tracker(judge.store.recognizer, search)
            for frame in video:
                conclude(tracker.advance(frame))
                if not isinstance(frame, Frame):
                    continue
                if annotate is not None:
                    boxes.append([(track.number, track.latest.box) for track in tracker.visible])
                if progress is not None and video.duration:
                    progress(int(frame.time), math.ceil(video.duration))
    except PhotoError as error:
        failure = [Identification(path, "error", error=str(error))]
    if tracker is not None:
        conclude(tracker.tracks)
    if not only <= {appearance.name for appearance in found.values()}:
        found.clear()
    if annotate is not None and boxes and (found or not only):
        _write_annotated(path, annotate, boxes, found)
    results = [*(found[number] for number in sorted(found)), *failure]
    return results if results or only else [Identification(path, "no_face")]


def _write_annotated(
    path: str,
    folder: OutputFolder,
    boxes: list[list[tuple[int, Box]]],
    found: dict[int, Appearance],
) -> None:
    """Read the file again, so that each face bears its final name from its first frame."""
    from subface.video.file import VideoFile
    from subface.video.recording import Recording

    with (
        VideoFile.open(path) as video,
        Recording(folder.reserve(Path(path), suffix=".mp4"), video) as recording,
        suppress(PhotoError),  # the first reading reported it
    ):
        frames = (frame for frame in video if isinstance(frame, Frame))
        for frame, marks in zip(frames, boxes, strict=False):
            recording.add(frame, [replace(found[n], box=box) for n, box in marks if n in found])
