"""Ranks and medians in a search, read off each candidate's rows in the order of their values."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.chunks import Chunk, piled
from pltr.engine.once import Once
from pltr.engine.sums.ladder import Ladder
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels
from pltr.kernels.order import Parts, distance_sums, rank_sums
from pltr.kernels.rank_blocks import rank_score_ranges
from pltr.plan.terms import Rows, Term
from pltr.stats.summaries import Moments
from pltr.tables.relation import Relation

type Scan = Callable[[Parts], Floats]
type Scanner = Callable[[Scan, tuple[Rows, ...], Chunk], Floats]

_WORDS_A_THREAD = 1 << 18
_WORDS_AT_ONCE = 1 << 27  # so that Ctrl-C does not wait long


class OrderedRows:
    """A table sorted by one value, in which each side of each candidate is a row of bits."""

    def __init__(self, planner: SumPlanner, table: Relation, value: Term) -> None:
        self.planner, self.unsorted = planner, planner.tally(table)
        self.order, steps = self.unsorted.ranker.order(value)
        self.ladder = Ladder(self.unsorted.ranker.values(value).take(self.order), steps)
        self._tally: Once[None, Tally] = Once()
        self._scanner: Scanner | None = None

    def through(self, scanner: Scanner) -> Self:
        """With the same values in other rows, which the scanner knows."""
        moved = copy(self)
        moved._scanner = scanner
        return moved

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments]:
        known = self.ladder.places(margin)[:], self.ladder.ties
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
        sums = self._scanned(lambda parts: distance_sums(parts, known), (rows,), chunk, "distances")
        n, first, second, origin, unit, median = sums.T
        return median, Moments.from_sums(n, first, second, origin, unit)

    def _scanned(self, scan: Scan, sides: tuple[Rows, ...], chunk: Chunk, name: Hashable) -> Floats:
        key = frozenset().union(*(side.holes for side in sides)), (sides, name)
        if key not in chunk.memo:
            chunk.memo[key] = (self._scanner or self._in_own_rows)(scan, sides, chunk)
        return chunk.memo[key]

    def _in_own_rows(self, scan: Scan, sides: tuple[Rows, ...], chunk: Chunk) -> Floats:
        tally = self._tally.get(None, lambda: self.unsorted.take(self.order))
        return Split.of(self.planner, sides, chunk).scanned(scan, tally)


class Split(NamedTuple):
    """Sides as signed sums of parts: for each candidate and part its items, each part's mask, and the factors."""

    sets: Ints
    masks: list[Channels]
    factors: Ints

    @classmethod
    def of(cls, planner: SumPlanner, sides: tuple[Rows, ...], chunk: Chunk) -> Self:
        signed = [dict(planner.parts(side, Channels(frozenset()))) for side in sides]
        names = list(dict.fromkeys(chain.from_iterable(signed)))
        sets = piled([np.zeros((0, 1), np.int32), *(planner.sets(name, chunk) for name in names)])
        by_candidate = sets.reshape(len(names), chunk.size, sets.shape[1]).swapaxes(0, 1).copy()
        factors = np.array([[side.get(name, 0) for name in names] for side in signed], np.int64)
        return cls(by_candidate, [name.channels for name in names], factors)

    def scanned(self, scan: Scan, tally: Tally) -> Floats:
        masks = np.array([tally.weights(mask).bits for mask in self.masks], np.uint64)
        masks = masks.reshape(len(self.masks), tally.words)

        def of_bits(bits: Array, slots: Ints) -> Floats:
            return scan((bits, slots, masks, self.factors))

        run, words = tally.run, len(self.sets) * tally.words
        for_threads = min(words // _WORDS_A_THREAD, 2 * run.threads) if run.leads else 1
        n_pieces = min(max(for_threads, words // _WORDS_AT_ONCE), len(self.sets))
        if n_pieces < 2:
            return tally.on_bits(self.sets, of_bits)
        pieces = np.array_split(self.sets, n_pieces)
        return np.concatenate(list(run.map(partial(tally.on_bits, job=of_bits), pieces)))
