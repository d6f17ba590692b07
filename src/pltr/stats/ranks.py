"""`rank`: Mann and Whitney's test, and the sign test against a number."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import special

from pltr.arrays import Array, Floats
from pltr.stats.comparison import Comparison, Sample, standardised
from pltr.stats.means import Welch
from pltr.stats.shares import wilson_bound
from pltr.stats.summaries import Histogram, Moments, Share
from pltr.stats.tails import Score

_SMOOTH = 10**9  # with this many differences, the statistic has no steps that matter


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
        return np.array([_last_margin(partial(score, a, b), a.values, b.values, tail, sign) for a, b in pairs])


class SignTest(Comparison):
    def __init__(self, sample: Sample, number: Floats, margin: float) -> None:
        self.histogram, self.number = sample.histogram(), number
        self.above = _above(self.histogram, number, margin)
        self.n_left, self.n_right = self.above.n, np.full(1, np.nan)
        self.left, self.right = self.above.value, 1 - self.above.value

    def score(self, margin: float) -> Score:
        return _sign_score(self.histogram, self.number, margin)

    def interval(self) -> tuple[Floats, Floats]:
        z = special.ndtri(0.975)
        return 2 * wilson_bound(self.above, z) - 1, 2 * wilson_bound(self.above, -z) - 1

    def bound(self, tail: float, sign: int) -> Floats:
        size = max(len(self.n_left), len(self.number))
        pairs = zip(_each(self.histogram, size), np.broadcast_to(self.number, size)[:, None], strict=True)
        return np.array([_last_margin(partial(_sign_score, a, b), a.values, b, tail, sign) for a, b in pairs])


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


def _smooth_root(score: Callable[[float], Score], a: Array, b: Array, tail: float, sign: int) -> float | None:
    """A few secant steps, where halving would take fifty. None if they do not come within a millionth of an error."""
    critical, margin = -sign * special.ndtri(tail), float(a[a.size // 2] - b[b.size // 2])
    step, excess = float(a[a.size * 51 // 100] - a[a.size // 2]), score(margin).statistic[0] - critical
    for _ in range(12):
        margin, before = margin + step, excess
        excess = score(margin).statistic[0] - critical
        if abs(excess) < 1e-6:
            return margin
        if not np.isfinite(step := float(step * excess / (before - excess))):
            break
    return None


def _last_margin(score: Callable[[float], Score], a: Array, b: Array, tail: float, sign: int) -> float:
    """The edge of the margins at which a rank test holds. It is a difference of two values: found by halving."""
    if not (a.size and b.size):
        return np.nan

    def holds(margin: float) -> bool:
        return bool(score(margin).log_tail(sign)[0] <= np.log(tail))

    low, high = float(a[0] - b[-1]), float(a[-1] - b[0])
    width = high - low or abs(low) or 1.0
    good, bad = (low - width, high + width)[::sign]
    if not holds(good) or holds(bad):
        return sign * np.inf if holds(bad) else np.nan
    if a.size * b.size > _SMOOTH and (root := _smooth_root(score, a, b, tail, sign)) is not None:
        return root
    for _ in range(200):
        inside_from, inside_to = np.searchsorted(b, a - max(good, bad)), np.searchsorted(b, a - min(good, bad), "right")
        crossing = inside_to > inside_from
        ends = np.concatenate([a[crossing] - b[inside_from[crossing]], a[crossing] - b[inside_to[crossing] - 1]])
        if not ends.size or np.ptp(ends) <= 1e-12 * np.abs(ends).max():
            return float(ends[0]) if ends.size else good
        middle = (good + bad) / 2
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good
