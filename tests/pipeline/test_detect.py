from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import NAMES, portraits, scene

from subface import Gallery, InputError, Recognizer
from subface.files.photos import acquire
from subface.pipeline import cascade


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery.create(tmp_path_factory.mktemp("detect") / "people.db") as gallery:
        for name in NAMES[:4]:
            gallery.enroll(name, [scene(path) for path in portraits(name)[:2]])
        yield gallery


def names(gallery, photo, **options):
    return [face.name for face in gallery.identify(photo, **options)]


@pytest.mark.parametrize("angle", [-30, -15, 15, 30])
def test_tilted_heads_are_named(gallery, angle):
    for name in NAMES[:4]:
        photo = scene(portraits(name)[2]).rotate(angle, Image.BICUBIC, expand=True)
        assert names(gallery, photo) == [name]


def test_a_group_of_all_sizes_is_named_from_left_to_right(gallery):
    zooms = dict(zip(NAMES[:5], (0.5, 4, 1, 2, 1.5), strict=True))
    photo = scene(*((portraits(name)[2], zoom) for name, zoom in zooms.items()))
    assert names(gallery, photo) == [*NAMES[:4], None]
    assert names(gallery, photo, min_face=250) == [NAMES[1]]


@pytest.mark.parametrize("box", [(0, 0, 92, 112), (12, 32, 80, 104)], ids=["head", "close"])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_face_that_fills_the_frame_is_named(gallery, box, cropped):
    for name in NAMES[:4]:
        assert names(gallery, Image.open(portraits(name)[2]).crop(box), cropped=cropped) == [name]


def test_a_box_in_a_huge_photo_is_in_its_full_size(gallery, tmp_path):
    photo = Image.new("L", (6400, 1600), 60)
    photo.paste(Image.open(portraits("Bob")[2]).resize((368, 448)), (5000, 700))
    photo.save(tmp_path / "huge.jpg")
    (face,) = gallery.identify(tmp_path / "huge.jpg")
    x, y, width, height = face.box
    assert face.name == "Bob"
    assert abs(complex(x + width / 2, y + height / 2) - (5184 + 940j)) < 50
    assert 280 < width < 420


@pytest.mark.parametrize("grain", [0.1, 1, 3, 8])
def test_noise_has_no_face_and_gets_no_name(gallery, grain):
    for seed in range(5):
        noise = cv2.GaussianBlur(np.random.default_rng(seed).random((150, 130)), (0, 0), grain)
        picture = cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        assert names(gallery, picture) == []
        assert not any(names(gallery, picture, cropped=True))


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (19, 19), (45, 3000), (120, 160)])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_blank_of_any_shape_has_no_face(shape, cropped):
    assert Recognizer().detect(np.full(shape, 90, np.uint8), cropped=cropped) == []


def test_a_smallest_face_below_the_cascades_window_is_refused():
    with pytest.raises(InputError, match="20 pixels"):
        Recognizer().detect(scene(portraits("Ada")[0]), min_face=10)


def test_faces_do_not_depend_on_the_order_of_the_cascades_windows(monkeypatch):
    grey = acquire(scene(*(portraits(name)[0] for name in NAMES))).grey
    expected, scan = cascade.proposals(grey, 40), cascade._classifier().detectMultiScale
    backwards = SimpleNamespace(detectMultiScale=lambda *a, **k: scan(*a, **k)[::-1])
    monkeypatch.setattr(cascade, "_classifier", lambda: backwards)
    assert cascade.proposals(grey, 40) == expected
