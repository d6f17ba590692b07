"""Dates in any spelling that can be told."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pltr.arrays import Array, Ints
from pltr.tables.buffers import from_texts, holds_bytes, matches, to_bytes, to_numpy, with_gaps

ORDER_NAMES = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 4, 9)}
_PART = r"\d{1,4}|[a-z]{3,9}"
_BETWEEN = r"(?:st|nd|rd|th)?(?:[-/.]|[.,]? )"
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
    rf"(?P<a>{_PART})(?P<mark>{_BETWEEN})(?P<b>{_PART}){_BETWEEN}(?P<c>\d{{1,4}})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_RUN_TOGETHER = r"^(\d\d)([a-z]{3})(\d{4})"  # as Stata and SAS print them
_STAMP = "datetime64[us]"
_NO_DATE = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Dates:
    values: Array  # NaT for a text that is no date
    rivals: tuple[str, ...] = ()  # orders that fit as well as each other, and disagree
    assumed: tuple[str, ...] = ()


def read_dates(texts: pa.Array, order: str | None) -> Dates | None:
    if (iso := plain_dates(texts)) is not None:
        return Dates(iso)
    if not matches(texts, f"(?i){_DATE}|{_RUN_TOGETHER}").any():
        return None
    found = pc.extract_regex(pc.replace_substring_regex(pc.ascii_lower(texts), _RUN_TOGETHER, r"\1-\2-\3"), _DATE)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))
    readings = {each: _days(parts, each, chosen=each == order) for each in ([order] if order else ORDER_NAMES)}
    counts = {each: int((~np.isnat(days)).sum()) for each, days in readings.items()}
    best = max(counts, key=counts.__getitem__)
    days = readings[best]
    rivals = [o for o in readings if counts[o] == counts[best] and not np.array_equal(readings[o], days, True)]
    assumed = []
    if not np.array_equal(days, _days(parts, "", chosen=False), True) and not order and not rivals:
        assumed.append(f"dates are {ORDER_NAMES[best]}")
    if (~np.isnat(days) & (_size(parts["a"]) != 4) & (_size(parts["c"]) != 4)).any():
        assumed.append("two-digit years are 1969 to 2068")
    if len(set(parts["zone"].unique().to_pylist()) - {"", None, "z", "utc"}):
        assumed.append("times are as written, without their offsets")
    return Dates(days + _time_of_day(parts), (best, *rivals) if rivals else (), tuple(assumed))


def plain_dates(texts: pa.Array) -> Array | None:
    """The quick way through ISO dates, or None. An empty text is a gap."""
    bounds = to_bytes(texts)[1]
    texts = with_gaps(pc.ascii_rtrim(texts, "Z") if holds_bytes(texts, b"ZZ") else texts, bounds[1:] == bounds[:-1])
    try:
        texts[:16].cast(pa.timestamp("us"))  # a cast that fails takes long about it
        return to_numpy(texts.cast(pa.timestamp("us")).cast(pa.int64()), int(_NO_DATE.astype(np.int64))).view(_STAMP)
    except pa.ArrowInvalid:
        return None


def _days(parts: dict[str, pa.Array], order: str, *, chosen: bool) -> Array:
    """The days, if dates that do not show their order have this one; "" reads only those that show it."""
    a, b, c = (_whole_number(parts[name]) for name in "abc")
    size_a, size_b, size_c = (_size(parts[name]) for name in "abc")
    month_a, month_b = _month_number(parts["a"]), _month_number(parts["b"])
    named = (month_a > 0) | (month_b > 0)
    dashed, slashed = matches(parts["mark"], "^-"), matches(parts["mark"], "^/")
    short_year = (size_c == 2) & (named | slashed | ((size_a == 2) & (size_b == 2)))  # 1.2.10 is a version
    year_first = (size_a == 4) | ((order == "ymd") & short_year & (month_a == 0) & (chosen | (dashed & ~named)))
    month_first = ~year_first & ((month_a > 0) | ((order == "mdy") & ~named))
    is_date = year_first | (((size_c == 4) | short_year) & (named | (order in ("dmy", "mdy"))))

    year = np.where(year_first, a, c)
    year = np.where(np.where(year_first, size_a, size_c) == 2, 1969 + (year - 69) % 100, year)
    month = np.where(named, month_a + month_b, np.where(month_first, a, b))
    day = np.where(year_first, c, np.where(month_first, b, a))
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    is_date &= (year > 0) & (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    is_date &= (size_a != 3) & (size_b < 3) & (size_c != 3)
    return np.where(is_date, days.astype(_STAMP), _NO_DATE)


def _time_of_day(parts: dict[str, pa.Array]) -> Array:
    hour, minute, second = (_whole_number(parts[name]) for name in ("hour", "minute", "second"))
    in_halves = matches(parts["half"], "m")
    valid = (hour <= np.where(in_halves, 12, 24)) & (minute < 60) & (second <= 60)
    hour = np.where(in_halves, hour % 12 + 12 * matches(parts["half"], "pm"), hour)
    micros = _whole_number(pc.utf8_slice_codeunits(pc.ascii_rpad(parts["fraction"], 6, "0"), 0, 6))
    time = (((hour * 60 + minute) * 60 + second) * 10**6 + micros).astype("timedelta64[us]")
    return np.where(valid, time, np.timedelta64("NaT", "us"))


def _whole_number(texts: pa.Array) -> Ints:
    """0 for anything else."""
    return to_numpy(with_gaps(texts, ~to_numpy(pc.ascii_is_decimal(texts))).cast(pa.int64()))


def _month_number(texts: pa.Array) -> Ints:
    positions = to_numpy(pc.index_in(texts, value_set=from_texts(_MONTH_NUMBERS)), -1)
    return np.array([*_MONTH_NUMBERS.values(), 0])[positions]


def _size(texts: pa.Array) -> Ints:
    """The number of digits, if that is all they hold."""
    return to_numpy(pc.binary_length(texts)) * to_numpy(pc.ascii_is_decimal(texts))
