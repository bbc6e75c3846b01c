"""The estimators beside scikit-learn and cv2.face: `python -m benchmarks.estimators [PART ...]`.

Error is the relative Frobenius distance from the exact scores, up to each component's sign.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from benchmarks.estimators_data import DATA, error, flat, matlab_faces, orl, rows
from benchmarks.timing import (
    Row,
    best_time,
    megabytes,
    peak_memory,
    print_table,
    seconds,
    take_turns,
)
from subface.estimators import ICA, LDA, PCA, KernelPCA, KernelTwoDPCA
from subface.subspace import Kernel, KernelColumns
from subface.subspace.blocks import block_rows, map_blocks


def peer_for(model, solver):
    """scikit-learn's `KernelPCA` with the settings of a fitted model."""
    settings = {name: getattr(model, name) for name in ("kernel", "degree", "coef0")}
    return decomposition.KernelPCA(
        model.n_components, gamma=model.gamma_, eigen_solver=solver, random_state=0, **settings
    )


def on_rows(work, model, train, test, target=1.0, allowed=1e-2, solvers=("arpack",)):
    """Fit and transform beside `KernelPCA` on the rows; also returns its exact test scores."""
    ours = best_time(lambda: model.fit(train).transform(test), repeats=15, budget=1.5)
    results = []

    def run(solver):
        results.append(peer_for(model, solver).fit(rows(train)).transform(rows(test)))

    peer = min(best_time(lambda s=s: run(s), repeats=15, budget=1.5) for s in solvers)
    distance = error(model.transform(test), results[0])
    note = f"{model.solver_}, error {distance:.0e}"
    return Row(work, ours, peer, target, note, distance < allowed), results[0]


def fit_large(data):
    images = orl(data)
    KernelTwoDPCA(10).fit(images[::2]).transform(images[1::2])


def headline(data) -> Iterator[Row]:
    small, large = matlab_faces(data, "ORL")[0], orl(data)
    train, test = small[::2].copy(), small[1::2].copy()
    yield on_rows("kernel 2DPCA, degree 2, 32x32", KernelTwoDPCA(10), train, test, 25, 1e-6)[0]
    work = "kernel 2DPCA, degree 2, 92x112"
    row = on_rows(work, KernelTwoDPCA(10), large[::2].copy(), large[1::2].copy(), 60, 1e-6)[0]
    peak = peak_memory(fit_large, data)
    note = f"{row.note}, whole process {megabytes(peak)}"
    yield Row(work, row.ours, row.peer, 60, note, row.holds and peak < 400e6)
    model = KernelTwoDPCA(10, kernel="rbf")
    row, exact = on_rows("kernel 2DPCA, RBF, 32x32", model, train, test, 20)
    yield row
    yield beside_nystroem(model, row.ours, train, test, exact)


def beside_nystroem(model, ours, train, test, exact):
    """`Nystroem` + `PCA` at the first rank that is as accurate, with its fastest `PCA` solver."""

    def run(rank, solver="covariance_eigh"):
        features = Nystroem(gamma=model.gamma_, n_components=rank, random_state=0)
        pipeline = make_pipeline(features, decomposition.PCA(10, svd_solver=solver))
        return pipeline.fit(rows(train)).transform(rows(test))

    rank, allowed = 128, error(model.transform(test), exact)
    while (distance := error(run(rank), exact)) > allowed:
        rank = int(rank * 1.2)
    solvers = ("covariance_eigh", "arpack", "randomized")
    peer = min(best_time(lambda s=s: run(rank, s), budget=0.8) for s in solvers)
    note = f"peer: {rank} landmarks, error {distance:.0e}"
    return Row("the same beside Nystroem + PCA", ours, peer, 2, note)


def growth(data) -> Iterator[Row]:
    # The landmarks needed vary from draw to draw, so the median of five is taken.
    images = matlab_faces(data, "YaleB")[0]
    draws = [np.random.default_rng(seed).permutation(images) for seed in range(5)]
    cases = {"degree 2": {}, "degree 3": {"degree": 3}, "RBF": {"kernel": "rbf"}}
    for name, settings in cases.items():
        fit = KernelTwoDPCA(10, **settings).fit_transform
        few, many = (
            np.median([best_time(partial(fit, draw[:count]), budget=0.3) for draw in draws])
            for count in (200, 2000)
        )
        note = f"{many / few:.1f}x the time of 200 images; at most 12x"
        yield Row(f"kernel 2DPCA, {name}, 2,000 images", many, note=note, holds=many <= 12 * few)


