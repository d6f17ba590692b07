"""Counts under many shuffles of the outcome at once, each as further columns to sum."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Floats, inverse
from pltr.engine.chunks import NO_HOLES, Chunk
from pltr.engine.search.dealing import Dealer
from pltr.engine.sums.item_counter import ItemCounter, in_prefix_order
from pltr.engine.sums.names import Sums
from pltr.engine.sums.ordered_rows import OrderedRows
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels, Weights
from pltr.plan.branches import Branch
from pltr.plan.claims import sides_of, tests_of
from pltr.plan.terms import Rows, Summary, Term, Test, and_parts
from pltr.stats.predicates import RANK


def is_scanned(test: Test, planner: SumPlanner) -> bool:
    """Whether it needs the rows in the order of the shuffled values, and so one shuffle at a time."""
    predicate = test.sides.predicate
    return predicate.needs == "histogram" and not (predicate is RANK and planner.pooled_ranks(*sides_of(test)))


class ShuffledCounter(ItemCounter):
    """Counts for a chunk that holds each candidate once for each of some shuffles."""

    def __init__(self, counter: ItemCounter, branch: Branch, dealer: Dealer, numbers: range) -> None:
        super().__init__(counter.planner)
        self.plain, self.dealer, self.numbers = counter, dealer, numbers
        self.pair_counter = counter.pair_counter  # no shuffle changes its counts
        values = (value for test in tests_of(branch.claim) for value in test.sides.left.values)
        self.tested = {part for value in values for part in and_parts(value)}
        self.candidates = NO_HOLES
        self._weights: dict[Channels, tuple[Tally, Weights]] = {}
        self._shuffled: dict[Sums, Floats] = {}

    def each_shuffle_of(self, chunk: Chunk) -> Chunk:
        self.candidates = chunk
        self._shuffled = {}
        size = chunk.size * len(self.numbers)
        return Chunk(chunk.fillings if len(self.numbers) == 1 else {}, size, np.arange(size))

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        return [self._counted(term, chunk) for term in terms]

    def _mended(self, term: Summary, chunk: Chunk, summary: Any, sums: Floats, parts: list[tuple[Floats, int]]) -> Any:
        return summary  # a variance that a shuffle loses in rounding is 0

    def _is_scanned(self, *sides: Rows) -> bool:
        return True  # a histogram would take a pass over the rows for each shuffle

    def _ranks_by_gaps(self, a: Rows, b: Rows, chunk: Chunk) -> None:
        return None  # a shuffle changes the ranks among the rows that a candidate knows

    def ordered(self, rows: Rows) -> OrderedRows:
        [number] = self.numbers
        plain = self.plain.ordered(rows)
        return self._orders.get((rows.table, rows.values[0]), lambda: plain.moved(inverse(self.dealer.order(number))))

    def _is_tested(self, term: Term) -> bool:
        return not self.tested.isdisjoint(term.walk())

    def sums(self, name: Sums, chunk: Chunk) -> Floats:
        assert chunk.shuffle is not None
        n = len(self.numbers)
        if chunk.size == self.candidates.size * n and name not in self._shuffled:
            self._shuffled[name] = self._under_each_shuffle(name, self.candidates)
        if (sums := self._shuffled.get(name)) is not None:
            return sums if len(sums) == chunk.size else sums[chunk.shuffle]
        wanted, places = np.unique(chunk.shuffle // n, return_inverse=True)  # a guard asks for the few that are left
        few = Chunk(self.candidates.fillings, self.candidates.size).take(wanted)
        return np.asarray(self._under_each_shuffle(name, few)[places * n + chunk.shuffle % n])

    def _under_each_shuffle(self, name: Sums, candidates: Chunk) -> Floats:
        """By candidate and shuffle, then by stratum and lane."""
        channels = name.channels
        each = np.empty((channels.shape[1], candidates.size, len(self.numbers), channels.shape[0]))  # lane by lane
        n_plain = channels.shape[1]  # the lanes that no shuffle changes
        if self.tested & channels.mask or any(map(self._is_tested, channels.lanes)):
            sets, positions = in_prefix_order(self.planner.sets(name, candidates))
            tally, weights = self._weights_of(name)
            changed = tally.weighted_sums(sets, weights)[:, :, 1:]
            changed = changed.reshape(len(sets), channels.shape[0], len(self.numbers), -1)
            n_plain -= changed.shape[3]
            each[n_plain:] = changed.take(positions, axis=0).transpose(3, 0, 2, 1)
        if n_plain:
            plain = name._replace(channels=channels._replace(lanes=channels.lanes[: n_plain - 1]))
            each[:n_plain] = np.moveaxis(self.plain.sums(plain, candidates), -1, 0)[:, :, None]
        return np.moveaxis(each.reshape(len(each), -1, channels.shape[0]), 0, -1)

    def _weights_of(self, name: Sums) -> tuple[Tally, Weights]:
        if (channels := name.channels) not in self._weights:
            tally = self.planner.tally(name.table)
            dealt = partial(self._dealt, tally, channels)
            self._weights[channels] = self.dealer.weights(channels, tally, dealt, self.numbers)
        return self._weights[channels]

    def _dealt(self, tally: Tally, channels: Channels) -> tuple[Weights, Floats]:
        plain = tally.weights(channels._replace(mask=channels.mask - self.tested))
        if plain.step:
            return plain, plain.lanes
        return plain, tally.weights(Channels(channels.mask & self.tested)).mask[:, None].astype(np.float64)
