"""Other libraries' arrays stay on their device. Reading this one's into NumPy is an error."""

import pickle
import re
from types import SimpleNamespace

import array_api_strict as xp
import numpy as np
import pytest
from sklearn.base import clone
from subspace.textbook import faces

from subface import estimators as e
from subface import load, save
from subface.errors import InputError
from subface.subspace import devices, memory
from subface.subspace.devices import Device, to_host

DEVICE = xp.Device("device1")
IMAGES, LABELS = faces(12, 10, 10, 8)


def label(model):
    """The same in every process, which a function's address is not."""
    return re.sub(r" at 0x\w+", "", repr(model))


def there(array, device=DEVICE):
    return xp.asarray(array, device=device)


def assert_matches(found, expected, share=1e-6):
    assert found.device == DEVICE
    np.testing.assert_allclose(to_host(found), expected, atol=share * np.abs(expected).max())


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that every pass has several blocks."""
    monkeypatch.setattr(devices, "_LIBRARY_BLOCK_NUMBERS", 2**12)


def laplacian(a, b):
    space = a.__array_namespace__()
    return space.exp(-space.sum(space.abs(a[:, None, :] - b[None, :, :]), axis=2) / 3000)


@pytest.mark.parametrize(
    "model",
    [
        *(m(3, solver=s) for m in (e.PCA, e.TwoDPCA) for s in ("covariance", "gram", "lanczos")),
        *(m(3, solver=s) for m in (e.LDA, e.TwoDLDA) for s in ("covariance", "gram")),
        *(
            m(3, **settings)
            for m in (e.KernelPCA, e.KernelTwoDPCA, e.KernelLDA, e.KernelTwoDLDA)
            for settings in (
                {"kernel": "rbf", "solver": "gram"},
                {"kernel": "rbf", "n_landmarks": 64},
                {"degree": 3, "coef0": 1.0, "solver": "landmarks"},
                {"kernel": "cosine"},
            )
        ),
        e.KernelTwoDPCA(3, solver="quadratic"),
        e.KernelTwoDPCA(3, solver="covariance", coef0=1.0, whiten=True),
        e.KernelTwoDPCA(3, kernel="sigmoid", solver="blocked"),
        e.KernelPCA(3, kernel=laplacian),
        e.KernelPCA(3, degree=2.5),
        e.KernelTwoDLDA(3, shrinkage="auto"),
        e.TwoDirectionalPCA((2, 3)),
    ],
    ids=label,
)
def test_every_route_gives_numpys_result_on_the_device(model):
    expected = clone(model).fit_transform(IMAGES, LABELS)
    assert_matches(model.fit_transform(there(IMAGES), there(LABELS)), expected, 1e-4)
    assert_matches(model.transform(there(IMAGES)), expected, 1e-4)


@pytest.mark.parametrize(
    "model", [e.PCA(3), e.TwoDLDA(3), e.KernelTwoDPCA(3), e.KernelLDA(3)], ids=label
)
def test_partial_fit_on_the_device(model, monkeypatch):
    monkeypatch.setattr("subface.subspace.streams._HELD_ROWS", 200)  # so that sums are used
    expected = clone(model)
    for part in np.split(np.arange(120), 4):
        expected.partial_fit(IMAGES[part], LABELS[part])
        model.partial_fit(there(IMAGES[part]), there(LABELS[part]))
    assert_matches(model.transform(there(IMAGES)), expected.transform(IMAGES))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_classes_are_on_the_device_of_the_labels(method):
    model = getattr(e.LDA(), method)(IMAGES, there(LABELS))
    assert_matches(model.classes_, np.arange(12))
    np.testing.assert_array_equal(model.predict(IMAGES), LABELS)
    assert_matches(model.partial_fit(IMAGES, there(LABELS + 1)).classes_, np.arange(13))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_preimages_on_the_device(kernel):
    model = e.KernelPCA(5, kernel=kernel)
    expected = model.inverse_transform(model.fit_transform(IMAGES))
    assert_matches(model.inverse_transform(model.fit_transform(there(IMAGES))), expected)


def test_a_fit_on_the_device_can_be_saved_and_used_anywhere(tmp_path):
    model = e.LDA().fit(there(IMAGES.astype(np.uint8)), LABELS.astype(str))
    assert model.components_.device == model.mean_.device == DEVICE
    save(model, tmp_path / "model")
    for other in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_matches(other.transform(there(IMAGES)), model.transform(IMAGES))
        np.testing.assert_array_equal(other.predict(there(IMAGES)), model.predict(IMAGES))


def test_a_device_without_float64_gets_its_results_from_the_host():
    device, images = xp.Device("no_float64"), IMAGES.astype(np.float32)
    model = e.PCA(3)
    scores = model.fit_transform(there(images, device))
    assert scores.device == model.inverse_transform(scores).device == model.mean_.device == device
    np.testing.assert_allclose(to_host(scores), e.PCA(3).fit_transform(images))


def test_float32_is_not_used_where_products_are_rounded_further(monkeypatch):
    model = e.KernelTwoDPCA(3, kernel="rbf", solver="gram")
    assert model.fit(there(IMAGES)).approximation_error_ > 0
    monkeypatch.setattr(Device, "has_true_float32", lambda self: False)
    assert model.fit(there(IMAGES)).approximation_error_ == 0


def test_nan_on_the_device_is_refused():
    with pytest.raises(InputError, match="NaN"):
        e.PCA().fit(there(np.where(IMAGES > 200, np.nan, IMAGES)))


def test_the_input_is_checked_in_blocks(monkeypatch):
    sizes, isfinite = [], xp.isfinite
    monkeypatch.setattr(xp, "isfinite", lambda x: sizes.append(x.size) or isfinite(x))
    images = IMAGES.copy()
    images[-1, -1, -1] = np.inf
    with pytest.raises(InputError, match="infinity"):
        e.PCA().fit(there(images))
    assert max(sizes) <= 2**12 < sum(sizes) == images.size


def test_live_tensors_do_not_count_as_free_memory():
    cuda = SimpleNamespace(
        mem_get_info=lambda place: (1000, 9000),
        memory_reserved=lambda place: 8000,
        memory_allocated=lambda place: 7500,
    )
    assert Device(SimpleNamespace(cuda=cuda), SimpleNamespace(type="cuda")).free_bytes() == 1500


def test_cupy_is_asked_about_the_gpu_that_holds_the_images():
    current = ["first"]

    class SecondGpu:
        mem_info = (1000, 9000)

        def __enter__(self):
            current.append("second")

        def __exit__(self, *error):
            current.pop()

    pool = SimpleNamespace(free_bytes=lambda: {"first": 1, "second": 20}[current[-1]])
    cupy = SimpleNamespace(
        float64=np.float64,
        empty=lambda shape, dtype, device: current[-1],
        get_default_memory_pool=lambda: pool,
    )
    device = Device(cupy, SecondGpu())
    assert (device.empty((2,)), device.free_bytes(), current) == ("second", 1020, ["first"])


def test_a_gram_matrix_must_fit_the_memory_of_its_own_device(monkeypatch):
    def set_memory(gpu, host):
        monkeypatch.setattr(Device, "free_bytes", lambda self: None if self.is_host else gpu)
        monkeypatch.setattr(memory, "usable_bytes", lambda: host)

    monkeypatch.setattr(memory, "_ALWAYS_FINE", 0)
    images, model = there(IMAGES[:40]), e.KernelTwoDPCA(3, kernel="rbf", solver="gram")
    set_memory(gpu=10**6, host=10**9)  # the matrix takes 1.3 MB
    with pytest.raises(InputError, match="free on the GPU"):
        model.fit(images)
    assert e.KernelTwoDPCA(3, kernel="rbf").fit(images).solver_ == "blocked"
    set_memory(gpu=10**9, host=10**6)
    assert model.fit(images).solver_ == "gram"
    with pytest.raises(InputError, match="this process"):
        e.KernelTwoDLDA(3, solver="gram").fit(images, LABELS[:40])
