"""Functions of single values, which serve in row expressions, measures and formulas alike."""

from functools import partial, reduce

from pltr.errors import Error
from pltr.plan import operators, relations
from pltr.plan.registry import function
from pltr.plan.terms import GAP, Choice, Const, Member, Recode, RowRank, Term, apply, conjoin, disjoin
from pltr.plan.values import Fourfold, Value, described
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import ColumnType, Kind
from pltr.words import quote
lazy from pltr.plan.binder import Binder


def _numeric(operation: str, binder: Binder, arguments: tree.Arguments) -> Value:
    return apply(operation, *map(binder.number, arguments.listed))


def _of_date(operation: str, binder: Binder, arguments: tree.Arguments) -> Value:
    return apply(operation, _of_kind(binder, arguments.listed[0], "a date", Kind.DATE))


def _of_kind(binder: Binder, node: tree.Node, wanted: str, *kinds: Kind) -> Term:
    term = binder.term(node)
    if term.type.kind not in kinds:
        operators.check_doubt(term)
        raise binder.mismatch(node, term, wanted)
    return term


for _signature, _help, _example in (
    ("abs(x)", "The size of a number.", "R[abs(bp - 120)]"),
    ("sqrt(x)", "The square root.", "R[sqrt(bmi)]"),
    ("log(x)", "The natural logarithm.", "R[log(bp)]"),
    ("exp(x)", "e to the power x.", "exp(1)"),
    (
        "round(x[, digits])",
        "The nearest whole number, or to so many digits; a half goes to the even one.",
        "R[round(bmi)]",
    ),
    ("floor(x)", "The largest whole number that is not above x.", "R[floor(age / 10) as decade]"),
    (
        "hypergeometric_tail(a, b, c, d)",
        "Fisher's exact p for a first cell of at least a.",
        "hypergeometric_tail(8, 2, 1, 5)",
    ),
    (
        "hypergeometric_quantile(p, a, b, c, d)",
        "The least first cell that the share p of independent tables with these margins do not exceed.",
        "hypergeometric_quantile(0.99, 8, 2, 1, 5)",
    ),
    ("binomial_tail(k, n, p)", "The chance of at least k hits in n trials.", "binomial_tail(9, 10, 0.5)"),
):
    function(_signature, "rows", _help, _example)(partial(_numeric, _signature.partition("(")[0]))

for _name, _help in (
    ("year", "The year of a date."),
    ("month", "The month of a date, from 1."),
    ("weekday", "The day of the week; Monday is 1."),
    ("hour", "The hour of a date, from 0 to 23."),
):
    function(f"{_name}(date)", "rows", _help, f"R[{_name}(visit)]")(partial(_of_date, _name))


@function("rank(x)", "rows", "Each row's rank in its relation, from 1; ties take the average.", "R[bp, rank(bp)]")
def rank(binder: Binder, arguments: tree.Arguments) -> Value:
    [node] = arguments.listed
    term = operators.as_ordinal(binder, binder.term(node), node)
    if binder.rows is None:
        raise Error("rank needs the rows of a relation", "as in R[rank(bp)]")
    return RowRank(term, binder.rows.condition)


@function(
    "if(condition, a, b)",
    "rows",
    "a where the condition is true, b where it is false, and a gap where it is unknown.",
    "R[*, if(bmi > 60, missing, bmi) as bmi]",
)
def choice(binder: Binder, arguments: tree.Arguments) -> Value:
    condition = binder.condition(arguments.listed[0])
    nodes = arguments.listed[1:]
    branches = [relations.column_of(binder.but(takes=""), node) for node in nodes]
    present = [branch for branch in branches if branch != GAP]
    kinds = {branch.type.kind for branch in present}
    if kinds and kinds <= {Kind.CATEGORY, Kind.ORDERED}:
        common, present = operators.on_common_levels(*present)
    elif len(kinds) <= 1:
        common = (present or branches)[0].type
    elif kinds == {Kind.NUMBER, Kind.BOOLEAN}:
        present = [operators.as_number(binder, *pair) for pair in zip(present, nodes, strict=True)]
        common = present[0].type
    else:
        raise Error(f"if gives {' in one case and '.join(map(described, present))} in the other")
    gap = GAP if common.kind in (Kind.NUMBER, Kind.DATE) else Const(-1, of_type=common)
    then, otherwise = (gap if branch == GAP else present.pop(0) for branch in branches)
    return Choice(condition, then, otherwise, of_type=common)


@function('contains(x, "text")', "rows", "Whether a category's value holds the text.", 'R(contains(region, "th"))')
def contains(binder: Binder, arguments: tree.Arguments) -> Value:
    term = _of_kind(binder, arguments.listed[0], "a category", Kind.CATEGORY, Kind.ORDERED)
    text = binder.text(arguments.listed[1])
    return Member(term, tuple(code for code, label in enumerate(term.type.labels) if text in label))


@function(
    "ordered(x, level...)",
    "rows",
    "A category with its levels in this order, lowest first.",
    'R[*, ordered(exercise, "low", "mid", "high") as exercise]',
)
def ordered(binder: Binder, arguments: tree.Arguments) -> Value:
    source, *rest = arguments.listed
    term = _of_kind(binder, source, "a category", Kind.CATEGORY, Kind.ORDERED, Kind.BOOLEAN)
    levels = list(map(binder.text, rest))
    if len(set(levels)) < len(levels):
        raise Error("ordered names a level twice")
    labels = term.type.labels
    occurring = binder.host.histogram(binder.rows, term).values.tolist() if binder.rows else []
    if left_out := [quote(labels[code]) for code in occurring if labels[code] not in levels]:
        raise Error(f"{show(source)} also has {', '.join(left_out[:8])}", "name every level, lowest first")
    codes = tuple(levels.index(label) if label in levels else -1 for label in labels)
    return Recode(term, codes, of_type=ColumnType(Kind.ORDERED, levels))


@function(
    "product(x...)", "rows", "The product of numbers, or over a generator.", "product(P(e) for e in {smoker, bp > 140})"
)
def product(binder: Binder, arguments: tree.Arguments) -> Value:
    return reduce(partial(apply, "*"), map(binder.number, arguments.listed))


@function(
    "all(claim...)",
    "rows",
    "Joins claims, or those of a generator, by and.",
    "all(P(e) > 1% for e in {smoker, bp > 140})",
)
def every(binder: Binder, arguments: tree.Arguments) -> Value:
    return conjoin(*map(binder.condition, arguments.listed))


@function(
    "any(claim...)",
    "rows",
    "Joins claims, or those of a generator, by or.",
    "any(P(e) > 1% for e in {smoker, bp > 140})",
)
def some(binder: Binder, arguments: tree.Arguments) -> Value:
    return disjoin(*map(binder.condition, arguments.listed))


@function("fourfold(f11, f10, f01, f00)", "rows", "A rule from its four counts.", "lift(fourfold(15, 5, 75, 5))")
def fourfold(binder: Binder, arguments: tree.Arguments) -> Value:
    cells = list(map(binder.number, arguments.listed))
    for cell, node in zip(cells, arguments.listed, strict=True):
        if isinstance(cell, Const) and cell.value < 0:
            raise Error("a count cannot be negative", span=node.span)
    return Fourfold.of_cells(*cells)
