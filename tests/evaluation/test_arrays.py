import sys

import numpy as np
import pytest
import scipy.io

from subface.errors import DataFileError, InputError, MissingExtraError
from subface.evaluation import arrays, matlab
from subface.evaluation.arrays import read_array_file

h5py, matio = pytest.importorskip("h5py"), pytest.importorskip("matio")

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 9, 8)).astype(float)
LABELS = np.array([1.0, 1, 2, 2, 10, 10])
COLUMN_MAJOR = np.array([image.ravel(order="F") for image in IMAGES])


def open_v73(path):
    with h5py.File(path, "w", userblock_size=512):
        pass
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return h5py.File(path, "r+")


def write(folder, kind, **variables):
    path = folder / ("faces.npz" if kind == "npz" else "faces.mat")
    if kind == "npz":
        np.savez(path, **variables)
    elif kind == "v5":
        scipy.io.savemat(path, variables, do_compression=True)
    else:
        with open_v73(path) as file:
            file.update({name: np.atleast_2d(value).T for name, value in variables.items()})
    return path


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        *[(kind, COLUMN_MAJOR) for kind in ("v5", "v73")],
        *[(kind, COLUMN_MAJOR.T) for kind in ("v5", "v73")],
        *[(kind, IMAGES.transpose(1, 2, 0)) for kind in ("v5", "v73", "npz")],
        *[(kind, IMAGES) for kind in ("v5", "npz")],
        ("npz", IMAGES.reshape(6, -1)),
    ],
)
def test_every_layout_gives_the_same_upright_images(kind, stored, tmp_path):
    path = write(tmp_path, kind, anything=stored, gnd=LABELS, age=np.arange(6), seed=3)
    images, labels = read_array_file(path, (8, 9))
    np.testing.assert_array_equal(images, IMAGES)
    np.testing.assert_array_equal(labels, LABELS)


@pytest.mark.parametrize("kind", ["v5", "npz"])
def test_labels_may_be_text(kind, tmp_path):
    names = np.array(["Ada", "Ada", "Bob", "Bob", "Zoë", "Zoë"])
    assert list(read_array_file(write(tmp_path, kind, x=IMAGES, who=names), None)[1]) == list(names)


@pytest.mark.parametrize(
    ("variables", "size", "message"),
    [
        ({"fea": COLUMN_MAJOR, "gnd": LABELS}, None, "width x height.*`size`.*8x9"),
        ({"fea": COLUMN_MAJOR, "gnd": LABELS}, (8, 8), "72 values, which is not 8x8"),
        ({"fea": IMAGES}, None, "cannot tell.*fea"),
        ({"fea": IMAGES, "a": LABELS, "b": LABELS}, None, "cannot tell"),
        ({"train": IMAGES, "test": IMAGES[:3], "gnd": LABELS}, None, "cannot tell"),
        ({"fea": IMAGES, "gnd": np.array([*"abcde", ""], object)}, None, "missing"),
        ({"fea": IMAGES * np.nan, "gnd": LABELS}, None, "NaN"),
        ({"fea": np.ones((6, 9, 8, 5)), "gnd": LABELS}, None, "grey"),
    ],
)
def test_an_unclear_file_gets_a_question(variables, size, message, tmp_path):
    with pytest.raises(DataFileError, match=f"faces.mat.*{message}"):
        read_array_file(write(tmp_path, "v5", **variables), size)


@pytest.mark.parametrize("kind", ["v5", "v73", "npz"])
@pytest.mark.parametrize("kept", [0, 20, 140, 700])
def test_a_truncated_file_is_named(kind, kept, tmp_path):
    path = write(tmp_path, kind, fea=IMAGES / 7, gnd=LABELS)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataFileError, match=path.name):
        read_array_file(path, None)


def test_pickled_labels_are_never_loaded(tmp_path):
    with pytest.raises(DataFileError, match="pickled"):
        read_array_file(write(tmp_path, "npz", x=IMAGES, y=LABELS.astype(object)), None)


def test_a_huge_array_is_refused_before_it_is_read(tmp_path, monkeypatch):
    with open_v73(tmp_path / "huge.mat") as file:
        file.create_dataset("fea", (10**6, 10**6), "f8", chunks=(10, 10))
    with pytest.raises(DataFileError, match="limit"):
        read_array_file(tmp_path / "huge.mat", None)
    monkeypatch.setattr(matlab, "MAX_BYTES", 800)
    with pytest.raises(DataFileError, match="limit"):
        read_array_file(write(tmp_path, "v5", fea=IMAGES, gnd=LABELS), None)