def fastest(peers, *arguments, exact=None, allowed=1e-6):
    """The least `fit_transform` time, and its name, among the peers that are accurate enough."""
    times = {
        name: best_time(lambda p=peer: p.fit_transform(*arguments), repeats=25, budget=1)
        for name, peer in peers.items()
        if exact is None or error(peer.fit_transform(*arguments), exact) < allowed
    }
    name = min(times, key=times.get)
    return times[name], f"peer: {name}"


def beside(work, model, peers, images, labels=None, target=1.0, exact=None):
    ours = best_time(lambda: model.fit_transform(images, labels), repeats=25, budget=1)
    peer, note = fastest(peers, flat(images), labels, exact=exact)
    return Row(work, ours, peer, target, note)


def pca_peers(count, solvers):
    return {s: decomposition.PCA(count, svd_solver=s, random_state=0) for s in solvers}


def lda_peers():
    return {s: LinearDiscriminantAnalysis(solver=s) for s in ("svd", "eigen")}


def whole_images(data) -> Iterator[Row]:
    import cv2

    large, (images, labels) = orl(data), matlab_faces(data, "YaleB")
    peers = pca_peers(50, ("randomized", "arpack"))
    row = beside("PCA, 50 components, 400 of 92x112", PCA(50), peers, large, target=3)
    yield row
    faces, people = list(large.astype(np.uint8)), np.arange(len(large), dtype=np.int32)
    peer = best_time(lambda: cv2.face.EigenFaceRecognizer.create(50).train(faces, people))
    yield Row("the same beside cv2.face", row.ours, peer, 12)
    for kernel in ("poly", "rbf"):
        model = KernelPCA(50, kernel=kernel).fit(images)
        peers = {solver: peer_for(model, solver) for solver in ("arpack", "randomized")}
        work = f"kernel PCA, {kernel}, 50 components, 2,414 of 32x32"
        yield beside(work, model, peers, images, target=2, exact=model.transform(images))
    # Values that are not 8-bit levels need float64 products.
    yield beside(
        "PCA as above, fractional pixels",
        PCA(50),
        pca_peers(50, ["randomized"]),
        large * 0.9,
        target=3,
    )
    model = KernelPCA(50).fit(images * 0.9)
    peers = {"arpack": peer_for(model, "arpack")}
    yield beside("kernel PCA, poly, fractional pixels", model, peers, images * 0.9, target=2)
    yield beside("LDA, 2,414 of 32x32", LDA(), lda_peers(), images, labels, 2)
    # A run's length depends on its random start, so the times of three starts are added.
    times = np.zeros(3)
    for seed in range(3):
        settings = {"max_iter": 500, "tol": 1e-3, "random_state": seed}
        peers = [decomposition.FastICA(50, whiten_solver=s, **settings) for s in ("eigh", "svd")]
        for index, model in enumerate([ICA(50, **settings), *peers]):
            times[index] += best_time(lambda m=model: m.fit_transform(flat(images)), budget=0.7) / 3
    yield Row("ICA, 50 components, 2,414 of 32x32", times[0], times[1:].min(), 2)


