"""Joining tracks, so that someone who turns away or is hidden for a moment appears once.

A new track resumes one that was lost shortly before if their templates agree, or if each gets the
same name on its own. Being in the same place is never enough.
"""

from collections.abc import Callable
from weakref import WeakKeyDictionary, WeakSet

from subface.video.frames import Frame, Gap
from subface.video.track import Track
from subface.video.tracking import Tracker

# In seconds. A glance aside, or someone who walks past in front, is over within this.
LONGEST_ABSENCE = 2.5
# Seconds between attempts to join a track, in which it gains two or three templates.
_TRY_EVERY = 0.5
# A face seen for fewer seconds than this is a slip of the detector, or too little to show.
_GLIMPSE = 0.3
# Seconds for two searches. A face that is found later than this has not merely turned.
_AT_ONCE = 0.5
# `Track.continuity` is about 0.8 where a turning head is lost, and under 0.65 at a cut to another.
_NO_CUT = 0.7


class Joiner:
    """The tracks of `tracker`, joined. `name_of` gives the name that a track has earned so far."""

    def __init__(self, tracker: Tracker, name_of: Callable[[Track], str | None]) -> None:
        self.tracker, self._name_of = tracker, name_of
        self._lost: dict[Track, str | None] = {}
        self._settled = WeakSet[Track]()
        # For each other track in view, its seconds in view at the next attempt to join it.
        self._next_try: dict[Track, float] = {}
        # Tracks that seem to be somebody's turned head: those that look aside just as a face
        # that looks ahead is lost or found, and those that lead from one part to the next.
        self._asides, self._bridges = WeakSet[Track](), WeakSet[Track]()
        # Tracks whose face grew out of the one before with no cut, as in a dissolve.
        self._faded_in = WeakSet[Track]()
        # For each blend of two faces, the name of the one into which it fades.
        self._fades_into = WeakKeyDictionary[Track, str | None]()

    @property
    def settled(self) -> list[Track]:
        """The tracks in view that will keep their numbers."""
        return [track for track in self.tracker.tracks if track in self._settled]

    @property
    def numbers(self) -> set[int]:
        """Those of the tracks that are in view or may yet be resumed."""
        return {track.number for track in (*self.tracker.tracks, *self._lost)}

    def advance(self, frame: Frame | Gap) -> list[Track]:
        """Take in the next frame, and return the tracks whose people have left."""
        for track in self.tracker.advance(frame):
            if self._next_try.pop(track, None) is not None and self._try_to_join(track):
                self._settled.add(track)
            self._lost[track] = self._name_of(track)
        for track in self.tracker.tracks:
            if track not in self._settled and track.seen >= self._next_try.get(track, 0):
                if self._try_to_join(track):
                    self._settled.add(track)
                    self._next_try.pop(track, None)
                else:
                    self._next_try[track] = track.seen + _TRY_EVERY
        gone = list(self._lost)
        if isinstance(frame, Frame):
            # An unsettled track may yet be joined to a lost one, so count from its start.
            now = min((track.start for track in self._next_try), default=frame.time)
            gone = [track for track in gone if now - track.end > LONGEST_ABSENCE]
        for track in gone:
            del self._lost[track]
        return gone

    def is_fleeting(self, track: Track, name: str | None = None) -> bool:
        """Whether a track that got this name, or none, is too slight to count as a person."""
        if name is not None:
            return self._fades_into.get(track) == name
        if track in self._bridges or (track in self._asides and track.is_turned):
            return track.seen < LONGEST_ABSENCE
        # In a very short video, a face that is in view for half of it counts.
        return track.seen < min(_GLIMPSE, track.end / 2)

    def _try_to_join(self, track: Track) -> bool:
        """Whether the track is now settled, as part of an earlier one or on its own."""
        name = self._name_of(track)
        before = [
            lost
            for lost, other in self._lost.items()
            if lost.time < track.start <= lost.end + LONGEST_ABSENCE
            and (name == other or None in (name, other))
        ]
        sightings = [sample.sighting for sample in track.samples]
        margins = {lost: lost.margin(sightings, among=len(before)) for lost in before}
        same = [lost for lost in before if margins[lost] > 0 or (name and self._lost[lost] == name)]
        for lost in before:
            adjoins = track.start - lost.end < _AT_ONCE and lost.pose.covers(track.first_pose)
            if adjoins and lost.is_turned != track.is_turned:
                self._asides.add(lost if lost.is_turned else track)
            if adjoins and lost.continuity > _NO_CUT:
                self._faded_in.add(track)
                # A face that fades in and at once out again is a blend of its two neighbours.
                if lost in self._faded_in and lost.seen < _TRY_EVERY:
                    self._bridges.add(lost)
                    self._fades_into[lost] = name
        if same:
            # Prefer a real track to a brief fragment of the same face, which scores as well.
            earlier = max(same, key=lambda lost: (lost.seen >= _GLIMPSE, margins[lost]))
            del self._lost[earlier]
            self._note_bridges(earlier, track)
            track.resume(earlier)
            return earlier in self._settled or self._try_to_join(track)
        if name is not None:
            return not before or track.seen >= _TRY_EVERY
        return track.seen >= LONGEST_ABSENCE or not (before or track.is_turned)

    def _note_bridges(self, earlier: Track, later: Track) -> None:
        """Note the tracks that bridge a person's absence in their place, with no cut on the way."""
        for between in self._lost:
            inside = earlier.time < between.start and between.time < later.start
            smooth = max(earlier.continuity, between.continuity) > _NO_CUT
            if inside and smooth and earlier.pose.covers(between.first_pose):
                self._bridges.add(between)
