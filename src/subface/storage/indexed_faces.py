"""The index's faces: their crops and templates, and whose each is thought or said to be."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.method import Method, Templates
from subface.storage.database import Database, damaged, listed
from subface.storage.photo_index import Placing, Status
from subface.storage.records import seal, stored_face, unseal

_AMONG = "IN (SELECT value FROM json_each(?))"
WAITING = f"status = {Status.OPEN} AND person IS NULL"


class NewFace(NamedTuple):
    """All that the index keeps of a face. `source_hash` is the SHA-256 of its photo's file."""

    box: Box
    source_hash: bytes
    cropped: bool
    jpeg: bytes
    template: Templates


class FaceRow(NamedTuple):
    """A row of `index_faces`.

    `person` has the face. `guess` is the best candidate for an open face, if the `score` is worth
    a question. `enrolled` is the id of the gallery's own copy of the face. `region` is a short
    checksum of the name that was last taken from another program's metadata.
    """

    id: int
    photo: int
    x: int
    y: int
    width: int
    height: int
    status: int
    person: int | None
    guess: int | None
    score: float | None
    face_group: int | None
    placing: int
    enrolled: int | None
    region: int | None

    @property
    def box(self) -> Box:
        return self.x, self.y, self.width, self.height

    @property
    def likeliest(self) -> int | None:
        """The person whom the face is named or suggested as."""
        return self.person or self.guess


class Waiting(NamedTuple):
    """A face without a name. Its `group` is 0 if it has none yet."""

    id: int
    photo: int
    width: int
    group: int
    placing: int


