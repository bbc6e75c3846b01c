"""Work side by side: whole photos, splits or blocks on all cores, and the libraries on one each.

BLAS would share out only the matrix products. A thread with a piece of work of its own shares out
the element-wise steps too, and keeps that piece in one core's cache.
"""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

from subface import processes
from subface.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the number of items done and the number in all.
Progress: TypeAlias = Callable[[int, int], None]

MAX_JOBS = 256
# Each job may hold a decoded photo, and a process has its own copy of the networks too.
_MOST_BY_DEFAULT = 8
# Items started ahead of the consumer, for each job: enough to ride out one slow item.
_AHEAD = 4
# Above this order, BLAS's own threads factorise a matrix faster than one thread does.
_SMALL_ORDER = 700
_WAITING_SECONDS = 0.1
_FIRST_PROCESS = os.getpid()

# These libraries' thread counts are process-wide, so one caller at a time lowers and restores each.
_blas_lock, _opencv_lock = threading.Lock(), threading.Lock()
_team: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("team", default=None)


def job_count(jobs: int | None) -> int:
    """The number of cores to use: by default one for each core, up to 8."""
    if jobs is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        jobs = min(cores or 1, _MOST_BY_DEFAULT)
    if not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    return jobs


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    total: int,
    jobs: int | None = None,
    progress: Progress | None = None,
    portable: bool = False,
    waiting: Callable[[], None] | None = None,
) -> Generator[Result, None, None]:
    """`map` on `jobs` cores, a few items ahead of the consumer.

    `portable` work may go to other processes: it changes nothing that the caller can see, uses no
    gallery, and can be pickled, as can its items and results. All other work goes to threads.
    `waiting` is for items that take seconds each. It is called meanwhile, and may raise.
    """
    jobs = min(job_count(jobs), max(total, 1))
    size = (math.inf if waiting else total) if portable else 0
    is_brief = total == 0 or (total == 1 and waiting is None)
    results = (work(one) for one in items) if is_brief else _batch(work, items, jobs, size, waiting)
    with closing(results):  # at once, even if a traceback keeps this frame
        for done, result in enumerate(results, 1):
            if progress is not None:
                progress(done, total)
            yield result


def stop_if_given_up() -> None:
    """Long work calls this often, so that Ctrl-C need not wait for its end."""
    if processes.given_up.get()():
        raise CancelledError


def share_out(work: Callable[[range], Result], starts: range) -> list[Result]:
    """Call `work` once on each thread that BLAS would have used, with a fixed share of `starts`."""
    if len(starts) < 2:
        return [work(starts)]
    with block_threads():
        team = _team.get()
        if team is None:
            return [work(starts)]
        pool, size = team[0], min(team[1], len(starts))
        others = [_start(pool, work, starts[turn::size]) for turn in range(1, size)]
        return [work(starts[::size]), *(other.result() for other in others)]


@contextmanager
def block_threads(order: int = 0) -> Iterator[None]:
    """Hold BLAS to one thread and let `share_out` use the rest. Re-entrant.

    Does nothing if the work factorises matrices of an `order` that BLAS's own threads speed up.
    """
    # threadpoolctl does not know Apple's Accelerate, which shares the cores out by itself.
    size = max((blas.num_threads for blas in _blas().lib_controllers), default=0) or job_count(None)
    if size == 1 or order > _SMALL_ORDER or not _blas_lock.acquire(blocking=False):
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
        _blas_lock.release()


@cache
def _blas() -> Any:
    """The BLAS libraries loaded at the first call, NumPy's among them; the search is slow."""
    return ThreadpoolController().select(user_api="blas")


def _start(pool: ThreadPoolExecutor, work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """Run under the caller's settings, such as NumPy's `errstate`, but with no team to wait for."""
    context = copy_context()
    context.run(_team.set, None)
    return pool.submit(context.run, work, item)


def _batch(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int,
    portable_items: float,
    waiting: Callable[[], None] | None,
) -> Generator[Result, None, None]:
    pending: deque[Future[Result]] = deque()
    ended = threading.Event()

    def watched(item: Item) -> Result:
        processes.given_up.set(ended.is_set)
        return work(item)

    def oldest() -> Result:
        while waiting is not None and not wait([pending[0]], _WAITING_SECONDS).done:
            waiting()
        return pending.popleft().result()

    # With its next item in the pipe a worker never waits, but a long one could wait behind another.
    depth = 1 if waiting else 2
    fork = processes.may_fork()  # before the idle thread of `_libraries_held` starts
    with _libraries_held(), ExitStack() as last:  # noqa: SIM117 - threads end after their workers
        with processes.workers(work, jobs, portable_items, fork=fork) as started:
            each = processes.in_turns(started, depth) if started else watched
            pool = last.enter_context(ThreadPoolExecutor(depth * len(started) or jobs))
            try:
                for item in items:
                    pending.append(_start(pool, each, item))
                    if len(pending) >= _AHEAD * jobs:
                        yield oldest()
                while pending:
                    yield oldest()
            finally:
                ended.set()
                for future in pending:
                    future.cancel()


@contextmanager
def _libraries_held() -> Iterator[None]:
    """BLAS and OpenCV on one thread each, so that the cores go to whole photos.

    Only the thread that lowered BLAS's count can restore it, and any thread may finish a batch.
    So a thread of its own does both.
    """
    held, done = threading.Event(), threading.Event()

    def hold() -> None:
        try:
            with block_threads(), _one_opencv_thread():
                held.set()
                done.wait()
        finally:
            held.set()

    keeper = threading.Thread(target=hold, daemon=True)
    try:
        keeper.start()
        held.wait()
        yield
    finally:
        done.set()
    keeper.join()  # not for an abandoned batch, which may be closed as the interpreter exits


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    """Of batches that overlap, only the first changes the count."""
    cv2 = sys.modules.get("cv2")  # the estimators work without OpenCV

    with ExitStack() as undo:
        if cv2 and _opencv_lock.acquire(blocking=False):
            undo.callback(_opencv_lock.release)
            undo.callback(cv2.setNumThreads, cv2.getNumThreads())
            # Counts of 0 and 1 both mean one thread, but each has a fault. 1 waits for OpenCV's
            # workers, and so hangs in a forked process, which has none. 0 makes a worker that is
            # busy for another thread divide by zero, which kills the process.
            alone = threading.active_count() <= 2  # the caller, and this thread
            cv2.setNumThreads(0 if alone or os.getpid() != _FIRST_PROCESS else 1)
        yield
