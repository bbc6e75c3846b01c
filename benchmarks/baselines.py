"""How the classical methods treat strangers, and elastic graph matching beside OpenCV's LBPH.

Usage: python benchmarks/baselines.py DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from subface import Recognizer, evaluate
from subface.cli.output import print_table
from subface.evaluation.dataset import DataSet
from subface.evaluation.extraction import DecodedImage, Extracted, Options, extract
from subface.evaluation.fitting import TrainingSet
from subface.evaluation.splits import random_split
from subface.methods.classical.recipes import BASELINES

GALLERY_SIZES = (3, 10)
DRAWS = 20


def shares_named(extracted: Extracted, people: np.ndarray, size: int) -> str:
    """Strangers named / enrolled people named rightly, in %, at 1% false alarms."""
    shares = []
    for seed in range(DRAWS // 4 if extracted.method.aligns else DRAWS):
        split = random_split(people, 3, seed)
        training, test = split.training, split.test
        test = test[extracted.found[test]]
        chosen = np.random.default_rng([size, seed]).permutation(people.max() + 1)[:size]
        known = np.isin(people, chosen)
        enrolled = TrainingSet(extracted, people, training[known[training]])
        matcher = enrolled.fit()
        rows, scores = matcher.search(extracted.templates[test], 1)
        named = scores[:, 0] > matcher.threshold(0.01).value
        right = named & (enrolled.people[rows[:, 0]] == people[test])
        shares.append((named[~known[test]].mean(), right[known[test]].mean()))
    return "{:.1f} / {:.0f}".format(*100 * np.mean(shares, axis=0))


def lbph_accuracy(data: DataSet, seed: int) -> float:
    split = random_split(data.people, 1, seed)
    training, test = split.training, split.test
    model = cv2.face.LBPHFaceRecognizer_create()
    images = [
        cv2.resize(DecodedImage(data, index, Options(cropped=True)).pixels, (100, 100))
        for index in range(len(data.people))
    ]
    model.train([images[i] for i in training], data.people[training])
    return np.mean([model.predict(images[i])[0] == data.people[i] for i in test])


def main(folder: Path) -> None:
    sets = {name: DataSet.load(folder / name) for name in ("orl", "yale")}
    # At the sizes that a gallery uses.
    methods = [Recognizer(n if n == "ebgm" else f"{n}:size=32x40").method for n in BASELINES]
    rows = [[name] for name in BASELINES]
    for name, data in sets.items():
        found = extract(data, methods, np.arange(len(data.people)), Options(cropped=name == "orl"))
        for row, extracted in zip(rows, found.extracted, strict=True):
            row += [shares_named(extracted, data.people, size) for size in GALLERY_SIZES]
    print("Strangers named / enrolled people named rightly, in %, three photos each")
    print_table(["Method", *(f"{s}, {n} people" for s in sets for n in GALLERY_SIZES)], rows)

    ours = evaluate(folder / "orl", "ebgm", 1, splits=3, cropped=True)[0].accuracy
    peer = np.mean([lbph_accuracy(sets["orl"], seed) for seed in range(3)])
    fewer = 1 - (1 - ours) / (1 - peer)
    print(f"\norl, one photo each: ebgm {ours:.1%}, LBPH {peer:.1%}; {fewer:.0%} fewer errors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
