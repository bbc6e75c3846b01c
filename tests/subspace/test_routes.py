import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from subspace import textbook
from subspace.textbook import error, faces

from subface.errors import InputError
from subface.subspace import SOLVERS, Kernel, KernelColumns, Problem, nystroem, scaled_gamma, solve
from subface.subspace import memory as memory_module
from subface.subspace.pair_scatter import PairScatter
from subface.subspace.probes import Probes, Products, corrected


def laplacian(a, b):
    return np.exp(-cdist(a, b, "cityblock") / 300)


KERNELS = {
    "linear": Kernel("linear"),
    "cosine": Kernel("cosine"),
    "degree 1": Kernel("poly", 1e-5, 1, 2.0),
    "degree 2": Kernel("poly", 1e-5, 2),
    "degree 2 + 1": Kernel("poly", 1e-5, 2, 1.0),
    "degree 2 - 1": Kernel("poly", 1e-5, 2, -1.0),
    "degree 2.5": Kernel("poly", 1e-5, 2.5),
    "degree 5": Kernel("poly", 1e-5, 5, 0.5),
    "rbf": Kernel("rbf", 1e-4),
    "sigmoid": Kernel("sigmoid", 3e-6, coef0=-0.5),
    "callable": Kernel(laplacian),
}
TRAIN, LABELS = faces()
TEST = faces(seed=1)[0]


def suited(**fields):
    return [
        pytest.param(solver, problem, id=f"{solver}-{name}")
        for name, kernel in KERNELS.items()
        for problem in [Problem(TRAIN, kernel, 4, tol=1e-9, **fields)]
        for solver in ("auto", "exact", *SOLVERS)
        if solver not in SOLVERS or SOLVERS[solver].suits(problem)
    ]


@pytest.mark.parametrize(("solver", "problem"), suited(n_centres=180))
def test_every_route_agrees_with_the_paper(solver, problem):
    values, scores = textbook.kernel_two_d_pca(problem.kernel, TRAIN, TEST, 4)
    solution = solve(problem, solver)
    np.testing.assert_allclose(solution.projection.eigenvalues, values, rtol=1e-6)
    assert error(solution.projection.apply(TEST), scores) < 1e-6
    gram = textbook.kernel_values(problem.kernel, TRAIN, TRAIN)
    assert solution.total == pytest.approx(np.trace(gram) - gram.mean(axis=0).sum())
    # Signs too are the same on every route.
    expected = solve(problem, "gram").scores.reshape(30, 6, 4)
    np.testing.assert_allclose(solution.projection.apply(TRAIN), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("solver", "problem"), suited(labels=LABELS, regularization=0.05, n_centres=180)
)
def test_every_route_agrees_with_fishers_criterion(solver, problem):
    solution = solve(problem, solver)
    if solution.scores is not None:
        assert error(solution.projection.apply(TRAIN), solution.scores) < 1e-6
    values, scores = textbook.kernel_two_d_lda(problem.kernel, TRAIN, LABELS, TEST, 4, 0.05)
    np.testing.assert_allclose(solution.projection.eigenvalues, values, rtol=1e-5)
    assert error(solution.projection.apply(TEST), scores) < 1e-5


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    shape=st.tuples(st.integers(5, 40), st.integers(1, 9), st.integers(3, 14)),
    name=st.sampled_from(["linear", "cosine", "degree 2", "degree 2 + 1", "rbf"]),
    solver=st.sampled_from(["covariance", "gram", "lanczos", "quadratic", "blocked"]),
)
def test_exact_routes_on_any_shape(shape, name, solver):
    images = faces(shape[0], 1, *shape[1:])[0]
    problem = Problem(images, KERNELS[name], 2, tol=0)
    solution = solve(problem, solver if SOLVERS[solver].suits(problem) else "exact")
    expected = textbook.kernel_two_d_pca(problem.kernel, images, images, 2)[1]
    assert error(solution.projection.apply(images), expected) < 1e-8


@pytest.fixture(scope="module")
def many():
    return faces(30, 6, 16, 24)[0]


