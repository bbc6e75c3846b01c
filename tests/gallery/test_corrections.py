"""Merging and moving, and changes that depend on what the caller saw."""

import pytest
from scenes import portraits, scene

from subface import Gallery, Person
from subface.errors import InputError, NotEnrolledError, PersonChangedError
from subface.people import corrections

ADA, BOB, DEE = map(portraits, ("Ada", "Bob", "Dee"))
PROBE = scene(ADA[4], BOB[4], DEE[0])


def ids(gallery, name):
    return [face.id for face in gallery.faces(name)]


def test_merging_answers_as_if_the_mistake_had_never_been_made(gallery, tmp_path):
    gallery.enroll("Rob", [scene(BOB[0]), scene(BOB[5])])  # the first is Bob's already
    bob = gallery.person("Bob")
    merged = gallery.merge("Rob", "Bob")
    assert (merged, merged.id) == (Person("Bob", 4), bob.id)
    with Gallery.create(tmp_path / "right.db") as right:
        for name, photos in {"Ada": ADA[:3], "Bob": [*BOB[:3], BOB[5]]}.items():
            right.enroll(name, map(scene, photos))
        right.enroll("Cy", map(scene, portraits("Cy")[:3]))
        assert gallery.people() == right.people()
        assert gallery.identify(PROBE, top=3) == right.identify(PROBE, top=3)
    with pytest.raises(InputError, match="same person"):
        gallery.merge("Bob", "Bob")
    with pytest.raises(NotEnrolledError, match="Did you mean 'Bob'"):
        gallery.merge("Ada", "Bobb")


def test_moving_faces(gallery):
    (wrong,) = gallery.enroll("Ada", scene(DEE[1]))
    crop = gallery.crop(wrong.id)
    (moved,) = gallery.move(wrong.id, "Dee")
    assert (ids(gallery, "Dee"), gallery.crop(moved)) == ([moved], crop)
    assert [face.name for face in gallery.identify(PROBE)] == ["Ada", "Bob", "Dee"]
    assert gallery.move([moved, moved], "Dee") == [moved, moved]
    gallery.move([moved, *ids(gallery, "Cy")], "Bob")
    assert gallery.people() == [Person("Ada", 3), Person("Bob", 7)]


def test_one_bad_id_stops_the_whole_change(gallery):
    before = gallery.revision, gallery.people()
    for change in (lambda faces: gallery.move(faces, "Eve"), gallery.remove_face):
        with pytest.raises(NotEnrolledError, match="no face 99"):
            change([1, 99])
        with pytest.raises(InputError, match="whole number"):
            change("1")
    with pytest.raises(PersonChangedError, match="not Bob's"):
        gallery.remove_face(ids(gallery, "Ada"), owner="Bob")
    assert (gallery.revision, gallery.people()) == before


def test_a_change_that_fails_at_the_end_leaves_nothing_in_memory(gallery):
    before = gallery.people()
    with pytest.raises(KeyboardInterrupt), gallery.store.writing():
        corrections.merge(gallery.store, *list(gallery.store.people.values())[:2])
        raise KeyboardInterrupt
    assert gallery.people() == before


def test_an_id_survives_renaming_and_rebuilding_and_is_never_reused(gallery):
    before = {person.name: person for person in gallery.people()}
    assert before["Bob"].cover == ids(gallery, "Bob")[0]
    assert gallery.rename("Ada", "Zoë").id == before["Ada"].id
    gallery.remove("Cy")
    gallery.rebuild()
    with Gallery.open(gallery.path) as again:
        again.enroll("Cy", scene(DEE[0]))
    assert gallery.person("Cy").id not in [person.id for person in before.values()]
    assert gallery.person(id=before["Bob"].id, revision=before["Bob"].revision) == before["Bob"]


CHANGES = {
    "rename": lambda gallery, ada: gallery.rename(ada, "Eve"),
    "remove": lambda gallery, ada: gallery.remove(ada),
    "merge": lambda gallery, ada: gallery.merge(ada, "Bob"),
    "merge into": lambda gallery, ada: gallery.merge("Bob", ada),
    "move": lambda gallery, ada: gallery.move(ada.cover, "Bob", owner=ada),
    "move into": lambda gallery, ada: gallery.move(ids(gallery, "Bob"), ada),
    "remove a face": lambda gallery, ada: gallery.remove_face(ada.cover, owner=ada),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_person_who_changed_meanwhile_is_left_alone(gallery, change):
    ada, first = gallery.person("Ada"), gallery.revision
    with Gallery.open(gallery.path) as other:
        other.remove_face(ids(other, "Ada")[-1])
    second = gallery.revision
    with pytest.raises(PersonChangedError):
        change(gallery, ada)
    assert first < second == gallery.revision
    change(gallery, gallery.person(ada))
    assert gallery.revision > second


def test_enrolling_for_a_person_follows_a_rename_and_brings_nobody_back(gallery):
    ada = gallery.person("Ada")
    gallery.rename("Ada", "Zoë")
    assert gallery.enroll(ada, scene(ADA[4]))[0].name == "Zoë"
    with pytest.raises(NotEnrolledError, match="any more"):
        gallery.enroll(ada, scene(ADA[5]), progress=lambda *_: gallery.remove("Zoë"))
    with pytest.raises(NotEnrolledError, match="any more"):
        gallery.enroll_faces(ada, gallery.recognizer.detect(scene(ADA[5])))
    assert [person.name for person in gallery.people()] == ["Bob", "Cy"]
