"""`mean` and `spread`: Welch's test, alone and within strata."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pltr.arrays import Array, Floats, Mask
from pltr.stats.comparison import Sample, Wald, standardised
from pltr.stats.summaries import Histogram, Moments
from pltr.stats.tails import Score

_TINY = np.finfo(np.float64).smallest_normal


class Welch(Wald):
    min_rows = 2

    def __init__(self, a: Moments, b: Moments) -> None:
        self.a, self.b = a, b
        self.n_left, self.n_right, self.left, self.right = a.n, b.n, a.mean, b.mean
        error_a, error_b = a.error, b.error
        unit = np.maximum(np.maximum(error_a, error_b), _TINY)  # as `hypot` does, in a third of its time
        square_a, square_b = np.square(error_a / unit), np.square(error_b / unit)
        squares = square_a + square_b
        self.error = unit * np.sqrt(squares)
        self.df = squares * squares / (square_a * square_a / (a.n - 1) + square_b * square_b / (b.n - 1))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        a, b = self.a, self.b
        df = a.n + b.n - 2
        pooled_error = np.hypot(a.deviation, b.deviation) * np.sqrt((1 / a.n + 1 / b.n) / df)
        yield Score(standardised(self.effect - margin, pooled_error), df).log_tail(sign)


class Mean(Welch):
    def __init__(self, a: Sample, b: Sample) -> None:
        super().__init__(a.moments(), b.moments())
        self.samples = a, b

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        yield from super().guards(margin, sign)
        if margin:
            sd_a, sd_b = (sample.whole().moments().sd for sample in self.samples)
            error = np.hypot(sd_a / np.sqrt(self.n_left), sd_b / np.sqrt(self.n_right))
            yield Score(standardised(self.effect - margin, error)).log_tail(sign)


class MeanAgainstNumber(Wald):
    min_rows = 2

    def __init__(self, sample: Sample, number: Floats) -> None:
        self.sample, a = sample, sample.moments()
        self.n_left, self.n_right, self.left, self.right = a.n, np.full(1, np.nan), a.mean, number
        self.error, self.df = a.error, a.n - 1

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        error = self.sample.whole().moments().sd / np.sqrt(self.n_left)
        yield Score(standardised(self.effect - margin, error)).log_tail(sign)


class Spread(Welch):
    def __init__(self, a: Sample, b: Sample) -> None:
        super().__init__(_absolute_deviations(a), _absolute_deviations(b))


def _distances(histogram: Histogram) -> tuple[Floats, Moments]:
    median = np.nan_to_num(histogram.median)
    return median, Moments.weighted(np.abs(histogram.values - median[..., None]), histogram.counts)


def _absolute_deviations(sample: Sample) -> Moments:
    median, moments = sample.distances() or _distances(sample.histogram())
    # Two values lie equally far from their midpoint, whatever rounding makes of it.
    rounding = 2 * np.finfo(np.float64).eps * (np.abs(median) + moments.mean)
    return moments._replace(deviation=np.where(moments.sd <= rounding, 0, moments.deviation))


class Strata(NamedTuple):
    """Weights mn / (m + n) that sum to 1 over the strata that are large enough."""

    kept: Mask
    dropped: Mask
    weights: Floats

    @classmethod
    def of(cls, m: Floats, n: Floats, min_rows: int) -> Strata:
        kept = (m >= min_rows) & (n >= min_rows)
        weights = np.where(kept, m * n / (m + n), 0)
        return cls(kept, ~kept & (m + n > 0), weights / weights.sum(axis=-1, keepdims=True))

    def total(self, values: Floats) -> Floats:
        total: Floats = np.where(self.kept, values, 0).sum(axis=-1)
        return total

    def average(self, values: Floats) -> Floats:
        return np.where(self.kept.any(axis=-1), self.total(self.weights * values), np.nan)

    def error(self, errors: Floats) -> Floats:
        """The standard error of an average."""
        error: Floats = np.hypot.reduce(np.where(self.kept, self.weights * errors, 0), axis=-1)
        return error


class StratifiedWelch(Wald):
    def __init__(self, a: Moments, b: Moments, min_rows: int) -> None:
        self.a, self.b, self.min_rows = a, b, min_rows
        self.strata = strata = Strata.of(a.n, b.n, min_rows)
        self.n_left, self.n_right = strata.total(a.n), strata.total(b.n)
        self.left, self.right = strata.average(a.mean), strata.average(b.mean)
        self.effect = strata.average(a.mean - b.mean)
        errors = [np.nan_to_num(side.error) for side in (a, b)]
        self.error = strata.error(np.hypot(*errors))
        shares = [np.square(strata.weights * error / self.error[..., None]) for error in errors]
        self.df = 1 / strata.total(shares[0] ** 2 / np.maximum(a.n - 1, 1) + shares[1] ** 2 / np.maximum(b.n - 1, 1))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        """The z whose variance is that of shuffling the rows within each stratum."""
        a, b = self.a, self.b
        weight = a.n * b.n / (a.n + b.n)
        deviation = np.hypot(np.hypot(a.deviation, b.deviation), np.sqrt(weight) * (a.mean - b.mean - margin))
        error = self.strata.error(deviation / np.sqrt((a.n + b.n - 1) * weight))
        yield Score(standardised(self.effect - margin, error)).log_tail(sign)

    def extras(self) -> dict[str, Array]:
        return {"strata": self.strata.kept.sum(axis=-1), "strata_dropped": self.strata.dropped.sum(axis=-1)}

    def reason(self) -> str:
        if self.strata.kept[0].any():
            return super().reason()
        return f"no stratum has {'2 rows' if self.min_rows > 1 else 'a row'} on each side"


class StratifiedMean(StratifiedWelch):
    def __init__(self, a: Sample, b: Sample) -> None:
        super().__init__(a.moments(), b.moments(), Welch.min_rows)
        self.samples = a, b

    def extras(self) -> dict[str, Array]:
        a, b = (sample.unstratified().moments() for sample in self.samples)
        return {"crude": a.mean - b.mean} | super().extras()
