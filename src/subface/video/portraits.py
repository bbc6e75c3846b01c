"""The faces of a track that are worth keeping: sharp ones, and for enrolment varied ones."""

from collections.abc import Iterable

import cv2
import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import CROP_POSE
from subface.video.sighting import Sighting
from subface.video.track import Sample, Track

# Accuracy gains little after five photos of a person, and frames of one video add less than photos.
_MOST_PORTRAITS = 5
# Frames of a still head differ in sharpness by a tenth or so. Motion blur halves it.
_SHARP_ENOUGH = 0.7
# Two patches that correlate above this show the same pose and expression.
_REPEAT = 0.95
# A turn of this much, about a half profile, is as bad for a portrait as half the sharpness.
_HALF_PROFILE = 0.3


def best_face(track: Track) -> Face:
    """The face by which a person would be recognised most easily."""
    return best_sample(track).sighting.face


def best_sample(track: Track, among: Iterable[Sample] | None = None) -> Sample:
    """The sample with that face, of all the track's or `among` some."""
    return max(
        track.samples if among is None else among, key=lambda sample: _merit(sample.sighting)
    )


def varied_faces(tracks: list[Track]) -> list[Face]:
    """A few sharp faces of one person: the best, then each time the least like those chosen."""
    sightings = [sample.sighting for track in tracks for sample in track.samples]
    sharpness = [_sharpness(one.face) for one in sightings]
    # The upper quartile stands for the video's focus, whatever one odd frame is like.
    least = _SHARP_ENOUGH * np.quantile(sharpness, 0.75)
    left = [one for one, sharp in zip(sightings, sharpness, strict=True) if sharp >= least]
    chosen = [max(left, key=_merit)]
    pairs = chosen[0].finder.pairs
    while len(chosen) < _MOST_PORTRAITS:
        left = [one for one in left if not _repeats(one, chosen[-1])]
        if not left:
            break
        rows = (np.concatenate([one.prepared for one in some]) for some in (left, chosen))
        chosen.append(left[int(pairs.between(*rows).max(axis=1).argmin())])
    return [one.face for one in chosen]


def _repeats(one: Sighting, other: Sighting) -> bool:
    return one is other or other.sought(one.face.grey, CROP_POSE)[1] > _REPEAT


def _merit(sighting: Sighting) -> float:
    return _sharpness(sighting.face) / (1 + sighting.turn / _HALF_PROFILE)


def _sharpness(face: Face) -> float:
    """The fine detail in the middle of the crop, relative to its contrast."""
    grey = face.grey
    rows, columns = (slice(side // 4, side - side // 4) for side in grey.shape)
    # A pixel's worth of blur first, or noise would count as detail.
    middle = cv2.GaussianBlur(grey[rows, columns].astype(np.float32), (0, 0), 1)
    return float(np.std(cv2.Laplacian(middle, cv2.CV_32F)) / (np.std(middle) + 1))