@pytest.mark.parametrize("tol", [3e-2, 1e-2, 2e-3])
@pytest.mark.parametrize(("kind", "degree"), [("rbf", 2), ("poly", 4)])
def test_landmarks_meet_tol_and_know_their_error(many, kind, degree, tol):
    problem = Problem(many, Kernel(kind, scaled_gamma(kind, many), degree), 6, tol=tol)
    solution = solve(problem, "landmarks")
    actual = error(solution.projection.apply(many), solve(problem, "gram").scores)
    assert actual <= tol
    assert actual / 2 < solution.error < 4 * actual


def test_a_pilot_fit_saves_passes_over_all_the_rows(monkeypatch):
    images, sizes, summed = faces(40, 5, 16, 4)[0], [], nystroem.nystroem_sums
    monkeypatch.setattr(nystroem, "_LEAST_PILOT_ROWS", 0)
    monkeypatch.setattr(nystroem, "_PILOT_STEP", 2)
    monkeypatch.setattr(
        nystroem, "nystroem_sums", lambda p, *rest: sizes.append(p.n_rows) or summed(p, *rest)
    )
    problem = Problem(images, Kernel("rbf", scaled_gamma("rbf", images)), 3, tol=3e-3)
    fitted = solve(problem, "landmarks").projection
    assert sizes.count(1600) > 1 == sizes.count(3200)
    assert error(fitted.apply(images), solve(problem, "gram").scores) < problem.tol


@pytest.mark.slow
def test_fisher_landmarks_meet_tol():
    images, labels = faces(30, 6, 16, 6)
    kernel = Kernel("rbf", scaled_gamma("rbf", images))
    problem = Problem(images, kernel, 3, labels, regularization=0.1)
    solution = solve(problem)
    assert solution.solver == "landmarks"
    assert error(solution.projection.apply(images), solve(problem, "gram").scores) < problem.tol


def test_one_huge_row_is_not_missed(many):
    images = many.copy()
    images[77, 3] = 900 * (np.arange(24) % 2)
    problem = Problem(images, Kernel("poly", scaled_gamma("poly", many), 3), 3)
    assert error(solve(problem).projection.apply(images), solve(problem, "gram").scores) < 1e-2


@pytest.mark.parametrize(("count", "noise"), [(10, 0), (1, 1), (3, 1), (10, 1)])
def test_degree_two_keeps_six_digits(many, count, noise):
    many = np.random.default_rng(0).random(many.shape) if noise else many
    problem = Problem(many, KERNELS["degree 2"], count)
    expected = solve(problem, "covariance").projection.apply(many)
    assert error(solve(problem, "quadratic").projection.apply(many), expected) < 1e-6


@pytest.mark.parametrize("count", [1, 4, 10])
def test_degree_two_takes_few_passes_where_a_few_pairs_hold_the_variance(count, monkeypatch):
    rng, passes = np.random.default_rng(0), []
    images = 3 + rng.normal(size=(60, 30, 24)) * 0.8 ** np.arange(24)
    multiply = PairScatter.multiply
    monkeypatch.setattr(PairScatter, "multiply", lambda *a: passes.append(1) or multiply(*a))
    problem = Problem(images, KERNELS["degree 2"], count)
    expected = solve(problem, "covariance").projection.apply(images)
    assert error(solve(problem, "quadratic").projection.apply(images), expected) < 1e-6
    assert len(passes) <= 2


@pytest.mark.parametrize("kind", ["rbf", "poly", "sigmoid"])
@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_a_gram_matrix_is_rounded_only_within_tol(kind, tol):
    images = faces(1100, 1, 1, 40)[0] * 0.9
    problem = Problem(images, Kernel(kind, scaled_gamma(kind, images) / 3, 3), 8, tol=tol)
    solution, exact = solve(problem, "gram"), solve(replace(problem, tol=0), "gram")
    assert bool(solution.error) == (tol == 1e-2)
    assert error(solution.projection.apply(images), exact.scores) < max(solution.error, 1e-9) < tol


