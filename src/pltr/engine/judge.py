"""Summary terms evaluated for a chunk of candidates: figures, truths and p-values."""

import math
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from pltr.arrays import Array, Floats, Mask
from pltr.engine.chunks import Chunk
from pltr.engine.counter import Counter
from pltr.engine.evaluation import TOLERANCE, Evaluator
from pltr.engine.sides import Side, summaries_for
from pltr.errors import Error
from pltr.plan.claims import holds_a_test, is_graded, leaves, sides_of, tests_of
from pltr.plan.terms import (
    AdjustedP,
    Aggregate,
    And,
    Dependence,
    Figure,
    Or,
    Pairs,
    Rows,
    Sides,
    Summary,
    SummaryKind,
    Term,
    Test,
    count,
    histogram,
)
from pltr.stats.comparison import Comparison
from pltr.stats.independence import Independence
from pltr.stats.predicates import RANK
from pltr.stats.tails import Score

UNDEFINED = np.full(1, np.nan)
_SUMMARY_FOR: dict[str, SummaryKind] = {
    "min": "extremes",
    "max": "extremes",
    "pearson": "co_moments",
}
_AGGREGATE_FIELDS = {"sum": "total", "min": "least", "max": "greatest", "pearson": "r"}
_MIRRORED = {"n_left": "n_right", "n_right": "n_left", "left": "right", "right": "left", "low": "high", "high": "low"}
_NEGATED_IN_A_MIRROR = ("effect", "low", "high", "statistic", "crude")


def summaries_in(term: Term) -> Iterator[Summary]:
    """What a term will ask the counter for, as far as that is known beforehand."""
    match term:
        case Summary():
            yield term
        case Aggregate("median", rows):
            yield histogram(rows, bins=2)
        case Aggregate(name, rows):
            yield Summary(_SUMMARY_FOR.get(name, "moments"), rows)
        case Test(sides):
            for side in sides_of(term):
                yield from summaries_for(sides.predicate.needs, side)
            yield from summaries_in(sides.right)
        case Rows() | Pairs():
            return
        case _:
            for child in term.children:
                yield from summaries_in(child)


