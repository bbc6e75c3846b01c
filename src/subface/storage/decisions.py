"""What the user has said about each face. `Store.apply` is the only way to change it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from subface.storage.database import AMONG, Database, listed
from subface.storage.schema import Status


class FaceDecision(NamedTuple):
    """All that has been said about one face, which by default is nothing.

    `enrolled` is the id of its enrolled crop, and `rejected` the people whom it is not. `merged`
    says that its group was put together by hand, and `left_group` that it was taken out of that
    group; 0 is a group that format 2 did not record. `imported` is a short checksum of the name
    that was last read from another program's metadata, and `by_import` says that `person` came
    from there and not from the user. `doubted` is the person of a tag that was not believed.
    `drawn` says that the user drew its box, and `faceless` that no face can be seen in that.
    """

    person: int | None = None
    enrolled: int | None = None
    rejected: frozenset[int] = frozenset()
    ignored: bool = False
    merged: bool = False
    left_group: int | None = None
    imported: int | None = None
    by_import: bool = False
    doubted: int | None = None
    drawn: bool = False
    faceless: bool = False

    def named(self, person: int) -> "FaceDecision":
        """With this person's name, whatever was said before."""
        rejected = self.rejected - {person}
        said = self._replace(person=person, rejected=rejected, ignored=False)
        return said._replace(by_import=False, doubted=None)

    def unnamed(self) -> "FaceDecision":
        """Without its name, and so not enrolled."""
        return self._replace(person=None, enrolled=None, by_import=False)

    def as_row(self) -> tuple[Any, ...]:
        """The values of `COLUMNS`."""
        return (*self[:2], listed(sorted(self.rejected)) if self.rejected else None, *self[3:])

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> "FaceDecision":
        said = cls(*row)
        return said._replace(rejected=frozenset(json.loads(row[2])) if row[2] else frozenset())


NOTHING = FaceDecision()
COLUMNS = ", ".join(FaceDecision._fields)
PLACEHOLDERS = ", ".join("?" * len(NOTHING))


class Decisions:
    """The table `decisions`, inside a transaction. A face of which nothing is said has no row."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, faces: Iterable[int]) -> dict[int, FaceDecision]:
        """What has been said about each of these faces, be it nothing."""
        said = dict.fromkeys(faces, NOTHING)
        return said | self._where(f"face {AMONG}", listed(said))

    def naming(self, person: int) -> dict[int, FaceDecision]:
        return self._where("person = ?", person)

    def rejecting(self, person: int | None = None) -> dict[int, FaceDecision]:
        """The decisions that reject this person, or anyone."""
        found = self._where("rejected NOT NULL")
        return {face: said for face, said in found.items() if person in (None, *said.rejected)}

    def leaving(self) -> dict[int, FaceDecision]:
        """The decisions that take a face out of a group."""
        return self._where("left_group NOT NULL")

    def doubting(self) -> dict[int, FaceDecision]:
        """The decisions about faces that do not bear out their tags."""
        return self._where("doubted NOT NULL")

    def put(self, decisions: Mapping[int, FaceDecision]) -> None:
        """Replace some faces' decisions, and let their rows in `faces` follow."""
        each = self._database.execute_each
        each(
            "DELETE FROM decisions WHERE face = ?",
            ((face,) for face, said in decisions.items() if said == NOTHING),
        )
        each(
            f"INSERT OR REPLACE INTO decisions (face, {COLUMNS}) VALUES (?, {PLACEHOLDERS})",
            ((face, *said.as_row()) for face, said in decisions.items() if said != NOTHING),
        )
        each(
            "UPDATE faces SET status = ?, person = ?, guess = NULL, score = NULL, scored = 0,"
            " compared = (SELECT coalesce(max(id), 0) FROM index_crops) WHERE id = ?",
            ((_status(said), said.person, face) for face, said in decisions.items()),
        )

    def _where(self, condition: str, *values: object) -> dict[int, FaceDecision]:
        query = f"SELECT face, {COLUMNS} FROM decisions WHERE {condition}"
        rows = self._database.execute(query, values)
        return {row[0]: FaceDecision.of_row(row[1:]) for row in rows}


def _status(said: FaceDecision) -> Status:
    return Status.IGNORED if said.ignored else Status.CONFIRMED if said.person else Status.OPEN
