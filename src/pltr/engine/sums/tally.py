"""Sums over the rows of item sets, by whichever kernel suits the batch."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.items.catalogue import Layout
from pltr.engine.once import Once
from pltr.engine.rows.ranks import Ranker
from pltr.engine.sums.cube_sums import CubeSums
from pltr.engine.sums.encodings import FacetCodes, ItemBits
from pltr.engine.sums.sharing import shares_of
from pltr.engine.sums.weights import Channels, Weights, words_for
from pltr.kernels.sums import bit_sums, slice_sums
from pltr.run import Run
from pltr.tables.baskets import Baskets
from pltr.tables.buffers import counts_of
from pltr.tables.relation import Relation

_MAX_SLICED_STRATA = 64
_BLOCK_ROWS = 1 << 16  # their codes and weights stay in a core's cache

# Costs, in steps that add one row to one cell.
_WORD = 0.2
_SLICE_STEPS = 6


class Tally:
    """The items of a search in one table that is in memory."""

    batch = 1 << 17  # sets worth counting in one call
    is_remote = False

    def __init__(self, table: Relation, layout: Layout, run: Run, codes: FacetCodes | None = None) -> None:
        self.table, self.layout, self.run = table, layout, run
        self.ranker = Ranker(table)
        self.words = words_for(len(table))
        self._codes = codes or FacetCodes(table, layout, run)
        self._bits = ItemBits(self._codes)
        self.levels = self._codes.levels
        self._weights: Once[Channels, Weights] = Once()
        self._item_counts: Once[Weights, Ints] = Once()

    def weights(self, channels: Channels) -> Weights:
        return self._weights.get(channels, lambda: Weights.of(channels, self.ranker, self.run))

    def take(self, rows: Ints) -> Tally:
        """Of these rows, which may come in any order and more than once."""
        rows = rows.astype(np.intp, copy=False)
        table = self.table.take(rows) if len(self.layout.basket_items) else Relation({}, len(rows))
        return _Taken(self, rows, self._codes.take(table, rows))

    def gaps(self) -> Mask:
        """For each facet, whether it is unknown in any row."""
        is_loose = np.array([facet.known_levels < facet.levels for facet in self.layout.facets], bool)
        gaps: Mask = (self._codes.matrix.min(axis=1, initial=1) == 0) | is_loose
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
        if weights.only_counts and sets.shape[1] == 1 and sets.max() < len(self.layout.basket_items):
            return self.item_counts(weights)[sets, None].astype(np.float64)
        return self._in_pieces(self._by_bits, sets, weights, _WORD / 64)

    def _total(self, weights: Weights) -> Floats:
        if weights.total is not None:
            return weights.total
        if weights.only_counts:
            return np.full((1, 1), np.count_nonzero(weights.mask), np.float64)
        [cell] = self._codes.cubes(np.full((1, 1), -1, np.int32), np.array([0, 1]), weights, weights.rows)
        return np.asarray(cell[:, : weights.shape[1]])

    def _of_facets(self, sets: Ints, weights: Weights) -> Floats:
        """The sets on each combination of facets go to the kernel that takes the fewest steps a row for them."""
        _, shares = self._codes.facets_and_shares()
        steps: Floats = _SLICE_STEPS * reduce(np.multiply, (shares.take(items) for items in sets.T))
        count = self._by_bits if weights.shape[0] > _MAX_SLICED_STRATA else self._by_slices
        bit_steps = _WORD / 64 * len(self.table) / max(len(weights.rows), 1)
        if weights.only_counts and self._bits.all_fit and len(sets) * bit_steps < steps.sum():
            count, steps = self._by_bits, np.full(len(sets), bit_steps)
        cubes = CubeSums(self._codes, weights, sets, steps)
        if len(others := cubes.others) == len(sets):
            return self._in_pieces(count, sets, weights, steps)
        sums = cubes.sums()
        if others.size:
            sums[others] = self._in_pieces(count, sets.take(others, axis=0), weights, steps.take(others))
        return sums

    def _in_pieces(
        self, count: Callable[[Ints, Weights], Floats], sets: Ints, weights: Weights, steps: Floats | float
    ) -> Floats:
        cuts, is_long = shares_of(len(sets), steps, weights, self.run)
        pieces = [piece for piece in np.split(sets, cuts) if len(piece)]
        parts = list(self.run.map(lambda piece: count(piece, weights), pieces, interruptible=is_long))
        self.run.check()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def cell_counts(self, facets: Ints, channels: Channels) -> Ints:
        """The rows in each cell of a cube, whose last facet changes quickest."""
        codes, weights = self._codes.matrix, self.weights(channels)
        cells = codes[facets[0]].astype(np.uint32)
        for facet in facets[1:]:
            cells *= np.uint32(self.levels[facet] + 1)
            cells += codes[facet]
        return np.bincount(cells if len(weights.rows) == len(cells) else cells.take(weights.rows))

    def item_counts(self, weights: Weights) -> Ints:
        """For each item of baskets, how many of the selected baskets hold it."""
        assert isinstance(self.table, Baskets)
        table, numbers = self.table, self.layout.basket_items

        def count() -> Ints:
            if len(weights.rows) == len(table):
                return np.append(table.item_counts, 0)[numbers]
            entries = table.entries[np.repeat(weights.mask, np.diff(table.offsets))]
            return counts_of(entries, len(table.items) + 1)[numbers]

        return self._item_counts.get(weights, count)

    def _by_slices(self, sets: Ints, weights: Weights) -> Floats:
        codes, sums = self._codes.matrix, weights.zeros(len(sets))
        added = weights.flat, weights.step, weights.strata
        block = max(1, _BLOCK_ROWS // weights.vectors)  # whatever the sets, which depend on the threads
        for start in range(0, len(weights.rows), block):
            rows = weights.rows[start : start + block]
            slice_sums(codes, self.levels, self.layout.ranges, sets, rows, *added, sums, self.run.stop)
        return sums[:, :, : weights.shape[1]]

    @property
    def holds_all_bits(self) -> bool:
        return self._bits.all_fit

    def intersections(self, sets: Ints, channels: Channels) -> tuple[Array, Ints, Array]:
        """The items' bits, the sets in terms of those, and the mask's bits."""
        return *self._bits.of(sets), self.weights(channels).bits

    def on_bits(self, sets: Ints, job: Callable[[Array, Ints], Floats]) -> Floats:
        """`job` of the items' bits and of the sets in terms of those, for as many sets at a time as there is room."""
        if not self._bits.have_room_for(sets):
            return np.concatenate([self.on_bits(half, job) for half in np.array_split(sets, 2)])
        return job(*self._bits.of(sets))

    def _by_bits(self, sets: Ints, weights: Weights) -> Floats:
        def summed(bits: Array, slots: Ints) -> Floats:
            sums = np.zeros((len(slots), *weights.shape))
            bit_sums(bits, weights.bits, slots, weights.flat, weights.step, weights.strata, sums, self.run.stop)
            return sums

        return self.on_bits(sets, summed)


class _Taken(Tally):
    """It makes only masks, and takes them from the whole, among all of whose rows a `rank(x)` is meant."""

    def __init__(self, whole: Tally, rows: Ints, codes: FacetCodes) -> None:
        super().__init__(codes.table, whole.layout, whole.run, codes)
        self._whole, self._rows = whole, rows

    def weights(self, channels: Channels) -> Weights:
        whole = self._whole.weights(channels)
        assert whole.only_counts

        def taken() -> Weights:
            mask = np.ones(len(self._rows), bool) if whole.mask.all() else whole.mask.take(self._rows)
            return Weights(mask, whole.strata, whole.shape)

        return self._weights.get(channels, taken)
