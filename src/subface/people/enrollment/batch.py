"""Enrolling a batch of photos: checking the names, storing the faces, and noting suspect ones."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from subface.faces.results import Enrollment, Person
from subface.faces.search import FaceSearch
from subface.files.photos import PhotoLike, source_path
from subface.parallel import Progress, ordered_map
from subface.people.enrollment import doubts
from subface.people.enrollment.doubts import Doubt, Label
from subface.people.enrollment.examined import Examined, examine
from subface.people.enrollment.group_photos import own_faces
from subface.people.enrollment.likeness import Likeness
from subface.people.enrollment.look_alikes import Suspicion, suspicions
from subface.people.lookup import name_for
from subface.recognizer import Recognizer
from subface.storage.records import FaceRecord
from subface.storage.store import Store
from subface.video.frames import is_video

# Commits wait for the disk, so faces are stored in groups; a kill costs at most this much work.
_COMMIT_SECONDS = 0.5
# Stored faces that are checked in one transaction, which keeps other writers waiting.
_CHECKED_AT_ONCE = 256
# Photos that wait in memory while names are checked: 100 MB of crops. The rest are read again.
_MOST_WAITING = 2000


@dataclass(frozen=True)
class Order:
    """What a caller asked `enroll` to do: a label for each photo, and the options.

    `person` is whose the photos are if that was given by id. `origin` is the folder or, with
    `is_list`, the CSV list that the labels came from.
    """

    labels: Sequence[Label]
    photos: Sequence[PhotoLike | Examined]
    search: FaceSearch
    jobs: int | None = None
    progress: Progress | None = None
    person: Person | None = None
    origin: str | None = None
    is_list: bool = False


class Batch:
    """One call of `enroll`. Photos are known by their position in the order."""

    def __init__(self, store: Store, order: Order) -> None:
        store.database.check_writable()
        order = _with_frames(store, order)
        self._store, self._order, self._likeness = store, order, Likeness(store)
        self._results: dict[int, Enrollment] = {}
        self._stored: list[tuple[int, int]] = []  # positions and their faces' ids
        self._change: int | None = None  # all of the batch's commits are undone together
        self._done: set[int] = set()
        self._unsettled: dict[str, Doubt] = {}
        with store.reading():
            self._names = doubts.stored_names(store, order.labels)
            self._doubts = doubts.find_doubts(store, order.labels, self._names)
            # With `face`, the caller may want another face of a photo that is in already.
            known = set(self._names) & store.people.keys() if order.search.face is None else ()
            self._seen = {
                name: store.enrolled.source_hashes(store.people[name].person) for name in known
            }

    def run(self) -> list[Enrollment]:
        """One result for each photo, in order."""
        waiting = self._check_names()
        everything = range(len(self._names))
        fresh = self._examine([position for position in everything if position not in waiting])
        groups: dict[int, Examined] = {}
        queue: dict[int, FaceRecord] = {}
        committed = time.monotonic()
        for position in everything:
            photo = waiting.pop(position) if position in waiting else next(fresh)
            photo = self._unless_in_doubt(position, photo)
            self._results[position] = photo.result
            if len(photo.records) == 1:
                queue[position] = photo.records[0]
            elif photo.records:
                groups[position] = photo
            # A video's frames go in together, or the later would pass for copies of the earlier.
            is_frame = isinstance(self._order.photos[position], Examined)
            if time.monotonic() - committed > _COMMIT_SECONDS and not is_frame:
                self._commit(queue)
                queue, committed = {}, time.monotonic()
        next(fresh, None)  # lets its workers end
        self._commit(queue)
        self._settle(groups)
        self._note_suspects()
        return [self._results[position] for position in everything]

    def _examine(self, positions: Sequence[int]) -> Iterator[Examined]:
        order = self._order
        work = partial(_examined, self._store.recognizer, order.search, self._seen)
        photos = [(self._names[position], order.photos[position]) for position in positions]
        are_files = all(source_path(photo) for _, photo in photos)
        results = ordered_map(work, photos, total=len(photos), jobs=order.jobs, portable=are_files)
        with closing(results):
            for result, position in zip(results, positions, strict=True):
                self._done.add(position)
                if order.progress is not None:
                    order.progress(len(self._done), len(self._names))
                yield result

    def _check_names(self) -> dict[int, Examined]:
        """Refuse the batch if a name would join two people. Returns photos that it has examined."""
        waiting: dict[int, Examined] = {}
        agreements: list[tuple[Doubt, float | None]] = []
        examined = self._examine([position for doubt in self._doubts for position in doubt.labels])
        for doubt in self._doubts:
            photos = dict(zip(doubt.labels, examined, strict=False))
            if len(waiting) < _MOST_WAITING:
                waiting |= photos
            stored = [at for at, photo in photos.items() if photo.result.status == "duplicate"]
            if doubt.was_settled(stored):
                continue
            faces = {position: photo.main for position, photo in photos.items() if photo.main}
            if faces:
                with self._store.reading():
                    score = doubts.agreement(self._store, self._likeness, doubt, faces)
                agreements.append((doubt, score))
            else:
                agreements.append((doubt, None))
        next(examined, None)
        unsettled, mostly_sound = doubts.weigh(self._likeness, agreements)
        # Names that an earlier run has stored vouch for the labels too.
        mostly_sound |= len(agreements) < len(self._doubts)
        if fatal := [doubt for doubt in unsettled if doubt.needs_proof or not mostly_sound]:
            raise doubts.refusal(fatal, self._order.origin, is_list=self._order.is_list)
        self._unsettled = {doubt.name: doubt for doubt in unsettled}
        return waiting

    def _unless_in_doubt(self, position: int, photo: Examined) -> Examined:
        """Of a name that is in doubt, only the photos with one label can safely be stored."""
        doubt = self._unsettled.get(self._names[position])
        if doubt is None or not photo.records or self._order.labels[position].variant == doubt.safe:
            return photo
        message = " ".join(doubts.explained(doubt, is_list=self._order.is_list))
        return Examined(replace(photo.result, status="no_name", message=message))

    def _settle(self, groups: dict[int, Examined]) -> None:
        """Take their person's face from group photos, now that the portraits are in.

        Rounds go on until none adds a face, so that enrolling the folder again adds none either.
        """
        while groups:
            positions = defaultdict(list)
            for position in groups:
                positions[self._names[position]].append(position)
            queue: dict[int, FaceRecord] = {}
            for name, own in positions.items():
                with self._store.reading():
                    now = name_for(self._store, self._order.person or name)
                    picks = own_faces(self._store, self._likeness, now, [groups[at] for at in own])
                queue |= {at: pick for at, pick in zip(own, picks, strict=True) if pick}
            if not queue:
                return
            self._commit(queue)
            groups = {at: photo for at, photo in groups.items() if at not in queue}

    def _commit(self, queue: dict[int, FaceRecord]) -> None:
        if not queue:
            return
        with self._store.writing():
            records = [
                replace(record, name=name_for(self._store, self._order.person or record.name))
                for record in queue.values()
            ]
            names = set(self._names)
            whom = records[0].name if len(names) == 1 else f"{len(names):,} people"
            self._store.history.begin(f"enrolling {whom}", resume=self._change)
            faces, self._change = self._store.enroll(records), self._store.history.change
            for position, record, face in zip(queue, records, faces, strict=True):
                result = self._results[position] = self._outcome(position, record, face)
                if face is not None and result.also_enrolled_as is None:
                    self._stored.append((position, face))

    def _outcome(self, position: int, record: FaceRecord, face: int | None) -> Enrollment:
        result = Enrollment(
            self._results[position].source, record.name, "duplicate", box=record.box
        )
        if face is None:
            return result
        result = replace(result, status="enrolled", id=face)
        owners = (
            self._store.people.by_id[one].name for one in self._store.enrolled.owners(record.hash)
        )
        if other := min((name for name in owners if name != record.name), default=None):
            message = f"the same photo is also enrolled as {other}. Remove the wrong one."
            return replace(result, also_enrolled_as=other, message=message)
        return result

    def _note_suspects(self) -> None:
        store = self._store
        for first in range(0, len(self._stored), _CHECKED_AT_ONCE):
            with store.reading():
                block = self._stored[first : first + _CHECKED_AT_ONCE]
                # Another process may have removed a face meanwhile.
                records = {at: record for at, face in block if (record := store.record(face))}
                found = suspicions(store, self._likeness, list(records.values())) if records else []
            for position, suspicion in zip(records, found, strict=True):
                too_poor = bool(store.recognizer.too_poor(records[position].template)[0])
                result = replace(self._results[position], too_poor=too_poor)
                self._results[position] = _noted(result, suspicion)


def _examined(
    recognizer: Recognizer,
    search: FaceSearch,
    seen: Mapping[str, set[bytes]],
    named: tuple[str, PhotoLike | Examined],
) -> Examined:
    name, photo = named
    if isinstance(photo, Examined):  # a frame that was picked from a video
        records = [replace(record, name=name) for record in photo.records]
        return Examined(replace(photo.result, name=name), records, *records[:1])
    return examine(recognizer, search, name, photo, seen.get(name, set()))


def _with_frames(store: Store, order: Order) -> Order:
    """The order with each video replaced by the frames that are picked from it."""
    paths = (None if isinstance(one, Examined) else source_path(one) for one in order.photos)
    videos = {at: path for at, path in enumerate(paths) if path and is_video(path)}
    if not videos:
        return order
    from subface.people.enrollment.videos import examine_video

    def work(at: int) -> list[Examined]:
        return examine_video(store.recognizer, order.search, order.labels[at].name, videos[at])

    examined = ordered_map(work, videos, total=len(videos), jobs=order.jobs)
    frames = dict(zip(videos, examined, strict=True))
    pairs = [
        (label, one)
        for at, label in enumerate(order.labels)
        for one in (frames[at] if at in frames else [order.photos[at]])
    ]
    return replace(order, labels=[label for label, _ in pairs], photos=[one for _, one in pairs])


def _noted(result: Enrollment, suspicion: Suspicion) -> Enrollment:
    if suspicion.looks_like is not None:
        doubt = f"looks like {suspicion.looks_like}"
    elif result.too_poor:
        message = (
            f"enrolled as {result.name}, but too poor a picture to match well. Add a better one."
        )
        return replace(result, message=message)
    elif suspicion.unlike_others:
        doubt = "is unlike their other photos"
    else:
        return result
    message = (
        f"enrolled as {result.name}, but {doubt}. If it is wrong, move or remove face {result.id}."
    )
    return replace(result, message=message, **suspicion._asdict())
