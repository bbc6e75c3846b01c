"""Changes to who is who. Each function needs a transaction for writing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from subface.errors import InputError, NameTakenError, UndoError
from subface.faces.results import Change
from subface.files.names import clean_name, counted
from subface.storage.decisions import FaceDecision
from subface.storage.faces import FaceRow
from subface.storage.records import FaceRecord
from subface.storage.roster import Entry
from subface.storage.schema import Status
from subface.storage.store import Store

# More photos of a person add little to their recognition, and each is a chance to enrol a stray.
FACES_TO_ENROLL = 5
_CANDIDATES = 64
# Two faces that share this much of their score with themselves are copies, or frames of a burst.
_REPEAT = 0.9


def rename(store: Store, entry: Entry, name: str) -> Entry:
    """Give a person a name that nobody else has, and return them as they then are."""
    name = clean_name(name)
    if (taken := store.people.spelling(name)) not in (None, entry.name):
        raise NameTakenError(
            f"{store.path} already has someone called {taken!r}. Choose another name, "
            "or merge the two if they are one person."
        )
    store.history.begin(f"renaming {entry.name} to {name}")
    store.apply({}, {entry.person: name})
    return store.people[name]


def merge(store: Store, entry: Entry, into: Entry) -> None:
    """Make two people one, who has the name and the id of `into`."""
    if entry is into:
        raise InputError(f"Cannot merge {entry.name!r} into the same person. Name another.")
    store.history.begin(f"merging {entry.name} into {into.name}")
    _give(store, store.decisions.naming(entry.person), into.name)
    dismiss(store, entry.person, into.person)


def give(store: Store, faces: Iterable[int], name: str) -> dict[int, int]:
    """Give faces to the person of this name, who may be new. Someone who is left with none goes.

    Returns the id by which that person has each face: another, for one that they had enrolled.
    """
    before = store.decisions.of(faces)
    kept = _give(store, before, name)
    lost = {face: said for face, said in before.items() if said.person != store.people[name].person}
    replace_enrolled(store, lost.values())
    dismiss_if_faceless(store, (said.person for said in lost.values()))
    return kept


def move(store: Store, faces: Sequence[int], name: str) -> list[int]:
    """`give`, as a change of its own."""
    if not faces:
        return []
    store.history.begin(f"moving {counted(len(set(faces)), 'face')} to {name}")
    kept = give(store, faces, name)
    return [kept[face] for face in faces]


def unname(store: Store, entry: Entry) -> int:
    """Drop a person, and put their indexed faces into one group. Returns how many those are."""
    store.history.begin(f"taking the name {entry.name} away")
    faces = store.faces.of_person(entry.person)
    groups = Counter(face.face_group for face in faces if face.face_group)
    group = max(groups, key=groups.__getitem__, default=store.state().last_group + 1)
    if faces and not groups:
        store.set(last_group=group)
    if faces:
        _keep_out(store, store.decisions.rejecting(entry.person), group)
    named = store.decisions.naming(entry.person)
    store.apply(
        {face: said.unnamed()._replace(left_group=None) for face, said in named.items()},
        groups={face.id: group for face in faces},
    )
    dismiss(store, entry.person)
    return len(faces)


def _keep_out(store: Store, rejecting: Mapping[int, FaceDecision], group: int) -> None:
    """Turn "not Ada" into "not in Ada's group", which holds whatever the group is called next."""
    apart = {
        face: said._replace(left_group=group, merged=True)  # which keeps their own groups whole
        for face, said in rejecting.items()
        if not said.person
    }
    own = {row.id: row.face_group for row in store.faces.rows(apart)}
    store.apply(apart, groups={face: None if one == group else one for face, one in own.items()})


def undo(store: Store, expected: int | None) -> Change:
    """Take back the last change, which must have the `expected` id if one is given."""
    last = store.history.last()
    if last is None:
        raise UndoError(f"{store.path} has no change to undo. An erasure cannot be undone.")
    if expected not in (None, last.id):
        raise UndoError(
            f"{store.path}: the last change is another one, {last.description}, so nothing was "
            "undone. Undo that one first."
        )
    store.undo(last.id)
    return last


def dismiss(store: Store, person: int, into: int | None = None) -> None:
    """Drop a person who has no face left. Their rejections pass to whom they merge `into`."""
    store.guesses.replace(person, into)
    store.mentions.pass_on(person, into)
    decisions = {
        # "Not Tom but Tommy" is void once the two are one.
        face: said._replace(rejected=(said.rejected | {into or person}) - {person, said.person})
        for face, said in store.decisions.rejecting(person).items()
    }
    store.apply(decisions, {person: None})


def dismiss_if_faceless(store: Store, people: Iterable[int | None]) -> None:
    """Drop those of the people whom no face is said to be."""
    for person in set(filter(None, people)):
        if not store.people.by_id[person].faces and not store.decisions.naming(person):
            dismiss(store, person)


def replace_enrolled(store: Store, lost: Iterable[FaceDecision]) -> None:
    """For each enrolled face that these decisions had, enrol another of its person's."""
    for person, count in Counter(said.person or 0 for said in lost if said.enrolled).items():
        enroll_best(store, store.faces.of_person(person), person, count)


