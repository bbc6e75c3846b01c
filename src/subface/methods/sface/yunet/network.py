"""One pass of the YuNet detector (Wu, Peng and Yu, 2023) over one picture."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from subface.faces.geometry import Pixels, Shape
from subface.methods.sface.downloads import NetworkFile
from subface.methods.sface.runtime import Graph, Network, planes_of

# The side of the square picture that `YuNet.in_view` takes.
VIEW = 128
_STRIDES = (8, 16, 32)
_OUTPUTS = tuple(f"{kind}_{step}" for kind in ("cls", "obj", "bbox", "kps") for step in _STRIDES)
# Boxes of one face share more than this much of the smaller one; those of neighbours do not.
_SAME_FACE = 0.5


@dataclass(frozen=True, eq=False)
class Detection:
    """A face as YuNet reports it: a box's centre and size as x + iy, and five landmarks."""

    confidence: float
    centre: complex
    size: complex
    points: Shape

    @property
    def width(self) -> float:
        """The mean of the box's two sides."""
        return (self.size.real + self.size.imag) / 2

    def moved(self, scale: complex, shift: complex) -> "Detection":
        """The same face after the similarity transform `scale * point + shift`."""
        centre, points = scale * self.centre + shift, scale * self.points + shift
        on_its_side = abs(scale.imag) > abs(scale.real)
        size = complex(self.size.imag, self.size.real) if on_its_side else self.size
        return Detection(self.confidence, centre, abs(scale) * size, points)

    def zoomed(self, zoom: float) -> "Detection":
        """The same face in a picture that is `zoom` times as large."""
        return self.moved(zoom, (zoom - 1) / 2 * (1 + 1j))

    def overlaps(self, other: "Detection") -> bool:
        """Whether the two must be of one face."""
        apart, own, others = self.centre - other.centre, self.size, other.size
        across = min((own.real + others.real) / 2 - abs(apart.real), own.real, others.real)
        if across <= 0:
            return False
        down = min((own.imag + others.imag) / 2 - abs(apart.imag), own.imag, others.imag)
        return across * down > _SAME_FACE * min(own.real * own.imag, others.real * others.imag)


class YuNet:
    """Sees faces from about 10 to 300 pixels wide."""

    def __init__(self, file: NetworkFile) -> None:
        # Views have a network of their own, since OpenVINO plans anew for each change of size.
        # The scan only proposes faces, so it can do with less precision.
        self._any_size = Network(Graph(file, "input", (1, 3, -1, -1), _OUTPUTS, bfloat16=True))
        self._for_views = Network(Graph(file, "input", (1, 3, VIEW, VIEW), _OUTPUTS))

    def in_picture(self, picture: Pixels, least_confidence: float) -> list[Detection]:
        """The faces in a grey or RGB picture, surest first."""
        return distinct(_detections(self._any_size, picture, least_confidence))

    def in_view(self, view: Pixels, least_confidence: float) -> Iterator[Detection]:
        """The detections in a picture of `VIEW` pixels a side, surest first. A face has several."""
        return _detections(self._for_views, view, least_confidence)


def _detections(network: Network, picture: Pixels, least_confidence: float) -> Iterator[Detection]:
    """What the cells of the network's three grids report, surest first."""
    rows, columns = picture.shape[:2]
    height, width = (-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in (rows, columns))
    tensor = np.zeros((1, 3, height, width), np.float32)
    for channel, plane in enumerate(planes_of(picture, bgr=True)):
        tensor[0, channel, :rows, :columns] = plane
    outputs = network(tensor)
    is_face, is_object, boxes, marks = (
        np.concatenate(outputs[at : at + 3], axis=1)[0] for at in range(0, 12, 3)
    )
    confidences = np.sqrt(is_face * is_object).ravel()
    kept = np.flatnonzero(confidences >= least_confidence)
    cells, strides = _anchors(height, width)
    for row in kept[np.argsort(-confidences[kept], kind="stable")]:
        cell, stride = complex(cells[row]), int(strides[row])
        x, y, log_width, log_height = boxes[row].tolist()
        # A box counts from the picture's corner, and we from its first pixel's centre.
        centre = (cell + complex(x, y)) * stride - 0.5 - 0.5j
        size = complex(math.exp(log_width), math.exp(log_height)) * stride
        points = (cell + marks[row].astype(np.float64).view(np.complex128)) * stride
        yield Detection(float(confidences[row]), centre, size, points)


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """Non-maximum suppression: the surest detection of each face, surest first."""
    kept: list[Detection] = []
    for detection in sorted(detections, key=lambda each: -each.confidence):
        if not any(map(detection.overlaps, kept)):
            kept.append(detection)
    return kept


@lru_cache(maxsize=16)
def _anchors(height: int, width: int) -> tuple[Shape, NDArray[np.intp]]:
    """Each output row's cell as column + i row, and that cell's side in pixels."""
    grids = [
        (np.arange(width // stride) + 1j * np.arange(height // stride)[:, None]).ravel()
        for stride in _STRIDES
    ]
    return np.concatenate(grids), np.repeat(_STRIDES, [len(grid) for grid in grids])
