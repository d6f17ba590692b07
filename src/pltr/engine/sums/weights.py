"""What is summed over the rows of an item set."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import fill_rows
from pltr.engine.sums.cubes import KeptCubes
from pltr.kernels.support import LANES
from pltr.plan.terms import And, Strata, Term, Terms
from pltr.run import Run
from pltr.tables.relation import Relation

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
    """Channels as arrays. Without `lanes`, rows are only counted."""

    def __init__(self, mask: Mask, lanes: Floats | None, strata: Ints, shape: tuple[int, int]) -> None:
        self.mask, self.lanes, self.strata, self.shape = mask, lanes, strata, shape
        self.cubes = KeptCubes()
        self.total: Floats | None = None  # over all the rows, once some pass has found it

    @classmethod
    def of(cls, channels: Channels, table: Relation, run: Run) -> "Weights":
        mask = np.empty(len(table), bool)
        lanes = np.empty((len(table), padded(channels.shape[1]))) if channels.lanes else None
        strata = np.empty(len(table), np.int32) if channels.strata else _NO_STRATA

        def fill(evaluator: RowEvaluator, rows: slice) -> None:
            mask[rows] = evaluator.true(And(tuple(channels.mask)))
            if channels.strata:
                strata[rows] = evaluator.value(channels.strata)
            if lanes is not None:
                values = [1, *map(evaluator.value, channels.lanes)]
                for i, lane in enumerate(lanes[rows].T):
                    lane[:] = values[i] if i < len(values) else 0

        fill_rows(table, channels.terms, fill, run)
        return cls(mask, lanes, strata, channels.shape)

    @cached_property
    def rows(self) -> Array:
        if self.mask.all():
            return np.arange(len(self.mask), dtype=np.uint32)
        return self.mask.nonzero()[0].astype(np.uint32)

    @cached_property
    def bits(self) -> Array:
        return packed(self.mask)

    @property
    def only_counts(self) -> bool:
        return self.shape == (1, 1)

    @property
    def summed(self) -> Floats:
        """The lanes as the kernels take them, to whom one row stands for all."""
        return np.ones((1, LANES)) if self.lanes is None else self.lanes


def padded(lanes: int) -> int:
    return -(-lanes // LANES) * LANES


def words_for(bits: int) -> int:
    return -(-bits // 64)


def packed(mask: Mask) -> Array:
    words = np.zeros(words_for(len(mask)), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words
