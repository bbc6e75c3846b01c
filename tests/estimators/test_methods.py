"""Each method against an oracle or the identities that define it."""

import numpy as np
import pytest
from scipy.stats import kurtosis
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from subspace import textbook
from subspace.textbook import error, faces

from subface import estimators as e
from subface.errors import InputError, NotEnoughDataError

TRAIN, LABELS = faces()
TEST = faces(seed=1)[0]
DISCRIMINANTS = [e.LDA, e.KernelLDA, e.TwoDLDA, e.KernelTwoDLDA]


def flat(images):
    return images.reshape(len(images), -1)


@pytest.mark.parametrize("shape", [(30, 6, 8), (300, 3, 4), (250, 20, 20)])
def test_pca_equals_scikit_learns(shape):
    images = faces(shape[0], 1, *shape[1:])[0]
    ours, theirs = e.PCA(5).fit(images), decomposition.PCA(5, svd_solver="full").fit(flat(images))
    assert error(ours.transform(images), theirs.transform(flat(images))) < 1e-8
    for name in ("explained_variance_", "explained_variance_ratio_", "mean_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_allclose(ours.eigenvalues_, ours.explained_variance_ * (shape[0] - 1))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "cosine"])
def test_kernel_pca_equals_scikit_learns(kernel):
    settings = {"kernel": kernel, "gamma": 1e-6, "degree": 3, "coef0": 0.1}
    ours = e.KernelPCA(4, **settings).fit(TRAIN)
    theirs = decomposition.KernelPCA(4, **settings).fit(flat(TRAIN))
    assert error(ours.transform(TEST), theirs.transform(flat(TEST))) < 1e-8
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_)


@pytest.mark.parametrize("shape", [(30, 6, 8), (4, 3, 40)])
def test_two_d_pca_follows_the_paper(shape):
    train, test = (faces(shape[0], 1, *shape[1:], seed)[0] for seed in (0, 1))
    values, scores = textbook.two_d_pca(train, test, 3)
    model = e.TwoDPCA(3).fit(train)
    assert error(model.transform(test), scores) < 1e-9
    np.testing.assert_allclose(model.eigenvalues_, values)


def test_a_linear_kernel_gives_two_d_pca_once_the_mean_image_is_removed():
    linear, kernel = e.TwoDPCA(3).fit_transform(TRAIN), e.KernelTwoDPCA(3, kernel="linear")
    np.testing.assert_allclose(kernel.fit_transform(TRAIN - TRAIN.mean(axis=0)), linear)
    assert not np.allclose(kernel.fit_transform(TRAIN), linear)


