"""Learn the subspace layer on top of a network."""

import os

import numpy as np

from subface.matching.cohort import Cohort
from subface.matching.vectors import unit
from subface.matching.whitening import Whitening
from subface.methods.sface.detector import Detector
from subface.methods.sface.downloads import SFACE, NetworkFile
from subface.methods.sface.embed import Embedder, Embeddings
from subface.methods.sface.model import NetworkModel, measure, network_card
from subface.methods.sface.probe import probe, read_signature
from subface.methods.sface.yunet import YuNetDetector
from subface.methods.training.calibration import Measured, train_cohort
from subface.methods.training.corpus import Corpus, Spoiled
from subface.methods.training.job import TrainingJob
from subface.methods.training.whitening import by_person, whitening_axes


def train_network_model(job: TrainingJob, path: str | os.PathLike[str]) -> NetworkModel:
    """Learn the layer on top of the embedder in this ONNX file."""
    file = NetworkFile.at(path)
    read_signature(file)  # refuses a wrong file before the photos are read
    detector = YuNetDetector()
    corpus, card = job.read(detector.detect)
    # The published network is always fed in its known way, which a trial might not choose.
    is_published = file.sha256 == SFACE.sha256
    embedder = Embedder.sface() if is_published else probe(path, corpus.faces, detector)
    job.remark("Fitting the whitening and the cohort")
    parts = _train_layer(corpus, detector, embedder, job.rng)
    card["network"] = network_card(embedder.file)
    return NetworkModel(*parts, embedder.signature, card)


def _train_layer(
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
