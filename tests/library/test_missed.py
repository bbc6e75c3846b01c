"""Faces that the user boxes by hand."""

import pytest
from albums import found
from PIL import Image
from scenes import portraits, scene

import subface
from subface import Gallery, InputError, Library, PhotoError, PhotoQuery

CORNER = (5, 5, 40, 40)


@pytest.fixture
def library(tmp_path):
    """One photo, whose face is too small for the scan."""
    (tmp_path / "album").mkdir()
    scene(portraits("Ada")[0]).save(tmp_path / "album/a.png")
    with Gallery.create(":memory:") as gallery:
        assert subface.scan(gallery, tmp_path / "album", min_face=220).faces == 0
        library = Library(gallery)
        library.gallery, library.box = gallery, gallery.recognizer.detect(library.path(1))[0].box
        yield library


def test_a_boxed_face_is_named_and_enrolled_until_that_is_undone(library):
    gallery, face = library.gallery, library.add_face(1, library.box, "Ada")
    assert (face.name, face.box, face.confirmed) == ("Ada", library.box, True)
    assert (found(gallery, "Ada"), gallery.person("Ada").faces) == (["a"], 1)
    assert gallery.identify(library.path(1))[0].name == "Ada"
    assert library.add_face(1, library.box, "Eve").id == face.id
    assert [gallery.undo().description[-3:] for _ in range(2)] == ["Eve", "Ada"]
    assert (library.summary().faces, len(gallery.people())) == (0, 0)


def test_a_box_without_a_face_finds_the_photo_and_is_never_enrolled(library):
    face = library.add_face(1, CORNER, "Ada")
    library.assign([face.id], "Eve")
    assert library.search(PhotoQuery(["Eve"])).photos[0].faces == (face.id,)
    assert library.gallery.person("Eve").faces == 0


def test_boxes_outlast_rereading_moves_new_metadata_absence_and_rebuilding(library, tmp_path):
    gallery, album = library.gallery, tmp_path / "album"
    x, y, width, height = library.box
    head = (x - width // 5, y - height // 3, width * 7 // 5, height * 7 // 5)
    faces = {
        library.add_face(1, head, "Ada").id: "Ada",
        library.add_face(1, CORNER, "Bob").id: "Bob",
    }

    def check(**options):
        assert subface.scan(gallery, **options).faces == 2
        (photo,) = library.photos(["Ada", "Bob"])
        assert {one.id: one.name for one in library.faces(photo=photo.photo)} == faces

    check(reread=True)
    Image.open(album / "a.png").save(album / "b.png", dpi=(300, 300))
    (album / "a.png").unlink()
    check()
    (album / "b.png").rename(album / "b.json")
    assert subface.scan(gallery).faces == 0
    (album / "b.json").rename(album / "c.png")
    check()
    gallery.rebuild()
    check()
    assert [gallery.person(name).faces for name in ("Ada", "Bob")] == [1, 0]


def test_a_bad_box_or_a_changed_photo_changes_nothing(library):
    with pytest.raises(InputError, match="covers nothing"):
        library.add_face(1, (9000, 0, 50, 50), "Ada")
    with pytest.raises(InputError, match="name"):
        library.add_face(1, CORNER, " ")
    scene(portraits("Bob")[0]).save(library.path(1))
    with pytest.raises(PhotoError, match="has changed"):
        library.add_face(1, CORNER, "Ada")
    assert (library.summary().faces, library.gallery.last_change()) == (0, None)
