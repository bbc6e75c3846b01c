"""Random rows of a problem, among which those that the centres explain worst are favoured."""

import numpy as np

from subface.subspace.centres import draw
from subface.subspace.devices import Array
from subface.subspace.eigen import EXACT
from subface.subspace.problem import Problem


class RowSampler:
    """Draws rows in the order of their keys, so the order in which they came does not matter."""

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self._rng, self.order = rng, np.argsort(problem.row_keys)
        # Long rows weigh most in a polynomial kernel, so they are drawn more often.
        lengths = _normalised(1 + problem.n_rows * _normalised(np.abs(problem.diagonal)))
        self._usual = _normalised(problem.weighted(lengths))[self.order]
        self._chances = self._unexplained = self._usual

    def favour(self, residuals: Array) -> None:
        """Follow each row's weighted squared distance from the span of the centres."""
        # A row that is explained exactly keeps a small chance, as `draw` needs.
        self._unexplained = _normalised(np.abs(residuals[self.order])) + EXACT / len(residuals)
        self._chances = _normalised(self._usual + self._unexplained)

    def unexplained(self, count: int) -> Array:
        """The indices of `count` rows, drawn in proportion to what the centres leave of them."""
        return np.asarray(self.order[draw(self._unexplained, count, self._rng)])

    def is_concentrated(self, count: int) -> bool:
        """Whether `count` rows hold most of what the centres leave."""
        return bool(np.partition(self._unexplained, -count)[-count:].sum() > 0.5)

    def sample(self, count: int) -> tuple[Array, Array]:
        """The indices of about `count` rows, shuffled, and each one's chance of being taken."""
        size = len(self.order)
        if count >= size:
            return self._rng.permutation(self.order), np.ones(size)
        chances = count * self._chances
        taken = self._rng.permutation(np.flatnonzero(self._rng.random(size) < chances))
        return self.order[taken], np.minimum(chances[taken], 1)


def _normalised(weights: Array) -> Array:
    return np.asarray(weights / (weights.sum() or 1.0))
