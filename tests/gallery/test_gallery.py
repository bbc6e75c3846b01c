import dataclasses
import io
import unicodedata

import numpy as np
import pytest
from PIL import Image
from scenes import blank, portraits, scene, write_people

from subface import Gallery, compare
from subface.errors import (
    GalleryError,
    InputError,
    NameTakenError,
    NoFaceError,
    NotEnoughDataError,
    NotEnrolledError,
    PhotoError,
)
from subface.faces.results import Person

ADA, BOB, CY, DEE = map(portraits, ("Ada", "Bob", "Cy", "Dee"))


def statuses(results):
    return [result.status for result in results]


def test_a_group_is_named_left_to_right(gallery):
    faces = gallery.identify(scene(BOB[4], DEE[0], ADA[4]), top=5)
    assert [face.name for face in faces] == ["Bob", None, "Ada"]
    assert statuses(faces) == ["known", "unknown", "known"]
    scores = [candidate.score for candidate in faces[1].candidates]
    assert len(scores) == 3
    assert faces[1].threshold >= faces[1].score == scores[0] >= scores[1] >= scores[2]
    with pytest.raises(dataclasses.FrozenInstanceError):
        faces[0].name = "Eve"


def test_choosing_a_face(gallery):
    group = scene(BOB[4], ADA[4], (CY[4], 2))
    for face, names in {
        "central": ["Ada"],
        "largest": ["Cy"],
        1: ["Bob"],
        "3": ["Cy"],
        4: [],
    }.items():
        assert [found.name for found in gallery.identify(group, face=face)] == names


def test_no_face_and_no_photo(gallery, tmp_path):
    assert gallery.identify(blank()) == gallery.identify(blank(), cropped=True) == []
    with pytest.raises(PhotoError):
        gallery.identify(tmp_path / "missing.jpg")
    with pytest.raises(PhotoError):
        gallery.enroll("Ada", tmp_path / "missing.jpg")
    with pytest.raises(NoFaceError):
        gallery.verify("Ada", blank())
    with pytest.raises(NoFaceError):
        compare(scene(ADA[0]), blank())
    batch = [tmp_path / "missing.jpg", blank(), scene(ADA[4])]
    assert statuses(gallery.identify(batch)) == ["error", "no_face", "known"]
    assert statuses(gallery.enroll("Ada", batch)) == ["error", "no_face", "enrolled"]


def test_from_nobody_to_one_photo_and_back(tmp_path):
    with Gallery.create(tmp_path / "g.db") as gallery:
        assert statuses(gallery.identify(scene(ADA[1]))) == ["unknown"]
        assert gallery.info().threshold is None
        (result,) = gallery.enroll("Ada", scene(ADA[0]))
        assert [face.name for face in gallery.identify(scene(ADA[1], BOB[0]))] == ["Ada", None]
        gallery.remove_face(result.id)
        assert gallery.people() == []
        assert statuses(gallery.identify(scene(ADA[1]))) == ["unknown"]


def test_verify_and_compare(gallery):
    assert gallery.verify("Ada", scene(ADA[4]))
    assert not gallery.verify("Ada", scene(BOB[4]))
    assert compare(ADA[0], ADA[1], cropped=True)
    assert not compare(scene(ADA[0]), scene(BOB[0]))


def test_several_faces_share_the_false_alarms(gallery):
    alone, group = scene(ADA[4]), scene(BOB[4], ADA[4])
    found = gallery.verify("Ada", group)
    assert found
    assert found.box[0] > 150
    assert found.threshold > gallery.verify("Ada", alone).threshold
    assert compare(alone, group).threshold > compare(alone, alone).threshold


def test_info_shows_the_threshold_in_use(gallery):
    info = gallery.info(false_alarms=0.001)
    assert (info.people, info.faces, info.bytes) == (3, 9, gallery.path.stat().st_size)
    assert info.threshold == gallery.identify(scene(ADA[4]), false_alarms=0.001)[0].threshold
    assert info.threshold > gallery.info().threshold
    assert info.threshold_basis


@pytest.mark.parametrize(
    "options",
    [
        {"top": 0},
        {"false_alarms": 1},
        {"false_alarms": np.nan},
        {"face": 0},
        {"jobs": 0},
        {"min_face": -1},
    ],
)
def test_bad_options_are_named(gallery, options):
    with pytest.raises(InputError, match=next(iter(options))):
        gallery.identify(blank(), **options)


def test_rename(gallery):
    name = 'Zoë "O\'Neil"; --'
    gallery.rename("Ada", unicodedata.normalize("NFD", name))
    assert gallery.people() == [Person("Bob", 3), Person("Cy", 3), Person(name, 3)]
    assert gallery.identify(scene(ADA[4]))[0].name == name
    with pytest.raises(NameTakenError, match="already has"):
        gallery.rename("Bob", "Cy")
    with pytest.raises(NotEnrolledError, match="Did you mean 'Bob'"):
        gallery.rename("Bobb", "Rob")


