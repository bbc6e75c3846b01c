"""Changing a gallery's method, and the crops from which that is done."""

import hashlib
import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import NAMES, portraits, scene

from subface import Gallery, Person
from subface.errors import DataFileError, GalleryError, ReadOnlyError
from subface.methods.gabor.model import SHIPPED
from subface.storage import rebuilding
from subface.storage.records import FaceRecord

PROBE = scene(portraits("Ada")[4], portraits("Bob")[4])


def tinted(photo):
    return Image.fromarray((np.asarray(scene(photo)) * [1, 0.85, 0.7]).astype(np.uint8))


def enroll_three(gallery):
    for name in NAMES[:3]:
        gallery.enroll(name, map(tinted, portraits(name)[:3]))


@pytest.mark.parametrize("methods", [("pca", "gabor-k2dpca"), ("gabor-k2dpca", "pca")])
def test_a_rebuilt_gallery_answers_as_one_made_for_the_method(methods, monkeypatch):
    monkeypatch.setattr(rebuilding, "_BATCH", 4)
    with (
        Gallery.create(":memory:", methods[0]) as old,
        Gallery.create(":memory:", methods[1]) as new,
    ):
        enroll_three(old)
        enroll_three(new)
        faces, steps = old.faces("Bob"), []
        old.rebuild(methods[1], progress=lambda *step: steps.append(step))
        assert (old.info().method, old.faces("Bob"), steps[-1]) == (methods[1], faces, (9, 9))
        assert old.identify(PROBE, top=3) == new.identify(PROBE, top=3)


def test_grey_crops_serve_the_network(gallery, data):
    assert Image.open(io.BytesIO(gallery.crop(1))).mode == "L"
    gallery.rebuild("sface")
    assert [face.name for face in gallery.identify(PROBE)] == ["Ada", "Bob"]
    (again,) = gallery.enroll("Ada", scene(portraits("Ada")[0]), face="largest")
    assert again.status == "duplicate"


def test_the_first_format_can_be_read_and_rebuilt(tmp_path):
    path = shutil.copy(Path(__file__).with_name("format-1.sqlite"), tmp_path / "g.db")
    before = path.read_bytes()
    with Gallery.open(path, read_only=True) as gallery:
        people, faces = gallery.people(), gallery.faces("Round")
        with pytest.raises(ReadOnlyError):
            gallery.rebuild("pca")
    assert (people, path.read_bytes()) == ([Person("Round", 2), Person("Zoë", 1)], before)
    with Gallery.open(path, rebuild="pca") as gallery:
        assert (gallery.people(), gallery.faces("Round")) == (people, faces)
        assert [person.id for person in gallery.people()] == [person.id for person in people]


def test_work_under_the_old_method_is_refused(gallery):
    with Gallery.open(gallery.path) as other:
        batch = gallery.identify_each([PROBE])
        gallery.rebuild("pca")
        for late in (other.people, lambda: list(batch)):
            with pytest.raises(GalleryError, match="Open it again"):
                late()


def test_a_model_that_cannot_be_had_changes_and_leaves_nothing(path, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBFACE_NETWORKS", str(tmp_path / "no such folder"))
    before = path.read_bytes()
    with pytest.raises(DataFileError):
        Gallery.create(tmp_path / "new.db", "sface")
    with pytest.raises(DataFileError):
        Gallery.open(path, rebuild="sface")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_gallery_whose_own_model_is_lost_can_be_rebuilt(gallery, tmp_path):
    own = shutil.copy(SHIPPED, tmp_path / "own.npz")
    gallery.rebuild(f"gabor-k2dpca:model={own}")
    own.unlink()
    with Gallery.open(gallery.path, rebuild="gabor-k2dpca") as rebuilt:
        assert [face.name for face in rebuilt.identify(PROBE)] == ["Ada", "Bob"]


def test_crops_keep_their_colour_exactly(gallery):
    photo = tinted(portraits("Dee")[0])
    (result,) = gallery.enroll("Dee", photo)
    stored = np.asarray(Image.open(io.BytesIO(gallery.crop(result.id))))
    assert stored.shape[2] == 3
    assert np.array_equal(stored, gallery.recognizer.detect(photo)[0].crop)


@pytest.mark.parametrize("which", [None, "largest"])
def test_a_photo_that_was_stored_in_grey_is_a_duplicate(gallery, which, tmp_path):
    tinted(portraits("Dee")[0]).save(file := tmp_path / "dee.png")
    (face,) = gallery.recognizer.detect(file)
    grey = replace(face, crop=face.grey, box=tuple(side + 4 for side in face.box))
    digest = hashlib.sha256(file.read_bytes()).digest()
    with gallery.store.writing():
        gallery.store.enroll(
            [FaceRecord.of("Dee", grey, *gallery.recognizer.embed([grey]), digest)]
        )
    results = gallery.enroll("Dee", [file, tinted(portraits("Dee")[1])], face=which)
    assert [result.status for result in results] == ["duplicate", "enrolled"]
