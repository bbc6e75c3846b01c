import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import NAMES, blank, portraits, scene

from benchmarks.library import pairwise_f
from subface import Recognizer
from subface.gallery import Gallery
from subface.library import grouping
from subface.library.clustering import cluster


def files(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*.*")}


@pytest.fixture
def photos(tmp_path):
    """Four of Ada, three of Bob, the two together, one of Cy and a wall."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, count in (("Ada", 4), ("Bob", 3), ("Cy", 1)):
        for number, path in enumerate(portraits(name)[:count]):
            scene(path).save(folder / f"{name}{number}.png")
    scene(portraits("Ada")[4], (portraits("Bob")[4], 0.9)).save(folder / "both.png")
    blank().save(folder / "wall.png")
    return folder


@pytest.fixture(scope="module")
def templates():
    """Eight each of the six people, in order."""
    paths = [path for name in NAMES for path in portraits(name)[:8]]
    return Recognizer().embed(Recognizer().detect(path, cropped=True)[0] for path in paths)


def test_groups_can_be_renamed_and_enrolled(run, photos):
    before = files(photos)
    result = run("cluster photos --copy-to people")
    assert [line.split()[:2] for line in result.stdout.splitlines()[1:]] == [
        ["group-1", "5"],
        ["group-2", "4"],
        ["group-3", "1"],
    ]
    assert files(photos) == before
    assert files("people")["group-1/Ada0.png"] == before["Ada0.png"]
    with Image.open("subface-groups/groups.png") as sheet:
        assert sheet.height > 3 * 96
    for number, name in enumerate(NAMES[:3], 1):
        Path(f"people/group-{number}").rename(f"people/{name}")
    with Gallery.create("people.db") as gallery:
        assert [one.status for one in gallery.enroll("people")] == ["enrolled"] * 10
        # Bob is the smaller face of the two, so the whole photo would have enrolled Ada as Bob.
        assert gallery.identify("people/Bob/both.jpg")[0].name == "Bob"
    assert "not empty" in run("cluster photos --copy-to people", 2).stderr


def test_json_and_csv_and_a_broken_photo(run, photos):
    (photos / "broken.jpg").write_bytes(b"")
    rows = [json.loads(line) for line in run("cluster photos --json", 2).stdout.splitlines()]
    assert [row["group"] for row in rows] == [1, 1, 1, 1, 2, 2, 2, 3, 1, 2, None, None]
    assert [row["status"] for row in rows[-3:]] == ["grouped", "error", "no_face"]
    text = run("cluster photos/Cy0.png photos/wall.png --csv").stdout
    assert [(row["group"], bool(row["x"])) for row in csv.DictReader(io.StringIO(text))] == [
        ("1", True),
        ("", False),
    ]


def test_a_second_run_does_not_read_the_first_ones_sheet(run, photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert run("cluster . --json").stdout == run("cluster . --json").stdout
    assert "holds photos" in run("cluster . --output .", 2).stderr


def test_nothing_to_group(tmp_path):
    result = cluster([blank()], output=tmp_path)
    assert ([one.status for one in result.faces], result.sheets) == (["no_face"], ())
    assert cluster(tmp_path).faces == ()


def test_strangers_stay_apart(templates):
    for count in (2, 3, 6):
        assert (
            len(grouping.group_faces(Recognizer().pairs, templates[::8][:count], np.arange(count)))
            == count
        )


def test_one_person_is_one_group(templates):
    assert len(grouping.group_faces(Recognizer().pairs, templates[:8], np.arange(8))) == 1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("most", [3000, 10])
def test_faces_in_one_photo_are_never_one_person(templates, monkeypatch, seed, most):
    monkeypatch.setattr(grouping, "MOST_AT_ONCE", most)
    photos = np.random.default_rng(seed).integers(20, size=len(templates))
    groups = grouping.group_faces(Recognizer().pairs, templates, photos)
    assert sorted(np.concatenate(groups)) == list(range(len(templates)))
    assert all(len(set(photos[group])) == len(group) for group in groups)


@pytest.mark.parametrize("most", [3000, 20, 6])
def test_working_in_parts_finds_the_same_people(templates, monkeypatch, most):
    monkeypatch.setattr(grouping, "MOST_AT_ONCE", most)
    monkeypatch.setattr(grouping, "_BLOCK", 17)
    groups = grouping.group_faces(Recognizer().pairs, templates, np.arange(len(templates)))
    assert [group.tolist() for group in groups] == np.arange(48).reshape(6, 8).tolist()


def test_the_pairwise_score():
    # Of three pairs found and two true ones, one is right.
    assert pairwise_f("aabb", [1, 1, 1, 2]) == pytest.approx((0.4, 1 / 3, 1 / 2))


@pytest.mark.parametrize(("name", "least"), [("caltech", 0.98), ("orl", 0.95)])
def test_real_sets(data, name, least):
    found = cluster(sorted((data / name).glob("*/*")), cropped=name == "orl", face="largest").faces
    groups = [one.group or -number for number, one in enumerate(found)]
    assert pairwise_f([Path(one.source).parent for one in found], groups)[0] >= least
