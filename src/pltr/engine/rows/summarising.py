"""Summaries without holes, straight from the rows. It is also what a search falls back on."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pltr.arrays import Array
from pltr.engine.rows.evaluator import RowEvaluator
from pltr.engine.rows.passes import map_rows
from pltr.engine.rows.quantiles import histograms
from pltr.errors import Error
from pltr.plan.terms import (
    And,
    Known,
    RowRank,
    Rows,
    Strata,
    Summary,
    SummaryKind,
    Term,
    Terms,
    and_parts,
    apply,
    conjoin,
    fields_of,
    known,
)
from pltr.run import Run
from pltr.stats.summaries import CoMoments, Extremes, Frame, Histogram, Moments
from pltr.tables.relation import Relation

POWER_ORDERS = {"co_moments": 2, "shape": 4}


class _Wanted(NamedTuple):
    """A summary without its table, so that it can travel to where the rows are."""

    kind: SummaryKind
    condition: Term
    values: Terms
    strata: Strata | None


class _NotYetCounted(Exception):
    pass


class Summariser:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._known: dict[Summary, Any] = {}
        self._asked: list[Summary] | None = None

    def count(self, terms: Sequence[Summary]) -> list[Any]:
        """Each summary as that of one candidate. Those of one table take one pass over it."""
        new = [term for term in dict.fromkeys(terms) if term not in self._known]
        if new and self._asked is not None:
            self._asked += new
            raise _NotYetCounted
        self._known.update(zip(new, self.count_afresh(new), strict=True))
        return [self._known[term] for term in terms]

    def count_ahead(self, jobs: Iterable[Callable[[], object]]) -> None:
        """Tries each job up to the first summary that it lacks, and counts those of all jobs together."""
        asked = self._asked = []
        try:
            for job in jobs:
                with suppress(_NotYetCounted, Error):  # an error comes again when the job is run in earnest
                    job()
        finally:
            self._asked = None
        self.count(asked)

    def count_afresh(self, terms: Sequence[Summary]) -> list[Any]:
        by_table: dict[Relation, dict[int, _Wanted]] = defaultdict(dict)
        for i, term in enumerate(terms):
            rows = term.rows
            values = self._in_frames(rows) if term.kind in POWER_ORDERS else rows.values
            by_table[rows.table][i] = _Wanted(term.kind, rows.condition, values, rows.strata)
        summaries: dict[int, Any] = {}
        for table, wanted in by_table.items():
            summaries |= self._in_two_passes(table, {i: terms[i] for i in wanted})
            if not (wanted := {i: each for i, each in wanted.items() if i not in summaries}):
                continue
            read = [term for each in wanted.values() for term in (each.condition, *each.values, each.strata) if term]
            parts = map_rows(table, read, partial(_summarise, list(wanted.values())), self.run)
            for i, partials in zip(wanted, zip(*parts, strict=True), strict=True):
                summaries[i] = _merged(terms[i].kind, partials)
        return [summaries[i] for i in range(len(terms))]

    def _in_two_passes(self, table: Relation, terms: dict[int, Summary]) -> dict[int, Histogram]:
        """The histograms that may merge values or must travel. What grows with the rows stays within `max_gather`."""
        if table.is_partitioned:
            table.gather(fields_of(term.rows for term in terms.values() if term.kind == "rows"))
        wanted = {
            i: term for i, term in terms.items() if term.kind == "histogram" and (term.bins or table.is_partitioned)
        }
        return dict(zip(wanted, histograms(table, list(wanted.values()), self.run), strict=True)) if wanted else {}

    def frames(self, rows: Rows) -> list[Frame]:
        return self.count([Summary("frame", Rows(rows.table, rows.condition, (value,))) for value in rows.values])

    def _in_frames(self, rows: Rows) -> Terms:
        pairs = zip(rows.values, self.frames(rows), strict=True)
        return tuple(apply("*", apply("-", value, frame.origin), 1 / (frame.unit or 1)) for value, frame in pairs)

    def powers(self, kind: SummaryKind, rows: Rows) -> Terms:
        """What is summed for moments and co-moments, beside the rows: powers of the values in their frames.

        A shape adds only those that co-moments lack.
        """
        units = self._in_frames(rows)
        if kind == "moments":
            return units[0], apply("*", units[0], units[0])
        powers = {(1, 0): units[0], (0, 1): units[1]}
        for i, j in CoMoments.exponents(POWER_ORDERS[kind])[3:]:
            powers[i, j] = apply("*", powers[i - 1, j], units[0]) if i else apply("*", powers[0, j - 1], units[1])
        return tuple(power for (i, j), power in powers.items() if kind != "shape" or i + j > 2)


def _summarise(wanted: list[_Wanted], part: Relation) -> list[Any]:
    evaluator = RowEvaluator(part)
    return [_partial(evaluator, *each) for each in wanted]


def _partial(evaluator: RowEvaluator, kind: SummaryKind, condition: Term, terms: Terms, strata: Strata | None) -> Any:
    if kind == "count" and not strata:
        return np.count_nonzero(evaluator.mask(condition))
    if kind == "frame" and isinstance(ranks := terms[0], RowRank):  # without the sort
        return Frame.of_ranks(*evaluator.selected([ranks.operand], conjoin(ranks.among, known(ranks.operand))))
    # Looking for the gaps of a lone number among the selected rows spares a pass over all of them.
    may_have_gaps = kind == "moments" and not strata and Known(terms[0]) in and_parts(condition)
    if may_have_gaps:
        condition = And(tuple(set(and_parts(condition)) - {Known(terms[0])}))
    values = evaluator.selected([*terms, strata] if strata else terms, condition)
    match kind:
        case "count" if strata:
            return np.bincount(values[-1], minlength=strata.count)
        case "moments" if strata:
            return Moments.sums_by_stratum(values[0], values[-1], strata.count)
        case "moments":
            sums = Moments.sums_of(values[0])
            return Moments.sums_of(values[0][~np.isnan(values[0])]) if may_have_gaps and np.isnan(sums[1]) else sums
        case "co_moments" | "shape":
            return CoMoments.sums_of(values[0], values[1], POWER_ORDERS[kind])
        case "histogram":
            return Histogram.of(values[0])
        case "frame":
            return Frame.of(values[0])
        case "extremes" if values[0].size:
            return np.array([values[0].min(), values[0].max()])
    return values[0]


def _merged(kind: SummaryKind, partials: Sequence[Any]) -> Any:
    match kind:
        case "count":
            return np.array(partials, np.float64).sum(axis=0, keepdims=True)
        case "moments":
            return Moments.merged(partials)
        case "co_moments" | "shape":
            return CoMoments(np.array(partials, np.float64).sum(axis=0, keepdims=True))
        case "histogram":
            return Histogram.merged(partials)
        case "frame":
            return Frame.merged(partials)
        case "extremes":
            return Extremes.merged(partials)
    return [np.concatenate(partials).astype(np.float64)]


def stacked(kind: SummaryKind, summaries: Sequence[Any], order: Array) -> Any:
    """Summaries of single candidates as one summary, whose i-th candidate is `summaries[order[i]]`."""
    if kind == "rows":
        return [summaries[i][0] for i in order]
    if kind == "count":
        return np.concatenate(summaries)[order]
    if kind == "histogram":
        values = np.unique(np.concatenate([summary.values for summary in summaries]))
        counts = np.zeros((len(summaries), values.size))
        for row, summary in zip(counts, summaries, strict=True):
            row[np.searchsorted(values, summary.values)] = summary.counts[0]
        return Histogram(values, counts[order])
    return type(summaries[0])(*(np.concatenate(arrays)[order] for arrays in zip(*summaries, strict=True)))
