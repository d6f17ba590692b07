"""`correlation`: Fisher's z."""

from collections.abc import Iterator

import numpy as np

from pltr.arrays import Floats
from pltr.stats.comparison import Sample, Wald
from pltr.stats.tails import Score


class Correlation(Wald):
    """Against another sample or a number. The effect and the margin are on the atanh scale."""

    min_rows = 4

    def __init__(self, a: Sample, b: Sample | Floats) -> None:
        left = a.co_moments(2)
        self.n_left, self.left = left.n, left.r
        if isinstance(b, np.ndarray):
            self.n_right, self.right, self.sides = np.full(1, np.nan), b, [(a, left.n)]
        else:
            right = b.co_moments(2)
            self.n_right, self.right, self.sides = right.n, right.r, [(a, left.n), (b, right.n)]
        self.effect = np.arctanh(self.left) - np.arctanh(self.right)
        self.error = np.sqrt(sum(np.where(n >= self.min_rows, 1 / (n - 3), np.nan) for _, n in self.sides))

    def guards(self, margin: float, sign: int) -> Iterator[Floats]:
        variance = sum(
            np.fmax(np.fmax(side.co_moments(4).inflation, side.whole().co_moments(4).inflation), 1) / (n - 3)
            for side, n in self.sides
        )
        yield Score((self.effect - margin) / np.sqrt(variance)).log_tail(sign)
