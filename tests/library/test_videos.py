"""Videos in the index."""

import shutil

import cv2
import numpy as np
import pytest
from albums import found
from clips import read_clip, shot, write_clip
from scenes import portraits

import subface
from subface import InputError, Library, PhotoQuery
from subface.library.videos import Footage, Stay

NAME = "VID_20150630_120000.mp4"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Ada from 0 s, Bob in her place from 1 s, nobody from 2 s, and Ada again from 5 s."""
    ada, bob = portraits("Ada")[8], portraits("Bob")[5]
    frames = [*shot(ada, 1), *shot(bob, 1), *shot(None, 3), *shot(ada, 1)]
    return write_clip(tmp_path_factory.mktemp("clip") / NAME, frames[::5], rate=5)


@pytest.fixture
def library(named, album, clip):
    shutil.copy(clip, album)
    assert subface.scan(named).faces == 16
    return Library(named)


def times(gallery, *names):
    return [tuple(map(round, one.times)) for one in subface.find(gallery, *names, since=2015)]


def test_each_appearance_is_one_face_with_its_time(library, named, album):
    assert times(named, "Ada") == [(0, 5)]
    assert times(named, "Ada", "Bob") == [(0, 1, 5)]
    (match,) = library.search(PhotoQuery(["Bob"], since=2015)).photos
    assert (match.taken, match.seconds) == ("2015-06-30T12:00:00", 6)
    bob = library.faces(photo=match.photo)[1]
    picture = library.picture(match.photo, at=bob.pictured)
    assert (bob.name, bob.size, named.identify(picture)[0].name) == ("Bob", picture.size, "Bob")
    assert np.asarray(library.picture(match.photo, at=3, side=100)).std() < 3
    assert library.picture(match.photo, at=1e30).size == picture.size
    with pytest.raises(InputError, match="is a video"):
        library.add_face(match.photo, bob.box, "Bob")
    assert len(subface.tag(named)) == 11
    assert not (album / f"{NAME}.xmp").exists()


@pytest.mark.slow
def test_decisions_outlast_rereading_moving_new_metadata_and_converting(library, named, album):
    first = next(one for one in library.faces(person="Ada") if one.time == 0)
    library.reject([first.id])
    assert subface.scan(named, reread=True, min_face=70).faces == 16
    (album / NAME).rename(moved := album / "20160101.mp4")
    assert subface.scan(named).moved == 1
    moved.write_bytes(moved.read_bytes() + b"\0\0\0\x08free")
    scan = subface.scan(named)
    assert (scan.read, scan.faces, scan.dormant, times(named, "Ada")) == (1, 16, 0, [(5,)])
    frames = [cv2.resize(one.pixels, None, fx=0.8, fy=0.8) for one in read_clip(moved)[0]]
    write_clip(album / "20160102.avi", frames, "mjpeg", rate=5)
    moved.unlink()
    assert (subface.scan(named).dormant, times(named, "Ada")) == (0, [(5,)])


@pytest.mark.slow
def test_removed_people_leave_no_path_and_do_not_return(library, named, album):
    named.remove("Ada")
    named.remove("Bob")
    assert NAME.encode() not in named.path.read_bytes()
    subface.unscan(named)
    assert subface.scan(named, album).faces == 1


@pytest.mark.slow
def test_damaged_and_annotated_videos(named, album, clip):
    (album / "empty.mp4").touch()
    whole = write_clip(album / "cut.mkv", shot(portraits("Bob")[5], 2)).read_bytes()
    (album / "cut.mkv").write_bytes(whole[: len(whole) * 2 // 3])
    named.identify(clip, annotate=album)
    scan = subface.scan(named)
    assert ("empty.mp4" in scan.errors[0], "breaks off" in scan.remarks[0]) == (True, True)
    assert (scan.skipped, "cut" in found(named, "Bob")) == ({"output": 1}, True)


def test_a_scan_can_be_stopped_within_a_video(scanned, album, clip, monkeypatch):
    def stop(done, total):
        if done == 1:
            calls.append(total)
        if len(calls) == 3:
            raise KeyboardInterrupt

    calls = []
    monkeypatch.setattr("subface.parallel._WAITING_SECONDS", 0.001)
    shutil.copy(clip, album / "0.mp4")
    shutil.copy(portraits("Cy")[1], album / "z.pgm")
    with pytest.raises(KeyboardInterrupt):
        subface.scan(scanned, progress=stop)
    assert (calls, Library(scanned).summary().photos) == ([2, 2, 2], 14)


def test_only_appearances_that_overlap_share_a_scene():
    spans = [(0, 9), (1, 2), (2, 3), (2.5, 4), (9, 10)]
    footage = Footage(stays=[Stay(None, start, end, start, []) for start, end in spans])
    assert [timing.scene for _, timing in footage.timings()] == [1, 1, 2, 2, 3]
