"""What a scan passes over, and how it says so."""

import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import av
import click
import pytest
from albums import found
from clips import frame, tone, write_clip
from stripes import toy_photo, toy_recognizer

import subface
from subface import Gallery, Library
from subface.files.folders import find_photos
from subface.library import walking


@pytest.fixture
def gallery():
    with Gallery.create(":memory:", toy_recognizer()) as gallery:
        yield gallery


def write(folder, *names):
    """A shot of one person in each file."""
    for shot, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        toy_photo((0, shot)).save(folder / name, "PNG")


def skipped(library, folder):
    return {
        Path(one.source).relative_to(folder).as_posix(): one.reason for one in library.skipped()
    }


def test_nothing_is_passed_over_in_silence(gallery, tmp_path):
    wanted = ["a.jpg", "P.photoslibrary/originals/A/a.jpeg", "thumbs/a.jpg", "cache/a.jpg"]
    reasons = {
        "A.NEF": "paired",
        "P.photoslibrary/resources/derivatives/a.jpeg": "preview",
        "L.lrlibrary/1f/previews/a.jpg": "preview",
        "shoot/CaptureOne/Cache/Proxies/a.jpg": "preview",
        "immich/thumbs/a.webp": "preview",
        "a.THM": "preview",
        "stickers/deep/a.png": "nomedia",
        "Screenshots/a.png": "excluded",
        "[old]/a.png": "excluded",
        "b.GIF": "excluded",
        ".a.jpg": "hidden",
    }
    write(tmp_path, *wanted, *reasons, "L Previews.lrdata/0/a.jpg", ".git/a.jpg")
    quiet = ["stickers/.nomedia", "immich/thumbs/.immich", "._a.jpg", ".DS_Store", "a.aae"]
    for name in (*quiet, "notes.txt", ".c.heic.icloud", "d.jpg.nextcloud", "broken.jpg"):
        (tmp_path / name).write_text("some text")
    reasons |= {"L Previews.lrdata": "preview", ".git": "hidden", "notes.txt": "other"}
    reasons |= {"c.heic": "placeholder", "d.jpg": "placeholder"}
    library = Library(gallery)
    scan = library.scan([tmp_path], exclude=["screenshots/", "**/*.gif", "[old]", "*tmp*"])
    assert skipped(library, tmp_path) == reasons
    assert [library.skipped()[at].reason for at in (0, -1)] == ["placeholder", "preview"]
    assert scan.skipped == {why: list(reasons.values()).count(why) for why in reasons.values()}
    assert (scan.read, len(scan.errors)) == (len(wanted), 1)
    assert library.scan().skipped == scan.skipped


@pytest.mark.parametrize("how", ["pattern", "path", "nomedia"])
def test_what_is_left_out_leaves_the_index_and_its_decisions_wait(gallery, tmp_path, how):
    write(tmp_path, "a.png", "b.png", "old/c.png")
    subface.scan(gallery, tmp_path)
    subface.name(gallery, 1, "Ada")
    subface.reject(gallery, "Ada", tmp_path / "old/c.png")
    if how == "nomedia":
        (tmp_path / "old/.nomedia").touch()
    exclude = {"pattern": "o?d", "path": tmp_path / "old", "nomedia": ()}[how]
    scan = subface.scan(gallery, exclude=exclude)
    assert (scan.photos, scan.forgotten, scan.dormant) == (2, 1, 1)
    assert subface.scan(gallery).photos == 2
    (tmp_path / "old/.nomedia").unlink(missing_ok=True)
    scan = subface.scan(gallery, exclude="")
    assert (scan.photos, scan.dormant, found(gallery, "Ada")) == (3, 0, ["a", "b"])


def test_a_folder_that_was_named_is_scanned_all_the_same(gallery, tmp_path):
    write(tmp_path, "a.png", "chat/b.png")
    (tmp_path / "chat/.nomedia").touch()
    subface.scan(gallery, tmp_path / "chat")
    scan = subface.scan(gallery, tmp_path)
    assert (scan.photos, scan.skipped) == (2, {})


@pytest.mark.parametrize("mark", [{"st_flags": 0x40000020}, {"st_file_attributes": 0x400020}])
def test_a_placeholder_is_never_opened_and_stays_indexed(gallery, tmp_path, monkeypatch, mark):
    write(tmp_path, "a.png", "b.png", "c.png")
    subface.scan(gallery, tmp_path)
    (tmp_path / "c.png").rename(tmp_path / ".c.png.icloud")
    away = [str(tmp_path / name) for name in ("b.png", "a.png.xmp", "no-extension")]
    for path in away:
        Path(path).write_text("reading this would be an error")
    stat = lambda path: SimpleNamespace(**mark) if path in away else os.stat(path)  # noqa: E731, PTH116
    monkeypatch.setattr(walking, "os", SimpleNamespace(**{**vars(os), "stat": stat}))
    monkeypatch.setattr(walking, "_HAS_DATALESS_FILES", True)
    scan = subface.scan(gallery)
    assert (scan.photos, scan.errors, scan.skipped) == (3, (), {"placeholder": 3})
    subface.name(gallery, 1, "Ada")
    assert subface.tag(gallery)[1].status == "offline"


