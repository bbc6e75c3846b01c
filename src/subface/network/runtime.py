"""Run an ONNX file."""

from collections.abc import Sequence
from queue import Empty, SimpleQueue
from typing import Any

import cv2
import numpy as np

from subface.matching.vectors import Floats
from subface.network.downloads import NetworkFile


class Network:
    """One input and the named outputs of an ONNX file. Threads may share it."""

    def __init__(self, file: NetworkFile, source: str, outputs: Sequence[str]) -> None:
        self._file, self._source, self._outputs = file, source, list(outputs)
        self._idle: SimpleQueue[Any] = SimpleQueue()

    def __call__(self, tensor: Floats) -> list[Floats]:
        try:
            net = self._idle.get_nowait()
        except Empty:
            net = cv2.dnn.readNetFromONNX(np.fromfile(self._file.path, np.uint8))
        net.setInput(tensor, self._source)
        outputs = [output.copy() for output in net.forward(self._outputs)]
        self._idle.put(net)
        return outputs
