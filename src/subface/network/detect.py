"""Find the faces of a photo at every size, and the landmarks of a face in its crop."""

from dataclasses import dataclass

import cv2
import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import CROP_POSE, Box, Pose, Shape, resample, shrunk_to_crop
from subface.faces.search import SMALLEST_FACE, FaceSearch
from subface.files.photos import Photo
from subface.network.align import MEAN_POINTS, pose_of
from subface.network.downloads import YUNET
from subface.network.yunet import Sighting, YuNet, distinct


@dataclass(frozen=True)
class Landmarks:
    """Five points in a face's crop, and the detector's confidence: 0 if they are a guess."""

    points: Shape
    confidence: float


class Detector:
    """Finds faces with YuNet. Threads may share it."""

    def __init__(self) -> None:
        self._yunet = YuNet(YUNET.fetch())

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """See `Method.detect`."""
        pixels = photo.pixels
        if search.cropped:
            face = Face((0, 0, *photo.size), shrunk_to_crop(pixels), True)
            return [face] if self.landmarks(face).confidence else []
        least = search.min_face or max(SMALLEST_FACE, max(photo.size) / 50)
        step = least / SMALLEST_FACE * pixels.shape[1] / photo.size[0]
        found = []
        while True:
            size = np.maximum(np.array(pixels.shape[1::-1]) // step, 1).astype(int)
            small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
            small = cv2.copyMakeBorder(small, 16, 16, 16, 16, cv2.BORDER_CONSTANT)
            shift = (step - 1) / 2 - 16 * step
            found += [each.moved(step, shift * (1 + 1j)) for each in self._yunet(small, 0.8)]
            if min(size) < 150:
                break
            step *= 3
        return [self._face(photo, each) for each in distinct(found)]

    def landmarks(self, face: Face) -> Landmarks:
        """The landmarks that follow from the crop alone, whoever found the face."""
        rows, columns = face.crop.shape[:2]
        centre = complex(columns - 1, rows - 1) / 2
        rough = Pose(np.sqrt(rows * columns) * 0.9, centre) if face.cropped else CROP_POSE
        step = rough.scale / 64
        view = resample(face.crop, step, centre, (128, 128))
        for sighting in self._yunet(view, 0.3):
            seen = sighting.moved(step, centre - step * 63.5 * (1 + 1j))
            if abs(seen.centre - centre) < 0.4 * abs(rough.scale):
                return Landmarks(seen.points, seen.confidence)
        return Landmarks(MEAN_POINTS * rough.scale + rough.shift, 0.0)

    def _face(self, photo: Photo, sighting: Sighting) -> Face:
        sighting = sighting.moved(photo.zoom, (photo.zoom - 1) / 2 * (1 + 1j))
        pose = pose_of(sighting.points)
        points = (sighting.points - pose.shift) / pose.scale * CROP_POSE.scale + CROP_POSE.shift
        return Face(_box(sighting, photo.size), pose.crop_of(photo), False, pose, points)


def _box(sighting: Sighting, size: tuple[int, int]) -> Box:
    ends = sighting.centre + 0.5 + 0.5j + sighting.size * np.array([-0.5, 0.5])
    corners = np.clip(np.rint(np.column_stack([ends.real, ends.imag])), 0, size)
    (x, y), (width, height) = corners[0], corners[1] - corners[0]
    return int(x), int(y), int(width), int(height)
