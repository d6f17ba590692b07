"""Tan, Kumar and Srivastava's way to choose a measure, for any list of four-fold tables."""

import numpy as np

from pltr.arrays import Floats
from pltr.errors import Error, suggest
from pltr.plan.binder import Binder
from pltr.plan.registry import function
from pltr.plan.values import CELLS, Value, View
from pltr.procedures import ranking
from pltr.procedures.measuring import cells_of, known_measures, measure_values, named_measures
from pltr.procedures.views import answer, row_numbers, source, taken, with_figures
from pltr.results.sentences import number
from pltr.syntax import tree
from pltr.syntax.printer import show
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation
from pltr.words import counted, quote

_METHODS = {"disjoint": ranking.pick_disjoint, "random": ranking.pick_random}
_RULES = "(find ?z => bp > 140 with ?z from {age, bmi, smoker})"


def _values(binder: Binder, view: View, names: list[str]) -> Floats:
    values = measure_values(binder, names, cells_of(view))
    # A mined rule's support counts the rows with gaps too, which its cells do not.
    if "support" in names and "support" in view and view.table.type("support").kind is Kind.NUMBER:
        shares = view.table.column("support").numbers()
        if not (shares > 1).any():
            values[names.index("support")] = shares
    return values


def _columns(names: list[str], values: Floats) -> dict[str, Column]:
    return {name: Column.of(row) for name, row in zip(names, values, strict=True)}


def _summary(names: list[str], figures: dict[str, Column]) -> Relation:
    return with_figures(Relation.of({"measure": Column.of(names)}), figures)


@function(
    "measures(T[, measure...])",
    "relations",
    "A list of four-fold tables, with a column for each measure. A column that is there already stays as it is.",
    f"measures({_RULES}, phi, odds_ratio)",
)
def measures(binder: Binder, arguments: tree.Arguments) -> Value:
    view = source(binder, arguments.listed[0])
    names = [name for name in named_measures(binder, arguments.listed[1:]) if name not in view]
    columns = _columns(names, measure_values(binder, names, cells_of(view)))
    return answer("measures", arguments, with_figures(view.table, columns))


@function(
    "ranks(T[, measure...])",
    "relations",
    "A list of four-fold tables, with each one's rank by each measure: 1 is the largest, and ties take the lowest. "
    "Where T has the column lift already, it stays, and the rank is in lift_rank.",
    f"ranks({_RULES}, phi, odds_ratio)",
)
def ranks(binder: Binder, arguments: tree.Arguments) -> Value:
    view, names = source(binder, arguments.listed[0]), named_measures(binder, arguments.listed[1:])
    columns = {
        f"{name}_rank" if name in view else name: Column.of(row if np.isnan(row).any() else row.astype(np.int64))
        for name, row in zip(names, ranking.ranks(_values(binder, view, names), binder.host.run), strict=True)
    }
    renamed = [name for name in columns if name not in names]
    notes = [f"Columns that were there already are kept; see {', '.join(renamed)}."] if renamed else []
    return answer("ranks", arguments, with_figures(view.table, columns), notes)


@function(
    "similarity(T[, measure...])",
    "relations",
    "For each two measures, the correlation of the ranks that they give to a list of four-fold tables.",
    f"similarity({_RULES}, phi, lift, jaccard)",
)
def similarity(binder: Binder, arguments: tree.Arguments) -> Value:
    view, names = source(binder, arguments.listed[0]), named_measures(binder, arguments.listed[1:])
    values = _values(binder, view, names)
    matrix = ranking.similarity(values, binder.host.run)
    notes = _notes_on_undefined(names, values)
    pairs = matrix[np.triu_indices(len(names), 1)]
    if (pairs := pairs[pairs == pairs]).size:
        over = counted(len(view.table), "table")
        notes.insert(0, f"Over {over}, the mean correlation of two measures is {number(pairs.mean())}.")
    return answer("similarity", arguments, _summary(names, _columns(names, matrix)), notes, whole=True)


def _notes_on_undefined(names: list[str], values: Floats) -> list[str]:
    if values.shape[1] < 2:
        return ["A correlation takes at least 2 tables."]
    undefined = np.isnan(values)
    if not undefined.any():
        return []
    which = ", ".join(name for name, row in zip(names, undefined, strict=True) if row.any())
    tables = counted(int(undefined.any(axis=0).sum()), "table")
    return [
        f"For {tables} a measure is undefined ({which}); each correlation leaves out those where one of its two is."
    ]


