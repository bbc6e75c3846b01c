"""The estimators beside their best peers: `python -m benchmarks.estimators [PART ...]`.

subface runs with its default settings. A peer counts if it is as accurate as subface promises to
be; `Nystroem`, which cannot tell its own error, is given the least rank that matches subface's.
Error is the relative Frobenius distance from the exact scores, up to each component's sign.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import decomposition
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning

from benchmarks.estimators_data import DATA, error, flat, matlab_faces, orl, rows, table
from benchmarks.estimators_peers import (
    Race,
    explicit_peers,
    fastest,
    kernel_peers,
    nystroem_peers,
    pca_peers,
    print_races,
)
from benchmarks.timing import best_time, megabytes, peak_memory, print_markdown, seconds
from subface.estimators import ICA, LDA, PCA, KernelPCA, KernelTwoDPCA
from subface.subspace import Kernel, KernelColumns
from subface.subspace.blocks import map_blocks
from subface.subspace.devices import HOST


def on_rows(work, model, images, least=1.0, peers=None):
    """Fit every second image and transform the others, beside the peers on the rows."""
    train, test = images[::2].copy(), images[1::2].copy()
    ours = best_time(lambda: model.fit(train).transform(test), repeats=40, budget=1.2)
    exact = clone(model).set_params(solver="exact").fit(train).transform(test)
    exact, found = exact.reshape(-1, model.n_components), model.transform(test)
    train, test = rows(train), rows(test)
    is_quadratic = model.kernel == "poly" and model.degree == 2
    allowed = 1e-6 if is_quadratic else model.tol
    if peers is not None:
        peers = peers(model, len(train))
    elif is_quadratic:
        peers = explicit_peers(model, train.shape)
        peers |= kernel_peers(model, len(train)) if len(train) < 2000 else {}
    else:
        peers = kernel_peers(model, len(train))
        if model.kernel != "sigmoid":
            as_exact = max(error(found, exact), 1e-6)
            peers |= nystroem_peers(model, train, test, exact, as_exact)
    runs = {name: lambda p=peer: p.fit(train).transform(test) for name, peer in peers.items()}
    return Race(work, ours, *fastest(runs, exact, allowed), error(found, exact), least, allowed)


def on_images(work, model, peers, images, labels=None, least=1.0, allowed=None):
    """`fit_transform` beside the peers' on the flattened images."""
    ours = best_time(lambda: model.fit_transform(images, labels), repeats=25, budget=1)
    runs = {name: partial(p.fit_transform, flat(images), labels) for name, p in peers.items()}
    if allowed is None:
        return Race(work, ours, *fastest(runs), least=least)
    exact = clone(model).set_params(solver="exact").fit_transform(images)
    distance = error(model.fit_transform(images), exact)
    return Race(work, ours, *fastest(runs, exact, allowed), distance, least, allowed)


def fit_large(data):
    images = orl(data)
    KernelTwoDPCA(10).fit(images[::2]).transform(images[1::2])


def headline(data) -> Iterator[Race]:
    """Kernel 2DPCA, 10 components: fit 200 ORL images and transform 200"""
    small = matlab_faces(data, "ORL")[0]
    yield on_rows("Degree 2, 32x32", KernelTwoDPCA(10), small, 8)
    work = f"Degree 2, 92x112, in a process of {megabytes(peak_memory(fit_large, data))}"
    yield on_rows(work, KernelTwoDPCA(10), orl(data), 35)
    yield on_rows("RBF, 32x32", KernelTwoDPCA(10, kernel="rbf"), small, 2)
    yield on_rows("Degree 3, 32x32", KernelTwoDPCA(10, degree=3), small, 2)
    work = "Degree 2, 32x32, beside the Gram matrix as published"
    yield on_rows(work, KernelTwoDPCA(10), small, 25, kernel_peers)


def lda_peers(shape):
    solvers = ("svd", "eigen") if shape[0] > shape[1] else ("svd",)
    return {
        f"`LinearDiscriminantAnalysis`, {s}": LinearDiscriminantAnalysis(solver=s) for s in solvers
    }