@pytest.mark.parametrize("size", [1300, 2414])
def test_no_tile_of_wide_rows_keeps_the_other_threads_waiting(size):
    tiles = KernelColumns(Kernel("linear"), np.zeros((size, 700))).lower_tiles()
    areas = [(down.stop - down.start) * (across.stop - across.start) for down, across in tiles]
    assert max(areas) < sum(areas) / 8


def test_noise_leaves_landmarks_for_an_exact_route():
    noise = np.random.default_rng(0).random((90, 30, 30))
    solution = solve(Problem(noise, Kernel("rbf", 2.0), 3))
    assert (solution.solver, solution.error) == ("gram", 0)


@pytest.mark.slow
def test_an_indefinite_callable_leaves_landmarks(many):
    sigmoid = Kernel("sigmoid", 3e-6, coef0=-1.0)
    kernel = Kernel(lambda a, b: textbook.kernel_values(sigmoid, a, b))
    expected = solve(Problem(many, sigmoid, 3)).scores
    assert error(solve(Problem(many, kernel, 3)).projection.apply(many), expected) < 1e-2


def test_a_missed_tol_is_reported(monkeypatch):
    monkeypatch.setattr("subface.subspace.nystroem.MAX_CENTRES", 64)
    noise = np.random.default_rng(0).random((30, 30, 30))
    with pytest.warns(UserWarning, match="above tol"):
        solve(Problem(noise, Kernel("rbf", 2.0), 3), "landmarks")


def test_fixed_centres_are_seeded(many):
    problem = Problem(many.astype(np.float32), KERNELS["rbf"], 32, n_centres=32)
    first, again, other = (solve(replace(problem, seed=seed)).projection for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.weights, again.weights)
    assert not np.array_equal(first.centres, other.centres)
    rows = problem.images.reshape(-1, 24)
    assert first.centres.shape == (32, 24)
    values = KernelColumns(first.kernel, first.centres, np.float32)(rows)
    assert values.dtype == np.float32
    assert error(values @ first.weights - first.offset, first.apply(problem.images)) < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("name", ["degree 2", "degree 5", "rbf", "sigmoid"])
