"""Who comes and goes in a video: one decision for each track."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from subface.faces.decision import Decision
from subface.faces.method import Templates
from subface.faces.results import Candidate, Identification
from subface.faces.search import FaceSearch
from subface.people.naming import TWICE, decide
from subface.storage.store import Store
from subface.video.frames import Frame, Gap
from subface.video.joining import Joiner
from subface.video.track import Track
from subface.video.tracking import Tracker

# The person with the best mean score is among the first few for most of the single frames.
_RUNNERS_UP = 4
# In seconds in view. The first decision waits for three templates. The waits then double, since
# each template moves the mean less, up to what someone who has just been enrolled should wait.
_FIRST_LOOK, _LONGEST_WAIT = 0.5, 4.0
# A face in view is judged about this many times before its mean is steady, and each time is
# another chance to name a stranger.
_EARLY_CAUTION = 4


@dataclass(frozen=True)
class Appearance(Identification):
    """One person's stay in a video, through any short moments in which they turn or are hidden.

    Attributes
    ----------
    source : str
        The file, the camera, or a stream's scheme, host and port.
    status : {"known", "unknown"}
    name : str or None
        Set only if `score` passed `threshold` and there is no `rival`.
    score : float or None
        The mean, over evenly spaced frames, of the score against the closest person. None if
        nobody is enrolled.
    threshold : float or None
        The gallery's threshold for a photo, or a higher one for a face that was seen for under a
        second or is still in view.
    box : tuple of int
        (x, y, width, height) where the face was first seen.
    candidates : tuple of Candidate
        The `top` closest people, best first.
    track : int
        Identifies the appearance within its video. Numbers rise, and some are left out.
    start : float
        Seconds from the start of a file, or from the first frame of a live source.
    end : float or None
        When the face was last seen. None while a watched face is still in view.
    frames : int
        The number of frames in which the face was followed.

    Examples
    --------
    >>> for one in gallery.identify("party.mp4"):  # doctest: +SKIP
    ...     print(one.name, one.start, one.end)
    Ada 0.0 4.2
    None 3.1 9.6
    """

    track: int = 0
    start: float = 0.0
    end: float | None = None
    frames: int = 0


@dataclass(frozen=True)
class Judge:
    """Names tracks from a gallery as it is at that moment."""

    store: Store
    decision: Decision

    def appearance(self, track: Track, source: str, *, caution: float = 1) -> Appearance:
        """The decision on all that is known of a track, at `false_alarms / caution`."""
        # Many short tracks give a stranger many chances of a name, so a track of a fraction of a
        # second gets that fraction of the false-alarm rate.
        caution *= 2 ** max(0, math.floor(-math.log2(track.seen) + 0.5))
        found = self.decide(track.templates, self.decision.false_alarms / caution)
        return Appearance(
            **vars(replace(found, source=source, box=track.first_box)),
            track=track.number,
            start=round(track.start, 3),
            end=round(track.end, 3),
            frames=track.frames,
        )

    def decide(self, templates: Templates, false_alarms: float) -> Identification:
        """Name one face from its mean score over templates (n, d).

        A mean of scores stays within what single photos give, so their threshold holds. The best
        score, or the score of a mean template, rises with n for a stranger too.
        """
        with self.store.searching() as index:
            if index is None:
                return Identification(None, "unknown")
            rankings = index.search(templates, self.decision.top + _RUNNERS_UP)
            votes = Counter[str]()
            for ranking in rankings:
                votes.update({one.name: len(ranking) - rank for rank, one in enumerate(ranking)})
            means = [
                Candidate(name, float(np.mean(index.score(templates, name))))
                for name, _ in votes.most_common(self.decision.top + _RUNNERS_UP)
            ]
            means.sort(key=lambda candidate: -candidate.score)
            found = decide(index, means, replace(self.decision, false_alarms=false_alarms))
        mostly_poor = bool(self.store.recognizer.too_poor(templates).mean() > 0.5)
        return replace(found, too_poor=found.name is None and mostly_poor)


@dataclass
class _Told:
    """The latest decision on a track, and the seconds in view at which the next is due."""

    appearance: Appearance | None = None
    next_look: float = _FIRST_LOOK
    # The best score under each name among the faces that were in view beside it.
    rivals: dict[str, float] = field(default_factory=dict)


class Follower:
    """Turns the frames of `source` into news of who has come and gone."""

    def __init__(self, judge: Judge, search: FaceSearch, source: str) -> None:
        self._judge, self._source = judge, source
        self._joiner = Joiner(Tracker(judge.store.recognizer, search), self._early_name)
        self._told: dict[int, _Told] = {}

    @property
    def in_view(self) -> list[Track]:
        """The tracks of the latest frame."""
        return self._joiner.tracker.tracks

    def marks(self) -> list[Appearance]:
        """The faces in view that have been decided, each with its box in the latest frame."""
        told = ((track, self._told[track.number].appearance) for track in self._joiner.settled)
        return [replace(appearance, box=track.box) for track, appearance in told if appearance]

    def advance(self, frame: Frame | Gap) -> Iterator[tuple[Track, Appearance]]:
        """Each departure, then each first decision and any later one that differs, with no end.

        A `Gap` makes everybody depart, so the last frame must be followed by one.
        """
        for track in self._joiner.advance(frame):
            appearance = self._decide(track)
            was_told = self._of(track).appearance is not None
            if was_told or not self._joiner.is_fleeting(track, appearance.name):
                yield track, appearance
        for number in self._told.keys() - self._joiner.numbers:
            del self._told[number]
        for track in self._joiner.settled:
            if (news := self._look_again(track)) is not None:
                yield track, news
        self._note_rivals()

    def _look_again(self, track: Track) -> Appearance | None:
        told = self._of(track)
        if track.seen < told.next_look:
            return None
        told.next_look = track.seen + min(track.seen, _LONGEST_WAIT)
        before = told.appearance
        # A name is harder to gain than to keep, so that one near the threshold is steady.
        caution = 1 if before and before.name else _EARLY_CAUTION
        now = told.appearance = replace(self._decide(track, caution), end=None)
        return now if before is None or before.name != now.name else None

    def _early_name(self, track: Track) -> str | None:
        return self._decide(track, _EARLY_CAUTION).name

    def _decide(self, track: Track, caution: float = 1) -> Appearance:
        """As in a photo, a face shares a name with a better one beside it only on a clear match."""
        found = self._judge.appearance(track, self._source, caution=caution)
        if found.name is None or found.score is None:
            return found
        if self._of(track).rivals.get(found.name, -math.inf) > found.score:
            return self._judge.appearance(track, self._source, caution=caution * TWICE)
        return found

    def _note_rivals(self) -> None:
        told = [self._of(track) for track in self.in_view]
        for one in told:
            if (seen := one.appearance) and seen.name and seen.score is not None:
                for rivals in (other.rivals for other in told if other is not one):
                    rivals[seen.name] = max(seen.score, rivals.get(seen.name, seen.score))

    def _of(self, track: Track) -> _Told:
        return self._told.setdefault(track.number, _Told())
