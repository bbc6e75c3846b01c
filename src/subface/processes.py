"""Worker processes for a batch of photos, whose many short steps would queue for Python's lock.

Each is a fork or a new interpreter at the end of two pipes. The standard pools would import the
caller's script again, which needs a main guard, and cannot be stopped in the middle of an item.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, TypeAlias

from subface.errors import SubfaceError

Work: TypeAlias = Callable[[Any], Any]

# The items for each worker that repay its start: a fork takes milliseconds, and a new interpreter
# a third of a second.
_REPAY_FORK, _REPAY_INTERPRETER = 6, 100
_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_READY = b"subface worker ready\n"
_LOST = (OSError, EOFError, pickle.UnpicklingError)

# Tells the work in hand whether its batch has been given up.
given_up: ContextVar[Callable[[], bool]] = ContextVar("given_up", default=lambda: False)


class Worker:
    """The near ends of a worker's pipes. Called with an item, it returns or raises as the work did.

    One thread may send its item while another waits for the result before it.
    """

    def __init__(self, orders: IO[bytes], answers: IO[bytes]) -> None:
        self.orders, self.answers = orders, answers
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def __call__(self, item: object) -> Any:
        try:
            with ExitStack() as turn:
                with self._sending:
                    _send(pickle.dumps(item), self.orders)
                    turn.enter_context(self._receiving)
                value, error, said = pickle.load(self.answers)
        except _LOST:
            raise SubfaceError(
                "A worker process was killed, as happens when memory runs out. "
                "Try again with fewer `jobs`."
            ) from None
        for warning in said:
            warnings.warn(warning, stacklevel=1)
        if error is not None:
            raise error
        return value

    def close(self) -> None:
        for pipe in (self.orders, self.answers):
            with suppress(OSError):
                pipe.close()


def may_fork() -> bool:
    """A lock that another thread holds would stay shut in the copy. macOS's libraries forbid it."""
    is_linux = sys.platform == "linux" and Path("/proc/self/fd").is_dir()
    return is_linux and len(sys._current_frames()) == 1


@contextmanager
def workers(work: Work, jobs: int, total: float, *, fork: bool) -> Iterator[list[Worker]]:
    """Processes that do the work, or none if they would not repay their start or cannot be had.

    They hold nothing that could be lost, so at the end they are killed.
    """
    started: list[Worker] = []
    with ExitStack() as ending:
        is_long = total >= jobs * (_REPAY_FORK if fork else _REPAY_INTERPRETER)
        if jobs > 1 and is_long and not _is_in_a_pool():
            try:
                started = (_forks if fork else _interpreters)(work, jobs, ending)
            except (*_LOST, pickle.PicklingError, TypeError, AttributeError):
                ending.close()  # the system refuses, or the work cannot be sent
        yield started


def in_turns(started: list[Worker], depth: int) -> Work:
    """Work for `depth` threads a worker, each of which borrows one for an item."""
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in started * depth:
        idle.put(worker)

    def work(item: object) -> Any:
        worker = idle.get()
        try:
            return worker(item)
        finally:
            idle.put(worker)

    return work


def _is_in_a_pool() -> bool:
    """Whether the caller has shared out the cores already."""
    pools = sys.modules.get("multiprocessing")
    return pools is not None and pools.current_process().name != "MainProcess"


def _forks(work: Work, jobs: int, ending: ExitStack) -> list[Worker]:
    started: list[Worker] = []
    for _ in range(jobs):
        (orders, to_worker), (from_worker, answers) = _pipe(), _pipe()
        started.append(Worker(to_worker, from_worker))
        ending.callback(started[-1].close)
        with orders, answers:
            # Python counts the libraries' idle threads too, and warns of them.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
            if not child:
                try:
                    gc.freeze()  # or it could finalise the parent's connection to a gallery
                    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent winds the batch up
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                    _let_go_of_pipes(orders.fileno(), answers.fileno())
                    _serve(work, orders, answers)
                finally:
                    os._exit(0)
        ending.callback(_kill, child)
    return started


def _let_go_of_pipes(*own: int) -> None:
    """Whoever reads the parent's pipes and sockets sees their end only when no copy is open."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for entry in list(Path("/proc/self/fd").iterdir()):
        if int(entry.name) not in (1, 2, *own) and (entry.is_fifo() or entry.is_socket()):
            os.dup2(nothing, int(entry.name))


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def _kill(child: int) -> None:
    with suppress(OSError):  # the host program may collect its children itself
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _interpreters(work: Work, jobs: int, ending: ExitStack) -> list[Worker]:
    # In an embedded or frozen Python, `sys.executable` would start the host program again.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return []
    briefing, started = pickle.dumps((work, warnings.filters)), []
    settings = dict.fromkeys(_THREAD_VARIABLES, "1")
    settings["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    for _ in range(jobs):
        process: Any = subprocess.Popen(
            # -P keeps files in the current folder from being imported.
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}._serve_parent()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
            # Out of the reach of Ctrl-C, on Unix and on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        started.append(Worker(process.stdin, process.stdout))
        for step in (started[-1].close, process.wait, process.kill):
            ending.callback(step)
    for worker in started:
        _send(briefing, worker.orders)
    for worker in started:
        # A site's own start-up code may have printed something first.
        if not any(line.endswith(_READY) for line in worker.answers):
            raise EOFError
    return started


def _serve_parent() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the work prints must stay out of the answers
    work, warnings.filters = pickle.load(sys.stdin.buffer)
    _send(_READY, answers)
    _serve(work, sys.stdin.buffer, answers)


def _serve(work: Work, orders: IO[bytes], answers: IO[bytes]) -> None:
    """Until a pipe closes, as it does when the parent is killed."""
    parent = os.getppid()
    given_up.set(lambda: os.getppid() != parent)
    while True:
        item, value, error = pickle.load(orders), None, None
        with warnings.catch_warnings(record=True) as said:
            try:
                value = work(item)
            except Exception as raised:  # noqa: BLE001 - the parent raises it
                if not isinstance(error := raised, SubfaceError):
                    error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        warned = [_sendable(one.message, UserWarning) for one in said]
        _send(pickle.dumps((value, error and _sendable(error, RuntimeError), warned)), answers)


def _sendable(problem: Any, plain: type[Exception]) -> Any:
    """An error or a warning, or a `plain` one with its words if it would not arrive whole."""
    try:
        return pickle.loads(pickle.dumps(problem))
    except Exception:  # noqa: BLE001 - unpickling runs the class's own code
        return plain("".join(traceback.format_exception_only(problem)))


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pipe.write(message)
    pipe.flush()