def test_faces_and_their_crops(gallery):
    (result,) = gallery.enroll("Dee", DEE[0], cropped=True)
    (stored,) = gallery.faces("Dee")
    assert (stored.id, stored.cropped, stored.box) == (result.id, True, (0, 0, 92, 112))
    assert (
        Image.open(io.BytesIO(gallery.crop(stored.id))).tobytes()
        == DEE[0].read_bytes()[-92 * 112 :]
    )
    gallery.remove("Dee")
    assert gallery.enroll("Dee", DEE[1], cropped=True)[0].id != stored.id
    for gone in (stored.id, -1, 10**30):
        with pytest.raises(NotEnrolledError, match="no face"):
            gallery.crop(gone)


def test_enrolling_again_adds_only_new_content(tmp_path):
    folder = write_people(tmp_path / "people", ["Ada"], photos=2)
    with Gallery.create(tmp_path / "g.db") as gallery:
        assert statuses(gallery.enroll(folder)) == ["enrolled"] * 2
        (folder / "Ada/0.jpg").rename(folder / "Ada/2 moved.jpg")
        scene(ADA[5]).save(folder / "Ada/0.jpg")
        with (folder / "Ada/1.jpg").open("ab") as file:
            file.write(b"a photo manager's tags")
        assert statuses(gallery.enroll(folder)) == ["enrolled", "duplicate", "duplicate"]


def test_a_group_photo_waits_for_the_rest_of_the_batch(tmp_path):
    photos = [scene(BOB[4], ADA[4]), scene(BOB[5], CY[5]), scene(ADA[0]), scene(ADA[1])]
    with Gallery.create(tmp_path / "g.db") as gallery:
        results = gallery.enroll("Ada", photos)
        assert statuses(results) == ["enrolled", "several_faces", "enrolled", "enrolled"]
        assert results[0].box[0] > 150
        assert "`face=largest`" in results[1].message
        assert "enrolled" not in statuses(gallery.enroll("Ada", photos))
        assert gallery.enroll("Cy", photos[1], face=2)[0].box[0] > 150


def test_a_dominant_face_is_used_unless_another_is_the_person(gallery):
    assert gallery.enroll("Dee", scene((BOB[4], 1), (DEE[0], 2)))[0].box[0] > 120
    assert gallery.enroll("Ada", scene((ADA[4], 1), (BOB[5], 2)))[0].box[0] < 120


def test_suspect_photos_are_pointed_out(gallery):
    assert gallery.enroll("Dee", scene(DEE[0]))[0].message is None
    assert gallery.enroll("Rob", scene(BOB[4]))[0].looks_like == "Bob"
    assert gallery.enroll("Eve", scene(ADA[0]))[0].also_enrolled_as == "Ada"


def test_one_person_under_two_names_in_one_folder_is_pointed_out(tmp_path):
    (folder := tmp_path / "people").mkdir()
    for name, photo in {"Ada": ADA[0], "Bob": BOB[0], "Cy": CY[0], "Rob": BOB[4]}.items():
        scene(photo).save(folder / f"{name}.jpg")
    with Gallery.create(tmp_path / "g.db") as gallery:
        assert [one.looks_like for one in gallery.enroll(folder)] == [None, "Rob", None, "Bob"]


@pytest.mark.parametrize("photos", [1, 3])
def test_a_misfiled_photo_in_one_folder_is_pointed_out(tmp_path, photos):
    folder = write_people(tmp_path / "people", photos=photos)
    scene(BOB[4]).save(folder / "Ada/wrong.jpg")
    with Gallery.create(tmp_path / "g.db") as gallery:
        notes = {one.source: one.looks_like for one in gallery.enroll(folder) if one.message}
    assert notes == {str(folder / "Ada/wrong.jpg"): "Bob"}


def test_an_empty_gallery_takes_the_method_of_its_first_enrolment(tmp_path):
    with Gallery.create(tmp_path / "g.db") as gallery, Gallery.open(gallery.path) as earlier:
        gallery.enroll("Ada", ADA[:2], cropped=True, method="pca")
        gallery.enroll("Bob", BOB[:2], cropped=True)
        with pytest.raises(GalleryError, match="Open it again"):
            earlier.enroll("Cy", CY[0], cropped=True)
    with Gallery.open(tmp_path / "g.db") as gallery:
        assert gallery.info().method == "pca"
        assert gallery.identify(ADA[4], cropped=True)[0].candidates[0].name == "Ada"


def test_another_method_stores_first_and_complains_later(tmp_path):
    with Gallery.create(tmp_path / "g.db", method="lda") as gallery:
        assert statuses(gallery.enroll("Ada", ADA[:3], cropped=True)) == ["enrolled"] * 3
        with pytest.raises(NotEnoughDataError):
            gallery.identify(ADA[4], cropped=True)
        assert gallery.info().threshold is None
        gallery.enroll("Bob", BOB[:3], cropped=True)
        assert gallery.identify(ADA[4], cropped=True)[0].candidates[0].name == "Ada"
        with pytest.raises(InputError, match="uses the method lda"):
            gallery.enroll("Cy", CY[0], method="pca")
