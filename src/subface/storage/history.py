"""What each change to the record replaced, so that the last one can be undone."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from subface.faces.results import Change
from subface.storage.database import AMONG, Database, listed
from subface.storage.decisions import COLUMNS, PLACEHOLDERS, FaceDecision
from subface.storage.schema import HISTORY


class Former(NamedTuple):
    """What a change replaced, as the arguments with which `Store.apply` puts it back."""

    decisions: dict[int, FaceDecision]
    names: dict[int, str | None]
    groups: dict[int, int | None]


class History:
    """The tables of `HISTORY`, inside a transaction. `change` is the one being made, if any."""

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute
        self.begin("a change")

    def begin(self, description: str, resume: int | None = None) -> None:
        """Say what is about to be done. It adds to the change `resume` if that is the last."""
        last = self.last() if resume else None
        self._description = description
        self.change = resume if last and last.id == resume else None

    def keep(
        self,
        decisions: Mapping[int, FaceDecision],
        names: Mapping[int, str | None],
        regrouped: Iterable[int],
    ) -> None:
        """Keep these values and these faces' groups, unless the change has earlier ones."""
        if self.change is None:
            self.change = self._database.append("changes", description=self._description)
        self._database.execute_each(
            f"INSERT OR IGNORE INTO former_decisions (change, face, {COLUMNS})"
            f" VALUES (?, ?, {PLACEHOLDERS})",
            ((self.change, face, *said.as_row()) for face, said in decisions.items()),
        )
        self._database.execute_each(
            "INSERT OR IGNORE INTO former_names (change, person, name) VALUES (?, ?, ?)",
            ((self.change, *pair) for pair in names.items()),
        )
        self._execute(
            "UPDATE former_decisions SET face_group ="
            " (SELECT coalesce(face_group, 0) FROM faces WHERE id = face)"
            f" WHERE change = ? AND face {AMONG} AND face_group IS NULL",
            (self.change, listed(regrouped)),
        )

    def last(self) -> Change | None:
        query = "SELECT id, description FROM changes ORDER BY id DESC LIMIT 1"
        row = self._execute(query).fetchone()
        return None if row is None else Change(*row)

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM changes"))

    def pop(self, change: int) -> Former:
        """Take a change out of the history."""
        query = f"SELECT face, face_group, {COLUMNS} FROM former_decisions WHERE change = ?"
        rows = self._execute(query, (change,)).fetchall()
        query = "SELECT person, name FROM former_names WHERE change = ?"
        names = dict(self._execute(query, (change,)))
        self._execute("DELETE FROM former_decisions WHERE change = ?", (change,))
        self._execute("DELETE FROM former_names WHERE change = ?", (change,))
        self._execute("DELETE FROM changes WHERE id = ?", (change,))
        decisions = {row[0]: FaceDecision.of_row(row[2:]) for row in rows}
        groups = {face: group or None for face, group, *_ in rows if group is not None}
        return Former(decisions, names, groups)

    def copy(self, face: int, to: int) -> None:
        """Let undoing treat a new face like the one whose decision it has been given."""
        columns = ", ".join(column for column in FaceDecision._fields if column != "enrolled")
        self._execute(
            f"INSERT INTO former_decisions (change, face, {columns})"
            f" SELECT change, ?, {columns} FROM former_decisions WHERE face = ?",
            (to, face),
        )

    def release_crops(self, faces: Iterable[int]) -> list[int]:
        """Give up enrolling these faces again, and return the crops that were kept for it."""
        where = (
            f"WHERE face {AMONG} AND enrolled NOT NULL AND NOT EXISTS"
            " (SELECT 1 FROM decisions WHERE enrolled = former_decisions.enrolled)"
        )
        ids = listed(faces)
        crops = self._database.column(f"SELECT enrolled FROM former_decisions {where}", ids)
        self._execute(f"UPDATE former_decisions SET enrolled = NULL {where}", (ids,))
        return crops

    def forget(self, faces: Iterable[int]) -> list[tuple[int, int | None]]:
        """Take these faces out of every change. Returns them as `clear` does."""
        rows, ids = f"FROM former_decisions WHERE face {AMONG}", (listed(faces),)
        held = self._execute(f"SELECT face, enrolled {rows}", ids).fetchall()
        self._execute(f"DELETE {rows}", ids)
        return held

    def clear(self) -> list[tuple[int, int | None]]:
        """Overwrite the whole history. Returns each face that it had, with any enrolled crop."""
        held = self._execute("SELECT face, enrolled FROM former_decisions").fetchall()
        for table in HISTORY:
            self._execute(f"DELETE FROM {table}")
        return held
