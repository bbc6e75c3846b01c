"""Following faces from frame to frame, so that a track shows one person and no other.

The aligner follows each face through every frame, and the detector runs a few times a second.
Place alone cannot tell who is who after a cut or a crossing, so whenever a face's pixels change
its template must agree with the track's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.pipeline.cascade import TILTS, candidates
from subface.pipeline.contracts import Method, Templates
from subface.pipeline.default import GaborK2DPCA
from subface.pipeline.detect import box_of, confirm, default_min_face, refine
from subface.pipeline.face import Box, Face, cut_crop
from subface.pipeline.match import pair_scores, pair_threshold
from subface.pipeline.shape import Pixels, pose_of, resample
from subface.pipeline.video.frames import Frame
from subface.subspace.threads import block_threads

# In seconds: between searches for upright faces, and for tilted ones, which cost twice as much.
_SEARCH_EVERY, _TILTED_EVERY = 0.25, 1.0
_SAMPLE_EVERY = 0.2
_LONGEST_ABSENCE = 0.9
_MOST_SAMPLES = 32
_LEAST_LIKENESS = -4.0
# The correlation of a face's fine detail: about 0.98 between frames, up to 0.87 between people.
_SAME_LOOK = 0.9
_LOOK_SIDE = 32
# How often another person may pass for the track's: after a jump, and when a face that was never
# lost has slowly changed, which is nearly always a turn of the head.
_AFTER_JUMP, _AFTER_DRIFT = 0.001, 0.02


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face at a pose (see `shape.py`) in one frame."""

    grey: Pixels
    scale: complex
    shift: complex

    @property
    def box(self) -> Box:
        return box_of(self.scale, self.shift, 1, (self.grey.shape[1], self.grey.shape[0]))

    @cached_property
    def face(self) -> Face:
        return Face(self.box, cut_crop(self.grey, self.scale, self.shift), cropped=False)

    @cached_property
    def template(self) -> Templates:
        """The default method's, whatever the gallery's: it compares faces with no gallery."""
        return GaborK2DPCA().template(self.face)

    @cached_property
    def look(self) -> NDArray[np.float32]:
        """The face's detail as a unit vector, at a fiftieth of the cost of a template."""
        size = (_LOOK_SIDE, _LOOK_SIDE)
        patch = resample(self.grey, 0.8 * self.scale / _LOOK_SIDE, self.shift, size)
        levels = np.sqrt(patch, dtype=np.float32)
        fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (0.7, 1.8))
        detail = np.subtract(fine, coarse).ravel()
        return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)

    def covers(self, scale: complex, shift: complex) -> bool:
        return abs(shift - self.shift) < 0.5 * max(abs(scale), abs(self.scale))


