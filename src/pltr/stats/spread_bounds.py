"""A bound on the test of `spread` from sums about one centre, which add up over rows, unlike a side's distances."""

from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats

_ROUNDING = 1e-10  # of sums over all the rows, from which a side's may have been taken


class Centred(NamedTuple):
    """A side's sums of d = value − centre."""

    n: Floats
    total: Floats
    sizes: Floats  # of |d|
    squares: Floats
    signs: Floats  # of the slope of |d|, which at 0 may be anything from −1 to 1


class Whole:
    """All the rows that a side may have."""

    def __init__(self, d: Floats) -> None:
        self.rising = d
        self.sizes_rounding, self.squares_rounding = _ROUNDING * np.abs(d).sum(), _ROUNDING * np.square(d).sum()


class _Distances:
    """What is known of a side's distances from its median, which lies x above the centre.

    Their mean is at most `mean`, since no point is nearer than a median, and at least `mean` − `slope`·x, since the
    sum is convex in the point. Their sum of squared deviations is at least `least` + n·(x − `centre`)².
    """

    def __init__(self, side: Centred, whole: Whole) -> None:
        self.n = n = side.n
        self.centre, self.mean, self.slope = side.total / n, side.sizes / n, side.signs / n
        self.least = side.squares - side.total * self.centre - side.sizes * self.mean - whole.squares_rounding
        # Half of its rows lie on either side of x. That limits x by their sums, and by the values of all the rows.
        half = (n - 1).astype(np.intp) >> 1
        self.lowest = np.maximum(self.centre - self.mean, whole.rising.take(half, mode="clip"))
        self.highest = np.minimum(self.centre + self.mean, whole.rising.take(len(whole.rising) - 1 - half, mode="clip"))

    def possible(self, x: Floats) -> Floats:
        return np.minimum(np.maximum(x, self.lowest), self.highest)

    def squares(self, x: Floats) -> Floats:
        return np.asarray(self.least + self.n * np.square(x - self.centre))


def greatest_spread_score(wider: Centred, narrower: Centred, whole: Whole) -> Floats:
    """No less than 0, nor than the smaller of Welch's t and the pooled t."""
    a, b = _Distances(wider, whole), _Distances(narrower, whole)
    shares = 1 / a.n + 1 / b.n
    excess = a.mean - b.mean + whole.sizes_rounding * shares
    excess_at_centre = np.maximum(excess + b.slope * b.centre, np.finfo(np.float64).smallest_normal)
    squares_a = np.maximum(a.squares(a.possible(a.centre)), 0)

    def greatest(weight_a: Floats, weight_b: Floats) -> Floats:
        """Over b's median, which cannot raise the effect without raising the error too."""
        of_a = weight_a * squares_a
        least = of_a + weight_b * b.least
        x = b.possible(b.centre + b.slope * least / (weight_b * b.n) / excess_at_centre)
        return np.where(least > 0, (excess + b.slope * x) / np.sqrt(of_a + weight_b * b.squares(x)), np.inf)

    pooled = shares / (a.n + b.n - 2)
    score = np.fmin(greatest(1 / (a.n * (a.n - 1)), 1 / (b.n * (b.n - 1))), greatest(pooled, pooled))
    return np.maximum(score, 0)
