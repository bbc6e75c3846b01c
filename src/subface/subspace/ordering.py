"""An order of the rows that follows from their values, so that shuffling them changes no fit."""

import numpy as np

from subface.subspace.blocks import Stack, take_rows
from subface.subspace.devices import HOST, Array
from subface.subspace.problem import Problem, irregular
from subface.subspace.projection import Projection

# Rows from each end of the order; more would rarely change a sign.
_END_ROWS = 8
# Loadings that agree this closely may be equal but for rounding, so the first of them decides.
_TIE = 1e-5


def end_rows(problem: Problem) -> Array:
    """The indices of the first and last few rows in the order of `row_keys`.

    A row comes as often as its weight says, so that repeating it gives the same signs. A linear
    axis is signed by its loadings, and needs none.
    """
    if problem.kernel.power == 1:
        return np.arange(0)
    keys = problem.row_keys
    ends = np.arange(len(keys))
    if len(keys) > 2 * _END_ROWS:
        # NumPy partitions about one place several times faster than about two.
        low = np.argpartition(keys, _END_ROWS)[:_END_ROWS]
        ends = np.concatenate([low, np.argpartition(keys, -_END_ROWS)[-_END_ROWS:]])
    ends = ends[np.argsort(keys[ends])]
    if problem.row_weights is None:
        return ends
    copies = np.rint(problem.row_weights[ends] * problem.weight_unit).clip(1, 2 * _END_ROWS)
    return _outermost(np.repeat(ends, copies.astype(np.intp)))


def _outermost(indices: Array) -> Array:
    return np.concatenate([indices[:_END_ROWS], indices[_END_ROWS:][-_END_ROWS:]])


def axis_signs(fitted: Projection, images: Stack, ends: Array, scores: Array | None) -> Array:
    """Signs for the axes that depend neither on the route nor on the order of the images.

    A linear axis has its largest loading positive, as in scikit-learn's PCA. Any other has a
    positive mix of the end rows' scores; the mix is irregular so that symmetric data gives no tie.
    """
    if fitted.kernel.power == 1:
        loadings = fitted.explicit().weights
        sizes = np.abs(loadings)
        largest = np.argmax(sizes >= (1 - _TIE) * sizes.max(axis=0), axis=0)
        deciding = loadings[largest, np.arange(len(largest))]
    else:
        offsets = fitted.offset.reshape(-1, len(fitted.eigenvalues))
        if scores is None:
            uncentred = fitted.scorer(HOST).score(take_rows(images, ends))
        else:
            uncentred = scores[ends] + offsets[ends % len(offsets)]
        deciding = irregular(len(ends)) @ (uncentred - offsets.mean(axis=0))
    return np.where(deciding < 0, -1.0, 1.0)
