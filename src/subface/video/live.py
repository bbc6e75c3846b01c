"""Cameras and streams: always the newest frame, and another try when the connection breaks."""

import errno
import math
import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import av
import cv2
import numpy as np
from av.container import InputContainer

from subface.errors import InputError, PhotoError
from subface.faces.geometry import Pixels
from subface.video.connecting import Trust, connect, failure
from subface.video.decoding import Decoder, demux
from subface.video.frames import DEFAULT_TIMEOUT, USUAL_FRAME, Frame, Gap, Video

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "rtp", "udp", "tcp")
# On these protocols a closed connection means a lost camera. On the others it is the stream's end.
_ENDLESS = ("rtsp", "rtsps", "rtmp", "rtmps")
# An hour is more than any restart takes, and rules out a value meant in milliseconds.
_LONGEST_TIMEOUT = 3600
# In seconds, between attempts to reconnect: a tenth of the time without a frame, within these.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 5.0
# Cameras lock an account after a few wrong passwords, so a service then waits this many seconds.
REFUSALS, _PAUSE_AFTER_REFUSAL = (av.HTTPUnauthorizedError, av.HTTPForbiddenError), 60.0
# In seconds. A camera whose encoder has hung may go on sending sound, so no read times out.
_LONGEST_BLANK = 30.0
# In seconds, between looks at whether to stop.
_POLL_EVERY = 0.1
# A healthy reader ends within a frame. A stuck one is left to end at its own timeout.
_CLOSING_WAIT = 0.5


@dataclass(frozen=True)
class Patience:
    """How long a source may send no frame, whom to tell of trouble, and when to stop waiting.

    A `service` also waits for a source that is not up yet, or that has ended its stream. Without a
    `timeout`, it waits for ever.
    """

    timeout: float | None = None
    notify: Callable[[str], None] | None = None
    service: bool = False
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        if self.timeout is not None and not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(
                f"`timeout` must be above 0 and at most {_LONGEST_TIMEOUT} seconds, "
                f"not {self.timeout}."
            )

    @property
    def limit(self) -> float:
        """The seconds without a frame after which to give up."""
        return self.timeout or (math.inf if self.service else DEFAULT_TIMEOUT)

    @property
    def per_attempt(self) -> tuple[float, float]:
        """The seconds to wait for a connection, and then for each read."""
        if math.isinf(self.limit):
            return DEFAULT_TIMEOUT, DEFAULT_TIMEOUT
        return self.limit, self.limit / 2  # which leaves time to connect again


class SourceLostError(PhotoError):
    """A connection that broke or could not be made, and is worth another try after `pause`."""

    def __init__(self, cause: str, pause: float | None = None) -> None:
        super().__init__(cause)
        self.pause = pause


