"""Fisher's discriminants in a kernel's feature space."""

from typing import Any

from subface.estimators.base import KernelSubspace
from subface.estimators.fisher import DEFAULT_REGULARIZATION, Fisher, FisherClassifier, Shrinkage
from subface.subspace.kernels import KernelFunction


class KernelLDA(FisherClassifier, KernelSubspace):
    """`LDA` in a kernel's feature space, as a transformer (n, h, w) -> (n, k) and as a classifier.

    Parameters
    ----------
    n_components, regularization, shrinkage, priors, whiten
        As for `LDA`.
    kernel, degree, gamma, coef0, solver, tol, n_landmarks, random_state
        As for `KernelTwoDPCA`.

    Attributes
    ----------
    classes_, priors_ : arrays of shape (people,)
    eigenvalues_ : array of shape (k,)
        Fisher's ratios.
    explained_variance_ratio_ : array of shape (k,)
        Each ratio's share of their sum.
    shrinkage_ : float or None
    n_components_, image_shape_, gamma_, solver_, approximation_error_
        As for `KernelTwoDPCA`.

    References
    ----------
    Baudat and Anouar, "Generalized Discriminant Analysis Using a Kernel Approach", 2000.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from subface import KernelLDA
    >>> X, y = make_circles(200, factor=0.3, noise=0.05, random_state=0)
    >>> KernelLDA(kernel="rbf").fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    1.0
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        shrinkage: Shrinkage = None,
        priors: Any = None,
        whiten: bool = False,
        kernel: str | KernelFunction = "poly",
        degree: float = 2,
        gamma: float | None = None,
        coef0: float | None = None,
        solver: str = "auto",
        tol: float = 1e-2,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.whiten = n_components, whiten
        self.priors, self.random_state = priors, random_state
        self.regularization, self.shrinkage = regularization, shrinkage
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.solver, self.tol, self.n_landmarks = solver, tol, n_landmarks

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn tries classifiers on centred data, where this kernel confuses x with -x.
        tags.classifier_tags.poor_score = self.kernel == "poly" and self.coef0 == 0
        return tags


class KernelTwoDLDA(Fisher, KernelSubspace):
    """`TwoDLDA` in a kernel's feature space: (n, h, w) -> (n, h * k).

    Parameters
    ----------
    n_components, regularization, shrinkage
        As for `TwoDLDA`.
    kernel, degree, gamma, coef0, solver, tol, n_landmarks, random_state
        As for `KernelTwoDPCA`. With "rbf", the default `tol` is seldom reached on few centres, so
        set `n_landmarks` to bound the time.

    Attributes
    ----------
    classes_ : array of shape (people,)
    eigenvalues_ : array of shape (k,)
        Fisher's ratios.
    shrinkage_ : float or None
    n_components_, image_shape_, gamma_, solver_, approximation_error_
        As for `KernelTwoDPCA`.

    See Also
    --------
    TwoDLDA : What this equals with a linear kernel.

    Examples
    --------
    >>> import numpy as np
    >>> from subface import KernelTwoDLDA
    >>> images = np.random.default_rng(0).random((20, 8, 6))
    >>> KernelTwoDLDA(n_components=2).fit_transform(images, np.arange(20) // 5).shape
    (20, 16)
    """

    _by_rows = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        shrinkage: Shrinkage = None,
        kernel: str | KernelFunction = "poly",
        degree: float = 2,
        gamma: float | None = None,
        coef0: float | None = None,
        solver: str = "auto",
        tol: float = 1e-2,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.random_state = n_components, random_state
        self.regularization, self.shrinkage = regularization, shrinkage
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.solver, self.tol, self.n_landmarks = solver, tol, n_landmarks
