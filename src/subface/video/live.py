"""Cameras and streams: always the newest frame, and another try when the connection breaks."""

import errno
import threading
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

import av
import cv2
import numpy as np
from av.container import InputContainer

from subface.errors import InputError, PhotoError
from subface.faces.geometry import Pixels
from subface.video.decoding import Decoder, open_container
from subface.video.frames import DEFAULT_TIMEOUT, USUAL_FRAME, Frame, Gap, Video

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "rtp", "udp", "tcp")
# On these protocols a closed connection means a lost camera. On the others it is the stream's end.
_ENDLESS = ("rtsp", "rtsps", "rtmp", "rtmps")
_STREAM_OPTIONS = {
    # A server may point to other addresses, but never to a file on this machine.
    "protocol_whitelist": "http,https,httpproxy,tls,crypto,tcp,udp,rtp,rtmp,rtmps",
    # UDP loses packets on Wi-Fi, which smears the picture until the next key frame.
    "rtsp_flags": "prefer_tcp",
    # FFmpeg would hold back five seconds of frames to measure a rate that we do not need.
    "fpsprobesize": "0",
    "analyzeduration": "2000000",
}
# An hour is more than any restart takes, and rules out a value meant in milliseconds.
_LONGEST_TIMEOUT = 3600
# In seconds: between attempts to reconnect, and between looks at whether to stop.
_RETRY_EVERY, _POLL_EVERY = 0.5, 0.1
# A healthy reader ends within a frame. A stuck one is left to end at its own timeout.
_CLOSING_WAIT = 0.5


@dataclass(frozen=True)
class Patience:
    """How long a source may send no frame, whom to tell of trouble, and when to stop waiting."""

    timeout: float = DEFAULT_TIMEOUT
    notify: Callable[[str], None] | None = None
    stopping: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(
                f"`timeout` must be above 0 and at most {_LONGEST_TIMEOUT} seconds, "
                f"not {self.timeout}."
            )


class LiveVideo(Video):
    """See `Video`. A thread reads the source, so that frames never queue and no wait overruns.

    A frame's time is when it arrived, in seconds after the first, which arrived at `began`.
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

    def close(self) -> None:
        self._closing.set()
        self._reader.join(_CLOSING_WAIT)

    def __iter__(self) -> Iterator[Frame | Gap]:
        lost, shown = False, 0.0
        while (event := self._next_event()) is not None:
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Frame):
                if lost:
                    self._tell(f"connected again, after {event.time - shown:.1f} seconds.")
                lost, shown = False, event.time
                yield event
            elif not lost:
                lost = True
                self._tell(f"{event}. Reconnecting.")
                yield Gap()

    @abstractmethod
    def _pictures(self) -> Iterator[tuple[Pixels, float] | str]:
        """Each picture with its duration, or why the connection was lost, until `_closing`."""

    def _tell(self, news: str) -> None:
        if self._patience.notify is not None:
            self._patience.notify(f"{self.name}: {news}")

    def _next_event(self) -> Frame | str | Exception | None:
        with self._changed:
            while not self._patience.stopping.is_set():
                if self._events:
                    return self._events.popleft()
                if time.monotonic() - self._latest > self._patience.timeout:
                    return PhotoError(
                        f"{self.name}: no frame for {self._patience.timeout:g} seconds. "
                        "Check the connection, or wait longer with `timeout`."
                    )
                self._changed.wait(_POLL_EVERY)
        return None

    def _read_on(self) -> None:
        try:
            for picture in self._pictures():
                self._post(picture if isinstance(picture, str) else self._stamped(*picture))
        except Exception as error:  # noqa: BLE001 - raised again in the thread that iterates
            self._post(error)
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


class Camera(LiveVideo):
    """A camera by number or device. OpenCV opens it, since FFmpeg wants a name on Windows."""

    def __init__(self, device: str, patience: Patience) -> None:
        if device.startswith("-"):
            raise InputError(f"Cameras count from 0, so there is no camera {device}.")
        self._capture = cv2.VideoCapture(int(device) if device.isdecimal() else device)
        if not self._capture.isOpened():
            raise PhotoError(
                f"camera {device}: cannot be opened. "
                "Check that it is plugged in, allowed, and not in use."
            )
        super().__init__(f"camera {device}", patience)

    def _pictures(self) -> Iterator[tuple[Pixels, float]]:
        try:
            while not self._closing.is_set():
                found, pixels = self._capture.read()
                if not found:
                    raise PhotoError(f"{self.name}: it sends no more frames. Check the connection.")
                yield np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8), USUAL_FRAME
        finally:
            self._capture.release()


def connect(address: str, timeout: float) -> InputContainer:
    """Open an address. FFmpeg's errors quote it, password and all: print only their `strerror`."""
    # Reading gives up after half of the timeout, which leaves time to connect again.
    return open_container(address, _STREAM_OPTIONS, (timeout, timeout / 2))


def failure(error: av.FFmpegError) -> str:
    """Why a connection failed, without its address."""
    return "no answer in time" if isinstance(error, av.ExitError) else str(error.strerror)


class NetworkStream(LiveVideo):
    """A stream whose first `connection` is open already."""

    def __init__(
        self, connection: InputContainer, address: str, name: str, patience: Patience
    ) -> None:
        self._first, self._address = connection, address
        super().__init__(name, patience)

    def _pictures(self) -> Iterator[tuple[Pixels, float] | str]:
        connection: InputContainer | None = self._first
        while not self._closing.is_set():
            try:
                with connection or connect(self._address, self._patience.timeout) as opened:
                    yield from self._received(opened)
                if self.began is None:
                    raise PhotoError(f"{self.name}: it sent no frame. Check the address.")
                if self._address.partition(":")[0] not in _ENDLESS:
                    return
                yield "the server closed the connection"
            except av.FFmpegError as error:
                yield f"the connection broke ({failure(error)})"
            connection = None
            self._closing.wait(_RETRY_EVERY)

    def _received(self, connection: InputContainer) -> Iterator[tuple[Pixels, float]]:
        decoder = Decoder(connection, self.name, live=True)
        try:
            for packet in connection.demux(decoder.stream):
                frames = []
                with suppress(av.FFmpegError):  # the picture recovers at the next key frame
                    frames = decoder.stream.decode(packet)
                for frame in (frame for frame in frames if not frame.is_corrupt):
                    yield decoder.pixels(frame), decoder.duration(frame)
                if self._closing.is_set():
                    return
        except av.FFmpegError as error:
            # This is how FFmpeg reports the close of an HTTP response that stated no length.
            if error.errno != errno.EIO:
                raise
