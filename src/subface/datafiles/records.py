"""Dataclasses and other plain values as the JSON header and the arrays of a data file."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from subface.errors import InputError

Arrays: TypeAlias = dict[str, NDArray[Any]]


def encode(values: Mapping[str, Any], arrays: Arrays, prefix: str = "") -> dict[str, Any]:
    """The values as JSON. Their arrays move to `arrays`, under dotted names."""
    return {key: _encode(value, prefix + key, arrays) for key, value in values.items()}


def _encode(value: Any, name: str, arrays: Arrays) -> Any:
    """`value` as JSON, in which an object has one key, its kind."""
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
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {type(value).__name__: encode(fields, arrays, f"{name}.")}
    raise InputError(
        f"Cannot save {name}={value!r}: the file holds only data. "
        "Use a named kernel and a whole number as random_state."
    )


def decode(values: Mapping[str, Any], arrays: Arrays, classes: Iterable[type]) -> dict[str, Any]:
    """What `encode` was given. No dataclass is ever built but those of `classes`."""
    records = {kind.__name__: kind for kind in classes}
    return {key: _decode(value, arrays, records) for key, value in values.items()}


def _decode(value: Any, arrays: Arrays, records: dict[str, type]) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        return arrays[content]
    if kind in records:
        return records[kind](**decode(content, arrays, records.values()))
    items = [_decode(item, arrays, records) for item in content]
    return (
        np.array(items, object)
        if kind == "objects"
        else {"list": list, "tuple": tuple}[kind](items)
    )
