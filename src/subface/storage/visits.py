"""A camera's visits. Each is a photo of the index that has no file, with one face in it.

So visits are named, grouped and corrected as all faces are. They are part of the record: no scan
drops them. Times are whole seconds since 1970.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from subface.storage.database import AMONG, Database, listed
from subface.storage.guesses import OPEN

# In a query, `photo {IS_VISIT}`.
IS_VISIT = "IN (SELECT photo FROM visits)"
_WITH_FACES = "visits CROSS JOIN faces USING (photo)"


class LoggedVisit(NamedTuple):
    """When a visit began and ended, by the clock of its camera, and whose its face is."""

    began: datetime
    ended: datetime
    person: int | None


class Visits:
    """The tables `visits` and `visit_labels`, inside a transaction.

    `called` is the person whom the camera saw. `kept_from` is when the days began to count after
    which an unknown visitor is erased; it is NULL for a visit that has outlasted them by its name.
    `false_alarms` is the rate that the camera was given.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._execute = database, database.execute

    def add(self, photo: int, label: str, began: datetime, false_alarms: float) -> None:
        zone = (began.utcoffset() or timedelta()).total_seconds()
        when = {"began": int(began.timestamp()), "zone": int(zone)}
        self._database.append("visits", photo=photo, false_alarms=false_alarms, **when)
        self._database.append("visit_labels", photo=photo, label=label)

    def update(self, photo: int, seconds: float, called: int | None, now: float) -> bool:
        """Say how long a visit has lasted. False if it has been erased meanwhile."""
        query = "UPDATE visits SET ended = began + ?, called = ?, kept_from = ? WHERE photo = ?"
        return bool(self._execute(query, (round(seconds), called, int(now), photo)).rowcount)

    def is_known(self, key: bytes) -> bool:
        """Whether the visit with this key is stored, or was removed."""
        return bool(self._database.value("SELECT 1 FROM places WHERE checksum = ?", key))

    def any(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM visits LIMIT 1"))

    def any_unsettled(self) -> bool:
        query = f"SELECT 1 FROM faces INDEXED BY faces_to_settle WHERE {OPEN} AND settled = 0"
        return bool(self._database.value(f"{query} AND +photo {IS_VISIT} LIMIT 1"))

    def among(self, photos: Iterable[int]) -> set[int]:
        query = f"SELECT photo FROM visits WHERE photo {AMONG}"
        return set(self._database.column(query, listed(photos)))

    def label_and_time(self, photo: int) -> tuple[str, str] | None:
        """The camera's label and the visit's start in ISO 8601, if this photo is a visit."""
        query = "SELECT label, began, zone FROM visits JOIN visit_labels USING (photo)"
        row = self._execute(f"{query} WHERE photo = ?", (photo,)).fetchone()
        return None if row is None else (row[0], _moment(*row[1:]).isoformat())

    def called(self) -> dict[int, int]:
        """The person whom the camera saw, by the id of the face."""
        return dict(self._execute(f"SELECT id, called FROM {_WITH_FACES} WHERE called NOT NULL"))

    def stricter_than(self, false_alarms: float) -> dict[int, float]:
        """The rates that cameras were given below this one, by the id of the face."""
        query = f"SELECT id, false_alarms FROM {_WITH_FACES} WHERE false_alarms < ?"
        return dict(self._execute(query, (false_alarms,)))

    def between(self, first: str, last: str) -> list[LoggedVisit]:
        """The visits that touch the days from one ISO date to another."""
        rows = self._execute(
            f"SELECT began, ended, zone, person FROM {_WITH_FACES} WHERE"
            " date(ended + zone, 'unixepoch') >= ? AND date(began + zone, 'unixepoch') <= ?",
            (first, last),
        )
        return [
            LoggedVisit(_moment(began, zone), _moment(ended, zone), person)
            for began, ended, zone, person in rows
        ]

    def any_due(self, limit: float) -> bool:
        """Whether `expired` has anything to do."""
        old = "SELECT 1 FROM visits WHERE kept_from < ?"
        unnamed = f"SELECT 1 FROM {_WITH_FACES} WHERE kept_from IS NULL AND person IS NULL"
        return bool(self._database.value(f"{old} UNION ALL {unnamed} LIMIT 1", limit))

    def expired(self, limit: float, now: float) -> list[int]:
        """The faces of unknown visitors who were kept from before `limit`.

        An older visit that loses its name counts anew from `now`, so that there is time to undo.
        """
        person = "(SELECT person FROM faces WHERE faces.photo = visits.photo)"
        query = "UPDATE visits SET kept_from = ? WHERE"
        self._execute(f"{query} kept_from < ? AND {person} NOT NULL", (None, limit))
        self._execute(f"{query} kept_from IS NULL AND {person} IS NULL", (int(now),))
        return self._database.column(f"SELECT id FROM {_WITH_FACES} WHERE kept_from < ?", limit)

    def forget_faceless(self) -> None:
        """Overwrite what is left of the visits whose faces were erased."""
        has_face = "EXISTS (SELECT 1 FROM faces WHERE faces.photo = visits.photo)"
        photos = (listed(self._database.column(f"SELECT photo FROM visits WHERE NOT {has_face}")),)
        self._execute(f"DELETE FROM visits WHERE photo {AMONG}", photos)
        self._execute(f"UPDATE visit_labels SET label = NULL WHERE photo {AMONG}", photos)
        blank = "key = NULL, width = NULL, height = NULL"
        self._execute(f"UPDATE index_photos SET {blank} WHERE id {AMONG}", photos)


def _moment(seconds: int, zone: int) -> datetime:
    return datetime.fromtimestamp(seconds, timezone(timedelta(seconds=zone)))
