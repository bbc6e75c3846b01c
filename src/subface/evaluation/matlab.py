"""The variables of a MATLAB file of any version, with their sizes checked before they are read."""

import io
import math
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import scipy.io
from numpy.typing import NDArray
from scipy.io import matlab

from subface.datafiles.archive import MAX_BYTES
from subface.errors import DataFileError, MissingExtraError

Variables = dict[str, NDArray[Any]]
# A MATLAB file in memory. SciPy reads one, though its type stubs allow only paths.
_File: TypeAlias = Any

_NESTED_CLASSES = ("cell", "struct", "object", "sparse", "function", "opaque")
# From MathWorks' "MAT-File Format": the file's header, and the tag of a compressed variable.
_HEADER_BYTES, _COMPRESSED = 128, 15
_VERSION_4, _VERSION_HDF5 = 0, 2
_DAMAGE = (matlab.MatReadError, OSError, ValueError, TypeError, LookupError, zlib.error)


def read_plain(path: Path) -> Variables:
    """The arrays of numbers and of characters. Each row of characters becomes one text."""
    with _reading(path):
        if _version(path) == _VERSION_HDF5:
            with _hdf5(path) as (_, items):
                plain = {name: item for name, item in items.items() if _is_plain(item)}
                _check_size(path, (item.shape for item in plain.values()))
                return {name: _hdf5_array(item) for name, item in plain.items()}
        listed = [entry for entry in _listing(path) if entry[2] not in _NESTED_CLASSES]
        _check_size(path, (shape for _, shape, _, _ in listed))
        return {name: np.asarray(_load(file, name)) for name, _, _, file in listed}


def read_label_like(path: Path, lengths: Iterable[int]) -> Variables:
    """The cell and `string` arrays that hold one name or number for each of so many images."""
    wanted = {shape for length in lengths for shape in ((length, 1), (1, length))}
    with _reading(path):
        if _version(path) == _VERSION_HDF5:
            cells, has_strings = _hdf5_cells(path, wanted)
        else:
            listed = _listing(path)
            chosen = [(n, f) for n, shape, kind, f in listed if kind == "cell" and shape in wanted]
            _check_size(path, ((_declared_bytes(file) // 8,) for _, file in chosen))
            cells = {name: list(_load(file, name).ravel()) for name, file in chosen}
            has_strings = any(kind == "opaque" for _, _, kind, _ in listed)
        found = {
            name: np.array([part.item() if part.size else None for part in parts], object)
            for name, parts in cells.items()
            if all(isinstance(part, np.ndarray) and _is_one_value(part) for part in parts)
        }
        return found | (_strings(path, wanted) if has_strings else {})


def _is_one_value(part: NDArray[Any]) -> bool:
    return part.size <= 1 and part.dtype.kind in "biufU"


def _strings(path: Path, wanted: set[tuple[int, int]]) -> Variables:
    """SciPy cannot read a `string`, which MATLAB saves as an object in a format of its own."""
    try:
        import matio
    except ImportError:
        raise MissingExtraError("Reading MATLAB's string arrays", "matlab") from None
    names = [name for name, (_, kind) in matio.whosmat(str(path)).items() if kind == "string"]
    loaded = matio.load_from_mat(str(path), variable_names=list(names)) if names else {}
    texts = {name: loaded[name] for name in names if np.shape(loaded[name]) in wanted}
    return {
        name: np.array([t or None for t in array.flat], object) for name, array in texts.items()
    }


def _listing(path: Path) -> list[tuple[str, tuple[int, ...], str, _File]]:
    """Each variable's name, shape and class, and a file that holds it.

    Variables are listed one by one, since a single object stops SciPy from listing a whole file.
    """
    if _version(path) == _VERSION_4:
        whole: _File = io.BytesIO(path.read_bytes())
        return [(name, shape, kind, whole) for name, shape, kind in scipy.io.whosmat(whole)]
    with path.open("rb") as file:
        parts: list[tuple[str, _File]] = matlab.varmats_from_mat(file)
    listed: list[tuple[str, tuple[int, ...], str, _File]] = []
    for name, part in parts:
        try:
            ((_, shape, kind),) = scipy.io.whosmat(part)
        except TypeError:
            shape, kind = (), "opaque"
        if name:  # the nameless one holds the objects' contents
            listed.append((name, shape, kind, part))
    return listed


def _load(file: _File, name: str) -> Any:
    return scipy.io.loadmat(file, variable_names=[name])[name]


def _declared_bytes(file: _File) -> int:
    """The size of a file's one variable once it is unpacked, which a cell's shape does not tell."""
    data = file.getvalue()
    tag = struct.Struct("<II" if data[_HEADER_BYTES - 2 : _HEADER_BYTES] == b"IM" else ">II")
    kind, size = tag.unpack_from(data, _HEADER_BYTES)
    if kind == _COMPRESSED:
        packed = data[_HEADER_BYTES + tag.size :]
        _, size = tag.unpack(zlib.decompressobj().decompress(packed, tag.size))
    return int(size)


@contextmanager
def _hdf5(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The open file and its data sets."""
    try:
        import h5py
    except ImportError:
        raise MissingExtraError("Reading a MATLAB 7.3 file", "matlab") from None

    def elsewhere(name: str, link: object) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        item = file[name]
        return (isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)) or None

    with h5py.File(path, "r") as file:
        if file.visititems_links(elsewhere):
            raise DataFileError(
                f"Cannot read {path}: it points at other files, as no file from MATLAB does. "
                "Save the arrays themselves."
            )
        yield file, {name: item for name, item in file.items() if isinstance(item, h5py.Dataset)}


def _hdf5_cells(path: Path, wanted: set[tuple[int, int]]) -> tuple[dict[str, list[Any]], bool]:
    """The contents of the cells of these shapes, and whether the file has any `string`."""
    with _hdf5(path) as (file, items):
        cells = {
            name: [file[reference] for reference in item[()].ravel()]
            for name, item in items.items()
            if _class(item) == "cell" and item.shape in wanted
        }
        cells = {name: parts for name, parts in cells.items() if all(map(_is_plain, parts))}
        _check_size(path, (part.shape for parts in cells.values() for part in parts))
        contents = {name: list(map(_hdf5_array, parts)) for name, parts in cells.items()}
        return contents, any(_class(item) == "string" for item in items.values())


def _class(item: Any) -> str:
    return bytes(np.bytes_(item.attrs.get("MATLAB_class", ""))).decode(errors="replace")


def _is_plain(item: Any) -> bool:
    is_numbers = getattr(item, "shape", None) and item.dtype.kind in "biuf"
    return bool(is_numbers) and "MATLAB_object_decode" not in item.attrs


def _hdf5_array(item: Any) -> NDArray[Any]:
    if item.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array: NDArray[Any] = item[()].T  # HDF5 lists MATLAB's axes backwards
    if _class(item) == "char" and array.ndim == 2:
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in array])
    return array


def _version(path: Path) -> int:
    return int(matlab.matfile_version(str(path))[0])


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataFileError(
            f"Cannot read {path} as a MATLAB file ({error}). Save or copy it again."
        ) from error


def _check_size(path: Path, shapes: Iterable[tuple[int, ...]]) -> None:
    count, limit = sum(abs(math.prod(shape)) for shape in shapes), MAX_BYTES // 8
    if count > limit:
        raise DataFileError(
            f"Cannot read {path}: it holds {count:,} values and the limit is {limit:,}. "
            "Use fewer or smaller images."
        )
