"""One recogniser on one set of faces, the measures taken of it, and how they are printed."""

import argparse
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks import recognisers
from benchmarks.estimators_data import DATA
from benchmarks.face_sets import FaceSet
from benchmarks.timing import print_markdown

DEFAULT, SFACE = "gabor-k2dpca", "sface"
RECOGNISERS = {
    DEFAULT: lambda: [recognisers.Subface(DEFAULT)],
    SFACE: lambda: [recognisers.Subface(SFACE)],
    "plain-sface": lambda: [recognisers.PlainSFace()],
    "dlib": recognisers.dlib_if_installed,
    "opencv": recognisers.opencv_recognisers,
}


class Trial:
    """Each photo is described once, for all splits; with a `cache` folder, once for all runs."""

    def __init__(self, recogniser, faces, features=None, cache=None):
        self.recogniser, self.faces = recogniser, faces
        self.features = features or _features(recogniser, faces, cache)
        self.found = np.array([each is not None for each in self.features])

    def joined(self, other):
        """This set followed by another, of other people."""
        people = np.concatenate([self.faces.people, other.faces.people + len(self.found)])
        faces = FaceSet(self.faces.name, [*self.faces.photos, *other.faces.photos], people)
        return Trial(self.recogniser, faces, self.features + other.features)

    def answers(self, enrolled, probes):
        """Each probe's best person and whether it is named; a face not found has neither."""
        enrolled, found = enrolled[self.found[enrolled]], self.found[probes]
        best, named = np.full(len(probes), -1), np.zeros(len(probes), bool)
        if len(enrolled) and found.any():
            people = self.faces.people[enrolled]
            answers = self.recogniser.name(self._of(enrolled), people, self._of(probes[found]))
            best[found], named[found] = answers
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

    def open_set(self, size, photos=3, draws=40):
        """Percentages of strangers' photos named and of enrolled people's named rightly."""
        drawn = [self.draw(size, photos, np.random.default_rng(seed)) for seed in range(draws)]
        rates = [self.rates(one, np.setdiff1d(np.arange(len(self.found)), one)) for one in drawn]
        return 100 * np.mean(rates, axis=0)

    def rates(self, enrolled, probes):
        """The two shares of `open_set`, for one gallery."""
        people, (best, named) = self.faces.people, self.answers(enrolled, probes)
        known = np.isin(people[probes], people[enrolled])
        return named[~known].mean(), (named & (best == people[probes]))[known].mean()

    def draw(self, size, photos, rng):
        """So many photos each of so many people who have more."""
        eligible = [own for own in self.faces.by_person() if len(own) > photos]
        chosen = rng.permutation(len(eligible))[:size]
        return np.concatenate([rng.permutation(eligible[at])[:photos] for at in chosen])

    def lost_to_a_mistake(self, size, photos=3, draws=40):
        """The points of people named rightly that one more photo, under a wrong name, costs."""
        people, losses = self.faces.people, []
        for seed in range(draws):
            enrolled = self.draw(size, photos, rng := np.random.default_rng(seed))
            others = np.setdiff1d(np.flatnonzero(np.isin(people, people[enrolled])), enrolled)
            mistake = rng.choice(others[self.found[others]])
            labels, probes = people.copy(), others[others != mistake]
            labels[mistake] = rng.choice(np.setdiff1d(people[enrolled], people[mistake]))
            spoiled = Trial(self.recogniser, replace(self.faces, people=labels), self.features)
            both = (
                self.answers(enrolled, probes),
                spoiled.answers(np.append(enrolled, mistake), probes),
            )
            before, after = ((named & (best == people[probes])).mean() for best, named in both)
            losses.append(before - after)
        return 100 * np.mean(losses)

    def margins(self):
        """For every two photos, the score less the threshold; a face not found never passes."""
        margins, found = np.full((len(self.found),) * 2, -np.inf), np.flatnonzero(self.found)
        if len(found):
            margins[np.ix_(found, found)] = self.recogniser.margins(*[self._of(found)] * 2)
        return margins

    def pairs(self):
        """Percentages called the same: of two people's faces found, and of one person's photos."""
        first, second = np.triu_indices(len(self.found), 1)
        called, found = self.margins()[first, second] > 0, self.found[first] & self.found[second]
        same = self.faces.people[first] == self.faces.people[second]
        return tuple(100 * called[of].sum() / max(of.sum(), 1) for of in (~same & found, same))

    def _of(self, indices):
        return [self.features[index] for index in indices]


def _features(recogniser, faces, cache):
    def describe():
        return [recogniser.describe(photo, faces.cropped) for photo in faces.photos]

    if cache is None or not hasattr(recogniser, "version"):
        return describe()
    name = f"{recogniser.title} {recogniser.version} {faces.name} {len(faces.photos)}.npz"
    path = cache / name.replace("/", "-")
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        found = {at: each for at, each in enumerate(describe()) if each is not None}
        np.savez(path, at=list(found), features=list(found.values()))
    with np.load(path) as stored:
        found = dict(zip(stored["at"].tolist(), stored["features"], strict=True))
    return [found.get(at) for at in range(len(faces.photos))]


@dataclass
class Line:
    """Percentages by recogniser, and the bounds that subface's methods must keep.

    A bound is one number for both methods, or a number for each by name.
    """

    measure: str
    values: dict
    least: float | dict = field(default_factory=dict)
    most: float | dict = field(default_factory=dict)

    def _bounds(self):
        for sign, bound in ((">=", self.least), ("<=", self.most)):
            each = bound if isinstance(bound, dict) else dict.fromkeys((DEFAULT, SFACE), bound)
            yield from ((title, sign, each[title]) for title in each if title in self.values)

    def _holds(self, title, sign, bound):
        return self.values[title] >= bound if sign == ">=" else self.values[title] <= bound

    @property
    def met(self):
        return all(self._holds(*bound) for bound in self._bounds())

    def cells(self, titles):
        values = [f"{self.values[t]:.2f}" if t in self.values else "" for t in titles]
        targets = (f"{b[1]} {b[2]}{'' if self._holds(*b) else ' MISSED'}" for b in self._bounds())
        return [self.measure, *values, ", ".join(targets)]


def by_outcome(rates):
    """From a pair of figures for each recogniser, the first figures and the second."""
    return [{title: both[index] for title, both in rates.items()} for index in range(2)]


def print_lines(title, lines):
    """Print the lines as a table, and say whether all met their targets."""
    lines = list(lines)
    titles = list(dict.fromkeys(title for line in lines for title in line.values))
    print_markdown(title, ["%", *titles, "Targets"], [line.cells(titles) for line in lines])
    return all(line.met for line in lines)


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, help="A folder in which to keep the faces' vectors.")
    parser.add_argument("--recognisers", nargs="+", choices=RECOGNISERS, default=list(RECOGNISERS))
    return parser


def chosen_recognisers(options):
    if (options.data / "networks").is_dir():
        os.environ.setdefault("SUBFACE_NETWORKS", str(options.data / "networks"))
    return [each for kind in options.recognisers for each in RECOGNISERS[kind]()]
