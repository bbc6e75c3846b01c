"""The faces that a method's subspace layer learns from, undamaged and spoiled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from subface.faces.face import Face
from subface.faces.geometry import CROP_POSE, CROP_SIDE
from subface.faces.method import Rows
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.methods.training.hardship import spoil
from subface.parallel import Progress, ordered_map

Result = TypeVar("Result")

# A quarter of each kind is held out, up to this many faces, which pin down the regression.
_MOST_HELD_OUT = 800
# Spoiled copies of the faces that are not held out. More gained nothing in benchmarks.accuracy.
_MOST_SPOILED = 5000
# Simulated kinds, each of this many held-out faces spoiled in one way.
_MOST_KINDS, _FACES_A_KIND = 400, 16
# Of simulated kinds, every fourth is made from any real kind and the rest from the largest.
_FROM_ANY_KIND = 4


@dataclass(frozen=True)
class Source:
    """A training photo. Photos of one `kind` share a labelled folder or a background folder."""

    path: Path
    person: int
    kind: int
    labelled: bool


@dataclass(frozen=True)
class Spoiled:
    """Damaged copies of the faces at `rows`. Those with one `seed` are damaged in one way."""

    rows: Rows
    seeds: NDArray[np.int64]


@dataclass(frozen=True)
class Corpus:
    """One face from each usable photo, with its person and its kind.

    `whole` marks the labelled faces whose crop lies inside their photo. The layer is fitted to the
    faces that are not `held_out`, and its scores are calibrated on those that are: a projection
    treats the faces that it was fitted to differently from new ones.
    """

    faces: list[Face]
    people: Rows
    kinds: Rows
    whole: NDArray[np.bool_]
    held_out: NDArray[np.bool_]

    @property
    def detected(self) -> NDArray[np.bool_]:
        return np.array([not face.cropped for face in self.faces])

    @property
    def fitted(self) -> Rows:
        """The rows that the projection learns from."""
        return np.flatnonzero(self.detected & ~self.held_out)

    def real_kinds(self) -> list[Rows]:
        """The held-out faces by kind, the kind of the most people first."""
        rows = np.flatnonzero(self.held_out)
        kinds = [rows[self.kinds[rows] == kind] for kind in np.unique(self.kinds[rows])]
        return sorted(kinds, key=lambda kind: -len(np.unique(self.people[kind])))

    def spoil_each(self, rng: np.random.Generator) -> Spoiled:
        """Faces that the projection learns from, each damaged in a way of its own."""
        rows = rng.permutation(self.fitted)[:_MOST_SPOILED]
        return Spoiled(rows, rng.integers(2**62, size=len(rows)))

    def spoil_alike(self, rng: np.random.Generator) -> Spoiled:
        """Held-out faces, damaged in groups: strangers at their most alike."""
        detected = self.detected
        kinds = [kind for kind in self.real_kinds() if detected[kind].all()]
        groups = []
        for number in range(min(_MOST_KINDS, len(kinds[0]))):
            kind = kinds[0 if (number + 1) % _FROM_ANY_KIND else rng.integers(len(kinds))]
            groups.append(rng.permutation(kind)[:_FACES_A_KIND])
        seeds = np.repeat(rng.integers(2**62, size=len(groups)), [len(rows) for rows in groups])
        return Spoiled(np.concatenate(groups), seeds)

    def each(
        self, work: Callable[[Face], Result], spoiled: Spoiled | None = None
    ) -> Iterator[Result]:
        """`work` on every face, or on the `spoiled` copies."""
        if spoiled is None:
            return ordered_map(work, self.faces, total=len(self.faces))

        def on_copy(at: int) -> Result:
            face, rng = self.faces[spoiled.rows[at]], np.random.default_rng(spoiled.seeds[at])
            return work(replace(face, crop=spoil(face.crop, CROP_POSE, rng), points=None))

        return ordered_map(on_copy, range(len(spoiled.rows)), total=len(spoiled.rows))


def read_corpus(
    sources: Sequence[Source],
    detect: Callable[[Photo, FaceSearch], list[Face]],
    rng: np.random.Generator,
    progress: Progress | None,
) -> Corpus:
    """Take each photo's central face as the method finds it, or else the photo as a cropped face.

    The photos in which it finds none, such as profiles, are a kind of their own.
    """

    def read(source: Source) -> tuple[Face, bool] | None:
        for search in (FaceSearch(face="central"), FaceSearch(cropped=True)):
            photo = search.read(source.path)
            for face in search.choose(detect(photo, search), photo):
                return face, source.labelled and _is_whole(face, photo)
        return None

    found = ordered_map(read, sources, total=len(sources), progress=progress)
    usable = [(source, *one) for source, one in zip(sources, found, strict=True) if one]
    people = np.array([source.person for source, _, _ in usable], np.intp)
    kinds = np.array([-1 if face.cropped else source.kind for source, face, _ in usable], np.intp)
    whole = np.array([inside for _, _, inside in usable], bool)
    return Corpus(
        [face for _, face, _ in usable], people, kinds, whole, _held_out(people, kinds, rng)
    )


def _is_whole(face: Face, photo: Photo) -> bool:
    if face.pose is None:
        return False
    corners = face.pose.from_crop(np.array([0, 1, 1j, 1 + 1j]) * (CROP_SIDE - 1))
    places = np.column_stack([corners.real, corners.imag])
    return bool((places >= 0).all() and (places < photo.size).all())


def _held_out(people: Rows, kinds: Rows, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Whole people of each kind, those with the fewest photos first, since they teach least."""
    held = np.zeros(len(people), bool)
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        persons, counts = np.unique(people[rows], return_counts=True)
        order = np.lexsort([rng.random(len(persons)), counts])
        taken = np.cumsum(counts[order]) <= min(len(rows) / 4, _MOST_HELD_OUT)
        held[rows] = np.isin(people[rows], persons[order[taken]])
    return held
