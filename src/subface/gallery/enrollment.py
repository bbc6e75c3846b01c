"""Enrolling a batch of photos: what is new, whose face is whose, and what looks suspect."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from subface.errors import NotEnoughDataError, PhotoError
from subface.faces.decision import DEFAULT_FALSE_ALARMS
from subface.faces.method import Templates
from subface.faces.results import Enrollment, Person
from subface.faces.search import FaceSearch, prominent
from subface.files.photos import PhotoLike, source_path
from subface.gallery.look_alikes import look_alikes
from subface.gallery.people import look_up
from subface.gallery.storage.records import FaceRecord
from subface.gallery.storage.store import Store
from subface.parallel import Progress, ordered_map

# Commits wait for the disk, so faces are stored in groups; a kill costs at most this much work.
_COMMIT_SECONDS = 0.5
_SEARCH_BLOCK = 256


@dataclass
class _Found:
    """The faces of the photo at one position of the batch."""

    position: int
    result: Enrollment
    records: list[FaceRecord] = field(default_factory=list)
    dominant: FaceRecord | None = None


class Batch:
    """One call of `enroll`."""

    def __init__(self, store: Store, search: FaceSearch, person: Person | None = None) -> None:
        self._person = person
        self._store, self._recognizer = store, store.recognizer
        self._search = search
        self._results: dict[int, Enrollment] = {}
        self._queue: list[tuple[_Found, FaceRecord]] = []
        self._enrolled: list[tuple[int, str, Templates]] = []
        self._seen: dict[str, set[bytes]] = {}

    def run(
        self, photos: Sequence[tuple[str, PhotoLike]], jobs: int | None, progress: Progress | None
    ) -> list[Enrollment]:
        """One result for each (name, photo), in order."""
        self._store.database.check_writable()
        names = {name for name, _ in photos}
        with self._store.reading():
            people = self._store.people
            # With `face`, the caller may want another face of a photo that is in already.
            if self._search.face is None:
                self._seen = {
                    n: self._store.faces.source_hashes(people[n].person)
                    for n in names & set(people)
                }
        groups: list[_Found] = []
        committed = time.monotonic()
        for found in ordered_map(
            self._examine, enumerate(photos), total=len(photos), jobs=jobs, progress=progress
        ):
            self._results[found.position] = found.result
            if len(found.records) == 1:
                self._queue.append((found, found.records[0]))
            elif found.records:
                groups.append(found)
            if time.monotonic() - committed > _COMMIT_SECONDS:
                self._commit()
                committed = time.monotonic()
        self._commit()
        self._settle(groups)
        self._note_look_alikes()
        return [self._results[position] for position in range(len(photos))]

    def _examine(self, item: tuple[int, tuple[str, PhotoLike]]) -> _Found:
        position, (name, source) = item
        path = source_path(source)
        try:
            photo = self._search.read(source)
        except PhotoError as error:
            return _Found(position, Enrollment(path, name, "error", message=str(error)))
        if photo.digest in self._seen.get(name, ()):
            return _Found(position, Enrollment(path, name, "duplicate"))
        faces = self._recognizer.find(photo, self._search)
        if not faces:
            message = self._search.nothing_found()
            return _Found(position, Enrollment(path, name, "no_face", message=message))
        pairs = zip(faces, self._recognizer.embed(faces), strict=True)
        records = [FaceRecord.of(name, *pair, photo.digest) for pair in pairs]
        if len(faces) == 1:
            return _Found(position, Enrollment(path, name, "enrolled"), records)
        message = (
            f"{len(faces)} faces, and none is clearly {name}. "
            "Choose one with `face=largest`, `face=central` or `face=N`."
        )
        main, *rivals = prominent(faces)
        dominant = next(r for r, face in zip(records, faces, strict=True) if face is main)
        skipped = Enrollment(path, name, "several_faces", message=message)
        return _Found(position, skipped, records, None if rivals else dominant)

    def _settle(self, groups: list[_Found]) -> None:
        """Take from each group photo the face that matches its person, or else the dominant one.

        Rounds go on until none adds a face, so that enrolling the folder again adds none either.
        """
        while groups:
            picks = [self._recognise(found) for found in groups]
            if not any(picks):
                picks = [found.dominant for found in groups]
            if not any(picks):
                return
            pairs = list(zip(groups, picks, strict=True))
            self._queue += [(found, pick) for found, pick in pairs if pick]
            groups = [found for found, pick in pairs if not pick]
            self._commit()

    def _recognise(self, found: _Found) -> FaceRecord | None:
        """The only face of the photo that the gallery takes for its person."""
        # Enrolment always stores; a method that lacks data says so when asked to identify.
        with suppress(NotEnoughDataError), self._store.searching() as index:
            if index is not None:
                threshold = index.threshold(DEFAULT_FALSE_ALARMS).value
                ranked = index.search(np.stack([one.template for one in found.records]), top=1)
                matches = [
                    record
                    for record, (best,) in zip(found.records, ranked, strict=True)
                    if best.name == record.name and best.score > threshold
                ]
                return matches[0] if len(matches) == 1 else None
        return None

    def _commit(self) -> None:
        queue, self._queue = self._queue, []
        if not queue:
            return
        with self._store.writing():
            if self._person is not None:
                name = look_up(self._store, self._person).name
                queue = [(found, replace(record, name=name)) for found, record in queue]
            ids = self._store.add([record for _, record in queue])
            for (found, record), face_id in zip(queue, ids, strict=True):
                result = self._results[found.position] = self._outcome(found, record, face_id)
                if face_id is not None and result.also_enrolled_as is None:
                    self._enrolled.append((found.position, record.name, record.template))

    def _outcome(self, found: _Found, record: FaceRecord, face_id: int | None) -> Enrollment:
        result = Enrollment(found.result.source, record.name, "duplicate", box=record.box)
        if face_id is None:
            return result
        result = replace(result, status="enrolled", id=face_id)
        owners = (
            self._store.by_person[person].name for person in self._store.faces.owners(record.hash)
        )
        if other := min((name for name in owners if name != record.name), default=None):
            message = f"the same photo is also enrolled as {other}. Remove the wrong one."
            return replace(result, also_enrolled_as=other, message=message)
        return result

    def _note_look_alikes(self) -> None:
        for first in range(0, len(self._enrolled), _SEARCH_BLOCK):
            block = self._enrolled[first : first + _SEARCH_BLOCK]
            others = look_alikes(self._store, [face[1:] for face in block])
            for (position, name, _), other in zip(block, others, strict=True):
                if other is not None:
                    message = f"enrolled as {name}, but looks like {other}. Check the photo."
                    result = self._results[position]
                    self._results[position] = replace(result, looks_like=other, message=message)
