"""Counts `Pairs` terms: fills in their holes, groups the candidates by context, and remembers each count."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats, Ints, Mask
from pltr.engine.chunks import Chunk, distinct
from pltr.engine.pairs.ranked_attributes import RankedAttributes, padding_last
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.plan.terms import ALWAYS, Event, Falling, Pairs, Term, Terms, conjoin, filled, known
from pltr.run import Run
from pltr.tables.relation import Relation


class ItemTerms(NamedTuple):
    """What the item numbers of a search stand for in a table."""

    attribute: Callable[[int], Term]
    event: Callable[[Ints, Relation], Term]


class _Attributes:
    """The attributes of one table, numbered as they turn up."""

    def __init__(self, table: Relation, run: Run) -> None:
        self.table, self.run = table, run
        self.terms: list[Term] = []
        self.has_gaps: list[bool] = []
        self._columns: list[Floats] = []
        self._ranked: RankedAttributes | None = None

    def code(self, attribute: Term) -> int:
        term = attribute.operand if isinstance(attribute, Falling) else attribute
        if term not in self.terms:
            self._columns.append(RowEvaluator(self.table).full(term).astype(np.float64, copy=False))
            self.has_gaps.append(bool(np.isnan(self._columns[-1].min(initial=0))))
            self.terms.append(term)
        return 2 * self.terms.index(term) + isinstance(attribute, Falling)

    @property
    def ranked(self) -> RankedAttributes:
        self._ranked = self._ranked or RankedAttributes(self._columns, self.run)
        return self._ranked

    def mask(self, condition: Term) -> Mask | None:
        return None if condition == ALWAYS else RowEvaluator(self.table).mask(condition)


class PairCounter:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.items: ItemTerms | None = None
        self._tables: dict[Relation, _Attributes] = {}
        self._counts: dict[tuple[Relation, str, Term, Term], dict[bytes, float]] = defaultdict(dict)
        self._lock = threading.RLock()

    def count(self, term: Pairs, chunk: Chunk) -> Floats:
        with self._lock:
            if term.table not in self._tables:
                self._tables[term.table] = _Attributes(term.table, self.run)
            table = self._tables[term.table]
            size = chunk.size if term.holes else 1
            sets = self._codes(table, term.attributes, chunk, size)
            counts = np.empty(size)
            for rows, first, second in self._contexts(table, term, chunk, size):
                count = self._expected if term.statistic == "expected" else self._remembered
                counts[rows] = count(table, term.statistic, sets[rows], first, second)
            return counts

    def _codes(self, table: _Attributes, attributes: Terms, chunk: Chunk, size: int) -> Ints:
        parts = [np.full((size, 1), -1)]
        for attribute in attributes:
            if isinstance(attribute, Event) and self.items:
                items = chunk.fillings[attribute.name].items
                codes = np.full(items.max(initial=0) + 2, -1)
                for number in np.unique(items[items >= 0]).tolist():
                    codes[number] = table.code(self.items.attribute(number))
                parts.append(codes[items])
            else:
                parts.append(np.full((size, 1), table.code(attribute)))
        return np.hstack(parts).astype(np.int32)

    def _contexts(self, table: _Attributes, term: Pairs, chunk: Chunk, size: int) -> Iterator[tuple[Ints, Term, Term]]:
        """The candidates that pair the same rows, with the conditions on those."""
        complete = self._codes(table, term.complete, chunk, size) >> 1
        complete = np.sort(np.where(np.array([*table.has_gaps, False])[complete], complete, -1), axis=1)
        events = {name: chunk.fillings[name].items for name in term.first.holes | term.second.holes}
        firsts, numbers = distinct(np.hstack([complete, *events.values()]))
        groups = np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])
        for i, rows in zip(firsts, groups, strict=False):
            self.run.check()
            no_gaps = known(*(table.terms[j] for j in complete[i] if j >= 0))
            fillings = {name: self.items.event(items[i], term.table) for name, items in events.items() if self.items}
            yield rows, conjoin(filled(term.first, fillings), no_gaps), conjoin(filled(term.second, fillings), no_gaps)

    def _remembered(self, table: _Attributes, statistic: str, sets: Ints, first: Term, second: Term) -> Floats:
        sets = _tidy(sets, may_mirror=first == second)
        keys = [row[:size].tobytes() for row, size in zip(sets, (sets >= 0).sum(axis=1).tolist(), strict=True)]
        counts = self._counts[table.table, statistic, first, second]
        if new := {key: i for i, key in enumerate(keys) if key not in counts}:
            sources = table.mask(first)
            targets = sources if first == second else table.mask(second)
            if new.pop(b"", None) is not None:  # a rule's left side without its last attribute
                counts[b""] = _ordered_pairs(len(table.table), sources, targets) if statistic == "pairs" else 0
            wanted = sets[list(new.values())]
            if statistic == "pairs":
                if new:
                    counts.update(zip(new, table.ranked.pairs(wanted, sources, targets).tolist(), strict=True))
            else:
                for name, sums in zip(("spread", "squared spread"), table.ranked.spreads(wanted, sources), strict=True):
                    self._counts[table.table, name, first, second].update(zip(new, sums.tolist(), strict=True))
        return np.array([counts[key] for key in keys], np.float64)

    def _expected(self, table: _Attributes, _statistic: str, sets: Ints, first: Term, second: Term) -> Floats:
        """The pairs if each attribute moved its way independently of the others."""
        sets = _tidy(sets, may_mirror=False)
        codes = np.unique(sets[sets >= 0])
        total = _ordered_pairs(len(table.table), table.mask(first), table.mask(second))
        shares = np.ones(codes.max(initial=0) + 2)
        shares[codes] = self._remembered(table, "pairs", codes[:, None], first, second) / total
        return np.asarray(total * shares[sets].prod(axis=1))


def _ordered_pairs(n: int, first: Mask | None, second: Mask | None) -> int:
    """Pairs of different rows, from the first to the second."""
    a, b = (np.ones(n, bool) if mask is None else mask for mask in (first, second))
    return int(a.sum()) * int(b.sum()) - int((a & b).sum())


def _tidy(sets: Ints, *, may_mirror: bool) -> Ints:
    """Rising codes without repeats, then the padding; of a set and its mirror image, the one that starts rising."""
    sets = padding_last(sets)
    sets[:, 1:][sets[:, 1:] == sets[:, :-1]] = -1
    if may_mirror:
        sets = np.where(sets >= 0, sets ^ (sets[:, :1] & 1), -1)
    sets = padding_last(sets)
    return sets[:, : max(int((sets >= 0).sum(axis=1).max(initial=0)), 1)]
