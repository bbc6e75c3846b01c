"""Tiny ONNX files with the inputs and outputs of YuNet and SFace, and faces that they can see.

A toy face is a square with full red and no blue. Its green, a pattern that is the same in a
mirror, says who it is.
"""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from subface.methods.sface.align import MEAN_POINTS

# The toy detector measures the red within this many cells of 8 pixels, and sees faces up to a side
# of 100 pixels, so faces must be 110 pixels apart.
_REACH, _LARGEST = 13, 100


def photo(size, *faces):
    """A grey picture of this (width, height) with faces given as (person, x, y, side)."""
    pixels = np.full((size[1], size[0], 3), 128, np.uint8)
    for person, x, y, side in faces:
        half = np.random.default_rng(person).integers(120, 256, (4, 2), np.uint8)
        pattern = np.hstack([half, half[:, ::-1]])
        pixels[y : y + side, x : x + side] = 255, 0, 0
        # Sharp edges, or the face would be too blurred to be judged.
        blocks = cv2.resize(pattern, (side, side), interpolation=cv2.INTER_NEAREST_EXACT)
        pixels[y : y + side, x : x + side, 1] = blocks
    return pixels


class _Graph:
    def __init__(self):
        self.nodes, self.weights = [], []

    def __call__(self, operator, *inputs, name=None, **attributes):
        names = [each if isinstance(each, str) else self._weight(each) for each in inputs]
        name = name or f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _weight(self, values):
        array = np.asarray(values)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self.weights.append(numpy_helper.from_array(array, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def mix(self, source, matrix, bias=None):
        """Each output channel as a weighted sum of the input's."""
        matrix = np.array(matrix, float)
        bias = np.zeros(len(matrix)) if bias is None else np.array(bias, float)
        return self("Conv", source, matrix[..., None, None], bias, kernel_shape=[1, 1])

    def pool(self, source, side):
        return self("AveragePool", source, kernel_shape=[side] * 2, strides=[side] * 2)

    def save(self, path, inputs, outputs):
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in each]
            for each in (inputs.items(), outputs.items())
        ]
        graph = helper.make_graph(self.nodes, "toy", *ends, self.weights)
        opsets = [helper.make_opsetid("", 13)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path


def write_detector(path):
    """Each cell inside a face reports the centre and the size of the red around it."""
    node = _Graph()
    red = node.pool(node("Relu", node.mix("input", [[-1 / 255, 0, 1 / 255]])), 8)
    down, across = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1]
    area, *moments = (
        node("Conv", red, kernel[None, None] * 1.0, kernel_shape=kernel.shape, pads=[_REACH] * 4)
        for kernel in (np.ones_like(down), across, down)
    )
    area = node.mix(area, [[1]], [1e-3])
    side = node("Sqrt", area)
    x, y = (node("Div", moment, area) for moment in moments)
    measures = node("Concat", x, y, side, node("Log", side), axis=1)
    marks = [row for point in MEAN_POINTS for row in ([1, 0, point.real, 0], [0, 1, point.imag, 0])]
    maps = {
        "cls": node.mix(red, [[0.9]]),
        "obj": node("Sigmoid", node.mix(side, [[-20]], [20 * _LARGEST / 8])),
        "bbox": node.mix(measures, np.eye(4)[[0, 1, 3, 3]], [0.5, 0.5, 0, 0]),
        "kps": node.mix(measures, marks, [3.5 / 8] * 10),
    }
    outputs = {}
    for (kind, fine), width in zip(maps.items(), (1, 1, 4, 10), strict=True):
        for stride in (8, 16, 32):
            grid = fine
            if stride > 8:  # the coarser grids see nothing
                grid = node.mix(node.pool(red, stride // 8), np.zeros((width, 1)))
            rows = node("Transpose", grid, perm=[0, 2, 3, 1])
            name = node("Reshape", rows, [1, -1, width], name=f"{kind}_{stride}")
            outputs[name] = [1, (640 // stride) ** 2, width]
    return node.save(path, {"input": [1, 3, 640, 640]}, outputs)


def write_embedder(
    path, *, names=("data", "fc1"), side=112, width=128, channels_last=False, black=0, white=255
):
    """A random projection of the green pattern. Pixels beyond its range leave it blind."""
    node = _Graph()
    pixels = node("Transpose", names[0], perm=[0, 3, 1, 2]) if channels_last else names[0]
    gain = 1 / (white - black)
    green = node("Clip", node.mix(pixels, [[0, gain, 0]], [-black * gain]), 0.0, 1.0)
    cells = node("Flatten", node.pool(green, side // 8))
    weights = np.zeros((8, 8, width))
    weights[1:7, 1:7] = np.random.default_rng(0).normal(size=(6, 6, width))
    weights[1:7, 1:7] -= weights[1:7, 1:7].mean(axis=(0, 1))
    node("Gemm", cells, weights.reshape(64, width), np.full(width, 0.02), name=names[1])
    shape = ["n", side, side, 3] if channels_last else ["n", 3, side, side]
    return node.save(path, {names[0]: shape}, {names[1]: ["n", width]})
