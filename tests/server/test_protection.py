import inspect
import os
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from certificates import certificate
from photo_bytes import photo_of

from subface.api.gallery import Gallery
from subface.cli import serve as command
from subface.errors import GalleryError, InputError, MissingExtraError
from subface.server import Server, serve, uploads


@contextmanager
def upload_begun(server, header, body=b""):
    """A connection on which an upload has started and does not end."""
    url = httpx.URL(server.url)
    with socket.create_connection((url.host, url.port), timeout=20) as connection:
        connection.sendall(
            f"POST /api/identify HTTP/1.1\r\nHost: {url.host}\r\n"
            f"Authorization: Bearer {server.token}\r\n{header}\r\n\r\n".encode()
            + body
        )
        yield connection


def test_every_route_needs_the_token_in_its_header(server, api):
    paths = api.get("/openapi.json").json()["paths"]
    del api.headers["Authorization"]
    for path, methods in paths.items():
        for method in methods:
            for attempt in (
                {"params": {"token": server.token}},
                {"headers": {"Cookie": f"token={server.token}"}},
                {"headers": {"Authorization": f"Bearer {server.token[:-1]}"}},
                {"headers": {"Authorization": "Bearer é".encode()}},
            ):
                assert api.request(method, path.format(id=1), **attempt).status_code == 401
    assert server.token not in api.get("/").text


def test_other_hosts_and_origins_are_refused_even_with_the_token(server, api):
    port = httpx.URL(server.url).port
    for headers in (
        {"Host": f"rebound.test:{port}"},
        {"Host": f"localhost.rebound.test:{port}"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://127.0.0.1"},
        {"Origin": "null"},
    ):
        for path in ("/", "/api/people"):
            assert api.get(path, headers=headers).status_code == 403
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert api.get("/api/people", headers=tunnel).status_code == 200


def test_health_needs_no_token_and_tells_nothing(api):
    del api.headers["Authorization"]
    assert api.get("/api/health").json() == {"status": "ok"}
    assert api.get("/api/health", headers={"Host": "rebound.test"}).status_code == 403


def test_an_allowed_name_works_behind_a_proxy_and_no_other_does(gallery, start):
    server, api = start(gallery, allow_host="Faces.test")
    for status, headers in [
        (200, {"Host": "faces.test:8443", "Origin": "https://faces.test:8443"}),
        (200, {"Origin": "https://faces.test"}),
        (401, {"Host": "faces.test", "Authorization": ""}),
        (403, {"Host": "faces.test", "Origin": "https://faces.test:8443"}),
        (403, {"Host": "faces.test", "Origin": "https://other.test"}),
        (403, {"Host": "faces.test.other.test"}),
        (403, {"Host": "other.test", "X-Forwarded-Host": "faces.test"}),
    ]:
        assert api.get("/api/people", headers=headers).status_code == status, headers
    assert (server.url.startswith("http://127.0.0.1:"), server.is_exposed) == (True, False)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")
def test_another_address_can_be_listened_at(gallery, start):
    server, api = start(gallery, host="127.0.0.2")
    assert server.url.startswith("http://127.0.0.2:")
    assert api.get("/api/people", headers={"Origin": server.url}).status_code == 200
    assert api.get("/api/people", headers={"Host": "127.0.0.3"}).status_code == 403


def test_https(gallery, tmp_path):
    pem, key = certificate(tmp_path, "localhost")
    with (
        Server(gallery, port=0, allow_host="localhost", certificate=pem, key=key) as server,
        httpx.Client(verify=ssl.create_default_context(cafile=pem), trust_env=False) as client,
    ):
        assert server.link.startswith("https://localhost:")
        for origin, status in ((server.url, 200), (server.url.replace("https", "http"), 403)):
            headers = {"Authorization": f"Bearer {server.token}", "Origin": origin}
            assert client.get(f"{server.url}/api/people", headers=headers).status_code == status


def test_no_answer_may_be_cached_framed_or_shared(api):
    for path in ("/", "/main.js", "/api/people", "/api/faces/1", "/api/faces/99"):
        headers = api.get(path).headers
        assert headers["Cache-Control"] == "no-store"
        assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert not {"set-cookie", "access-control-allow-origin"} & set(headers)


def test_no_path_or_address_from_a_client_is_opened(api, other_site, tmp_path):
    address, heard = other_site
    photo = tmp_path / "Cy.jpg"
    photo.write_bytes(photo_of("Cy"))
    for named in (str(photo), str(tmp_path), address):
        assert api.post("/api/identify", content=named).status_code == 422
        assert api.post("/api/enroll", params={"name": named}).status_code == 422
        for option in ("photos", "annotate", "copy_to"):
            response = api.post("/api/identify", params={option: named}, content=photo_of("Cy"))
            assert response.status_code == 422
    assert api.get("/%2e%2e/app.py").status_code == 404
    assert heard == []


def test_the_upload_limit_holds_before_the_body_ends(server, api):
    with upload_begun(server, "Content-Length: 1000001") as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    chunk = b"f4241\r\n" + bytes(1_000_001)
    with upload_begun(server, "Transfer-Encoding: chunked", chunk) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert "limit of 1 MB" in api.post("/api/identify", content=bytes(5_000_000)).json()["detail"]
    assert api.post("/api/identify", content=photo_of("Ada").ljust(10**6)).status_code == 200


def test_stalled_and_dropped_uploads_give_their_place_back(server, api, monkeypatch, caplog):
    for _ in range(10):
        with upload_begun(server, "Content-Length: 100", b"part"):
            pass
    assert api.post("/api/identify", content=photo_of("Ada")).status_code == 200
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 0.05)
    with upload_begun(server, "Content-Length: 100", b"part") as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


