"""Turns a summary with holes into sums over item sets: which sums, of what, and in which tally."""

from dataclasses import replace

import numpy as np

from pltr.arrays import Array, Ints
from pltr.engine.chunks import Chunk, united
from pltr.engine.counter import whole_rows
from pltr.engine.items.catalogue import Catalogue
from pltr.engine.once import Once
from pltr.engine.rows.passes import looks_across_rows
from pltr.engine.rows.summarising import Summariser
from pltr.engine.sums.monomials import Monomial, Polynomial, added, expanded
from pltr.engine.sums.names import Sums
from pltr.engine.sums.partitioned import MAX_REMOTE_VALUES, tally_of
from pltr.engine.sums.tally import Tally
from pltr.engine.sums.weights import Channels
from pltr.plan.terms import (
    ALWAYS,
    And,
    Bucket,
    Known,
    RowRank,
    Rows,
    Strata,
    Summary,
    Term,
    Terms,
    and_parts,
    conjoin,
    count,
    fields_of,
)
from pltr.tables.relation import Relation

_ROWS_A_VALUE = 1000  # with fewer, scanning a candidate's rows is quicker than filling its histogram
_SAMPLED_A_VALUE = 10


def ranked_among(conditions: frozenset[Term], *sides: Rows) -> tuple[Summary, ...]:
    """The moments of the sides' ranks among the rows where the conditions are true."""
    ranks = (RowRank(sides[0].values[0], And(tuple(conditions))),)
    narrowed = (replace(side, condition=conjoin(side.condition, *conditions), values=ranks) for side in sides)
    return tuple(Summary("moments", side) for side in narrowed)