def test_auto_never_holds_the_gram_matrix_of_many_rows(name):
    images = faces(60, 6, 16, 8)[0]
    tracemalloc.start()
    solve(Problem(images, KERNELS[name], 3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (360 * 16) ** 2 * 8 / 5


@pytest.mark.parametrize("solver", ["covariance", "gram", "quadratic", "landmarks", "blocked"])
def test_axes_beyond_the_rank_are_zero(solver):
    images = np.tile(faces(4, 1, 1, 8)[0], (70, 1, 1))
    fitted = solve(Problem(images, KERNELS["degree 2"], 6), solver).projection
    assert np.count_nonzero(fitted.eigenvalues) == 3
    assert not fitted.apply(TEST)[..., 3:].any()


@pytest.mark.parametrize("value", [0.0, 0.1, 200.0])
@pytest.mark.parametrize(("solver", "problem"), suited())
def test_constant_data_is_refused(solver, problem, value):
    with pytest.raises(InputError, match="constant"):
        solve(replace(problem, images=np.full((30, 7, 8), value)), solver)


@pytest.mark.parametrize("solver", ["covariance", "gram", "quadratic", "landmarks", "blocked"])
def test_overflow_is_refused(solver):
    with pytest.raises(InputError, match="overflow"):
        solve(Problem(TRAIN * 1e160, Kernel("poly"), 2), solver)


def test_an_unsuited_solver_names_what_it_needs():
    with pytest.raises(InputError, match="positive kernel"):
        solve(Problem(TRAIN, KERNELS["sigmoid"], 2), "landmarks")


@pytest.mark.parametrize("solver", ["gram", "exact"])
def test_a_fit_too_large_for_memory_is_refused_before_it_starts(solver, monkeypatch):
    monkeypatch.setattr(memory_module, "usable_bytes", lambda: 2e9)
    images = np.broadcast_to(TRAIN[0], (100_000, 6, 8))
    labels = np.arange(len(images)) % 5
    with pytest.raises(InputError, match=r"needs about .* GB of memory.*landmarks"):
        solve(Problem(images, KERNELS["rbf"], 2, labels, 0.1), solver)


def test_the_engine_needs_neither_scipy_nor_opencv():
    code = """
import sys, numpy as np
from subface.subspace import Kernel, Problem, solve
images = np.random.default_rng(0).random((40, 10, 4))
solve(Problem(images, Kernel("rbf"), 2), "landmarks").projection.apply(images)
assert not {"scipy", "sklearn", "cv2", "array_api_compat"} & set(sys.modules)
import subface.estimators
assert "cv2" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("count", [8, 20])
def test_lanczos_on_the_rows_finds_every_copy_of_a_repeated_eigenvalue(count):
    rng = np.random.default_rng(0)
    left, right = (
        np.linalg.qr(columns - columns.mean(axis=0))[0] for columns in rng.normal(size=(2, 300, 40))
    )
    singular = np.r_[9, 9, 9, 9, 5, 5, 5, 3 * 0.9 ** np.arange(33)]
    problem = Problem((left * singular @ right.T)[:, None], Kernel("linear"), count)
    found = solve(problem, "lanczos").projection.eigenvalues
    np.testing.assert_allclose(found, singular[:count] ** 2)


def drawn_problem(seed):
    """A table, a curve or clusters of random size, with a random kernel, weights or none."""
    rng = np.random.default_rng(seed)
    count, width = int(rng.integers(1100, 1500)), int(rng.choice([2, 3, 6, 12, 70]))
    noise = rng.normal(size=(count, width)) * 0.75 ** np.arange(width)
    rows = [
        noise,
        np.sin(rng.random((count, 1)) * rng.uniform(3, 12, width)) + 0.03 * noise,
        noise + rng.normal(0, 2, (4, width))[rng.integers(4, size=count)],
    ][seed % 3][:, None]
    kind = "rbf" if seed % 4 else "poly"
    kernel = Kernel(kind, scaled_gamma(kind, rows) * rng.choice([0.3, 1, 2]), 3, 1.0)
    problem = Problem(rows, kernel, int(rng.integers(1, 9)), tol=rng.choice([3e-2, 1e-2, 1e-3]))
    return problem.weighing(rng.uniform(0.2, 3, count) if seed % 5 == 0 else None)


@pytest.mark.parametrize("seed", range(24))
def test_landmarks_meet_tol_on_any_shape(seed):
    problem = drawn_problem(seed)
    weights = problem.weighted(np.full(problem.n_rows, problem.weight_unit))
    expected = textbook.leading_scores(
        problem.kernel, problem.images, weights, problem.n_components
    )
    solution = solve(problem, "landmarks")
    assert error(solution.projection.apply(problem.images), expected) < problem.tol
    assert error(solution.scores, expected) < problem.tol


def test_close_axes_that_are_coupled_through_the_outside_count_as_error():
    # Both axes lean towards one direction that the centres miss, and have no direct coupling.
    values, size = np.array([1.0, 0.999]), 200
    noise = np.random.default_rng(0).normal(size=(size, 3))
    *units, outside = np.linalg.qr(noise - noise.mean(axis=0))[0].T
    found = Products(np.array(units), 0.01 * np.array([outside, outside]), np.zeros((2, size)))
    estimate = corrected(values, found, Probes(*[np.ones(size)] * 5)).error(2)
    exact, axes = np.linalg.eigh([[values[0], 0, 0.01], [0, values[1], 0.01], [0.01, 0.01, 0.4]])
    actual = error(np.eye(3, 2) * values**0.5, (axes * exact**0.5)[:, :0:-1])
    assert 0.1 < actual < estimate < 2 * actual


def test_the_centres_follow_tol():
    rows = np.random.default_rng(0).normal(size=(3000, 1, 3)) * [1, 0.6, 0.3]
    problems = [Problem(rows, Kernel("rbf", 0.7), 5, tol=tol) for tol in (3e-2, 1e-3, 1e-5)]
    loose, usual, tight = (len(solve(p, "landmarks").projection.centres) for p in problems)
    assert loose < usual < tight
    assert loose <= 64
