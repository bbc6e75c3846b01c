"""The half of `Gallery` that reads no photo: opening, listing, renaming and removing."""

import os
from pathlib import Path
from typing import Self

from subface.errors import (
    GalleryError,
    InputError,
    NameTakenError,
    NotEnoughDataError,
    NotEnrolledError,
    SubfaceError,
)
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_false_alarms
from subface.faces.results import GalleryInfo, Person, StoredFace
from subface.files.names import clean_name
from subface.gallery.storage.database import FORMAT_VERSION, Database, create_file
from subface.gallery.storage.roster import Entry
from subface.gallery.storage.store import Store
from subface.parallel import Progress
from subface.recognizer import MethodLike, Recognizer


class Catalog:
    """See `Gallery`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        method: MethodLike = None,
        *,
        exist_ok: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Make an empty gallery, readable by its owner only. `exist_ok` opens an existing one."""
        chosen = Recognizer(method)
        if not create_file(Path(path), chosen.spec, chosen.fingerprint) and not exist_ok:
            raise GalleryError(f"{path} already exists. Use Gallery.open, or choose another path.")
        gallery = cls.open(path, recognizer=chosen, progress=progress)
        try:
            gallery._use_method(None if method is None else chosen)
        except SubfaceError:
            gallery.close()
            raise
        return gallery

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        read_only: bool = False,
        recognizer: Recognizer | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Open a gallery, never creating one. `progress` follows a rebuild of its templates.

        A `recognizer` of the gallery's own method is shared, in place of making another.
        """
        database = Database(Path(path), read_only=read_only)
        try:
            return cls(Store(database, recognizer, progress))
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        """Release the file. Every change is on disk already."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The gallery's file."""
        return self._store.database.path

    @property
    def recognizer(self) -> Recognizer:
        """Finds and embeds the faces that this gallery compares."""
        return self._store.recognizer

    def people(self) -> list[Person]:
        """Everyone enrolled, by name."""
        with self._store.reading():
            return [Person(name, entry.faces) for name, entry in sorted(self._store.people.items())]

    def faces(self, name: str) -> list[StoredFace]:
        """One person's faces, oldest first."""
        with self._store.reading():
            return self._store.faces(self._person(name))

    def crop(self, id: int) -> bytes:
        """The stored picture of a face, as a grey PNG."""
        with self._store.reading():
            return self._store.face(id)[1]

    def info(self, *, false_alarms: float = DEFAULT_FALSE_ALARMS) -> GalleryInfo:
        """What the gallery holds, and the threshold that `identify` would use."""
        check_false_alarms(false_alarms)
        threshold, basis = None, "Nobody is enrolled."
        with self._store.reading():
            counts = [entry.faces for entry in self._store.people.values()]
            try:
                if index := self._store.fitted():
                    found = index.threshold(false_alarms)
                    threshold, basis = float(found.value), found.basis
            except NotEnoughDataError as error:
                basis = str(error)
            return GalleryInfo(
                path=str(self.path),
                format=FORMAT_VERSION,
                method=self.recognizer.spec,
                fingerprint=self.recognizer.fingerprint,
                people=len(counts),
                faces=sum(counts),
                bytes=self._store.database.size(),
                read_only=self._store.database.read_only,
                false_alarms=false_alarms,
                threshold=threshold,
                threshold_basis=basis,
            )

    def rename(self, name: str, new_name: str) -> None:
        """Change a person's name to one that nobody else has."""
        new_name = clean_name(new_name)
        with self._store.writing():
            entry = self._person(name)
            if self._store.people.get(new_name, entry) is not entry:
                raise NameTakenError(
                    f"{self.path} already has someone called {new_name!r}. Choose another name, "
                    "or enroll the photos under that one."
                )
            self._store.rename(entry, new_name)

    def remove(self, name: str) -> int:
        """Erase a person from the file and from every statistic. Returns the number of faces."""
        with self._store.writing():
            entry = self._person(name)
            self._store.remove(entry)
        return entry.faces

    def remove_face(self, id: int) -> None:
        """Erase one face. A person goes with their last face."""
        with self._store.writing():
            self._store.remove(self._store.face(id)[0], int(id))

    def _person(self, name: str) -> Entry:
        name = clean_name(name)
        if name not in self._store.people:
            from difflib import get_close_matches

            close = get_close_matches(name, self._store.people, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "List the gallery to see its names."
            raise NotEnrolledError(f"{self.path} has nobody called {name!r}. {hint}")
        return self._store.people[name]

    def _use_method(self, method: MethodLike) -> None:
        """Take up the method while nobody is enrolled, and after that refuse another."""
        chosen = self.recognizer if method is None else Recognizer(method)
        if chosen.spec != self.recognizer.spec and not self._store.adopt(chosen):
            raise InputError(
                f"{self.path} uses the method {self.recognizer.spec}. Leave the method out, "
                f"or create another gallery for {chosen.spec}."
            )
