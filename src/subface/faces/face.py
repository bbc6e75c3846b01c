"""One face: where it is in its photo, and the crop from which all else follows."""

from dataclasses import dataclass, field

import numpy as np

from subface.faces.geometry import Box, Pixels, Pose, Shape, zoom_points
from subface.files.pixels import to_grey

# Left is the person's own left, which is on the right of an upright photo.
LANDMARK_NAMES = ("right_eye", "left_eye", "nose", "right_mouth", "left_mouth")


@dataclass(frozen=True, eq=False)
class Face:
    """A face that `Recognizer.detect` found.

    Attributes
    ----------
    box : tuple of int
        (x, y, width, height) in the upright photo.
    crop : ndarray of uint8, shape (rows, columns) or (rows, columns, 3)
        The face, upright and with a margin, in grey or RGB. This is what a gallery stores.
    cropped : bool
        Whether the crop is the box as it is, because the caller said that it is one face already.
    confidence : float
        From 0 to 1, how sure the detector is that this is a face. Methods differ in their scales.
    landmarks : dict of str to (float, float)
        (x, y) in the upright photo of "left_eye", "right_eye", "nose", "left_mouth" and
        "right_mouth". Left is the person's own left.
    pose : Pose or None
        The face's centre, width and tilt in the photo. None for a cropped or a stored face.
    points : ndarray of complex, shape (5,), or None
        The landmarks in the crop as x + iy, where the detector gave them.
    """

    box: Box
    crop: Pixels = field(repr=False)
    cropped: bool
    pose: Pose | None = field(default=None, repr=False)
    points: Shape | None = field(default=None, repr=False)
    confidence: float = 1.0

    @property
    def grey(self) -> Pixels:
        """The crop's brightness, shape (rows, columns)."""
        return to_grey(self.crop)

    @property
    def landmarks(self) -> dict[str, tuple[float, float]]:
        points = self._landmarks_in_crop()
        if points is None:
            return {}
        if self.pose is not None:
            points = self.pose.from_crop(points)
        else:
            points = zoom_points(points, self.box[2] / self.crop.shape[1]) + complex(*self.box[:2])
        places = zip(np.real(points).tolist(), np.imag(points).tolist(), strict=True)
        return dict(zip(LANDMARK_NAMES, places, strict=True))

    def _landmarks_in_crop(self) -> Shape | None:
        return self.points
