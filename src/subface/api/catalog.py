"""The part of `Gallery` that reads no photo: listing people, and putting mistakes right."""

from collections.abc import Iterable
from numbers import Integral

from subface.api.file import GalleryFile
from subface.errors import InputError, NameTakenError, PersonChangedError
from subface.faces.results import Person, StoredFace
from subface.files.names import clean_name
from subface.people.lookup import PersonLike, look_up, name_for, unchanged
from subface.storage.roster import Entry


class Catalog(GalleryFile):
    """See `Gallery`."""

    def people(self) -> list[Person]:
        """List everyone who is enrolled.

        Returns
        -------
        list of Person
            Sorted by name.
        """
        with self._store.reading():
            covers = self._store.faces.first_ids()
            entries = sorted(self._store.people.items())
        return [_as_person(entry, covers[entry.person]) for _, entry in entries]

    def person(
        self, name: PersonLike | None = None, *, id: int | None = None, revision: int | None = None
    ) -> Person:
        """Get one person as they are now.

        Parameters
        ----------
        name : str or Person, optional
        id : int, optional
            A `Person.id`, in place of the name.
        revision : int, optional
            With `id`, the `Person.revision` that they must still have.

        Returns
        -------
        Person

        Raises
        ------
        NotEnrolledError
            If the gallery has no such person.
        PersonChangedError
            If they have another revision.
        """
        if (name is None) == (id is None) or (id is None and revision is not None):
            raise InputError("Give either a person's `name`, or their `id` and any `revision`.")
        who = Person("", 0, id or 0, revision or 0) if name is None else name
        with self._store.reading():
            return self._described((look_up if revision is None else unchanged)(self._store, who))

    def faces(self, name: PersonLike) -> list[StoredFace]:
        """List one person's faces.

        Parameters
        ----------
        name : str or Person

        Returns
        -------
        list of StoredFace
            In the order in which the person got them.
        """
        with self._store.reading():
            entry = look_up(self._store, name)
            return self._store.faces.listed(entry.person, entry.name)

    def crop(self, id: int) -> bytes:
        """Get the stored picture of a face.

        Parameters
        ----------
        id : int
            A face's id, from `faces` or `enroll`.

        Returns
        -------
        bytes
            A PNG file.
        """
        with self._store.reading():
            return self._store.faces.crop(*self._face_ids(id))

    def rename(self, name: PersonLike, new_name: str) -> Person:
        """Change a person's name.

        Parameters
        ----------
        name : str or Person
        new_name : str
            A name that nobody else has.

        Returns
        -------
        Person
            As they now are.

        Raises
        ------
        NameTakenError
            If someone else has the new name. Use `merge` if the two are one person.
        """
        new_name = clean_name(new_name)
        with self._store.writing():
            entry = unchanged(self._store, name)
            if (taken := self._store.spelling(new_name)) not in (None, entry.name):
                raise NameTakenError(
                    f"{self.path} already has someone called {taken!r}. Choose another name, "
                    "or merge the two if they are one person."
                )
            self._store.rename(entry, new_name)
            return self._described(self._store.people[new_name])

    def merge(self, name: PersonLike, into: PersonLike) -> Person:
        """Make two people one.

        Parameters
        ----------
        name : str or Person
            Gives up every face, as in `move`, and is gone afterwards.
        into : str or Person
            Keeps their name and id.

        Returns
        -------
        Person
            `into`, as they now are.
        """
        with self._store.writing():
            entry, target = unchanged(self._store, name), unchanged(self._store, into)
            if entry is target:
                raise InputError(f"Cannot merge {entry.name!r} into the same person. Name another.")
            self._store.merge(entry, target)
            return self._described(self._store.by_person[target.person])

    def move(
        self, ids: int | Iterable[int], into: PersonLike, *, owner: PersonLike | None = None
    ) -> list[int]:
        """Give faces to another person. Someone who loses their last face is gone.

        Parameters
        ----------
        ids : int or iterable of int
            The faces' ids. Either all are moved or none.
        into : str or Person
            A name may be new.
        owner : str or Person, optional
            Whose the faces must be.

        Returns
        -------
        list of int
            The faces' new ids. A face that `into` has already is kept once, under that one's id.
        """
        with self._store.writing():
            if isinstance(into, Person):
                unchanged(self._store, into)
            return self._store.move(self._face_ids(ids, owner), name_for(self._store, into))

    def remove(self, name: PersonLike) -> int:
        """Erase a person from the file and from every statistic.

        Parameters
        ----------
        name : str or Person

        Returns
        -------
        int
            The number of faces erased.
        """
        with self._store.writing():
            entry = unchanged(self._store, name)
            self._store.remove(entry)
        return entry.faces

    def remove_face(self, id: int | Iterable[int], *, owner: PersonLike | None = None) -> None:
        """Erase one face or several. Someone who loses their last face is gone.

        Parameters
        ----------
        id : int or iterable of int
            The faces' ids. Either all are erased or none.
        owner : str or Person, optional
            Whose the faces must be.
        """
        with self._store.writing():
            self._store.remove_faces(self._face_ids(id, owner))

    def _described(self, entry: Entry) -> Person:
        return _as_person(entry, self._store.faces.ids(entry.person)[0])

    def _face_ids(self, ids: int | Iterable[int], owner: PersonLike | None = None) -> list[int]:
        listed = list(ids) if isinstance(ids, Iterable) else [ids]
        if not all(isinstance(face, Integral) for face in listed):
            raise InputError(f"A face's id is a whole number, not {ids!r}.")
        listed = [int(face) for face in listed]
        if owner is not None:
            entry = unchanged(self._store, owner)
            for face in listed:
                if self._store.faces.owner(face) != entry.person:
                    raise PersonChangedError(
                        f"{self.path}: face {face} is not {entry.name}'s, so nothing was done. "
                        "List their faces again."
                    )
        return listed


def _as_person(entry: Entry, cover: int) -> Person:
    return Person(entry.name, entry.faces, entry.person, entry.revision, cover)
