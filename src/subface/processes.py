"""Worker processes for a batch of photos, whose many short steps would queue for Python's lock.

Neither way of starting them imports the caller's script again, so it needs no main guard.
"""

import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from pickle import PicklingError
from typing import Any

from subface.errors import SubfaceError

# The items for each worker that repay its start: a fork takes milliseconds, and a new interpreter
# half a second.
_REPAY_FORK, _REPAY_INTERPRETER = 6, 100
_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_ORPHAN_CHECK_SECONDS = 0.2

# For the work in hand, an event that is set once its batch has been given up.
given_up: ContextVar[Any] = ContextVar("given_up", default=None)
# In a worker, what it does with each item.
_work: Callable[[Any], Any]


def may_fork() -> bool:
    """A lock that another thread holds would stay shut in the copy. macOS's libraries forbid it."""
    return sys.platform == "linux" and len(sys._current_frames()) == 1


def start_workers(
    work: Callable[[Any], Any], jobs: int, total: float, *, fork: bool
) -> tuple[Executor, Any] | None:
    """Processes for `submit` and their `given_up`, if they repay their start and can be had."""
    if jobs == 1 or total < jobs * (_REPAY_FORK if fork else _REPAY_INTERPRETER):
        return None
    import multiprocessing

    if multiprocessing.current_process().name != "MainProcess":
        return None  # the caller has shared out the cores already
    pool = None
    try:
        with warnings.catch_warnings():
            filters = list(warnings.filters)
            # Python counts the libraries' idle threads too.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            make, context = _forks() if fork else _interpreters()
            orders = work, os.getpid(), filters, (event := context.Event())
            pool = make(jobs, initializer=_settle_in, initargs=orders)
            pool.submit(int).result()
    except (OSError, ImportError, NotImplementedError, BrokenExecutor, PicklingError, TypeError):
        # There is no shared memory or no interpreter to start, or the work cannot be sent.
        if pool is not None:
            pool.shutdown()
        return None
    return pool, event


def submit(pool: Executor, item: object) -> Future[Any]:
    """Start the work on an item, for `result`."""
    with _deaths_reported():
        return pool.submit(_run, item)


def result(future: Future[Any]) -> Any:
    """Wait for what the work gives, and warn as it did."""
    with _deaths_reported():
        value, said = future.result()
    for warning in said:
        warnings.warn(warning, stacklevel=1)
    return value


@contextmanager
def _deaths_reported() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor:
        raise SubfaceError(
            "A worker process was killed, as happens when memory runs out. "
            "Try again with fewer `jobs`."
        ) from None


def _forks() -> tuple[Callable[..., Executor], Any]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return partial(ProcessPoolExecutor, mp_context=get_context("fork")), get_context("fork")


def _interpreters() -> tuple[Callable[..., Executor], Any]:
    from joblib.externals import loky

    # In an embedded or frozen Python, `sys.executable` would start the host program again.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        raise NotImplementedError
    context, one_thread = loky.backend.get_context("loky"), dict.fromkeys(_THREAD_VARIABLES, "1")
    return partial(loky.ProcessPoolExecutor, context=context, env=one_thread), context


def _settle_in(work: Callable[[Any], Any], parent: int, filters: list[Any], event: Any) -> None:
    global _work
    _work, warnings.filters = work, filters
    given_up.set(event)
    # A fork must never finalise its parent's objects, such as a connection to the gallery.
    gc.freeze()
    # Ctrl-C reaches every process, and the parent winds the batch up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A worker whose parent was killed would wait for items for ever."""
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(_ORPHAN_CHECK_SECONDS)
    os._exit(1)


def _run(item: object) -> tuple[Any, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as said:
        return _work(item), [one.message for one in said]
