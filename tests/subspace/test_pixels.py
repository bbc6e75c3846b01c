import numpy as np
import pytest
from subspace import textbook
from subspace.textbook import error, faces

from subface.subspace import Kernel, Problem, scaled_gamma, solve
from subface.subspace.pixels import Pixels

LEVELS = faces(220, 1, 70, 30)[0].clip(0, 255).round().reshape(220, 1, -1)


def test_products_are_exact_at_the_extremes():
    rows = np.random.default_rng(0).choice([0, 1, 255], (50, 5000))
    rows[:2] = [[0], [255]]
    pixels = Pixels.of(rows.astype(float))
    np.testing.assert_array_equal(pixels.dot(pixels), rows @ rows.T)
    np.testing.assert_array_equal(pixels.squares, (rows**2).sum(axis=1))


@pytest.mark.parametrize("value", [256, -1, 0.5, 1e300])
def test_one_other_value_rules_the_shortcut_out(value):
    rows = LEVELS[:, 0].copy()
    assert Pixels.of(rows) is not None
    rows[100, 7] = value
    assert Pixels.of(rows) is None


@pytest.mark.parametrize("kind", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("unit", [1, 255])
@pytest.mark.parametrize("blemish", [0, 0.3])
def test_fits_on_levels_agree_with_the_paper(kind, unit, blemish):
    train = LEVELS / unit
    train[5, 0, -1] += blemish
    kernel = Kernel(kind, scaled_gamma(kind, train), coef0=1.0)
    fitted = solve(Problem(train, kernel, 4), "gram").projection
    for test in (train[:9], train[:9] * 0.9):
        assert (
            error(fitted.apply(test), textbook.kernel_two_d_pca(kernel, train, test, 4)[1]) < 1e-9
        )
