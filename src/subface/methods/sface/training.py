"""Learn the subspace layer on top of a network."""

import numpy as np

from subface.matching.cohort import Cohort
from subface.matching.vectors import unit
from subface.matching.whitening import Whitening
from subface.methods.sface.detect import Detector
from subface.methods.sface.embed import Embedder, Embeddings
from subface.methods.sface.model import measure
from subface.methods.training.calibration import Measured, train_cohort
from subface.methods.training.corpus import Corpus, Spoiled
from subface.methods.training.whitening import by_person, whitening_axes


def train_layer(
    corpus: Corpus, detector: Detector, embedder: Embedder, rng: np.random.Generator
) -> tuple[Whitening, Cohort]:
    """Learn from the network's vectors of the faces, and of spoiled copies."""

    def embedded(spoiled: Spoiled | None = None) -> Embeddings:
        found = list(corpus.each(lambda face: embedder.embed([face], detector), spoiled))
        vectors = np.concatenate([one.vectors for one in found])
        return Embeddings(vectors, np.concatenate([one.confidences for one in found]))

    each, alike = corpus.spoil_each(rng), corpus.spoil_alike(rng)
    plain, damaged = embedded(), embedded(each)
    fitted = unit(plain.vectors[corpus.fitted])
    everyone = np.concatenate([fitted, unit(damaged.vectors)])
    mean = everyone.mean(axis=0)
    groups = by_person(fitted, corpus.people[corpus.fitted])
    whitening = Whitening.of(mean, whitening_axes(groups, everyone - mean))

    def measured(embeddings: Embeddings) -> Measured:
        return Measured(*measure(whitening, embeddings))

    spoiled = (each, measured(damaged)), (alike, measured(embedded(alike)))
    return whitening, train_cohort(corpus, measured(plain), *spoiled, int(rng.integers(2**31)))
