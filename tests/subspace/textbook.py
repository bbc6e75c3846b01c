"""Naive transcriptions of the published equations, as oracles, and small data to run them on."""

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import eigsh
from sklearn.metrics.pairwise import pairwise_kernels


def faces(people=6, photos=5, height=6, width=8, seed=0):
    """Smooth images of about 0..255 that vary less within a person, and their people."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(people), photos)
    looks = rng.normal(size=(people, height, width))[labels]
    steps = looks + 0.5 * rng.normal(size=looks.shape)
    return 128 + 12 * steps.cumsum(axis=2) + 20 * rng.normal(size=(height, 1)), labels


def error(scores, expected):
    """The relative Frobenius distance, up to each component's sign."""
    expected = expected.reshape(-1, expected.shape[-1])
    scores = np.asarray(scores).reshape(expected.shape)
    signs = np.where((scores * expected).sum(axis=0) < 0, -1, 1)
    return np.linalg.norm(scores * signs - expected) / np.linalg.norm(expected)


def kernel_values(kernel, a, b):
    a, b = a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1])
    if callable(kernel.kind):
        return kernel.kind(a, b)
    settings = {"gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}
    return pairwise_kernels(a, b, kernel.kind, filter_params=True, **settings)


def two_d_pca(train, test, count):
    """Nhat and Lee, eq. 11 and 12."""
    mean = train.mean(axis=0)
    values, vectors = np.linalg.eigh(sum((x - mean).T @ (x - mean) for x in train))
    return values[::-1][:count], (test - mean) @ vectors[:, ::-1][:, :count]


def kernel_two_d_pca(kernel, train, test, count):
    """Nhat and Lee, eq. 16 and 17, with the centring of Schoelkopf, Smola and Mueller."""
    gram, cross = kernel_values(kernel, train, train), kernel_values(kernel, test, train)
    centred = gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean()
    cross = cross - gram.mean(axis=0) - cross.mean(axis=1)[:, None] + gram.mean()
    values, vectors = np.linalg.eigh(centred)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    return values, cross @ vectors / np.sqrt(values)


def leading_scores(kernel, train, weights, count):
    """The training scores of weighted kernel PCA, by ARPACK on the whole Gram matrix."""
    gram, shares, roots = kernel_values(kernel, train, train), weights / weights.sum(), weights**0.5
    means = gram @ shares
    centred = (gram - means - means[:, None] + means @ shares) * roots * roots[:, None]
    values, vectors = eigsh(centred, count, which="LA", v0=np.cos(np.arange(len(gram))))
    return (vectors * np.sqrt(values) / roots[:, None])[:, ::-1]


def two_d_lda(train, labels, test, count, regularization, width=None):
    """The generalised eigenproblem on scatter summed image by image."""
    mean = train.mean(axis=0)
    own = [train[labels == label].mean(axis=0) for label in labels]
    within = sum((x - m).T @ (x - m) for x, m in zip(train, own, strict=True))
    between = sum((m - mean).T @ (m - mean) for m in own)
    directions = min(width or train.shape[2], (len(train) - 1) * train.shape[1])
    variance = np.trace(within + between) / directions
    freedom = (len(train) - len(set(labels))) * train.shape[1]
    measured = np.clip(256, freedom / 4, freedom / 2)
    for place, value in enumerate(np.linalg.eigvalsh(within)[::-1][:directions], 1):
        if place < measured and value > 1e-12 * np.trace(within + between):
            variance = min(variance, 100 * value / (1 - place / measured) ** 2)
    ridge = regularization * variance
    values, vectors = scipy.linalg.eigh(between, within + ridge * np.eye(len(within)))
    vectors = vectors[:, ::-1][:, :count]
    return values[::-1][:count], (test - mean) @ (vectors / np.linalg.norm(vectors, axis=0))


def kernel_two_d_lda(kernel, train, labels, test, count, regularization):
    """`two_d_lda` on the coordinates of every row in the span of the centred training rows.

    For an indefinite kernel, that is the span of the positive eigenvalues.
    """
    height = train.shape[1]
    mean = np.kron(np.full((1, len(train)), 1 / len(train)), np.eye(height))
    centring = np.eye(len(train) * height) - np.tile(mean, (len(train), 1))
    values, vectors = np.linalg.eigh(centring @ kernel_values(kernel, train, train) @ centring)
    keep = values > 1e-13 * values[-1]
    basis = centring @ vectors[:, keep] / np.sqrt(values[keep])
    mapped = [
        (kernel_values(kernel, x, train) @ basis).reshape(*x.shape[:2], -1) for x in (train, test)
    ]
    return two_d_lda(mapped[0], labels, mapped[1], count, regularization, train.shape[2])


def component_errors(scores, expected):
    """As `error`, for each component."""
    return np.array(
        [error(scores[..., [j]], expected[..., [j]]) for j in range(expected.shape[-1])]
    )


def squared_distances(kernel, train, test, count):
    """Hoffmann's reconstruction error in feature space, summed over each image's rows."""
    gram, cross = kernel_values(kernel, train, train), kernel_values(kernel, test, train)
    from_mean = kernel_values(kernel, test, test).diagonal() - 2 * cross.mean(axis=1) + gram.mean()
    scores = kernel_two_d_pca(kernel, train, test, count)[1]
    return (from_mean - (scores**2).sum(axis=1)).reshape(len(test), -1).sum(axis=1)


def least_sum_of_distances(gram, count):
    """Plain reweighting, on the samples' coordinates in their own span."""
    values, vectors = np.linalg.eigh(gram)
    points, weights = vectors * np.sqrt(values.clip(0)), np.ones(len(gram))
    for _ in range(30):
        steps = points - np.average(points, axis=0, weights=weights)
        axes = np.linalg.eigh((steps.T * weights) @ steps)[1][:, -count:]
        distances = np.linalg.norm(steps - steps @ axes @ axes.T, axis=1)
        weights = 1 / distances
    return distances.sum()
