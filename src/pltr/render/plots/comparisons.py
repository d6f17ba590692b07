"""A comparison: both sides, and its truth against δ."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import num2date
from matplotlib.ticker import PercentFormatter

from pltr.arrays import Floats
from pltr.render.plots.distributions import histograms, mark_dates
from pltr.render.plots.sheet import BLUE, GREY, INK, ORANGE, VERMILION, Sheet, label
from pltr.render.verdicts import verdict_figures
from pltr.results.sentences import number, percent
from pltr.results.verdict import Contrast, Verdict
from pltr.stats.predicates import CORRELATION, FND, MEAN, PROBABILITY, RANK, SPREAD
from pltr.stats.summaries import Histogram
from pltr.words import counted

_COLOURS = (BLUE, ORANGE)
_SIDES = ("left", "right")
_POINTS = 41  # each costs one test
_DELTA_UNITS = {
    PROBABILITY: "a difference of shares",
    CORRELATION: "on the atanh scale",
    FND: "between −1 and 1",
}


def comparison(verdict: Verdict, contrast: Contrast) -> Sheet:
    figures = [f"{name}: {text}" for name, text in verdict_figures(verdict) if name in ("p", "effect")]
    sheet = Sheet(verdict.sentence, [verdict.formula, *figures, " ".join(verdict.notes)], 4.2)
    sides = [side for side in (0, 1) if contrast.wording.columns[side]]
    grid = sheet.figure.add_gridspec(len(sides), 2, width_ratios=(1.15, 1))
    if contrast.predicate in (PROBABILITY, FND, CORRELATION):
        samples = []
        _characteristics(sheet.figure.add_subplot(grid[:, 0]), verdict, contrast, sides)
    else:
        samples = [sample for sample in contrast.histograms() if sample is not None]
        panels = [sheet.figure.add_subplot(grid[row, 0]) for row in range(len(sides))]
        _distributions(panels, samples, verdict, contrast, sides)
    _truth_curve(sheet.figure.add_subplot(grid[:, 1]), verdict, contrast, samples)
    return sheet


def _name(verdict: Verdict, contrast: Contrast, side: int) -> str:
    columns, places = contrast.wording.columns, contrast.wording.places
    name = places[side] if columns[0] == columns[1] else f"{columns[side]} {places[side]}"
    return label(f"{name} ({counted(int(getattr(verdict, 'n_' + _SIDES[side])), 'row')})", 60, 2)


def _subject(contrast: Contrast) -> str:
    return ", ".join(dict.fromkeys(filter(None, contrast.wording.columns)))


def _distributions(
    panels: list[Axes], samples: list[Histogram], verdict: Verdict, contrast: Contrast, sides: list[int]
) -> None:
    for axes in panels[1:]:
        axes.sharex(panels[0])
        axes.sharey(panels[0])
    histograms(panels, samples, contrast.levels, [_COLOURS[side] for side in sides], _subject(contrast))
    if contrast.of_dates:
        mark_dates(panels[0])

    def written(value: float) -> str:
        return f"{num2date(value):%Y-%m-%d}" if contrast.of_dates else number(value, 4)

    for axes, sample, side in zip(panels, samples, sides, strict=True):
        axes.set_title(_name(verdict, contrast, side))
        axes.set_ylabel("share of its rows")
        if not contrast.levels:
            is_mean = contrast.predicate is MEAN
            centre = float(np.average(sample.values, weights=sample.counts[0]) if is_mean else sample.median[0])
            told = f"{'mean' if is_mean else 'median'} {written(centre)}"
            if contrast.predicate is SPREAD:
                told += f", spread {number(getattr(verdict, _SIDES[side]))}"
            axes.axvline(centre, color=INK, linewidth=1.3, label=told)
        if math.isfinite(contrast.number):
            axes.axvline(contrast.number, color=VERMILION, linestyle="--", label=f"against {written(contrast.number)}")
        if axes.lines:
            axes.legend(loc="upper right", handlelength=1.4)


def _characteristics(axes: Axes, verdict: Verdict, contrast: Contrast, sides: list[int]) -> None:
    """A share or a correlation says all there is to draw of a side."""
    is_share = contrast.predicate is not CORRELATION
    told = percent if is_share else number
    for row, side in enumerate(sides):
        value = getattr(verdict, _SIDES[side])
        axes.bar_label(axes.barh(row, value, 0.4, color=_COLOURS[side]), [told(value)], padding=4)
        name = _name(verdict, contrast, side)
        axes.text(0.015, row - 0.24, name, transform=axes.get_yaxis_transform(), va="bottom", size=10)
    if math.isfinite(contrast.number):
        axes.axvline(
            contrast.number, ymin=0.3, ymax=0.55, color=VERMILION, ls="--", label=f"against {told(contrast.number)}"
        )
        axes.legend(loc="upper right")
    axes.set(ylim=(len(sides) / 2 + 0.5, len(sides) / 2 - 1.7), yticks=[])
    axes.margins(x=0.15)
    if is_share:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_xlim(-1.15, 1.15)
        axes.vlines([0] * len(sides), np.arange(len(sides)) - 0.22, np.arange(len(sides)) + 0.22, color=GREY, lw=0.8)
    what = {PROBABILITY: "share of rows with", FND: "share of the cases of"}.get(contrast.predicate, "correlation of")
    axes.set_xlabel(label(f"{what} {_subject(contrast)}", 60, 2))


def _truth_curve(axes: Axes, verdict: Verdict, contrast: Contrast, samples: Sequence[Histogram]) -> None:
    deltas = _deltas(verdict, contrast, samples)
    axes.plot(deltas, contrast.truth_at(deltas), color=INK, linewidth=1.8)
    needed = 1 - verdict.alpha / (1 + (verdict.sidedness == "two-sided")) if verdict.sidedness else 0.5
    axes.axhline(needed, color=GREY, linestyle=":", label=f"holds from truth {number(needed, 4)} up")
    if not contrast.delta_is_free:
        asked = f"as asked: δ = {number(contrast.delta)}"
        axes.plot(contrast.delta, verdict.truth, "o", color=BLUE, markersize=8, label=asked)
    if math.isfinite(verdict.max_delta):
        axes.axvline(verdict.max_delta, color=VERMILION, ls="--", label=f"max_delta = {number(verdict.max_delta)}")
    own = (
        "in levels" if contrast.levels else "in days" if contrast.of_dates else f"in the units of {_subject(contrast)}"
    )
    units = _DELTA_UNITS.get(contrast.predicate, own)
    axes.set(title="Truth against δ", xlabel=label(f"δ, {units}", 50, 2), ylabel="truth", ylim=(-0.04, 1.06))
    axes.locator_params(axis="x", nbins=6)
    axes.grid()
    axes.legend(loc="best", frameon=True, edgecolor="white", framealpha=0.9)


def _deltas(verdict: Verdict, contrast: Contrast, samples: Sequence[Histogram]) -> Floats:
    """From the δ that was asked to the other end of the slope, and dense on the slope."""
    if contrast.predicate is FND:
        return np.linspace(-1, 1, 201)
    centre, reach = verdict.effect, verdict.high - verdict.low
    if samples and (contrast.predicate is RANK or not math.isfinite(reach)):  # δ and the effect differ in their units
        middles = iter(float(sample.median[0]) for sample in samples)
        left, right = (next(middles) if name else contrast.number for name in contrast.wording.columns)
        errors = [np.cov(sample.values, fweights=sample.counts[0], ddof=0) / sample.n[0] for sample in samples]
        grain = min(np.diff(sample.values).min(initial=np.ptp(sample.values)) for sample in samples)
        centre, reach = left - right, max(5 * math.sqrt(sum(errors)), 1.25 * float(grain))
    centre = {">": centre, "<": -centre}.get(contrast.operator, abs(centre))
    centre, reach = centre if math.isfinite(centre) else 0.0, reach if 0 < reach < math.inf else 1.0
    ends = [centre - reach, centre + reach]
    if math.isfinite(verdict.max_delta):
        ends += [verdict.max_delta - reach / 2, verdict.max_delta + reach]
    whole = np.linspace(min(*ends, contrast.delta), max(*ends, contrast.delta), _POINTS // 3)
    deltas = np.concatenate([np.linspace(min(ends), max(ends), _POINTS), whole, [contrast.delta]])
    if math.isfinite(verdict.max_delta):  # ranks jump there
        deltas = np.append(deltas, verdict.max_delta + reach * np.array([-1e-3, 1e-3]))
    limit = 0.999 if contrast.predicate is PROBABILITY else math.inf
    return np.unique(deltas.clip(0 if contrast.operator in ("<>", "=") else -limit, limit))
