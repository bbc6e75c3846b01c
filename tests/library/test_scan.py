"""Scanning again: new, changed, moved, copied and deleted files, absent drives, and kills."""

import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from albums import ADA, BOB, face_in, found, grouped
from PIL import Image
from scenes import portraits, scene

import subface
from subface import Gallery, InputError, Library, NotIndexedError, ReadOnlyError, Recognizer
from subface.library import examining, scanning

FORMAT_1 = Path(__file__).parents[1] / "gallery" / "format-1.sqlite"


@pytest.fixture
def no_decoding(monkeypatch):
    def forbid():
        monkeypatch.setattr(Recognizer, "find", lambda *_: pytest.fail("a photo was decoded"))

    return forbid


def counts(scan):
    return scan.read, scan.unchanged, scan.moved, scan.forgotten, scan.offline


def test_a_copy_in_the_same_scan_is_not_decoded(tmp_path, album, monkeypatch):
    (folder := tmp_path / "copies").mkdir()
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        shutil.copy(album / "both.jpg", folder / name)
    searched, find = [], Recognizer.find
    monkeypatch.setattr(Recognizer, "find", lambda *args: searched.append(1) or find(*args))
    with Gallery.create(tmp_path / "g.db") as gallery:
        assert Library(gallery).scan(folder).read == 3
    assert len(searched) == 1


def test_the_whole_job_on_the_command_line(run, album):
    def rows(line):
        return [json.loads(text) for text in run(f"{line} --json").stdout.splitlines()]

    before = {path: path.read_bytes() for path in album.iterdir()}
    assert "now holds the photos' paths" in run("scan g.db album").stderr
    assert rows("scan g.db album")[-1].items() >= {"read": 0, "unchanged": 13}.items()
    assert [(one["group"], one["faces"], len(one["photos"])) for one in rows("groups g.db")] == [
        (1, 8, 8),
        (2, 4, 4),
        (3, 1, 1),
    ]
    run("groups g.db --output sheets")
    assert Image.open("sheets/groups.png").height > 3 * 96
    assert "scanned folder" in run("groups g.db --output album/sheets", 2).stderr
    assert "enrolled 5. Ada is now in 8 photos" in run("name g.db 1 Ada").stdout
    assert "no group 1" in run("name g.db 1 Ada", 2).stderr
    run("name g.db 2 Bob")
    assert rows("find g.db Ada Bob") == [
        {"source": str(album / "both.jpg"), "copies": [], "error": None, "taken": None, "times": []}
    ]
    assert len(run("find g.db Ada Bob --any --copy-to out").stdout.splitlines()) == 11
    assert len(list(Path("out").iterdir())) == 11
    assert "Did you mean 'Ada'" in run("find g.db Adda", 2).stderr
    run("reject g.db Ada album/a0.jpg")
    assert "no face of Ada" in run("reject g.db Ada album/wall.png", 2).stderr
    assert run("ignore g.db 3").stdout == "Ignoring 1 face.\n"
    assert run("tag g.db").stdout == "10 sidecars written, 0 unchanged.\n"
    assert {path: path.read_bytes() for path in before} == before
    assert run("unscan g.db").stdout == "Erased 13 files from the index.\n"
    assert "Scan a folder" in run("find g.db Ada", 2).stderr


def test_a_mistake_creates_no_gallery(run, album):
    assert "no such file or folder" in run("scan g.db albun", 2).stderr
    assert "Name a folder" in run("scan g.db", 2).stderr
    assert "cannot score a pair" in run("scan g.db album --method pca", 2).stderr
    assert not Path("g.db").exists()


def test_unchanged_touched_and_moved_files_are_not_decoded(named, album, no_decoding):
    no_decoding()
    assert counts(subface.scan(named, album)) == (0, 13, 0, 0, 0)
    os.utime(album / "a1.jpg", (1, 1))
    (album / "trip").mkdir()
    (album / "a0.jpg").rename(album / "trip/z.jpg")
    assert counts(subface.scan(named)) == (0, 13, 1, 0, 0)
    assert found(named, "Ada") == [*ADA[1:], "z"]