@function(
    "standardize(T)",
    "relations",
    "Each four-fold table scaled to equal margins, keeping its odds ratio and its total.",
    f"standardize({_RULES})",
)
def standardize(binder: Binder, arguments: tree.Arguments) -> Value:
    view = source(binder, arguments.listed[0])
    f11, f10, f01, f00 = cells_of(view)
    agreeing, differing, half = np.sqrt(f11 * f00), np.sqrt(f10 * f01), (f11 + f10 + f01 + f00) / 2
    diagonal, rest = (half * (root / (agreeing + differing)) for root in (agreeing, differing))
    cells = [diagonal, rest, rest, diagonal]
    stale = [
        name
        for name in known_measures(binder)
        if name in view and name not in CELLS and view.table.type(name).kind is Kind.NUMBER
    ]
    columns = {view.resolve(name) or name: Column.of(cell) for name, cell in zip(CELLS, cells, strict=True)}
    columns |= _columns(stale, measure_values(binder, stale, cells))
    notes = [f"Computed again from the new cells: {', '.join(stale)}."] if stale else []
    if undefined := np.count_nonzero(np.isnan(diagonal)):
        notes.append(f"Undefined for {counted(int(undefined), 'table')} with a gap, or with an empty row or column.")
    return answer("standardize", arguments, with_figures(view.table, columns), notes)


@function(
    'pick(T, k[, measure...]; method = "disjoint")',
    "relations",
    'k tables for an expert to rank: some on which the measures disagree, or with method = "random" any. '
    "sample_error is the largest difference between their similarity matrix and that of all the tables.",
    f"pick({_RULES}, 5)",
)
def pick(binder: Binder, arguments: tree.Arguments) -> Value:
    tables, size, *rest = arguments.listed
    k, names = binder.whole_number(size, "the number of tables to pick"), named_measures(binder, tuple(rest))
    method = next((binder.text(option.value) for option in arguments.options), "disjoint")
    if method not in _METHODS:
        hint = suggest(quote(method), map(quote, _METHODS), "methods")
        raise Error(f"there is no method {quote(method)}", hint, arguments.options[0].span)
    view, run = source(binder, tables), binder.host.run
    values = _values(binder, view, names)
    chosen = _METHODS[method](values, k, run)
    full, sample = ranking.similarity(values, run), ranking.similarity(values[:, chosen], run)
    differences = np.abs(sample - full)[np.triu_indices(len(names), 1)]
    error = float(np.fmax.reduce(differences, initial=np.nan))
    notes = [f"There are no more than {counted(len(chosen), 'table')} to pick from."] if len(chosen) < k else []
    if error == error:
        notes.append(
            f"Their similarity matrix differs from that of all {len(view.table):,} by at most {number(error)}."
        )
    if blind := [
        name for name, a, b in zip(names, sample.diagonal(), full.diagonal(), strict=True) if b == b and a != a
    ]:
        notes.append(f"They do not differ by {', '.join(blind)}, so they can say nothing of that.")
    picked = with_figures(taken(view.table, chosen), {"sample_error": Column.of(np.full(len(chosen), error))})
    return answer("pick", arguments, picked, notes, whole=True)


@function(
    "best_measure(T, column[, measure...])",
    "relations",
    "How well each measure agrees with an expert's ranks in a column, where 1 is the best table. "
    "Tables without a rank are left out.",
    f"best_measure({_RULES}, rank(-lift))",
)
def best_measure(binder: Binder, arguments: tree.Arguments) -> Value:
    tables, column, *rest = arguments.listed
    view, names, run = source(binder, tables), named_measures(binder, tuple(rest)), binder.host.run
    expert = row_numbers(binder, view, column)
    judged = np.flatnonzero(expert == expert)
    if np.unique(expert[judged]).size < 2 and not run.dry:
        hint = "it should hold an expert's ranks, with 1 for the best table"
        raise Error(f"{show(column)} ranks no table above another", hint, column.span)
    values = _values(binder, View(view.table.take(judged), view.name), names)
    agreement = ranking.similarity(np.vstack([-expert[judged], values]), run)[0, 1:]
    order = np.argsort(ranking.ranks(agreement[None], run)[0], kind="stable")
    summary = _summary([names[i] for i in order], {"agreement": Column.of(agreement[order])})
    notes = [f"Over {counted(judged.size, 'table')}, taking the lowest {show(column)} for the best."]
    return answer("best_measure", arguments, summary, notes + _notes_on_undefined(names, values), whole=True)
