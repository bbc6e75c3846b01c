"""The part of `Library` that changes nothing."""

import threading
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

from subface.api.gallery import Gallery
from subface.errors import InputError, NotIndexedError
from subface.faces.results import Person
from subface.library import locations
from subface.library.results import (
    GroupPreview,
    IndexedFace,
    PersonPreview,
    PhotoMatch,
    Suggestion,
    Summary,
)
from subface.library.updating import catch_up
from subface.parallel import Progress
from subface.people.lookup import PersonLike, look_up
from subface.storage.index_store import IndexStore
from subface.storage.index_views import Page
from subface.storage.indexed_faces import FaceRow
from subface.storage.photo_index import Status

Who: TypeAlias = str | int | Person

_COVERS = 4
_LARGEST_ID = 2**63 - 1


class Browser:
    """See `Library`."""

    def __init__(self, gallery: Gallery, progress: Progress | None = None) -> None:
        self._gallery, self._progress = gallery, progress
        self._catching_up = threading.Lock()

    def revision(self) -> int:
        """A number that changes whenever any program changes the index. It is cheap to poll."""
        index = self._index
        with index.looking() as scanned:
            return index.whole.revision() if scanned else 0

    def summary(self) -> Summary:
        """Count what the index holds."""
        index = self._current()
        with index.looking() as scanned:
            if not scanned:
                return Summary()
            named, waiting, ignored, groups = index.views.counts()
            faces = named + waiting + ignored
            return Summary(True, index.files.count_photos(), faces, named, waiting, groups, ignored)

    def groups(self, offset: int = 0, limit: int | None = None) -> list[GroupPreview]:
        """List the groups that wait for a name, the largest first."""
        index, page, previews = self._current(), _page(offset, limit), []
        with index.looking() as scanned:
            for group, faces in index.views.groups(page) if scanned else ():
                covers = tuple(row.id for row in index.views.faces("group", group, Page(_COVERS)))
                person = index.views.resembled(group, faces)
                previews.append(GroupPreview(group, faces, covers, person, _name(index, person)))
        return previews

    def people(self) -> list[PersonPreview]:
        """List the people who are in any photo, the most often seen first."""
        index = self._current()
        with index.looking() as scanned:
            return [
                PersonPreview(person, index.store.by_person[person].name, photos, cover)
                for person, photos, cover in (index.views.people() if scanned else ())
            ]

    def faces(
        self,
        *,
        person: Who | None = None,
        group: int | None = None,
        photo: int | None = None,
        ignored: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[IndexedFace]:
        """List the faces of one person, group or photo, or those that are ignored."""
        if sum(one is not None for one in (person, group, photo)) + ignored != 1:
            raise InputError("Give one of `person`, `group`, `photo` and `ignored`.")
        index, page = self._current(), _page(offset, limit)
        with index.looking() as scanned:
            if person is not None:
                by, value = "person", _person_id(index, person)
            elif group is not None:
                by, value = "group", whole_number("group", group)
            elif photo is not None:
                by, value = "photo", whole_number("photo", photo)
            else:
                by, value = "status", Status.IGNORED
            rows = index.views.faces(by, value, page) if scanned else []
            return [_described(index, row) for row in rows]

    def photos(
        self, people: Iterable[Who], any: bool = False, offset: int = 0, limit: int | None = None
    ) -> list[PhotoMatch]:
        """List the photos that show all of these people, or `any` of them."""
        index, page = self._current(), _page(offset, limit)
        with index.looking() as scanned:
            ids = person_ids(index, people)
            rows = index.views.photos(ids, 1 if any else len(ids), page) if scanned else []
        return [PhotoMatch(photo, tuple(map(int, faces.split(",")))) for photo, faces in rows]

    def suggestions(
        self, person: Who | None = None, offset: int = 0, limit: int | None = None
    ) -> list[Suggestion]:
        """List the faces that may be this person's, or anyone's, the likeliest first."""
        index, page = self._current(), _page(offset, limit)
        with index.looking() as scanned:
            chosen = None if person is None else _person_id(index, person)
            return [
                Suggestion(face, photo, guess, index.store.by_person[guess].name, score)
                for face, photo, guess, score in (
                    index.views.suggestions(chosen, page) if scanned else ()
                )
            ]

    def thumbnail(self, face: int) -> bytes:
        """Get a face's crop as a JPEG, from the index: its photo need not be there."""
        index = self._index
        with index.reading():
            jpeg = index.faces.jpeg(whole_number("face", face))
        if jpeg is None:
            raise NotIndexedError(f"{index.path} has no indexed face {face}. List them again.")
        return jpeg

    def path(self, photo: int) -> Path:
        """Get a photo's file: of several copies, one that is there, if any is."""
        index = self._index
        with index.reading():
            paths = index.files.paths([whole_number("photo", photo)])
        if not paths:
            raise NotIndexedError(f"{index.path} has no photo {photo}. List them again.")
        return Path(locations.first_present(*paths.values()))

    @property
    def _index(self) -> IndexStore:
        return index_of(self._gallery)

    def _current(self) -> IndexStore:
        index = self._index
        with self._catching_up:
            catch_up(index, self._progress)
        return index


def index_of(gallery: Gallery) -> IndexStore:
    """The gallery's index. Get it anew for each call, since `rebuild` replaces the store."""
    return IndexStore(gallery._store)


def as_person(who: Who) -> PersonLike:
    """An id as the `Person` that stands for it."""
    return who if isinstance(who, str | Person) else Person("", 0, whole_number("person", who), 0)


def person_ids(index: IndexStore, people: Iterable[Who]) -> list[int]:
    """The ids of one enrolled person or more, inside a transaction."""
    ids = {_person_id(index, who) for who in ([people] if isinstance(people, str) else people)}
    if not ids:
        raise InputError("Name at least one person.")
    return sorted(ids)


def whole_number(what: str, value: object) -> int:
    """An id or a count that SQLite can take."""
    if not isinstance(value, Integral) or not 0 <= int(value) <= _LARGEST_ID:
        raise InputError(f"The {what} must be given as a whole number, not {value!r}.")
    return int(value)


def _person_id(index: IndexStore, who: Who) -> int:
    return look_up(index.store, as_person(who)).person


def _page(offset: int, limit: int | None) -> Page:
    return Page(
        -1 if limit is None else whole_number("limit", limit), whole_number("offset", offset)
    )


def _name(index: IndexStore, person: int | None) -> str | None:
    return None if person is None else index.store.by_person[person].name


def _described(index: IndexStore, row: FaceRow) -> IndexedFace:
    return IndexedFace(
        id=row.id,
        photo=row.photo,
        box=row.box,
        size=index.files.photo(row.photo)[1],
        person=row.person,
        name=_name(index, row.person),
        group=row.face_group if row.person is None else None,
        confirmed=row.status == Status.CONFIRMED,
        score=row.score,
    )
