"""The items that one entry of `from {...}` gives."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb

import numpy as np

from pltr.engine.items.item import Facet, Item, condition_facet
from pltr.errors import Error
from pltr.plan import binning, operators
from pltr.plan.binder import Binder, Findings
from pltr.plan.terms import ALWAYS, Aggregate, Bucket, Falling, Field, Member, Term, apply
from pltr.plan.values import View
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.printer import column
from pltr.tables.column import Kind

MAX_SUBSETS = 10_000
FEW_VALUES = 5
_FEW_LEVELS = 256
_HEAD_ROWS = 128


class Source:
    """One entry of `from`, read in the searched relation. Items in fewer than `floor` rows may be left out."""

    def __init__(self, binder: Binder, view: View, node: tree.Node, floor: int) -> None:
        self.inside, self.node = binder.but(rows=view, found=Findings(), figures={}).unwrapped(node)
        self.view, self.floor = view, floor

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(self.inside.found.reads)

    def _written(self, node: tree.Node) -> tree.Node:
        spelled: tree.Node = self.inside.spelled(node, alone=True)
        if isinstance(spelled, tree.Name) and (name := self.view.resolve(spelled.name)):
            return tree.Name(name, quoted=column(name).quoted or self.inside.scope.get(name) is not None)
        return spelled

    def _histogram(self, term: Term, bins: int) -> Histogram:
        if term.holes:
            raise Error("from takes columns and conditions, not holes", span=self.node.span)
        return self.inside.host.histogram(self.view, term, bins)

    def attributes(self, *, both_directions: bool) -> list[Item]:
        """A minus in `from` asks for that direction alone."""
        is_falling = isinstance(self.node, tree.Unary) and self.node.operator == "-"
        node = self.node.operand if isinstance(self.node, tree.Unary) and is_falling else self.node
        term = operators.as_ordinal(self.inside, self.inside.term(node), node)
        written = self._written(node)
        rising = Item(written, self.columns, attribute=term)
        falling = Item(tree.Unary("-", written), self.columns, attribute=Falling(term))
        return [falling] if is_falling else [rising, falling] if both_directions else [rising]

    def condition(self) -> list[Item]:
        facet = condition_facet(self.inside.condition(self.node))
        return [Item(self._written(self.node), self.columns, facet, 1, facet.levels - 1)]

    def events(self) -> list[Item]:
        inside, node = self.inside, self.node
        if bins := binning.written_bins(inside, self.view, node):
            return self._runs_of_bins(bins)
        form, (source, *rest) = binning.special_form(inside, node, "values", "subsets") or ("", (node,))
        if isinstance(source, tree.Literal):
            return self.condition()
        term = inside.term(source)
        if doubt := term.type.doubt:
            raise Error(doubt.message, doubt.hint, node.span)
        written, kind = self._written(source), term.type.kind
        if kind is Kind.BOOLEAN and not form and not isinstance(written, tree.Name):
            return self.condition()
        if kind is Kind.CATEGORY and not form and len(term.type.levels) <= _FEW_LEVELS and not term.holes:
            return self._every_level(written, term)
        histogram = self._histogram(term, 0 if form or len(term.type.levels) else binning.DEFAULT_BINS)
        if len(histogram.values) < 2:
            return []
        if form == "subsets":
            return list(self._subsets(written, term, histogram, inside.whole_number(rest[0], "the size of a subset")))
        if form == "values" or kind is Kind.CATEGORY:
            return self._values(written, term, histogram)
        if kind is Kind.BOOLEAN or (isinstance(written, tree.Name) and inside.is_condition(self.view, term)):
            facet = condition_facet(inside.condition(source))
            return [
                Item(written, self.columns, facet, 1, 1),
                Item(tree.Unary("not", written), self.columns, facet, 0, 0),
            ]
        if kind is Kind.ORDERED or (kind is Kind.NUMBER and len(histogram.values) <= FEW_VALUES):
            return self._runs_of_values(written, term, histogram)
        return self._runs_of_bins(binning.quantile_bins(written, term, histogram, binning.DEFAULT_BINS))

    def _levels(self, term: Term, histogram: Histogram) -> tuple[Facet, Sequence[int]]:
        """A facet that tells the values apart, and the level of each."""
        if size := len(term.type.levels):
            return Facet(term, size, size), histogram.values.tolist()
        # The even levels hold what lies between these values, as it may in rows outside the searched relation.
        values = tuple(histogram.values.tolist())
        size = 2 * len(values) + 1
        return Facet(apply("+", Bucket(term, values), Bucket(term, values, "right")), size, size), range(1, size, 2)

    def _every_level(self, written: tree.Node, term: Term) -> list[Item]:
        """Counting them here would only repeat the search's first pass, which drops those below the floor."""
        if not self._varies(term):
            return []
        size = len(term.type.levels)
        return self._values(written, term, Histogram(np.arange(size), np.full((1, size), np.inf)))

    def _varies(self, term: Term) -> bool:
        view = self.view
        if isinstance(term, Field) and view.condition == ALWAYS and not view.table.is_partitioned:
            head = view.table.column(term.name).values[:_HEAD_ROWS]  # settles nearly every column
            if len(set(head.tolist()) - {-1}) > 1:
                return True
        rows = view.rows(term)
        return self.inside.host.number(apply("-", Aggregate("max", rows), Aggregate("min", rows))) > 0

    def _values(self, written: tree.Node, term: Term, histogram: Histogram) -> list[Item]:
        facet, levels = self._levels(term, histogram)
        values = histogram.values.tolist()
        positions = np.flatnonzero(histogram.counts[0] >= self.floor).tolist()
        if term.type.kind is Kind.CATEGORY:
            positions.sort(key=lambda i: term.type.labels[values[i]])
        columns = self.columns
        return [Item(_compared(written, "=", term, values[i]), columns, facet, levels[i], levels[i]) for i in positions]

    def _runs_of_values(self, written: tree.Node, term: Term, histogram: Histogram) -> list[Item]:
        facet, levels = self._levels(term, histogram)
        values = histogram.values.tolist()
        items = []
        for i, j in _runs(len(values)):
            first, last = levels[i], levels[j]
            if i == j:
                node = _compared(written, "=", term, values[i])
            elif i == 0:
                node, first = _compared(written, "<=", term, values[j]), 0
            elif j == len(values) - 1:
                node, last = _compared(written, ">=", term, values[i]), facet.levels - 1
            else:
                ends = [binning.written_value(term, values[k]) for k in (i, j)]
                node = tree.Chain((ends[0], written, ends[1]), ("<=", "<="))
            items.append(Item(node, self.columns, facet, first, last, (written, frozenset(range(i, j + 1)))))
        return items

    def _runs_of_bins(self, bins: binning.Bins) -> list[Item]:
        size = len(bins.codes.edges) + 1
        facet = Facet(bins.codes, size, size)
        whole = bins.run(0, 0) if size > 1 else bins.source
        return [
            Item(bins.run(i, j), self.columns, facet, i, j, (whole, frozenset(range(i, j + 1)))) for i, j in _runs(size)
        ]

    def _subsets(self, written: tree.Node, term: Term, histogram: Histogram, most: int) -> Iterator[Item]:
        values = histogram.values.tolist()
        if term.type.kind is Kind.CATEGORY:
            values.sort(key=term.type.labels.__getitem__)
        sizes = range(1, min(most, len(values) - 1) + 1)
        if sum(comb(len(values), size) for size in sizes[:20]) > MAX_SUBSETS:
            raise Error(f"this gives more than {MAX_SUBSETS:,} subsets", "ask for smaller ones", self.node.span)
        for chosen in (chosen for size in sizes for chosen in combinations(range(len(values)), size)):
            members = tuple(values[i] for i in chosen)
            listed = tree.Collection(tuple(binning.written_value(term, value) for value in members))
            node = tree.Membership(written, False, listed)
            yield Item(node, self.columns, condition_facet(Member(term, members)), 1, 1, (self.node, frozenset(chosen)))


def _compared(written: tree.Node, operator: str, term: Term, value: float) -> tree.Node:
    return tree.Chain((written, binning.written_value(term, value)), (operator,))


def _runs(size: int) -> Iterator[tuple[int, int]]:
    """Every run of adjacent levels, but not all of them."""
    return ((i, j) for i in range(size) for j in range(i, size) if j - i + 1 < size)
