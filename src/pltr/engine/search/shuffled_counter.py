"""Counts under many shuffles of the outcome at once, each as further columns to sum."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints, inverse
from pltr.engine.chunks import NO_HOLES, Chunk
from pltr.engine.once import Once
from pltr.engine.search.shuffle_plan import ShufflePlan
from pltr.engine.sums.item_counter import ItemCounter, in_prefix_order, signed_sum
from pltr.engine.sums.names import Sums
from pltr.engine.sums.ordered_rows import OrderedRows, Scan, Split
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels, Weights
from pltr.plan.terms import Rows, Summary, Term, Test


class ShuffledCounter(ItemCounter):
    """Counts for a chunk that holds each candidate once for each of some shuffles."""

    has_rows = False

    def __init__(self, plan: ShufflePlan, numbers: range) -> None:
        super().__init__(plan.counter.planner)
        self.plan, self.plain, self.numbers = plan, plan.counter, numbers
        self.pair_counter = self.plain.pair_counter  # no shuffle changes its counts
        self.candidates = NO_HOLES
        self._weights: dict[Channels, tuple[Tally, Weights]] = {}
        self._shuffled: dict[Sums, Floats] = {}
        self._by_side: dict[tuple[Chunk, Rows, Channels], Floats] = {}
        self._sorted: dict[OrderedRows, Once[int, Tally]] = {}

    def each_shuffle_of(self, chunk: Chunk) -> Chunk:
        self.candidates = chunk
        self._shuffled, self._by_side = {}, {}
        size = chunk.size * len(self.numbers)
        return Chunk({}, size, np.arange(size))

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        return [self._counted(term, chunk) for term in terms]

    def _mended(self, term: Summary, chunk: Chunk, summary: Any, sums: Floats, parts: list[tuple[Floats, int]]) -> Any:
        return summary  # a variance that a shuffle loses in rounding is 0

    def _is_scanned(self, *sides: Rows) -> bool:
        return True  # a histogram would take a pass over the rows for each shuffle

    def _ranks_by_gaps(self, a: Rows, b: Rows, chunk: Chunk) -> None:
        return None  # a shuffle changes the ranks among the rows that a candidate knows

    def score_bound(self, test: Test, chunk: Chunk) -> Floats | None:
        return self.plan.screen.score_bound(test, partial(self._lanes, chunk))

    def _lanes(self, chunk: Chunk, rows: Rows, channels: Channels) -> Floats:
        if (key := (chunk, rows, channels)) not in self._by_side:  # a two-sided test asks twice
            parts = [(self.sums(name, chunk), n) for name, n in self.planner.parts(rows, channels)]
            sums = signed_sum(parts) if parts else np.zeros((chunk.size, *channels.shape))
            self._by_side[key] = np.ascontiguousarray(sums.T)
        return self._by_side[key]

    def ordered(self, rows: Rows) -> OrderedRows:
        plain = self.plain.ordered(rows)
        return plain.through(partial(self._scanned, plain))

    def _scanned(self, plain: OrderedRows, scan: Scan, sides: tuple[Rows, ...], chunk: Chunk) -> Floats:
        assert chunk.shuffle is not None
        n = len(self.numbers)
        if chunk.size == self.candidates.size * n:
            split = Split.of(self.planner, sides, self.candidates)
            each = [split.scanned(scan, self._sorted_under(plain, number)) for number in self.numbers]
            return np.stack(each, axis=1).reshape(chunk.size, -1)
        split, places = Split.of(self.planner, sides, self._candidates_at(chunk.shuffle // n)), chunk.shuffle % n
        own = {place: np.flatnonzero(places == place) for place in np.unique(places).tolist()}
        each = [
            split._replace(sets=split.sets[rows]).scanned(scan, self._sorted_under(plain, self.numbers[place]))
            for place, rows in own.items()
        ]
        return np.concatenate(each)[inverse(np.concatenate(list(own.values())))]

    def _sorted_under(self, plain: OrderedRows, number: int) -> Tally:
        held = self._sorted.setdefault(plain, Once(self.plan.sorted_at_once))
        return held.get(number, lambda: self.plan.dealer.landed(plain, plain.unsorted, plain.order, number))

    def _candidates_at(self, rows: Ints) -> Chunk:
        return Chunk(self.candidates.fillings, self.candidates.size).take(rows)

    def _is_moved(self, term: Term) -> bool:
        return not self.plan.moved.isdisjoint(term.walk())

    def sums(self, name: Sums, chunk: Chunk) -> Floats:
        assert chunk.shuffle is not None
        n = len(self.numbers)
        if chunk.size == self.candidates.size * n and name not in self._shuffled:
            self._shuffled[name] = self._under_each_shuffle(name, self.candidates)
        if (sums := self._shuffled.get(name)) is not None:
            return sums if len(sums) == chunk.size else sums[chunk.shuffle]
        wanted, places = np.unique(chunk.shuffle // n, return_inverse=True)  # a guard asks for the few that are left
        return np.asarray(self._under_each_shuffle(name, self._candidates_at(wanted))[places * n + chunk.shuffle % n])

    def _under_each_shuffle(self, name: Sums, candidates: Chunk) -> Floats:
        """By candidate and shuffle, then by stratum and lane."""
        channels = name.channels
        each = np.empty((*channels.shape[::-1], candidates.size, len(self.numbers)))  # the long axes are the quick ones
        n_plain = channels.shape[1]  # the lanes that no shuffle changes
        if self.plan.moved & channels.mask or any(map(self._is_moved, channels.lanes)):
            sets, positions = in_prefix_order(self.planner.sets(name, candidates))
            tally, weights = self._weights_of(name)
            changed = tally.weighted_sums(sets, weights)[:, :, 1:]
            changed = changed.reshape(len(sets), channels.shape[0], len(self.numbers), -1)
            n_plain -= changed.shape[3]
            each[n_plain:] = changed.take(positions, axis=0).transpose(3, 1, 0, 2)
        if n_plain:
            plain = name._replace(channels=channels._replace(lanes=channels.lanes[: n_plain - 1]))
            each[:n_plain] = self.plain.sums(plain, candidates).T[..., None]
        return each.reshape(*each.shape[:2], -1).T

    def _weights_of(self, name: Sums) -> tuple[Tally, Weights]:
        if (channels := name.channels) not in self._weights:
            tally = self.planner.tally(name.table)
            dealt = partial(self._dealt, tally, channels)
            self._weights[channels] = self.plan.dealer.weights(channels, tally, dealt, self.numbers)
        return self._weights[channels]

    def _dealt(self, tally: Tally, channels: Channels) -> tuple[Weights, Floats]:
        plain = tally.weights(channels._replace(mask=channels.mask - self.plan.moved))
        if plain.step:
            return plain, plain.lanes
        return plain, tally.weights(Channels(channels.mask & self.plan.moved)).mask[:, None].astype(np.float64)
