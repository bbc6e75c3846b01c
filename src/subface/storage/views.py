"""What a person browsing the index sees: counts, and pages of groups, faces and photos."""

from collections.abc import Sequence
from typing import NamedTuple

from subface.storage.database import AMONG, Database, listed
from subface.storage.faces import FACE_COLUMNS, FaceRow
from subface.storage.guesses import OPEN
from subface.storage.mentions import SHOWN
from subface.storage.schema import Status
from subface.storage.visits import IS_VISIT

_WAITING = f"{OPEN} AND person IS NULL"
_NAMED = "person NOT NULL AND +photo NOT NULL"


class Page(NamedTuple):
    """Which rows of an answer are wanted, as SQLite takes it: a `limit` of -1 means all."""

    limit: int = -1
    offset: int = 0


# Each way to choose faces, with the order in which they are shown.
_FACES = {
    "person": "person = ? AND +photo NOT NULL ORDER BY photo, id",
    "group": f"{_WAITING} AND face_group = ? ORDER BY width DESC, id DESC",
    "photo": "photo = ? ORDER BY x, id",
    "status": "status = ? AND photo NOT NULL ORDER BY id",
}


class Views:
    """Queries that change nothing, for use inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def counts(self) -> tuple[int, int, int, int]:
        """The faces that are named, waiting and ignored, and the groups."""
        queries = (
            f"count(*) FROM faces WHERE {_NAMED}",
            f"count(*) FROM faces WHERE {_WAITING}",
            f"count(*) FROM faces WHERE status = {Status.IGNORED} AND photo NOT NULL",
            f"count(DISTINCT face_group) FROM faces WHERE {_WAITING}",
        )
        named, waiting, ignored, groups = (
            self._execute(f"SELECT {query}").fetchone()[0] for query in queries
        )
        return named, waiting, ignored, groups

    def groups(self, page: Page) -> list[tuple[int, int]]:
        """Each waiting group and its number of faces, the largest first."""
        return self._execute(
            f"SELECT face_group, count(*) FROM faces WHERE {_WAITING}"
            " AND face_group IS NOT NULL GROUP BY face_group ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?",
            page,
        ).fetchall()

    def waiting(self) -> list[tuple[int, int]]:
        """The group and the photo of each face that waits for a name."""
        return self._execute(f"SELECT face_group, photo FROM faces WHERE {_WAITING}").fetchall()

    def resembled(self, group: int, faces: int) -> int | None:
        """The person whom at least half of a group's so many faces resemble."""
        row = self._execute(
            f"SELECT guess, count(*) FROM faces WHERE {_WAITING} AND face_group = ?"
            " AND +guess IS NOT NULL GROUP BY +guess ORDER BY 2 DESC LIMIT 1",
            (group,),
        ).fetchone()
        return row[0] if row is not None and 2 * row[1] >= faces else None

    def people(self) -> list[tuple[int, int, int]]:
        """Each person who has a face here, their number of photos, and their widest face."""
        # Beside max(), SQLite takes a plain column from the row that holds the maximum.
        rows = self._execute(
            "SELECT person, count(DISTINCT photo), id, max(width) FROM faces"
            f" WHERE {_NAMED} GROUP BY person ORDER BY 2 DESC, 1"
        )
        return [row[:3] for row in rows]

    def count_photos(self, person: int) -> int:
        query = "SELECT count(DISTINCT photo) FROM faces WHERE person = ?"
        return int(self._execute(query, (person,)).fetchone()[0])

    def faces(self, by: str, value: int, page: Page) -> list[FaceRow]:
        """The faces of a "person", a "group", a "photo" or a "status"."""
        query = f"SELECT {FACE_COLUMNS} FROM faces WHERE {_FACES[by]} LIMIT ? OFFSET ?"
        return list(map(FaceRow._make, self._execute(query, (value, *page))))

    def suggestions(self, person: int | None, page: Page) -> list[tuple[int, int, int, float]]:
        """The id, photo, guess and score of faces without a name, the best score first."""
        return self._execute(
            "SELECT id, photo, guess, score FROM faces WHERE person IS NULL"
            " AND guess IS NOT NULL AND guess = coalesce(?, guess) ORDER BY score DESC"
            " LIMIT ? OFFSET ?",
            (person, *page),
        ).fetchall()

    def photos(
        self, people: Sequence[int], ids: str, least: int, page: Page, *, faceless: bool = False
    ) -> list[tuple[int, str]]:
        """Each photo with at `least` so many of the people, and their faces' ids between commas.

        `ids` is `Mentions.ids_of` the people. With `faceless`, there are also the photos that have
        only the metadata's word for all of them.
        """
        return self._execute(
            "SELECT photo, group_concat(id) FROM (SELECT photo, person, id FROM faces"
            f" WHERE person {AMONG} AND {_NAMED} UNION ALL {SHOWN}) GROUP BY photo"
            " HAVING count(DISTINCT person) >= ?"
            f" AND photo NOT {IS_VISIT} AND (? OR count(id))"
            " ORDER BY photo LIMIT ? OFFSET ?",
            (listed(people), ids, least, faceless, *page),
        ).fetchall()
