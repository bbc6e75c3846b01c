"""The grouping that `cluster` and `scan` share: its rules, its steadiness and its accuracy."""

import numpy as np
import pytest
from scenes import NAMES, portraits

from benchmarks import grouping as measures
from benchmarks.grouping import pairwise_f
from benchmarks.library_scale import synthetic_templates
from subface import Recognizer
from subface.library.grouping import neighbours
from subface.library.grouping.rules import Earlier, group_faces

METHODS = list(measures.LEAST_F)


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.fixture(scope="module")
def templates(recognizer):
    """Eight each of the six people, in order."""
    paths = [path for name in NAMES for path in portraits(name)[:8]]
    return np.vstack([one for one, _ in measures.embedded(recognizer, paths, cropped=True)])


def labels(recognizer, templates, photos=None, **options):
    found = np.empty(len(templates), int)
    photos = np.arange(len(templates)) if photos is None else photos
    for number, rows in enumerate(group_faces(recognizer.pairs, templates, photos, **options), 1):
        found[rows] = number
    return found


def test_the_pairwise_score():
    # Of three pairs found and two true ones, one is right.
    assert pairwise_f("aabb", [1, 1, 1, 2]) == pytest.approx((0.4, 1 / 3, 1 / 2))


def test_each_person_is_one_group_and_strangers_stay_apart(recognizer, templates):
    assert labels(recognizer, templates).tolist() == np.repeat(range(1, 7), 8).tolist()
    assert set(labels(recognizer, templates[:8])) == {1}
    for count in (1, 2, 6):
        assert len(set(labels(recognizer, templates[::8][:count]))) == count


@pytest.mark.parametrize("seed", range(5))
def test_faces_in_one_photo_are_never_one_person(recognizer, templates, seed):
    doubled = np.vstack([templates, templates])
    photos = np.random.default_rng(seed).integers(30, size=len(doubled))
    groups = group_faces(recognizer.pairs, doubled, photos)
    assert sorted(np.concatenate(groups)) == list(range(len(doubled)))
    assert all(len(set(photos[group])) == len(group) for group in groups)


def test_searching_by_cells_finds_the_people_that_all_pairs_do(recognizer, monkeypatch):
    people = np.unique(np.random.default_rng(0).zipf(1.2, 1500), return_inverse=True)[1]
    templates = synthetic_templates(recognizer, people)
    assert pairwise_f(people, labels(recognizer, templates))[0] == 1
    monkeypatch.setattr(neighbours, "ALL_PAIRS", 20_000)
    monkeypatch.setattr(neighbours, "_BLOCK", 100)
    assert pairwise_f(people, labels(recognizer, templates))[0] > 0.999


@pytest.mark.parametrize("seed", range(3))
def test_adding_faces_gives_the_groups_of_doing_all_at_once(recognizer, templates, seed):
    # The earlier faces come in bursts, which must not make their groups look too tight to join.
    early = np.random.default_rng(seed).random(len(templates)) < 0.4
    rows = np.r_[np.flatnonzero(early).repeat(5), np.flatnonzero(~early)]
    before = np.zeros(len(rows), int)
    before[: 5 * early.sum()] = labels(recognizer, templates[rows[: 5 * early.sum()]])
    after = labels(recognizer, templates[rows], earlier=Earlier(before, before == 0))
    assert pairwise_f(rows // 8, after)[0] == 1


def test_strictness_decides_a_doubtful_pair(recognizer, templates):
    blends = [(1 - share) * templates[8] + share * templates[0] for share in np.linspace(0, 1, 99)]
    scores = recognizer.similarity(templates[0], blends)[0]
    pair = np.array([templates[0], blends[np.argmax(scores > recognizer.threshold(1e-3))]])
    assert [labels(recognizer, pair, strictness=n).max() for n in (0, 2, 5)] == [1, 1, 2]


def test_an_earlier_group_is_never_split(recognizer, templates):
    before = np.r_[np.full(16, 7), np.zeros(32, int)]
    assert set(labels(recognizer, templates, earlier=Earlier(before, before == 0))[:16]) == {1}


@pytest.mark.parametrize("method", METHODS)
def test_copies_bursts_and_strangers_change_little(data, method):
    moved = measures.changes(Recognizer(method), data, measures.frontal(data, 18, 4))
    assert abs(np.array(list(moved.values()))).max() <= measures.MOST_CHANGE, moved


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kind", ["babies", "blurred"])
def test_strangers_of_one_kind_do_not_become_one_person(data, method, kind):
    assert measures.strangers_of_a_kind(Recognizer(method), data, kind).max() <= 4


@pytest.mark.parametrize("method", METHODS)
def test_fifteen_people_in_everyday_photos(data, method):
    recognizer, paths = Recognizer(method), measures.frontal(data, 15)
    found = measures.groups_of(recognizer, measures.embedded(recognizer, paths, face="central"))
    _, precision, recall = pairwise_f([path.parent for path in paths], found)
    assert precision >= measures.LEAST_PRECISION[method]
    assert recall > 0.35


@pytest.mark.parametrize("name", ["caltech", "orl"])
def test_people_from_one_camera(data, recognizer, name):
    paths = sorted((data / name).glob("*/*"))
    photos = measures.embedded(recognizer, paths, cropped=name == "orl", face="largest")
    score = pairwise_f([path.parent for path in paths], measures.groups_of(recognizer, photos))[0]
    assert score >= measures.LEAST_F[recognizer.spec][name]


def test_naming_the_groups_of_a_library_finds_each_person(data, tmp_path):
    folders = sorted((data / "cfp-test").glob("*/"))
    right, wrong = measures.named_by_groups(tmp_path / "g.db", folders, "sface")
    assert right >= 0.95
    assert wrong < 0.01
