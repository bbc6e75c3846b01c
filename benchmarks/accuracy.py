"""Naming the right person and refusing strangers, beside OpenCV and dlib.

python -m benchmarks.accuracy [--sets orl yale] [--recognisers subface opencv dlib]
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import face_sets
from benchmarks.estimators_data import DATA
from benchmarks.recognisers import Subface, dlib_if_installed, opencv_recognisers
from benchmarks.timing import print_markdown

RANK_ONE_TARGETS = {
    "orl": {1: 96.5, 5: 99.8},
    "yale": {1: 97.5},
    "caltech": {1: 99.5},
    "yaleb": {1: 81, 5: 99.3},
    "umist": {1: 65, 5: 97.1},
    "lfw-test": {1: 75, 5: 96},
}
NAMED_OF_TEN_TARGETS = {"orl": 95, "yale": 95, "caltech": 95, "lfw-test": 78}
SAME_TARGETS = {"orl": 85, "yale": 85, "caltech": 85, "lfw-test": None}
RECOGNISERS = {
    "subface": lambda: [Subface()],
    "opencv": opencv_recognisers,
    "dlib": dlib_if_installed,
}


class Trial:
    """One recogniser on one set. Each photo is described once, for all splits."""

    def __init__(self, recogniser, faces, features=None):
        self.recogniser, self.faces = recogniser, faces
        self.features = features or [recogniser.describe(p, faces.cropped) for p in faces.photos]
        self.found = np.array([each is not None for each in self.features])

    def answers(self, enrolled, probes):
        """Each probe's best person and whether it is named; a face not found has neither."""
        enrolled, found = enrolled[self.found[enrolled]], self.found[probes]
        best, named = np.full(len(probes), -1), np.zeros(len(probes), bool)
        best[found], named[found] = self.recogniser.name(
            [self.features[index] for index in enrolled],
            self.faces.people[enrolled],
            [self.features[index] for index in probes[found]],
        )
        return best, named

    def split(self, count, seed):
        rng = np.random.default_rng(seed)
        enrolled = np.concatenate([rng.permutation(own)[:count] for own in self.faces.by_person()])
        return enrolled, np.setdiff1d(np.arange(len(self.found)), enrolled)

    def rank_one(self, count):
        """The percentage of probes whose first candidate is right, over three splits."""
        splits = [self.split(count, seed) for seed in range(3)]
        right = [self.answers(*split)[0] == self.faces.people[split[1]] for split in splits]
        return 100 * np.mean(right)

    def open_set(self, size, draws=40):
        """Percentages of strangers' photos named and of enrolled people's named rightly."""
        people, rates = self.faces.people, []
        eligible = [own for own in self.faces.by_person() if len(own) > 3]
        for seed in range(draws):
            rng = np.random.default_rng(seed)
            chosen = rng.permutation(len(eligible))[:size]
            enrolled = np.concatenate([rng.permutation(eligible[index])[:3] for index in chosen])
            probes = np.setdiff1d(np.arange(len(people)), enrolled)
            best, named = self.answers(enrolled, probes)
            known = np.isin(people[probes], people[enrolled])
            rates.append([named[~known].mean(), (named & (best == people[probes]))[known].mean()])
        return 100 * np.mean(rates, axis=0)

    def pairs(self):
        """Percentages of different people's pairs, and of one person's, called the same."""
        called = np.zeros((len(self.found),) * 2, bool)
        found = np.flatnonzero(self.found)
        called[np.ix_(found, found)] = self.recogniser.same([self.features[i] for i in found])
        first, second = np.triu_indices(len(called), 1)
        same = self.faces.people[first] == self.faces.people[second]
        return 100 * called[first, second][~same].mean(), 100 * called[first, second][same].mean()


@dataclass
class Line:
    """Percentages by recogniser, and the bounds that subface's must keep."""

    measure: str
    values: dict
    least: float | None = None
    most: float | None = None

    @property
    def met(self):
        ours = self.values.get("subface")
        return ours is None or (self.least or 0) <= ours <= (
            100 if self.most is None else self.most
        )

    def cells(self, titles):
        values = [f"{self.values[t]:.2f}" if t in self.values else "" for t in titles]
        bounds = {">=": self.least, "<=": self.most}
        target = "".join(f"{sign} {bound}" for sign, bound in bounds.items() if bound is not None)
        return [self.measure, *values, target + ("" if self.met else " MISSED")]


def measure(faces, recognisers):
    trials, name = {}, faces.name
    for recogniser in recognisers:
        twin = next((t for t in trials.values() if type(t.recogniser) is type(recogniser)), None)
        trials[recogniser.title] = Trial(recogniser, faces, twin and twin.features)
    yield Line(f"{name}: faces found", {t: 100 * trial.found.mean() for t, trial in trials.items()})
    for count, target in RANK_ONE_TARGETS[name].items():
        values = {title: trial.rank_one(count) for title, trial in trials.items()}
        yield Line(f"{name}: rank-1 with {count}", values, least=target)
    # OpenCV's recognisers have no default threshold: they name every stranger.
    trials = {title: trial for title, trial in trials.items() if hasattr(trial.recogniser, "same")}
    for size in (size for size in (1, 3, 10, 30) if size <= faces.people.max()):
        wrong, right = _by_outcome({title: trial.open_set(size) for title, trial in trials.items()})
        yield Line(f"{name}: strangers named, {size} enrolled", wrong, most=2)
        target = NAMED_OF_TEN_TARGETS.get(name) if size == 10 else None
        yield Line(f"{name}: named rightly, {size} enrolled", right, least=target)
    if name in SAME_TARGETS:
        wrong, right = _by_outcome({title: trial.pairs() for title, trial in trials.items()})
        yield Line(f"{name}: two people called the same", wrong, most=1)
        yield Line(f"{name}: one person called the same", right, least=SAME_TARGETS[name])


def _by_outcome(rates):
    return [{title: both[index] for title, both in rates.items()} for index in range(2)]


def print_lines(title, lines):
    """Print the lines as a table, and say whether all met their targets."""
    lines = list(lines)
    titles = list(dict.fromkeys(title for line in lines for title in line.values))
    print_markdown(title, ["%", *titles, "Target"], [line.cells(titles) for line in lines])
    return all(line.met for line in lines)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sets", nargs="+", choices=face_sets.NAMES, default=face_sets.NAMES)
    parser.add_argument("--recognisers", nargs="+", choices=RECOGNISERS, default=list(RECOGNISERS))
    options = parser.parse_args(arguments)
    recognisers = [each for kind in options.recognisers for each in RECOGNISERS[kind]()]
    sets = (face_sets.load(options.data, name) for name in options.sets)
    met = [print_lines(faces.name, measure(faces, recognisers)) for faces in sets]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