class LiveVideo(Video):
    """See `Video`. A thread reads the source, so that frames never queue and no wait overruns.

    A frame's time is when it arrived, in seconds after the first, which arrived at `began`. Each
    attempt to reconnect that fails gives another `Gap`.
    """

    def __init__(self, name: str, patience: Patience) -> None:
        self.name, self._patience = name, patience
        self.began: datetime | None = None
        self._closing, self._changed = threading.Event(), threading.Condition()
        # Frames, the reasons for lost connections, and last of all an error or None.
        self._events: deque[Frame | str | Exception | None] = deque()
        self._origin = self._latest = time.monotonic()
        self._reader = threading.Thread(target=self._read_on, daemon=True)
        self._reader.start()

    @property
    def now(self) -> float:
        """The time that a frame would have if it arrived now."""
        return time.monotonic() - self._origin

    def clock_time(self, seconds: float) -> datetime:
        """When the frame with this time arrived."""
        # Counted back from now, since the clock may have been set or the machine have slept.
        return datetime.now(UTC) - timedelta(seconds=self.now - seconds)

    def close(self) -> None:
        self._closing.set()
        self._reader.join(_CLOSING_WAIT)

    def __iter__(self) -> Iterator[Frame | Gap]:
        shown: float | None = None
        troubles: set[str] = set()
        while (event := self._next_event()) is not None:
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Frame):
                if troubles and shown is not None:
                    self._tell(f"connected again, after {event.time - shown:.1f} seconds.")
                elif troubles:
                    self._tell("connected.")
                troubles, shown = set(), event.time
                yield event
                continue
            # A service says once why it cannot get back, or a new certificate would go unnoticed.
            if not troubles or (self._patience.service and event not in troubles):
                self._tell(f"{event}. {'Waiting for it' if shown is None else 'Reconnecting'}.")
            troubles.add(event)
            yield Gap()

    @abstractmethod
    def _pictures(self) -> Iterator[tuple[Pixels, float]]:
        """One connection's pictures and their durations, until `_closing` or the source's end."""

    def _tell(self, news: str) -> None:
        if self._patience.notify is not None:
            self._patience.notify(f"{self.name}: {news}")

    def _next_event(self) -> Frame | str | Exception | None:
        with self._changed:
            while not self._patience.stopping.is_set():
                if self._events:
                    return self._events.popleft()
                if time.monotonic() - self._latest > self._patience.limit:
                    return PhotoError(
                        f"{self.name}: no frame for {self._patience.limit:g} seconds. "
                        "Check the connection, or wait longer with `timeout`."
                    )
                self._changed.wait(_POLL_EVERY)
        return None

    def _read_on(self) -> None:
        while not self._closing.is_set():
            try:
                for picture in self._pictures():
                    self._post(self._stamped(*picture))
                break
            except SourceLostError as loss:
                self._post(str(loss))
                usual = (time.monotonic() - self._latest) / 10
                self._closing.wait(loss.pause or min(max(usual, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            except Exception as error:  # noqa: BLE001 - raised again in the thread that iterates
                self._post(error)
                break
        self._post(None)

    def _stamped(self, pixels: Pixels, duration: float) -> Frame:
        self._latest = time.monotonic()
        if self.began is None:
            self._origin, self.began = self._latest, datetime.now(UTC)
        return Frame(self._latest - self._origin, duration, pixels)

    def _post(self, event: Frame | str | Exception | None) -> None:
        with self._changed:
            if isinstance(event, Frame) and self._events and isinstance(self._events[-1], Frame):
                self._events.pop()
                self.dropped += 1
            self._events.append(event)
            self._changed.notify()

    def _trouble(self, cause: str, remedy: str) -> PhotoError:
        """What only a service waits out."""
        if self._patience.service:
            return SourceLostError(cause)
        return PhotoError(f"{self.name}: {cause}. {remedy}")


class Camera(LiveVideo):
    """A camera by number or device. OpenCV opens it, since FFmpeg wants a name on Windows."""

    def __init__(self, device: str, patience: Patience) -> None:
        if device.startswith("-"):
            raise InputError(f"Cameras count from 0, so there is no camera {device}.")
        self._device = int(device) if device.isdecimal() else device
        # macOS asks for the user's permission only from the main thread.
        self._first: cv2.VideoCapture | None = cv2.VideoCapture(self._device)
        super().__init__(f"camera {device}", patience)

    def _pictures(self) -> Iterator[tuple[Pixels, float]]:
        capture, self._first = self._first or cv2.VideoCapture(self._device), None
        try:
            if not capture.isOpened():
                remedy = "Check that it is plugged in, allowed, and not in use."
                raise self._trouble("cannot be opened", remedy)
            while not self._closing.is_set():
                found, pixels = capture.read()
                if not found:
                    raise self._trouble("it sends no more frames", "Check the connection.")
                yield np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8), USUAL_FRAME
        finally:
            capture.release()


class NetworkStream(LiveVideo):
    """A stream whose `first` connection is open already, unless a service is waiting for it."""

    def __init__(
        self,
        first: InputContainer | None,
        address: str,
        name: str,
        patience: Patience,
        trust: Trust,
    ) -> None:
        self._first, self._address, self._trust = first, address, trust
        super().__init__(name, patience)

    def _pictures(self) -> Iterator[tuple[Pixels, float]]:
        connection, self._first = self._first, None
        try:
            connection = connection or connect(
                self._address, self._trust, self._patience.per_attempt
            )
        except av.FFmpegError as error:
            cause = f"no video came ({failure(error, self._address)})"
            is_refused = self._patience.service and isinstance(error, REFUSALS)
            raise SourceLostError(cause, _PAUSE_AFTER_REFUSAL if is_refused else None) from None
        with connection:
            is_file = bool(connection.duration)
            yield from self._received(connection)
        if self.began is None:
            raise self._trouble("it sent no frame", "Check the address.")
        is_endless = self._address.partition(":")[0] in _ENDLESS
        if is_endless or (self._patience.service and not is_file):
            raise SourceLostError("the server closed the connection")

    def _received(self, connection: InputContainer) -> Iterator[tuple[Pixels, float]]:
        try:
            decoder = Decoder(connection, self.name, live=True)
        except PhotoError:
            if self._patience.service:  # a camera that is starting up may send sound alone
                raise SourceLostError("it has no picture that can be decoded") from None
            raise
        connected = time.monotonic()
        longest = max(_LONGEST_BLANK, self._patience.per_attempt[1])
        try:
            for packet in demux(connection):
                frames = []
                if packet.stream is decoder.stream:
                    with suppress(av.FFmpegError):  # the picture recovers at the next key frame
                        frames = decoder.stream.decode(packet)
                for frame in (frame for frame in frames if not frame.is_corrupt):
                    yield decoder.pixels(frame), decoder.duration(frame)
                if self._closing.is_set():
                    return
                if time.monotonic() - max(connected, self._latest) > longest:
                    raise SourceLostError("its picture has stopped")
        except av.FFmpegError as error:
            # This is how FFmpeg reports the close of an HTTP response that stated no length.
            if error.errno != errno.EIO:
                cause = failure(error, self._address)
                raise SourceLostError(f"the connection broke ({cause})") from None
