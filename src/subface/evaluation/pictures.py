"""What a fitted method has learned, as pictures: basis images, reconstructions and graphs."""

from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from subface.estimators.elastic_graph import ElasticGraph
from subface.evaluation.arrays import Array
from subface.evaluation.extraction import Extracted
from subface.evaluation.fitting import TrainingSet
from subface.evaluation.running import Study
from subface.evaluation.splits import Split
from subface.faces.method import Rows
from subface.files.pixels import eight_bit
from subface.methods.classical.method import NearestNeighbour
from subface.methods.classical.wrappers import recipe_of

# With the mean face or the test image, these fill a row of eight.
SHOWN = 7
# Enlarges a face until the nodes of its graph lie apart.
_GRAPH_ZOOM = 4


@dataclass(frozen=True)
class Strip:
    """A titled row of (caption, image of eight bits). `kind` names its file."""

    kind: str
    title: str
    images: list[tuple[str, Array]]


def pictures_of(study: Study) -> list[tuple[str, list[Strip]]]:
    """The title and the pictures of each method that has any, on each data set's first column."""
    found = []
    for summary in chain(*study.first_columns):
        trial = summary.trial
        chosen, split = trial.candidates[summary.first_choice], trial.protocol.split(0)
        if trial.protocol.pairs is None and (strips := learned(chosen, trial.people, split)):
            found.append((trial.title, strips))
    return found


def learned(extracted: Extracted, people: Rows, split: Split) -> list[Strip]:
    """Pictures of the fit to one split; none for a method that has no transformer."""
    enrolled = TrainingSet(extracted, people, split.training)
    probes = extracted.templates[split.test[extracted.found[split.test]]]
    matcher = enrolled.fit()
    if not isinstance(matcher, NearestNeighbour) or not len(probes):
        return []
    if isinstance(matcher.estimator, ElasticGraph):
        faces = matcher.method.images(probes[:: -(-len(probes) // (SHOWN + 1))])
        return [Strip("graphs", "Graphs matched to test images", _graphs(matcher.estimator, faces))]
    return _subspace(matcher, enrolled.templates, probes[:1])


def _subspace(matcher: NearestNeighbour, templates: Array, probe: Array) -> list[Strip]:
    """Regress pixels on components: exact for the linear methods, a linear pre-image for others."""
    images = matcher.method.images(templates).astype(np.float64)
    mean = images.mean(axis=0)
    known, wanted = matcher.components(templates), matcher.components(probe)[0]
    if known.shape[1] not in (1, len(mean)) or matcher.method.aligns:
        return []
    wanted = wanted - known.mean(axis=0)
    scores = (known - known.mean(axis=0)).reshape(-1, known.shape[2])
    pixels = (images - mean).reshape(len(scores), -1)

    total, estimator = scores.shape[1], matcher.estimator
    axes, exact = np.asarray(getattr(estimator, "components_", ())), None
    if (recipe := recipe_of(estimator)) and not recipe.ordered:
        # These components have no order, so the strongest come first.
        units = estimator.inverse_transform(np.eye(total + 1, total)).reshape(total + 1, -1)
        exact = units[:-1] - units[-1]
        order = np.argsort(-scores.std(axis=0) * np.linalg.norm(exact, axis=1))
        axes = exact = exact[order]
        wanted = wanted[:, order]
    elif not matcher.ordered and axes.shape != (total, mean.size):
        return []  # nothing says which of the features make one component

    def patterns(count: int) -> Array:
        if exact is not None:
            return np.asarray(exact[:count])
        return np.asarray(np.linalg.lstsq(scores[:, :count], pixels, rcond=1e-6)[0])

    if axes.shape != (total, mean.size):
        axes = patterns(total)
    # An axis of a row method is one row long; it is shown through its share of the test image.
    weights = wanted if len(wanted) > 1 else np.ones_like(wanted)
    basis = [np.outer(weights[:, j], axes[j]).reshape(mean.shape) for j in range(total)[:SHOWN]]
    counts = np.unique(np.geomspace(1, total, SHOWN).round().astype(int))
    rebuilt = [mean + (wanted[:, :c] @ patterns(c)).reshape(mean.shape) for c in counts]
    # Scaled together, so that the faces keep their brightness beside each other.
    faces = np.clip([mean, matcher.method.images(probe)[0], *rebuilt], images.min(), images.max())
    mean_face, *shown = eight_bit(faces, stretch=templates.dtype != np.uint8)
    numbered = [
        (str(number), eight_bit(image, stretch=True)) for number, image in enumerate(basis, 1)
    ]
    steps = list(zip(["test", *map(str, counts)], shown, strict=True))
    return [
        Strip("basis", "Mean face and basis images", [("mean", mean_face), *numbered]),
        Strip("rebuilt", "A test image rebuilt from its first components", steps),
    ]


def _graphs(model: ElasticGraph, faces: Array) -> list[tuple[str, Array]]:
    pictures = []
    for face, nodes in zip(faces, model.match(faces), strict=True):
        grey = cv2.resize(eight_bit(face, stretch=True), None, fx=_GRAPH_ZOOM, fy=_GRAPH_ZOOM)
        picture = np.dstack([grey] * 3)
        points = np.rint((nodes + 0.5) * _GRAPH_ZOOM).astype(np.int32)
        cv2.polylines(picture, list(points[model.edges_]), False, (90, 220, 255), 1, cv2.LINE_AA)
        for point in points.tolist():
            cv2.circle(picture, point, 4, (255, 170, 40), cv2.FILLED, cv2.LINE_AA)
        pictures.append(("", picture))
    return pictures
