"""Step 2, detect: the scanner proposes, and the aligner and face space confirm."""

import math
from dataclasses import dataclass

from subface.faces.face import Face
from subface.faces.geometry import Pixels, Pose, Shape, shrunk_to_crop
from subface.faces.search import FaceSearch
from subface.faces.shape import CROP_START, pose_of
from subface.files.photos import Photo
from subface.methods.gabor.align import WINDOW, features_at
from subface.methods.gabor.aligned_face import AlignedFace, best_framing
from subface.methods.gabor.model import ShapeModel
from subface.methods.gabor.scan import shipped_scanner
from subface.methods.gabor.texture import is_texture

# The log odds of being a face, from face space and the scanner's score, that a place must pass.
_LEAST_EVIDENCE = 2.0
# The scanner aims at -1 and 1, and such scores are about half the log odds.
_ODDS_PER_SCORE = 2.0
# A face that was there a frame ago needs no score, and may be half turned away.
_STILL_THERE = -4.0
# Face space cannot tell a profile from scenery. So a ready-made crop is refused only if it is a
# texture, or has log odds below these, as a blank has.
_BLANK = -20.0
# Outside these log odds the later stages of alignment do not change the verdict.
_HOPELESS, _CERTAIN = -6.0, 6.0
# Alignment changes a face's width by up to a fifth, which must not put it under `min_face`.
_SIZE_TOLERANCE = 0.8


@dataclass(frozen=True)
class ScannerDetector:
    """Finds faces with one model."""

    model: ShapeModel

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """See `Method.detect`."""
        if search.cropped:
            crop = shrunk_to_crop(photo.pixels)
            face = AlignedFace((0, 0, *photo.size), crop, cropped=True, model=self.model)
            least = _LEAST_EVIDENCE if is_texture(face.grey) else _BLANK
            return [face.with_confidence(_chance(face.likeness))] if face.likeness > least else []
        least = search.narrowest(max(photo.size)) / photo.zoom
        found = self._poses(photo.grey, least)
        small = sum(abs(pose.scale) < least / _SIZE_TOLERANCE for pose in found)
        if closer := search.closer(photo, small, len(found) - small):
            return self.detect(*closer)
        if not found and search.thoroughness == "everything":
            found = self._filling_the_frame(photo.grey)
        return [
            self._face(photo, pose, log_odds)
            for pose, log_odds in found.items()
            if abs(pose.scale) >= _SIZE_TOLERANCE * least
        ]

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        """See `Method.follow`."""
        shape, likeness = self._refine(frame.grey, expected.zoomed(1 / frame.zoom))
        return self._face(frame, pose_of(shape), likeness) if likeness > _STILL_THERE else None

    def _face(self, photo: Photo, pose: Pose, log_odds: float) -> Face:
        full = pose.zoomed(photo.zoom)
        box, crop = full.box(photo.size), full.crop_of(photo)
        return AlignedFace(box, crop, False, full, None, _chance(log_odds), model=self.model)

    def _poses(self, grey: Pixels, min_face: float) -> dict[Pose, float]:
        """The refined pose of each proposal that is a face, one per face, with its log odds."""
        kept: dict[Pose, float] = {}
        for rough, score in shipped_scanner().proposals(grey, min_face):
            if any(map(rough.covers, kept)):
                continue
            shape, likeness = self._refine(grey, rough)
            pose = pose_of(shape)
            log_odds = likeness + _ODDS_PER_SCORE * score
            if log_odds > _LEAST_EVIDENCE and not any(map(pose.covers, kept)):
                kept[pose] = log_odds
        return kept

    def _refine(self, grey: Pixels, rough: Pose) -> tuple[Shape, float]:
        """The landmarks in the photo that a rough pose leads to, and their likeness to a face."""
        shapes, smoothed = CROP_START[None], [WINDOW.smooth(rough.cut_crop(grey), CROP_START)]
        for stages in (slice(2), slice(2, None)):
            shapes = self.model.aligner.follow(smoothed, shapes, stages)
            likeness = float(self.model.face_space.likeness(features_at(smoothed, shapes))[0])
            # After two stages the verdict is clear for nearly every face, and for most clutter.
            if not _HOPELESS < likeness < _CERTAIN:
                break
        return rough.from_crop(shapes[0]), likeness

    def _filling_the_frame(self, grey: Pixels) -> dict[Pose, float]:
        """A face cut so close that the scanner, which needs its outline, passes it by."""
        small = shrunk_to_crop(grey)
        shape, likeness = best_framing(self.model, small)
        zoom = max(grey.shape) / max(small.shape)
        return {pose_of(shape).zoomed(zoom): likeness} if likeness > _LEAST_EVIDENCE else {}


def _chance(log_odds: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2
