"""Step 2, detect: the cascade proposes, and the aligner and face space confirm."""

import cv2
import numpy as np

from subface.errors import InputError
from subface.pipeline.acquire import Photo
from subface.pipeline.align import WINDOW, features_at
from subface.pipeline.cascade import TILTS, Candidate, candidates
from subface.pipeline.face import CROP_SIDE, CROP_START, Box, Face, best_framing, cut_crop, in_photo
from subface.pipeline.model import face_model
from subface.pipeline.shape import Pixels, Shape, pose_of

SMALLEST_FACE = 20
# Log odds of being a face, from face space and the cascade's votes.
_LEAST_EVIDENCE = 2.0
# A profile is no more like a frontal face than scenery is, so of crops only blanks are ruled out.
_BLANK = -20.0
_HOPELESS, _CERTAIN = -6.0, 6.0
_SIZE_TOLERANCE = 0.8


def default_min_face(size: tuple[int, int]) -> float:
    """The narrowest face looked for in a photo of this (width, height)."""
    return max(40, max(size) / 50)


def detect(photo: Photo, *, cropped: bool = False, min_face: float | None = None) -> list[Face]:
    """The photo's faces from left to right. With `cropped` the photo is one face, or none."""
    if cropped:
        face = Face((0, 0, *photo.size), _shrunk(photo.grey), cropped=True)
        return [face] if face.likeness > _BLANK else []
    if min_face is None:
        min_face = default_min_face(photo.size)
    elif not min_face >= SMALLEST_FACE:
        raise InputError(f"The smallest face must be at least {SMALLEST_FACE} pixels wide.")
    zoom = photo.size[0] / photo.grey.shape[1]
    grey, least = photo.grey, min_face / zoom
    found = find_poses(grey, least)
    faces = [
        Face(box_of(scale, shift, zoom, photo.size), cut_crop(photo.grey, scale, shift), False)
        for scale, shift in found
        if abs(scale) >= _SIZE_TOLERANCE * least
    ]
    return sorted(faces, key=lambda face: face.box)


def find_poses(grey: Pixels, min_face: float) -> list[tuple[complex, complex]]:
    """The scale and shift of each face."""
    found = confirm(grey, candidates(grey, min_face, TILTS[:1]))
    # The cascade is slowest on faces and quickest on flat grey, so cover those already found.
    rest = grey.copy()
    for scale, shift in found:
        cv2.circle(rest, (round(shift.real), round(shift.imag)), round(abs(scale) / 2), 128, -1)
    found += confirm(rest, candidates(rest, min_face, TILTS[1:]))
    return found or confirm(grey, _mirror_candidates(grey, min_face)) or _filling_the_frame(grey)


def confirm(grey: Pixels, proposed: list[Candidate]) -> list[tuple[complex, complex]]:
    """The refined scale and shift of each candidate that is a face, one per face."""
    judged = []
    for candidate in proposed:
        shape, likeness = refine(grey, candidate.scale, candidate.shift)
        evidence = likeness + 2 * np.log(candidate.votes)
        if evidence > _LEAST_EVIDENCE:
            judged.append((evidence, *pose_of(shape)))
    kept: list[tuple[complex, complex]] = []
    for _, scale, shift in sorted(judged, key=lambda entry: -entry[0]):
        if all(abs(shift - at) > 0.5 * max(abs(scale), abs(size)) for size, at in kept):
            kept.append((scale, shift))
    return kept


def refine(grey: Pixels, scale: complex, shift: complex) -> tuple[Shape, float]:
    """The landmarks in the photo that a rough pose leads to, and their likeness to a face."""
    model, shapes = face_model(), CROP_START[None]
    smoothed = [WINDOW.smooth(cut_crop(grey, scale, shift), CROP_START)]
    for stages in (slice(2), slice(2, None)):
        shapes = model.aligner.follow(smoothed, shapes, stages)
        likeness = float(model.face_space.likeness(features_at(smoothed, shapes))[0])
        # By the second stage nearly every face is plain, and so is most clutter.
        if not _HOPELESS < likeness < _CERTAIN:
            break
    return in_photo(shapes[0], scale, shift), likeness


def _mirror_candidates(grey: Pixels, min_face: float) -> list[Candidate]:
    """A second opinion: the cascade is not symmetric, and this scan falls between the first's."""
    far_side = grey.shape[1] - 1
    return [
        Candidate(each.scale.conjugate(), far_side - each.shift.conjugate(), each.votes)
        for each in candidates(np.asarray(cv2.flip(grey, 1), np.uint8), 1.06 * min_face)
    ]


def _filling_the_frame(grey: Pixels) -> list[tuple[complex, complex]]:
    """A face cut so close that the cascade, which needs its outline, passes it by."""
    small = _shrunk(grey)
    shape, likeness = best_framing(small)
    zoom = max(grey.shape) / max(small.shape)
    scale, shift = pose_of((shape + 0.5 + 0.5j) * zoom - 0.5 - 0.5j)
    return [(scale, shift)] if likeness > _LEAST_EVIDENCE else []


def _shrunk(grey: Pixels) -> Pixels:
    factor = CROP_SIDE / max(grey.shape)
    if factor >= 1:
        return grey
    size = [max(1, round(side * factor)) for side in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), np.uint8)


def box_of(scale: complex, shift: complex, zoom: float, size: tuple[int, int]) -> Box:
    """The upright square about a pose, in a photo of this size that is `zoom` times as large."""
    centre, half = np.array([shift.real, shift.imag]) + 0.5, abs(scale) / 2
    corners = np.clip(np.rint([(centre - half) * zoom, (centre + half) * zoom]), 0, size)
    (x, y), (width, height) = corners[0], corners[1] - corners[0]
    return int(x), int(y), int(width), int(height)
