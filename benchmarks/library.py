"""The photo library: `python -m benchmarks.library`. Most parts need the public face sets."""

import argparse
import sys
import tempfile
import time
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics.cluster import pair_confusion_matrix

from benchmarks.media import people_of
from benchmarks.timing import Row, in_child, megabytes, print_table
from subface import Recognizer
from subface.library.clustering import cluster
from subface.library.grouping import group_faces

LEAST_F = {"caltech": 0.98, "orl": 0.95, "lfw-test": 0}


def pairwise_f(truth: Iterable[Hashable], found: Iterable[int]) -> tuple[float, float, float]:
    """The F-score, precision and recall over pairs of faces."""
    (_, wrong), (missed, right) = pair_confusion_matrix(list(map(str, truth)), list(found))
    precision, recall = right / max(right + wrong, 1), right / max(right + missed, 1)
    return 2 * right / max(2 * right + wrong + missed, 1), precision, recall


def clusters(scratch: Path, data: Path) -> Iterator[Row]:
    """A photo in which no face is found counts as a group of its own."""
    for name, least in LEAST_F.items():
        photos = [photo for person in people_of(data / name) for photo in person]
        began = time.perf_counter()
        faces = cluster(photos, cropped=name == "orl", face="central").faces
        taken = time.perf_counter() - began
        groups = [face.group or -number for number, face in enumerate(faces)]
        score, precision, recall = pairwise_f([photo.parent for photo in photos], groups)
        note = f"F {score:.3f}, precision {precision:.3f}, recall {recall:.3f}"
        note += f"; {len(set(groups))} groups for {len(people_of(data / name))} people"
        yield Row(f"cluster {name}, {len(photos):,} photos", taken, note=note, holds=score >= least)


def group_synthetic(faces: int) -> tuple[float, float]:
    """The seconds and F-score on random templates: a few people seen often, and many seldom."""
    recognizer, rng = Recognizer(), np.random.default_rng(0)
    _, truth = np.unique(rng.zipf(1.2, faces), return_inverse=True)
    templates = rng.integers(-60, 61, (truth.max() + 1, recognizer.width), np.int8)[truth]
    templates += rng.integers(-40, 41, templates.shape, np.int8)
    began, found = time.perf_counter(), np.empty(faces, int)
    for number, rows in enumerate(group_faces(recognizer.pairs, templates, np.arange(faces))):
        found[rows] = number
    return time.perf_counter() - began, pairwise_f(truth, found)[0]


def many_faces(scratch: Path, data: Path, faces: int = 30_000) -> Iterator[Row]:
    (taken, score), peak = in_child(group_synthetic, faces)
    note = f"F {score:.3f}; peak {megabytes(peak)}"
    yield Row(f"group {faces:,} synthetic templates", taken, note=note, holds=peak < 1e9)


def main(arguments: list[str] | None = None) -> bool:
    """Print the table, and say whether every target was met."""
    parts = {"cluster": clusters, "many": many_faces}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the face sets")
    parser.add_argument("--only", choices=parts, help="run one part")
    options = parser.parse_args(arguments)
    chosen = [options.only] if options.only else list(parts)
    if chosen != ["many"] and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder. Give --data, or run --only many.")
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in chosen for row in parts[name](Path(scratch), options.data)]
    return print_table("The photo library", rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
