"""The largest margin at which a rank test holds."""

from collections.abc import Callable

import numpy as np
from scipy import special

from pltr.arrays import Array
from pltr.stats.tails import Score

_SMOOTH = 10**9  # with this many differences, the statistic has no steps that matter


def last_margin(score: Callable[[float], Score], a: Array, b: Array, tail: float, sign: int) -> float:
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


def _smooth_root(score: Callable[[float], Score], a: Array, b: Array, tail: float, sign: int) -> float | None:
    """A few secant steps, where halving would take fifty. None if they do not come within a millionth of an error."""
    critical = -sign * special.ndtri(tail)
    margin = float(a[a.size // 2] - b[b.size // 2])
    step = float(a[a.size * 51 // 100] - a[a.size // 2])
    excess = score(margin).statistic[0] - critical
    for _ in range(12):
        margin, before = margin + step, excess
        excess = score(margin).statistic[0] - critical
        if abs(excess) < 1e-6:
            return margin
        step = float(step * excess / (before - excess))
        if not np.isfinite(step):
            break
    return None
