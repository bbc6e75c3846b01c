import numpy as np
import pytest
from PIL import ImageFilter
from scenes import NAMES, portraits, scene

from subface import Face, Recognizer
from subface.matching.detail import lack_of_detail


@pytest.mark.parametrize("name", NAMES)
def test_blur_in_any_direction_is_seen_and_low_contrast_is_not(name):
    photo = scene(portraits(name)[0])
    (face,) = Recognizer().detect(photo)

    def lack(picture):
        return lack_of_detail(Face(face.box, face.pose.cut_crop(np.asarray(picture)), False))

    assert lack(photo) == lack(photo.point(lambda grey: grey // 5 + 100)) == 0
    for blur in map(ImageFilter.GaussianBlur, [9, (9, 0), (0, 9)]):
        assert lack(photo.filter(blur)) > 0.5


@pytest.mark.parametrize("shape", [(1, 1), (2, 160), (160, 160, 3)])
def test_a_blank_has_no_detail(shape):
    assert lack_of_detail(Face((0, 0, 9, 9), np.full(shape, 90, np.uint8), True)) == 1
