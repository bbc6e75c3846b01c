"""The classical methods by name, and their settings, without the code that runs them."""

import re
from dataclasses import dataclass
from typing import Literal

from subface.errors import InputError

MAX_SIDE = 1024

Distance = Literal["euclidean", "cosine"]
Setting = int | float | str


@dataclass(frozen=True)
class Recipe:
    """A classical method: a class of `subface.estimators`, then the nearest neighbour."""

    estimator: str
    distance: Distance = "euclidean"


BASELINES = {
    "pca": Recipe("PCA"),
    "kpca": Recipe("KernelPCA"),
    "2dpca": Recipe("TwoDPCA"),
    "k2dpca": Recipe("KernelTwoDPCA"),
    "lda": Recipe("LDA"),
    "klda": Recipe("KernelLDA"),
    "2dlda": Recipe("TwoDLDA"),
    "k2dlda": Recipe("KernelTwoDLDA"),
    "ica": Recipe("ICA", "cosine"),
    "ebgm": Recipe("ElasticGraph", "cosine"),
}


def parse_size(text: str) -> tuple[int, int]:
    """(width, height) from text such as "92x112"."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not found or not all(1 <= int(side) <= MAX_SIDE for side in found.groups()):
        raise InputError(
            f"{text!r} is not a size. Write width x height in pixels, each from 1 to {MAX_SIDE}, "
            "as in 92x112."
        )
    return int(found[1]), int(found[2])
