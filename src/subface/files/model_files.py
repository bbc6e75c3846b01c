"""The files that `subface train` writes: a method's learned parts, and a card about them."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from subface.datafiles.archive import read_arrays, write_arrays
from subface.datafiles.records import Arrays, decode, encode
from subface.errors import DataFileError

Model = TypeVar("Model")

FORMAT_VERSION = 2
# Format 1 knew one method, and did not name it.
_METHOD_OF_FORMAT_1 = "gabor-k2dpca"
_LOADING = threading.Lock()


@dataclass(frozen=True)
class ModelFile:
    """A model file's content. The `card` says what it was trained on, and holds its fingerprint."""

    path: Path
    version: int
    method: str
    card: dict[str, Any]
    arrays: Arrays
    structure: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        arrays, meta = read_arrays(path)
        version = meta.get("face_model")
        if version not in (1, FORMAT_VERSION) or "card" not in meta:
            raise DataFileError(
                f"{path} is not a face model of format {FORMAT_VERSION} or lower. "
                "Build one with `subface train`, or upgrade subface."
            )
        method = meta.get("method", _METHOD_OF_FORMAT_1)
        return cls(path, version, method, meta["card"], arrays, meta.get("parts", {}))

    def parts(self, classes: Iterable[type]) -> dict[str, Any]:
        """The learned parts by name, as dataclasses of these kinds."""
        return decode(self.structure, self.arrays, classes)


def write_model(
    path: str | os.PathLike[str], method: str, parts: dict[str, Any], card: dict[str, Any]
) -> dict[str, Any]:
    """Save a method's learned parts. Returns the card, with a hash of them as its fingerprint."""
    arrays: Arrays = {}
    structure = encode(parts, arrays)
    digest = hashlib.sha256(b"".join(array.tobytes() for array in arrays.values()))
    card = {**card, "fingerprint": digest.hexdigest()[:16]}
    meta = {"face_model": FORMAT_VERSION, "method": method, "card": card, "parts": structure}
    write_arrays(path, arrays, meta)
    return card


def read_model(
    path: str | os.PathLike[str], method: str, build: Callable[[ModelFile], Model]
) -> Model:
    """What `build` makes of a model file of this method."""
    path = Path(path)
    try:
        stamp = path.stat()
    except OSError as error:
        raise DataFileError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with _LOADING:
        return cast(Model, _built(path.absolute(), method, build, stamp.st_mtime_ns, stamp.st_size))


@lru_cache(maxsize=4)
def _built(path: Path, method: str, build: Callable[[ModelFile], object], *_stamp: int) -> object:
    """Each call of `compare` makes a recogniser, and reading the file takes longer than a face."""
    file = ModelFile.read(path)
    if file.method != method:
        raise DataFileError(
            f"{path} is a model for {file.method}, not for {method}. "
            f"Give the method as {file.method}:model={path}."
        )
    try:
        return build(file)
    except (KeyError, TypeError, ValueError) as error:
        raise DataFileError(f"{path} is damaged ({error!r}). Train or copy it again.") from error
