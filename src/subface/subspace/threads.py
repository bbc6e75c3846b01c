"""Blocks side by side on the threads that BLAS would have used.

BLAS shares out only the matrix products. Giving each thread its own blocks shares out the
element-wise work too, and keeps a block in one core's cache.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_SMALL_ORDER = 700

# The BLAS thread count is process-wide, so only one caller at a time may lower and restore it.
_lending = threading.Lock()
_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)


@cache
def _blas() -> Any:
    """The BLAS libraries loaded at the first call, NumPy's among them; the search is slow."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def block_threads(order: int = 0) -> Iterator[None]:
    """Hold BLAS to one thread and let `share_out` use the rest. Re-entrant.

    Does nothing if the work factorises matrices of an `order` that BLAS's own threads speed up.
    """
    size = max((library.num_threads for library in _blas().lib_controllers), default=1)
    if size == 1 or order > _SMALL_ORDER or not _lending.acquire(blocking=False):
        yield
        return
    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(size - 1) as pool:
            token = _team.set((pool, size))
            try:
                yield
            finally:
                _team.reset(token)
    finally:
        _lending.release()


def share_out(work: Callable[[range], T], starts: range) -> list[T]:
    """Call `work` once per thread, each on its own fixed share of `starts`."""
    if len(starts) < 2:
        return [work(starts)]
    with block_threads():
        team = _team.get()
        if team is None:
            return [work(starts)]
        pool, size = team[0], min(team[1], len(starts))
        errors = np.geterr()

        def work_alike(share: range) -> T:
            with np.errstate(**errors):
                return work(share)

        others = [pool.submit(work_alike, starts[turn::size]) for turn in range(1, size)]
        return [work(starts[::size]), *(other.result() for other in others)]
