"""How a procedure reads its relation, and hands back a new one."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from pltr.arrays import Floats, Ints
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.views import relation_of
from pltr.errors import Error
from pltr.plan.binder import Binder
from pltr.plan.terms import Term
from pltr.plan.values import View
from pltr.results.table import Table
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import Column
from pltr.tables.relation import LazyColumn, Relation


def without_holes(node: tree.Node, *terms: Term) -> None:
    if holes := frozenset[str]().union(*(term.holes for term in terms)):
        raise Error(f"this may not depend on ?{min(holes)}", "it is needed before the search starts", node.span)


def gathered(binder: Binder, view: View) -> View:
    """The view's rows as a table of their own."""
    return View(relation_of(view, binder.host.run), view.name)


def source(binder: Binder, node: tree.Node) -> View:
    """A procedure's relation, with its selection and projection carried out."""
    view = binder.relation(node)
    without_holes(node, view.condition, *view.computed.values())
    return gathered(binder, view)


def row_numbers(binder: Binder, view: View, node: tree.Node) -> Floats:
    """A row expression's value in each row of a `source`."""
    term = binder.but(rows=view).number(node)
    without_holes(node, term)
    return RowEvaluator(view.table).full(term).astype(float, copy=False)


def with_figures(relation: Relation, figures: Mapping[str, Column], without: Collection[str] = ()) -> Relation:
    """The relation with computed columns added, or put in the place of its own."""
    kept: dict[str, LazyColumn] = {
        name: partial(relation.column, name) for name in (*relation.names, *relation.hidden) if name not in without
    }
    hidden = [name for name in relation.hidden if name in kept and name not in figures]
    extended = Relation({**kept, **figures}, len(relation), hidden=hidden)
    extended.figures = relation.figures.union(figures)
    return extended


def taken(relation: Relation, rows: Ints) -> Relation:
    some = relation.take(rows)
    some.figures = relation.figures
    return some


def answer(
    name: str, arguments: tree.Arguments, relation: Relation, notes: Sequence[str] = (), *, whole: bool = False
) -> View:
    written = show(tree.Call(tree.Name(name), arguments))
    return View(relation, written, result=Table(relation, notes, whole=whole))
