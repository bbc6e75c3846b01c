"""Kernel PCA of many samples beside scikit-learn: `python -m benchmarks.estimators_landmarks`.

Both sides run `fit_transform` on the same float32 array. subface has its default settings, and so
must find its own number of centres. The peer is `Nystroem` and `PCA` with the fewest centres that
meet `tol`, found beforehand from the exact scores, or `KernelPCA` where that is quicker.
"""

import argparse
import hashlib
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from benchmarks.estimators_data import DATA, curve, error, lfw, table
from benchmarks.estimators_peers import Race, fastest, kernel_peers, nystroem_peers, print_races
from benchmarks.timing import best_time
from subface.estimators import KernelPCA
from subface.subspace.blocks import slices
from subface.subspace.eigen import lanczos

# Beyond this, `KernelPCA` needs gigabytes and is slower than `Nystroem` on all the data here.
_MOST_EXACT_PEER_ROWS = 15_000


def exact_scores(model, samples):
    """The textbook result. Kernel values are computed in float64, and stored in float32."""
    settings = {"gamma": model.gamma_, "degree": model.degree, "coef0": model.coef0_}
    kernel = partial(pairwise_kernels, metric=model.kernel, filter_params=True, **settings)
    samples = samples.astype(np.float64)
    # Centring removes any constant, and without its mean a value is rounded less.
    usual = kernel(samples[:500]).mean()
    tiles = [
        (down, across, (kernel(samples[down], samples[across]) - usual).astype(np.float32))
        for down, across in combinations_with_replacement(slices(len(samples), 1000), 2)
    ]

    def multiply(vectors):
        centred = (vectors - vectors.mean(axis=1, keepdims=True)).astype(np.float32)
        product = np.zeros(vectors.shape)
        for down, across, tile in tiles:
            product[:, across] += centred[:, down] @ tile
            if down != across:
                product[:, down] += centred[:, across] @ tile.T
        return product - product.mean(axis=1, keepdims=True)

    values, vectors = lanczos(multiply, len(samples), model.n_components, 16, 1e-6)
    return vectors * np.sqrt(values)


def cached_exact_scores(model, samples, folder):
    if folder is None:
        return exact_scores(model, samples)
    key = hashlib.sha256(repr(model).encode() + samples.tobytes()).hexdigest()
    path = folder / f"{key}.npy"
    if not path.exists():
        np.save(path, exact_scores(model, samples))
    return np.load(path)


def race(work, model, samples, cache, least=1.0):
    model.fit(samples)  # as each peer has a first run before it is timed
    ours = best_time(lambda: model.fit_transform(samples), repeats=25, budget=1)
    exact = cached_exact_scores(model, samples, cache)
    distance = max(error(f(samples), exact) for f in (model.fit_transform, model.transform))
    peers = nystroem_peers(model, samples, None, exact, model.tol)
    if len(samples) <= _MOST_EXACT_PEER_ROWS:
        peers |= kernel_peers(model, len(samples))
    runs = {name: partial(peer.fit_transform, samples) for name, peer in peers.items()}
    return Race(work, ours, *fastest(runs, exact, model.tol), distance, least, model.tol)


def faces(data, cache):
    """Kernel PCA, RBF, 10 components, of whole faces of 28x28"""
    samples = lfw(data, 50_000)
    for count in (5000, 13_000, 50_000):
        yield race(f"{count:,} faces", KernelPCA(10, kernel="rbf"), samples[:count], cache, 2.5)


def tables(data, cache):
    """Kernel PCA, RBF, 10 components, of tables and curves"""
    for make in (table, curve):
        for count, width in [(5000, 3), (50_000, 3), (20_000, 10), (5000, 30), (50_000, 30)]:
            work = f"A {make.__name__}, {count:,} by {width}"
            yield race(work, KernelPCA(10, kernel="rbf"), make(count, width), cache)


def untuned(data, cache, seed=0):
    """Random shapes, kernels and numbers of components"""
    rng = np.random.default_rng(seed)
    for _ in range(16):
        make, settings = rng.choice([table, curve]), {"kernel": "rbf"}
        count, width, axes = np.exp(rng.uniform(np.log([3000, 3, 2]), np.log([20_000, 100, 30])))
        if rng.random() < 0.3:
            settings = {"kernel": "poly", "degree": int(rng.integers(3, 6))}
        model, shape = KernelPCA(int(axes), **settings), (int(count), int(width))
        words = ", ".join(f"{key}={value}" for key, value in settings.items())
        work = f"A {make.__name__}, {shape[0]:,} by {shape[1]}, {words}, {int(axes)} components"
        yield race(work, model, make(*shape, rng.integers(2**31)), cache)


def main(argv=None) -> bool:
    """Print the tables, and say whether every race reached its ratio."""
    parts = {part.__name__: part for part in (faces, tables, untuned)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of face sets")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the exact scores")
    options = parser.parse_args(argv)
    chosen = [parts[name] for name in options.parts or parts]
    met = [print_races(part.__doc__, part(options.data, options.cache)) for part in chosen]
    return all(met)


if __name__ == "__main__":
    raise SystemExit(not main())
