"""Following a camera or a stream, and telling of each face as it comes and goes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

from subface.errors import PhotoError
from subface.faces.search import FaceSearch
from subface.people.appearances import Appearance, Follower, Judge
from subface.people.identification import Folder
from subface.video.frames import Frame, Gap, VideoSource
from subface.video.live import LiveVideo, Patience
from subface.video.portraits import best_face
from subface.video.recording import Recording
from subface.video.sources import open_video
from subface.watching.attendance import Attendance, Register, UnknownFace, reserve_dated


class Watch:
    """Who comes and goes before a camera or in a stream. Get one from `Gallery.watch`.

    Iterating opens the source and yields an `Appearance` with no `end` once a face is decided,
    another if the decision changes, and a last one when the face has gone. However the source
    ends, the faces in view are reported first. If it could not be opened, was lost for good or is
    a damaged file, `PhotoError` is raised after them.

    Attributes
    ----------
    frames : int
        The frames examined so far.
    dropped : int
        The frames of a live source that were skipped, because a newer one had come.
    seconds : float
        The time of the latest frame.
    began : datetime or None
        When a live source sent its first frame, from which `Appearance.start` counts.
    recorded : Path or None
        The annotated video, once it has a frame.
    stopped : bool
        Whether `stop` was called.

    Examples
    --------
    >>> watching = gallery.watch(0)  # doctest: +SKIP
    >>> threading.Timer(600, watching.stop).start()  # doctest: +SKIP
    >>> for one in watching:  # doctest: +SKIP
    ...     print(one.name, "arrived" if one.end is None else "left")
    >>> watching.attendance().people  # doctest: +SKIP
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
        self._register = Register(judge.store)
        self.frames = self.dropped = 0
        self.seconds = 0.0
        self.began: datetime | None = None
        self.recorded: Path | None = None

    @property
    def stopped(self) -> bool:
        return self._patience.stopping.is_set()

    def stop(self) -> None:
        """End the iteration once the faces in view are reported. Any thread may call this."""
        self._patience.stopping.set()

    def attendance(self) -> Attendance:
        """Say who has been seen. A face counts once it has gone, or the iteration has ended.

        Returns
        -------
        Attendance
            With local clock times for a live source, and seconds for a file.
        """
        return self._register.attendance()

    def __iter__(self) -> Iterator[Appearance]:
        with ExitStack() as stack:
            video = stack.enter_context(open_video(self._source, self._patience))
            follower = Follower(self._judge, self._search, video.name)
            recording = None
            if self._annotate is not None:
                path = reserve_dated(self._annotate, "watch", ".mp4", [video.name])
                recording = stack.enter_context(Recording(path, video))
            try:
                for frame in video:
                    self.began = video.began if isinstance(video, LiveVideo) else None
                    yield from self._news(follower, frame)
                    if isinstance(frame, Frame):
                        self.frames, self.dropped = self.frames + 1, video.dropped
                        self.seconds = frame.time
                        if recording is not None:
                            recording.add(frame, follower.marks())
                            self.recorded = recording.path
                    if self.stopped:
                        break
            except PhotoError as error:
                self._register.errors.append(str(error))
                yield from self._news(follower, Gap())
                raise
            yield from self._news(follower, Gap())

    def _news(self, follower: Follower, frame: Frame | Gap) -> Iterator[Appearance]:
        for track, appearance in follower.advance(frame):
            if appearance.end is not None:
                span = appearance.start, appearance.end
                if appearance.name is not None:
                    self._register.note(appearance.name, *(self._moment(time) for time in span))
                else:
                    face = UnknownFace.of(appearance, best_face(track), self._moment(span[0]))
                    self._register.note_unknown(face)
            yield appearance

    def _moment(self, seconds: float) -> float | datetime:
        if self.began is None:
            return seconds
        return (self.began + timedelta(seconds=seconds)).astimezone().replace(microsecond=0)
