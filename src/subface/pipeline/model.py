"""The face model: everything that `subface train` learns, in one data-only file."""

import hashlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subface.errors import DataFileError
from subface.files.datafile import read_arrays, write_arrays
from subface.pipeline.align import Aligner, FaceSpace
from subface.pipeline.extract import Extractor

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("face_model.npz")
_LOADING = threading.Lock()


@dataclass(frozen=True)
class FaceModel:
    """The learned parts, and a card that says what they were trained on."""

    aligner: Aligner
    face_space: FaceSpace
    extractor: Extractor
    card: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        """A hash of the learned numbers, taken when they were saved."""
        return str(self.card["fingerprint"])

    def save(self, path: str | os.PathLike[str]) -> None:
        arrays = dict(_flatten(self, ""))
        digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values()))
        card = {**self.card, "fingerprint": digest.hexdigest()[:16]}
        write_arrays(path, arrays, {"face_model": FORMAT_VERSION, "card": card})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FaceModel":
        arrays, meta = read_arrays(path)
        if meta.get("face_model") != FORMAT_VERSION:
            raise DataFileError(
                f"{path} is not a face model of format {FORMAT_VERSION}. "
                "Build one with `subface train`, or upgrade subface."
            )
        model: FaceModel = _assemble(cls, {**arrays, "card": meta["card"]}, "")
        return model


def _flatten(part: Any, prefix: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """The arrays of nested dataclasses under dotted names, such as `extractor.face.mean`."""
    for field in fields(part):
        value = getattr(part, field.name)
        if is_dataclass(value):
            yield from _flatten(value, f"{prefix}{field.name}.")
        elif isinstance(value, np.ndarray):
            yield prefix + field.name, value


def _assemble(kind: Any, values: dict[str, Any], name: str) -> Any:
    if not is_dataclass(kind):
        return values[name]
    prefix = name and f"{name}."
    return kind(*(_assemble(field.type, values, prefix + field.name) for field in fields(kind)))  # type: ignore[operator]


def load_model(path: str | os.PathLike[str] | None = None) -> FaceModel:
    """The model in this file, or else the one that SUBFACE_MODEL names, or else the shipped one."""
    path = Path(path or os.environ.get("SUBFACE_MODEL") or SHIPPED)
    try:
        stamp = path.stat()
    except OSError as error:
        raise DataFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with _LOADING:
        return _cached(path.absolute(), stamp.st_mtime_ns, stamp.st_size)


@lru_cache(maxsize=2)
def _cached(path: Path, *_changed: int) -> FaceModel:
    """Each call of `compare` makes a recogniser, and reading the file takes longer than a face."""
    return FaceModel.load(path)
