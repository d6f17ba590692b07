"""Summaries for the candidates of a search.

A summary is looked up if the generator has made it, else counted in a batch by a kernel, or else, if it does not
add up over rows, gathered from each candidate's rows.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints, Mask, inverse
from pltr.engine.chunks import Chunk, Filling, distinct, sizes_of
from pltr.engine.counter import Counter, whole_rows
from pltr.engine.once import Once
from pltr.engine.pairs.pair_counter import ItemTerms
from pltr.engine.rows.summarising import POWER_ORDERS, stacked
from pltr.engine.sums.lattice import Lattice
from pltr.engine.sums.names import Sums, events_key, remember
from pltr.engine.sums.ordered_rows import OrderedRows
from pltr.engine.sums.planner import SumPlanner, ranked_among
from pltr.engine.sums.weights import Channels
from pltr.plan.terms import GAP, Rows, Summary, Term, and_parts, filled, known
from pltr.stats.summaries import CoMoments, Histogram, Moments
from pltr.tables.relation import Relation

MAX_CELLS = 1 << 20  # of the sums for one chunk
_CHUNKS_KEPT_WITH_EVENTS = 32
_GATHERED_AT_ONCE = 64
_WORTH_RANKING = 1 << 13  # rows
_CANDIDATES_A_RANKING = 100  # scanning the rows of so many takes about as long
_MOST_RANKINGS = 16
_FEW_STRATA = 8
_KEY_BITS = 56  # of a sort key; the size of the set takes the others


class ItemCounter(Counter):
    def __init__(self, planner: SumPlanner) -> None:
        super().__init__(planner.summariser)
        self.planner = planner
        self.catalogue = catalogue = planner.catalogue
        self.pair_counter.items = ItemTerms(lambda number: catalogue.item(number).attribute or GAP, planner.event)
        self.lattices: list[Lattice] = []
        self._orders: Once[tuple[Relation, Term], OrderedRows] = Once()
        self._totals: dict[tuple[Relation, Channels], Floats] = {}
        self._events_lock = threading.RLock()

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        self.summariser.count([term for term in terms if not term.holes])
        return [self._counted(term, chunk) if term.holes else self.summariser.count([term])[0] for term in terms]

    def release(self) -> None:
        """Frees what was made of the rows. It is made again if it is needed."""
        self.planner.release()
        self._orders.clear()

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments] | None:
        if margin == 0 and (summaries := self.planner.pooled_ranks(a, b)):
            first, second = self.count(summaries, chunk)
            return first, second
        if not self._is_scanned(a, b):
            return None
        by_gaps = self._ranks_by_gaps(a, b, chunk) if margin == 0 and len(a.table) >= _WORTH_RANKING else None
        return by_gaps or self.ordered(a).rank_moments(a, b, margin, chunk)

    def rank_score_range(self, a: Rows, b: Rows, chunk: Chunk) -> tuple[Floats, Floats] | None:
        if self.planner.pooled_ranks(a, b) or not self._is_scanned(a, b):
            return None
        return self.ordered(a).rank_score_range(a, b, chunk)

    def _is_scanned(self, *sides: Rows) -> bool:
        return self.planner.is_scanned(*sides)

    def _ranks_by_gaps(self, a: Rows, b: Rows, chunk: Chunk) -> tuple[Moments, Moments] | None:
        """Candidates whose columns have the same gaps split the same rows, which are ranked once for them all."""
        key = a.holes | b.holes, (a, b, "by gaps")
        if key not in chunk.memo:
            if (pooled := self.planner.pooled_rows(a, b)) is None:
                return None
            are_known = Sums(a.table, frozenset(), pooled.known, Channels(pooled.fixed))
            firsts, patterns = distinct(self.planner.sets(are_known, chunk))
            if len(firsts) > min(chunk.size / _CANDIDATES_A_RANKING, _MOST_RANKINGS):
                return None
            moments = np.empty((chunk.size, 2, len(Moments._fields)))
            for pattern, first in enumerate(firsts):
                events = (self.planner.event(chunk.fillings[hole].items[first], a.table) for hole in pooled.known)
                among = pooled.fixed | self.planner.mask(a.table, frozenset(and_parts(known(*events))))
                rows = np.flatnonzero(patterns == pattern)
                for side, summary in enumerate(self.count(ranked_among(among, a, b), chunk.take(rows))):
                    moments[rows, side] = np.column_stack(summary)
            chunk.memo[key] = moments
        left, right = chunk.memo[key].transpose(1, 2, 0)
        return Moments(*left), Moments(*right)

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments] | None:
        return self.ordered(rows).distances(rows, chunk) if self._is_scanned(rows) else None

    def ordered(self, rows: Rows) -> OrderedRows:
        table, value = rows.table, rows.values[0]
        return self._orders.get((table, value), lambda: OrderedRows(self.planner, table, value))

    def _counted(self, term: Summary, chunk: Chunk) -> Any:
        rows, parts = term.rows, self._parts(term, chunk)
        if parts is None:
            return self._gathered(term, chunk)
        sums = signed_sum(parts)
        if term.kind == "count":
            return _by_lane(sums)[0] if rows.strata else sums[:, 0, 0]
        if term.kind == "histogram":
            values = self.planner.values(rows)
            return Histogram(values, sums[:, : len(values), 0])
        summary: Moments | CoMoments
        if term.kind in POWER_ORDERS:
            summary = CoMoments(sums[:, 0])
        else:
            [frame] = self.summariser.frames(whole_rows(rows))
            n, first, second = _by_lane(sums) if rows.strata else np.ascontiguousarray(sums[:, 0].T)
            summary = Moments.from_sums(n, first, second, frame.origin, frame.unit or 1)
        return self._mended(term, chunk, summary, sums, parts)

    def _parts(self, term: Summary, chunk: Chunk) -> list[tuple[Floats, int]] | None:
        """Sums with their factors; None if the summary must be gathered."""
        if (channels := self.planner.channels(term)) is None:
            return None
        parts = [(self.sums(name, chunk), n) for name, n in self.planner.parts(term.rows, channels)]
        parts = parts or [(np.zeros((1, *channels.shape)), 1)]
        if term.kind == "shape" and (lower := self._parts(replace(term, kind="co_moments"), chunk)):
            return [(np.dstack([low, high[..., 1:]]), n) for (low, _), (high, n) in zip(lower, parts, strict=True)]
        return parts

    def _mended(self, term: Summary, chunk: Chunk, summary: Any, sums: Floats, parts: list[tuple[Floats, int]]) -> Any:
        """Recounts from the rows where a variance was lost in rounding."""
        magnitudes = signed_sum([(part, abs(n)) for part, n in parts])

        def is_lost(lane: int, squares: int) -> Mask:
            return Moments.is_lost(sums[..., 0], sums[..., lane], sums[..., squares], magnitudes[..., squares])

        # The lanes of co-moments are 1, x, y, x², xy, y².
        lost = np.flatnonzero(is_lost(1, 3) | is_lost(2, 5) if term.kind in POWER_ORDERS else is_lost(1, 2))
        if not lost.size:
            return summary
        mended = type(summary)(*(values.copy() for values in summary))
        for values, exact in zip(mended, self._gathered(term, chunk.take(lost)), strict=True):
            values[lost] = exact
        return mended

    def sums(self, name: Sums, chunk: Chunk) -> Floats:
        holes = name.true | name.known
        if not holes:
            return self.total(name.table, name.channels)
        if name.key not in chunk.memo:
            sums = self._of_events(name, chunk) if len(holes) == 1 else None
            remember(chunk, name, self._of_sets(self.planner.sets(name, chunk), name) if sums is None else sums)
        return chunk.memo[name.key]

    def total(self, table: Relation, channels: Channels) -> Floats:
        if (table, channels) not in self._totals:
            self._totals[table, channels] = self.planner.tally(table).sums(np.full((1, 1), -1, np.int32), channels)
        return self._totals[table, channels]

    def _of_events(self, name: Sums, chunk: Chunk) -> Floats | None:
        """Sums of one hole, if they are kept with its list of events."""
        [hole] = name.true | name.known
        events, ids = chunk.fillings[hole]
        key = events_key(name.table, name.channels, true=bool(name.true), known=bool(name.known))
        needed = events.size_up_to(int(ids.max(initial=0)))
        if len(events.sums.get(key, ())) < needed:
            if not events.reused or needed * np.prod(name.channels.shape) > _CHUNKS_KEPT_WITH_EVENTS * MAX_CELLS:
                return None
            with self._events_lock:
                if len(events.sums.get(key, ())) < needed:
                    every = Chunk({hole: Filling(events, np.arange(needed))}, needed)
                    events.sums[key] = self._of_sets(self.planner.sets(name, every), name)
        return events.sums[key].take(ids, axis=0)

    def _of_sets(self, sets: Ints, name: Sums) -> Floats:
        key = events_key(name.table, name.channels)
        complete = (lattice for lattice in self.lattices if len(lattice.sums.get(key, ())) == len(lattice.items))
        lattice = next(complete, None)
        if lattice is None:
            return self._batch(sets, name)
        nodes = lattice.find(sets)
        sums = lattice.sums[key].take(nodes, axis=0)
        if (missed := np.flatnonzero(nodes < 0)).size:
            sums[missed] = self._batch(sets[missed], name)
        return sums

    def _batch(self, sets: Ints, name: Sums) -> Floats:
        unique, positions = in_prefix_order(sets)
        return self.planner.tally(name.table).sums(unique, name.channels).take(positions, axis=0)

    def _gathered(self, term: Summary, chunk: Chunk) -> Any:
        holes = sorted(term.holes)
        matrices = [chunk.fillings[hole].items for hole in holes]
        firsts, positions = distinct(np.hstack(matrices))
        table = term.rows.table
        terms = (
            filled(
                term, {hole: self.planner.event(items[i], table) for hole, items in zip(holes, matrices, strict=True)}
            )
            for i in firsts
        )
        summaries = []
        while some := list(islice(terms, _GATHERED_AT_ONCE)):
            self.run.check()
            summaries += self.summariser.count_afresh(some)
        return stacked(term.kind, summaries, positions)


def in_prefix_order(sets: Ints) -> tuple[Ints, Ints]:
    """The distinct sets, by size and then by their items, and where each of the given ones is among them."""
    firsts, numbers = distinct(sets)
    unique = sets[firsts]
    bits = int(unique.max(initial=0) + 1).bit_length()
    keys = [sizes_of(unique)]
    for i, items in enumerate(unique.T):  # as many items to a sort key as it can hold
        if i and i % (_KEY_BITS // bits) == 0:
            keys.append(items + np.int64(1))
        else:
            keys[-1] = keys[-1] << bits | items + 1
    order = np.lexsort(keys[::-1]) if len(keys) > 1 else np.argsort(keys[0])
    return unique[order], inverse(order)[numbers]


def _by_lane(sums: Floats) -> Floats:
    """Laid out so that adding up the strata is quick. numpy adds a few in the same order whatever the layout."""
    if sums.shape[1] < _FEW_STRATA:
        return np.ascontiguousarray(sums.T).swapaxes(1, 2)
    return np.ascontiguousarray(np.moveaxis(sums, -1, 0))


def signed_sum(parts: list[tuple[Floats, int]]) -> Floats:
    (total, factor), *others = parts
    total = total if factor == 1 else total * factor
    for sums, factor in others:
        if factor == 1:
            total = total + sums
        elif factor == -1:
            total = total - sums
        else:
            total = total + factor * sums
    return total
