"""What is computed about the index's open faces: whose each may be, and which belong together.

A face keeps its group while it has a name, so the groups do not depend on who is enrolled. A group
is provisional until the end of a scan has `settled` its faces.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subface.storage.database import AMONG, Database, listed
from subface.storage.schema import Status

OPEN = f"status = {Status.OPEN} AND photo NOT NULL"
# Faces in view together are seldom one person's. For that rule, each scene of a video is a photo.
_PHOTO = "photo + (coalesce(scene, 0) << 32)"
# An open face that resembles the person `guess`. `person` is 0 unless it has that name.
_GUESS = np.dtype(
    [
        *((column, np.int64) for column in ("id", "photo", "guess", "person", "group")),
        ("score", float),
    ]
)


class Member(NamedTuple):
    """An open face. Its `group` is 0 if it has none yet."""

    id: int
    photo: int
    group: int
    settled: int


class GuessColumns:
    """The columns of `faces` that say whose a face may be, inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def to_score(self, *, everyone: bool) -> list[int]:
        """The open faces that have changed since they were scored, or all open faces."""
        query = f"SELECT id FROM faces WHERE {OPEN}" + ("" if everyone else " AND scored = 0")
        return sorted(self._database.column(query))

    def put(self, faces: Iterable[int], guesses: Mapping[int, tuple[int, float]]) -> None:
        """Store the (person, score) of those of the faces that resemble somebody."""
        self._execute(
            "UPDATE faces SET person = NULL, guess = NULL, score = NULL, scored = 1"
            f" WHERE id {AMONG} AND (+guess NOT NULL OR +scored = 0)",
            (listed(face for face in faces if face not in guesses),),
        )
        self._database.execute_each(
            "UPDATE faces SET guess = ?, score = ?, scored = 1 WHERE id = ?",
            ((*guess, face) for face, guess in guesses.items()),
        )

    def all(self) -> NDArray[np.void]:
        """A record of `_GUESS` for each face that has a guess, by id."""
        columns = f"id, {_PHOTO}, guess, coalesce(person, 0), coalesce(face_group, 0), score"
        rows = self._execute(f"SELECT {columns} FROM faces WHERE guess NOT NULL")
        guesses = np.fromiter(rows, _GUESS)
        return guesses[np.argsort(guesses["id"])]

    def name(self, names: Iterable[tuple[int | None, int]]) -> None:
        """Give each (person, face) a name by its score, or take it away."""
        self._database.execute_each("UPDATE faces SET person = ? WHERE id = ?", names)

    def replace(self, person: int, into: int | None) -> None:
        """Make the guesses of one person those of another, or of nobody."""
        self._execute(
            "UPDATE faces SET guess = ?2, person = CASE WHEN person THEN ?2 END,"
            " score = CASE WHEN ?2 THEN score END, scored = 0 WHERE guess = ?1",
            (person, into),
        )

    def confirmed(self) -> list[tuple[int, int]]:
        """The photo and the person of each confirmed face."""
        query = f"SELECT {_PHOTO}, person FROM faces WHERE status = {Status.CONFIRMED}"
        return self._execute(f"{query} AND photo NOT NULL").fetchall()

    def count_faces(self) -> int:
        return int(self._database.value("SELECT count(*) FROM faces WHERE photo NOT NULL"))

    def of_group(self, group: int) -> int | None:
        """The person whom at least half of a group's faces are, or resemble."""
        person: int | None = self._database.value(
            "SELECT coalesce(guess, person) FROM faces WHERE face_group = ?1"
            " AND coalesce(guess, person) GROUP BY 1"
            " HAVING 2 * count(*) >= (SELECT count(*) FROM faces WHERE face_group = ?1)",
            group,
        )
        return person


class GroupColumns:
    """The columns of `faces` that say which belong together, inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def members(self, *, settled_too: bool) -> list[Member]:
        """The open faces that are not settled, or all of them, by id."""
        # Most faces are open, and reading the table through beats looking each one up.
        which = f"NOT INDEXED WHERE {OPEN}" if settled_too else f"WHERE {OPEN} AND settled = 0"
        columns = f"id, {_PHOTO}, coalesce(face_group, 0), settled"
        rows = self._execute(f"SELECT {columns} FROM faces {which}")
        return list(map(Member._make, sorted(rows)))

    def faces(self, group: int) -> list[int]:
        """The ids of a group's open faces, in order."""
        query = f"SELECT id FROM faces INDEXED BY faces_by_group WHERE face_group = ? AND {OPEN}"
        return sorted(self._database.column(query, group))

    def any_unsettled(self, *, ungrouped: bool = False) -> bool:
        """Whether an open face is not settled, or has not even a group."""
        query = f"SELECT 1 FROM faces INDEXED BY faces_to_settle WHERE {OPEN} AND settled = 0"
        return bool(self._database.value(f"{query}{' AND face_group IS NULL' * ungrouped} LIMIT 1"))

    def put(self, groups: Mapping[int, int | None]) -> None:
        """Put each face into a group for good, or leave it to be grouped again."""
        self._database.execute_each(
            "UPDATE faces SET face_group = ?1, settled = ?1 NOT NULL WHERE id = ?2",
            ((group, face) for face, group in groups.items()),
        )

    def place(self, moves: Iterable[tuple[int, int, int]], grouping: int, *, settle: bool) -> None:
        """Make each move (new group, face, old group or 0), unless a correction came first."""
        self._database.execute_each(
            "UPDATE faces SET face_group = ?1, settled = ?4,"
            " joined = CASE face_group WHEN ?1 THEN joined ELSE ?5 END"
            " WHERE id = ?2 AND coalesce(face_group, 0) = ?3 AND settled = 0",
            ((*move, settle, grouping) for move in moves),
        )

    def join(self, group: int, into: int, grouping: int) -> None:
        """Let one group's number give way to another's, for its named and absent faces too."""
        query = "UPDATE faces SET face_group = ?, joined = ? WHERE face_group = ?"
        self._execute(query, (into, grouping, group))
        self._execute("UPDATE decisions SET left_group = ? WHERE left_group = ?", (into, group))

    def unsettle(self) -> None:
        """Let every face be grouped anew, but for those in groups that were made by hand."""
        merged = "SELECT face FROM decisions WHERE merged"
        self._execute(f"UPDATE faces SET settled = 0 WHERE settled AND id NOT IN ({merged})")

    def dissolve(self) -> None:
        """Take every face out of its group."""
        self._execute("UPDATE faces SET face_group = NULL, settled = 0 WHERE face_group NOT NULL")
