"""Visits in the gallery: what stores them, names them, spares them and erases them."""

import gc
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from sqlite3 import connect
from types import SimpleNamespace

import httpx
import pytest
from clips import shot, slides, stream
from scenes import portraits, scene

import subface
from subface import Gallery, GalleryError, InputError, Library, ReadOnlyError
from subface.library import expiring
from subface.server import Server
from subface.watching import log

ADA, BOB, DEE = (portraits(name)[4] for name in ("Ada", "Bob", "Dee"))
DAY = 86_400


@pytest.fixture(scope="session")
def logged(gallery, tmp_path_factory):
    """Ada and a stranger came on Monday 4 January 2027, and the stranger again on Tuesday."""
    folder = tmp_path_factory.mktemp("logged")
    monday = slides(folder / "mon.mp4", (ADA, 2), (DEE, 1), filmed="2027-01-04T12:00:00Z")
    tuesday = slides(folder / "tue.mp4", (portraits("Dee")[5], 1), filmed="2027-01-05T12:00:00Z")
    with Gallery.open(shutil.copy(gallery.path, folder / "door.db")) as door:
        for clip in (monday, tuesday):
            list(door.watch(clip, log=True, label="Porch"))
    return folder


@pytest.fixture
def door(logged, tmp_path):
    with Gallery.open(shutil.copy(logged / "door.db", tmp_path)) as gallery:
        yield gallery


def visitors(gallery):
    """The name of each visit, in order."""
    Library(gallery).summary()
    with (store := gallery.store).reading():
        return [store.people.name(one.person) for one in store.visits.between("0", "9999-12")]


def traces(gallery, faces):
    """Pieces of the faces' pictures and templates, short enough to lie on one page of the file."""
    with (store := gallery.store).reading():
        templates = store.faces.templates(sorted(face.id for face in faces))
    whole = [Library(gallery).thumbnail(face.id) for face in faces] + list(map(bytes, templates))
    pieces = {one[at : at + 32] for one in whole for at in range(700, len(one) - 32, 500)}
    return {piece for piece in pieces if piece in gallery.path.read_bytes()}


@contextmanager
def later(days):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(expiring, "time", SimpleNamespace(time=lambda: time.time() + days * DAY))
        yield


def test_naming_an_unknown_visitor_names_their_earlier_visits(door, logged, run):
    assert visitors(door) == ["Ada", None, None]
    assert door.last_change().description.startswith("enrolling")
    (group,) = Library(door).groups()
    run(f"groups {door.path} --output sheets")
    run(f"name {door.path} {group.group} Dee")
    assert visitors(door) == ["Ada", "Dee", "Dee"]
    assert next(iter(door.watch(logged / "tue.mp4"))).name == "Dee"
    door.undo()
    assert visitors(door) == ["Ada", None, None]


def test_attendance_has_a_row_for_each_person_and_day(door, run):
    rows = [json.loads(row) for row in run(f"attendance {door.path} --json").stdout.splitlines()]
    noon = datetime(2027, 1, 4, 12, tzinfo=UTC).astimezone()
    times = {"first": noon.isoformat(), "last": (noon + timedelta(seconds=2)).isoformat()}
    assert rows[0] == {
        "date": str(noon.date()),
        "name": "Ada",
        "present": True,
        **times,
        "count": 1,
    }
    assert [(row["name"], row["present"]) for row in rows[1:]] == [
        (name, False) for name in ("Bob", "Cy", "Ada", "Bob", "Cy")
    ]
    (face,) = Library(door).faces(person="Ada")
    assert (face.camera, face.taken) == ("Porch", times["first"])
    door.rename("Ada", "=Ada")
    sheet = run(f"attendance {door.path} --csv --until {noon.date()}").stdout.splitlines()
    assert sheet[0] == "date,name,present,first,last,count"
    assert sheet[1:3] == [
        f"{noon.date()},'=Ada,true,{times['first']},{times['last']},1",
        f"{noon.date()},Bob,false,,,0",
    ]
    assert f"yes      {noon:%H:%M:%S}" in run(f"attendance {door.path}").stdout
    assert "no face was seen" in run(f"attendance {door.path} --since 2028").stderr
    assert "--since takes a date" in run(f"attendance {door.path} --since monday", 2).stderr


