"""Numbers as people write them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Floats, Ints, Mask
from pltr.tables.buffers import TEXT, encode, from_numpy, holds_bytes, matches, scalar, to_bytes, to_numpy, with_gaps

EXACT_UP_TO = 2.0**53
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
NUMBER_GAPS = ("", "NA", "n/a", "N/A", "NaN", "nan", "NAN", "?", ".", *_SPREADSHEET_ERRORS)

_SYMBOL = "[$€£¥₹%]"
_SPACE = "[ \u202f\u2009]"
_INFINITY = r"^[-+−]?(?i:inf|infinity)$"


def _pattern(decimal: str) -> str:
    point, other = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = rf"[1-9]\d{{0,2}}(?:(?:{other}|{_SPACE}|['’])\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    digits = rf"(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+)"
    symbol = f"{_SYMBOL}{_SPACE}?"
    amount = rf"(?:{symbol}{digits}|{digits}(?:[eE][-+]?\d+|{_SPACE}?{_SYMBOL})?)"
    return rf"^(?:[-+−]?{amount}|{symbol}[-−]{digits})$|{_INFINITY}"


def plain_numbers(texts: pa.Array, *, points: bool) -> Floats | None:
    """The quick way through a column that leaves nothing to decide, or None. An empty text is a gap."""
    if holds_bytes(texts, b"  "):
        texts = pc.ascii_trim_whitespace(texts)
    if not points and holds_bytes(texts, b".."):
        return None
    data, bounds = to_bytes(texts)
    sizes = np.diff(bounds)
    starts = bounds[:-1][sizes > 1]
    if (data.take(starts[data.take(starts) == ord("0")] + 1) >= ord("0")).any():  # a code, such as 007
        return None
    texts = with_gaps(texts, sizes == 0)
    try:
        texts[:16].cast(pa.float64())  # a cast that fails takes long about it
        values = to_numpy(texts.cast(pa.float64()), np.nan)
    except pa.ArrowInvalid:
        return None
    return None if (np.abs(values) >= EXACT_UP_TO).any() else values  # they may have had more digits than a float


@dataclass(frozen=True)
class Numerals:
    """Which of some texts are numbers, under each decimal mark."""

    texts: pa.Array
    valid: dict[str, Mask]

    @staticmethod
    def of(texts: pa.Array) -> Numerals:
        with_point = matches(texts, _pattern("."))
        has_marks = holds_bytes(texts, b"..", b",,")
        return Numerals(texts, {".": with_point, ",": matches(texts, _pattern(",")) if has_marks else with_point})

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark that makes more of them numbers."""
        points, commas = self.valid["."].sum(), self.valid[","].sum()
        return None if points == commas else "." if points > commas else ","

    def first(self, pattern: str, where: Mask) -> str | None:
        found = np.flatnonzero(matches(self.texts, pattern) & where)
        return self.texts[int(found[0])].as_py() if len(found) else None

    def read(self, decimal: str, counts: Callable[[], Ints]) -> tuple[Floats, str]:
        """Their values, NaN for the rest, and the sign of a currency or of percent that most of their rows carry."""
        valid = self.valid[decimal]
        texts, symbol = with_gaps(self.texts, ~valid), ""
        if matches(texts, _SYMBOL).any():
            codes, symbols = encode(pc.replace_substring_regex(texts, f"[^{_SYMBOL[1:]}", ""))
            rows = np.bincount(codes[valid], counts()[valid], len(symbols))
            signs = np.array(symbols.to_pylist(), object)
            alike = {sign: (signs == sign) | ((signs == "") & (sign != "%")) for sign in sorted(signs, reverse=True)}
            symbol = max(alike, key=lambda sign: rows[alike[sign]].sum())
            texts = with_gaps(texts, ~alike[symbol][codes])
        thousands = "," if decimal == "." else "."
        texts = pc.replace_substring_regex(texts, f"{_SYMBOL}|{_SPACE}|['’{thousands}]", "")
        texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "−", "-")
        if symbol == "%":  # shifted as text, since 7 / 100 is not the float 0.07
            texts = pc.binary_join_element_wise(texts, scalar("e-2"), scalar(""))
        return to_numpy(texts.cast(pa.float64()), np.nan), symbol


def number_texts(values: Floats) -> pa.Array:
    return from_numpy(values, np.isnan(values)).cast(TEXT)
