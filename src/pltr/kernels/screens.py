"""Kernels that bound a test's statistic from its sides' sums, in one pass where the test itself takes many."""

import numpy as np

from pltr.arrays import Floats
from pltr.kernels.support import inlined, kernel

# By stratum and candidate: the size and the sums of (x − origin) / unit and of its square. Then origin and unit.
SideSums = tuple[Floats, Floats, Floats, float, float]

_ROUNDING = 1e-6
_WORTH_A_LOGARITHM = 2.5


@kernel
def greatest_scores(higher: SideSums, lower: SideSums, min_rows: int) -> Floats:
    """No less than 0, nor than any of the z with the variance of shuffling, the pooled t and the score z."""
    unit = max(higher[4], lower[4])
    shift, unit_a, unit_b = (higher[3] - lower[3]) / unit, higher[4] / unit, lower[4] / unit
    size = higher[0].shape[1]
    excess, variance, rows = np.zeros(size), np.zeros(size), np.zeros(size)
    for stratum in range(len(higher[0])):
        for i in range(len(excess)):
            m, first_a, second_a = higher[0][stratum, i], higher[1][stratum, i], higher[2][stratum, i]
            n, first_b, second_b = lower[0][stratum, i], lower[1][stratum, i], lower[2][stratum, i]
            mean_a, mean_b, weight = first_a / m, first_b / n, m * n / (m + n)
            difference = shift + unit_a * mean_a - unit_b * mean_b
            squares = unit_a * unit_a * (second_a * (1 - _ROUNDING) - first_a * mean_a)
            squares += unit_b * unit_b * (second_b * (1 - _ROUNDING) - first_b * mean_b)
            is_kept = min(m, n) >= min_rows
            excess[i] += weight * difference if is_kept else 0.0
            variance[i] += weight * (squares + weight * difference * difference) / (m + n - 1) if is_kept else 0.0
            rows[i] += m + n if is_kept else 0.0
    for i in range(len(excess)):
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
