"""Views turned into relations."""

from functools import partial

import numpy as np

from pltr.engine.rows.evaluator import RowEvaluator, as_column
from pltr.engine.rows.passes import looks_across_rows, values_of
from pltr.plan.terms import ALWAYS, Field, PythonCall, Term, fields_of
from pltr.plan.values import View
from pltr.run import Run
from pltr.tables.column import Column
from pltr.tables.partitioned import Partitioned
from pltr.tables.relation import LazyColumn, Relation


def relation_of(view: View, run: Run) -> Relation:
    """The view's rows. Its columns are computed when they are read."""
    table = view.table
    if view.condition == ALWAYS and view.open and not view.computed:
        return table
    if isinstance(table, Partitioned) and not looks_across_rows([view.condition, *view.computed.values()]):
        terms = {name: view.term(name) for name in view.names}
        reads = {name: fields_of([view.condition, term]) for name, term in terms.items()}
        return table.derived(partial(_selected, view.condition, terms), reads)
    rows = RowEvaluator(table).positions(view.condition)
    selected = table.take(rows)
    if view.open and not view.computed:
        return selected

    def column(name: str) -> Column:
        term = view.term(name)
        if isinstance(term, Field):
            return selected.column(term.name)
        with np.errstate(all="ignore"):
            return as_column(term, values_of(table, term, run)[rows])

    hidden = [name for name in table.hidden if name not in view.computed] if view.open else []
    columns: dict[str, LazyColumn] = {name: partial(column, name) for name in (*view.names, *hidden)}
    relation = Relation(columns, len(selected), hidden=hidden)
    relation.figures = table.figures
    for name, term in view.computed.items():
        if any(isinstance(part, PythonCall) for part in term.walk()):
            relation.column(name)  # it may fail or change, so it runs with its statement
    return relation


def _selected(condition: Term, terms: dict[str, Term], names: list[str], part: Relation) -> Relation:
    evaluator = RowEvaluator(part)
    rows = evaluator.positions(condition)

    def column(term: Term) -> Column:
        return part.column(term.name) if isinstance(term, Field) else as_column(term, evaluator.full(term))

    return Relation.of({name: column(terms[name]).take(rows) for name in names})
