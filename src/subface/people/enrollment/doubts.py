"""Letting the faces decide whether labels that differ a little mean one person.

`Ada_1.jpg` and `Ada_2.jpg` may be one person and `kid_1.jpg` and `kid_2.jpg` two. So may "Ada" and
"ada", or two rows of a list with one name and different classes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from subface.errors import InputError
from subface.files.names import name_key, plain_name
from subface.people.enrollment.likeness import Likeness, lower_quantile
from subface.storage.records import FaceRecord
from subface.storage.store import Store

# The photos of a name that are looked at before anything is stored. If the labels stand for several
# people, these few show it; a single stray among many is pointed out afterwards.
_PHOTOS_CHECKED = 8


class Label(NamedTuple):
    """A name as the caller spelled it, with the `detail` and `is_code` of a `LabelledPhoto`."""

    name: str
    detail: str = ""
    is_code: bool = False

    @property
    def variant(self) -> tuple[str, str]:
        """Photos that share this are said to be of one person, which needs no checking."""
        return plain_name(self.name), self.detail


@dataclass(frozen=True)
class Doubt:
    """A name that would join several labels, with the positions of some photos of each.

    `safe` is the variant that has the name already, or else the first.
    """

    name: str
    labels: dict[int, Label]
    safe: tuple[str, str]

    @property
    def spellings(self) -> list[str]:
        """The name, then its spellings in another case."""
        others = {plain_name(label.name) for label in self.labels.values()} - {
            plain_name(self.name)
        }
        return [self.name, *sorted(others)]

    @property
    def needs_proof(self) -> bool:
        """Whether the labels are probably different people's, unless the faces clearly match."""
        return len(self.spellings) > 1 or any(label.is_code for label in self.labels.values())

    def was_settled(self, stored: Sequence[int]) -> bool:
        """Whether an earlier enrolment joined these labels, given the photos that are stored."""
        joined = {self.labels[position].variant for position in stored}
        return len(stored) == len(self.labels) or (len(joined) > 1 and not self.needs_proof)


def stored_names(store: Store, labels: Sequence[Label]) -> list[str]:
    """For each label, the gallery's spelling of its name, or else the batch's commonest."""
    commonest: dict[str, str] = {}
    spellings = {}
    for name, _ in Counter(label.name for label in labels).most_common():
        spellings[name] = store.people.spelling(name) or commonest.setdefault(name_key(name), name)
    return [spellings[label.name] for label in labels]


def find_doubts(store: Store, labels: Sequence[Label], names: Sequence[str]) -> list[Doubt]:
    """The names that would join labels which differ, or join one to an enrolled person."""
    variants: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, (label, name) in enumerate(zip(labels, names, strict=True)):
        variants[name][label.variant].append(position)
    doubts = []
    for name, photos in variants.items():
        # Each variant's first photo, then each one's second, and so on.
        turns = sorted((turn, at) for own in photos.values() for turn, at in enumerate(own))
        safe = Label(name).variant if name in store.people else next(iter(photos))
        doubt = Doubt(name, {at: labels[at] for _, at in turns[:_PHOTOS_CHECKED]}, safe)
        if set(photos) != {safe} or doubt.needs_proof:
            doubts.append(doubt)
    return doubts


def agreement(
    store: Store, likeness: Likeness, doubt: Doubt, faces: dict[int, FaceRecord]
) -> float | None:
    """The median score between faces whose labels differ, if there are any. Needs a transaction."""
    rows = likeness.rows(list(faces.values()))
    variants = [doubt.labels[position].variant for position in faces]
    differ = np.array([[one != other for other in variants] for one in variants])
    scores = [likeness.between(rows, rows)[np.triu(differ)]]
    if store.people.has_faces(doubt.name):
        known = likeness.known(store.people[doubt.name]).rows
        new = [variant != Label(doubt.name).variant for variant in variants]
        scores.append(likeness.between(rows, known)[new].ravel())
    found = np.concatenate(scores)
    return lower_quantile(found) if len(found) else None


class Verdict(NamedTuple):
    """The doubts that the faces do not lay to rest, and whether the labels are sound otherwise."""

    unsettled: list[Doubt]
    mostly_sound: bool


def weigh(likeness: Likeness, agreements: Sequence[tuple[Doubt, float | None]]) -> Verdict:
    """Judge each name by its `agreement`, and in the light of the other names'.

    A weak method misses some true pairs, so among many names a few are bound to score low. Where
    most names pass, though not as clear matches, those few do not speak against the rest.
    """
    scores = [score for doubt, score in agreements if score is not None and not doubt.needs_proof]
    # The lowest is on trial, so it does not say what is usual.
    passed = [score for score in sorted(scores)[1:] if score > likeness.plausible]
    usual = lower_quantile(passed, 0.25) if passed else -np.inf
    borne_out = len(passed) > 1 or usual > likeness.likely()
    mostly_sound = borne_out and len(passed) >= len(scores) / 2 and usual <= likeness.clear

    def is_settled(doubt: Doubt, score: float | None) -> bool:
        if score is None:
            return not doubt.needs_proof
        if doubt.needs_proof:
            return score > likeness.clear
        if mostly_sound:
            return score > likeness.plausible
        return score > max(likeness.least(usual), likeness.likely(len(doubt.labels)))

    return Verdict([one for one, score in agreements if not is_settled(one, score)], mostly_sound)


def explained(doubt: Doubt, *, is_list: bool) -> tuple[str, str]:
    """What is in doubt, and what settles it."""
    details = _listed(sorted({label.detail for label in doubt.labels.values()} - {""}))
    if len(doubt.spellings) > 1:
        return (
            f"{_listed(doubt.spellings)} differ only in case, and the faces are no clear match.",
            "For one person, use one spelling; for two, add something that tells them apart.",
        )
    if is_list:
        return (
            f"the faces called {doubt.name!r} differ, as do their rows ({details}).",
            "Give `name_column` for each column that belongs to the name, or for the one column "
            "alone if these are one person.",
        )
    return (
        f"{details} would be enrolled as {doubt.name!r}, but the faces do not bear that out.",
        "Use `numbers=keep` if each file is a person of its own, or `numbers=drop` if the numbers "
        "only count a person's photos.",
    )


def refusal(doubts: Sequence[Doubt], source: str | None, *, is_list: bool) -> InputError:
    """The error that names the first doubt and what settles it."""
    cause, remedy = explained(doubts[0], is_list=is_list)
    more = f" The same goes for {_listed(one.name for one in doubts[1:])}." if doubts[1:] else ""
    start = f"{source}: " if source else ""
    return InputError(f"{start}{cause}{more} Nothing was enrolled. {remedy}")


def _listed(texts: Iterable[str], most: int = 3) -> str:
    quoted = [repr(text) for text in texts]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and more"
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
