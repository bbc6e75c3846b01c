"""Rows of the index as the results that callers get. Each function needs a transaction."""

import os
from collections import defaultdict
from collections.abc import Iterable

from subface.errors import InputError, NotIndexedError
from subface.files.names import printable
from subface.library import locations
from subface.library.results import Group, GroupPreview, IndexedFace, Summary
from subface.people.lookup import whole_number
from subface.storage.faces import FaceRow
from subface.storage.roster import Entry
from subface.storage.schema import Status
from subface.storage.store import Store
from subface.storage.views import Page

_COVERS = 4


def check_scanned(store: Store) -> None:
    if not store.state().scanned:
        raise NotIndexedError(f"{store.path} has no photo index. Scan a folder of photos first.")


def summary(store: Store) -> Summary:
    named, waiting, ignored, groups, singles = store.views.counts()
    scanned, photos = bool(store.state().scanned), store.files.count_photos()
    faces = named + waiting + ignored
    return Summary(scanned, photos, faces, named, waiting, groups, ignored, singles)


def group_previews(store: Store, page: Page, *, singles: bool) -> list[GroupPreview]:
    previews, seen = [], store.state().grouping
    for group, faces in store.views.groups(page, least=1 if singles else 2):
        covers = tuple(row.id for row in store.views.faces("group", group, Page(_COVERS)))
        person = store.views.resembled(group, faces)
        previews.append(GroupPreview(group, faces, covers, person, store.people.name(person), seen))
    return previews


def groups_with_paths(store: Store) -> list[Group]:
    photos = defaultdict(list)
    for group, photo in store.views.waiting():
        photos[group].append(photo)
    paths = store.files.paths({photo for own in photos.values() for photo in own})
    return [
        Group(
            group,
            faces,
            tuple(sorted({path for photo in photos[group] for path in paths.get(photo, ())})),
            store.people.name(store.views.resembled(group, faces)),
        )
        for group, faces in store.views.groups(Page())
    ]


def described(store: Store, row: FaceRow) -> IndexedFace:
    camera, taken = store.visits.label_and_time(row.photo) or (None, store.dates.of(row.photo))
    return IndexedFace(
        id=row.id,
        photo=row.photo,
        box=row.box,
        size=store.files.photo(row.photo).size,
        person=row.person,
        name=store.people.name(row.person),
        group=row.face_group if row.person is None and row.status == Status.OPEN else None,
        confirmed=row.status == Status.CONFIRMED,
        score=row.score,
        taken=taken,
        camera=camera,
        time=row.time,
        pictured=row.pictured,
    )


def rows_of(store: Store, ids: Iterable[int]) -> list[FaceRow]:
    """The rows of one indexed face or more, or an error for one that is not in the index."""
    faces = {whole_number("face", face) for face in ids}
    if not faces:
        raise InputError("Give the id of at least one face.")
    rows = store.faces.rows(faces)
    if missing := faces.difference(row.id for row in rows):
        raise NotIndexedError(f"{store.path} has no indexed face {min(missing)}. List them again.")
    return rows


def person_in_files(
    store: Store, person: Entry, paths: Iterable[str | os.PathLike[str]]
) -> tuple[list[FaceRow], set[int]]:
    """The faces that are named, suggested or tagged as a person, and the photos that list them.

    Each file must have one or the other.
    """
    faces: set[FaceRow] = set()
    listing, faceless = store.mentions.photos_of(person.person), set()
    tagged = {
        one for one, said in store.decisions.doubting().items() if said.doubted == person.person
    }
    printed: dict[str, str] = {}
    for path in paths:
        file = store.files.at(locations.absolute(path))
        if file is None:
            # A path that a terminal cannot show is printed with escapes.
            printed = printed or {printable(one): one for one in store.files.ids_by_path()}
            file = store.files.at(printed.get(locations.absolute(path), ""))
        rows = [] if file is None else store.faces.of_photo(file.photo)
        if own := [row for row in rows if row.likeliest == person.person or row.id in tagged]:
            faces.update(own)
        elif file is not None and file.photo in listing:
            faceless.add(file.photo)
        else:
            raise InputError(
                f"{path}: the index has no face of {person.name} in this file. "
                "Give the path as find prints it."
            )
    return sorted(faces), faceless