def test_a_whole_library_can_move(named, album, no_decoding):
    no_decoding()
    moved = album.rename(album.with_name("pictures"))
    assert counts(subface.scan(named, moved)) == (0, 13, 13, 0, 0)
    assert {(Path(p.source).parent, p.copies) for p in subface.find(named, "Ada")} == {(moved, ())}


def test_two_files_can_change_places(named, album, no_decoding):
    no_decoding()
    first, second = (album / "a0.jpg").read_bytes(), (album / "b0.jpg").read_bytes()
    (album / "a0.jpg").write_bytes(second)
    (album / "b0.jpg").write_bytes(first)
    subface.scan(named)
    assert found(named, "Bob") == ["a0", *BOB[1:]]


def test_copies_count_once(scanned, album):
    shutil.copytree(album, album / "backup")
    scan = subface.scan(scanned, album)
    assert (scan.photos, scan.faces) == (13, 13)
    assert [len(one.photos) / one.faces for one in subface.groups(scanned)] == [2, 2, 2]
    subface.name(scanned, 1, "Ada")
    (album / "a0.jpg").unlink()
    assert sorted(found(scanned, "Ada")) == ADA
    assert all(Path(photo.source).exists() for photo in subface.find(scanned, "Ada"))


def test_new_changed_and_deleted_files(named, album):
    scene(portraits("Ada")[8]).save(album / "a8.jpg")
    scene(portraits("Cy")[1]).save(album / "a0.jpg")
    (album / "b0.jpg").unlink()
    assert counts(subface.scan(named, album)) == (2, 11, 0, 1, 0)
    assert found(named, "Ada") == [*ADA[1:-1], "a8", "both"]
    assert found(named, "Bob") == BOB[1:]
    assert grouped(named) == {3: ["a0", "c0"]}


def test_a_file_that_is_replaced_with_its_date_kept_is_noticed(scanned, album):
    path = album / "x.bmp"
    for person in ("Ada", "Bob"):
        scene(portraits(person)[8]).save(path)
        os.utime(path, (1, 1))
        assert subface.scan(scanned).read == 1


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_keeps_its_entries(named, album, no_decoding, mount_point_stays):
    no_decoding()
    away = album.rename(album.with_name("away"))
    if mount_point_stays:
        album.mkdir()
    assert counts(subface.scan(named, album)) == (0, 0, 0, 0, 13)
    assert found(named, "Ada") == ADA
    assert {one.status for one in subface.tag(named)} == {"offline"}
    assert all(one.error for one in subface.find(named, "Ada", copy_to=album.with_name("out")))
    away.replace(album)
    assert counts(subface.scan(named, album)) == (0, 13, 0, 0, 0)


@pytest.mark.parametrize("kind", ["link", "mount"])
def test_so_does_a_drive_inside_the_scanned_folder(album, tmp_path, monkeypatch, kind):
    home = tmp_path / "home"
    home.mkdir()
    shutil.move(album / "c0.jpg", home)
    if kind == "link":
        (home / "usb").symlink_to(album)
    else:
        album = album.rename(home / "usb")
        monkeypatch.setattr(os.path, "ismount", lambda path: path == str(album))
    subface.scan(tmp_path / "g.db", home)
    shutil.rmtree(album)
    assert counts(subface.scan(tmp_path / "g.db", home)) == (0, 1, 0, 0, 12)
    assert subface.unscan(tmp_path / "g.db", home / "usb") == 12
    assert list(grouped(tmp_path / "g.db").values()) == [["c0"]]


def test_scanning_one_folder_leaves_the_others(named, album, tmp_path):
    (tmp_path / "more").mkdir()
    scene(portraits("Ada")[8]).save(tmp_path / "more/z.jpg")
    assert counts(subface.scan(named, tmp_path / "more")) == (1, 0, 0, 0, 0)
    assert found(named, "Ada") == [*ADA, "z"]


