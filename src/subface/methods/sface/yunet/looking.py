"""A close look at one face: upright, at the size that YuNet sees best, and also in a mirror."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from subface.faces.geometry import Pixels, Pose, resample
from subface.methods.sface.align import pose_of
from subface.methods.sface.exposure import brightened
from subface.methods.sface.yunet.network import VIEW, Detection, YuNet

# Of boxes from 64 to 106 pixels, this gave the best alignment on CFP's training folds.
_BOX = 84
_MIDDLE = (VIEW - 1) / 2 * (1 + 1j)
# Below this confidence the landmarks are no better than a guess.
_LEAST_CONFIDENCE = 0.3
_MIRRORED_ORDER = [1, 0, 2, 4, 3]
# A look is repeated while it moves, turns or resizes the face by more than this share of its box.
_SETTLED, _MOST_LOOKS = 0.12, 4
# People crop faces from brows and lips up to head and shoulders. For each framing: the box's width
# against the picture's mean side, and how far down the picture its centre lies.
_FRAMINGS = ((0.9, 0.52), (1.4, 0.4), (0.5, 0.5))
# In a close look, clutter stays below the confidence `SURE`, and a face on its side below `CLEAR`.
SURE, CLEAR = 0.88, 0.91
# Confidences differ by this much between two looks at one face.
_NOISE = 0.02
# Every sixth of a turn but upright, which leaves no tilt more than 30 degrees from one tried.
_TURNS = np.exp(1j * np.pi / 3 * np.arange(1, 6)).tolist()


def glance(yunet: YuNet, picture: Pixels, pose: Pose) -> Detection | None:
    """The face at about this pose."""
    return _placed(_in_view(yunet, _view(picture, pose)), pose)


def look(yunet: YuNet, picture: Pixels, pose: Pose) -> Detection | None:
    """The mean of a `glance` at a face and at its mirror image, whose errors partly cancel."""
    view = _view(picture, pose)
    own, mirrored = _in_view(yunet, view), _in_view(yunet, np.asarray(cv2.flip(view, 1), np.uint8))
    if mirrored is not None:
        points = VIEW - 1 - mirrored.points[_MIRRORED_ORDER].conj()
        mirrored = replace(mirrored, centre=VIEW - 1 - mirrored.centre.conjugate(), points=points)
    first, second = own or mirrored, mirrored or own
    if first is None or second is None:
        return None
    mean = Detection(
        sum(each.confidence for each in (own, mirrored) if each) / 2,
        (first.centre + second.centre) / 2,
        (first.size + second.size) / 2,
        (first.points + second.points) / 2,
    )
    return _placed(mean, pose)


def is_settled(before: Pose, after: Pose) -> bool:
    """Whether a look from one pose was close enough to the other to be trusted."""
    change = max(abs(after.scale - before.scale), abs(after.shift - before.shift))
    return change < _SETTLED * abs(before.scale)


def settle(yunet: YuNet, picture: Pixels, pose: Pose) -> Detection | None:
    """Look again from each new pose. YuNet reports only a part of a strong tilt at a time."""
    found = None
    for _ in range(_MOST_LOOKS):
        seen = look(yunet, picture, pose)
        if seen is None or (found is not None and seen.confidence < found.confidence - 2 * _NOISE):
            break
        found, before, pose = seen, pose, pose_of(seen.points)
        if is_settled(before, pose):
            break
    return found


def righted(yunet: YuNet, picture: Pixels, proposed: Detection) -> Detection | None:
    """The face at the surest of all tilts.

    YuNet often finds a face that is on its side or upside down, but marks it as if it were upright.
    """
    best = settle(yunet, picture, pose_of(proposed.points))
    if best is not None and best.confidence >= CLEAR:
        return best
    glances = (
        glance(yunet, picture, Pose(proposed.width * turn, proposed.centre)) for turn in _TURNS
    )
    turned = _surest(glances)
    if turned is None or turned.confidence < SURE - _NOISE:
        return best
    turned = settle(yunet, picture, pose_of(turned.points))
    if best is not None and turned is not None and turned.confidence < best.confidence + _NOISE:
        return best
    return turned or best


def framings(picture: Pixels) -> list[Pose]:
    """Where the face may lie in a picture that is one face, likeliest first."""
    rows, columns = picture.shape[:2]
    side = float(np.sqrt(rows * columns))
    return [Pose(size * side, complex((columns - 1) / 2, down * rows)) for size, down in _FRAMINGS]


def filling(yunet: YuNet, picture: Pixels) -> Detection | None:
    """The face of a picture that is one face, however it is framed."""
    best = None
    for pose in framings(picture):
        best = _surest([best, settle(yunet, picture, pose)])
        if best is not None and best.confidence >= SURE:
            break
    return best


def _view(picture: Pixels, pose: Pose) -> Pixels:
    return brightened(resample(picture, pose.scale / _BOX, pose.shift, (VIEW, VIEW)))


def _in_view(yunet: YuNet, view: Pixels) -> Detection | None:
    detections = yunet.in_view(view, _LEAST_CONFIDENCE)
    return next((each for each in detections if abs(each.centre - _MIDDLE) < _BOX / 2), None)


def _placed(seen: Detection | None, pose: Pose) -> Detection | None:
    """A detection in the view of a pose, as one in the picture."""
    step = pose.scale / _BOX
    return seen and seen.moved(step, pose.shift - step * _MIDDLE)


def _surest(detections: Iterable[Detection | None]) -> Detection | None:
    return max(filter(None, detections), key=lambda each: each.confidence, default=None)
