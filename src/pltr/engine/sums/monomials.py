"""A condition on holes as a signed sum of plain conjunctions, each of which a kernel can count.

`not ?c` is "?c is known" less "?c is true", and `a or b` is a + b − ab.
"""

from collections import Counter
from functools import reduce
from typing import NamedTuple

from pltr.plan.terms import And, Event, Known, Not, Or, Term, and_parts, known

_MAX_TERMS = 4096


class Monomial(NamedTuple):
    true: frozenset[str] = frozenset()
    known: frozenset[str] = frozenset()
    fixed: frozenset[Term] = frozenset()

    def times(self, other: Monomial) -> Monomial:
        return Monomial(self.true | other.true, self.known | other.known, self.fixed | other.fixed)


type Polynomial = dict[Monomial, int]


class _NotCountable(Exception):
    pass


def expanded(condition: Term) -> Polynomial | None:
    """None if a hole stands inside arithmetic, or the sum is too long."""
    try:
        return _expand(condition)
    except _NotCountable:
        return None


def _expand(term: Term) -> Polynomial:
    if not term.holes:
        return {Monomial(fixed=frozenset(and_parts(term))): 1}
    match term:
        case Event(name):
            return {Monomial(true=frozenset([name])): 1}
        case Known(Event(name)):
            return {Monomial(known=frozenset([name])): 1}
        case And(parts):
            return reduce(_product, map(_expand, parts))
        case Or(parts):
            return reduce(lambda a, b: added((a, 1), (b, 1), (_product(a, b), -1)), map(_expand, parts))
        case Not(operand):
            is_known = _expand(known(operand))
            return added((is_known, 1), (_product(is_known, _expand(operand)), -1))
    raise _NotCountable


def _product(first: Polynomial, second: Polynomial) -> Polynomial:
    if len(first) * len(second) > _MAX_TERMS:
        raise _NotCountable
    return added(*(({a.times(b): i * j}, 1) for a, i in first.items() for b, j in second.items()))


def added(*parts: tuple[Polynomial, int]) -> Polynomial:
    total: Counter[Monomial] = Counter()
    for polynomial, sign in parts:
        for monomial, factor in polynomial.items():
            total[monomial] += sign * factor
    return {monomial: factor for monomial, factor in total.items() if factor}
