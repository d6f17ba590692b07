"""`describe`: the baseline table of a relation, for all its rows and for each group."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Ints
from pltr.plan.binder import Binder
from pltr.plan.operators import iso_text
from pltr.plan.values import View
from pltr.procedures.groups import Groups, groups_of, reading_order
from pltr.procedures.profiles import CountedProfiles, Ends, Profiles
from pltr.procedures.views import gathered
from pltr.results.sentences import number
from pltr.results.table import Table
from pltr.stats.summaries import Moments
from pltr.syntax import tree
from pltr.tables.baskets import Baskets
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation
from pltr.words import counted

MAX_LEVELS = 20  # a column with more shows only its commonest
COMMONEST = 10
_ROWS_WORTH_THREADS = 50_000

type Line = tuple[str, list[str | None]]  # what is described, then a cell for all the rows and one for each group


class _Entry(NamedTuple):
    column: str
    type: str | None
    gaps: int
    line: Line


def describe(binder: Binder, view: View, by: tree.Nodes) -> Table:
    names = None if view.open else view.names
    view = gathered(binder, _with_dropped_columns(view) if by else view)
    table, groups = view.table, groups_of(binder, view, by)
    profiles = (CountedProfiles if table.is_partitioned else Profiles)(view, groups, binder.host.run)
    sizes = profiles.sizes
    entries = [_Entry("(rows)", None, 0, ("", [f"{size:,}" for size in sizes]))]
    notes = ["Numbers show their range and mean (SD), dates their median, and levels their count (% of known values)."]
    every = names or (table.hidden if isinstance(table, Baskets) else table.names)
    described = [name for name in every if name not in groups.columns]

    def entries_of(name: str) -> list[_Entry]:
        binder.host.run.check()
        kind, gaps = table.type(name).kind, table.n_gaps(name)
        return [_Entry(name, kind.value, gaps, line) for line in _lines(name, profiles)]

    each = binder.host.run.map if len(table) > _ROWS_WORTH_THREADS and not table.is_partitioned else map
    entries += chain.from_iterable(each(entries_of, described))
    notes += [f"{doubt.message}." for name in described if (doubt := table.type(name).doubt)]
    if isinstance(table, Baskets):
        entries += [_Entry("(items)", "item", 0, line) for line in _items(table, groups, sizes)]
    if by and (outside := int(sizes[0] - sizes[1:].sum())):
        notes.append(f"In no group, for a gap: {counted(outside, 'row')}.")
    columns: dict[str, Column] = {
        "column": Column.of([entry.column for entry in entries]),
        "type": Column.of([entry.type or "" for entry in entries]),
        "gaps": Column.of([entry.gaps for entry in entries]),
        "values": Column.of([entry.line[0] for entry in entries]),
    }
    for i, title in enumerate(["all", *groups.titles]):
        columns[f"({title})" if title in columns else title] = Column.of([entry.line[1][i] or "" for entry in entries])
    return Table(Relation.of(columns), notes, whole=True)


def _with_dropped_columns(view: View) -> View:
    """So that `R[age, bp] by sex` finds sex, as `given` would."""
    if view.open or view.origin is None:
        return view
    origin = view.origin
    own = {name: origin.term(name) for name in (*origin.names, *origin.table.hidden) if name in origin}
    return view.changed(computed={**own, **view.added, **view.computed})


def _lines(name: str, profiles: Profiles) -> Iterator[Line]:
    (column, groups), sizes = profiles.column(name), profiles.sizes
    gaps = column.gaps()
    if gaps.all():
        yield "(none)" if profiles.table.n_gaps(name) == sizes[0] else "(not counted)", [None] * len(sizes)
        return
    if profiles.table.is_condition(name):
        counts = groups.tally(np.where(gaps, -1, column.values).astype(np.int8), 2)
        yield "1" if column.kind is Kind.NUMBER else column.type.labels[1], _shares(counts[1], counts.sum(axis=0))
    elif column.kind in (Kind.NUMBER, Kind.DATE):
        yield _numbers(*profiles.moments(name)) if column.kind is Kind.NUMBER else _dates(*profiles.middles(name))
    else:
        yield from _levels(column, groups)
    if groups.titles and gaps.any():
        yield "(gaps)", _shares(groups.tally(gaps.view(np.int8), 2)[1], sizes)


def _numbers(moments: list[Moments], ends: Ends) -> Line:
    figures = [(float(each.mean[0]), float(each.sd[0])) for each in moments]
    mean, sd = figures[0]
    scale = sd if sd > 0 else abs(mean)

    def written(value: float) -> str:
        """To the same decimals in every group: two or three digits of the standard deviation."""
        if not (math.isfinite(value) and 1e-6 < scale < 1e15):
            return number(value)
        return f"{value:z,.{0 if scale >= 100 else max(1, 1 - math.floor(math.log10(scale)))}f}"

    cells = [
        None if not each.n[0] else written(mean) if each.n[0] == 1 else f"{written(mean)} ({written(sd)})"
        for each, (mean, sd) in zip(moments, figures, strict=True)
    ]
    return " to ".join(f"{end:.0f}" if abs(end) < 1e15 and end == int(end) else number(end, 6) for end in ends), cells


def _dates(middles: list[float | None], ends: Ends) -> Line:
    return " to ".join(map(iso_text, ends)), [None if middle is None else iso_text(middle) for middle in middles]


def _levels(column: Column, groups: Groups) -> Iterator[Line]:
    totals = groups.as_one().tally(column.values, len(column.type.levels))[:, 0]
    present = np.flatnonzero(totals)
    known = groups.tally(np.minimum(column.values, 0), 1)[0]
    if present.size > MAX_LEVELS and totals.max() == 1:
        yield f"({present.size:,} values, all different)", [f"{count:,}" for count in known]
        return
    shown = _shown(totals)
    labels = Column(column.type, shown).to_list()
    counts = groups.tally(_places(column.values, shown, len(totals)), shown.size)
    lines = [(label, _shares(row, known)) for label, row in zip(labels, counts, strict=True)]
    is_whole = shown.size == present.size
    yield from (lines[i] for i in reading_order(labels)) if is_whole and column.kind is Kind.CATEGORY else lines
    if not is_whole:
        yield f"({present.size - shown.size:,} others)", _shares(known - counts.sum(axis=0), known)


def _items(baskets: Baskets, groups: Groups, sizes: Ints) -> Iterator[Line]:
    totals = baskets.item_counts
    shown = _shown(totals)
    shown = shown[np.argsort(-totals[shown], kind="stable")]
    of_entries = groups._replace(codes=np.repeat(groups.codes, np.diff(baskets.offsets)))
    counts = of_entries.tally(_places(baskets.entries, shown, len(totals)), shown.size)
    for item, row in zip(shown, counts, strict=True):
        yield baskets.items[item], _shares(row, sizes)
    if rest := np.count_nonzero(totals) - shown.size:
        yield f"({rest:,} others)", [None] * len(sizes)


def _shown(totals: Ints) -> Ints:
    """All the levels that occur, in their order, or if there are too many the commonest first."""
    present = np.flatnonzero(totals)
    return present if present.size <= MAX_LEVELS else np.argsort(-totals, kind="stable")[:COMMONEST]


def _places(codes: Array, shown: Ints, levels: int) -> Ints:
    """Each code's place among those shown, or -1."""
    places = np.full(levels + 1, -1, np.int8)
    places[shown] = np.arange(shown.size)
    return places.take(codes)


def _shares(counts: Ints, totals: Ints) -> list[str | None]:
    return [f"{count:,} ({count / total:.1%})" if total else None for count, total in zip(counts, totals, strict=True)]
