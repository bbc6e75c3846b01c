"""Adaptive cohort normalisation: how strangers of a face's own kind will score against it.

Strangers of one kind resemble each other: babies, people who were rare in training, faces in poor
JPEGs or behind sunglasses. A regression predicts that resemblance from signs that need no list of
kinds: how close a face comes to crowded parts of the background (the cohort), and how far its
other measures lie from an ordinary face's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from subface.matching.vectors import Floats, unit

# A face's nearest cohort centres tell of its kind. At about 100 faces a centre, these hold 800.
_NEAREST = 8
# A sign counts as unusual from this many standard deviations, and all together from half of that.
_UNUSUAL = 2.0


@dataclass(frozen=True)
class Signs:
    """What is measured on a vector, against the background's cluster means (k, d).

    `variances` (d,) are those of the background's directions along each axis.
    """

    centres: NDArray[np.float16]
    variances: Floats

    @cached_property
    def _centres(self) -> Floats:
        return self.centres.astype(np.float32)

    def of(self, vectors: Floats, cues: Floats) -> Floats:
        """The signs of vectors (n, d), followed by the method's own `cues` (n, c)."""
        directions = unit(vectors)
        nearest = np.sort(directions @ self._centres.T, axis=1)[:, -_NEAREST:]
        length = np.log(np.linalg.norm(vectors, axis=1) + 1e-9)
        # How widely the face's cosines with random people scatter.
        scatter = np.log(np.square(directions) @ self.variances + 1e-12)
        return np.column_stack([scatter, length, nearest[:, -1], nearest.mean(axis=1), cues])


@dataclass(frozen=True)
class Ordinary:
    """The mean and spread of each sign among undamaged faces, and a matrix that whitens them."""

    mean: Floats
    spread: Floats
    whitener: Floats

    def terms(self, signs: Floats) -> Floats:
        """The regression's inputs: a one, the standardised signs, and then hinges.

        A hinge is zero for an ordinary face and grows for an odd one. Training lets hinges only
        add caution, so that a face unlike any that it saw gets more caution and never less.
        """
        standard = (signs - self.mean) / self.spread
        distance = np.sqrt(np.square(standard @ self.whitener).mean(axis=1, keepdims=True))
        beyond = [standard, standard - _UNUSUAL, -standard - _UNUSUAL]
        beyond += [distance - _UNUSUAL / 2, distance - _UNUSUAL]
        return np.hstack([np.ones_like(distance), standard, np.maximum(np.hstack(beyond), 0)])


@dataclass(frozen=True)
class Cohort:
    """The fitted regression. `spread` is that of ordinary strangers' cosines.

    The columns of `weights` (terms, 3) predict the inverse hyperbolic tangent of the mean cosine
    with strangers of the same kind, the logarithm of their relative spread, and the share of the
    face that damage has destroyed.
    """

    signs: Signs
    ordinary: Ordinary
    weights: Floats
    spread: float

    def predict(self, vectors: Floats, cues: Floats) -> tuple[Floats, Floats, Floats]:
        """For each face: that mean cosine, that spread from 1 up, and the share destroyed."""
        shared, spread, lost = (self.ordinary.terms(self.signs.of(vectors, cues)) @ self.weights).T
        return np.tanh(np.maximum(shared, 0)), np.exp(np.clip(spread, 0, 9)), np.clip(lost, 0, 1)

    @classmethod
    def from_variances(cls, variances: Floats) -> "Cohort":
        """The little that follows from `variances` alone: only the spread differs by face."""
        signs = Signs(np.zeros((1, len(variances)), np.float16), variances)
        count = signs.of(variances[None], np.empty((1, 0), np.float32)).shape[1]
        usual = float(variances @ variances)
        mean = np.eye(count, dtype=np.float32)[0] * np.float32(np.log(usual))
        ordinary = Ordinary(mean, np.ones_like(mean), np.eye(count, dtype=np.float32))
        weights = np.zeros((ordinary.terms(mean[None]).shape[1], 3), np.float32)
        weights[1, 1] = 0.5  # a spread is the root of a variance
        return cls(signs, ordinary, weights, usual**0.5)
