"""Binds `A >*name;δ B`, and the strata of `given`."""

import math
from dataclasses import replace
from typing import NamedTuple

from pltr.errors import Error, suggest
from pltr.plan import binning, operators, relations
from pltr.plan.claims import negate, tests_of
from pltr.plan.terms import (
    Bucket,
    Compare,
    Const,
    Recode,
    Rows,
    Sides,
    Strata,
    Term,
    Test,
    apply,
    conjoin,
    disjoin,
    known,
)
from pltr.plan.values import Value, View, described
from pltr.stats.predicates import FND, MEAN, PROBABILITY, RANK, Predicate
from pltr.stats.summaries import Histogram
from pltr.syntax import tree
from pltr.syntax.printer import Level, show
from pltr.tables.column import Kind
lazy from pltr.plan.binder import Binder

FREE_DELTAS = ("δ", "delta")
MAX_STRATA = 1_000_000
_PREDICATES_MEANT = {"median": "rank", "t": "mean", "sd": "spread", "variance": "spread", "pearson": "correlation"}


class Wording(NamedTuple):
    """The parts of a comparison's sentence, in the order written."""

    columns: tuple[str, str]  # empty for a number
    places: tuple[str, str]  # such as "where age > 65"
    given: str
    selected: tuple[Term, ...]  # each side's rows before its gaps are dropped


def bind(binder: Binder, node: tree.Contrast) -> Term:
    if binder.rows:
        raise Error("a test cannot be a condition on rows", f"compare values with {node.operator}, without the star")
    predicate = _named_predicate(binder, node)
    inside = binder.but(takes=predicate.takes if predicate else MEAN.takes)
    values = [_side(inside, side) for side in (node.left, node.right)]
    mirrored = not isinstance(values[0], View)
    first, second = values[::-1] if mirrored else values
    if not isinstance(first, View):
        raise Error("a predicate compares relations, and both sides are numbers", "compare numbers without the star")
    predicate = predicate or _default_predicate(binder, first)
    left = _rows(binder, predicate, first, node.right if mirrored else node.left)
    if isinstance(second, View):
        other = _rows(binder, predicate, second, node.right)
        _check_alike(first, second)
        if binder.place.strata:
            left, other = _stratified(binder, [first, second], [left, other])
        right: Term = other
        if len(left.condition.holes | right.holes) > 1 and not left.condition.holes & right.holes:
            binder.default_to_single(left, right)
    elif predicate.against_number is None or binder.place.strata:
        raise Error(f"{'given' if binder.place.strata else predicate.name} needs a relation on each side, not a number")
    else:
        right = second
        _check_numeric(first)
    delta, free = _delta(binder, node, predicate)

    def test(direction: int) -> Test:
        turned = -direction if mirrored else direction
        return Test(Sides(predicate, left, right, turned * delta + 0.0, mirrored), turned, turned, node.operator, free)

    views = [value if isinstance(value, View) else None for value in values]
    binder.found.wordings[test(1).sides] = binder.found.wordings[test(-1).sides] = _wording(binder, views)
    if node.operator in ("<", ">"):
        return test(1 if node.operator == ">" else -1)
    differs = disjoin(test(1), test(-1))
    return differs if node.operator == "<>" else negate(differs)


def _named_predicate(binder: Binder, node: tree.Contrast) -> Predicate | None:
    predicates = binder.scope.predicates
    if node.predicate is None or node.predicate.lower() in predicates:
        return predicates[node.predicate.lower()] if node.predicate else None
    meant = _PREDICATES_MEANT.get(node.predicate.lower(), node.predicate)
    raise Error(f"there is no predicate {node.predicate}", suggest(meant, predicates, "predicates"))


def _side(binder: Binder, node: tree.Node) -> View | Term:
    value = binder.bind(node)
    if isinstance(value, View):
        return value
    if not isinstance(value, Term):
        raise binder.mismatch(node, value, "a relation or a number")
    return operators.as_number(binder, value, node)