class Track:
    """One person's face from `start` to `end`, in view for `seen` of those seconds."""

    def __init__(self, number: int, start: float, first: Sighting, method: Method) -> None:
        self.number, self.start, self.first_box = number, start, first.box
        self.end, self.seen, self.frames = start, 0.0, 0
        self.visible = True
        self.latest = first
        self._motion = 0j
        self._method = method
        self._checked_look, self._checked_template = first.look, first.template
        self._checked_at = self._sampled_at = -np.inf
        self._spacing = _SAMPLE_EVERY
        self._samples: list[tuple[Templates, Templates]] = []

    @property
    def templates(self) -> Templates:
        """The method's templates (n, d) at even times, so that no moment outweighs another."""
        return np.array([own for own, _ in self._samples])

    def follow(self, grey: Pixels) -> Sighting | None:
        """Where the face has gone in the next frame, if there is still one."""
        shape, likeness = refine(grey, self.latest.scale, self.latest.shift + self._motion)
        found = Sighting(grey, *pose_of(shape))
        return found if likeness > _LEAST_LIKENESS and min(found.box[2:]) > 0 else None

    def continues(self, found: Sighting, now: float) -> bool:
        """Whether the face that was followed is still this person's."""
        if found.look @ self.latest.look < _SAME_LOOK:
            return self.margin(found) > 0
        return not self._needs_check(found, now) or self._drift_margin(found) > 0

    def margin(self, found: Sighting) -> float:
        """Above zero if a face is this person's on its template alone."""
        recent = [default for _, default in self._samples[-4:]] + [self._checked_template]
        return min(_margin(found, recent, _AFTER_JUMP), self._drift_margin(found))

    def extend(self, found: Sighting, now: float, step: float) -> None:
        """Add a frame that lasts `step` seconds."""
        if self._needs_check(found, now):
            self._checked_look, self._checked_template = found.look, found.template
            self._checked_at = now
            if now - self._sampled_at >= self._spacing:
                self._sample(found, now)
        motion = found.shift - self.latest.shift
        self._motion = motion if self.visible and abs(motion) < 0.3 * abs(found.scale) else 0j
        self.seen += now + step - (self.end if self.visible else now)
        self.latest, self.visible = found, True
        self.end, self.frames = now + step, self.frames + 1

    def _drift_margin(self, found: Sighting) -> float:
        """Against the older samples, which a dissolve into someone else has not yet reached."""
        older = self._samples[: (len(self._samples) + 1) // 2]
        return _margin(found, [default for _, default in older], _AFTER_DRIFT)

    def _needs_check(self, found: Sighting, now: float) -> bool:
        overdue = now - self._checked_at >= _SAMPLE_EVERY
        return overdue or bool(found.look @ self._checked_look < _SAME_LOOK)

    def _sample(self, found: Sighting, now: float) -> None:
        is_default = isinstance(self._method, GaborK2DPCA)
        own = found.template if is_default else self._method.template(found.face)
        self._samples.append((own, found.template))
        self._sampled_at = now
        if len(self._samples) > _MOST_SAMPLES:
            self._samples, self._spacing = self._samples[::2], 2 * self._spacing


def _margin(found: Sighting, templates: list[Templates], false_alarms: float) -> float:
    score = pair_scores(found.template[None], np.array(templates)).mean()
    return float(score - pair_threshold(false_alarms).value)


class Tracker:
    """The open `tracks` of a video of `rate` frames a second, with `method`'s templates."""

    def __init__(self, method: Method, rate: float, min_face: float | None = None) -> None:
        self.tracks: list[Track] = []
        self._method, self._step, self._min_face = method, 1 / rate, min_face
        self._numbers = count(1)
        self._searched = self._searched_tilted = -np.inf

    @property
    def visible(self) -> list[Track]:
        """The tracks whose faces are in the latest frame."""
        return [track for track in self.tracks if track.visible]

    def advance(self, frame: Frame) -> list[Track]:
        """Take in the next frame, and return the tracks that have ended."""
        grey = np.asarray(cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY), np.uint8)
        with block_threads():
            return self._advance(grey, frame.time)

    def _advance(self, grey: Pixels, now: float) -> list[Track]:
        before = len(self.visible)
        self._follow(grey, now)
        ended = [t for t in self.tracks if not t.visible and now - t.end > _LONGEST_ABSENCE]
        self.tracks = [track for track in self.tracks if track not in ended]
        if len(self.visible) < before or now - self._searched >= _SEARCH_EVERY:
            for found in list(self._search(grey, now)):
                self._track_of(found, now).extend(found, now, self._step)
        return ended

    def _follow(self, grey: Pixels, now: float) -> None:
        moves = [(track, found) for track in self.visible if (found := track.follow(grey))]
        # Where two tracks meet on one face, it belongs to the one for which it changed less.
        moves.sort(key=lambda move: -float(move[0].latest.look @ move[1].look))
        kept: list[Track] = []
        for track, found in moves:
            taken = any(other.latest.covers(found.scale, found.shift) for other in kept)
            if not taken and track.continues(found, now):
                track.extend(found, now, self._step)
                kept.append(track)
        for track in self.tracks:
            track.visible = track in kept

    def _search(self, grey: Pixels, now: float) -> Iterator[Sighting]:
        """The faces that no track is following."""
        self._searched = now
        if now - self._searched_tilted >= _TILTED_EVERY:
            self._searched_tilted = now
        tilts = TILTS if self._searched_tilted == now else (0.0,)
        min_face = self._min_face or default_min_face((grey.shape[1], grey.shape[0]))

        def is_new(scale: complex, shift: complex) -> bool:
            return not any(track.latest.covers(scale, shift) for track in self.visible)

        proposed = [
            one for one in candidates(grey, min_face, tilts) if is_new(one.scale, one.shift)
        ]
        return (Sighting(grey, *found) for found in confirm(grey, proposed) if is_new(*found))

    def _track_of(self, found: Sighting, now: float) -> Track:
        """The track that lost this person a moment ago, or a new one."""
        margins = {track: track.margin(found) for track in self.tracks if not track.visible}
        if margins and max(margins.values()) > 0:
            return max(margins, key=margins.__getitem__)
        self.tracks.append(Track(next(self._numbers), now, found, self._method))
        return self.tracks[-1]
