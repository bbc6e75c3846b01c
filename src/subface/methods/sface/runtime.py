"""Run an ONNX file: with OpenVINO where it is installed, and otherwise with OpenCV.

Both give nearly the same numbers, so their vectors can share a gallery.
"""

import ctypes
import hashlib
import os
import platform
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.errors import DataFileError, InputError
from subface.faces.geometry import Pixels
from subface.matching.vectors import Floats
from subface.methods.sface.downloads import NetworkFile, cache_folder
from subface.methods.sface.quantising import quantise

RUNTIME_VARIABLE = "SUBFACE_RUNTIME"
# One loaded copy of a network, which one thread at a time may call.
Session: TypeAlias = Callable[[Floats], list[Floats]]
Kept = TypeVar("Kept")

_CONVERTER = "openvino.tools.ovc"
# Eight-bit arithmetic has been measured on these alone.
_X86 = ("x86_64", "AMD64")
_IMPORTING = threading.Lock()


@dataclass(frozen=True)
class Graph:
    """An ONNX file with its one input, that input's shape (-1 for any length), and its outputs.

    `bfloat16` says that the outputs are known to bear that precision, and `int8` that they bear
    `quantise`.
    """

    file: NetworkFile
    input: str
    shape: tuple[int, ...]
    outputs: tuple[str, ...]
    bfloat16: bool = False
    int8: bool = False


def planes_of(picture: Pixels, *, bgr: bool) -> Sequence[Any]:
    """The three channels of a grey or RGB picture, in the order that a network takes."""
    return [picture] * 3 if picture.ndim == 2 else cv2.split(picture)[:: -1 if bgr else 1]


def runtimes() -> list[str]:
    """The runtime that SUBFACE_RUNTIME names, or else all that are installed, quickest first."""
    installed = [*(["openvino"] if find_spec("openvino") else []), "opencv"]
    name = os.environ.get(RUNTIME_VARIABLE, "").strip().lower()
    if name and name not in installed:
        raise InputError(
            f"{RUNTIME_VARIABLE} is {name!r}, which is not an installed runtime. "
            f"Unset it, or set it to {' or '.join(installed)}."
        )
    return [name] if name else installed


class Network:
    """A graph that threads may share: each caller borrows a session, loaded when first needed."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._runtimes = graph, tuple(runtimes())

    def __call__(self, tensor: Floats) -> list[Floats]:
        """The graph's outputs for one input."""
        idle, session = _idle_sessions(self._graph, self._runtimes), None
        with suppress(IndexError):
            session = idle.pop()
        try:
            session = session or self._load()
            outputs = session(tensor)
        except (RuntimeError, cv2.error) as error:
            raise DataFileError(
                f"{' and '.join(self._runtimes)} cannot run {self._graph.file.path} "
                f"({' '.join(str(error).split())}). Check the file, and use OpenCV 4.11 or "
                "OpenVINO 2026.5 at least."
            ) from error
        idle.append(session)
        return outputs

    def _load(self) -> Session:
        # An older OpenVINO, installed for another program, cannot read SFace's file.
        for name in self._runtimes[:-1]:
            with suppress(ImportError, AttributeError, RuntimeError):
                return _LOADERS[name](self._graph)
        return _LOADERS[self._runtimes[-1]](self._graph)


@cache
def _idle_sessions(_graph: Graph, _runtimes: tuple[str, ...]) -> list[Session]:
    """Kept for the process, since each call of `compare` makes a recogniser of its own."""
    return []


def _opencv_session(graph: Graph) -> Session:
    # From bytes, since on Windows OpenCV cannot open a path with accents.
    net = cv2.dnn.readNetFromONNX(np.fromfile(graph.file.path, np.uint8))

    def run(tensor: Floats) -> list[Floats]:
        net.setInput(tensor, graph.input)
        return [np.array(output, np.float32) for output in net.forward(graph.outputs)]

    return run


def _openvino_session(graph: Graph) -> Session:
    request = _kept(_kept(_compiled(graph)).create_infer_request())

    def run(tensor: Floats) -> list[Floats]:
        request.set_input_tensor(_openvino()[0].Tensor(tensor, shared_memory=True))
        return list(request.infer().to_tuple())

    return run


def _compiled(graph: Graph) -> Any:
    """The graph compiled for this processor. Reading it back is quicker than compiling again."""
    with _IMPORTING:
        openvino, core = _openvino()
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    int8 = graph.int8 and platform.machine() in _X86
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if graph.bfloat16 and "BF16" in abilities else "f32",
        # The cores go to whole photos.
        "INFERENCE_NUM_THREADS": 1,
        "ENABLE_CPU_PINNING": False,
    }
    maker = openvino.__version__, core.get_property("CPU", "FULL_DEVICE_NAME"), abilities, settings
    key = repr((graph.file.sha256, graph.input, graph.shape, graph.outputs, int8, maker))
    saved = cache_folder() / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]
    with suppress(OSError, ValueError, RuntimeError):
        mapped = _kept(openvino.Tensor(_checked(saved), shared_memory=True))
        return core.import_model(mapped, "CPU", settings)
    whole = core.read_model(graph.file.path.read_bytes())
    # SFace's file lists its weights among its inputs.
    ends = [whole.output(name) for name in graph.outputs], [whole.input(graph.input).node]
    model = openvino.Model(*ends)
    model.reshape(list(graph.shape))
    if int8:
        quantise(model)
    compiled = core.compile_model(model, "CPU", settings)
    with suppress(OSError):  # without a cache, only the next start is slower
        _save(compiled.export_model().getvalue(), saved)
    return compiled


def _checked(path: Path) -> NDArray[np.uint8]:
    """What `_save` was given. OpenVINO would run damaged weights, and give everyone one vector."""
    whole = np.memmap(path, np.uint8, "c")
    if _checksum(whole[:-4].data) != whole[-4:].tobytes():
        raise ValueError(f"{path} is damaged")
    return whole[:-4]


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _save(content: bytes, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(content)
            file.write(_checksum(content))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


@cache
def _openvino() -> tuple[Any, Any]:
    """The module and its `Core`, without its model converter, which sends telemetry on import."""
    hidden = _CONVERTER not in sys.modules
    if hidden:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        openvino = import_module("openvino")
    finally:
        if hidden:
            del sys.modules[_CONVERTER]
    vars(openvino).setdefault("convert_model", _convert_model)
    return openvino, _kept(openvino.Core())


def _convert_model(*args: Any, **kwargs: Any) -> Any:
    """A host program that wants OpenVINO's converter still finds it."""
    return import_module(_CONVERTER).convert_model(*args, **kwargs)


def _kept(thing: Kept) -> Kept:
    """Never free this. OpenVINO's destructors wait for threads, and so hang a forked process."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return thing


_LOADERS: dict[str, Callable[[Graph], Session]] = {
    "openvino": _openvino_session,
    "opencv": _opencv_session,
}
