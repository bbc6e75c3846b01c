import subprocess
import sys

import pytest

from subface.errors import InputError
from subface.methods.table import METHODS, parse_method


def test_each_method_parses_to_itself():
    names = [name for name in METHODS if name != "sface"]  # which tests/network covers
    assert [parse_method(name).spec for name in names] == names
    assert len(names) == 12


def test_settings_reach_the_estimator_and_have_one_spelling():
    method = parse_method(" K2DPCA: n_components=10, size=20x30,degree = 3,gamma=1e-4,")
    assert (method.estimator.degree, method.estimator.gamma, method.shape) == (3, 1e-4, (30, 20))
    assert method.spec == "k2dpca:degree=3,gamma=0.0001,n_components=10,size=20x30"
    assert parse_method(method.spec).spec == method.spec


def test_the_fingerprint_follows_the_template_alone():
    specs = ("pca", "lda:n_components=3", "pca:size=16x16", "ebgm")
    first, second, *others = (parse_method(spec).fingerprint for spec in specs)
    assert first == second
    assert len({first, *others}) == 3


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("eigen", "no method 'eigen'.*k2dlda"),
        ("", "no method"),
        ("pca:degree=2", "no setting 'degree'.*n_components"),
        ("pca:10", "Cannot read the setting"),
        ("pca:n_components=", "Cannot read the setting"),
        ("pca:n_components=2,n_components=3", "twice"),
        ("pca:n_components=0", "whole number"),
        ("pca:n_components=many", "whole number"),
        ("pca:size=32", "not a size"),
        ("pca:size=99999x2", "not a size"),
        ("pca:distance=city", "euclidean or cosine"),
        ("kpca:kernel=round", "kernel"),
        ("kpca:gamma=nan", "gamma"),
        ("ica:architecture=3", "1 or 2"),
        ("ebgm:stiffness=-1", "stiffness"),
        ("gabor-k2dpca:degree=2", "no setting but a model"),
    ],
)
def test_a_bad_method_is_refused_with_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        parse_method(spec)


def test_the_default_method_loads_neither_scipy_nor_scikit_learn():
    code = (
        "import sys; from subface.methods.table import *; parse_method(DEFAULT_METHOD);"
        "sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
