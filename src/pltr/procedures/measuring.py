"""Measures evaluated on many four-fold tables at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from pltr.arrays import Floats
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.errors import Error, nearest
from pltr.plan import definitions
from pltr.plan.binder import Binder
from pltr.plan.scope import library
from pltr.plan.terms import Field, Rows, Term
from pltr.plan.values import CELL_NAMES, CELLS, Fourfold, View
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.relation import Relation

# Those of Tan, Kumar and Srivastava, in their order.
DEFAULT_MEASURES = (
    *("phi", "lambda", "odds_ratio", "yule_q", "yule_y", "kappa", "mutual_information", "j_measure_max", "gini_max"),
    *("support", "confidence_max", "laplace_max", "conviction_max", "lift", "cosine", "leverage", "certainty_max"),
    *("added_value_max", "collective_strength", "jaccard", "klosgen_max"),
)
_BLOCK_TABLES = 1 << 14  # the measures share their intermediate arrays, which then stay in cache


def known_measures(binder: Binder) -> list[str]:
    """The cells, the margins, and the built-in and user's measures."""
    defined = {**library(), **binder.scope.definitions}
    return [*CELL_NAMES, *(name for name, definition in defined.items() if definition.keyword == "measure")]


def named_measures(binder: Binder, nodes: tree.Nodes) -> list[str]:
    """The measures that arguments name, or else the default ones."""
    known = known_measures(binder)
    names = []
    for node in nodes:
        _, named = binder.unwrapped(node)
        if not isinstance(named, tree.Name):
            raise Error(f"{show(named)} is no measure's name", "give it one with measure name = ...", node.span)
        if named.name not in known:
            match = nearest(named.name, known)
            hint = f"did you mean {match}?" if match else f"define it with measure {named.name} = ..."
            raise Error(f"there is no measure {named.name}", hint, node.span)
        names.append(named.name)
    return list(dict.fromkeys(names or DEFAULT_MEASURES))


def cells_of(view: View) -> list[Floats]:
    """The four cells of each row of a `source`."""
    table, evaluator = Fourfold.of_columns(view), RowEvaluator(view.table)
    cells = [evaluator.number(table.cells[name]) for name in CELLS]
    for name, counts in zip(CELLS, cells, strict=True):
        if (wrong := (counts < 0) | (counts == np.inf)).any():
            row = wrong.argmax()
            raise Error(f"{name} is {counts[row]:g} in row {row + 1:,} of {view.name}", "a cell is a count of rows")
    return cells


def measure_values(binder: Binder, names: Iterable[str], cells: Sequence[Floats]) -> Floats:
    """A row for each measure, and a column for each table."""
    table = Fourfold.of_cells(*map(Field, CELLS))
    terms = [term for name in names if (term := definitions.measure(binder, name, table)) is not None]
    for term in terms:
        _check_reads_only_cells(term)
    tables = Relation.of(dict(zip(CELLS, cells, strict=True)))
    values = np.empty((len(terms), len(tables)))

    def fill(start: int) -> None:
        block = slice(start, start + _BLOCK_TABLES)
        evaluator = RowEvaluator(tables.take(block))
        for row, term in zip(values, terms, strict=True):
            row[block] = evaluator.value(term)

    list(binder.host.run.map(fill, range(0, len(tables), _BLOCK_TABLES)))
    return values


def _check_reads_only_cells(term: Term) -> None:
    if any(isinstance(node, Rows) for node in term.walk()):
        raise Error("this measure reads a table, beside its four cells", "name that figure with let first")
