"""Fisher's discriminants: the axes that best separate people."""

from dataclasses import replace
from typing import Any

from subface.estimators import inputs
from subface.estimators.base import KernelSubspace, LinearSubspace, Subspace
from subface.subspace import Problem
from subface.subspace.blocks import Stack
from subface.subspace.kernels import KernelFunction

DEFAULT_DISCRIMINANTS = 200
DEFAULT_REGULARIZATION = 0.01


class _Fisher(Subspace):
    regularization: float

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _problem(self, samples: Stack, y: Any) -> Problem:
        self.classes_, labels = inputs.checked_labels(self, y, samples.shape[0])
        inputs.require_repeated_people(type(self).__name__, len(self.classes_), len(labels))
        ridge = inputs.checked_number("regularization", self.regularization, above=0)
        return replace(super()._problem(samples, y), labels=labels, regularization=ridge)

    def _default_components(self) -> int:
        return super()._default_components() if self._by_rows else DEFAULT_DISCRIMINANTS

    def _most_components(self, shape: tuple[int, ...], people: int | None) -> int:
        most = super()._most_components(shape, people)
        return most if people is None else min(most, (people - 1) * shape[1])


class _LinearLDA(_Fisher, LinearSubspace):
    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        solver: str = "auto",
    ) -> None:
        self.n_components, self.regularization, self.solver = n_components, regularization, solver


class _KernelLDA(_Fisher, KernelSubspace):
    def __init__(
        self,
        n_components: int | None = None,
        *,
        regularization: float = DEFAULT_REGULARIZATION,
        kernel: str | KernelFunction = "poly",
        degree: float = 2,
        gamma: float | None = None,
        coef0: float = 0.0,
        solver: str = "auto",
        tol: float = 1e-2,
        n_landmarks: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components, self.regularization = n_components, regularization
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.solver, self.tol, self.n_landmarks = solver, tol, n_landmarks
        self.random_state = random_state


class LDA(_LinearLDA):
    """Regularised Fisherfaces: (n, h, w) -> (n, k).

    `n_components` defaults to one less than the number of people, and at most 200.
    `regularization` is the share of the mean variance that is added to the within-person scatter.
    Fitting sets `classes_`, `mean_`, `components_` and `eigenvalues_`, which are Fisher's ratios.
    """


class TwoDLDA(_LinearLDA):
    """Discriminants of image rows, with means per person and row: (n, h, w) -> (n, h * k).

    The settings are those of `LDA`; `n_components` defaults to at most 10.
    """

    _by_rows = True


class KernelLDA(_KernelLDA):
    """`LDA` in a kernel's feature space, with the kernel settings of `KernelTwoDPCA`."""


class KernelTwoDLDA(_KernelLDA):
    """`TwoDLDA` in a kernel's feature space, with the kernel settings of `KernelTwoDPCA`."""

    _by_rows = True
