"""Step 2, detect: the cascade proposes, and the aligner and face space confirm."""

from dataclasses import dataclass

import cv2
import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pixels, Pose, Shape, shrunk_to_crop
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.pipeline.align import WINDOW, features_at
from subface.pipeline.aligned_face import AlignedFace, best_framing
from subface.pipeline.cascade import TILTS, Proposal, proposals
from subface.pipeline.model import FaceModel
from subface.pipeline.shape import CROP_START, pose_of

# The log odds of being a face, from face space and the cascade's votes, that a place must pass.
_LEAST_EVIDENCE = 2.0
# A face that was there a frame ago needs no votes, and may be half turned away.
_STILL_THERE = -4.0
# A profile is no more like a frontal face than scenery is, so of crops only blanks are ruled out.
_BLANK = -20.0
# Outside these log odds the later stages of alignment do not change the verdict.
_HOPELESS, _CERTAIN = -6.0, 6.0
# Alignment changes a face's width by up to a fifth, which must not put it under `min_face`.
_SIZE_TOLERANCE = 0.8


@dataclass(frozen=True)
class Detector:
    """Finds faces with one model."""

    model: FaceModel

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """See `Method.detect`."""
        if search.cropped:
            crop = shrunk_to_crop(photo.pixels)
            face = AlignedFace((0, 0, *photo.size), crop, cropped=True, model=self.model)
            return [face] if face.likeness > _BLANK else []
        least = search.narrowest(max(photo.size)) / photo.zoom
        found = self._poses(photo.grey, least, search)
        return [self._face(photo, at) for at in found if abs(at.scale) >= _SIZE_TOLERANCE * least]

    def follow(self, frame: Photo, expected: Pose) -> Face | None:
        """See `Method.follow`."""
        shape, likeness = self._refine(frame.grey, expected.zoomed(1 / frame.zoom))
        return self._face(frame, pose_of(shape)) if likeness > _STILL_THERE else None

    def _face(self, photo: Photo, pose: Pose) -> Face:
        full = pose.zoomed(photo.zoom)
        return AlignedFace(full.box(photo.size), full.crop_of(photo), False, full, model=self.model)

    def _poses(self, grey: Pixels, min_face: float, search: FaceSearch) -> list[Pose]:
        found = self._confirm(grey, proposals(grey, min_face, TILTS[:1]))
        if search.thoroughness == "upright":
            return found
        # The cascade is slowest on faces and quickest on flat grey, so cover those already found.
        rest = grey.copy()
        for scale, shift in found:
            cv2.circle(rest, (round(shift.real), round(shift.imag)), round(abs(scale) / 2), 128, -1)
        found += self._confirm(rest, proposals(rest, min_face, TILTS[1:]))
        if found or search.thoroughness == "tilted":
            return found
        mirrored = self._confirm(grey, _mirror_proposals(grey, min_face))
        return mirrored or self._filling_the_frame(grey)

    def _confirm(self, grey: Pixels, proposed: list[Proposal]) -> list[Pose]:
        """The refined pose of each proposal that is a face, one per face."""
        judged = []
        for proposal in proposed:
            shape, likeness = self._refine(grey, Pose(proposal.scale, proposal.shift))
            evidence = likeness + 2 * np.log(proposal.votes)
            if evidence > _LEAST_EVIDENCE:
                judged.append((evidence, pose_of(shape)))
        kept: list[Pose] = []
        for _, pose in sorted(judged, key=lambda entry: -entry[0]):
            if not any(map(pose.covers, kept)):
                kept.append(pose)
        return kept

    def _refine(self, grey: Pixels, rough: Pose) -> tuple[Shape, float]:
        """The landmarks in the photo that a rough pose leads to, and their likeness to a face."""
        shapes, smoothed = CROP_START[None], [WINDOW.smooth(rough.cut_crop(grey), CROP_START)]
        for stages in (slice(2), slice(2, None)):
            shapes = self.model.aligner.follow(smoothed, shapes, stages)
            likeness = float(self.model.face_space.likeness(features_at(smoothed, shapes))[0])
            # By the second stage nearly every face is plain, and so is most clutter.
            if not _HOPELESS < likeness < _CERTAIN:
                break
        return rough.from_crop(shapes[0]), likeness

    def _filling_the_frame(self, grey: Pixels) -> list[Pose]:
        """A face cut so close that the cascade, which needs its outline, passes it by."""
        small = shrunk_to_crop(grey)
        shape, likeness = best_framing(self.model, small)
        zoom = max(grey.shape) / max(small.shape)
        return [pose_of(shape).zoomed(zoom)] if likeness > _LEAST_EVIDENCE else []


def _mirror_proposals(grey: Pixels, min_face: float) -> list[Proposal]:
    """A second opinion: the cascade is not symmetric, and this scan falls between the first's."""
    far_side = grey.shape[1] - 1
    return [
        Proposal(each.scale.conjugate(), far_side - each.shift.conjugate(), each.votes)
        for each in proposals(np.asarray(cv2.flip(grey, 1), np.uint8), 1.06 * min_face)
    ]
