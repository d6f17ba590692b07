"""Sums over the rows of item sets, by whichever kernel suits the batch."""

import threading
from collections.abc import Callable, Hashable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.chunks import distinct
from pltr.engine.items.catalogue import Layout
from pltr.engine.kernels.baskets import set_bits
from pltr.engine.kernels.cubes import fill_cubes, read_cubes
from pltr.engine.kernels.sums import bit_sums, slice_sums
from pltr.engine.kernels.support import LANES
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import fill_rows
from pltr.engine.sums.weights import Channels, Weights, packed, padded
from pltr.run import Run
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

MAX_BIT_BYTES = 1 << 29
_MAX_SLICED_STRATA = 64
_BLOCK_ROWS = 1 << 16  # their codes and weights stay in a core's cache
_MAX_CUBE, _CUBES_IN_CACHE = 1 << 21, 1 << 16  # numbers

# Costs, in steps that add one row to one cell.
_WORD, _SLICE_STEPS, _CELL_STEPS = 0.2, 3, 2
_WORTH_A_THREAD, _LONG = 400_000, 30_000_000


class Tally:
    """The items of a search in one table that is in memory."""

    batch = 1 << 17  # sets worth counting in one call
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
        weights: Weights = self._once(channels, lambda: Weights.of(channels, self.table, self.run))
        return weights

    def _codes(self) -> Array:
        """For each facet, each row's level from 1, with 0 for a gap."""

        def make() -> Array:
            terms = [facet.term for facet in self.layout.facets]
            codes = np.empty(
                (len(terms), len(self.table)), np.uint16 if self.levels.max(initial=0) < 2**16 else np.uint32
            )

            def fill(evaluator: RowEvaluator, rows: slice) -> None:
                for term, column in zip(terms, codes[:, rows], strict=True):
                    levels = evaluator.value(term)
                    column[:] = np.fmax(levels, -1).astype(np.int32) if levels.dtype.kind == "f" else levels
                    column += 1  # -1 has wrapped round

            fill_rows(self.table, terms, fill, self.run)
            return codes

        codes: Array = self._once("codes", make)
        return codes

    def gaps(self) -> Mask:
        """For each facet, whether it is unknown in any row."""
        is_loose = np.array([facet.known_levels < facet.levels for facet in self.layout.facets], bool)
        gaps: Mask = (self._codes().min(axis=1, initial=1) == 0) | is_loose
        return gaps

    def sums(self, sets: Ints, channels: Channels) -> Floats:
        """For each set, stratum and lane. Sets that share a prefix should stand together."""
        return self.weighted_sums(sets, self.weights(channels))

    def weighted_sums(self, sets: Ints, weights: Weights) -> Floats:
        if not len(sets):
            return np.empty((0, *weights.shape))
        sets = np.ascontiguousarray(sets, np.int32)
        if (empty := sets[:, 0] < 0).any():
            sums = np.empty((len(sets), *weights.shape))
            sums[empty], sums[~empty] = self._total(weights), self.weighted_sums(sets[~empty], weights)
            return sums
        if not len(self.layout.basket_items):
            return self._of_facets(sets, weights)
        if weights.shape == (1, 1) and sets.shape[1] == 1 and sets.max() < len(self.layout.basket_items):
            return self.item_counts(weights)[sets, None].astype(np.float64)
        return self._in_pieces(self._by_bits, sets, weights, np.full(len(sets), _WORD / 64))

    def _total(self, weights: Weights) -> Floats:
        if weights.shape == (1, 1):
            return np.full((1, 1), np.count_nonzero(weights.mask), np.float64)
        return self._cubes(np.full((1, 1), -1, np.int32), np.array([0, 1]), weights)[0, :, : weights.shape[1]]

    def _of_facets(self, sets: Ints, weights: Weights) -> Floats:
        """The sets on each combination of facets go to the kernel that takes the fewest steps a row for them."""
        facets, shares = self._once("shares", self._items)
        firsts, cube_of = distinct(facets.take(sets))
        cubes = facets.take(sets[firsts])
        cells = np.append(self.levels + 1.0, 1)[cubes].prod(axis=1)
        size, rows = weights.shape[0] * padded(weights.shape[1]), max(len(weights.rows), 1)
        steps = _SLICE_STEPS * reduce(np.multiply, map(shares.take, sets.T))
        by_bits = weights.shape[0] > _MAX_SLICED_STRATA
        if weights.shape == (1, 1) and self._bits_fit and len(sets) * _WORD / 64 * len(self.table) / rows < steps.sum():
            by_bits, steps = True, np.full(len(sets), _WORD / 64 * len(self.table) / rows)
        cube_steps = 1 + _CELL_STEPS * cells * weights.shape[0] / rows
        is_cube = (cube_steps < np.bincount(cube_of, steps)) & (cells * size <= _MAX_CUBE)
        count = self._by_bits if by_bits else self._by_slices
        if not is_cube.any():
            return self._in_pieces(count, sets, weights, steps)
        numbers = np.where(is_cube, is_cube.cumsum() - 1, -1).take(cube_of)
        sums = self._by_cubes(sets, numbers, cubes[is_cube], cells[is_cube].astype(np.int64), weights)
        if (others := np.flatnonzero(numbers < 0)).size:
            sums[others] = self._in_pieces(count, sets.take(others, axis=0), weights, steps.take(others))
        return sums

    def _items(self) -> tuple[Ints, Floats]:
        """For each item, and last for the padding: its facet, and about what share of the rows it has."""
        some = self._codes()[:, :: 1 + len(self.table) // 2000]
        facet, first, last = self.layout.ranges.T
        starts = np.append(0, (self.levels + 1).cumsum())
        below = np.bincount((some + starts[:-1, None]).ravel(), minlength=starts[-1] + 1).cumsum()
        hits = below.take(starts[facet] + last, mode="clip") - below.take(starts[facet] + first - 1, mode="clip")
        return np.append(facet, -1).astype(np.int32), np.append((hits + 0.5) / (some.shape[1] + 0.5), 1)

    def _shared(self, steps: Floats, weights: Weights) -> tuple[Ints, bool]:
        """Where to cut some work so that the threads have equal parts, and whether Ctrl-C might come in between."""
        ends = steps.cumsum()
        work = ends[-1] * len(weights.rows) * padded(weights.shape[1]) / LANES
        parts = self.run.threads * (1 + (work > _LONG)) if work > _WORTH_A_THREAD and self.run.leads else 1
        return np.searchsorted(ends - steps / 2, ends[-1] * np.arange(1, parts) / parts), work > _LONG

    def _in_pieces(
        self, count: Callable[[Ints, Weights], Floats], sets: Ints, weights: Weights, steps: Floats
    ) -> Floats:
        cuts, is_long = self._shared(steps, weights)
        pieces = [piece for piece in np.split(sets, cuts) if len(piece)]
        parts = list(self.run.map(lambda piece: count(piece, weights), pieces, interruptible=is_long))
        self.run.check()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _by_cubes(self, sets: Ints, cube_of: Ints, cubes: Ints, cells: Ints, weights: Weights) -> Floats:
        sums = np.zeros((len(sets), weights.shape[0], padded(weights.shape[1])))
        starts = np.append(0, cells.cumsum())
        cuts, is_long = self._shared(np.ones(len(cubes)), weights)
        in_cache = np.flatnonzero(np.diff(starts[:-1] * sums[0].size // _CUBES_IN_CACHE)) + 1

        def count(span: tuple[int, int]) -> None:
            own = starts[span[0] : span[1] + 1] - starts[span[0]]
            filled = self._cubes(cubes[slice(*span)], own, weights)
            read_cubes(self.levels, self.layout.ranges, sets, cube_of, span[0], own[:-1], filled, sums)

        spans = pairwise(sorted({0, *cuts.tolist(), *in_cache.tolist(), len(cubes)}))
        list(self.run.map(count, spans, interruptible=is_long))
        self.run.check()
        return sums[:, :, : weights.shape[1]]

    def _cubes(self, cubes: Ints, starts: Ints, weights: Weights) -> Floats:
        cells = np.zeros((starts[-1], weights.shape[0], padded(weights.shape[1])))
        fill_cubes(
            self._codes(),
            self.levels,
            cubes,
            starts,
            weights.rows,
            weights.summed,
            weights.strata,
            cells,
            self.run.stop,
        )
        return cells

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

    def _by_slices(self, sets: Ints, weights: Weights) -> Floats:
        codes = self._codes()
        size, width = weights.shape
        lanes = weights.summed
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
            np.bitwise_and(rows, bits[column], out=rows, where=(column >= 0)[:, None] if column.min() < 0 else True)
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
        if not self._bits_fit and len(sets) > 1 and len(np.unique(sets)) * self._words * 8 > MAX_BIT_BYTES // 2:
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
            codes = self._codes()[facet]
            bits[row] = packed(codes == first if first == last else (codes >= first) & (codes <= last))
