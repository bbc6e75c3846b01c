"""People and their faces in the database."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from subface.errors import GalleryError, NotEnrolledError, PhotoError
from subface.faces.method import Templates
from subface.faces.results import StoredFace
from subface.gallery.storage.database import DERIVED_TABLES, Database, damaged
from subface.gallery.storage.records import FaceRecord, seal, stored_face, unseal
from subface.gallery.storage.roster import Entry, Index, Roster
from subface.parallel import Progress, ordered_map
from subface.recognizer import Recognizer

_FACE_COLUMNS = "person, hash, source_hash, cropped, x, y, width, height, crop"
_BLANK_FACE = ", ".join(f"{column} = NULL" for column in _FACE_COLUMNS.split(", "))
_BLANK_PERSON = "name = NULL, faces = NULL, sort_key = NULL, centroid = NULL"


class Store:
    """Reads and changes a gallery, inside `reading`, `searching` or `writing`."""

    def __init__(
        self, database: Database, recognizer: Recognizer | None, progress: Progress | None
    ) -> None:
        """`recognizer` is used if it is of the gallery's method, and saves making another."""
        self.database = database
        self._execute = database.execute
        self._roster: Roster | None = None
        self._index: Index | None = None
        self._forget()
        with database.transaction():
            self._spec, fingerprint = self._model()
        self.recognizer = Recognizer(
            recognizer if recognizer and recognizer.spec == self._spec else self._spec
        )
        self._fingerprint = self.recognizer.fingerprint
        self._in_memory = database.read_only and fingerprint != self._fingerprint
        if self._in_memory:
            with database.transaction():
                self._rebuild_in_memory(progress)
        elif fingerprint != self._fingerprint:
            with database.transaction(write=True):
                if self._model()[1] != self._fingerprint:  # another process may have been first
                    self._rebuild("main", self._fingerprint, progress)
        with database.transaction():
            self._catch_up()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A transaction in which `people` is as the file has it."""
        with self.database.transaction():
            self._catch_up()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The same for changes, which `people` shows from the next transaction on."""
        with self.database.transaction(write=True):
            self._catch_up()
            yield

    @contextmanager
    def searching(self) -> Iterator[Index | None]:
        """`reading`, with the method `fitted`."""
        with self.reading():
            yield self.fitted()

    def close(self) -> None:
        """Release the file, and the memory that its people take."""
        self.database.close()
        self._forget()

    def adopt(self, recognizer: Recognizer) -> bool:
        """Change the method, in a transaction of its own. False if anyone is enrolled."""
        model = recognizer.spec, recognizer.fingerprint
        with self.writing():
            if self.people:
                return False
            self._roster = None
            self._execute("UPDATE model SET method = ?, fingerprint = ?", model)
        self.recognizer, (self._spec, self._fingerprint) = recognizer, model
        return True

    def roster(self) -> Roster:
        """The people in order."""
        if self._roster is None:
            self._roster = Roster(
                self.people.values(),
                self.recognizer.method.dtype,
                lambda *which: self.templates(*which)[1],
            )
        return self._roster

    def fitted(self) -> Index | None:
        """The method fitted to the people as they are now; None if there are none."""
        if self._index is None and self.people:
            self._index = Index(self.recognizer.method, self.roster(), self.people)
        return self._index

    def add(self, records: Sequence[FaceRecord]) -> list[int | None]:
        """Each face's new id, or None where its person has it already."""
        query = "SELECT coalesce(max(person), 0) FROM faces WHERE person IS NOT NULL"
        (last,) = self._execute(query).fetchone()
        persons: dict[str, int] = {}
        ids: list[int | None] = []
        for record in records:
            known = self.people.get(record.name)
            person = known.person if known else persons.get(record.name, last + 1 + len(persons))
            if person in self.owners(record.hash):
                ids.append(None)
                continue
            persons[record.name] = person
            ids.append(self._insert(person, record))
        for name, person in persons.items():
            self._revise(person, name, self.people.get(name))
        return ids

    def remove(self, entry: Entry, face: int | None = None) -> None:
        """Erase one face of a person, or all. A person without faces is gone."""
        chosen = "person = ? AND id = coalesce(?, id)"
        self._execute(
            "UPDATE templates SET vector = NULL"
            f" WHERE face IN (SELECT id FROM faces WHERE {chosen})",
            (entry.person, face),
        )
        self._execute(f"UPDATE faces SET {_BLANK_FACE} WHERE {chosen}", (entry.person, face))
        self._revise(entry.person, entry.name, entry)
        self._index = None  # its sample may hold these faces

    def rename(self, entry: Entry, name: str) -> None:
        """Give a person a name that nobody has."""
        self._revise(entry.person, name, entry)

    def owners(self, face_hash: bytes) -> list[int]:
        """The persons under whom this very face is stored."""
        query = "SELECT person FROM faces WHERE substr(hash, 1, 4) = ? AND hash = ?"
        return [person for (person,) in self._execute(query, (face_hash[:4], face_hash))]

    def source_hashes(self, entry: Entry) -> set[bytes]:
        """The digests of the photos from which a person's faces came."""
        query = "SELECT source_hash FROM faces WHERE person = ?"
        return {digest for (digest,) in self._execute(query, (entry.person,))}

    def faces(self, entry: Entry) -> list[StoredFace]:
        """A person's faces, oldest first."""
        rows = self._execute(
            "SELECT id, lower(hex(source_hash)), cropped, x, y, width, height FROM faces"
            " WHERE person = ? ORDER BY id",
            (entry.person,),
        )
        return [StoredFace(row[0], entry.name, row[1], bool(row[2]), row[3:]) for row in rows]

    def face(self, face_id: int) -> tuple[Entry, bytes]:
        """A face's person and its crop as PNG."""
        query = "SELECT person, crop FROM faces WHERE id = ? AND person IS NOT NULL"
        row = self._execute(query, (face_id,)).fetchone() if 0 < face_id < 2**63 else None
        if row is None:
            raise NotEnrolledError(
                f"{self.database.path} has no face {face_id}. List a person's faces for their ids."
            )
        return self.by_person[row[0]], row[1]

    def templates(self, person: int, limit: int = -1) -> tuple[list[bytes], Templates]:
        """A person's smallest face hashes, in order, and their templates (n, d)."""
        rows = self._execute(
            "SELECT hash, vector FROM faces JOIN templates ON face = id WHERE person = ?"
            " ORDER BY hash LIMIT ?",
            (person, limit),
        ).fetchall()
        vectors = [self._unseal(row[1]) for row in rows]
        flat = np.frombuffer(b"".join(vectors), self.recognizer.method.dtype.newbyteorder("<"))
        return [row[0] for row in rows], flat.reshape(len(rows), -1 if rows else 0)

    def _insert(self, person: int, record: FaceRecord) -> int | None:
        box = map(int, record.box)
        face = self._execute(
            f"INSERT INTO faces ({_FACE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (person, record.hash, record.source_hash, record.cropped, *box, record.png),
        ).lastrowid
        vector = seal(record.template, self.recognizer.method.dtype)
        self._execute("INSERT INTO templates VALUES (?, ?)", (face, vector))
        return face

    def _revise(self, person: int, name: str, old: Entry | None) -> None:
        """Blank the person's row and append one that sums up their faces as they now are."""
        if old is not None:
            self._execute(f"UPDATE people SET {_BLANK_PERSON} WHERE revision = ?", (old.revision,))
        hashes, templates = self.templates(person)
        if not hashes:
            self._execute("INSERT INTO people (person) VALUES (?)", (person,))
            return
        # The second part orders people who share their first face.
        sort_key = hashes[0][:16] + hashlib.sha256(b"".join(hashes)).digest()[:8]
        centroid = seal(
            self.recognizer.method.centroid(templates), self.recognizer.method.dtype, name.encode()
        )
        self._execute(
            "INSERT INTO people VALUES (NULL, ?, ?, ?, ?, ?)",
            (person, name, len(hashes), sort_key, centroid),
        )

    def _unseal(self, blob: object, label: bytes = b"") -> bytes:
        data = unseal(blob, label)
        if data is None:
            raise damaged(self.database.path, "a checksum is wrong")
        return data

    def _model(self) -> tuple[str, str]:
        row = self._execute("SELECT method, fingerprint FROM model").fetchone()
        if row is None:
            raise damaged(self.database.path, "it names no method")
        return str(row[0]), str(row[1])

    def _forget(self) -> None:
        self.people: dict[str, Entry] = {}
        self.by_person: dict[int, Entry] = {}
        self._revision = 0
        self._roster = self._index = None

    def _catch_up(self) -> None:
        """Apply the rows that any process has appended to `people` since the last look."""
        if self._in_memory:
            self._rebuild_in_memory(None)
        elif self._model() != (self._spec, self._fingerprint):
            raise GalleryError(
                f"{self.database.path}: another program has changed the gallery's method or face "
                "model. Open it again."
            )
        query = "SELECT * FROM people WHERE revision > ? ORDER BY revision"
        try:
            for row in self._execute(query, (self._revision,)):
                self._apply(*row)
        except BaseException:
            self._forget()  # Ctrl-C may have left a row half applied
            raise

    def _apply(
        self, revision: int, person: int, name: str | None, faces: int, key: bytes, centroid: bytes
    ) -> None:
        self._revision, self._index = revision, None
        if old := self.by_person.pop(person, None):
            if self.people.get(old.name) is old:
                del self.people[old.name]
            if self._roster:
                self._roster.drop(old)
        if name is not None:
            vector = self._unseal(centroid, str(name).encode())
            entry = Entry(key, name, person, revision, faces, vector)
            self.people[name] = self.by_person[person] = entry
            if self._roster:
                self._roster.add(entry)

    def _rebuild_in_memory(self, progress: Progress | None) -> None:
        """Temporary tables hide the file's own, so every query works unchanged."""
        for table, columns in DERIVED_TABLES.items():
            self._execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} ({columns})")
        state = str(self._execute("PRAGMA data_version").fetchone()[0])
        if self._execute("SELECT fingerprint FROM temp.model").fetchone() != (state,):
            self._rebuild("temp", state, progress)

    def _rebuild(self, schema: str, fingerprint: str, progress: Progress | None) -> None:
        """Make every template and centroid again from the stored crops."""
        people = self._execute(
            "SELECT person, name, faces FROM main.people WHERE name IS NOT NULL"
        ).fetchall()
        for table in DERIVED_TABLES:
            self._execute(f"DELETE FROM {schema}.{table}")
        self._execute("INSERT INTO model VALUES (?, ?)", (self._spec, fingerprint))

        def remake(row: tuple[int, bytes, int, int, int, int, int]) -> tuple[int, bytes]:
            try:
                (template,) = self.recognizer.embed([stored_face(*row[1:])])
                return row[0], seal(template, self.recognizer.method.dtype)
            except PhotoError as error:
                raise damaged(self.database.path, f"face {row[0]} cannot be read") from error

        faces = self._execute(
            "SELECT id, crop, cropped, x, y, width, height FROM faces NOT INDEXED"
            " WHERE person IS NOT NULL ORDER BY id"
        )
        total = sum(count for _, _, count in people)
        for row in ordered_map(remake, faces, total=total, progress=progress):
            self._execute("INSERT INTO templates VALUES (?, ?)", row)
        for person, name, _ in people:
            self._revise(person, name, None)
        self._forget()
