"""The grouping that `cluster` and `scan` share: its rules, its steadiness and its accuracy."""

import numpy as np
import pytest
from scenes import NAMES, portraits

from benchmarks import grouping as measures
from benchmarks.grouping import pairwise_f
from benchmarks.library_scale import fill, synthetic_templates
from subface import Face, Gallery, Library, Recognizer, cluster
from subface.library.grouping import neighbours
from subface.library.grouping.rules import Earlier, group_faces
from subface.library.updating import update_groups

METHODS = list(measures.LEAST_F)


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer()


@pytest.fixture(scope="module")
def templates(recognizer):
    """Eight each of the six people, in order."""
    paths = [path for name in NAMES for path in portraits(name)[:8]]
    return np.vstack(measures.embedded(recognizer, paths, cropped=True))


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


def blend(recognizer, own, other, rate):
    """Another person's face, made just so like `own` that it passes the threshold for this rate."""
    blends = [(1 - share) * other + share * own for share in np.linspace(0, 1, 99)]
    return blends[np.argmax(recognizer.similarity(own, blends)[0] > recognizer.threshold(rate))]


def test_look_alikes_in_one_photo_are_two_people(recognizer, templates):
    pair = np.array([templates[0], blend(recognizer, templates[0], templates[8], 1e-4)])
    assert labels(recognizer, pair).tolist() == [1, 1]
    assert labels(recognizer, pair, np.zeros(2, int)).tolist() == [1, 2]


def test_twins_who_are_often_seen_together_are_two_people(recognizer, templates):
    twins = np.array([templates[0], blend(recognizer, templates[0], templates[8], 1e-8)])
    assert labels(recognizer, twins, np.zeros(2, int)).tolist() == [1, 1]
    assert labels(recognizer, np.tile(twins, (3, 1)), np.arange(6) // 2).tolist() == [1, 2] * 3


def test_a_collage_splits_nobody(recognizer, templates):
    photos = np.arange(len(templates))
    photos[::2] = 0  # four faces of each person
    assert pairwise_f(np.arange(len(templates)) // 8, labels(recognizer, templates, photos))[0] == 1


def test_a_poor_face_joins_a_group_but_founds_and_bridges_none(recognizer, templates, monkeypatch):
    like_first = blend(recognizer, templates[0], templates[16], 1e-4)
    between = (templates[:8].mean(axis=0) + templates[8:16].mean(axis=0)) / 2
    poor = np.array([like_first, templates[16], between])
    monkeypatch.setattr(
        type(recognizer.pairs), "reliability", lambda _, rows: (rows[:, None] != poor).any(2).all(1)
    )
    assert labels(recognizer, np.vstack([templates[:8], like_first])).max() == 1
    assert labels(recognizer, np.vstack([templates[0], like_first])).max() == 2
    stranger = blend(recognizer, templates[16], templates[24], 1e-4)
    poor = np.vstack([poor, stranger])
    assert labels(recognizer, np.vstack([templates[16], stranger])).max() == 2
    found = labels(recognizer, np.vstack([templates[:16], *[between] * 30]))
    assert pairwise_f(np.arange(16) // 8, found[:16])[0] == 1


@pytest.mark.slow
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
    pair = np.array([templates[0], blend(recognizer, templates[0], templates[8], 1e-3)])
    assert [labels(recognizer, pair, strictness=n).max() for n in (0, 2, 5)] == [1, 1, 2]


def test_an_earlier_group_is_never_split(recognizer, templates):
    before = np.r_[np.full(16, 7), np.zeros(32, int)]
    assert set(labels(recognizer, templates, earlier=Earlier(before, before == 0))[:16]) == {1}


@pytest.fixture
def close_family(recognizer, monkeypatch):
    """The default method hardly sees a family's likeness, which a network does."""
    monkeypatch.setattr(type(recognizer.pairs), "kinship", 0.45)


@pytest.mark.usefixtures("close_family")
def test_a_face_that_fits_its_group_better_than_a_person_gets_no_name(recognizer, tmp_path):
    ada, other = np.split(synthetic_templates(recognizer, np.arange(60) // 30).astype(float), 2)
    sister = np.array([blend(recognizer, ada[:5].mean(axis=0), one, 1e-4) for one in other[:10]])
    with Gallery.create(":memory:", recognizer) as gallery:
        crops = np.random.default_rng(0).integers(256, size=(5, 8, 8), dtype=np.uint8)
        gallery.enroll_faces("Ada", [Face((0, 0, 8, 8), crop, True) for crop in crops], ada[:5])
        assert {one.name for one in gallery.identify_templates(sister)} == {"Ada"}
        for number, template in enumerate([*ada[5:15], *sister]):
            fill(gallery, tmp_path, template[None], number)
        update_groups(gallery.store, settle=True)
        library = Library(gallery)
        assert {face.photo for face in library.faces(person="Ada")} == set(range(1, 11))
        assert [group.faces for group in library.groups()] == [10]


@pytest.mark.slow
def test_sisters_stay_apart_when_they_are_scanned_in_parts(data):
    recognizer, paths = Recognizer("sface"), sorted(data.glob("relatives/Williams/*/*"))
    photos = measures.embedded(recognizer, paths, face="central")
    for scans in range(1, 5):
        found = measures.groups_of(recognizer, photos, scans)
        assert pairwise_f([path.parent for path in paths], found)[1] > 0.9


@pytest.mark.slow
def test_naming_one_sister_leaves_the_other_unnamed(data):
    named, total = measures.relatives_named(sorted(data.glob("relatives/Williams/*/")), "sface")
    assert (named, total > 37) == (0, True)


@pytest.mark.slow
def test_copies_bursts_and_strangers_change_little(data, recognizer):
    moved = measures.changes(recognizer, data, measures.frontal(data, 18, 4))
    assert abs(np.array(list(moved.values()))).max() <= measures.MOST_CHANGE, moved


@pytest.mark.slow
def test_babies_do_not_become_one_person(data):
    grouped = measures.strangers_of_a_kind(Recognizer("sface"), data, "babies")
    assert grouped <= measures.MOST_GROUPED


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("case", "groups"), [("shaken", 100), ("collage", 1)])
def test_shaken_strangers_stay_apart_and_a_collage_is_one_man(data, method, case, groups):
    faces = cluster(data / "cases" / case, method=method).faces
    assert len({face.group or face.source for face in faces}) == groups


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_fifteen_people_in_everyday_photos(data, method):
    recognizer, paths = Recognizer(method), measures.frontal(data, 15)
    found = measures.groups_of(recognizer, measures.embedded(recognizer, paths, face="central"))
    _, precision, recall = pairwise_f([path.parent for path in paths], found)
    least_precision, least_recall = measures.EVERYDAY[method]
    assert precision >= least_precision
    assert recall >= least_recall


@pytest.mark.slow
def test_people_from_one_camera(data, recognizer):
    paths = sorted(data.glob("caltech/*/*"))
    found = measures.groups_of(recognizer, measures.embedded(recognizer, paths, face="largest"))
    score = pairwise_f([path.parent for path in paths], found)[0]
    assert score >= measures.LEAST_F[recognizer.spec]["caltech"]
