"""Kernel 2DPCA on a GPU: `python -m benchmarks.gpu [--library cupy]`. It makes its own data.

Times are for `fit` and `transform` of images that are on the device already. Error is the distance
of the scores from those of the same machine's CPU.
"""

import argparse
from importlib import import_module

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.estimators_data import error
from benchmarks.estimators_peers import Race, print_races
from benchmarks.timing import best_time
from subface.estimators import KernelTwoDPCA
from subface.subspace.blocks import as_rows
from subface.subspace.devices import device_of, to_host
from subface.subspace.eigen import top_eigenpairs


def face_like(count, height, width):
    """Grey images whose variance falls from coarse detail to fine, as in photos."""
    rng, images = np.random.default_rng(0), np.full((count, height, width), 120, np.float32)
    for share, spread in [(1 / 4, 35), (1 / 12, 20), (1 / 40, 8)]:
        layer = rng.standard_normal(images.shape, np.float32)
        layer = gaussian_filter(layer, share * width, axes=2)
        images += layer * (spread / layer.std())
    return images.clip(0, 255)


def by_gram_matrix(model, images):
    """The method as published, with the whole Gram matrix on the device, and Lanczos on that."""
    device, rows = device_of(images), as_rows(images)
    train, test = rows[: rows.shape[0] // 2, :], rows[rows.shape[0] // 2 :, :]
    gram = (model.gamma_ * train) @ train.T
    gram *= gram
    means = device.xp.mean(gram, axis=0)
    gram -= means
    gram -= (means - device.xp.mean(means))[:, None]
    values, vectors = top_eigenpairs(gram, model.n_components, 5e-7)
    weights = device.put((vectors - vectors.mean(axis=0)) / values**0.5)
    del gram
    cross = (model.gamma_ * test) @ train.T
    cross *= cross
    return cross @ weights - means @ weights


def timed(work):
    """The best time and the result. Reading one number waits for the device to finish."""
    result = to_host(work())
    return best_time(lambda: float(work()[0, 0]), budget=5), result


def races(put, share):
    images = face_like(int(62_500 * share), 32, 32)
    there = put(images)
    for name, kernel in [("Degree 2", "poly"), ("RBF", "rbf")]:
        model = KernelTwoDPCA(10, kernel=kernel)
        ours, found = timed(lambda model=model: model.fit(there).transform(there))
        theirs, expected = timed(lambda model=model: model.fit(images).transform(images))
        work, distance = (
            f"{name}, {32 * len(images):,} rows",
            error(found, expected.reshape(-1, 10)),
        )
        yield Race(work, ours, "subface on the CPU", theirs, distance, 10, 2 * model.tol)
    half = max(10, int(200 * share))
    there, model = put(face_like(2 * half, 112, 92)), KernelTwoDPCA(10)
    ours, found = timed(lambda: model.fit(there[:half, ...]).transform(there[half:, ...]))
    theirs, expected = timed(lambda: by_gram_matrix(model, there))
    work = f"Degree 2, fit {half} and transform {half} of 92x112"
    yield Race(work, ours, "the Gram matrix on the device", theirs, error(found, expected), 2, 1e-5)


def main(argv=None) -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", choices=["torch", "cupy"], default="torch")
    parser.add_argument("--device", default="cuda", help="PyTorch's name for the device")
    parser.add_argument("--share", type=float, default=1.0, help="of the full sizes, for a trial")
    options = parser.parse_args(argv)
    try:
        library = import_module(options.library)
    except ImportError:
        parser.error(f"{options.library} is not installed.")
    if options.library == "cupy":
        name = library.cuda.runtime.getDeviceProperties(0)["name"].decode()
        put = library.asarray
    else:
        on_gpu = options.device.startswith("cuda")
        if on_gpu and not library.cuda.is_available():
            parser.error("PyTorch finds no GPU. To try the script, add --device cpu --share 0.05.")
        name = library.cuda.get_device_name(options.device) if on_gpu else options.device

        def put(images):
            return library.asarray(images, device=options.device)

    title = f"Kernel 2DPCA, 10 components, {options.library} {library.__version__} on {name}"
    return print_races(title, races(put, options.share))


if __name__ == "__main__":
    raise SystemExit(not main())
