"""The people in the database, as one recogniser sees them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Self

from subface.errors import GalleryError
from subface.files.names import name_key, plain_name
from subface.methods.table import parse_method
from subface.parallel import Progress
from subface.recognizer import Recognizer
from subface.storage.database import Database
from subface.storage.face_table import FaceTable
from subface.storage.photo_index import PhotoIndex
from subface.storage.rebuilding import rebuild, rebuild_in_memory, stored_model
from subface.storage.records import FaceRecord
from subface.storage.roster import Entry, FittedMethod, Roster

_BLANK_PERSON = "name = NULL, faces = NULL, sort_key = NULL, centroid = NULL"


class Store:
    """Reads and changes a gallery, inside `reading`, `searching` or `writing`.

    A store has one recogniser for life. Once the gallery has another, the store refuses to work,
    so a template of one method can never be scored by another.
    """

    def __init__(self, database: Database, recognizer: Recognizer, *, shadowed: bool) -> None:
        """`shadowed` says that templates in memory hide the outdated ones of a read-only file."""
        self.database, self.recognizer = database, recognizer
        self.faces = FaceTable(database, recognizer.method)
        self.photo_index = PhotoIndex(database)
        self._execute = database.execute
        self._model = recognizer.spec, recognizer.fingerprint
        self._shadowed = shadowed
        self._roster: Roster | None = None
        self._fitted: FittedMethod | None = None
        self._spellings: dict[str, list[str]] | None = None
        self._forget()

    @classmethod
    def open(cls, database: Database, shared: Recognizer | None, progress: Progress | None) -> Self:
        """`shared` is used if it is of the gallery's method, and saves making another."""
        with database.transaction():
            spec, fingerprint = stored_model(database)
        # The method is not loaded yet: listing or erasing people must need no download.
        recognizer = shared if shared and shared.spec == spec else Recognizer(parse_method(spec))
        outdated = fingerprint != recognizer.fingerprint
        if outdated and database.read_only:
            with database.transaction():
                rebuild_in_memory(database, recognizer, progress)
        elif outdated:
            with database.transaction(write=True):
                if stored_model(database) == (spec, fingerprint):  # or another process was first
                    rebuild(database, recognizer, progress)
        store = cls(database, recognizer, shadowed=outdated and database.read_only)
        with store.reading():
            return store

    @classmethod
    def rebuilt(cls, database: Database, recognizer: Recognizer, progress: Progress | None) -> Self:
        """Change the gallery's method, in a transaction of its own."""
        with database.transaction(write=True):
            rebuild(database, recognizer, progress)
        return cls(database, recognizer, shadowed=False)

    def adopt(self, recognizer: Recognizer) -> "Store | None":
        """`rebuilt`, but only while nobody is enrolled."""
        with self.writing():
            if self.people:
                return None
            rebuild(self.database, recognizer, None)
        return Store(self.database, recognizer, shadowed=False)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A transaction in which `people` and `revision` are as the file has them."""
        with self.database.transaction():
            self._catch_up()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The same for changes, which `people` shows as soon as each is made."""
        with self.database.transaction(write=True, on_failure=self._take_back):
            self._changed = False
            self._catch_up()
            yield

    @contextmanager
    def searching(self) -> Iterator[FittedMethod | None]:
        """`reading`, with the method `fitted`."""
        with self.reading():
            yield self.fitted()

    def close(self) -> None:
        """Release the file, and the memory that its people take."""
        self.database.close()
        self._forget()

    def spelling(self, name: str) -> str | None:
        """The enrolled name that differs from this one in nothing but its `name_key`, if any."""
        if name in self.people:
            return name
        if self._spellings is None:
            self._spellings = {}
            for known in self.people:
                self._spellings.setdefault(name_key(known), []).append(known)
        # An older gallery may have several. Then the one in the same case is meant.
        found = sorted(self._spellings.get(name_key(name), ()))
        return min(found, key=lambda known: plain_name(known) != plain_name(name), default=None)

    def record(self, face: int) -> FaceRecord | None:
        """All that is kept of a face, or None if it is gone."""
        return self.faces.record(face, lambda person: self.by_person[person].name)

    def roster(self) -> Roster:
        """The people in order."""
        if self._roster is None:
            self._roster = Roster(
                self.people.values(),
                self.recognizer.method.dtype,
                lambda *which: self.faces.templates(*which)[1],
            )
        return self._roster

    def fitted(self) -> FittedMethod | None:
        """The method fitted to the people as they are now; None if there are none."""
        if self._fitted is None and self.people:
            self._fitted = FittedMethod(self.recognizer.method, self.roster(), self.people)
        return self._fitted

    def add(self, records: Sequence[FaceRecord]) -> list[int | None]:
        """Each face's new id, or None where its person has it already."""
        persons: dict[str, int] = {}
        ids: list[int | None] = []
        places = cache(self.faces.places)
        for record in records:
            person = persons.get(record.name) or self._id_for(record.name)
            # Crops differ between methods and versions, so a face is also known by its place.
            boxes = places(person).get((record.source_hash, record.cropped), ())
            if person in self.faces.owners(record.hash) or any(map(record.is_at, boxes)):
                ids.append(None)
                continue
            persons[record.name] = person
            ids.append(self.faces.insert(person, record))
        self._revise({person: name for name, person in persons.items()})
        return ids

    def rename(self, entry: Entry, name: str) -> None:
        """Give a person a name that nobody has."""
        self._revise({entry.person: name})

    def remove(self, entry: Entry) -> None:
        """Erase a person, from the photo index too."""
        self.photo_index.erase_person(entry.person)
        self.remove_faces(self.faces.ids(entry.person))

    def remove_faces(self, faces: Iterable[int]) -> None:
        """Erase faces. A person without faces is gone."""
        owners = {face: self.faces.owner(face) for face in faces}
        for face in owners:
            self.faces.blank(face)
        self._revise({person: self.by_person[person].name for person in owners.values()})

    def move(self, faces: Sequence[int], name: str) -> list[int]:
        """Give faces to the person of this name, who may be new. Returns their ids from now on."""
        target = self._id_for(name)
        owners = {face: self.faces.owner(face) for face in faces}
        owners = {face: person for face, person in owners.items() if person != target}
        moved = {face: self.faces.move(face, target) for face in owners}
        if moved:
            givers = {person: self.by_person[person].name for person in owners.values()}
            self._revise(givers | {target: name})
        return [moved.get(face, face) for face in faces]

    def merge(self, entry: Entry, into: Entry) -> None:
        """Make two people one, who has the name and the id of `into`."""
        self.photo_index.merge_people(entry.person, into.person)
        self.move(self.faces.ids(entry.person), into.name)

    def _id_for(self, name: str) -> int:
        """The id of the person of this name, or one that nobody has ever had."""
        if name in self.people:
            return self.people[name].person
        self._last_person += 1
        return self._last_person

    def _revise(self, names: dict[int, str]) -> None:
        """Blank each person's row and append one that sums up their faces as they now are."""
        for person, name in names.items():
            if old := self.by_person.get(person):
                query = f"UPDATE people SET {_BLANK_PERSON} WHERE revision = ?"
                self._execute(query, (old.revision,))
            row = (person, *self.faces.summary(person, name))
            self._execute("INSERT INTO people VALUES (NULL, ?, ?, ?, ?, ?)", row)
            if row[1] is None:
                self.photo_index.release_person(person)
        self._changed = True
        self._read_new_rows()

    def _take_back(self) -> None:
        """A change that the file rolled back must not live on in memory."""
        if self._changed:
            self._forget()

    def _forget(self) -> None:
        self.people: dict[str, Entry] = {}
        self.by_person: dict[int, Entry] = {}
        self.revision = self._last_person = 0
        self._roster = self._fitted = self._spellings = None
        self._changed = False

    def _catch_up(self) -> None:
        if self._shadowed:
            if rebuild_in_memory(self.database, self.recognizer):
                self._forget()
        elif stored_model(self.database) != self._model:
            raise GalleryError(
                f"{self.database.path}: the gallery's method or face model has just been changed. "
                "Open it again."
            )
        self._read_new_rows()

    def _read_new_rows(self) -> None:
        """Apply the rows that any process has appended to `people` since the last look."""
        query = "SELECT * FROM people WHERE revision > ? ORDER BY revision"
        try:
            for row in self._execute(query, (self.revision,)):
                self._apply(*row)
        except BaseException:
            self._forget()  # Ctrl-C may have left a row half applied
            raise

    def _apply(
        self, revision: int, person: int, name: str | None, faces: int, key: bytes, centroid: bytes
    ) -> None:
        self.revision, self._fitted = revision, None
        self._last_person = max(self._last_person, person)
        if old := self.by_person.pop(person, None):
            if self.people.get(old.name) is old:
                del self.people[old.name]
            if self._roster:
                self._roster.drop(old)
            if self._spellings is not None:
                spellings = self._spellings[shared := name_key(old.name)]
                spellings.remove(old.name)
                if not spellings:
                    del self._spellings[shared]
        if name is not None:
            vector = self.faces.checked(centroid, str(name).encode())
            entry = Entry(key, name, person, revision, faces, vector)
            self.people[name] = self.by_person[person] = entry
            if self._roster:
                self._roster.add(entry)
            if self._spellings is not None:
                self._spellings.setdefault(name_key(name), []).append(name)
