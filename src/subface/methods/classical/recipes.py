"""The classical methods by name, and their settings, without the code that runs them."""

import re
from dataclasses import dataclass
from typing import Literal

from subface.errors import InputError

# Eight megabytes an image as float64, and ten times the side that the literature uses.
MAX_SIDE = 1024

# "columns" is that of Yang et al. (2004): the sum of the distances between the matrices' columns.
Distance = Literal["euclidean", "cosine", "columns"]
Setting = int | float | str


@dataclass(frozen=True)
class Recipe:
    """A classical method: a class of `subface.estimators`, then the nearest neighbour.

    A `two_dimensional` estimator needs the rows and columns of an image, not only its pixels.
    The first d components of an `ordered` one are its best d.
    """

    estimator: str
    title: str
    distance: Distance = "euclidean"
    two_dimensional: bool = False
    ordered: bool = True


BASELINES = {
    "pca": Recipe("PCA", "principal component analysis (eigenfaces)"),
    "kpca": Recipe("KernelPCA", "kernel principal component analysis"),
    "2dpca": Recipe(
        "TwoDPCA", "two-dimensional PCA, on the rows of each image", two_dimensional=True
    ),
    "k2dpca": Recipe("KernelTwoDPCA", "kernel two-dimensional PCA", two_dimensional=True),
    "2d2dpca": Recipe(
        "TwoDirectionalPCA",
        "two-directional two-dimensional PCA, on the rows and the columns",
        two_dimensional=True,
        ordered=False,
    ),
    "lda": Recipe("LDA", "linear discriminant analysis (Fisherfaces)"),
    "klda": Recipe("KernelLDA", "kernel discriminant analysis"),
    "2dlda": Recipe(
        "TwoDLDA", "two-dimensional LDA, on the rows of each image", two_dimensional=True
    ),
    "k2dlda": Recipe("KernelTwoDLDA", "kernel two-dimensional LDA", two_dimensional=True),
    "ica": Recipe("ICA", "independent component analysis", "cosine", ordered=False),
    "ebgm": Recipe(
        "ElasticGraph",
        "elastic bunch graph matching",
        "cosine",
        two_dimensional=True,
        ordered=False,
    ),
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