def whole_images(data) -> Iterator[Race]:
    """Whole images, `fit_transform`"""
    import cv2

    large, (images, labels) = orl(data), matlab_faces(data, "YaleB")
    for name, kernel in [("polynomial", "poly"), ("RBF", "rbf")]:
        # Values that are not whole numbers, so that no result rests on 8-bit levels.
        model, values = KernelPCA(50, kernel=kernel), images * 0.9
        peers = kernel_peers(model.fit(values), len(values))
        work = f"Kernel PCA, {name}, 50 components, 2,414 of 32x32"
        yield on_images(work, model, peers, values, least=3, allowed=model.tol)
    # scikit-learn's fastest solver here is its randomized one, which is far from exact.
    peers, work = pca_peers(50, flat(large).shape), "PCA, 50 components, 400 of 92x112"
    yield (race := on_images(work, PCA(50), peers, large, least=3))
    faces, people = list(large.astype(np.uint8)), np.arange(len(large), dtype=np.int32)
    theirs = best_time(lambda: cv2.face.EigenFaceRecognizer.create(50).train(faces, people))
    yield Race("The same, beside OpenCV", race.ours, "`cv2.face`", theirs, least=2)
    yield on_images("LDA, 2,414 of 32x32", LDA(), lda_peers(flat(images).shape), images, labels, 2)
    # A run's length depends on its random start, so the times of three starts are averaged.
    times = np.zeros(3)
    for seed in range(3):
        settings = {"max_iter": 500, "tol": 1e-3, "random_state": seed}
        peers = [decomposition.FastICA(50, whiten_solver=s, **settings) for s in ("eigh", "svd")]
        for index, model in enumerate([ICA(50, random_state=seed), *peers]):
            times[index] += best_time(lambda m=model: m.fit_transform(flat(images)), budget=0.5) / 3
    yield Race(
        "ICA, 50 components, 2,414 of 32x32", times[0], "`FastICA`", times[1:].min(), least=2
    )


