"""The scatter of the rows' outer products xx', known only by passes over the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from subface.subspace.blocks import as_rows, is_dask, sum_blocks
from subface.subspace.devices import Array, DeviceArray, to_host
from subface.subspace.eigen import require_finite
from subface.subspace.forms import Pairs, QuadraticForms, add_outer_products, forms_block_rows
from subface.subspace.kernels import squared_lengths
from subface.subspace.problem import Problem

# The rotated rows are kept between passes if they take at most half a gigabyte.
_HELD_NUMBERS = 2**26
# All passes share one size of block, which suits at least this many axes at a time.
_USUAL_AXES = 10
# Centring may cancel two of float32's seven digits before the scores lose their sixth.
_MOST_CANCELLED = 100


class PairScatter:
    """Works on the rows' own principal axes, largest first, scaled so that the first is about 1.

    There, large and small features no longer share a number, so float32 keeps about seven digits of
    each. Axes are symmetric matrices, flattened to rows (k, w * w).
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, size = problem, problem.n_rows
        second, self.magnitude = _power_sums(problem)
        self.total = self.magnitude - float(np.vdot(second, second)) / size
        energies, rotation = np.linalg.eigh(second)
        self.width, self.unit = len(second), float(energies[-1] / size) or 1.0
        self.energies, self.rotation = energies[::-1] / (size * self.unit), rotation[:, ::-1]
        self.mean = np.diag(self.energies).ravel()
        # A GPU's blocks are so long that float32 sums over them would lose the sixth digit.
        may_round = problem.may_stop_early and problem.device.is_host
        self.is_float32 = may_round and self.total > self.magnitude / _MOST_CANCELLED
        self._dtype = np.float32 if self.is_float32 else np.float64
        self.is_held = not is_dask(problem.images) and size * self.width <= _HELD_NUMBERS
        self._held: dict[int, DeviceArray] = {}
        self._turn = problem.device.put(self.rotation.T / self.unit**0.5)

    def multiply(self, vectors: Array) -> Array:
        """The scatter times each axis: the sum of (x'Vx - mean) xx'."""
        matrices = vectors.reshape(-1, self.width, self.width)
        symmetric = ((matrices + matrices.mT) / 2).astype(self._dtype)
        return self._weighted_sum(vectors, QuadraticForms(symmetric, self._problem.device))

    def multiply_pairs(self, vectors: Array, pairs: Pairs) -> Array:
        """As `multiply`, in about half the time, for axes that lie among a few `pairs`."""
        mix = self._problem.device.put(pairs.from_forms(vectors).T * pairs.weights, self._dtype)
        return self._weighted_sum(vectors, lambda columns: mix @ pairs.products(columns))

    def of_pairs(self, pairs: Pairs) -> Array:
        """The scatter matrix of these pairs alone."""
        # On principal axes, only the squares have a mean.
        means = list(zip(pairs.squares.tolist(), self.energies.tolist(), strict=False))

        def add(totals: list[Array], columns: DeviceArray, first: int) -> None:
            products = pairs.products(columns)
            for square, mean in means:
                products[square, :] -= mean
            products = self._problem.weighted(products.T, first, 0.5).T
            totals[0] += to_host(products @ products.T)

        (scatter,) = self._sum(add, [(len(pairs), len(pairs))])
        return np.asarray(scatter * pairs.weights * pairs.weights[:, None])

    def _weighted_sum(self, vectors: Array, score: Callable[[DeviceArray], DeviceArray]) -> Array:
        offsets = self._problem.device.put((vectors @ self.mean)[:, None], self._dtype)

        def add(totals: list[Array], columns: DeviceArray, first: int) -> None:
            scores = self._problem.weighted((score(columns) - offsets).T, first).T
            add_outer_products(totals[0], columns, scores)
            totals[1] += to_host(self._problem.device.xp.sum(scores, axis=1))

        count = len(vectors)
        total, drift = self._sum(add, [(count, self.width, self.width), (count,)])
        total = np.where(np.tri(self.width, dtype=bool), total, total.mT).reshape(vectors.shape)
        # The scores would sum to zero but for the rounding of their offsets.
        return np.asarray(total - drift[:, None] * self.mean)

    def _sum(
        self,
        add: Callable[[list[Array], DeviceArray, int], None],
        shapes: list[tuple[int, ...]],
    ) -> list[Array]:
        """Totals over blocks of the rotated rows, which `add` gets as columns (w, n)."""
        problem, held = self._problem, self._held

        def step(totals: list[Any], images: DeviceArray, first: int) -> None:
            columns = held.get(first)
            if columns is None:
                turned = self._turn @ problem.kernel.lift(as_rows(images)).T
                columns = problem.device.cast(turned, self._dtype)
            if self.is_held:
                held[first] = columns
            add(totals, columns, first)

        rows = forms_block_rows(max(problem.n_components, _USUAL_AXES), self.width, problem.device)
        return sum_blocks(step, shapes, problem.images, rows)


def _power_sums(problem: Problem) -> tuple[Array, float]:
    """The sums of xx' and of |x|^4 over the lifted rows."""
    width = problem.lifted_width

    def add(totals: list[Array], block: DeviceArray, first: int) -> None:
        rows = problem.kernel.lift(as_rows(block))
        squares = problem.weighted(squared_lengths(rows), first, 0.5)
        rows = problem.weighted(rows, first, 0.5)
        totals[0] += to_host(rows.T @ rows)
        totals[1] += to_host(squares @ squares)

    rows = problem.device.block_rows(width // 2)
    second, fourth = sum_blocks(add, [(width, width), ()], problem.images, rows)
    return second, float(require_finite(fourth))
