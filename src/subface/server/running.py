"""Starting and stopping. FastAPI and Uvicorn load only when a server is made."""

import errno
import os
import re
import secrets
import socket
import ssl
import sys
import threading
import time
from collections.abc import Iterable
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Self

from subface.api.gallery import Gallery
from subface.errors import GalleryError, InputError, MissingExtraError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_count, check_false_alarms
from subface.library.scanning import check_sources
from subface.parallel import job_count

DEFAULT_PORT = 8417
DEFAULT_MAX_UPLOAD = 100
DEFAULT_HOST = "127.0.0.1"
_EVERYWHERE = {"0.0.0.0", "::"}
_MOST_CONNECTIONS = 500
_SECONDS_TO_FINISH = 5


class Server:
    """Serves an open gallery from a background thread, for the length of a `with` block.

    `url` is its address, `token` what every API request must carry, and `link` the page with both.
    Port 0 is any free port. `max_upload` is in megabytes. `false_alarms` holds for the page, and
    for requests that give none.

    It listens at the address `host`, and answers to that address and to the names in `allow_host`.
    With the PEM files `certificate` and `key` it speaks HTTPS. `is_exposed` says that it speaks
    plain HTTP to other machines.

    It scans `folders` in the background. With `offer_sface` the page offers that method for a new
    library, and at a terminal the scan waits for the answer.
    """

    def __init__(
        self,
        gallery: Gallery,
        *folders: str | os.PathLike[str],
        offer_sface: bool = False,
        host: str = DEFAULT_HOST,
        allow_host: str | Iterable[str] = (),
        certificate: str | os.PathLike[str] | None = None,
        key: str | os.PathLike[str] | None = None,
        port: int = DEFAULT_PORT,
        token: str | None = None,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        max_upload: int = DEFAULT_MAX_UPLOAD,
        jobs: int | None = None,
    ) -> None:
        _check_extra()
        import uvicorn

        from subface.server.app import create_app
        from subface.server.scans import BackgroundScan
        from subface.server.uploads import Uploads

        check_false_alarms(false_alarms)
        check_count("max_upload", max_upload)
        self.token = _token(token)
        uploads = Uploads(max_upload * 10**6, job_count(jobs))
        allowed = [allow_host] if isinstance(allow_host, str) else allow_host
        names = [_name(one) for one in (*allowed, host)]
        _check_certificate(certificate, key)
        self.scan = BackgroundScan(gallery, folders, jobs, offer_sface=offer_sface)
        listener = _listen(names[-1], port)
        address, port = listener.getsockname()[:2]
        # As a name, the address would let in the pages of whatever runs on its port 443.
        names_allowed = {*names[:-1], *({names[-1]} - {address})} - _EVERYWHERE
        config = uvicorn.Config(
            create_app(gallery, self.token, uploads, self.scan, false_alarms, names_allowed),
            ssl_certfile=certificate,
            ssl_keyfile=key,
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            log_config=None,
            access_log=False,  # request lines hold people's names
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_keep_alive=75,  # longer than clients keep an idle connection, so no race
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        is_local = ip_address(address).is_loopback
        self.is_exposed = not is_local and certificate is None
        # On loopback and without a certificate, the allowed names are a proxy's.
        name = names[-1] if is_local and certificate is None else names[0]
        name = "localhost" if name in _EVERYWHERE else f"[{name}]" if ":" in name else name
        self.url = f"{'http' if certificate is None else 'https'}://{name}:{port}"
        # Browsers never send a fragment, so the token is in no request line and no Referer.
        self.link = f"{self.url}/#token={self.token}"
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), daemon=True)

    def __enter__(self) -> Self:
        if self.scan.folders and not (self.scan.state().offers_sface and sys.stdout.isatty()):
            self.scan.start()
        self._thread.start()
        while self._thread.is_alive() and not self._uvicorn.started:
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self._uvicorn.should_exit = True
        self._thread.join()
        self.scan.stop()

    def wait(self) -> None:
        """Block until Ctrl-C."""
        # After an interrupted `join`, Python takes the thread for finished.
        while self._thread.is_alive():
            time.sleep(0.5)


