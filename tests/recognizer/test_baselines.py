from functools import cache

import numpy as np
import pytest
from face_stack import complete_people, face_stack
from scipy.spatial.distance import cdist

from subface import Recognizer
from subface.api.gallery import Gallery
from subface.errors import InputError, NotEnoughDataError
from subface.methods.classical import method as baselines
from subface.methods.classical.method import NearestNeighbour
from subface.methods.classical.recipes import BASELINES
from subface.methods.table import parse_method

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
PEOPLE = list(complete_people())


@cache
def faces(name):
    return [Recognizer().detect(path, cropped=True)[0] for path in complete_people()[name]]


def build(path, method, names, photos=4):
    gallery = Gallery.create(path, method=method)
    for name in names:
        gallery.enroll_faces(name, faces(name)[:photos])
    return gallery


def answers(gallery, names, **options):
    return gallery.identify_faces([face for name in names for face in faces(name)[6:]], **options)


@pytest.mark.parametrize(
    "method",
    [
        pytest.param(name, marks=pytest.mark.slow if name == "ebgm" else ())
        for name in [*BASELINES, "2dpca:distance=columns"]
    ],
)
def test_people_come_and_go_and_strangers_stay_unknown(method, tmp_path):
    known, (guest, *strangers) = PEOPLE[:7], PEOPLE[7:]
    method += {"k2dpca": ":size=16x20", "k2dlda": ":size=16x20", "ebgm": ":size=32x40"}.get(
        method, ""
    )
    with build(tmp_path / "a.db", method, known) as gallery:
        before = answers(gallery, known)
        truth = np.repeat(known, 4)
        assert np.mean([result.candidates[0].name for result in before] == truth) >= 0.75
        assert {result.name for result in before} > {None}
        lenient = answers(gallery, known, false_alarms=0.2)
        assert np.mean([result.name for result in lenient] == truth) >= 0.5
        assert sum(result.status == "known" for result in answers(gallery, strangers)) <= 1
        assert "7 enrolled people" in gallery.info().threshold_basis

        gallery.enroll_faces(guest, faces(guest)[:4])
        assert gallery.identify_faces(faces(guest)[:1])[0].name == guest
        assert gallery.verify(guest, complete_people()[guest][0], cropped=True)
        assert not gallery.verify(known[0], complete_people()[guest][0], cropped=True)

        gallery.remove(guest)
        assert gallery.identify_faces(faces(guest)[:1])[0].status == "unknown"
        assert answers(gallery, known) == before
    with build(tmp_path / "b.db", method, known[::-1]) as gallery:
        assert answers(gallery, known) == before


@pytest.mark.parametrize(
    ("method", "people", "photos", "message"),
    [
        *[(method, 1, 3, "two people") for method in BASELINES],
        *[(method, 3, 1, "just one") for method in ("lda", "klda", "2dlda", "k2dlda")],
        ("pca:n_components=20", 3, 2, "too many"),
        ("ica", 2, 1, "two components"),
    ],
)
def test_too_little_is_stored_and_explained(method, people, photos, message, tmp_path):
    with build(tmp_path / "g.db", method, PEOPLE[:people], photos) as gallery:
        assert len(gallery.people()) == people
        with pytest.raises(NotEnoughDataError, match=message):
            answers(gallery, PEOPLE[:1])


def fitted(spec, chosen):
    images, labels = face_stack()
    method = parse_method(f"{spec}{',' if ':' in spec else ':'}size=23x28")
    templates = images.reshape(len(images), -1)
    return NearestNeighbour(method, templates[chosen], labels[chosen]), templates, labels


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_scores_follow_the_distance_to_each_persons_nearest_photo(distance):
    chosen = np.arange(130) % 10 < 3
    matcher, templates, _ = fitted(f"2dpca:distance={distance}", chosen)
    features = matcher.estimator.transform(face_stack()[0])
    nearest = cdist(features, features[chosen], distance).reshape(130, 13, 3).min(axis=2)
    if distance == "euclidean":
        nearest = nearest**2 / 2 / features[chosen].var(axis=0).sum()
    rows, scores = matcher.search(templates, 13)
    np.testing.assert_array_equal(rows - 1, nearest.argsort(axis=1))
    np.testing.assert_allclose(scores, 1 - np.sort(nearest), atol=1e-6)
    np.testing.assert_allclose(matcher.score(templates, 5), 1 - nearest[:, 4], atol=1e-6)


