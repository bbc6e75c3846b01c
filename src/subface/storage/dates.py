"""When each indexed file was taken. A photo has the most trustworthy date among its files."""

from enum import IntEnum
from typing import NamedTuple

from subface.storage.database import Database


class DateSource(IntEnum):
    """Where a date was found, the most trustworthy first."""

    CORRECTION = 0  # a sidecar or Takeout's JSON, where people mend a camera's wrong clock
    CAMERA = 1
    OTHER_METADATA = 2
    FILE_NAME = 3


class Taken(NamedTuple):
    """`time` is in ISO 8601, by the clock of the place. It may lack its offset, or its time."""

    source: DateSource
    time: str


def taken(photo: str) -> str:
    """SQL for the date of the photo whose id is in this column."""
    return f"(SELECT taken FROM dates WHERE dates.photo = {photo} ORDER BY source, taken LIMIT 1)"


class Dates:
    """The table `dates`, inside a transaction. A file that has no date has no row."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, file: int, photo: int, date: Taken | None) -> None:
        self._database.execute("DELETE FROM dates WHERE file = ?", (file,))
        if date is not None:
            row = {"source": date.source, "taken": date.time}
            self._database.append("dates", file=file, photo=photo, **row)

    def of(self, photo: int) -> str | None:
        date: str | None = self._database.value(f"SELECT {taken('?')}", photo)
        return date

    def of_faces(self) -> list[tuple[str, int | None, float | None, float | None]]:
        """The date and the person of each face that has a date, and its span in a video."""
        faces = f"SELECT {taken('faces.photo')} AS date, person, time, until FROM faces"
        return self._database.execute(f"{faces} WHERE photo NOT NULL AND date NOT NULL").fetchall()

    def count_undated(self) -> int:
        """The photos and videos that show someone with a name, and have no date."""
        query = (
            "SELECT count(DISTINCT photo) FROM faces WHERE person NOT NULL"
            " AND +photo IN (SELECT photo FROM index_files EXCEPT SELECT photo FROM dates)"
        )
        return int(self._database.value(query))
