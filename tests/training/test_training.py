import numpy as np
import pytest
from scenes import NAMES, portraits, scene, write_people

import subface
from subface.gallery.demonstration import demo_photos
from subface.pipeline.model import SHIPPED, FaceModel


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three photos each of the people whom no test enrols."""
    folder = tmp_path_factory.mktemp("portraits")
    enrolled = {portraits(name)[0] for name in NAMES}
    for name, paths in demo_photos().items():
        if paths[0] not in enrolled:
            (folder / name).mkdir()
            for path in paths[:3]:
                (folder / name / path.name).write_bytes(path.read_bytes())
    return folder


def test_training_is_seeded_and_a_gallery_moves_to_the_new_model(folder, tmp_path, monkeypatch):
    with subface.Gallery.create(tmp_path / "people.db") as gallery:
        gallery.enroll(write_people(tmp_path / "people"))
    card = subface.train(folder, tmp_path / "own.npz", seed=3)
    assert card == subface.train(folder, tmp_path / "own.npz", seed=3)
    assert card["trained_on"] == folder.name

    monkeypatch.setenv("SUBFACE_MODEL", str(tmp_path / "own.npz"))
    with subface.Gallery.open(tmp_path / "people.db") as gallery:
        assert gallery.info().fingerprint.startswith(card["fingerprint"])
        for name in NAMES[:3]:
            (face,) = gallery.identify(portraits(name)[4], cropped=True)
            assert face.candidates[0].name == name


def test_a_few_people_are_sent_to_enroll(tmp_path):
    with pytest.raises(subface.NotEnoughDataError, match="subface enroll"):
        subface.train(write_people(tmp_path / "people"), tmp_path / "own.npz")
    assert not (tmp_path / "own.npz").exists()


def test_training_replaces_no_other_kind_of_file(folder, tmp_path):
    (tmp_path / "people.db").write_text("precious")
    with pytest.raises(subface.DataFileError, match="not a face model"):
        subface.train(folder, tmp_path / "people.db")
    assert (tmp_path / "people.db").read_text() == "precious"


def test_another_kind_of_data_file_is_not_taken_for_a_model(tmp_path, monkeypatch):
    np.savez(tmp_path / "other.npz", values=np.ones(3))
    monkeypatch.setenv("SUBFACE_MODEL", str(tmp_path / "other.npz"))
    with pytest.raises(subface.DataFileError, match="not a face model"):
        subface.compare(scene(portraits("Ada")[0]), scene(portraits("Ada")[1]))


def test_the_shipped_model_is_small_and_says_what_it_learned_from():
    assert SHIPPED.stat().st_size < 15e6
    assert FaceModel.load(SHIPPED).card["trained_on"] == "lfw-train"