@pytest.mark.parametrize(
    "spec", ["2dpca:n_components=4", "k2dlda:n_components=4", "2d2dpca:n_components=6x4"]
)
def test_yangs_distance_sums_the_lengths_of_the_columns(spec):
    def distance(one, other):
        return sum(np.linalg.norm(one[:, j] - other[:, j]) for j in range(4))

    chosen = np.arange(130) % 10 < 2
    matcher, templates, _ = fitted(f"{spec},distance=columns", chosen)
    matrices = matcher.estimator.transform(face_stack()[0]).reshape(130, -1, 4)
    known = matrices[chosen]
    unit = np.mean([distance(matrix, known.mean(axis=0)) ** 2 for matrix in known])
    expected = 1 - np.array([[distance(a, b) for b in known] for a in matrices]) ** 2 / unit / 2
    rows, scores = matcher.search(templates, 13)
    best = expected.reshape(130, 13, 2).max(axis=2)
    np.testing.assert_array_equal(rows - 1, (-best).argsort(axis=1))
    np.testing.assert_allclose(scores, -np.sort(-best), atol=1e-6)
    paired = matcher.paired_scores(templates[:26], templates[chosen])
    np.testing.assert_allclose(paired, expected.diagonal(), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pca", "lda", "2dlda", "2dpca", "2dpca:distance=columns"])
@pytest.mark.parametrize("people", [2, 3, 8])
def test_strangers_are_named_about_as_rarely_as_asked(method, people):
    labels = face_stack()[1]
    named, rates = [], np.array([0.01, 0.1])
    for seed in range(20):
        known = np.isin(labels, np.random.default_rng(seed).permutation(13)[:people] + 1)
        matcher, templates, _ = fitted(method, known & (np.arange(130) % 10 < 3))
        scores = matcher.search(templates[~known], 1)[1]
        named.append([np.mean(scores > matcher.threshold(rate).value) for rate in rates])
    assert (np.mean(named, axis=0) <= 0.01 + 1.5 * rates).all()


def test_the_most_components_possible_can_still_be_calibrated():
    matcher, _, _ = fitted("lda:n_components=12", np.arange(130) % 10 < 3)
    assert "13 enrolled people" in matcher.threshold(0.01).basis
    assert matcher.threshold(0.01, one_person=True).value < matcher.threshold(0.01).value


@pytest.mark.parametrize(
    ("spec", "settings"),
    [
        ("pca:whiten=True,n_components=0.9", {"whiten": True, "n_components": 0.9}),
        ("k2dpca:whiten=false,gamma=none", {"whiten": False, "gamma": None}),
        ("lda:shrinkage=auto", {"shrinkage": "auto"}),
        ("2dlda:shrinkage=0.5", {"shrinkage": 0.5}),
        ("2d2dpca:n_components=12x3", {"n_components": (12, 3)}),
        ("2d2dpca:n_components=0.9", {"n_components": 0.9}),
    ],
)
def test_settings_reach_the_estimator_as_its_own_types(spec, settings):
    matcher, _, _ = fitted(spec, np.arange(130) % 10 < 3)
    assert settings.items() <= matcher.estimator.get_params().items()
    assert "13 enrolled people" in matcher.threshold(0.01).basis
    assert parse_method(matcher.method.spec).spec == matcher.method.spec


@pytest.mark.parametrize(
    "spec",
    [
        "pca:whiten=no",
        "pca:n_components=8x6",
        "2d2dpca:n_components=0x6",
        "lda:shrinkage=2",
        "pca:distance=columns",
        "ebgm:distance=columns",
    ],
)
def test_a_setting_that_cannot_be_meant_is_refused(spec):
    with pytest.raises(InputError, match=spec.partition(":")[2].partition("=")[0]):
        parse_method(spec)


def test_equal_scores_keep_their_order_in_a_search_of_several_blocks(monkeypatch):
    monkeypatch.setattr(baselines, "_MOST_PRODUCTS", 100)
    method, templates = parse_method("pca:size=2x2"), np.tile(np.eye(4)[:2], (20, 1))
    rows, _ = NearestNeighbour(method, templates, np.arange(40)).search(templates[:6], 40)
    assert rows.tolist() == [[*range(n, 40, 2), *range(1 - n, 40, 2)] for n in (0, 1)] * 3
