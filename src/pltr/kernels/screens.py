"""Kernels that bound a test's statistic from its sides' sums, in one pass where the test itself takes many."""

from typing import NamedTuple

import numpy as np

from pltr.arrays import Floats
from pltr.kernels.support import inlined, kernel


class SideSums(NamedTuple):
    """By stratum and candidate: the size, and the sums of (x − origin) / unit and of its square."""

    n: Floats
    first: Floats
    second: Floats
    origin: float = 0.0
    unit: float = 1.0


_ROUNDING = 1e-6
_LAST_DIGITS = 1e-15  # of a mean, which the test itself rounds at the scale of the origin
_WORTH_A_LOGARITHM = 2.5


@kernel
def greatest_scores(higher: SideSums, lower: SideSums, min_rows: int) -> Floats:
    """No less than 0, nor than any of the z with the variance of shuffling, the pooled t and the score z.

    Of N rows, the latter two are that z times √((N − 2) / (N − 1 − z²)) and √(N / (N − 1)).
    """
    unit, size = max(higher.unit, lower.unit), higher.n.shape[1]
    shift, unit_a, unit_b = (higher.origin - lower.origin) / unit, higher.unit / unit, lower.unit / unit
    doubt = _LAST_DIGITS * max(abs(higher.origin), abs(lower.origin)) / unit
    excess, variance, rows = np.zeros(size), np.zeros(size), np.zeros(size)
    for stratum in range(len(higher.n)):
        for i in range(size):
            m, first_a, second_a = higher.n[stratum, i], higher.first[stratum, i], higher.second[stratum, i]
            n, first_b, second_b = lower.n[stratum, i], lower.first[stratum, i], lower.second[stratum, i]
            mean_a, mean_b, weight = first_a / m, first_b / n, m * n / (m + n)
            difference = shift + unit_a * mean_a - unit_b * mean_b
            squares = weight * max(abs(difference) - doubt, 0.0) ** 2
            squares += unit_a * unit_a * (second_a * (1 - _ROUNDING) - first_a * mean_a)
            squares += unit_b * unit_b * (second_b * (1 - _ROUNDING) - first_b * mean_b)
            is_kept = min(m, n) >= min_rows
            excess[i] += weight * (difference + doubt) if is_kept else 0.0
            variance[i] += weight * squares / (m + n - 1) if is_kept else 0.0
            rows[i] += m + n if is_kept else 0.0
    for i in range(size):
        rest = variance[i] * (rows[i] - 1) - excess[i] * excess[i]
        excess[i] = max(excess[i], 0.0) * np.sqrt(rows[i] / rest) if rest > 0 else np.inf
    return excess


@inlined
def _correlation(sums: Floats, i: int) -> tuple[float, float]:
    """r, and 1 − r² less what rounding may have added."""
    n, x, y, xx, xy, yy = sums[0, i], sums[1, i], sums[2, i], sums[3, i], sums[4, i], sums[5, i]
    r = (n * xy - x * y) / (np.sqrt(n * xx - x * x) * np.sqrt(n * yy - y * y))
    return r, 1 - r * r - _ROUNDING


@kernel
def greatest_correlation_scores(higher: Floats, lower: Floats, inflation_a: float, inflation_b: float) -> Floats:
    """No less than 0, nor than Fisher's z with its variances so inflated."""
    scores, errors = np.empty(higher.shape[1]), np.empty(higher.shape[1])
    for i in range(len(scores)):
        (r_a, rest_a), (r_b, rest_b) = _correlation(higher, i), _correlation(lower, i)
        errors[i] = np.sqrt(inflation_a / (higher[0, i] - 3) + inflation_b / (lower[0, i] - 3)) * (1 - _ROUNDING)
        is_clear = (rest_a > 0) & (rest_b > 0) & (errors[i] > 0)
        scores[i] = max(r_a - r_b, 0.0) / (np.sqrt(rest_a * rest_b) * errors[i]) if is_clear else np.inf
    for i in range(len(scores)):  # so far each has the sinh of its effect, which is a little more
        if _WORTH_A_LOGARITHM < scores[i] < np.inf:
            scores[i] = np.arcsinh(scores[i] * errors[i]) / errors[i]
    return scores
