"""Data-only files: named arrays and a JSON header in one `.npz` archive, never a pickle."""

import json
import math
import os
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from subface.errors import DataFileError

MAX_BYTES = 4 * 2**30
_MAX_HEADER_BYTES = 16 * 2**20
_HEADER = "meta.json"


def write_arrays(
    path: str | os.PathLike[str],
    arrays: Mapping[str, NDArray[Any]],
    meta: dict[str, Any],
    *,
    compress: bool = False,
) -> None:
    """Write the file whole or not at all, readable by its owner only.

    Equal contents give equal bytes: the archive holds no time stamps.
    """
    path = Path(path)
    size = sum(array.nbytes for array in arrays.values())
    if size > MAX_BYTES:
        raise DataFileError(f"Cannot write {path}: {_too_large(size, MAX_BYTES)}")
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".subface-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", method) as archive:
                    archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(meta, sort_keys=True))
                    for name, array in arrays.items():
                        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                            np.lib.format.write_array(member, array, allow_pickle=False)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise DataFileError(f"Cannot write {path}: {error.strerror}.") from error


def read_arrays(
    path: str | os.PathLike[str], *, max_bytes: int = MAX_BYTES
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and header of any `.npz` file; the header is `{}` if it has none.

    The sizes that the arrays declare are added up and checked before any is allocated.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            size = sum(_declared_bytes(archive, name) for name in members)
            if size > max_bytes:
                raise DataFileError(f"Cannot read {path}: {_too_large(size, max_bytes)}")
            arrays = {}
            for name in members:
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
            return arrays, _read_header(archive)
    except OSError as error:
        raise DataFileError(f"Cannot read {path}: {error.strerror or error}.") from error
    # zipfile raises RuntimeError for encrypted members and unknown compression methods.
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError) as error:
        raise DataFileError(
            f"Cannot read {path}: it is damaged, or is not an .npz file of plain arrays ({error}). "
            "Save or copy it again."
        ) from error


def _too_large(size: int, limit: int) -> str:
    return f"its arrays take {size:,} bytes and the limit is {limit:,}. Use fewer or smaller ones."


def _declared_bytes(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        if np.lib.format.read_magic(member) == (1, 0):
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        else:
            shape, _, dtype = np.lib.format.read_array_header_2_0(member)
    if dtype.hasobject:
        raise ValueError(f"{name} holds pickled objects, which are never loaded")
    return abs(math.prod(shape)) * dtype.itemsize


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if _HEADER not in archive.namelist():
        return {}
    with archive.open(_HEADER) as member:
        meta = json.loads(member.read(_MAX_HEADER_BYTES))
    if not isinstance(meta, dict):
        raise ValueError(f"{_HEADER} is not a JSON object")
    return meta
