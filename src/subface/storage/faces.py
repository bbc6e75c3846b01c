"""The faces. Each has one row and one id for life, whether it is enrolled, indexed or both.

A face that is in the index has a `photo`, and a `crop` with a template. It also has a place in each
version of its photo: the checksum of that version's pixels, and its box there. A face that is
erased leaves its places behind, with no face in them. A face in a video has its place in the
one frame that its crop shows.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from subface.errors import PhotoError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.method import Method, Templates
from subface.storage.database import AMONG, Database, damaged, listed
from subface.storage.records import frame_checksum, same_place, seal, stored_face, unseal
from subface.storage.schema import Status
from subface.storage.visits import IS_VISIT

# The place of what concerns a whole photo or video.
NOWHERE = (0, 0, 0, 0)
_BOX = ("x", "y", "width", "height")
_IS_SAID = (
    "(EXISTS (SELECT 1 FROM decisions WHERE face = faces.id)"
    " OR EXISTS (SELECT 1 FROM former_decisions WHERE face = faces.id))"
)
_LAST_TEMPLATE = "(SELECT coalesce(max(crop), 0) FROM index_templates)"


class Timing(NamedTuple):
    """The seconds at which a face in a video comes and goes, and those of the frame of its crop.

    Faces with one `scene` are in view together, as those of a photo are.
    """

    time: float
    until: float
    pictured: float
    scene: int


class NewFace(NamedTuple):
    """All that the index keeps of a face. `source_hash` is the SHA-256 of its photo's file.

    In a video, `trail` has the time and the box of each frame that shows it.
    """

    box: Box
    source_hash: bytes
    cropped: bool
    jpeg: bytes
    template: Templates
    timing: Timing | None = None
    trail: Sequence[tuple[float, Box]] = ()


class FaceRow(NamedTuple):
    """A row of `faces`.

    `person` has the face, by a decision or by its score. `guess` is the best candidate for an open
    face, if the `score` is worth a question. It came into its group at the grouping `joined`.
    The last four are the `Timing` of a face in a video.
    """

    id: int
    photo: int
    x: int
    y: int
    width: int
    height: int
    crop: int
    status: int
    person: int | None
    guess: int | None
    score: float | None
    face_group: int | None
    joined: int
    time: float | None
    until: float | None
    pictured: float | None
    scene: int | None

    @property
    def box(self) -> Box:
        return self.x, self.y, self.width, self.height

    @property
    def likeliest(self) -> int | None:
        """The person whom the face is named or suggested as."""
        return self.person or self.guess


class IndexedCrop(NamedTuple):
    """An indexed face's picture, with the `columns` from which `decoded` makes a `Face`."""

    id: int
    face: int
    source_hash: bytes
    columns: tuple[Any, ...]


FACE_COLUMNS = ", ".join(FaceRow._fields)


