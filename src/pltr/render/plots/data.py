"""Plain relations: a first look at their columns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num

from pltr.render.plots.distributions import histograms, mark_dates
from pltr.render.plots.rows import bar_rows
from pltr.render.plots.sheet import BLUE, GREY, Sheet, check_scale, label, rows_height
from pltr.results.sentences import percent
from pltr.results.table import Answers, Table
from pltr.stats.summaries import Histogram
from pltr.tables.baskets import Baskets
from pltr.tables.column import Column, Kind
from pltr.tables.relation import Relation
from pltr.words import counted

_MOST_COLUMNS, _MOST_LEVELS, _MOST_ITEMS, _MOST_DOTS = 12, 8, 25, 5000


def items(baskets: Baskets) -> Sheet:
    best = np.argsort(-baskets.item_counts, kind="stable")[:_MOST_ITEMS]
    names, counts = [label(baskets.items[item], 40, 1) for item in best], baskets.item_counts[best].tolist()
    size = f"{counted(len(baskets), 'basket')} of {counted(len(baskets.items), 'item')}."
    sheet = Sheet(f"The {counted(len(best), 'most common item')}", [size], rows_height(names) + 1, 8)
    bar_rows(sheet.figure.add_subplot(xlabel="baskets"), names, counts, [percent(n / len(baskets)) for n in counts])
    return sheet


def columns(table: Table) -> Sheet | None:
    relation, names = table.relation, table.columns
    if table.whole and not isinstance(table, Answers):  # a summary in words, such as that of describe
        return None
    if len(names) == 2 and all(relation.type(name).kind is Kind.NUMBER for name in names):
        return _scatter(relation, *names)
    shown = names[:_MOST_COLUMNS]
    across = min(len(shown), 3 if len(shown) != 4 else 2)
    down = -(-len(shown) // across)
    cut = f" Drawn: the first {len(shown)} of {len(names):,} columns; project others, as in R[x, y]."
    caption = f"{counted(len(relation), 'row')}. A histogram's end bars take in the outliers."
    caption += cut * (len(shown) < len(names))
    sheet = Sheet("How the values of each column lie", [caption], 3.6 if down == 1 else 2.3 * down)
    for place, name in enumerate(shown, 1):
        _column(sheet.figure.add_subplot(down, across, place), name, relation.column(name), 100 // across)
    return sheet


def _column(axes: Axes, name: str, column: Column, letters: int) -> None:
    values = column.values[~column.gaps()]
    if column.kind in (Kind.NUMBER, Kind.DATE):
        values = values[np.isfinite(values)] if column.kind is Kind.NUMBER else date2num(values)
    left_out = len(column) - len(values)
    axes.set_title(label(name, letters, 1))
    if not len(values):
        axes.text(0.5, 0.5, "no values", ha="center", color=GREY)
        axes.set_axis_off()
    elif column.kind in (Kind.NUMBER, Kind.DATE):
        histograms([axes], [Histogram.of(values)], (), [BLUE], "")
        if column.kind is Kind.DATE:
            mark_dates(axes)
    else:
        _levels(axes, column, np.bincount(values).tolist())
    notes = [axes.get_xlabel(), f"{left_out:,} left out" * bool(left_out)]
    axes.set_xlabel("; ".join(filter(None, notes)), color=GREY, size=8.5)


def _levels(axes: Axes, column: Column, counts: list[int]) -> None:
    common = np.argsort(np.negative(counts), kind="stable")[: min(_MOST_LEVELS, np.count_nonzero(counts))]
    codes = common if column.kind is Kind.CATEGORY else np.sort(common)
    names, shown = [label(str(column.type.levels[int(code)]), 16, 1) for code in codes], [counts[c] for c in codes]
    bar_rows(axes, names, shown, [percent(count / sum(counts)) for count in shown])
    axes.set(xticks=[], xlim=(0, 1.3 * max(shown)))
    axes.spines["bottom"].set_visible(False)
    if len(codes) < (levels := np.count_nonzero(counts)):
        axes.set_xlabel(f"the commonest of {levels:,}")


def _scatter(relation: Relation, across: str, up: str) -> Sheet:
    x, y = (relation.column(name).numbers() for name in (across, up))
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    check_scale(np.append(x, y))
    left_out = f"; {len(known) - len(x):,} with gaps or infinite values left out" * (len(x) < len(known))
    sheet = Sheet(f"{up} against {across}", [f"{counted(len(x), 'row')}{left_out}."], 5, 8)
    axes = sheet.figure.add_subplot(xlabel=label(across, 80, 1), ylabel=label(up, 50, 1))
    if len(x) > _MOST_DOTS:
        cells = axes.hexbin(x, y, gridsize=50, bins="log", cmap="viridis_r", linewidths=0.1)
        sheet.figure.colorbar(cells, label="rows", format="%g")
    else:
        axes.scatter(x, y, 14, BLUE, alpha=0.8 if len(x) < 300 else 0.35, linewidths=0)
    return sheet
