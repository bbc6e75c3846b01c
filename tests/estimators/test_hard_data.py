"""Data that is nothing like faces, against the exact answer: as a whole and for each component."""

from functools import cache

import numpy as np
import pytest
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from subspace.textbook import component_errors, error, faces

from subface import estimators as e
from subface.subspace.within import WithinGram, WithinScatter, surely_above

ROWS, NEW = 1200, 200


def with_rare_rows(rows, factor=30):
    rows[:4] *= factor
    return rows


KINDS = {
    "moons": lambda rng, n: datasets.make_moons(n, noise=0.05, random_state=0)[0],
    "circles": lambda rng, n: datasets.make_circles(n, noise=0.05, random_state=0)[0],
    "one column": lambda rng, n: rng.normal(size=(n, 1)),
    "clusters": lambda rng, n: datasets.make_blobs(n, 5, centers=12, random_state=0)[0],
    "far clusters": lambda rng, n: rng.normal(size=(n, 3)) + 1e3 * rng.integers(2, size=(n, 3)),
    "heavy tails": lambda rng, n: rng.standard_t(2, size=(n, 4)),
    "rare rows": lambda rng, n: with_rare_rows(rng.normal(size=(n, 8)) * 0.6 ** np.arange(8)),
    "wild values": lambda rng, n: with_rare_rows(rng.normal(size=(n, 2)) * [9, 5], 1e9),
    "badly scaled": lambda rng, n: rng.normal(size=(n, 4)) * [5e3, 20, 0.5, 0.01],
    "offset": lambda rng, n: rng.normal(size=(n, 3)) * [3, 2, 1] + 300,
    "few values": lambda rng, n: rng.integers(3, size=(n, 3)) * [3.0, 2.0, 1.0],
}
SETTINGS = {
    "rbf": {"n_components": 25, "kernel": "rbf"},
    "wide rbf": {"n_components": 10, "kernel": "rbf", "gamma": 0.01},
    "degree 3": {"n_components": 8, "degree": 3, "coef0": 1.0},
}


@cache
def rows_of(kind):
    return np.split(KINDS[kind](np.random.default_rng(13), ROWS + NEW), [ROWS])


def exact_kernel_pca(model, train, new):
    """The eigenvalues, one more than asked for, and the scores of both sets."""

    def kernel(rows):
        if model.kernel == "rbf":
            return np.exp(-model.gamma_ * cdist(rows, train, "sqeuclidean"))
        return (model.gamma_ * rows @ train.T + model.coef0) ** model.degree

    gram, cross = kernel(train), kernel(new)
    means = gram.mean(axis=0)
    gram, cross = (k - means - k.mean(axis=1)[:, None] + means.mean() for k in (gram, cross))
    shift = 1e-4 * np.trace(gram)  # ARPACK's tolerance is relative, and some eigenvalues are 0
    gram[np.diag_indices_from(gram)] += shift
    values, vectors = eigsh(gram, model.n_components + 1, which="LA", v0=np.cos(np.arange(ROWS)))
    values, vectors = np.maximum(values[::-1] - shift, 1e-300), vectors[:, :0:-1]
    return values, vectors * values[:-1] ** 0.5, cross @ vectors / values[:-1] ** 0.5


