"""The people by name, held in memory and kept in step with the table `people`.

Each change to a person blanks their row and appends a new one. So the present people are the rows
with a name, and an open gallery reads only the rows that it has not seen.
"""

from collections.abc import Mapping

from subface.faces.method import Method
from subface.files.names import name_key, plain_name
from subface.storage.database import Database
from subface.storage.enrolled_crops import EnrolledCrops
from subface.storage.roster import Entry, FittedMethod, Roster


class People(dict[str, Entry]):
    """Each person's entry by their name, inside a transaction. A person may have no face."""

    def __init__(self, database: Database, crops: EnrolledCrops, method: Method) -> None:
        self._database, self._crops, self._method = database, crops, method
        self.forget()

    def forget(self) -> None:
        self.clear()
        self.by_id: dict[int, Entry] = {}
        self.revision = self._last_id = 0
        self._roster: Roster | None = None
        self._fitted: FittedMethod | None = None
        self._spellings: dict[str, list[str]] | None = None
        self._uncommitted = False

    def name(self, person: int | None) -> str | None:
        entry = self.by_id.get(person or 0)
        return None if entry is None else entry.name

    def has_faces(self, name: str) -> bool:
        return name in self and self[name].faces > 0

    def spelling(self, name: str) -> str | None:
        """The name of a person that differs from this one in nothing but its `name_key`, if any."""
        if name in self:
            return name
        if self._spellings is None:
            self._spellings = {}
            for known in self:
                self._spellings.setdefault(name_key(known), []).append(known)
        # An older gallery may have several. Then the one in the same case is meant.
        found = sorted(self._spellings.get(name_key(name), ()))
        return min(found, key=lambda known: plain_name(known) != plain_name(name), default=None)

    def id_for(self, name: str) -> int:
        """The id of the person of this name, or one that nobody has ever had."""
        if name in self:
            return self[name].person
        self._last_id += 1
        return self._last_id

    def roster(self) -> Roster:
        """The people who have a face, in order."""
        if self._roster is None:
            self._roster = Roster(
                (entry for entry in self.values() if entry.faces),
                self._method.dtype,
                lambda *which: self._crops.templates(*which)[1],
            )
        return self._roster

    def fitted(self) -> FittedMethod | None:
        """The method fitted to the people as they are now; None if nobody has a face."""
        if self._fitted is None and self.roster().entries:
            self._fitted = FittedMethod(self._method, self.roster(), self)
        return self._fitted

    def revise(self, names: Mapping[int, str | None]) -> None:
        """Sum up each person's faces as they now are, under a name, or with None drop them."""
        self._uncommitted = True
        for person, name in names.items():
            if old := self.by_id.get(person):
                self._database.execute(
                    "UPDATE people SET name = NULL, faces = NULL, sort_key = NULL, centroid = NULL"
                    " WHERE revision = ?",
                    (old.revision,),
                )
            self._database.append("people", **self._crops.summary(person, name))
        self.catch_up()

    def catch_up(self) -> None:
        """Read the rows that any process has appended since the last look."""
        rows = self._database.execute(
            "SELECT revision, person, name, faces, sort_key, centroid FROM people"
            " WHERE revision > ? ORDER BY revision",
            (self.revision,),
        )
        try:
            for row in rows:
                self._read(*row)
        except BaseException:
            self.forget()  # Ctrl-C may have left a row half read
            raise

    def committed(self) -> None:
        self._uncommitted = False

    def take_back(self) -> None:
        """A change that the file rolled back must not live on in memory."""
        if self._uncommitted:
            self.forget()

    def _read(
        self, revision: int, person: int, name: str | None, faces: int, key: bytes, centroid: bytes
    ) -> None:
        self.revision, self._fitted = revision, None
        self._last_id = max(self._last_id, person)
        if old := self.by_id.pop(person, None):
            if self.get(old.name) is old:
                del self[old.name]
            if self._roster and old.faces:
                self._roster.drop(old)
            if self._spellings is not None:
                spellings = self._spellings[shared := name_key(old.name)]
                spellings.remove(old.name)
                if not spellings:
                    del self._spellings[shared]
        if name is not None:
            vector = self._crops.checked(centroid, str(name).encode())
            entry = Entry(key, name, person, revision, faces, vector)
            self[name] = self.by_id[person] = entry
            if self._roster and faces:
                self._roster.add(entry)
            if self._spellings is not None:
                self._spellings.setdefault(name_key(name), []).append(name)
