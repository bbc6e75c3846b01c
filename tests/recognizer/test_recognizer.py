import io
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scenes import blank, portraits, scene

import subface
from subface import Gallery, InputError, Recognizer, cluster, compare
from subface.methods.gabor.model import SHIPPED, load_model
from subface.methods.sface.method import SFace

ADA, BOB = portraits("Ada"), portraits("Bob")


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


def test_similarity_is_the_score_of_compare(recognizer):
    photos = [scene(path) for path in (ADA[0], ADA[1], BOB[0])]
    vectors = recognizer.embed(recognizer.detect(photo)[0] for photo in photos)
    assert (vectors.dtype, vectors.shape) == (np.float32, (3, recognizer.width))
    scores = recognizer.similarity(vectors, vectors)
    for other, same in ((1, True), (2, False)):
        result = compare(photos[0], photos[other])
        assert result.score == pytest.approx(scores[0, other], abs=1e-6)
        assert (result.threshold, result.match) == (recognizer.threshold(), same)
    np.testing.assert_allclose(scores, scores.T, atol=1e-6)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-5)


def test_a_recogniser_and_its_faces_can_be_sent_to_another_process(recognizer):
    (face,) = recognizer.detect(scene(ADA[0]))
    vectors, sent = recognizer.embed([face]), pickle.dumps(face)
    assert len(sent) < 2 * face.crop.nbytes
    other, arrived = pickle.loads(pickle.dumps(recognizer)), pickle.loads(sent)
    assert (arrived.box, arrived.landmarks) == (face.box, face.landmarks)
    np.testing.assert_array_equal(other.embed([arrived]), vectors)


def test_vectors_that_a_database_has_scaled_score_the_same(recognizer):
    vectors = recognizer.embed(recognizer.detect(scene(ADA[0], ADA[1], BOB[0])))
    scaled = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = recognizer.similarity(vectors, vectors)
    np.testing.assert_allclose(recognizer.similarity(scaled.tolist(), vectors), expected, atol=1e-5)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize("zoom", [1, 4])
def test_left_is_the_persons_own_and_landmarks_are_in_the_photo(recognizer, cropped, zoom):
    photo = scene((ADA[0], zoom))
    photo = photo.crop((30, 25, 30 + 92 * zoom, 25 + 112 * zoom)) if cropped else photo
    (face,) = recognizer.detect(photo, cropped=cropped)
    corner = np.array([0, 0] if cropped else [30, 25])
    found = {name: (point - corner) / zoom for name, point in face.landmarks.items()}
    assert found["right_eye"][0] < found["nose"][0] < found["left_eye"][0]
    assert found["right_mouth"][0] < found["left_mouth"][0]
    assert found["left_eye"][1] < found["nose"][1] < found["left_mouth"][1]
    np.testing.assert_allclose((found["left_eye"] + found["right_eye"]) / 2, (46, 52), atol=8)


def test_an_open_file_is_one_photo(recognizer):
    file = io.BytesIO()
    scene(ADA[0], BOB[0]).save(file, "PNG")
    file.seek(0)
    assert len(recognizer.detect(file)) == 2


def test_no_faces_give_empty_arrays(recognizer):
    vectors = recognizer.embed(recognizer.detect(blank()))
    assert vectors.shape == (0, recognizer.width)
    assert recognizer.similarity(vectors, np.ones((2, recognizer.width))).shape == (0, 2)
    assert recognizer.too_poor(vectors).shape == (0,)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (np.ones((2, 128)), r"shape \(2, 128\).*rows of 1024"),
        ([[1, 2], [3]], "rows of 1024"),
        (np.full(1024, np.nan), "NaN"),
    ],
)
def test_vectors_of_another_kind_are_refused(recognizer, vectors, message):
    with pytest.raises(InputError, match=message):
        recognizer.similarity(vectors, np.ones(1024))
    with Gallery.create(":memory:") as gallery, pytest.raises(InputError, match=message):
        gallery.identify_templates(vectors)


def test_embed_takes_faces_and_not_photos(recognizer):
    with pytest.raises(InputError, match="detect"):
        recognizer.embed([ADA[0]])


@pytest.mark.parametrize(
    "call", [lambda **how: compare(*ADA[:2], **how), lambda **how: cluster(ADA, **how)]
)
def test_a_method_that_needs_a_gallery_says_so(call):
    with pytest.raises(InputError, match="pca learns from a gallery"):
        call(method="pca")


def test_a_model_named_in_the_environment_is_refused_with_a_step_that_works(
    run, tmp_path, monkeypatch
):
    with Gallery.create("people.db") as gallery:
        gallery.enroll("Ada", scene(ADA[0]))
    monkeypatch.setenv("SUBFACE_MODEL", shutil.copy(SHIPPED, "own.npz"))
    assert "rebuild GALLERY --method gabor-k2dpca:model=FILE" in run("info people.db", 2).stderr
    run("rebuild people.db --method gabor-k2dpca:model=own.npz")
    assert str(tmp_path / "own.npz") in run("info people.db").stdout


def test_the_fingerprint_of_sface_follows_the_defaults_aligner_and_nothing_else_of_it(
    tmp_path, monkeypatch
):
    model, usual = load_model(), SFace().fingerprint
    for changed, same in (
        (replace(model, aligner=replace(model.aligner, stages=model.aligner.stages * 2)), False),
        (replace(model, cohort=replace(model.cohort, weights=model.cohort.weights * 2)), True),
    ):
        changed.save(tmp_path / "other.npz")
        monkeypatch.setattr("subface.methods.sface.yunet.detect.SHIPPED", tmp_path / "other.npz")
        assert (SFace().fingerprint == usual) == same


def test_a_model_file_is_a_setting_with_any_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED, "Own, Model=2.npz")
    own = Recognizer("gabor-k2dpca:model=Own, Model=2.npz")
    assert own.spec == f"gabor-k2dpca:model={tmp_path / 'Own, Model=2.npz'}"
    with pytest.raises(subface.DataFileError, match="a model for gabor-k2dpca, not for sface"):
        Recognizer("sface:model=Own, Model=2.npz")


@pytest.mark.slow
def test_errors_and_every_public_name_can_be_had_from_the_package():
    code = (
        "import subface; subface.errors.InputError; [getattr(subface, n) for n in subface.__all__]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