def test_a_missing_extra_is_counted_and_the_file_is_read_later(data, tmp_path, monkeypatch):
    pytest.importorskip("rawpy")
    shutil.copy(data / "cases/raw/photo.dng", tmp_path)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rawpy", None)
        scan = subface.scan(tmp_path / "g.db", tmp_path)
    assert (scan.errors, scan.skipped) == ((), {"missing_extra": 1})
    assert subface.scan(tmp_path / "g.db").faces == 1


def test_a_raw_file_is_a_photo_unless_its_jpeg_is_there(tmp_path):
    write(tmp_path, "a.CR3", "a.jpg", "b.dng", "c.jxl", "P.RAW-01.COVER.jpg", "P.RAW-02.ORIG.dng")
    write(tmp_path / "apple", "A-0123456789AB.jpeg", "A-0123456789AB_4.nef")
    names = {path.name for path in find_photos([tmp_path])}
    assert names == {"a.jpg", "b.dng", "c.jxl", "P.RAW-01.COVER.jpg", "A-0123456789AB.jpeg"}


def test_only_a_brief_video_is_part_of_a_live_photo(tmp_path):
    write(tmp_path, "live.jpg", "party.jpg", "cut.jpg")
    still = frame(size=(32, 32))
    for name, seconds in (("LIVE.MOV", 3), ("party.mp4", 9), ("alone.mov", 3)):
        write_clip(tmp_path / name, [still] * seconds, rate=1)
    (tmp_path / "cut.mov").write_bytes(b"\0\0\0\1mdat" + b"\xff" * 20)
    walk = walking.LibraryWalk([], {})
    assert len(walk.files([str(tmp_path)])) == 6
    assert walk.skipped == {str(tmp_path / "LIVE.MOV"): "paired"}


def test_a_voice_message_is_no_error_and_a_cut_photo_is_a_remark(gallery, tmp_path):
    with av.open(str(tmp_path / "voice.mp4"), "w") as file:
        file.mux(tone(file, "aac", 0, 0.1))
    toy_photo((0, 0), side=256).save(photo := tmp_path / "cut.jpg")
    photo.write_bytes(photo.read_bytes()[:-30])
    scan = subface.scan(gallery, tmp_path)
    assert (scan.read, scan.errors, scan.skipped) == (1, (), {"other": 1})
    assert scan.remarks[0].startswith(f"{photo}: the end of the file is missing")


def test_what_subface_has_drawn_is_left_out(named, album, tmp_path):
    named.identify(album / "a0.jpg", annotate=album / "marked")
    subface.groups(named, output=tmp_path / "sheets")
    shutil.move(tmp_path / "sheets/groups.png", album)
    scan = subface.scan(named)
    assert (scan.photos, scan.skipped) == (13, {"output": 2})
    assert subface.scan(named, album / "marked/a0.jpg").read == 1


def test_the_command_counts_what_it_skips_and_tells_a_script_of_sface(run, tmp_path):
    write(tmp_path, "album/.a.png")
    first, second = run("scan g.db album --json"), run("scan g.db")
    assert json.loads(first.stdout)["skipped"] == {"hidden": 1}
    assert "Skipped 1 file: hidden." in second.stdout
    assert [one.stderr.count("--method sface") for one in (first, second)] == [1, 0]


@pytest.mark.parametrize(("answer", "method"), [(True, "sface"), (False, None)])
@pytest.mark.parametrize("exists", [False, True])
def test_a_terminal_is_offered_sface_once(run, tmp_path, monkeypatch, answer, method, exists):
    if exists:
        Gallery.create(tmp_path / "g.db").close()
    asked, scan = [], subface.scan
    monkeypatch.setattr("subface.cli.library._can_ask", lambda: True)
    monkeypatch.setattr(click, "confirm", lambda *_, **__: asked.append("offer") or answer)
    monkeypatch.setattr(
        "subface.api.commands.scan",
        lambda *given, method, **_: asked.append(method) or scan(*given),
    )
    (tmp_path / "album").mkdir()
    assert "sface" not in run("scan g.db album").stderr + run("scan g.db album").stderr
    assert asked == ["offer", method, None]


def test_the_table_of_groups_leaves_out_single_faces(run, scanned):
    *table, last = run("groups g.db").stdout.splitlines()
    assert (len(table), "1 face seen only once" in last) == (3, True)
    assert len(run("groups g.db --json").stdout.splitlines()) == 3


def test_the_public_case_of_previews(data):
    with Gallery.create(":memory:") as gallery:
        scan = subface.scan(gallery, data / "cases/previews")
    assert (scan.photos, scan.skipped) == (3, {"preview": 6, "nomedia": 1})
