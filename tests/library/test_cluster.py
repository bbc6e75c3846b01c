import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from scenes import NAMES, blank, portraits, scene

import subface
from subface import Gallery, cluster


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


def test_strictness(run, photos):
    assert "--strictness is a number from 0 to 5" in run("cluster photos --strictness 6", 2).stderr
    assert "in 3 groups" in run("cluster photos --strictness 2.5").stderr


def test_copies_have_rows_of_their_own_and_names_in_sidecars_do_not_count(tmp_path, photos):
    with Gallery.create(":memory:") as gallery:
        gallery.enroll("Ada", photos / "Ada0.png")
        subface.scan(gallery, photos / "Ada0.png")
        assert subface.tag(gallery)
    before, ada = files(tmp_path), photos / "Ada0.png"
    faces = cluster([photos / "Bob0.png", ada, ada, ada.read_bytes()]).faces
    assert [(one.source, one.group) for one in faces[1:]] == [(str(ada), 1)] * 2 + [(None, 1)]
    assert files(tmp_path) == before


def test_the_sheet_is_in_colour(tmp_path):
    tinted = ImageOps.colorize(scene(portraits("Ada")[0]).convert("L"), "black", "#ffb080")
    (sheet,) = cluster([tinted], output=tmp_path).sheets
    assert np.ptp(np.asarray(Image.open(sheet))[52:148, 24:120], axis=2).mean() > 20


def test_a_photo_that_is_listed_twice_is_copied_once(tmp_path):
    scene(portraits("Ada")[0]).save(tmp_path / "ada.png")
    cluster([tmp_path / "ada.png"] * 2, copy_to=tmp_path / "people")
    assert list(files(tmp_path / "people")) == ["group-1/ada.png"]


def test_a_face_too_small_for_enroll_is_cut_out_and_enlarged(tmp_path):
    scene((portraits("Ada")[0], 0.35)).save(tmp_path / "far.png")
    cluster(tmp_path / "far.png", min_face=20, copy_to=tmp_path / "people")
    with Gallery.create(":memory:") as gallery:
        assert gallery.enroll("Ada", tmp_path / "people/group-1")[0].status == "enrolled"


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "sface"])
def test_every_cut_out_of_real_group_photos_can_be_enrolled(data, tmp_path, method):
    photos = sorted(data.glob("scenes/group-*"))[::2]
    faces = cluster(photos, method=method, min_face=20, copy_to=tmp_path).faces
    with Gallery.create(":memory:", method) as gallery:
        results = [one for path in tmp_path.glob("*/*") for one in gallery.enroll(str(path), path)]
    assert [one.status for one in results] == ["enrolled"] * len(faces)
