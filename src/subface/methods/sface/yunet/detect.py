"""Find faces: a scan of the photo proposes them, and a close look confirms and aligns each."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import CROP_POSE, Pose, box_about, shrunk_to_crop
from subface.faces.search import SMALLEST_FACE, FaceSearch
from subface.files.photos import Photo
from subface.methods.gabor.model import SHIPPED, shape_checksum
from subface.methods.sface.align import pose_of
from subface.methods.sface.detector import Landmarks
from subface.methods.sface.downloads import YUNET
from subface.methods.sface.exposure import brightened, is_in_shadow
from subface.methods.sface.yunet.landmarks import find_landmarks
from subface.methods.sface.yunet.looking import (
    CLEAR,
    SURE,
    filling,
    glance,
    is_settled,
    righted,
    settle,
)
from subface.methods.sface.yunet.network import Detection, YuNet, distinct
from subface.methods.sface.yunet.scan import scan, scan_turned, skim

# Masked faces and profiles pass this confidence in the scan; lamps, plates and cats do not.
_FACE = 0.8
# From this confidence in the scan, a place is worth a close look.
_CANDIDATE = 0.5
# Where a face is expected, because the caller says so or it was there a frame ago, this will do.
_EXPECTED = 0.5
# A box is a rough measure, which must not put a face under `min_face`.
_SIZE_TOLERANCE = 0.8


@dataclass(frozen=True, eq=False)
class _MarkedFace(Face):
    """A face that remembers its landmarks. A copy with another crop starts afresh."""

    known: list[Landmarks] = field(default_factory=list, init=False, repr=False)


class YuNetDetector:
    """See `Detector`. The network is downloaded when it is first needed."""

    @cached_property
    def fingerprint(self) -> str:
        # The network's file is fixed, but hard faces get the default method's landmarks.
        return shape_checksum(SHIPPED)

    @cached_property
    def _yunet(self) -> YuNet:
        return YuNet(YUNET.fetch())

    def load(self) -> None:
        _ = self._yunet

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        if search.cropped:
            face = self._marked(Face((0, 0, *photo.size), shrunk_to_crop(photo.pixels), True))
            return [face] if self.landmarks(face).confidence >= _EXPECTED else []
        pixels, narrowest = photo.pixels, _narrowest(photo, search)
        # Whoever sets a limit wants the faces at that limit.
        first_pass = scan if search.min_face else skim
        proposed = first_pass(self._yunet, pixels, narrowest, _CANDIDATE)
        small = sum(each.width < narrowest for each in proposed)
        if closer := search.closer(photo, small, len(proposed) - small, usual=SMALLEST_FACE):
            return self.detect(*closer)
        faces = self._confirmed(photo, proposed, search)
        if not faces and search.thoroughness != "upright" and is_in_shadow(pixels):
            # Noise drowns the smallest faces in the dark, so a quarter of the pixels will do.
            pixels = brightened(pixels)
            proposed = scan(self._yunet, pixels, 2 * narrowest, _CANDIDATE)
            faces = self._confirmed(photo, proposed, search)
        if search.thoroughness != "everything":
            return faces
        if not faces:
            close = filling(self._yunet, photo.pixels)
            proposed = [close] if close and close.confidence >= _FACE else []
            return self._confirmed(photo, proposed, search)
        if quarters := _quarter_turns(faces):
            # The photo lies on its side or upside down, where the scan misses many faces.
            proposed += scan_turned(self._yunet, pixels, narrowest, _CANDIDATE, quarters)
            return self._confirmed(photo, distinct(proposed), search)
        return faces

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        seen = glance(self._yunet, frame.pixels, expected.zoomed(1 / frame.zoom))
        return _cut_out(frame, seen) if seen and seen.confidence >= _EXPECTED else None

    def landmarks(self, face: Face) -> Landmarks:
        if isinstance(face, _MarkedFace) and face.known:
            return face.known[0]
        return find_landmarks(self._yunet, face)

    def _confirmed(self, photo: Photo, proposed: list[Detection], search: FaceSearch) -> list[Face]:
        least = _SIZE_TOLERANCE * _narrowest(photo, search)
        large = (each for each in proposed if each.width >= least)
        found = dict(filter(None, (self._examined(photo, each, search) for each in large)))
        # A close look may lead from one place to a face that has been found at another.
        return [found[detection] for detection in distinct(found)]

    def _examined(
        self, photo: Photo, proposed: Detection, search: FaceSearch
    ) -> tuple[Detection, Face] | None:
        """The face at a proposed place, with the detection by which it was cut out."""
        found = None
        if proposed.confidence >= _FACE:
            found = proposed, self._marked(_cut_out(photo, proposed))
            points, confidence, _ = self.landmarks(found[1])
            if confidence >= CLEAR and is_settled(CROP_POSE, pose_of(points)):
                return found
        if search.thoroughness == "upright":
            seen = settle(self._yunet, photo.pixels, pose_of(proposed.points))
        else:
            seen = righted(self._yunet, photo.pixels, proposed)
        # Clutter scores higher in the best of several looks than in one. So the lower a place
        # scored in the scan, the higher it must score now.
        needed = SURE if found else min(2 * _FACE - proposed.confidence, CLEAR)
        if seen is None or seen.confidence < needed:
            return found
        return seen, self._marked(_cut_out(photo, seen))

    def _marked(self, face: Face) -> Face:
        found = find_landmarks(self._yunet, face)
        confidence = found.confidence if face.cropped else face.confidence
        marked = _MarkedFace(face.box, face.crop, face.cropped, face.pose, found.points, confidence)
        marked.known.append(found)
        return marked


def _narrowest(photo: Photo, search: FaceSearch) -> float:
    """The narrowest face to look for, in `photo.pixels`."""
    return search.narrowest(max(photo.size), usual=SMALLEST_FACE) / photo.zoom


def _quarter_turns(faces: list[Face]) -> int:
    """The commonest number of quarter turns clockwise among the faces that have any, or 0."""
    tilts = [np.angle(face.pose.scale) for face in faces if face.pose]
    turns = [round(tilt / (np.pi / 2)) % 4 for tilt in tilts]
    return max(filter(None, turns), key=turns.count, default=0)


def _cut_out(photo: Photo, detection: Detection) -> Face:
    """The face of a detection in `photo.pixels`."""
    detection = detection.zoomed(photo.zoom)
    pose = pose_of(detection.points)
    points = (detection.points - pose.shift) / pose.scale * CROP_POSE.scale + CROP_POSE.shift
    box = box_about(detection.centre, detection.size, photo.size)
    return Face(box, pose.crop_of(photo, black=True), False, pose, points, detection.confidence)
