"""An estimator gives the same result however it is named or wrapped."""

from functools import cache

import numpy as np
import pytest
from face_stack import face_stack
from sklearn import decomposition
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from subface import TwoDPCA, estimators, evaluate
from subface.errors import InputError
from subface.evaluation.splits import random_split
from subface.methods.classical.recipes import BASELINES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def measured(method, data=None):
    (result,) = evaluate(data or face_stack(people=6), method, 2, splits=1)
    return [*result.cmc, *result.true_match_rates, result.equal_error_rate]


by_name = cache(measured)


class Holder(TransformerMixin, BaseEstimator):
    def __init__(self, inner):
        self.inner = inner

    def fit(self, X, y=None):
        self.kept_ = {"model": clone(self.inner).fit(X, y)}
        return self

    def transform(self, X):
        return self.kept_["model"].transform(X)


class Maker(Holder):
    """Shows nothing of its estimator until it is fitted."""

    def fit(self, X, y=None):
        self.kept_ = {"model": TwoDPCA(self.inner).fit(X)}
        return self


@pytest.mark.parametrize(
    "wrapped",
    [
        make_pipeline(FunctionTransformer(), TwoDPCA(2)),
        make_pipeline("passthrough", make_pipeline(TwoDPCA(2)), "passthrough"),
        make_pipeline(StandardScaler(with_std=False), TwoDPCA(2)),
        make_pipeline(StandardScaler(with_std=False), make_pipeline(TwoDPCA(2))),
        make_pipeline(FunctionTransformer(lambda X: X.reshape(-1, 28, 23)), TwoDPCA(2)),
        make_pipeline(FunctionTransformer(lambda X: X[:, ::-1, :]), TwoDPCA(2)),
        make_union(TwoDPCA(2)),
        GridSearchCV(TwoDPCA(), {"n_components": [2]}, scoring=lambda *_: 1, cv=2),
        GridSearchCV(
            Pipeline([("reduce", FunctionTransformer())]),
            {"reduce": [TwoDPCA(2)]},
            scoring=lambda *_: 1,
            cv=2,
        ),
        Holder(TwoDPCA(2)),
        Maker(2),
    ],
    ids=range(11),
)
def test_a_wrapped_2dpca_is_never_pca(wrapped):
    assert by_name("2dpca:n_components=2") != pytest.approx(by_name("pca:n_components=2"))
    assert measured(wrapped) == pytest.approx(by_name("2dpca:n_components=2"))


def test_a_function_of_flat_rows_still_gets_them():
    def unit(X):
        return X / np.linalg.norm(X, axis=1, keepdims=True)

    images, labels = face_stack(people=6)
    scaled = unit(images.reshape(60, -1).astype(float)).reshape(images.shape)
    reshape = FunctionTransformer(lambda X: X.reshape(-1, 28, 23))
    pipeline = make_pipeline(FunctionTransformer(unit), reshape, TwoDPCA(2))
    assert measured(pipeline) == pytest.approx(measured(TwoDPCA(2), (scaled, labels)))


@pytest.mark.parametrize(
    "impossible",
    [
        make_pipeline(decomposition.PCA(5), TwoDPCA(2)),
        make_union(decomposition.PCA(5), TwoDPCA(2)),
    ],
)
def test_flat_rows_are_refused_where_images_cannot_be_had(impossible):
    with pytest.raises(InputError, match=r"TwoDPCA would get flat rows.*reshape\(-1, 28, 23\)"):
        measured(impossible)


def curve(method):
    (result,) = evaluate(
        face_stack(people=6), method, 2, splits=2, best_dimension=True, open_set=False
    )
    assert (result.best_dimension is None) == (not result.accuracy_by_dimension)
    return result.accuracy_by_dimension


class Transposed(TwoDPCA):
    def transform(self, X):
        return super().transform(X).reshape(len(X), 28, -1).swapaxes(1, 2)

    def fit_transform(self, X, y=None):
        return self.fit(X).transform(X)


class Declaring(Holder):
    ordered_components_ = 4


@pytest.mark.parametrize(
    "unknown",
    [
        Holder(TwoDPCA(4)),
        Transposed(4),
        make_pipeline(TwoDPCA(4), StandardScaler()),
        make_union(TwoDPCA(2), TwoDPCA(2)),
        decomposition.FastICA(4),
        FunctionTransformer(),
        GridSearchCV(TwoDPCA(), {"n_components": [4]}, scoring=lambda *_: 1, cv=2),
    ],
    ids=range(7),
)
def test_features_of_unknown_layout_or_order_are_not_cut_into_a_curve(unknown):
    assert curve(unknown) == ()


@pytest.mark.parametrize(
    ("known", "name"),
    [
        (make_pipeline(StandardScaler(with_std=False), TwoDPCA(4)), "2dpca"),
        (Declaring(TwoDPCA(4)), "2dpca"),
        (decomposition.PCA(4, svd_solver="full"), "pca"),
    ],
)
def test_features_of_known_layout_give_the_curve_of_the_built_in_method(known, name):
    assert curve(known) == curve(f"{name}:n_components=4") != ()


@pytest.mark.parametrize(
    "robust",
    [
        "2dpca:loss=l21,n_components=2,distance=columns",
        make_pipeline(FunctionTransformer(), TwoDPCA(2, loss="l21")),
    ],
)
def test_components_that_are_not_nested_are_not_cut_into_a_curve(robust):
    assert curve(robust) == ()


def test_a_declared_layout_must_fit():
    with pytest.raises(InputError, match="ordered_components_ is 4"):
        curve(Declaring(decomposition.PCA(5)))


@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: make_pipeline(FunctionTransformer(), s)])
def test_what_a_search_chose_is_told_for_each_split(wrap):
    images, labels = face_stack(people=6)
    model = make_pipeline(TwoDPCA(), KNeighborsClassifier(1))
    search = GridSearchCV(model, {"twodpca__n_components": [1, 5]}, cv=2)
    (result,) = evaluate((images, labels), wrap(search), 2, splits=4)
    trainings = [random_split(labels - 1, 2, seed).training for seed in range(4)]
    counts = [search.fit(images[t], labels[t]).best_estimator_[0].n_components for t in trainings]
    assert result.chosen == tuple(f"twodpca__n_components={count}" for count in counts)
    assert evaluate((images, labels), wrap(model), 2, splits=1)[0].chosen == ()


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.slow if n == "ebgm" else ()) for n in BASELINES]
)
def test_an_estimator_gives_what_its_name_gives(name):
    data = face_stack(people=3)
    data = tuple(part[::3] for part in data) if name == "ebgm" else data
    expected = measured(name, data)
    estimator = getattr(estimators, BASELINES[name].estimator)()
    for method in (estimator, make_pipeline(FunctionTransformer(), estimator)):
        assert measured(method, data) == pytest.approx(expected)
