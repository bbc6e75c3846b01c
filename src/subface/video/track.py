"""What is known of one person while they are in view."""

from statistics import median
from typing import NamedTuple

import numpy as np

from subface.faces.geometry import Box, Pose
from subface.faces.method import Templates
from subface.matching.vectors import Floats
from subface.recognizer import Recognizer
from subface.video.frames import Frame
from subface.video.sighting import Sighting

# Seconds between templates. Closer frames are too alike to add anything.
_SAMPLE_EVERY = 0.2
# A mean score hardly improves beyond this many samples. On reaching it, a track drops every second.
_MOST_SAMPLES = 32
# The samples that show how the head is held now: about its last second.
_RECENT = 4
# The correlation of two patches: about 0.98 between frames, and up to 0.87 between people.
SAME_PATCH = 0.9
# How often another person may pass for the track's: after a jump, and when a face that was never
# lost has slowly changed, which is nearly always a turn of the head.
_AFTER_JUMP, _AFTER_DRIFT = 0.001, 0.02
# `Sighting.turn` is below this for nine in ten of ORL's portraits, and above it by half profile.
_TURNED = 0.15
# A step of more than this share of its width is a cut, and says nothing of where a face goes next.
_FASTEST = 0.3


class Sample(NamedTuple):
    """A sighting at `time`, with its template by the method that names faces."""

    time: float
    sighting: Sighting
    template: Templates


class Track:
    """One person's face from `start` to `end`, in view for `seen` of those seconds.

    `pose` is where it was in its latest frame, at `time`, and `latest` is the last sighting.
    `parts` has the number of each unbroken stretch, and `number` is that of the first.
    `continuity` is how well its patch was found in the latest frame, or in the one that lost it.
    """

    def __init__(self, number: int, first: Sighting, frame: Frame, namer: Recognizer) -> None:
        self.parts = [number]
        self.start = self.time = self.end = frame.time
        self.seen, self.frames = 0.0, 0
        self.first_pose, self.first_box = first.pose, first.face.box
        self.pose, self.latest = first.pose, first
        self.samples: list[Sample] = []
        self.continuity = 1.0
        self._namer = namer
        self._motion = 0j
        self._checked, self._checked_at = first, -np.inf
        self._spacing = _SAMPLE_EVERY
        self.extend(frame, first.pose, first)

    @property
    def number(self) -> int:
        return self.parts[0]

    @property
    def box(self) -> Box:
        """The box in the latest frame."""
        x, y, width, height = self.latest.face.box
        moved = self.pose.shift - self.latest.pose.shift
        return x + round(moved.real), y + round(moved.imag), width, height

    @property
    def expected(self) -> Pose:
        """Where the face will be in the next frame if it moves on as it did."""
        return Pose(self.pose.scale, self.pose.shift + self._motion)

    @property
    def templates(self) -> Templates:
        """The templates (n, d) at even times, so that no moment outweighs another."""
        return np.concatenate([sample.template for sample in self.samples])

    @property
    def is_turned(self) -> bool:
        """Whether the face mostly looks aside."""
        return median(sample.sighting.turn for sample in self.samples) > _TURNED

    def is_due(self, now: float) -> bool:
        """Whether it is time for another template, however little the face has changed."""
        return now - self._checked_at >= _SAMPLE_EVERY

    def continues(self, found: Sighting, now: float) -> bool:
        """Whether the face that was followed is still this person's."""
        if found.likeness(self.latest) < SAME_PATCH:
            return self.margin([found]) > 0
        return not self._needs_check(found, now) or self._drift_margin(found.prepared) > 0

    def margin(self, others: list[Sighting], among: int = 1) -> float:
        """Above zero if the sightings are of this person, of the `among` whom they might be of."""
        rows = np.concatenate([other.prepared for other in others])
        own = [sample.sighting for sample in self.samples]
        recent = [*own[-_RECENT:], self._checked]
        alike = max(self._margin(rows, some, _AFTER_JUMP / among) for some in (own, recent))
        return min(alike, self._drift_margin(rows))

    def extend(self, frame: Frame, pose: Pose, found: Sighting | None = None) -> None:
        """Add a frame with the face at `pose`, and the sighting there if the method looked."""
        if found is not None:
            self.latest = found
            if self._needs_check(found, frame.time):
                self._checked, self._checked_at = found, frame.time
                self._sample(found, frame.time)
        motion = pose.shift - self.pose.shift
        self._motion = motion if abs(motion) < _FASTEST * abs(pose.scale) else 0j
        end = frame.time + frame.duration
        self.seen += end - self.end
        self.pose, self.time, self.end, self.frames = pose, frame.time, end, self.frames + 1

    def resume(self, earlier: "Track") -> None:
        """Take over the past of a track that lost this same person."""
        earlier.parts += self.parts
        self.parts, self.start = earlier.parts, earlier.start
        self.first_pose, self.first_box = earlier.first_pose, earlier.first_box
        self.seen, self.frames = earlier.seen + self.seen, earlier.frames + self.frames
        own, self.samples, self._spacing = self.samples, earlier.samples, earlier._spacing
        for sample in own:
            if self._wants_sample(sample.time):
                self._keep(sample)

    def _drift_margin(self, rows: Floats) -> float:
        """Against the older samples, which a dissolve into someone else has not yet reached."""
        older = self.samples[: (len(self.samples) + 1) // 2]
        return self._margin(rows, [sample.sighting for sample in older], _AFTER_DRIFT)

    def _margin(self, rows: Floats, own: list[Sighting], false_alarms: float) -> float:
        finder = self.latest.finder
        scores = finder.pairs.between(rows, np.concatenate([one.prepared for one in own]))
        return float(scores.mean() - finder.threshold(false_alarms))

    def _needs_check(self, found: Sighting, now: float) -> bool:
        return self.is_due(now) or found.likeness(self._checked) < SAME_PATCH

    def _wants_sample(self, now: float) -> bool:
        return not self.samples or now - self.samples[-1].time >= self._spacing

    def _sample(self, found: Sighting, now: float) -> None:
        if self._wants_sample(now):
            is_finder = self._namer.method is found.finder.method
            template = found.template if is_finder else self._namer.embed([found.face])
            self._keep(Sample(now, found, template))

    def _keep(self, sample: Sample) -> None:
        self.samples.append(sample)
        if len(self.samples) > _MOST_SAMPLES:
            self.samples, self._spacing = self.samples[::2], 2 * self._spacing
