"""Keeping what is computed in step with the record: the templates, the names and the groups.

Groups follow from scans and corrections alone, and names from those and the record. So it makes
no difference which command finds them out of date and brings them up to it.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from subface.library import expiring
from subface.library.grouping.rules import DEFAULT_STRICTNESS, Earlier, group_faces
from subface.library.naming import name_faces, score_faces
from subface.parallel import Progress
from subface.storage.guesses import Member
from subface.storage.rebuilding import stored_templates
from subface.storage.records import checksum
from subface.storage.store import Store

# Faces stored in one transaction.
_COMMIT = 1024


def catch_up(store: Store, progress: Progress | None = None, *, groups: bool = True) -> None:
    """Follow whatever any program has done to the gallery. This is quick if that is nothing."""
    with store.reading():
        if not store.state().scanned:
            return
        outdated = store.recognizer.method.pairs is not None and not store.can_score()
    if outdated:
        _remake_templates(store, progress)
    with store.reading():
        # No scan's end settles the faces of visits.
        expired, settle = expiring.is_due(store), outdated or store.visits.any_unsettled()
    if expired:
        with store.updating():
            update_names(store)
            expiring.expire(store)
            update_names(store)
    if groups:
        update_groups(store, settle=settle)
    # Names come last, because new groups put them out of date.
    with store.reading():
        if store.state().named:
            return
    with store.updating():
        update_names(store)


def update_names(store: Store) -> None:
    """In a transaction, score the open faces that have changed; all, if the people have.

    A method that cannot score pairs, which no scan accepts, leaves the guesses as they were.
    """
    state = store.state()
    if state.named or not state.scanned:
        return
    if store.can_score():
        people = sorted((entry.person, entry.sort_key) for entry in store.people.values())
        key = checksum(repr(people).encode())
        score_faces(store, store.guesses.to_score(everyone=key != state.people_key))
        name_faces(store)
        store.set(people_key=key)
    store.set(named=True)


def update_groups(store: Store, *, settle: bool, strictness: float = DEFAULT_STRICTNESS) -> None:
    """Give every open face a group.

    New faces are grouped among themselves, which is quick. To `settle` them is to dissolve those
    provisional groups, and to compare their faces with all others.
    """
    with store.reading():
        if not store.groups.any_unsettled(ungrouped=not settle):
            return
        members, apart = store.groups.members(settled_too=settle), store.decisions.leaving()
        can_score = store.can_score()
        together = [one for one in members if can_score and one.id not in apart]
        templates = store.faces.templates([one.id for one in together])
    found = [[one] for one in members if not can_score or one.id in apart]
    if together:
        # This can take a minute, so other programs get the gallery meanwhile.
        _, photos, groups, settled = np.array(together).T
        groups = groups * settled if settle else groups
        earlier = Earlier(groups, fresh=groups == 0)
        rows = group_faces(
            store.recognizer.pairs, templates, photos, strictness=strictness, earlier=earlier
        )
        found += [[together[row] for row in group.tolist()] for group in rows]
    with store.updating():
        _store_groups(store, found, settle=settle and can_score)
        store.set(named=False)  # a group can claim a face that had a name
        update_names(store)


def _store_groups(store: Store, found: Sequence[Sequence[Member]], *, settle: bool) -> None:
    """Each group keeps the id that most of its faces had, those that were settled coming first."""
    state, moves = store.state(), []
    last, grouping = state.last_group, state.grouping + 1
    taken = {one.group for members in found for one in members if one.settled}
    for members in found:
        if all(one.settled and one.group == members[0].group for one in members):
            continue
        lasting = Counter(one.group for one in members if one.settled)
        ids = lasting or Counter(one.group for one in members if one.group not in taken)
        del ids[0]
        group = min(ids, key=lambda one: (-ids[one], one), default=last + 1)
        last = max(last, group)
        taken.add(group)
        for other in lasting.keys() - {group}:
            store.groups.join(other, group, grouping)
        moves += [
            (group, one.id, one.group)
            for one in members
            if not one.settled and (settle or one.group != group)
        ]
    store.groups.place(moves, grouping, settle=settle)
    store.set(last_group=last, grouping=grouping)


def _remake_templates(store: Store, progress: Progress | None) -> None:
    """Embed the stored crops again for a new model. A kill loses one commit's work."""
    with store.updating():
        if store.state().index_fingerprint != store.recognizer.fingerprint:
            store.faces.discard_templates()
            store.groups.unsettle()
            store.set(index_fingerprint=store.recognizer.fingerprint)
        missing = store.faces.without_templates()

    for first in range(0, len(missing), _COMMIT):
        with store.reading():
            crops = store.faces.crops(missing[first : first + _COMMIT])
        rows = ((crop.id, *crop.columns) for crop in crops)
        remade = list(stored_templates(store.path, store.recognizer, rows, len(crops)))
        with store.updating():
            for crop, template in remade:
                store.faces.add_template(crop, template)
        if progress is not None:
            progress(min(first + _COMMIT, len(missing)), len(missing))
    with store.updating():
        store.set(named=False, people_key=None)