def enroll_best(store: Store, faces: Sequence[FaceRow], person: int, most: int) -> int:
    """Enrol at `most` so many of these indexed faces, if they are confirmed. Returns how many."""
    said = store.decisions.of(face.id for face in faces if face.status == Status.CONFIRMED)
    usable = {face for face, one in said.items() if not one.enrolled and not one.faceless}
    spare = [face for face in faces if face.id in usable]
    crops = store.faces.crops(_best(store, spare, most))
    decoded = [store.faces.decoded(crop) for crop in crops]
    enrolled = {}
    # The templates are made anew, so that they follow from the enrolled crops as all others do.
    for crop, face, template in zip(crops, decoded, store.recognizer.embed(decoded), strict=True):
        record = FaceRecord.of("", face, template, crop.source_hash)
        if person not in store.enrolled.owners(record.hash):
            enrolled[crop.face] = said[crop.face]._replace(enrolled=store.enrolled.add(record))
    store.apply(enrolled)
    return len(enrolled)


def _give(store: Store, before: Mapping[int, FaceDecision], name: str) -> dict[int, int]:
    person = store.people.id_for(name)
    after = {face: said.named(person) for face, said in before.items()}
    kept = {face: face for face in before}
    holders: dict[bytes, int] = {}
    for face, said in before.items():
        if said.enrolled and said.person != person:
            # A crop that was enrolled under both names stays once: as the indexed face, if any.
            crop = store.enrolled.hash(said.enrolled)
            other = holders.setdefault(crop, store.enrolled.owners(crop).get(person, face))
            if other != face:
                stays, goes = (face, other) if store.faces.rows([face]) else (other, face)
                holders[crop] = kept[face] = kept[other] = stays
                after[goes] = store.decisions.of([goes])[goes].unnamed()
    store.apply(after, {person: name})
    return kept


def _best(store: Store, faces: Sequence[FaceRow], most: int) -> list[int]:
    """Of the larger faces those most like the rest, so that no stray is taken, and no two alike."""
    larger = sorted(faces, key=lambda face: -face.width)[: max(_CANDIDATES, len(faces) // 2)]
    if most < 1 or not faces or not store.can_score():
        return [face.id for face in larger[: max(most, 0)]]
    ids = sorted(face.id for face in larger)[:: -(-len(larger) // _CANDIDATES)]
    templates = store.faces.templates(ids)
    scores = store.recognizer.pairs.scores(templates, templates)
    repeats = scores > _REPEAT * np.diag(scores)
    typical = np.where(repeats, 0, scores).sum(axis=1) / np.maximum((~repeats).sum(axis=1), 1)
    chosen: list[int] = []
    for row in np.argsort(-typical, kind="stable").tolist():
        if len(chosen) < most and not repeats[row, chosen].any():
            chosen.append(row)
    return [ids[row] for row in chosen]
