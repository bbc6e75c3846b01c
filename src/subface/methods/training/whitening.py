"""Learn the projection in which photos of one person differ little and people differ much."""

import numpy as np
from scipy.linalg import cholesky, helmert, solve_triangular
from sklearn.utils.extmath import randomized_svd

from subface.faces.method import Rows
from subface.matching.vectors import Floats

# Real photos are seldom as damaged as the simulated ones. At this weight the damage is damped,
# and rank-1 on undamaged photos in benchmarks.accuracy holds; at 0.6 it fell by two points.
_SIMULATED_WEIGHT = 0.4
# Of the mean variance: keeps a direction in which nothing varies from being blown up.
_RIDGE = 0.02


def by_person(features: Floats, people: Rows) -> list[Floats]:
    order = np.argsort(people, kind="stable")
    return np.split(features[order], np.flatnonzero(np.diff(people[order])) + 1)


def differences(groups: list[Floats]) -> Floats:
    """Orthonormal contrasts within each person: n photos give n - 1 independent differences."""
    return np.concatenate([helmert(len(group)).astype(np.float32) @ group for group in groups])


def discriminant_axes(groups: list[Floats], simulated: Floats, size: int, seed: int) -> Floats:
    """For long, centred features: the `size` main ways in which people differ, shape (size, d).

    First the ways in which one person's photos differ are damped, along with the `simulated`
    differences. A direction is halved in variance where their scatter is the squared length of a
    typical difference. With N for those differences, the damping is the inverse of I + N'N, and
    all is worked out on Gram matrices, since there are fewer faces than features.
    """
    real = differences(groups)
    nuisance = np.concatenate([real, np.float32(_SIMULATED_WEIGHT) * simulated])
    nuisance /= np.sqrt(np.square(real).sum(axis=1).mean())
    means = np.stack([group.sum(axis=0) / np.sqrt(np.float32(len(group))) for group in groups])
    factor = cholesky(nuisance @ nuisance.T + np.eye(len(nuisance), dtype=np.float32), lower=True)
    shared = solve_triangular(factor, nuisance @ means.T, lower=True)
    damped = means @ means.T - shared.T @ shared
    count = min(size, len(means) - 1)
    people, values, _ = randomized_svd(
        damped, count, n_oversamples=size // 2, n_iter=2, random_state=seed
    )
    people /= np.sqrt(np.maximum(values, values[0] * 1e-6))
    removed = solve_triangular(factor, shared @ people, lower=True, trans="T")
    axes = np.zeros((size, means.shape[1]), np.float32)
    axes[:count] = people.T @ means - removed.T @ nuisance
    return axes


def whitening_axes(groups: list[Floats], everyone: Floats) -> Floats:
    """For a network's short, centred vectors: axes (d, d) that whiten two scatters at once.

    The scatter of `everyone` is widest where a whole kind of face lies to one side, and that
    within people where pose and light move a face. Half of each served best.
    """
    scatters = [rows.T.astype(np.float64) @ rows for rows in (everyone, differences(groups))]
    variances, axes = np.linalg.eigh(sum(scatter / np.trace(scatter) for scatter in scatters))
    return np.asarray((axes / np.sqrt(variances + _RIDGE * variances.mean())).T, np.float32)
