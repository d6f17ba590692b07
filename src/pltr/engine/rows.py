"""Row terms evaluated on a table, and views turned into relations."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.engine.evaluation import EVERYWHERE, Evaluator, both, gap_of
from pltr.errors import Error
from pltr.plan.terms import ALWAYS, Bucket, Field, PythonCall, RowRank, Strata, Term, fields_of
from pltr.plan.values import View
from pltr.run import Run
from pltr.stats.order import mid_ranks
from pltr.tables.column import Column, Kind
from pltr.tables.partitioned import Partitioned
from pltr.tables.relation import BLOCK_ROWS, LazyColumn, Relation

T = TypeVar("T")
_FEW_ROWS = 1 << 16


class RowEvaluator(Evaluator):
    def __init__(self, table: Relation) -> None:
        super().__init__()
        self.table = table

    def leaf(self, term: Term) -> Array:
        match term:
            case Field(name):
                column = self.table.column(name)
                return column.numbers() if column.kind is Kind.DATE else column.values
            case Bucket(operand, edges, at_edge):
                values, known = self.value(operand), self.known(operand)
                if 0 < len(edges) <= 12:  # a few comparisons beat a binary search
                    passed = np.greater if at_edge == "left" else np.greater_equal
                    buckets: Array = reduce(np.add, (passed(values, edge).view(np.int8) for edge in edges))
                else:
                    buckets = np.searchsorted(np.array(edges), values, at_edge)
                return buckets if known is EVERYWHERE else np.where(known, buckets, np.nan)
            case Strata(number):
                return np.nan_to_num(self.full(number)).astype(np.int32)
            case RowRank(operand, among):
                return mid_ranks(np.where(self.mask(among), self.number(operand), np.nan))
            case PythonCall():
                return self._python_call(term)
        raise Error("this has no value for each row", "a test or a hole cannot be computed row by row")

    def full(self, term: Term) -> Array:
        """The value, with an element for each row even if it is a constant."""
        return self._spread(self.value(term))

    def mask(self, condition: Term) -> Mask:
        return self._spread(self.true(condition))

    def positions(self, condition: Term) -> Ints | slice:
        return slice(None) if self.true(condition) is EVERYWHERE else self.mask(condition).nonzero()[0]

    def _spread(self, values: Array) -> Array:
        return values if len(values) == len(self.table) else np.repeat(values[:1], len(self.table))

    def _python_call(self, call: PythonCall) -> Array:
        complete = self._spread(both(*map(self.known, call.operands)))
        arguments = [as_column(operand, self.full(operand)[complete]).to_list() for operand in call.operands]
        values = np.full(len(self.table), np.nan)
        try:
            values[complete] = np.array(list(map(call.function, *arguments)), np.float64)
        except Exception as error:
            hint = "it gets one row's values, and gives a number, a bool or None"
            raise Error(f"the Python function {call.name} failed with {type(error).__name__}: {error}", hint) from error
        return values


def as_column(term: Term, values: Array) -> Column:
    if term.type.kind is Kind.DATE:
        moments = np.where(np.abs(values) < 2**62, values, np.iinfo(np.int64).min)
        return Column(term.type, moments.astype(np.int64).view("M8[us]"))
    if gap_of(term) == -1:
        return Column(term.type, values if values.dtype.kind == "i" else values.astype(np.int32))
    return Column(term.type, values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False))


def map_rows(table: Relation, terms: Iterable[Term], job: Callable[[Relation], T], run: Run) -> list[T]:
    """`job` of each run of rows, or of all at once if one of the terms that it reads looks across rows."""
    terms = list(terms)
    if looks_across_rows(terms):
        return [job(table)]
    return table.map_parts(job, fields_of(terms), run)


def fill_rows(table: Relation, terms: list[Term], fill: Callable[[RowEvaluator, slice], None], run: Run) -> None:
    """Lets `fill` write each run of rows into arrays of its own, on all threads."""
    columns = Relation(table.gather(fields_of(terms)), len(table))
    step = (
        max(len(table), 1)
        if looks_across_rows(terms)
        else min(BLOCK_ROWS, max(_FEW_ROWS, -(-len(table) // run.threads)))
    )
    runs = (slice(start, start + step) for start in range(0, len(table), step))
    for _ in run.map(lambda rows: fill(RowEvaluator(columns.take(rows)), rows), runs):
        pass


def fold_rows(
    table: Relation, terms: list[Term], job: Callable[[Relation], T], merge: Callable[[list[T]], T], run: Run
) -> T:
    """As `map_rows`, with the results merged where they arise."""
    return job(table) if looks_across_rows(terms) else table.fold_parts(job, merge, fields_of(terms), run)


def looks_across_rows(terms: Iterable[Term]) -> bool:
    return any(isinstance(node, RowRank) for term in terms for node in term.walk())


def relation_of(view: View, run: Run) -> Relation:
    """The view's rows. Its columns are computed when they are read."""
    table = view.table
    if view.condition == ALWAYS and view.open and not view.computed:
        return table
    if isinstance(table, Partitioned) and not looks_across_rows([view.condition, *view.computed.values()]):
        terms = {name: view.term(name) for name in view.names}
        reads = {name: fields_of([view.condition, term]) for name, term in terms.items()}
        return table.derived(partial(_selected, view.condition, terms), reads)
    rows = RowEvaluator(table).positions(view.condition)
    selected = table.take(rows)
    if view.open and not view.computed:
        return selected

    def column(name: str) -> Column:
        term = view.term(name)
        if isinstance(term, Field):
            return selected.column(term.name)
        with np.errstate(all="ignore"):
            return as_column(term, values_of(table, term, run)[rows])

    hidden = [name for name in table.hidden if name not in view.computed] if view.open else []
    columns: dict[str, LazyColumn] = {name: partial(column, name) for name in (*view.names, *hidden)}
    relation = Relation(columns, len(selected), hidden=hidden)
    relation.figures = table.figures
    for name, term in view.computed.items():
        if any(isinstance(part, PythonCall) for part in term.walk()):
            relation.column(name)  # it may fail or change, so it runs with its statement
    return relation


def _selected(condition: Term, terms: dict[str, Term], names: list[str], part: Relation) -> Relation:
    evaluator = RowEvaluator(part)
    rows = evaluator.positions(condition)

    def column(term: Term) -> Column:
        return part.column(term.name) if isinstance(term, Field) else as_column(term, evaluator.full(term))

    return Relation.of({name: column(terms[name]).take(rows) for name in names})


def values_of(table: Relation, term: Term, run: Run) -> Array:
    return np.concatenate(map_rows(table, [term], partial(_values, term), run))


def _values(term: Term, part: Relation) -> Array:
    return RowEvaluator(part).full(term)