class Judge(Evaluator):
    """An array has an element for each candidate, or one for all of them."""

    def __init__(self, counter: Counter, chunk: Chunk, log_p_adj: Floats = UNDEFINED) -> None:
        super().__init__()
        self.counter, self.chunk, self.log_p_adj = counter, chunk, log_p_adj
        self.alpha = counter.run.settings.alpha
        self._comparisons: dict[Sides, Comparison] = {}
        self._independences: dict[tuple[Term, ...], Independence] = {}
        self._log_p: dict[tuple[Term, float], Floats] = {}
        self._intervals: dict[Sides, tuple[Floats, Floats]] = {}

    def full(self, values: Array) -> Array:
        return values if len(values) == self.chunk.size else np.repeat(values[:1], self.chunk.size)

    def where(self, mask: Mask) -> Judge:
        """For some of the candidates. What is counted, and the tails, need not be found again."""
        if mask.all():
            return self
        rows = np.flatnonzero(self.full(mask))

        def taken(log_p: Floats) -> Floats:
            return log_p if len(log_p) == 1 else log_p[rows]

        narrowed = Judge(self.counter, self.chunk.take(rows), taken(self.log_p_adj))
        narrowed._log_p = {key: taken(log_p) for key, log_p in self._log_p.items()}
        return narrowed

    def leaf(self, term: Term) -> Array:
        match term:
            case Summary() | Aggregate():
                [summary] = self.counter.count(list(summaries_in(term)), self.chunk)
                name = term.name if isinstance(term, Aggregate) else None
                value: Array = getattr(summary, _AGGREGATE_FIELDS.get(name, name)) if name else summary
                return np.where(summary.n > 0, value, 0) if name == "sum" else value
            case Pairs():
                return self.counter.pairs(term, self.chunk)
            case AdjustedP():
                return np.exp(self.log_p_adj)
            case Figure(name, of):
                return self._figure(name, of)
        raise Error("this has a value for each row, not one for the relation", "use it inside R(...) or R[...]")

    def _is_true(self, term: Term) -> Mask:
        return self.passes(self.log_p(term, self.alpha)) if is_graded(term) else super()._is_true(term)

    def _is_known(self, term: Term) -> Mask:
        return ~np.isnan(self.log_p(term, self.alpha)) if is_graded(term) else super()._is_known(term)

    def passes(self, log_p: Floats) -> Mask:
        return log_p <= math.log(self.alpha) + TOLERANCE

    # Tests

    def comparison(self, sides: Sides) -> Comparison:
        if sides not in self._comparisons:
            predicate, left = sides.predicate, Side(self.counter, self.chunk, sides.left)
            if isinstance(sides.right, Rows):
                compare = predicate.within_strata if sides.left.strata else None
                right = Side(self.counter, self.chunk, sides.right)
                self._comparisons[sides] = (compare or predicate.compare)(left, right, sides.margin)
            elif predicate.against_number:
                self._comparisons[sides] = predicate.against_number(left, self.number(sides.right), sides.margin)
        return self._comparisons[sides]

    def independence(self, test: Dependence) -> Independence:
        if test.counts not in self._independences:
            self._independences[test.counts] = Independence([self.full(self.number(term)) for term in test.counts])
        return self._independences[test.counts]

    def log_p(self, claim: Term, exact_below: float = 1.0) -> Floats:
        """A p that is plainly above `exact_below` may be given as 1."""
        rough = self._log_p.get((claim, self.alpha))
        if rough is not None and exact_below == 1 and self.passes(rough).all():
            return rough
        if (log_p := self._log_p.get((claim, 1.0), self._log_p.get((claim, exact_below)))) is None:
            match claim:
                case Test(sides, sign):
                    log_p = self.comparison(sides).log_p(sides.margin, sign, exact_below)
                case Dependence():
                    log_p = self.independence(claim).log_p(claim.sign, exact_below)
                case _:
                    log_p = self._connected(claim, lambda part: self.log_p(part, exact_below))
            self._log_p[claim, exact_below] = log_p
        return log_p

    def log_p_bound(self, claim: Term, exact_below: float, *, least: bool) -> Floats:
        """The least or the greatest that `log_p` can be. It is `log_p` itself unless a bound is quicker to find."""
        match claim:
            case Test(Sides(predicate, left, Rows() as right, 0), sign) if predicate is RANK:
                if scores := self.counter.rank_score_range(left, right, self.chunk):
                    weakest, strongest = scores[::sign]
                    return Score(strongest if least else weakest).log_tail(sign, exact_below)
        return self.log_p(claim, exact_below)

    def least_guarded_log_p(self, claim: Term, exact_below: float) -> Floats:
        match claim:
            case Test() if (score := self.counter.score_bound(claim, self.chunk)) is not None:
                return Score(score).log_tail(1, exact_below)
            case And() | Or():
                return self._connected(claim, lambda part: self.least_guarded_log_p(part, exact_below))
        return self.log_p_bound(claim, exact_below, least=True)

    def guarded_log_p(self, claim: Term) -> Floats:
        match claim:
            case Test(sides, sign):
                guards = self.comparison(sides).guards(sides.margin, sign)
            case Dependence():
                guards = self.independence(claim).guards(claim.sign)
            case _:
                return self._connected(claim, self.guarded_log_p)
        plain = self.log_p(claim, self.alpha)
        return np.where(np.isnan(plain), np.nan, reduce(np.fmax, guards, plain))

    def _connected(self, claim: Term, log_p: Callable[[Term], Floats]) -> Floats:
        if not is_graded(claim):
            return np.log(1 - self.truth(claim))
        parts = map(log_p, claim.children)
        if isinstance(claim, And):
            return reduce(np.maximum, parts)
        return np.minimum(reduce(np.fmin, parts) + math.log(_tested_parts(claim)), 0)

    def truth(self, claim: Term) -> Floats:
        match claim:
            case Test(sides, sign):
                return self.comparison(sides).truth(sides.margin, sign, self.log_p(claim))
            case Dependence():
                return np.exp(self.independence(claim).log_p(-claim.sign))
            case And(parts) | Or(parts) if is_graded(claim):
                return reduce(np.minimum if isinstance(claim, And) else np.fmax, map(self.truth, parts))
        return np.where(self.true(claim), 1.0, np.where(self.known(claim), 0.0, np.nan))

    def _max_delta(self, claim: Term, tail: float, *, only_free: bool) -> Floats:
        """With `only_free`, a test that has a δ of its own is taken as it stands."""
        if isinstance(claim, Test) and (claim.free_delta or not only_free):
            bound = self.comparison(claim.sides).bound(tail, claim.sign)
            return claim.direction * bound if claim.sign == claim.direction else np.where(bound == bound, np.inf, bound)
        if isinstance(claim, And | Or) and tests_of(claim):
            if isinstance(claim, Or):
                tail /= _tested_parts(claim)
            parts = (self._max_delta(part, tail, only_free=only_free) for part in claim.parts)
            return reduce(np.minimum if isinstance(claim, And) else np.fmax, parts)
        return np.where(self.log_p(claim) <= math.log(tail) + TOLERANCE, np.inf, np.nan)

    # Figures

    def _figure(self, name: str, of: Term) -> Floats:
        match name, of:
            case "log_p", _:
                return self.log_p(of)
            case "p", _:
                return np.exp(self.log_p(of))
            case "truth", _:
                return self.truth(of)
            case "max_delta", _:
                tests = tests_of(of)
                only_free = any(test.free_delta for test in tests)
                return self._max_delta(of, self.alpha, only_free=only_free) if tests else UNDEFINED
            case _, Dependence():
                independence = self.independence(of)
                return independence.statistic if name == "statistic" else np.full(1, float(independence.df))
            case _, Test(sides) if sides.mirrored:
                value = self._side_figure(_MIRRORED.get(name, name), sides)
                return 0 - value if name in _NEGATED_IN_A_MIRROR else value
            case _, Test(sides):
                return self._side_figure(name, sides)
        return UNDEFINED

    def _side_figure(self, name: str, sides: Sides) -> Floats:
        side = {"n_left": sides.left, "n_right": sides.right}.get(name)
        if isinstance(side, Rows) and side.holes and not side.strata and sides not in self._comparisons:
            return self.number(count(side.table, side.condition))  # spares those below the floor a test
        comparison = self.comparison(sides)
        match name:
            case "low" | "high":
                if sides not in self._intervals:
                    self._intervals[sides] = comparison.interval()
                low, high = self._intervals[sides]
                return low if name == "low" else high
            case "statistic" | "df":
                value = getattr(comparison.score(sides.margin), name)
                return UNDEFINED if value is None else value
            case "n_left" | "n_right" | "left" | "right" | "effect":
                figure: Floats = getattr(comparison, name)
                return figure
        return comparison.extras()[name]

    def reason(self, claim: Term) -> str | None:
        """Why the claim is undefined for the first candidate, if it is."""
        if not np.isnan(self.log_p(claim)[0]):
            return None
        match next(leaf for leaf in leaves(claim) if np.isnan(self.log_p(leaf)[0])):
            case Test(sides):
                reason = self.comparison(sides).reason()
                return reason.replace("the left side", "the right side") if sides.mirrored else reason
            case Dependence():
                return "an event is true in all of the rows, or in none"
        return "a figure in it is undefined, such as 0/0"


def _tested_parts(claim: Term) -> int:
    return max(sum(map(holds_a_test, claim.children)), 1)
