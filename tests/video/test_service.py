"""A watch that nobody looks after: its webhook, its patience, and people who linger."""

import json
import os
import socket
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from itertools import islice

import cv2
import pytest
from clips import frame, serving, slides, stream, write_clip
from scenes import portraits

from subface.errors import InputError, PhotoError
from subface.video import live
from subface.video.frames import Frame
from subface.video.live import Patience
from subface.video.sources import open_video
from subface.watching import webhook
from subface.watching.webhook import Webhook

ADA, BOB, DEE = (portraits(name)[4] for name in ("Ada", "Bob", "Dee"))


@contextmanager
def receiver(*statuses):
    """A webhook's host and its requests. It answers with these statuses, and then with 204."""
    heard, answers = [], list(statuses)

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            heard.append(self)
            self.send_response(answers.pop(0) if answers else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with serving(Hook) as host:
        yield host, heard


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_webhook_gets_the_lines_that_are_printed(gallery, run):
    slides("clip.mp4", (None, 2), (ADA, 1), filmed="2027-01-04T08:00:00Z")
    with receiver() as (host, heard):
        hook = f"--webhook 'http://me:p%40ss@{host}/dé?key=1'"
        result = run(f"watch {gallery.path} clip.mp4 --json --label 'Front door' {hook}")
    assert [one.body for one in heard] == result.stdout.splitlines()
    assert (heard[0].path, heard[0].headers["Authorization"]) == (
        "/d%C3%A9?key=1",
        "Basic bWU6cEBzcw==",
    )
    events = [json.loads(one.body) for one in heard]
    assert [(one["name"], one["label"], one["end"]) for one in events] == [
        ("Ada", "Front door", None),
        ("Ada", "Front door", 3),
    ]
    times = {datetime.fromisoformat(one["time"]) for one in events}
    assert times == {datetime(2027, 1, 4, 8, 0, 2, tzinfo=UTC)}


def test_an_undated_clip_ended_when_it_was_written_and_a_label_has_no_password(gallery, tmp_path):
    clip = slides(tmp_path / "clip.mp4", (ADA, 1))
    os.utime(clip, (10**9, 10**9))
    event = next(iter(gallery.watch(clip, label="at rtsp://me:secret@door/live?key=secret")))
    assert (event.time.timestamp(), event.label) == (10**9 - 1, "at rtsp://door")


def test_someone_who_lingers_arrives_once(gallery, tmp_path):
    away = (None, 3)
    stays = [(ADA, 1), away, (DEE, 1), away, (ADA, 1), away, (DEE, 1), (None, 12), (ADA, 1)]
    events = list(gallery.watch(slides(tmp_path / "clip.mp4", *stays), linger=10))
    assert [(one.name, round(one.start), one.end) for one in events] == [
        ("Ada", 0, None),
        (None, 4, None),
        ("Ada", 0, 9),
        (None, 4, 13),
        ("Ada", 25, None),
        ("Ada", 25, 26),
    ]
    assert len({one.track for one in events}) == 3


def test_a_stranger_after_someone_is_an_arrival_of_their_own(gallery, tmp_path):
    eve = portraits("Eve")[4]
    stays = [(ADA, 1), (None, 3), (DEE, 1), (None, 3), (eve, 1)]
    events = gallery.watch(slides(tmp_path / "clip.mp4", *stays), linger=30)
    assert [one.name for one in events if one.end is None] == ["Ada", None, None]


def test_a_failed_post_is_repeated_only_if_that_may_help(monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_PAUSE", 0.01)
    notices = []
    with (
        receiver(503, 429, 204, 404, 302) as (host, heard),
        Webhook(f"http://{host}/secret", notices.append) as hook,
    ):
        for body in "abcd":
            hook.post(body)
        until(lambda: len(heard) == 6)
    assert "".join(one.body for one in heard) == "aaabcd"
    assert [notice.split(": ")[1][:33] for notice in notices] == [
        *["an event could not be posted (it ", "it gets events again."] * 2,
        "it did not get 2 of 4 events.",
    ]
    assert "secret" not in "".join(notices)


def test_an_event_is_given_up_and_the_queue_is_bounded(monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_PAUSE", 100)
    monkeypatch.setattr(webhook, "MOST_WAITING", 3)
    with receiver(500, 500, 500) as (host, heard):
        hook = Webhook(f"http://{host}", None)
        for body in "abcde":
            hook.post(body)
        with hook:
            until(lambda: len(heard) == 3)
    assert [one.body for one in heard] == ["c", "d", "e"]


def test_a_receiver_that_never_answers_holds_no_event_back(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT", 3600)
    clip = slides(tmp_path / "clip.mp4", (ADA, 1), (BOB, 1))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        events = iter(gallery.watch(clip, webhook=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        assert [one.name for one in islice(events, 4)] == ["Ada", "Bob", "Ada", "Bob"]
    assert list(events) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"webhook": "file:///secret"},
        {"webhook": "me:secret@host/"},
        {"webhook": "http://host:secret/"},
        {"webhook": "http://a secret/"},
        {"linger": -1},
        {"label": ""},
    ],
)
def test_bad_settings_are_refused_before_watching(gallery, settings):
    with pytest.raises(InputError) as refusal:
        gallery.watch("clip.mp4", **settings)
    assert "secret" not in str(refusal.value)


def test_a_misplaced_argument_is_not_quoted_whole(gallery, run):
    blob, address = "data:image/jpeg;base64," + "QUJD" * 22_500, "rtsp://me:secret@127.0.0.1:1/a"
    for command in ("identify {} {}", "enroll {} {}", "watch {} {}", "watch {} 0 --top {}"):
        assert len(run(command.format(gallery.path, blob), 2).output) < 1000
    for call in (gallery.enroll, lambda source: list(gallery.watch(source))):
        with pytest.raises((InputError, PhotoError), match="no such file"):
            call(blob)
    assert "argument (rtsp://...)" in run(f"watch {gallery.path} {address} {address}", 2).stderr


def test_a_service_waits_for_a_stream_and_outlasts_its_end(port):
    notices = []
    patience = Patience(notify=notices.append, service=True)
    with open_video(f"http://127.0.0.1:{port}", patience) as video:
        frames = iter(video)
        assert not isinstance(next(frames), Frame)
        with stream([frame()] * 3, [frame()] * 3, port=port):
            while len(notices) < 4:
                latest = next(frames)
        assert abs(video.clock_time(latest.time) - datetime.now(UTC)) < timedelta(seconds=30)
    assert [notice.split(": ")[1][:22] for notice in notices] == [
        "no video came (Connect",
        "connected.",
        "the server closed the ",
        "connected again, after",
    ]


@pytest.mark.slow
def test_a_service_reconnects_to_a_camera_that_sends_only_sound(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_LONGEST_BLANK", 0)
    monkeypatch.setattr(live, "DEFAULT_TIMEOUT", 1)
    clip = write_clip(tmp_path / "hung.ts", [frame()] * 60, sound=("mp2", 0, 60)).read_bytes()

    class Hung(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            with suppress(OSError):
                for start in range(0, len(clip), step := len(clip) // 200):
                    self.wfile.write(clip[start : start + step])
                    time.sleep(0.02)

    notices = []
    patience = Patience(notify=notices.append, service=True)
    with serving(Hung) as host, open_video(f"http://{host}", patience) as video:
        next(one for one in video if not isinstance(one, Frame))
    assert "its picture has stopped. Reconnecting" in notices[0]


def test_a_service_waits_for_a_camera_to_be_plugged_in(tmp_path, monkeypatch):
    clip, real = write_clip(tmp_path / "clip.mp4", [frame()] * 3), cv2.VideoCapture
    captures = [real(), real(str(clip))]
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: captures.pop(0) if captures else real())
    with open_video(0, Patience(service=True)) as video:
        assert [isinstance(one, Frame) for one in islice(video, 2)] == [False, True]


def test_a_service_does_not_hammer_a_camera_that_refuses_its_password(port, monkeypatch):
    monkeypatch.setattr("subface.video.live._LONGEST_PAUSE", 0.01)
    patience, asked = Patience(service=True), []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self)
            self.send_error(403)

    with open_video(f"http://127.0.0.1:{port}", patience), serving(Refusing, port=port):
        until(lambda: asked)
        time.sleep(0.2)
    assert len(asked) == 1


def test_a_service_ends_at_its_timeout_when_stopped_and_for_a_wrong_password(gallery, port):
    nowhere = f"http://127.0.0.1:{port}"
    with pytest.raises(PhotoError, match=r"no frame for 0\.3 seconds"):
        list(gallery.watch(nowhere, webhook=nowhere, timeout=0.3))
    watching = gallery.watch(nowhere, webhook=nowhere)
    threading.Timer(0.2, watching.stop).start()
    assert list(watching) == []
    with stream([], status=401) as host, pytest.raises(PhotoError, match="401"):
        list(gallery.watch(f"http://{host}", webhook=nowhere))
