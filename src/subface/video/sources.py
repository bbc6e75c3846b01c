"""Opening whatever a user may give to `watch`."""

import os
import re

import av

from subface.errors import InputError, PhotoError
from subface.video.connecting import Trust, connect, failure
from subface.video.file import VideoFile
from subface.video.frames import Video, VideoSource, public_address
from subface.video.live import REFUSALS, SCHEMES, Camera, NetworkStream, Patience


def open_video(source: VideoSource, patience: Patience, trust: Trust | None = None) -> Video:
    """A camera by its number or device, a stream by its address, or a file by its path."""
    text = str(source) if isinstance(source, int) else os.fspath(source)
    if re.fullmatch(r"-?\d{1,4}|/dev/(video\d+|v4l/.+)", text):
        return Camera(text, patience)
    if name := public_address(text):
        return _open_address(text, name, patience, trust or Trust())
    if not os.path.isfile(text):  # noqa: PTH113 - never raises
        # It may be an address, with its password, that was typed without a scheme.
        name = "the source" if re.search("[@=]", text) else text
        raise PhotoError(f"{name}: no such file. Check the path; an address needs its scheme.")
    return VideoFile.open(text)


def _open_address(text: str, name: str, patience: Patience, trust: Trust) -> Video:
    scheme, _, rest = text.strip().partition(":")
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{name}: an address starts with one of {', '.join(SCHEMES)}.")
    address = f"{scheme.lower()}:{rest}"
    try:
        connection = connect(address, trust, patience.per_attempt)
    except av.FFmpegError as error:
        if patience.service and not isinstance(error, REFUSALS):
            return NetworkStream(None, address, name, patience, trust)
        raise PhotoError(
            f"{name}: no video came from this address ({failure(error, address)}). "
            "Check it, the password and the network."
        ) from None
    if connection.duration:
        return VideoFile(connection, name)
    return NetworkStream(connection, address, name, patience, trust)
