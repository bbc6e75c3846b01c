import numpy as np
import pytest
from scenes import NAMES, portraits, scene, write_people

import subface
from subface.api.demonstration import demo_photos
from subface.datafiles.archive import write_arrays
from subface.methods.gabor.model import SHIPPED, load_model
from subface.methods.sface import model as network_model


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


@pytest.mark.slow
def test_training_is_seeded_and_a_gallery_moves_to_the_new_model(folder, tmp_path):
    with subface.Gallery.create(tmp_path / "people.db") as gallery:
        gallery.enroll(write_people(tmp_path / "people"))
    card = subface.train(folder, tmp_path / "own.npz", seed=3)
    assert card == subface.train(folder, tmp_path / "own.npz", seed=3)
    assert card["trained_on"] == folder.name

    own = f"gabor-k2dpca:model={tmp_path / 'own.npz'}"
    with subface.Gallery.open(tmp_path / "people.db", rebuild=own) as gallery:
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


def test_another_kind_of_data_file_is_not_taken_for_a_model(tmp_path):
    np.savez(tmp_path / "other.npz", values=np.ones(3))
    with pytest.raises(subface.DataFileError, match="not a face model"):
        subface.Recognizer(f"gabor-k2dpca:model={tmp_path / 'other.npz'}")


def test_the_shipped_model_is_small_and_says_what_it_learned_from():
    assert SHIPPED.stat().st_size < 15e6
    for card in load_model().card, network_model.load_model(network_model.SHIPPED).card:
        assert (card["trained_on"], card["background"]) == ("lfw-train, cfp-train", "utk-train")


def test_a_background_must_be_a_folder_of_photos(folder, tmp_path):
    with pytest.raises(subface.InputError, match="`background`"):
        subface.train(folder, tmp_path / "own.npz", background=tmp_path)


def test_a_model_of_format_1_still_names_people_with_advice(tmp_path):
    model = load_model()
    parts = {
        "aligner": vars(model.aligner),
        "face_space": vars(model.face_space),
        "extractor": {
            "cell_means": model.extractor.cell_means,
            "variances": model.cohort.signs.variances[:960],
        },
        "extractor.encoder": {
            "landmarks": model.extractor.encoder.centres,
            "gamma": model.extractor.encoder.gamma,
            "weights": model.extractor.encoder.weights,
        },
        "extractor.face": {
            "mean": model.extractor.whitening.mean,
            "axes": model.extractor.whitening.axes[:960],
            "scales": model.extractor.whitening.scales[:960],
        },
    }
    arrays = {f"{part}.{name}": array for part in parts for name, array in parts[part].items()}
    write_arrays(tmp_path / "old.npz", arrays, {"face_model": 1, "card": {"fingerprint": "old"}})
    with pytest.warns(UserWarning, match="format 1.*Train it again"):
        gallery = subface.Gallery.create(":memory:", f"gabor-k2dpca:model={tmp_path / 'old.npz'}")
    with gallery:
        gallery.enroll(write_people(tmp_path / "people"))
        found = gallery.identify(scene(*(portraits(name)[4] for name in NAMES[:4])))
    assert [face.name for face in found] == [*NAMES[:3], None]
