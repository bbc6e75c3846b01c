import csv
import io
import json
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler

import cv2
import numpy as np
import pytest
from clips import playlist, read_clip, serving, shot, stream, write_clip
from scenes import portraits

from subface.errors import InputError, PhotoError
from subface.video.frames import public_address
from subface.video.live import LiveVideo, Patience
from subface.video.sources import open_video

ADA, BOB, DEE = (portraits(name)[4] for name in ("Ada", "Bob", "Dee"))


def test_a_face_is_told_of_when_decided_and_when_gone(gallery, run):
    write_clip("clip.mp4", shot(ADA, 1) + shot(None, 2.8) + shot(DEE, 1))
    result = run(f"watch {gallery.path} clip.mp4 --json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["track"], row["name"], row["end"]) for row in rows] == [
        (1, "Ada", None),
        (1, "Ada", 1),
        (2, None, None),
        (2, None, 4.8),
    ]
    assert "ended at 0:04.8: 120 frames examined, 0 dropped" in result.stderr


def test_a_face_that_is_hidden_for_a_moment_does_not_arrive_again(gallery, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", shot(ADA, 1) + shot(None, 1.6) + shot(ADA, 1))
    assert [(one.track, one.end) for one in gallery.watch(clip)] == [(1, None), (1, 3.6)]


@pytest.mark.slow
def test_a_stream_that_ends(gallery, run, tmp_path):
    with stream(shot(ADA, 2)) as host:
        result = run(f"watch {gallery.path} http://me:secret@{host}/?key=secret --csv --annotate o")
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["source"], row["name"]) == (f"http://{host}", "Ada")
    assert "The source ended" in result.stderr
    assert "secret" not in result.output
    (recorded,) = (tmp_path / "o").iterdir()
    frames, error = read_clip(recorded)
    assert (frames[-1].time, error) == (pytest.approx(float(row["end"]), abs=0.1), None)
    assert sys.platform == "win32" or recorded.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_stalled_stream_reports_who_was_last_seen_and_then_the_break(gallery):
    found, notices = [], []
    frames = [*shot(ADA, 1.5), *shot(None, 1), "stall"]
    with stream(frames) as host, pytest.raises(PhotoError, match="no frame for 2 seconds"):
        found.extend(gallery.watch(f"http://{host}", timeout=2, notify=notices.append))
    assert [one.name for one in found if one.end] == ["Ada"]
    assert found[-1].frames <= 38
    assert notices == [f"http://{host}: the connection broke (no answer in time). Reconnecting."]


def test_the_timeout_holds_even_if_the_reader_never_returns():
    released = threading.Event()

    class Stuck(LiveVideo):
        def _pictures(self):
            released.wait()
            yield from ()

    with Stuck("camera", Patience(0.2)) as video, pytest.raises(PhotoError, match="no frame"):
        list(video)
    released.set()


