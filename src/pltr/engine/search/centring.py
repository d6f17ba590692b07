"""A column as distances from its median, whose sums bound the test of `spread` in any of its rows."""

from typing import NamedTuple, Self

import numpy as np

from pltr.engine.rows.summarising import Summariser
from pltr.plan.terms import Choice, Compare, Const, Rows, Summary, Terms, apply
from pltr.stats.spread_bounds import Whole
from pltr.stats.summaries import Frame, Histogram


class Centring(NamedTuple):
    lanes: Terms  # those of `Centred`, after the count
    whole: Whole

    @classmethod
    def of(cls, rows: Rows, summariser: Summariser) -> Self:
        histogram: Histogram = summariser.count([Summary("histogram", rows)])[0]
        [value], [counts], [median] = rows.values, histogram.counts, histogram.median
        scale = 1 / Frame.of(histogram.values).unit
        ordered = np.repeat((histogram.values - median) * scale, counts.astype(np.intp))
        # Rows at the centre take the slope that balances the others, as the bound is tight where slopes sum to 0.
        at_centre = float(np.clip(-np.sign(ordered).sum() / max(np.count_nonzero(ordered == 0), 1), -1, 1))
        d = apply("*", apply("-", value, median), scale)
        size = apply("abs", d)
        slope = Choice(Compare("=", d, Const(0.0), True), Const(at_centre), apply("/", d, size))
        return cls((d, size, apply("*", d, d), slope), Whole(ordered))
