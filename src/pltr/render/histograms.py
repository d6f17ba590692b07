"""The sides of a comparison as one line of bars each, over one axis."""

import math
from collections.abc import Sequence

import numpy as np

from pltr.arrays import Floats
from pltr.render.cells import plain_number
from pltr.render.screen import Screen, cells, padded
from pltr.stats.summaries import Histogram

_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " ..::ooO#"
_TAIL = 0.005  # so much of each side may lie off either end of the axis: one outlier must not flatten the rest


def distributions(
    sides: Sequence[Histogram], levels: Sequence[str], width: int, screen: Screen, *, of_dates: bool = False
) -> list[str]:
    """A line for each side, scaled to its own highest bar, and then the axis. `levels` name the values 0, 1, ..."""
    low, high = (0.0, len(levels) - 1.0) if len(levels) else shown_range(sides)
    numbers = (str(np.datetime64(math.floor(end), "D")) if of_dates else plain_number(end, 4) for end in (low, high))
    start, end = (levels[0], levels[-1]) if len(levels) else numbers
    if any(side.values[side.counts[0] > 0][0] < low for side in sides):
        start = f"≤{start}"
    if any(side.values[side.counts[0] > 0][-1] > high for side in sides):
        end = f"≥{end}"
    values = np.unique(np.concatenate([side.values for side in sides]).astype(np.float64))
    step, bins = even_bins(values[(low <= values) & (values <= high)], high - low, width)
    marks, stretch = _BARS if screen.can_show(_BARS) else _ASCII_BARS, width // bins
    lines = []
    for side in sides:
        places = np.clip((side.values.astype(np.float64).clip(low, high) - low) / step + 1e-6, 0, bins - 1)
        counts = np.bincount(places.astype(np.intp), side.counts[0], bins)
        lines.append("".join(marks[math.ceil(8 * count / counts.max())] * stretch for count in counts))
    start, end = screen.safe(start), screen.safe(end)
    return [*lines, f"{start} {padded(end, bins * stretch - cells(start) - 1, right=True)}" if high > low else start]


def shares(values: Sequence[float], width: int, screen: Screen) -> list[str]:
    """A bar for each share, and then the axis."""
    full, empty = "█·" if screen.can_show("█·") else "#."
    bars = [(full * round(value * width)).ljust(width, empty) for value in values]
    return [*bars, "0%" + "100%".rjust(width - 2)]


def shown_range(sides: Sequence[Histogram]) -> tuple[float, float]:
    ends = [np.quantile(s.values, [_TAIL, 1 - _TAIL], weights=s.counts[0], method="inverted_cdf") for s in sides]
    return float(np.min(ends)), float(np.max(ends))


def even_bins(values: Floats, span: float, most: int) -> tuple[float, int]:
    """Their width and number. Rounded values fall the same number to each bin, or else the bars would ripple."""
    if not 0 < span < math.inf:
        return math.inf, 1
    grain = float(np.diff(values).min(initial=span))
    if span / grain > 100 * most:
        return span / most, most
    points = round(span / grain) + 1
    per_bin = math.ceil(points / most)
    return per_bin * grain, math.ceil(points / per_bin)
