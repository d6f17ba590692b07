"""Ranks and medians in a search, read off each candidate's rows in the order of their values."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.chunks import Chunk, piled
from pltr.engine.sums.ladder import Ladder
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.weights import Channels
from pltr.kernels.order import Parts, distance_sums, rank_score_ranges, rank_sums
from pltr.plan.terms import Rows, Term
from pltr.stats.summaries import Moments
from pltr.tables.relation import Relation

Scan = Callable[[Parts], Floats]

_WORDS_AT_ONCE = 1 << 20


class OrderedRows:
    """A table sorted by one value, in which each side of each candidate is a row of bits."""

    def __init__(self, planner: SumPlanner, table: Relation, value: Term) -> None:
        self.planner, self._unsorted = planner, planner.tally(table)
        self._order, steps = self._unsorted.ranker.order(value)
        self.ladder = Ladder(self._unsorted.ranker.values(value).take(self._order), steps)
        self.tally = self._unsorted.take(self._order)

    def moved(self, rows: Ints) -> Self:
        """With the value of each row given to one of these."""
        moved = copy(self)
        moved.tally = self._unsorted.take(rows.take(self._order))
        return moved

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments]:
        known = *self.ladder.places(margin), self.ladder.ties
        sums = self._scanned(lambda parts: rank_sums(parts, *known), (a, b), chunk, margin)
        m, n, first, second, squares = sums.T
        return Moments.from_sums(m, first, second, 0.0), Moments.from_sums(n, -first, squares - second, 0.0)

    def rank_score_range(self, a: Rows, b: Rows, chunk: Chunk) -> tuple[Floats, Floats]:
        blocks = self.ladder.blocks
        low, high = self._scanned(lambda parts: rank_score_ranges(parts, *blocks), (a, b), chunk, "range").T
        return low, high

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments]:
        ladder = self.ladder
        known = ladder.places(0).ends, ladder.values, ladder.words
        sums = self._scanned(lambda parts: distance_sums(parts, *known), (rows,), chunk, "distances")
        n, first, second, origin, unit, median = sums.T
        return median, Moments.from_sums(n, first, second, origin, unit)

    def _scanned(self, scan: Scan, sides: tuple[Rows, ...], chunk: Chunk, name: Hashable) -> Floats:
        key = frozenset().union(*(side.holes for side in sides)), (sides, name)
        if key not in chunk.memo:
            sets, masks, factors = self._parts(sides, chunk)

            def of_bits(bits: Array, slots: Ints) -> Floats:
                return scan((bits, slots, masks, factors))

            pieces = np.array_split(sets, max(1, min(chunk.size, chunk.size * self.tally.words // _WORDS_AT_ONCE)))
            found = self.planner.run.map(partial(self.tally.on_bits, job=of_bits), pieces)
            chunk.memo[key] = np.concatenate(list(found))
        return chunk.memo[key]

    def _parts(self, sides: tuple[Rows, ...], chunk: Chunk) -> tuple[Ints, Array, Ints]:
        signed = [dict(self.planner.parts(side, Channels(frozenset()))) for side in sides]
        names = list(dict.fromkeys(chain.from_iterable(signed)))
        masks = np.array([self.tally.weights(name.channels).bits for name in names], np.uint64)
        sets = piled([np.zeros((0, 1), np.int32), *(self.planner.sets(name, chunk) for name in names)])
        by_candidate = sets.reshape(len(names), chunk.size, sets.shape[1]).swapaxes(0, 1).copy()
        factors = np.array([[side.get(name, 0) for name in names] for side in signed], np.int64)
        return by_candidate, masks.reshape(len(names), self.tally.words), factors
