"""Work out how to call a user's own network: its file tells the shapes, and a trial the pixels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from subface.errors import DataFileError, MissingExtraError, NotEnoughDataError
from subface.faces.face import Face
from subface.faces.geometry import Pixels
from subface.files.pixels import to_grey
from subface.matching.vectors import unit
from subface.methods.sface.align import SIDE, aligned
from subface.methods.sface.detector import Detector
from subface.methods.sface.downloads import NetworkFile
from subface.methods.sface.embed import Embedder, Signature

# The numbers for black and white that published networks take.
_RANGES = ((0.0, 255.0), (-1.0, 1.0), (0.0, 1.0))
_TRIAL_FACES = 48
# Nearly all networks take RGB, so BGR must do better by more than chance would make it.
_BGR_HANDICAP = 0.98
# A face is held against this quantile of the others, and not their mean: a network that is fed
# wrongly may give most faces one vector, and still tell them from the rest by a black border.
_RIVAL = 0.8
_WANTED = "An ArcFace-style network takes one aligned colour face as floats and gives one vector."


def probe(path: str | os.PathLike[str], faces: Sequence[Face], detector: Detector) -> Embedder:
    """The embedder in an ONNX file, fed in the way that best tells these faces apart.

    A few dozen faces are tried, spread over the list. They should be of several people, and some
    must be in colour for a network that takes BGR to be recognised as one.
    """
    if len(faces) < 2:
        raise NotEnoughDataError("Trying out a network takes two faces at least. Add photos.")
    file = NetworkFile.at(path)
    signature = read_signature(file)
    by_colour = [face for face in faces if face.crop.ndim == 3]
    pool = by_colour if len(by_colour) >= min(_TRIAL_FACES, len(faces)) // 2 + 1 else faces
    chosen = pool[:: -(-len(pool) // _TRIAL_FACES)]
    pictures = [aligned(f.crop, detector.landmarks(f).points, signature.size) for f in chosen]
    ways = [
        Embedder(file, replace(signature, black=black, white=white, bgr=bgr))
        for bgr in (False, True)
        for black, white in _RANGES
    ]
    merits = [_separation(way, pictures) * _BGR_HANDICAP**way.signature.bgr for way in ways]
    if max(merits) <= 0:
        raise DataFileError(f"{file.path} does not tell faces apart. {_WANTED}")
    return ways[int(np.argmax(merits))]


def read_signature(file: NetworkFile) -> Signature:
    """The names and sizes in a file. It does not say which pixel values the network wants."""
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError:
        raise MissingExtraError("A network of your own", "sface") from None
    try:
        graph = onnx.load_model_from_string(file.path.read_bytes()).graph
    except DecodeError:
        raise DataFileError(f"{file.path} is not an ONNX file. Export it again.") from None
    if any(weight.data_location == onnx.TensorProto.EXTERNAL for weight in graph.initializer):
        raise DataFileError(f"{file.path} keeps its weights in other files. Export it as one file.")
    # Some exporters list the weights as inputs too.
    needed = {name for node in graph.node for name in node.input}
    needed -= {weight.name for weight in graph.initializer}
    inputs = [each for each in graph.input if each.name in needed]
    shape = _shape(inputs[0]) if len(inputs) == 1 else []
    if len(shape) != 4 or 3 not in (shape[1], shape[3]):
        taken = ", ".join(str(_shape(each)) for each in inputs) or "nothing"
        raise DataFileError(f"{file.path} takes {taken}. {_WANTED}")
    if inputs[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
        raise DataFileError(f"{file.path} does not take float32. {_WANTED}")
    # Beside the vector, a network may give one number for its quality.
    widths = {each.name: int(np.prod(_shape(each)[1:])) for each in graph.output}
    vectors = [name for name, width in widths.items() if width > 1]
    if len(vectors) != 1:
        raise DataFileError(f"{file.path} gives {len(vectors)} vectors of a fixed size. {_WANTED}")
    channels_last = shape[1] != 3
    rows, columns = (side or SIDE for side in (shape[1:3] if channels_last else shape[2:]))
    (output,) = vectors
    return Signature(inputs[0].name, output, widths[output], rows, columns, channels_last)


def _shape(value: Any) -> list[int]:
    """A length that the file leaves open is 0."""
    return [max(dimension.dim_value, 0) for dimension in value.type.tensor_type.shape.dim]


def _separation(embedder: Embedder, pictures: list[Pixels]) -> float:
    """How much nearer a face is to its own darker, grey mirror image than to those of the others.

    A network that is fed as in its training ignores those changes, and no labels are needed.
    """
    changed = [to_grey(picture)[:, ::-1] // 4 * 3 for picture in pictures]
    own, others = embedder.vectors(pictures), embedder.vectors(changed)
    if not (np.isfinite(own).all() and np.isfinite(others).all()):
        return 0.0
    cosines = unit(own) @ unit(others).T
    strangers = cosines[~np.eye(len(cosines), dtype=bool)].reshape(len(cosines), -1)
    return float((cosines.diagonal() - np.quantile(strangers, _RIVAL, axis=1)).mean())
