"""Quadratic forms x'Vx of many rows, and their adjoint. Rows come as columns (w, n).

V is symmetric, so it is cut into bands and only the part on and below the diagonal is multiplied.
"""

from itertools import pairwise

import numpy as np

from subface.subspace.blocks import Array, block_rows


class QuadraticForms:
    def __init__(self, forms: Array) -> None:
        """`forms` (k, w, w) are symmetric; the arithmetic is done in their dtype."""
        self._count, width, _ = forms.shape
        edges = np.linspace(0, width, min(1 + width // 32, 8) + 1).astype(int).tolist()
        self._bands = []
        for low, high in pairwise(edges):
            band = forms[:, low:high, :high].copy()
            band[:, :, :low] *= 2
            self._bands.append((low, high, band.reshape(-1, high)))
        self.best_rows = block_rows(self._count * edges[1] // 4 + width // 4)

    def __call__(self, columns: Array) -> Array:
        """x'Vx for each form and column, shape (k, n)."""
        scores = np.zeros((self._count, columns.shape[1]), columns.dtype)
        for low, high, band in self._bands:
            products = (band @ columns[:high]).reshape(self._count, high - low, -1)
            scores += np.einsum("kwn,wn->kn", products, columns[low:high])
        return scores

    def add_outer_products(self, totals: Array, columns: Array, weights: Array) -> None:
        """Add the sum of weight * xx' for `weights` (k, n) to the lower triangles of (k, w, w)."""
        for low, high, _ in self._bands:
            scaled = (columns[low:high] * weights[:, None]).reshape(-1, columns.shape[1])
            totals[:, low:high, :high] += (scaled @ columns[:high].T).reshape(len(totals), -1, high)
