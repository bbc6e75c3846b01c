"""Storing each visit in the gallery while it lasts, so that a kill loses only its last seconds."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from subface.errors import GalleryError, InputError
from subface.library import expiring
from subface.library.examining import new_faces
from subface.library.updating import catch_up
from subface.people.appearances import Judge
from subface.storage.database import BUSY_SECONDS
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto
from subface.storage.records import checksum
from subface.storage.store import Store
from subface.video.portraits import best_sample
from subface.video.track import Track
from subface.watching.visits import Event, OpenVisits, Visit

# In seconds of the clock. Each commit waits for the disk, which is often a memory card.
SAVE_EVERY, _EXPIRE_EVERY = 5.0, 600.0
# In seconds. The video waits for another camera's commit, but not for a scan that holds the lock.
_LOCK_WAIT = 0.5
# Visits that wait in memory while the gallery is locked or its disk is full, at 20 kB each.
_MOST_WAITING = 1000
_LONGEST_KEEP = 36_500


@dataclass(eq=False)
class LogEntry:
    """A visit as it is to be stored, with a `face` until that is. `photo` is its id once it is."""

    event: Event
    size: tuple[int, int]
    face: NewFace | None = None
    photo: int | None = None

    @property
    def digest(self) -> bytes:
        """The same whenever one file is logged, so that doing it twice adds nothing."""
        event = self.event
        identity = event.label, event.time.timestamp(), event.start, event.box
        return hashlib.sha256(repr(identity).encode()).digest()


def store_visit(store: Store, entry: LogEntry, false_alarms: float) -> int | None:
    """In a transaction. Returns the visit's id, or 0 if an earlier run has it or it was erased."""
    event, key = entry.event, checksum(entry.digest)
    photo = entry.photo
    if photo is None:
        if entry.face is None:
            return None
        if store.visits.is_known(key):
            return 0
        photo = store.files.add_photo(IndexedPhoto(key, entry.size, None))
        store.visits.add(photo, event.label, event.time, false_alarms)
    called = known.person if (known := store.people.get(event.name or "")) else None
    if not store.visits.update(photo, (event.end or 0) - event.start, called, time.time()):
        return 0
    if entry.face is not None:
        earlier = next((row.id for row in store.faces.detach([photo])), None)
        face = store.faces.index(photo, key, entry.face, earlier)
        if earlier is not None and not store.faces.said([face]):
            store.groups.put({face: None})
        store.set(scanned=True, named=False)
    return photo


class VisitLog:
    """One camera's writer. `keep_days` is stored for the whole gallery, if it is given.

    A lock or a full disk ends no watch: the visits wait, and after a minute `notify` is told.
    """

    def __init__(
        self, judge: Judge, keep_days: float | None, notify: Callable[[str], None] | None
    ) -> None:
        if keep_days is not None and not 0 < keep_days <= _LONGEST_KEEP:
            raise InputError(
                f"`keep_days` must be above 0 and at most {_LONGEST_KEEP}, not {keep_days}."
            )
        store, self._false_alarms = judge.store, judge.decision.false_alarms
        store.database.check_writable()
        _ = store.recognizer.pairs  # refuses a method that cannot group faces
        self._store, self._keep_days, self._notify = store, keep_days, notify
        self._entries = WeakKeyDictionary[Visit, LogEntry]()
        self._waiting: dict[LogEntry, None] = {}
        self._saved = self._expired = -np.inf
        self._failing_since: float | None = None
        self._has_warned = False

    def __enter__(self) -> None:
        """Make the gallery's index ready for faces, as a scan does."""
        with self._store.writing():
            self._store.set(scanned=True)
            if self._keep_days is not None:
                self._store.set(keep_days=self._keep_days)
        catch_up(self._store, groups=False)

    def __exit__(self, *_: object) -> None:
        """Raise the gallery's error if some visits can still not be stored."""
        self._save()

    def write(self, visits: OpenVisits, news: list[Visit], size: tuple[int, ...]) -> None:
        """Store the visits with `news` at once, and every few seconds how long the others last.

        `size` is the width and the height of the frames.
        """
        is_due = time.monotonic() - self._saved >= SAVE_EVERY
        if not (news or is_due):
            return
        for visit in (*news, *visits.open):
            event = visits.event(visit)
            entry = self._entries.setdefault(visit, LogEntry(event, (size[0], size[1])))
            if visit in news:
                entry.face = self._face(visit.track, event.name, entry.digest)
            if visit in news or event != entry.event:
                entry.event, self._waiting[entry] = event, None
        while len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        if is_due or self._failing_since is None:
            self._try_to_save()

    def _try_to_save(self) -> None:
        now = time.monotonic()
        try:
            with self._store.database.waiting_at_most(_LOCK_WAIT):
                self._save()
                if now - self._expired >= _EXPIRE_EVERY:
                    self._expire()
                    self._expired = now
        except GalleryError as error:
            self._failing_since = self._failing_since or now
            if not self._has_warned and now - self._failing_since >= BUSY_SECONDS:
                self._tell(f"{error} Watching goes on, and the visits wait to be stored.")
                self._has_warned = True
        else:
            if self._has_warned:
                self._tell("The visits that waited have been stored.")
            self._failing_since, self._has_warned = None, False
        self._saved = time.monotonic()

    def _save(self) -> None:
        if not self._waiting:
            return
        # A visit that has only grown longer is nothing for which a page should load again.
        has_faces = any(entry.face for entry in self._waiting)
        with self._store.writing() if has_faces else self._store.updating():
            photos = [store_visit(self._store, one, self._false_alarms) for one in self._waiting]
        for entry, photo in zip(self._waiting, photos, strict=True):
            entry.photo, entry.face = photo, None
        self._waiting.clear()

    def _face(self, track: Track, name: str | None, digest: bytes) -> NewFace:
        """The clearest face; for someone with a name, among those that bear the name out."""
        samples = track.samples
        with self._store.searching() as fitted:
            if fitted is not None and name is not None and name in self._store.people:
                scores = fitted.score(track.templates, name)
                least = np.median(scores)
                samples = [one for one, own in zip(samples, scores, strict=True) if own >= least]
        face = best_sample(track, samples).sighting.face
        return new_faces([face], digest, self._store.recognizer)[0]

    def _expire(self) -> None:
        with self._store.reading():
            is_due = expiring.is_due(self._store)
        if is_due:
            catch_up(self._store, groups=False)

    def _tell(self, news: str) -> None:
        if self._notify is not None:
            self._notify(news)
