"""Passes over a stack of images `(n, h, w)` in blocks: an array, a memory map or a Dask array.

A block is on the images' device. On the host, blocks are shared among threads.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, starmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from subface.errors import InputError
from subface.parallel import share_out
from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.heap import memory_reused

Stack: TypeAlias = Any  # A DeviceArray or a Dask array, which is optional and so cannot be named.
# The shape of each total; None makes it a list, to which a step appends.
Shapes: TypeAlias = Sequence[tuple[int, ...] | None]
# Adds to the totals, in place, the share of a block whose first image has the given index.
Step: TypeAlias = Callable[[list[Any], DeviceArray, int], None]

NOT_FINITE = "The images contain NaN, infinity or complex numbers. Remove those images."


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
        raise InputError(NOT_FINITE)
    return chunk


def selected(images: Stack, indices: Array) -> Stack:
    """Some of the images. Those of a memory map stay on disk, and those of a Dask array lazy."""
    device = device_of(images)
    if not device.is_host:
        return device.xp.take(images, device.put(indices, np.int64), axis=0)
    return images[indices] if is_dask(images) else _Subset(images, indices)


@dataclass(frozen=True)
class _Subset:
    """`images[indices]`, read only as it is indexed in turn."""

    images: Array
    indices: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.indices), *self.images.shape[1:]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.images.dtype

    def __getitem__(self, key: tuple[Any, Any]) -> Array:
        return np.asarray(self.images[self.indices[key[0]], key[1]])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:, ...], dtype)


def weighted(
    values: DeviceArray, weights: Array | None, first: int = 0, power: float = 1
) -> DeviceArray:
    """`values` (n, ...) of the rows from `first` on, times a power of those rows' weights."""
    if weights is None:
        return values
    device, own = device_of(values), weights[first : first + values.shape[0]] ** power
    dtype = np.float32 if values.dtype == device.xp.float32 else np.float64
    return values * device.put(own.reshape(-1, *[1] * (values.ndim - 1)), dtype)


def reshaped(array: Stack, *shape: int) -> Stack:
    """The standard's arrays have no `reshape` method, and Dask's have nothing else."""
    device = device_of(array)
    return array.reshape(shape) if device.is_host else device.xp.reshape(array, shape)


def as_rows(images: Stack) -> DeviceArray:
    """All rows of a stack in float64, shape (n * h, w), on its device."""
    return reshaped(device_of(images).cast(images, np.float64), -1, images.shape[-1])


