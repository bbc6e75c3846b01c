"""Face sets kept as arrays: `.npz` and MATLAB files in the layouts that researchers pass round."""

import math
import zlib
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from subface.errors import DataFileError, InputError, MissingExtraError
from subface.files.datafile import MAX_BYTES, read_arrays

Array = NDArray[Any]
Size = tuple[int, int]

SUFFIXES = (".mat", ".npz")
_LABEL_NAMES = ("gnd", "label", "labels", "target", "targets", "names", "y")
_NESTED_CLASSES = ("cell", "struct", "object", "sparse", "function", "opaque")


def read_array_file(path: Path, size: Size | None) -> tuple[Array, Array]:
    """The images (n, h, w) and labels (n,) of a `.npz` or `.mat` file."""
    matlab = path.suffix.lower() == ".mat"
    variables = _read_matlab(path) if matlab else read_arrays(path)[0]
    try:
        images, labels = _pick(variables)
        return as_stack(images, labels, size, column_major=matlab)
    except InputError as error:
        raise DataFileError(f"{path}: {error}") from None


def as_stack(
    images: Array, labels: Array, size: Size | None, *, column_major: bool = False
) -> tuple[Array, Array]:
    """Images as (n, h, w) and labels as (n,), from a stack or from flat rows along either axis."""
    if not _is_vector(labels) or labels.dtype.kind not in "biufSUO":
        raise InputError(f"Give one number or name per image; the labels are {labels.shape}.")
    labels = labels.ravel()
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        if not all(isinstance(label, Real) for label in labels):
            raise InputError("Some labels are missing, or mix numbers and text. Give one kind.")
        labels = labels.astype(np.float64)
    if images.dtype.kind not in "biuf" or images.ndim not in (2, 3) or not images.size:
        raise InputError(
            "The images must be grey values, as a stack (n, h, w) or as rows (n, h * w); "
            f"these are {images.dtype} of shape {images.shape}."
        )
    # MATLAB stacks along the last axis and NumPy along the first; both keep one image a row.
    ends = (-1, 0) if column_major and images.ndim == 3 else (0, -1)
    axis = next((end for end in ends if images.shape[end] == len(labels)), None)
    if axis is None:
        raise InputError(
            f"There are {len(labels)} labels for images of shape {images.shape}. "
            "Give one label per image."
        )
    if any(part.dtype.kind == "f" and not np.isfinite(part).all() for part in (images, labels)):
        raise InputError("The images or labels hold NaN or infinity. Leave those images out.")
    images = np.moveaxis(images, axis, 0)
    if images.ndim == 2:
        width, height = _row_size(images.shape[1], size)
        images = images.reshape(-1, height, width, order="F" if column_major else "C")
    return images, labels


def _row_size(length: int, size: Size | None) -> Size:
    side = math.isqrt(length)
    width, height = size or (side, side)
    if width * height == length:
        return width, height
    likely = [f"{w}x{length // w}" for w in range(side, side * 2 // 3, -1) if length % w == 0]
    given = f", which is not {width}x{height}" if size else ""
    example = f", such as {' or '.join(likely[:3])}" if likely else ""
    raise InputError(
        f"Each image is a row of {length} values{given}. What is its width x height? "
        f"Say so with --size{example}."
    )


def _is_vector(array: Array) -> bool:
    return array.size > 1 and array.size == max(array.shape)


def _pick(variables: dict[str, Array]) -> tuple[Array, Array]:
    """The one array of images, and the vector that has an entry for each."""
    stacks = [array for array in variables.values() if array.ndim > 1 and not _is_vector(array)]
    images = max(stacks, key=lambda array: (array.size, array.ndim), default=np.empty(()))
    labels = {
        name.lower(): array
        for name, array in variables.items()
        if _is_vector(array) and array.size in images.shape
    }
    named = [name for name in labels if name in _LABEL_NAMES] or list(labels)
    # Beside the training images may lie the test images, which must not be dropped in silence.
    # The same images as flat rows, which scikit-learn's data sets also hold, are no rival.
    rivals = [
        array
        for array in stacks
        if array is not images
        and array.size * 10 > images.size
        and not np.array_equal(array.ravel(), images.ravel())
    ]
    if len(named) != 1 or rivals:
        found = ", ".join(f"{name} {array.shape}" for name, array in variables.items())
        raise InputError(
            f"cannot tell the images and the labels among: {found or 'no plain arrays'}. "
            "Save one array of images, and one vector called `labels` or `gnd` of numbers or "
            "text (not a cell array)."
        )
    return images, labels[named[0]]


def _read_matlab(path: Path) -> dict[str, Array]:
    try:
        if scipy.io.matlab.matfile_version(str(path))[0] == 2:
            return _read_hdf5(path)
        # Cells and structures declare no total size, so they could not be checked.
        listed = [item for item in scipy.io.whosmat(str(path)) if item[2] not in _NESTED_CLASSES]
        _check_size(path, (shape for _, shape, _ in listed))
        variables = scipy.io.loadmat(str(path), variable_names=[name for name, _, _ in listed])
        return {name: np.asarray(variables[name]) for name, _, _ in listed}
    except (
        scipy.io.matlab.MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error,
    ) as error:  # fmt: skip
        raise DataFileError(
            f"Cannot read {path} as a MATLAB file ({error}). Save or copy it again."
        ) from error


def _read_hdf5(path: Path) -> dict[str, Array]:
    try:
        import h5py
    except ImportError:
        raise MissingExtraError("Reading a MATLAB 7.3 file", "matlab") from None
    with h5py.File(path, "r") as file:
        # Links and external storage would read other files; MATLAB writes neither.
        own = {n: file[n] for n in file if isinstance(file.get(n, getlink=True), h5py.HardLink)}
        plain = {
            name: item
            for name, item in own.items()
            if isinstance(item, h5py.Dataset)
            and item.dtype.kind in "biuf"
            and item.shape
            and not (item.external or item.is_virtual)
        }
        _check_size(path, (item.shape for item in plain.values()))
        # HDF5 lists MATLAB's axes backwards.
        return {name: item[()].T for name, item in plain.items()}


def _check_size(path: Path, shapes: Iterable[tuple[int, ...]]) -> None:
    count, limit = sum(abs(math.prod(shape)) for shape in shapes), MAX_BYTES // 8
    if count > limit:
        raise DataFileError(
            f"Cannot read {path}: it holds {count:,} values and the limit is {limit:,}. "
            "Use fewer or smaller images."
        )
