"""The classical methods: an estimator fitted to the enrolled pixels, then the nearest neighbour."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, cast, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import gen_batches

from subface import estimators
from subface.errors import InputError, NotEnoughDataError
from subface.estimators.base import Subspace
from subface.faces.face import Face
from subface.faces.method import Enrolled, Method, Rows, Scores, Templates, Threshold
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.methods.classical.prediction_bound import rarely_passed
from subface.methods.classical.recipes import BASELINES, Distance, Setting, parse_size
from subface.methods.classical.wrappers import (
    fit_on_images,
    last_step,
    ordered_components,
    parts,
    recipe_of,
)
from subface.methods.gabor.method import GaborK2DPCA

Features = NDArray[np.float64]

# (width, height): the aligned face, and the same halved, which is about the literature's 32x32.
GRAPH_SIZE = (64, 80)
DEFAULT_SIZE = (32, 40)
# Leaving out a tenth of the people changes the fit little, and bounds the number of fits.
_FOLDS = 10
# This many people's scores show what one stranger in a hundred passes.
_ENOUGH_STRANGERS = 100
# Faces are scored in blocks of this many products, or 8 MB, so that memory stays bounded.
_MOST_PRODUCTS = 2**20
_WORDS = {"true": True, "false": False, "none": None}


@dataclass(frozen=True)
class Baseline(Method):
    """A `Method` whose template is the face's pixels at `size`, (width, height).

    The `default` method finds and aligns its faces.
    """

    name: str
    estimator: Any
    distance: Distance = "euclidean"
    size: tuple[int, int] | None = None
    default: GaborK2DPCA = field(default_factory=GaborK2DPCA, repr=False, compare=False)

    @classmethod
    def named(cls, name: str, settings: Mapping[str, Setting]) -> "Baseline":
        """The method of the table, with its estimator's settings, `size` and `distance`."""
        recipe = BASELINES[name]
        estimator = getattr(estimators, recipe.estimator)()
        allowed = sorted([*estimator.get_params(), "distance", "size"])
        if unknown := sorted(set(settings) - set(allowed)):
            raise InputError(f"{name} has no setting {unknown[0]!r}. It has {', '.join(allowed)}.")
        own = {key: _argument(key, value) for key, value in settings.items()}
        size = parse_size(str(own.pop("size"))) if "size" in own else None
        distance = own.pop("distance", recipe.distance)
        has_columns = recipe.two_dimensional and not isinstance(estimator, estimators.ElasticGraph)
        distances = [kind for kind in get_args(Distance) if kind != "columns" or has_columns]
        if distance not in distances:
            raise InputError(
                f"The distance of {name} is {' or '.join(distances)}, not {distance!r}."
            )
        estimator.set_params(**own)
        if own:
            _try_settings(name, estimator)
        text = ",".join(f"{key}={value}" for key, value in sorted(settings.items()))
        spec = f"{name}:{text}" if text else name
        return cls(spec, estimator, cast(Distance, distance), size)

    @classmethod
    def of(cls, estimator: Any) -> "Baseline":
        """Any scikit-learn transformer or classifier, with the distance of its last step's name."""
        usable = hasattr(estimator, "transform") or hasattr(estimator, "predict")
        if isinstance(estimator, type) or not usable or not hasattr(estimator, "get_params"):
            raise InputError(
                "A method is a name such as 'pca', a Recognizer, or a scikit-learn transformer or "
                f"classifier such as PCA(), not {estimator!r}."
            )
        recipe = recipe_of(last_step(estimator))
        spec = " ".join(repr(estimator).split())
        return cls(spec, estimator, recipe.distance if recipe else "euclidean")

    @property
    def spec(self) -> str:
        return self.name

    @property
    def finder(self) -> Method:
        return self.default

    @cached_property
    def aligns(self) -> bool:
        """Whether a face that came cropped is aligned too, rather than only resized."""
        return any(isinstance(part, estimators.ElasticGraph) for part in parts(self.estimator))

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width) of a template."""
        width, height = self.size or (GRAPH_SIZE if self.aligns else DEFAULT_SIZE)
        return height, width

    @property
    def fingerprint(self) -> str:
        kind = "aligned" if self.aligns else "pixels"
        return f"{kind}-{self.shape[1]}x{self.shape[0]}-{self.default.fingerprint}"

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint8)

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def detect(self, photo: Photo, search: FaceSearch) -> list[Face]:
        return self.default.detect(photo, search)

    def embed(self, faces: Sequence[Face]) -> Templates:
        return np.array([self._pixels(face).ravel() for face in faces])

    def _pixels(self, face: Face) -> Templates:
        as_it_is = face.cropped and not self.aligns
        picture = face.grey if as_it_is else self.default.align(face).aligned
        return cv2.resize(picture, self.shape[::-1], interpolation=cv2.INTER_AREA)

    def centroid(self, templates: Templates) -> Templates:
        return np.empty(0, dtype=self.dtype)

    def fit(self, enrolled: Enrolled) -> "NearestNeighbour":
        if len(enrolled.counts) < 2:
            raise NotEnoughDataError(
                f"{self.spec} needs at least two people, to learn how people differ. "
                "Enrol another, or use the default method."
            )
        return NearestNeighbour(self, *enrolled.sample(None))

    def fit_part(self, templates: Templates, rows: Rows) -> "NearestNeighbour":
        """Fit some of the people, who may not allow as many components as were asked for."""
        estimator = clone(self.estimator)
        if isinstance(estimator, Subspace) and isinstance(estimator.n_components, Integral):
            most = estimator.max_components(self.images(templates), rows)
            estimator.set_params(n_components=min(estimator.n_components, most))
        return NearestNeighbour(replace(self, estimator=estimator), templates, rows)

    def images(self, templates: Templates) -> NDArray[Any]:
        """Templates (n, h * w) as images (n, h, w)."""
        return templates.reshape(-1, *self.shape)


def _argument(key: str, value: Setting) -> Any:
    """A setting as its estimator takes it. Two-directional 2DPCA's (8, 6) is written 8x6."""
    if key == "n_components" and (pair := re.fullmatch(r"(\d{1,9})x(\d{1,9})", str(value))):
        return int(pair[1]), int(pair[2])
    return _WORDS.get(str(value), value)


