"""Checks on the images, labels and settings that an estimator is given."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from subface.errors import InputError, NotEnoughDataError
from subface.subspace import Kernel
from subface.subspace.blocks import NOT_FINITE, Stack, checked_chunks, is_dask, slices
from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.extent import Extent
from subface.subspace.kernels import KERNELS

# What scikit-learn's solvers come to here. Only its randomized one may be inexact.
_SCIKIT_LEARN_SOLVERS = {
    "svd_solver": {
        "full": "exact",
        "covariance_eigh": "exact",
        "arpack": "exact",
        "randomized": "auto",
    },
    "eigen_solver": {"dense": "exact", "arpack": "exact", "randomized": "auto"},
}


def checked_images(estimator: Any, images: Any, *, fitting: bool, on_device: bool = False) -> Stack:
    """`images` as a finite stack (n, h, w) of the size seen in `fit`, not copied if an array.

    A 2-D array is n images of one row. Fitting records `image_shape_` and `n_features_in_`.
    Another library's array is read into NumPy, unless it may stay `on_device`.
    """
    if issparse(images):
        raise InputError("Sparse input is not supported: images are dense. Pass X.toarray().")
    if isinstance(images, list | tuple) and len(sizes := {np.shape(i) for i in images}) > 1:
        shown = " and ".join(map(str, sorted(sizes)[:2]))
        raise InputError(f"The images differ in size, such as {shown}. Resize them to one size.")
    images = usable(images, on_device=on_device)
    shape = getattr(images, "shape", ())
    if not fitting and shape and (len(shape) == 3 or estimator.image_shape_[0] > 1):
        _require_fitted_size(estimator, shape)
    if is_dask(images) or not device_of(images).is_host:
        images = checked_chunks(images) if is_dask(images) else _checked_on_device(images)
        validate_data(estimator, images, reset=fitting, skip_check_array=True)
    else:
        images = _checked_now(estimator, images, fitting)
    if images.ndim not in (2, 3) or 0 in images.shape:
        raise InputError(
            f"Expected grey images of shape (n, height, width) or (n, width), not "
            f"{tuple(images.shape)}. Convert colour images to grey first."
        )
    stack = images if images.ndim == 3 else images[:, None, :]
    if fitting:
        estimator.image_shape_ = tuple(map(int, stack.shape[1:]))
    _require_fitted_size(estimator, stack.shape)
    return stack


def is_table(X: Any) -> bool:
    """Whether a checked input has two dimensions, and so may be something other than images."""
    return bool((X.ndim if hasattr(X, "ndim") else np.asarray(X).ndim) == 2)


def usable(array: Any, *, on_device: bool) -> Any:
    """Another library's array as the engine can use it: on its device if that has float64."""
    device = device_of(array)
    if device.is_host:
        return array
    # Nothing here can be differentiated, and PyTorch would record every step.
    array = array.detach() if hasattr(array, "detach") else array
    if device.xp.isdtype(array.dtype, "real floating") and device.xp.finfo(array.dtype).bits < 32:
        array = device.cast(array, np.float32)  # NumPy has no bfloat16
    return array if on_device and device.has_float64() else to_host(array)


def checked_scores(scores: Any, width: int) -> DeviceArray:
    """What `inverse_transform` is given, as a finite array (n, width)."""
    scores = usable(scores, on_device=True)
    if device_of(scores).is_host:
        scores = check_array(scores, dtype=[np.float64, np.float32])
    else:
        scores = _checked_on_device(scores)
    if scores.ndim != 2 or scores.shape[1] != width:
        raise InputError(
            f"Expected {width} features per image, as transform gives, not {scores.shape[-1]}."
        )
    return scores


def _checked_on_device(images: DeviceArray) -> DeviceArray:
    device, is_finite = device_of(images), True
    if images.ndim:
        # In blocks, since the test makes arrays as large as its input.
        parts = slices(images.shape[0], device.block_rows(math.prod(images.shape[1:]), 1))
        is_finite = all(device.xp.all(device.xp.isfinite(images[part, ...])) for part in parts)
    if device.xp.isdtype(images.dtype, "complex floating") or not is_finite:
        raise InputError(NOT_FINITE)
    return images


def _checked_now(estimator: Any, images: Any, fitting: bool) -> Array:
    plain = type(images) is np.ndarray and images.ndim in (2, 3) and images.dtype.kind in "fiu"
    # scikit-learn's checks cost more than a small fit, so a clean array skips them.
    with np.errstate(over="ignore", invalid="ignore"):
        clean = plain and images.size and (images.dtype.kind != "f" or np.isfinite(images.sum()))
    if clean and not hasattr(estimator, "feature_names_in_"):
        if fitting:
            estimator.n_features_in_ = images.shape[1]
        if estimator.n_features_in_ == images.shape[1]:
            return np.asarray(images)
    images = validate_data(estimator, images, reset=fitting, allow_nd=True)
    if images.dtype == object:
        images = validate_data(estimator, images, reset=False, allow_nd=True)
    return np.asarray(images)


