"""Arithmetic and three-valued logic on arrays, whether their elements are rows or candidates."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce

import numpy as np

from pltr.arrays import Array, Floats, Mask
from pltr.engine.operations import OPERATIONS
from pltr.plan.terms import (
    And,
    Apply,
    Choice,
    Compare,
    Condition,
    Const,
    Known,
    Member,
    Missing,
    Not,
    Or,
    Recode,
    Term,
)
from pltr.tables.column import Kind

TOLERANCE = 1e-12
EVERYWHERE, NOWHERE = np.ones(1, bool), np.zeros(1, bool)  # like every constant, they broadcast


_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


class Evaluator(ABC):
    """Remembers each term's value. Numbers have NaN for a gap, and categories and conditions have the code -1."""

    def __init__(self) -> None:
        self._values: dict[Term, Array] = {}
        self._true: dict[Term, Mask] = {}
        self._known: dict[Term, Mask] = {}

    @abstractmethod
    def leaf(self, term: Term) -> Array:
        """The value of a term that is neither arithmetic nor logic."""

    def value(self, term: Term) -> Array:
        if (value := self._values.get(term)) is None:
            value = self._values[term] = self._value(term)
        return value

    def number(self, term: Term) -> Floats:
        return self.value(term).astype(np.float64, copy=False)

    def true(self, term: Term) -> Mask:
        if (mask := self._true.get(term)) is None:
            mask = self._true[term] = self._is_true(term)
        return mask

    def known(self, term: Term) -> Mask:
        if (mask := self._known.get(term)) is None:
            mask = self._known[term] = self._is_known(term)
        return mask

    def _value(self, term: Term) -> Array:
        match term:
            case Const(value):
                return np.array([value])
            case Apply(operation, operands):
                return OPERATIONS[operation](*map(self.number, operands))
            case Recode(operand, table):
                return np.array([*table, gap_of(term)]).take(self.value(operand))
            case Choice(condition, then, otherwise):
                known = self.known(condition)
                rest = self.value(otherwise)
                if known is not EVERYWHERE:
                    rest = np.where(known, rest, gap_of(term))
                return np.where(self.true(condition), self.value(then), rest)
            case Condition():
                true, known = self.true(term), self.known(term)
                return true.view(np.int8) if known is EVERYWHERE else true.view(np.int8) - ~(known | true)
        return self.leaf(term)

    def _is_true(self, term: Term) -> Mask:
        match term:
            case And(parts):
                return both(*map(self.true, parts))
            case Or(parts):
                return reduce(operator.or_, map(self.true, parts), NOWHERE)
            case Not(operand):
                return both(self.known(operand), ~self.true(operand))
            case Known(operand):
                return self.known(operand)
            case Missing(operand):
                return _gaps(operand, self.value(operand))
            case Member(operand, values):
                value = self.value(operand)
                return value == values[0] if len(values) == 1 else np.isin(value, values)
            case Compare("!=", left, right, exact):
                return both(self.known(term), ~self.true(Compare("=", left, right, exact)))
            case Compare(relation, left, right, exact):
                return _compared(relation, self.value(left), self.value(right), exact)
            case Condition():
                return self.leaf(term)
        return np.equal(self.value(term), 1)

    def _is_known(self, term: Term) -> Mask:
        match term:
            case And() | Or() | Not() | Compare() | Member():
                return both(*map(self.known, term.children))
            case Known() | Missing():
                return EVERYWHERE
        value = self.value(term)
        if term.type.kind in (Kind.NUMBER, Kind.DATE) and value.dtype.kind != "f":
            return EVERYWHERE
        least = value.min(initial=0)  # NaN if any is, and cheaper than a mask
        return ~_gaps(term, value) if _gaps(term, least) else EVERYWHERE


def gap_of(term: Term) -> float:
    return np.nan if term.type.kind in (Kind.NUMBER, Kind.DATE) else -1


def _gaps(term: Term, value: Array) -> Mask:
    gaps: Mask = value < 0 if gap_of(term) == -1 else value != value
    return gaps


def both(*masks: Mask) -> Mask:
    needed = [mask for mask in masks if mask is not EVERYWHERE]
    return reduce(operator.and_, needed) if needed else EVERYWHERE


def _compared(relation: str, left: Array, right: Array, exact: bool) -> Mask:
    compare: Callable[[Array, Array], Mask] = _COMPARISONS[relation]
    if exact:
        return compare(left, right)
    slack = np.where(np.isfinite(right), TOLERANCE * np.abs(right), 0)
    if relation == "=":
        return (left >= right - slack) & (left <= right + slack)
    return compare(left, right - slack if relation in (">=", "<") else right + slack)
