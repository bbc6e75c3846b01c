"""What a source of video promises, and how its name tells what kind it is.

Every command imports this file, so it must not import PyAV.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

from subface.faces.geometry import Pixels
from subface.files.photos import is_photo_file

VideoSource: TypeAlias = int | str | os.PathLike[str]

VIDEO_SUFFIXES = frozenset(
    """.mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .vob .mts .m2ts .mxf .dv .wmv .flv .ogv
    .3gp""".split()  # noqa: SIM905
)
# Cameras send a key frame every one to four seconds, and a new connection must wait for one.
DEFAULT_TIMEOUT = 10.0
# How long a frame lasts if its source does not say: most video has 25 or 30 a second.
USUAL_FRAME = 0.04

_ADDRESS = re.compile(r"\s*([a-z][a-z\d+]+)://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True, eq=False)
class Frame:
    """An upright RGB picture (rows, columns, 3), shown from `time` for `duration` seconds."""

    time: float
    duration: float
    pixels: Pixels


class Gap:
    """Frames are missing here, so nothing is known of who stayed in view."""


class Video(ABC):
    """An open source of frames.

    `name` is safe to print, and `duration` is the stated length in seconds, if there is one.
    `dropped` counts the frames of a live source that came while the reader was busy.
    """

    name: str
    duration: float | None = None
    dropped = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def __iter__(self) -> Iterator[Frame | Gap]:
        """The frames in order, once. After the last, `PhotoError` if the source was not whole."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the file, the connection or the camera."""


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
