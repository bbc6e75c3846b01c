"""HTTPS streams. test_rtsp.py has the other encrypted ones."""

from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from certificates import certificate
from clips import frame, playlist, serving, stream, write_clip

from subface.errors import InputError, PhotoError
from subface.video.connecting import Trust
from subface.video.live import Patience
from subface.video.sources import open_video


def count_frames(address, *trust):
    with open_video(address, Patience(), Trust(*trust)) as video:
        return sum(1 for _ in video) + video.dropped


def test_a_certificate_must_be_trusted_and_bear_the_right_name(tmp_path, monkeypatch):
    own, (other, _) = certificate(tmp_path, "localhost"), certificate(tmp_path, "other")
    with stream(*[[frame()] * 3] * 3, certificate=own) as host:
        by_name = f"https://{host.replace('127.0.0.1', 'localhost')}"
        for wrong in [(by_name,), (by_name, other), (f"https://{host}", own[0])]:
            with pytest.raises(PhotoError, match="certificate is not trusted"):
                count_frames(*wrong)
        assert count_frames(by_name, own[0]) == 3
        assert count_frames(f"https://{host}", own[0], "localhost") == 3
        monkeypatch.setenv("SSL_CERT_FILE", str(own[0]))
        assert count_frames(by_name) == 3


def test_the_parts_of_a_playlist_are_checked_too(tmp_path):
    own, other = certificate(tmp_path, "IPC"), certificate(tmp_path, "other")
    private = write_clip(tmp_path / "part.ts", [frame()] * 25)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(handler, own) as host, serving(handler, other) as impostor:
        address = f"https://{host}/list.m3u8"
        (tmp_path / "list.m3u8").write_text(playlist("part.ts"))
        assert count_frames(address, own[0], "IPC") == 25
        for part in (f"https://{impostor}/part.ts", private.as_uri()):
            (tmp_path / "list.m3u8").write_text(playlist(part))
            with pytest.raises(PhotoError, match="no video came"):
                count_frames(address, own[0], "IPC")


def test_what_cannot_be_trusted_is_refused_at_once(tmp_path):
    for trust, cause in [
        ((tmp_path / "missing.pem",), "No such file"),
        ((__file__,), "not a certificate"),
        ((None, "IPC"), "Add `trust`"),
    ]:
        with pytest.raises(InputError, match=cause):
            Trust(*trust)
