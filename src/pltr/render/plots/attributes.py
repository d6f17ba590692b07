"""From a formula about a set of attributes to the columns that it ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pltr.engine.host import DataHost
from pltr.errors import Error
from pltr.plan.binder import Binder, Place
from pltr.plan.scope import Scope
from pltr.plan.terms import Pairs, Term
from pltr.results.rule import RankRule
from pltr.results.sentences import number
from pltr.results.table import Answers
from pltr.run import Listener, Run
from pltr.settings import Settings
from pltr.syntax import tree
from pltr.syntax.parser import parse
from pltr.syntax.printer import show


class Attributes(NamedTuple):
    title: str
    names: list[str]  # as written, such as -humid
    pairs: Pairs


def named_in(binder: Binder, node: tree.Node) -> Attributes | None:
    """The set, if that is what the formula is about: `[a, -b]` has no value, and `supp_tau([a, -b])` only a number."""
    formula = node if isinstance(node, tree.Formula) else tree.Formula(node)
    body = binder.unwrapped(formula.body)[1]
    if isinstance(body, tree.Chain):
        body = body.operands[0]
    if isinstance(body, tree.Call) and show(body.callee).startswith("supp_") and len(body.arguments.listed) == 1:
        body = binder.unwrapped(body.arguments.listed[0])[1]
    if not isinstance(body, tree.Attributes):
        return None
    measured = _measured(formula, body.members)
    support, pairs = _bound(binder, measured)
    title = f"{show(measured)} is {number(binder.host.number(support))}"
    return Attributes(title, list(map(show, body.members)), pairs)


def of_rule(rule: RankRule) -> Attributes:
    members = parse(f"[{rule.antecedent}, {rule.consequent}]")[0].children
    return Attributes(f"{rule.sentence[:1].upper()}{rule.sentence[1:]}.", list(map(show, members)), rule.counted)


def of_answers(answers: Answers, formulas: Sequence[tree.Node]) -> list[Attributes]:
    """Empty if they are about something else, or lean on names that only their session knows."""
    if (view := answers.account.view) is None:
        return []
    searched = view.origin or view
    host = DataHost(Run(Settings(), Listener()))
    found = []
    for node in formulas:
        formula = node if isinstance(node, tree.Formula) else tree.Formula(node)
        sets = [part for part in formula.body.walk() if isinstance(part, tree.Attributes)]
        members = tuple(dict.fromkeys(member for part in sets for member in part.members))
        if not members:
            return []
        scope = Scope({searched.name: searched}, {searched.name})
        try:
            _, pairs = _bound(Binder(scope, host, Place(formula)), _measured(formula, members))
        except Error:
            return []
        found.append(Attributes(show(formula), list(map(show, members)), pairs))
    figure = "confidence" if "confidence" in answers.relation else "value"
    values = answers.relation.take(np.array(answers.first_screen()[: len(found)], np.intp)).column(figure).numbers()
    return [one._replace(title=f"{one.title}: {figure} {number(v)}") for one, v in zip(found, values, strict=True)]


def _measured(formula: tree.Formula, members: tree.Nodes) -> tree.Formula:
    call = tree.Call(tree.Name("supp_tau"), tree.Arguments((tree.Attributes(members),)))
    return tree.Formula(call, formula.relation, formula.versus)


def _bound(binder: Binder, measured: tree.Formula) -> tuple[Term, Pairs]:
    support = binder.term(measured)
    return support, next(part for part in support.walk() if isinstance(part, Pairs))
