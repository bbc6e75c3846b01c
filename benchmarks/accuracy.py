"""Naming the right person and refusing strangers, beside OpenCV, dlib and plain SFace.

python -m benchmarks.accuracy [--sets orl yale] [--recognisers gabor-k2dpca sface dlib]
"""

import csv
import sys
from dataclasses import replace

import numpy as np

from benchmarks import face_sets
from benchmarks.recognisers import OpenCV
from benchmarks.trials import (
    DEFAULT,
    SFACE,
    Line,
    Trial,
    argument_parser,
    by_outcome,
    chosen_recognisers,
    print_lines,
)

# By set, and then by the photos enrolled of each person.
RANK_ONE_TARGETS = {
    "orl": {1: {DEFAULT: 97.4}, 5: {DEFAULT: 99}},
    "yale": {1: {DEFAULT: 95.4}},
    "caltech": {1: {DEFAULT: 99}},
    "yaleb": {1: {DEFAULT: 81.3, SFACE: 90}, 5: {DEFAULT: 98.7, SFACE: 99}},
    "umist": {1: {SFACE: 95}, 5: {SFACE: 99.5}},
    "lfw-test": {1: {DEFAULT: 77.9, SFACE: 99.3}, 5: {DEFAULT: 95.2, SFACE: 99.7}},
    "cfp-frontal": {},
}
# By set, people enrolled and photos of each.
NAMED_TARGETS = {
    ("orl", 10, 3): 95,
    ("yale", 10, 3): 95,
    ("caltech", 10, 3): 95,
    ("lfw-test", 1, 3): {DEFAULT: 45, SFACE: 98},
    ("lfw-test", 10, 3): {DEFAULT: 80, SFACE: 97.5},
    ("yaleb", 10, 3): {DEFAULT: 70, SFACE: 94},
    ("cfp-frontal", 75, 1): {DEFAULT: 45, SFACE: 92},
    ("cfp-frontal", 150, 3): {DEFAULT: 55, SFACE: 97},
}
MOST_LOST_TO_A_MISTAKE = {DEFAULT: 3, SFACE: 1}
SAME_TARGETS = {"orl": 85, "yale": 85, "caltech": 85, "lfw-test": {DEFAULT: 30, SFACE: 97}}
MOST_NAMED, MOST_CALLED_THE_SAME = 1.5, 1
_SIZES = (1, 3, 10, 30, 75, 150)


def measure(faces, recognisers, cache):
    trials, name = {}, faces.name
    for recogniser in recognisers:
        twin = next((t for t in trials.values() if isinstance(t.recogniser, OpenCV)), None)
        features = twin.features if twin and isinstance(recogniser, OpenCV) else None
        trials[recogniser.title] = Trial(recogniser, faces, features, cache)
    yield Line(f"{name}: faces found", {t: 100 * trial.found.mean() for t, trial in trials.items()})
    for count, target in RANK_ONE_TARGETS[name].items():
        values = {title: trial.rank_one(count) for title, trial in trials.items()}
        yield Line(f"{name}: rank-1 with {count}", values, least=target)
    # OpenCV's recognisers have no default threshold: they name every stranger.
    trials = {t: trial for t, trial in trials.items() if hasattr(trial.recogniser, "margins")}
    for photos in (1, 3):
        for size in (size for size in _SIZES if size <= faces.people.max()):
            draws = 40 if size <= 30 else 10  # a large gallery varies little from draw to draw
            rates = {title: trial.open_set(size, photos, draws) for title, trial in trials.items()}
            wrong, right = by_outcome(rates)
            case, target = f"{size} enrolled from {photos}", NAMED_TARGETS.get((name, size, photos))
            yield Line(f"{name}: strangers named, {case}", wrong, most=MOST_NAMED)
            yield Line(f"{name}: named rightly, {case}", right, least=target or {})
    for size in (size for size in (4, 10, 30) if size <= faces.people.max()):
        lost = {title: trial.lost_to_a_mistake(size) for title, trial in trials.items()}
        yield Line(
            f"{name}: lost to a misfiled face among {size}", lost, most=MOST_LOST_TO_A_MISTAKE
        )
    wrong, right = by_outcome({title: trial.pairs() for title, trial in trials.items()})
    yield Line(f"{name}: two people called the same", wrong, most=MOST_CALLED_THE_SAME)
    yield Line(f"{name}: one person called the same", right, least=SAME_TARGETS.get(name, {}))