def _default_predicate(binder: Binder, view: View) -> Predicate:
    [(_, term)] = relations.columns_of(binder, view, 1, "a comparison")
    if term.type.kind in (Kind.ORDERED, Kind.DATE):
        return RANK
    return PROBABILITY if binder.is_condition(view, term) else MEAN


def _rows(binder: Binder, predicate: Predicate, view: View, node: tree.Node) -> Rows:
    try:
        columns = relations.columns_of(binder, view, 2 if predicate.takes == "two numbers" else 1, predicate.name)
        values = [_tested(binder, predicate, view, name, term) for name, term in columns]
    except Error as error:
        raise error.at(node.span) from None
    if binder.place.strata and predicate.within_strata is None:
        raise Error(f"given works with mean and probability, not with {predicate.name}")
    return view.rows(*values, labels=tuple(view.names))


def _tested(binder: Binder, predicate: Predicate, view: View, name: str, term: Term) -> Term:
    if predicate.takes == "one condition":
        if not binder.is_condition(view, term):
            example = f'= "{term.type.labels[0]}"' if len(term.type.levels) else "> 0"
            raise Error(
                f"{predicate.name} takes a condition, and {name} is none", f"project one, as in [{name} {example}]"
            )
        binder.default_to_single(term)
        return term if term.type.kind is Kind.BOOLEAN else Compare("=", term, Const(1), exact=True)
    if predicate is RANK and term.type.kind is Kind.DATE:
        return apply("/", term, operators.MICROSECONDS_A_DAY)
    if term.type.kind is Kind.ORDERED and predicate is not RANK:
        raise Error(f"{name} is an ordered category, which has no {predicate.name}", "compare it by rank")
    if term.type.kind in (Kind.CATEGORY, Kind.DATE):
        raise operators.not_a_number(term, name)
    return operators.as_ordinal(binder, term, tree.Name(name))


def _check_numeric(view: View) -> None:
    name, term = view.names[0], view.term(view.names[0])
    if term.type.kind in (Kind.ORDERED, Kind.DATE):
        hint = f'compare a share, as in [{name} > "..."] >*probability 50%'
        raise Error(f"{name} is {described(term)}, and does not compare with a number", hint)


def _check_alike(first: View, second: View) -> None:
    a, b = (view.term(view.names[0]).type for view in (first, second))
    if (a.kind is Kind.DATE) != (b.kind is Kind.DATE):
        raise Error("one side holds dates, and the other does not", "a date less a date is a number of days")
    if Kind.ORDERED in (a.kind, b.kind) and a.labels != b.labels:
        raise Error("the two sides are not on one scale", "give both the same levels with ordered(...)")


def _delta(binder: Binder, node: tree.Contrast, predicate: Predicate) -> tuple[float, bool]:
    """δ, and whether it was left free."""
    inner, written = binder.unwrapped(node.delta) if node.delta else (binder, None)
    if isinstance(written, tree.Name) and written.name in FREE_DELTAS and inner.scope.get(written.name) is None:
        if node.operator != "=":
            return 0.0, True
        written = None  # equivalence has no largest δ
    delta = float(inner.constant(written)) if written else 0.0
    span = node.delta.span if node.delta else None
    if not math.isfinite(delta):
        raise Error("δ must be a finite number", span=span)
    if node.operator == "<>" and delta < 0:
        raise Error("<>* needs a δ of 0 or more", span=span)
    if node.operator == "=" and delta <= 0:
        raise Error("=* needs a δ above 0", "say how close counts as equal, as in =*mean;5", span)
    if predicate in (FND, PROBABILITY) and abs(delta) > 1:
        raise Error(f"the δ of {predicate.name} lies between -1 and 1", "write a share as 0.05 or as 5%", span)
    return delta, False


def _stratified(binder: Binder, views: list[View], sides: list[Rows]) -> list[Rows]:
    """The sides may come from different relations, and a stratum must have one number in both."""
    sources = [view.origin or view for view in views]
    sources = [
        replace(source, computed={**source.computed, **view.added}) if view.added else source
        for source, view in zip(sources, views, strict=True)
    ]
    distinct = list(dict.fromkeys(sources))
    strata = dict(zip(distinct, _strata(binder, distinct), strict=True))
    return [
        replace(rows, condition=conjoin(rows.condition, known(strata[source].number)), strata=strata[source])
        for rows, source in zip(sides, sources, strict=True)
    ]