def test_a_file_cannot_point_at_another(tmp_path):
    (tmp_path / "other").write_bytes(IMAGES.tobytes())
    with open_v73(tmp_path / "faces.mat") as file:
        file["gnd"] = LABELS
        file.create_dataset("fea", IMAGES.shape, "f8", external=tmp_path / "other")
    with pytest.raises(DataFileError, match="other files"):
        read_array_file(tmp_path / "faces.mat", None)


def test_the_files_that_researchers_pass_round(data):
    old, new = (read_array_file(data / f"mat/ORL_32x32{v}.mat", None)[0] for v in ("", "_v73"))
    np.testing.assert_allclose(
        old / np.linalg.norm(old, axis=(1, 2), keepdims=True), new, atol=1e-6
    )
    mean = old.mean(axis=0)
    assert np.abs(mean - mean[:, ::-1]).mean() < np.abs(mean - mean[::-1]).mean()
    assert read_array_file(data / "mat/UMIST.mat", None)[0].shape == (380, 112, 92)


def test_a_stack_saved_beside_its_own_flat_rows_is_read_once(tmp_path):
    path = write(tmp_path, "npz", data=IMAGES.reshape(6, -1), images=IMAGES, target=LABELS)
    np.testing.assert_array_equal(read_array_file(path, None)[0], IMAGES)


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_missing_label_is_refused(gap):
    for known in ("Ada", 1):
        with pytest.raises(InputError, match="labels"):
            arrays.as_stack(IMAGES, np.array([gap, *[known] * 5], object), None)


NAMES = ["Ada", "Ada", "Bob Ng", "Bob Ng", "Zoë", "Zoë"]
STRING = np.dtypes.StringDType()


def cell(values):
    cells = np.empty((len(values), 1), object)
    cells[:, 0] = [np.array([v]) if isinstance(v, str) else np.array([[v]]) for v in values]
    return cells


def save(folder, version, **variables):
    matio.save_to_mat(
        str(folder / "faces.mat"), {"fea": COLUMN_MAJOR, **variables}, version=version
    )
    return folder / "faces.mat"


@pytest.mark.parametrize("version", ["v7", "v7.3"])
@pytest.mark.parametrize("name", ["gnd", "who"])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (cell(NAMES), NAMES),
        (cell(NAMES).T, NAMES),
        (cell(LABELS), list(LABELS)),
        (np.array([name.ljust(6) for name in NAMES]), NAMES),
        (np.array(list("aabbcc")), list("aabbcc")),
        (np.array([NAMES], STRING), NAMES),
    ],
    ids=["cell", "row-cell", "numbers", "char", "letters", "string"],
)
def test_matlab_labels_of_every_kind(version, name, stored, expected, tmp_path):
    others = {"note": np.array([["ORL"]], STRING), "files": cell([f"{n}.pgm" for n in range(6)])}
    images, labels = read_array_file(save(tmp_path, version, **{name: stored}, **others), (8, 9))
    np.testing.assert_array_equal(images, IMAGES)
    assert [label.strip() if isinstance(label, str) else label for label in labels] == expected


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_a_row_of_letters_is_a_label_for_each_image(version, tmp_path):
    path = save(tmp_path, version, gnd=np.array(["aabbcc"]))
    assert list(read_array_file(path, (8, 9))[1]) == list("aabbcc")


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_only_labels_that_are_strings_need_their_reader(version, tmp_path, monkeypatch):
    strings = np.array([NAMES], STRING)
    monkeypatch.setitem(sys.modules, "matio", None)
    path = save(tmp_path, version, note=strings, gnd=LABELS)
    np.testing.assert_array_equal(read_array_file(path, (8, 9))[1], LABELS)
    with pytest.raises(MissingExtraError, match="matlab"):
        read_array_file(save(tmp_path, version, gnd=strings, age=LABELS), (8, 9))


@pytest.mark.parametrize(("kind", "axes"), [("v5", (1, 2, 3, 0)), ("npz", (0, 1, 2, 3))])
def test_a_stack_may_be_in_colour(kind, axes, tmp_path):
    colour = np.stack([IMAGES, IMAGES / 2, IMAGES / 3], axis=3)
    path = write(tmp_path, kind, x=colour.transpose(axes), y=LABELS)
    np.testing.assert_array_equal(read_array_file(path, None)[0], colour)
