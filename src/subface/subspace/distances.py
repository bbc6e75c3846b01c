"""How far rows lie from a fitted subspace in feature space (Hoffmann, 2007)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from subface.errors import InputError
from subface.subspace.blocks import Stack, as_rows, map_blocks, reshaped
from subface.subspace.devices import Device, DeviceArray, device_of
from subface.subspace.eigen import require_finite
from subface.subspace.kernels import Kernel, squared_lengths
from subface.subspace.projection import Projection

# A function from images (n, h, w) to squared distances (n, h), and the rows that it takes at best.
_Measure = tuple[Callable[[DeviceArray], DeviceArray], int]


def require_distances(kernel: Kernel, what: str) -> None:
    if kernel.is_indefinite:
        raise InputError(
            f"{what} needs distances in feature space, which an indefinite kernel does not have. "
            "Use a positive kernel: no sigmoid, fractional degree or negative coef0."
        )


def squared_distances(fitted: Projection, images: Stack) -> Stack:
    """Images (n, h, w) -> (n, h), from the span of the orthonormal axes through the mean."""
    device = device_of(images)
    measure, rows = (_by_residuals if fitted.kernel.power == 1 else _by_kernel)(fitted, device)

    def distances(block: DeviceArray) -> DeviceArray:
        with np.errstate(over="ignore", invalid="ignore"):
            return device.xp.clip(require_finite(measure(block)), 0.0, None)

    return map_blocks(distances, images, 1, rows, np.float64)[..., 0]


def _by_residuals(fitted: Projection, device: Device) -> _Measure:
    """Where the features can be written out, no digits need cancel."""
    fitted = fitted.explicit()
    assert fitted.mean is not None
    axes, mean = device.put(fitted.weights), device.put(fitted.mean)

    def measure(block: DeviceArray) -> DeviceArray:
        features = reshaped(fitted.kernel.lift(as_rows(block)), *block.shape[:2], -1)
        centred = as_rows(features - mean)
        centred -= centred @ axes @ axes.T
        return squared_lengths(centred)

    return measure, device.block_rows(len(fitted.weights))


def _by_kernel(fitted: Projection, device: Device) -> _Measure:
    """By Pythagoras: k(x, x) - 2 x . mean + |mean|^2, less the squared scores."""
    assert fitted.mean is not None
    # Scored as one more axis, with this offset, the mean gives x . mean - |mean|^2 / 2.
    scorer = replace(
        fitted,
        weights=np.concatenate([fitted.weights, fitted.mean[0, ..., None]], axis=-1),
        offset=np.r_[fitted.offset, fitted.mean_square / 2],
    ).scorer(device)

    def measure(block: DeviceArray) -> DeviceArray:
        scores = as_rows(scorer(block))
        from_mean = fitted.kernel.diagonal(as_rows(block)) - 2 * scores[:, -1]
        return from_mean - squared_lengths(scores[:, :-1])

    return measure, scorer.block_rows
