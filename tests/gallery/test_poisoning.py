"""Enrolment must never put one person's face under another's name."""

import shutil

import pytest
from scenes import NAMES, portraits, scene, write_people

from subface import Gallery, Person
from subface.api.clustering import group_name
from subface.errors import InputError, NameTakenError, NotEnrolledError
from subface.faces.decision import Decision
from subface.people.naming import name_templates

ADA, BOB, CY, DEE = map(portraits, NAMES[:4])


@pytest.fixture(params=["gabor-k2dpca", "sface", "pca"])
def empty(request):
    """An empty gallery of the default method, of the network, and of one with no pair scores."""
    if request.param == "sface":
        request.getfixturevalue("data")
    with Gallery.create(":memory:", request.param) as gallery:
        yield gallery


def write(folder, photos):
    for name, photo in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        scene(photo).save(folder / name, quality=92)
    return folder


def counts(gallery):
    return {person.name: person.faces for person in gallery.people()}


def test_a_large_bystander_is_skipped(empty):
    party = scene((BOB[0], 1), (DEE[0], 2))
    *own, result = empty.enroll("Ada", [scene(ADA[0]), scene(ADA[1]), party])
    assert (result.status, counts(empty)) == ("several_faces", {"Ada": 2})
    assert "unlike Ada's other photos" in result.message
    assert not any(one.message for one in own)


def test_a_large_bystander_is_skipped_among_group_photos_alone(empty):
    photos = [scene((BOB[at], 1), (face, 2)) for at, face in enumerate([DEE[0], *ADA[:3]])]
    results = empty.enroll("Ada", photos)
    assert [one.status for one in results] == ["several_faces"] + ["enrolled"] * 3
    assert "enrolled" not in [one.status for one in empty.enroll("Ada", photos)]


def test_of_two_large_faces_that_disagree_neither_is_taken(empty):
    empty.enroll("Ada", [scene((BOB[0], 1), (face, 2)) for face in (DEE[0], ADA[0])])
    assert counts(empty) == {}


def test_a_portrait_unlike_all_the_others_is_pointed_out(empty):
    results = empty.enroll("Ada", map(scene, [*ADA[:2], DEE[0], ADA[2]]))
    assert [one.unlike_others for one in results] == [False, False, True, False]
    assert f"remove face {results[2].id}" in results[2].message


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["STU00{}", "21CS{}", "CS-0{}", "Schüler_{}", "Ada ({})"])
def test_numbers_that_tell_people_apart_are_not_dropped(empty, pattern, tmp_path):
    names = [pattern.format(number) for number in (1, 2, 3)]
    write(tmp_path, {f"{name}.jpg": p[0] for name, p in zip(names, (ADA, BOB, CY), strict=True)})
    write(tmp_path, {"Dee/1.jpg": DEE[0]})
    with pytest.raises(InputError, match=r"Nothing was enrolled.*`numbers=keep`") as refusal:
        empty.enroll(tmp_path)
    assert repr(names[0]) in str(refusal.value)
    assert counts(empty) == {}
    empty.enroll(tmp_path, numbers="keep")
    assert counts(empty) == dict.fromkeys([*names, "Dee"], 1)
    assert {one.status for one in empty.enroll(tmp_path)} == {"duplicate"}


def test_numbers_that_count_photos_are_dropped(empty, tmp_path):
    files = ["Ada.jpg", "Ada_2.jpg", "Ada3.jpg", "Ada (4).jpg", "Ada - Copy.jpg"]
    write(tmp_path, dict(zip(files, ADA, strict=False)))
    write(tmp_path, {"bob01.jpg": BOB[0], "bob02.jpg": BOB[1], "Cy_7.jpg": CY[0]})
    empty.enroll(tmp_path)
    assert counts(empty) == {"Ada": 5, "bob": 2, "Cy": 1}


def test_one_name_among_good_ones_may_be_in_doubt(empty, tmp_path):
    write(tmp_path, {"Ada_1.jpg": ADA[0], "Ada_2.jpg": ADA[1], "Bob_1.jpg": BOB[0]})
    write(tmp_path, {"Bob_2.jpg": BOB[1], "Jo_1.jpg": CY[0], "Jo_2.jpg": DEE[0]})
    with pytest.raises(InputError, match="'Jo_1' and 'Jo_2' would be enrolled as 'Jo'"):
        empty.enroll(tmp_path)
    empty.enroll(tmp_path, numbers="drop")
    assert counts(empty) == {"Ada": 2, "Bob": 2, "Jo": 2}
    empty.enroll(write(tmp_path, {"Jo_3.jpg": DEE[1]}))  # the question is not asked twice
    assert counts(empty)["Jo"] == 3


