"""How the classical methods treat strangers, and elastic graph matching beside OpenCV's LBPH.

Usage: python benchmarks/baselines.py DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from subface import evaluate
from subface.cli.output import print_table
from subface.evaluation.dataset import DataSet
from subface.evaluation.protocol import TrainingSet, Trial, split
from subface.evaluation.running import plan
from subface.recognizer.baselines import DEFAULT_SIZE
from subface.recognizer.methods import parse_method
from subface.recognizer.recipes import BASELINES

GALLERY_SIZES = (3, 10)
DRAWS = 20


def shares_named(trial: Trial, size: int) -> str:
    """Strangers named / enrolled people named rightly, in %, at 1% false alarms."""
    shares = []
    for seed in range(DRAWS // 4 if trial.method.aligns else DRAWS):
        training, test = split(trial.people, trial.train, seed)
        test = test[trial.extracted.found[test]]
        chosen = np.random.default_rng([size, seed]).permutation(trial.people.max() + 1)[:size]
        known = np.isin(trial.people, chosen)
        enrolled = TrainingSet(trial, training[known[training]])
        matcher = trial.method.fit(enrolled)
        rows, scores = matcher.search(trial.extracted.templates[test], 1)
        named = scores[:, 0] > matcher.threshold(0.01).value
        right = named & (enrolled.people[rows[:, 0]] == trial.people[test])
        shares.append((named[~known[test]].mean(), right[known[test]].mean()))
    return "{:.1f} / {:.0f}".format(*100 * np.mean(shares, axis=0))


def lbph_accuracy(data: DataSet, seed: int) -> float:
    training, test = split(data.people, 1, seed)
    model = cv2.face.LBPHFaceRecognizer_create()
    images = [cv2.resize(sample.pixels, (100, 100)) for sample in data.samples]
    model.train([images[i] for i in training], data.people[training])
    return np.mean([model.predict(images[i])[0] == data.people[i] for i in test])


def main(folder: Path) -> None:
    sets = {name: DataSet(folder / name, None, name == "orl", None) for name in ("orl", "yale")}
    rows = []
    for name in BASELINES:
        method = parse_method(name)
        method = method if method.aligns else replace(method, size=DEFAULT_SIZE)
        trials = [plan(data, [method], [3], None, False)[0] for data in sets.values()]
        rows.append([name, *(shares_named(t, size) for t in trials for size in GALLERY_SIZES)])
    print("Strangers named / enrolled people named rightly, in %, three photos each")
    print_table(["Method", *(f"{s}, {n} people" for s in sets for n in GALLERY_SIZES)], rows)

    ours = evaluate(folder / "orl", "ebgm", 1, splits=3, cropped=True)[0].accuracy
    peer = np.mean([lbph_accuracy(sets["orl"], seed) for seed in range(3)])
    fewer = 1 - (1 - ours) / (1 - peer)
    print(f"\norl, one photo each: ebgm {ours:.1%}, LBPH {peer:.1%}; {fewer:.0%} fewer errors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