def serve(
    gallery: str | os.PathLike[str],
    *folders: str | os.PathLike[str],
    create: bool = False,
    method: str | None = None,
    host: str = DEFAULT_HOST,
    allow_host: str | Iterable[str] = (),
    certificate: str | os.PathLike[str] | None = None,
    key: str | os.PathLike[str] | None = None,
    port: int = DEFAULT_PORT,
    token: str | None = None,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    max_upload: int = DEFAULT_MAX_UPLOAD,
    jobs: int | None = None,
) -> None:
    """Print the link to a gallery's page, and serve it until Ctrl-C. See `Server`.

    `create` makes the gallery if there is none, with `method`. One that exists must have that
    method already, unless nobody is enrolled in it. `folders` imply `create`, and are scanned in
    the background.
    """
    _check_extra()
    if folders and not os.path.lexists(gallery):
        check_sources(
            [os.fspath(one) for one in folders], ()
        )  # a mistyped one must leave no gallery
    create = create or bool(folders)
    if method is not None and not create:
        raise InputError("`method` is for a new gallery. Add `create=True`, or leave it out.")
    if create:
        opened = Gallery.create(gallery, method, exist_ok=True)
    elif os.path.lexists(gallery):
        opened = Gallery.open(gallery)
    else:
        raise GalleryError(f"{gallery}: no such gallery. Check the path, or add `create=True`.")
    with (
        opened,
        Server(
            opened,
            *folders,
            offer_sface=method is None,
            host=host,
            allow_host=allow_host,
            certificate=certificate,
            key=key,
            port=port,
            token=token,
            false_alarms=false_alarms,
            max_upload=max_upload,
            jobs=jobs,
        ) as server,
    ):
        if server.is_exposed:
            print(
                "Without HTTPS, others on the network can read the token and the photos.",
                file=sys.stderr,
            )
        if (scan := server.scan.state()).offers_sface:
            doing = "Scanning with the default method" if scan.running else "The scan waits for you"
            print(f"{doing}. The page offers sface, which is far more accurate.", file=sys.stderr)
        print("Serving until Ctrl-C. Whoever has this link can use the gallery:", file=sys.stderr)
        print(server.link, flush=True)
        server.wait()


def _check_extra() -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise MissingExtraError("The server", "serve")


def _token(chosen: str | None) -> str:
    if chosen is None:
        return secrets.token_urlsafe(24)
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]{16,512}", chosen):
        raise InputError(
            "A token has from 16 to 512 letters, digits and signs of -._~+/=. "
            "Leave it unset to get a random one."
        )
    return chosen


def _name(host: str) -> str:
    """A host's name or address as the guard compares it."""
    from subface.server.guard import host_name

    name = host_name(host) or host_name(f"[{host}]")
    if name is None or name != host.lower().strip("[]"):
        raise InputError(
            f"{host!r} is no name for `host` or `allow_host`. "
            "Give one such as faces.home or 192.168.1.5, with no scheme, port or wildcard."
        )
    return name


def _check_certificate(
    certificate: str | os.PathLike[str] | None, key: str | os.PathLike[str] | None
) -> None:
    """Uvicorn would fail in its thread, or ask there for a key's password."""
    if certificate is None:
        if key is not None:
            raise InputError("`key` belongs to a certificate. Add `certificate`.")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = "they are no such pair" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(
            f"Cannot use {certificate} and {key or 'the key in it'}: {cause}. "
            "Give `certificate` and its `key` as PEM files, with no password."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"`port` must be from 0 to 65535, not {port}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(
                f"Cannot listen at {host}. Give `host` an address of this machine, "
                "or 0.0.0.0 for all."
            ) from None
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with `port`, or any free one with `port=0`."
        ) from None
    # asyncio does not set this on a socket that it is given, and each reply would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
