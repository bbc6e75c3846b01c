"""Learn what tells people apart: kernel 2DPCA of jets, then whitening against the background."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

from subface.estimators import PCA
from subface.faces.geometry import Pixels, Shape
from subface.matching.vectors import Floats
from subface.pipeline.align import Aligner
from subface.pipeline.describe import CELLS, JetEncoder, descriptor, jets, strips
from subface.pipeline.extract import FACE_SIZE, HEAD_SIZE, Extractor, Whitening
from subface.pipeline.shape import CROP_START
from subface.subspace import Kernel, Problem, scaled_gamma, solve
from subface.training.hardship import degrade, relight

_LANDMARKS, _COMPONENTS = 96, 40
_ENCODER_FACES = 300
_DEGRADED_FACES = 3000
_NUISANCE_AXES = 3500


def train_extractor(
    crops: Sequence[Pixels], people: NDArray[np.intp], aligner: Aligner, rng: np.random.Generator
) -> Extractor:
    """Learn from the crops as the aligner sees them, and from degraded copies of some."""

    def landmarks(crop: Pixels, start: Shape) -> Shape:
        shape: Shape = aligner.landmarks(crop, start[None])[0][0]
        return shape

    faces = [(crop, landmarks(crop, CROP_START)) for crop in crops]
    chosen = rng.permutation(len(faces))[:_DEGRADED_FACES]
    subset = [faces[index] for index in chosen]
    degraded = [degrade(crop, shape, rng) for crop, shape in subset]
    degraded = [(crop, landmarks(crop, shape)) for crop, shape in degraded]

    encoder = _train_encoder(np.stack([jets(*face) for face in subset[:_ENCODER_FACES]]), rng)
    cells = [encoder.encode(jets(*face)) for face in faces + degraded]
    cell_means = np.mean([each.mean(axis=0) for each in cells[: len(faces)]], axis=0)
    plain, changed = np.split(np.stack([descriptor(c, cell_means) for c in cells]), [len(faces)])
    del cells
    weights = _cell_weights(plain, people)
    face = _whitening(plain, people, changed - plain[chosen], weights, FACE_SIZE, damping=1.0)

    heads = np.stack([strips(crop, CROP_START) for crop in crops])
    relit = np.stack([strips(relight(crop, shape, rng), CROP_START) for crop, shape in subset])
    weights = np.ones(heads.shape[1], np.float32)
    head = _whitening(heads, people, relit - heads[chosen], weights, HEAD_SIZE, damping=5.0)
    return Extractor(encoder, cell_means, face, head, face.apply(plain).var(axis=0))


def _train_encoder(halves: Floats, rng: np.random.Generator) -> JetEncoder:
    """The engine's kernel 2DPCA, with each face as a matrix of one jet a row."""
    stack = halves.reshape(len(halves), -1, halves.shape[-1])
    kernel = Kernel("rbf", gamma=0.25 * scaled_gamma("rbf", stack))
    seed = int(rng.integers(2**31))
    problem = Problem(stack, kernel, n_components=_COMPONENTS, n_centres=_LANDMARKS, seed=seed)
    fitted = solve(problem, "landmarks").projection
    weights = fitted.weights * (fitted.eigenvalues / fitted.eigenvalues[0]) ** -0.1
    parts = fitted.centres, kernel.gamma, weights
    return JetEncoder(*(np.asarray(part, np.float32) for part in parts))


def _by_person(features: Floats, people: NDArray[np.intp]) -> list[Floats]:
    return [features[people == person] for person in np.unique(people)]


def _differences(groups: list[Floats]) -> Floats:
    """Orthonormal contrasts within each person: n photos give n - 1 independent differences."""
    return np.concatenate([helmert(len(group)).astype(np.float32) @ group for group in groups])


def _cell_weights(descriptors: Floats, people: NDArray[np.intp]) -> Floats:
    """Fisher's ratio of each cell, so that eyes count for more than the wall behind the ears."""
    cells = CELLS[0] * CELLS[1]
    within = np.square(_differences(_by_person(descriptors, people))).mean(axis=0)
    ratio = descriptors.var(axis=0).reshape(cells, -1).sum(1) / within.reshape(cells, -1).sum(1)
    weights = np.maximum(ratio - 1, 0.01) ** 0.9
    return np.repeat(weights, descriptors.shape[1] // cells).astype(np.float32)


def _whitening(
    features: Floats,
    people: NDArray[np.intp],
    simulated: Floats,
    weights: Floats,
    size: int,
    damping: float,
) -> Whitening:
    """Damp the ways in which one person's photos differ; keep the main ways in which people do.

    `simulated` holds further such differences. A direction is halved in variance where its scatter
    is `damping` times the squared length of a typical difference.
    """
    mean = features.mean(axis=0)
    groups = _by_person((features - mean) * weights, people)
    real = _differences(groups)
    floor = damping * np.square(real).sum(axis=1).mean()
    # Alternate signs, or centring would remove the very shift that degrading causes.
    signs = np.resize(np.array([0.6, -0.6], np.float32), len(simulated))[:, None]
    nuisance = _principal_axes(np.concatenate([real, simulated * weights * signs]), _NUISANCE_AXES)
    cuts = (1 - (1 + nuisance.eigenvalues_ / floor) ** -0.5).astype(np.float32)
    directions = nuisance.components_.reshape(len(cuts), -1).astype(np.float32)

    def damp(vectors: Floats) -> Floats:
        return np.asarray(vectors - (vectors @ directions.T * cuts) @ directions, np.float32)

    means = np.stack([group.sum(axis=0) / np.sqrt(np.float32(len(group))) for group in groups])
    kept = _principal_axes(damp(means), size).components_.reshape(-1, len(mean))
    axes = np.zeros((size, len(mean)), np.float32)
    axes[: len(kept)] = damp(kept.astype(np.float32)) * weights
    scales = np.maximum(abs(axes).max(axis=1), np.float32(1e-12)) / 127
    return Whitening(mean, np.rint(axes / scales[:, None]).astype(np.int8), scales)


def _principal_axes(vectors: Floats, most: int) -> PCA:
    fitted: PCA = PCA(n_components=min(most, len(vectors) - 1, vectors.shape[1])).fit(vectors)
    return fitted