def slices(length: int, step: int) -> list[slice]:
    """Consecutive slices that end at `length`, as the standard allows none to reach past it."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def even_slices(start: int, stop: int, count: int) -> list[slice]:
    """So many consecutive slices of nearly one length."""
    edges = [start + (stop - start) * turn // count for turn in range(count + 1)]
    return list(starmap(slice, pairwise(edges)))


def take_rows(images: Stack, indices: Array) -> Array:
    """The given rows, counted through the whole stack, on the host and in float64."""
    device, (image, row) = device_of(images), np.divmod(indices, images.shape[1])
    if not device.is_host:
        rows = reshaped(images, -1, images.shape[2])
        return to_host(as_rows(device.xp.take(rows, device.put(indices, np.int64), axis=0)))
    if not is_dask(images):
        return np.asarray(images[image, row], np.float64)
    from dask.base import compute
    from dask.delayed import delayed

    picked, tasks, places = np.empty((len(indices), images.shape[2])), [], []
    for chunk, first, stop in _chunks(images):
        if len(here := np.flatnonzero((first <= image) & (image < stop))):
            tasks.append(delayed(operator.getitem)(chunk, (image[here] - first, row[here])))
            places.append(here)
    for here, rows in zip(places, compute(*tasks), strict=True):  # type: ignore[no-untyped-call]
        picked[here] = rows
    return picked


def spread_rows(images: Stack, count: int) -> Array:
    """Up to `count` rows from all over the stack, on the host, the same ones each time."""
    total = images.shape[0] * images.shape[1]
    if total <= count:
        return to_host(as_rows(images))
    # Golden-ratio steps never fall into step with the image height, as even steps can.
    return take_rows(images, (np.arange(count) * 0.6180339887498949 % 1 * total).astype(np.intp))


def row_values(function: Callable[[DeviceArray], DeviceArray], images: Stack) -> Array:
    """One number for each row, on the host: `function` takes rows (n, w) and gives (n,)."""
    rows = device_of(images).block_rows(images.shape[2], at_least=1)
    values = map_blocks(lambda block: function(as_rows(block)), images, 1, 4 * rows, np.float64)
    return to_host(values).ravel()


def sum_blocks(step: Step, shapes: Shapes, images: Stack, rows: int) -> list[Any]:
    """Totals on the host and in float64, summed by `step` over blocks of about `rows` rows."""
    if not is_dask(images):
        return _sum_chunk(step, shapes, images, rows, 0)
    from dask.delayed import delayed

    shared = delayed(step, traverse=False)
    parts = [
        delayed(_sum_chunk)(shared, shapes, chunk, rows, first)
        for chunk, first, _ in _chunks(images)
    ]
    while len(parts) > 1:
        parts = [delayed(_add)(parts[i : i + 4]) for i in range(0, len(parts), 4)]
    return list(parts[0].compute())


def map_blocks(
    function: Callable[[DeviceArray], DeviceArray],
    images: Stack,
    width: int,
    rows: int,
    dtype: DTypeLike,
) -> Stack:
    """`function` of each block of about `rows` rows, as (n, h, width); lazy for a Dask array."""
    if is_dask(images):
        return images.map_blocks(
            lambda chunk: map_blocks(function, chunk, width, rows, dtype),
            chunks=(*images.chunks[:2], (width,)),
            meta=np.empty((0, 0, 0), dtype),
        )
    result = device_of(images).empty((*images.shape[:2], width), dtype)

    def work(share: Sequence[slice]) -> None:
        for part in share:
            result[part, ...] = reshaped(function(images[part, ...]), -1, images.shape[1], width)

    share_on_host(work, _blocks(images, rows), images)
    return result


def share_on_host(
    work: Callable[[Sequence[Any]], Any], parts: Sequence[Any], data: DeviceArray
) -> list[Any]:
    """Share the parts among threads, unless the data's own library runs each call in parallel."""
    if not (device := device_of(data)).is_host:
        with device.selected():
            return [work(parts)]
    with memory_reused(len(parts)):
        return share_out(lambda share: work([parts[index] for index in share]), range(len(parts)))


def _chunks(images: Stack) -> Iterator[tuple[Any, int, int]]:
    """Each chunk of a Dask array, delayed, with the indices at which its images start and stop."""
    edges = list(accumulate(images.chunks[0], initial=0))
    return zip(images.to_delayed().ravel(), edges[:-1], edges[1:], strict=True)


def _blocks(images: DeviceArray, rows: int) -> list[slice]:
    length = images.shape[0]
    count = math.ceil(length / max(1, rows // images.shape[1]))
    # An even number of equal blocks keeps two threads equally busy.
    count += count % 2 if count > 1 else 0
    return slices(length, math.ceil(length / count) if count else 1)


def _sum_chunk(step: Step, shapes: Shapes, images: DeviceArray, rows: int, first: int) -> list[Any]:
    def work(share: Sequence[slice]) -> list[Any]:
        totals: list[Any] = [[] if shape is None else np.zeros(shape) for shape in shapes]
        for part in share:
            step(totals, images[part, ...], first + part.start)
        return totals

    return _add(share_on_host(work, _blocks(images, rows), images))


def _add(parts: list[list[Any]]) -> list[Any]:
    totals = parts[0]
    for part in parts[1:]:
        totals = list(map(operator.add, totals, part))
    return totals
