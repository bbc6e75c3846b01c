"""Memory maps and Dask arrays give the single-process result, without loading the images."""

import os
import pickle
import platform
import signal
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from subspace.textbook import faces

from subface import estimators as e
from subface.errors import InputError
from subface.subspace import Kernel, Problem
from subface.subspace.blocks import take_rows

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

IMAGES, LABELS = faces(20, 20, 10, 8)
MODELS = [
    e.PCA(3),
    e.TwoDPCA(3),
    e.KernelPCA(3, kernel="rbf"),
    e.KernelTwoDPCA(3),
    e.KernelTwoDPCA(3, solver="quadratic", tol=0),
    e.KernelTwoDPCA(3, kernel="cosine", solver="lanczos", tol=0),
    e.KernelTwoDPCA(3, kernel="rbf"),
    e.LDA(3),
    e.TwoDLDA(3),
    e.KernelTwoDLDA(3, kernel="rbf", n_landmarks=64),
    e.ICA(2),
]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assert_same_as_in_memory(model, images):
    expected = model.fit(IMAGES, LABELS).transform(IMAGES)
    in_float32 = model.solver_ == "landmarks" or isinstance(model, e.ICA)
    features = clone(model).fit_transform(images, LABELS)
    assert isinstance(features, da.Array)
    allowed = (1e-4 if in_float32 else 1e-9) * np.abs(expected).max()
    np.testing.assert_allclose(features.compute(), expected, atol=allowed)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.slow
def test_a_cluster_gives_the_single_process_result(client, model):
    assert_same_as_in_memory(model, da.from_array(IMAGES, chunks=((150, 1, 249), -1, -1)))


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS[:7], ids=repr)
def test_a_cluster_takes_weights(client, model):
    images, weights = IMAGES[:90], np.arange(90) % 3
    expected = clone(model).set_params(solver="exact").fit(images.repeat(weights, axis=0))
    found = clone(model).fit(da.from_array(images, chunks=50), sample_weight=weights)
    np.testing.assert_allclose(found.transform(IMAGES), expected.transform(IMAGES), atol=1e-6)


@pytest.mark.slow
def test_chunks_may_split_images_or_be_empty(client):
    assert_same_as_in_memory(e.TwoDLDA(2), da.from_array(IMAGES, chunks=(150, 4, 5)))
    assert_same_as_in_memory(e.TwoDLDA(2), da.from_array(IMAGES, chunks=((150, 0, 250), -1, -1)))


def test_rows_are_taken_from_their_own_chunks_alone():
    def read(chunk, block_id=None):
        assert block_id[0] != 1
        return chunk

    images = da.from_array(IMAGES, chunks=(150, -1, -1)).map_blocks(read, meta=IMAGES[:0])
    indices = np.array([3999, 0, 3000, 1499, 0])
    np.testing.assert_array_equal(take_rows(images, indices), IMAGES.reshape(-1, 8)[indices])


def test_workers_are_not_sent_a_number_for_every_row():
    problem = Problem(IMAGES, Kernel("rbf"), 2)
    size = len(pickle.dumps(problem))
    assert len(problem.row_keys) == len(problem.diagonal) == problem.n_rows
    assert len(pickle.dumps(problem)) == size


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other allocators keep their memory")
def test_a_worker_does_not_fault_in_every_block_afresh(client):
    def bytes_faulted(model, images):
        import resource

        images = np.tile(images, (200, 1, 1))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        model.projection_.apply(images)
        after = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        return (after - before) * resource.getpagesize()

    model = e.KernelTwoDPCA(3, solver="quadratic").fit(IMAGES)
    assert client.submit(bytes_faulted, model, IMAGES).result() < 80e6


@pytest.mark.slow
def test_nan_in_a_chunk_is_refused(client):
    images = IMAGES.copy()
    images[333, 2, 2] = np.nan
    with pytest.raises(InputError, match="NaN"):
        e.TwoDPCA().fit(da.from_array(images, chunks=100))


@pytest.mark.slow
def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path):
    marker, parent = tmp_path / "killed", os.getpid()

    def die_once(chunk, block_id=None):
        if block_id[0] == 5 and os.getpid() != parent and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    images = da.from_array(IMAGES, chunks=50).map_blocks(die_once, meta=IMAGES[:0])
    assert_same_as_in_memory(e.KernelTwoDPCA(3, gamma=1e-5), images)
    assert marker.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [e.PCA(2), e.TwoDLDA(2), e.KernelTwoDPCA(2, kernel="rbf", n_landmarks=40)], ids=repr
)
def test_a_memory_map_is_read_in_blocks(tmp_path, model):
    few, labels = faces(10, 10, 2, 100)
    np.save(tmp_path / "images.npy", np.tile(few.astype(np.float32), (600, 1, 1)))
    images = np.load(tmp_path / "images.npy", mmap_mode="r")
    tracemalloc.start()
    model.fit(images, np.tile(labels, 600))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes * 0.75
    # Fisher's ridge falls as the samples grow, until they are many more than the columns.
    expected = clone(model).fit(np.tile(few, (60, 1, 1)), np.tile(labels, 60)).eigenvalues_
    np.testing.assert_allclose(
        model.eigenvalues_ / model.eigenvalues_[0], expected / expected[0], 0.05
    )
