"""Keep glibc from handing each block's temporaries back to the system.

Their pages would be faulted in afresh for the next block, which can triple the time of a pass.
Nothing here changes a setting of the process, or harms any other allocator.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

# More than the temporaries of one block. It is reserved, and takes memory only where it is used.
_SPARE_BYTES = 30 * 2**20
# glibc takes anything from 128 kB up straight from the system, unless its heap has a gap for it.
_PIECE_BYTES = 120_000


@contextmanager
def memory_reused(blocks: int) -> Iterator[None]:
    """Around a pass over so many blocks."""
    _free_a_large_array()
    pieces = []
    if blocks > 2 and _has_trim_threshold():
        # Dask starts its workers with this setting, and then glibc keeps no freed array. But a heap
        # shrinks only from its end, so the last of many small pieces keeps the others' place open.
        pieces = [np.empty(_PIECE_BYTES, np.uint8) for _ in range(_SPARE_BYTES // _PIECE_BYTES)]
    del pieces[:-1]
    yield


@cache
def _has_trim_threshold() -> bool:
    """Whether it was set when this process started. Dask also sets it in its client, too late."""
    with suppress(OSError):
        return b"MALLOC_TRIM_THRESHOLD_=" in Path("/proc/self/environ").read_bytes()
    return False


@cache
def _free_a_large_array() -> None:
    """By default, glibc from then on keeps freed memory up to that size."""
    np.empty(_SPARE_BYTES, np.uint8)
