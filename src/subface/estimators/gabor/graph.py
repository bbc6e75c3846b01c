"""Elastic bunch graph matching (Wiskott, Fellous, Krueger and von der Malsburg, 1997).

Points are (x, y) in pixels, with (0, 0) at the centre of the top left pixel. A jet is the vector
of the J wavelet responses at one point, scaled to unit length.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay

from subface.estimators.gabor.jets import GaborBank

Points = NDArray[np.float64]
Jets = NDArray[np.complex64]

# Landmarks on the mean aligned face (model-labelled), as fractions of its width and height.
_MIDLINE = (0.04, 0.18, 0.35, 0.47, 0.57, 0.66, 0.74, 0.83, 0.95)
_LEFT_HALF = (
    (0.28, 0.06), (0.14, 0.19), (0.32, 0.18),  # hairline, forehead
    (0.19, 0.32), (0.30, 0.30), (0.41, 0.32),  # eyebrow
    (0.21, 0.39), (0.30, 0.39), (0.39, 0.39), (0.30, 0.47),  # eye
    (0.40, 0.60), (0.25, 0.56),  # nostril, cheek
    (0.34, 0.73),  # corner of the mouth
    (0.09, 0.38), (0.10, 0.53), (0.14, 0.68), (0.21, 0.81), (0.34, 0.91),  # outline
)  # fmt: skip

_FACE_PIXELS = 64 * 80  # the size of face for which the wavelets and distances below are chosen
_SHIFT = 8  # how far the whole graph may move
_REACH = 4  # how far one node may then move
# A step of 6% moves the outline by about two pixels, which single nodes can make up.
_STRETCHES = (0.88, 0.94, 1.0, 1.06, 1.12)
_SWEEPS = 3  # each carries a node's pull one edge further, across most of a face
_SCALES = 5  # as in the paper
_SIGMA = math.pi  # half the paper's, as these faces are half the size


def landmarks(shape: tuple[int, int]) -> Points:
    """The nodes of the model graph, (N, 2), on an aligned face of shape (h, w)."""
    left = np.array(_LEFT_HALF)
    right = np.column_stack([1 - left[:, 0], left[:, 1]])
    middle = np.column_stack([np.full(len(_MIDLINE), 0.5), _MIDLINE])
    return np.asarray(np.concatenate([middle, left, right]) * shape[::-1] - 0.5)


class JetField:
    """The jets of one image (h, w). On a larger image the wavelets grow with the face."""

    def __init__(self, image: NDArray[Any]) -> None:
        zoom = max(1.0, math.sqrt(image.size / _FACE_PIXELS))
        self.bank = GaborBank(_SCALES, sigma=_SIGMA, top_frequency=math.pi / 2 / zoom)
        self.step = min(int(zoom), *image.shape)
        # Centring in float64 makes a flat image exactly zero, where rounding would invent jets.
        centred = image - image.mean(dtype=np.float64)
        centred /= np.abs(centred).max() or 1.0
        responses = self.bank.responses(centred[None], self.step)[0]
        self._height, self._width = responses.shape[1:]
        self._responses = responses.reshape(len(responses), -1)

    def cells(self, points: Points) -> NDArray[np.intp]:
        """The index of the sample nearest to each of points (..., 2)."""
        x, y = np.moveaxis((points + 0.5) // self.step, -1, 0).astype(np.intp)
        return np.asarray(y.clip(0, self._height - 1) * self._width + x.clip(0, self._width - 1))

    def snap(self, points: Points) -> Points:
        """The sample nearest to each of points (..., 2)."""
        y, x = np.divmod(self.cells(points), self._width)
        return np.asarray((np.stack([x, y], axis=-1) + 0.5) * self.step - 0.5)

    @cached_property
    def samples(self) -> Jets:
        """The jet of every sample, shape (cells, J)."""
        jets = np.ascontiguousarray(self._responses.T)
        parts = jets.view(np.float32)
        parts /= np.sqrt(np.einsum("ij,ij->i", parts, parts) + 1e-20)[:, None]
        return jets

    def at(self, points: Points) -> Jets:
        """The jets at points (N, 2). Between samples a wave only turns its phase."""
        turn = (points - self.snap(points)) @ self.bank.wave_vectors.T
        jets: Jets = self.samples[self.cells(points)] * np.exp(1j * turn).astype(np.complex64)
        return jets


def displacement(found: Jets, wanted: Jets, bank: GaborBank) -> Points:
    """How far to move from each jet of `found` (N, J) to meet `wanted`: shape (N, 2).

    Weighted least squares on the phase differences. Long waves go first, because a short wave's
    phase is ambiguous until the displacement is known to within half its length.
    """
    waves = bank.wave_vectors
    products = wanted * found.conj()
    weights, phases = np.abs(products), np.angle(products)
    moves = np.zeros((len(found), 2))
    for first in reversed(range(0, len(waves), bank.orientations)):
        k, weight = waves[first:], weights[:, first:]
        left = (phases[:, first:] - moves @ k.T + np.pi) % (2 * np.pi) - np.pi
        # Along a straight edge nothing fixes the position; the ridge leaves it where it is.
        normal = (k.T * weight[:, None]) @ k + 1e-3 * (k[0] @ k[0]) * np.eye(2)
        moves += np.linalg.solve(normal, ((weight * left) @ k)[..., None])[..., 0]
    return moves


@dataclass(frozen=True)
class BunchGraph:
    """Nodes (N, 2) with the jets that M faces have at each, shape (N, M, J)."""

    nodes: Points
    jets: Jets
    stiffness: float

    @classmethod
    def from_faces(cls, mean: NDArray[Any], faces: NDArray[Any], stiffness: float) -> "BunchGraph":
        """Lay the landmarks on the mean face (h, w) and carry them to faces (M, h, w)."""
        nodes = landmarks(mean.shape)
        first = cls(nodes, JetField(mean).at(nodes)[:, None], stiffness)
        graphs = [field.at(first.match(field)) for field in map(JetField, faces)]
        return cls(nodes, np.stack(graphs, axis=1), stiffness)

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        """Pairs of neighbouring nodes, shape (E, 2)."""
        sides = Delaunay(self.nodes).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)
        return np.unique(np.sort(sides), axis=0).astype(np.intp)

    def match(self, field: JetField) -> Points:
        """Where the nodes lie on an image, shape (N, 2)."""
        rigid = self._place(field)
        points, experts = self._relax(field, rigid)
        moves = displacement(field.at(points), experts, field.bank)
        return np.asarray(points + moves.clip(-field.step, field.step))

    def _place(self, field: JetField) -> Points:
        """Shift and stretch the whole graph. Magnitudes change slowly, so a coarse scan will do."""
        average = np.abs(self.jets).mean(axis=1)
        similarity = np.abs(field.samples) @ (average.T / (np.linalg.norm(average, axis=1) + 1e-20))
        centre = self.nodes.mean(axis=0)

        def best(graphs: Points) -> Points:
            total = similarity[field.cells(graphs), np.arange(len(self.nodes))].sum(axis=1)
            return np.asarray(graphs[total.argmax()])

        shift = best(self.nodes + field.step * 2 * _square(_SHIFT // 2)[:, None]).mean(axis=0)
        stretches = np.array(list(itertools.product(_STRETCHES, repeat=2)))
        shapes = (self.nodes - centre) * stretches[:, None, None] + shift
        return best((shapes + field.step * _square(1)[:, None]).reshape(-1, *self.nodes.shape))

    def _relax(self, field: JetField, rigid: Points) -> tuple[Points, Jets]:
        """Move single nodes to raise the similarity with phase, less the strain on the edges.

        Returns the points and, for each, its local expert: the jet of the bunch that fits best.
        """
        spots = field.snap(rigid[:, None] + field.step * _square(_REACH))
        # For unit jets, sum(a a' cos(phi - phi')) is the real dot product of their parts.
        found = field.samples[field.cells(spots)].view(np.float32)
        fits = self.jets.view(np.float32) @ found.transpose(0, 2, 1)
        similarity = fits.max(axis=1)
        offsets = spots - rigid[:, None]
        springs, groups = self._springs
        everyone = np.arange(len(rigid))
        chosen = np.zeros(len(rigid), dtype=np.intp)
        # The strain is quadratic in a node's offset, given those of its neighbours.
        gain = similarity - springs.sum(axis=1)[:, None] * (offsets**2).sum(axis=2)
        for group in groups * _SWEEPS:
            pull = springs[group] @ offsets[everyone, chosen]
            chosen[group] = (gain[group] + 2 * (offsets[group] @ pull[..., None])[..., 0]).argmax(1)
        experts = fits[everyone, :, chosen].argmax(axis=1)
        return spots[everyone, chosen], self.jets[everyone, experts]

    @cached_property
    def _springs(self) -> tuple[Points, list[NDArray[np.intp]]]:
        """Each edge's weight (N, N), and groups of nodes that share none and may move together."""
        count = len(self.nodes)
        start, end = self.edges.T
        springs = np.zeros((count, count))
        lengths = ((self.nodes[start] - self.nodes[end]) ** 2).sum(axis=1)
        springs[start, end] = springs[end, start] = self.stiffness * count / len(start) / lengths
        colours = np.full(count, -1)
        for node in range(count):
            colours[node] = min(set(range(count)) - set(colours[springs[node] > 0]))
        return springs, [np.flatnonzero(colours == colour) for colour in np.unique(colours)]


def _square(reach: int) -> Points:
    """Whole-number offsets within `reach` on both axes, nearest first so that ties stay put."""
    offsets = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T.astype(np.float64)
    return offsets[np.argsort((offsets**2).sum(axis=1), kind="stable")]
