"""Frames from a video file, a camera or a stream."""

import math
import os
import re
import threading
import time
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import cv2
import numpy as np

from subface.errors import InputError, PhotoError
from subface.faces.geometry import Pixels
from subface.files.photos import is_photo_file

VideoSource: TypeAlias = int | str | os.PathLike[str]

VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .mts .m2ts .wmv .flv .ogv .3gp".split()  # noqa: SIM905
)
DEFAULT_TIMEOUT = 10.0

_ADDRESS = re.compile(r"\s*([a-z][a-z\d+]+)://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "rtp", "udp", "tcp", "srt")
_USUAL_RATE = 25.0
# A damaged packet fails one read, and the frames after it may be sound.
_MOST_FAILED_READS = 100


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright picture (rows, columns, 3) in OpenCV's BGR order, `time` seconds in."""

    time: float
    pixels: Pixels


def is_video(path: str) -> bool:
    """Whether a file's name says that it is a video, and its content is not a photo's."""
    file = Path(path)
    # A named `.ts` file is one; found in a folder, it is more often TypeScript.
    if file.suffix.lower() not in VIDEO_SUFFIXES | {".ts"}:
        return False
    try:
        return not (file.is_file() and is_photo_file(file))
    except OSError:
        return True  # opening it will name the cause


def public_address(text: str) -> str | None:
    """A stream's scheme, host and port, or None if this is no address.

    Cameras take passwords and keys before the host, in the path and in the query.
    """
    found = _ADDRESS.fullmatch(text)
    if found is None:
        return None
    scheme, authority, rest = found.groups()
    host = authority.rpartition("@")[2]
    # With a slash in the password, what looks like the host is a part of it.
    plain = "@" not in rest and re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?", host)
    return f"{scheme.lower()}://{host if plain else '...'}"


class Video:
    """An open source of frames. `name` is safe to print.

    A source is `live` if it has no known length. It is then read on a thread of its own, and
    `frames` gives the newest frame each time, counting the others as `dropped`.
    """

    def __init__(self, source: VideoSource, timeout: float = DEFAULT_TIMEOUT) -> None:
        if not 0 < timeout <= 3600:
            raise InputError(f"timeout must be above 0 and at most 3600 seconds, not {timeout}.")
        self._timeout = timeout
        self._closing = threading.Event()
        self._reader: threading.Thread | None = None
        self.dropped = 0
        text = str(source) if isinstance(source, int) else os.fspath(source)
        address = public_address(text)
        self._is_camera = bool(re.fullmatch(r"-?\d{1,4}|/dev/(video\d+|v4l/.+)", text))
        self.name = address or (f"camera {text}" if self._is_camera else text)
        # Their own messages quote the address, password and all.
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        if self._is_camera:
            self._capture = self._open_camera(text)
        else:
            self._capture = self._open_stream(text) if address else self._open_file(Path(text))
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.duration = count / rate if count > 0 and rate > 0 else None
        # A file of varying rate gives the ticks of its clock instead.
        self.rate = rate if 0 < rate <= 300 else _USUAL_RATE
        self.live = self._is_camera or (address is not None and self.duration is None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._reader is not None:
            self._reader.join()
        self._capture.release()

    def frames(self) -> Generator[Frame, None, None]:
        """The frames in order. After the last, `PhotoError` if the source broke off."""
        return self._newest() if self.live else self._every()

    def _open_camera(self, text: str) -> cv2.VideoCapture:
        if text.startswith("-"):
            raise InputError(f"Cameras count from 0, so there is no camera {text}.")
        capture = cv2.VideoCapture(int(text)) if text.isdecimal() else cv2.VideoCapture(text)
        return self._checked(
            capture, "cannot be opened. Check that it is plugged in, allowed, and not in use."
        )

    def _open_stream(self, text: str) -> cv2.VideoCapture:
        scheme, _, rest = text.strip().partition(":")
        if scheme.lower() not in _SCHEMES:
            raise InputError(f"{self.name}: an address starts with one of {', '.join(_SCHEMES)}.")
        wait = math.ceil(self._timeout * 1000)
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, wait, cv2.CAP_PROP_READ_TIMEOUT_MSEC, wait]
        return self._checked(
            cv2.VideoCapture(opencv_text(f"{scheme.lower()}:{rest}"), cv2.CAP_FFMPEG, limits),
            "no video came from this address. Check it, the password and the network.",
        )

    def _open_file(self, path: Path) -> cv2.VideoCapture:
        if not path.is_file():
            # It may be an address typed without its scheme.
            name = "the source" if re.search("[@=]", self.name) else self.name
            raise PhotoError(f"{name}: no such file. Check the path; an address needs its scheme.")
        # FFmpeg takes an absolute path for a file, and lets no file refer to the network.
        return self._checked(
            cv2.VideoCapture(opencv_text(path.absolute()), cv2.CAP_FFMPEG),
            "not a video that can be read, or cut short. Copy it again, or export it as MP4.",
        )

    def _checked(self, capture: cv2.VideoCapture, complaint: str) -> cv2.VideoCapture:
        if not capture.isOpened():
            raise PhotoError(f"{self.name}: {complaint}")
        return capture

    def _read(self) -> Pixels | None:
        """The next picture with square pixels, or None at the end."""
        asked = time.monotonic()
        for _ in range(1 if self._is_camera else _MOST_FAILED_READS):
            found, pixels = self._capture.read()
            if time.monotonic() - asked >= self._timeout and not found:
                raise PhotoError(
                    f"{self.name}: no frame for {self._timeout:g} seconds. Check the connection."
                )
            if found:
                return self._unsqueezed(np.asarray(pixels, np.uint8))
        return None

    def _unsqueezed(self, pixels: Pixels) -> Pixels:
        """Camcorders and DVDs store pixels that are not square."""
        wide, high = map(self._capture.get, (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))
        if wide == high or not 0 < high / 3 < wide < 3 * high:
            return pixels
        turned = self._capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180
        across, down = (1, wide / high) if turned else (wide / high, 1)
        return np.asarray(cv2.resize(pixels, None, fx=across, fy=down), np.uint8)

    def _every(self) -> Generator[Frame, None, None]:
        step = 1 / self.rate
        now = -step
        while (pixels := self._read()) is not None:
            stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            now = stamp if stamp > max(now, 0) else now + step
            yield Frame(now, pixels)
        if now < 0:
            raise PhotoError(f"{self.name}: no frame can be decoded. Export it as MP4 (H.264).")
        # The stated length may be the sound's, or include frames that an edit hides.
        if self.duration and self.duration - now - step > min(max(0.5, self.duration / 10), 3):
            raise PhotoError(
                f"{self.name}: the picture breaks off after {now + step:.1f} of "
                f"{self.duration:.1f} seconds. Copy or export it again."
            )

    def _newest(self) -> Generator[Frame, None, None]:
        changed = threading.Condition()
        waiting: list[Frame] = []
        ending: list[PhotoError | None] = []

        def read_on() -> None:
            failure, began = None, None
            try:
                while not self._closing.is_set() and (pixels := self._read()) is not None:
                    began = began or time.monotonic()
                    with changed:
                        self.dropped += len(waiting)
                        waiting[:] = [Frame(time.monotonic() - began, pixels)]
                        changed.notify()
                if self._is_camera or began is None:
                    raise PhotoError(f"{self.name}: it sends no more frames. Check the connection.")
            except PhotoError as error:
                failure = error
            finally:
                with changed:
                    ending.append(failure)
                    changed.notify()

        self._reader = threading.Thread(target=read_on, daemon=True)
        self._reader.start()
        while True:
            with changed:
                changed.wait_for(lambda: waiting or ending)
                if not waiting:
                    break
                frame = waiting.pop()
            yield frame
        if ending[0] is not None:
            raise ending[0]


def opencv_text(path: str | Path) -> str:
    """A path as OpenCV can take it: as bytes, since text that is not UTF-8 crashes it."""
    return os.fsencode(path)  # type: ignore[return-value]