@pytest.mark.parametrize("how", ["reset", pytest.param("stall", marks=pytest.mark.slow)])
def test_a_broken_stream_is_taken_up_again(gallery, run, how):
    with stream([*shot(ADA, 1.5), how], shot(BOB, 1.5)) as host:
        result = run(f"watch {gallery.path} http://me:secret@{host}/ --csv --timeout 4")
    assert [row["name"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["Ada", "Bob"]
    assert result.stderr.index("Reconnecting") < result.stderr.index("connected again")
    assert "secret" not in result.output


@pytest.mark.slow
def test_a_stream_that_does_not_come_back_is_an_error(gallery, run):
    with stream([*shot(ADA, 1.5), "reset"]) as host:
        result = run(f"watch {gallery.path} http://{host}/ --timeout 1.5", 2)
    assert "Ada" in result.stdout
    assert "Reconnecting" in result.stderr
    assert "no frame for 1.5 seconds" in result.stderr


@pytest.mark.slow
def test_stop_does_not_wait_for_a_silent_stream(gallery):
    with stream([*shot(ADA, 1.5), "stall"]) as host:
        watching = gallery.watch(f"http://{host}", timeout=3600)
        threading.Timer(2.5, watching.stop).start()
        assert list(watching)[-1].name == "Ada"
    assert watching.stopped


def test_a_file_behind_an_address_loses_no_frame(gallery, tmp_path):
    write_clip(tmp_path / "clip.mkv", shot(ADA, 1))
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as host:
        last = list(gallery.watch(f"http://{host}/clip.mkv"))[-1]
    assert (last.name, last.frames) == ("Ada", 25)


def test_a_server_cannot_point_to_a_file_on_this_machine(gallery, tmp_path):
    private = write_clip(tmp_path / "private.ts", shot(ADA, 1))
    (tmp_path / "list.m3u8").write_text(playlist(private.as_uri()))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(handler) as host, pytest.raises(PhotoError, match="no video came"):
        list(gallery.watch(f"http://{host}/list.m3u8"))


def test_a_slow_reader_gets_the_newest_frame():
    frames = [np.full((32, 32), 2 * number, np.uint8) for number in range(120)]
    with stream(frames, rate=200) as host, open_video(f"http://{host}", Patience()) as video:
        seen = []
        for frame in video:
            seen.append(round(frame.pixels.mean() / 2))
            time.sleep(0.1)
    assert seen == sorted(seen)
    assert seen[-1] == 119
    assert len(seen) + video.dropped == 120
    assert video.dropped > 0


def test_a_camera_gives_rgb(tmp_path, monkeypatch):
    red = np.full((32, 32, 3), (255, 0, 0), np.uint8)
    clip, real = write_clip(tmp_path / "clip.mp4", [red] * 5), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: real(str(clip)))
    with open_video(0, Patience()) as video:
        assert next(iter(video)).pixels[16, 16] == pytest.approx((255, 0, 0), abs=5)


def test_a_camera_that_is_unplugged(gallery, tmp_path, monkeypatch):
    clip, real = write_clip(tmp_path / "clip.mp4", shot(ADA, 0.2)), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: real(str(clip)) if number else real())
    with pytest.raises(PhotoError, match="camera 1: it sends no more frames"):
        list(gallery.watch(1))
    with pytest.raises(PhotoError, match="camera 0: cannot be opened"):
        list(gallery.watch("0"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_stopping_finishes_the_report_and_the_video(gallery, tmp_path, how):
    with stream(shot(ADA, 1) * 60) as host:
        line = ["watch", gallery.path, f"http://{host}", "--annotate", tmp_path]
        with subprocess.Popen(
            [sys.executable, "-m", "subface", *line], stdout=subprocess.PIPE, text=True
        ) as process:
            first = process.stdout.readline()
            process.send_signal(how)
            last = process.stdout.readlines()[-1]
    assert process.returncode == 0
    assert "to now" in first
    assert "Ada" in last
    assert "to now" not in last
    frames, error = read_clip(next(tmp_path.glob("watch-*.mp4")))
    assert error is None
    assert frames[-1].time > 0.3


def test_no_failure_prints_the_password(gallery, run, capfd):
    with stream([], status=401) as host:
        for line in (
            f"watch {gallery.path} http://me:secret@{host}/secret?key=secret",
            f"watch {gallery.path} htpp://me:secret@{host}/",
            f"watch {gallery.path} me:secret@{host}/video",
            f"watch http://me:secret@{host}/ {gallery.path}",
            f"identify {gallery.path} http://me:secret@{host}/a.mp4",
        ):
            output = run(line, 2).output
            assert "Error" in output
            assert "secret" not in output
    assert "secret" not in "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:se@cret@camera:554/live", "rtsp://camera:554"),
        ("RTSP://camera/user=me&password=secret", "rtsp://camera"),
        ("http://[::1]:80?key=secret", "http://[::1]:80"),
        ("rtsp://me:123/456@camera/live", "rtsp://..."),
        ("rtsp://me:secret", "rtsp://..."),
        ("C://videos/a.mp4", None),
    ],
)
def test_only_the_host_of_an_address_is_shown(address, shown):
    assert public_address(address) == shown


@pytest.mark.parametrize("timeout", [0, float("nan"), 1e9])
def test_a_bad_timeout(gallery, timeout):
    with pytest.raises(InputError, match="timeout"):
        list(gallery.watch("clip.mp4", timeout=timeout))