def untuned(data) -> Iterator[Race]:
    """Other shapes and settings"""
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
        words = ", ".join(f"{key}={value}" for key, value in settings.items()) or "degree=2"
        work = f"Kernel 2DPCA, {words}, {count} components, {size(stack[::2])}"
        yield on_rows(work, KernelTwoDPCA(count, **settings), stack)
    for stack, count in [(large[:10, ::16, ::16], 3), (images, 5), (images, 300), (large[:60], 20)]:
        work, peers = f"PCA, {count} components, {size(stack)}", pca_peers(count, flat(stack).shape)
        yield on_images(work, PCA(count), peers, stack.copy(), allowed=1e-6)
    for stack, people in [
        (large[:30, ::32, ::32], np.arange(30) // 10),
        (images[:600], labels[:600]),
    ]:
        yield on_images(
            f"LDA, {size(stack)}", LDA(), lda_peers(flat(stack).shape), stack.copy(), people
        )


def weighted(data) -> Iterator[Race]:
    """`sample_weight`, beside `TruncatedSVD` of the centred rows times the weights' roots"""
    images = flat(matlab_faces(data, "YaleB")[0])
    weights, model = np.random.default_rng(0).uniform(0.2, 3, len(images)), PCA(50)

    def by_hand(solver):
        centred = images - weights @ images / weights.sum()
        peer = decomposition.TruncatedSVD(50, algorithm=solver, random_state=0)
        return peer.fit(centred * np.sqrt(weights)[:, None]).transform(centred)

    ours = partial(model.fit_transform, images, sample_weight=weights)
    peers = {f"`TruncatedSVD`, {s}": partial(by_hand, s) for s in ("arpack", "randomized")}
    work, distance = "PCA, 50 components, 2,414 of 32x32", error(ours(), by_hand("arpack"))
    yield Race(work, best_time(ours), *fastest(peers), distance)


def extras(data):
    """The time of a fit with each option, over that of a plain one; 10 components"""
    rng = np.random.default_rng(0)
    images = rng.permutation(matlab_faces(data, "YaleB")[0])[:1200]

    def in_batches(model, samples):
        model = clone(model)
        for batch in np.array_split(samples, 10):
            model.partial_fit(batch)

    yield "Work", "Plain fit", "`sample_weight`", '`loss="l21"`', "`partial_fit`, ten batches"
    for work, model, samples in [
        ("PCA, 1,200 of 32x32", PCA(10), images),
        ("Kernel PCA, RBF, the same", KernelPCA(10, kernel="rbf"), images),
        ("Kernel 2DPCA, degree 2, the same", KernelTwoDPCA(10), images),
        ("Kernel 2DPCA, RBF, the same", KernelTwoDPCA(10, kernel="rbf"), images),
        ("Kernel PCA, RBF, a table of 30,000 by 3", KernelPCA(10, kernel="rbf"), table(30_000, 3)),
    ]:
        plain, *others = (
            best_time(run, budget=0.4)
            for run in [
                partial(model.fit, samples),
                partial(model.fit, samples, sample_weight=rng.uniform(0.2, 3, len(samples))),
                partial(clone(model).set_params(loss="l21").fit, samples),
                partial(in_batches, model, samples),
            ]
        )
        yield work, seconds(plain), *(f"{time / plain:.1f}x" for time in others)


def size(stack):
    return f"{len(stack):,} of {stack.shape[2]}x{stack.shape[1]}"


def growth(data):
    """Kernel 2DPCA, `fit_transform` of Yale B at 32x32"""
    # The centres needed vary from draw to draw, so the median of five is taken.
    images = matlab_faces(data, "YaleB")[0]
    draws = [np.random.default_rng(seed).permutation(images) for seed in range(5)]
    yield "Kernel", "200 images", "2,000 images", "Growth"
    for name, settings in {
        "Degree 2": {},
        "Degree 3": {"degree": 3},
        "RBF": {"kernel": "rbf"},
    }.items():
        fit = KernelTwoDPCA(10, **settings).fit_transform
        few, many = (
            np.median([best_time(partial(fit, draw[:count]), budget=0.2) for draw in draws])
            for count in (200, 2000)
        )
        yield name, seconds(few), seconds(many), f"{many / few:.1f}x"


def rates(data):
    """The main inner loops, beside a large square matrix product"""
    peak = {}
    for dtype in (np.float32, np.float64):
        a, b = np.ones((2, 2000, 2000), dtype)
        peak[dtype] = 2 * 2000**3 / best_time(lambda a=a, b=b: a @ b, budget=0.7)
    large, images = orl(data), matlab_faces(data, "YaleB")[0]
    kernel, forms = Kernel("rbf", 1e-5), KernelTwoDPCA(10).fit(large)

    def columns(stack):
        against = KernelColumns(kernel, rows(stack)[:256], np.float32)
        block = HOST.block_rows(128)
        return lambda: map_blocks(
            lambda part: against(rows(part))[:, 0], stack, 1, block, np.float32
        )

    def gram():
        return Kernel("rbf", 1e-7).gram(flat(images), np.float32)

    yield "Inner loop", "Time", "Share of the matrix-multiply rate"
    for work, run, operations, dtype in [
        # A symmetric form needs half of its matrix, and a Gram matrix half of its entries.
        (
            "Degree-2 scores, rows of 92",
            lambda: forms.transform(large),
            large.size * 93 * 10,
            np.float64,
        ),
        ("RBF block, rows of 32", columns(images), images.size * 512, np.float32),
        ("RBF block, rows of 92", columns(large), large.size * 512, np.float32),
        ("RBF Gram matrix, 2,414 of 32x32", gram, images.size * 2414, np.float32),
    ]:
        time, rate = best_time(run, budget=0.7), peak[dtype]
        share = f"{operations / time / rate:.0%} of {rate / 1e9:.0f} GFLOP/s in {dtype.__name__}"
        yield work, seconds(time), share


def denoising(data):
    """Pre-images of noisy ORL faces at 32x32: the share of the noise's variance that is left"""
    images, rng = matlab_faces(data, "ORL")[0] / 255, np.random.default_rng(0)
    clean, others = images[::5], np.delete(images, np.s_[::5], axis=0)
    noisy = clean + rng.normal(0, 0.1, clean.shape)

    def left(model, train, shaped):
        rebuilt = model.fit(shaped(train)).inverse_transform(model.transform(shaped(noisy)))
        return np.mean((rebuilt.reshape(clean.shape) - clean) ** 2) / 0.1**2

    yield "Method", "Trained on", "subface", "scikit-learn, default `alpha`", "Its best `alpha`"
    for name, model, shaped, count in [
        ("Kernel PCA, RBF, 100 components", KernelPCA(100, kernel="rbf"), flat, 320),
        ("Kernel 2DPCA, RBF, 20 components", KernelTwoDPCA(20, kernel="rbf"), rows, 64),
        ("Kernel 2DPCA, degree 2, 20 components", KernelTwoDPCA(20), rows, 64),
    ]:
        train = others[:: len(others) // count]
        for kind, noise in [("clean faces", 0), ("noisy faces", 0.1)]:
            seen = train + rng.normal(0, noise, train.shape)
            ours = left(model, seen, np.asarray)
            peer = kernel_peers(model, 0)["`KernelPCA`, arpack"].set_params(
                fit_inverse_transform=True
            )
            theirs = [left(peer.set_params(alpha=a), seen, shaped) for a in (1, 0.1, 1e-2, 1e-4)]
            yield name, kind, f"{ours:.2f}", f"{theirs[0]:.2f}", f"{min(theirs):.2f}"


def plot(data, path):
    """Fit time against the number of images, beside the peers while they fit in memory."""
    from matplotlib.figure import Figure

    images = np.random.default_rng(0).permutation(matlab_faces(data, "YaleB")[0])
    counts, figure = [6, 12, 25, 50, 100, 200, 400, 800, 1600, 2400], Figure((8, 3.4))
    axes = figure.subplots(1, 2, sharey=True)

    def curve(axis, estimator, shaped, counts, style, label):
        fits = [partial(estimator.fit, shaped(images[:count])) for count in counts]
        axis.loglog(counts, [best_time(fit, budget=0.4) for fit in fits], style, label=label)

    for axis, (kernel, title) in zip(axes, [("poly", "degree 2"), ("rbf", "RBF")], strict=True):
        model = KernelTwoDPCA(10, kernel=kernel)
        curve(axis, model, np.asarray, counts, "o-C0", "subface KernelTwoDPCA")
        peer = kernel_peers(model, 0)["`KernelPCA`, arpack"]
        curve(axis, peer, rows, counts[:7], "s-C1", "scikit-learn KernelPCA")
        if kernel == "poly":
            peer = explicit_peers(model, (1000, 32))[
                "`PolynomialFeatures` and `PCA`, covariance_eigh"
            ]
            curve(axis, peer, rows, counts, "^-C2", "PolynomialFeatures and PCA")
        axis.set(title=f"{title}, 10 components", xlabel="images of 32x32")
        axis.grid(alpha=0.3)
    axes[0].yaxis.set_major_formatter(lambda value, _: seconds(value).replace(".00", ""))
    axes[0].set_ylabel("time to fit")
    axes[0].legend(loc="lower right", fontsize="x-small")
    figure.savefig(path, dpi=130, bbox_inches="tight")


RACES = {part.__name__: part for part in (headline, whole_images, untuned, weighted)}
TABLES = {part.__name__: part for part in (extras, growth, rates, denoising)}


def main(argv=None) -> bool:
    """Print the tables, and say whether every race reached its ratio."""
    parts, parser = RACES | TABLES, argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of face sets")
    parser.add_argument("--plot", type=Path, help="only save a plot of time against size")
    options = parser.parse_args(argv)
    if options.plot:
        plot(options.data, options.plot)
        return True
    warnings.simplefilter("ignore", ConvergenceWarning)
    met = True
    for name in options.parts or parts:
        title, lines = parts[name].__doc__, list(parts[name](options.data))
        if name in RACES:
            met &= print_races(title, lines)
        else:
            print_markdown(title, lines[0], lines[1:])
    return met


if __name__ == "__main__":
    raise SystemExit(not main())
