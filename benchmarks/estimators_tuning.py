"""The measurements behind the engine's own choices: `python -m benchmarks.estimators_tuning`."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import scipy.linalg

from benchmarks.estimators_data import DATA, matlab_faces, orl
from benchmarks.timing import best_time, machine, print_markdown, seconds
from subface.subspace import SOLVERS, Kernel, Problem, scaled_gamma, solve
from subface.subspace.triangular import triangular_inverse, triangular_solve

# Routes that would hold a larger matrix than this take too long to be worth timing.
_MOST_ORDER = 6500


def routes(data):
    """Every suitable route, beside the one that "auto" takes"""
    large, small = orl(data), matlab_faces(data, "YaleB")[0]
    yield "Problem", "Chosen", *SOLVERS
    for kind, images, count in [
        ("linear", large.reshape(400, 1, -1), 50),
        ("linear", small.reshape(2414, 1, -1), 5),
        ("linear", small.reshape(2414, 1, -1), 100),
        ("poly", small[:20], 10),
        ("poly", small[:60], 10),
        ("poly", small[:200], 10),
        ("poly", large[:50], 10),
        ("rbf", small[:60], 10),
        ("rbf", small[:100], 10),
        ("rbf", small[:200], 10),
    ]:
        problem = Problem(images, Kernel(kind, scaled_gamma(kind, images)), count)
        orders = dict.fromkeys(("gram", "blocked"), problem.n_rows)
        orders["covariance"] = problem.feature_count
        times = [
            seconds(best_time(partial(solve, problem, name), budget=0.3))
            if solver.suits(problem) and orders.get(name, 0) <= _MOST_ORDER
            else ""
            for name, solver in SOLVERS.items()
        ]
        yield f"{kind}, {count} axes, {images.shape}", solve(problem).solver, *times


def triangular(data):
    """A triangular solve between two of NumPy's products, as in a fit

    SciPy's wheel has a BLAS of its own. Each one's threads spin for a while after a call, and take
    the cores from the other's.
    """
    yield "Order", "Right-hand sides", "subface", "SciPy"
    rng = np.random.default_rng(0)
    for order, count in [(128, 128), (288, 288), (1024, 38), (2414, 38), (2414, 400)]:
        rows, right = rng.normal(size=(order, order + 9)), rng.normal(size=(order, count))
        factor = np.linalg.cholesky(rows @ rows.T)
        if order == count:
            ours = lambda factor, _: triangular_inverse(factor)  # noqa: E731
            theirs = lambda factor, _: scipy.linalg.lapack.dtrtri(factor, lower=1)[0]  # noqa: E731
        else:
            ours = partial(triangular_solve, lower=True)
            theirs = partial(scipy.linalg.solve_triangular, lower=True, check_finite=False)

        def steps(solver, factor=factor, right=right):
            for _ in range(10):
                factor.T @ solver(factor, right)

        times = (best_time(partial(steps, solver), budget=1) / 10 for solver in (ours, theirs))
        yield str(order), "inverse" if order == count else str(count), *map(seconds, times)


def main(argv=None) -> None:
    parts = {part.__name__: part for part in (routes, triangular)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of face sets")
    options = parser.parse_args(argv)
    for name in options.parts or parts:
        headers, *lines = parts[name](options.data)
        print_markdown(f"{parts[name].__doc__.splitlines()[0]} ({machine()})", headers, lines)


if __name__ == "__main__":
    main()
