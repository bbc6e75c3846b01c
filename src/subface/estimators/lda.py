"""Fisher's linear discriminants of whole images and of their rows."""

from typing import Any

from subface.estimators.base import LinearSubspace
from subface.estimators.fisher import DEFAULT_REGULARIZATION, Fisher, FisherClassifier, Shrinkage
from subface.estimators.given import Tally
from subface.subspace import Problem, Solution
from subface.subspace.blocks import as_rows
from subface.subspace.devices import Array
from subface.subspace.moments import mean_by_label


class LDA(FisherClassifier, LinearSubspace):
    """Regularised Fisherfaces, as a transformer (n, h, w) -> (n, k) and as a classifier.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of axes that `transform` gives. None is one less than the number of people, and
        at most 200. `predict` uses at least that many, whatever this is.
    regularization : float, default=0.01
        The share of the mean variance that is added to the scatter within people. The columns of a
        2-D input are standardised first if their spreads differ by more than about ten times.
        That variance is capped where a far class or columns that move together would inflate it.
    shrinkage : "auto", float or None, default=None
        Used in place of `regularization`: the share, from 0 to 1, by which the covariance within
        people is moved towards a multiple of the identity. "auto" estimates it from the data.
    priors : array of shape (people,) or None, default=None
        How likely each of `classes_` is. None is their share of the training images.
    whiten : bool, default=False
        Whether to scale each component to unit variance within people, as scikit-learn does.
    solver : {"auto", "exact", "covariance", "gram"}, default="auto"
        All are exact. scikit-learn's "svd", "lsqr" and "eigen" are taken as "auto".

    Attributes
    ----------
    classes_, priors_ : arrays of shape (people,)
    components_ : array of shape (k, h * w)
        The axes, best first. They have unit length in the columns as standardised, if they were.
    mean_ : array of shape (h * w,)
    means_ : array of shape (people, h * w)
    eigenvalues_ : array of shape (k,)
        Fisher's ratios.
    explained_variance_ratio_ : array of shape (k,)
        Each ratio's share of their sum.
    coef_ : array of shape (people, h * w), or (1, h * w) for two people
    intercept_ : array of shape (people,), or (1,) for two people
        With `coef_`, the linear form of `decision_function`.
    shrinkage_ : float or None
    n_components_ : int
    image_shape_ : tuple of int
    solver_ : str

    References
    ----------
    Belhumeur, Hespanha and Kriegman, "Eigenfaces vs. Fisherfaces", 1997.
    Chen, Wiesel, Eldar and Hero, "Shrinkage Algorithms for MMSE Covariance Estimation", 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from subface import LDA
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LDA().fit(X, y)
    >>> model.transform(X).shape, model.score(X, y) > 0.99
    ((178, 2), True)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        shrinkage: Shrinkage = None,
        priors: Any = None,
        whiten: bool = False,
        solver: str = "auto",
    ) -> None:
        self.n_components, self.whiten = n_components, whiten
        self.priors, self.solver = priors, solver
        self.regularization, self.shrinkage = regularization, shrinkage

    @property
    def coef_(self) -> Any:
        slopes, _ = self._linear_rule()
        return self._placed(_for_two((self._all_axes().weights @ slopes).T))

    @property
    def intercept_(self) -> Any:
        slopes, intercepts = self._linear_rule()
        return self._placed(_for_two(intercepts - self._all_axes().offset @ slopes))

    def _describe(self, problem: Problem, solution: Solution, tally: Tally) -> None:
        super()._describe(problem, solution, tally)
        assert problem.labels is not None
        if solution.sums is None:
            means = mean_by_label(as_rows(problem.images), problem.labels)
        else:
            means = solution.sums.moments.person_means
        self.means_ = self._placed(means[:, 0])

    def _solver(self) -> str:
        return "auto" if self.solver in ("svd", "lsqr", "eigen") else self.solver


class TwoDLDA(Fisher, LinearSubspace):
    """Discriminants of image rows, with means per person and row: (n, h, w) -> (n, h * k).

    Parameters
    ----------
    n_components : int or None, default=None
        The number of axes per row. None is 10, or the data's rank if that is less.
    regularization, shrinkage
        As for `LDA`.
    solver : {"auto", "exact", "covariance", "gram"}, default="auto"
        All are exact.

    Attributes
    ----------
    classes_ : array of shape (people,)
    components_ : array of shape (k, w)
        The unit-length axes, best first.
    mean_ : array of shape (h * w,)
    eigenvalues_ : array of shape (k,)
        Fisher's ratios.
    shrinkage_ : float or None
    n_components_ : int
    image_shape_ : tuple of int
    solver_ : str

    References
    ----------
    Li and Yuan, "2D-LDA: A statistical linear discriminant analysis for image matrix", 2005.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import TwoDLDA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> TwoDLDA(n_components=2).fit_transform(images, np.arange(20) // 5).shape
    (20, 16)
    """

    _by_rows = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        shrinkage: Shrinkage = None,
        solver: str = "auto",
    ) -> None:
        self.n_components, self.solver = n_components, solver
        self.regularization, self.shrinkage = regularization, shrinkage


def _for_two(per_person: Array) -> Array:
    """scikit-learn gives one row for two classes: the second's less the first's."""
    return per_person[1:] - per_person[:1] if len(per_person) == 2 else per_person