def cfp(data, recognisers, cache):
    """The makers' pairs, and everybody's first frontal photo against all the other photos."""
    frontal, profile = (face_sets.load(data, f"cfp-{view}") for view in ("frontal", "profile"))
    people = np.concatenate([frontal.people, profile.people])
    both = face_sets.FaceSet("cfp-test", frontal.photos + profile.photos, people)
    firsts = np.array([own[0] for own in frontal.by_person()])
    rest = np.setdiff1d(np.arange(len(people)), firsts)
    trials = {}
    for one in (each for each in recognisers if hasattr(each, "margins")):
        first, second = (Trial(one, faces, cache=cache).features for faces in (frontal, profile))
        trials[one.title] = Trial(one, both, first + second)
    margins = {title: trial.margins() for title, trial in trials.items()}
    for view, probes, targets in (
        ("frontal", rest[rest < len(frontal.photos)], ({DEFAULT: 72.7, SFACE: 99.1}, 99.3, 96)),
        ("profile", rest[rest >= len(frontal.photos)], ({SFACE: 80}, 93.5, 62)),
    ):
        right = {t: one.answers(firsts, probes)[0] == people[probes] for t, one in trials.items()}
        yield Line(f"{view}: rank-1", {t: 100 * right[t].mean() for t in right}, least=targets[0])
        first, second, same, folds = _read_pairs(data / "cfp-test" / f"pairs-{view}.csv", both)
        scores = {title: table[first, second] for title, table in margins.items()}
        accuracy = {title: _pair_accuracy(own, same, folds) for title, own in scores.items()}
        yield Line(f"{view}: pair accuracy", accuracy, least={SFACE: targets[1]})
        wrong, passed = (
            {t: 100 * (scores[t][of] > 0).mean() for t in scores} for of in (~same, same)
        )
        least = {SFACE: targets[2]} | ({DEFAULT: 45} if view == "frontal" else {})
        yield Line(f"{view}: two people called the same", wrong, most=MOST_CALLED_THE_SAME)
        yield Line(f"{view}: one person called the same", passed, least=least)
    turned = {title: _profiles_named(trial, len(frontal.photos)) for title, trial in trials.items()}
    wrong, right = by_outcome(turned)
    yield Line("profile: strangers named, 10 enrolled from 3 frontal", wrong, most=MOST_NAMED)
    yield Line("profile: named rightly, 10 enrolled from 3 frontal", right)


def _profiles_named(trial, frontal, draws=40):
    """As `Trial.open_set`, enrolling from the first so many photos and probing with the rest."""
    people, rates = trial.faces.people, []
    fronts = Trial(trial.recogniser, replace(trial.faces, people=people[:frontal]), trial.features)
    for seed in range(draws):
        enrolled = fronts.draw(10, 3, np.random.default_rng(seed))
        rates.append(trial.rates(enrolled, np.arange(frontal, len(people))))
    return 100 * np.mean(rates, axis=0)


def _read_pairs(path, faces):
    number = {photo: at for at, photo in enumerate(faces.photos)}
    with path.open(newline="") as file:
        rows = [
            (number[path.parent / first], number[path.parent / second], int(same), int(fold))
            for fold, first, second, same in list(csv.reader(file))[1:]
        ]
    first, second, same, folds = np.transpose(rows)
    return first, second, same == 1, folds


def _pair_accuracy(scores, same, folds):
    """Each fold at the threshold that is best on the others."""
    cuts = np.unique(scores)
    right = (scores > cuts[:, None]) == same
    own = [folds == fold for fold in np.unique(folds)]
    return 100 * np.mean([right[right[:, ~fold].sum(axis=1).argmax(), fold].mean() for fold in own])


def main(arguments=None):
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=face_sets.NAMES, default=face_sets.NAMES)
    options = parser.parse_args(arguments)
    recognisers, met = chosen_recognisers(options), []
    for name in options.sets:
        # OpenCV's recognisers are there for the small sets on which they are customarily shown.
        chosen = [r for r in recognisers if RANK_ONE_TARGETS[name] or hasattr(r, "margins")]
        faces = face_sets.load(options.data, name)
        met.append(print_lines(name, measure(faces, chosen, options.cache)))
    if "cfp-frontal" in options.sets:
        met.append(print_lines("cfp-test", cfp(options.data, recognisers, options.cache)))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
