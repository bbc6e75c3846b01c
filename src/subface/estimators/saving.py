"""Fitted estimators as data-only files: arrays and JSON, never a pickle."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from subface import estimators
from subface.datafiles.archive import read_arrays, write_arrays
from subface.datafiles.records import decode, encode
from subface.errors import DataFileError, InputError
from subface.estimators.base import ImageTransformer, Unsaved
from subface.estimators.fisher import Gaussians
from subface.subspace import Kernel, Projection
from subface.subspace.devices import Array, device_of, to_host

FORMAT = "subface-estimator"
VERSION = 3

# Only these classes are ever built from a file.
_CLASSES: dict[str, Any] = {name: getattr(estimators, name) for name in estimators.NAMES}
_RECORDS = (Kernel, Projection, Gaussians)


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
        "params": encode(_on_host(estimator.get_params()), arrays),
        "fitted": encode(_on_host(fitted), arrays),
        # scikit-learn has no public way to ask what `set_output` chose.
        "output": getattr(estimator, "_sklearn_output_config", {}).get("transform"),
    }
    write_arrays(path, arrays, meta)


def load(path: str | os.PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`."""
    arrays, meta = read_arrays(path)
    if meta.get("format") != FORMAT:
        raise DataFileError(f"{path} is not an estimator written by subface.save().")
    if meta.get("version") not in (1, 2, VERSION):
        raise DataFileError(
            f"{path} has format version {meta.get('version')}, and this subface reads up to "
            f"{VERSION}. Upgrade subface."
        )
    try:
        if meta["version"] == 1:
            _upgrade_from_1(meta["fitted"])
        estimator = _CLASSES[meta["class"]](**decode(meta["params"], arrays, _RECORDS))
        fitted = decode(meta["fitted"], arrays, _RECORDS)
        vars(estimator).update({key: fitted[key] for key in filter(_is_fitted_name, fitted)})
        if isinstance(estimator, ImageTransformer):
            estimator._unsaved = Unsaved()
        if meta.get("output"):
            estimator.set_output(transform=meta["output"])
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