@pytest.mark.parametrize(
    "setting", [pytest.param(name, marks=[pytest.mark.slow] * (name != "rbf")) for name in SETTINGS]
)
@pytest.mark.parametrize("kind", KINDS)
def test_approximate_kernel_pca_is_within_tol_and_knows_its_error(kind, setting):
    train, new = rows_of(kind)
    models = [e.KernelPCA(**SETTINGS[setting], solver=s).fit(train) for s in ("landmarks", "gram")]
    values, own, others = exact_kernel_pca(models[0], train, new)
    drops = -np.diff(values)
    # The exact answer itself is uncertain for eigenvalues that are tiny or all but equal.
    sure = (values[:-1] > 1e-8 * values[0]) & (
        np.minimum(drops, np.r_[np.inf, drops[:-1]]) > 1e-3 * values[:-1]
    )
    for model in models:
        np.testing.assert_allclose(model.eigenvalues_, values[:-1], 0.02, 1e-8 * values[0])
        found = model.transform(train)[:, sure]
        assert error(found, own[:, sure]) < min(0.01, 3 * model.approximation_error_ + 1e-5)
        assert component_errors(found, own[:, sure]).max() < 0.05
        assert error(model.transform(new)[:, sure], others[:, sure]) < 0.02
        assert component_errors(model.transform(new)[:, sure], others[:, sure]).max() < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_rare_rows_are_seen_when_they_are_components_of_their_own(seed):
    rng = np.random.default_rng(seed)
    train = rng.normal(size=(ROWS, 3)) * [1, 0.6, 0.3]
    train[:4] += 30 * rng.normal(size=(4, 3))
    model = e.KernelPCA(14, kernel="rbf", gamma=0.05, solver="landmarks").fit(train)
    values = exact_kernel_pca(model, train, train[:1])[0][:-1]
    assert np.count_nonzero(np.abs(values - 1) < 0.01) >= 2
    np.testing.assert_allclose(model.eigenvalues_, values, 0.01)


@pytest.mark.parametrize("kind", ["moons", "clusters", "heavy tails", "rare rows", "offset"])
def test_approximate_kernel_lda_is_within_tol(kind):
    train, new = rows_of(kind)
    labels = np.digitize(train[:, 0], np.quantile(train[:, 0], [0.2, 0.6]))
    labels[:4] = 3
    exact, model = (
        e.KernelLDA(kernel="rbf", solver=s).fit(train, labels) for s in ("gram", "landmarks")
    )
    assert error(model.transform(train), exact.transform(train)) < 0.01
    assert component_errors(model.transform(new), exact.transform(new)).max() < 0.05


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("solver", "count", "width"),
    [("auto", 500, 4), ("exact", 500, 4), ("gram", 30, 60), ("lanczos", 1100, 60)],
)
def test_pca_finds_small_axes_beside_huge_ones(solver, count, width, turned):
    rng = np.random.default_rng(0)
    rows = np.pad(rng.normal(size=(count, 4)) * [5e6, 20, 0.5, 0.01] + 7, [(0, 0), (0, width - 4)])
    rows = rows @ np.linalg.qr(rng.normal(size=(width, width)))[0] if turned else rows
    left, singular, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    model = e.PCA(solver=solver).fit(rows)
    np.testing.assert_allclose(model.singular_values_, singular[:4], 1e-6)
    assert component_errors(model.transform(rows), left[:, :4] * singular[:4]).max() < 1e-5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(200, 12), (12, 200)])
def test_rounding_is_not_taken_for_small_axes(shape, dtype):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + 50
    assert e.PCA().fit(rows.astype(dtype)).n_components_ == 3


def test_lda_is_as_good_as_scikit_learns_on_wine():
    rows, labels = datasets.load_wine(return_X_y=True)
    model = make_pipeline(e.LDA(), KNeighborsClassifier(5))
    assert cross_val_score(model, rows, labels).mean() > 0.96


@pytest.mark.parametrize(
    "model",
    [e.LDA(), e.LDA(solver="gram"), e.LDA(shrinkage="auto"), e.KernelLDA(kernel="linear")],
    ids=repr,
)
def test_lda_on_a_table_does_not_depend_on_the_units_of_its_columns(model):
    rows, labels = datasets.load_wine(return_X_y=True)
    rows = np.column_stack([rows, np.full(len(rows), 0.1)])
    standard = (rows - rows.mean(axis=0)) / np.r_[rows.std(axis=0)[:-1], 1]
    expected = e.LDA(shrinkage=model.shrinkage).fit_transform(standard, labels)
    for units in (1, 10.0 ** np.random.default_rng(0).integers(-6, 7, 14)):
        assert error(model.fit(rows * units, labels).transform(rows * units), expected) < 1e-7


