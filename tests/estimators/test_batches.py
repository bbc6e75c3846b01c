"""`partial_fit` gives what `fit` gives on all the batches together."""

import pickle
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine, make_moons
from sklearn.exceptions import NotFittedError
from subspace.textbook import component_errors, error, faces

from subface import estimators as e
from subface import load, save
from subface.errors import InputError
from subface.subspace import stream_sample, streams

IMAGES, LABELS = faces(12, 10, 6, 8)
NAMES = np.array(list("lkjihgfedcba"))[LABELS]


def in_batches(model, rows, labels=None, size=7):
    for start in range(0, len(rows), size):
        part = slice(start, start + size)
        model.partial_fit(rows[part], None if labels is None else labels[part])
    return model


@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.slow), 7, 100])
@pytest.mark.parametrize(
    "model",
    [
        e.PCA(4, whiten=True),
        e.PCA(0.9),
        e.TwoDPCA(3),
        e.TwoDirectionalPCA(2),
        e.KernelPCA(4, kernel="rbf"),
        e.KernelTwoDPCA(4, gamma=1e-5, coef0=1.0),
        e.LDA(),
        e.LDA(3, shrinkage="auto"),
        e.TwoDLDA(3),
        e.KernelLDA(kernel="cosine"),
        e.KernelTwoDLDA(3, gamma=1e-5),
    ],
    ids=repr,
)
def test_batches_sorted_by_person_give_the_fit_of_all(model, size, monkeypatch):
    monkeypatch.setattr("subface.subspace.streams._HELD_ROWS", 200)  # so that sums are used
    whole, model = clone(model).fit(IMAGES, NAMES), in_batches(clone(model), IMAGES, NAMES, size)
    expected = whole.transform(IMAGES)
    np.testing.assert_allclose(
        model.transform(IMAGES), expected, atol=1e-7 * np.abs(expected).max()
    )
    for name in ("explained_variance_ratio_", "noise_variance_", "n_samples_", "mean_", "priors_"):
        np.testing.assert_allclose(getattr(model, name, 0), getattr(whole, name, 0), 1e-6)
    if hasattr(model, "predict"):
        np.testing.assert_array_equal(model.predict(IMAGES), whole.predict(IMAGES))


def test_what_is_kept_does_not_grow(monkeypatch):
    monkeypatch.setattr("subface.subspace.streams._HELD_ROWS", 200)  # so that sums are used
    model = in_batches(e.KernelTwoDLDA(2), IMAGES, LABELS, 60)
    size = len(pickle.dumps(model))
    assert (
        len(pickle.dumps(in_batches(model, np.tile(IMAGES, (5, 1, 1)), np.tile(LABELS, 5), 60)))
        < 1.05 * size
    )


@pytest.mark.parametrize("by_position", [False, True])
def test_later_batches_of_a_new_kind_get_centres_of_their_own(by_position, monkeypatch):
    monkeypatch.setattr(streams, "_HELD_ROWS", 300)
    rows = make_moons(1500, noise=0.05, random_state=0)[0]
    rows = rows[np.argsort(rows[:, 0])] if by_position else rows
    model = in_batches(e.KernelPCA(8, kernel="rbf", gamma=3), rows, size=200)
    expected = clone(model).set_params(solver="exact").fit_transform(rows)
    assert model.solver_ == "landmarks"
    assert error(model.transform(rows), expected) < model.tol
    assert component_errors(model.transform(rows), expected).max() < 5 * model.tol
    rebuilt = model.inverse_transform(model.transform(rows))
    assert np.linalg.norm(rebuilt - rows, axis=1).mean() < 0.1


def test_a_stream_of_like_rows_keeps_about_its_first_centres(monkeypatch):
    monkeypatch.setattr(streams, "_HELD_ROWS", 500)
    monkeypatch.setattr(streams, "_FREE_CENTRES", 64)
    monkeypatch.setattr(stream_sample, "_SAMPLE_ROWS", 300)
    rows = np.random.default_rng(0).normal(size=(1200, 12)) * 0.6 ** np.arange(12)
    model = in_batches(e.KernelPCA(2, degree=3, gamma=0.6), rows, size=600)
    expected = clone(model).set_params(solver="gram").fit_transform(rows)
    assert len(model.projection_.centres) < 100
    assert error(model.transform(rows), expected) < model.tol


