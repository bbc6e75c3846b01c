"""Following faces from frame to frame, so that a track shows one person and no other.

The recogniser follows each face through every frame, and the detector runs a few times a second.
Place alone cannot tell who is who after a cut or a crossing, so whenever a face's pixels change
its template must agree with the track's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.face import Face
from subface.faces.geometry import Box, Pixels, Pose, resample
from subface.faces.method import Templates
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.parallel import block_threads
from subface.recognizer import Recognizer
from subface.video.frames import Frame, Gap

# In seconds: between searches for upright faces, and for tilted ones, which cost twice as much.
_SEARCH_EVERY, _TILTED_EVERY = 0.25, 1.0
_SAMPLE_EVERY = 0.2
_LONGEST_ABSENCE = 0.9
_MOST_SAMPLES = 32
# The correlation of a face's fine detail: about 0.98 between frames, up to 0.87 between people.
_SAME_LOOK = 0.9
_LOOK_SIDE = 32
# How often another person may pass for the track's: after a jump, and when a face that was never
# lost has slowly changed, which is nearly always a turn of the head.
_AFTER_JUMP, _AFTER_DRIFT = 0.001, 0.02


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face at a pose in one frame, and the recogniser that found it and scores its pairs."""

    finder: Recognizer
    grey: Pixels
    face: Face
    pose: Pose

    @property
    def box(self) -> Box:
        return self.face.box

    @cached_property
    def template(self) -> Templates:
        template: Templates = self.finder.embed([self.face])[0]
        return template

    @cached_property
    def look(self) -> NDArray[np.float32]:
        """The face's detail as a unit vector, at a fiftieth of the cost of a template."""
        size = (_LOOK_SIDE, _LOOK_SIDE)
        patch = resample(self.grey, 0.8 * self.pose.scale / _LOOK_SIDE, self.pose.shift, size)
        levels = np.sqrt(patch, dtype=np.float32)
        fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (0.7, 1.8))
        detail = np.subtract(fine, coarse).ravel()
        return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)