def _strata(binder: Binder, views: list[View]) -> list[Strata]:
    numbers: list[Term] = []
    size = 1
    for deferred in binder.place.strata:
        codes, levels = _stratum_codes(binder.opened(deferred), views, deferred.node)
        numbers = [apply("+", apply("*", a, levels), b) for a, b in zip(numbers, codes, strict=False)] or codes
        size *= levels
        if size > 64:  # most combinations may be empty
            numbers, size = _numbered(binder, views, numbers)
        if size > MAX_STRATA:
            raise Error(f"given makes more than {MAX_STRATA:,} strata", "use bins(x, 5)", deferred.node.span)
    return [Strata(number, max(size, 1)) for number in numbers]


def _stratum_codes(binder: Binder, views: list[View], node: tree.Node) -> tuple[list[Term], int]:
    binned = [bins.codes for view in views if (bins := binning.written_bins(binder.but(rows=view), view, node))]
    terms = [codes.operand for codes in binned] or [binder.but(rows=view).term(node) for view in views]
    kinds = {Kind.CATEGORY if term.type.kind is Kind.ORDERED else term.type.kind for term in terms}
    if len(kinds) > 1 and kinds != {Kind.NUMBER, Kind.BOOLEAN}:
        raise Error(f"{show(node)} is {' on one side and '.join(map(described, terms))} on the other", span=node.span)
    if binned:
        pooled = _pooled(binder, views, terms) if len(views) > 1 else None
        common = pooled and binning.written_bins(binder.but(rows=views[0]), views[0], node, pooled)
        codes = common.codes if common else binned[0]
        return [replace(codes, operand=term) for term in terms], len(codes.edges) + 1
    if any(term.holes for term in terms):
        raise Error("given takes columns, not holes", span=node.span)
    try:
        operators.check_doubt(*terms)
    except Error as error:
        raise error.at(node.span) from None
    if kinds == {Kind.CATEGORY}:
        terms = operators.on_common_levels(*terms)[1]
    if levels := min(len(term.type.levels) for term in terms):
        return [Recode(term, tuple(range(levels))) for term in terms], levels
    return _numbered(binder, views, terms)


def _pooled(binder: Binder, views: list[View], terms: list[Term]) -> Histogram:
    return Histogram.merged([binder.host.histogram(view, term) for view, term in zip(views, terms, strict=True)])


def _numbered(binder: Binder, views: list[View], terms: list[Term]) -> tuple[list[Term], int]:
    values = _pooled(binder, views, terms).values.tolist()
    return [Bucket(term, tuple(values[:-1])) for term in terms], max(len(values), 1)


def check_given(binder: Binder, node: tree.Formula, value: Value) -> None:
    if node.strata and not (isinstance(value, Term) and tests_of(value)):
        hint = "for a probability within a group, write P(x | z)"
        raise Error("given needs a comparison by mean or probability", hint, node.strata[0].span)
    if node.strata and isinstance(value, Term) and not all(test.sides.left.strata for test in tests_of(value)):
        hint = "write the comparison out, or name it with define"
        raise Error("a named verdict is settled, so given cannot change it", hint, node.strata[0].span)


def _wording(binder: Binder, views: list[View | None]) -> Wording:
    several = len({view.name for view in views if view}) > 1

    def place(view: View | None) -> str:
        if view is None:
            return ""
        level = Level.AND if len(view.selections) > 1 else Level.VALUE
        where = " and ".join(show(selection, level) for selection in view.selections)
        parts = f"in {view.name}" if several or not where else "", f"where {where}" if where else ""
        return " ".join(filter(None, parts))

    columns = [" and ".join(view.names) if view else "" for view in views]
    given = ", ".join(show(stratum.node) for stratum in binder.place.strata)
    selected = tuple(view.count() for view in views if view)
    return Wording((columns[0], columns[1]), (place(views[0]), place(views[1])), given, selected)
