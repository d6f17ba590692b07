"""Functions that make a number of a relation."""

from dataclasses import replace
from functools import partial, reduce

from pltr.plan import operators, relations
from pltr.plan.registry import function
from pltr.plan.terms import Aggregate, Const, Falling, Pairs, RowRank, Rows, Term, apply
from pltr.plan.values import Value, View
from pltr.syntax import tree
from pltr.tables.column import Kind
lazy from pltr.plan.binder import Binder

_KEEP_TYPE = {Kind.DATE: ("min", "max", "mean", "median"), Kind.ORDERED: ("min", "max")}


def _view(binder: Binder, nodes: tree.Nodes) -> View:
    """A relation or, as in `mean(bp)`, columns of the table at hand."""
    if len(nodes) == 1 and relations.is_relation(binder, nodes[0]):
        return binder.relation(nodes[0])
    return relations.project(binder, binder.rows or binder.table(), nodes)


def _rows(
    binder: Binder, nodes: tree.Nodes, name: str, wanted: int, *, ordinal: bool = False, view: View | None = None
) -> Rows:
    view = view or _view(binder, nodes)
    convert = operators.as_ordinal if ordinal else operators.as_number
    columns = relations.columns_of(binder, view, wanted, name)
    values = [convert(binder, term, tree.Name(label, span=nodes[0].span)) for label, term in columns]
    return view.rows(*values, labels=tuple(view.names))


@function("rows(R)", "summaries", "The number of rows.", "rows(R(age > 65))")
def rows(binder: Binder, arguments: tree.Arguments) -> Value:
    return binder.relation(arguments.listed[0]).count()


def _aggregate(name: str, binder: Binder, arguments: tree.Arguments) -> Term:
    view = _view(binder, arguments.listed)
    of_type = relations.columns_of(binder, view, 1, name)[0][1].type
    keeps_type = name in _KEEP_TYPE.get(of_type.kind, ())
    term = Aggregate(name, _rows(binder, arguments.listed, name, 1, ordinal=keeps_type, view=view))
    if not keeps_type:
        return term
    value = binder.settled(term)
    return Const(value if of_type.kind is Kind.DATE else int(value) if value == value else -1, of_type=of_type)


def _reduction(name: str, operation: str, binder: Binder, arguments: tree.Arguments) -> Value:
    """Of a relation's column, or of several numbers."""
    if len(arguments.listed) > 1:
        return reduce(partial(apply, operation), map(binder.number, arguments.listed))
    term = _aggregate(name, binder, arguments)
    return Const(binder.settled(term), of_type=term.type) if binder.rows else term


for _name, _help in ("mean", "The mean"), ("median", "The median"), ("sd", "The sample standard deviation"):
    function(f"{_name}(R[x])", "summaries", f"{_help}, without the gaps.", f"{_name}(R[bp])")(
        partial(_aggregate, _name)
    )

for _name, _operation, _help in ("sum", "+", "The sum"), ("min", "min", "The least"), ("max", "max", "The greatest"):
    _help += " of a column, without the gaps; or of several numbers, or over a generator."
    function(f"{_name}(x...)", "rows", _help, f"{_name}(R[bp])")(partial(_reduction, _name, _operation))


@function("pearson(R[x, y])", "summaries", "Pearson's correlation, on the rows without gaps.", "pearson(R[age, bp])")
def pearson(binder: Binder, arguments: tree.Arguments) -> Value:
    return Aggregate("pearson", _rows(binder, arguments.listed, "pearson", 2))


@function("spearman(R[x, y])", "summaries", "Pearson's correlation of the mid-ranks.", "spearman(R[age, bp])")
def spearman(binder: Binder, arguments: tree.Arguments) -> Value:
    both = _rows(binder, arguments.listed, "spearman", 2, ordinal=True)
    return Aggregate("pearson", replace(both, values=tuple(RowRank(value, both.condition) for value in both.values)))


@function("kendall(R[x, y])", "summaries", "Kendall's τ-b, which allows for ties.", "kendall(R[age, bp])")
def kendall(binder: Binder, arguments: tree.Arguments) -> Value:
    both = _rows(binder, arguments.listed, "kendall", 2, ordinal=True)
    x, y = both.values

    def pairs(*attributes: Term) -> Term:
        return Pairs("pairs", both.table, both.condition, both.condition, attributes)

    return apply("/", apply("-", pairs(x, y), pairs(x, Falling(y))), apply("sqrt", apply("*", pairs(x), pairs(y))))
