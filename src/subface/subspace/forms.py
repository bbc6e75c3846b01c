"""The features of the kernel (x . y) ** 2: products of pairs, and axes as quadratic forms x'Vx."""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np

from subface.subspace.blocks import reshaped
from subface.subspace.devices import Array, Device, DeviceArray, device_of, summed_products, to_host

# Narrower bands would save multiplications, but their products run too slowly to gain by it.
_BAND_WIDTH = 8
_MOST_BANDS = 8


class Pairs:
    """Some of the products x[i] * x[j] of rows of `width`: for each i, `counts[i]` from j = i on.

    With all pairs, the products times `weights` are features whose dot products are (x . y) ** 2.
    """

    def __init__(self, width: int, counts: Iterable[int] | None = None) -> None:
        self._width = width
        self._counts = list(range(width, 0, -1) if counts is None else counts)
        self._first = np.repeat(np.arange(len(self._counts)), self._counts)
        self.squares = np.cumsum([0, *self._counts])[:-1]
        """Where each x[i] * x[i] stands among the products."""
        self._second = self._first + np.arange(len(self._first)) - self.squares[self._first]
        self.weights = np.where(self._first == self._second, 1.0, 2**0.5)

    def __len__(self) -> int:
        return len(self.weights)

    def products(self, columns: DeviceArray) -> DeviceArray:
        """Rows as columns (w, n) -> (pairs, n), without the weights."""
        if not isinstance(columns, np.ndarray):
            parts = [columns[i : i + n, :] * columns[i, :] for i, n in enumerate(self._counts)]
            return device_of(columns).xp.concat(parts)
        columns = np.ascontiguousarray(columns)
        products, end = np.empty((len(self), columns.shape[1]), columns.dtype), 0
        for i, count in enumerate(self._counts):
            np.multiply(columns[i : i + count], columns[i], out=products[end : end + count])
            end += count
        return products

    def to_forms(self, vectors: Array) -> Array:
        """Axes (pairs, k) over the weighted products as symmetric matrices (k, w * w)."""
        forms = np.zeros((vectors.shape[1], self._width, self._width))
        entries = vectors.T / self.weights
        forms[:, self._first, self._second] = forms[:, self._second, self._first] = entries
        return forms.reshape(len(forms), -1)

    def from_forms(self, forms: Array) -> Array:
        """The part (pairs, k) of symmetric matrices (k, w * w) that lies among these pairs."""
        return np.asarray((forms[:, self._first * self._width + self._second] * self.weights).T)


class QuadraticForms:
    """x'Vx for rows given as columns (w, n), and the adjoint of that map.

    V is symmetric, so it is cut into bands and only the part up to the diagonal is multiplied.
    """

    def __init__(self, forms: Array, device: Device) -> None:
        """`forms` (k, w, w) are symmetric; the arithmetic is done in their dtype."""
        self._count, width, _ = forms.shape
        self._bands = []
        for low, high in _bands(width):
            band = forms[:, low:high, :high].copy()
            band[:, :, :low] *= 2
            self._bands.append((low, high, device.put(band.reshape(-1, high))))
        self.block_rows = forms_block_rows(self._count, width, device)

    def __call__(self, columns: DeviceArray) -> DeviceArray:
        """Shape (k, n)."""
        if isinstance(columns, np.ndarray):
            columns = np.ascontiguousarray(columns)
        scores = 0
        for low, high, band in self._bands:
            products = reshaped(band @ columns[:high, :], self._count, high - low, -1)
            scores += summed_products(products, columns[low:high, :], axis=-2)
        return scores


def add_outer_products(totals: Array, columns: DeviceArray, weights: DeviceArray) -> None:
    """Add the sum of weight * xx' for `weights` (k, n) to the lower triangles of (k, w, w)."""
    for low, high in _bands(columns.shape[0]):
        scaled = reshaped(columns[low:high, :] * weights[:, None, :], -1, columns.shape[1])
        sums = to_host(scaled @ columns[:high, :].T)
        totals[:, low:high, :high] += sums.reshape(len(totals), -1, high)


def forms_block_rows(count: int, width: int, device: Device) -> int:
    """How many rows to take at once; a band's products with them may fill a few blocks."""
    return device.block_rows((count * _bands(width)[0][1] + width) // 4, at_least=256)


@cache
def _bands(width: int) -> list[tuple[int, int]]:
    count = min(-(-width // _BAND_WIDTH), _MOST_BANDS)
    return list(pairwise(np.linspace(0, width, count + 1).astype(int).tolist()))
