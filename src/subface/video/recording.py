"""A video with boxes and names drawn on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image

from subface.drawing.annotate import draw_faces
from subface.errors import SubfaceError
from subface.faces.results import Identification
from subface.files.outputs import OutputFolder
from subface.video.frames import Frame, opencv_text


class Recording:
    """An MP4 file named after `source`, made at the first frame.

    Its rate is constant: frames are repeated or left out so that each is shown at its own time.
    """

    def __init__(self, folder: OutputFolder, source: Path, rate: float) -> None:
        self._folder, self._source, self._rate = folder, source, rate
        self._writer = cv2.VideoWriter()
        self._written = 0
        self._shown: cv2.typing.MatLike | None = None
        self.path: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.release()
        # The writer does not report a full disk, but leaves the file without its index.
        if self.path and not cv2.VideoCapture(opencv_text(self.path.absolute())).isOpened():
            self.path.unlink()
            raise SubfaceError(f"{self.path} could not be written. Check the space on its disk.")

    def add(self, frame: Frame, faces: Sequence[Identification]) -> None:
        """Append a frame with its faces marked."""
        pixels: cv2.typing.MatLike = frame.pixels
        if faces:
            image = Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))
            draw_faces(image, faces)
            pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
        if self._shown is None:
            self._begin(pixels.shape[1::-1])
            self._shown = pixels
        elif pixels.shape != self._shown.shape:
            pixels = cv2.resize(pixels, self._shown.shape[1::-1])
        place = round(frame.time * self._rate)
        while self._written <= place:
            self._writer.write(pixels if self._written == place else self._shown)
            self._written += 1
        self._shown = pixels

    def _begin(self, size: Sequence[int]) -> None:
        self.path = self._folder.reserve(self._source, suffix=".mp4")
        # OpenCV's wheels have no H.264 encoder, and their VP9 is slower than the recognition.
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        self._writer.open(
            opencv_text(self.path.absolute()), cv2.CAP_FFMPEG, codec, self._rate, size
        )
