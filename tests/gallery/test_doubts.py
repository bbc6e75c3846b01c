"""A face under the wrong name, and a face that fits two people."""

import json
import shlex
import shutil

import pytest
from scenes import NAMES, portraits, scene

from subface import Gallery, Library, Suspect
from subface.cli.advice import on_batch
from subface.faces.decision import Decision
from subface.people.appearances import Judge

ADA, BOB, CY = ([scene(photo) for photo in portraits(name)] for name in NAMES[:3])


def test_a_misfiled_face_harms_nobody_and_is_listed_until_it_is_moved(gallery):
    probes = [ADA[4], BOB[4], CY[4]]
    before = gallery.identify(probes)
    assert gallery.suspects() == []
    (mistake,) = gallery.enroll("Ada", BOB[3])
    after = gallery.identify(probes)
    assert [face.name for face in after] == ["Ada", "Bob", "Cy"]
    assert after[0].threshold == pytest.approx(before[0].threshold, abs=1e-3)
    assert gallery.info().suspects == (Suspect(mistake.id, "Ada", "Bob"),)
    gallery.move(mistake.id, "Bob")
    assert gallery.suspects() == []


@pytest.mark.parametrize(("file", "name"), [("a.db", "-Bob O'Neil; $(x)"), ("-a.db", "Bob 2")])
def test_info_gives_the_command_that_moves_a_misfiled_face(run, path, file, name):
    path = shutil.copy(path, f"./{file}")
    with Gallery.open(path) as gallery:
        gallery.rename("Bob", name)
        (mistake,) = gallery.enroll("Ada", BOB[3])
    expected = [{"id": mistake.id, "name": "Ada", "looks_like": name}]
    assert json.loads(run(f"info {path} --json").stdout)["suspects"] == expected
    run(shlex.join(shlex.split(run(f"info {path}").stdout.split("theirs: subface")[1])))
    assert "Suspect" not in run(f"info {path}").stdout


def test_advice_on_narrow_misses_does_not_wait_for_the_suspects(gallery, monkeypatch):
    threshold = gallery.info().threshold
    monkeypatch.delattr("subface.api.gallery.find_suspects")
    assert "2 faces narrowly missed" in on_batch(gallery, [threshold, threshold, 0], named=0)
    assert not on_batch(gallery, [0, 0], named=0)


@pytest.fixture
def twins(gallery):
    """Ada's photos shared between her and Eve."""
    gallery.enroll("Ada", ADA[4])
    gallery.enroll("Eve", ADA[5:9])
    return gallery


def test_a_face_that_fits_two_people_gets_neither_name(twins):
    unsure, clear = twins.identify([ADA[3], BOB[3]])
    assert (unsure.status, unsure.name, len(unsure.candidates)) == ("unknown", None, 1)
    assert {unsure.candidates[0].name, unsure.rival} == {"Ada", "Eve"}
    assert unsure.score > unsure.threshold
    assert (clear.name, clear.rival) == ("Bob", None)
    for name, rival in ("Ada", "Eve"), ("Eve", "Ada"):
        result = twins.verify(name, ADA[3])
        assert (result.match, result.rival) == (False, rival)
    assert twins.identify(ADA[3], false_alarms=1e-6)[0].name is None
    twins.merge("Eve", "Ada")
    assert twins.identify(ADA[3])[0].name == "Ada"


def test_the_commands_say_who_else_fits(twins, run, path):
    ADA[3].save("ada.png")
    assert "unsure: " in run(f"identify {path} ada.png").stdout
    assert "fits Eve too" in run(f"verify {path} Ada ada.png", 1).stderr


def test_a_track_that_fits_two_people_gets_neither_name(twins):
    templates = twins.recognizer.embed(twins.recognizer.detect(ADA[3]) * 3)
    found = Judge(twins.store, Decision()).decide(templates, 0.01)
    assert (found.name, {found.candidates[0].name, found.rival}) == (None, {"Ada", "Eve"})


def test_the_library_names_such_a_face_only_once_the_rival_is_gone(twins, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    ADA[3].save(photos / "ada.png")
    library = Library(twins)
    library.scan(photos)
    assert not library.find("Ada")
    assert not library.find("Eve")
    twins.merge("Eve", "Ada")
    assert len(library.find("Ada")) == 1
