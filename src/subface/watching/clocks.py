"""The time of day at which a video's frames were filmed."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from subface.library.dating import date_taken
from subface.video.file import VideoFile
from subface.video.frames import Video
from subface.video.live import LiveVideo


def clock_of(video: Video) -> Callable[[float], datetime]:
    """The function from a frame's time in seconds to its time of day."""
    if isinstance(video, LiveVideo):
        return video.clock_time
    began = _began(video).astimezone()
    return lambda seconds: began + timedelta(seconds=seconds)


def _began(video: Video) -> datetime:
    """As a scan dates the file. Failing that, it is taken to have ended when it was written."""
    taken = date_taken(video.name, [], video.tags) if isinstance(video, VideoFile) else None
    try:
        guess = datetime.fromtimestamp(Path(video.name).stat().st_mtime - (video.duration or 0))
    except OSError:  # it is behind an address
        guess = datetime.now()
    if taken is None or taken.time == guess.date().isoformat():
        return guess
    return datetime.fromisoformat(taken.time)
