"""Learn what tells people apart for the default method: kernel 2DPCA of jets, then whitening."""

from itertools import islice

import numpy as np

from subface.faces.face import Face
from subface.faces.method import Rows
from subface.matching.cohort import Cohort
from subface.matching.vectors import Floats
from subface.matching.whitening import Whitening
from subface.methods.gabor.aligned_face import AlignedFace
from subface.methods.gabor.describe import CELLS, JetEncoder, descriptor, jets
from subface.methods.gabor.extract import VECTOR_SIZE, CellNovelty, Extractor
from subface.methods.gabor.model import ShapeModel
from subface.methods.training.calibration import Measured, train_cohort
from subface.methods.training.corpus import Corpus, Spoiled
from subface.methods.training.whitening import by_person, differences, discriminant_axes
from subface.subspace import Kernel, Problem, scaled_gamma, solve

# More centres or components slow every face, and named no more people in benchmarks.accuracy.
_CENTRES, _COMPONENTS = 96, 40
# The kernel is half as narrow as the engine's default, and weak components are raised a little.
_GAMMA_FACTOR, _WHITENING_POWER = 0.25, -0.1
# Each face gives 1,200 jets, so a few hundred pin down the encoder, and a thousand its means.
_ENCODER_FACES, _MEAN_FACES = 300, 2000
# With fewer whole faces than this share, the photos are close crops, and all must serve.
_FEWEST_WHOLE = 0.25
# Novelty shows along the axes on which a cell varies least.
_QUIET_AXES = 20
_CELLS = CELLS[0] * CELLS[1]


def train_extractor(
    corpus: Corpus, model: ShapeModel, rng: np.random.Generator
) -> tuple[Extractor, Cohort]:
    """Learn from the faces as `model` aligns them, and from spoiled copies."""

    def jets_of(face: Face) -> Floats:
        aligned = AlignedFace.of(face, model)
        return jets(aligned.grey, aligned.shape)

    # Beyond a close crop's border there are only streaks, which must not pass for detail.
    fitted = corpus.fitted
    whole = fitted[corpus.whole[fitted]] if corpus.whole.mean() > _FEWEST_WHOLE else fitted
    sample = [corpus.faces[row] for row in rng.permutation(whole)[:_MEAN_FACES]]
    encoder = _train_encoder(np.stack(list(islice(map(jets_of, sample), _ENCODER_FACES))), rng)
    cell_means = np.mean([encoder.encode(jets_of(face)).mean(axis=0) for face in sample], axis=0)

    def described(spoiled: Spoiled | None = None) -> Floats:
        def describe(face: Face) -> Floats:
            return descriptor(encoder.encode(jets_of(face)), cell_means)

        return np.stack(list(corpus.each(describe, spoiled)))

    each, alike = corpus.spoil_each(rng), corpus.spoil_alike(rng)
    plain, damaged = described(), described(each)
    mean, cell_weights = (
        plain[whole].mean(axis=0),
        _cell_weights(plain[whole], corpus.people[whole]),
    )
    weights = np.repeat(cell_weights, len(mean) // _CELLS)
    groups = by_person((plain[fitted] - mean) * weights, corpus.people[fitted])
    simulated = (damaged - plain[each.rows]) * weights
    seed = int(rng.integers(2**31))
    axes = discriminant_axes(groups, simulated, VECTOR_SIZE, seed) * weights
    del groups, simulated
    undamaged = plain[fitted[::2]]  # about as many as the damaged ones
    novelty = _novelty([undamaged, np.concatenate([undamaged, damaged])], cell_weights)
    extractor = Extractor(encoder, cell_means, Whitening.of(mean, axes), novelty)

    def measured(descriptors: Floats) -> Measured:
        blocks = np.array_split(descriptors, -(-len(descriptors) // 256))
        return Measured(*map(np.concatenate, zip(*map(extractor.measure, blocks), strict=True)))

    spoiled = (each, measured(damaged)), (alike, measured(described(alike)))
    return extractor, train_cohort(corpus, measured(plain), *spoiled, seed)


def _train_encoder(halves: Floats, rng: np.random.Generator) -> JetEncoder:
    """The engine's kernel 2DPCA, with each face as a matrix of one jet a row."""
    stack = halves.reshape(len(halves), -1, halves.shape[-1])
    kernel = Kernel("rbf", gamma=_GAMMA_FACTOR * scaled_gamma("rbf", stack))
    seed = int(rng.integers(2**31))
    problem = Problem(stack, kernel, n_components=_COMPONENTS, n_centres=_CENTRES, seed=seed)
    fitted = solve(problem, "landmarks").projection
    weights = fitted.weights * (fitted.eigenvalues / fitted.eigenvalues[0]) ** _WHITENING_POWER
    parts = fitted.centres, kernel.gamma, weights
    return JetEncoder(*(np.asarray(part, np.float32) for part in parts))


def _cell_weights(descriptors: Floats, people: Rows) -> Floats:
    """Fisher's ratio of each cell, so that eyes count for more than the wall behind the ears."""
    within = np.square(differences(by_person(descriptors, people))).mean(axis=0)
    ratio = descriptors.var(axis=0).reshape(_CELLS, -1).sum(1) / within.reshape(_CELLS, -1).sum(1)
    # A ratio of 1 is chance. Powers from 0.9 to 1.25 named as many people.
    return np.asarray(np.maximum(ratio - 1, 0.01) ** 0.9, np.float32)


def _novelty(populations: list[Floats], cell_weights: Floats) -> CellNovelty:
    means, whiteners = [], []
    for descriptors in populations:
        cells = descriptors.reshape(len(descriptors), _CELLS, -1).transpose(1, 0, 2)
        means.append(cells.mean(axis=1))
        cells = cells - means[-1][:, None]
        variances, axes = np.linalg.eigh(cells.transpose(0, 2, 1) @ cells / len(descriptors))
        # The floor is low, unless the faces are too few to show how little they vary.
        floor = max(0.002, 5 / len(descriptors)) * variances.mean(axis=1, keepdims=True)
        whiteners.append((axes / np.sqrt(variances + floor)[:, None])[..., :_QUIET_AXES])
    shares = np.square(cell_weights)
    return CellNovelty(np.array(means), np.array(whiteners, np.float16), shares / shares.sum())
