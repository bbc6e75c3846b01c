"""What a person says about faces in the index. Each function needs a transaction for writing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from subface.errors import InputError, NotIndexedError
from subface.files.names import counted
from subface.people.corrections import FACES_TO_ENROLL, enroll_best, give, replace_enrolled
from subface.storage.faces import NOWHERE, FaceRow
from subface.storage.store import Store


class Look(NamedTuple):
    """When the user saw the groups: after which grouping, and the highest group there was."""

    grouping: int
    last_group: float


def members(store: Store, group: int, look: Look | None = None) -> list[FaceRow]:
    """The faces that a group showed at that look, or else those that it shows now."""
    faces = store.faces.of_group(group)
    if look is not None and group <= look.last_group:
        faces = [face for face in faces if face.joined <= look.grouping]
    if not faces:
        raise NotIndexedError(
            f"{store.path} has no group {group}. It may have a name already; list the groups again."
        )
    # All of them may have got a name by their score since the user looked.
    return [face for face in faces if face.person is None] or faces


def without_rejected(store: Store, faces: list[FaceRow], name: str) -> list[FaceRow]:
    """Those of a group's faces of which it was not said that they are not this person, if any."""
    person = store.people[name].person if name in store.people else None
    said = store.decisions.of(face.id for face in faces)
    return [face for face in faces if person not in said[face.id].rejected] or faces


def confirm(store: Store, faces: Sequence[FaceRow], name: str, *, enroll: int = 0) -> int:
    """Give faces to the person of this name, who may be new, and return how many were enrolled.

    That is up to `enroll`, or as many as the person lacks to have `FACES_TO_ENROLL`.
    """
    ids, had = [face.id for face in faces], store.people[name].faces if name in store.people else 0
    give(store, ids, name)
    entry = store.people[name]
    wanted = max(enroll, FACES_TO_ENROLL - had) - (entry.faces - had)
    return entry.faces - had + enroll_best(store, store.faces.rows(ids), entry.person, wanted)


def reject(
    store: Store, faces: Sequence[FaceRow], person: int | None, photos: Iterable[int] = ()
) -> None:
    """Say that each face is not this person, or else not its own.

    One that loses its name is grouped anew. The person stays, even with no face. Each of the
    `photos`, whose metadata alone has the person, gets a face with no picture to hold the decision.
    """
    wrong = {face.id: one for face in faces if (one := person or face.likeliest)}
    if person:
        checksums = (store.files.photo(photo).checksums[0] for photo in photos)
        wrong |= {store.faces.add(checksum, NOWHERE): person for checksum in checksums}
    names = " or ".join(sorted({store.people.by_id[one].name for one in wrong.values()}))
    store.history.begin(f"rejecting {counted(len(wrong), 'face')} as {names}")
    before = store.decisions.of(wrong)
    after = {
        face: said._replace(rejected=said.rejected | {wrong[face]}) for face, said in before.items()
    }
    lost = [face.id for face in faces if face.person and face.person == wrong[face.id]]
    after |= {face: after[face].unnamed()._replace(merged=False) for face in lost}
    store.apply(after, groups=dict.fromkeys(lost))
    replace_enrolled(store, (before[face] for face in lost))


def ignore(store: Store, faces: Iterable[FaceRow]) -> None:
    """Keep faces out of every group, name and suggestion."""
    before = store.decisions.of(face.id for face in faces)
    store.history.begin(f"ignoring {counted(len(before), 'face')}")
    store.apply({face: said.unnamed()._replace(ignored=True) for face, said in before.items()})
    replace_enrolled(store, before.values())


def restore(store: Store, faces: Sequence[FaceRow]) -> None:
    """Stop ignoring faces."""
    before = store.decisions.of(face.id for face in faces)
    store.history.begin(f"restoring {counted(len(before), 'ignored face')}")
    store.apply({face: said._replace(ignored=False) for face, said in before.items()})


def ungroup(store: Store, faces: Sequence[FaceRow]) -> None:
    """Take faces out of their groups for good."""
    before = store.decisions.of(face.id for face in faces)
    after = {
        face.id: said._replace(left_group=face.face_group, merged=False)
        for face in faces
        if not (said := before[face.id]).person and not said.ignored
        if said.left_group is None or len(store.groups.faces(face.face_group or 0)) > 1
    }
    store.history.begin(f"taking {counted(len(after), 'face')} out of a group")
    store.apply(after, groups=dict.fromkeys(after))


def merge_groups(store: Store, groups: Mapping[int, Sequence[FaceRow]]) -> int:
    """Make the groups' faces one group, and return its id, which is the largest's."""
    if not groups:
        raise InputError("Give the groups to merge.")
    kept = max(groups, key=lambda group: len(groups[group]))
    store.history.begin(f"merging {counted(len(groups), 'group')}")
    merged = store.decisions.of(face.id for faces in groups.values() for face in faces)
    apart = {
        face: said._replace(left_group=kept)
        for face, said in store.decisions.leaving().items()
        if said.left_group in groups
    }
    # A face stays out of a group that it has left, unless that is one of these.
    left = {face: said.left_group for face, said in merged.items() if face not in apart}
    together = {
        face: said._replace(merged=True, left_group=left.get(face) or None)
        for face, said in merged.items()
    }
    store.apply(apart | together, groups=dict.fromkeys(merged, kept))
    return kept
