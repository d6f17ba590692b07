"""Sums over the rows of item sets, by whichever kernel suits the batch."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.catalogue import Layout
from pltr.engine.kernels.baskets import set_bits
from pltr.engine.kernels.sums import LANES, bit_sums, slice_sums
from pltr.engine.rows import RowEvaluator
from pltr.plan.terms import And, Strata, Term, Terms
from pltr.run import Run
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

MAX_BIT_BYTES = 1 << 29
_MAX_SLICED_STRATA = 64
_BLOCK_ROWS = 1 << 16  # their codes and weights stay in a core's cache
_NO_STRATA = np.zeros(0, np.int32)


class Channels(NamedTuple):
    """What is summed: among the rows where all of `mask` is true, by stratum, first 1 and then each of `lanes`."""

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
        self.rows = mask.nonzero()[0].astype(np.uint32)
        self.bits = packed(mask)

    @classmethod
    def of(cls, channels: Channels, evaluator: RowEvaluator) -> "Weights":
        lanes = None
        if channels.lanes:
            lanes = np.zeros((len(evaluator.table), padded(channels.shape[1])))
            lanes[:, 0] = 1
            for i, lane in enumerate(channels.lanes, 1):
                lanes[:, i] = evaluator.value(lane)
        strata = evaluator.value(channels.strata) if channels.strata else _NO_STRATA
        return cls(evaluator.mask(And(tuple(channels.mask))), lanes, strata, channels.shape)

    def total(self) -> Floats:
        size, width = self.shape
        if size == 1:
            return (
                self.lanes.sum(axis=0, where=self.mask[:, None])[None, :width]
                if self.lanes is not None
                else np.full((1, 1), len(self.rows), np.float64)
            )
        columns = [None] if self.lanes is None else self.lanes[self.rows, :width].T
        return np.stack(
            [np.bincount(self.strata[self.rows], column, size) for column in columns], axis=1, dtype=np.float64
        )


def padded(lanes: int) -> int:
    return -(-lanes // LANES) * LANES


def packed(mask: Mask) -> Array:
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


class Tally:
    """The items of a search in one table that is in memory."""

    batch = 1 << 16  # sets worth counting in one call
    is_remote = False

    def __init__(self, table: Relation, layout: Layout, run: Run) -> None:
        self.table, self.layout, self.run = table, layout, run
        self._made: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self.levels = np.array([facet.levels for facet in layout.facets], np.int64)
        self._words = -(-len(table) // 64)
        self._has_bits = np.zeros(len(layout.ranges), bool)

    def _once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

    def weights(self, channels: Channels) -> Weights:
        weights: Weights = self._once(channels, lambda: Weights.of(channels, RowEvaluator(self.table)))
        return weights

    def _facet_codes(self) -> list[Array]:
        """Each row's level in each facet, from 1, with 0 for a gap."""

        def codes(term: Term) -> Array:
            levels = RowEvaluator(self.table).full(term)
            kind = np.uint16 if self.levels.max() < 2**16 - 1 else np.uint32
            return np.add(
                np.fmax(levels, -1) if levels.dtype.kind == "f" else levels, kind(1), dtype=np.int32, casting="unsafe"
            ).astype(kind)

        found: list[Array] = self._once("facets", lambda: [codes(facet.term) for facet in self.layout.facets])
        return found

    def gaps(self) -> Mask:
        """For each facet, whether it is unknown in any row."""
        facets = zip(self._facet_codes(), self.layout.facets, strict=True)
        return np.array(
            [codes.min(initial=1) == 0 or facet.known_levels < facet.levels for codes, facet in facets], bool
        )

    def sums(self, sets: Ints, channels: Channels) -> Floats:
        """For each set, stratum and lane. Sets that share a prefix should stand together."""
        return self.weighted_sums(sets, self.weights(channels))

    def weighted_sums(self, sets: Ints, weights: Weights) -> Floats:
        sums = np.empty((0, *weights.shape))
        if not len(sets):
            return sums
        if (empty := sets[:, 0] < 0).any():
            sums = np.empty((len(sets), *weights.shape))
            sums[empty], sums[~empty] = weights.total(), self.weighted_sums(sets[~empty], weights)
            return sums
        sets = np.ascontiguousarray(sets, np.int32)
        if weights.shape == (1, 1) and sets.shape[1] == 1 and sets.max() < len(self.layout.basket_items):
            return self.item_counts(weights)[sets, None].astype(np.float64)
        count = self._by_slices if self._slices_are_quicker(sets, weights) else self._by_bits
        is_long = len(sets) * len(self.table) > 1 << 26
        pieces = np.array_split(sets, 2 * self.run.threads if is_long and len(sets) > 256 and self.run.leads else 1)
        parts = list(self.run.map(partial(count, weights=weights), pieces, interruptible=is_long))
        self.run.check()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def item_counts(self, weights: Weights) -> Ints:
        """For each item of baskets, how many of the selected baskets hold it."""
        assert isinstance(self.table, Baskets)
        table, numbers = self.table, self.layout.basket_items

        def count() -> Ints:
            if len(weights.rows) == len(table):
                return np.append(table.item_counts, 0)[numbers]
            entries = table.entries[np.repeat(weights.mask, np.diff(table.offsets))]
            return np.bincount(entries, minlength=len(table.items) + 1)[numbers]

        counts: Ints = self._once(("items", weights), count)
        return counts

    def _slices_are_quicker(self, sets: Ints, weights: Weights) -> bool:
        """Slices cost a step for each row of a prefix and each facet; bits cost a word for each 64 rows of a set."""
        if len(self.layout.basket_items) or weights.shape[0] > _MAX_SLICED_STRATA:
            return False
        if weights.shape != (1, 1) or not self._bits_fit:
            return True
        start = max(0, len(sets) // 2 - 500)
        sample = sets[start : start + 1000]
        facet, first, last = np.moveaxis(self.layout.ranges[sample], -1, 0)
        ends = np.count_nonzero(sample >= 0, axis=1)[:, None] - 1
        in_prefix = np.arange(sample.shape[1]) < ends
        shares = np.where(in_prefix, (last - first + 1) / self.levels[facet], 1).prod(axis=1)
        passes = np.where(in_prefix, sample, np.take_along_axis(facet, ends, axis=1))
        is_new = np.append(True, (passes[1:] != passes[:-1]).any(axis=1))
        return bool(shares[is_new].sum() * 500 < len(sample))

    def _by_slices(self, sets: Ints, weights: Weights) -> Floats:
        codes = self._once("codes", lambda: np.stack(self._facet_codes(), axis=1))
        size, width = weights.shape
        lanes = np.ones((1, LANES)) if weights.lanes is None else weights.lanes
        sums = np.zeros((len(sets), size, lanes.shape[1]))
        for start in range(0, len(weights.rows), _BLOCK_ROWS):
            rows = weights.rows[start : start + _BLOCK_ROWS]
            slice_sums(codes, self.levels, self.layout.ranges, sets, rows, lanes, weights.strata, sums, self.run.stop)
        return sums[:, :, :width]

    @property
    def _bits_fit(self) -> bool:
        return len(self.layout.ranges) * self._words * 8 <= MAX_BIT_BYTES

    def row_bits(self, sets: Ints, channels: Channels) -> Array:
        """For each set, a bit for each of its rows."""
        bits, slots = self._item_bits(sets)
        rows = np.tile(self.weights(channels).bits, (len(sets), 1))
        for column in slots.T:
            rows &= bits[np.where(column < 0, slots[:, 0], column)]
        return rows

    def _item_bits(self, sets: Ints) -> tuple[Array, Ints]:
        """Rows of bits, and the sets in terms of those."""
        if self._bits_fit:
            return self._kept_bits(sets), sets
        items, slots = np.unique(sets, return_inverse=True)
        bits = np.zeros((len(items), self._words), np.uint64)
        self._mark(bits, np.flatnonzero(items >= 0), items[items >= 0])
        return bits, np.where(sets < 0, -1, slots.reshape(sets.shape)).astype(np.int32)

    def _by_bits(self, sets: Ints, weights: Weights) -> Floats:
        if not self._bits_fit and len(sets) > 1 and len(np.unique(sets)) * self._words * 8 > MAX_BIT_BYTES // 8:
            return np.concatenate([self._by_bits(half, weights) for half in np.array_split(sets, 2)])
        bits, slots = self._item_bits(sets)
        lanes = np.zeros((0, 1)) if weights.lanes is None else weights.lanes
        sums = np.zeros((len(sets), weights.shape[0], lanes.shape[1]))
        bit_sums(bits, weights.bits, slots, lanes, weights.strata, sums, self.run.stop)
        return sums[:, :, : weights.shape[1]]

    def _kept_bits(self, sets: Ints) -> Array:
        with self._lock:
            bits: Array = self._once("bits", lambda: np.zeros((len(self._has_bits), self._words), np.uint64))
            if not self._has_bits.all():
                wanted = np.zeros(len(self._has_bits) + 1, bool)
                wanted[sets] = True
                if wanted[: len(self.layout.basket_items)].any():  # one pass over the baskets marks them all
                    wanted[: len(self.layout.basket_items)] = True
                new = np.flatnonzero(wanted[:-1] & ~self._has_bits)
                self._mark(bits, new, new)
                self._has_bits[new] = True
            return bits

    def _mark(self, bits: Array, rows: Ints, items: Ints) -> None:
        in_baskets = items < len(self.layout.basket_items)
        if isinstance(self.table, Baskets) and in_baskets.any():
            row_of = np.full(len(self.table.items) + 1, -1, np.int32)
            row_of[self.layout.basket_items[items[in_baskets]]] = rows[in_baskets]
            set_bits(self.table.offsets, self.table.entries, row_of, bits)
        for row, (facet, first, last) in zip(
            rows[~in_baskets], self.layout.ranges[items[~in_baskets]].tolist(), strict=True
        ):
            codes = self._facet_codes()[facet]
            bits[row] = packed(codes == first if first == last else (codes >= first) & (codes <= last))
