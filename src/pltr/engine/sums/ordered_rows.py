"""Ranks and medians in a search, read off each candidate's rows in the order of their values."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property, partial
from math import isqrt
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.chunks import Chunk, piled
from pltr.engine.once import Once
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.weights import Channels, packed
from pltr.kernels.order import distance_sums, rank_score_ranges, rank_sums
from pltr.plan.terms import Rows, Term
from pltr.stats.ranks import shifted
from pltr.stats.summaries import Frame, Moments
from pltr.tables.relation import Relation

_WORDS_AT_ONCE = 1 << 20
_MOST_ROWS_A_BLOCK = 2048


class Places(NamedTuple):
    """For each place: where its value ends, and where that value less a margin would begin and end."""

    ends: Array
    lower: Array
    upper: Array
    entangled: Array  # a bit for each place whose value less the margin does not simply stand at that place


class _Ladder:
    """A column's values in rising order, and what the kernels need to know of their ties."""

    def __init__(self, values: Floats, steps: Mask) -> None:
        self.values = values
        self.edges = np.flatnonzero(np.concatenate([[True], steps, [True]])).astype(np.uint32)[: len(values) + 1]
        self._places: Once[float, Places] = Once()

    @cached_property
    def ties(self) -> Array:
        """Where each value with several places begins and ends."""
        tied = np.flatnonzero(np.diff(self.edges) > 1)
        return np.column_stack([self.edges[tied], self.edges[tied + 1]])

    @cached_property
    def unit(self) -> float:
        return Frame.of(self.values[np.isfinite(self.values)]).unit

    @cached_property
    def words(self) -> Floats:
        """As `distance_sums` takes them."""
        values = self.values[: len(self.values) // 64 * 64].reshape(-1, 64)
        excess = values - values[:, :1]
        excess /= self.unit
        return np.column_stack([values[:, 0], values[:, -1], excess.sum(axis=1), np.einsum("ij,ij->i", excess, excess)])

    @cached_property
    def blocks(self) -> tuple[Array, Mask]:
        """Borders that split no tie, and whether each block has but one value."""
        size = len(self.values)
        marks = np.arange(0, size, max(1, min(2 * isqrt(size), _MOST_ROWS_A_BLOCK)), dtype=np.uint32)
        holding = self.edges.searchsorted(marks, "right") - 1
        is_long = (self.edges[holding + 1] - self.edges[holding]) * len(marks) > size
        chosen = np.unique(np.concatenate([holding, holding[is_long] + 1, [len(self.edges) - 1]]))
        return self.edges[chosen], np.diff(chosen) == 1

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
        moved = shifted(distinct, margin, distinct)
        lower, upper = (by_place(self.edges[distinct.searchsorted(moved, side)]) for side in ("left", "right"))
        return Places(ends, lower, upper, entangled)


class OrderedRows:
    """A table sorted by one value, in which each side of each candidate is a row of bits."""

    def __init__(self, planner: SumPlanner, table: Relation, value: Term) -> None:
        self.planner, self._unsorted = planner, planner.tally(table)
        self._order, steps = self._unsorted.ranker.order(value)
        self.ladder = _Ladder(self._unsorted.ranker.values(value).take(self._order), steps)
        self.tally = self._unsorted.take(self._order)

    def moved(self, rows: Ints) -> Self:
        """With the value of each row given to one of these."""
        moved = copy(self)
        moved.tally = self._unsorted.take(rows.take(self._order))
        return moved

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments]:
        known = *self.ladder.places(margin), self.ladder.ties
        m, n, first, second, squares = self._scanned(rank_sums, known, (a, b), chunk, margin).T
        return Moments.from_sums(m, first, second, 0.0), Moments.from_sums(n, -first, squares - second, 0.0)

    def rank_score_range(self, a: Rows, b: Rows, chunk: Chunk) -> tuple[Floats, Floats]:
        low, high = self._scanned(rank_score_ranges, self.ladder.blocks, (a, b), chunk, "range").T
        return low, high

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments]:
        ladder = self.ladder
        known = ladder.places(0).ends, ladder.values, ladder.words, ladder.unit
        n, first, second, origin, median = self._scanned(distance_sums, known, (rows,), chunk, "distances").T
        return median, Moments.from_sums(n, first, second, origin, ladder.unit)

    def _scanned(
        self,
        kernel: Callable[..., Floats],
        known: tuple[object, ...],
        sides: tuple[Rows, ...],
        chunk: Chunk,
        name: Hashable,
    ) -> Floats:
        """A signed sum of rows that is 0 or 1 everywhere is the exclusive or of the parts with an odd factor."""
        key = frozenset().union(*(side.holes for side in sides)), (sides, name)
        if key not in chunk.memo:
            planner, words = self.planner, self.tally.words
            parts = [
                (number, sums)
                for number, side in enumerate(sides)
                for sums, factor in planner.parts(side, Channels(frozenset()))
                if factor % 2
            ]
            side_of = np.array([number for number, _ in parts], np.int64)
            masks = np.array([self.tally.weights(sums.channels).bits for _, sums in parts], np.uint64)
            sets = piled([np.zeros((0, 1), np.int32), *(planner.sets(sums, chunk) for _, sums in parts)])
            sets = np.ascontiguousarray(sets.reshape(len(parts), chunk.size, sets.shape[1]).swapaxes(0, 1))

            def scan(some: Ints) -> Floats:
                return self.tally.on_bits(
                    some, lambda *bits: kernel((*bits, masks.reshape(len(parts), words), side_of), *known)
                )

            pieces = np.array_split(sets, max(1, min(chunk.size, chunk.size * words // _WORDS_AT_ONCE)))
            chunk.memo[key] = np.concatenate(list(planner.run.map(scan, pieces)))
        return chunk.memo[key]
