import numpy as np
import pytest

from subface import Recognizer
from subface.matching.vectors import quantise

PAIRS = Recognizer().pairs


def kind(rng, count, shared, spread=1.0, lost=0.0):
    """Templates of strangers whose mean cosine is `shared`, and that say so of themselves."""
    own, common = rng.normal(size=(count, PAIRS.size)), rng.choice([-1, 1], PAIRS.size)
    directions = quantise(np.sqrt(1 - shared) * own + np.sqrt(shared) * common)
    statistics = np.rint(127 * np.array([np.sqrt(shared), np.log(spread) / 2, lost]))
    return np.hstack([directions, np.tile(statistics, (count, 1))]).astype(np.int8)


def naive_score(first, second):
    (x, a, s), (y, b, t) = (
        (one[:-3] / np.linalg.norm(one[:-3]), one[-3] / 127, 2 * one[-2] / 127)
        for one in (first.astype(float), second.astype(float))
    )
    partial = x @ y if x @ y < 0 else max(x @ y - a * b, 0) / (1 - a * b)
    return np.sin(np.arctan(np.tan(np.arcsin(partial)) / np.exp(np.sqrt(s * t))))


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_the_formula(seed):
    rng = np.random.default_rng(seed)
    templates = np.vstack([kind(rng, 2, rng.uniform(0, 0.6), rng.uniform(1, 3)) for _ in range(3)])
    scores = PAIRS.scores(templates, templates)
    for row, column in zip(*np.triu_indices(6, 1), strict=True):
        expected = naive_score(templates[row], templates[column])
        assert scores[[row, column], [column, row]] == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-4)


@pytest.mark.parametrize("shared", [0, 0.2, 0.6])
def test_strangers_of_any_kind_score_about_zero_against_a_photo_and_against_a_mean(shared):
    templates = kind(np.random.default_rng(0), 105, shared)
    mean = PAIRS.centroid(templates[:5])[None]
    pooled = PAIRS.pooled(PAIRS.prepare(templates[:5]).mean(axis=0, keepdims=True))
    for enrolled in PAIRS.prepare(templates[:5]), PAIRS.prepare(mean), pooled:
        assert abs(PAIRS.between(PAIRS.prepare(templates[5:]), enrolled).mean()) < 0.04


def test_a_centroid_does_not_depend_on_the_order_of_its_faces():
    rng = np.random.default_rng(1)
    templates = np.vstack([kind(rng, 10, share, 1.5, share) for share in (0, 0.2, 0.5)])
    expected = PAIRS.centroid(templates)
    for _ in range(5):
        np.testing.assert_array_equal(PAIRS.centroid(rng.permutation(templates)), expected)


def test_an_empty_vector_matches_nothing():
    templates = np.vstack([np.zeros(PAIRS.size + 3), kind(np.random.default_rng(2), 1, 0.3)[0]])
    assert not PAIRS.scores(templates[:1], templates).any()


def test_caution_about_one_face_leaves_its_score_with_an_ordinary_one():
    rng = np.random.default_rng(3)
    ordinary, odd = kind(rng, 20, 0), kind(rng, 20, 0.7, spread=2)
    unmarked = odd * (np.arange(odd.shape[1]) < PAIRS.size)
    np.testing.assert_allclose(PAIRS.scores(odd, ordinary), PAIRS.scores(unmarked, ordinary))


def test_odd_faces_that_are_unlike_score_no_lower_than_their_cosine():
    """A score of -1 would be endless standard deviations, and lock a whole gallery."""
    first, second = kind(np.random.default_rng(4), 2, 0.6)
    second[: PAIRS.size] *= -1
    assert PAIRS.scores(first[None], second[None]) == pytest.approx(-0.6, abs=0.05)
