"""Bounds on tests under shuffles. Nearly all of those are far from the smallest p, and a bound is quicker to find."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from pltr.arrays import Floats
from pltr.engine.counter import whole_rows
from pltr.engine.once import Once
from pltr.engine.rows.summarising import Summariser
from pltr.engine.search.outcomes import outcome_of
from pltr.engine.sides import summaries_for
from pltr.engine.sums.planner import SumPlanner
from pltr.engine.sums.weights import Channels
from pltr.kernels.screens import SideSums, greatest_correlation_scores, greatest_scores
from pltr.plan.claims import sides_of
from pltr.plan.terms import Choice, Compare, Const, Rows, Summary, Terms, Test, and_parts, apply
from pltr.stats.means import Welch
from pltr.stats.predicates import CORRELATION, MEAN, PROBABILITY, RANK, SPREAD
from pltr.stats.shares import StratifiedProbability
from pltr.stats.spread_bounds import Centred, Whole, greatest_spread_score
from pltr.stats.summaries import Frame, Histogram

_NEARLY_A_LINE = 0.999  # beyond this r, rounding shows in the inflation

type Lanes = Callable[[Rows, Channels], Floats]  # the sums of a side, by lane, stratum and candidate


class Screen:
    def __init__(self, planner: SumPlanner) -> None:
        self.planner, self.summariser = planner, planner.summariser
        self._centrings: Once[Rows, _Centring] = Once()

    def score_bound(self, test: Test, lanes: Lanes) -> Floats | None:
        """As `Counter.score_bound`."""
        predicate, outcome, (higher, lower) = test.sides.predicate, outcome_of(test), sides_of(test)[:: test.sign]
        assert outcome
        if predicate is PROBABILITY:
            return greatest_scores(_hits(higher, lanes), _hits(lower, lanes), StratifiedProbability.min_rows)
        if predicate is MEAN:
            return greatest_scores(self._powers(higher, lanes), self._powers(lower, lanes), Welch.min_rows)
        if predicate is RANK and (ranks := self.planner.pooled_ranks(higher, lower)):
            return greatest_scores(self._powers(ranks[0].rows, lanes), self._powers(ranks[1].rows, lanes), 1)
        if predicate is CORRELATION:
            a, b = (lanes(side, self._channels(Summary("co_moments", side)))[:, 0] for side in (higher, lower))
            return greatest_correlation_scores(a, b, self._inflation(higher, outcome), self._inflation(lower, outcome))
        if predicate is SPREAD:
            terms, whole = self._centrings.get(outcome, partial(_Centring.of, outcome, self.summariser))
            wider, narrower = (Centred(*lanes(side, Channels(frozenset(), terms))[:, 0]) for side in (higher, lower))
            return greatest_spread_score(wider, narrower, whole)
        return None

    def _channels(self, summary: Summary) -> Channels:
        channels = self.planner.channels(summary)
        assert channels
        return channels

    def _powers(self, side: Rows, lanes: Lanes) -> SideSums:
        n, first, second = lanes(side, self._channels(Summary("moments", side)))
        [frame] = self.summariser.frames(whole_rows(side))
        return SideSums(n, first, second, frame.origin, frame.unit or 1.0)

    def _inflation(self, side: Rows, outcome: Rows) -> float:
        """What the guard widens a side's variance by at least. It is known if no shuffle takes values from its rows."""
        whole = whole_rows(side)
        if set(and_parts(whole.condition)) != set(and_parts(outcome.condition)):
            return 1.0
        shape = self.summariser.count([Summary("shape", whole)])[0].shape()
        return float(np.fmax(shape.inflation(shape.r)[0], 1)) if abs(shape.r[0]) < _NEARLY_A_LINE else 1.0


def _hits(side: Rows, lanes: Lanes) -> SideSums:
    [n], [hits] = (lanes(each.rows, Channels(frozenset(), (), side.strata)) for each in summaries_for("share", side))
    return SideSums(n, hits, hits)


class _Centring(NamedTuple):
    """A column as distances from its median."""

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
