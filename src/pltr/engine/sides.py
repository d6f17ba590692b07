"""One side of a comparison, which asks the counter for each summary that a predicate wants."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pltr.arrays import Array, Floats
from pltr.engine.chunks import Chunk
from pltr.engine.counter import Counter, whole_rows
from pltr.errors import Error
from pltr.plan.terms import Rows, Summary, SummaryKind, conjoin
from pltr.stats.comparison import Sample
from pltr.stats.predicates import Needs
from pltr.stats.summaries import CoMoments, Histogram, Moments, Shape, Share

_ROWS_AT_ONCE = 1 << 22


def summaries_for(needs: Needs, rows: Rows) -> list[Summary]:
    if needs != "share":
        return [Summary(needs, rows)]
    conditions = rows.condition, conjoin(rows.condition, *rows.values)
    return [Summary("count", Rows(rows.table, condition, strata=rows.strata)) for condition in conditions]


class Side:
    def __init__(self, counter: Counter, chunk: Chunk, rows: Rows) -> None:
        self.counter, self.chunk, self.of = counter, chunk, rows
        self._summaries: dict[SummaryKind, Any] = {}

    def moments(self) -> Moments:
        if self.of.holes:
            self.check_finite()
        moments: Moments = self._summary("moments")
        if not self.of.holes and not np.isfinite(moments.total[moments.n > 0]).all():  # spares the usual case a pass
            self.check_finite()
        return moments

    def share(self) -> Share:
        return Share(*np.broadcast_arrays(*self.counter.count(summaries_for("share", self.of), self.chunk)))

    def co_moments(self) -> CoMoments:
        self.check_finite()
        co_moments: CoMoments = self._summary("co_moments")
        return co_moments

    def shape(self) -> Shape:
        shape: Shape = self._summary("shape").shape()
        lost = np.flatnonzero(shape.is_lost)
        if not (lost.size and self.counter.has_rows):
            return shape
        fields = np.array(shape)
        for some in np.array_split(lost, min(len(lost), 1 + int(shape.n[lost].sum()) // _ROWS_AT_ONCE)):
            columns = [Summary("rows", replace(self.of, values=(value,))) for value in self.of.values]
            fields[:, some] = np.hstack(
                list(map(Shape.of, *self.counter.count(columns, self.chunk.take(some)), strict=True))
            )
        return Shape(*fields)

    def histogram(self) -> Histogram:
        self.check_finite()
        histogram: Histogram = self._summary("histogram")
        return histogram

    def rows(self) -> Iterator[Array]:
        self.check_finite()
        values: list[Array] = self._summary("rows")
        return iter(values)

    def rank_moments(self, other: Sample, margin: float) -> tuple[Moments, Moments] | None:
        if not isinstance(other, Side):
            return None
        self.check_finite()
        other.check_finite()
        return self.counter.rank_moments(self.of, other.of, margin, self.chunk)

    def distances(self) -> tuple[Floats, Moments] | None:
        self.check_finite()
        return self.counter.distances(self.of, self.chunk)

    def whole(self) -> Side:
        return Side(self.counter, self.chunk, whole_rows(self.of))

    def unstratified(self) -> Side:
        return Side(self.counter, self.chunk, replace(self.of, strata=None))

    def _summary(self, kind: SummaryKind) -> Any:
        if kind not in self._summaries:
            [self._summaries[kind]] = self.counter.count([Summary(kind, self.of)], self.chunk)
        return self._summaries[kind]

    def check_finite(self) -> None:
        whole = whole_rows(self.of)
        for value, label in zip(whole.values, whole.labels, strict=False):
            if not value.holes:
                [extremes] = self.counter.summariser.count([Summary("extremes", replace(whole, values=(value,)))])
                if np.isinf(extremes).any():
                    raise Error(f"{label} has infinite values, which no test can take", "select the finite rows first")
