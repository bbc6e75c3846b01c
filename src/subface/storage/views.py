"""What a person browsing the index sees: counts, and pages of groups, faces and photos."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from subface.storage.database import AMONG, Database, listed
from subface.storage.dates import taken
from subface.storage.faces import FACE_COLUMNS, FaceRow
from subface.storage.guesses import OPEN
from subface.storage.mentions import SHOWN
from subface.storage.schema import Status
from subface.storage.visits import IS_VISIT

_WAITING = f"{OPEN} AND person IS NULL"
_NAMED = "person NOT NULL AND +photo NOT NULL"
# A photo's date if it has one, its id, and the ids of some of its faces between commas.
PhotoRow: TypeAlias = tuple[str | None, int, str | None]


class Page(NamedTuple):
    """Which rows of an answer are wanted, as SQLite takes it: a `limit` of -1 means all."""

    limit: int = -1
    offset: int = 0


# Each way to choose faces, with the order in which they are shown.
_FACES = {
    "person": "person = ? AND +photo NOT NULL"
    f" ORDER BY {taken('faces.photo')} NULLS LAST, photo, time, id",
    "group": f"{_WAITING} AND face_group = ? ORDER BY width DESC, id DESC",
    "photo": "photo = ? ORDER BY time, x, id",
    "status": "status = ? AND photo NOT NULL ORDER BY id",
}


class Views:
    """Queries that change nothing, for use inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    def counts(self) -> tuple[int, int, int, int, int]:
        """The faces that are named, waiting and ignored; the groups, and those of one face."""
        queries = (
            f"count(*) FROM faces WHERE {_NAMED}",
            f"count(*) FROM faces WHERE {_WAITING}",
            f"count(*) FROM faces WHERE status = {Status.IGNORED} AND photo NOT NULL",
        )
        named, waiting, ignored = (self._execute(f"SELECT {one}").fetchone()[0] for one in queries)
        groups, singles = self._execute(
            "SELECT count(*), total(size = 1) FROM (SELECT count(*) AS size FROM faces"
            f" WHERE {_WAITING} AND face_group IS NOT NULL GROUP BY face_group)"
        ).fetchone()
        return named, waiting, ignored, groups, int(singles)

    def groups(self, page: Page, least: int = 1) -> list[tuple[int, int]]:
        """Each waiting group of at `least` so many faces and their number, the largest first."""
        return self._execute(
            f"SELECT face_group, count(*) FROM faces WHERE {_WAITING}"
            " AND face_group IS NOT NULL GROUP BY face_group HAVING count(*) >= ?"
            " ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?",
            (least, *page),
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
        self, people: Sequence[int], ids: str, least: int, *, faceless: bool
    ) -> list[PhotoRow]:
        """Each photo with at `least` so many of the people, and their faces.

        `ids` is `Mentions.ids_of` the people. With `faceless`, there are also the photos that have
        only the metadata's word for all of them.
        """
        count = "count(DISTINCT person)" if least > 1 else "1"  # counting is slow
        return self._execute(
            f"SELECT {taken('shown.photo')}, photo, group_concat(id)"
            f" FROM (SELECT photo, person, id FROM faces WHERE person {AMONG} AND {_NAMED}"
            f" UNION ALL {SHOWN}) AS shown GROUP BY photo"
            f" HAVING {count} >= ? AND (? OR count(id))"
            f" AND photo NOT {IS_VISIT} ORDER BY photo",
            (listed(people), ids, least, faceless),
        ).fetchall()

    def times(self, people: Sequence[int]) -> dict[int, tuple[float, ...]]:
        """The seconds at which any of the people appear, for each video that has them."""
        rows = self._execute(
            "SELECT DISTINCT photo, time FROM faces INDEXED BY faces_in_videos"
            f" WHERE person {AMONG} AND time NOT NULL AND photo NOT NULL ORDER BY 1, 2",
            (listed(people),),
        )
        return {photo: tuple(row[1] for row in own) for photo, own in groupby(rows, itemgetter(0))}

    def all_photos(self) -> list[PhotoRow]:
        """Every photo that has a path, with no faces."""
        return self._execute(
            f"SELECT {taken('index_files.photo')}, photo, NULL FROM index_files"
            " WHERE path NOT NULL GROUP BY photo ORDER BY photo"
        ).fetchall()
