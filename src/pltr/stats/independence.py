"""Pearson's χ² of k events against mutual independence."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from pltr.arrays import Floats
from pltr.stats.tails import log_chi2_tail, log_hypergeometric_sf


class Independence:
    def __init__(self, counts: Sequence[Floats]) -> None:
        """`counts[s]` is the number of rows where the events named by the bits of s are all true."""
        self.k = k = len(counts).bit_length() - 1
        self.df = 2**k - k - 1
        n = counts[0]
        self.cells = cells = list(counts)
        self.expected = [n]
        for event in range(k):
            bit = 1 << event
            for s in range(2**k):  # Möbius inversion: from "at least these" to "exactly these"
                if not s & bit:
                    cells[s] = cells[s] - cells[s | bit]
            shares = (n - counts[bit]) / n, counts[bit] / n
            self.expected = [expected * share for share in shares for expected in self.expected]
        pairs = zip(cells, self.expected, strict=True)
        self.statistic = np.asarray(sum(np.square(cell - expected) / expected for cell, expected in pairs))

    def log_p(self, sign: int, exact_below: float = 1.0) -> Floats:
        """One that is plainly above `exact_below` may be given as 1."""
        if sign < 0 or exact_below > 0.5:
            return log_chi2_tail(self.statistic, self.df, sign)
        log_p = np.where(np.isnan(self.statistic), np.nan, 0)
        wanted = np.flatnonzero(self.statistic >= special.chdtri(self.df, exact_below) * (1 - 1e-9))
        log_p[wanted] = log_chi2_tail(self.statistic[wanted], self.df, sign)
        return log_p

    def guards(self, sign: int) -> Iterator[Floats]:
        if self.k > 2:
            g = 2 * sum(map(special.rel_entr, self.cells, self.expected, strict=True))
            yield log_chi2_tail(np.maximum(g, 0), self.df, sign)
        elif sign > 0:
            d, b, c, a = self.cells
            positive = a * d >= b * c
            swapped = (np.where(positive, one, other) for one, other in ((a, b), (b, a), (c, d), (d, c)))
            yield np.minimum(np.log(2) + log_hypergeometric_sf(*swapped), 0)
