"""The photo index by ids, for programs that show it and let people correct it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from subface.api.browsing import Browser, Who, as_person, person_ids, whole_number
from subface.errors import InputError, NotIndexedError
from subface.library import corrections
from subface.library.results import Naming
from subface.library.updating import update_groups, update_names
from subface.people.lookup import name_for
from subface.storage.index_store import IndexStore
from subface.storage.indexed_faces import FaceRow
from subface.storage.photo_index import Placing, Status


class Library(Browser):
    """A gallery's photo index: pages of groups, faces and photos, and corrections to them.

    Every call first follows what any program has done to the gallery. Corrections are stored at
    once and outlast later scans. Threads may share a library. A person is given by name, as a
    `Person` or by id.

    Parameters
    ----------
    gallery : Gallery
        An open gallery. Until it has been scanned, every list is empty.
    progress : callable, optional
        Called with (done, total) faces when a new face model makes the index embed them again.

    Examples
    --------
    >>> library = Library(Gallery.open("family.db"))  # doctest: +SKIP
    >>> largest = library.groups(limit=1)[0]  # doctest: +SKIP
    >>> library.name(largest.group, "Ada").photos  # doctest: +SKIP
    214
    """

    def name(self, group: int, who: Who) -> Naming:
        """Give a group's faces to a person, who may be new, and enrol the best few.

        A face of which it was said that it is not this person stays in the group.
        """
        with self._correcting() as index:
            name, members = name_for(index.store, as_person(who)), _members(index, group)
            known = index.store.people.get(name)
            person = known.person if known else 0
            # Naming another group may have named some of these faces since the caller looked.
            faces = [face for face in members if face.person in (None, person)] or members
            rejected = index.faces.rejections(face.id for face in faces)
            faces = [face for face in faces if person not in rejected.get(face.id, ())] or faces
            return _named(index, faces, name, corrections.FACES_TO_ENROLL)

    def assign(self, faces: Iterable[int], who: Who) -> Naming:
        """Say whose these faces are: confirm a guess or a suggestion, or move them."""
        with self._correcting() as index:
            return _named(index, _rows(index, faces), name_for(index.store, as_person(who)), 0)

    def reject(self, faces: Iterable[int], person: Who | None = None) -> None:
        """Say that faces are not this person, or not the one whom each is named or suggested as.

        A face that has another person's name keeps it. One that was enrolled as the rejected
        person is removed from the gallery's own faces.
        """
        with self._correcting() as index:
            rows = _rows(index, faces)
            chosen = None if person is None else person_ids(index, [person])[0]
            update_names(index, corrections.reject(index, rows, chosen))

    def ungroup(self, faces: Iterable[int]) -> None:
        """Say that these faces do not belong in their groups."""
        with self._correcting() as index:
            corrections.ungroup(index, _rows(index, faces))

    def merge_groups(self, groups: Iterable[int]) -> int:
        """Say that groups are one person. Returns the id that remains, which is the largest's."""
        with self._correcting() as index:
            members = {int(group): _members(index, group) for group in groups}
            if not members:
                raise InputError("Give the groups to merge.")
            kept = max(members, key=lambda group: len(members[group]))
            faces = (face.id for rows in members.values() for face in rows)
            index.faces.change(faces, face_group=kept, placing=Placing.MERGED)
            return kept

    def ignore(self, faces: Iterable[int]) -> None:
        """Keep these faces out of every name, group and suggestion."""
        with self._correcting() as index:
            corrections.ignore(index, _rows(index, faces))
            update_names(index)

    def ignore_group(self, *groups: int) -> int:
        """`ignore` the faces of one group or more, and return their number."""
        with self._correcting() as index:
            members = {face for group in groups for face in _members(index, group)}
            faces = [face for face in members if face.person is None]
            corrections.ignore(index, faces)
            return len(faces)

    def restore(self, faces: Iterable[int]) -> None:
        """Stop ignoring these faces."""
        with self._correcting() as index:
            ignored = [row.id for row in _rows(index, faces) if row.status == Status.IGNORED]
            for face in ignored:
                index.whole.reopen(face)
            update_names(index, ignored)

    def drop(self) -> None:
        """Erase the index, with its paths and corrections. The enrolled people stay."""
        store = self._index.store
        with store.writing():
            store.photo_index.drop()
        store.database.shrink()

    @contextmanager
    def _correcting(self) -> Iterator[IndexStore]:
        self._index.store.database.check_writable()
        index = self._current()
        _ = index.recognizer.pairs  # refuses a method that cannot work with an index
        with index.writing():
            if index.whole.state().people_revision != index.store.revision:
                update_names(index)  # another program was quicker, by a moment
            yield index
        update_groups(index, everyone=False)


def _named(index: IndexStore, faces: list[FaceRow], name: str, enroll: int) -> Naming:
    enrolled = corrections.confirm(index, faces, name, enroll=enroll)
    update_names(index)
    person = index.store.people[name].person
    return Naming(name, person, len(faces), enrolled, index.views.count_photos(person))


def _rows(index: IndexStore, faces: Iterable[int]) -> list[FaceRow]:
    ids = {whole_number("face", face) for face in faces}
    if not ids:
        raise InputError("Give the id of at least one face.")
    rows = index.faces.rows(ids)
    if missing := ids.difference(row.id for row in rows):
        raise NotIndexedError(f"{index.path} has no indexed face {min(missing)}. List them again.")
    return rows


def _members(index: IndexStore, group: int) -> list[FaceRow]:
    members = index.faces.of_group(whole_number("group", group))
    if not members:
        raise NotIndexedError(
            f"{index.path} has no group {group}. It may have a name already; list the groups again."
        )
    return members
