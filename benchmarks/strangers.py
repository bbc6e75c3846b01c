"""The share of strangers named, for each kind of face and each size of gallery.

python -m benchmarks.strangers [--recognisers gabor-k2dpca sface]

A gallery holds one face of the kind among white adults of `utk-test`, and the rest of the kind are
its strangers. Only faces that were found count, since a missed one would flatter the threshold.
Relatives are tried against one member of their family, among people of `lfw-test`.
"""

import sys
from itertools import product

import numpy as np
from PIL import Image

from benchmarks import face_sets
from benchmarks.damage import TRAINED, UNTRAINED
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

MOST_CALLED_THE_SAME, MOST_NAMED = 1.5, 2
MOST_RELATIVES_NAMED = {DEFAULT: 4, SFACE: 2}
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


def named_beside(kind, adults, size, draws=40, enrolled=1):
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
        more = own[(both.faces.people[own] == both.faces.people[one]) & (own != one)][
            : enrolled - 1
        ]
        rates.append(both.answers(np.r_[beside, one, more], strangers)[1].mean())
    return 100 * np.mean(rates)


def families(relatives):
    return np.array([photo.parts[-3] for photo in relatives.faces.photos])


def relatives_named(relatives, unrelated, size, draws=10):
    """The percentage of relatives' photos named, as each member with two photos takes a turn.

    The gallery holds up to three photos of that member, and three of each unrelated person.
    """
    members = {photo.parent.name for photo in relatives.faces.photos}
    others = [
        len(relatives.found) + own
        for own in unrelated.faces.by_person()
        if unrelated.faces.photos[own[0]].parent.name not in members
    ]
    both, family, named = relatives.joined(unrelated), families(relatives), []
    for own in (own for own in relatives.faces.by_person() if len(own) > 1):
        probes = np.setdiff1d(np.flatnonzero((family == family[own[0]]) & relatives.found), own)
        for seed in range(draws):
            rng = np.random.default_rng([own[0], seed])
            people = [own, *(others[at] for at in rng.permutation(len(others))[: size - 1])]
            enrolled = np.concatenate([rng.permutation(photos)[:3] for photos in people])
            named.append(both.answers(enrolled, probes)[1])
    return 100 * np.concatenate(named).mean()


def relatives_called_the_same(relatives):
    family, people, found = families(relatives), relatives.faces.people, relatives.found
    related = (family[:, None] == family) & (people[:, None] != people) & np.outer(found, found)
    return 100 * (relatives.margins()[related] > 0).mean()


def family_named(relatives, draws=10):
    """Percentages of photos named wrongly and rightly, with one whole family enrolled."""
    family, people, outcomes = families(relatives), relatives.faces.people, []
    for name, seed in product(np.unique(family), range(draws)):
        rng = np.random.default_rng(seed)
        members = [own for own in relatives.faces.by_person() if family[own[0]] == name]
        enrolled = np.concatenate([rng.permutation(own)[:3] for own in members])
        probes = np.setdiff1d(np.concatenate(members), enrolled)
        best, named = relatives.answers(enrolled, probes)
        outcomes.append([named & (best != people[probes]), named & (best == people[probes])])
    return 100 * np.hstack(outcomes).mean(axis=1)


def measure_relatives(data, recognisers, cache):
    sets = [face_sets.load(data, name) for name in ("relatives", "lfw-test")]
    trials = {one.title: [Trial(one, faces, cache=cache) for faces in sets] for one in recognisers}
    yield Line("relatives: compare", {t: relatives_called_the_same(trials[t][0]) for t in trials})
    for size in (1, 10):
        named = {title: relatives_named(*both, size) for title, both in trials.items()}
        yield Line(f"relatives: gallery of {size}", named, most=MOST_RELATIVES_NAMED)
    wrong, right = by_outcome({title: family_named(both[0]) for title, both in trials.items()})
    yield Line("relatives, all enrolled: named wrongly", wrong)
    yield Line("relatives, all enrolled: named rightly", right)


def measure(data, names, recognisers, cache, enrolled):
    adults = {one.title: white_adults(one, data, cache) for one in recognisers}
    for name in names:
        if name == "relatives":
            yield from measure_relatives(data, recognisers, cache)
            continue
        faces = load_kind(data, name)
        trials = {one.title: Trial(one, faces, cache=cache) for one in recognisers}
        yield Line(f"{name}: faces found", {t: 100 * trials[t].found.mean() for t in trials})
        pairs = {title: trial.pairs()[0] for title, trial in trials.items()}
        yield Line(f"{name}: compare", pairs, most=MOST_CALLED_THE_SAME)
        for size in SIZES:
            draws = 40 if size <= 10 else 10
            named = {t: named_beside(trials[t], adults[t], size, draws, enrolled) for t in trials}
            yield Line(f"{name}: gallery of {size}", named, most=MOST_NAMED)


def main(arguments=None):
    parser = argument_parser(__doc__)
    parser.add_argument("--kinds", nargs="+")
    parser.add_argument("--photos", type=int, default=1, help="Of the one person of a kind.")
    options = parser.parse_args(arguments)
    recognisers = [each for each in chosen_recognisers(options) if hasattr(each, "margins")]
    names = options.kinds or ["relatives", *kinds(options.data), *_ONE_ROOM]
    lines = measure(options.data, names, recognisers, options.cache, options.photos)
    return print_lines("Strangers named", lines)


if __name__ == "__main__":
    sys.exit(not main())
