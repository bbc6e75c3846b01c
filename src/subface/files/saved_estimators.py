"""Fitted estimators as data-only files: arrays and JSON, never a pickle."""

import dataclasses
import os
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from subface import estimators
from subface.errors import DataFileError, InputError
from subface.estimators.base import ImageTransformer, Unsaved
from subface.estimators.fisher import Gaussians
from subface.files.datafile import read_arrays, write_arrays
from subface.subspace import Kernel, Projection
from subface.subspace.devices import Array, device_of, to_host

FORMAT = "subface-estimator"
VERSION = 2

# Only these classes are ever built from a file.
_CLASSES: dict[str, Any] = {name: getattr(estimators, name) for name in estimators.__all__}
_RECORDS = {"Kernel": Kernel, "Projection": Projection, "Gaussians": Gaussians}


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted subface estimator to `path`, whole or not at all."""
    name = type(estimator).__name__
    if type(estimator) is not _CLASSES.get(name):
        raise InputError(f"save() takes one of subface's own estimators, not a {name}.")
    check_is_fitted(estimator)
    arrays: dict[str, Array] = {}
    fitted = {key: value for key, value in vars(estimator).items() if _is_fitted_name(key)}
    meta = {
        "format": FORMAT,
        "version": VERSION,
        "class": name,
        "params": _encode_all(_on_host(estimator.get_params()), "", arrays),
        "fitted": _encode_all(_on_host(fitted), "", arrays),
    }
    write_arrays(path, arrays, meta)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`."""
    arrays, meta = read_arrays(path)
    if meta.get("format") != FORMAT:
        raise DataFileError(f"{path} is not an estimator written by subface.save().")
    if meta.get("version") not in (1, VERSION):
        raise DataFileError(
            f"{path} has format version {meta.get('version')}, and this subface reads up to "
            f"{VERSION}. Upgrade subface."
        )
    try:
        if meta["version"] == 1:
            _upgrade_from_1(meta["fitted"])
        estimator = _CLASSES[meta["class"]](**_decode_all(meta["params"], arrays))
        fitted = _decode_all(meta["fitted"], arrays)
        vars(estimator).update({key: fitted[key] for key in filter(_is_fitted_name, fitted)})
        if isinstance(estimator, ImageTransformer):
            estimator._unsaved = Unsaved()
        check_is_fitted(estimator)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DataFileError(f"{path} is damaged ({error!r}). Save the estimator again.") from error
    return estimator


def _upgrade_from_1(fitted: dict[str, Any]) -> None:
    """Format 1 called a projection's centres its landmarks."""
    if "projection_" in fitted:
        fields = fitted["projection_"]["Projection"]
        fields["centres"] = fields.pop("landmarks")


def _on_host(values: dict[str, Any]) -> dict[str, Any]:
    return {key: item if device_of(item).is_host else to_host(item) for key, item in values.items()}


def _is_fitted_name(key: str) -> bool:
    return key.endswith("_") and not key.startswith("_")


def _encode_all(values: dict[str, Any], prefix: str, arrays: dict[str, Array]) -> dict[str, Any]:
    return {key: _encode(value, prefix + key, arrays) for key, value in values.items()}


def _encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    """`value` as JSON, in which an object has one key, its kind. Arrays move to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype != object:
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list | tuple | np.ndarray):
        kind = "objects" if isinstance(value, np.ndarray) else type(value).__name__
        return {kind: [_encode(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]}
    if type(value) in _RECORDS.values():
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {type(value).__name__: _encode_all(fields, f"{name}.", arrays)}
    raise InputError(
        f"Cannot save {name}={value!r}: the file holds only data. "
        "Use a named kernel and a whole number as random_state."
    )


def _decode_all(values: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Any]:
    return {key: _decode(value, arrays) for key, value in values.items()}


def _decode(value: Any, arrays: dict[str, Array]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return arrays[content]
    if kind in _RECORDS:
        return _RECORDS[kind](**_decode_all(content, arrays))
    items = [_decode(item, arrays) for item in content]
    return (
        np.array(items, object)
        if kind == "objects"
        else {"list": list, "tuple": tuple}[kind](items)
    )