@pytest.mark.parametrize("count", [4, 30])
def test_flattened_images_keep_one_unit(count):
    images, labels = faces(count // 2, 2, 20, 20)
    flat = images.reshape(count, -1)
    np.testing.assert_allclose(
        e.LDA().fit_transform(flat, labels), e.LDA().fit_transform(images, labels)
    )


@pytest.mark.parametrize(
    "model",
    [
        e.PCA(4),
        e.TwoDPCA(4),
        e.TwoDirectionalPCA(3),
        e.KernelPCA(6, kernel="rbf"),
        e.KernelTwoDPCA(4),
        e.KernelTwoDPCA(6, kernel="rbf"),
        e.KernelTwoDPCA(4, degree=3),
        e.KernelTwoDPCA(3, kernel="sigmoid"),
        e.LDA(),
        e.TwoDLDA(4),
        e.KernelLDA(),
        e.KernelTwoDLDA(3, kernel="rbf", n_landmarks=64),
    ],
    ids=repr,
)
def test_the_order_of_the_images_changes_nothing(model):
    images, labels = faces(30, 6, 16, 12)
    expected = clone(model).fit(images, labels).transform(images)
    order = np.random.default_rng(0).permutation(len(images))
    found = model.fit(images[order], labels[order]).transform(images)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_symmetric_data_has_settled_signs():
    rows = datasets.make_moons(200, shuffle=False)[0]
    model = e.KernelPCA(4, kernel="rbf")
    expected = model.fit(rows).transform(rows)
    for seed in range(5):
        model.fit(np.random.default_rng(seed).permutation(rows))
        np.testing.assert_allclose(model.transform(rows), expected, atol=1e-7)


@pytest.mark.parametrize("solver", ["covariance", "gram"])
@pytest.mark.parametrize("distance", [1e3, 1e5])
@pytest.mark.parametrize("direction", [[1, 0, 0], [1, 1, 1]])
def test_one_far_class_does_not_blur_the_others(direction, distance, solver):
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    # Only the first column, less the noise that it shares with the second, parts the near classes.
    rows = rng.normal(size=(400, 3)) @ [[0.6, 0, 0], [2, 2, 0], [0, 0, 2]]
    rows += np.array([[0, 0, 0], [3, 0, 0], [6, 0, 0], np.multiply(direction, distance)])[labels]
    assert e.LDA(solver=solver).fit(rows[:200], labels[:200]).score(rows[200:], labels[200:]) > 0.95


@pytest.mark.parametrize("solver", ["covariance", "gram"])
def test_lda_finds_the_small_difference_of_two_columns_that_move_together(solver):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    start, duration = rng.uniform(0, 1e4, 400), rng.normal(10 + 5 * labels)
    rows = np.column_stack([start, start + duration, rng.normal(0, 3e3, 400), 2 * start])
    assert e.LDA(solver=solver).fit(rows[:200], labels[:200]).score(rows[200:], labels[200:]) > 0.97


def spectra(count, seed=0):
    """Two kinds that differ by a small peak, on a baseline that varies a thousand times more."""
    rng, places, labels = np.random.default_rng(seed), np.linspace(0, 1, 120), np.arange(count) % 2
    baselines = 150 + rng.normal(0, 30, (count, 4)) @ np.cos(np.outer([0, 3, 6, 9], places))
    peaks = 0.03 * np.outer(labels, np.exp(-(((places - 0.4) / 0.02) ** 2)))
    return baselines + peaks + rng.normal(0, 0.008, (count, 120)), labels


@pytest.mark.parametrize("count", [80, 120, 122, 124, 300, 1200, 1202])
@pytest.mark.parametrize("shape", [(120,), (4, 30)])
def test_lda_finds_a_small_peak_from_any_number_of_spectra(count, shape):
    (train, labels), (test, truth) = spectra(count), spectra(400, seed=1)
    theirs = LinearDiscriminantAnalysis().fit(train, labels).score(test, truth)
    ours = e.LDA().fit(train.reshape(-1, *shape), labels).score(test.reshape(-1, *shape), truth)
    assert ours > max(0.95, theirs - 0.01)


def test_lda_finds_the_peak_among_a_dozen_other_substances_from_few_spectra():
    rows, labels = spectra(460)
    bands = np.exp(-((np.linspace(0, 1, 120) - np.linspace(0, 1, 12)[:, None]) ** 2) / 0.01)
    rows += np.random.default_rng(1).gamma(2, 3, (460, 12)) @ bands
    rows[:, 47:49] += 0.05 * labels[:, None]
    theirs, ours = (
        model.fit(rows[:60], labels[:60]).score(rows[60:], labels[60:])
        for model in (LinearDiscriminantAnalysis(), e.LDA())
    )
    assert ours > max(0.9, theirs - 0.02)


@pytest.mark.parametrize(
    "model",
    [e.TwoDLDA(1), e.KernelLDA(), e.KernelLDA(kernel="cosine"), e.KernelTwoDLDA(1)],
    ids=repr,
)
def test_the_other_discriminants_find_the_peak_too(model):
    def images(seed):
        rows, labels = spectra(400, seed)
        order, height = np.argsort(labels), 2 if model._by_rows else 1
        return rows[order].reshape(-1, height, 120), labels[order][::height]

    assert make_pipeline(model, KNeighborsClassifier(5)).fit(*images(0)).score(*images(1)) > 0.95


@pytest.mark.parametrize("seed", range(12))
def test_the_cheap_bound_on_the_variances_within_people_is_a_bound(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(160, 90)) * rng.uniform(0.8, 1) ** np.arange(90)
    rows, labels = rows @ np.linalg.qr(rng.normal(size=(90, 90)))[0], rng.permutation(80) % 7
    images = rows.reshape(80, 2, 90)
    steps = images - np.stack([images[labels == label].mean(axis=0) for label in labels])
    scatter = np.einsum("npi,npj->ij", steps, steps)
    values = np.linalg.eigvalsh(scatter)[::-1][: rng.integers(2, 36)]
    for within in (WithinScatter(scatter), WithinGram(rows @ rows.T, labels)):
        assert not surely_above(within, np.full(len(values), 1.01 * values[-1]))
        assert surely_above(within, np.full(len(values), 0.01 * values[-1]))


@pytest.mark.parametrize("method", [e.KernelPCA, e.KernelTwoDPCA, e.KernelLDA, e.KernelTwoDLDA])
def test_the_default_kernel_tells_x_from_minus_x(method):
    rows, labels = datasets.load_iris(return_X_y=True)
    model = make_pipeline(StandardScaler(), method(), KNeighborsClassifier(5))
    assert cross_val_score(model, rows, labels).mean() > 0.92
    assert (model.fit(rows, labels)[1].coef0_, method().fit(rows, labels).coef0_) == (1, 0)
    assert method(gamma=0.1).fit(rows - 3, labels).coef0_ == 1
    assert method(coef0=0).fit(rows - 3, labels).coef0_ == 0


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_linear_kernel_rebuilds_many_skewed_rows_exactly(method):
    rows = np.random.default_rng(0).lognormal(0, 2, (10_000, 6))
    mean = rows.mean(axis=0)
    axes = np.linalg.svd(rows - mean, full_matrices=False)[2][:2]
    model = getattr(e.KernelPCA(2, kernel="linear"), method)(rows)
    rebuilt = model.inverse_transform(model.transform(rows))
    np.testing.assert_allclose(rebuilt, mean + (rows - mean) @ axes.T @ axes, atol=1e-8)
