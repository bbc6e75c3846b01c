from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from subface import Recognizer
from subface.faces.sampling import take_sample
from subface.matching.discriminant import Discriminant, _Sample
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
    counts = np.array([len(own) for own in faces])
    return Discriminant(
        PAIRS,
        SimpleNamespace(
            counts=counts,
            centroids=np.array([PAIRS.centroid(own) for own in faces]),
            sample=lambda limit: take_sample(counts, limit, lambda row, n: faces[row][:n]),
        ),
    )


def margins(matcher, probes, **rate):
    return matcher.search(probes, 1)[1][:, 0] - matcher.threshold(0.01, **rate).value


def akin(rng, person, cosine, count):
    """Faces that have about this cosine with the mean of a person's."""
    own = unit(unit(person.astype(float)).mean(axis=0))
    rest = unit(population(rng, count, 1)[:, 0].astype(float))
    return quantise(cosine * own + np.sqrt(1 - cosine**2) * rest)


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


@pytest.mark.slow
def test_the_shortlist_of_a_large_gallery_misses_nobody():
    faces = population(np.random.default_rng(1), 700, 3)
    matcher, probes = fit(faces[:, :2]), faces[::100, 2]
    exact = np.column_stack([matcher.score(probes, row) for row in range(700)])
    rows, scores = matcher.search(probes, top=3)
    np.testing.assert_array_equal(rows, matcher.search(probes, top=700)[0][:, :3])
    np.testing.assert_array_equal(rows[:, 0], exact.argmax(axis=1))
    capped = np.minimum.accumulate(np.take_along_axis(exact, rows, axis=1), axis=1)
    np.testing.assert_allclose(scores, capped, atol=1e-5)


def test_a_few_people_of_an_unknown_kind_draw_far_fewer_of_its_strangers(monkeypatch):
    rng = np.random.default_rng(5)
    room, others = population(rng, 403, 1, room=0.9), population(rng, 40, 1)

    def named():
        return (margins(fit(np.concatenate([room[:3], others])), room[3:, 0]) > 0).mean()

    guarded = named()
    monkeypatch.setattr(_Sample, "crowding", lambda _, people: np.zeros(len(people)))
    assert guarded < named() / 3


def test_a_score_that_names_a_poor_face_does_not_name_a_good_one(monkeypatch):
    monkeypatch.setattr(PAIRS, "priors", replace(PAIRS.priors, kin=0.3, room=0))
    rng = np.random.default_rng(6)
    faces = population(rng, 10, 3)
    matcher, good = fit(faces), akin(rng, faces[0], 0.2, 100)
    poor = good.copy()
    poor[:, -1] = 60
    assert (margins(matcher, good) > 0).mean() < 0.1
    assert (margins(matcher, poor) > 0).mean() > 0.9


def test_photos_that_are_alike_ask_more_than_photos_that_differ():
    rng = np.random.default_rng(7)
    (alike,) = population(rng, 1, 3)
    varied = akin(rng, alike, 0.4, 3)
    others = population(rng, 2, 3)
    kin = akin(rng, varied, 0.2, 100)
    among_others, alone = fit([varied, *others]), fit([varied])
    assert (
        margins(among_others, kin).mean()
        > margins(fit([alike, *others]), akin(rng, alike, 0.2, 100)).mean() + 0.03
    )
    # Alone, photos that differ may be spoiled ones, which spoiled strangers would match.
    assert (margins(alone, kin) > 0).mean() < (margins(among_others, kin) > 0).mean() - 0.3


def test_copies_of_a_photo_ask_no_more_than_the_photo():
    faces = population(np.random.default_rng(8), 1, 1)
    single, copies = (fit(np.repeat(faces, n, axis=1)).threshold(0.01).value for n in (1, 9))
    assert copies == pytest.approx(single, abs=1e-4)


def test_one_person_asks_less_than_a_crowd_and_still_refuses_their_room():
    rng = np.random.default_rng(9)
    faces = population(rng, 600, 1)
    matcher = fit(faces)
    alone = matcher.threshold(0.01, one_person=True).value
    assert fit(faces[:1]).threshold(0.01).value <= alone + 1e-3
    assert alone <= matcher.threshold(0.01).value


@pytest.mark.parametrize("people", [2, 4, 30])
@pytest.mark.parametrize("photos", [1, 3])
def test_a_misfiled_face_changes_no_score_and_no_threshold(people, photos):
    faces = population(np.random.default_rng(people), people, photos + 2)
    right, probes = list(faces[:, :photos]), faces[:, -1]
    wrong = [np.vstack([right[0], faces[1, -2]]), *right[1:]]
    rows = np.repeat(range(people), [len(own) for own in wrong])
    expected = np.where(np.arange(len(rows)) == photos, 1, -1)
    np.testing.assert_array_equal(PAIRS.misfiled(np.vstack(wrong), rows), expected)
    np.testing.assert_allclose(margins(fit(wrong), probes), margins(fit(right), probes), atol=1e-4)


def test_chance_likenesses_in_a_crowd_make_few_suspects_and_hide_no_mistake():
    rng = np.random.default_rng(11)
    faces, odd = population(rng, 300, 2), population(rng, 40, 1)

    def misfiled(own):
        rows = np.append(np.zeros(len(own), int), np.arange(1, 300))
        return PAIRS.misfiled(np.vstack([own, faces[1:, 0]]), rows)[: len(own)].tolist()

    # Each odd face is as unlike its person as it is unlike everybody else.
    assert sum(misfiled(np.vstack([one, faces[0]]))[0] >= 0 for one in odd) <= len(odd) / 10
    assert all(misfiled(np.vstack([one, faces[1, 1]])) == [-1, 1] for one in odd[:10])


def test_a_person_keeps_their_faces_if_every_one_looks_misfiled():
    faces = population(np.random.default_rng(10), 2, 4)
    templates = np.vstack([faces[:, 3], *faces[:, :3]])
    assert (PAIRS.misfiled(templates, np.repeat(range(3), [2, 3, 3])) == -1).all()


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
