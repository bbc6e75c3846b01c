"""From FFmpeg's packets to upright RGB pictures, for files and streams alike."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideData
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from subface.errors import PhotoError, SoundOnlyError
from subface.faces.geometry import Pixels
from subface.video.frames import USUAL_FRAME

# Twice an 8K frame. A few bytes can claim a picture that would fill the memory.
_MOST_PIXELS = 8192 * 8192
# Anamorphic video stretches its pixels up to twofold. More than threefold is a mistake.
_MOST_STRETCH = 3
# The two fields of an interlaced frame show different moments, which combs whatever moves.
_BLEND_FIELDS = np.array([[0.25], [0.5], [0.25]])
# Titles come in any encoding, and are never used. From version 19, PyAV accepts them unasked.
_ANY_TITLE: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)

# The format is not known before opening, so each reader is offered the options of all.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def open_container(
    address: str,
    options: dict[str, str],
    timeout: tuple[float, float] | None = None,
    format: str | None = None,
    fetch: Callable[[str, int, dict[str, str]], Any] | None = None,
) -> InputContainer:
    """FFmpeg's reader, or its error. `timeout` is in seconds, for opening and for each read.

    `fetch` opens each address in FFmpeg's place, as PyAV's `io_open`.
    """
    container: InputContainer = av.open(
        address,
        options={"max_pixels": str(_MOST_PIXELS)},
        container_options=options,
        timeout=timeout,
        format=format,
        io_open=fetch,
        **_ANY_TITLE,
    )
    return container


def demux(container: InputContainer, *streams: av.VideoStream) -> Iterator["av.Packet[Any]"]:
    """The packets of these streams, or of all."""
    # Damage can make up a stream in mid-file. PyAV may fail to flush that one, at the very end.
    with suppress(IndexError):
        yield from container.demux(*streams)


class Decoder:
    """The main picture of a container. A `live` one holds no frame back for the sake of speed."""

    def __init__(self, container: InputContainer, name: str, *, live: bool = False) -> None:
        moving = [
            one for one in container.streams.video if not one.disposition & Disposition.attached_pic
        ]
        if not (streams := [one for one in moving if one.codec_context]):
            error = SoundOnlyError if container.streams.audio and not moving else PhotoError
            raise error(f"{name}: it has no picture that can be decoded. Use H.264.")
        self.stream = max(streams, key=_pixel_count)
        if _pixel_count(self.stream) > _MOST_PIXELS:
            raise PhotoError(f"{name}: its frames exceed {_MOST_PIXELS:,} pixels. Scale it down.")
        self.stream.codec_context.options["max_pixels"] = str(_MOST_PIXELS)
        self.stream.codec_context.thread_type = "SLICE" if live else "AUTO"
        stretch = float(self.stream.sample_aspect_ratio or 1)
        self._stretch = stretch if 1 / _MOST_STRETCH < stretch < _MOST_STRETCH else 1
        rate = self.stream.average_rate or self.stream.guessed_rate
        self._usual_duration = float(1 / rate) if rate else USUAL_FRAME
        self._reformatter = VideoReformatter()
        self._matrix: list[int] | None = None

    def duration(self, frame: av.VideoFrame) -> float:
        """The seconds for which a frame is shown."""
        stated = frame.duration * (self.stream.time_base or 0)
        return float(stated) if stated > 0 else self._usual_duration

    def pixels(self, frame: av.VideoFrame) -> Pixels:
        """The frame as a player shows it: in RGB, with square pixels, the right way up."""
        width = max(1, round(frame.width * self._stretch))
        pixels = self._reformatter.reformat(frame, width, format="rgb24", threads=1).to_ndarray()
        if frame.interlaced_frame:
            pixels = np.asarray(cv2.filter2D(pixels, -1, _BLEND_FIELDS), np.uint8)
        if self._matrix is None:
            # Read once: it ties the frame into a cycle, which only the garbage collector frees.
            found = frame.side_data.get(SideData.DISPLAYMATRIX)
            self._matrix = np.frombuffer(bytes(found), np.int32).tolist() if found else []
        return _displayed(np.ascontiguousarray(pixels, np.uint8), self._matrix)


def _pixel_count(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _displayed(pixels: Pixels, matrix: list[int]) -> Pixels:
    """Turn and mirror a picture by its display matrix, which takes (x, y) to (ax + cy, bx + dy)."""
    if not matrix:
        return pixels
    a, b, _, c, d = matrix[:5]
    shown: cv2.typing.MatLike = pixels
    across, down = a, d
    if abs(b) > abs(a):
        shown, across, down = cv2.transpose(shown), c, b
    if across < 0:
        shown = cv2.flip(shown, 1)
    if down < 0:
        shown = cv2.flip(shown, 0)
    return np.asarray(shown, np.uint8)