def _require_fitted_size(estimator: Any, shape: tuple[int, ...]) -> None:
    if tuple(shape[1:]) != estimator.image_shape_:
        single = ": for one image, X[None]" if tuple(shape) == estimator.image_shape_ else ""
        raise InputError(
            f"X has shape {tuple(shape)}, but {type(estimator).__name__} was fitted on "
            f"{estimator.image_shape_} images. "
            f"Pass a stack (n, height, width) of that size{single}."
        )


def checked_labels(estimator: Any, labels: Any, count: int) -> tuple[Array, Array]:
    """The sorted distinct labels, and each image's index among them."""
    if labels is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None. "
            "Give each image's person."
        )
    labels = usable(labels, on_device=False)
    if not (type(labels) is np.ndarray and labels.ndim == 1 and labels.dtype.kind in "iuU"):
        labels = column_or_1d(labels, warn=True)
        check_classification_targets(labels)
    if len(labels) != count:
        raise InputError(f"There are {count} images and {len(labels)} labels. Give one each.")
    return np.unique(labels, return_inverse=True)


def checked_weights(weights: Any, count: int) -> Array:
    """`sample_weight` as one finite number of 0 or more for each image, on the host."""
    try:
        values = np.asarray(usable(weights, on_device=False)).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must be an array of real numbers ({error}).") from error
    values = values if values.ndim else np.full(count, values)
    if values.shape != (count,):
        raise InputError(
            f"There are {count} images, and sample_weight has shape {values.shape}. "
            "Give one weight for each."
        )
    if not (values.min() >= 0 and np.isfinite(values @ values)):
        raise InputError("sample_weight holds NaN, or a negative or huge value. Mend it.")
    return values


def require_repeated_people(name: str, people: int, images: int) -> None:
    if people < 2:
        raise NotEnoughDataError(
            f"{name} tells people apart, so it needs at least two, but got one class. "
            "Add another person, or use a PCA method."
        )
    if people == images:
        raise NotEnoughDataError(
            f"{name} learns how photos of one person vary, but everyone has just one. "
            "Add a second photo of someone, or use a PCA method."
        )


def checked_count(name: str, value: Any) -> int | None:
    """A whole number from 1 up, or None."""
    if value is not None and (not isinstance(value, Integral) or int(value) < 1):
        raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
    return None if value is None else int(value)


def checked_components(value: Any, *, may_be_share: bool) -> int | float | None:
    """A whole number from 1 up, None, or for the methods that allow it a share of the variance."""
    if not may_be_share or value is None or isinstance(value, Integral):
        return checked_count("n_components", value)
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(
            "n_components must be a whole number, 1 or more, or a share of the variance between "
            f"0 and 1, not {value!r}."
        )
    return float(value)


def checked_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def checked_solver(solver: str, name: str, value: Any) -> str:
    """`solver`, or if that is "auto", what scikit-learn's setting of this `name` comes to."""
    known = {"auto": "auto"} | _SCIKIT_LEARN_SOLVERS[name]
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{name}={value!r} is not one of {', '.join(known)}.")
    return known[value] if solver == "auto" else solver


def checked_number(name: str, value: Any, *, above: float = -math.inf) -> float:
    if not isinstance(value, Real) or not above < float(value) < math.inf:
        bound = f" above {above:g}" if math.isfinite(above) else ""
        raise InputError(f"{name} must be a finite number{bound}, not {value!r}.")
    return float(value)


def checked_seed(random_state: Any) -> int:
    """None is seed 0, so that the same input always gives the same fit."""
    if random_state is None or isinstance(random_state, Integral):
        return abs(int(random_state or 0))
    return int(check_random_state(random_state).randint(2**31))


def checked_kernel(estimator: Any, measure: Callable[[], Extent]) -> Kernel:
    """The estimator's kernel. The data is measured only if a setting is left to follow it."""
    kind, gamma, coef0 = estimator.kernel, estimator.gamma, estimator.coef0
    if not callable(kind) and not (isinstance(kind, str) and kind in KERNELS):
        raise InputError(
            f"kernel={kind!r} is not supported. Pass the images themselves, never a precomputed "
            f"matrix, with one of {', '.join(KERNELS)} or a function of two blocks of rows."
        )
    degree = checked_number("degree", estimator.degree, above=0)
    coef0 = None if coef0 is None else checked_number("coef0", coef0)
    gamma = None if gamma is None else checked_number("gamma", gamma, above=0)
    if follows_data(estimator):
        extent = measure()
        gamma, coef0 = gamma or extent.gamma, extent.coef0 if coef0 is None else coef0
    return Kernel(kind, gamma or 1.0, degree, coef0 or 0.0)


def follows_data(estimator: Any) -> bool:
    """Whether the estimator's kernel has a setting that is left to follow the data."""
    return estimator.gamma is None or (estimator.coef0 is None and estimator.kernel == "poly")
