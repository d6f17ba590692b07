"""The type of a column of text. Every row counts, but each distinct text is looked at once."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from pltr.arrays import Floats, Ints, Mask
from pltr.tables.arrow import category, doubted
from pltr.tables.buffers import (
    MANY_TEXTS,
    STRETCH,
    among,
    counts_of,
    encode,
    from_numpy,
    holds_bytes,
    spread,
    to_numpy,
    with_gaps,
)
from pltr.tables.column import DATE, NUMBER, Column, ColumnType, Doubt, Kind
from pltr.tables.dates import ORDER_NAMES, read_dates
from pltr.tables.numerals import EXACT_UP_TO, NUMBER_GAPS, Numerals
from pltr.tables.options import Options, excerpt
from pltr.tables.spelling import respelled, revived, settle_case, tidied
from pltr.words import quote


def numbers(values: Floats) -> Column:
    """As integers, if they all are. It takes the array over."""
    parts = [values[start : start + STRETCH] for start in range(0, len(values), STRETCH)]
    if not all((part == np.rint(part)).all() and np.abs(part).max() < EXACT_UP_TO for part in parts):
        return Column(NUMBER, values)
    for part in parts:
        part.view(np.int64)[:] = part.astype(np.int64)
    return Column(NUMBER, values.view(np.int64))


def levels_from(texts: pa.Array | pa.ChunkedArray, options: Options) -> tuple[Ints, pa.Array]:
    """The codes and tidy levels of a file's cells. An unquoted NA is null already, unless spaces pad it."""
    codes, levels = encode(texts)
    tidy = tidied(levels)
    gaps = among(tidy, options.missing if options.missing is not None else ("",))
    if options.missing is None:
        gaps = gaps | (among(tidy, options.gap_words) & ~among(levels, options.gap_words))
    return respelled(codes, levels, with_gaps(revived(tidy), gaps))


