"""Which stretches of a video file are lost.

A long wait between two frames proves nothing, since a screen recording has no frames while nothing
moves. A stretch is lost only if there is also a fault in it: an error from the demuxer or the
decoder, or bytes that belong to no packet.
"""

import math
from typing import Any

import av
from av.container import InputContainer

from subface.video.times import clock

# In seconds. A broadcast drops a frame now and then, and nobody comes and goes in less than this.
_NOTICEABLE = 0.5
# A container's own bytes: a few headers between two packets, and a share of what they hold, which
# is 4% in MPEG-TS and less for an index.
_OVERHEAD_BYTES, _OVERHEAD_SHARE = 4096, 0.1
# MPEG-TS states no length, but is made of packets of one of these sizes. Camcorders use 192.
_TS_PACKETS = (188, 192, 204)
# An error line stays readable with this many stretches in it.
_MOST_LISTED = 3


class Damage:
    """Told of each packet, fault and frame of a file, it works out what is missing.

    All times are seconds from the start of the file.
    """

    def __init__(self, container: InputContainer, stream: av.VideoStream, origin: float) -> None:
        self._stream, self._format = stream, container.format.name.split(",")[0]
        stated = _stated_end(container, stream, self._format)
        self._stated_end = None if stated is None else stated - origin
        self._lost: list[tuple[float, float]] = []
        self._size = container.size or 0
        tails = [entry for one in container.streams for entry in one.index_entries[-1:]]
        self._indexed_bytes = max((entry.pos + entry.size for entry in tails), default=0)
        self._read_bytes: int | None = None
        self._largest_packet = 0
        self._read_until = self._packet_time = 0.0
        # The end of the latest good frame. A recorded stream has none before its first key frame.
        self._good_until: float | None = None
        self._fault_time = -math.inf

    def packet(self, packet: "av.Packet[Any]", time: float | None) -> None:
        """Note a packet of any stream."""
        is_picture = packet.stream_index == self._stream.index
        if time is not None:
            self._packet_time = time if is_picture else self._packet_time
            duration = float((packet.duration or 0) * packet.time_base)
            self._read_until = max(self._read_until, time + duration)
        if self._good_until is None and is_picture and packet.is_keyframe:
            self._good_until = max(0, self._packet_time)
        if self._skips_bytes(packet) or (is_picture and packet.is_corrupt):
            self.fault()

    def fault(self) -> None:
        """Note that something could not be read or decoded, at about the latest packet."""
        if self._good_until is not None:
            self._fault_time = max(self._fault_time, self._packet_time)

    def ends_gap(self, time: float, duration: float) -> bool:
        """Note a frame that was decoded without fault, and say whether a loss ends at it."""
        since, self._good_until = self._good_until, time + duration
        if since is None or time - since < _NOTICEABLE:
            return False
        # Packets are stored out of order, so the fault's time may be a little early.
        if self._fault_time < since - _NOTICEABLE:
            return False
        self._lost.append((since, time))
        return True

    def complaint(self, *, ends_badly: bool) -> str | None:
        """What is missing, once all is read. `ends_badly` if the very last frame had a fault."""
        spans = [f"from {clock(start)} to {clock(end)}" for start, end in self._lost]
        if len(spans) > _MOST_LISTED:
            spans[_MOST_LISTED - 1 :] = [f"in {len(spans) - _MOST_LISTED + 1} more places"]
        faults = [f"is damaged or missing {' and '.join(spans)}"] if spans else []
        if self._stops_early() or (ends_badly and self._stated_end is None):
            last = self._good_until or 0
            whole = "" if self._stated_end is None else f" of {self._stated_end:.1f}"
            length = f"{last:.1f}{whole} seconds"
            # AVI has no time stamps: what follows a hole moves up to fill it.
            if self._format == "avi" and 0 <= self._fault_time < last - _NOTICEABLE:
                faults.append(f"is damaged at {clock(self._fault_time)} and has only {length}")
            else:
                faults.append(f"breaks off after {length}")
        return f"the picture {', and '.join(faults)}" if faults else None

    def _stops_early(self) -> bool:
        """Whether the header, the index or the file's own bytes promise more than was decoded."""
        last, size = self._good_until or 0, self._size
        if self._fault_time - last >= _NOTICEABLE:
            return True
        if self._format == "mov" and self._indexed_bytes > size > 0:
            return True
        if self._format == "mpegts" and all(size % packet for packet in _TS_PACKETS):
            return True
        if self._stated_end is None:
            unread = size - (self._read_bytes or size)
            return unread > _OVERHEAD_BYTES + _OVERHEAD_SHARE * size
        if self._format == "mov":  # its length may end in a frame that is held, or edited out
            return False
        # These two state the length of their longest stream, which may be the sound.
        reached = self._read_until if self._format in ("matroska", "flv") else last
        return self._stated_end - reached >= _NOTICEABLE

    def _skips_bytes(self, packet: "av.Packet[Any]") -> bool:
        """Whether the demuxer passed over bytes to reach this packet."""
        start = packet.pos or 0
        reached = start if self._read_bytes is None else self._read_bytes
        allowed = _OVERHEAD_BYTES + _OVERHEAD_SHARE * self._largest_packet
        self._read_bytes = max(reached, start) + packet.size
        self._largest_packet = max(self._largest_packet, packet.size)
        # An MP4's index lists every packet, wherever it lies, so its damage reaches the decoder.
        return start - reached > allowed and self._format != "mov"


def _stated_end(container: InputContainer, stream: av.VideoStream, format: str) -> float | None:
    """When the file's header says that it ends. For other formats FFmpeg measures or guesses."""
    tick = stream.time_base or 0
    if format == "avi" and stream.frames:  # FFmpeg cuts its duration down to the file's size
        return float(stream.frames * tick)
    # An MP4 that was written in fragments counts no frames in its header.
    if stream.duration and (format == "mxf" or (format == "mov" and stream.frames)):
        return float(((stream.start_time or 0) + stream.duration) * tick)
    if format in ("matroska", "flv") and container.duration and not stream.duration:
        return container.duration / av.time_base
    return None
