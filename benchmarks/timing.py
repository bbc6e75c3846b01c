"""What every benchmark shares: best-of timing, peak memory in a child process, and the table."""

import multiprocessing
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table

# OpenBLAS threads spin for a moment after a call, and would slow whatever is timed next.
_SETTLE_SECONDS = 0.15


def best_time(work: Callable[[], object], *, repeats: int = 7, budget: float = 2.0) -> float:
    """The least seconds that `work` takes in up to `repeats` runs; stops after `budget` seconds."""
    time.sleep(_SETTLE_SECONDS)
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def take_turns(*works: Callable[[], object], rounds: int) -> list[float]:
    """The best time of each, alternating so that a busy spell hits them all."""
    times = [[best_time(work, repeats=1) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def own_peak_memory() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":
        # ru_maxrss would include the parent's size at the time of the fork.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def in_child(work: Callable[..., Any], *args: Any) -> tuple[Any, int]:
    """The result of a module-level function in a fresh process, and that process's peak bytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *args).result(), pool.submit(own_peak_memory).result()


def peak_memory(work: Callable[..., Any], *args: Any) -> int:
    """The peak bytes of a fresh process, imports included, that calls a module-level function."""
    return in_child(work, *args)[1]


@dataclass(frozen=True)
class Row:
    """One line of a table. Times are in seconds; `target` is the least ratio of peer to ours."""

    work: str
    ours: float
    peer: float | None = None
    target: float | None = None
    note: str = ""
    holds: bool = True
    """Whether the row's other conditions, on error, memory or time, are met."""

    @property
    def ratio(self) -> float | None:
        return None if self.peer is None else self.peer / self.ours

    @property
    def met(self) -> bool:
        return self.holds and (self.ratio is None or self.ratio >= (self.target or 0))


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1e3:.3g} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def machine() -> str:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return f"{cores} cores, {platform.machine()}, Python {platform.python_version()}"


def print_markdown(title: str, headers: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    table = Table(*headers, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(escape, row))
    Console(width=200, highlight=False).print(escape(title), table)


def print_table(title: str, rows: Iterable[Row]) -> bool:
    """Print the rows as a Markdown table, and say whether all met their targets."""
    rows = list(rows)
    headers = "Work", "subface", "Peer", "Ratio", "Target", "Notes"
    print_markdown(f"{title} ({machine()})", headers, map(_cells, rows))
    return all(row.met for row in rows)


def _cells(row: Row) -> list[str]:
    target = "" if row.target is None else f"{row.target:.3g}x"
    return [
        row.work,
        seconds(row.ours),
        "" if row.peer is None else seconds(row.peer),
        "" if row.ratio is None else f"{row.ratio:.2f}x",
        target if row.met else f"{target} MISSED".strip(),
        row.note,
    ]
