"""Work on several photos at once, in order and in bounded memory.

Threads suffice: Pillow, OpenCV and NumPy release the interpreter's lock while they compute.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, TypeAlias, TypeVar

from subface.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the number of items done and the number in all.
Progress: TypeAlias = Callable[[int, int], None]

MAX_JOBS = 256
# Each job may hold a decoded photo, and more than this wait on the interpreter's lock.
_MOST_BY_DEFAULT = 8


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
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[Result]] = deque()
    with ONE_BLAS_THREAD, _ONE_OPENCV_THREAD, ThreadPoolExecutor(jobs) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) >= 4 * jobs:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()  # searches the loaded libraries, which takes milliseconds


def _limit_blas() -> Callable[[], object]:
    return partial(_thread_pools().limit(limits=1, user_api="blas").restore_original_limits)


def _limit_opencv() -> Callable[[], object]:
    import cv2

    restore = partial(cv2.setNumThreads, cv2.getNumThreads())
    # 1 would join OpenCV's workers, and so hang in a forked process, which has none.
    cv2.setNumThreads(0)
    return restore


class _SharedLimit:
    """A process-wide setting that holds for as long as any thread is inside."""

    def __init__(self, apply: Callable[[], Callable[[], object]]) -> None:
        self._apply = apply
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._restore = self._apply()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore()


# One face's products are too small to share out, and on a busy machine BLAS's threads make them
# several times slower by waiting for each other.
ONE_BLAS_THREAD = _SharedLimit(_limit_blas)
_ONE_OPENCV_THREAD = _SharedLimit(_limit_opencv)
