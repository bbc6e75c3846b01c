"""Following a camera or a stream, and telling of each face as it comes and goes."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from subface.errors import InputError, PhotoError
from subface.faces.search import FaceSearch
from subface.files.names import clean_name
from subface.people.appearances import Appearance, Follower, Judge
from subface.people.identification import Folder
from subface.video.connecting import Trust
from subface.video.frames import Frame, Gap, Video, VideoSource, public_address
from subface.video.live import LiveVideo, Patience
from subface.video.portraits import best_face
from subface.video.recording import Recording
from subface.video.sources import open_video
from subface.video.track import Track
from subface.watching.attendance import Attendance, Register, UnknownFace, reserve_dated
from subface.watching.clocks import clock_of
from subface.watching.log import VisitLog
from subface.watching.visits import DEFAULT_LINGER, Event, OpenVisits, check_linger
from subface.watching.webhook import Webhook


@dataclass(frozen=True)
class WatchSettings:
    """The keywords of `Gallery.watch`, checked before anything is opened."""

    search: FaceSearch
    trust: Trust
    annotate: Folder | None = None
    timeout: float | None = None
    notify: Callable[[str], None] | None = None
    label: str | None = None
    linger: float | None = None
    webhook: str | None = None
    log: bool = False
    keep_days: float | None = None

    def __post_init__(self) -> None:
        if self.keep_days is not None and not self.log:
            raise InputError("`keep_days` is for the visits that are logged. Add `log=True`.")
        check_linger(self.lingering)
        if self.label is not None:
            clean_name(self.label)

    @property
    def is_service(self) -> bool:
        """Whether the watch runs with nobody looking on."""
        return self.log or self.webhook is not None

    @property
    def lingering(self) -> float:
        """The seconds for which someone may be out of view within one visit."""
        return DEFAULT_LINGER * self.is_service if self.linger is None else self.linger

    def label_for(self, video: Video) -> str:
        """The label. An address that was given as one loses its password."""
        if self.label is None:
            return video.name
        return " ".join(public_address(word) or word for word in clean_name(self.label).split())


class Watch:
    """Who comes and goes before a camera or in a stream. Get one from `Gallery.watch`.

    Iterating opens the source and yields an `Event` with no `end` once a face is decided,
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

    def __init__(self, judge: Judge, source: VideoSource, settings: WatchSettings) -> None:
        self._judge, self._source, self._settings = judge, source, settings
        self._patience = Patience(settings.timeout, settings.notify, settings.is_service)
        address = settings.webhook
        self._webhook = None if address is None else Webhook(address, settings.notify)
        self._log = VisitLog(judge, settings.keep_days, settings.notify) if settings.log else None
        self._size: tuple[int, ...] = ()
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

    def __iter__(self) -> Iterator[Event]:
        with self._webhook or nullcontext():
            for event in self._events():
                if self._webhook is not None:
                    self._webhook.post(event.to_json())
                yield event

    def _events(self) -> Iterator[Event]:
        settings = self._settings
        with ExitStack() as stack:
            video = stack.enter_context(open_video(self._source, self._patience, settings.trust))
            if self._log is not None:
                stack.enter_context(self._log)
            follower = Follower(self._judge, settings.search, video.name)
            visits = OpenVisits(settings.label_for(video), settings.lingering, clock_of(video))
            recording = None
            if settings.annotate is not None:
                path = reserve_dated(settings.annotate, "watch", ".mp4", [video.name])
                recording = stack.enter_context(Recording(path, video))
            try:
                for frame in video:
                    self.began = video.began if isinstance(video, LiveVideo) else None
                    if isinstance(frame, Frame):
                        self.frames, self.dropped = self.frames + 1, video.dropped
                        self.seconds, self._size = frame.time, frame.pixels.shape[1::-1]
                    now = video.now if isinstance(video, LiveVideo) else self.seconds
                    yield from self._news(follower, visits, frame, now)
                    if isinstance(frame, Frame) and recording is not None:
                        recording.add(frame, follower.marks())
                        self.recorded = recording.path
                    if self.stopped:
                        break
            except PhotoError as error:
                self._register.errors.append(str(error))
                yield from self._news(follower, visits, Gap(), math.inf)
                raise
            yield from self._news(follower, visits, Gap(), math.inf)

    def _news(
        self, follower: Follower, visits: OpenVisits, frame: Frame | Gap, now: float
    ) -> list[Event]:
        """A frame's events. They are in the log before anybody hears of them."""
        decisions = list(follower.advance(frame))
        for track, appearance in decisions:
            if appearance.end is not None:
                self._count(track, appearance)
        news = visits.advance(decisions, follower.in_view, now)
        if self._log is not None:
            self._log.write(visits, [visit for visit, _ in news], self._size)
        return [event for _, event in news]

    def _count(self, track: Track, appearance: Appearance) -> None:
        span = appearance.start, appearance.end or 0
        if appearance.name is not None:
            self._register.note(appearance.name, *(self._moment(time) for time in span))
        else:
            face = UnknownFace.of(appearance, best_face(track), self._moment(span[0]))
            self._register.note_unknown(face)

    def _moment(self, seconds: float) -> float | datetime:
        if self.began is None:
            return seconds
        return (self.began + timedelta(seconds=seconds)).astimezone().replace(microsecond=0)