def test_numbered_files_that_come_one_at_a_time(empty, tmp_path):
    with pytest.raises(InputError, match="'STU001' would be enrolled as 'STU'"):
        empty.enroll(write(tmp_path / "code", {"STU001.jpg": ADA[0]}))
    empty.enroll(write(tmp_path / "first", {"Jo_1.jpg": ADA[0]}))
    empty.enroll(write(tmp_path / "second", {"Jo_2.jpg": ADA[1]}))
    with pytest.raises(InputError, match="'Jo_3' would be enrolled as 'Jo'"):
        empty.enroll(write(tmp_path / "third", {"Jo_3.jpg": DEE[0]}))
    assert counts(empty) == {"Jo": 2}


def test_namesakes_in_a_list_are_not_joined(empty, tmp_path):
    write(tmp_path, {"1.jpg": ADA[0], "2.jpg": DEE[0], "3.jpg": BOB[0], "4.jpg": BOB[1]})
    listing = tmp_path / "list.csv"
    listing.write_text("Photo,Name,Class\n1.jpg,Jo,7B\n2.jpg,Jo,7C\n3.jpg,Bob,7B\n4.jpg,Bob,8B\n")
    with pytest.raises(InputError, match=r"'Jo' differ.*'7B' and '7C'.*`name_column`"):
        empty.enroll(listing)
    empty.enroll(listing, name_column=["Name", "Class"])
    assert list(counts(empty)) == ["Bob 7B", "Bob 8B", "Jo 7B", "Jo 7C"]
    listing.write_text("Photo,Name,Surname\n1.jpg,Al,\n2.jpg,Al,-\n")
    with pytest.raises(InputError, match="'Al' differ"):
        empty.enroll(listing)


@pytest.mark.parametrize(
    "spelling", ["O\u2019Neil", "O\u02bcNeil", "O'Ne\u200dil", "\ufeffO'Neil\u200b", "O`Neil"]
)
def test_spellings_that_look_the_same_are_one_person(gallery, spelling):
    gallery.rename("Ada", "O'Neil")
    assert gallery.enroll(spelling, scene(ADA[4]))[0].name == "O'Neil"
    assert gallery.person(spelling) == Person("O'Neil", 4)
    with pytest.raises(NameTakenError, match="already has"):
        gallery.rename("Bob", spelling)


def test_another_case_is_one_person_only_if_the_faces_match(gallery, tmp_path):
    assert gallery.enroll("ADA", scene(ADA[4]))[0].name == "Ada"
    with pytest.raises(InputError, match="'Ada' and 'ada' differ only in case"):
        gallery.enroll("ada", scene(DEE[0]))
    with pytest.raises(NameTakenError, match="Spell the name so"):
        gallery.move(gallery.person("Bob").cover, "ada")
    with pytest.raises(NotEnrolledError, match="Did you mean 'Ada'"):
        gallery.remove("ADA")
    assert gallery.rename("Cy", "CY").name == "CY"
    write(tmp_path, {"dee/1.jpg": DEE[0], "Dee_2.jpg": DEE[1], "Dee_3.jpg": DEE[2]})
    gallery.enroll(tmp_path)
    assert counts(gallery) == {"Ada": 4, "Bob": 3, "CY": 3, "Dee": 3}
    gallery.remove("Dee")
    assert gallery.enroll("dee", scene(DEE[0]))[0].name == "dee"


def test_two_spellings_from_an_older_gallery_can_be_merged(gallery):
    with gallery.store.writing():
        gallery.store.apply({}, {gallery.store.people["Bob"].person: "ada"})
        gallery.store.apply({}, {gallery.store.people["Cy"].person: "Ada\u200b"})
    assert gallery.enroll("ada", scene(BOB[4]))[0].name == "ada"
    gallery.merge("Ada\u200b", "Ada")
    assert counts(gallery) == {"Ada": 6, "ada": 4}


