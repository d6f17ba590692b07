"""Binds sets of rank-correlated attributes, their supports and their rules."""

from dataclasses import replace

from pltr.errors import Error
from pltr.plan import names, operators
from pltr.plan.registry import function
from pltr.plan.terms import GAP, Apply, Falling, Pairs, Term, Terms, apply, conjoin, count
from pltr.plan.values import AttributeRule, AttributeSet, Value
from pltr.syntax import tree
lazy from pltr.plan.binder import Binder


def is_attribute_set(binder: Binder, node: tree.Node) -> bool:
    return isinstance(binder.unwrapped(node)[1], tree.Attributes)


def attribute_set(binder: Binder, node: tree.Attributes) -> AttributeSet:
    if binder.rows:
        raise Error("a list in brackets needs a relation before it", "a set of values takes braces: {1, 2}")
    inside = binder.but(rows=binder.table())
    return AttributeSet(tuple(_attribute(inside, member) for member in node.members), binder.spelled(node))


def _attribute(inside: Binder, node: tree.Node) -> Term:
    inside, node = inside.unwrapped(node)
    match node:
        case tree.Hole():
            return inside.hole(node, inside.table(), is_attributes=True)
        case tree.Unary("-", operand):
            turned = _attribute(inside, operand)
            if turned.holes:
                raise Error("a hole tries both directions by itself", "remove the -", node.span)
            return opposite(turned)
    return operators.as_ordinal(inside, inside.term(node), node)


def opposite(attribute: Term) -> Term:
    return attribute.operand if isinstance(attribute, Falling) else Falling(attribute)


def _set(binder: Binder, node: tree.Node) -> AttributeSet:
    if not is_attribute_set(binder, node):
        raise names.FreeName("attributes stand in brackets", "as in [temp, -humid]", node.span)
    value = binder.but(rows=None).bind(node)
    assert isinstance(value, AttributeSet)
    return value


def _pairs(binder: Binder, attributes: Terms, complete: Terms = ()) -> Pairs:
    first = binder.table()
    second = binder.place.versus or first
    if second.table is not first.table:
        raise Error("versus compares two selections of one table", 'as in W(city = "a") versus W(city = "b")')
    return Pairs("pairs", first.table, first.condition, second.condition, attributes, complete)


def support_of(pairs: Pairs) -> Term:
    """The pairs over n1·n2 − c(c + 1)/2 for c shared rows, which is n(n − 1)/2 within one relation."""
    first, second = count(pairs.table, pairs.first), count(pairs.table, pairs.second)
    shared = count(pairs.table, conjoin(pairs.first, pairs.second))
    total = apply("-", apply("*", first, second), apply("/", apply("*", shared, apply("+", shared, 1)), 2))
    return apply("/", replace(pairs, statistic="pairs"), total)


def attribute_rule(binder: Binder, left_node: tree.Node, right_node: tree.Node) -> AttributeRule:
    left, right = _set(binder, left_node), _set(binder, right_node)
    pairs = _pairs(binder, (*left.members, *right.members))
    confidence = apply("/", pairs, _pairs(binder, left.members, right.members))
    return AttributeRule(left, right, {"pairs": pairs, "support": support_of(pairs), "confidence": confidence})


@function(
    "supp_tau([x...])",
    "attributes",
    "The share of pairs of rows in which every attribute moves strictly its way.",
    "supp_tau([age, bp, -pulse])",
)
def supp_tau(binder: Binder, arguments: tree.Arguments) -> Term:
    return support_of(_pairs(binder, _set(binder, arguments.listed[0]).members))


@function(
    "expected_tau([x...])", "attributes", "supp_tau if the attributes were independent.", "expected_tau([age, bp])"
)
def expected_tau(binder: Binder, arguments: tree.Arguments) -> Value:
    return expected(supp_tau(binder, arguments)) or GAP


def expected(support: Term) -> Term | None:
    """What a `supp_tau` would be under independence; None for any other term."""
    match support:
        case Apply("/", (Pairs("pairs", table, first, second, attributes, ()), total)) if not isinstance(total, Pairs):
            return apply("/", Pairs("expected", table, first, second, attributes), total)
    return None


def _rank_support(binder: Binder, arguments: tree.Arguments, power: int) -> Value:
    if binder.place.versus:
        raise Error("only supp_tau and rules work with versus", "ranks belong to one relation")
    return spread_support(_pairs(binder, _set(binder, arguments.listed[0]).members), power)


def spread_support(pairs: Pairs, power: int) -> Term:
    """supp_F (power 1) or supp_rho of the same attributes and rows."""
    spread, n = replace(pairs, statistic="spread" if power == 1 else "squared spread"), count(pairs.table, pairs.first)
    return apply("-", 1, apply("/", spread, apply("*", n, apply("^", apply("-", n, 1), power))))


@function("supp_F([x...])", "attributes", "1 less the mean spread of a row's ranks, as a share.", "supp_F([age, bp])")
def supp_footrule(binder: Binder, arguments: tree.Arguments) -> Value:
    return _rank_support(binder, arguments, 1)


@function("supp_rho([x...])", "attributes", "1 less the mean squared spread of a row's ranks.", "supp_rho([age, bp])")
def supp_rho(binder: Binder, arguments: tree.Arguments) -> Value:
    return _rank_support(binder, arguments, 2)


def check_versus(node: tree.Formula, value: Value) -> None:
    counts_pairs = isinstance(value, Term) and any(isinstance(part, Pairs) for part in value.walk())
    if node.versus and not (counts_pairs or isinstance(value, AttributeRule)):
        raise Error("versus works with supp_tau and with rules between attribute sets", span=node.versus.span)