@pytest.mark.parametrize("sent", [4, 999_999], ids=["at once", "near the limit"])
def test_stalled_uploads_do_not_hold_up_another(server, api, monkeypatch, sent):
    monkeypatch.setattr(uploads, "UPLOAD_SECONDS", 3600)
    monkeypatch.setattr(uploads, "PAUSE_SECONDS", 3600 if sent == 4 else 0.3)
    with ExitStack() as stalled:
        for _ in range(10):
            stalled.enter_context(upload_begun(server, "Content-Length: 1000000", bytes(sent)))
        assert api.post("/api/identify", content=photo_of("Ada")).status_code == 200


def test_waiting_uploads_are_neither_read_nor_decoded(api, gallery, monkeypatch):
    held, decoding, release = [], [], threading.Event()
    make_room = uploads.Uploads._make_room

    async def counted(self, claim, size):
        await make_room(self, claim, size)
        held.append(size)

    def identify(photo, **_):
        decoding.append(photo)
        release.wait(30)
        return []

    monkeypatch.setattr(uploads.Uploads, "_make_room", counted)
    monkeypatch.setattr(gallery, "identify", identify)
    with ThreadPoolExecutor(12) as pool:
        answers = [pool.submit(api.post, "/api/identify", content=bytes(10**6)) for _ in range(12)]
        while sum(held) < 4 * 10**6 or len(decoding) < 2:
            assert not any(answer.done() for answer in answers)
            time.sleep(0.01)
        assert api.get("/api/people").status_code == 200
        most_bytes, most_decoded = sum(held), len(decoding)
        release.set()
    assert most_bytes <= 6 * 10**6
    assert most_decoded == 2
    assert {answer.result().status_code for answer in answers} == {200}


def test_bad_settings_are_explained(server, gallery, tmp_path):
    with pytest.raises(GalleryError, match="create=True"):
        serve(tmp_path / "mistyped.db")
    with pytest.raises(InputError, match="for a new gallery"):
        serve(gallery.path, method="pca")
    assert not (tmp_path / "mistyped.db").exists()
    for settings, cause in [
        ({"port": httpx.URL(server.url).port}, "port=0"),
        ({"port": 70000}, "`port` must be"),
        ({"token": "short"}, "16 to 512"),
        ({"max_upload": 0}, "max_upload"),
        ({"allow_host": "*"}, "no scheme, port or wildcard"),
        ({"allow_host": ["https://faces.test"]}, "no scheme, port or wildcard"),
        ({"allow_host": "faces.test:443"}, "no scheme, port or wildcard"),
        ({"host": ""}, "no name for `host`"),
        ({"key": gallery.path}, "Add `certificate`"),
        ({"certificate": __file__}, "no such pair"),
        ({"certificate": tmp_path / "missing.pem"}, "No such file"),
    ]:
        with pytest.raises(InputError, match=cause):
            Server(gallery, **settings)


def test_a_missing_extra_is_named_before_anything_is_created(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(MissingExtraError, match="'serve' extra"):
        serve(tmp_path / "new.db", create=True)
    assert list(tmp_path.iterdir()) == []


def test_the_command_and_the_function_share_their_defaults():
    function = inspect.signature(serve).parameters
    given = command.serve.make_context("serve", ["people.db"]).params
    for name in given.keys() - {"gallery", "folders"}:
        assert given[name] == function[name].default


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.slow
def test_the_command_prints_its_link_logs_nothing_and_leaves_no_files(tmp_path):
    (tmp_path / "temp").mkdir()
    token, options = "chosen-by-the-user", ["--create", "--method", "pca", "--port", "0"]
    with subprocess.Popen(
        [sys.executable, "-m", "subface", "serve", tmp_path / "new.db", *options],
        env=os.environ | {"TMPDIR": str(tmp_path / "temp"), "SUBFACE_TOKEN": token},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test run in the background ignores SIGINT, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            url, printed = process.stdout.readline().strip().split("/#token=")
            response = httpx.post(
                f"{url}/api/enroll?name=Ada",
                headers={"Authorization": f"Bearer {token}"},
                content=photo_of("Ada").ljust(3 * 10**6),
                timeout=60,
                trust_env=False,
            )
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert url.startswith("http://127.0.0.1:")
    assert (printed, response.status_code, process.returncode, out) == (token, 201, 130, "")
    assert len(err.strip().splitlines()) == 1
    assert token not in err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new.db", "temp"]
    with Gallery.open(tmp_path / "new.db") as gallery:
        assert gallery.info().method == "pca"