def test_attendance_counts_dated_files_and_a_visit_past_midnight(door, tmp_path):
    (folder := tmp_path / "files").mkdir()
    for name, number in {"IMG_20200301_081500": 5, "IMG-20200302-WA0001": 6, "undated": 7}.items():
        scene(portraits("Bob")[number]).save(folder / f"{name}.jpg")
    slides(folder / "VID_20200301_170000.mp4", (None, 2), (BOB, 2.4))
    subface.scan(door, folder, jobs=1)
    list(door.watch(slides(tmp_path / "20200302_235959.mp4", (ADA, 3)), log=True))
    rows = subface.attendance(door, until=2020)
    assert [
        (one.date.day, one.name, one.count, *(t and f"{t:%H:%M:%S}" for t in (one.first, one.last)))
        for one in rows
        if one.present
    ] == [
        (1, "Bob", 2, "08:15:00", "17:00:04"),
        (2, "Ada", 1, "23:59:59", "23:59:59"),
        (2, "Bob", 1, None, None),
        (3, "Ada", 1, "00:00:00", "00:00:02"),
    ]
    assert (len(rows), rows.undated) == (9, 1)
    assert len(subface.attendance(door, since="2020-03-03", until="2020-03")) == 3


def test_the_route_gives_the_same_rows(door):
    with Server(door, port=0) as server:
        headers = {"Authorization": f"Bearer {server.token}"}
        with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as api:
            rows = api.get("/api/attendance", params={"since": "2027-01"}).json()
            assert api.get("/api/attendance", params={"until": "soon"}).status_code == 422
    first = subface.attendance(door)[0]
    assert (len(rows), datetime.fromisoformat(rows[0]["first"])) == (6, first.first)


def test_a_lower_rate_of_false_alarms_holds_for_the_stored_visit(door, logged):
    events = door.watch(logged / "mon.mp4", log=True, label="Gate", false_alarms=1e-300)
    assert {one.name for one in events} == {None}
    assert visitors(door)[3:] == [None, None]
    assert [one.count for one in subface.attendance(door) if one.present] == [1]


def test_a_clip_is_logged_once(door, logged):
    list(door.watch(logged / "mon.mp4", log=True, label="Porch"))
    assert visitors(door) == ["Ada", None, None]


def test_visits_are_no_photos_and_outlast_the_index(door, tmp_path):
    (tmp_path / "photos").mkdir()
    scene(ADA).save(photo := tmp_path / "photos/ada.jpg")
    library = Library(door)
    assert (subface.find(door, "Ada"), library.photos(["Ada"]), library.tag()) == ([], [], [])
    assert subface.scan(door, photo.parent).photos == 1
    assert [one.source for one in subface.find(door, "Ada")] == [str(photo)]
    groups = library.groups()
    assert library.unscan().visits == 0
    assert (visitors(door), library.groups()) == (["Ada", None, None], groups)


def test_the_cameras_name_yields_to_the_user_and_follows_a_merge(door):
    library = Library(door)
    door.merge("Ada", "Bob")
    assert visitors(door)[0] == "Bob"
    library.reject([face.id for face in library.faces(person="Bob")])
    assert visitors(door)[0] is None


def test_removing_someone_erases_their_visits_for_good(door, logged):
    pieces = traces(door, Library(door).faces(person="Ada"))
    assert door.preview_remove("Ada").visits == 1
    door.remove("Ada")
    list(door.watch(logged / "mon.mp4", log=True, label="Porch"))
    assert visitors(door) == [None, None]
    assert pieces
    assert not [piece for piece in pieces if piece in door.path.read_bytes()]


def test_unknown_visitors_expire_and_the_history_stays(door):
    library = Library(door)
    group = library.groups()[0].group
    faces = library.faces(group=group)
    pieces = traces(door, faces)
    library.name(group, "Dee")
    pieces |= {door.crop(face.id)[200:232] for face in door.faces("Dee")}
    library.ignore([face.id for face in faces])
    door.rename("Bob", "Robert")
    with later(29):
        assert visitors(door) == ["Ada", None, None]
    with later(31):
        assert visitors(door) == ["Ada"]
    assert not [piece for piece in pieces if piece in door.path.read_bytes()]
    for _ in range(3):
        door.undo()
    assert [one.name for one in door.people()] == ["Ada", "Bob", "Cy"]
    assert visitors(door) == ["Ada"]


def test_an_old_visit_that_loses_its_name_leaves_time_to_undo(door):
    with later(100):
        door.unname("Ada")
        assert visitors(door) == [None]
        door.undo()
        assert visitors(door) == ["Ada"]
        door.unname("Ada")
        visitors(door)
    with later(131):
        assert visitors(door) == []
    assert b"Porch" not in door.path.read_bytes()


