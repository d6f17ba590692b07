"""Histograms of a tall table, or one in partitions: exact quantiles in two passes, however many values are distinct.

The first pass thins each histogram to a sketch, and keeps a bound on how far its ranks are off. That confines each
quantile to a narrow window. The second pass fetches the values inside the windows, and only counts the others.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Mask
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import fold_rows, map_rows
from pltr.plan.terms import Summary, Term
from pltr.run import Run
from pltr.stats.summaries import Histogram
from pltr.tables.partitioned import VALUE_BYTES, check_gather
from pltr.tables.relation import Relation

SKETCH_SIZE = 4096


class _Sketch(NamedTuple):
    histogram: Histogram  # some values that occur, the largest among them, each with the rows of those it replaces
    slack: float  # the rows up to any value are at most this many more than the histogram says
    distinct: int  # the sum over the partitions

    def thinned(self) -> _Sketch:
        values, [counts] = self.histogram
        if len(values) <= SKETCH_SIZE:
            return self
        at_most = counts.cumsum()
        by_rows = np.searchsorted(at_most, np.linspace(0, at_most[-1], SKETCH_SIZE))
        by_values = np.linspace(0, len(values) - 1, SKETCH_SIZE // 8).astype(np.intp)  # many must not look like few
        kept = np.union1d(by_rows, by_values)
        lumps = np.diff(at_most[kept], prepend=0)
        slack = self.slack + float((lumps - counts[kept]).max())
        return _Sketch(Histogram(values[kept], lumps[None]), slack, self.distinct)

    def windows(self, bins: int) -> Mask:
        """Which cells, each from above one value up to the next, may hold a cut or the row after it."""
        at_most = self.histogram.counts[0].cumsum()
        is_open = np.zeros(len(at_most), bool)
        for j in range(1, bins):
            rank = -(-j * int(at_most[-1]) // bins)
            first, last = np.searchsorted(at_most, [rank - self.slack, rank + 1])
            is_open[first : last + 1] = True
        return is_open


class _Values(NamedTuple):
    condition: Term
    term: Term
    cells: tuple[Array, Mask] | None = None  # outside the open ones, a value counts as its cell's upper end


def histograms(table: Relation, terms: Sequence[Summary], run: Run) -> list[Histogram]:
    wanted = [_Values(term.rows.condition, term.rows.values[0]) for term in terms]
    sketches = fold_rows(table, _read(wanted), partial(_sketches, wanted), _merged, run)
    again: dict[int, _Values] = {}
    for i, (term, sketch) in enumerate(zip(terms, sketches, strict=True)):
        if sketch.slack and term.bins != 1:
            size, (ends, [counts]) = sketch.distinct, sketch.histogram
            if term.bins:
                is_open = sketch.windows(term.bins)
                size = min(size, int(counts[is_open].sum()))
                wanted[i] = wanted[i]._replace(cells=(ends, is_open))
            what = "the values near the quantiles" if term.bins else "every distinct value"
            if table.is_partitioned:
                check_gather(2 * VALUE_BYTES * size, f"{what} of {next(iter(term.rows.labels), 'a column')}", run)
            again[i] = wanted[i]
    found = [sketch.histogram for sketch in sketches]
    if some := list(again.values()):
        parts = map_rows(table, _read(some), partial(_histograms, some), run)
        for i, partials in zip(again, zip(*parts, strict=True), strict=True):
            found[i] = Histogram.merged(partials)
    return found


def _read(wanted: list[_Values]) -> list[Term]:
    return [term for each in wanted for term in (each.condition, each.term)]


def _each_histogram(wanted: list[_Values], part: Relation) -> Iterator[Histogram]:
    evaluator = RowEvaluator(part)
    for condition, term, cells in wanted:
        histogram = Histogram.of(*evaluator.selected([term], condition))
        yield _coarsened(histogram, *cells) if cells and histogram.values.size else histogram


def _coarsened(histogram: Histogram, ends: Array, is_open: Mask) -> Histogram:
    widths = np.diff(np.searchsorted(histogram.values, ends, "right"), prepend=0)
    values = np.where(np.repeat(is_open, widths), histogram.values, np.repeat(ends, widths))
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return Histogram(values[starts], np.add.reduceat(histogram.counts, starts, axis=1))


def _histograms(wanted: list[_Values], part: Relation) -> list[Histogram]:
    return list(_each_histogram(wanted, part))


def _sketches(wanted: list[_Values], part: Relation) -> list[_Sketch]:
    return [_Sketch(histogram, 0, len(histogram.values)).thinned() for histogram in _each_histogram(wanted, part)]


def _merged(parts: list[list[_Sketch]]) -> list[_Sketch]:
    def merged(sketches: Sequence[_Sketch]) -> _Sketch:
        histograms, slacks, distinct = zip(*sketches, strict=True)
        return _Sketch(Histogram.merged(histograms), sum(slacks), sum(distinct)).thinned()

    return [merged(sketches) for sketches in zip(*parts, strict=True)]
