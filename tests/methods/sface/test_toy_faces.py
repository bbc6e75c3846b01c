"""The whole method on toy networks, so that a fresh clone covers it."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from toy_networks import photo

from subface import DataFileError, Face, Gallery, Recognizer
from subface.faces.geometry import Pose
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.matching.vectors import unit
from subface.methods.sface.align import MEAN_POINTS
from subface.methods.sface.embed import Embedder


def find(detector, pixels, **search):
    return sorted(detector.detect(Photo(pixels), FaceSearch(**search)), key=lambda face: face.box)


@pytest.mark.parametrize(
    ("size", "x", "y", "side", "min_face"),
    [
        ((300, 220), 131, 77, 24, None),
        ((300, 220), 20, 100, 90, None),
        ((150, 150), 30, 41, 60, None),  # with a margin
        ((900, 700), 410, 203, 300, None),  # on the second level
        ((4000, 3000), 2811, 1503, 140, None),  # on a reduced first level
        ((2600, 400), 1250, 150, 60, 20),  # across the end of a tile
    ],
)
def test_a_face_is_placed_in_the_photos_own_pixels(detector, size, x, y, side, min_face):
    (face,) = find(detector, photo(size, (1, x, y, side)), min_face=min_face)
    slack = 1 + 0.04 * side
    assert face.box == pytest.approx((x, y, side, side), abs=slack)
    expected = MEAN_POINTS * side + complex(x, y) + (side - 1) / 2 * (1 + 1j)
    assert [complex(*place) for place in face.landmarks.values()] == pytest.approx(
        expected, abs=slack
    )
    assert face.crop.shape == (160, 160, 3)


def test_each_face_of_a_group_is_found_once_and_min_face_drops_the_small(detector):
    group = photo((1000, 290), (1, 20, 30, 30), (2, 420, 100, 90), (3, 900, 150, 80))
    assert [face.box[0] for face in find(detector, group)] == pytest.approx([20, 420, 900], abs=2)
    assert len(find(detector, group, min_face=45)) == 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 9000), (9000, 3, 3), (240, 320), (240, 320, 3)])
@pytest.mark.parametrize("cropped", [False, True])
def test_a_blank_of_any_shape_is_no_face(detector, shape, cropped):
    assert find(detector, np.full(shape, 9, np.uint8), cropped=cropped) == []


def test_follow_moves_to_the_face_and_reports_its_going(detector):
    expected = Pose(64, 140 + 125j)
    face = detector.follow(Photo(photo((320, 240), (1, 100, 100, 70))), expected)
    assert face.box == pytest.approx((100, 100, 70, 70), abs=2)
    assert detector.follow(Photo(photo((320, 240))), expected) is None


def test_a_vector_follows_from_the_crop_alone(detector):
    one, other = (find(detector, photo((300, 220), (who, 90, 60, 80)))[0] for who in (1, 2))
    stored, swapped = Face(one.box, one.crop, False), replace(one, crop=other.crop)
    vectors = Embedder.sface().embed([one, stored, other, swapped], detector).vectors
    np.testing.assert_array_equal(vectors[0], vectors[1])
    np.testing.assert_array_equal(vectors[2], vectors[3])
    assert unit(vectors[0]) @ unit(vectors[2]) < 0.8


def test_a_crop_in_which_nothing_is_seen_still_gets_a_vector(detector):
    blank = np.full((160, 160), 100, np.uint8)
    faces = [Face((0, 0, 160, 160), blank, cropped) for cropped in (False, True)]
    embeddings = Embedder.sface().embed(faces, detector)
    assert embeddings.confidences.tolist() == [0, 0]
    assert np.isfinite(embeddings.vectors).all()


def test_a_person_is_most_like_themself_at_another_size_and_place(toys):
    recognizer = Recognizer("sface")
    first, second = (
        recognizer.embed(recognizer.detect(photo((300, 220), (who, *at)))[0] for who in range(5))
        for at in ((90, 60, 80), (17, 120, 50))
    )
    assert recognizer.similarity(first, second).argmax(axis=1).tolist() == list(range(5))


def test_the_command_line_enrols_with_the_method(toys, run, tmp_path):
    for who, name in enumerate(("Ada", "Bo")):
        (tmp_path / "people" / name).mkdir(parents=True)
        Image.fromarray(photo((300, 220), (who, 90, 60, 80))).save(f"people/{name}/1.png")
    Image.fromarray(photo((400, 260), (1, 200, 100, 66))).save("new.png")
    run("enroll people.db people --method sface")
    assert "sface" in run("info people.db").stdout
    answer = run("identify people.db new.png --top 2 --json").stdout
    assert answer.index("Bo") < answer.index("Ada")


def test_people_can_be_listed_and_erased_without_the_networks(toys, tmp_path, monkeypatch):
    with Gallery.create(tmp_path / "people.db", "sface") as gallery:
        face = Face((0, 0, 8, 8), np.zeros((8, 8), np.uint8), cropped=True)
        gallery.enroll_faces("Ada", [face], np.ones((1, gallery.recognizer.width)))
    monkeypatch.setenv("SUBFACE_NETWORKS", str(tmp_path))
    with Gallery.open(tmp_path / "people.db") as gallery:
        with pytest.raises(DataFileError, match="SUBFACE_NETWORKS"):
            gallery.identify(np.zeros((100, 100), np.uint8))
        assert gallery.remove("Ada") == 1