@pytest.mark.parametrize("model", [e.PCA(30), e.TwoDPCA(8), e.ICA(30), e.ICA(architecture=1)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_all_components_rebuild_the_images(model):
    np.testing.assert_allclose(model.inverse_transform(model.fit_transform(TRAIN)), TRAIN)
    with pytest.raises(InputError, match="features per image"):
        model.inverse_transform(np.ones((2, 7)))


@pytest.mark.parametrize("kernel", ["poly", "rbf", "sigmoid", "cosine"])
def test_the_pixel_unit_does_not_matter(kernel):
    model = e.KernelTwoDPCA(3, kernel=kernel, coef0=0.5)
    expected = model.fit(TRAIN).transform(TEST)
    np.testing.assert_allclose(model.fit(TRAIN / 255).transform(TEST / 255), expected, atol=1e-9)


@pytest.mark.parametrize("model", [e.PCA(3), e.TwoDPCA(3), e.KernelTwoDPCA(3, kernel="rbf")])
def test_a_large_offset_costs_no_accuracy(model):
    expected = model.fit(TRAIN).transform(TEST)
    assert error(model.fit(TRAIN + 1e8).transform(TEST + 1e8), expected) < 1e-7


def test_float32_invents_no_rank():
    images = np.tile(TRAIN[:4], (5, 1, 1)).astype(np.float32)
    assert e.PCA().fit(images).n_components_ == e.KernelPCA().fit(images).n_components_ == 3


def test_an_identity_gram_matrix_gives_every_component_and_a_warning():
    with pytest.warns(UserWarning, match="gamma"):
        model = e.KernelTwoDPCA(5, kernel="rbf", gamma=1.0).fit(faces(10, 6, 6, 30)[0])
    np.testing.assert_allclose(model.eigenvalues_, np.ones(5))


def test_a_fractional_degree_needs_a_positive_base():
    with pytest.raises(InputError, match="fractional"):
        e.KernelTwoDPCA(degree=1.5).fit(TRAIN - 128)
    with pytest.raises(InputError, match="fractional"):
        e.KernelTwoDPCA(degree=1.5).fit(TRAIN).transform(-TEST)


def test_an_indefinite_kernel_keeps_only_positive_eigenvalues():
    model = e.KernelPCA(30, kernel="sigmoid").fit(TRAIN)
    assert model.eigenvalues_.min() == 0
    assert np.isfinite(model.transform(TEST)).all()


def test_default_component_counts():
    images, labels = faces(60, 2, 5, 14)
    models = [e.PCA, e.KernelPCA, e.TwoDPCA, e.KernelTwoDPCA, *DISCRIMINANTS]
    counts = [model().fit(images, labels).n_components_ for model in models]
    assert counts == [50, 50, 10, 10, 59, 59, 10, 10]


@pytest.mark.parametrize("method", [e.PCA, e.KernelPCA, e.TwoDPCA, e.KernelTwoDPCA, *DISCRIMINANTS])
def test_components_are_nested(method):
    many, few = (method(count).fit(TRAIN, LABELS).transform(TEST) for count in (5, 2))
    np.testing.assert_allclose(many.reshape(-1, 5)[:, :2], few.reshape(-1, 2), atol=1e-8)


@pytest.mark.parametrize("pair", [(e.LDA, e.KernelLDA), (e.TwoDLDA, e.KernelTwoDLDA)])
def test_discriminants_follow_fisher_and_equal_their_linear_kernel(pair):
    labels = np.array(list("zyxwvu"))[np.r_[LABELS[:-2], 0, 0]]
    train, test = (x if pair[0] is e.TwoDLDA else flat(x)[:, None] for x in (TRAIN, TEST))
    values, scores = textbook.two_d_lda(train, labels, test, 4, 0.3)
    for model in (pair[0](4), pair[1](4, kernel="linear")):
        model.set_params(regularization=0.3).fit(TRAIN, labels)
        assert error(model.transform(TEST), scores) < 1e-8
        np.testing.assert_allclose(model.eigenvalues_, values)


def test_lda_tends_to_the_unregularised_one():
    images, labels = faces(5, 40, 2, 4)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(flat(images), labels).scalings_[:, :4]
    ours = e.LDA(regularization=1e-10).fit(images, labels).components_.T
    assert error(ours, theirs / np.linalg.norm(theirs, axis=0)) < 1e-6


@pytest.mark.parametrize("method", DISCRIMINANTS)
def test_duplicate_photos_work(method):
    model = method().fit(np.repeat(TRAIN[::5], 2, axis=0), np.repeat(np.arange(6), 2))
    known, probes = model.transform(TRAIN[::5]), model.transform(TRAIN)
    nearest = np.linalg.norm(probes[:, None] - known, axis=2).argmin(axis=1)
    assert np.mean(nearest == LABELS) > 0.8


@pytest.mark.parametrize("method", DISCRIMINANTS)
def test_discriminants_say_what_they_lack(method):
    with pytest.raises(NotEnoughDataError, match="at least two"):
        method().fit(TRAIN, np.zeros(30, int))
    with pytest.raises(NotEnoughDataError, match="second photo"):
        method().fit(TRAIN[::5], LABELS[::5])
    with pytest.raises(InputError, match="30 images and 29 labels"):
        method().fit(TRAIN, LABELS[1:])


def best_correlations(found, sources):
    return np.abs(np.corrcoef(found, sources)[: len(found), len(found) :]).max(axis=0)


def test_ica_architecture_one_recovers_independent_basis_images():
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(4, 1600))
    images = (rng.normal(size=(60, 4)) @ sources).reshape(60, 40, 40)
    model = e.ICA(4, architecture=1).fit(images)
    assert best_correlations(model.basis_, sources).min() > 0.99
    assert (
        kurtosis(model.basis_, axis=1).mean() > kurtosis(e.PCA(4).fit(images).components_.T).mean()
    )


def test_ica_architecture_two_recovers_independent_features():
    rng = np.random.default_rng(0)
    sources = rng.laplace(size=(4, 2000))
    features = e.ICA(4).fit_transform((sources.T @ rng.normal(size=(4, 30))).reshape(-1, 5, 6))
    assert best_correlations(features.T, sources).min() > 0.99
    np.testing.assert_allclose(features.T @ features / 2000, np.eye(4), atol=1e-9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("few_samples", [0, 500])
def test_ica_settles_on_small_sets_in_either_precision(few_samples, monkeypatch):
    monkeypatch.setattr("subface.estimators.ica._FEW_SAMPLES", few_samples)
    for seed in range(40):
        images = faces(3 + seed % 28, 1, seed=seed)[0]
        features = e.ICA().fit_transform(images)
        np.testing.assert_allclose(
            np.cov(features.T, bias=True), np.eye(len(images) - 1), atol=1e-8
        )


@pytest.mark.parametrize("method", [e.PCA, e.TwoDPCA, e.LDA, e.TwoDLDA])
def test_linear_methods_take_a_solver_and_keep_their_axes_in_pixel_space(method):
    expected = method(3).fit(TRAIN, LABELS).components_.T
    for solver in ("exact", "gram", "covariance"):
        assert error(method(3, solver=solver).fit(TRAIN, LABELS).components_.T, expected) < 1e-8
    for solver in ("landmarks", "blocked"):
        with pytest.raises(InputError, match="kernel"):
            method(3, solver=solver).fit(TRAIN, LABELS)


@pytest.mark.parametrize("solver", ["gram", "covariance"])
@pytest.mark.parametrize("method", DISCRIMINANTS)
def test_a_vanishing_ridge_still_gives_finite_scores(method, solver):
    images = np.repeat(TRAIN[::5, :3], 2, axis=0)
    model = method(regularization=1e-30, solver=solver).fit(images, np.arange(12) // 2)
    assert np.isfinite(model.transform(TEST[:, :3])).all()
