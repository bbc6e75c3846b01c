"""An estimator gives the same result however it is named or wrapped."""

from functools import cache

import numpy as np
import pytest
from face_stack import face_stack
from sklearn import decomposition
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from subface import TwoDPCA, estimators, evaluate
from subface.errors import InputError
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


@pytest.mark.parametrize("name", BASELINES)
def test_an_estimator_gives_what_its_name_gives(name):
    data = face_stack(people=3)
    estimator = getattr(estimators, BASELINES[name].estimator)()
    for method in (estimator, make_pipeline(FunctionTransformer(), estimator)):
        assert measured(method, data) == pytest.approx(measured(name, data))
