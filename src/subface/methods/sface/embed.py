"""Turn faces into the raw vectors of any ArcFace-style network."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pixels
from subface.matching.vectors import Floats
from subface.methods.sface.align import SIDE, aligned, is_turned
from subface.methods.sface.detector import Detector
from subface.methods.sface.downloads import SFACE, NetworkFile
from subface.methods.sface.exposure import brightened
from subface.methods.sface.runtime import Graph, Network, planes_of


@dataclass(frozen=True)
class Signature:
    """What a network takes and gives. `dataclasses.asdict` makes it fit for a model's card.

    `input` and `output` are names in its file, `width` is the length of its vector, and `black`
    and `white` are the numbers that it takes for the pixel values 0 and 255.
    """

    input: str
    output: str
    width: int
    rows: int = SIDE
    columns: int = SIDE
    channels_last: bool = False
    bgr: bool = False
    black: float = 0.0
    white: float = 255.0

    @property
    def size(self) -> tuple[int, int]:
        """The picture's (width, height)."""
        return self.columns, self.rows


@dataclass(frozen=True)
class Embeddings:
    """For n faces, the network's vectors (n, width) and the detector's confidences (n,).

    The vectors are as the network gave them, so their lengths still tell of quality.
    """

    vectors: Floats
    confidences: Floats

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.linalg.norm(self.vectors, axis=1), np.float32)


class Embedder:
    """An ArcFace-style network. Threads may share it."""

    def __init__(self, file: NetworkFile, signature: Signature) -> None:
        self.file, self.signature = file, signature
        sides = signature.rows, signature.columns
        shape = (1, *sides, 3) if signature.channels_last else (1, 3, *sides)
        # SFace's vectors change little in eight bits. Other networks were not measured.
        int8 = file.sha256 == SFACE.sha256
        self._network = Network(Graph(file, signature.input, shape, (signature.output,), int8=int8))

    @classmethod
    def sface(cls) -> "Embedder":
        """The published SFace network, which is downloaded if need be."""
        return cls(SFACE.fetch(), Signature("data", "fc1", 128))

    @property
    def width(self) -> int:
        return self.signature.width

    def embed(self, faces: Sequence[Face], detector: Detector) -> Embeddings:
        """Align and embed faces that any method found, from their crops alone."""
        vectors = np.empty((len(faces), self.width), np.float32)
        confidences = np.empty(len(faces), np.float32)
        for row, face in enumerate(faces):
            points, confidences[row], sure = detector.landmarks(face)
            picture = brightened(aligned(face.crop, points, self.signature.size))
            # The mirror image takes as long again, which only a hard face repays.
            hard = not sure or is_turned(points)
            vectors[row] = self.vectors([picture, picture[:, ::-1]][: 1 + hard]).mean(axis=0)
        return Embeddings(vectors, confidences)

    def vectors(self, pictures: Sequence[Pixels]) -> Floats:
        """The raw vectors (n, width) of aligned pictures in grey or RGB."""
        rows = [self._network(self._tensor(picture))[0] for picture in pictures]
        return np.array(rows, np.float32).reshape(len(pictures), self.width)

    def _tensor(self, picture: Pixels) -> Floats:
        wanted = self.signature
        planes = planes_of(picture, bgr=wanted.bgr)
        tensor = np.stack(planes, axis=-1 if wanted.channels_last else 0, dtype=np.float32)[None]
        tensor *= (wanted.white - wanted.black) / 255
        tensor += wanted.black
        return tensor
