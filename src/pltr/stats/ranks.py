"""`rank`: Mann and Whitney's test, and the sign test against a number."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pltr.arrays import Array, Floats
from pltr.stats.comparison import INTERVAL_Z, Comparison, Sample, standardised
from pltr.stats.means import Welch
from pltr.stats.rank_bounds import last_margin
from pltr.stats.shares import wilson_bound
from pltr.stats.summaries import Histogram, Moments, Share
from pltr.stats.tails import Score


def shifted(values: Array, margin: float, others: Array) -> Array:
    """values − margin, where a result within rounding of one of `others` ties with it, as 0.3 − 0.1 does with 0.2."""
    if margin == 0 or not others.size:
        return values
    moved = values - margin
    rounding = np.finfo(np.float64).eps * (np.abs(values) + np.abs(moved) + abs(margin))
    nearest = others[np.minimum(np.searchsorted(others, moved - rounding), others.size - 1)]
    return np.where(np.abs(nearest - moved) <= rounding, nearest, moved)


def _on_grid(counts: Floats, values: Array, grid: Array) -> Floats:
    if np.array_equal(values, grid):
        return counts
    positions = np.searchsorted(grid, values)
    if (merging := positions[1:] == positions[:-1]).any():
        firsts = np.flatnonzero(np.append(True, ~merging))
        counts, positions = np.add.reduceat(counts, firsts, axis=-1), positions[firsts]
    placed = np.zeros((*counts.shape[:-1], grid.size))
    placed[..., positions] = counts
    return placed


def _rank_moments(a: Histogram, b: Histogram, margin: float) -> tuple[Moments, Moments]:
    moved = shifted(a.values, margin, b.values)
    grid = np.union1d(moved, b.values)
    in_a, in_b = np.broadcast_arrays(_on_grid(a.counts, moved, grid), _on_grid(b.counts, b.values, grid))
    tied = in_a + in_b
    ranks = tied.cumsum(axis=-1)
    tied /= 2
    ranks -= tied
    return Moments.weighted(ranks, in_a), Moments.weighted(ranks, in_b)


def _mann_whitney(a: Moments, b: Moments) -> Score:
    """U's z, from the ranks' moments; their total sum of squares carries the correction for ties."""
    n, difference = a.n + b.n, a.mean - b.mean
    weight = a.n * b.n / n
    squares = a.deviation**2 + b.deviation**2 + weight * difference**2
    return Score(standardised(difference, np.sqrt(squares / (n - 1) / weight)))


class Rank(Comparison):
    """Its figures are those of the left side less the margin, which is in the data's units."""

    def __init__(self, a: Sample, b: Sample, margin: float) -> None:
        self.samples, self.margin = (a, b), margin
        self.ranks = self._ranks(margin)
        ranks_a, ranks_b = self.ranks
        self.n_left, self.n_right = ranks_a.n, ranks_b.n
        self.left = 0.5 + (ranks_a.mean - ranks_b.mean) / (ranks_a.n + ranks_b.n)
        self.right = 1 - self.left

    def _ranks(self, margin: float) -> tuple[Moments, Moments]:
        a, b = self.samples
        return a.rank_moments(b, margin) or _rank_moments(a.histogram(), b.histogram(), margin)

    def score(self, margin: float) -> Score:
        return _mann_whitney(*(self.ranks if margin == self.margin else self._ranks(margin)))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        yield Welch(*self.ranks).log_p(0, sign)

    def interval(self) -> tuple[Floats, Floats]:
        low, high = (np.clip(2 * end / (self.n_left + self.n_right), -1, 1) for end in Welch(*self.ranks).interval())
        return low, high

    def bound(self, tail: float, sign: int) -> Floats:
        def score(a: Histogram, b: Histogram, margin: float) -> Score:
            return _mann_whitney(*_rank_moments(a, b, margin))

        a, b = (sample.histogram() for sample in self.samples)
        size = max(len(a.counts), len(b.counts))
        pairs = zip(_each(a, size), _each(b, size), strict=True)
        return np.array([last_margin(partial(score, a, b), a.values, b.values, tail, sign) for a, b in pairs])


class SignTest(Comparison):
    def __init__(self, sample: Sample, number: Floats, margin: float) -> None:
        self.histogram, self.number = sample.histogram(), number
        self.above = _above(self.histogram, number, margin)
        self.n_left, self.n_right = self.above.n, np.full(1, np.nan)
        self.left, self.right = self.above.value, 1 - self.above.value

    def score(self, margin: float) -> Score:
        return _sign_score(self.histogram, self.number, margin)

    def interval(self) -> tuple[Floats, Floats]:
        return 2 * wilson_bound(self.above, INTERVAL_Z) - 1, 2 * wilson_bound(self.above, -INTERVAL_Z) - 1

    def bound(self, tail: float, sign: int) -> Floats:
        size = max(len(self.n_left), len(self.number))
        pairs = zip(_each(self.histogram, size), np.broadcast_to(self.number, size)[:, None], strict=True)
        return np.array([last_margin(partial(_sign_score, a, b), a.values, b, tail, sign) for a, b in pairs])


def _above(histogram: Histogram, number: Floats, margin: float) -> Share:
    """The values above the number, a tie counting half."""
    side = np.sign(shifted(histogram.values, margin, np.unique(number)) - number[..., None])
    return Share(histogram.n, ((1 + side) / 2 * histogram.counts).sum(axis=-1))


def _sign_score(histogram: Histogram, number: Floats, margin: float) -> Score:
    above = _above(histogram, number, margin)
    return Score((2 * above.hits - above.n) / np.sqrt(above.n))


def _each(histogram: Histogram, size: int) -> Iterator[Histogram]:
    for counts in np.broadcast_to(histogram.counts, (size, histogram.values.size)):
        yield Histogram(histogram.values[counts > 0], counts[counts > 0][None])
