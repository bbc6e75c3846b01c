"""Face sets kept as arrays: `.npz` and MATLAB files in the layouts that researchers pass round."""

import math
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subface.datafiles.archive import read_arrays
from subface.errors import DataFileError, InputError
from subface.evaluation import matlab
from subface.evaluation.matlab import Variables

Array = NDArray[Any]
Size = tuple[int, int]

SUFFIXES = (".mat", ".npz")
_LABEL_NAMES = ("gnd", "label", "labels", "target", "targets", "names", "y")
# An array under a tenth of the largest is taken for notes on the images, such as eye positions.
_RIVAL_RATIO = 10


def read_array_file(path: Path, size: Size | None) -> tuple[Array, Array]:
    """The images and labels of a `.npz` or `.mat` file, as `as_stack` gives them."""
    is_matlab = path.suffix.lower() == ".mat"
    variables = matlab.read_plain(path) if is_matlab else read_arrays(path)[0]
    images, labels = _images_among(variables), []
    if images is not None:
        vectors = _vectors_for(images, variables)
        if is_matlab and not any(name.lower() in _LABEL_NAMES for name in vectors):
            nested = matlab.read_label_like(path, images.shape)
            variables, vectors = variables | nested, vectors | nested
        labels = _likely_labels(vectors)
    if images is None or len(labels) != 1:
        found = ", ".join(f"{name} {array.shape}" for name, array in variables.items())
        raise DataFileError(
            f"{path}: cannot tell the images and the labels among: {found or 'no plain arrays'}. "
            "Save one array of images, and one vector called 'labels' or 'gnd'."
        )
    try:
        return as_stack(images, labels[0], size, column_major=is_matlab)
    except InputError as error:
        raise DataFileError(f"{path}: {error}") from None


def as_stack(
    images: Array, labels: Array, size: Size | None, *, column_major: bool = False
) -> tuple[Array, Array]:
    """Images (n, h, w) or (n, h, w, 3) and labels (n,), from a stack or from flat rows."""
    if not _is_vector(labels) or labels.dtype.kind not in "biufSUO":
        raise InputError(f"Give one number or name per image; the labels are {labels.shape}.")
    labels = labels.ravel()
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        if not all(isinstance(label, Real) for label in labels):
            raise InputError("Some labels are missing, or mix numbers and text. Give one kind.")
        labels = labels.astype(np.float64)
    if images.dtype.kind not in "biuf" or images.ndim not in (2, 3, 4) or not images.size:
        raise InputError(
            "The images must be numbers, as a stack (n, h, w) or as rows (n, h * w); "
            f"these are {images.dtype} of shape {images.shape}."
        )
    # MATLAB stacks along the last axis and NumPy along the first; both keep one image a row.
    ends = (-1, 0) if column_major and images.ndim > 2 else (0, -1)
    axis = next((end for end in ends if images.shape[end] == len(labels)), None)
    if axis is None:
        raise InputError(
            f"There are {len(labels)} labels for images of shape {images.shape}. "
            "Give one label per image."
        )
    if any(part.dtype.kind == "f" and not np.isfinite(part).all() for part in (images, labels)):
        raise InputError("The images or labels hold NaN or infinity. Leave those images out.")
    images = np.moveaxis(images, axis, 0)
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    if images.ndim == 4 and images.shape[3] != 3:
        raise InputError(
            f"Each image must be grey (h, w) or RGB (h, w, 3), not {images.shape[1:]}. "
            "Put the colours last."
        )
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
        f"Say so with `size`{example}."
    )


def _is_vector(array: Array) -> bool:
    return array.size > 1 and array.size == max(array.shape)


def _images_among(variables: Variables) -> Array | None:
    """The one array of images."""
    stacks = [array for array in variables.values() if array.ndim > 1 and not _is_vector(array)]
    images = max(stacks, key=lambda array: (array.size, array.ndim), default=None)
    # Beside the training images may lie the test images, which must not be dropped in silence.
    # The same images as flat rows, which scikit-learn's data sets also hold, are no rival.
    if images is None or any(
        array is not images
        and array.size * _RIVAL_RATIO > images.size
        and not np.array_equal(array.ravel(), images.ravel())
        for array in stacks
    ):
        return None
    return images


def _vectors_for(images: Array, variables: Variables) -> Variables:
    """The variables that have an entry for each image."""
    # MATLAB's row of characters is read as one text, and may be a letter for each image.
    spelt = {
        name: np.array(list(array.item())) if array.dtype.kind == "U" and array.size == 1 else array
        for name, array in variables.items()
        if array.size > 1 or name.lower() in _LABEL_NAMES
    }
    return {
        n: array for n, array in spelt.items() if _is_vector(array) and array.size in images.shape
    }


def _likely_labels(vectors: Variables) -> list[Array]:
    """Those with a usual name, or else those that repeat a value, as file names do not."""
    named = [array for name, array in vectors.items() if name.lower() in _LABEL_NAMES]
    repeating = [array for array in vectors.values() if len(set(array.flat)) < array.size]
    return named or repeating or list(vectors.values())
