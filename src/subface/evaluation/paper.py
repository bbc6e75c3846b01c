"""Tables 2 and 3 of Nhat and Lee, "Kernel-based 2DPCA for Face Recognition", measured again."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from subface.errors import InputError
from subface.evaluation.comparison import evaluate
from subface.evaluation.dataset import DataLike, DataSet
from subface.evaluation.results import Result
from subface.parallel import Progress

# The paper's protocol.
TRAIN = (2, 3, 4, 5)
SPLITS = 10
SIDE = 32
# Top accuracy in % for each of TRAIN.
PUBLISHED = {
    "yale": {
        "pca": (76.30, 83.33, 84.76, 87.78),
        "kpca": (76.30, 83.33, 85.15, 88.19),
        "2dpca": (76.30, 83.33, 88.57, 88.89),
        "k2dpca": (76.30, 85.12, 89.00, 89.95),
    },
    "orl": {
        "pca": (72.81, 76.43, 85.83, 89.50),
        "kpca": (72.81, 77.56, 86.12, 89.52),
        "2dpca": (72.19, 76.43, 86.25, 89.00),
        "k2dpca": (74.18, 78.71, 88.83, 91.13),
    },
}


@dataclass(frozen=True)
class Cell:
    """One measured accuracy beside the published one, both from 0 to 1.

    Attributes
    ----------
    data : {"orl", "yale"}
    method : str
    train : int
        Training images per person.
    accuracy, std : float
        The mean over the splits, and the standard deviation.
    dimension : int or None
        The number of components that did best on the test images, which makes `accuracy`
        optimistic. None for the default recogniser, which chooses nothing.
    published : float or None
        The paper's figure. None for the default recogniser.
    """

    data: str
    method: str
    train: int
    accuracy: float
    std: float
    dimension: int | None
    published: float | None


def reproduce(
    *,
    orl: DataLike | None = None,
    yale: DataLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Cell]:
    """Run the paper's protocol: 32x32 pixels, ten random splits and the best dimension.

    Parameters
    ----------
    orl, yale : path or (images, labels), optional
        The faces, in any form that `evaluate` takes. Give either or both.
    jobs : int, optional
        Cores to use. By default all, up to 8.
    progress : callable, optional
        Is told (done, total) for each part of the work.

    Returns
    -------
    list of Cell
        The paper's four methods and the default recogniser, at each training size.
    """
    given = {name: data for name, data in (("yale", yale), ("orl", orl)) if data is not None}
    if not given:
        raise InputError("Give the faces to measure on, with `orl`, `yale` or both.")
    run = partial(evaluate, splits=SPLITS, size=(SIDE, SIDE), cropped=True, open_set=False)
    run, cells = partial(run, best_dimension=True, jobs=jobs, progress=progress), []
    for name, source in given.items():
        default, people = run(source, train=TRAIN), DataSet.load(source, (SIDE, SIDE)).people
        if default[0].unreadable:
            raise InputError(default[0].unreadable[0])
        for train in TRAIN:
            images = int(np.minimum(np.bincount(people), train).sum())
            counts = {m: SIDE if "2d" in m else images - 1 for m in PUBLISHED[name]}
            methods = {method: f"{method}:n_components={n}" for method, n in counts.items()}
            cells += [_cell(name, result) for result in run(source, methods, train)]
        cells += [_cell(name, result) for result in default]
    return cells


def _cell(name: str, result: Result) -> Cell:
    assert result.train is not None
    method, train, best = result.label, result.train, result.best_dimension
    if best is None:
        return Cell(name, method, train, result.accuracy, result.std, None, None)
    published = round(PUBLISHED[name][method][TRAIN.index(train)] / 100, 4)
    return Cell(name, method, train, best.accuracy, best.std, best.dimension, published)
