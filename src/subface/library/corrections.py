"""What a person says about faces in the index. Each function needs a transaction for writing."""

from collections.abc import Sequence

import numpy as np

from subface.library.updating import enrolled_copies
from subface.storage.index_store import IndexStore
from subface.storage.indexed_faces import FaceRow
from subface.storage.photo_index import Placing, Status
from subface.storage.records import FaceRecord

# More photos of a person add little to their recognition, and each is a chance to enrol a stray.
FACES_TO_ENROLL = 5
_CANDIDATES = 64
# Two faces that share this much of their score with themselves are copies, or frames of a burst.
_REPEAT = 0.9


def confirm(index: IndexStore, faces: Sequence[FaceRow], name: str, *, enroll: int = 0) -> int:
    """Give faces to the person of this name, who may be new, and return how many were enrolled.

    That is up to `enroll`, or as many as the person lacks to have `FACES_TO_ENROLL`.
    """
    known = index.store.people.get(name)
    moving = [face for face in faces if known is None or face.person != known.person]
    _withdraw(index, moving)
    known = index.store.people.get(name)
    wanted = max(enroll, FACES_TO_ENROLL - (known.faces if known else 0))
    enrolled = _enroll_best(index, index.faces.rows(face.id for face in faces), name, wanted)
    index.faces.confirm([face.id for face in faces], index.store.people[name].person)
    return enrolled


def reject(index: IndexStore, faces: Sequence[FaceRow], person: int | None) -> list[int]:
    """Remember that each face is not this person, or else its own. Returns the faces reopened."""
    wrong = [face for face in faces if face.likeliest and person in (None, face.likeliest)]
    _withdraw(index, wrong)
    for face in faces:
        if (rejected := person or face.likeliest or 0) in index.store.by_person:
            index.faces.reject(face.id, rejected)
    return [face.id for face in wrong]


def ignore(index: IndexStore, faces: Sequence[FaceRow]) -> None:
    """Keep faces out of every group, name and suggestion."""
    _withdraw(index, faces)
    index.faces.change((face.id for face in faces), status=Status.IGNORED, face_group=None)


def ungroup(index: IndexStore, faces: Sequence[FaceRow]) -> None:
    """Take faces out of their groups for good."""
    waiting = (face.id for face in faces if face.status == Status.OPEN)
    index.faces.change(waiting, face_group=None, placing=Placing.APART)


def _withdraw(index: IndexStore, faces: Sequence[FaceRow]) -> None:
    """Take away the faces' names, and their copies from the gallery, where they would mislead."""
    ids = {face.id for face in faces}
    copies = {face.enrolled for face in faces if face.enrolled is not None}
    # Only a confirmed face can have a copy, but it can have more than the one that it links to.
    if copies:
        copies.update(copy for face, copy, _ in enrolled_copies(index) if face.id in ids)
    for face in ids:
        index.whole.reopen(face)
    owners = [index.store.faces.owner(copy) for copy in copies]
    for person in set(owners):
        # Their other faces fill the gap first, since a person goes with their last face.
        others = [one for one in index.faces.of_person(person) if one.status == Status.CONFIRMED]
        _enroll_best(index, others, index.store.by_person[person].name, owners.count(person))
    if copies:
        index.store.remove_faces(copies)


def _enroll_best(index: IndexStore, faces: Sequence[FaceRow], name: str, most: int) -> int:
    chosen = _best(index, [face for face in faces if face.enrolled is None], most)
    if not chosen:
        return 0
    crops = index.faces.crops(chosen)
    decoded = [index.faces.decoded(crop) for crop in crops]
    # The templates are made anew, so that they follow from the enrolled crops as all others do.
    templates = index.recognizer.embed(decoded)
    records = [
        FaceRecord.of(name, face, template, crop[1])
        for crop, face, template in zip(crops, decoded, templates, strict=True)
    ]
    added = zip(index.store.add(records), crops, strict=True)
    links = [(copy, crop[0]) for copy, crop in added if copy is not None]
    index.faces.change_each(("enrolled",), links)
    return len(links)


def _best(index: IndexStore, faces: Sequence[FaceRow], most: int) -> list[int]:
    """Of the larger faces those most like the rest, so that no stray is taken, and no two alike."""
    if most < 1 or not faces:
        return []
    larger = sorted(faces, key=lambda face: -face.width)[: max(_CANDIDATES, len(faces) // 2)]
    ids = sorted(face.id for face in larger)[:: -(-len(larger) // _CANDIDATES)]
    templates = index.faces.templates(ids)
    scores = index.recognizer.pairs.scores(templates, templates)
    repeats = scores > _REPEAT * np.diag(scores)
    typical = np.where(repeats, 0, scores).sum(axis=1) / np.maximum((~repeats).sum(axis=1), 1)
    chosen: list[int] = []
    for row in np.argsort(-typical, kind="stable").tolist():
        if len(chosen) < most and not repeats[row, chosen].any():
            chosen.append(row)
    return [ids[row] for row in chosen]
