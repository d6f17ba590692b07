"""Counts under many shuffles of the outcome at once, each as further columns to sum."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.chunks import NO_HOLES, Chunk
from pltr.engine.sums.item_counter import ItemCounter, in_prefix_order
from pltr.engine.sums.names import Sums
from pltr.engine.sums.weights import Channels, Weights
from pltr.kernels.shuffling import deal
from pltr.plan.branches import Branch
from pltr.plan.claims import tests_of
from pltr.plan.terms import Summary, Term, and_parts


class ShuffledCounter(ItemCounter):
    """Counts for a chunk that holds each candidate once for each of some shuffles."""

    def __init__(self, counter: ItemCounter, branch: Branch, orders: Ints) -> None:
        super().__init__(counter.planner)
        self.plain, self.orders = counter, orders
        self.pair_counter = counter.pair_counter  # no shuffle changes its counts
        values = (value for test in tests_of(branch.claim) for value in test.sides.left.values)
        self.tested = {part for value in values for part in and_parts(value)}
        self.candidates = NO_HOLES
        self._weights: dict[Channels, list[Weights]] = {}
        self._shuffled: dict[Sums, Floats] = {}

    def each_shuffle_of(self, chunk: Chunk) -> Chunk:
        self.candidates = chunk
        self._shuffled = {}
        return Chunk({}, chunk.size * len(self.orders), np.arange(chunk.size * len(self.orders)))

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        return [self._counted(term, chunk) for term in terms]

    def _mended(self, term: Summary, chunk: Chunk, summary: Any, sums: Floats, parts: list[tuple[Floats, int]]) -> Any:
        return summary  # a variance that a shuffle loses in rounding is 0

    def _is_tested(self, term: Term) -> bool:
        return not self.tested.isdisjoint(term.walk())

    def sums(self, name: Sums, chunk: Chunk) -> Floats:
        if name not in self._shuffled:
            self._shuffled[name] = self._under_each_shuffle(name).reshape(-1, *name.channels.shape)
        sums = self._shuffled[name]
        return sums if len(sums) == chunk.size or chunk.shuffle is None else sums.take(chunk.shuffle, axis=0)

    def _under_each_shuffle(self, name: Sums) -> Floats:
        """By candidate, shuffle, stratum and lane."""
        sums, channels = self.plain.sums(name, self.candidates), name.channels
        each = np.empty((self.candidates.size, len(self.orders), *channels.shape))
        n_plain = channels.shape[1]  # the lanes that no shuffle changes
        is_histogram = channels.strata is not None and self._is_tested(channels.strata)
        if is_histogram or self.tested & channels.mask or any(map(self._is_tested, channels.lanes)):
            sets, positions = in_prefix_order(self.planner.sets(name, self.candidates))
            tally = self.planner.tally(name.table)
            parts = [tally.weighted_sums(sets, weights) for weights in self._weights_of(name, is_histogram)]
            changed = np.concatenate(parts, axis=2) if is_histogram else parts[0][:, :, 1:]
            changed = changed.reshape(len(sets), channels.shape[0], len(self.orders), -1)
            n_plain -= changed.shape[3]
            each[..., n_plain:] = changed.swapaxes(1, 2).take(positions, axis=0)
        each[..., :n_plain] = sums[:, None, :, :n_plain]
        return each

    def _weights_of(self, name: Sums, is_histogram: bool) -> list[Weights]:
        channels = name.channels
        if channels not in self._weights:
            tally = self.planner.tally(name.table)
            plain = tally.weights(channels._replace(mask=channels.mask - self.tested))
            if is_histogram:
                weights = [Weights(plain.mask, plain.strata[order], plain.shape) for order in self.orders]
            else:
                values = plain.lanes
                if not plain.step:
                    values = tally.weights(Channels(channels.mask & self.tested)).mask[:, None].astype(np.float64)
                weights = [Weights(plain.mask, plain.strata, (plain.shape[0], 1 + len(self.orders) * values.shape[1]))]
                deal(values, self.orders, weights[0].lanes)
            self._weights[channels] = weights
        return self._weights[channels]
