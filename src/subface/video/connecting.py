"""Opening a stream's address, and checking the certificate of an encrypted one."""

import errno
import os
import ssl
from dataclasses import dataclass
from functools import partial

import av
import certifi
from av.container import InputContainer

from subface.errors import InputError
from subface.video.decoding import demux, open_container

_ENCRYPTED = ("rtsps:", "rtmps:", "https:")
_STREAM_OPTIONS = {
    # A server may point to other addresses, but never to a file on this machine.
    "protocol_whitelist": "http,https,httpproxy,tls,crypto,tcp,udp,rtp,rtmp,rtmps",
    # UDP loses packets on Wi-Fi, which smears the picture until the next key frame.
    "rtsp_flags": "prefer_tcp",
    # FFmpeg would hold back five seconds of frames to measure a rate that we do not need.
    "fpsprobesize": "0",
    "analyzeduration": "2000000",
}


@dataclass(frozen=True)
class Trust:
    """The PEM `file` of certificates to trust, and the `name` that the server's must bear.

    By default, they are those of the usual authorities and the host of the address.
    """

    file: str | os.PathLike[str] | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        if self.file is None:
            if self.name is not None:
                raise InputError("`trust_name` needs the camera's certificate. Add `trust`.")
            return
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(self.file)
        except OSError as error:
            cause = "not a certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"{self.file}: {cause}. Give `trust` a PEM file.") from None

    @property
    def options(self) -> dict[str, str]:
        """FFmpeg's options. Its wheels do not know where this system keeps its authorities."""
        file = self.file or ssl.get_default_verify_paths().cafile or certifi.where()
        name = {"verifyhost": self.name} if self.name else {}
        return {"tls_verify": "1", "ca_file": os.fspath(file), **name}


def connect(address: str, trust: Trust, timeout: tuple[float, float]) -> InputContainer:
    """Open an address. FFmpeg's errors quote it, password and all: print only their `failure`."""
    options = _STREAM_OPTIONS | trust.options
    if not address.startswith("https:"):
        return open_container(address, options, timeout)
    # FFmpeg fetches the parts of an HLS playlist without the options for certificates. So HLS is
    # first ruled out, which is the ArgumentError, and then gets its parts from us.
    others = ",".join(av.formats_available - {"hls"})
    try:
        return open_container(address, options | {"format_whitelist": others}, timeout)
    except av.ArgumentError:
        fetch = partial(_Part, options, timeout)
        return open_container(address, options | {"http_persistent": "0"}, timeout, "hls", fetch)


def failure(error: av.FFmpegError, address: str) -> str:
    """Why a connection could not be made, without its address."""
    if isinstance(error, av.ExitError):
        return "no answer in time"
    # FFmpeg tells no more of a failed handshake than this code.
    if error.errno == errno.EIO and address.startswith(_ENCRYPTED):
        return (
            "its certificate is not trusted, has expired or is for another name, or the handshake "
            "broke off; give a camera's own with `trust`, and the name in it with `trust_name`"
        )
    return str(error.strerror)


class _Part:
    """The bytes at an address, as a file for FFmpeg. `asked` holds a range of bytes or a key."""

    def __init__(
        self,
        options: dict[str, str],
        timeout: tuple[float, float],
        address: str,
        _flags: int,
        asked: dict[str, str],
    ) -> None:
        self._container = open_container(address, asked | options, timeout, "data")
        self._packets, self._unread = demux(self._container), b""

    def read(self, size: int) -> bytes:
        unread = self._unread or bytes(next(self._packets, b""))
        self._unread = unread[size:]
        return unread[:size]

    def close(self) -> None:
        self._container.close()