def untuned(data) -> Iterator[Row]:
    large, (images, labels) = orl(data), matlab_faces(data, "YaleB")
    cases = [
        (large[:4, ::16, ::16], 2, {}),
        (large[:12, ::8, ::8], 3, {"kernel": "rbf"}),
        (images[:12], 10, {}),
        (images[:50], 10, {"kernel": "rbf"}),
        (large[:20, ::4, ::4], 5, {"degree": 3, "coef0": 1.0}),
        (large[:40, ::2], 4, {"kernel": "cosine"}),
        (images[:200], 40, {"coef0": 1.0}),
        (images[:140], 30, {"kernel": "rbf"}),
        (large[:120, ::2, ::2], 7, {"degree": 5}),
        (images[:300], 10, {"kernel": "sigmoid"}),
        (np.random.default_rng(0).random((240, 25, 17)), 6, {"kernel": "rbf"}),
    ]
    for stack, count, settings in cases:
        train, test = stack[::2].copy(), stack[1::2].copy()
        words = ", ".join(f"{key}={value}" for key, value in settings.items()) or "degree=2"
        work = f"kernel 2DPCA, {words}, {count} components, {train.shape}"
        solvers = ("arpack", "dense") if len(rows(train)) < 1000 else ("arpack",)
        yield on_rows(work, KernelTwoDPCA(count, **settings), train, test, solvers=solvers)[0]
    for stack, count in [(large[:10, ::16, ::16], 3), (images, 5), (images, 300), (large[:60], 20)]:
        stack, solvers = stack.copy(), ["full", "arpack", "randomized", "covariance_eigh"]
        peers = pca_peers(count, solvers[: 4 if stack[0].size <= 1024 else 3])
        exact = peers["full"].fit_transform(flat(stack))
        yield beside(
            f"PCA, {count} components, {stack.shape}", PCA(count), peers, stack, exact=exact
        )
    for stack, people in [
        (large[:30, ::32, ::32], np.arange(30) // 10),
        (images[:600], labels[:600]),
    ]:
        peers = lda_peers() if len(stack) > stack[0].size else {"svd": LinearDiscriminantAnalysis()}
        yield beside(f"LDA, {stack.shape}", LDA(), peers, stack.copy(), people)


def rates(data) -> Iterator[Row]:
    """The main inner loops, as shares of the rate of a large square matrix product."""
    peak = {}
    for dtype in (np.float32, np.float64):
        a, b = np.ones((2, 2000, 2000), dtype)
        peak[dtype] = 2 * 2000**3 / best_time(lambda a=a, b=b: a @ b)
    large, images = orl(data), matlab_faces(data, "YaleB")[0]
    kernel, forms = Kernel("rbf", 1e-5), KernelTwoDPCA(10).fit(large)

    def columns(stack):
        against = KernelColumns(kernel, rows(stack)[:256], np.float32)
        return lambda: map_blocks(
            lambda block: against(rows(block))[:, 0], stack, 1, block_rows(128), np.float32
        )

    cases = [
        (
            "degree-2 scores, rows of 92",
            lambda: forms.transform(large),
            large.size * 92 * 40 / 3,
            8,
        ),
        ("RBF block, rows of 32", columns(images), images.size * 512, 4),
        ("RBF block, rows of 92", columns(large), large.size * 512, 4),
        ("Gram matrix, 2,414 of 32x32", lambda: kernel.gram(flat(images)), images.size * 2414, 4),
    ]
    for work, run, operations, size in cases:
        time, rate = best_time(run), peak[np.float32 if size == 4 else np.float64]
        note = f"{operations / time / rate:.0%} of {rate / 1e9:.0f} GFLOP/s in float{8 * size}"
        yield Row(work, time, note=note)


def splits(data) -> Iterator[Row]:
    """`evaluate` on two jobs, with one job as its peer."""
    from subface import evaluate

    for method, train in [("k2dpca", 5), ("k2dlda", 2), ("ica", 5)]:
        run = partial(evaluate, data / "mat/ORL_32x32.mat", method, train)
        two, one = take_turns(partial(run, jobs=2), partial(run, jobs=1), rounds=2)
        yield Row(f"evaluate {method}, ten splits, two jobs beside one", two, one, 1)


def plot(data, path):
    """Fit time against the number of images, beside scikit-learn while its matrix fits."""
    from matplotlib.figure import Figure

    images = np.random.default_rng(0).permutation(matlab_faces(data, "YaleB")[0])
    counts, figure = [6, 12, 25, 50, 100, 200, 400, 800, 1600, 2400], Figure((8, 3.4))
    axes = figure.subplots(1, 2, sharey=True)
    for axis, (kernel, title) in zip(axes, [("poly", "degree 2"), ("rbf", "RBF")], strict=True):
        model = KernelTwoDPCA(10, kernel=kernel)
        ours = [best_time(lambda m=model, n=n: m.fit(images[:n]), budget=0.4) for n in counts]
        peer = peer_for(model, "arpack")
        theirs = [
            best_time(lambda p=peer, n=n: p.fit(rows(images[:n])), budget=0.4) for n in counts[:7]
        ]
        axis.loglog(counts[:7], theirs, "s-", color="tab:orange", label="scikit-learn KernelPCA")
        axis.loglog(counts, ours, "o-", color="tab:blue", label="subface KernelTwoDPCA")
        axis.set(title=f"{title}, 10 components", xlabel="images of 32x32")
        axis.grid(alpha=0.3)
    axes[0].yaxis.set_major_formatter(lambda value, _: seconds(value).replace(".00", ""))
    axes[0].set_ylabel("time to fit")
    axes[0].legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=130, bbox_inches="tight")


PARTS = {part.__name__: part for part in (headline, growth, whole_images, untuned, rates, splits)}


def main(argv=None) -> bool:
    """Print the tables, and say whether every target was met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of face sets")
    parser.add_argument("--plot", type=Path, help="only save a plot of time against size")
    options = parser.parse_args(argv)
    if options.plot:
        plot(options.data, options.plot)
        return True
    warnings.simplefilter("ignore", ConvergenceWarning)
    met = [print_table(f"Estimators: {n}", PARTS[n](options.data)) for n in options.parts or PARTS]
    return all(met)


if __name__ == "__main__":
    raise SystemExit(not main())
