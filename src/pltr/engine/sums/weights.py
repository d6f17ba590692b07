"""What is summed over the rows of an item set."""

from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.once import shared_property
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import fill_rows
from pltr.engine.rows.ranks import Ranker
from pltr.engine.sums.cubes import KeptCubes
from pltr.kernels.support import LANES, WIDE
from pltr.plan.terms import And, Strata, Term, Terms
from pltr.run import Run

_CACHE_LINE = 8  # numbers
_NO_STRATA = np.zeros(0, np.int32)


class Channels(NamedTuple):
    """Among the rows where all of `mask` is true, by stratum, first 1 and then each of `lanes`."""

    mask: frozenset[Term]
    lanes: Terms = ()
    strata: Strata | None = None

    @property
    def terms(self) -> list[Term]:
        return [*self.mask, *self.lanes, *([self.strata] if self.strata else [])]

    @property
    def shape(self) -> tuple[int, int]:
        return self.strata.count if self.strata else 1, 1 + len(self.lanes)


class Weights:
    """Channels as arrays. `lanes` has a row for each of the table's, and may have no columns."""

    def __init__(self, mask: Mask, strata: Ints, shape: tuple[int, int]) -> None:
        self.mask, self.strata, self.shape = mask, strata, shape
        self.step = shape[1] - 1
        # Kernels read a row's lanes in vectors, from one place before them, where they put the 1 that counts it.
        self.flat = np.empty(len(mask) * self.step + WIDE)
        self.flat[0] = self.flat[1 - WIDE :] = 0
        self.lanes = self.flat[1 : 1 - WIDE].reshape(len(mask), self.step)
        self.cubes = KeptCubes()
        self.whole: Floats | None = None  # the cube of all the facets, if it is small
        self.total: Floats | None = None  # over all the rows, once some pass has found it

    @classmethod
    def of(cls, channels: Channels, ranker: Ranker, run: Run) -> Weights:
        table = ranker.table
        strata = np.empty(len(table), np.int32) if channels.strata else _NO_STRATA
        weights = cls(np.empty(len(table), bool), strata, channels.shape)

        def fill(evaluator: RowEvaluator, rows: slice) -> None:
            weights.mask[rows] = evaluator.true(And(tuple(channels.mask)))
            if channels.strata:
                strata[rows] = evaluator.value(channels.strata)
            for lane, term in zip(weights.lanes[rows].T, channels.lanes, strict=True):
                lane[:] = evaluator.value(term)

        fill_rows(ranker, channels.terms, fill, run)
        return weights

    def windows(self, first: int, width: int) -> Weights:
        """In which each row has the lanes of `width` rows, from the one that lies `first` after it."""
        windows = copy(self)
        windows.flat, windows.shape = self.flat[first * self.step :], (self.shape[0], 1 + width * self.step)
        windows.rows, windows.cubes, windows.whole, windows.total = self.rows, KeptCubes(), None, None
        del windows.lanes  # they overlap, so only kernels read them
        return windows

    def zeros(self, n_cells: int) -> Floats:
        """For kernels to add to. Lanes beyond the shape get what lies next to a row's own."""
        size = n_cells * self.cell_size
        numbers = np.zeros(size + _CACHE_LINE)
        start = -(numbers.ctypes.data // 8) % _CACHE_LINE  # a cell that straddles two lines takes longer to add to
        return numbers[start : start + size].reshape(n_cells, self.shape[0], padded(self.shape[1]))

    @shared_property
    def rows(self) -> Array:
        if self.mask.all():
            return np.arange(len(self.mask), dtype=np.uint32)
        return self.mask.nonzero()[0].astype(np.uint32)

    @cached_property
    def bits(self) -> Array:
        return packed(self.mask)

    @property
    def cell_size(self) -> int:
        return self.shape[0] * padded(self.shape[1])

    @property
    def vectors(self) -> int:
        """The steps that adding a row takes."""
        return padded(self.shape[1]) // LANES

    @property
    def steps(self) -> int:
        """Of one pass over the rows."""
        return len(self.rows) * self.vectors

    @property
    def only_counts(self) -> bool:
        return self.shape == (1, 1)


def padded(lanes: int) -> int:
    return LANES if lanes <= LANES else -(-lanes // WIDE) * WIDE


def words_for(bits: int) -> int:
    return -(-bits // 64)


def packed(mask: Mask) -> Array:
    words = np.zeros(words_for(len(mask)), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words
