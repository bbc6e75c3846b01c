"""Work on several photos at once, in order and in bounded memory.

Threads suffice: Pillow, OpenCV and NumPy release the interpreter's lock while they compute.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TypeAlias, TypeVar

from subface.errors import InputError
from subface.subspace.threads import block_threads

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the number of items done and the number in all.
Progress: TypeAlias = Callable[[int, int], None]

MAX_JOBS = 256
# Each job may hold a decoded photo, and more than this wait on the interpreter's lock.
_MOST_BY_DEFAULT = 8
_opencv_lock = threading.Lock()


def job_count(jobs: int | None) -> int:
    """The number of threads to use: by default one for each core, up to 8."""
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
) -> Iterator[Result]:
    """`map` on `jobs` cores, a few items ahead of the consumer."""
    jobs = job_count(jobs)
    results = map(work, items) if total <= 1 else _in_threads(work, items, jobs)
    for done, result in enumerate(results, 1):
        if progress is not None:
            progress(done, total)
        yield result


def _in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    with _libraries_held(), ThreadPoolExecutor(jobs) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) >= 4 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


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
    """The count is process-wide, so of batches that overlap only the first changes it."""
    import cv2

    with ExitStack() as undo:
        if _opencv_lock.acquire(blocking=False):
            undo.callback(_opencv_lock.release)
            undo.callback(cv2.setNumThreads, cv2.getNumThreads())
            # 1 would join OpenCV's workers, and so hang in a forked process, which has none.
            cv2.setNumThreads(0)
        yield
