"""Giving faces the imported names that their templates bear out. This needs a transaction."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from subface.library.imported.weighing import name_groups, weigh
from subface.library.updating import update_names
from subface.people.corrections import (
    FACES_TO_ENROLL,
    dismiss_if_faceless,
    enroll_best,
    replace_enrolled,
)
from subface.people.enrollment.likeness import Likeness
from subface.storage.decisions import FaceDecision
from subface.storage.faces import FaceRow
from subface.storage.schema import Status
from subface.storage.store import Store

# More of a person's enrolled faces would hardly move their centroid.
_FACES_READ = 16


class _Unmatched(NamedTuple):
    """A photo's faces that have no name, and the people whom it lists who have no face in it."""

    faces: dict[FaceRow, FaceDecision]
    people: set[int]


def believe(
    store: Store, tags: Mapping[FaceRow, int], certain: Collection[FaceRow] = ()
) -> dict[FaceRow, int]:
    """Give faces to the people whom they are tagged as, and return the tags that do not hold.

    Those that are `certain` hold in any case. Only faces that are typical of a person are enrolled.
    """
    if not tags:
        return {}
    lone = _lone_imports(store, set(tags.values()))
    tags = dict(sorted({**lone, **tags}.items()))
    faces, persons = list(tags), list(tags.values())
    tagged = set(persons)
    # Those whom the faces resemble are the rivals that matter.
    people = {*tagged, *filter(None, (face.likeliest for face in faces))} - set(lone.values())
    enrolled = {one: store.enrolled.templates(one, _FACES_READ)[1] for one in sorted(people)}
    names = np.array(persons + [one for one, own in enrolled.items() for _ in own])
    templates = np.concatenate([store.faces.templates([f.id for f in faces]), *enrolled.values()])
    trusted = np.arange(len(names)) >= len(faces)
    weights = weigh(store.recognizer.pairs, templates, names, trusted, Likeness(store).least)
    held, typical = defaultdict(list), defaultdict(list)
    for at, (face, person) in enumerate(tags.items()):
        is_guessed = face.person == person and face not in lone
        if weights.holds[at] or is_guessed or face in certain:
            held[person].append(face.id)
        if weights.typical[at]:
            typical[person].append(face.id)
    # One earlier tag gives way to several that agree, but not to another single one.
    for face, person in lone.items():
        held[person] = held[person] or [face.id]
    before = store.decisions.of(face.id for face in faces)
    given = {face: person for person, ids in held.items() for face in ids}
    store.apply(
        {
            face: said.unnamed().named(given[face])._replace(by_import=True)
            if face in given
            else said.unnamed()
            for face, said in before.items()
            if said.person != given.get(face)
        }
    )
    lost = [said for face, said in before.items() if said.person not in (None, given.get(face))]
    for person, ids in held.items():
        has = store.people.by_id[person].faces
        best = typical[person] or ([] if has else ids[:1])
        enroll_best(store, store.faces.rows(best), person, FACES_TO_ENROLL - has)
    replace_enrolled(store, (said for said in lost if said.person not in held))
    dismiss_if_faceless(store, (said.person for said in lost if said.person not in tagged))
    return {face: person for face, person in tags.items() if face.id not in given}


def settle_listed(store: Store) -> None:
    """Find the faces of people whom photos list without boxes. The faces must have groups."""
    names = defaultdict(set)
    for photo, person in store.mentions.without_boxes():
        names[photo].add(person)
    # The people whom the first round enrols can be recognised in the second.
    for _ in range(2):
        unmatched = _unmatched(store, names)
        tags = _match(unmatched)
        given = store.decisions.of(face.id for face in tags.keys() - believe(store, tags).keys())
        if not given:
            break
        # Once the user has taken such a name away, it is not given again.
        store.apply({face: said._replace(imported=0) for face, said in given.items()})
        update_names(store)
    # One face and one name are worth a question, though the person may be turned away.
    for faces, people in unmatched.values():
        if len(faces) == len(people) == 1 and faces.keys().isdisjoint(tags):
            ((face, said),) = faces.items()
            store.apply({face.id: said._replace(doubted=min(people))}, undoable=False)
    update_names(store)


def _unmatched(store: Store, names: Mapping[int, set[int]]) -> dict[int, _Unmatched]:
    found = {}
    for photo, people in names.items():
        faces = store.faces.of_photo(photo)
        free = [face for face in faces if face.status == Status.OPEN and not face.person]
        said = store.decisions.of(face.id for face in free) if free else {}
        found[photo] = _Unmatched(
            {face: said[face.id] for face in free if said[face.id].imported is None},
            people - {face.person for face in faces},
        )
    return found


def _match(photos: Mapping[int, _Unmatched]) -> dict[FaceRow, int]:
    """A face is a listed person's if it resembles them at all, or if its group takes the name."""
    faces = [face for photo in photos.values() for face in photo.faces]
    found = {
        (face.photo, face.guess): face
        for face in sorted(faces, key=lambda face: face.score or 0)
        if face.score and face.guess in photos[face.photo].people
    }
    groups, members = defaultdict(list), defaultdict(list)
    for face in faces:
        groups[face.photo].append(face.face_group or -face.id)
        members[face.face_group].append(face)
    listed = {photo: one.people for photo, one in photos.items()}
    for group, person, shown in name_groups(groups, listed):
        found |= {(face.photo, person): face for face in members[group] if face.photo in shown}
    return {
        face: person
        for (photo, person), face in found.items()
        if person and person not in photos[photo].faces[face].rejected
    }


def _lone_imports(store: Store, people: set[int]) -> dict[FaceRow, int]:
    """The faces of those who rest on one imported tag, which nothing could yet contradict."""
    lone: dict[FaceRow, int] = {}
    for person in people:
        if store.people.by_id[person].faces == 1:
            (face, said), *others = store.decisions.naming(person).items()
            if said.by_import and not others:
                lone |= dict.fromkeys(store.faces.rows([face]), person)
    return lone
