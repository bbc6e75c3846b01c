"""Passes over a stack of images `(n, h, w)` in blocks: an array, a memory map or a Dask array."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from subface.errors import InputError
from subface.parallel import share_out

Array: TypeAlias = NDArray[Any]
Stack: TypeAlias = Any  # An Array or a Dask array; Dask is optional, so its type cannot be named.
Shapes: TypeAlias = Sequence[tuple[int, ...]]
# Adds to the totals, in place, the share of a block whose first image has the given index.
Step: TypeAlias = Callable[[list[Array], Array, int], None]

_CACHED_NUMBERS = 2**16


def is_dask(images: Stack) -> bool:
    return hasattr(images, "__dask_graph__")


def checked_chunks(images: Stack) -> Stack:
    """A Dask array with whole images in each chunk, checked as the chunk is read."""
    if any(math.isnan(length) for length in images.shape):
        raise InputError("The Dask array's size is unknown. Call compute_chunk_sizes() first.")
    if images.npartitions > images.numblocks[0]:
        images = images.rechunk({0: "auto"} | dict.fromkeys(range(1, images.ndim), -1))
    return images.map_blocks(_finite, meta=np.empty((0,) * images.ndim, images.dtype))


def _finite(chunk: Array) -> Array:
    if np.iscomplexobj(chunk) or not np.isfinite(chunk).all():
        raise InputError(
            "The images contain NaN, infinity or complex numbers. Remove those images."
        )
    return chunk


def block_rows(width: int, at_least: int = 128) -> int:
    """How many rows of this width fit in a core's cache; products need `at_least` to run well."""
    return max(at_least, _CACHED_NUMBERS // max(width, 1))


def as_rows(images: Array) -> Array:
    """All rows of a stack in float64, shape (n * h, w)."""
    return np.asarray(images, dtype=np.float64).reshape(-1, images.shape[-1])


def take_rows(images: Stack, indices: Array) -> Array:
    """The given rows, counted through the whole stack, in float64."""
    image, row = np.divmod(indices, images.shape[1])
    if not is_dask(images):
        return as_rows(images[image, row])

    def pick(totals: list[Array], block: Array, first: int) -> None:
        here = (first <= image) & (image < first + len(block))
        totals[0][here] = block[image[here] - first, row[here]]

    return sum_blocks(pick, [(len(indices), images.shape[2])], images, 2**20)[0]


def spread_rows(images: Stack, count: int) -> Array:
    """Up to `count` rows from all over the stack, the same ones each time."""
    total = images.shape[0] * images.shape[1]
    if total <= count:
        return as_rows(images)
    # Golden-ratio steps never fall into step with the image height, as even steps can.
    return take_rows(images, (np.arange(count) * 0.6180339887498949 % 1 * total).astype(np.intp))


def sum_blocks(step: Step, shapes: Shapes, images: Stack, rows: int) -> list[Array]:
    """Float64 totals of the given shapes, summed by `step` over blocks of about `rows` rows."""
    if not is_dask(images):
        return _sum_chunk(step, shapes, images, rows, 0)
    from dask.delayed import delayed

    firsts = np.cumsum((0, *images.chunks[0][:-1]))
    shared = delayed(step, traverse=False)
    parts = [
        delayed(_sum_chunk)(shared, shapes, chunk, rows, int(first))
        for chunk, first in zip(images.to_delayed().ravel(), firsts, strict=True)
    ]
    while len(parts) > 1:
        parts = [delayed(_add)(parts[i : i + 4]) for i in range(0, len(parts), 4)]
    return list(parts[0].compute())


def map_blocks(
    function: Callable[[Array], Array], images: Stack, width: int, rows: int, dtype: DTypeLike
) -> Stack:
    """`function` of each block of about `rows` rows, as (n, h, width); lazy for a Dask array."""
    if is_dask(images):
        return images.map_blocks(
            lambda chunk: map_blocks(function, chunk, width, rows, dtype),
            chunks=(*images.chunks[:2], (width,)),
            meta=np.empty((0, 0, 0), dtype),
        )
    result = np.empty((*images.shape[:2], width), dtype)
    starts = _starts(images, rows)

    def work(share: range) -> None:
        for start in share:
            part = slice(start, start + starts.step)
            result[part] = function(images[part]).reshape(result[part].shape)

    share_out(work, starts)
    return result


def _starts(images: Array, rows: int) -> range:
    count = math.ceil(len(images) / max(1, rows // images.shape[1]))
    # An even number of equal blocks keeps two threads equally busy.
    count += count % 2 if count > 1 else 0
    return range(0, len(images), math.ceil(len(images) / count) if count else 1)


def _sum_chunk(step: Step, shapes: Shapes, images: Array, rows: int, first: int) -> list[Array]:
    starts = _starts(images, rows)

    def work(share: range) -> list[Array]:
        totals = [np.zeros(shape) for shape in shapes]
        for start in share:
            step(totals, images[start : start + starts.step], first + start)
        return totals

    return _add(share_out(work, starts))


def _add(parts: list[list[Array]]) -> list[Array]:
    totals = parts[0]
    for part in parts[1:]:
        totals = list(map(operator.add, totals, part))
    return totals
