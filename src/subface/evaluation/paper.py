"""Tables 2 and 3 of Nhat and Lee, "Kernel-based 2DPCA for Face Recognition", measured again."""

from dataclasses import dataclass

import numpy as np

from subface.errors import InputError
from subface.evaluation.dataset import DataLike, DataSet
from subface.evaluation.results import summarise
from subface.evaluation.running import plan, run
from subface.parallel import Progress
from subface.recognizer.methods import DEFAULT_METHOD, parse_method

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

    For the paper's methods `dimension` is the best on the test images, so `accuracy` is
    optimistic. The default recogniser has neither a dimension to choose nor a published figure.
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
    """The paper's protocol on either set or both: 32x32 pixels, ten splits, the best dimension."""
    given = {name: data for name, data in (("yale", yale), ("orl", orl)) if data is not None}
    if not given:
        raise InputError("Give the faces to measure on, with --orl, --yale or both.")
    planned = []
    for name, source in given.items():
        data = DataSet(source, (SIDE, SIDE), cropped=True, jobs=jobs)
        if unreadable := next((sample.error for sample in data.samples if sample.error), None):
            raise InputError(unreadable)
        for train in TRAIN:
            images = int(np.minimum(np.bincount(data.people), train).sum())
            counts = {"pca": images - 1, "kpca": images - 1, "2dpca": SIDE, "k2dpca": SIDE}
            methods = [parse_method(f"{m}:n_components={count}") for m, count in counts.items()]
            planned += [(name, data, t) for t in plan(data, methods, [train], None, True)]
        default = plan(data, [parse_method(DEFAULT_METHOD)], TRAIN, None, False)
        planned += [(name, data, trial) for trial in default]
    outcomes = run([trial for _, _, trial in planned], SPLITS, jobs, progress)
    cells = []
    for (name, data, trial), splits in zip(planned, outcomes, strict=True):
        result = summarise(data, trial, splits, best_dimension=True)
        method, best = result.method.partition(":")[0], result.best_dimension
        if best is None:
            cells.append(Cell(name, method, result.train, result.accuracy, result.std, None, None))
        else:
            published = round(PUBLISHED[name][method][TRAIN.index(result.train)] / 100, 4)
            cells.append(
                Cell(name, method, result.train, best.accuracy, best.std, best.dimension, published)
            )
    return cells
