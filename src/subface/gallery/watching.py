"""Following a camera or a stream, and telling of each face as it comes and goes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from subface.errors import PhotoError
from subface.faces.search import FaceSearch
from subface.files.outputs import OutputFolder
from subface.gallery.appearances import Appearance, Judge, is_worth_reporting
from subface.gallery.identification import Folder
from subface.video.file import VideoFile
from subface.video.frames import Frame, Video, VideoSource
from subface.video.live import Patience
from subface.video.recording import Recording
from subface.video.sources import open_video
from subface.video.tracking import Track, Tracker

# In seconds in view: the first decision, and the longest wait for another.
_FIRST_LOOK, _LONGEST_WAIT = 0.5, 4.0
# A face in view is judged again and again, and each time is another chance to name a stranger.
_EARLY_CAUTION = 4


class Watch:
    """Iterate to watch. See `Gallery.watch`.

    `frames` and `dropped` count the frames examined and skipped, `seconds` is the time watched,
    and `recorded` is the path of the annotated video.
    """

    def __init__(
        self,
        judge: Judge,
        source: VideoSource,
        search: FaceSearch,
        annotate: Folder | None,
        timeout: float,
        notify: Callable[[str], None] | None,
    ) -> None:
        self._judge, self._source, self._search = judge, source, search
        self._annotate, self._patience = annotate, Patience(timeout, notify)
        self._announced: dict[Track, Appearance] = {}
        self._next_look: dict[Track, float] = {}
        self.frames = self.dropped = 0
        self.seconds = 0.0
        self.recorded: Path | None = None

    @property
    def stopped(self) -> bool:
        """Whether `stop` was called."""
        return self._patience.stopping.is_set()

    def stop(self) -> None:
        """End the iteration once the faces in view are reported. Any thread may call this."""
        self._patience.stopping.set()

    def __iter__(self) -> Iterator[Appearance]:
        with ExitStack() as stack:
            video = stack.enter_context(open_video(self._source, self._patience))
            tracker = Tracker(self._judge.store.recognizer, self._search)
            recording = None
            if self._annotate is not None:
                recording = stack.enter_context(_recording(OutputFolder(self._annotate), video))
            try:
                for frame in video:
                    yield from self._departures(tracker.advance(frame), video.name)
                    if not isinstance(frame, Frame):
                        continue
                    yield from self._arrivals(tracker.visible, video.name)
                    self.frames, self.dropped = self.frames + 1, video.dropped
                    self.seconds = frame.time
                    if recording is not None:
                        recording.add(frame, self._marks(tracker.visible))
                        self.recorded = recording.path
                    if self.stopped:
                        break
            except PhotoError:
                yield from self._departures(tracker.tracks, video.name)
                raise
            yield from self._departures(tracker.tracks, video.name)

    def _arrivals(self, tracks: list[Track], source: str) -> Iterator[Appearance]:
        """The first decision on each track, and any later one that differs."""
        for track in tracks:
            if track.seen < self._next_look.get(track, _FIRST_LOOK):
                continue
            self._next_look[track] = track.seen + min(track.seen, _LONGEST_WAIT)
            before = self._announced.get(track)
            # A name is harder to gain than to keep, so that one near the threshold is steady.
            caution = 1 if before and before.name else _EARLY_CAUTION
            now = replace(self._judge.appearance(track, source, caution=caution), end=None)
            self._announced[track] = now
            if before is None or before.name != now.name:
                yield now

    def _departures(self, tracks: list[Track], source: str) -> Iterator[Appearance]:
        for track in tracks:
            self._announced.pop(track, None)
            self._next_look.pop(track, None)
            appearance = self._judge.appearance(track, source)
            if is_worth_reporting(appearance, track):
                yield appearance

    def _marks(self, tracks: list[Track]) -> list[Appearance]:
        decided = (track for track in tracks if track in self._announced)
        return [replace(self._announced[track], box=track.latest.box) for track in decided]


def _recording(folder: OutputFolder, video: Video) -> Recording:
    """As private as the source: a file by its mode, and what a camera sees to its owner alone."""
    source = Path(video.name)
    name = Path(f"watch-{datetime.now():%Y%m%d-%H%M%S}")
    path = folder.reserve(name, suffix=".mp4", shows=[source])
    if not (isinstance(video, VideoFile) and source.is_file()):
        path.chmod(0o600)
    return Recording(path, video)
