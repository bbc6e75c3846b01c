"""Whom a caller means by a name or a `Person`. Each function needs an open transaction."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

from subface.errors import InputError, NameTakenError, NotEnrolledError, PersonChangedError
from subface.faces.results import Person
from subface.files.names import clean_name, plain_name
from subface.storage.roster import Entry
from subface.storage.store import Store

PersonLike: TypeAlias = str | Person
# The library also takes a `Person.id`.
Who: TypeAlias = str | Person | int

_LARGEST_ID = 2**63 - 1


def look_up(store: Store, who: Who) -> Entry:
    """The person of this name, or with this `Person`'s id, or else `NotEnrolledError`."""
    path = store.path
    if isinstance(who, Integral):
        who = Person("", 0, whole_number("person", who))
    if isinstance(who, Person):
        if who.id not in store.people.by_id:
            raise NotEnrolledError(
                f"{path} does not have {who.name or 'this person'} any more. They were removed or "
                "merged into someone else. List the gallery again."
            )
        return store.people.by_id[who.id]
    # An older gallery may hold a name with a mark that `clean_name` takes out.
    name = who if isinstance(who, str) and who in store.people else clean_name(who)  # type: ignore[arg-type]
    known = store.people.spelling(name)
    if known is None or plain_name(known) != plain_name(name):
        from difflib import get_close_matches

        close = [known] if known else get_close_matches(name, store.people, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else "List the gallery to see its names."
        raise NotEnrolledError(f"{path} has nobody called {name!r}. {hint}")
    return store.people[known]


def unchanged(store: Store, who: PersonLike) -> Entry:
    """`look_up`, and `PersonChangedError` for a `Person` who is no longer as the caller saw."""
    entry = look_up(store, who)
    if isinstance(who, Person) and who.revision != entry.revision:
        raise PersonChangedError(
            f"{store.path}: {entry.name} was changed meanwhile, so nothing was done. "
            "Look at their name and faces again."
        )
    return entry


def name_for(store: Store, who: Who) -> str:
    """The name under which faces are stored: a name may be new, and a `Person` must be there."""
    if not isinstance(who, str):
        return look_up(store, who).name
    name = clean_name(who)
    known = store.people.spelling(name) or name
    if plain_name(known) != plain_name(name):
        raise NameTakenError(
            f"{store.path} already has someone called {known!r}. Spell the name so, or "
            f"add something to {name!r} that tells the two apart."
        )
    return known


def as_person(entry: Entry, cover: int) -> Person:
    return Person(entry.name, entry.faces, entry.person, entry.revision, cover)


def enrolled_ids(store: Store, ids: object, owner: PersonLike | None = None) -> list[int]:
    """One id or several as a list, if each is of an enrolled face, and of this owner's."""
    listed: list[Any] = list(ids) if isinstance(ids, Iterable) else [ids]
    if not all(isinstance(face, Integral) for face in listed):
        raise InputError(f"A face's id is a whole number, not {ids!r}.")
    entry, faces = None if owner is None else unchanged(store, owner), list(map(int, listed))
    for face in faces:
        person = store.enrolled.owner(face)
        if entry is not None and person != entry.person:
            raise PersonChangedError(
                f"{store.path}: face {face} is not {entry.name}'s, so nothing was done. "
                "List their faces again."
            )
    return faces


def whole_number(what: str, value: object) -> int:
    """An id or a count that SQLite can take."""
    if not isinstance(value, Integral) or not 0 <= int(value) <= _LARGEST_ID:
        raise InputError(f"The {what} must be given as a whole number, not {value!r}.")
    return int(value)
