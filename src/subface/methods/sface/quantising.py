"""Eight-bit arithmetic for a MobileNet in OpenVINO, which nearly halves its time.

This is data-free quantisation (Nagel and others, 2019). The batch normalisation before a layer
knows each channel's mean and spread, so no sample of faces is needed to set the ranges.
"""

from importlib import import_module
from typing import Any

import numpy as np

from subface.matching.vectors import Floats

# A channel's values lie within this many standard deviations of its mean.
_REACH = 9
# The bytes' upper third stays empty, since AVX2 adds pairs of products in 16 bits, which overflow.
_USED_LEVELS = 170


def quantise(model: Any) -> None:
    """Change the pointwise convolutions and the last layer, which do nine tenths of the work."""
    ops, passes = import_module("openvino.opset13"), import_module("openvino.passes")
    passes.ConstantFolding().run_on_model(model)
    for layer in model.get_ordered_ops():
        kind = layer.get_type_name()
        if kind == "MatMul":  # bound by the reading of its weights, so its input stays as it is
            weights, _ = _in_bytes(ops, _constant(layer, 1))
            layer.input(1).replace_source_output(weights.output(0))
        elif kind == "Convolution" and _constant(layer, 1).shape[2:] == (1, 1):
            layer.output(0).replace(_pointwise(ops, layer).output(0))


def _pointwise(ops: Any, layer: Any) -> Any:
    """The same convolution on bytes. Each channel's own step goes into the weights."""
    low, high = _range(layer.input_value(0).node)
    step = np.maximum(high - low, 1e-6) / _USED_LEVELS
    zero = np.rint(-low / step)
    ends = -zero * step, (255 - zero) * step, np.float32(0), np.float32(255)
    levels = ops.fake_quantize(layer.input_value(0), *map(ops.constant, ends), 256)
    weights, rounded = _in_bytes(ops, _constant(layer, 1) * step)
    product = ops.convolution(levels, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.add(product, ops.constant(-(rounded * zero).sum(axis=1)[None]))


def _range(prelu: Any) -> tuple[Floats, Floats]:
    """The least and the most that a PReLU after a batch normalisation gives: (1, c, 1, 1) each."""
    norm, shape = prelu.input_value(0).node, (1, -1, 1, 1)
    gain, mean, _, variance = (_constant(norm, at).reshape(shape) for at in range(1, 5))
    reach = _REACH * gain * np.sqrt(variance / (variance + norm.get_attributes()["epsilon"]))
    ends = np.stack([mean - reach, mean + reach])
    ends = np.where(ends > 0, ends, ends * _constant(prelu, 1).reshape(shape))
    return ends.min(axis=0, initial=0), ends.max(axis=0, initial=0)


def _in_bytes(ops: Any, weights: Floats) -> tuple[Any, Floats]:
    """Weights rounded to a byte and a scale for each output: as a node, and as numbers."""
    peaks = abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scales = np.maximum(peaks, 1e-12) / 127
    rounded = np.rint(weights / scales).astype(np.int8)
    node = ops.multiply(ops.convert(ops.constant(rounded), "f32"), ops.constant(scales))
    return node, rounded * scales


def _constant(node: Any, port: int) -> Floats:
    return np.asarray(node.input_value(port).node.get_data(), np.float32)