class SumPlanner:
    def __init__(self, catalogue: Catalogue, summariser: Summariser) -> None:
        self.catalogue, self.summariser, self.run = catalogue, summariser, summariser.run
        self.may_scan = False  # no figure of the search needs histograms anyway
        self._tallies: Once[Relation, tuple[Tally, Ints]] = Once()
        self._polynomials: dict[tuple[Relation, Term], Polynomial | None] = {}
        self._channels: dict[Summary, Channels] = {}
        self._lanes: dict[Terms, Terms] = {}
        self._samples: dict[Rows, Rows] = {}
        self._conditions: dict[tuple[int, Relation], Term] = {}

    def release(self) -> None:
        self._tallies.clear()

    def tally(self, table: Relation) -> Tally:
        return self._tally(table)[0]

    def _tally(self, table: Relation) -> tuple[Tally, Ints]:
        """And for each item the item "it is known", or -1 if it is everywhere."""

        def make() -> tuple[Tally, Ints]:
            tally = tally_of(table, self.catalogue.layout(table), self.run)
            facets = np.append(tally.layout.ranges[: self.catalogue.size, 0], -1)
            has_gaps = np.append(tally.gaps(), False)[facets]
            return tally, np.where(has_gaps, self.catalogue.size + facets, -1).astype(np.int32)

        return self._tallies.get(table, make)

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
            if polynomial:
                polynomial = added(*(({self._plain(table, m): n}, 1) for m, n in polynomial.items()))
            self._polynomials[key] = polynomial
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
        if term not in self._channels:
            if term.kind in ("moments", "co_moments") and not looks_across_rows(rows.values):
                self._look_over(whole_rows(rows))
            if self.polynomial(rows.table, rows.condition) is None:
                return None
            if term.kind == "histogram":
                self._channels[term] = Channels(frozenset(), (), self._stratum_for_each_value(rows))
            else:
                lanes = () if term.kind == "count" else self.summariser.powers(term.kind, whole_rows(rows))
                lanes = self._lanes.setdefault(lanes, lanes)  # one object is quicker to compare than two equal ones
                self._channels[term] = Channels(frozenset(), lanes, rows.strata)
        return self._channels[term]

    def _look_over(self, rows: Rows) -> None:
        """One pass finds the gaps, the extremes and the frame of each value, which are asked for one by one."""
        asked = [count(rows.table, part) for part in and_parts(rows.condition) if isinstance(part, Known)]
        each = [Rows(rows.table, rows.condition, (value,)) for value in rows.values]
        self.summariser.count(
            [count(rows.table, ALWAYS), *asked, *(Summary(kind, own) for own in each for kind in ("frame", "extremes"))]
        )

    def _stratum_for_each_value(self, rows: Rows) -> Strata:
        values, tally = self.values(rows).tolist(), self.tally(rows.table)
        if tally.is_remote and len(values) > MAX_REMOTE_VALUES:
            rows.table.gather(fields_of([rows, *tally.layout.terms]))
        return Strata(Bucket(rows.values[0], tuple(values[:-1])), max(len(values), 1))

    def values(self, rows: Rows) -> Array:
        """The distinct values in the rows of any candidate."""
        values: Array = self.summariser.count([Summary("histogram", whole_rows(rows))])[0].values
        return values

    def parts(self, rows: Rows, channels: Channels) -> list[tuple[Sums, int]]:
        """The sums that, with these factors, add up to those of the rows."""
        monomials = (self.polynomial(rows.table, rows.condition) or {}).items()
        return [(Sums(rows.table, m.true, m.known, channels._replace(mask=m.fixed)), n) for m, n in monomials]

    def pooled_rows(self, a: Rows, b: Rows) -> Monomial | None:
        """The rows that two sides split between them, if no more than the holes' gaps decide which those are."""
        if not self.are_countable(a, b) or (self.tally(a.table).is_remote and len(self.values(a)) <= MAX_REMOTE_VALUES):
            return None
        pooled = added(*((self.polynomial(a.table, side.condition) or {}, 1) for side in (a, b)))
        rows, factor = next(iter(pooled.items()), (Monomial(), 0))
        return rows if len(pooled) == 1 and factor == 1 and not rows.true else None

    def pooled_ranks(self, a: Rows, b: Rows) -> tuple[Summary, ...] | None:
        """If two sides always split one fixed set of rows, their ranks are a column like any other."""
        pooled = self.pooled_rows(a, b)
        return None if pooled is None or pooled.known else ranked_among(pooled.fixed, a, b)

    def is_scanned(self, *sides: Rows) -> bool:
        """Whether their ranks or medians are read off the rows in order, and not off histograms."""
        if not (self.may_scan and self.are_countable(*sides)) or self.tally(sides[0].table).is_remote:
            return False
        rows = whole_rows(sides[0])
        if rows not in self._samples:  # spares a column of many values a sort
            some = rows.table.take(slice(None, None, _ROWS_A_VALUE // _SAMPLED_A_VALUE))
            self._samples[rows] = rows if looks_across_rows([rows]) else replace(rows, table=some)
        return any(len(self.values(each)) > len(rows.table) // _ROWS_A_VALUE for each in (self._samples[rows], rows))

    def are_countable(self, *sides: Rows) -> bool:
        """Whether they are countable rows of one table, some with a hole, and read one value that has none."""
        table, values = sides[0].table, sides[0].values
        return (
            any(side.holes for side in sides)
            and not values[0].holes
            and all(side.table is table and side.values == values for side in sides)
            and all(self.polynomial(table, side.condition) is not None for side in sides)
        )

    def sets(self, name: Sums, chunk: Chunk) -> Ints:
        """For each candidate, the items whose rows the sums are over."""
        _, known_items = self._tally(name.table)
        true = [chunk.fillings[hole].items for hole in name.true]
        known = [known_items.take(chunk.fillings[hole].items) for hole in name.known]
        return united(*true, *known) if true or known else np.full((chunk.size, 1), -1, np.int32)

    def event(self, items: Ints, table: Relation) -> Term:
        numbers = items[items >= 0].tolist()
        for number in numbers:
            if (number, table) not in self._conditions:
                self._conditions[number, table] = self.catalogue.condition(number, table)
        return conjoin(*(self._conditions[number, table] for number in numbers))
