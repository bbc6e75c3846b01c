import csv
import io
import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from clips import shot, stream, write_clip
from PIL import ExifTags, Image
from scenes import blank, portraits, scene

from subface import Attendee, Gallery, PhotoError

ADA, BOB, DEE, EVE = (portraits(name)[4] for name in ("Ada", "Bob", "Dee", "Eve"))


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def lesson(tmp_path):
    """Ada twice, Bob once, a stranger, and no Cy."""
    frames = shot(ADA, 0.8) + shot(BOB, 1.4) + shot(DEE, 1.4) + shot(ADA, 0.8)
    return write_clip(tmp_path / "lesson.mp4", frames)


def test_a_video_gives_a_row_for_everyone(gallery, lesson):
    attendance = gallery.attendance(lesson)
    assert attendance.people == (
        Attendee("Ada", True, 0, 4.4, 2),
        Attendee("Bob", True, 0.8, 2.2, 1),
        Attendee("Cy", False, None, None, 0),
    )
    (stranger,) = attendance.unknown
    assert (stranger.source, stranger.time, attendance.errors) == (str(lesson), 2.2, ())
    (face,) = gallery.recognizer.detect(stranger.picture)
    vectors = gallery.recognizer.embed([face, *gallery.recognizer.detect(scene(DEE))])
    assert gallery.recognizer.similarity(*vectors) > gallery.recognizer.threshold()


@pytest.mark.parametrize("command", ["identify", pytest.param("watch", marks=pytest.mark.slow)])
def test_the_three_formats(gallery, lesson, run, tmp_path, command):
    line = f"{command} {gallery.path} lesson.mp4 --summary"
    assert rows(run(f"{line} --json"))[1:] == [
        {"name": "Bob", "present": True, "first": 0.8, "last": 2.2, "count": 1},
        {"name": "Cy", "present": False, "first": None, "last": None, "count": 0},
    ]
    assert run(f"{line} --csv").stdout.splitlines() == [
        "name,present,first,last,count",
        "Ada,true,0.0,4.4,2",
        "Bob,true,0.8,2.2,1",
        "Cy,false,,,0",
    ]
    table = run(f"{line} --output check")
    assert table.stdout.splitlines()[2].split() == ["Bob", "yes", "0:00.8", "0:02.2", "1"]
    (sheet,) = (tmp_path / "check").iterdir()
    assert "2 of 3 people present; 1 unknown face." in table.stderr
    assert sheet.name in table.stderr


def test_times_run_on_through_several_videos(gallery, tmp_path):
    write_clip(tmp_path / "1.mp4", shot(None, 1) + shot(ADA, 1))
    write_clip(tmp_path / "2.mp4", shot(None, 1))
    write_clip(tmp_path / "3.mp4", shot(ADA, 0.6))
    scene(ADA).save(tmp_path / "4.png")
    ada = gallery.attendance(tmp_path).people[0]
    assert (ada.first, ada.last, ada.count) == (pytest.approx(1, abs=0.25), 3.6, 3)


def test_photos_give_the_times_at_which_they_were_taken(gallery, run):
    for name, faces, taken in (
        ("a", [ADA], "2026:03:02 10:30:00"),
        ("b", [ADA, DEE], "2026:03:02 09:00:05"),
        ("c", [BOB, ADA], "    :  :     :  :  "),
    ):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        scene(*faces).save(f"{name}.jpg", exif=exif, quality=95)
    # The second run must not take the first one's sheet for a photo.
    for _ in range(2):
        result = run(f"identify {gallery.path} . --summary --json")
        assert "1 unknown face." in result.stderr
    assert [list(row.values()) for row in rows(result)[:2]] == [
        ["Ada", True, "2026-03-02T09:00:05", "2026-03-02T10:30:00", 3],
        ["Bob", True, None, None, 1],
    ]


def test_unknown_faces_come_in_the_order_of_the_photos(gallery):
    photos = [np.asarray(scene(DEE, ADA, EVE)), blank(), scene(EVE)]
    expected = [one.box for one in gallery.identify(photos) if one.status == "unknown"]
    assert [one.box for one in gallery.attendance(photos, jobs=2).unknown] == expected
    assert len(expected) == 3


def test_no_sheet_is_written_when_everyone_is_known(gallery, run, tmp_path):
    scene(ADA).save("a.png")
    run(f"identify {gallery.path} a.png --summary")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_what_cannot_be_read_casts_doubt_on_absences(gallery, run, tmp_path):
    scene(ADA).save("a.png")
    (tmp_path / "b.mp4").write_bytes(b"no video")
    result = run(f"identify {gallery.path} a.png b.mp4 --summary --json", 2)
    assert [row["present"] for row in rows(result)] == [True, False, False]
    assert "may have been there" in result.stderr
    (tmp_path / "empty").mkdir()
    for nothing in ("b.mp4", "empty", "a.png --only Ada"):
        assert run(f"identify {gallery.path} {nothing} --summary", 2).stdout == ""
    with pytest.raises(PhotoError, match=r"b\.mp4"):
        gallery.attendance("b.mp4")


@pytest.mark.slow
def test_a_live_source_has_clock_times_even_if_it_is_lost(gallery, run, tmp_path):
    before = datetime.now(UTC).replace(microsecond=0)
    with stream([*shot(ADA, 1.5), *shot(DEE, 1.5), "reset"]) as host:
        result = run(f"watch {gallery.path} http://{host} --summary --csv --timeout 1.5", 2)
    ada, *others = csv.DictReader(io.StringIO(result.stdout))
    first, last = (datetime.fromisoformat(ada[key]) for key in ("first", "last"))
    assert before <= first <= last <= datetime.now(UTC)
    assert [row["present"] for row in (ada, *others)] == ["true", "false", "false"]
    (sheet,) = (tmp_path / "subface-unknown").iterdir()
    assert sys.platform == "win32" or sheet.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_the_sheet_is_no_more_readable_than_the_video(gallery, lesson, tmp_path):
    lesson.chmod(0o600)
    assert gallery.attendance(lesson).write_sheet(tmp_path / "out").stat().st_mode & 0o077 == 0


def test_a_rename_during_a_watch_loses_nobody(tmp_path, lesson):
    with Gallery.create(tmp_path / "own.db") as gallery:
        gallery.enroll("Ada", [scene(photo) for photo in portraits("Ada")[:3]])
        watching = gallery.watch(lesson)
        list(watching)
        gallery.rename("Ada", "Adele")
        assert watching.attendance().people == (Attendee("Adele", True, 0, 4.4, 2),)


def test_only_the_last_unknown_faces_are_kept(gallery, monkeypatch):
    monkeypatch.setattr("subface.watching.attendance._MOST_UNKNOWN", 2)
    attendance = gallery.attendance([scene(DEE), scene(DEE, EVE)])
    assert (len(attendance.unknown), attendance.unknown_count) == (2, 3)


@pytest.mark.slow
def test_the_example_of_the_manual(lesson, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lesson.rename("monday.mp4")
    write_clip("ada.mp4", shot(portraits("Ada")[0], 0.6))
    page = (Path(__file__).parents[2] / "docs/guides/attendance.md").read_text("utf-8")
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    assert (names["row"].name, names["row"].present) == ("Ada", True)
    assert names["lesson"].unknown_count == 2
