"""The stored faces and their templates, row by row."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from subface.errors import NotEnrolledError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.method import Method, Templates
from subface.faces.results import StoredFace
from subface.storage.database import Database, damaged
from subface.storage.records import FaceRecord, seal, stored_face, unseal

_CONTENT = "hash, source_hash, cropped, x, y, width, height, crop"
_BLANK = ", ".join(f"{column} = NULL" for column in f"person, {_CONTENT}".split(", "))


class FaceTable:
    """The tables `faces` and `templates`, for use inside a transaction."""

    def __init__(self, database: Database, method: Method) -> None:
        self._path, self._execute, self._method = database.path, database.execute, method

    def insert(self, person: int, record: FaceRecord) -> int:
        """Append a face, and return its id."""
        box = map(int, record.box)
        face = self._append(
            f"INSERT INTO faces (person, {_CONTENT}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (person, record.hash, record.source_hash, record.cropped, *box, record.png),
        )
        self.insert_template(face, record.template)
        return face

    def insert_template(self, face: int, template: Templates) -> None:
        """Append the template of a face that has none."""
        vector = seal(template, self._method.dtype)
        self._execute("INSERT INTO templates VALUES (?, ?)", (face, vector))

    def move(self, face: int, person: int) -> int:
        """Give a face to another person, and return its id among theirs.

        The row is copied and blanked, because a longer number for its person would make it grow.
        """
        (digest,) = self._execute("SELECT hash FROM faces WHERE id = ?", (face,)).fetchone()
        if (copy := self.owners(digest).get(person)) is None:
            copy = self._append(
                f"INSERT INTO faces (person, {_CONTENT}) SELECT ?, {_CONTENT} FROM faces"
                " WHERE id = ?",
                (person, face),
            )
            self._execute(
                "INSERT INTO templates SELECT ?, vector FROM templates WHERE face = ?", (copy, face)
            )
        self.blank(face)
        return copy

    def blank(self, face: int) -> None:
        """Overwrite all that is kept of a face."""
        self._execute("UPDATE templates SET vector = NULL WHERE face = ?", (face,))
        self._execute(f"UPDATE faces SET {_BLANK} WHERE id = ?", (face,))

    def ids(self, person: int) -> list[int]:
        """The ids of a person's faces, in order."""
        query = "SELECT id FROM faces WHERE person = ? ORDER BY id"
        return [face for (face,) in self._execute(query, (person,))]

    def first_ids(self) -> dict[int, int]:
        """The smallest face id of each person."""
        query = "SELECT person, min(id) FROM faces WHERE person IS NOT NULL GROUP BY person"
        return dict(self._execute(query))

    def owners(self, face_hash: bytes) -> dict[int, int]:
        """The persons under whom this very face is stored, each with its id."""
        query = "SELECT person, id FROM faces WHERE substr(hash, 1, 4) = ? AND hash = ?"
        return dict(self._execute(query, (face_hash[:4], face_hash)))

    def owner(self, face: int) -> int:
        """The person of a face, or `NotEnrolledError`."""
        query = "SELECT person FROM faces WHERE id = ? AND person IS NOT NULL"
        row = self._execute(query, (face,)).fetchone() if 0 < face < 2**63 else None
        if row is None:
            raise NotEnrolledError(
                f"{self._path} has no face {face}. List a person's faces for their ids."
            )
        return int(row[0])

    def crop(self, face: int) -> bytes:
        """A face's crop as PNG, or `NotEnrolledError`."""
        self.owner(face)
        return bytes(self._execute("SELECT crop FROM faces WHERE id = ?", (face,)).fetchone()[0])

    def crops(self, person: int, limit: int) -> list[Face]:
        """The faces of a person's smallest face hashes, in the order of `templates`."""
        query = "SELECT id FROM faces WHERE person = ? ORDER BY hash LIMIT ?"
        columns = "SELECT crop, cropped, x, y, width, height FROM faces WHERE id = ?"
        ids = self._execute(query, (person, limit)).fetchall()
        return [stored_face(*self._execute(columns, face).fetchone()) for face in ids]

    def record(self, face: int, name_of: Callable[[int], str]) -> FaceRecord | None:
        """All that is kept of a face, or None if it is gone."""
        row = self._execute(
            f"SELECT person, {_CONTENT}, vector FROM faces JOIN templates ON face = id"
            " WHERE id = ? AND person IS NOT NULL",
            (face,),
        ).fetchone()
        if row is None:
            return None
        person, digest, source, cropped, *_, png, vector = row
        template = np.frombuffer(self.checked(vector), self._method.dtype.newbyteorder("<"))
        return FaceRecord(name_of(person), digest, source, bool(cropped), row[4:8], png, template)

    def source_hashes(self, person: int) -> set[bytes]:
        """The digests of the photos from which a person's faces came."""
        query = "SELECT source_hash FROM faces WHERE person = ?"
        return {digest for (digest,) in self._execute(query, (person,))}

    def places(self, person: int) -> dict[tuple[bytes, bool], list[Box]]:
        """The boxes of a person's faces, by their photo's digest and whether it was `cropped`."""
        query = "SELECT source_hash, cropped, x, y, width, height FROM faces WHERE person = ?"
        places: dict[tuple[bytes, bool], list[Box]] = {}
        for row in self._execute(query, (person,)):
            places.setdefault((row[0], bool(row[1])), []).append(row[2:])
        return places

    def listed(self, person: int, name: str) -> list[StoredFace]:
        """A person's faces, in the order in which the person got them."""
        rows = self._execute(
            "SELECT id, lower(hex(source_hash)), cropped, x, y, width, height FROM faces"
            " WHERE person = ? ORDER BY id",
            (person,),
        )
        return [StoredFace(row[0], name, row[1], bool(row[2]), row[3:]) for row in rows]

    def templates(self, person: int, limit: int = -1) -> tuple[list[bytes], Templates]:
        """A person's smallest face hashes, in order, and their templates (n, d)."""
        rows = self._execute(
            "SELECT hash, vector FROM faces JOIN templates ON face = id WHERE person = ?"
            " ORDER BY hash LIMIT ?",
            (person, limit),
        ).fetchall()
        vectors = [self.checked(row[1]) for row in rows]
        flat = np.frombuffer(b"".join(vectors), self._method.dtype.newbyteorder("<"))
        return [row[0] for row in rows], flat.reshape(len(rows), -1 if rows else 0)

    def summary(self, person: int, name: str | None) -> Sequence[object]:
        """The last four columns of a person's row in `people`, all NULL if they have no face."""
        if name is None:
            return (None,) * 4
        hashes, templates = self.templates(person)
        if not hashes:
            return (None,) * 4
        # The second part orders people who share their first face.
        sort_key = hashes[0][:16] + hashlib.sha256(b"".join(hashes)).digest()[:8]
        centroid = seal(self._method.centroid(templates), self._method.dtype, name.encode())
        return name, len(hashes), sort_key, centroid

    def checked(self, blob: object, label: bytes = b"") -> bytes:
        """The numbers' bytes in a stored vector, or the error for a damaged gallery."""
        data = unseal(blob, label)
        if data is None:
            raise damaged(self._path, "a checksum is wrong")
        return data

    def _append(self, statement: str, values: Sequence[object]) -> int:
        face = self._execute(statement, values).lastrowid
        assert face is not None
        return face
