import cv2
import numpy as np
import pytest
from PIL import ImageFilter
from scenes import NAMES, portraits, scene

from subface import Face, Recognizer
from subface.matching.detail import lack_of_detail


def lacks(change):
    """For a photo of each person, changed after its face was found."""
    for photo in (scene(portraits(name)[0]) for name in NAMES):
        (face,) = Recognizer().detect(photo)
        yield lack_of_detail(Face(face.box, face.pose.cut_crop(np.asarray(change(photo))), False))


def test_a_sharp_face_lacks_nothing_at_any_contrast():
    assert not any(lacks(lambda photo: photo))
    assert not any(lacks(lambda photo: photo.point(lambda grey: grey // 5 + 100)))


@pytest.mark.parametrize("radius", [9, (9, 0), (0, 9)])
def test_blur_in_any_direction_is_seen_in_most_faces(radius):
    found = list(lacks(lambda photo: photo.filter(ImageFilter.GaussianBlur(radius))))
    assert np.median(found) > 0.5


@pytest.mark.parametrize("path", [np.ones((1, 13)), np.ones((21, 1)), np.eye(15)])
def test_a_shake_in_any_direction_is_seen_in_most_faces(path):
    found = list(lacks(lambda photo: cv2.filter2D(np.asarray(photo), -1, path / path.sum())))
    assert np.median(found) > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 160), (160, 160, 3)])
def test_a_blank_has_no_detail(shape):
    assert lack_of_detail(Face((0, 0, 9, 9), np.full(shape, 90, np.uint8), True)) == 1
