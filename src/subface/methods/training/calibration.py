"""Fit the cohort's regression, for any method, to how strangers of one kind score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear
from sklearn.cluster import KMeans

from subface.faces.method import Rows, Scores
from subface.matching.cohort import Cohort, Ordinary, Signs
from subface.matching.vectors import Floats, unit
from subface.methods.training.corpus import Corpus, Spoiled

_CENTRES = 128
# A centre is the mean of at least this many people, so that the model holds nobody's template.
_FEWEST_PEOPLE = 10
# The mean and spread of fewer strangers' scores are too uncertain to learn from.
_FEWEST_STRANGERS = 3
# The quantiles predicted. A mean cosine that is too low names strangers, while one that is too high
# costs only a few true matches, so nearly all err on the high side.
_QUANTILES = (0.9, 0.6, 0.5)
# Thresholds allow for this much shared cosine already, as of one room. Leaving it out of the
# prediction keeps the scores of ordinary faces plain cosines.
_ALLOWED_FOR = 0.08
# A real face counts for more than a simulated one, and most of all one of the commonest kind.
_COMMONEST_WEIGHT, _REAL_WEIGHT = 8.0, 2.0
# Errors below this count as equal when reweighting, and the ridge is in units of one face.
_SMALL_ERROR, _RIDGE, _ROUNDS = 0.02, 6.0, 40


class Measured(NamedTuple):
    """What `TrainedMethod.measure` gives for some faces."""

    vectors: Floats
    cues: Floats


def train_cohort(
    corpus: Corpus,
    plain: Measured,
    each: tuple[Spoiled, Measured],
    alike: tuple[Spoiled, Measured],
    seed: int,
) -> Cohort:
    """`plain` is of all the corpus, and the others of its `spoil_each` and `spoil_alike`."""
    kept = np.flatnonzero(~corpus.held_out)
    kept = kept[np.unique(np.column_stack([corpus.people, corpus.kinds])[kept], True, axis=0)[1]]
    background = unit(np.concatenate([plain.vectors[kept], each[1].vectors]))
    centres = _centres(background, corpus.people[np.concatenate([kept, each[0].rows])], seed)
    signs = Signs(centres.astype(np.float16), np.square(background).mean(axis=0))

    real = corpus.real_kinds()
    rows = np.concatenate([*real, alike[0].rows])
    spoiled_kinds = len(real) + np.unique(alike[0].seeds, return_inverse=True)[1]
    kinds = np.concatenate([np.repeat(range(len(real)), [len(k) for k in real]), spoiled_kinds])
    is_real = kinds < len(real)
    vectors, cues = (
        np.concatenate([p[rows[is_real]], s]) for p, s in zip(plain, alike[1], strict=True)
    )
    shared, spread = _strangers(unit(vectors), corpus.people[rows], kinds)
    lost = 1 - np.einsum("ij,ij->i", unit(vectors), unit(plain.vectors[rows]))
    known = np.isfinite(spread)
    usual = float(np.median(spread[known & (kinds == 0)]))

    measured = signs.of(vectors, cues)
    ordinary = _ordinary(measured[is_real & corpus.detected[rows]])
    weights = np.select([kinds == 0, is_real], [_COMMONEST_WEIGHT, _REAL_WEIGHT], 1.0)
    terms, free = ordinary.terms(measured).astype(np.float64), 1 + measured.shape[1]
    goals = np.arctanh(shared) - _ALLOWED_FOR, np.log(spread / usual), lost
    # A photo in which no face was found has no undamaged self to be compared with.
    usable = known, known, corpus.detected[rows]
    columns = [
        _quantile_regression(terms[use], goal[use], weights[use], quantile, free)
        for goal, use, quantile in zip(goals, usable, _QUANTILES, strict=True)
    ]
    return Cohort(signs, ordinary, np.column_stack(columns).astype(np.float32), usual)


def _centres(background: Floats, people: Rows, seed: int) -> Floats:
    count = int(np.clip(len(np.unique(people)) // (3 * _FEWEST_PEOPLE), 1, _CENTRES))
    clusters = KMeans(count, init="random", n_init=1, max_iter=15, random_state=seed)
    labels = clusters.fit_predict(background)
    crowded = [len(np.unique(people[labels == label])) >= _FEWEST_PEOPLE for label in range(count)]
    return unit(clusters.cluster_centers_[crowded])


def _strangers(directions: Floats, people: Rows, kinds: Rows) -> tuple[Scores, Scores]:
    """Each face's mean cosine with the other people of its kind, and the spread that is left."""
    shared, spread = np.full((2, len(kinds)), np.nan)
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        if len(np.unique(people[rows])) > _FEWEST_STRANGERS:
            cosines = directions[rows] @ directions[rows].T
            others = people[rows, None] != people[rows]
            shared[rows] = np.minimum(cosines.mean(axis=1, where=others), 0.99)
            spread[rows] = (cosines.std(axis=1, where=others, ddof=1) + 1e-6) / (1 - shared[rows])
    return shared, spread


def _ordinary(signs: Floats) -> Ordinary:
    mean, spread = signs.mean(axis=0), signs.std(axis=0) + np.float32(1e-3)
    standard = (signs - mean) / spread
    variances, axes = np.linalg.eigh(standard.T @ standard / len(signs))
    # The floor keeps two signs that nearly coincide from making every face look odd.
    return Ordinary(mean, spread, np.asarray(axes / np.sqrt(variances + 0.02), np.float32))


def _quantile_regression(
    terms: NDArray[np.float64], goal: Scores, weights: Scores, quantile: float, free: int
) -> Scores:
    """By iteratively reweighted least squares. Only the first `free` terms may weigh negative."""
    lowest = np.where(np.arange(terms.shape[1]) < free, -np.inf, 0)
    ridge = _RIDGE * np.diag(np.arange(terms.shape[1]) > 0)  # not on the constant
    current = weights
    for _ in range(_ROUNDS):
        factor = np.linalg.cholesky(terms.T * current @ terms + ridge)
        right = np.linalg.solve(factor, terms.T @ (current * goal))
        coefficients: Scores = lsq_linear(factor.T, right, (lowest, np.inf), method="bvls").x
        errors = goal - terms @ coefficients
        lean = np.where(errors > 0, quantile / (1 - quantile), 1)
        current = weights * lean * _SMALL_ERROR / np.maximum(abs(errors), _SMALL_ERROR)
    return coefficients
