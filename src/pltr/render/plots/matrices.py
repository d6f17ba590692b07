"""Measures against each other, against tables, and against their properties."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, Normalize
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pltr.arrays import Floats
from pltr.render.plots.listing import Listing
from pltr.render.plots.sheet import BLUE, GREY, INK, PALE, Sheet, label, name_rows, rows_height
from pltr.results.sentences import number
from pltr.stats.order import mid_ranks
from pltr.tables.column import Kind
from pltr.tables.relation import Relation

_MOST_WRITTEN = 24  # measures; beyond that the cells are too small for their figures
_SIGNS = {"infinity": "∞", "-infinity": "−∞", "undefined": "undef."}


def is_similarity(relation: Relation) -> bool:
    names = relation.names
    is_square = len(relation) == len(names) - 1 > 1 and relation.column(names[0]).to_list() == names[1:]
    return is_square and all(relation.type(name).kind is Kind.NUMBER for name in names[1:])


def similarity(relation: Relation) -> Sheet:
    names = relation.names[1:]
    matrix = np.column_stack([relation.column(name).numbers() for name in names])
    distances = squareform(1 - np.nan_to_num(matrix).clip(-1, 1), checks=False)
    merges = hierarchy.linkage(distances, "average", optimal_ordering=True)
    order = hierarchy.leaves_list(merges)
    matrix, labels = matrix[np.ix_(order, order)], [label(names[place], 24, 1) for place in order]
    caption = "The correlation of the ranks that two measures give the tables, clustered by average linkage."
    undefined = "A grey cell is undefined: a measure gives every table the same rank." * bool(np.isnan(matrix).any())
    sheet = Sheet("Which measures agree", [caption, undefined], float(np.clip(0.3 * len(names) + 2, 4.5, 11)), 11)
    cells, branches = sheet.figure.subplots(1, 2, width_ratios=(7, 1))
    mesh = _cells(cells, matrix, (labels, labels), colormaps["RdBu"], Normalize(-1, 1))
    for (row, column), value in np.ndenumerate(matrix) if len(names) <= _MOST_WRITTEN else ():
        if np.isfinite(value):
            _write(cells, row, column, f"{value:z.2f}".replace("0.", ".").replace("1.00", "1"), bool(abs(value) > 0.6))
    drawn = hierarchy.dendrogram(merges, no_plot=True)
    for places, heights in zip(drawn["icoord"], drawn["dcoord"], strict=True):
        branches.plot(heights, (np.array(places) - 5) / 10, color=GREY, linewidth=1)  # leaves stand at 5, 15, ...
    branches.set_ylim(cells.get_ylim())
    branches.set_axis_off()
    sheet.figure.colorbar(mesh, ax=branches, label="correlation of ranks", fraction=0.2, aspect=25)
    return sheet


def figures(listing: Listing, names: list[str]) -> Sheet:
    """Columns of different scales side by side, such as those of `measures` and `ranks`."""
    shown, labels = names[:_MOST_WRITTEN], [label(name, 40, 2) for name in listing.names]
    values = np.column_stack([listing.numbers(name) for name in shown])
    shades = np.column_stack([mid_ranks(column) for column in values.T]) / len(values)
    cut = f" Drawn: the first {len(shown)} of {len(names)} columns." * (len(shown) < len(names))
    captions = [*listing.captions(), f"Within each column, the larger a figure, the darker its cell.{cut}"]
    width = float(np.clip(0.52 * len(shown) + 0.07 * max(len(text.split("\n")[0]) for text in labels) + 1, 7, 15))
    sheet = Sheet("The figures of each row", captions, rows_height(labels) + 1.6, width)
    axes = sheet.figure.add_subplot()
    _cells(axes, shades, (labels, [label(name, 24, 1) for name in shown]), colormaps["Blues"], Normalize(0, 1.2))
    for (row, column), value in np.ndenumerate(values):
        _write(
            axes,
            row,
            column,
            number(value) if np.isfinite(value) else _SIGNS[number(value)],
            bool(shades[row, column] > 0.75),
        )
    return sheet


def _cells(
    axes: Axes, shades: Floats, labels: tuple[list[str], list[str]], colours: Colormap, norm: Normalize
) -> QuadMesh:
    down, across = (np.arange(size + 1) - 0.5 for size in shades.shape)
    colours = colours.with_extremes(bad="#bbbbbb")
    mesh = axes.pcolormesh(across, down, shades, cmap=colours, norm=norm, edgecolors="white", linewidth=0.5)
    name_rows(axes, labels[0])
    axes.set_xticks(range(len(labels[1])), labels[1], rotation=45, ha="right", rotation_mode="anchor")
    axes.spines[:].set_visible(False)
    return mesh


def _write(axes: Axes, row: int, column: int, text: str, is_dark: bool) -> None:
    axes.text(column, row, text, ha="center", va="center", size=7.5, color="white" if is_dark else INK, in_layout=False)


def is_properties(relation: Relation) -> bool:
    return relation.names[:3] == ["measure", "property", "holds"] and len(relation) <= 1000


def properties(relation: Relation) -> Sheet:
    measures, kinds, holds = (relation.column(name).to_list() for name in relation.names[:3])
    rows, columns = list(dict.fromkeys(measures)), list(dict.fromkeys(kinds))
    caption = "A filled dot: the property holds. A cross: there is a counterexample."
    sheet = Sheet("The properties of each measure", [caption], 0.28 * len(rows) + 0.8, 7)
    axes = sheet.figure.add_subplot(xlim=(-0.5, len(columns) - 0.5))
    for outcome, marker, colour in (True, "o", BLUE), (False, "x", GREY):
        found = [place for place, held in enumerate(holds) if held is outcome]
        across, down = [columns.index(kinds[i]) for i in found], [rows.index(measures[i]) for i in found]
        axes.plot(across, down, marker, color=colour, markersize=9 if outcome else 5)
    name_rows(axes, [label(str(name), 30, 1) for name in rows])
    axes.set_xticks(range(len(columns)), [label(str(name), 10, 2) for name in columns])
    axes.tick_params(labeltop=True, labelbottom=False, length=0)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=PALE)
    return sheet
