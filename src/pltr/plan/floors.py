"""Reads the conditions of a search: which bound a count from below, and which are blind to the outcome."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pltr.errors import Error
from pltr.plan.claims import events_of, leaves, sides_of, tests_of
from pltr.plan.operators import MIRRORED
from pltr.plan.terms import (
    AdjustedP,
    Aggregate,
    Apply,
    Compare,
    Const,
    Dependence,
    Event,
    Field,
    Figure,
    Known,
    Pairs,
    Rows,
    Summary,
    Term,
    Test,
    and_parts,
    fixed_part,
    true_holes,
)
from pltr.tables.relation import Relation
lazy from pltr.plan.binder import Binder


class Floor(NamedTuple):
    """The events of these holes are true together in at `least` so many of the rows where `within` is."""

    table: Relation
    holes: frozenset[str]
    within: Term
    least: int

    @classmethod
    def of(cls, rows: Rows, least: float) -> Floor:
        return cls(
            rows.table, true_holes(rows.condition), fixed_part(rows.condition), max(1, math.ceil(min(least, 1e18)))
        )


class Bound(NamedTuple):
    """`value >= least`, or above it, where only the value depends on holes."""

    value: Term
    least: float
    strict: bool


def bound_of(binder: Binder, part: Term) -> Bound | None:
    if not isinstance(part, Compare):
        return None
    operator, value, limit = part.operator, part.left, part.right
    if not value.holes:
        operator, value, limit = MIRRORED[operator], limit, value
    if limit.holes or operator not in (">=", ">", "=") or limit.awaits_correction:
        return None
    least = binder.settled(limit)
    if least > 1 and _is_share(value):
        hint = f"for a number of rows, bound count(...) or f11; for a percentage, write {least:g}%"
        raise Error(f"a support or a probability is a share of at most 1, so it never reaches {least:g}", hint)
    return Bound(value, least, operator == ">") if least == least else None


def _is_share(term: Term) -> bool:
    match term:
        case Apply("/", (Summary("count", part), Summary("count", whole))):
            return part.table is whole.table and set(and_parts(whole.condition)) <= set(and_parts(part.condition))
        case Apply("min", operands):
            return any(map(_is_share, operands))
    return is_rank_support(term) and not isinstance(term, Pairs)


def is_rank_support(term: Term) -> bool:
    """Whether it is a count or a support of attribute sets, which no further attribute can raise."""
    match term:
        case Pairs("pairs", complete=()):
            return True
        case Apply("/", (Pairs("pairs", complete=()), total)):
            return not any(isinstance(node, Pairs) for node in total.walk())
        case Apply("-", (Const(1), Apply("/", (Pairs("spread" | "squared spread"), _)))):
            return True
    return False


def counted(binder: Binder, value: Term) -> Iterator[tuple[Rows, float]]:
    """The rows whose number a value grows with, each with the rows that one unit of the value takes at least."""
    match value:
        case Summary("count", rows):
            yield rows, 1
        case Figure("n_left" | "n_right" as name, Test(sides)):
            side = sides.left if (name == "n_left") != sides.mirrored else sides.right
            if isinstance(side, Rows):
                yield side, 1
        case Apply("/", (inner, divisor)) if not divisor.holes:
            if (scale := binder.settled(divisor)) >= 0:
                yield from ((rows, unit * scale) for rows, unit in counted(binder, inner))
        case Apply("/", (Summary("count", rows), Summary("count", whole))) if _is_support(rows, whole):
            yield rows, 0  # the support within a context that is itself a hole
        case Apply("min", operands):
            for operand in operands:
                yield from counted(binder, operand)


def _is_support(part: Rows, whole: Rows) -> bool:
    return not any(isinstance(condition, Known) for condition in and_parts(whole.condition)) and not any(
        isinstance(condition, Known) for condition in and_parts(part.condition)
    )


def floors_of(binder: Binder, bound: Bound) -> Iterator[Floor]:
    for rows, unit in counted(binder, bound.value):
        least = bound.least * unit if unit else 0
        if least > 0 or (least == 0 and bound.strict):
            yield Floor.of(rows, least * (1 - 2e-12) + (1e-3 if bound.strict and least == int(least) else 0))


class Outcome(NamedTuple):
    """What the tests of a formula look at."""

    columns: frozenset[str]
    holes: frozenset[str]

    @classmethod
    def of(cls, claim: Term) -> Outcome:
        tested: list[Term] = [value for test in tests_of(claim) for side in sides_of(test) for value in side.values]
        for leaf in leaves(claim):
            if isinstance(leaf, Dependence):
                tested += events_of(leaf)
        read = [node for term in tested for node in term.walk()]
        columns = frozenset(node.name for node in read if isinstance(node, Field))
        return cls(columns, frozenset(node.name for node in read if isinstance(node, Event)))

    def is_unseen_by(self, term: Term) -> bool:
        """Whether the term says nothing on how the outcome goes with what is searched."""
        match term:
            case _ if not term.holes:
                return not any(isinstance(node, AdjustedP) for node in term.walk())
            case Figure(name, Test()):
                return name in ("n_left", "n_right")
            case Summary(rows=rows) | Aggregate(rows=rows):
                read = set(_looked_at(rows))
                seen = {name for kind, name in read if name in (self.holes if kind is Event else self.columns)}
                holes = {name for kind, name in read if kind is Event}
                return not seen or (len(holes) == 1 and seen == holes)
            case Figure() | Test() | Dependence() | Pairs():
                return False
        return all(map(self.is_unseen_by, term.children))


def _looked_at(term: Term) -> Iterator[tuple[type, str]]:
    if isinstance(term, Field | Event):
        yield type(term), term.name
    elif not isinstance(term, Known):
        for child in term.children:
            yield from _looked_at(child)
