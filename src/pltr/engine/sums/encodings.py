"""The two forms in which kernels read a table's items: a code for each facet, or a bit for each item."""

import threading
from collections.abc import Iterator
from functools import partial

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.items.catalogue import Layout
from pltr.engine.once import Once
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import fill_rows
from pltr.engine.rows.ranks import Ranker
from pltr.engine.sums.weights import Weights, words_for
from pltr.kernels.baskets import set_bits
from pltr.kernels.cubes import fill_cubes
from pltr.kernels.shuffling import pack_codes, take_codes
from pltr.kernels.sums import mark_ranges
from pltr.run import Run
from pltr.tables.baskets import Baskets
from pltr.tables.relation import Relation

MAX_BIT_BYTES = 1 << 29
_ROWS_SAMPLED = 2000


class FacetCodes:
    def __init__(self, table: Relation, layout: Layout, run: Run) -> None:
        self.table, self.layout, self.run = table, layout, run
        self.levels = np.array([facet.levels for facet in layout.facets], np.int64)
        self._matrix: Once[None, Array] = Once()
        self._packed: Once[int, Array] = Once()
        self._shares: Once[None, tuple[Ints, Floats]] = Once()

    @property
    def matrix(self) -> Array:
        """For each facet, each row's level from 1, with 0 for a gap."""
        return self._matrix.get(None, self._encoded)

    def _encoded(self) -> Array:
        terms = self.layout.terms
        dtype = np.min_scalar_type(self.levels.max(initial=0))
        codes = np.empty((len(terms), len(self.table)), dtype)

        def fill(evaluator: RowEvaluator, rows: slice) -> None:
            for term, column in zip(terms, codes[:, rows], strict=True):
                levels = evaluator.value(term)
                column[:] = np.fmax(levels, -1).astype(np.int32) if levels.dtype.kind == "f" else levels
                column += 1  # -1 has wrapped round

        fill_rows(Ranker(self.table), terms, fill, self.run)
        return codes

    def take(self, table: Relation, rows: Ints) -> FacetCodes:
        """For the table that these rows make."""
        taken = FacetCodes(table, self.layout, self.run)
        codes = np.empty((len(self.levels), len(rows)), self.matrix.dtype)

        def take(word: tuple[slice, Ints]) -> None:
            facets, shifts = word
            packed = self._packed.get(facets.start, partial(self._pack, facets, shifts))
            take_codes(packed, shifts, rows, codes[facets])

        list(self.run.map(take, self._words()))
        taken._matrix.get(None, lambda: codes)
        return taken

    def _words(self) -> Iterator[tuple[slice, Ints]]:
        """As many facets as fit in 64 bits, and where their codes begin and end in those."""
        starts, first = np.cumsum([0, *(max(levels, 1).bit_length() for levels in self.levels.tolist())]), 0
        while first < len(self.levels):
            end = int(starts.searchsorted(starts[first] + 64, "right")) - 1
            yield slice(first, end), starts[first : end + 1] - starts[first]
            first = end

    def _pack(self, facets: slice, shifts: Ints) -> Array:
        packed = np.empty(len(self.table), np.uint64)
        pack_codes(self.matrix[facets], shifts, packed)
        return packed

    def cubes(self, cubes: Ints, starts: Ints, weights: Weights, rows: Array) -> Floats:
        cells = weights.zeros(starts[-1])
        added = weights.flat, weights.step, weights.strata
        fill_cubes(self.matrix, self.levels, cubes, starts, rows, *added, cells, self.run.stop)
        self.run.check()  # a stop leaves them half filled
        return cells

    def facets_and_shares(self) -> tuple[Ints, Floats]:
        """For each item, and last for the padding: its facet, and about what share of the rows it has."""
        return self._shares.get(None, self._sampled)

    def _sampled(self) -> tuple[Ints, Floats]:
        some = self.matrix[:, :: 1 + len(self.table) // _ROWS_SAMPLED]
        facet, first, last = self.layout.ranges.T
        starts = np.append(0, (self.levels + 1).cumsum())
        below = np.bincount((some + starts[:-1, None]).ravel(), minlength=starts[-1] + 1).cumsum()
        hits = below.take(starts[facet] + last, mode="clip") - below.take(starts[facet] + first - 1, mode="clip")
        return np.append(facet, -1).astype(np.int32), np.append((hits + 0.5) / (some.shape[1] + 0.5), 1)


class ItemBits:
    """A row of bits for each item, made when it is first needed, and kept if those of all items fit in memory."""

    def __init__(self, codes: FacetCodes) -> None:
        self.codes, self.table, self.layout = codes, codes.table, codes.layout
        self._words = words_for(len(self.table))
        self.all_fit = len(self.layout.ranges) * self._words * 8 <= MAX_BIT_BYTES
        self._kept: Array | None = None
        self._latest: tuple[Ints, Array] = np.zeros(0, np.int32), np.zeros((1, self._words), np.uint64)
        self._is_marked = np.zeros(len(self.layout.ranges), bool)
        self._lock = threading.Lock()

    def have_room_for(self, sets: Ints) -> bool:
        return self.all_fit or len(sets) <= 1 or len(np.unique(sets)) * self._words * 8 <= MAX_BIT_BYTES // 2

    def of(self, sets: Ints) -> tuple[Array, Ints]:
        """Rows of bits, and the sets in terms of those."""
        if self.all_fit:
            return self._kept_with(sets), sets
        wanted = np.unique(sets[sets >= 0])
        items, bits = self._latest
        if not np.isin(wanted, items).all():  # else, as for the subsets of the last sets, a pass is spared
            items, bits = wanted, np.zeros((len(wanted), self._words), np.uint64)
            self._mark(bits, np.arange(len(items)), items)
            self._latest = items, bits
        return bits, np.where(sets < 0, -1, np.searchsorted(items, sets)).astype(np.int32)

    def _kept_with(self, sets: Ints) -> Array:
        with self._lock:
            if self._kept is None:
                self._kept = np.zeros((len(self._is_marked), self._words), np.uint64)
            if not self._is_marked.all():
                wanted = np.zeros(len(self._is_marked) + 1, bool)
                wanted[sets] = True
                in_baskets = wanted[: len(self.layout.basket_items)]
                if in_baskets.any():  # one pass over the baskets marks them all
                    in_baskets[:] = True
                new = np.flatnonzero(wanted[:-1] & ~self._is_marked)
                self._mark(self._kept, new, new)
                self._is_marked[new] = True
            return self._kept

    def _mark(self, bits: Array, rows: Ints, items: Ints) -> None:
        in_baskets = items < len(self.layout.basket_items)
        if isinstance(self.table, Baskets) and in_baskets.any():
            row_of = np.full(len(self.table.items) + 1, -1, np.int32)
            row_of[self.layout.basket_items[items[in_baskets]]] = rows[in_baskets]
            set_bits(self.table.offsets, self.table.entries, row_of, bits)
        if not in_baskets.all():
            mark_ranges(self.codes.matrix, self.layout.ranges[items[~in_baskets]], rows[~in_baskets], bits)
