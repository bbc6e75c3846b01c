"""What holds for every estimator: scikit-learn's contract, stacks, bad input, files."""

import doctest
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from subspace.textbook import faces

from subface import estimators as e
from subface import load, save
from subface.datafiles.archive import read_arrays, write_arrays
from subface.errors import DataFileError, InputError, NotEnoughDataError

ESTIMATORS = [
    e.PCA(),
    e.TwoDPCA(),
    e.KernelPCA(kernel="rbf"),
    e.KernelTwoDPCA(),
    e.LDA(),
    e.TwoDLDA(),
    e.KernelLDA(),
    e.KernelTwoDLDA(kernel="rbf"),
    e.ICA(architecture=1),
    e.ICA(),
    e.Eigenfaces(),
]
IMAGES, LABELS = faces()
OTHERS = faces(seed=1)[0]
# Saved by subface 0.1.0, with the scores that it gave to made-up images.
FORMAT_1 = Path(__file__).parent / "format1"
# The same for format 2, on images with negative values, with what they rebuilt or predicted.
FORMAT_2 = Path(__file__).parent / "format2"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=ESTIMATORS, ids=repr)
def model(request):
    return clone(request.param).set_params(n_components=3)


@parametrize_with_checks(
    [
        *ESTIMATORS,
        e.TwoDirectionalPCA(),
        e.PCA(whiten=True),
        e.TwoDPCA(1, loss="l21"),
        e.KernelPCA(2, kernel="rbf", loss="l21"),
        e.KernelLDA(kernel="rbf", shrinkage="auto"),
    ]
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API checks are skipped
    check(estimator)


def test_stacks_in_pipeline_and_grid_search(model):
    pipeline = make_pipeline(model, KNeighborsClassifier(1))
    grid = {f"{pipeline.steps[0][0]}__n_components": [1, 5]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(IMAGES, LABELS)
    assert search.best_score_ > 0.85


def test_fit_transform_names_and_pickles_on_stacks(model):
    features = model.fit_transform(IMAGES, LABELS)
    assert features.shape == (30, 18 if "TwoD" in repr(model) else 3)
    assert len(model.get_feature_names_out()) == features.shape[1]
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).transform(IMAGES), features, 1e-6)
    np.testing.assert_array_equal(clone(model).fit_transform(IMAGES, LABELS), features)


@pytest.mark.parametrize("form", [np.uint8, np.float32, np.asfortranarray, list])
def test_every_form_of_the_same_pixels_gives_the_same_scores(model, form):
    pixels = IMAGES.clip(0, 255).round()
    expected = model.fit(pixels, LABELS).transform(pixels)
    found = model.fit(form(pixels), LABELS).transform(form(pixels))
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
    assert found.dtype == (np.float32 if form is np.float32 else np.float64)


def test_the_fit_does_not_share_the_callers_array(model):
    images = IMAGES.copy()
    expected = model.fit(images, LABELS).transform(OTHERS)
    np.testing.assert_array_equal(images, IMAGES)
    images[:] = 0
    np.testing.assert_array_equal(model.transform(OTHERS), expected)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.where(IMAGES > 200, np.nan, IMAGES), "NaN"),
        ([*IMAGES[1:], IMAGES[0, :, :5]], "differ in size"),
        (np.stack([IMAGES] * 3, axis=-1), "grey"),
        (csr_array(IMAGES[:, 0]), "Sparse"),
        (np.full_like(IMAGES, 0.1), "constant"),
    ],
)
def test_bad_images_are_refused_and_leave_no_stale_fit(model, images, message):
    model.fit(IMAGES, LABELS)
    with pytest.raises(ValueError, match=message):
        model.fit(images, LABELS)
    with pytest.raises(NotFittedError):
        model.transform(IMAGES)


@pytest.mark.parametrize(
    "images", [IMAGES[:, :, :5], IMAGES[:, :5], IMAGES.swapaxes(1, 2), IMAGES[0]]
)
def test_a_wrong_size_is_refused(model, images):
    with pytest.raises(InputError, match=r"fitted on \(6, 8\)"):
        model.fit(IMAGES, LABELS).transform(images)


def test_max_components_is_the_limit(model):
    most = model.max_components(IMAGES, LABELS)
    features = model.set_params(n_components=most).fit_transform(IMAGES, LABELS)
    assert model.n_components_ == most
    assert np.isfinite(features).all()
    with pytest.raises(NotEnoughDataError, match=f"at most {most} "):
        model.set_params(n_components=most + 1).fit(IMAGES, LABELS)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_components": 0},
        {"n_components": 0.9},
        {"kernel": "precomputed"},
        {"kernel": lambda a, b: 1.0},
        {"gamma": -1},
        {"degree": "2"},
        {"coef0": np.nan},
        {"tol": -1},
        {"solver": "arpack"},
        {"n_landmarks": 0},
        {"regularization": 0},
        {"shrinkage": 2},
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        e.KernelTwoDLDA(**setting).fit(IMAGES, LABELS)


