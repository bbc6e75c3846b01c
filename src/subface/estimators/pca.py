"""The four methods of Nhat and Lee: the axes of most variance."""

from typing import Any

from subface.estimators.base import KernelSubspace, LinearSubspace, Subspace
from subface.subspace import Problem, Solution
from subface.subspace.blocks import Array
from subface.subspace.kernels import KernelFunction


class _MostVariance(Subspace):
    def _describe(self, problem: Problem, solution: Solution) -> None:
        super()._describe(problem, solution)
        values = self.eigenvalues_
        self.explained_variance_ = values / (problem.n_rows - 1)
        # An indefinite kernel's trace can be less than its positive eigenvalues.
        self.explained_variance_ratio_ = values / max(solution.total, values.sum())


class _LinearPCA(_MostVariance, LinearSubspace):
    def __init__(self, n_components: int | None = None, *, solver: str = "auto") -> None:
        self.n_components, self.solver = n_components, solver

    def inverse_transform(self, X: Any) -> Array:
        """Scores -> the nearest images (n, h, w) in the subspace; (n, w) if they have one row."""
        self._require_fitted()
        return self._reconstruct(X, self.components_)


class _KernelPCA(_MostVariance, KernelSubspace):
    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | KernelFunction = "poly",
        degree: float = 2,
        gamma: float | None = None,
        coef0: float = 0.0,
        solver: str = "auto",
        tol: float = 1e-2,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.solver, self.tol, self.n_landmarks = solver, tol, n_landmarks
        self.random_state = random_state


class PCA(_LinearPCA):
    """Principal components of whole images (eigenfaces): (n, h, w) -> (n, k).

    `n_components` defaults to 50, or the data's rank if that is less. Fitting sets `mean_`
    (h * w,), `components_` (k, h * w), `eigenvalues_`, `explained_variance_` and its `_ratio_`.
    """


class TwoDPCA(_LinearPCA):
    """Principal components of image rows about the mean image: (n, h, w) -> (n, h * k).

    `n_components` defaults to 10, or the data's rank if that is less. The fitted attributes are
    those of `PCA`, with `components_` (k, w).
    """

    _by_rows = True


class KernelPCA(_KernelPCA):
    """Kernel principal components of whole images: (n, h, w) -> (n, k).

    The settings are those of `KernelTwoDPCA`; `n_components` defaults to at most 50.
    """


class KernelTwoDPCA(_KernelPCA):
    """Kernel principal components of image rows, in linear time: (n, h, w) -> (n, h * k).

    Parameters
    ----------
    n_components : the axes per row; by default 10, or the data's rank if that is less.
    kernel : "linear", "poly", "rbf", "sigmoid", "cosine", or a thread-safe function from blocks
        (n, w) and (m, w) to their (n, m) values.
    degree, gamma, coef0 : as in scikit-learn. An unset `gamma` follows the scale of the data.
    solver : "auto", "exact" (never approximates), or a route's name. `solver_` says what ran.
    tol : the relative error allowed in the training scores; `approximation_error_` estimates it.
    n_landmarks : approximate with this many landmark rows, instead of as many as `tol` needs.
    random_state : seeds the choice of landmarks.
    """

    _by_rows = True
