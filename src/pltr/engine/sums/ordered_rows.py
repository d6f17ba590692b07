"""Ranks and medians in a search, for a column with too many values to keep a histogram for each candidate."""

from collections.abc import Callable, Hashable
from functools import reduce

import numpy as np

from pltr.arrays import Array, Floats
from pltr.engine.chunks import Chunk
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.sums.once import Once
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels, packed, words_for
from pltr.kernels.order import distance_sums, rank_sums
from pltr.plan.terms import Rows, Term
from pltr.stats.order import rising
from pltr.stats.ranks import shifted
from pltr.stats.summaries import Frame, Moments
from pltr.tables.relation import Relation

_WORDS_AT_ONCE = 1 << 17


def _places_of(values: Floats, margin: float) -> tuple[Array, Array, Array]:
    """What `rank_sums` needs to know of rising values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    sizes = np.diff(starts, append=len(values))
    spans = np.empty((len(values), 3), np.uint32)
    spans[:, 0] = np.repeat(starts + sizes, sizes)
    if margin:
        moved = shifted(values, margin, values)
        spans[:, 1], spans[:, 2] = values.searchsorted(moved), values.searchsorted(moved, "right")
    else:
        spans[:, 1], spans[:, 2] = np.repeat(starts, sizes), spans[:, 0]
    ties = np.column_stack([starts[sizes > 1], (starts + sizes)[sizes > 1]])
    return spans, ties, packed(np.repeat((sizes > 1) | bool(margin), sizes))


class OrderedRows:
    """A table sorted by one value, in which each side of each candidate is a row of bits."""

    def __init__(self, planner: SumPlanner, table: Relation, value: Term) -> None:
        values = RowEvaluator(table).full(value).astype(np.float64, copy=False)
        order, _ = rising(values)
        self.planner = planner
        self.values = values[order]
        self.tally = Tally(table.take(order), planner.tally(table).layout, planner.run)
        self._places: Once[float, tuple[Array, Array, Array]] = Once()

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments]:
        places = self._places.get(margin, lambda: _places_of(self.values, margin))

        def sums(piece: Chunk) -> Floats:
            return rank_sums(self._bits(a, piece), self._bits(b, piece), *places)

        m, n, first, second, squares = self._remembered((a.holes | b.holes, (a, b, margin)), sums, chunk).T
        return Moments.from_sums(m, first, second, 0.0), Moments.from_sums(n, -first, squares - second, 0.0)

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments]:
        unit = Frame.of(self.values[np.isfinite(self.values)]).unit

        def sums(piece: Chunk) -> Floats:
            return distance_sums(self._bits(rows, piece), self.values, unit)

        n, first, second, origin, median = self._remembered((rows.holes, rows), sums, chunk).T
        return median, Moments.from_sums(n, first, second, origin, unit)

    def _remembered(
        self, key: tuple[frozenset[str], Hashable], sums: Callable[[Chunk], Floats], chunk: Chunk
    ) -> Floats:
        if key not in chunk.memo:
            pieces = Chunk(chunk.fillings, chunk.size).pieces(max(1, 64 * _WORDS_AT_ONCE // len(self.tally.table)))
            chunk.memo[key] = np.concatenate(list(self.planner.run.map(sums, pieces)))
        return chunk.memo[key]

    def _bits(self, rows: Rows, chunk: Chunk) -> Array:
        """A signed sum of rows that is 0 or 1 everywhere is their exclusive or."""
        parts = (
            self.tally.row_bits(self.planner.sets(name, chunk), name.channels)
            for name, factor in self.planner.parts(rows, Channels(frozenset()))
            if factor % 2
        )
        return reduce(np.bitwise_xor, parts, np.zeros((chunk.size, words_for(len(self.tally.table))), np.uint64))
