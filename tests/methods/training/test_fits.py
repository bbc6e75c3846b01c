"""The numerical parts of training against plain solutions."""

import numpy as np
import pytest
from scipy.linalg import sqrtm

from subface.faces.geometry import CROP_POSE
from subface.matching.whitening import Whitening
from subface.methods.training.calibration import _quantile_regression
from subface.methods.training.corpus import _held_out
from subface.methods.training.hardship import spoil
from subface.methods.training.whitening import differences, discriminant_axes


def test_the_axes_from_gram_matrices_are_those_from_explicit_scatters():
    rng = np.random.default_rng(0)
    groups = list((3 * rng.normal(size=(12, 1, 60)) + rng.normal(size=(12, 3, 60))).astype("f4"))
    simulated = rng.normal(size=(9, 60)).astype("f4")
    real = differences(groups)
    scatter = (real.T @ real + 0.4**2 * simulated.T @ simulated) / np.square(real).sum(1).mean()
    damping = np.linalg.inv(sqrtm(np.eye(60) + scatter))
    means = np.array([group.sum(axis=0) / np.sqrt(3) for group in groups])
    expected = np.linalg.svd(means @ damping)[2][:8] @ damping
    found = discriminant_axes(groups, simulated, 8, seed=0)
    np.testing.assert_allclose(found.T @ found, expected.T @ expected, atol=1e-3)


@pytest.mark.parametrize("rows", [1, 16, 37])
def test_a_whitening_in_bytes_is_the_projection(rows):
    rng = np.random.default_rng(rows)
    mean, axes, features = (rng.normal(size=s).astype("f4") for s in (50, (rows, 50), (4, 50)))
    expected = (features - mean) @ axes.T
    np.testing.assert_allclose(Whitening.of(mean, axes).apply(features), expected, atol=0.25)


@pytest.mark.parametrize("quantile", [0.5, 0.9])
def test_the_regression_finds_a_quantile_and_keeps_hinges_from_lowering_it(quantile):
    rng = np.random.default_rng(0)
    terms = np.column_stack([np.ones(4000), rng.normal(size=4000), rng.random(4000)])
    goal = 0.3 * terms[:, 1] - 0.1 * terms[:, 2] + 0.2 * rng.normal(size=4000)
    found = _quantile_regression(terms, goal, np.ones(4000), quantile, free=2)
    assert np.mean(goal < terms @ found) == pytest.approx(quantile, abs=0.03)
    assert found[1:] == pytest.approx([0.3, 0], abs=0.02)


def test_people_are_held_out_whole_and_of_every_kind():
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(200), rng.integers(1, 5, 200))
    kinds = people % 3
    held = _held_out(people, kinds, rng)
    assert not set(people[held]) & set(people[~held])
    assert all(0.2 < held[kinds == kind].mean() <= 0.25 for kind in range(3))


@pytest.mark.parametrize("shape", [(160, 160), (160, 160, 3)])
def test_spoiling_is_seeded_and_keeps_the_size(shape):
    crop = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for seed in range(60):
        first, second = (spoil(crop, CROP_POSE, np.random.default_rng(seed)) for _ in range(2))
        assert (first.shape, first.dtype) == (shape, np.uint8)
        assert np.array_equal(first, second)
        assert not np.array_equal(first, crop)
