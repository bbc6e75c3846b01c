"""The faces that `Enrolled.sample` takes, for a gallery and an evaluation alike."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from subface.faces.method import Rows, Templates

# A fit learns how one person's photos differ, which needs this many faces of each. A sample that
# must be smaller leaves people out instead.
_LEAST_EACH = 8


def take_sample(
    counts: NDArray[np.int64], limit: int | None, first_faces: Callable[[int, int], Templates]
) -> tuple[Templates, Rows]:
    """`Enrolled.sample` of people with `counts` faces.

    `first_faces(row, n)` gives the first n templates of the person in that row.
    """
    if limit is not None and counts.sum() > limit:
        wanted = np.minimum(counts[:limit], max(_LEAST_EACH, limit // len(counts)))
        taken = np.diff(np.minimum(np.cumsum(wanted), limit), prepend=0)
        counts = taken[taken > 0]
    blocks = [first_faces(row, count) for row, count in enumerate(counts.tolist())]
    return np.concatenate(blocks), np.repeat(np.arange(len(counts)), counts)
