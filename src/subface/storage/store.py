"""A gallery's tables as one recogniser sees them, and the transactions in which to use them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from subface.errors import GalleryError
from subface.methods.table import parse_method
from subface.parallel import Progress
from subface.recognizer import Recognizer
from subface.storage.database import Database, damaged
from subface.storage.dates import Dates
from subface.storage.decisions import NOTHING, Decisions, FaceDecision
from subface.storage.enrolled_crops import EnrolledCrops
from subface.storage.faces import Faces
from subface.storage.files import Files
from subface.storage.guesses import GroupColumns, GuessColumns
from subface.storage.history import History
from subface.storage.mentions import Mentions
from subface.storage.migrations import migrate
from subface.storage.people import People
from subface.storage.rebuilding import rebuild
from subface.storage.records import FaceRecord
from subface.storage.roster import FittedMethod
from subface.storage.views import Views
from subface.storage.visits import Visits


class State(NamedTuple):
    """The gallery as a whole, and how far its index has been worked out.

    `named` says that the guessed names are up to date, and `people_key` which people the faces were
    scored against. Crops up to `last_recalled` have been through the end of a scan. `grouping`
    counts the times that faces were grouped, and `listed` is the one that `groups` last showed,
    when the last group was `listed_group`. Unknown visitors are erased after `keep_days`.
    Crops up to `last_migrated` date from format 2, whose sidecars do not name their gallery.
    """

    identity: str
    method: str
    fingerprint: str
    revision: int
    scanned: bool
    index_fingerprint: str | None
    named: bool
    people_key: bytes | None
    last_recalled: int
    last_group: int
    grouping: int
    listed: int
    listed_group: int
    keep_days: float
    last_migrated: int


class Store:
    """Reads and changes a gallery, inside `reading`, `searching`, `writing` or `updating`.

    A store has one recogniser for life. Once the gallery has another, the store refuses to work,
    so a template of one method can never be scored by another.
    """

    def __init__(self, database: Database, recognizer: Recognizer) -> None:
        self.database, self.recognizer, self.path = database, recognizer, database.path
        self.decisions, self.history = Decisions(database), History(database)
        self.enrolled = EnrolledCrops(database, recognizer.method)
        self.people = People(database, self.enrolled, recognizer.method)
        self.faces, self.files = Faces(database, recognizer.method), Files(database)
        self.guesses, self.groups = GuessColumns(database), GroupColumns(database)
        self.mentions, self.dates = Mentions(database, self.people), Dates(database)
        self.views, self.visits = Views(database), Visits(database)
        self._model = recognizer.spec, recognizer.fingerprint

    @classmethod
    def open(cls, database: Database, shared: Recognizer | None, progress: Progress | None) -> Self:
        """`shared` is used if it is of the gallery's method, and saves making another."""
        migrate(database)
        with database.transaction():
            spec = _state(database).method
        # The method is not loaded yet: listing or erasing people must need no download.
        recognizer = shared if shared and shared.spec == spec else Recognizer(parse_method(spec))
        store = cls(database, recognizer)
        store._follow_face_model(progress)
        with store.reading():
            return store

    @classmethod
    def rebuilt(cls, database: Database, recognizer: Recognizer, progress: Progress | None) -> Self:
        """Change the gallery's method, in a transaction of its own."""
        migrate(database)
        with database.transaction(write=True):
            rebuild(database, recognizer, progress)
        return cls(database, recognizer)

    def adopt(self, recognizer: Recognizer) -> "Store | None":
        """`rebuilt`, but only while nobody is enrolled."""
        with self.writing():
            if self.people:
                return None
            rebuild(self.database, recognizer, None)
        return Store(self.database, recognizer)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A transaction that sees one state of the gallery."""
        with self._transaction(write=False):
            yield

    @contextmanager
    def searching(self) -> Iterator[FittedMethod | None]:
        """`reading`, with the method fitted to the people."""
        with self.reading():
            yield self.people.fitted()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that changes the gallery wholly or not at all."""
        with self._transaction(write=True):
            self.history.begin("a change")
            before = self.database.value("SELECT total_changes()")
            yield
            query = "UPDATE state SET revision = revision + 1 WHERE total_changes() > ?"
            self.database.execute(query, (before,))

    @contextmanager
    def updating(self) -> Iterator[None]:
        """The same for what follows from the stored faces: in memory, for a read-only file."""
        with self._transaction(write=True, derived=True):
            yield

    def close(self) -> None:
        """Release the file, and the memory that its people take."""
        self.database.close()
        self.people.forget()

    def state(self) -> State:
        return _state(self.database)

    def set(self, **values: object) -> None:
        """Change the `state`."""
        columns = ", ".join(f"{column} = :{column}" for column in values)
        self.database.execute(f"UPDATE state SET {columns}", values)

    def editions(self) -> list[str]:
        """A random token for each state that the names have been in, the present one last.

        A sidecar says which edition wrote it. A restored backup lacks the later ones, and so can
        tell names that it has never had from names that it has withdrawn.
        """
        later = self.database.column("SELECT token FROM editions ORDER BY rowid")
        return [self.state().identity, *later]

    def can_score(self) -> bool:
        """Whether this recogniser scores pairs, and has made every template of the index."""
        is_own = self.state().index_fingerprint == self.recognizer.fingerprint
        has_pairs = self.recognizer.method.pairs is not None
        return is_own and has_pairs and not self.faces.lacks_templates()

    def record(self, face: int) -> FaceRecord | None:
        """All that is kept of an enrolled face, or None if it is not enrolled."""
        return self.enrolled.record(face, lambda person: self.people.by_id[person].name)

    def apply(
        self,
        decisions: Mapping[int, FaceDecision],
        names: Mapping[int, str | None] = {},
        groups: Mapping[int, int | None] = {},
        *,
        undoable: bool = True,
    ) -> None:
        """Change the record: the faces' decisions, the people's names, and the faces' groups.

        A person comes with their first name, and goes with None. No decision may then mention them.
        """
        before = self.decisions.of({*decisions, *groups})
        decisions = {face: said for face, said in decisions.items() if said != before[face]}
        names = {person: name for person, name in names.items() if name != self.people.name(person)}
        if not (decisions or names or groups):
            return
        if undoable:
            former = {face: before[face] for face in {*decisions, *groups}}
            self.history.keep(former, {one: self.people.name(one) for one in names}, groups)
        if names or any(said.person != before[face].person for face, said in decisions.items()):
            self.database.execute("INSERT INTO editions DEFAULT VALUES")
        self.decisions.put(decisions)
        self.groups.put(groups)
        revised: dict[int, str | None] = {}
        for face, new in decisions.items():
            old = before[face]
            if (old.person, old.enrolled) != (new.person, new.enrolled):
                owners = (said.person for said in (new, old) if said.person and said.enrolled)
                revised |= {person: self.people.name(person) for person in owners}
        for person, name in names.items():
            if name is None:
                self.guesses.replace(person, None)
        self.people.revise(revised | names)
        self.set(named=False)

    def enroll(self, records: Sequence[FaceRecord]) -> list[int | None]:
        """Each face's id, or None where its person has it already."""
        persons = {
            name: self.people.id_for(name) for name in dict.fromkeys(r.name for r in records)
        }
        # Crops differ between methods and versions, so a face is also known by its place. These
        # are looked up first, or a video's later frames would pass for copies of the earlier.
        places = [self.faces.at(record.checksums, record.box) for record in records]
        said = self.decisions.of(face for faces in places for face in faces if face)
        ids: list[int | None] = []
        added = set()
        for record, faces in zip(records, places, strict=True):
            person, known = persons[record.name], [face for face in faces if face]
            has_place = any(said[one].enrolled and said[one].person == person for one in known)
            has_crop = (person, record.hash) in added or person in self.enrolled.owners(record.hash)
            if has_place or has_crop:
                ids.append(None)
                continue
            face = next((face for face in known if not said[face].enrolled), None)
            face = face or self.faces.add(record.checksums[0], record.box)
            crop = self.enrolled.add(record)
            said[face] = said.get(face, NOTHING).named(person)._replace(enrolled=crop)
            added.add((person, record.hash))
            ids.append(face)
        self.apply(said, {person: name for name, person in persons.items()})
        return ids

    def undo(self, change: int) -> None:
        """Put back what the last change replaced."""
        former = self.history.pop(change)
        now = self.decisions.of(former.decisions)
        self.apply(*former, undoable=False)
        self.enrolled.blank_unused(said.enrolled for said in now.values())
        self.faces.delete(f for f in now if now[f].drawn and not former.decisions[f].drawn)
        self.faces.delete_unused(now)

    def erase(self, faces: Iterable[int], *, keep_places: bool) -> None:
        """Overwrite all that is kept of these faces, and the history, which may hold more."""
        self._erase(faces, self.history.clear(), keep_places=keep_places)

    def erase_unnamed(self, faces: Sequence[int]) -> None:
        """The same for faces that have no name, of which alone the history is cleared."""
        self._erase(faces, self.history.forget(faces), keep_places=False)

    def _erase(
        self, faces: Iterable[int], held: list[tuple[int, int | None]], *, keep_places: bool
    ) -> None:
        said = self.decisions.of(faces)
        self.apply(dict.fromkeys(said, NOTHING), undoable=False)
        self.faces.delete(said, keep_places=keep_places)
        held = held + [(face, one.enrolled) for face, one in said.items()]
        self.enrolled.blank_unused(crop for _, crop in held)
        self.faces.delete_unused(face for face, _ in held)
        self.visits.forget_faceless()
        self.set(named=False)

    @contextmanager
    def _transaction(self, *, write: bool, derived: bool = False) -> Iterator[None]:
        database, people = self.database, self.people
        with database.lock:
            if database.drop_stale_copy():
                people.forget()
                migrate(database)
                self._follow_face_model(None)
            with database.transaction(write=write, derived=derived, on_failure=people.take_back):
                state = self.state()
                if (state.method, state.fingerprint) != self._model:
                    raise GalleryError(
                        f"{self.path}: the gallery's method or face model has just been changed. "
                        "Open it again."
                    )
                people.catch_up()
                yield
            people.committed()

    def _follow_face_model(self, progress: Progress | None) -> None:
        """Rebuild the templates if an earlier model of this method made them."""

        def is_outdated() -> bool:
            state = self.state()
            return state.method == self._model[0] and state.fingerprint != self._model[1]

        with self.database.transaction():
            if not is_outdated():
                return
        with self.database.transaction(write=True, derived=True):
            if is_outdated():  # or another process was first
                rebuild(self.database, self.recognizer, progress)


def _state(database: Database) -> State:
    row = database.execute(f"SELECT {', '.join(State._fields)} FROM state").fetchone()
    if row is None:
        raise damaged(database.path, "it names no method")
    return State(*row)
