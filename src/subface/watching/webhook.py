"""Posting events to a web address from a thread, so that a dead receiver never stalls the video."""

import base64
import http.client
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Self
from urllib.parse import quote, unquote_to_bytes, urlsplit

from subface.errors import InputError
from subface.video.frames import public_address

# At under a kilobyte each. Beyond this, the oldest are dropped.
MOST_WAITING = 1000
# In seconds. The pauses double from the first, until an event is too old to act on.
FIRST_PAUSE, _OLDEST = 1.0, 60.0
# In seconds: for each step of a request, and for the last events when the watch ends.
TIMEOUT = 5.0
# A receiver that gives any other status below 500 would give it again.
_TRY_LATER = (408, 429)


class Webhook:
    """Posts JSON to `address`, in order, for the length of a `with` block.

    It follows no redirection and uses no proxy. `notify` is told when posts begin to fail, and
    when they succeed again.
    """

    def __init__(self, address: str, notify: Callable[[str], None] | None) -> None:
        try:
            self._url = url = urlsplit(address.strip())
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError
            self._host, self._port = url.hostname.encode("idna").decode(), url.port
            self._connection()
        except (ValueError, http.client.InvalidURL):
            # The address is not quoted, since its path is often the receiver's secret.
            raise InputError("`webhook` must be an http or https address.") from None
        self._name, self._notify = public_address(address), notify
        self._waiting: deque[tuple[float, str]] = deque(maxlen=MOST_WAITING)
        self._changed = threading.Condition()
        self._posted = self._delivered = 0
        self._closing = self._failing = False

    def __enter__(self) -> Self:
        self._closing = False
        self._thread = threading.Thread(target=self._deliver_all, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(TIMEOUT)
        with self._changed:
            self._waiting.clear()
        if lost := self._posted - self._delivered:
            self._tell(f"it did not get {lost:,} of {self._posted:,} events.")

    def post(self, body: str) -> None:
        """Queue one event, and return at once."""
        with self._changed:
            self._waiting.append((time.monotonic(), body))
            self._posted += 1
            self._changed.notify()

    def _deliver_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    return
                posted, body = self._waiting.popleft()
            pause = FIRST_PAUSE
            while self._should_retry(body) and not self._closing:
                if time.monotonic() + pause > posted + _OLDEST:
                    break
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, pause)
                pause *= 2

    def _should_retry(self, body: str) -> bool:
        """Post once, and say whether it failed in a way that may pass."""
        try:
            status = self._request(body)
        except (OSError, http.client.HTTPException) as error:
            self._fail(getattr(error, "strerror", None) or "no proper answer")
            return True
        if not 200 <= status < 300:
            self._fail(f"it answered {status}")
            return status >= 500 or status in _TRY_LATER
        if self._failing:
            self._tell("it gets events again.")
        self._delivered, self._failing = self._delivered + 1, False
        return False

    def _request(self, body: str) -> int:
        url, headers = self._url, {"Content-Type": "application/json"}
        if url.username is not None:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        with closing(self._connection()) as connection:
            connection.request("POST", quote(target, "%/?&=+:;,@!$'()*"), body.encode(), headers)
            return connection.getresponse().status

    def _connection(self) -> http.client.HTTPConnection:
        is_plain = self._url.scheme == "http"
        kind = http.client.HTTPConnection if is_plain else http.client.HTTPSConnection
        return kind(self._host, self._port or kind.default_port, timeout=TIMEOUT)

    def _fail(self, cause: str) -> None:
        if not self._failing:
            self._failing = True
            self._tell(f"an event could not be posted ({cause}). Watching goes on.")

    def _tell(self, news: str) -> None:
        if self._notify is not None:
            self._notify(f"The webhook at {self._name}: {news}")
