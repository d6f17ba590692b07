"""The 95% intervals that a rule is shown with."""

import numpy as np

from pltr.stats.comparison import INTERVAL_Z
from pltr.stats.shares import Probability, wilson_bound
from pltr.stats.summaries import Share


def rule_intervals(f11: float, f10: float, f01: float, f00: float) -> dict[str, tuple[float, float]]:
    """Wilson's for confidence, the inverted score test for the difference, and Katz's and Woolf's for the ratios."""
    a, b, c, d = np.array([[f11], [f10], [f01], [f00]], np.float64)
    z = INTERVAL_Z
    with np.errstate(all="ignore"):
        exposed, unexposed = Share(a + b, a), Share(c + d, c)
        risk_factor = np.exp(z * np.sqrt(1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)))
        odds_factor = np.exp(z * np.sqrt(1 / a + 1 / b + 1 / c + 1 / d))
        risk_ratio, odds_ratio = exposed.value / unexposed.value, a * d / (b * c)
        ends = {
            "confidence": (wilson_bound(exposed, z), wilson_bound(exposed, -z)),
            "risk_ratio": (risk_ratio / risk_factor, risk_ratio * risk_factor),
            "risk_difference": Probability(exposed, unexposed).interval(),
            "odds_ratio": (odds_ratio / odds_factor, odds_ratio * odds_factor),
        }
    return {
        name: (float(low[0]), float(high[0])) if np.isfinite([low, high]).all() else (np.nan, np.nan)
        for name, (low, high) in ends.items()
    }
