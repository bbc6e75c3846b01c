"""A network camera, played by a real RTSP server on loopback."""

import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import av
import pytest
from clips import RATE, SIZE, shot
from scenes import portraits

from subface.errors import PhotoError

pytestmark = pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs the mediamtx server")

SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: me, pass: secret, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  door:
"""


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def camera(folder, port, name):
    """A server that shows one person until the block ends, and is then killed."""
    (folder / "server.yml").write_text(SETTINGS.format(port=port))
    address, showing = f"rtsp://me:secret@127.0.0.1:{port}/door", threading.Event()

    def publish():
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
        with av.open(address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as out:
            video = out.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1])
            for pixels in shot(portraits(name)[4], 1.25) * 100:
                out.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
                showing.set()
                time.sleep(1 / RATE)

    def publish_while_served():
        while server.poll() is None:
            with suppress(av.FFmpegError):
                publish()
            time.sleep(0.05)

    with subprocess.Popen(["mediamtx", "server.yml"], cwd=folder) as server:
        publisher = threading.Thread(target=publish_while_served)
        publisher.start()
        try:
            assert showing.wait(30)
            yield address
        finally:
            server.kill()
            publisher.join()


def test_a_camera_that_restarts_is_followed(gallery, tmp_path, port):
    notices = []
    with camera(tmp_path, port, "Ada") as address:
        watching = gallery.watch(address, timeout=30, notify=notices.append)
        events = iter(watching)
        assert next(events).name == "Ada"
    left = next(one for one in events if one.end)
    with camera(tmp_path, port, "Bob"):
        came = next(events)
        watching.stop()
        list(events)
    assert (left.name, came.name, came.source) == ("Ada", "Bob", f"rtsp://127.0.0.1:{port}")
    assert came.start > left.end
    assert ["Reconnecting" in notices[0], "connected again" in notices[1]] == [True, True]


def test_a_camera_that_stays_away_is_an_error(gallery, tmp_path, port):
    with camera(tmp_path, port, "Ada") as address:
        events = iter(gallery.watch(address, timeout=3))
        next(events)
    with pytest.raises(PhotoError, match="no frame for 3 seconds"):
        list(events)


def test_a_wrong_password_is_named_and_not_shown(gallery, run, tmp_path, port):
    with camera(tmp_path, port, "Ada") as address:
        result = run(f"watch {gallery.path} {address.replace('secret', 'mistyped')}", 2)
    assert "401 Unauthorized" in result.stderr
    assert "mistyped" not in result.output
