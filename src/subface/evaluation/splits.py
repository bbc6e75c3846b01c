"""A protocol: the splits on which every method is measured, and so one column of the tables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np

from subface.errors import InputError, NotEnoughDataError
from subface.evaluation.dataset import DataSet
from subface.evaluation.pair_lists import PairList
from subface.evaluation.spoiling import Spoil
from subface.faces.method import Rows

# Far more than any paper uses; it stops a splitter that would list every possible split.
MAX_SPLITS = 10_000


@dataclass(frozen=True)
class Split:
    """The images, or for a pair list the pairs, to train on and to test. Splits count from 0."""

    number: int
    training: Rows
    test: Rows


@dataclass(frozen=True)
class Protocol:
    """`count` splits of the `images` that it uses, each made when `split` is asked for it.

    `pooled` splits are too small for an ROC curve each, so their scores give one together.
    `among` names the data set, if there are several.
    """

    name: str
    description: str
    images: Rows
    count: int
    split: Callable[[int], Split]
    train: int | None = None
    pooled: bool = False
    pairs: PairList | None = None
    spoil: Spoil | None = None
    among: str | None = None

    @property
    def column(self) -> str:
        """Its heading, which no other protocol of the comparison has."""
        return ", ".join(str(part) for part in (self.among, self.name, self.spoil) if part)


def random_split(people: Rows, train: int, seed: int) -> Split:
    """Each person's images in turn are permuted, and the first `train` taken for training."""
    rng = np.random.default_rng(seed)
    grouped = np.split(np.argsort(people, kind="stable"), np.cumsum(np.bincount(people))[:-1])
    orders = [rng.permutation(images) for images in grouped]
    training = np.concatenate([order[:train] for order in orders])
    return Split(seed, training, np.concatenate([order[train:] for order in orders]))


def at_random(data: DataSet, train: int, count: int) -> Protocol:
    """Splits with the seeds 0, 1, 2 and so on."""
    most = np.bincount(data.people).max()
    if train >= most:
        raise NotEnoughDataError(
            f"Training on {train} per person leaves nothing to test: nobody in {data.title} "
            f"has more than {most}. Lower `train` or add images."
        )
    description = (
        f"{_counted(count, 'seeded random split')}, with {_counted(train, 'image')} of each person "
        "for training and the others for testing."
    )
    split = partial(random_split, data.people, train)
    return Protocol(
        f"{train} per person", description, np.arange(len(data.people)), count, split, train
    )


def fixed(data: DataSet, name: str, training: Rows, test: Rows) -> Protocol:
    """One split, in which everyone who is tested was trained on."""
    if not len(test):
        raise NotEnoughDataError(f"The test set {name} has no image outside the training set.")
    if len(np.unique(data.people[training])) < 2:
        raise NotEnoughDataError("The training set holds fewer than two people. Add more.")
    if len(absent := np.setdiff1d(data.people[test], data.people[training])):
        more = f" and {len(absent) - 1} more have" if len(absent) > 1 else " has"
        raise InputError(
            f"{data.names[absent[0]]}{more} test images in {name} but no training image. "
            "Check that the names agree, or leave those images out."
        )
    description = (
        f"A fixed split, with {_counted(len(training), 'image')} for training and "
        f"{len(test):,} for testing."
    )
    splits = [Split(0, training, test)]
    return Protocol(name, description, _used(splits), 1, splits.__getitem__)


def from_splitter(data: DataSet, splitter: Any, groups: Any) -> Protocol:
    """The splits of a scikit-learn splitter, or of an iterable of (training, test) indices."""
    is_splitter = hasattr(splitter, "split") and not isinstance(splitter, str | type)
    if not is_splitter and (isinstance(splitter, str) or not isinstance(splitter, Iterable)):
        raise InputError(
            "`splits` is a number, a scikit-learn splitter such as StratifiedKFold(5), or a list "
            f"of (training, test) indices, not {splitter!r}."
        )
    name = type(splitter).__name__ if is_splitter else "given splits"
    everything = np.arange(len(data.people))
    try:
        made = splitter.split(everything[:, None], data.people, groups) if is_splitter else splitter
        listed = [(everything[a], everything[b]) for a, b in islice(made, MAX_SPLITS + 1)]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"Cannot split {len(everything)} images by {name}: {error}") from error
    check_split_count(len(listed))
    splits = [Split(number, *pair) for number, pair in enumerate(listed)]
    absent = _check_given(data, splits)
    made_by = " ".join(repr(splitter).split()) if is_splitter else "the caller"
    description = f"{_counted(len(splits), 'split')} by {made_by}."
    if absent:
        description += (
            f" Of the test images, {absent:.1%} show someone with no training image in that "
            "split, and count as wrong."
        )
    pooled = min(len(split.test) for split in splits) < len(data.names)
    return Protocol(
        name, description, _used(splits), len(splits), splits.__getitem__, pooled=pooled
    )


def from_pairs(data: DataSet, name: str, pairs: PairList) -> Protocol:
    """Each fold is tested in turn."""
    inside = [pairs.folds == fold for fold in range(len(pairs.fold_names))]
    splits = [Split(n, np.flatnonzero(~own), np.flatnonzero(own)) for n, own in enumerate(inside)]
    description = (
        f"{len(pairs.same):,} pairs in {len(splits)} folds. Each fold is judged at the threshold "
        "that does best on other folds."
    )
    images, split = np.arange(len(data.people)), splits.__getitem__
    return Protocol(name, description, images, len(splits), split, pooled=True, pairs=pairs)


def with_substitutes(protocol: Protocol, training: Rows, test: Rows) -> Protocol:
    """The same splits, in which image i is `training[i]` if trained on and `test[i]` if tested."""
    if protocol.pairs is not None:
        pairs = replace(protocol.pairs, images=test[protocol.pairs.images])
        return replace(protocol, images=test[protocol.images], pairs=pairs)
    split = partial(_substituted, protocol.split, training, test)
    return replace(protocol, images=_used(map(split, range(protocol.count))), split=split)


def _substituted(split: Callable[[int], Split], training: Rows, test: Rows, number: int) -> Split:
    made = split(number)
    return Split(number, training[made.training], test[made.test])


def _used(splits: Iterable[Split]) -> Rows:
    return reduce(np.union1d, (np.concatenate([s.training, s.test]) for s in splits), np.arange(0))


def check_split_count(count: int) -> None:
    """Refuse none, or too many."""
    if not isinstance(count, Integral) or not 0 < count <= MAX_SPLITS:
        raise InputError(f"`splits` must give from 1 split to the limit of {MAX_SPLITS:,}.")


def _check_given(data: DataSet, splits: list[Split]) -> float:
    """Refuse splits that cannot measure recognition. Returns the share of strangers tested."""
    absent = []
    for split in splits:
        if any(part.ndim != 1 or not len(part) for part in (split.training, split.test)):
            raise InputError(f"Split {split.number} needs a list of training and of test images.")
        if len(both := np.intersect1d(split.training, split.test)):
            raise InputError(
                f"Split {split.number} trains and tests on {data.captions[both[0]]}. "
                "Keep the two apart."
            )
        absent.append(~np.isin(data.people[split.test], data.people[split.training]))
    share = float(np.concatenate(absent).mean())
    if share > 0.5:
        raise InputError(
            "Most test images of these splits show someone with no training image, who cannot be "
            "recognised. Use a splitter that shuffles or stratifies, such as StratifiedKFold(5)."
        )
    return share


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
