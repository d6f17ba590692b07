"""Row terms evaluated on a table."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from pltr.arrays import Array, Ints, Mask
from pltr.engine.evaluation import EVERYWHERE, Evaluator, both, gap_of
from pltr.errors import Error
from pltr.kernels import kernels_are_loaded
from pltr.plan.terms import Bucket, Field, PythonCall, RowRank, Strata, Term
from pltr.stats.order import mid_ranks
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation
lazy from pltr.kernels.selection import pack_selected

_FEW_EDGES = 12  # so many comparisons beat a binary search
_MANY_ROWS = 1 << 18


class RowEvaluator(Evaluator):
    def __init__(self, table: Relation, given: Mapping[Term, Array] | None = None) -> None:
        super().__init__()
        self._values.update(given or {})
        self.table = table

    def leaf(self, term: Term) -> Array:
        match term:
            case Field(name):
                column = self.table.column(name)
                return column.numbers() if column.kind is Kind.DATE else column.values
            case Bucket(operand, edges, at_edge):
                values, known = self.value(operand), self.known(operand)
                if 0 < len(edges) <= _FEW_EDGES:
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

    def selected(self, terms: Sequence[Term], condition: Term) -> list[Array]:
        """Each term's values in the rows where the condition is true."""
        columns = [self.full(term) for term in terms]
        if self.true(condition) is EVERYWHERE:
            return columns
        if len(self.table) >= _MANY_ROWS and [column.dtype for column in columns] == [float] and kernels_are_loaded():
            packed = np.empty(len(self.table))
            size = pack_selected(columns[0], np.ascontiguousarray(self.mask(condition)).view(np.uint8), packed)
            return [packed[:size]]
        rows = self.mask(condition).nonzero()[0]
        return [column.take(rows) for column in columns]

    def _spread(self, values: Array) -> Array:
        return values if len(values) == len(self.table) else np.repeat(values[:1], len(self.table))

    def _python_call(self, call: PythonCall) -> Array:
        complete = self._spread(both(*map(self.known, call.operands)))
        arguments = [as_column(operand, self.full(operand)[complete]).to_list() for operand in call.operands]
        values = np.full(len(self.table), np.nan)
        try:
            values[complete] = np.array(list(map(call.function, *arguments, strict=True)), np.float64)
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
