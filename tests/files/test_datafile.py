import io
import pickle
import zipfile

import numpy as np
import pytest

from subface.datafiles.archive import read_arrays, write_arrays
from subface.errors import DataFileError


@pytest.mark.parametrize("compress", [False, True])
def test_round_trip_is_exact_and_repeatable(tmp_path, compress):
    arrays = {"a": np.arange(6, dtype=np.int8).reshape(2, 3), "names": np.array(["Zoë"])}
    for name in ("one", "two"):
        write_arrays(tmp_path / name, arrays, {"version": 1}, compress=compress)
    np.testing.assert_equal(read_arrays(tmp_path / "one"), (arrays, {"version": 1}))
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model"
    write_arrays(path, {}, {"old": True})
    with pytest.raises(ValueError, match="pickle"):
        write_arrays(path, {"a": np.array([{}])}, {})
    assert read_arrays(path) == ({}, {"old": True})
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_or_file_is_named(tmp_path):
    with pytest.raises(DataFileError, match="absent"):
        write_arrays(tmp_path / "absent" / "model", {}, {})
    with pytest.raises(DataFileError, match="absent"):
        read_arrays(tmp_path / "absent")


def test_a_huge_declared_array_is_refused_unread(tmp_path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("a.npy", header.getvalue())
    with pytest.raises(DataFileError, match="limit"):
        read_arrays(tmp_path / "huge.npz")


def test_pickles_and_damage_are_refused(tmp_path):
    path = tmp_path / "file.npz"
    np.savez(path, a=np.array([{}]))
    objects = path.read_bytes()
    np.savez(path, a=np.zeros(1000))
    good = path.read_bytes()
    for content in (objects, pickle.dumps({}), b"", good[:4000], good[:4000] + b"x" + good[4001:]):
        path.write_bytes(content)
        with pytest.raises(DataFileError, match=r"file\.npz"):
            read_arrays(path)