class IndexedFaces:
    """`index_faces` and the tables that hang on it, for use inside a transaction."""

    def __init__(self, database: Database, method: Method) -> None:
        self._path, self._execute, self._method = database.path, database.execute, method

    def add(self, photo: int, new: NewFace) -> int:
        """Append an open face, and return its id, which no face has had before."""
        query = "INSERT INTO index_crops VALUES (NULL, ?, ?, ?)"
        face = self._execute(query, (new.source_hash, new.cropped, new.jpeg)).lastrowid or 0
        self.add_template(face, new.template)
        self._execute(
            "INSERT INTO index_faces (id, photo, x, y, width, height, status, placing)"
            f" VALUES (?, ?, ?, ?, ?, ?, {Status.OPEN}, {Placing.PENDING})",
            (face, photo, *map(int, new.box)),
        )
        return face

    def add_template(self, face: int, template: Templates) -> None:
        """Append the template of a face that is newer than all that have one."""
        self._execute(
            "INSERT INTO index_templates SELECT face, ?2 FROM index_crops WHERE face = ?1"
            " AND crop IS NOT NULL AND face > (SELECT coalesce(max(face), 0) FROM index_templates)",
            (face, seal(template, self._method.dtype)),
        )

    def change(self, faces: Iterable[int], **columns: int | float | None) -> None:
        """Give some faces the same values."""
        assignments = ", ".join(f"{column} = ?" for column in columns)
        query = f"UPDATE index_faces SET {assignments} WHERE id {_AMONG}"
        self._execute(query, (*columns.values(), listed(faces)))

    def change_each(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Give each face its own values. A row holds those of the `columns`, and then the id."""
        query = f"UPDATE index_faces SET {', '.join(f'{one} = ?' for one in columns)} WHERE id = ?"
        for row in rows:
            self._execute(query, row)

    def clear_guesses(self, faces: Iterable[int]) -> None:
        """Say that these open faces resemble nobody."""
        self._execute(
            "UPDATE index_faces SET person = NULL, guess = NULL, score = NULL"
            f" WHERE id {_AMONG} AND +guess IS NOT NULL",
            (listed(faces),),
        )

    def regroup(self, moves: Iterable[tuple[int, int, int]]) -> None:
        """Make each move (new group, face, old group or 0), unless a correction came first."""
        for move in moves:
            self._execute(
                "UPDATE index_faces SET face_group = ? WHERE id = ?"
                f" AND coalesce(face_group, 0) = ? AND status = {Status.OPEN}",
                move,
            )

    def settle(self, faces: Iterable[int]) -> None:
        """Say that these pending faces have been compared with all that wait."""
        self._execute(
            f"UPDATE index_faces SET placing = {Placing.GROUPED} WHERE id {_AMONG}"
            f" AND placing = {Placing.PENDING}",
            (listed(faces),),
        )

    def copy_decisions(self, source: FaceRow, face: int) -> None:
        """Say of a face all that was said of another, and put it in that one's group."""
        columns = FaceRow._fields[FaceRow._fields.index("status") :]
        self.change([face], **{column: getattr(source, column) for column in columns})
        self._execute(
            "INSERT INTO index_rejections SELECT ?, person FROM index_rejections WHERE face = ?",
            (face, source.id),
        )

    def delete(self, face: int) -> None:
        """Drop the box of a face that is erased."""
        self._execute("DELETE FROM index_faces WHERE id = ?", (face,))

    def rows(self, faces: Iterable[int]) -> list[FaceRow]:
        """Those of the faces that are there and not erased, by id."""
        return self._rows(f"id {_AMONG} AND +status != {Status.ERASED}", listed(faces))

    def of_photo(self, photo: int) -> list[FaceRow]:
        """A photo's faces, erased ones too."""
        return self._rows("photo = ?", photo)

    def of_person(self, person: int) -> list[FaceRow]:
        return self._rows("person = ?", person)

    def of_group(self, group: int) -> list[FaceRow]:
        """A group's faces, those too that have since got a name by their score."""
        return self._rows(f"status = {Status.OPEN} AND face_group = ?", group)

    def named(self) -> list[FaceRow]:
        return self._rows("person IS NOT NULL")

    def waiting(self, *, ungrouped: bool = False) -> list[Waiting]:
        """The faces without a name, or only those that have no group either, by id."""
        query = (
            f"SELECT id, photo, width, coalesce(face_group, 0), placing FROM index_faces"
            f" WHERE {WAITING}"
        )
        rows = self._execute(query + " AND face_group IS NULL" * ungrouped)
        return list(map(Waiting._make, sorted(rows)))

    def any_ungrouped(self) -> bool:
        return bool(self._ids(f"{WAITING} AND face_group IS NULL LIMIT 1"))

    def any_pending(self) -> bool:
        return bool(self._ids(f"{WAITING} AND placing = {Placing.PENDING} LIMIT 1"))

    def open_after(self, face: int) -> list[int]:
        """The open faces with a higher id."""
        return self._ids(f"id > ? AND +status = {Status.OPEN}", face)

    def last_id(self) -> int:
        return int(self._execute("SELECT coalesce(max(face), 0) FROM index_crops").fetchone()[0])

    def count(self) -> int:
        query = f"SELECT count(*) FROM index_faces WHERE status < {Status.ERASED}"
        return int(self._execute(query).fetchone()[0])

    def guesses(self) -> list[tuple[int, int, int, float, int | None]]:
        """The id, photo, guess, score and person of each face that has a guess."""
        return self._execute(
            "SELECT id, photo, guess, score, person FROM index_faces WHERE guess IS NOT NULL"
        ).fetchall()

    def confirmed(self) -> list[tuple[int, int]]:
        """The photo and the person of each confirmed face."""
        query = f"SELECT photo, person FROM index_faces WHERE status = {Status.CONFIRMED}"
        return self._execute(query).fetchall()

    def reject(self, face: int, person: int) -> None:
        self._execute("INSERT OR IGNORE INTO index_rejections VALUES (?, ?)", (face, person))

    def confirm(self, faces: Sequence[int], person: int) -> None:
        """Give faces to a person, whatever was guessed or said before."""
        cleared = dict.fromkeys(("guess", "score", "face_group"))
        self.change(faces, status=Status.CONFIRMED, person=person, **cleared)
        query = f"DELETE FROM index_rejections WHERE person = ? AND face {_AMONG}"
        self._execute(query, (person, listed(faces)))

    def rejections(self, faces: Iterable[int]) -> dict[int, set[int]]:
        """Whom each face is not, for those of which that was said."""
        rejected = defaultdict(set)
        query = f"SELECT face, person FROM index_rejections WHERE face {_AMONG}"
        for face, person in self._execute(query, (listed(faces),)):
            rejected[face].add(person)
        return dict(rejected)

    def enrolments(self) -> list[tuple[int, int, bytes, Box]]:
        """The id, person, source hash and box of the gallery's faces that no face here links to."""
        rows = self._execute(
            "SELECT id, person, source_hash, x, y, width, height FROM faces WHERE person NOT NULL"
            " AND NOT EXISTS (SELECT 1 FROM index_faces WHERE enrolled = faces.id)"
        )
        return [(row[0], row[1], row[2], row[3:]) for row in rows]

    def no_longer_enrolled(self) -> list[int]:
        """The faces whose copy in the gallery has been removed or moved."""
        return self._ids(
            "enrolled IS NOT NULL AND (SELECT person FROM faces WHERE id = enrolled) IS NULL"
        )

    def jpeg(self, face: int) -> bytes | None:
        query = f"SELECT crop FROM index_crops WHERE face {_AMONG}"
        row = self._execute(query, (listed([face]),)).fetchone()
        return None if row is None else row[0]

    def crops(self, faces: Iterable[int]) -> list[tuple[Any, ...]]:
        """The id of each face that is not erased, its source hash, and what `decoded` needs."""
        return self._execute(
            "SELECT id, source_hash, crop, cropped, x, y, width, height FROM index_faces"
            f" JOIN index_crops ON face = id WHERE id {_AMONG} AND crop IS NOT NULL ORDER BY id",
            (listed(faces),),
        ).fetchall()

    def decoded(self, crop: tuple[Any, ...]) -> Face:
        """A row of `crops` as a face. This needs no transaction."""
        try:
            return stored_face(*crop[2:])
        except PhotoError as error:
            raise damaged(self._path, f"indexed face {crop[0]} cannot be read") from error

    def templates(self, faces: Sequence[int]) -> Templates:
        """The templates (n, d) of faces that are not erased, whose ids must be in order."""
        data = bytearray()
        query = f"SELECT vector FROM index_templates WHERE face {_AMONG} ORDER BY face"
        for (blob,) in self._execute(query, (listed(faces),)):
            data += unseal(blob) or b""
        dtype, width = self._method.dtype.newbyteorder("<"), self._method.width
        if len(data) != len(faces) * width * dtype.itemsize:
            raise damaged(self._path, "a template in its index is wrong")
        return np.frombuffer(data, dtype).reshape(len(faces), width)

    def without_templates(self) -> list[int]:
        return self._ids(
            "id > (SELECT coalesce(max(face), 0) FROM index_templates)"
            f" AND +status != {Status.ERASED}"
        )

    def discard_templates(self) -> None:
        """Erase every template, and dissolve the groups that rest on nothing else."""
        self._execute("DELETE FROM index_templates")
        self._execute(
            f"UPDATE index_faces SET face_group = NULL, placing = {Placing.PENDING}"
            f" WHERE placing < {Placing.MERGED}"
        )

    def _ids(self, condition: str, *values: object) -> list[int]:
        rows = self._execute(f"SELECT id FROM index_faces WHERE {condition}", values)
        return sorted(face for (face,) in rows)

    def _rows(self, condition: str, *values: object) -> list[FaceRow]:
        rows = self._execute(f"SELECT * FROM index_faces WHERE {condition}", values)
        return sorted(map(FaceRow._make, rows))
