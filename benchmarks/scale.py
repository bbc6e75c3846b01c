"""Kernel 2DPCA on 100,000 images of 32x32 in under 2 GB: `python -m benchmarks.scale`.

The images are the Yale B faces, each copy with its own shift and noise. As published, the method
would need a Gram matrix of 82 TB.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.estimators_data import DATA, error, matlab_faces
from benchmarks.timing import Row, in_child, megabytes, own_peak_memory, print_table
from subface.estimators import KernelTwoDPCA

CHUNK = 5000


def write_images(data, path, count):
    faces, rng = matlab_faces(data, "YaleB")[0], np.random.default_rng(0)
    images = np.lib.format.open_memmap(path, "w+", np.float32, (count, 32, 32))
    for start in range(0, count, 500):
        part = images[start : start + 500]
        shifted = np.roll(rng.choice(faces, len(part)), rng.integers(-2, 3), axis=2)
        part[:] = shifted + rng.normal(0, 2, part.shape)
    images.flush()


def fit_and_transform(kernel, images):
    """Seconds, the route, and the first scores."""
    start = time.perf_counter()
    model = KernelTwoDPCA(10, kernel=kernel)
    features = np.asarray(model.fit_transform(images))
    route = f"{model.solver_}, estimated error {model.approximation_error_:.0e}"
    return time.perf_counter() - start, route, features[:1000].reshape(-1, 10), 0


def from_memory_map(kernel, path):
    return fit_and_transform(kernel, np.load(path, mmap_mode="r"))


def read_chunk(path, start):
    return np.array(np.load(path, mmap_mode="r")[start : start + CHUNK])


def from_cluster(kernel, path):
    """The same on two worker processes; also returns the sum of their peak memory."""
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    images = np.load(path, mmap_mode="r")
    chunks = [
        da.from_delayed(
            dask.delayed(read_chunk)(path, i), images[i : i + CHUNK].shape, images.dtype
        )
        for i in range(0, len(images), CHUNK)
    ]
    settings = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=settings,
        ) as cluster,
        Client(cluster) as client,
    ):
        result = fit_and_transform(kernel, da.concatenate(chunks))
        return *result[:3], sum(client.run(own_peak_memory).values())


def measure(path):
    for kernel, name in [("poly", "degree 2"), ("rbf", "RBF")]:
        expected = mapped = None
        for source, work in [("memory map", from_memory_map), ("two Dask workers", from_cluster)]:
            (seconds, route, scores, workers), peak = in_child(work, kernel, path)
            note = f"{route}; {megabytes(peak + workers)} in all processes"
            if expected is not None:
                note += f"; {error(scores, expected):.0e} from the memory map's scores"
            # The memory map is the cluster's peer, and may be at most twice as fast.
            least, holds = mapped and 0.5, peak + workers < 2e9
            yield Row(f"{name}, {source}", seconds, mapped, least, note, holds)
            expected, mapped = scores, seconds


def main(argv=None) -> bool:
    """Print the table, and say whether every row stayed under 2 GB and reached its ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of face sets")
    parser.add_argument("--images", type=int, default=100_000)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "images.npy")
        write_images(options.data, path, options.images)
        title = f"Kernel 2DPCA, 10 components: fit and transform {options.images:,} images of 32x32"
        return print_table(title, measure(path))


if __name__ == "__main__":
    raise SystemExit(not main())
