"""The groups that `describe ... by` sets side by side."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Ints
from pltr.engine.rows.evaluator import RowEvaluator, as_column
from pltr.engine.rows.passes import looks_across_rows
from pltr.errors import Error
from pltr.plan import binning
from pltr.plan.binder import Binder
from pltr.plan.terms import Field, Member, Term, conjoin, fields_of, known
from pltr.plan.values import View
from pltr.run import Run
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.buffers import counts_of
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation

MAX_GROUPS = 60
_MAX_WITNESSES = 10_000


class Groups(NamedTuple):
    codes: Ints  # each row's group, or -1
    titles: list[str]  # each group's condition
    columns: list[str]  # those whose values are the groups
    conditions: Sequence[Term] = ()  # each group's rows
    weights: Floats | None = None  # how many rows each code stands for, if not one

    def tally(self, levels: Ints, size: int) -> Ints:
        """For each level from 0, its rows in all and then in each group. The level -1 is not counted."""
        width = len(self.titles) + 1
        cells = (levels.astype(np.min_scalar_type(-(size + 2) * width)) + 1) * width + self.codes + 1
        n_cells = (size + 1) * width
        counts = counts_of(cells, n_cells) if self.weights is None else np.bincount(cells, self.weights, n_cells)
        counts = counts.astype(np.int64).reshape(-1, width)[1:]
        counts[:, 0] = counts.sum(axis=1)
        return counts

    def as_one(self) -> Groups:
        return Groups(np.full(1, -1, np.int8), [], [], weights=self.weights)

    def split(self, values: Floats) -> Iterator[Floats]:
        """The values of all rows, and then of each group."""
        yield values
        for group in range(len(self.titles)):
            yield values.compress(self.codes == group)


def groups_of(binder: Binder, view: View, by: tree.Nodes) -> Groups:
    """The combinations that occur in a `source`."""
    dividers = [_divider(binder.but(rows=view), view, node) for node in by]
    terms = [term for term, _ in dividers]
    table = _witnesses(view.table, terms, binder.host.run) if view.table.is_partitioned else view.table
    evaluator, codes = RowEvaluator(table), np.full(len(table), 0 if by else -1, np.int8)
    conditions: list[list[tree.Node]] = [[]]
    columns = []
    for node, (term, condition_of) in zip(by, dividers, strict=True):
        rows = np.flatnonzero((codes >= 0) & evaluator.known(term))
        values, levels = _distinct(evaluator.full(term).take(rows))
        if term.type.kind is Kind.CATEGORY and len(values) <= MAX_GROUPS:
            order = np.array(reading_order(as_column(term, values).to_list()), np.intp)
            values, levels = values[order], np.argsort(order)[levels]
        combinations, numbers = _distinct(codes.take(rows).astype(np.intp) * len(values) + levels)
        if len(combinations) > MAX_GROUPS:
            hint = f"use bins({show(node)}, 4)" if term.type.kind in (Kind.NUMBER, Kind.DATE) else "select some first"
            raise Error(f"by makes {len(combinations):,} groups, and at most {MAX_GROUPS} fit", hint, node.span)
        codes[:] = -1
        codes[rows] = numbers
        conditions = [
            [*conditions[earlier], condition_of(values[level].item())]
            for earlier, level in (divmod(combination, len(values)) for combination in combinations)
        ]
        if isinstance(term, Field):
            columns.append(term.name)
    titles = [show(parts[0] if len(parts) == 1 else tree.Logic("and", tuple(parts))) for parts in conditions if parts]
    firsts = [np.argmax(codes == group) for group in range(len(titles))]
    members = [conjoin(*(Member(term, (evaluator.full(term)[row].item(),)) for term in terms)) for row in firsts]
    return Groups(codes, titles, columns, members)


def _distinct(values: Array) -> tuple[Array, Ints]:
    """The rising distinct values, and each row's place among them."""
    distinct = Histogram.of(values).values
    return distinct, distinct.searchsorted(values)


def _witnesses(table: Relation, terms: list[Term], run: Run) -> Relation:
    """A row for each combination of the terms' values, so that a table in partitions can stay there."""
    if not terms or looks_across_rows(terms):
        return table if terms else Relation({}, 0)
    job, merge = partial(_one_of_each, terms), partial(_one_of_all, terms)
    witnesses: Relation = table.fold_parts(job, merge, fields_of(terms), run)
    return witnesses


def _one_of_each(terms: list[Term], part: Relation) -> Relation:
    evaluator = RowEvaluator(part)
    rows = np.flatnonzero(evaluator.mask(known(*terms)))
    numbers = np.zeros(len(rows), np.intp)
    for term in terms:
        levels = np.unique(evaluator.full(term)[rows], return_inverse=True)[1]
        _, firsts, numbers = np.unique(numbers * len(rows) + levels, return_index=True, return_inverse=True)
    if len(firsts) > _MAX_WITNESSES:
        raise Error(f"by makes more than {_MAX_WITNESSES:,} groups, and at most {MAX_GROUPS} fit", "use bins(x, 4)")
    return Relation(part.take(rows[firsts]).gather(part.names), len(firsts))


def _one_of_all(terms: list[Term], parts: list[Relation]) -> Relation:
    columns = {
        name: Column(parts[0].type(name), np.concatenate([part.column(name).values for part in parts]))
        for name in parts[0].names
    }
    return _one_of_each(terms, Relation(columns, sum(map(len, parts))))


def reading_order(labels: list[str]) -> list[int]:
    """The positions that sort labels as a reader expects: 5-9 comes before 10-14, and case does not count."""
    keys = [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label.casefold()) for label in labels]
    return sorted(range(len(labels)), key=keys.__getitem__)


def _divider(inside: Binder, view: View, node: tree.Node) -> tuple[Term, Callable[[float], tree.Node]]:
    """What tells the groups apart, and the condition that one of its values stands for."""
    if bins := binning.written_bins(inside, view, node):
        if not bins.codes.edges:
            return bins.codes, lambda _: tree.IsMissing(bins.source, negated=True)
        return bins.codes, lambda value: bins.run(int(value), int(value))
    term = inside.term(node)
    if term.type.kind is Kind.BOOLEAN:
        return term, lambda value: node if value else tree.Unary("not", node)
    return term, lambda value: tree.Chain((node, binning.written_value(term, value)), ("=",))