@pytest.mark.parametrize("group", [group_name(7, 9), group_name(7, 10)])
def test_a_group_that_has_no_name_yet_is_no_person(tmp_path, group):
    folder = write_people(tmp_path, ["Ada", "Bob"], photos=1)
    (folder / "Bob").rename(folder / group)
    with Gallery.create(":memory:") as gallery:
        results = gallery.enroll(folder)
        assert [one.status for one in results] == ["enrolled", "no_name"]
        assert "Rename the folder" in results[1].message
        gallery.enroll(folder, numbers="keep")
        assert list(counts(gallery)) == ["Ada", group]


def test_a_collage_keeps_its_names(gallery):
    assert [face.name for face in gallery.identify(scene(ADA[3], ADA[4]))] == ["Ada", "Ada"]


def test_a_weak_second_face_loses_the_name(gallery):
    ada, dee = gallery.recognizer.embed(gallery.recognizer.detect(scene(ADA[4], DEE[0])))
    blends = [share * ada + (1 - share) * dee for share in (n / 100 for n in range(101))]
    weak = next(one for one in blends if gallery.identify_templates(one)[0].name == "Ada")
    both = gallery.recognizer.checked([weak, ada])
    first, second = name_templates(gallery.store, both, Decision(), one_photo=True)
    assert (first.status, first.name, second.name) == ("unknown", None, "Ada")
    assert second.threshold < first.score < first.threshold
    assert [one.name for one in gallery.identify_templates(both)] == ["Ada", "Ada"]


def test_among_everyday_photos_only_the_doubtful_files_wait(data, tmp_path):
    """The default method misses too many true pairs here for one low score to stop the batch."""
    people = sorted((data / "lfw-test").iterdir())
    for number, folder in enumerate(people[:8]):
        for count, photo in enumerate(sorted(folder.iterdir())[:3]):
            shutil.copy(photo, tmp_path / f"Name {'ABCDEFGH'[number]}o_{count}.jpg")
    for count, folder in enumerate(people[8:11]):
        shutil.copy(min(folder.iterdir()), tmp_path / f"Jo_{count}.jpg")
    with Gallery.create(":memory:") as gallery:
        for first in ("enrolled", "duplicate"):
            results = [one for one in gallery.enroll(tmp_path) if one.name == "Jo"]
            assert [one.status for one in results] == [first, "no_name", "no_name"]
            assert "`numbers=keep`" in results[1].message
        assert len(gallery.people()) == 9


@pytest.mark.parametrize("method", ["gabor-k2dpca", "sface"])
@pytest.mark.slow
class TestRealCases:
    @pytest.fixture
    def new(self, method, data):
        with Gallery.create(":memory:", method) as gallery:
            yield gallery

    def test_bystander(self, new, data):
        (result,) = [one for one in new.enroll(data / "cases/bystander") if one.message]
        assert (result.source[-9:], result.status) == ("party.jpg", "several_faces")
        assert "Ada" not in {face.name for face in new.identify(data / "caltech/man_04")}

    def test_roll_numbers(self, new, data):
        with pytest.raises(InputError, match=r"'21CS001' and '21CS002'.*'STU'.*`numbers=keep`"):
            new.enroll(data / "cases/roll-numbers")
        assert new.people() == []
        new.enroll(data / "cases/roll-numbers", numbers="keep")
        assert len(new.people()) == 6

    @pytest.mark.parametrize(
        ("file", "names"),
        [
            ("class.csv", ["Ada Byron", "Bob Ray", "Cy Young"]),
            ("surname.csv", ["Ada Byron", "John Doe", "John Smith"]),
        ],
    )
    def test_lists(self, new, data, file, names):
        new.enroll(data / "cases" / file)
        assert list(counts(new)) == names

    def test_twice(self, new, data):
        for folder in sorted((data / "lfw-test").iterdir())[::2]:
            new.enroll(folder.name, sorted(folder.iterdir())[:3])
        *hidden, left, right = (face.name for face in new.identify(data / "cases/twice.png"))
        assert (left, right) == ("Kofi_Annan", None)
        assert hidden in ([], [None])  # a man stands half behind him

    def test_everyday_photos_with_counters(self, new, data, tmp_path):
        for number, folder in enumerate(sorted((data / "lfw-test").iterdir())[:8]):
            for count, photo in enumerate(sorted(folder.iterdir())[:3]):
                shutil.copy(photo, tmp_path / f"Name {'ABCDEFGH'[number]}o_{count}.jpg")
        new.enroll(tmp_path)
        assert len(new.people()) == 8
        assert sum(counts(new).values()) >= 20