class Track:
    """One person's face from `start` to `end`, in view for `seen` of those seconds."""

    def __init__(self, number: int, start: float, first: Sighting, recognizer: Recognizer) -> None:
        self.number, self.start, self.first_box = number, start, first.box
        self.end, self.seen, self.frames = start, 0.0, 0
        self.visible = True
        self.latest = first
        self._motion = 0j
        self._recognizer = recognizer
        self._checked_look, self._checked_template = first.look, first.template
        self._checked_at = self._sampled_at = -np.inf
        self._spacing = _SAMPLE_EVERY
        self._samples: list[tuple[Templates, Templates]] = []

    @property
    def templates(self) -> Templates:
        """The method's templates (n, d) at even times, so that no moment outweighs another."""
        return np.array([own for own, _ in self._samples])

    def follow(self, frame: Photo) -> Sighting | None:
        """Where the face has gone in the next frame, if there is still one."""
        finder, (scale, shift) = self.latest.finder, self.latest.pose
        face = finder.method.follow(frame, Pose(scale, shift + self._motion))
        if face is None or face.pose is None or min(face.box[2:]) <= 0:
            return None
        return Sighting(finder, frame.grey, face, face.pose)

    def continues(self, found: Sighting, now: float) -> bool:
        """Whether the face that was followed is still this person's."""
        if found.look @ self.latest.look < _SAME_LOOK:
            return self.margin(found) > 0
        return not self._needs_check(found, now) or self._drift_margin(found) > 0

    def margin(self, found: Sighting) -> float:
        """Above zero if a face is this person's on its template alone."""
        recent = [finders for _, finders in self._samples[-4:]] + [self._checked_template]
        return min(_margin(found, recent, _AFTER_JUMP), self._drift_margin(found))

    def extend(self, found: Sighting, now: float, step: float) -> None:
        """Add a frame that lasts `step` seconds."""
        if self._needs_check(found, now):
            self._checked_look, self._checked_template = found.look, found.template
            self._checked_at = now
            if now - self._sampled_at >= self._spacing:
                self._sample(found, now)
        motion = found.pose.shift - self.latest.pose.shift
        self._motion = motion if self.visible and abs(motion) < 0.3 * abs(found.pose.scale) else 0j
        self.seen += now + step - (self.end if self.visible else now)
        self.latest, self.visible = found, True
        self.end, self.frames = now + step, self.frames + 1

    def _drift_margin(self, found: Sighting) -> float:
        """Against the older samples, which a dissolve into someone else has not yet reached."""
        older = self._samples[: (len(self._samples) + 1) // 2]
        return _margin(found, [finders for _, finders in older], _AFTER_DRIFT)

    def _needs_check(self, found: Sighting, now: float) -> bool:
        overdue = now - self._checked_at >= _SAMPLE_EVERY
        return overdue or bool(found.look @ self._checked_look < _SAME_LOOK)

    def _sample(self, found: Sighting, now: float) -> None:
        is_finder = self._recognizer.method is found.finder.method
        own = found.template if is_finder else self._recognizer.embed([found.face])[0]
        self._samples.append((own, found.template))
        self._sampled_at = now
        if len(self._samples) > _MOST_SAMPLES:
            self._samples, self._spacing = self._samples[::2], 2 * self._spacing


def _margin(found: Sighting, templates: list[Templates], false_alarms: float) -> float:
    score = found.finder.similarity(found.template, templates).mean()
    return float(score - found.finder.threshold(false_alarms))


class Tracker:
    """The open `tracks` of a video, with `recognizer`'s templates."""

    def __init__(self, recognizer: Recognizer, search: FaceSearch) -> None:
        self.tracks: list[Track] = []
        self._recognizer, self._wanted = recognizer, search
        self._finder = Recognizer(recognizer.method.finder)
        self._numbers = count(1)
        self._searched = self._searched_tilted = -np.inf

    @property
    def visible(self) -> list[Track]:
        """The tracks whose faces are in the latest frame."""
        return [track for track in self.tracks if track.visible]

    def advance(self, frame: Frame | Gap) -> list[Track]:
        """Take in the next frame, and return the tracks that have ended."""
        if isinstance(frame, Gap):
            ended, self.tracks, self._searched = self.tracks, [], -np.inf
            return ended
        self._step = frame.duration
        with block_threads():
            return self._advance(Photo(frame.pixels), frame.time)

    def _advance(self, frame: Photo, now: float) -> list[Track]:
        before = len(self.visible)
        self._follow(frame, now)
        ended = [t for t in self.tracks if not t.visible and now - t.end > _LONGEST_ABSENCE]
        self.tracks = [track for track in self.tracks if track not in ended]
        if len(self.visible) < before or now - self._searched >= _SEARCH_EVERY:
            for found in list(self._search(frame, now)):
                self._track_of(found, now).extend(found, now, self._step)
        return ended

    def _follow(self, frame: Photo, now: float) -> None:
        moves = [(track, found) for track in self.visible if (found := track.follow(frame))]
        # Where two tracks meet on one face, it belongs to the one for which it changed less.
        moves.sort(key=lambda move: -float(move[0].latest.look @ move[1].look))
        kept: list[Track] = []
        for track, found in moves:
            taken = any(other.latest.pose.covers(found.pose) for other in kept)
            if not taken and track.continues(found, now):
                track.extend(found, now, self._step)
                kept.append(track)
        for track in self.tracks:
            track.visible = track in kept

    def _search(self, frame: Photo, now: float) -> Iterator[Sighting]:
        """The faces that no track is following."""
        self._searched, search = now, replace(self._wanted, thoroughness="upright")
        if now - self._searched_tilted >= _TILTED_EVERY:
            self._searched_tilted, search = now, replace(search, thoroughness="tilted")
        for face in self._finder.find(frame, search):
            if face.pose and not any(one.latest.pose.covers(face.pose) for one in self.visible):
                yield Sighting(self._finder, frame.grey, face, face.pose)

    def _track_of(self, found: Sighting, now: float) -> Track:
        """The track that lost this person a moment ago, or a new one."""
        margins = {track: track.margin(found) for track in self.tracks if not track.visible}
        if margins and max(margins.values()) > 0:
            return max(margins, key=margins.__getitem__)
        self.tracks.append(Track(next(self._numbers), now, found, self._recognizer))
        return self.tracks[-1]
