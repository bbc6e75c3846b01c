"""What scikit-learn's users type, beside scikit-learn's own answers."""

import numpy as np
import pytest
from sklearn import datasets, decomposition
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from subspace import textbook
from subspace.textbook import error, faces

from subface import estimators as e
from subface.errors import InputError

DIGITS, NUMERALS = datasets.load_digits(return_X_y=True)
IRIS, SPECIES = datasets.load_iris(return_X_y=True)
IMAGES, LABELS = faces()


@pytest.mark.parametrize("count", [40, 400])
@pytest.mark.parametrize("settings", [{"n_components": 6, "whiten": True}, {"n_components": 0.8}])
def test_pca_gives_scikit_learns_numbers_and_signs(settings, count):
    train, test = DIGITS[:count], DIGITS[-50:]
    ours, theirs = (m(svd_solver="full", **settings).fit(train) for m in (e.PCA, decomposition.PCA))
    for name in (
        "n_components_",
        "n_samples_",
        "components_",
        "singular_values_",
        "noise_variance_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8)
    scores = theirs.transform(test)
    np.testing.assert_allclose(ours.transform(test), scores, atol=1e-7)
    np.testing.assert_allclose(
        ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7
    )
    if not ours.whiten:
        np.testing.assert_allclose(ours.score_samples(test), theirs.score_samples(test))
        np.testing.assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-8)
        np.testing.assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-8)


@pytest.mark.parametrize("method", [e.TwoDPCA, e.KernelPCA, e.KernelTwoDPCA])
@pytest.mark.parametrize("share", [0.5, 0.999])
def test_a_share_takes_the_fewest_axes_that_exceed_it(method, share):
    model = method(share, whiten=True)
    scores = model.fit_transform(IMAGES).reshape(-1, model.n_components_)
    assert (
        model.explained_variance_ratio_[:-1].sum() <= share < model.explained_variance_ratio_.sum()
    )
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), 1)


@pytest.mark.parametrize("priors", [None, [0.1, 0.2, 0.7]])
@pytest.mark.parametrize(
    "model", [e.LDA(1), e.LDA(solver="gram"), e.KernelLDA(kernel="linear")], ids=repr
)
def test_lda_without_a_ridge_classifies_as_scikit_learns(model, priors):
    rows, labels = IRIS[20:], np.array(list("abc"))[SPECIES[20:]]
    model.set_params(regularization=1e-8, priors=priors).fit(rows, labels)
    theirs = LinearDiscriminantAnalysis(priors=priors).fit(rows, labels)
    np.testing.assert_array_equal(model.predict(IRIS), theirs.predict(IRIS))
    # Versions of scikit-learn divide the scatter by n, or by n less the number of classes.
    np.testing.assert_allclose(model.predict_proba(IRIS), theirs.predict_proba(IRIS), atol=0.02)
    assert model.score(rows, labels) == theirs.score(rows, labels)


@pytest.mark.parametrize("solver", ["covariance", "gram"])
@pytest.mark.parametrize("people", [2, 6])
def test_shrinkage_is_scikit_learns(solver, people):
    rows, labels = IMAGES[: 5 * people].reshape(-1, 48), LABELS[: 5 * people]
    ours = e.LDA(shrinkage=0.3, solver=solver).fit(rows, labels)
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(rows, labels)
    np.testing.assert_allclose(
        ours.predict_proba(rows + 9), theirs.predict_proba(rows + 9), atol=1e-7
    )
    np.testing.assert_allclose(ours.means_, theirs.means_)
    decisions = np.squeeze(rows @ ours.coef_.T + ours.intercept_)
    np.testing.assert_allclose(decisions, ours.decision_function(rows), atol=1e-7)
    within = rows - np.stack([rows[labels == label].mean(axis=0) for label in labels])
    expected = oas(within, assume_centered=True)[1] * (len(rows) + 1) / (len(rows) - people + 1)
    assert ours.set_params(shrinkage="auto").fit(rows, labels).shrinkage_ == pytest.approx(expected)


def test_whitened_lda_transforms_as_scikit_learns():
    ours = e.LDA(regularization=1e-8, whiten=True).fit_transform(IRIS, SPECIES)
    assert error(ours, LinearDiscriminantAnalysis().fit_transform(IRIS, SPECIES)) < 0.02


