"""Which pairs of many rows are worth scoring: all of them, or those in neighbouring cells.

The cells are those of an inverted file, as in Faiss. But every row asks at once here, so each cell
is scored as one matrix product, which is several times as quick as a search for each row.
"""

from collections.abc import Iterator

import numpy as np

from subface.faces.method import PairScorer, Rows
from subface.matching.vectors import Floats, unit

# Scoring so many pairs takes about a second.
ALL_PAIRS = 50_000_000
_BLOCK = 2048
# The nearest cells that a row is scored against, at most.
PROBES = 8
# Rough centres serve as well as exact ones, so k-means gets few rows and few steps.
_SAMPLE_A_CELL, _STEPS = 40, 5


class Neighbours:
    """An inverted file over prepared rows (n, p), which the caller changes in place."""

    def __init__(self, pairs: PairScorer, prepared: Floats, probes: int) -> None:
        self._pairs, self._prepared = pairs, prepared
        self._centres: Floats | None = None
        self._cells = np.full((len(prepared), probes), -1)

    def moved(self, rows: Rows) -> None:
        """Say that these rows have changed."""
        self._cells[rows] = -1

    def blocks(self, asking: Rows, among: Rows) -> Iterator[tuple[Rows, Rows]]:
        """Blocks of (rows, columns) with the likely neighbours of each row that is `asking`."""
        # Once the cells are made, they are quicker for all but a few rows.
        if len(asking) * len(among) <= (ALL_PAIRS if self._centres is None else ALL_PAIRS // 10):
            yield from _tiles(asking, among)
            return
        self._assign(among)
        homes, probes = self._cells[among, 0], self._cells[asking]
        for cell in np.unique(homes):
            yield from _tiles(asking[(probes == cell).any(axis=1)], among[homes == cell])

    def _assign(self, rows: Rows) -> None:
        if self._centres is None:
            self._centres = self._fit(rows)
        missing = rows[self._cells[rows, 0] < 0]
        for first in range(0, len(missing), _BLOCK):
            block = missing[first : first + _BLOCK]
            closeness = self._pairs.directions(self._prepared[block]) @ self._centres.T
            self._cells[block] = np.argsort(-closeness, axis=1)[:, : self._cells.shape[1]]

    def _fit(self, rows: Rows) -> Floats:
        from sklearn.cluster import KMeans

        cells = max(PROBES, round(np.sqrt(len(rows))))
        sample = np.random.default_rng(0).permutation(rows)[: _SAMPLE_A_CELL * cells]
        directions = self._pairs.directions(self._prepared[sample])
        means = KMeans(cells, init="random", n_init=1, max_iter=_STEPS, random_state=0).fit(
            directions
        )
        return unit(means.cluster_centers_)


def _tiles(rows: Rows, columns: Rows) -> Iterator[tuple[Rows, Rows]]:
    for top in range(0, len(rows), _BLOCK):
        for left in range(0, len(columns), _BLOCK):
            yield rows[top : top + _BLOCK], columns[left : left + _BLOCK]
