"""A video with boxes and names drawn on it: H.264 and AAC in MP4, which every browser plays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter
from PIL import Image

from subface.drawing.annotate import draw_faces
from subface.errors import SubfaceError
from subface.faces.results import Identification
from subface.files.outputs import OUTPUT_MARK
from subface.video.file import VideoFile
from subface.video.frames import Frame, Video

# MPEG's clock, on which the frames of every common rate fall at whole ticks or close to them.
_TICKS = 90_000
# Slower presets would take longer than the recognition, for a file that is only looked over.
_PICTURE_OPTIONS = {"preset": "superfast", "crf": "23", "bf": "0"}
# Fragments of two seconds, so that a kill loses little.
_IN_FRAGMENTS = {"movflags": "hybrid_fragmented", "frag_duration": "2000000", "flush_packets": "1"}
# ITU-T H.273's number for the colours of BT.709, which browsers assume of an unmarked video.
_BT709 = 1
_SAMPLE_RATE = 48_000
# In seconds. Sound that is out of step by less goes unnoticed.
_SOUND_SLACK = 0.04
# Players close up a hole in the sound, so it is filled. A longer one is a jump of the clock.
_LONGEST_SILENCE = 600


class Recording:
    """Writes the frames of `source` into the empty file at `path`, each at its own time.

    A file's sound is kept. If nothing is added, or writing fails, no file is left.
    """

    def __init__(self, path: Path, source: Video) -> None:
        self.path = path
        # A file gets its index in front, so that it plays while it loads. A live recording is
        # written in fragments, so that it survives a kill, and is made whole at the end.
        options = {"movflags": "faststart"} if isinstance(source, VideoFile) else _IN_FRAGMENTS
        self._file = av.open(f"file:{path}", "w", "mp4", container_options=options)
        self._file.metadata["comment"] = OUTPUT_MARK
        self._picture = self._file.add_stream("libx264", options=_PICTURE_OPTIONS)
        self._reformatter = VideoReformatter()
        self._tick: int | None = None
        self._last_ticks = 0
        self._waiting: list[av.Packet[Any]] = []
        self._sound = None
        if isinstance(source, VideoFile) and source.sound is not None:
            self._sound = _Sound(self._file, stereo=source.sound.codec_context.channels > 1)
            source.listener = self._hear

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tick is None:
            self._discard()
            return
        with self._writing():
            self._write(self._picture.encode() + (self._sound.finish() if self._sound else []))
            self._file.close()

    def add(self, frame: Frame, faces: Sequence[Identification]) -> None:
        """Append a frame with its faces marked."""
        pixels = frame.pixels
        if faces:
            image = Image.fromarray(pixels)
            draw_faces(image, faces)
            pixels = np.asarray(image)
        with self._writing():
            if self._tick is None:
                self._begin(frame)
            picture = self._reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                self._picture.codec_context.width,
                self._picture.codec_context.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            earliest = 0 if self._tick is None else self._tick + 1
            picture.pts = self._tick = max(round(frame.time * _TICKS), earliest)
            picture.time_base = Fraction(1, _TICKS)
            self._last_ticks = round(frame.duration * _TICKS)
            self._write(self._picture.encode(picture))

    def _begin(self, first: Frame) -> None:
        context = self._picture.codec_context
        # Colour is stored for blocks of two by two pixels.
        context.height, context.width = (side + side % 2 for side in first.pixels.shape[:2])
        context.time_base = self._picture.time_base = Fraction(1, _TICKS)
        context.framerate = Fraction(1 / first.duration).limit_denominator(1001)
        context.colorspace = context.color_primaries = context.color_trc = _BT709
        context.color_range, context.thread_type = ColorRange.MPEG, "AUTO"

    def _hear(self, time: float, piece: av.AudioFrame) -> None:
        assert self._sound is not None
        with self._writing():
            self._write(self._sound.add(time, piece))

    def _write(self, packets: list["av.Packet[Any]"]) -> None:
        """The header needs the picture's size, so sound that comes before any frame waits."""
        self._waiting += packets
        if self._tick is not None:
            for packet in self._waiting:
                if packet.stream_index == self._picture.index:
                    # Players use only the last frame's duration: the others last until the next.
                    packet.duration = self._last_ticks
                self._file.mux(packet)
            self._waiting.clear()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            self._discard()
            raise SubfaceError(f"{self.path} could not be written: {error.strerror}.") from None

    def _discard(self) -> None:
        self._tick = None
        with suppress(av.FFmpegError):
            self._file.close()
        self.path.unlink(missing_ok=True)


class _Sound:
    """Sound of any kind as AAC, kept in step with the picture."""

    def __init__(self, file: OutputContainer, *, stereo: bool) -> None:
        self._layout = "stereo" if stereo else "mono"
        self._stream = file.add_stream("aac", _SAMPLE_RATE, layout=self._layout)
        self._resampler = av.AudioResampler()
        self._kind: tuple[str, str, int] | None = None
        self._samples = 0

    def add(self, time: float, piece: av.AudioFrame) -> list["av.Packet[Any]"]:
        """The packets that a piece of sound at this time completes."""
        missing = time - self._samples / _SAMPLE_RATE
        if missing < -_SOUND_SLACK:
            return []
        packets = []
        if _SOUND_SLACK < missing < _LONGEST_SILENCE:
            packets += self._silence(round(missing * _SAMPLE_RATE))
        # A broadcast changes between stereo and surround sound as it goes.
        if (kind := (piece.format.name, piece.layout.name, piece.sample_rate)) != self._kind:
            self._kind = kind
            self._resampler = av.AudioResampler("fltp", self._layout, _SAMPLE_RATE)
        for converted in self._resampler.resample(piece):
            packets += self._encode(converted)
        return packets

    def finish(self) -> list["av.Packet[Any]"]:
        """The packets that the encoder still holds."""
        return self._stream.encode()

    def _silence(self, samples: int) -> list["av.Packet[Any]"]:
        packets = []
        for done in range(0, samples, _SAMPLE_RATE):
            shape = self._stream.codec_context.channels, min(_SAMPLE_RATE, samples - done)
            piece = av.AudioFrame.from_ndarray(np.zeros(shape, np.float32), "fltp", self._layout)
            piece.sample_rate = _SAMPLE_RATE
            packets += self._encode(piece)
        return packets

    def _encode(self, piece: av.AudioFrame) -> list["av.Packet[Any]"]:
        piece.pts, piece.time_base = self._samples, Fraction(1, _SAMPLE_RATE)
        self._samples += piece.samples
        return self._stream.encode(piece)