def test_automatic_shrinkage_helps_where_samples_are_few():
    rng, labels = np.random.default_rng(0), np.arange(1020) % 2
    rows = rng.normal(size=(1020, 18))
    rows[:, 0] += 4 * labels
    plain, shrunk = (
        e.LDA(solver="lsqr", shrinkage=s).fit(rows[:20], labels[:20]).score(rows[20:], labels[20:])
        for s in (None, "auto")
    )
    assert shrunk > max(plain + 0.03, 0.9)


@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_kernel_lda_classifies_digits(shrinkage):
    model = e.KernelLDA(2, kernel="rbf", shrinkage=shrinkage).fit(DIGITS[:600:2], NUMERALS[:600:2])
    assert model.score(DIGITS[1:600:2], NUMERALS[1:600:2]) > 0.93


@pytest.mark.parametrize("priors", [[0.5, 0.5], [1.5, -0.5, 0], [np.nan] * 3])
def test_bad_priors_are_named_and_leave_no_fit(priors):
    model = e.LDA(priors=priors)
    with pytest.raises(InputError, match="priors"):
        model.fit(IRIS, SPECIES)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(IRIS)


@pytest.mark.parametrize("noisy_training", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("count", "gamma"), [(20, None), (120, None), (200, 1e-3)])
def test_preimages_denoise_as_well_as_scikit_learns_best(count, gamma, noisy_training):
    clean = DIGITS[:700] / 16
    noisy = clean + np.random.default_rng(0).normal(0, 0.25, clean.shape)
    train = (noisy if noisy_training else clean)[:600]

    def loss(model):
        rebuilt = model.fit(train).inverse_transform(model.transform(noisy[600:]))
        return np.mean((rebuilt - clean[600:]) ** 2)

    ours = e.KernelPCA(count, kernel="rbf", gamma=gamma)
    found = loss(ours)
    theirs = decomposition.KernelPCA(
        count, kernel="rbf", gamma=ours.gamma_, fit_inverse_transform=True
    )
    assert found < 1.05 * min(loss(theirs.set_params(alpha=a)) for a in (1, 0.1, 0.005))


@pytest.mark.parametrize("kernel", ["poly", "rbf", "sigmoid"])
def test_kernel_2dpca_denoises(kernel):
    images = faces(40, 5, 16, 24)[0]
    noisy = images[:20] + np.random.default_rng(0).normal(0, 25, images[:20].shape)
    model = e.KernelTwoDPCA(8, kernel=kernel, whiten=True).fit(images[20:])
    rebuilt = model.inverse_transform(model.transform(noisy))
    assert np.mean((rebuilt - images[:20]) ** 2) < 0.7 * 25**2


@pytest.mark.parametrize("solver", ["gram", "covariance", "blocked"])
def test_a_linear_kernel_rebuilds_as_pca_does(solver):
    models = e.KernelPCA(5, kernel="linear", solver=solver), e.PCA(5)
    np.testing.assert_allclose(*(m.inverse_transform(m.fit_transform(IMAGES)) for m in models))


def test_scores_that_no_image_has_give_finite_preimages():
    model = e.KernelPCA(5, kernel="rbf", fit_inverse_transform=True, alpha=0.1).fit(IMAGES)
    rebuilt = model.inverse_transform(np.random.default_rng(0).normal(size=(50, 5)) * 100)
    assert np.abs(rebuilt - 128).max() < 1000


def test_two_directional_pca_follows_zhang_and_zhou():
    model, test = e.TwoDirectionalPCA((2, 3)).fit(IMAGES), faces(seed=1)[0]
    mean = IMAGES.mean(axis=0)
    down = np.linalg.eigh(sum((x - mean) @ (x - mean).T for x in IMAGES))[1][:, :-3:-1]
    expected = down.T @ textbook.two_d_pca(IMAGES, test, 3)[1].reshape(30, 6, 3)
    assert error(model.transform(test), expected.reshape(30, 6)) < 1e-9
    with pytest.raises(InputError, match="height is 6"):
        e.TwoDirectionalPCA(7).fit(IMAGES)
    full = e.TwoDirectionalPCA((6, 8)).fit(IMAGES)
    np.testing.assert_allclose(full.inverse_transform(full.transform(test)), test)
