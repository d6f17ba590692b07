"""What `describe` reads of each column: from its rows, or for a table in partitions from summaries."""

from dataclasses import replace
from typing import Any

import numpy as np

from pltr.arrays import Floats, Ints
from pltr.engine.rows.evaluator import as_column
from pltr.engine.rows.summarising import Summariser
from pltr.plan.terms import ALWAYS, Summary, conjoin, count, histogram
from pltr.plan.values import View
from pltr.procedures.groups import Groups
from pltr.run import Run
from pltr.stats.summaries import Histogram, Moments
from pltr.tables.column import Column, Kind

type Ends = tuple[float, float]


class Profiles:
    """Each list has an element for all the rows, and then one for each group."""

    def __init__(self, view: View, groups: Groups, run: Run) -> None:
        self.view, self.table, self.groups = view, view.table, groups
        self.sizes = self._sizes(run)

    def _sizes(self, run: Run) -> Ints:
        sizes: Ints = self.groups.tally(np.zeros(len(self.table), np.int8), 1)[0]
        return sizes

    def column(self, name: str) -> tuple[Column, Groups]:
        return self.table.column(name), self.groups

    def _known(self, name: str) -> tuple[list[Floats], Ends]:
        values = self.table.column(name).numbers()
        parts = list(self.groups.split(values))
        if np.isnan(values.min()):
            parts = [part.compress(part == part) for part in parts]
        return parts, (float(parts[0].min()), float(parts[0].max()))

    def moments(self, name: str) -> tuple[list[Moments], Ends]:
        parts, ends = self._known(name)
        return [Moments.merged([Moments.sums_of(part)]) for part in parts], ends

    def middles(self, name: str) -> tuple[list[float | None], Ends]:
        parts, ends = self._known(name)
        places = [(part.size - 1) // 2 for part in parts]
        return [None if i < 0 else float(np.partition(p, i)[i]) for p, i in zip(parts, places, strict=True)], ends


class CountedProfiles(Profiles):
    """All the columns share the same few passes."""

    def _sizes(self, run: Run) -> Ints:
        self._summariser, self._conditions = Summariser(run), [ALWAYS, *self.groups.conditions]
        sizes = [count(self.table, condition) for condition in self._conditions]
        wanted = [summary for name in self.table.names for summary in self._wanted(name)]
        return np.concatenate(self._summariser.count([*sizes, *wanted])[: len(sizes)]).astype(np.int64)

    def _is_measured(self, name: str) -> bool:
        return self.table.type(name).kind is Kind.NUMBER and not self.table.is_condition(name)

    def _wanted(self, name: str) -> list[Summary]:
        """The extremes, and then the moments or the histogram of each set of rows."""
        term = self.view.term(name)
        if term.type.doubt and term.type.doubt.blocks == "any use":
            return []
        rows = self.view.rows(term)
        each = [replace(rows, condition=conjoin(rows.condition, condition)) for condition in self._conditions]
        bins = 2 if term.type.kind is Kind.DATE else 0
        summaries = [Summary("moments", own) if self._is_measured(name) else histogram(own, bins) for own in each]
        return [Summary("extremes", rows), *summaries]

    def _counted(self, name: str) -> tuple[list[Any], Ends]:
        extremes, *summaries = self._summariser.count(self._wanted(name))
        return summaries, (float(extremes.least[0]), float(extremes.greatest[0]))

    def column(self, name: str) -> tuple[Column, Groups]:
        """A row for each value in each group, weighted by how often it occurs there. A measure has just one value."""
        term = self.view.term(name)
        if not self._wanted(name):
            return Column(term.type, np.zeros(0, np.int32)), self.groups
        summaries, _ = self._counted(name)
        if term.type.kind is Kind.DATE or self._is_measured(name):
            summaries = [Histogram(np.zeros(1), each.n[None]) for each in summaries]
        values = summaries[0].values
        counts = np.zeros((len(summaries), len(values) + 1))
        for row, each in zip(counts, summaries, strict=True):
            row[np.searchsorted(values, each.values)] = each.counts[0]
        counts[:, -1] = self.sizes - counts.sum(axis=1)
        counts[0] -= counts[1:].sum(axis=0)  # the rows in no group
        groups, places = counts.nonzero()
        column = as_column(term, np.append(values, -1 if len(term.type.levels) else np.nan)[places])
        return column, self.groups._replace(codes=groups - 1, weights=counts[groups, places])

    def moments(self, name: str) -> tuple[list[Moments], Ends]:
        return self._counted(name)

    def middles(self, name: str) -> tuple[list[float | None], Ends]:
        histograms, ends = self._counted(name)
        return [float(each.smallest((each.n + 1) // 2)[0][0]) if each.n[0] else None for each in histograms], ends
