"""The order of one attribute's values, in the forms that counting needs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pltr.arrays import Floats, Ints, Mask
from pltr.stats.order import rising

type Ranks = NDArray[np.int32]


class Direction(NamedTuple):
    """An attribute read one way. It moves strictly that way from row s to row t if `places[s] < levels[t]`."""

    order: Ints  # the rows without a gap, from first to last
    places: Ranks  # by row, all different: its position in `order`, and past the end for a gap
    levels: Ranks  # by row: how many rows come strictly before it, and 0 for a gap

    def behind(self, among: Mask | None) -> Ranks:
        """For each row, how many rows of `among` come strictly before it."""
        if among is None:
            return self.levels
        running = np.zeros(len(self.order) + 1, np.int32)
        np.cumsum(among[self.order], out=running[1:])
        return running[self.levels]


class Ranking:
    """One sort, which serves both directions."""

    def __init__(self, values: Floats) -> None:
        self._gaps = np.flatnonzero(np.isnan(values))
        self._order, self._steps = rising(values)
        self._directions: dict[bool, Direction] = {}

    def direction(self, falling: bool) -> Direction:
        if falling not in self._directions:
            way = -1 if falling else 1
            self._directions[falling] = self._read(self._order[::way], self._steps[::way])
        return self._directions[falling]

    def centred(self, rows: Mask | None) -> Floats:
        """The average ranks within `rows` less their mean, stretched over the gaps, which are NaN."""
        ranks = (self.direction(falling=False).behind(rows) - self.direction(falling=True).behind(rows)) / 2
        ranks[self._gaps] = np.nan
        if rows is not None:
            ranks = ranks[rows]
        return ranks * ((len(ranks) + 1) / (np.count_nonzero(~np.isnan(ranks)) + 1))

    def _read(self, order: Ints, steps: Mask) -> Direction:
        known, rows = len(order), len(order) + len(self._gaps)
        positions = np.arange(known, dtype=np.int32)
        places = np.empty(rows, np.int32)
        places[order], places[self._gaps] = positions, np.arange(known, rows)
        if known == rows and steps.all():
            return Direction(order, places, places)
        positions[1:] *= steps
        levels = np.zeros(rows, np.int32)
        levels[order] = np.maximum.accumulate(positions)
        return Direction(order, places, levels)