def streamed(kind, monkeypatch, **settings):
    """A fit in batches, its true error, and whether it was warned of."""
    monkeypatch.setattr(streams, "_HELD_ROWS", 400)
    monkeypatch.setattr(stream_sample, "_SAMPLE_ROWS", 500)
    rng = np.random.default_rng(0)
    rows = getattr(rng, kind)(*[2] * (kind == "standard_t"), size=(2000, 3)) * [1, 0.8, 0.6]
    rows = rows[np.argsort(rows[:, 0])]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = in_batches(e.KernelPCA(6, kernel="rbf", gamma=0.3, **settings), rows, size=500)
    expected = clone(model).set_params(solver="exact").fit_transform(rows)
    is_warned = any("cannot go back" in str(warning.message) for warning in caught)
    return model, error(model.transform(rows), expected), is_warned


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["normal", "standard_t", "lognormal"])
def test_a_drifting_stream_is_within_tol_and_knows_its_error(kind, monkeypatch):
    model, actual, is_warned = streamed(kind, monkeypatch)
    assert actual < min(model.tol, 3 * model.approximation_error_)
    assert not is_warned


def test_a_stream_that_misses_tol_says_so(monkeypatch):
    monkeypatch.setattr(streams, "MAX_CENTRES", 100)
    model, actual, is_warned = streamed("normal", monkeypatch)
    assert model.tol < actual < 2 * model.approximation_error_
    assert is_warned


@pytest.mark.parametrize(
    ("kernel", "change", "name"),
    [("rbf", lambda rows: 5 * rows, "gamma"), ("poly", lambda rows: -rows, "coef0")],
)
def test_an_unset_setting_that_stops_suiting_the_stream_is_named(kernel, change, name, monkeypatch):
    monkeypatch.setattr(streams, "_HELD_ROWS", 100)
    rows = np.random.default_rng(0).random((600, 2))
    with warnings.catch_warnings(action="error"):
        model = in_batches(e.KernelPCA(2, kernel=kernel), rows, size=200)
    suited = getattr(clone(model).fit(np.vstack([rows, change(rows)])), f"{name}_")
    with pytest.warns(UserWarning, match=f"{name} is unset.* call for {suited:.2g}"):
        model.partial_fit(change(rows))


def test_an_unset_gamma_is_not_fixed_by_the_first_few_rows():
    rows = np.random.default_rng(0).normal(size=(1500, 3))
    model = in_batches(e.KernelPCA(2), rows, size=15)
    assert model.gamma_ == pytest.approx(1 / np.mean(np.sum(rows**2, axis=1)), 0.04)


def test_badly_scaled_columns_in_batches():
    rows = np.random.default_rng(0).normal(size=(300, 4)) * [0.5, 5e6, 20, 0] + 0.1
    model, whole = in_batches(e.PCA(), rows, size=50), e.PCA().fit(rows)
    assert model.n_components_ == 3
    assert component_errors(model.transform(rows), whole.transform(rows)).max() < 1e-6
    wine, kinds = load_wine(return_X_y=True)
    expected = e.LDA().fit(wine, kinds).predict_proba(wine)
    np.testing.assert_allclose(
        in_batches(e.LDA(), wine, kinds, 20).predict_proba(wine), expected, atol=1e-8
    )


@pytest.mark.parametrize("model", [e.TwoDPCA(3), e.LDA(3), e.KernelLDA(3, kernel="rbf")], ids=repr)
def test_partial_fit_goes_on_from_fit(model):
    expected = clone(model).fit(IMAGES, NAMES).transform(IMAGES)
    model.fit(IMAGES[:70], NAMES[:70]).partial_fit(IMAGES[70:], NAMES[70:])
    np.testing.assert_allclose(model.transform(IMAGES), expected, atol=1e-7)


def test_partial_fit_never_forgets_in_silence(tmp_path):
    save(e.TwoDPCA(3).partial_fit(IMAGES), tmp_path / "model")
    for model in (load(tmp_path / "model"), e.PCA(3).fit(IMAGES[:10])):
        with pytest.raises(InputError, match="would forget"):
            model.partial_fit(IMAGES)


def test_too_few_people_so_far_is_said():
    model = e.LDA().partial_fit(IMAGES[:10], LABELS[:10])
    with pytest.raises(NotFittedError, match="at least two"):
        model.predict(IMAGES)


def test_a_bad_batch_changes_nothing():
    model = in_batches(e.LDA(), IMAGES, NAMES, 60)
    expected = model.predict_proba(IMAGES)
    for images, labels in [(IMAGES * 1e200, ["z"] * 120), (IMAGES[:, :3], NAMES), (IMAGES, LABELS)]:
        with pytest.raises(InputError):
            model.partial_fit(images, labels)
    with pytest.raises(InputError, match="not among"):
        model.partial_fit(IMAGES, NAMES, classes=["a", "b"])
    np.testing.assert_array_equal(model.predict_proba(IMAGES), expected)
    assert len(model.partial_fit(IMAGES, NAMES).classes_) == 12


@pytest.mark.parametrize(
    "settings", [{"kernel": "sigmoid"}, {"kernel": "rbf", "solver": "exact"}, {"solver": "gram"}]
)
def test_routes_without_sums_are_refused_from_the_first_batch(settings):
    with pytest.raises(InputError, match="partial_fit"):
        e.KernelPCA(**settings).partial_fit(IMAGES)
