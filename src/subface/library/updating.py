"""Keeping the index in step with the gallery: its templates, then its names, then its groups."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from subface.faces.method import Rows, Templates
from subface.library.boxes import paired
from subface.library.naming import name_faces, score_faces
from subface.parallel import Progress, ordered_map
from subface.storage.index_store import IndexStore
from subface.storage.indexed_faces import FaceRow
from subface.storage.indexed_files import checksum
from subface.storage.photo_index import Placing, Status

# Faces embedded in one call, and stored in one transaction.
_BATCH, _COMMIT = 16, 1024


def catch_up(index: IndexStore, progress: Progress | None = None) -> None:
    """Follow whatever any program has done to the gallery. This is quick if that is nothing.

    The index of a method that cannot score pairs, which no scan accepts, is left as it was.
    """
    with index.looking() as scanned:
        if not scanned or index.recognizer.method.pairs is None:
            return
        state = index.whole.state()
        outdated = state.fingerprint != index.recognizer.fingerprint
        stale = outdated or _names_are_stale(index)
        if not stale and (state.scanning or not index.faces.any_ungrouped()):
            return
    if stale:
        _remake_templates(index, progress)
        with index.updating():
            update_names(index)
    if not state.scanning:  # that scan, or the next if it was killed, will group them all at once
        update_groups(index, everyone=False)


def update_names(index: IndexStore, changed: Sequence[int] = ()) -> None:
    """In a transaction, score the open faces that are new or `changed`; all, if the people have."""
    state = index.whole.state()
    if _names_are_stale(index):
        _follow_enrolments(index)
    people = sorted((entry.person, entry.sort_key) for entry in index.store.people.values())
    key = checksum(repr(people).encode())
    start = state.last_scored if key == state.people_key else 0
    score_faces(index, sorted({*index.faces.open_after(start), *changed}))
    name_faces(index)
    index.whole.advance(
        people_revision=index.store.revision, people_key=key, last_scored=index.faces.last_id()
    )


def update_groups(index: IndexStore, *, everyone: bool) -> None:
    """Group the faces that have no group among themselves, or with `everyone` who is waiting."""
    with index.reading():
        if everyone and index.faces.any_pending():
            waiting = [one for one in index.faces.waiting() if one.placing != Placing.APART]
        else:
            waiting = [] if everyone else index.faces.waiting(ungrouped=True)
        templates = index.faces.templates([one.id for one in waiting])
    if not waiting or (pairs := index.recognizer.method.pairs) is None:
        return
    from subface.library.grouping.rules import Earlier, group_faces

    # This can take a minute, so other programs get the gallery meanwhile.
    faces, photos, widths, before, placings = np.array(waiting).T
    fresh = (before == 0) | (placings == Placing.PENDING)
    groups = group_faces(pairs, templates, photos, widths, earlier=Earlier(before, fresh))
    with index.updating():
        _store_groups(index, faces, before, groups)
        if everyone:
            index.faces.settle(one.id for one in waiting if one.placing == Placing.PENDING)


def enrolled_copies(index: IndexStore) -> Iterator[tuple[FaceRow, int, int]]:
    """Each face that is enrolled without the index's knowledge, its id there, and its person."""
    for enrolled, person, source_hash, box in index.faces.enrolments():
        photo = index.files.photo_with(checksum(source_hash))
        faces = [] if photo is None else index.faces.of_photo(photo)
        for position in paired([box], [face.box for face in faces]).values():
            if faces[position].status != Status.ERASED:
                yield faces[position], enrolled, person


def _names_are_stale(index: IndexStore) -> bool:
    state = index.whole.state()
    return (
        state.people_revision != index.store.revision or state.last_scored < index.faces.last_id()
    )


def _follow_enrolments(index: IndexStore) -> None:
    """Enrolling a face confirms it, and removing it from the gallery takes that back."""
    for lost in index.faces.no_longer_enrolled():
        index.whole.reopen(lost)
    for face, enrolled, person in enrolled_copies(index):
        if face.enrolled is None:
            index.faces.confirm([face.id], person)
            index.faces.change([face.id], enrolled=enrolled)


def _remake_templates(index: IndexStore, progress: Progress | None) -> None:
    """Embed the stored crops again if the model has changed. A kill loses one commit's work."""
    with index.updating():
        if index.whole.state().fingerprint != index.recognizer.fingerprint:
            index.faces.discard_templates()
            index.whole.advance(
                fingerprint=index.recognizer.fingerprint, people_revision=-1, people_key=b""
            )
        missing = index.faces.without_templates()

    def embed(crops: list[tuple[Any, ...]]) -> Templates:
        return index.recognizer.embed(map(index.faces.decoded, crops))

    for first in range(0, len(missing), _COMMIT):
        with index.reading():
            crops = index.faces.crops(missing[first : first + _COMMIT])
        batches = [crops[at : at + _BATCH] for at in range(0, len(crops), _BATCH)]
        embedded = list(ordered_map(embed, batches, total=len(batches)))
        with index.updating():
            for batch, templates in zip(batches, embedded, strict=True):
                for crop, template in zip(batch, templates, strict=True):
                    index.faces.add_template(crop[0], template)
        if progress is not None:
            progress(min(first + _COMMIT, len(missing)), len(missing))


def _store_groups(index: IndexStore, faces: Rows, before: Rows, groups: list[Rows]) -> None:
    """Groups that were joined keep the id of the largest. `before` is 0 for no group."""
    last, moves = index.whole.state().last_group, []
    for rows in groups:
        old = before[rows]
        if old[0] and (len(rows) == 1 or (old == old[0]).all()):
            continue
        if old.any():
            ids, sizes = np.unique(old[old > 0], return_counts=True)
            group = int(ids[sizes.argmax()])
        else:
            group = last = last + 1
        changing = rows[old != group]
        moves += [
            (group, *pair)
            for pair in zip(faces[changing].tolist(), before[changing].tolist(), strict=True)
        ]
    index.faces.regroup(moves)
    index.whole.advance(last_group=last)
