from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from subface import Recognizer
from subface.matching.discriminant import Discriminant
from subface.matching.strangers import Strangers
from subface.matching.vectors import quantise
from subface.methods.gabor.model import load_model

PAIRS = Recognizer().pairs


def population(rng, people, photos, room=0.0):
    """Templates (people, photos, d) of ordinary faces, with a share of one `room`."""
    spread = np.sqrt(load_model().cohort.signs.variances)
    own, changing, shared = (
        rng.normal(size=(*shape, len(spread))) for shape in [(people, 1), (people, photos), (1, 1)]
    )
    return np.pad(quantise((own + changing + room * shared) * spread), ((0, 0), (0, 0), (0, 3)))


def fit(faces):
    rows = np.repeat(np.arange(len(faces)), faces.shape[1])
    flat = faces.reshape(len(rows), -1)
    centroids = np.array([PAIRS.centroid(own) for own in faces])
    enrolled = SimpleNamespace(centroids=centroids, sample=lambda n: (flat[:n], rows[:n]))
    return Discriminant(PAIRS, enrolled)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_scores_equal_those_from_an_explicit_inverse():
    faces = population(np.random.default_rng(0), 6, 4, room=0.5)
    enrolled, probes = unit(faces[:, :3].astype(float)), unit(faces[:, 3].astype(float))
    means = enrolled.mean(axis=1)
    within = (enrolled - means[:, None]).reshape(18, -1)
    between = unit(means)
    shared = between.mean(axis=0)
    scatter = 4 * within.T @ within + 0.8 * between.T @ between + 2 * 6 * np.outer(shared, shared)
    stored = np.array([PAIRS.centroid(own) for own in faces[:, :3]], float)
    expected = probes @ unit(np.linalg.solve(np.eye(len(shared)) + scatter, stored.T).T).T
    rows, scores = fit(faces[:, :3]).search(faces[:, 3], top=6)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, rows, axis=1), atol=1e-4)
    assert rows[:, 0].tolist() == list(range(6))


def test_cohort_statistics_lower_scores_and_leave_the_ranking():
    rng = np.random.default_rng(4)
    faces = population(rng, 8, 3, room=0.5)
    rows, plain = fit(faces[:, :2]).search(faces[:, 2], top=8)
    faces[..., -3:-1] = rng.integers(20, 60, (8, 3, 2))
    same_rows, cautious = fit(faces[:, :2]).search(faces[:, 2], top=8)
    np.testing.assert_array_equal(same_rows, rows)
    assert (cautious[:, 0] < plain[:, 0]).all()
    assert (np.diff(cautious, axis=1) <= 0).all()


def test_the_shortlist_of_a_large_gallery_misses_nobody():
    faces = population(np.random.default_rng(1), 700, 3)
    matcher, probes = fit(faces[:, :2]), faces[::100, 2]
    exact = np.column_stack([matcher.score(probes, row) for row in range(700)])
    rows, scores = matcher.search(probes, top=3)
    np.testing.assert_array_equal(rows, matcher.search(probes, top=700)[0][:, :3])
    np.testing.assert_array_equal(rows[:, 0], exact.argmax(axis=1))
    capped = np.minimum.accumulate(np.take_along_axis(exact, rows, axis=1), axis=1)
    np.testing.assert_allclose(scores, capped, atol=1e-5)


def test_a_few_people_from_one_room_draw_far_fewer_of_its_strangers(monkeypatch):
    rng = np.random.default_rng(5)
    room, others = population(rng, 403, 1, room=0.6), population(rng, 40, 1)

    def named():
        matcher = fit(np.concatenate([room[:3], others]))
        return (matcher.search(room[3:, 0], 1)[1] > matcher.threshold(0.01).value).mean()

    guarded = named()
    monkeypatch.setattr("subface.matching.discriminant._LUCK", np.inf)
    assert guarded < named() / 3


@pytest.mark.parametrize("room", [0, 0.4])
@pytest.mark.parametrize("people", [1, 3, 10, 100])
@pytest.mark.parametrize("false_alarms", [0.01, 0.1])
def test_strangers_pass_no_more_often_than_asked(people, room, false_alarms):
    faces = population(np.random.default_rng(people), people + 500, 4, room)
    matcher = fit(faces[:people, :3])
    passed = matcher.search(faces[:, 3], 1)[1][:, 0] > matcher.threshold(false_alarms).value
    assert passed[people:].mean() <= false_alarms
    assert passed[:people].all()


def test_one_person_under_two_names_does_not_lock_everybody_out():
    faces = population(np.random.default_rng(2), 3, 4)
    matcher = fit(faces[[0, 0, 1, 2], :3])
    threshold = matcher.threshold(0.01).value
    assert threshold == pytest.approx(fit(faces[:, :3]).threshold(0.01).value, abs=0.05)
    assert (matcher.search(faces[:, 3], 1)[1] > threshold).all()


@pytest.mark.parametrize("people", [1, 30, 200_000])
def test_the_threshold_is_students_quantile_for_the_best_of_many(people):
    expected = 0.1 + 0.05 * stats.t.isf(1 - 0.99 ** (1 / people), 32)
    assert Strangers(0.1, 0.05, 32).rarely_passed(0.01, people) == pytest.approx(expected, rel=0.01)


def test_the_pair_threshold_rises_for_every_possible_rate():
    values = [Recognizer().threshold(rate) for rate in (1 - 1e-12, 0.5, 0.01, 1e-7, 1e-30, 1e-299)]
    assert np.isfinite(values).all()
    assert (np.diff(values) > 0).all()