def test_a_broken_file_is_reported_each_time_and_stops_nothing(run, album):
    (album / "broken.jpg").write_bytes((album / "a0.jpg").read_bytes()[:900])
    for _ in range(2):
        assert "broken.jpg: damaged" in run("scan g.db album", 2).stderr
    assert len(grouped("g.db")) == 3


def test_a_path_need_not_be_unicode(scanned, album):
    path = os.fsdecode(os.fsencode(album) + b"/caf\xe9.jpg")
    (album / "c0.jpg").rename(path)
    subface.scan(scanned)
    assert subface.groups(scanned)[2].photos == (path,)


def test_rereading_adds_small_faces_and_keeps_corrections(library, named, album):
    library.reject([face_in(library, "a0", person="Ada")])
    scene((portraits("Dee")[0], 0.35)).save(album / "far.png")
    before = subface.scan(named).faces
    scan = subface.scan(named, min_face=20, reread=True)
    assert (scan.read, scan.faces) == (14, before + 1)
    assert found(named, "Ada") == ADA[1:]


def test_a_read_only_gallery_of_format_1_opens_and_is_not_migrated(album, tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path / "old.db")
    with Gallery.open(path, read_only=True) as gallery:
        assert (gallery.info().format, Library(gallery).groups()) == (1, [])
        with pytest.raises(ReadOnlyError):
            subface.scan(gallery, album)
        with pytest.raises(NotIndexedError):
            subface.groups(gallery)
        with pytest.raises(InputError):
            Library(gallery).faces()
    assert Path(path).read_bytes() == FORMAT_1.read_bytes()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.slow
def test_kills_during_a_scan_lose_nothing(album, tmp_path, monkeypatch):
    def scan(gallery, kill_at=None):
        """Count the SQL statements, and die as the one with this number starts."""
        statements = []

        def note(statement):
            statements.append(statement)
            if len(statements) == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

        database = gallery.store.database
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA cache_size = 1")  # so that unfinished changes reach the file
        database.execute("PRAGMA cache_spill = 1")
        database._connection.set_trace_callback(note)
        subface.scan(gallery, album, jobs=1)
        return statements

    def open_copy(name):
        return Gallery.open(shutil.copy(old, tmp_path / name), recognizer=recognizer)

    def people(gallery):
        return [(p, [gallery.crop(f.id) for f in gallery.faces(p)]) for p in gallery.people()]

    # Photos are examined once, so that the time goes into storing them.
    examined, read = {}, examining.Examiner.photo

    def examine(examiner, file):
        if file.path not in examined:
            examined[file.path] = read(examiner, file)
        return examined[file.path]

    monkeypatch.setattr(examining.Examiner, "photo", examine)
    monkeypatch.setattr(scanning, "_COMMIT_SECONDS", -1)
    recognizer, old = Recognizer(), shutil.copy(FORMAT_1, tmp_path / "old.db")
    Gallery.open(old, recognizer=recognizer).close()
    with open_copy("whole.db") as whole:
        enrolled, statements = people(whole), scan(whole)
        expected = grouped(whole)
    kills = np.linspace(5, len(statements) - 50, 12, dtype=int)
    for kill_at in kills:
        child = multiprocessing.get_context("fork").Process(
            target=lambda at=kill_at: scan(open_copy(f"{at}.db"), at)
        )
        child.start()
        child.join(60)
        assert child.exitcode == -signal.SIGKILL
        with Gallery.open(tmp_path / f"{kill_at}.db", recognizer=recognizer) as gallery:
            assert people(gallery) == enrolled
            scan(gallery)
            assert grouped(gallery) == expected


def test_an_interrupted_scan_keeps_its_work(album, tmp_path, monkeypatch):
    def interrupt(done, _):
        if done == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(scanning, "_COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        subface.scan(tmp_path / "g.db", album, progress=interrupt)
    assert grouped(tmp_path / "g.db") == {1: ADA[:5]}
    assert counts(subface.scan(tmp_path / "g.db", album))[:2] == (8, 5)
    assert grouped(tmp_path / "g.db")[1] == ADA
