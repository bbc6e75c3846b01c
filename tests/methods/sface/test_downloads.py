"""Getting the files, from a stand-in for the hub on this machine."""

import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from subface.errors import DataFileError
from subface.methods.sface.downloads import SFACE, YUNET, Published

CONTENT = bytes(range(256)) * 400
FILE = Published("maker/network", "network.onnx", hashlib.sha256(CONTENT).hexdigest(), "abc")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        # Like the hub, it sends the client elsewhere for a large file.
        self.send_response(302 if "/resolve/" in self.path else self.server.status)
        self.send_header("Location", "/storage")
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT if "/resolve/" in self.path else self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.content, server.requests = 200, CONTENT, []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_TOKEN", "the user's own")
        monkeypatch.delenv("SUBFACE_NETWORKS")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_without_the_users_token(hub, tmp_path):
    assert FILE.fetch().path.read_bytes() == CONTENT
    assert files_in(tmp_path) == [FILE.name]
    assert hub.requests[0].path == "/maker/network/resolve/abc/network.onnx"
    assert not any("Authorization" in request.headers for request in hub.requests)
    hub.requests.clear()
    assert FILE.fetch().sha256 == FILE.sha256
    assert hub.requests == []


@pytest.mark.parametrize(
    ("status", "content", "cause"),
    [
        (403, b"", "the server answered 403"),
        (404, b"", "the server answered 404"),
        (200, CONTENT[:5000], "Cannot download"),
        (200, CONTENT[::-1], "its SHA-256 differs"),
    ],
    ids=["refused", "gone", "interrupted", "wrong"],
)
def test_a_failure_says_which_files_to_put_where_and_keeps_nothing(
    hub, tmp_path, status, content, cause
):
    hub.status, hub.content = status, content
    with pytest.raises(DataFileError, match=cause) as failure:
        FILE.fetch()
    for part in (YUNET.name, SFACE.name, str(tmp_path / "cache"), "SUBFACE_NETWORKS"):
        assert part in str(failure.value)
    assert files_in(tmp_path) == []
    hub.status, hub.content = 200, CONTENT
    assert FILE.fetch().path.read_bytes() == CONTENT


def test_without_a_connection_no_gallery_is_left(hub, run, tmp_path):
    hub.shutdown()
    hub.server_close()
    Image.new("L", (50, 50)).save("ada.png")
    result = run("enroll people.db ada.png --name Ada --method sface", status=2)
    (line,) = result.stderr.splitlines()
    assert f"Cannot download {YUNET.name}" in line
    assert files_in(tmp_path) == ["ada.png"]


def test_a_named_folder_is_checked_and_never_downloaded_to(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBFACE_NETWORKS", str(tmp_path))
    with pytest.raises(DataFileError, match=r"names a folder without network\.onnx"):
        FILE.fetch()
    (tmp_path / FILE.name).write_bytes(CONTENT[:-1])
    with pytest.raises(DataFileError, match="is not the published file"):
        FILE.fetch()
    (tmp_path / FILE.name).write_bytes(CONTENT)
    assert FILE.fetch().path == tmp_path / FILE.name
    assert hub.requests == []


def test_a_silent_server_is_asked_once(hub, monkeypatch):
    monkeypatch.setattr("subface.methods.sface.downloads.TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(DataFileError, match="timed out"):
            FILE.fetch()
        monkeypatch.setattr("subface.methods.sface.downloads.TIMEOUT", 8)
        with pytest.raises(DataFileError, match="timed out"):
            FILE.fetch()  # as the next photo of a batch does
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_nothing_is_asked_when_the_hub_is_set_offline(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(DataFileError, match="HF_HUB_OFFLINE"):
        FILE.fetch()
    assert hub.requests == []
