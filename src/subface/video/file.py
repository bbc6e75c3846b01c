"""A video that has an end: every frame in order, carrying on after damage."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer

from subface.errors import PhotoError
from subface.parallel import stop_if_given_up
from subface.video.damage import Damage
from subface.video.decoding import Decoder, demux, open_container
from subface.video.frames import Frame, Gap, Video

_FILE_OPTIONS = {
    # FFmpeg goes by content, and would follow a playlist called clip.mp4 to other files. These
    # formats hold their own pictures.
    "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,dv,mxf,dhav,gif,ivf,nut,"
    "yuv4mpegpipe,h264,hevc,m4v,mpegvideo,mjpeg",
    "protocol_whitelist": "file",
    # By default, MPEG-TS gives up after 64 kB of damage.
    "resync_size": str(2**31 - 1),
}
# A demuxer that fails this often in a row has stopped moving on.
_MOST_FAILED_READS = 100
# Frames are stored out of order by well under a second. A longer step back is a second recording.
_LONGEST_STEP_BACK = 1.0


class VideoFile(Video):
    """See `Video`. Times are those that a player shows.

    While `listener` is set, it is given each piece of the sound with its time.
    """

    def __init__(self, container: InputContainer, name: str) -> None:
        self.name, self._container = name, container
        self._decoder = Decoder(container, name)
        self.duration = container.duration / av.time_base if container.duration else None
        self.sound = next((one for one in container.streams.audio if one.codec_context), None)
        self.listener: Callable[[float, av.AudioFrame], None] | None = None
        origin = (container.start_time or 0) / av.time_base
        self._damage = Damage(container, self._decoder.stream, origin)
        self._packet_times = defaultdict[int, _Timeline](lambda: _Timeline(origin))
        self._frame_times, self._sound_times = _Timeline(origin), _Timeline(origin)

    @classmethod
    def open(cls, path: str) -> Self:
        """Open a file on disk, and never anything that it refers to."""
        if not Path(path).is_file():
            raise PhotoError(f"{path}: no such file. Check the path.")
        try:
            return cls(open_container(f"file:{path}", _FILE_OPTIONS), path)
        except PermissionError:
            raise PhotoError(f"{path}: not allowed to read it. Check its permissions.") from None
        except av.FFmpegError:
            raise PhotoError(
                f"{path}: not a video that can be read, or cut short. "
                "Copy it again, or export it as MP4."
            ) from None

    @property
    def tags(self) -> dict[str, str]:
        """What the file says of itself, by FFmpeg's names."""
        return self._container.metadata

    def frame_at(self, seconds: float) -> Frame:
        """The frame that a player shows at this time, or else the last. This moves the reader."""
        origin, stream = self._container.start_time or 0, self._decoder.stream
        shown = None
        with suppress(av.FFmpegError):
            if seconds > 0:
                self._container.seek(origin + int(seconds * av.time_base))
            for shown in (
                one for part in demux(self._container, stream) for one in stream.decode(part)
            ):
                time = (shown.time or 0) - origin / av.time_base
                if time + self._decoder.duration(shown) / 2 > seconds:
                    break
        if shown is None:
            raise PhotoError(f"{self.name}: no frame can be decoded. Export it as MP4 (H.264).")
        return Frame(seconds, self._decoder.duration(shown), self._decoder.pixels(shown))

    def close(self) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame | Gap]:
        any_frame = ends_badly = False
        for decoded in self._decoded():
            stop_if_given_up()
            # A frame that the decoder has patched up could show people who have left.
            if decoded is None or decoded.is_corrupt:
                self._damage.fault()
                ends_badly = True
                continue
            duration = self._decoder.duration(decoded)
            time = self._frame_times.place(decoded.time, duration, in_order=True)
            if self._damage.ends_gap(time, duration):
                yield Gap()
            any_frame, ends_badly = True, False
            yield Frame(time, duration, self._decoder.pixels(decoded))
        if not any_frame:
            raise PhotoError(f"{self.name}: no frame can be decoded. Export it as MP4 (H.264).")
        if complaint := self._damage.complaint(ends_badly=ends_badly):
            raise PhotoError(f"{self.name}: {complaint}. Copy or export it again.")

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        """Each frame, and None for each packet that could not be read or decoded."""
        stream = self._decoder.stream
        for packet in self._packets():
            if packet is None:
                yield None
            elif packet.stream_index == stream.index:
                yield from _decode(stream, packet)
            elif self.sound and packet.stream_index == self.sound.index:
                self._hear(packet)
        yield from _decode(stream, None)

    def _packets(self) -> Iterator["av.Packet[Any] | None"]:
        failures = 0
        while failures < _MOST_FAILED_READS:
            try:
                for packet in demux(self._container):
                    if packet.size:  # an empty one would tell the decoder that the file has ended
                        failures = 0
                        self._damage.packet(packet, self._packet_time(packet))
                        yield packet
                return
            except av.FFmpegError as error:
                # A disk or a network that has failed is not asked again.
                failures += 1 if isinstance(error, av.InvalidDataError) else _MOST_FAILED_READS
                yield None

    def _packet_time(self, packet: "av.Packet[Any]") -> float | None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None:
            return None
        return self._packet_times[packet.stream_index].place(float(stamp * packet.time_base), 0)

    def _hear(self, packet: "av.Packet[Any]") -> None:
        if self.listener is None or self.sound is None:
            return
        pieces = []
        with suppress(av.FFmpegError):  # the recording has silence there
            pieces = self.sound.decode(packet)
        for piece in pieces:
            time = self._sound_times.place(piece.time, piece.samples / piece.sample_rate)
            self.listener(time, piece)


def _decode(stream: av.VideoStream, packet: "av.Packet[Any] | None") -> list[av.VideoFrame | None]:
    try:
        return [*stream.decode(packet)]
    except av.FFmpegError:
        return [None]


class _Timeline:
    """One stream's time stamps as seconds from the start, also where recordings were joined."""

    def __init__(self, origin: float) -> None:
        self._origin = origin
        self._latest: float | None = None
        self._next = 0.0

    def place(self, stamp: float | None, duration: float, *, in_order: bool = False) -> float:
        """The time of the next frame or packet. With `in_order`, it is later than the last."""
        time = self._next if stamp is None else stamp - self._origin
        if self._latest is not None and time < self._latest - _LONGEST_STEP_BACK:
            self._origin -= self._next - time
            time = self._next
        if in_order and (time < 0 if self._latest is None else time <= self._latest):
            time = self._next
        self._latest, self._next = time, time + duration
        return time
