"""The crops and templates by which people are recognised. A face's decision points to its own."""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np

from subface.errors import NotEnrolledError
from subface.faces.face import Face
from subface.faces.method import Method, Templates
from subface.faces.results import StoredFace
from subface.storage.database import AMONG, Database, damaged, listed
from subface.storage.records import FaceRecord, seal, stored_face, unseal

_CONTENT = ("hash", "source_hash", "cropped", "x", "y", "width", "height", "png")
_CROPS = "decisions JOIN enrolled_crops ON id = enrolled"
_TEMPLATES = f"{_CROPS} JOIN enrolled_templates ON crop = id"


class EnrolledCrops:
    """The tables `enrolled_crops` and `enrolled_templates`, inside a transaction."""

    def __init__(self, database: Database, method: Method) -> None:
        self._database, self._execute, self._method = database, database.execute, method

    def add(self, record: FaceRecord) -> int:
        """Append a crop, and return its id."""
        row = (record.hash, record.source_hash, record.cropped, *map(int, record.box), record.png)
        crop = self._database.append("enrolled_crops", **dict(zip(_CONTENT, row, strict=True)))
        self.add_template(crop, record.template)
        return crop

    def add_template(self, crop: int, template: Templates) -> None:
        vector = seal(template, self._method.dtype)
        self._database.append("enrolled_templates", crop=crop, vector=vector)

    def blank_unused(self, crops: Iterable[int | None]) -> None:
        """Overwrite those of the crops that no decision has."""
        query = (
            "SELECT value FROM json_each(?)"
            " WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE enrolled = value)"
        )
        unused = (listed(self._database.column(query, listed(filter(None, crops)))),)
        blank = ", ".join(f"{column} = NULL" for column in _CONTENT)
        self._execute(f"UPDATE enrolled_crops SET {blank} WHERE id {AMONG}", unused)
        self._execute(f"UPDATE enrolled_templates SET vector = NULL WHERE crop {AMONG}", unused)

    def ids(self, person: int) -> list[int]:
        """A person's enrolled faces, in the order of their enrolment."""
        query = "SELECT face FROM decisions WHERE person = ? AND enrolled > 0 ORDER BY enrolled"
        return self._database.column(query, person)

    def first_ids(self) -> dict[int, int]:
        """The face of each person that was enrolled first."""
        # Beside min(), SQLite takes a plain column from the row that holds the minimum.
        rows = self._execute(
            "SELECT person, face, min(enrolled) FROM decisions WHERE person NOT NULL"
            " AND +enrolled NOT NULL GROUP BY person"
        )
        return {person: face for person, face, _ in rows}

    def owners(self, crop_hash: bytes) -> dict[int, int]:
        """The people under whom this very crop is enrolled, each with the face's id."""
        query = f"SELECT person, face FROM {_CROPS} WHERE substr(hash, 1, 4) = ? AND hash = ?"
        return dict(self._execute(query, (crop_hash[:4], crop_hash)))

    def hash(self, crop: int) -> bytes:
        return bytes(self._database.value("SELECT hash FROM enrolled_crops WHERE id = ?", crop))

    def owner(self, face: int) -> int:
        """The person of an enrolled face, or `NotEnrolledError`."""
        query = "SELECT person FROM decisions WHERE face = ? AND enrolled NOT NULL"
        person = self._database.value(query, face) if 0 < face < 2**63 else None
        if person is None:
            raise NotEnrolledError(
                f"{self._database.path} has no face {face}. List a person's faces for their ids."
            )
        return int(person)

    def png(self, face: int) -> bytes:
        """An enrolled face's crop, or `NotEnrolledError`."""
        self.owner(face)
        return bytes(self._database.value(f"SELECT png FROM {_CROPS} WHERE face = ?", face))

    def crops(self, person: int, limit: int) -> list[Face]:
        """The faces of a person's smallest hashes, in the order of `templates`."""
        query = f"SELECT id FROM {_CROPS} WHERE person = ? ORDER BY hash LIMIT ?"
        columns = "SELECT png, cropped, x, y, width, height FROM enrolled_crops WHERE id = ?"
        ids = self._execute(query, (person, limit)).fetchall()
        return [stored_face(*self._execute(columns, crop).fetchone()) for crop in ids]

    def record(self, face: int, name_of: Callable[[int], str]) -> FaceRecord | None:
        """All that is kept of an enrolled face, or None if it is not enrolled."""
        query = f"SELECT person, {', '.join(_CONTENT)}, vector FROM {_TEMPLATES} WHERE face = ?"
        row = self._execute(query, (face,)).fetchone()
        if row is None:
            return None
        person, digest, source, cropped, *_, png, vector = row
        template = np.frombuffer(self.checked(vector), self._method.dtype.newbyteorder("<"))
        return FaceRecord(name_of(person), digest, source, bool(cropped), row[4:8], png, template)

    def source_hashes(self, person: int) -> set[bytes]:
        """The digests of the photos from which a person's faces came."""
        query = f"SELECT source_hash FROM {_CROPS} WHERE person = ?"
        return set(self._database.column(query, person))

    def listed(self, person: int, name: str) -> list[StoredFace]:
        """A person's enrolled faces, in the order of their enrolment."""
        rows = self._execute(
            f"SELECT face, lower(hex(source_hash)), cropped, x, y, width, height FROM {_CROPS}"
            " WHERE person = ? ORDER BY enrolled",
            (person,),
        )
        return [StoredFace(row[0], name, row[1], bool(row[2]), row[3:]) for row in rows]

    def templates(self, person: int, limit: int = -1) -> tuple[list[bytes], Templates]:
        """A person's smallest hashes, in order, and their templates (n, d)."""
        query = f"SELECT hash, vector FROM {_TEMPLATES} WHERE person = ? ORDER BY hash LIMIT ?"
        rows = self._execute(query, (person, limit)).fetchall()
        vectors = [self.checked(row[1]) for row in rows]
        flat = np.frombuffer(b"".join(vectors), self._method.dtype.newbyteorder("<"))
        return [row[0] for row in rows], flat.reshape(len(rows), self._method.width)

    def summary(self, person: int, name: str | None) -> dict[str, object]:
        """A person's row in `people`, which is blank without a name."""
        if name is None:
            return {"person": person}
        hashes, templates = self.templates(person)
        # The second part orders people who share their first face.
        sort_key = b"".join(hashes[:1])[:16] + hashlib.sha256(b"".join(hashes)).digest()[:8]
        centroid = self._method.centroid(templates) if hashes else np.zeros(0)
        sealed = seal(centroid, self._method.dtype, name.encode())
        row = {"faces": len(hashes), "sort_key": sort_key, "centroid": sealed}
        return {"person": person, "name": name, **row}

    def checked(self, blob: object, label: bytes = b"") -> bytes:
        """The numbers' bytes in a stored vector, or the error for a damaged gallery."""
        data = unseal(blob, label)
        if data is None:
            raise damaged(self._database.path, "a checksum is wrong")
        return data