class TextColumn:
    """Made in two steps, since one column may show which decimal mark another has."""

    def __init__(self, name: str, texts: pa.Array | pa.ChunkedArray, options: Options) -> None:
        self.name, self.options = name, options
        self.codes, self.levels = levels_from(texts, options)
        self.assumed: list[str] = []
        self.stray_rows: Ints = np.zeros(0, np.intp)  # of the words among numbers or dates
        self._filled = ~among(self.levels, NUMBER_GAPS if options.missing is None else ("",))
        self._numerals = self._find_numerals()

    @property
    def evident_mark(self) -> str | None:
        return self._numerals.evident_mark if self._numerals else None

    def typed(self, file_mark: str | None, *, points_in_doubt: bool) -> Column:
        """`file_mark` is the decimal mark of the other columns, if they show one."""
        if self.name in self.options.categories:
            return Column(ColumnType(Kind.CATEGORY, self.levels), self.codes)
        if self._numerals:
            return self._as_numbers(self._numerals, file_mark, points_in_doubt)
        return self._as_dates() or self._as_text()

    @cached_property
    def _counts(self) -> Ints:
        return counts_of(self.codes, len(self.levels))

    @cached_property
    def _has_digits(self) -> bool:
        return holds_bytes(self.levels, b"09")

    @cached_property
    def _drawn(self) -> pa.Array | None:
        """Of very many texts, some at random, by kinds and by rows. What none of these is cannot prevail."""
        if len(self.levels) < MANY_TEXTS:
            return None
        random = np.random.default_rng(0)
        codes = np.append(random.integers(len(self.levels), size=STRETCH), random.choice(self.codes, STRETCH))
        codes = codes[codes >= 0]
        return self.levels.take(from_numpy(codes[self._filled[codes]]))

    def _prevails(self, fitting: Mask) -> bool:
        """Whether the texts that do not fit are the exception, by rows or by kinds."""
        strays = self._filled & ~fitting
        if not fitting.any() or not strays.any():
            return bool(fitting.any())
        return bool(fitting.sum() > strays.sum() or self._counts[fitting].sum() >= self._counts[strays].sum())

    def _find_numerals(self) -> Numerals | None:
        if self.name in self.options.categories:
            return None
        if self.name in self.options.numbers or not len(self.levels):
            return Numerals.of(self.levels)
        if not self._has_digits and len(self.levels) > len(NUMBER_GAPS):
            return None
        if self._drawn and not any(valid.any() for valid in Numerals.of(self._drawn).valid.values()):
            return None
        numerals = Numerals.of(self.levels)
        all_gaps = not (self._filled | among(self.levels, ["NA"])).any()
        return numerals if all_gaps or self._prevails(numerals.valid["."] | numerals.valid[","]) else None

    def _as_numbers(self, numerals: Numerals, file_mark: str | None, points_in_doubt: bool) -> Column:
        mark = self.options.decimal or numerals.evident_mark or file_mark
        values, symbol = numerals.read(mark or ".", lambda: self._counts)
        valid = ~np.isnan(values)
        if self.name not in self.options.numbers:
            if (strays := self._filled & ~valid).any():
                hint = f"load it using numbers = {{{quote(self.name)}}} to make every word there a gap"
                return self._with_strays(strays, "numbers", hint)
            if code := numerals.first(r"^0\d+$", valid):
                return self._as_codes(f"{excerpt(code)} starts with a zero")
            if code := numerals.first(r"^-?\d+$", np.abs(values) >= EXACT_UP_TO):
                return self._as_long_integers(valid) or self._as_codes(f"{excerpt(code)} has too many digits")
        elif lost := int(self._counts[self._filled & ~valid].sum()):
            self.assumed.append(f"words are gaps ({lost:,} of them)")
        column = numbers(spread(values, self.codes, np.nan))
        if symbol:
            self.assumed.append("percentages are shares (12% is 0.12)" if symbol == "%" else f"amounts are in {symbol}")
        if mark is None and (example := numerals.first("[.,]" if points_in_doubt else ",", valid)):
            message = f"the mark in {excerpt(example)} in {self.name} could part thousands or decimals"
            return doubted(column, Doubt(message, 'load it using decimal = "." or decimal = ","', "any use"))
        if mark == "," and numerals.first(",", valid):
            self.assumed.append("the decimal mark is a comma")
        if numerals.first(r"\." if mark == "," else ",", valid):
            self.assumed.append(f"{'points' if mark == ',' else 'commas'} part thousands")
        return column

    def _as_long_integers(self, valid: Mask) -> Column | None:
        if not valid.all() or (self.codes < 0).any():
            return None
        try:
            return Column(NUMBER, to_numpy(self.levels.cast(pa.int64()))[self.codes])
        except pa.ArrowInvalid:
            return None

    def _as_codes(self, reason: str) -> Column:
        hint = f"load it using numbers = {{{quote(self.name)}}}, or categories = {{{quote(self.name)}}}"
        doubt = Doubt(f"{self.name} is read as codes, not numbers, since {reason}", hint, "as number")
        return doubted(category(self.codes, self.levels), doubt)

    def _as_dates(self) -> Column | None:
        if not self._has_digits or (self._drawn and read_dates(self._drawn, self.options.dates) is None):
            return None
        dates = read_dates(with_gaps(self.levels, ~self._filled), self.options.dates)
        if dates is None or not self._prevails(valid := ~np.isnat(dates.values)):
            return None
        if (strays := self._filled & ~valid).any():
            words = self.levels.filter(from_numpy(~valid))[:12].to_pylist()
            missing = dict.fromkeys([*(self.options.missing or ("", "NA")), *words])
            hint = f"load it using missing = {{{', '.join(map(quote, missing))}}} to make such cells gaps"
            return self._with_strays(strays, "dates", hint)
        self.assumed += dates.assumed
        return doubted(Column(DATE, spread(dates.values, self.codes, "NaT")), self._order_doubt(dates.rivals))

    def _order_doubt(self, orders: tuple[str, ...]) -> Doubt | None:
        if not orders:
            return None
        example = excerpt(self.levels[int(np.argmax(self._filled))].as_py())
        message = f"the dates in {self.name}, such as {example}, could be {' or '.join(ORDER_NAMES[o] for o in orders)}"
        return Doubt(message, "load it using " + " or ".join(f'dates = "{order}"' for order in orders), "any use")

    def _with_strays(self, strays: Mask, among_what: str, hint: str) -> Column:
        self.stray_rows = rows = np.flatnonzero(spread(strays, self.codes, False))
        word = excerpt(self.levels[int(self.codes[rows[0]])].as_py())
        more = f", and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        message = f"{self.name} has {word} among its {among_what} (row {rows[0] + 1:,}{more}), so it is a category"
        return doubted(category(self.codes, self.levels), Doubt(message, hint, "as number"))

    def _as_text(self) -> Column:
        column = category(self.codes, self.levels)
        if column.kind is Kind.BOOLEAN:
            return column
        if among(self.levels, [""]).any():
            self.assumed.append('an empty cell is a text, since missing does not list ""')
        codes, levels, doubt = settle_case(self.codes, self.levels, self.options.case, self.name)
        return doubted(category(codes, levels), doubt)
