"""A network camera, played by a real RTSP server on loopback."""

import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import av
import pytest
from certificates import certificate
from clips import RATE, SIZE, free_port, shot
from scenes import portraits

from subface.errors import PhotoError
from subface.video.connecting import Trust
from subface.video.live import Patience
from subface.video.sources import open_video

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs the mediamtx server"),
]

SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: me, pass: secret, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  door:
"""


@contextmanager
def camera(folder, port, name, settings="rtmp: no"):
    """A server that shows one person until the block ends, and is then killed."""
    (folder / "server.yml").write_text(SETTINGS.format(port=port) + settings)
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


def test_an_encrypted_stream_needs_a_trusted_certificate_with_the_right_name(tmp_path, port):
    (own, key), (other, _) = certificate(tmp_path, "IPC"), certificate(tmp_path, "other")
    rtsps, rtmps = free_port(), free_port()
    settings = f"""
rtspEncryption: optional
rtspsAddress: 127.0.0.1:{rtsps}
rtspServerCert: {own}
rtspServerKey: {key}
rtmpEncryption: strict
rtmpsAddress: 127.0.0.1:{rtmps}
rtmpServerCert: {own}
rtmpServerKey: {key}
"""
    with camera(tmp_path, port, "Ada", settings):
        for address in (
            f"rtsps://me:secret@127.0.0.1:{rtsps}/door",
            f"rtmps://127.0.0.1:{rtmps}/door?user=me&pass=secret",
        ):
            for trust in (Trust(), Trust(own), Trust(other, "IPC")):
                with pytest.raises(PhotoError, match="certificate is not trusted"):
                    open_video(address, Patience(), trust)
            with open_video(address, Patience(), Trust(own, "IPC")) as video:
                assert next(iter(video)).pixels.shape[:2] == SIZE[::-1]
