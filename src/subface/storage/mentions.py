"""What other programs' metadata says about people, apart from the names that it gives to faces."""

import json
from collections.abc import Collection, Mapping
from enum import IntEnum

from subface.files.names import name_key
from subface.storage.database import AMONG, Database, listed
from subface.storage.people import People
from subface.storage.records import checksum


class Says(IntEnum):
    """What a file says of a person."""

    SOMEWHERE = 0  # they are in the photo, with no box
    HIDDEN = 1  # they are at a place where no face can be seen
    ONCE = 2  # they were in it before it was cropped


_WITH_PHOTOS = "mentions JOIN index_files ON index_files.id = file"
# Whether the user has said that a person is not in the file's photo, or is not one of its faces.
_IS_REJECTED = (
    "EXISTS (SELECT 1 FROM index_photos AS p CROSS JOIN places ON checksum IN (p.pixels, p.key)"
    " CROSS JOIN decisions USING (face), json_each(rejected) AS rejection"
    " WHERE p.id = index_files.photo AND rejection.value = ids.value)"
)
# The photos that have some people by the metadata's word, unless the user has rejected that. It
# takes `Mentions.ids_of` them.
_MENTIONED = (
    f"FROM json_each(?) AS ids CROSS JOIN {_WITH_PHOTOS}"
    f" WHERE mentions.person = CAST(ids.key AS INTEGER) AND NOT {_IS_REJECTED}"
)
SHOWN = f"SELECT photo, ids.value, NULL {_MENTIONED} AND says != {Says.ONCE}"


class Mentions:
    """The tables `mentions`, `aliases` and `merges`, inside a transaction.

    Their rows outlast a person who is merged or loses their name, so `undo` need not know of them.
    """

    def __init__(self, database: Database, people: People) -> None:
        self._database, self._execute, self._people = database, database.execute, people

    def put(self, file: int, mentions: Mapping[int, Says]) -> None:
        """Replace what a file says of each person."""
        self._execute("DELETE FROM mentions WHERE file = ?", (file,))
        query = "INSERT INTO mentions (file, person, says) VALUES (?, ?, ?)"
        self._database.execute_each(query, ((file, *one) for one in mentions.items()))

    def without_boxes(self) -> list[tuple[int, int]]:
        """Each photo and a person who may be any of its faces."""
        query = f"SELECT photo, ids.value {_MENTIONED} AND says != {Says.HIDDEN}"
        return self._execute(query, (self.ids_of(self._people.by_id),)).fetchall()

    def photos_of(self, person: int) -> set[int]:
        """The photos that `SHOWN` gives for a person."""
        return set(self._database.column(SHOWN, self.ids_of([person])))

    def ids_of(self, people: Collection[int]) -> str:
        """As JSON, whom each id stands for: the people's own, and those merged into them."""
        ids = [*people, *self._database.column("SELECT person FROM merges")]
        return json.dumps({one: now for one in ids if (now := self.now(one)) in people})

    def called(self, name: str) -> list[int | None]:
        """Those for whom other programs have used a name, with None for one who has lost theirs."""
        query = "SELECT person FROM aliases WHERE name = ?"
        return list(map(self.now, self._database.column(query, _key(name))))

    def call(self, name: str, person: int) -> None:
        """Let a name stand for this person, whatever they are later called here."""
        if person not in self.called(name):
            self._database.append("aliases", name=_key(name), person=person)

    def pass_on(self, person: int, into: int | None) -> None:
        """Say for whom a person stands while they are gone, if for anyone."""
        self._execute("DELETE FROM merges WHERE person IN (?, ?)", (person, into))
        if into is not None:
            self._database.append("merges", person=person, successor=into)

    def erase(self, people: Collection[int]) -> set[int]:
        """Forget what is said of people who are about to go, and return the photos that said it."""
        ids = listed(map(int, json.loads(self.ids_of(people))))
        photos = self._database.column(
            f"SELECT photo FROM {_WITH_PHOTOS} WHERE person {AMONG}", ids
        )
        for table in ("mentions", "aliases", "merges"):
            self._execute(f"DELETE FROM {table} WHERE person {AMONG}", (ids,))
        return set(photos)

    def now(self, person: int | None) -> int | None:
        """Whom this id stands for, after any merges."""
        while person is not None and person not in self._people.by_id:
            person = self._database.value("SELECT successor FROM merges WHERE person = ?", person)
        return person


def _key(name: str) -> bytes:
    return checksum(name_key(name).encode())
