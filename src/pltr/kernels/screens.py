"""A kernel that spares most shuffles of a test of means, shares or ranks their exact statistic."""

import numpy as np

from pltr.arrays import Floats
from pltr.kernels.support import kernel

# By stratum and candidate: the size and the sums of (x − origin) / unit and of its square. Then origin and unit.
SideSums = tuple[Floats, Floats, Floats, float, float]

_ROUNDING = 1e-6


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
