from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from subspace.textbook import faces
from threadpoolctl import threadpool_info, threadpool_limits

from subface.subspace import Kernel, Problem, solve
from subface.subspace.eigen import lanczos
from subface.subspace.triangular import cholesky_in_place, triangular_solve

SIZE = 300
SPECTRA = {
    "decaying": 0.8 ** np.arange(SIZE),
    "flat": np.linspace(1, 0.9, SIZE),
    "repeated": np.r_[[5.0] * 7, [2.0] * 9, np.linspace(1, 0, SIZE - 16)],
    "identity": np.ones(SIZE),
    "low rank": np.r_[3.0, 2.0, np.zeros(SIZE - 2)],
    "indefinite": np.r_[np.linspace(1, -1, SIZE - 1), -100],
    "zero": np.zeros(SIZE),
}


@pytest.mark.parametrize("block", [2, 5, 16])
@pytest.mark.parametrize("name", SPECTRA)
def test_lanczos_finds_the_largest_pairs(name, block):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]
    matrix = (basis * SPECTRA[name]) @ basis.T
    values, vectors = lanczos(lambda rows: rows @ matrix, SIZE, 10, block)
    np.testing.assert_allclose(values, SPECTRA[name][:10], atol=1e-10)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(10), atol=1e-10)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_lanczos_is_blind_to_scale(unit):
    values, _ = lanczos(lambda rows: rows * (unit * SPECTRA["decaying"]), SIZE, 10, 2)
    np.testing.assert_allclose(values / unit, SPECTRA["decaying"][:10])


@pytest.mark.slow
def test_threads_change_neither_the_result_nor_the_blas_setting():
    problem = Problem(faces(50, 10, 30, 12)[0], Kernel("poly", 1e-5), 3)
    with threadpool_limits(1):
        expected = solve(problem, "covariance").projection.weights
    with threadpool_limits(3), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for solution in pool.map(solve, [problem] * 8, ["covariance"] * 8):
            np.testing.assert_allclose(solution.projection.weights, expected, atol=1e-9)
        assert threadpool_info() == before


@pytest.mark.parametrize("size", [1, 63, 301])
@pytest.mark.parametrize("lower", [True, False])
def test_triangular_solve_undoes_the_product(size, lower):
    rng = np.random.default_rng(0)
    factor = np.tril(rng.normal(size=(size, size))) / size + np.eye(size)
    matrix, expected = factor if lower else factor.T, rng.normal(size=(size, 3))
    np.testing.assert_allclose(triangular_solve(matrix, matrix @ expected, lower=lower), expected)


@pytest.mark.parametrize("size", [1, 256, 530])
def test_cholesky_in_place_equals_numpys(size):
    rows = np.random.default_rng(0).normal(size=(size, 40))
    matrix = rows @ rows.T + 1e-3 * np.eye(size)
    np.testing.assert_allclose(
        cholesky_in_place(matrix.copy()), np.linalg.cholesky(matrix), atol=1e-8
    )
