"""The share of strangers named, for each kind of face and each size of gallery.

python -m benchmarks.strangers [--recognisers gabor-k2dpca sface]

A gallery holds one face of the kind among white adults of `utk-test`, and the rest of the kind are
its strangers. Only faces that were found count, since a missed one would flatter the threshold.
"""

import sys

import numpy as np
from PIL import Image

from benchmarks import face_sets
from benchmarks.damage import TRAINED, UNTRAINED
from benchmarks.trials import Line, Trial, argument_parser, chosen_recognisers, print_lines

MOST_CALLED_THE_SAME, MOST_NAMED = 1.5, 2
SIZES = (1, 10, 100)
DAMAGE = TRAINED | UNTRAINED
_ADULTS = ("utk-test/white-men", "utk-test/white-women")
_ONE_ROOM = ("caltech", "orl", "yale")
# Four photos of each of LFW's 62 people.
_LFW_STEP = 5


def kinds(data):
    groups = sorted(
        f"utk-test/{path.name}" for path in (data / "utk-test").iterdir() if path.is_dir()
    )
    return [*groups, "cfp-profile", *DAMAGE]


def load_kind(data, kind, step=_LFW_STEP):
    if kind not in DAMAGE:
        return face_sets.load(data, kind)
    faces = face_sets.load(data, "lfw-test").every(step)
    photos = [DAMAGE[kind](Image.open(photo).convert("L")) for photo in faces.photos]
    return face_sets.FaceSet(kind, photos, faces.people)


def white_adults(recogniser, data, cache=None, step=1):
    men, women = (face_sets.load(data, name).every(step) for name in _ADULTS)
    return Trial(recogniser, men, cache=cache).joined(Trial(recogniser, women, cache=cache))


def named_beside(kind, adults, size, draws=40):
    """The percentage of a kind's strangers named by a gallery of one of them and other adults."""
    both, count = kind.joined(adults), len(kind.found)
    own, others = np.flatnonzero(kind.found), count + np.flatnonzero(adults.found)
    if len(np.unique(kind.faces.people[own])) < 2:
        return 0.0
    photos, rates = np.array([str(photo) for photo in both.faces.photos]), []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        one = rng.choice(own)
        beside = rng.permutation(others[photos[others] != photos[one]])[: size - 1]
        strangers = own[both.faces.people[own] != both.faces.people[one]]
        strangers = strangers[~np.isin(photos[strangers], photos[beside])]
        rates.append(both.answers(np.append(beside, one), strangers)[1].mean())
    return 100 * np.mean(rates)


def measure(data, names, recognisers, cache):
    adults = {one.title: white_adults(one, data, cache) for one in recognisers}
    for name in names:
        faces = load_kind(data, name)
        trials = {one.title: Trial(one, faces, cache=cache) for one in recognisers}
        yield Line(f"{name}: faces found", {t: 100 * trials[t].found.mean() for t in trials})
        pairs = {title: trial.pairs()[0] for title, trial in trials.items()}
        yield Line(f"{name}: compare", pairs, most=MOST_CALLED_THE_SAME)
        for size in SIZES:
            draws = 40 if size <= 10 else 10
            named = {t: named_beside(trials[t], adults[t], size, draws) for t in trials}
            yield Line(f"{name}: gallery of {size}", named, most=MOST_NAMED)


def main(arguments=None):
    parser = argument_parser(__doc__)
    parser.add_argument("--kinds", nargs="+")
    options = parser.parse_args(arguments)
    recognisers = [each for each in chosen_recognisers(options) if hasattr(each, "margins")]
    names = options.kinds or [*kinds(options.data), *_ONE_ROOM]
    return print_lines("Strangers named", measure(options.data, names, recognisers, options.cache))


if __name__ == "__main__":
    sys.exit(not main())
