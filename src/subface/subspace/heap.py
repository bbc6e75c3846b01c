"""Keep glibc from handing each block's temporaries back to the system.

Their pages would be faulted in afresh for the next block, which doubles the time of a pass. Neither
function changes a setting of the process, and both are harmless with any other allocator.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

# More than the temporaries of one block. It is reserved, and takes memory only where it is used.
_SPARE_BYTES = 2**24
# glibc takes anything from 128 kB up straight from the system, unless its heap has a gap for it.
_PIECE_BYTES = 120_000


@cache
def keep_freed_memory() -> None:
    """Free one large array: by default, glibc then keeps freed memory up to that size."""
    np.empty(_SPARE_BYTES, np.uint8)


def with_spare_heap(work: Callable[..., Any], *arguments: Any) -> Any:
    """Call `work` while the heap has a large gap, for a task on a Dask worker.

    Dask starts its workers with `MALLOC_TRIM_THRESHOLD_`, which defeats `keep_freed_memory`. But a
    heap shrinks only from its end, so the last of many small pieces keeps the others' place open.
    """
    pieces = [np.empty(_PIECE_BYTES, np.uint8) for _ in range(_SPARE_BYTES // _PIECE_BYTES)]
    del pieces[:-1]
    return work(*arguments)
