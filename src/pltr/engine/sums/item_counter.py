"""Summaries for the candidates of a search.

A summary is looked up if the generator has made it, else counted in a batch by a kernel, or else, if it does not
add up over rows, gathered from each candidate's rows.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.chunks import Chunk, distinct, sizes_of, united
from pltr.engine.counter import Counter, whole_rows
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.pairs.pair_counter import Items
from pltr.engine.rows.summarising import POWER_ORDERS, Summariser, stacked
from pltr.engine.sums.lattice import Lattice
from pltr.engine.sums.monomials import Monomial, Polynomial, added, expanded
from pltr.engine.sums.ordered_rows import OrderedRows
from pltr.engine.sums.partitioned import MAX_REMOTE_VALUES, tally_of
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels
from pltr.plan.terms import (
    ALWAYS,
    GAP,
    And,
    Bucket,
    Known,
    RowRank,
    Rows,
    Strata,
    Summary,
    Term,
    conjoin,
    count,
    fields_of,
    filled,
)
from pltr.stats.summaries import CoMoments, Histogram, Moments
from pltr.tables.relation import Relation

MAX_CELLS = 1 << 20  # of the sums for one chunk
_GATHERED_AT_ONCE = 64
_FEW_VALUES = 64


class Sums(NamedTuple):
    """Names the sums over the rows where some holes are true and some are known."""

    table: Relation
    true: frozenset[str]
    known: frozenset[str]
    channels: Channels

    @property
    def key(self) -> tuple[frozenset[str], "Sums"]:
        return self.true | self.known, self


class ItemCounter(Counter):
    def __init__(self, catalogue: Catalogue, summariser: Summariser) -> None:
        super().__init__(summariser)
        self.catalogue = catalogue
        self.pair_counter.items = Items(lambda number: catalogue.item(number).attribute or GAP, self.event)
        self.lattices: list[Lattice] = []
        self.may_scan = False  # no figure of the search needs histograms anyway
        self._orders: dict[tuple[Relation, Term], OrderedRows] = {}
        self._tallies: dict[Relation, tuple[Tally, Ints]] = {}
        self._polynomials: dict[tuple[Relation, Term], Polynomial | None] = {}
        self._channels: dict[Summary, Channels] = {}
        self._totals: dict[tuple[Relation, Channels], Floats] = {}
        self._conditions: dict[tuple[int, Relation], Term] = {}
        self._lock, self._events_lock = threading.RLock(), threading.RLock()

    def count(self, terms: Sequence[Summary], chunk: Chunk) -> list[Any]:
        self.summariser.count([term for term in terms if not term.holes])
        return [self._counted(term, chunk) if term.holes else self.summariser.count([term])[0] for term in terms]

    def release(self) -> None:
        """Frees what was made of the rows. It is made again if it is needed."""
        self._tallies.clear()
        self._orders.clear()

    # Planning

    def tally(self, table: Relation) -> Tally:
        return self._tally(table)[0]

    def _tally(self, table: Relation) -> tuple[Tally, Ints]:
        """And for each item the item "it is known", or -1 if it is everywhere."""
        with self._lock:
            if table not in self._tallies:
                tally = tally_of(table, self.catalogue.layout(table), self.run)
                facets = np.append(tally.layout.ranges[: self.catalogue.size, 0], -1)
                has_gaps = np.append(tally.gaps(), False)[facets]
                self._tallies[table] = tally, np.where(has_gaps, self.catalogue.size + facets, -1).astype(np.int32)
            return self._tallies[table]

    def mask(self, table: Relation, parts: frozenset[Term]) -> frozenset[Term]:
        """Without the parts that ask for a value where there is no gap anyway, so that equal masks look equal."""
        asked = [part for part in parts if isinstance(part, Known)]
        counts = self.summariser.count([count(table, part) for part in (ALWAYS, *asked)])
        return parts - {part for part, n in zip(asked, counts[1:], strict=True) if n[0] == counts[0][0]}

    def polynomial(self, table: Relation, condition: Term) -> Polynomial | None:
        """The condition's monomials, without what makes no difference in this table."""
        key = table, condition
        if key not in self._polynomials:
            polynomial = expanded(condition)
            self._polynomials[key] = polynomial and added(
                *(({self._plain(table, m): n}, 1) for m, n in polynomial.items())
            )
        return self._polynomials[key]

    def _plain(self, table: Relation, monomial: Monomial) -> Monomial:
        tally, known_items = self._tally(table)
        is_strict = all(facet.known_levels == facet.levels for facet in tally.layout.facets)
        known = monomial.known - monomial.true if is_strict else monomial.known
        allowed = self.catalogue.allowed
        known = frozenset(hole for hole in known if (known_items[:-1][allowed[hole.partition(" ")[0]]] >= 0).any())
        return Monomial(monomial.true, known, self.mask(table, monomial.fixed))

    def channels(self, term: Summary) -> Channels | None:
        """What to sum for a summary, whatever the mask; None if it must be gathered."""
        rows = term.rows
        if term.kind in ("rows", "extremes") or any(value.holes for value in rows.values):
            return None
        if self.polynomial(rows.table, rows.condition) is None:
            return None
        if term not in self._channels:
            whole = whole_rows(rows)
            if term.kind == "histogram":
                values = self._values(whole).tolist()
                if (tally := self.tally(rows.table)).is_remote and len(values) > MAX_REMOTE_VALUES:
                    rows.table.gather(fields_of([rows, *(facet.term for facet in tally.layout.facets)]))
                channels = Channels(
                    frozenset(), (), Strata(Bucket(rows.values[0], tuple(values[:-1])), max(len(values), 1))
                )
            else:
                lanes = () if term.kind == "count" else self.summariser.powers(term.kind, whole)
                channels = Channels(frozenset(), lanes, rows.strata)
            self._channels[term] = channels
        return self._channels[term]

    def _values(self, whole: Rows) -> Array:
        values: Array = self.summariser.count([Summary("histogram", whole)])[0].values
        return values

    def parts(self, rows: Rows, channels: Channels) -> list[tuple[Sums, int]]:
        """The sums that, with these factors, add up to those of the rows."""
        monomials = (self.polynomial(rows.table, rows.condition) or {}).items()
        return [(Sums(rows.table, m.true, m.known, channels._replace(mask=m.fixed)), n) for m, n in monomials]

    def pooled_ranks(self, a: Rows, b: Rows) -> tuple[Summary, Summary] | None:
        """If two sides always split one fixed set of rows, their ranks are a column like any other."""
        if not self._add_up(a, b) or (self.tally(a.table).is_remote and self._distinct(a) <= MAX_REMOTE_VALUES):
            return None
        pooled = added(*((self.polynomial(a.table, side.condition) or {}, 1) for side in (a, b)))
        rows, factor = next(iter(pooled.items()), (Monomial(), 0))
        if len(pooled) != 1 or factor != 1 or rows.true or rows.known:
            return None
        ranks = (RowRank(a.values[0], And(tuple(rows.fixed))),)
        return Summary("moments", replace(a, values=ranks)), Summary("moments", replace(b, values=ranks))

    def is_scanned(self, *sides: Rows) -> bool:
        """Whether their ranks or medians are read off the rows in order, and not off histograms."""
        if not (self.may_scan and self._add_up(*sides)) or self.tally(sides[0].table).is_remote:
            return False
        return self._distinct(sides[0]) > max(_FEW_VALUES, len(sides[0].table) // 128)

    def _add_up(self, *sides: Rows) -> bool:
        """Whether they are countable rows of one table, some with a hole, and read one value that has none."""
        table, values = sides[0].table, sides[0].values
        return (
            any(side.holes for side in sides)
            and not values[0].holes
            and all(side.table is table and side.values == values for side in sides)
            and all(self.polynomial(table, side.condition) is not None for side in sides)
        )

    def _distinct(self, rows: Rows) -> int:
        return len(self._values(whole_rows(rows)))

    # Counting

    def rank_moments(self, a: Rows, b: Rows, margin: float, chunk: Chunk) -> tuple[Moments, Moments] | None:
        if margin == 0 and (summaries := self.pooled_ranks(a, b)):
            first, second = self.count(summaries, chunk)
            return first, second
        return self._ordered(a).rank_moments(a, b, margin, chunk) if self.is_scanned(a, b) else None

    def distances(self, rows: Rows, chunk: Chunk) -> tuple[Floats, Moments] | None:
        return self._ordered(rows).distances(rows, chunk) if self.is_scanned(rows) else None

    def _ordered(self, rows: Rows) -> OrderedRows:
        with self._lock:
            if (key := (rows.table, rows.values[0])) not in self._orders:
                self._orders[key] = OrderedRows(self, *key)
            return self._orders[key]

    def _counted(self, term: Summary, chunk: Chunk) -> Any:
        rows, channels = term.rows, self.channels(term)
        if channels is None:
            return self._gathered(term, chunk)
        parts = [(self._sums(name, chunk), n) for name, n in self.parts(rows, channels)]
        sums = _signed_sum(parts) if parts else np.zeros((1, *channels.shape))
        if term.kind == "count":
            return sums[:, :, 0] if rows.strata else sums[:, 0, 0]
        if term.kind == "histogram":
            values = self._values(whole_rows(rows))
            return Histogram(values, sums[:, : len(values), 0])
        magnitudes = _signed_sum([(part, abs(n)) for part, n in parts]) if parts else sums
        summary: Moments | CoMoments
        if term.kind in POWER_ORDERS:
            summary = CoMoments(sums[:, 0])
            lost = Moments.is_lost(sums[..., 0], sums[..., 1], sums[..., 3], magnitudes[..., 3])
            lost |= Moments.is_lost(sums[..., 0], sums[..., 2], sums[..., 5], magnitudes[..., 5])
        else:
            [frame] = self.summariser.frames(whole_rows(rows))
            n, first, second = np.moveaxis(sums if rows.strata else sums[:, 0], -1, 0).copy()
            summary = Moments.from_sums(n, first, second, frame.origin, frame.unit or 1)
            lost = Moments.is_lost(sums[..., 0], sums[..., 1], sums[..., 2], magnitudes[..., 2])
        return self._mended(term, chunk, summary, np.flatnonzero(lost)) if lost.any() else summary

    def _mended(self, term: Summary, chunk: Chunk, summary: Any, lost: Ints) -> Any:
        """Recounts from the rows where a variance was lost in rounding."""
        mended = type(summary)(*(values.copy() for values in summary))
        for values, exact in zip(mended, self._gathered(term, chunk.take(lost)), strict=True):
            values[lost] = exact
        return mended

    def _sums(self, name: Sums, chunk: Chunk) -> Floats:
        holes = name.true | name.known
        if not holes:
            return self.total(name.table, name.channels)
        if name.key not in chunk.memo:
            sums = self._of_events(name, chunk) if len(holes) == 1 else None
            remember(chunk, name, self._of_sets(self.sets(name, chunk), name) if sums is None else sums)
        return chunk.memo[name.key]

    def total(self, table: Relation, channels: Channels) -> Floats:
        if (table, channels) not in self._totals:
            self._totals[table, channels] = self.tally(table).sums(np.full((1, 1), -1, np.int32), channels)
        return self._totals[table, channels]

    def _of_events(self, name: Sums, chunk: Chunk) -> Floats | None:
        """Sums of one hole, if they are kept with its list of events."""
        [hole] = name.true | name.known
        events, ids = chunk.fillings[hole]
        key = events_key(name.table, name.channels, true=bool(name.true), known=bool(name.known))
        if (
            key not in events.sums
            and events.reused
            and len(events.items) * np.prod(name.channels.shape) <= 32 * MAX_CELLS
        ):
            every = Chunk({hole: chunk.fillings[hole]._replace(ids=np.arange(len(events.items)))}, len(events.items))
            with self._events_lock:
                if key not in events.sums:
                    events.sums[key] = self._of_sets(self.sets(name, every), name)
        return events.sums[key].take(ids, axis=0) if key in events.sums else None

    def sets(self, name: Sums, chunk: Chunk) -> Ints:
        known_items = self._tally(name.table)[1]
        true = [chunk.fillings[hole].items for hole in name.true]
        known = [known_items.take(chunk.fillings[hole].items) for hole in name.known]
        return united(*true, *known) if true or known else np.full((chunk.size, 1), -1, np.int32)

    def _of_sets(self, sets: Ints, name: Sums) -> Floats:
        key = events_key(name.table, name.channels)
        lattice = next((lattice for lattice in self.lattices if key in lattice.sums), None)
        if lattice is None:
            return self._batch(sets, name)
        nodes = lattice.find(sets)
        sums = lattice.sums[key].take(nodes, axis=0)
        if (missed := np.flatnonzero(nodes < 0)).size:
            sums[missed] = self._batch(sets[missed], name)
        return sums

    def _batch(self, sets: Ints, name: Sums) -> Floats:
        unique, positions = in_prefix_order(sets)
        return self.tally(name.table).sums(unique, name.channels).take(positions, axis=0)

    def _gathered(self, term: Summary, chunk: Chunk) -> Any:
        holes = sorted(term.holes)
        matrices = [chunk.fillings[hole].items for hole in holes]
        firsts, positions = distinct(np.hstack(matrices))
        table = term.rows.table
        terms = (
            filled(term, {hole: self.event(items[i], table) for hole, items in zip(holes, matrices, strict=True)})
            for i in firsts
        )
        summaries = []
        while some := list(islice(terms, _GATHERED_AT_ONCE)):
            self.run.check()
            summaries += self.summariser.count_afresh(some)
        return stacked(term.kind, summaries, positions)

    def event(self, items: Ints, table: Relation) -> Term:
        numbers = items[items >= 0].tolist()
        for number in numbers:
            if (number, table) not in self._conditions:
                self._conditions[number, table] = self.catalogue.condition(number, table)
        return conjoin(*(self._conditions[number, table] for number in numbers))


def events_key(table: Relation, channels: Channels, *, true: bool = True, known: bool = False) -> tuple[Any, ...]:
    return table, channels, true, known


def remember(chunk: Chunk, name: Sums, sums: Floats) -> None:
    chunk.memo[name.key] = sums
    if name.channels.lanes:
        chunk.memo[name._replace(channels=name.channels._replace(lanes=())).key] = sums[:, :, :1]


def in_prefix_order(sets: Ints) -> tuple[Ints, Ints]:
    """The distinct sets, by size and then by their items, and where each of the given ones is among them."""
    firsts, numbers = distinct(sets)
    unique = sets[firsts]
    bits = int(unique.max(initial=0) + 1).bit_length()
    keys = [sizes_of(unique)]
    for i, items in enumerate(unique.T):  # as many items to a sort key as it can hold
        keys += [items + np.int64(1)] if i and i % (56 // bits) == 0 else [keys.pop() << bits | items + 1]
    order = np.lexsort(keys[::-1]) if len(keys) > 1 else np.argsort(keys[0])
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return unique[order], places[numbers]


def _signed_sum(parts: list[tuple[Floats, int]]) -> Floats:
    (total, factor), *others = parts
    total = total if factor == 1 else total * factor
    for sums, factor in others:
        total = total + sums if factor == 1 else total - sums if factor == -1 else total + factor * sums
    return total
