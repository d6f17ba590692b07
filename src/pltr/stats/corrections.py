"""Adjusted p-values over a family of tests, all as logarithms.

Each takes, in rising order, only the tests whose p is at most alpha, and the size of the whole family. The
others can neither pass nor change the adjusted p of one that does.
"""

import numpy as np

from pltr.arrays import Floats


def holm(log_p: Floats, family: float) -> Floats:
    factors = np.maximum(family - np.arange(log_p.size), 1)
    return np.minimum(np.maximum.accumulate(log_p + np.log(factors)), 0)


def benjamini_hochberg(log_p: Floats, family: float) -> Floats:
    factors = np.maximum(family / np.arange(1, log_p.size + 1), 1)
    return np.minimum(np.minimum.accumulate((log_p + np.log(factors))[::-1])[::-1], 0)


def westfall_young(log_p: Floats, smallest: Floats) -> Floats:
    """`smallest` holds the smallest log p of the whole family in each shuffle."""
    as_extreme = np.searchsorted(np.sort(smallest), log_p * (1 - 1e-10), side="right")
    return np.log((1 + as_extreme) / (1 + smallest.size))
