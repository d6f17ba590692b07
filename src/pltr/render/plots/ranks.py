"""Sets of attributes as parallel ranks: a line for each row, which runs level where the attributes agree."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from pltr.arrays import Floats, Mask
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.plan.terms import Falling, Pairs
from pltr.render.plots import NoPicture
from pltr.render.plots.attributes import Attributes
from pltr.render.plots.sheet import GREY, INK, Sheet, label
from pltr.words import counted

MOST_PANELS = 6
_MOST_LINES = 400
_BANDS = 5
_READING = (
    "A thin line is a row, at its rank in each attribute (tied rows are spread over their ranks); the axis of a "
    "falling attribute is upside down. Level lines mean that the attributes move together."
)


def parallel(sets: Sequence[Attributes], captions: Sequence[str] | None = None) -> Sheet:
    """With captions they are answers, each in a titled panel."""
    across = min(len(sets), 2)
    down = -(-len(sets) // across)
    if any(one.pairs.first != one.pairs.second for one in sets):
        bands = "A thick line follows the median of each side of versus: the first is solid, the second dashed."
    else:
        bands = "A thick line follows the median of a fifth of the rows, taken by the first attribute."
    title = sets[0].title if captions is None else "Attributes that move together"
    sheet = Sheet(title, [*(captions or ()), _READING, bands], 4.6 if down == 1 else 3.2 * down)
    for place, one in enumerate(sets, 1):
        axes = sheet.figure.add_subplot(down, across, place)
        axes.set_title("" if captions is None else label(one.title, 110 // across), size=9.5)
        _panel(axes, one, 100 // across // len(one.names))
    return sheet


def _panel(axes: Axes, attributes: Attributes, letters: int) -> None:
    random = np.random.default_rng(0)  # only for which lines are drawn, and the same picture each time
    ranks, sides = _ranks(attributes.pairs, random)
    across, colours = np.arange(ranks.shape[1]), colormaps["viridis"]
    if attributes.pairs.first == attributes.pairs.second:
        shades = ranks[:, 0] * 0.9
        groups = [(np.ceil(ranks[:, 0] * _BANDS) == band + 1, "-") for band in range(_BANDS)]
    else:
        shades = np.where(sides[0], 0.2, 0.8)
        groups = list(zip(sides, ("-", "--"), strict=True))
    drawn = random.choice(len(ranks), min(len(ranks), _MOST_LINES), replace=False)
    lines = [np.column_stack([across, row]) for row in ranks[drawn]]
    faint = float(np.clip(3.5 / np.sqrt(len(drawn)), 0.18, 0.7))
    axes.add_collection(LineCollection(lines, colors=colours(shades[drawn]), linewidths=0.7, alpha=faint))
    for rows, dashes in groups:
        if rows.any():
            medians = np.median(ranks[rows], axis=0)
            axes.plot(across, medians, color="white", linewidth=4.5)
            axes.plot(across, medians, dashes, marker="o", color=colours(shades[rows].mean()), linewidth=2.5, mec=INK)
    axes.vlines(across, 0, 1, color=GREY, linewidth=0.9)
    axes.set_xticks(across, [label(name, max(letters, 6)) for name in attributes.names])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    sampled = f"{len(drawn)} of " * (len(drawn) < len(ranks))
    axes.set(ylim=(-0.02, 1.02), ylabel="rank", xlabel=f"{sampled}{counted(len(ranks), 'row')} without gaps")
    axes.xaxis.label.set(color=GREY, size=8.5)
    axes.spines[:].set_visible(False)


def _ranks(pairs: Pairs, random: np.random.Generator) -> tuple[Floats, list[Mask]]:
    """The ranks of the complete rows, between 0 and 1, and which of those rows belong to either side."""
    table = RowEvaluator(pairs.table)
    sides = [table.mask(pairs.first), table.mask(pairs.second)]
    columns = []
    for attribute in pairs.attributes:
        term, sign = (attribute.operand, -1) if isinstance(attribute, Falling) else (attribute, 1)
        columns.append(sign * table.full(term).astype(np.float64))
    values = np.column_stack(columns)
    rows = np.flatnonzero((sides[0] | sides[1]) & ~np.isnan(values).any(axis=1))
    if not len(rows):
        raise NoPicture("no row has all of these attributes, so there is nothing to draw")
    ranks = np.empty((len(rows), len(columns)))
    for place in range(len(columns)):
        shuffled = random.permutation(len(rows))  # or ties would follow the order of the rows, and feign agreement
        ranks[shuffled[np.argsort(values[rows[shuffled], place])], place] = (np.arange(len(rows)) + 0.5) / len(rows)
    return ranks, [side[rows] for side in sides]
