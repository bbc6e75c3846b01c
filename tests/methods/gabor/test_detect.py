import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import NAMES, portraits, scene

from subface import Gallery, InputError, Recognizer
from subface.faces.search import FaceSearch
from subface.files.photos import acquire


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery.create(tmp_path_factory.mktemp("detect") / "people.db") as gallery:
        for name in NAMES[:4]:
            gallery.enroll(name, [scene(path) for path in portraits(name)[:2]])
        yield gallery


def names(gallery, photo, **options):
    return [face.name for face in gallery.identify(photo, **options)]


@pytest.mark.parametrize("angle", [-40, -30, -15, 15, 30, 40])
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


def test_a_smallest_face_that_no_method_can_find_is_refused():
    with pytest.raises(InputError, match="20 pixels"):
        Recognizer().detect(scene(portraits("Ada")[0]), min_face=10)


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize("zoom", [1.5, 8], ids=["small", "decoded reduced"])
def test_a_photo_turned_without_a_tag_is_named_in_its_own_frame(gallery, quarters, zoom, tmp_path):
    upright = scene((portraits("Ada")[2], zoom), (portraits("Bob")[2], zoom / 2))
    upright = upright.crop((0, 0, round(zoom * 300), round(zoom * 200)))
    upright.rotate(90 * quarters, expand=True).save(tmp_path / "scan.jpg", quality=95)
    assert sorted(names(gallery, tmp_path / "scan.jpg")) == ["Ada", "Bob"]
    expected, found = (
        gallery.recognizer.detect(each, face="largest")[0]
        for each in (upright, tmp_path / "scan.jpg")
    )
    # The oracle: paint the upright face's box and eye, and turn the painting.
    marks = np.zeros(upright.size[::-1])
    x, y, width, height = expected.box
    marks[y : y + height, x : x + width] = 1
    marks[tuple(np.rint(expected.landmarks["left_eye"][::-1]).astype(int))] = 2
    rows, columns = np.nonzero(np.rot90(marks, quarters))
    box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
    eye = np.argwhere(np.rot90(marks, quarters) == 2)[0, ::-1]
    assert found.box == pytest.approx(box, abs=0.04 * width)
    assert found.landmarks["left_eye"] == pytest.approx(eye, abs=0.03 * width)


def test_a_photo_may_be_longer_than_opencv_can_warp(gallery):
    photo = Image.new("L", (40_000, 300), 60)
    photo.paste(Image.open(portraits("Ada")[2]).resize((170, 207)), (35_000, 40))
    assert names(gallery, photo) == ["Ada"]


def test_each_print_on_an_album_page_may_lie_its_own_way(gallery):
    page = Image.new("L", (700, 700), 230)
    for place, name in enumerate(NAMES[:4]):
        print_ = scene(portraits(name)[2]).rotate(90 * place, expand=True)
        page.paste(print_, (20 + 340 * (place % 2), 20 + 340 * (place // 2)))
    assert sorted(names(gallery, page), key=str) == sorted(NAMES[:4])


def test_a_crowd_is_searched_more_closely_and_a_passer_by_is_not():
    def photo(*widths):
        canvas = Image.new("L", (4000, 400), 60)
        for place, (width, name) in enumerate(zip(widths, NAMES, strict=False)):
            portrait = Image.open(portraits(name)[0]).resize((width, round(1.22 * width)))
            canvas.paste(portrait, (200 + 600 * place, 40))
        return canvas

    assert len(Recognizer().detect(photo(85, 85, 85, 50, 50))) == 5
    assert len(Recognizer().detect(photo(85, 85, 85, 50, 50), min_face=80)) == 3
    assert len(Recognizer().detect(photo(250, 85, 50))) == 2


def test_frames_of_video_are_not_turned():
    frame = acquire(scene(portraits("Ada")[2]).rotate(90, expand=True))
    assert Recognizer().find(frame, FaceSearch(thoroughness="tilted")) == []


def test_a_small_face_in_a_panorama_is_found_beside_a_large_one(gallery, tmp_path):
    photo = Image.new("L", (12_000, 1500), 60)
    photo.paste(Image.open(portraits("Ada")[2]).resize((160, 195)), (3000, 700))
    photo.paste(Image.open(portraits("Bob")[2]).resize((736, 896)), (9000, 300))
    photo.save(tmp_path / "wide.jpg")
    assert names(gallery, tmp_path / "wide.jpg") == ["Ada", "Bob"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gabor-k2dpca", "sface"])
@pytest.mark.parametrize("case", ["sideways.jpg", "panorama.jpg"])
def test_the_public_cases(method, case, data, tmp_path):
    with Gallery.create(tmp_path / "people.db", method=method) as gallery:
        for person in sorted((data / "caltech").iterdir())[:4]:
            gallery.enroll(person.name, sorted(person.iterdir())[:3])
        assert names(gallery, data / "cases" / case) == ["man_01"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gabor-k2dpca", "sface"])
def test_the_public_crowd_and_album_page(method, data):
    with Gallery.create(":memory:", method=method) as gallery:
        for person in sorted((data / "caltech").iterdir()):
            gallery.enroll(person.name, sorted(person.iterdir())[:3])
        crowd = names(gallery, data / "cases/crowd.jpg")
        assert 113 <= len(crowd) <= 120
        assert "man_01" in crowd
        page = names(gallery, data / "cases/album-page.jpg")
        assert sorted(page, key=str) == ["man_01", "man_02", "woman_01", "woman_09"]
