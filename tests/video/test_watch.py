import csv
import io
import json
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from clips import shot, stream, write_clip
from scenes import portraits

from subface.errors import InputError, PhotoError
from subface.video.frames import Video, public_address

ADA, DEE = portraits("Ada")[4], portraits("Dee")[4]


def test_a_face_is_told_of_when_decided_and_when_gone(gallery, run):
    write_clip("clip.mp4", shot(ADA, 1) + shot(None, 1.2) + shot(DEE, 1))
    result = run(f"watch {gallery.path} clip.mp4 --json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["track"], row["name"], row["end"]) for row in rows] == [
        (1, "Ada", None),
        (1, "Ada", 1),
        (2, None, None),
        (2, None, 3.2),
    ]
    assert "ended at 0:03.2: 80 frames examined, 0 dropped" in result.stderr


def test_a_stream_that_ends(gallery, run, tmp_path):
    with stream(shot(ADA, 2)) as host:
        result = run(f"watch {gallery.path} http://me:secret@{host}/?key=secret --csv --annotate o")
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert (row["source"], row["name"]) == (f"http://{host}", "Ada")
    assert "The source ended" in result.stderr
    assert "secret" not in result.output
    (recorded,) = (tmp_path / "o").iterdir()
    with Video(recorded) as video:
        assert video.duration == pytest.approx(float(row["end"]), abs=0.1)


def test_a_stream_that_stalls_reports_its_faces_and_then_the_break(gallery):
    found = []
    with stream(shot(ADA, 2), then_stall=True) as host, pytest.raises(PhotoError, match="no frame"):
        found.extend(gallery.watch(f"http://{host}", timeout=1.5))
    assert (found[-1].name, found[-1].end is None) == ("Ada", False)


def test_a_slow_reader_gets_the_newest_frame():
    frames = [np.full((32, 32), 2 * number, np.uint8) for number in range(120)]
    with stream(frames, rate=200) as host, Video(f"http://{host}") as video:
        seen = []
        for frame in video.frames():
            seen.append(round(frame.pixels.mean() / 2))
            time.sleep(0.1)
    assert seen == sorted(seen)
    assert seen[-1] == 119
    assert len(seen) + video.dropped == 120
    assert video.dropped > 0


def test_a_camera_that_is_unplugged(gallery, tmp_path, monkeypatch):
    clip, real = write_clip(tmp_path / "clip.mp4", shot(ADA, 0.2)), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: real(str(clip)) if number else real())
    with pytest.raises(PhotoError, match="camera 1: it sends no more frames"):
        list(gallery.watch(1))
    with pytest.raises(PhotoError, match="camera 0: cannot be opened"):
        list(gallery.watch("0"))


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
    with Video(next(tmp_path.glob("watch-*.mp4"))) as video:
        assert video.duration > 0.4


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
