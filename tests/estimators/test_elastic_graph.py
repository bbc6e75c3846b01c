import pickle

import numpy as np
import pytest
from face_stack import face_stack
from scipy.ndimage import map_coordinates
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from subface import ElasticGraph, evaluate, load, save
from subface.errors import InputError
from subface.estimators.gabor.graph import JetField, displacement, landmarks

SIZE = (64, 80)


@pytest.fixture(scope="module")
def model():
    return ElasticGraph().fit(face_stack(SIZE)[0][::10])


def warped(image, shift):
    """The image whose point p shows what the original has at p - shift(p)."""
    y, x = np.indices(image.shape)
    dx, dy = shift(x, y)
    return map_coordinates(image.astype(float), [y - dy, x - dx], mode="nearest")


@pytest.mark.parametrize("move", [(0.4, -0.3), (1.5, 1.0), (-2.0, 2.5)])
def test_phase_gives_the_displacement_to_a_fraction_of_a_pixel(move):
    image = face_stack(SIZE)[0][0]
    points = landmarks(image.shape)
    field = JetField(warped(image, lambda x, y: move))
    wanted, found = JetField(image).at(points), np.zeros_like(points)
    # A face's waves are longer than the wavelets', so one step falls short by about a quarter.
    for _ in range(3):
        found += displacement(field.at(points + found), wanted, field.bank)
    assert np.median(np.linalg.norm(found - move, axis=1)) < 0.25


@pytest.mark.parametrize("size", [SIZE, (138, 168)])
def test_nodes_follow_a_warp_that_no_rigid_graph_could(size):
    zoom = size[0] / 64

    def shift(x, y):
        return zoom * (1 + 2.5 * np.sin(y / zoom / 16)), zoom * (2.5 * np.cos(x / zoom / 13) - 1)

    images = face_stack(size)[0]
    model = ElasticGraph().fit(images[::10])
    unseen = images[5::10]
    before, after = model.match(unseen), model.match([warped(image, shift) for image in unseen])
    errors = np.linalg.norm(after - np.stack(shift(*after.T)).T - before, axis=2)
    moves = np.stack(shift(*before.T)).T
    best_rigid = np.linalg.norm(moves - moves.mean(axis=1, keepdims=True), axis=2)
    assert np.median(errors) < 0.75 * zoom
    assert np.median(errors) < np.median(best_rigid) / 2.5


def test_similarity_is_the_mean_cosine_of_jet_magnitudes(model):
    images = face_stack(SIZE)[0][[1, 2, 11]]
    jets = [np.abs(JetField(i).at(n)) for i, n in zip(images, model.match(images), strict=True)]
    norms = np.linalg.norm(jets, axis=2, keepdims=True)
    expected = np.einsum("anj,bnj->ab", jets / norms, jets / norms) / len(model.nodes_)
    np.testing.assert_allclose(model.similarity(images), expected, atol=1e-5)
    np.testing.assert_allclose(model.similarity(images[:1], images), expected[:1], atol=1e-5)
    assert expected[0, 1] > expected[0, 2]


def test_brightness_and_contrast_do_not_matter(model):
    images = face_stack(SIZE)[0][1:3]
    np.testing.assert_allclose(
        model.transform(images / 255 + 7), model.transform(images), atol=1e-4
    )


def test_a_flat_image_resembles_nothing(model):
    assert not model.transform(np.full((1, 80, 64), 9)).any()


def test_it_survives_saving_pickling_and_cloning(model, tmp_path):
    images = face_stack(SIZE)[0]
    save(model, tmp_path / "graph.npz")
    copies = load(tmp_path / "graph.npz"), pickle.loads(pickle.dumps(model))
    for copy in (*copies, clone(model).fit(images[::10])):
        np.testing.assert_array_equal(copy.transform(images[:2]), model.transform(images[:2]))
    assert len(model.get_feature_names_out()) == model.transform(images[:1]).shape[1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_transformer():
    check_estimator(ElasticGraph())
    images, labels = face_stack((32, 32), people=6)
    pipeline = make_pipeline(ElasticGraph(n_models=4), KNeighborsClassifier(1))
    assert pipeline.fit(images[::5], labels[::5]).score(images[1::3], labels[1::3]) > 0.8


def test_bad_input_is_explained(model):
    with pytest.raises(NotFittedError):
        ElasticGraph().transform(np.ones((1, 80, 64)))
    with pytest.raises(InputError, match="stack"):
        ElasticGraph().fit(np.ones((5, 1024)))
    with pytest.raises(InputError, match="fitted on"):
        model.transform(np.ones((1, 80, 60)))
    with pytest.raises(ValueError, match="NaN"):
        model.transform(np.full((1, 80, 64), np.nan))


@pytest.mark.slow
def test_it_makes_a_quarter_fewer_errors_than_lbph_on_orl(data):
    (result,) = evaluate(data / "orl", "ebgm", 1, splits=1, cropped=True)
    lbph = 0.706
    assert 1 - result.accuracy <= 0.75 * (1 - lbph)