def test_the_days_to_keep_are_remembered_and_a_watch_applies_them(door, tmp_path):
    empty = slides(tmp_path / "empty.mp4", (None, 1))
    list(door.watch(empty, log=True, keep_days=2))
    with later(3):
        list(door.watch(empty, log=True))
    assert visitors(door) == ["Ada"]
    for settings in ({"keep_days": 2}, {"keep_days": 0, "log": True}):
        with pytest.raises(InputError, match="keep_days"):
            door.watch(empty, **settings)


def test_visits_wait_while_the_gallery_is_locked(door, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "SAVE_EVERY", 0)
    monkeypatch.setattr(log, "BUSY_SECONDS", 0)
    monkeypatch.setattr(log, "_LOCK_WAIT", 0)
    door.store.database.execute("PRAGMA busy_timeout = 0")
    clip, notices = slides(tmp_path / "clip.mp4", (ADA, 1), (BOB, 1), (ADA, 1)), []
    with closing(connect(door.path, isolation_level=None)) as other:
        for steps in (["BEGIN IMMEDIATE", "ROLLBACK"], ["BEGIN IMMEDIATE"]):
            events = iter(door.watch(clip, log=True, label=str(len(steps)), notify=notices.append))
            for step in steps:
                next(events)
                other.execute(step)
            if len(steps) == 2:
                list(events)
        with pytest.raises(GalleryError, match="another program"):
            list(events)
    assert visitors(door)[3:] == ["Ada", "Bob", "Ada"]
    assert ["Watching goes on" in one for one in notices] == [True, False, True]


def test_a_scan_that_holds_the_gallery_does_not_hold_up_the_events(door, tmp_path, monkeypatch):
    monkeypatch.setattr(log, "_LOCK_WAIT", 0.01)
    clip, notices = slides(tmp_path / "clip.mp4", (ADA, 1), (BOB, 1)), []
    events = iter(door.watch(clip, log=True, notify=notices.append))
    next(events)
    with Gallery.open(door.path) as other, other.store.writing():
        other.store.database.execute("INSERT INTO index_crops (jpeg) VALUES (zeroblob(5e6))")
        assert next(events).name == "Bob"
    list(events)
    assert (visitors(door)[3:], notices) == (["Ada", "Bob"], [])
    assert door.store.database.value("PRAGMA busy_timeout") == 60_000


def test_a_gallery_with_nobody_can_log_but_not_one_that_cannot_group_or_be_written(door, logged):
    with Gallery.create(":memory:") as empty:
        list(empty.watch(logged / "tue.mp4", log=True))
        assert (visitors(empty), subface.attendance(empty)) == ([None], [])
    with Gallery.create(":memory:", "pca") as classical, pytest.raises(InputError):
        classical.watch(0, log=True)
    with Gallery.open(door.path, read_only=True) as frozen, pytest.raises(ReadOnlyError):
        frozen.watch(0, log=True)


@pytest.mark.slow
def test_a_long_watch_keeps_nothing_of_those_who_have_left(door, tmp_path):
    clip = slides(tmp_path / "clip.mp4", *[(ADA, 0.6), (None, 3), (DEE, 0.6), (None, 3)] * 8)
    events = iter(door.watch(clip, log=True, linger=3))
    assert len(list(islice(events, 28))) == 28
    gc.collect()
    kept = Counter(type(one).__name__ for one in gc.get_objects())
    assert max(kept[kind] for kind in ("Track", "Visit", "LogEntry", "_Told")) <= 4
    events.close()


@pytest.mark.slow
def test_two_cameras_share_a_gallery_and_a_kill_loses_nothing_that_was_told(door):
    with stream(shot(BOB, 1) * 600) as front, stream(shot(ADA, 1) * 600) as back:
        line = [sys.executable, "-m", "subface", "watch", door.path, "--log", "--json"]
        cameras = [
            subprocess.Popen(
                line, env=os.environ | {"SUBFACE_SOURCE": f"http://{host}"}, stdout=subprocess.PIPE
            )
            for host in (front, back)
        ]
        try:
            told = [json.loads(camera.stdout.readline())["name"] for camera in cameras]
        finally:
            for camera in cameras:
                camera.kill()
                camera.communicate()
    assert sorted(visitors(door)[3:]) == sorted(told) == ["Ada", "Bob"]
