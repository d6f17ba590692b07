"""Sums over the rows of item sets, by whichever kernel suits the batch."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

import numpy as np

from pltr.arrays import Array, Floats, Ints, Mask
from pltr.engine.chunks import distinct
from pltr.engine.items.catalogue import Layout
from pltr.engine.sums.cubes import MAX_KEPT, cells_of, starts_of
from pltr.engine.sums.encodings import FacetCodes, ItemBits
from pltr.engine.sums.hosts import Hosts
from pltr.engine.sums.once import Once
from pltr.engine.sums.weights import Channels, Weights, padded
from pltr.kernels.cubes import read_cubes
from pltr.kernels.sums import bit_sums, slice_sums
from pltr.kernels.support import LANES
from pltr.run import Run
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

_MAX_SLICED_STRATA = 64
_BLOCK_ROWS = 1 << 16  # their codes and weights stay in a core's cache
_ROWS_A_SLICED_SET = 8  # in a block, so that going through the sets again costs little
_ROWS_A_HOSTED_CUBE = 100  # with fewer, choosing the hosts takes too long
_MAX_CUBE = 1 << 21  # numbers
_CUBES_IN_CACHE = 1 << 16  # numbers

# Costs, in steps that add one row to one cell.
_WORD = 0.2
_SLICE_STEPS = 3
_CELL_STEPS = 2
_LEAST_SHARE = 0.15  # of a cube in its host's pass
_WORTH_A_THREAD = 700_000
_LONG = 30_000_000


class Tally:
    """The items of a search in one table that is in memory."""

    batch = 1 << 17  # sets worth counting in one call
    is_remote = False

    def __init__(self, table: Relation, layout: Layout, run: Run) -> None:
        self.table, self.layout, self.run = table, layout, run
        self._codes = FacetCodes(table, layout, run)
        self._bits = ItemBits(self._codes)
        self._levels = self._codes.levels
        self._weights: Once[Channels, Weights] = Once()
        self._item_counts: Once[Weights, Ints] = Once()

    def weights(self, channels: Channels) -> Weights:
        return self._weights.get(channels, lambda: Weights.of(channels, self.table, self.run))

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
        facets, shares = self._codes.facets_and_shares()
        firsts, cube_of = distinct(facets.take(sets))
        cubes = facets.take(sets[firsts])
        cells, hosts = cells_of(cubes, self._levels), Hosts(self._codes, weights)
        rows = max(len(weights.rows), 1)
        steps: Floats = _SLICE_STEPS * reduce(np.multiply, (shares.take(items) for items in sets.T))
        by_bits = weights.shape[0] > _MAX_SLICED_STRATA
        bit_steps = _WORD / 64 * len(self.table) / rows
        if weights.only_counts and self._bits.all_fit and len(sets) * bit_steps < steps.sum():
            by_bits = True
            steps = np.full(len(sets), bit_steps)
        is_hosted = (cells <= hosts.room) & (len(cubes) * _ROWS_A_HOSTED_CUBE <= rows)
        shared_steps = np.where(hosts.is_whole, 0, np.clip(np.sqrt(cells / max(hosts.room, 1)), _LEAST_SHARE, 1))
        cube_steps = np.where(is_hosted, shared_steps, 1) + _CELL_STEPS * cells * weights.shape[0] / rows
        kept = weights.cubes.find(cubes)
        is_kept = np.array([cube is not None for cube in kept])
        is_new = (cube_steps < np.bincount(cube_of, steps)) & (cells * weights.cell_size <= _MAX_CUBE) & ~is_kept
        count = self._by_bits if by_bits else self._by_slices
        if not (is_new.any() or is_kept.any()):
            return self._in_pieces(count, sets, weights, steps)
        sums = weights.zeros(len(sets))

        def read(are_these: Mask, filled: Floats) -> None:
            places, starts = _numbered(are_these, cube_of), starts_of(cells[are_these])[:-1]
            read_cubes(self._levels, self.layout.ranges, sets, places, 0, starts, filled, sums)

        if is_kept.any():
            read(is_kept, np.concatenate([cube for cube in kept if cube is not None]))
        is_hosted &= is_new
        is_hosted &= (cells * is_hosted).cumsum() * weights.cell_size <= MAX_KEPT
        if is_hosted.any():
            filled = hosts.filled(cubes[is_hosted])
            self._offer(cubes[is_hosted], starts_of(cells[is_hosted]), filled, weights, has_total=True)
            read(is_hosted, filled)
        if (alone := is_new & ~is_hosted).any():
            self._by_cubes(sets, _numbered(alone, cube_of), cubes[alone], cells[alone], weights, sums)
        sums = sums[:, :, : weights.shape[1]]
        if (others := np.flatnonzero(~(is_new | is_kept).take(cube_of))).size:
            sums[others] = self._in_pieces(count, sets.take(others, axis=0), weights, steps.take(others))
        return sums

    def _shared(self, size: int, steps: Floats | float, weights: Weights) -> tuple[Ints, bool]:
        """Where to cut some work so that the threads have equal parts, and whether Ctrl-C might come in between."""
        work = (
            (steps * size if isinstance(steps, float) else steps.sum())
            * len(weights.rows)
            * padded(weights.shape[1])
            / LANES
        )
        is_long = work > _LONG
        if work <= _WORTH_A_THREAD or not self.run.leads:
            return np.zeros(0, np.intp), is_long
        parts = self.run.threads * (2 if is_long else 1)
        if isinstance(steps, float):
            return size * np.arange(1, parts) // parts, is_long
        ends = steps.cumsum()
        return np.searchsorted(ends, ends[-1] * np.arange(1, parts) / parts, "right"), is_long

    def _in_pieces(
        self, count: Callable[[Ints, Weights], Floats], sets: Ints, weights: Weights, steps: Floats | float
    ) -> Floats:
        cuts, is_long = self._shared(len(sets), steps, weights)
        pieces = [piece for piece in np.split(sets, cuts) if len(piece)]
        parts = list(self.run.map(lambda piece: count(piece, weights), pieces, interruptible=is_long))
        self.run.check()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _by_cubes(self, sets: Ints, cube_of: Ints, cubes: Ints, cells: Floats, weights: Weights, sums: Floats) -> None:
        starts = starts_of(cells)
        cuts, is_long = self._shared(len(cubes), 1.0, weights)
        in_cache = np.flatnonzero(np.diff(starts[:-1] * sums[0].size // _CUBES_IN_CACHE)) + 1

        def count(span: tuple[int, int]) -> None:
            own = starts[span[0] : span[1] + 1] - starts[span[0]]
            filled = self._codes.cubes(cubes[slice(*span)], own, weights, weights.rows)
            self.run.check()  # a stop leaves them half filled
            self._offer(cubes[slice(*span)], own, filled, weights, has_total=span[0] == 0)
            read_cubes(self._levels, self.layout.ranges, sets, cube_of, span[0], own[:-1], filled, sums)

        spans = pairwise(sorted({0, *cuts.tolist(), *in_cache.tolist(), len(cubes)}))
        list(self.run.map(count, spans, interruptible=is_long))

    def _offer(self, cubes: Ints, starts: Ints, filled: Floats, weights: Weights, *, has_total: bool) -> None:
        weights.cubes.offer(cubes, starts, filled, len(weights.rows))
        if has_total and weights.total is None:  # each cube holds every row once
            weights.total = filled[: starts[1], :, : weights.shape[1]].sum(axis=0)

    def item_counts(self, weights: Weights) -> Ints:
        """For each item of baskets, how many of the selected baskets hold it."""
        assert isinstance(self.table, Baskets)
        table, numbers = self.table, self.layout.basket_items

        def count() -> Ints:
            if len(weights.rows) == len(table):
                return np.append(table.item_counts, 0)[numbers]
            entries = table.entries[np.repeat(weights.mask, np.diff(table.offsets))]
            return np.bincount(entries, minlength=len(table.items) + 1)[numbers]

        return self._item_counts.get(weights, count)

    def _by_slices(self, sets: Ints, weights: Weights) -> Floats:
        codes, sums = self._codes.matrix, weights.zeros(len(sets))
        added = weights.flat, weights.step, weights.strata
        block = max(_BLOCK_ROWS // padded(weights.shape[1]) * LANES or 1, _ROWS_A_SLICED_SET * len(sets))
        for start in range(0, len(weights.rows), block):
            rows = weights.rows[start : start + block]
            slice_sums(codes, self._levels, self.layout.ranges, sets, rows, *added, sums, self.run.stop)
        return sums[:, :, : weights.shape[1]]

    def row_bits(self, sets: Ints, channels: Channels) -> Array:
        """For each set, a bit for each of its rows."""
        bits, slots = self._bits.of(sets)
        rows = np.tile(self.weights(channels).bits, (len(sets), 1))
        for column in slots.T:
            np.bitwise_and(rows, bits[column], out=rows, where=(column >= 0)[:, None] if column.min() < 0 else True)
        return rows

    def _by_bits(self, sets: Ints, weights: Weights) -> Floats:
        if not self._bits.have_room_for(sets):
            return np.concatenate([self._by_bits(half, weights) for half in np.array_split(sets, 2)])
        bits, slots = self._bits.of(sets)
        sums = np.zeros((len(sets), *weights.shape))
        bit_sums(bits, weights.bits, slots, weights.flat, weights.step, weights.strata, sums, self.run.stop)
        return sums


def _numbered(is_chosen: Mask, cube_of: Ints) -> Ints:
    """For each set, its cube's place among those chosen, or -1."""
    return np.where(is_chosen, is_chosen.cumsum() - 1, -1).take(cube_of)
