"""Histograms over shared bins."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pltr.render.histograms import even_bins, shown_range
from pltr.render.plots.sheet import check_scale, label
from pltr.stats.summaries import Histogram

_MOST_LEVELS = 12  # that get a name on the axis


def histograms(
    panels: Sequence[Axes], samples: Sequence[Histogram], levels: Sequence[str], colours: Sequence[str], name: str
) -> None:
    """One sample in each panel, as shares of its rows. `levels` name the values 0, 1, ..."""
    low, high = (0.0, len(levels) - 1.0) if levels else shown_range(samples)
    values = np.unique(np.concatenate([sample.values for sample in samples]).astype(np.float64))
    inside = values[(low <= values) & (values <= high)]
    check_scale(inside)
    most = int(np.clip(2 * np.sqrt(min(sample.n[0] for sample in samples)), 12, 40))
    step, bins = (1.0, len(levels)) if levels else even_bins(inside, high - low, most)
    step = step if np.isfinite(step) else max(1.0, abs(low) / 1e6)
    start = low - max(bins * step - (high - low), 0) / 2  # a bar is centred on the rounded values that it holds
    for axes, sample, colour in zip(panels, samples, colours, strict=True):
        places = ((sample.values.astype(np.float64).clip(low, high) - start) / step).clip(0, bins - 1)
        shares = np.bincount(places.astype(np.intp), sample.counts[0], bins) / sample.n[0]
        axes.bar(start + step * (np.arange(bins) + 0.5), shares, 0.92 * step, color=colour)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.margins(y=0.2)
    if levels:
        named = range(0, len(levels), -(-len(levels) // _MOST_LEVELS))
        panels[-1].set_xticks(named, [label(levels[code], 56 // len(named)) for code in named])
    beyond = " (the end bars take in the outliers)" * (len(inside) < len(values))
    panels[-1].set_xlabel(label(name + beyond, 60, 2) if name else "")


def mark_dates(axes: Axes) -> None:
    """For values that are days since 1970."""
    ticks = AutoDateLocator(minticks=2, maxticks=6)
    axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
