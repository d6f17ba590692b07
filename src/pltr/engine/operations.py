"""What each operation of an `Apply` term does to arrays."""

from collections.abc import Callable

import numpy as np

from pltr.arrays import Array, Floats
from pltr.plan.operators import MICROSECONDS_A_DAY
from pltr.stats.tails import hypergeometric_quantile, log_binomial_sf, log_hypergeometric_sf


def _calendar(unit: str, moments: Floats) -> Floats:
    """Whole years or months since 1970."""
    dates = np.nan_to_num(moments).astype(np.int64).view("M8[us]")
    return np.where(np.isnan(moments), np.nan, dates.astype(f"M8[{unit}]").view(np.int64))


def _round(values: Floats, digits: Floats | None = None) -> Floats:
    scale = 1 if digits is None else 10.0 ** np.floor(digits)
    scaled = values * scale
    return np.where(np.isinf(scaled), values, np.rint(scaled) / scale)


def _power(base: Floats, exponent: Floats) -> Floats:
    if (exponent == 0).any() or (base == 1).any():  # to numpy, a gap to the power 0 is 1, and so is 1 to a gap
        return np.where(np.isnan(base + exponent), np.nan, base**exponent)
    return base**exponent


OPERATIONS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "negate": lambda a: 0 - a,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "exp": np.exp,
    "floor": np.floor,
    "round": _round,
    "min": np.minimum,
    "max": np.maximum,
    "year": lambda moments: _calendar("Y", moments) + 1970,
    "month": lambda moments: _calendar("M", moments) % 12 + 1,
    "weekday": lambda moments: (moments // MICROSECONDS_A_DAY + 3) % 7 + 1,
    "hour": lambda moments: moments // (MICROSECONDS_A_DAY // 24) % 24,
    "hypergeometric_tail": lambda *cells: np.exp(log_hypergeometric_sf(*cells)),
    "hypergeometric_quantile": hypergeometric_quantile,
    "binomial_tail": lambda hits, n, share: np.exp(log_binomial_sf(hits, n - hits, share)),
}
