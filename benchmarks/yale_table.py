"""Which degree, crop or split would give Nhat and Lee's figures on Yale?

Usage: python benchmarks/yale_table.py DATA
"""

import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from subface import PCA, KernelTwoDPCA, Recognizer
from subface.cli.output import print_table
from subface.evaluation.dataset import DataSet
from subface.evaluation.extraction import DecodedImage, Options
from subface.evaluation.metrics import nearest_by_dimension
from subface.evaluation.paper import PUBLISHED, SIDE, SPLITS, TRAIN
from subface.evaluation.splits import random_split

PHOTOS_EACH = 11
PEOPLE = np.repeat(np.arange(15), PHOTOS_EACH)


def curves(model, images: np.ndarray, trainings: Iterable[np.ndarray]) -> np.ndarray:
    """Accuracy in % for each split and dimension; without a `model`, for PCA of full rank."""
    found = []
    for training in trainings:
        test = np.setdiff1d(np.arange(len(PEOPLE)), training)
        fitted = (model or PCA(len(training) - 1)).fit(images[training])
        features = fitted.transform(images).reshape(len(images), -1, fitted.n_components_)
        nearest = nearest_by_dimension(features[test], features[training], "euclidean")
        found.append([np.mean(PEOPLE[training][row] == PEOPLE[test]) for row in nearest])
    return 100 * np.array(found)


def random_splits(train: int, count: int = SPLITS) -> list[np.ndarray]:
    return [random_split(PEOPLE, train, seed).training for seed in range(count)]


def same_photos(train: int) -> list[np.ndarray]:
    """Every split that takes the same lights and expressions from everyone; the first k first."""
    choices = itertools.combinations(range(PHOTOS_EACH), train)
    return [np.flatnonzero(np.isin(np.arange(len(PEOPLE)) % PHOTOS_EACH, c)) for c in choices]


def main(folder: Path) -> None:
    def pixels(name: str) -> np.ndarray:
        data, options = DataSet.load(folder / name), Options((SIDE, SIDE), cropped=True)
        return np.array([DecodedImage(data, i, options).pixels for i in range(len(data.people))])

    def row(label: str, measure: Callable[[int], float]) -> None:
        rows.append([label, *(f"{measure(train):.1f}" for train in TRAIN)])

    def protocol(label: str, images: np.ndarray, **kernel) -> None:
        model = KernelTwoDPCA(SIDE, **kernel)
        row(label, lambda k: curves(model, images, random_splits(k)).mean(axis=0).max())

    standard, whole = pixels("mat/Yale_32x32.mat"), pixels("yale")
    photos, recognizer = DataSet.load(folder / "yale").sources, Recognizer()
    faces = [recognizer.detect(photo, face="central")[0] for photo in photos]
    heads = [cv2.resize(face.grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for face in faces]
    rows = [
        [f"published, {name}", *map(str, PUBLISHED["yale"][name])] for name in ("k2dpca", "pca")
    ]
    for degree in (1, 2, 3, 4):
        protocol(f"standard file, degree {degree}", standard, degree=degree)
    protocol("standard file, RBF", standard, kernel="rbf")
    protocol("standard file, columns for rows", standard.transpose(0, 2, 1))
    protocol(
        "standard file, unit length",
        standard / np.linalg.norm(standard, axis=(1, 2))[:, None, None],
    )
    protocol("detected heads", np.array(heads))
    for degree in (1, 2, 3):
        protocol(f"whole frames, degree {degree}", whole, degree=degree)
    for name, images in (("standard file", standard), ("whole frames", whole)):
        for label, splits in (
            ("best of 200 random splits", lambda k: random_splits(k, 200)),
            ("first k photos", lambda k: same_photos(k)[:1]),
            ("best same k photos of everyone", same_photos),
        ):
            row(f"PCA, {name}, {label}", lambda k, i=images, s=splits: curves(None, i, s(k)).max())
    print_table(["Yale, accuracy in %", *(f"k = {train}" for train in TRAIN)], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
