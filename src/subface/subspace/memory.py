"""Refuse a fit that cannot fit in memory before it starts."""

import math
import os
import sys
from pathlib import Path

from subface.errors import InputError
from subface.subspace.devices import HOST, Device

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


def has_room(numbers: float, device: Device = HOST) -> bool:
    """Whether this many float64 numbers fit, with a quarter of the memory left for the rest."""
    if (free := device.free_bytes()) is not None:
        return 8 * numbers < 0.75 * free
    return 8 * numbers < _ALWAYS_FINE or 8 * numbers < 0.75 * usable_bytes()


def require_room(numbers: float, what: str, remedy: str, device: Device = HOST) -> None:
    if has_room(numbers, device):
        return
    free, whose = device.free_bytes(), "is free on the GPU"
    if free is None:
        free, whose = int(usable_bytes()), "this process may use"
    raise InputError(
        f"{what} needs about {8 * numbers / 1e9:,.1f} GB of memory, too much of the "
        f"{free / 1e9:,.1f} GB that {whose}. {remedy}"
    )
