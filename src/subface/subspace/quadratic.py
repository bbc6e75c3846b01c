"""Degree 2 in linear time: an axis is a symmetric matrix V, and a row's score is x'Vx."""

from collections.abc import Callable
from dataclasses import replace
from math import isqrt

import numpy as np

from subface.parallel import block_threads
from subface.subspace.blocks import Array, as_rows, block_rows, is_dask, sum_blocks
from subface.subspace.criteria import significant
from subface.subspace.eigen import EXACT, lanczos, lanczos_capacity, require_finite
from subface.subspace.forms import QuadraticForms
from subface.subspace.memory import require_room
from subface.subspace.problem import Problem, Solution
from subface.subspace.projection import Projection

_FLOAT32_ERROR = 3e-7
_HELD_NUMBERS = 2**26


def pair_products(rows: Array) -> Array:
    """The w (w + 1) / 2 features of each row whose dot products are (x . y) ** 2."""
    columns = np.ascontiguousarray(rows.T)
    doubled, width = columns * 2**0.5, len(columns)
    features = np.empty((width * (width + 1) // 2, len(rows)))
    np.square(columns, out=features[:width])
    end = width
    for index in range(1, width):
        np.multiply(doubled[:index], columns[index], out=features[end : end + index])
        end += index
    return features.T


def to_forms(vectors: Array) -> Array:
    """Axes (w (w + 1) / 2, k) over `pair_products` as symmetric matrices (w, w, k)."""
    width = isqrt(2 * len(vectors))
    forms = np.empty((width, width, vectors.shape[1]))
    low, high = np.tril_indices(width, -1)
    forms[low, high] = forms[high, low] = vectors[width:] / 2**0.5
    forms[np.diag_indices(width)] = vectors[:width]
    return forms


def quadratic(problem: Problem) -> Solution:
    """Lanczos on V -> sum of (x'Vx - mean) xx', with neither Gram matrix nor feature map."""
    with block_threads():
        second, fourth = _power_sums(problem)
        width, size = len(second), problem.n_rows
        count = min(problem.n_components, width**2)
        total = fourth - float(np.vdot(second, second)) / size
        # In the rows' principal axes, large and small features no longer share a number, so float32
        # keeps about seven digits of each, unless centring cancels most of them.
        energies, rotation = np.linalg.eigh(second)
        single = problem.six_digits_do and total > fourth / 100
        unit = float(energies[-1] / size) or 1.0
        mean = np.diag(energies / (size * unit)).ravel()
        held = not is_dask(problem.images) and size * width <= _HELD_NUMBERS
        block = max(2, count // 8) if held else max(2, count // 2)
        require_room(
            width**2 * (lanczos_capacity(count, block) + 8 * block),
            f"The quadratic route on samples of {width:,} numbers",
            "Use solver='auto'.",
        )
        dtype = np.float32 if single else np.float64
        multiply = _scatter_operator(problem, rotation / unit**0.5, mean, dtype, block, held)
        tol = _FLOAT32_ERROR if single else EXACT
        values, vectors = lanczos(multiply, width**2, count, block, tol, spare=1)
        if single and not _well_apart(values):
            return quadratic(replace(problem, tol=0.0))
        values = significant(values * unit**2, fourth)
        vectors = vectors * (values > 0)
        forms = rotation @ vectors.T.reshape(-1, width, width) @ rotation.T
        forms = (forms + forms.mT) / 2
    projection = Projection(problem.kernel, None, forms.T, unit * mean @ vectors, values)
    return Solution(projection, "quadratic", total, _FLOAT32_ERROR if single else 0.0)


def _well_apart(values: Array) -> bool:
    """Whether all but the last axis survive float32: rounding turns an axis by value over gap."""
    drops, values = -np.diff(values), values[:-1]
    if not len(values) or values[-1] < 1e-6 * values[0] or not drops.all():
        return False
    gaps = np.minimum(drops, np.r_[np.inf, drops[:-1]])
    return bool(np.average((values / gaps) ** 2, weights=values) < 20**2)


def _power_sums(problem: Problem) -> tuple[Array, float]:
    """The sums of xx' and of |x|^4 over the lifted rows."""
    lift = problem.kernel.lift
    width = lift(np.zeros((1, problem.width))).shape[1]

    def add(totals: list[Array], block: Array, first: int) -> None:
        rows = lift(as_rows(block))
        totals[0] += rows.T @ rows
        totals[1] += np.sum(np.einsum("ij,ij->i", rows, rows) ** 2)

    second, fourth = sum_blocks(add, [(width, width), (1,)], problem.images, block_rows(width))
    return second, float(require_finite(fourth)[0])


def _scatter_operator(
    problem: Problem, rotation: Array, mean: Array, dtype: type, block: int, held: bool
) -> Callable[[Array], Array]:
    """The scatter of the rotated rows' outer products, acting on flattened matrices (b, w * w)."""
    width, lift = len(rotation), problem.kernel.lift
    rows = block_rows(width * block // 4, at_least=512)
    lower = np.tri(width, dtype=bool)
    rotated: dict[int, Array] = {}

    def rotate(images: Array) -> Array:
        return np.asarray((rotation.T @ lift(as_rows(images)).T).astype(dtype, copy=False))

    def multiply(vectors: Array) -> Array:
        matrices = vectors.reshape(-1, width, width)
        forms = QuadraticForms(((matrices + matrices.mT) / 2).astype(dtype))
        offsets: Array = (vectors @ mean).astype(dtype)[:, None]

        def add(totals: list[Array], images: Array, first: int) -> None:
            columns = rotated[first] if first in rotated else rotate(images)
            if held:
                rotated[first] = columns
            scores = forms(columns) - offsets
            forms.add_outer_products(totals[0], columns, scores)
            totals[1] += scores.sum(axis=1, dtype=np.float64)

        shapes = [matrices.shape, (len(vectors),)]
        total, drift = sum_blocks(add, shapes, problem.images, rows)
        total = np.where(lower, total, total.mT).reshape(vectors.shape)
        # The scores would sum to zero but for the rounding of their offsets.
        return np.asarray(total - drift[:, None] * mean)

    return multiply
