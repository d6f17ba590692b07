"""Values as a reader sees them."""

import math
from collections.abc import Sequence

from pltr.results.sentences import number
from pltr.tables.arrow import spelled
from pltr.tables.column import Column, Kind

DATA_DIGITS, FIGURE_DIGITS = 7, 3
_MOST_DECIMALS = 5


def plain_number(value: float, digits: int = DATA_DIGITS) -> str:
    """Without thousands marks, so that it can be typed or read by a program."""
    return str(value) if isinstance(value, int) else number(value, digits).replace(",", "")


def p_value(p: float) -> str:
    return "<1e-308" if p < 1e-308 else number(p, 3 if p >= 0.001 else 2)


def column_cells(name: str, column: Column, *, is_figure: bool, gap: str) -> list[str]:
    """A computed figure has fewer digits than data, and is undefined where data would have a gap."""
    if column.kind is not Kind.NUMBER:
        return [gap if text is None else text for text in spelled(column).to_pylist()]
    values = column.values.tolist()
    if is_figure and name in ("p", "p_adj"):
        return list(map(p_value, values))
    texts = _aligned(values, FIGURE_DIGITS if is_figure else DATA_DIGITS)
    return [text if is_figure or value == value else gap for value, text in zip(values, texts, strict=True)]


def _aligned(values: Sequence[float], digits: int) -> list[str]:
    """With the same number of decimals each, unless the sizes lie too far apart for that."""
    sizes = [abs(value) for value in values if value and math.isfinite(value)]
    if not sizes or min(sizes) < 10**-FIGURE_DIGITS or max(sizes) >= 1e15:
        return [plain_number(value, digits) for value in values]
    needed = max(len(plain_number(size, digits).partition(".")[2]) for size in sizes)
    enough = max(
        digits - 1 - math.floor(math.log10(max(sizes))), FIGURE_DIGITS - 1 - math.floor(math.log10(min(sizes)))
    )
    decimals = max(min(needed, enough, _MOST_DECIMALS), 0)
    return [f"{v + 0.0:.{decimals}f}" if isinstance(v, float) and math.isfinite(v) else plain_number(v) for v in values]
