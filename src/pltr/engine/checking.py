"""The result of a formula without holes: a search with one candidate."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pltr.arrays import Floats
from pltr.engine.chunks import NO_HOLES
from pltr.engine.counter import Counter
from pltr.engine.judge import Judge, summaries_in
from pltr.engine.rows.views import relation_of
from pltr.errors import Error
from pltr.plan import definitions
from pltr.plan.binder import Binder
from pltr.plan.claims import figures_of, holds_a_test, leading_value, leaves, sides_of, tests_of
from pltr.plan.operators import moment_of
from pltr.plan.terms import (
    And,
    Apply,
    Compare,
    Const,
    Dependence,
    Or,
    Pairs,
    Rows,
    Term,
    Test,
    apply,
    conjoin,
    count,
    histogram,
    is_whole,
)
from pltr.plan.values import CELLS, AttributeRule, AttributeSet, Fourfold, Value, View, described
from pltr.results.rule import RankRule, Rule
from pltr.results.table import Table
from pltr.results.verdict import Contrast, Instance, Verdict
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.printer import Level, show
from pltr.tables.column import Kind
from pltr.words import counted

MAIN_MEASURES = (
    *("support", "confidence", "lift", "leverage", "conviction"),
    *("risk_ratio", "risk_difference", "odds_ratio", "phi", "fisher_p"),
)


def number_of(judge: Judge, term: Term) -> float:
    """An int if it is a count."""
    value = float(judge.value(term)[0])
    return int(value) if is_whole(term) and abs(value) < 2**63 and value.is_integer() else value


class Checker:
    def __init__(self, counter: Counter, binder: Binder) -> None:
        self.counter, self.binder = counter, binder
        self.judge = Judge(counter, NO_HOLES)
        self.number = partial(number_of, self.judge)

    def result(self, node: tree.Node, value: Value) -> Any:
        match value:
            case View():
                return Table(relation_of(value, self.counter.run)) if value.result is None else value.result
            case str():
                return value
            case Fourfold():
                return self._rule(node, value)
            case AttributeRule(left, right, figures):
                z, x = (show(side.words)[1:-1] for side in (left, right))
                values = {name: self.number(term) for name, term in figures.items()}
                pairs = figures["pairs"]
                assert isinstance(pairs, Pairs)
                return RankRule(self._formula(node), z, x, values, pairs)
            case Term():
                self._count(value, *self.binder.found.left_out)
                return self._verdict(node, value) if value.type.kind is Kind.BOOLEAN else self._plain(value)
        hint = "measure it, as in supp_tau([a, b])" if isinstance(value, AttributeSet) else "name it with let"
        raise Error(f"{described(value)} has no value to show", hint, node.span)

    def _count(self, *terms: Term) -> None:
        """Everything in one pass over the rows."""
        self.counter.count([summary for term in terms for summary in summaries_in(term)], NO_HOLES)

    def _formula(self, node: tree.Node) -> str:
        return show(self.binder.spelled(node, alone=True))

    def _left_out(self) -> int:
        return int(max(map(self.number, self.binder.found.left_out), default=0))

    def _plain(self, term: Term) -> Any:
        value = self.number(term)
        if dropped := self._left_out():
            self.counter.run.listener.note(f"{counted(dropped, 'row')} left out for gaps.")
        if term.type.kind is Kind.NUMBER or value != value:
            return value
        if term.type.kind is Kind.DATE:
            return moment_of(value)
        return term.type.labels[int(value)] if value >= 0 else math.nan

    def _rule(self, node: tree.Node, table: Fourfold) -> Rule:
        self._count(*table.cells.values())

        def measure(name: str, *, built_in: bool = False) -> float | None:
            term = definitions.measure(self.binder.but(built_in=built_in), name, table)
            return None if term is None else self.number(term)

        figures: dict[str, Any] = {name: self.number(table.cells[name]) for name in (*CELLS, "n")}
        if any(cell < 0 for cell in figures.values()):
            raise Error("a count cannot be negative", span=node.span)
        figures |= {name: partial(measure, name, built_in=True) for name in MAIN_MEASURES}
        figures["dropped"] = self.number(table.dropped) if table.view else 0
        left, right = [show(words, Level.OR) for words in table.words] or ("z", "x")
        return Rule(self._formula(node), left, right, figures, measure)

    def _verdict(self, node: tree.Node, claim: Term) -> Verdict:
        terms = figures_of(claim)
        figures: dict[str, Any] = {"truth": partial(self.number, terms.pop("truth")), "p": self.number(terms.pop("p"))}
        figures["holds"] = bool(self.judge.true(claim)[0])
        instance = None
        if use := next((use for use in self.binder.found.associations if use.claim == claim), None):
            terms = {"support": use.support, "strength": leading_value(use.strength), **terms}
            contexts, subjects = (tuple(map(show, words)) for words in use.words)
            instance = Instance(use.name, contexts, subjects, use.help)
        elif isinstance(next(leaves(claim), None), Compare):
            terms = {"value": leading_value(claim), **terms}
        if not (tests := tests_of(claim)):
            del terms["max_delta"]
        figures |= {name: partial(self.number, term) for name, term in terms.items()}
        figures["reason"] = self.judge.reason(claim)
        figures |= self._rows_of(tests[0]) if tests else {"dropped": self._left_out()}
        contrast = self._contrast(claim)
        return Verdict(
            self._formula(node),
            figures,
            self.judge.alpha,
            _sidedness(claim, contrast),
            contrast=contrast,
            instance=instance,
            parts=[] if contrast else self._parts(node),
            claim=claim,
        )

    def _rows_of(self, test: Test) -> dict[str, Callable[[], float]]:
        sides, wording = sides_of(test), self.binder.found.wordings.get(test.sides)
        dropped: Term = Const(0)
        for selected, side in zip(wording.selected if wording else (), sides, strict=False):
            dropped = apply("+", dropped, apply("-", selected, count(side.table, side.condition)))
        shared: Term = Const(0)
        if len(sides) == 2 and sides[0].table is sides[1].table:
            shared = count(sides[0].table, conjoin(sides[0].condition, sides[1].condition))

        def rows_in(term: Term) -> float:
            self._count(dropped, shared)
            return self.number(term)

        return {"dropped": partial(rows_in, dropped), "shared": partial(rows_in, shared)}

    def _parts(self, node: tree.Node) -> list[Verdict]:
        formula = node if isinstance(node, tree.Formula) else None
        body = formula.body if formula else node
        if not isinstance(body, tree.Logic):
            return []
        binder = self.binder.within(formula) if formula else self.binder
        return [self._verdict(part, binder.condition(part)) for part in body.parts]

    def _contrast(self, claim: Term) -> Contrast | None:
        """How the claim was put, if it is one comparison."""
        tests = tests_of(claim)
        if not tests or (wording := self.binder.found.wordings.get(tests[0].sides)) is None:
            return None
        test, sides = tests[0], tests[0].sides
        if len(list(leaves(claim))) != (2 if test.operator in ("<>", "=") else 1):
            return None
        is_negated = (test.sign != test.direction) != (test.operator == "=")
        number = math.nan if isinstance(sides.right, Rows) else self.number(sides.right)
        values = sides.left.values[0]
        levels = (getattr(values, "operand", values) if sides.predicate.name == "rank" else values).type.labels
        return Contrast(
            sides.predicate,
            test.operator,
            is_negated,
            sides.margin * test.direction + 0.0,  # 0 for −0
            test.free_delta,
            number,
            wording,
            partial(self._histograms, test),
            levels,
            partial(self._truth_at, claim),
            _is_dates_as_days(values),
        )

    def _histograms(self, test: Test) -> list[Histogram | None]:
        wanted = [histogram(Rows(side.table, side.condition, side.values[:1]), bins=1) for side in sides_of(test)]
        with np.errstate(all="ignore"):
            found: list[Histogram | None] = [*self.counter.count(wanted, NO_HOLES), None][:2]
        return found[::-1] if test.sides.mirrored else found

    def _truth_at(self, claim: Term, deltas: Floats) -> Floats:
        def moved(term: Term, delta: float) -> Term:
            if isinstance(term, Test):
                return replace(term, sides=replace(term.sides, margin=term.direction * delta))
            return term.map_children(lambda part: moved(part, delta))

        with np.errstate(all="ignore"):
            return np.array([Judge(self.counter, NO_HOLES).truth(moved(claim, float(delta)))[0] for delta in deltas])


def _is_dates_as_days(term: Term) -> bool:
    return isinstance(term, Apply) and term.operation == "/" and any(p.type.kind is Kind.DATE for p in term.children)


def _sidedness(claim: Term, contrast: Contrast | None) -> str:
    if not holds_a_test(claim):
        return ""
    if contrast:
        if isinstance(claim, Or):
            return "two-sided"
        return "two one-sided tests" if isinstance(claim, And) else "one-sided"
    tested = [leaf for leaf in leaves(claim) if holds_a_test(leaf)]
    if len(tested) > 1:
        return "combined"
    return "two-sided" if isinstance(tested[0], Dependence) else "one-sided"
