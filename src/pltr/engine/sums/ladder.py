"""A column's values in rising order, and what the kernels that scan them need to know of their ties."""

from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Mask
from pltr.engine.once import Once, shared_property
from pltr.engine.sums.weights import packed
from pltr.kernels.rank_blocks import Borders
from pltr.stats.order import edges_of
from pltr.stats.ranks import shifted

_MOST_ROWS_A_BLOCK = 2048
_ROWS_A_VECTOR = 256
_VALUES_IN_CACHE = 1 << 14


class Places(NamedTuple):
    """For each place: where its value ends, and where that value less a margin would begin and end."""

    ends: Array
    lower: Array
    upper: Array
    entangled: Array  # a bit for each place whose value less the margin does not simply stand at that place


class Ladder:
    def __init__(self, values: Floats, steps: Mask) -> None:
        self.values = values
        self.edges = edges_of(steps).astype(np.uint32)[: len(values) + 1]
        self._places: Once[float, Places] = Once()

    @shared_property
    def ties(self) -> Array:
        """Where each value with several places begins and ends."""
        tied = np.flatnonzero(np.diff(self.edges) > 1)
        return np.column_stack([self.edges[tied], self.edges[tied + 1]])

    @shared_property
    def words(self) -> Floats:
        """For each 64 values: the first, the last, and the sums of where they lie between those and of its square."""
        values = self.values[: len(self.values) // 64 * 64].reshape(-1, 64)
        shares, widths = values - values[:, :1], values[:, -1:] - values[:, :1]
        shares /= np.where(widths > 0, widths, 1)
        return np.column_stack([values[:, 0], values[:, -1], shares.sum(axis=1), np.einsum("ij,ij->i", shares, shares)])

    @shared_property
    def blocks(self) -> tuple[Borders, Mask]:
        """Borders that split no tie, and whether each block has but one value."""
        size = len(self.values)
        step = max(1, min(2 * isqrt(size), _MOST_ROWS_A_BLOCK))
        if step > 2 * _ROWS_A_VECTOR:  # whole vectors are quicker to count
            step = round(step / _ROWS_A_VECTOR) * _ROWS_A_VECTOR
        marks = np.arange(0, size, step, dtype=np.uint32)
        holding = self.edges.searchsorted(marks, "right") - 1
        is_long = (self.edges[holding + 1] - self.edges[holding]) * len(marks) > size
        chosen = np.unique(np.concatenate([holding, holding[is_long] + 1, [len(self.edges) - 1]]))
        borders = self.edges[chosen].astype(np.uint64)
        words = (np.maximum(borders, 1) - 1) // 64
        low_bits = np.where(borders > 0, ~np.uint64(0) >> (64 * words + 64 - borders), 0)
        return (words, low_bits), np.diff(chosen) == 1

    def places(self, margin: float) -> Places:
        return self._places.get(margin, partial(self._placed, margin))

    def _placed(self, margin: float) -> Places:
        sizes = np.diff(self.edges)

        def by_place(by_value: Array) -> Array:
            return np.repeat(by_value, sizes) if len(self.ties) else by_value

        ends, entangled = by_place(self.edges[1:]), packed(by_place((sizes > 1) | bool(margin)))
        if not margin:
            return Places(ends, by_place(self.edges[:-1]), ends, entangled)
        distinct = self.values[self.edges[:-1]]
        lower, upper = np.empty((2, len(distinct)), self.edges.dtype)
        for start in range(0, len(distinct), _VALUES_IN_CACHE):
            some = slice(start, start + _VALUES_IN_CACHE)
            moved = shifted(distinct[some], margin, distinct)
            at = distinct.searchsorted(moved)
            lower[some], upper[some] = self.edges[at], self.edges[at + (distinct.take(at, mode="clip") == moved)]
        return Places(ends, by_place(lower), by_place(upper), entangled)