@pytest.mark.parametrize("kind", [str, object])
def test_save_and_load(model, tmp_path, kind):
    save(model.fit(IMAGES, np.array(list("abcdef"), kind)[LABELS]), tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(loaded.transform(OTHERS), model.transform(OTHERS))
    np.testing.assert_equal(getattr(loaded, "classes_", None), getattr(model, "classes_", None))


@pytest.mark.parametrize("name", sorted(set(np.load(FORMAT_1 / "scores.npz")) - {"images"}))
def test_files_of_format_1_transform_as_they_did(name, tmp_path):
    released = np.load(FORMAT_1 / "scores.npz")
    model = load(FORMAT_1 / f"{name}.npz")
    np.testing.assert_allclose(model.transform(released["images"]), released[name], atol=1e-10)
    save(model, tmp_path / "again")
    np.testing.assert_allclose(
        load(tmp_path / "again").transform(released["images"]), released[name], atol=1e-10
    )


def test_files_of_format_1_say_what_they_lack():
    released = np.load(FORMAT_1 / "scores.npz")
    assert load(FORMAT_1 / "kpca.npz").inverse_transform(released["kpca"]).shape == (12, 4, 5)
    with pytest.raises(InputError, match="fit it again"):
        load(FORMAT_1 / "k2dpca.npz").inverse_transform(released["k2dpca"])
    with pytest.raises(InputError, match="fit it again"):
        load(FORMAT_1 / "lda.npz").predict(released["images"])
    with pytest.raises(InputError, match="fit it again"):
        load(FORMAT_1 / "pca.npz").score(released["images"])


@pytest.mark.parametrize("name", sorted(path.stem for path in FORMAT_2.glob("k*.npz")))
def test_files_of_format_2_answer_as_they_did(name):
    released, model = np.load(FORMAT_2 / "answers.npz"), load(FORMAT_2 / f"{name}.npz")
    scores = model.transform(released["images"])
    np.testing.assert_allclose(scores, released[f"{name} scores"], atol=1e-10)
    assert model.coef0 == model.coef0_ == 0
    if name == "klda":
        np.testing.assert_allclose(model.predict_proba(released["images"]), released[name])
        return
    np.testing.assert_allclose(model.inverse_transform(scores), released[name], atol=1e-7)
    with pytest.raises(InputError, match="fit it again"):
        model.score_samples(released["images"])


@pytest.mark.parametrize(
    "model", [e.LDA(2), e.KernelLDA(), e.KernelTwoDPCA(3, whiten=True), e.TwoDirectionalPCA((2, 3))]
)
def test_a_loaded_estimator_predicts_and_rebuilds_as_before(model, tmp_path):
    def answer(fitted):
        if hasattr(fitted, "predict_proba"):
            return fitted.predict_log_proba(OTHERS)
        return fitted.inverse_transform(fitted.transform(OTHERS))

    save(model.fit(IMAGES, LABELS), tmp_path / "model")
    np.testing.assert_allclose(answer(load(tmp_path / "model")), answer(model))


@pytest.mark.parametrize("name", e.__all__)
def test_help_is_complete_and_its_example_runs(name):
    cls = getattr(e, name)
    settings = cls.__doc__.split("Parameters\n")[1].split("Attributes\n")[0]
    assert all(setting in settings for setting in cls().get_params())
    example = doctest.DocTestParser().get_doctest(cls.__doc__, {}, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed


def test_a_loaded_estimator_keeps_its_kind_of_output(tmp_path):
    pytest.importorskip("pandas")
    model = e.PCA(2).set_output(transform="pandas").fit(IMAGES)
    save(model, tmp_path / "model")
    assert load(tmp_path / "model").transform(OTHERS).equals(model.transform(OTHERS))


def test_save_refuses_what_is_not_data(tmp_path):
    with pytest.raises(NotFittedError):
        save(e.PCA(), tmp_path / "model")
    with pytest.raises(InputError, match="named kernel"):
        save(e.KernelPCA(kernel=lambda a, b: a @ b.T).fit(IMAGES), tmp_path / "model")
    with pytest.raises(InputError, match="own estimators"):
        save(KNeighborsClassifier(), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "Upgrade"),
        ({"format": "other"}, "not an estimator"),
        ({"class": "Path"}, "damaged"),
        ({"fitted": {}}, "damaged"),
        ({"params": {"unknown": 1}}, "damaged"),
    ],
)
def test_load_refuses_other_files(tmp_path, change, message):
    save(e.PCA().fit(IMAGES), tmp_path / "model")
    arrays, meta = read_arrays(tmp_path / "model")
    write_arrays(tmp_path / "model", arrays, meta | change)
    with pytest.raises(DataFileError, match=message):
        load(tmp_path / "model")
