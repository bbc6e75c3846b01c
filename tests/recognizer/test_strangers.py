"""Strangers of every kind stay unknown: a quick part of `benchmarks.strangers`, and the cases."""

from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scenes import portraits, scene

from benchmarks import strangers
from benchmarks.recognisers import Subface
from benchmarks.trials import DEFAULT, SFACE, Trial
from subface import Gallery, NoFaceError, compare

both_methods = pytest.mark.parametrize("method", [DEFAULT, SFACE])


@cache
def adults(method, data):
    return strangers.white_adults(Subface(method), data, step=4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "kind"),
    [
        *((DEFAULT, kind) for kind in ("utk-test/babies", "very blurred")),
        *((SFACE, kind) for kind in ("utk-test/babies", "speckled")),
    ],
)
def test_strangers_of_one_kind_are_not_named(data, method, kind):
    trial = Trial(Subface(method), strangers.load_kind(data, kind, step=10))
    assert trial.found.sum() >= 50
    assert trial.pairs()[0] <= strangers.MOST_CALLED_THE_SAME
    assert strangers.named_beside(trial, adults(method, data), 10, draws=20) <= strangers.MOST_NAMED


@pytest.mark.slow
def test_a_sister_is_seldom_named_until_she_is_enrolled_herself(data):
    photos = {
        name: sorted((data / f"relatives/Williams/{name}_Williams").iterdir())
        for name in ("Serena", "Venus")
    }
    with Gallery.create(":memory:", SFACE) as gallery:
        gallery.enroll("Serena", photos["Serena"][:3], face="central")
        own, sister = (gallery.identify(each[3:], face="central") for each in photos.values())
        assert np.mean([face.name == "Serena" for face in own]) > 0.85
        assert np.mean([face.name == "Serena" for face in sister]) < 0.25
        gallery.enroll("Venus", photos["Venus"][:3], face="central")
        names = [face.name for face in gallery.identify(photos["Venus"][3:], face="central")]
    assert names.count("Venus") >= len(names) - 1
    assert "Serena" not in names


@pytest.mark.slow
def test_a_small_face_at_night_is_named(data):
    with Gallery.create(":memory:", SFACE) as gallery:
        for person in sorted(path for path in (data / "caltech").iterdir() if path.is_dir()):
            gallery.enroll(person.name, sorted(person.iterdir())[:3])
        assert [face.name for face in gallery.identify(data / "cases/night.jpg")] == ["man_01"]


@pytest.mark.slow
@both_methods
def test_a_person_enrolled_from_poor_photos_draws_no_strangers(data, method):
    with Gallery.create(":memory:", method) as gallery:
        gallery.enroll(data / "cases/poor-photos/people")
        found = gallery.identify(data / "cases/poor-photos/strangers")
    assert len(found) >= 52
    assert sum(face.name is not None for face in found) <= 1


@both_methods
def test_two_people_in_the_same_sunglasses_do_not_match(data, method):
    assert not compare(*sorted(data.glob("cases/sunglasses-*.jpg")), method=method)


@both_methods
def test_noise_is_no_face(data, method):
    with pytest.raises(NoFaceError):
        compare(*sorted(data.glob("cases/noise-*.png")), method=method, cropped=True)


def test_a_face_that_is_too_poor_is_said_to_be(run):
    good, other = (Image.open(portraits(name)[0]) for name in ("Ada", "Bob"))
    poor = other.resize((12, 14)).resize(other.size, Image.NEAREST).filter(ImageFilter.BLUR)
    good.save("good.png")
    poor.save("poor.png")
    with Gallery.create("people.db") as gallery:
        assert not gallery.enroll("Ada", good, cropped=True)[0].too_poor
        (face,) = gallery.identify(poor, cropped=True)
        assert (face.status, face.too_poor) == ("unknown", True)
        assert not gallery.identify(scene(portraits("Bob")[0]))[0].too_poor
        assert gallery.verify("Ada", poor, cropped=True).too_poor
    assert "too poor" in run("identify people.db poor.png --cropped").stdout
    assert "too poor" in run("compare good.png poor.png --cropped", 1).stderr
    assert "too poor" in run("enroll people.db poor.png --name Bob --cropped").stderr
