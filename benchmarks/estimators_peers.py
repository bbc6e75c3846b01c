"""What an expert would use instead of the estimators, and the race against the fastest of them."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn import decomposition
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from benchmarks.estimators_data import error
from benchmarks.timing import best_time, machine, print_markdown, seconds

# Above this order, LAPACK's eigenproblem alone takes longer than ARPACK's whole fit.
_MOST_DENSE_ORDER = 1500
# `Nystroem` takes a minute to decompose the kernel values of this many centres.
_MOST_CENTRES = 5000


@dataclass(frozen=True)
class Race:
    """One line of a table. Times are in seconds; `least` is the ratio that must be reached."""

    work: str
    ours: float
    peer: str
    theirs: float
    error: float | None = None
    least: float = 1.0
    most_error: float = 1e-2

    @property
    def met(self) -> bool:
        return self.theirs / self.ours >= self.least and (self.error or 0) < self.most_error


def print_races(title, races) -> bool:
    """Print a table for the manual, then any row that fell short."""
    races = list(races)
    cells = [
        [
            race.work,
            seconds(race.ours),
            "" if race.error is None else f"{race.error:.0e}",
            race.peer,
            seconds(race.theirs),
            f"{race.theirs / race.ours:.1f}x",
        ]
        for race in races
    ]
    headers = "Work", "subface", "Error", "Best peer", "Its time", "Ratio"
    print_markdown(f"{title} ({machine()})", headers, cells)
    for race in races:
        if not race.met:
            print(f"MISSED {race.least:g}x with an error under {race.most_error:g}: {race.work}")
    return all(race.met for race in races)


def fastest(peers, exact=None, allowed=1e-2):
    """The name and time of the fastest of the `peers` whose result is within `allowed`."""
    times = {}
    for name, run in peers.items():
        results = []
        first = best_time(lambda run=run, results=results: results.append(run()), repeats=1)
        if exact is None or error(results[0], exact) < allowed:
            times[name] = first
    # A first run is a little slow, but not so slow as to hide a winner twice over.
    close = [name for name, time in times.items() if time < 2 * min(times.values()) + 0.01]
    times = {n: min(times[n], best_time(peers[n], repeats=25, budget=0.8)) for n in close}
    return min(times.items(), key=lambda item: item[1])


def pca_peers(count, shape):
    solvers = ["arpack", "randomized"]
    solvers += ["covariance_eigh"] * (shape[1] <= _MOST_DENSE_ORDER)
    solvers += ["full"] * (min(shape) <= 400)
    return {f"`PCA`, {s}": decomposition.PCA(count, svd_solver=s, random_state=0) for s in solvers}


def kernel_peers(model, n_rows):
    """scikit-learn's `KernelPCA` with the settings of a fitted model."""
    settings = {"kernel": model.kernel, "degree": model.degree, "coef0": model.coef0_}
    solvers = ["arpack"] + ["dense"] * (n_rows <= _MOST_DENSE_ORDER)
    # The randomized solver refuses an indefinite kernel.
    solvers += ["randomized"] * (model.kernel != "sigmoid")
    return {
        f"`KernelPCA`, {solver}": decomposition.KernelPCA(
            model.n_components, gamma=model.gamma_, eigen_solver=solver, random_state=0, **settings
        )
        for solver in solvers
    }


def explicit_peers(model, shape):
    """Degree 2 written out: `PolynomialFeatures`, weighted to give the kernel, and then `PCA`."""
    products = PolynomialFeatures((1 if model.coef0_ else 2, 2), include_bias=False)
    powers = products.fit(np.zeros((1, shape[1]))).powers_
    pair_weights = model.gamma_ * np.where(powers.max(axis=1) == 2, 1, 2**0.5)
    weights = np.where(
        powers.sum(axis=1) == 2, pair_weights, (2 * model.gamma_ * model.coef0_) ** 0.5
    )
    weigh = FunctionTransformer(lambda features: np.multiply(features, weights, out=features))
    return {
        f"`PolynomialFeatures` and {name}": make_pipeline(
            products, weigh, pca.set_params(copy=False)
        )
        for name, pca in pca_peers(model.n_components, (shape[0], len(weights))).items()
    }


def nystroem_peers(model, train, test, exact, allowed):
    """`Nystroem` and `PCA` at the first rank that is accurate enough, if a cheap one is.

    `exact` are the scores of `test` or, if that is None, of `train`.
    """
    settings = {"kernel": model.kernel, "degree": model.degree, "coef0": model.coef0_}
    rank = model.n_components + 1
    while rank < min(len(train) // 2, _MOST_CENTRES):
        features = Nystroem(gamma=model.gamma_, n_components=rank, random_state=0, **settings)
        peers = {
            f"`Nystroem({rank})` and {name}": make_pipeline(features, pca)
            for name, pca in pca_peers(model.n_components, (len(train), rank)).items()
        }
        peer = next(iter(peers.values()))
        scores = peer.fit_transform(train) if test is None else peer.fit(train).transform(test)
        if (distance := error(scores, exact)) < allowed:
            return peers
        # The error falls no faster than rank ** -3, so these steps pass over no good rank.
        rank = math.ceil(rank * np.clip((distance / allowed) ** (1 / 3), 1.1, 1.5))
    return {}
