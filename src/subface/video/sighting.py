"""A face in one frame, with a small patch of it that is followed by cross-correlation."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.faces.face import Face
from subface.faces.geometry import Pixels, Pose, resample
from subface.faces.method import Templates
from subface.matching.vectors import Floats
from subface.recognizer import Recognizer

# Matching a patch is far quicker than making a template. It covers only the middle of the box,
# so that the background does not count. These are its side in pixels, and its share of the box.
_PATCH_SIDE, _PATCH_SHARE = 32, 0.8
# A difference of Gaussians with these sigmas, in the patch's pixels, removes noise and shadows.
_FINE, _COARSE = 0.7, 1.8
# How far a patch is sought, in its own pixels: an eighth of the face, more than a frame's motion.
_REACH = 5


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face at a pose, its `patch`, and the recogniser that found it and scores its pairs."""

    finder: Recognizer
    face: Face
    pose: Pose
    patch: Floats

    @cached_property
    def template(self) -> Templates:
        """Shape (1, width)."""
        return self.finder.embed([self.face])

    @cached_property
    def prepared(self) -> Floats:
        """The template as a row for `PairScorer.between`."""
        return self.finder.pairs.prepare(self.template)

    @cached_property
    def turn(self) -> float:
        """How far the nose is to one side, in distances between the eyes. 0 without landmarks."""
        points = {name: complex(*place) for name, place in self.face.landmarks.items()}
        if not points or points["left_eye"] == points["right_eye"]:
            return 0.0
        nose = points.pop("nose")
        across = points["left_eye"] - points["right_eye"]
        return abs(((nose - sum(points.values()) / len(points)) / across).real)

    def likeness(self, other: "Sighting") -> float:
        """The correlation of two patches."""
        return float(np.vdot(self.patch, other.patch))

    def sought(self, grey: Pixels, near: Pose) -> tuple[Pose, float]:
        """Where this patch is in another frame, and the correlation there."""
        scores = cv2.matchTemplate(_detail(grey, near, _REACH), self.patch, cv2.TM_CCORR_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        offset = complex(x + _between(scores[y], x), y + _between(scores[:, x], y))
        offset -= complex(_REACH, _REACH)
        return Pose(near.scale, near.shift + offset * _step(near)), float(best)


def patch_at(grey: Pixels, pose: Pose) -> Floats:
    """The fine detail of the face at this pose, as a small picture of length one."""
    detail = _detail(grey, pose, _REACH)[_REACH:-_REACH, _REACH:-_REACH]
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-6), np.float32)


def _step(pose: Pose) -> complex:
    return _PATCH_SHARE * pose.scale / _PATCH_SIDE


def _detail(grey: Pixels, pose: Pose, margin: int) -> Floats:
    side = _PATCH_SIDE + 2 * margin
    levels = np.sqrt(resample(grey, _step(pose), pose.shift, (side, side)), dtype=np.float32)
    fine, coarse = (cv2.GaussianBlur(levels, (0, 0), sigma) for sigma in (_FINE, _COARSE))
    return np.subtract(fine, coarse, dtype=np.float32)


def _between(scores: NDArray[np.generic], peak: int) -> float:
    """How far from its highest sample a parabola through the neighbours has its top."""
    if not 0 < peak < len(scores) - 1:
        return 0.0
    before, top, after = map(float, scores[peak - 1 : peak + 2])
    bend = before - 2 * top + after
    return 0.5 * (before - after) / bend if bend < 0 else 0.0
