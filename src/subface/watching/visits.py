"""Joining appearances into visits, so that someone who lingers at a door arrives once.

A person who looks for their keys is lost and found many times. As with tracks, an appearance
continues a visit if it has the same name, or if the templates agree and no two names differ.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from subface.errors import InputError
from subface.people.appearances import Appearance
from subface.video.track import Track

# In seconds: longer than it takes to unlock a door, and short enough to tell of a departure.
DEFAULT_LINGER = 30.0
_LONGEST_LINGER = 3600


@dataclass(frozen=True, kw_only=True)
class Event(Appearance):
    """An `Appearance` before a camera, as `Watch` yields it.

    Attributes
    ----------
    time : datetime
        The local time of `start`, with its offset.
    label : str
        The camera's label, or else `source`.
    """

    time: datetime
    label: str

    def to_json(self) -> str:
        """The line that `watch --json` prints and a webhook receives."""
        return json.dumps(asdict(self) | {"time": self.time.isoformat()})


@dataclass(eq=False)
class Visit:
    """One person's appearances so far, which began at `time`.

    `past` sums up those that have ended, and has the decision on `clearest`, the longest track
    that got a name, or else the longest. `current` is the one in view.
    """

    time: datetime
    past: Appearance | None = None
    clearest: Track | None = None
    current: tuple[Track, Appearance] | None = None
    announced: set[str | None] = field(default_factory=set)

    @property
    def track(self) -> Track:
        """The track that decides who this is."""
        return max(self._parts(), key=_weight)[0]

    @property
    def appearance(self) -> Appearance:
        """All of the visit so far, as if it ended now."""
        parts = self._parts()
        first, decided = parts[0][1], max(parts, key=_weight)[1]
        return replace(
            decided,
            track=first.track,
            box=first.box,
            start=first.start,
            end=max(part.end or 0 for _, part in parts),
            frames=sum(part.frames for _, part in parts),
        )

    def end_current(self) -> None:
        """The face in view has gone."""
        self.past, self.clearest, self.current = self.appearance, self.track, None

    def _parts(self) -> list[tuple[Track, Appearance]]:
        parts = [(self.clearest, self.past)] if self.clearest and self.past else []
        if self.current:
            track, appearance = self.current
            parts.append((track, replace(appearance, end=round(track.end, 3), frames=track.frames)))
        return parts


def _weight(part: tuple[Track, Appearance]) -> tuple[bool, float]:
    return part[1].name is not None, part[0].seen


def check_linger(linger: float) -> None:
    """Raise `InputError` unless these are seconds for which a visit can wait."""
    if not 0 <= linger <= _LONGEST_LINGER:
        raise InputError(f"`linger` must be from 0 to {_LONGEST_LINGER} seconds, not {linger}.")


class OpenVisits:
    """The `open` visits before one camera. Each ends `linger` seconds after its last sighting.

    With no `linger`, each appearance is a visit, and every decision on it is told.
    """

    def __init__(self, label: str, linger: float, clock_time: Callable[[float], datetime]) -> None:
        self.open: list[Visit] = []
        self._label, self._linger, self._clock_time = label, linger, clock_time

    def advance(
        self, decisions: Iterable[tuple[Track, Appearance]], in_view: list[Track], now: float
    ) -> list[tuple[Visit, Event]]:
        """Take in what `Follower` says of a frame. Returns the arrivals, new names and ends."""
        tracks = {track.number: track for track in in_view}
        for visit in self.open:
            if visit.current and (track := tracks.get(visit.current[0].number)):
                visit.current = track, visit.current[1]  # a resumed track is a new object
        news = [one for decision in decisions if (one := self._note(*decision))]
        for visit in list(self.open):
            if visit.current or not visit.past:
                continue
            if not self._linger or now - (visit.past.end or 0) >= self._linger:
                self.open.remove(visit)
                news.append((visit, self.event(visit)))
        return news

    def event(self, visit: Visit) -> Event:
        """A visit so far, with an `end`."""
        return Event(**vars(visit.appearance), time=visit.time, label=self._label)

    def _note(self, track: Track, appearance: Appearance) -> tuple[Visit, Event] | None:
        visit = self._visit_of(track, appearance)
        visit.current = track, appearance
        event = replace(self.event(visit), end=None)
        if appearance.end is not None:
            visit.end_current()
        is_news = event.name not in visit.announced if self._linger else appearance.end is None
        visit.announced |= {event.name, None}
        return (visit, event) if is_news else None

    def _visit_of(self, track: Track, appearance: Appearance) -> Visit:
        for visit in self.open:
            if visit.current and visit.current[0].number == track.number:
                if visit.past is None or _may_agree(visit.past.name, appearance.name):
                    return visit
                visit.current = None  # it has turned out to be someone else
        earlier = self._earlier(track, appearance.name) if self._linger else None
        if earlier is None:
            time = self._clock_time(appearance.start).astimezone().replace(microsecond=0)
            self.open.append(earlier := Visit(time))
        return earlier

    def _earlier(self, track: Track, name: str | None) -> Visit | None:
        """The visit that a track continues."""
        away = {
            visit: visit.past.name
            for visit in self.open
            if visit.past and not visit.current and _may_agree(visit.past.name, name)
        }
        if named := [visit for visit, other in away.items() if name and other == name]:
            return named[0]
        sightings = [sample.sighting for sample in track.samples]
        margins = {
            visit: visit.track.margin(sightings, among=len(away))
            for visit in away
            if visit.track.time < track.start  # two who were in view together are two people
        }
        best = max(margins, key=margins.__getitem__, default=None)
        return best if best and margins[best] > 0 else None


def _may_agree(name: str | None, other: str | None) -> bool:
    return name == other or None in (name, other)