def _try_settings(name: str, estimator: Any) -> None:
    """Fit a toy set, so that a bad value is refused before a gallery is made with it."""
    toy = clone(estimator)
    count = toy.get_params().get("n_components")
    if isinstance(count, int) and count > 1:
        toy.set_params(n_components=1)
    elif isinstance(count, tuple):
        toy.set_params(n_components=tuple(min(side, 1) for side in count))
    try:
        toy.fit(np.random.default_rng(0).random((6, 8, 8)), [0, 0, 1, 1, 2, 2])
    except (ValueError, TypeError) as error:
        raise InputError(f"{name}: {error}") from None


class NearestNeighbour:
    """A `Matcher` on the features of templates (m, d), grouped by their people's `rows` (m,).

    Features are scaled to a mean square of one, and a score is 1 - distance^2 / 2: one for the
    same image and, under the cosine distance, the cosine itself. `ordered` is the number of
    components if their layout and order are known, and otherwise 0.
    """

    def __init__(self, method: Baseline, templates: Templates, rows: Rows) -> None:
        self.method, self._templates = method, templates
        # Numbering people as they come keeps the fit independent of the gallery's own numbers.
        is_first = np.diff(rows, prepend=-1) != 0
        self._starts, self._labels = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self._rows = rows[is_first]
        images = method.images(templates)
        self._fitted, output = fit_on_images(method.estimator, images, self._labels)
        self.estimator, features = self._fitted.estimator, _dense(output)
        if method.distance == "cosine" and features.shape[1] < 2:
            raise NotEnoughDataError(
                f"{method.spec} compares angles, so it needs two components or more. "
                "Enrol more people and photos."
            )
        self.ordered = ordered_components(self.estimator, features.shape[1])
        # The Euclidean distance is that of a matrix with one column.
        self._columns = 1
        if method.distance == "columns":
            self._columns = self.ordered or self.estimator.reduced_shape_[1]
        self._centre = features.mean(axis=0)
        self._scale = math.sqrt(self._variance(features)) or 1.0
        self._known = self._normalise(features)
        self._half_squares = (self._known**2).sum(axis=1) / 2

    def components(self, templates: Templates) -> Features:
        """The features as (n, rows, k): one row unless they are known to be a row method's."""
        features = self._features(templates)
        return features.reshape(len(features), -1, self.ordered or features.shape[1])

    def search(self, templates: Templates, top: int) -> tuple[Rows, Scores]:
        features = self._normalise(self._features(templates))
        shape = len(features), min(top, len(self._rows))
        rows, found = np.empty(shape, np.intp), np.empty(shape)
        for block in gen_batches(len(features), max(1, _MOST_PRODUCTS // len(self._known))):
            scores = self._scores(features[block])
            best = scores.argmax(axis=1)[:, None] if top == 1 else _best_first(scores)[:, :top]
            rows[block], found[block] = self._rows[best], np.take_along_axis(scores, best, axis=1)
        return rows, found

    def score(self, templates: Templates, row: int) -> Scores:
        scores = self._scores(self._normalise(self._features(templates)))
        return scores[:, int(np.flatnonzero(self._rows == row)[0])]

    def paired_scores(self, first: Templates, second: Templates) -> Scores:
        """The score of each of n templates with its partner, whoever is enrolled, shape (n,)."""
        one, other = (self._normalise(self._features(side)) for side in (first, second))
        return 1 - self._lengths(one - other) ** 2 / 2

    def _lengths(self, differences: Features) -> Scores:
        matrices = differences.reshape(len(differences), -1, self._columns)
        return np.asarray(np.sqrt(np.einsum("nhk,nhk->nk", matrices, matrices)).sum(axis=1))

    def _variance(self, features: Features) -> float:
        return float(np.mean(self._lengths(features - features.mean(axis=0)) ** 2))

    def _features(self, templates: Templates) -> Features:
        return _dense(self.estimator.transform(self._fitted.shaped(self.method.images(templates))))

    def _normalise(self, features: Features) -> Features:
        if self.method.distance != "cosine":
            return np.asarray((features - self._centre) / self._scale)
        lengths: Features = np.linalg.norm(features, axis=1, keepdims=True)
        return features / np.where(lengths > 0, lengths, 1)

    def _scores(self, features: Features) -> Scores:
        """Each person's best score, shape (n, P), people in the order of `_rows`."""
        if (count := self._columns) > 1:
            lengths = sum(
                _distances(features[:, j::count], self._known[:, j::count]) for j in range(count)
            )
            return np.asarray(1 - np.minimum.reduceat(lengths, self._starts, axis=1) ** 2 / 2)
        products = features @ self._known.T
        products -= self._half_squares
        scores: Scores = np.maximum.reduceat(products, self._starts, axis=1)
        scores += 1 - (features**2).sum(axis=1, keepdims=True) / 2
        return np.minimum(scores, 1, out=scores)

    @cached_property
    def _strangers(self) -> list[Scores]:
        """For each person left out, the scores (photos, others) that they get as a stranger.

        The fit is repeated without them: it would otherwise push them away from the others, as it
        cannot push a real stranger. A graph learns next to nothing from the faces in its bunch.
        """
        people = len(self._rows)
        folds = people if self.method.aligns else min(people, _FOLDS)
        found: list[Scores] = []
        for fold in range(folds if people > 1 else 0):
            out = self._labels % folds == fold
            if self.method.aligns:
                scores = np.delete(self._scores(self._known[out]), fold, axis=1)
            else:
                try:
                    rest = self.method.fit_part(self._templates[~out], self._labels[~out])
                except ValueError:  # too few faces are left for this method
                    continue
                strangers = rest._normalise(rest._features(self._templates[out]))
                scores = rest._scores(strangers)
                if people == 2 and self.method.distance != "cosine":
                    # One person spreads far less than two. In their units the other would seem far
                    # away, and the threshold would name real strangers.
                    both = np.concatenate([rest._known, strangers])
                    scores = 1 - (1 - scores) / max(1, rest._variance(both))
            found += np.split(scores, np.flatnonzero(np.diff(self._labels[out])) + 1)
            if len(found) >= _ENOUGH_STRANGERS:
                break
        return found

    def threshold(self, false_alarms: float, *, one_person: bool = False) -> Threshold:
        if len(self._strangers) < 2:
            # A stranger may land anywhere on the line between two people, so keep to a sliver.
            reach = 2 * false_alarms / len(self._known)
            return Threshold(
                1 - reach**2 / 2,
                "too few people to see how strangers score, so only near copies of an enrolled "
                "photo are named; enrol more people",
            )
        scores = [s.ravel() if one_person else s.max(axis=1) for s in self._strangers]
        # Leaving a person out can cost the fit a dimension.
        value = rarely_passed(scores, false_alarms, max(1, self._known.shape[1] - 1))
        return Threshold(value, f"{len(scores)} enrolled people, each left out as a stranger")


def _distances(first: Features, second: Features) -> Scores:
    """The Euclidean distance of each row of the first from each of the second."""
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first.dot(second.T)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _best_first(scores: Scores) -> Rows:
    """Each row's order, with equal scores in the order in which they stand."""
    # NumPy's stable sort takes four times as long, so only rows with ties get it.
    order = np.argsort(-scores, axis=1)
    tied = (np.diff(np.take_along_axis(scores, order, axis=1)) == 0).any(axis=1)
    order[tied] = np.argsort(-scores[tied], axis=1, kind="stable")
    return order


def _dense(features: Any) -> Features:
    """A transformer's output as (n, d), whether it is dense, sparse, a stack or a data frame."""
    dense = features.toarray() if hasattr(features, "toarray") else features
    array = np.asarray(dense, dtype=np.float64)
    if not np.isfinite(array).all():
        raise InputError("The transformer returned NaN or infinity. Check its settings.")
    return array.reshape(len(array), -1)
