"""`sample_weight`, `loss="l21"` and `score_samples`, against repetition and naive oracles."""

import tracemalloc

import array_api_strict as xp
import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.datasets import make_circles
from sklearn.metrics import roc_auc_score
from subspace import textbook
from subspace.textbook import error, faces

from subface import estimators as e
from subface import load, save
from subface.errors import InputError
from subface.subspace import devices, streams
from subface.subspace.devices import to_host

IMAGES, OTHERS = faces(8, 5)[0], faces(seed=1)[0]
WEIGHTS = np.random.default_rng(0).integers(0, 4, 40)
KERNEL_ROUTES = [
    *({"kernel": "linear", "solver": s} for s in ("covariance", "gram", "lanczos", "blocked")),
    *({"solver": s, "coef0": 1.0, "tol": 0} for s in ("covariance", "quadratic")),
    *({"kernel": "rbf", "solver": s, "tol": 0} for s in ("gram", "blocked")),
    {"kernel": "cosine"},
    {"kernel": "rbf", "n_landmarks": 500, "tol": 1e-9},
]
ROUTES = [
    *(m(3, solver=s) for m in (e.PCA, e.TwoDPCA) for s in ("covariance", "gram", "lanczos")),
    *(m(3, **settings) for m in (e.KernelPCA, e.KernelTwoDPCA) for settings in KERNEL_ROUTES),
]
CLASSES = [e.PCA, e.TwoDPCA, e.KernelPCA, e.KernelTwoDPCA]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that the weights must follow the rows from block to block."""
    monkeypatch.setattr(devices.Device, "block_rows", lambda self, width, at_least=0: 100)


def assert_same_fit(found, expected, share=1e-6):
    for name in ("eigenvalues_", "explained_variance_", "explained_variance_ratio_"):
        np.testing.assert_allclose(to_host(getattr(found, name)), getattr(expected, name), share)
    for name in ("noise_variance_", "mean_", "gamma_"):
        np.testing.assert_allclose(
            to_host(getattr(found, name, 0)), getattr(expected, name, 0), share
        )
    for method in {"transform", "score_samples"} & set(dir(expected)):
        values = getattr(expected, method)(OTHERS)
        np.testing.assert_allclose(
            getattr(found, method)(OTHERS), values, atol=share * np.abs(values).max()
        )


@pytest.mark.parametrize("model", ROUTES, ids=repr)
def test_whole_weights_are_repetition_and_zero_is_removal(model):
    expected = clone(model).fit(IMAGES.repeat(WEIGHTS, axis=0))
    images = np.where(WEIGHTS[:, None, None], IMAGES, -1e300)
    assert_same_fit(model.fit(images, sample_weight=WEIGHTS), expected)
    on_device = xp.asarray(images, device=xp.Device("device1"))
    assert_same_fit(model.fit(on_device, sample_weight=xp.asarray(WEIGHTS)), expected)


@pytest.mark.parametrize("kernel", ["poly", "rbf", "cosine"])
@pytest.mark.parametrize("method", [e.KernelPCA, e.KernelTwoDPCA])
def test_copies_of_images_do_not_spoil_the_preimages(method, kernel):
    weighted = method(3, kernel=kernel).fit(IMAGES, sample_weight=WEIGHTS)
    repeated = clone(weighted).fit(IMAGES.repeat(WEIGHTS, axis=0))
    found, expected = (m.inverse_transform(m.transform(OTHERS)) for m in (repeated, weighted))
    np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("seed", range(6))
def test_l21_takes_whole_weights_as_repetition(seed):
    rng = np.random.default_rng(seed)
    images, weights = rng.gamma(2, 1, (20, 2, 4)) * [4, 2, 1, 1], rng.integers(0, 4, 20)
    found = e.TwoDPCA(2, loss="l21").fit(images, sample_weight=weights)
    expected = clone(found).fit(images.repeat(weights, axis=0))
    np.testing.assert_allclose(found.explained_variance_, expected.explained_variance_, 1e-6)


@pytest.mark.parametrize("method", CLASSES)
def test_fit_transform_scores_every_image(method):
    model = method(3, whiten=True)
    scores = model.fit_transform(IMAGES, sample_weight=WEIGHTS * np.logspace(-20, 0, 40))
    np.testing.assert_allclose(scores, model.transform(IMAGES), atol=1e-9)


@pytest.mark.parametrize("total", [1, 1e-40])
def test_weights_that_are_shares_give_numpys_covariance(total):
    shares, rows = np.random.default_rng(0).dirichlet(np.ones(40)), IMAGES[:, 0]
    model = e.PCA(8).fit(rows, sample_weight=total * shares)
    np.testing.assert_allclose(model.get_covariance(), np.cov(rows.T, aweights=shares))


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "quadratic"},
        {"kernel": "rbf", "solver": "gram"},
        {"kernel": "rbf", "solver": "landmarks"},
        {"degree": 3, "solver": "landmarks"},
    ],
    ids=str,
)
def test_approximate_routes_meet_tol_with_uneven_weights(settings):
    images = faces(70, 1, 16, 24)[0]
    weights = np.random.default_rng(0).lognormal(-60, 2, 70)
    model = e.KernelTwoDPCA(4, **settings).fit(images, sample_weight=weights)
    assert model.approximation_error_ > 0
    exact = clone(model).set_params(solver="exact").fit(images, sample_weight=weights)
    found, expected = (m.transform(images) * weights[:, None] ** 0.5 for m in (model, exact))
    assert error(found, expected) < min(model.tol, 4 * model.approximation_error_)


@pytest.mark.parametrize(
    "model",
    [e.PCA(3), e.TwoDPCA(3), e.KernelPCA(3, kernel="rbf"), e.KernelTwoDPCA(3, gamma=1e-5)],
    ids=repr,
)
def test_batches_take_weights(model, monkeypatch):
    monkeypatch.setattr(streams, "_HELD_ROWS", 200)  # so that sums are used
    weights = np.r_[np.ones(10), np.zeros(5), WEIGHTS[15:] * 0.01]
    expected = clone(model).fit(IMAGES, sample_weight=weights)
    model.partial_fit(IMAGES[:10])
    for part in np.split(np.arange(10, 40), 6):
        model.partial_fit(IMAGES[part], sample_weight=weights[part])
    assert_same_fit(model, expected)


@pytest.mark.parametrize(
    "model", [e.TwoDPCA(3), e.KernelPCA(3, kernel="rbf", gamma=1e-5)], ids=repr
)
def test_partial_fit_goes_on_from_a_weighted_fit(model):
    expected = clone(model).fit(IMAGES.repeat(WEIGHTS, axis=0))
    model.fit(IMAGES[:25], sample_weight=WEIGHTS[:25])
    assert_same_fit(model.partial_fit(IMAGES[25:], sample_weight=WEIGHTS[25:]), expected)


def test_batches_on_centres_take_weights(monkeypatch):
    monkeypatch.setattr(streams, "_HELD_ROWS", 50)
    model = e.KernelTwoDPCA(3, kernel="rbf", gamma=1e-5)
    expected = clone(model).fit(IMAGES, sample_weight=WEIGHTS * np.arange(40))
    for part in np.split(np.arange(40), 4):
        model.partial_fit(IMAGES[part], sample_weight=WEIGHTS[part] * part)
    assert model.solver_ == "landmarks"
    assert_same_fit(model, expected, model.tol)


@pytest.mark.parametrize("loss", ["l2", "l21"])
@pytest.mark.parametrize("method", CLASSES)
def test_a_dask_array_takes_weights(method, loss):
    da = pytest.importorskip("dask.array")
    model, images = method(1, loss=loss), da.from_array(IMAGES, chunks=(25, -1, -1))
    expected = clone(model).fit(IMAGES.repeat(WEIGHTS, axis=0))
    assert_same_fit(model.fit(images, sample_weight=WEIGHTS), expected)
    if hasattr(model, "score_samples"):
        found = model.score_samples(images).compute()
        np.testing.assert_allclose(found, model.score_samples(IMAGES))


def test_zero_weights_do_not_load_a_memory_map(tmp_path):
    np.save(tmp_path / "images.npy", np.tile(IMAGES, (100, 1, 10)))
    images = np.load(tmp_path / "images.npy", mmap_mode="r")
    # This comes first, since the first fit of a process reserves memory that it never touches.
    expected = e.TwoDPCA(2).fit(images[:40].repeat(WEIGHTS, axis=0))
    tracemalloc.start()
    model = e.TwoDPCA(2).fit(images, sample_weight=np.tile(WEIGHTS, 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 4
    np.testing.assert_allclose(model.eigenvalues_, 100 * expected.eigenvalues_)


@pytest.mark.parametrize(
    "weights", [-WEIGHTS, WEIGHTS[1:], WEIGHTS * np.nan, WEIGHTS * 1j, ["a"] * 40, WEIGHTS * 0]
)
def test_bad_weights_are_named(weights):
    with pytest.raises(InputError, match="sample_weight"):
        e.KernelTwoDPCA().fit(IMAGES, sample_weight=weights)


@pytest.mark.parametrize("model", ROUTES[6:], ids=repr)
def test_score_samples_is_hoffmanns_measure(model, tmp_path):
    train, test = (x if model._by_rows else x.reshape(len(x), 1, -1) for x in (IMAGES, OTHERS))
    save(model.fit(IMAGES), tmp_path / "model")
    expected = textbook.squared_distances(model.projection_.kernel, train, test, 3)
    np.testing.assert_allclose(load(tmp_path / "model").score_samples(OTHERS), -expected, 1e-5)
    assert model.score(OTHERS) == pytest.approx(-expected.mean(), 1e-5)


def test_score_samples_finds_points_off_a_ring():
    points, is_inner = make_circles(1600, factor=0.6, noise=0.04, random_state=0)
    model = e.KernelPCA(20, kernel="rbf", gamma=5, solver="landmarks")
    model.fit(points[:1200][is_inner[:1200] == 0])
    assert roc_auc_score(is_inner[1200:], -model.score_samples(points[1200:])) > 0.99


def test_l21_minimises_the_sum_of_distances():
    rng = np.random.default_rng(0)
    points = rng.standard_t(2, (200, 3)) * [5, 1, 1]

    def summed(line):
        steps, direction = points - line[:3], line[3:] / np.linalg.norm(line[3:])
        return np.linalg.norm(steps - np.outer(steps @ direction, direction), axis=1).sum()

    best = minimize(summed, [0, 0, 0, 1, 0, 0]).fun
    plain, robust = (e.PCA(1, loss=loss).fit(points) for loss in ("l2", "l21"))
    assert summed(np.r_[robust.mean_, robust.components_[0]]) == pytest.approx(best, 1e-4)
    assert summed(np.r_[plain.mean_, plain.components_[0]]) > 1.001 * best


@pytest.mark.parametrize("method", [e.PCA, e.TwoDPCA])
@pytest.mark.parametrize("solver", ["covariance", "gram", "lanczos"])
def test_outliers_do_not_steer_l21(method, solver):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(20, 2)))[0]
    rows = rng.normal(size=(160, 2)) * [4, 2] @ axes.T + rng.normal(7, 0.05, (160, 20))
    rows[::11] += rng.normal(0, 10, (15, 20))
    images = rows.reshape(40, 4, 20) if method is e.TwoDPCA else rows
    plain, robust = (method(2, loss=loss, solver=solver).fit(images) for loss in ("l2", "l21"))
    assert np.degrees(subspace_angles(plain.components_.T, axes).max()) > 45
    assert np.degrees(subspace_angles(robust.components_.T, axes).max()) < 2
    np.testing.assert_allclose(robust.explained_variance_, [16, 4], 0.35)
    np.testing.assert_allclose(robust.components_ @ robust.components_.T, np.eye(2), atol=1e-9)


@pytest.mark.parametrize("settings", KERNEL_ROUTES, ids=str)
def test_l21_on_every_route_agrees_with_naive_reweighting(settings):
    rows = IMAGES[:20].reshape(-1, 8).copy()
    rows[::12, :4] = 0
    model = e.KernelPCA(2, loss="l21", **settings).fit(rows)
    gram = textbook.kernel_values(model.projection_.kernel, rows, rows)
    found = np.sqrt(-model.score_samples(rows)).sum()
    assert found == pytest.approx(textbook.least_sum_of_distances(gram, 2), 1e-3)
    assert found < np.sqrt(-model.set_params(loss="l2").fit(rows).score_samples(rows)).sum()


@pytest.mark.parametrize("method", CLASSES)
def test_l21_with_all_the_axes_is_l2(method):
    few = IMAGES[:3, :2]
    expected = method().fit_transform(few)
    np.testing.assert_allclose(method(loss="l21").fit_transform(few), expected, atol=1e-9)


def test_what_l21_and_score_samples_cannot_do_is_said():
    assert not hasattr(e.PCA(loss="l21"), "partial_fit")
    with pytest.raises(InputError, match="loss"):
        e.PCA(loss="l1").fit(IMAGES)
    with pytest.raises(InputError, match="indefinite"):
        e.KernelPCA(kernel="sigmoid", loss="l21").fit(IMAGES)
    with pytest.raises(InputError, match="indefinite"):
        e.KernelPCA(kernel="sigmoid").fit(IMAGES).score_samples(IMAGES)


@pytest.mark.parametrize("heavy", [1e8, 1e11])
def test_one_heavy_sample_costs_the_landmarks_no_digits(heavy):
    table = np.random.default_rng(1).normal(size=(1200, 4)) * [1, 0.7, 0.4, 0.2]
    weights = np.r_[heavy, np.ones(1199)]
    found, exact = (
        e.KernelPCA(5, kernel="rbf", gamma=0.3, solver=solver).fit_transform(
            table, sample_weight=weights
        )
        for solver in ("landmarks", "exact")
    )
    assert error(found, exact) < 1e-2


def test_l21_on_landmarks_ends_as_low_as_the_exact_fit():
    for seed in range(3):
        table = np.random.default_rng(seed).standard_t(2, size=(1100, 3))
        fits = (e.KernelPCA(3, kernel="rbf", loss="l21", solver=s) for s in ("landmarks", "exact"))
        found, least = (np.sqrt(-fit.fit(table).score_samples(table)).sum() for fit in fits)
        assert found < 1.0002 * least
