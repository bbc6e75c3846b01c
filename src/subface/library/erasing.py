"""Erasure: of a person, of some faces, or of a part of the index. It cannot be undone.

Each kind is first worked out as a `Plan`, which says what would go and changes nothing.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from subface.faces.results import Erasure
from subface.files.names import name_key
from subface.library import locations
from subface.people.corrections import FACES_TO_ENROLL, dismiss, enroll_best
from subface.storage.decisions import NOTHING
from subface.storage.files import Folder, path_key
from subface.storage.roster import Entry
from subface.storage.store import Store

_LETTER = r"[^\W\d_]"


@dataclass(frozen=True)
class Plan:
    """The ids of what an erasure takes, and the folders that it unscans."""

    faces: Collection[int]
    people: Collection[int] = ()
    files: Collection[int] = ()
    folders: Sequence[str] = ()
    whole_index: bool = False


def described(store: Store, plan: Plan) -> Erasure:
    """The plan as the user is told it."""
    said, rows = store.decisions.of(plan.faces).values(), store.faces.rows(plan.faces)
    visits = store.visits.among(row.photo for row in rows)
    return Erasure(
        people=tuple(sorted(store.people.by_id[person].name for person in plan.people)),
        enrolled=sum(one.enrolled is not None for one in said),
        indexed=len(rows),
        photos=len({row.photo for row in rows} - visits),
        visits=len(visits),
        files=len(plan.files),
        decisions=sum(one != NOTHING for one in said),
        changes=store.history.count(),
        sidecars=_count_sidecars(store, plan, {row.photo for row in rows}),
    )


def _count_sidecars(store: Store, plan: Plan, photos: set[int]) -> int:
    """How many of the plan's files, or else of these photos', have a sidecar that `tag` wrote."""
    from subface.library.xmp import sidecars

    if plan.files:
        paths = [path for path, file in store.files.ids_by_path().items() if file in plan.files]
    else:
        paths = [path for copies in store.files.paths(photos).values() for path in copies]
    return sum(sidecars.is_ours(sidecars.own_path(path)) for path in paths)


def plan_person(store: Store, entry: Entry) -> Plan:
    """Every face that has the name, by a decision or by its score."""
    indexed = (row.id for row in store.faces.of_person(entry.person))
    return Plan(
        plan_faces(store, {*store.decisions.naming(entry.person), *indexed}).faces, [entry.person]
    )


def plan_faces(store: Store, faces: Iterable[int]) -> Plan:
    """These faces, the same ones in other files with the same pixels, and who is left with none."""
    said = store.decisions.of(faces)
    people = {one.person for one in said.values() if one.person}
    twins = store.decisions.of(twin for _, twin in store.faces.twins(said))
    going = {*said, *(face for face, one in twins.items() if one.person in (None, *people))}
    return Plan(going, [one for one in people if store.decisions.naming(one).keys() <= going])


def remove(store: Store, plan: Plan) -> None:
    """Erase faces and people. The faces' places stay, so that a scan does not bring them back."""
    names = [store.people.by_id[person].name for person in plan.people]
    photos = {row.photo for row in store.faces.rows(plan.faces)}
    said = store.decisions.of(plan.faces)
    for photo in store.mentions.erase(plan.people) - photos:
        store.faces.mark_erased(store.files.photo(photo).checksums[0])
        photos.add(photo)
    store.apply(dict.fromkeys(said, NOTHING))
    for person in plan.people:
        dismiss(store, person)
    for person in {one.person or 0 for one in said.values()} & store.people.by_id.keys():
        if not store.people.by_id[person].faces:
            enroll_best(store, store.faces.of_person(person), person, FACES_TO_ENROLL)
    store.erase(plan.faces, keep_places=True)
    store.files.hide_if_erased(photos)
    for name in names:
        store.files.hide(_holds(name))


def plan_unscan(store: Store, given: Sequence[str | os.PathLike[str]], *, dormant: bool) -> Plan:
    """The files in these folders, and the faces that only they show, but for enrolled ones.

    With neither folders nor `dormant`, that is the whole index.
    """
    files, folders = store.files.everything(), locations.absolutes(given)
    whole = not folders and not dormant
    going = {file.id for file in files.values()} if whole else set()
    if folders:
        paths = locations.with_paths(files, store.files.folders(Folder.SCANNED))
        going = {paths[path].id for path in locations.inside(paths, folders)}
    kept = {file.photo for file in files.values() if file.id not in going}
    photos = {file.photo for file in files.values()} - kept
    said = store.decisions.of(row.id for photo in photos for row in store.faces.of_photo(photo))
    faces = [face for face, one in said.items() if not one.enrolled]
    if unseen := store.faces.unseen():
        checksums = {one for photo in photos for one in store.files.photo(photo).checksums}
        faces += [face for face, checksum in unseen.items() if whole or checksum in checksums]
    return Plan(
        faces + (store.faces.dormant() if dormant or whole else []), (), going, folders, whole
    )


def unscan(store: Store, plan: Plan) -> None:
    """Erase a part of the index, and keep later scans off it; or erase all of it."""
    files = store.files
    paths = [path for path, file in files.ids_by_path().items() if file in plan.files]
    files.forget(plan.files)
    if plan.files or plan.faces or plan.whole_index:
        # An interrupted scan may have left photos without a file, whose faces are not in the plan.
        gone = store.faces.detach(files.forget_photos_without_files())
        dormant = store.faces.dormant() if plan.whole_index else []
        store.erase([*plan.faces, *dormant], keep_places=False)
        store.faces.delete_unused(face.id for face in gone)
    if plan.whole_index:
        files.forget_folders([key for kind in Folder for key in files.folder_keys(kind)], *Folder)
        if not store.visits.any():
            store.groups.dissolve()
            store.set(scanned=False, last_group=0, listed=0, listed_group=0)
        return
    known = files.folders(Folder.SCANNED, Folder.DRIVE)
    files.forget_folders(map(path_key, locations.inside(known, plan.folders)), *Folder)
    still_scanned = list(locations.inside([*plan.folders, *paths], files.folders(Folder.SCANNED)))
    left_out = [one for one in plan.folders if any(locations.inside(still_scanned, [one]))]
    files.add_folders(locations.with_real(left_out), Folder.LEFT_OUT)


def _holds(name: str) -> Callable[[str], bool]:
    """A test of whether a path has the name's words in it, in any case and with any separators."""
    words = map(re.escape, re.findall(rf"{_LETTER}+|\d+", name_key(name)) or [name_key(name)])
    pattern = re.compile(rf"(?<!{_LETTER})" + r"[\W_]*".join(words) + rf"(?!{_LETTER})")
    return lambda path: pattern.search(name_key(path)) is not None
