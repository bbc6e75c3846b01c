"""Erasing unknown visitors after some days. They have agreed to nothing, so they are not kept."""

import time

from subface.storage.store import Store

_DAY = 86_400


def is_due(store: Store) -> bool:
    """In a transaction, whether `expire` has anything to do. This is quick."""
    return store.visits.any_due(time.time() - store.state().keep_days * _DAY)


def expire(store: Store) -> None:
    """In a transaction and with the names up to date, erase the visitors whose time is up.

    Unlike other erasures, this leaves the rest of the history, since nobody asked for it.
    """
    now, state = time.time(), store.state()
    if faces := store.visits.expired(now - state.keep_days * _DAY, now):
        store.erase_unnamed(faces)
        store.set(revision=state.revision + 1)
