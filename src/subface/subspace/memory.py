"""Refuse a fit that cannot fit in memory before it starts."""

import math
import os
import sys
from pathlib import Path

from subface.errors import InputError

_ALWAYS_FINE = 2**27


def usable_bytes() -> float:
    """The least of the machine's memory, the container's and this process's limit."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)


def has_room(numbers: float) -> bool:
    """Whether this many float64 numbers fit, with a quarter of the memory left for the rest."""
    return 8 * numbers < _ALWAYS_FINE or 8 * numbers < 0.75 * usable_bytes()


def require_room(numbers: float, what: str, remedy: str) -> None:
    if not has_room(numbers):
        raise InputError(
            f"{what} needs about {8 * numbers / 1e9:,.1f} GB of memory, too much of the "
            f"{usable_bytes() / 1e9:,.1f} GB that this process may use. {remedy}"
        )
