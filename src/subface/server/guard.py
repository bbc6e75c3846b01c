"""Who may ask, and what a browser may do with the answer.

The token travels in a header and never in a cookie, which a browser would share with every other
port of this machine and attach to requests that other sites make.
"""

import re
import secrets
from collections.abc import Set
from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from subface.server.problems import problem

_LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})
# Any port, so that an SSH tunnel works.
_HOST = re.compile(r"(?:([a-z0-9._-]+)|\[([0-9a-f:.]+)\])(?::[0-9]+)?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "media-src 'self'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def host_name(host: str) -> str | None:
    """The name or address in a `Host` header, or None if it is no such header."""
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else None


class Guard:
    """Refuses a request before its body is read. Only the `public` paths need no token.

    It answers as loopback, as the address at which it was reached, and by its `names`.
    """

    def __init__(self, app: ASGIApp, token: str, public: Set[str], names: Set[str]) -> None:
        self._names = names
        self._app = app
        self._token = token.encode()
        self._public = public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._refusal(scope) or self._app
        await answer(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # A site that points its own name at this machine still sends that name.
        if host_name(host) not in {*_LOOPBACK, *self._names, scope["server"][0]}:
            return problem(
                403, "This server does not answer by that name. Start it with --allow-host NAME."
            )
        # A proxy that ends HTTPS may pass the host on, or put its own in that place.
        secure = (f"https://{name}" for name in (host, *self._names))
        if headers.get("origin") not in (None, f"{scope['scheme']}://{host}", *secure):
            return problem(403, "Pages of other sites may not use this server.")
        if scope["path"] in self._public:
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode(), self._token):
            return problem(
                401,
                "The token is missing or wrong. Take it from the link that 'subface serve' "
                "printed, and send the header 'Authorization: Bearer TOKEN'.",
                {"WWW-Authenticate": "Bearer"},
            )
        try:
            # Starlette would put U+FFFD for each bad byte, and so enrol a garbled name.
            unquote_to_bytes(scope["query_string"]).decode()
        except UnicodeDecodeError:
            return problem(400, "The query is not UTF-8. Percent-encode names as UTF-8.")
        return None