class Faces:
    """The tables `faces`, `places`, `index_crops` and `index_templates`, inside a transaction."""

    def __init__(self, database: Database, method: Method) -> None:
        self._database, self._execute, self._method = database, database.execute, method

    def add(self, checksum: bytes, box: Box) -> int:
        """Make a face that is in no photo of the index, and return its id."""
        face = self._database.append("faces", photo=None)
        self.place(face, checksum, box)
        return face

    def index(self, photo: int, checksum: bytes, new: NewFace, face: int | None = None) -> int:
        """Put a face into a photo of the index: a new one, or one that is in none."""
        picture = {"source_hash": new.source_hash, "cropped": new.cropped, "jpeg": new.jpeg}
        crop = self._database.append("index_crops", **picture)
        self.add_template(crop, new.template)
        timing = new.timing._asdict() if new.timing else dict.fromkeys(Timing._fields)
        if face is None:
            row = {"photo": photo, "crop": crop, **_columns(new.box), **timing}
            face = self._database.append("faces", **row)
        else:
            self._move(face, photo, new.box, crop, timing.values())
        if new.timing is not None:
            # An empty place in the whole video shows, once it has no face, that one was erased.
            self.place(face, checksum, NOWHERE)
            checksum = frame_checksum(checksum, new.timing.pictured)
        self.place(face, checksum, new.box)
        return face

    def place(self, face: int, checksum: bytes, box: Box) -> None:
        """Give a face this place, unless it has it."""
        if face not in self.at([checksum], box):
            self._database.append("places", checksum=checksum, face=face, **_columns(box))

    def earlier(self, checksums: Sequence[bytes], new: NewFace) -> list[int | None]:
        """`at` a new face's place; in a video, at any of the places that it passes through."""
        if new.timing is None:
            return self.at(checksums, new.box)
        places = ((frame_checksum(checksums[0], time), box) for time, box in new.trail)
        return [face for frame, box in places for face in self.at([frame], box)]

    def drawn(self) -> dict[bytes, list[Box]]:
        """The boxes that the user has drawn, by the checksum of their photo."""
        boxes = defaultdict(list)
        for checksum, x, y, width, height in self._execute(
            "SELECT DISTINCT checksum, x, y, width, height FROM decisions"
            " CROSS JOIN places USING (face) WHERE drawn"
        ):
            boxes[checksum].append((x, y, width, height))
        return dict(boxes)

    def at(self, checksums: Sequence[bytes], box: Box) -> list[int | None]:
        """The faces that have this place in a photo, with None for one that was erased."""
        query = "SELECT face, x, y, width, height FROM places WHERE checksum = ?"
        rows = [row for checksum in checksums for row in self._execute(query, (checksum,))]
        return [row[0] for row in rows if same_place(row[1:], box)]

    def erased(self, checksums: Sequence[bytes]) -> list[Box]:
        """The places in a photo whose faces were erased."""
        query = "SELECT x, y, width, height FROM places WHERE checksum = ? AND +face IS NULL"
        return [row for checksum in checksums for row in self._execute(query, (checksum,))]

    def mark_erased(self, checksum: bytes) -> None:
        """Say that someone was erased from a photo that had their name, if not their face."""
        self._database.append("places", checksum=checksum, **_columns(NOWHERE))

    def twins(self, faces: Iterable[int]) -> list[tuple[int, int]]:
        """Each of these faces with each other face that has the same place in the same pixels."""
        rows = self._execute(
            "SELECT a.face, b.face, a.x, a.y, a.width, a.height, b.x, b.y, b.width, b.height"
            f" FROM places AS a JOIN places AS b USING (checksum) WHERE a.face {AMONG}"
            " AND +b.face != a.face",
            (listed(faces),),
        )
        return [row[:2] for row in rows if same_place(row[2:6], row[6:])]

    def take_over(self, face: int, new: FaceRow) -> None:
        """Let a face that is in no photo replace a new one that has turned out to be it."""
        self._execute("DELETE FROM faces WHERE id = ?", (new.id,))
        self._execute("UPDATE places SET face = ? WHERE face = ?", (face, new.id))
        self._move(face, new.photo, new.box, new.crop, new[-len(Timing._fields) :])

    def detach(self, photos: Iterable[int]) -> list[FaceRow]:
        """Take the faces out of photos that are gone. Each keeps its template, but no picture."""
        rows = self._rows(f"photo {AMONG}", listed(photos))
        self._blank_pictures(listed(row.id for row in rows))
        self._execute(
            "UPDATE faces SET photo = NULL, guess = NULL, score = NULL,"
            f" person = CASE status WHEN {Status.CONFIRMED} THEN person END WHERE id {AMONG}",
            (listed(row.id for row in rows),),
        )
        return rows

    def delete(self, faces: Iterable[int], *, keep_places: bool = False) -> None:
        """Overwrite what the index has of these faces, and drop their rows."""
        ids = listed(faces)
        self._blank_pictures(ids)
        self._blank_templates(ids)
        places = "UPDATE places SET face = NULL" if keep_places else "DELETE FROM places"
        self._execute(f"{places} WHERE face {AMONG}", (ids,))
        self._execute(f"DELETE FROM faces WHERE id {AMONG}", (ids,))

    def delete_unused(self, faces: Iterable[int]) -> None:
        """Delete those that are in no photo, no decision and no change that can be undone."""
        self.delete(self._ids(f"id {AMONG} AND +photo IS NULL AND NOT {_IS_SAID}", listed(faces)))

    def is_away(self, face: int) -> bool:
        """Whether there is such a face, and it is in no photo."""
        return bool(self._ids("id = ? AND +photo IS NULL", face))

    def said(self, faces: Iterable[int]) -> set[int]:
        """Those of the faces that have a decision, or that undoing may give one."""
        return set(self._ids(f"id {AMONG} AND {_IS_SAID}", listed(faces)))

    def rows(self, faces: Iterable[int]) -> list[FaceRow]:
        """Those of the faces that are in a photo, by id."""
        return self._rows(f"id {AMONG} AND +photo NOT NULL", listed(faces))

    def of_photo(self, photo: int) -> list[FaceRow]:
        return self._rows("photo = ?", photo)

    def of_person(self, person: int) -> list[FaceRow]:
        return self._rows("person = ? AND +photo NOT NULL", person)

    def of_group(self, group: int) -> list[FaceRow]:
        """A group's open faces, those too that have a name by their score."""
        return self._rows(f"face_group = ? AND +status = {Status.OPEN} AND +photo NOT NULL", group)

    def named(self) -> list[FaceRow]:
        return self._rows("person NOT NULL AND +photo NOT NULL")

    def after(self, crop: int) -> list[FaceRow]:
        """The faces that were put into a photo later than this crop, but for visits."""
        query = "SELECT id FROM faces INDEXED BY faces_by_photo WHERE photo NOT NULL AND crop > ?"
        query += f" AND +photo NOT {IS_VISIT}"
        return self.rows(self._database.column(query, crop) if crop < self.last_crop() else ())

    def last_crop(self) -> int:
        return int(self._database.value("SELECT coalesce(max(id), 0) FROM index_crops"))

    def dormant(self) -> list[int]:
        """The faces that are neither indexed nor enrolled, and are kept for their decisions."""
        return self._ids(
            "photo IS NULL AND crop > 0"
            " AND EXISTS (SELECT 1 FROM decisions WHERE face = faces.id AND enrolled IS NULL)"
        )

    def unseen(self) -> dict[int, bytes]:
        """The faces that only say who is not in a photo, with that photo's checksum."""
        query = "SELECT id, checksum FROM faces CROSS JOIN places ON face = id"
        return dict(
            self._execute(f"{query} WHERE photo IS NULL AND crop IS NULL AND places.width = 0")
        )

    def away(self) -> dict[int, int | None]:
        """The faces that have left the index but have a template.

        With each comes the last crop that it need not be compared with, if it has been decided on.
        """
        rows = self._execute(
            "SELECT id, compared FROM faces JOIN index_templates USING (crop)"
            " WHERE photo IS NULL AND faces.crop > 0 AND vector NOT NULL ORDER BY id"
        )
        return dict(rows)

    def refused(self) -> list[int]:
        """The faces with a template that were rejected, ignored or taken out of a group."""
        return self._database.column(
            "SELECT id FROM decisions CROSS JOIN faces ON id = face"
            " CROSS JOIN index_templates USING (crop) WHERE vector NOT NULL"
            " AND (rejected NOT NULL OR ignored OR left_group NOT NULL) ORDER BY id"
        )

    def spans(self, faces: Iterable[int]) -> list[tuple[int, float, float]]:
        """The id, `time` and `until` of those of the faces that are, or were, in a video."""
        query = f"SELECT id, time, until FROM faces WHERE id {AMONG} AND time NOT NULL"
        return self._execute(query, (listed(faces),)).fetchall()

    def mark_compared(self) -> None:
        """Say that no face of the index is one of those that are `away`."""
        query = "UPDATE faces SET compared = ?1 WHERE photo IS NULL AND crop > 0"
        self._execute(f"{query} AND compared IS NOT ?1", (self.last_crop(),))

    def jpeg(self, face: int) -> bytes | None:
        query = "SELECT jpeg FROM index_crops WHERE id = (SELECT crop FROM faces WHERE id = ?)"
        jpeg: bytes | None = self._database.value(query, face)
        return jpeg

    def crops(self, faces: Iterable[int]) -> list[IndexedCrop]:
        """The pictures of those of the faces that have one, the oldest first."""
        rows = self._execute(
            "SELECT crop, faces.id, source_hash, jpeg, cropped, x, y, width, height FROM faces"
            f" JOIN index_crops ON index_crops.id = crop WHERE faces.id {AMONG} AND jpeg NOT NULL"
            " ORDER BY crop",
            (listed(faces),),
        )
        return [IndexedCrop(row[0], row[1], row[2], row[3:]) for row in rows]

    def decoded(self, crop: IndexedCrop) -> Face:
        """This needs no transaction."""
        try:
            return stored_face(*crop.columns)
        except PhotoError as error:
            raise damaged(self._database.path, f"face {crop.face} cannot be read") from error

    def templates(self, faces: Sequence[int]) -> Templates:
        """The index's templates (n, d) of these faces."""
        data = bytearray()
        # CROSS JOIN keeps the list as the outer loop, and so keeps its order.
        query = (
            "SELECT vector FROM json_each(?) CROSS JOIN faces ON faces.id = value"
            " CROSS JOIN index_templates USING (crop)"
        )
        for (blob,) in self._execute(query, (listed(faces),)):
            data += unseal(blob) or b""
        dtype, width = self._method.dtype.newbyteorder("<"), self._method.width
        if len(data) != len(faces) * width * dtype.itemsize:
            raise damaged(self._database.path, "a template in its index is wrong")
        return np.frombuffer(data, dtype).reshape(len(faces), width)

    def add_template(self, crop: int, template: Templates) -> None:
        """Append the template of a crop that is still there, and newer than all that have one."""
        self._execute(
            "INSERT INTO index_templates (crop, vector) SELECT id, ?2 FROM index_crops"
            f" WHERE id = ?1 AND source_hash NOT NULL AND id > {_LAST_TEMPLATE}",
            (crop, seal(template, self._method.dtype)),
        )

    def lacks_templates(self) -> bool:
        query = f"SELECT 1 FROM index_crops WHERE id > {_LAST_TEMPLATE} AND source_hash NOT NULL"
        return bool(self._database.value(f"{query} LIMIT 1"))

    def without_templates(self) -> list[int]:
        """The faces that are to be embedded again, in the order for `add_template`."""
        query = f"SELECT id FROM faces WHERE photo NOT NULL AND crop > {_LAST_TEMPLATE}"
        return self._database.column(f"{query} ORDER BY crop")

    def discard_templates(self) -> None:
        self._execute("DELETE FROM index_templates")

    def _move(self, face: int, photo: int, box: Box, crop: int, timing: Iterable[object]) -> None:
        self._blank_templates(listed([face]))
        self._execute(
            "UPDATE faces SET photo = ?, x = ?, y = ?, width = ?, height = ?, crop = ?, scored = 0,"
            " time = ?, until = ?, pictured = ?, scene = ? WHERE id = ?",
            (photo, *map(int, box), crop, *timing, face),
        )

    def _blank_pictures(self, faces: str) -> None:
        crops = f"(SELECT crop FROM faces WHERE id {AMONG})"
        query = f"UPDATE index_crops SET source_hash = NULL, jpeg = NULL WHERE id IN {crops}"
        self._execute(query, (faces,))

    def _blank_templates(self, faces: str) -> None:
        crops = f"(SELECT crop FROM faces WHERE id {AMONG})"
        self._execute(f"UPDATE index_templates SET vector = NULL WHERE crop IN {crops}", (faces,))

    def _ids(self, condition: str, *values: object) -> list[int]:
        return sorted(self._database.column(f"SELECT id FROM faces WHERE {condition}", *values))

    def _rows(self, condition: str, *values: object) -> list[FaceRow]:
        rows = self._execute(f"SELECT {FACE_COLUMNS} FROM faces WHERE {condition}", values)
        return sorted(map(FaceRow._make, rows))


def _columns(box: Box) -> dict[str, int]:
    return dict(zip(_BOX, map(int, box), strict=True))
