"""Whom a caller means by a name or a `Person`. Each function needs an open transaction."""

from typing import TypeAlias

from subface.errors import NameTakenError, NotEnrolledError, PersonChangedError
from subface.faces.results import Person
from subface.files.names import clean_name, plain_name
from subface.storage.roster import Entry
from subface.storage.store import Store

PersonLike: TypeAlias = str | Person


def look_up(store: Store, who: PersonLike) -> Entry:
    """The person of this name, or with this `Person`'s id, or else `NotEnrolledError`."""
    path = store.database.path
    if isinstance(who, Person):
        if who.id not in store.by_person:
            raise NotEnrolledError(
                f"{path} does not have {who.name or 'this person'} any more. They were removed or "
                "merged into someone else. List the gallery again."
            )
        return store.by_person[who.id]
    # An older gallery may hold a name with a mark that `clean_name` takes out.
    name = who if isinstance(who, str) and who in store.people else clean_name(who)
    known = store.spelling(name)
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
            f"{store.database.path}: {entry.name} was changed meanwhile, so nothing was done. "
            "Look at their name and faces again."
        )
    return entry


def name_for(store: Store, who: PersonLike) -> str:
    """The name under which faces are stored: a name may be new, and a `Person` must be there."""
    if isinstance(who, Person):
        return look_up(store, who).name
    name = clean_name(who)
    known = store.spelling(name) or name
    if plain_name(known) != plain_name(name):
        raise NameTakenError(
            f"{store.database.path} already has someone called {known!r}. Spell the name so, or "
            f"add something to {name!r} that tells the two apart."
        )
    return known
